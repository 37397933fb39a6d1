#include "store/records.h"

#include "base/map.h"
#include "base/vec.h"

#include <string.h>

/* A free record has no key. */
struct record {
	const char *section;
	char *key, *value;
	uint32_t same_hash; /* the next record with this hash, or NO_INDEX */
};

struct watcher {
	record_fn *changed;
	void *context;
};

struct records {
	VEC(struct record) all;
	index_vec free;
	struct map by_hash;
	VEC(char *) sections;
	VEC(struct watcher) watchers;
	records_flush_fn *flush;
	void *keeper;
};

struct records *records_create(void)
{
	return NEW(struct records);
}

void records_destroy(struct records *records)
{
	if (!records)
		return;
	VEC_FOREACH (record, &records->all) {
		free(record->key);
		free(record->value);
	}
	VEC_FOREACH (section, &records->sections)
		free(*section);
	VEC_FREE(&records->all);
	VEC_FREE(&records->free);
	VEC_FREE(&records->sections);
	VEC_FREE(&records->watchers);
	map_free(&records->by_hash);
	free(records);
}

static uint64_t hash_of(const char *section, const char *key)
{
	return hash_bytes(section, strlen(section)) + 3 * hash_bytes(key, strlen(key));
}

static struct record *find(const struct records *records, const char *section, const char *key)
{
	for (uint32_t index = map_get(&records->by_hash, hash_of(section, key));
	     index != NO_INDEX;) {
		struct record *record = &records->all.items[index];

		if (!strcmp(record->key, key) && !strcmp(record->section, section))
			return record;
		index = record->same_hash;
	}
	return NULL;
}

static const char *shared_section(struct records *records, const char *section)
{
	VEC_FOREACH (known, &records->sections)
		if (!strcmp(*known, section))
			return *known;
	return VEC_PUSH(&records->sections, xstrdup(section));
}

static struct record *add(struct records *records, const char *section, const char *key)
{
	uint64_t hash = hash_of(section, key);
	struct record record = {
		.section = shared_section(records, section),
		.key = xstrdup(key),
		.same_hash = map_get(&records->by_hash, hash),
	};
	uint32_t index = records->all.count;

	if (records->free.count) {
		index = records->free.items[--records->free.count];
		records->all.items[index] = record;
	} else {
		VEC_PUSH(&records->all, record);
	}
	map_put(&records->by_hash, hash, index);
	return &records->all.items[index];
}

static void unlink_record(struct records *records, const struct record *record)
{
	uint64_t hash = hash_of(record->section, record->key);
	uint32_t index = record - records->all.items, first = map_get(&records->by_hash, hash);
	uint32_t *link = &first;

	while (*link != index)
		link = &records->all.items[*link].same_hash;
	*link = record->same_hash;
	if (first == NO_INDEX)
		map_remove(&records->by_hash, hash);
	else
		map_put(&records->by_hash, hash, first);
	VEC_PUSH(&records->free, index);
}

static void tell_watchers(const struct records *records, struct record record)
{
	for (size_t i = 0; i < records->watchers.count; i++)
		records->watchers.items[i].changed(records->watchers.items[i].context,
						   record.section, record.key, record.value);
}

void records_put(struct records *records, const char *section, const char *key, const char *value)
{
	struct record *record = find(records, section, key);

	if (record && !strcmp(record->value, value))
		return;
	if (!record)
		record = add(records, section, key);

	char *before = record->value;
	record->value = xstrdup(value);
	free(before);
	tell_watchers(records, *record);
}

void records_delete(struct records *records, const char *section, const char *key)
{
	struct record *record = find(records, section, key);

	if (!record)
		return;

	struct record gone = { record->section, record->key };
	unlink_record(records, record);
	free(record->value);
	*record = (struct record){ 0 };
	tell_watchers(records, gone);
	free(gone.key);
}

void records_change(void *records, const char *section, const char *key, const char *value)
{
	if (value)
		records_put(records, section, key, value);
	else
		records_delete(records, section, key);
}

void records_put_json(struct records *records, const char *section, const char *key, json_t *value)
{
	char *text = allocated(json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS));

	records_put(records, section, key, text);
	free(text);
	json_decref(value);
}

json_t *records_get_json(const struct records *records, const char *section, const char *key)
{
	const char *text = records_get(records, section, key);

	return text ? json_loads(text, 0, NULL) : NULL;
}

const char *records_get(const struct records *records, const char *section, const char *key)
{
	const struct record *record = find(records, section, key);

	return record ? record->value : NULL;
}

void records_each(struct records *records, const char *section, record_fn *visit, void *context)
{
	const char *wanted = section ? shared_section(records, section) : NULL;

	for (size_t i = 0; i < records->all.count; i++) {
		const struct record *record = &records->all.items[i];

		if (record->key && (!wanted || record->section == wanted))
			visit(context, record->section, record->key, record->value);
	}
}

void records_watch(struct records *records, record_fn *changed, void *context)
{
	VEC_PUSH(&records->watchers, (struct watcher){ changed, context });
}

void records_unwatch(struct records *records, const void *context)
{
	for (size_t i = records->watchers.count; i-- > 0;)
		if (records->watchers.items[i].context == context)
			VEC_REMOVE(&records->watchers, i);
}

void records_set_keeper(struct records *records, records_flush_fn *flush, void *keeper)
{
	records->flush = flush;
	records->keeper = keeper;
}

void records_sync(struct records *records, records_synced_fn *done, void *context)
{
	if (records->flush)
		records->flush(records->keeper, done, context);
	else
		done(context, true);
}
