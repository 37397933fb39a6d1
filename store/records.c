#include "store/records.h"

#include "base/map.h"
#include "store/section.h"

#include <string.h>

#define LOCAL_PREFIX "local-"

/* A free record has no key. In a draft, one without a value hides that of the base. */
struct record {
	char *key, *value;
	uint32_t same_hash; /* the next record with this hash, or NO_INDEX */
};

/* The records of one section. */
struct shelf {
	char *name;
	VEC(struct record) all;
	index_vec free;
	struct map by_hash;
	bool damaged;
};

struct watcher {
	record_fn *changed;
	void *context;
};

struct records {
	struct records *base; /* of a draft */
	bool may_use_reserve;
	VEC(struct shelf *) shelves;
	VEC(const struct section *) declared;
	VEC(struct watcher) watchers;
	records_flush_fn *flush;
	void *keeper;
};

struct records *records_create(void)
{
	return NEW(struct records);
}

void records_clear(struct records *records)
{
	VEC_FOREACH (each, &records->shelves) {
		struct shelf *shelf = *each;

		VEC_FOREACH (record, &shelf->all) {
			free(record->key);
			free(record->value);
		}
		VEC_FREE(&shelf->all);
		VEC_FREE(&shelf->free);
		map_free(&shelf->by_hash);
		free(shelf->name);
		free(shelf);
	}
	VEC_FREE(&records->shelves);
}

void records_destroy(struct records *records)
{
	if (!records)
		return;
	records_clear(records);
	VEC_FREE(&records->declared);
	VEC_FREE(&records->watchers);
	free(records);
}

struct records *records_draft(struct records *base)
{
	return xmemdup(&(struct records){ base }, sizeof(struct records));
}

void records_each_change(const struct records *draft, record_fn *visit, void *context)
{
	VEC_FOREACH (shelf, &draft->shelves)
		VEC_FOREACH (record, &(*shelf)->all)
			visit(context, (*shelf)->name, record->key, record->value);
}

void records_commit(struct records *draft)
{
	records_each_change(draft, records_change, draft->base);
}

static struct records *root_of(const struct records *records)
{
	return records->base ? root_of(records->base) : (struct records *)records;
}

void records_declare(struct records *records, const struct section *section)
{
	VEC_FOREACH (known, &records->declared)
		if (*known == section)
			return;
	VEC_PUSH(&records->declared, section);
}

const struct section *records_section(const struct records *records, const char *section,
				      const char *key)
{
	VEC_FOREACH (known, &root_of(records)->declared)
		if (!strcmp((*known)->name, section) &&
		    (!(*known)->only_key || !strcmp((*known)->only_key, key)))
			return *known;
	return NULL;
}

bool records_replicates(const struct records *records, const char *section, const char *key)
{
	const struct section *known = records_section(records, section, key);

	return known ? known->reach <= SECTION_VERSIONED
		     : strncmp(section, LOCAL_PREFIX, strlen(LOCAL_PREFIX)) != 0;
}

static struct shelf *find_shelf(const struct records *records, const char *section)
{
	VEC_FOREACH (shelf, &records->shelves)
		if (!strcmp((*shelf)->name, section))
			return *shelf;
	return NULL;
}

static struct shelf *get_shelf(struct records *records, const char *section)
{
	struct shelf *shelf = find_shelf(records, section);

	if (!shelf) {
		shelf = VEC_PUSH(&records->shelves, NEW(struct shelf));
		shelf->name = xstrdup(section);
	}
	return shelf;
}

static uint64_t hash_of(const char *key)
{
	return hash_bytes(key, strlen(key));
}

static struct record *find(const struct shelf *shelf, const char *key)
{
	for (uint32_t index = shelf ? map_get(&shelf->by_hash, hash_of(key)) : NO_INDEX;
	     index != NO_INDEX; index = shelf->all.items[index].same_hash)
		if (!strcmp(shelf->all.items[index].key, key))
			return &shelf->all.items[index];
	return NULL;
}

static struct record *add(struct shelf *shelf, const char *key)
{
	uint64_t hash = hash_of(key);
	struct record record = { xstrdup(key), .same_hash = map_get(&shelf->by_hash, hash) };
	uint32_t index = shelf->all.count;

	if (shelf->free.count) {
		index = shelf->free.items[--shelf->free.count];
		shelf->all.items[index] = record;
	} else {
		VEC_PUSH(&shelf->all, record);
	}
	map_put(&shelf->by_hash, hash, index);
	return &shelf->all.items[index];
}

static void unlink_record(struct shelf *shelf, struct record *record)
{
	uint64_t hash = hash_of(record->key);
	uint32_t index = record - shelf->all.items, first = map_get(&shelf->by_hash, hash);
	uint32_t *link = &first;

	while (*link != index)
		link = &shelf->all.items[*link].same_hash;
	*link = record->same_hash;
	if (first == NO_INDEX)
		map_remove(&shelf->by_hash, hash);
	else
		map_put(&shelf->by_hash, hash, first);
	VEC_PUSH(&shelf->free, index);
	record->key = NULL;
}

/* Given no value, it deletes. */
bool records_put(struct records *records, const char *section, const char *key, const char *value)
{
	const char *held = records_get(records, section, key);
	bool same = held && value ? !strcmp(held, value) : held == value;

	if (same && !records->base)
		return false;

	struct shelf *shelf = get_shelf(records, section);
	struct record *record = find(shelf, key);
	if (!record)
		record = add(shelf, key);

	char *before = record->value;
	record->value = value ? xstrdup(value) : NULL;
	free(before);

	struct record told = *record;
	bool gone = !value && !records->base;
	if (gone)
		unlink_record(shelf, record);
	for (size_t i = 0; i < records->watchers.count; i++)
		records->watchers.items[i].changed(records->watchers.items[i].context, shelf->name,
						   told.key, told.value);
	if (gone)
		free(told.key);
	return !same;
}

bool records_delete(struct records *records, const char *section, const char *key)
{
	return records_put(records, section, key, NULL);
}

void records_change(void *records, const char *section, const char *key, const char *value)
{
	records_put(records, section, key, value);
}

const char *records_get(const struct records *records, const char *section, const char *key)
{
	const struct record *record = find(find_shelf(records, section), key);

	if (record)
		return record->value;
	return records->base ? records_get(records->base, section, key) : NULL;
}

bool records_hides(const struct records *draft, const char *section, const char *key)
{
	return find(find_shelf(draft, section), key);
}

struct walk {
	const struct records *draft;
	record_fn *visit;
	void *context;
};

static void visit_unless_hidden(void *context, const char *section, const char *key,
				const char *value)
{
	const struct walk *walk = context;

	if (!records_hides(walk->draft, section, key))
		walk->visit(walk->context, section, key, value);
}

void records_each(struct records *records, const char *section, record_fn *visit, void *context)
{
	if (records->base)
		records_each(records->base, section, visit_unless_hidden,
			     &(struct walk){ records, visit, context });
	for (size_t at = 0; at < records->shelves.count; at++) {
		const struct shelf *shelf = records->shelves.items[at];

		if (section && strcmp(shelf->name, section) != 0)
			continue;
		for (size_t i = 0; i < shelf->all.count; i++)
			if (shelf->all.items[i].value)
				visit(context, shelf->name, shelf->all.items[i].key,
				      shelf->all.items[i].value);
	}
}

bool records_note_damage(struct records *records, const char *section)
{
	struct shelf *shelf = get_shelf(root_of(records), section);
	bool first = !shelf->damaged;

	shelf->damaged = true;
	return first;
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

void records_allow_reserve(struct records *draft, bool allowed)
{
	draft->may_use_reserve = allowed;
}

bool records_may_use_reserve(const struct records *draft)
{
	return draft->may_use_reserve;
}

void records_set_keeper(struct records *records, records_flush_fn *flush, void *keeper)
{
	records->flush = flush;
	records->keeper = keeper;
}

void records_sync(struct records *records, records_synced_fn *done, void *context)
{
	const struct records *root = root_of(records);

	if (root->flush)
		root->flush(root->keeper, records, done, context);
	else
		done(context, true);
}
