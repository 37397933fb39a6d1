#include "store/versions.h"

#include "base/alloc.h"
#include "base/map.h"

#include <string.h>

/* When there are more deletions than this, the older half is forgotten. */
enum { MOST_DELETIONS = 1 << 17, VERSIONS_BETWEEN_LOOKS = 1 << 14 };

static const struct version released = { 1, 1 };

struct stored_version {
	const char *section, *key;
	uint64_t writer, counter;
};

struct writer {
	uint64_t name, first, last;
};

const struct section versions_section = {
	"versions",
	SECTION_REPLICATED,
	sizeof(struct stored_version),
	.key = FIELDS(FIELD(struct stored_version, section, field_text),
		      FIELD(struct stored_version, key, field_text)),
	.words = FIELDS(FIELD(struct stored_version, writer, field_hex, .least = 1),
			FIELD(struct stored_version, counter, field_decimal, .least = 1,
			      .most = INT64_MAX)),
};

const struct section writers_section = {
	"writers",
	SECTION_REPLICATED,
	sizeof(struct writer),
	.key = FIELDS(FIELD(struct writer, name, field_hex)),
	.words = FIELDS(FIELD(struct writer, first, field_decimal, .least = 1),
			FIELD(struct writer, last, field_decimal, .most = INT64_MAX)),
};

/* The counter up to which deletions may have been forgotten. */
const struct section forgotten_section = { "forgotten-deletions", SECTION_REPLICATED,
					   sizeof(uint64_t), .only_key = "up-to",
					   .words = NUMBER_FIELD(field_decimal) };

bool record_is_versioned(const struct records *records, const char *name, const char *key)
{
	const struct section *section = records_section(records, name, key);

	return section && section->reach == SECTION_VERSIONED;
}

bool record_bears_on_versions(const struct records *records, const char *name, const char *key)
{
	const struct section *section = records_section(records, name, key);

	return record_is_versioned(records, name, key) || section == &versions_section ||
	       section == &writers_section || section == &forgotten_section;
}

struct version version_of(struct records *records, const char *section, const char *key)
{
	SCRATCH_ARENA(arena);
	const struct stored_version *stored = records_read(
		records, &versions_section, &(struct stored_version){ section, key }, &arena);

	if (stored)
		return (struct version){ stored->writer, stored->counter };
	return records_get(records, section, key) ? released : (struct version){ 0 };
}

void version_set(struct records *records, const char *section, const char *key,
		 struct version version)
{
	records_write(records, &versions_section,
		      &(struct stored_version){ section, key, version.writer, version.counter });
}

static uint64_t last_of(struct records *records, uint64_t name)
{
	SCRATCH_ARENA(arena);
	const struct writer *writer =
		records_read(records, &writers_section, &(struct writer){ name }, &arena);

	return writer ? writer->last : 0;
}

bool version_is_known(struct records *records, struct version version)
{
	return version.counter <= last_of(records, version.writer);
}

void versions_each(struct records *records, record_fn *visit, void *context)
{
	SCRATCH_ARENA(arena);

	FOR_EACH_RECORD (struct stored_version, each, records, &versions_section, &arena)
		visit(context, each->section, each->key,
		      records_get(records, each->section, each->key));
}

static void note_own_writer(const struct versions *versions, struct records *records)
{
	if (versions->first)
		records_write(
			records, &writers_section,
			&(struct writer){ versions->writer, versions->first, versions->counter });
}

static void issue(struct versions *versions, struct records *records, const char *section,
		  const char *key)
{
	if (!versions->first) {
		SCRATCH_ARENA(arena);

		versions->counter = released.counter;
		FOR_EACH_RECORD (struct writer, writer, records, &writers_section, &arena)
			versions->counter = MAX(versions->counter, writer->last);
		versions->first = versions->counter + 1;
	}
	versions->issued++;
	version_set(records, section, key,
		    (struct version){ versions->writer, ++versions->counter });
	note_own_writer(versions, records);
}

static void on_change(void *context, const char *section, const char *key, UNUSED const char *value)
{
	struct versions *versions = context;

	if (!versions->paused && record_is_versioned(versions->records, section, key))
		issue(versions, versions->records, section, key);
}

void versions_init(struct versions *versions, struct records *records)
{
	*versions = (struct versions){ records, .next_look = VERSIONS_BETWEEN_LOOKS / 2 };
	records_watch(records, on_change, versions);
}

struct search {
	struct records *records;
	bool found;
};

static void look_for_released(void *context, const char *section, const char *key,
			      UNUSED const char *value)
{
	struct search *search = context;

	search->found = search->found ||
			(record_is_versioned(search->records, section, key) &&
			 version_of(search->records, section, key).writer == released.writer);
}

void versions_begin_term(struct versions *versions, uint64_t name)
{
	struct search search = { versions->records };

	versions->writer = MAX(name, released.writer + 1);
	versions->first = 0;
	if (!version_is_known(versions->records, released))
		records_each(versions->records, NULL, look_for_released, &search);
	if (search.found)
		records_write(
			versions->records, &writers_section,
			&(struct writer){ released.writer, released.counter, released.counter });
}

struct issuing {
	struct versions *versions;
	struct records *draft, *stamps;
};

static void issue_if_none(void *context, const char *section, const char *key,
			  UNUSED const char *value)
{
	const struct issuing *issuing = context;
	SCRATCH_ARENA(arena);

	if (record_is_versioned(issuing->draft, section, key) &&
	    !records_hides(issuing->draft, versions_section.name,
			   section_key(&versions_section, &(struct stored_version){ section, key },
				       &arena)))
		issue(issuing->versions, issuing->stamps, section, key);
}

void versions_issue(struct versions *versions, struct records *draft)
{
	struct issuing issuing = { versions, draft, records_draft(draft) };

	records_each_change(draft, issue_if_none, &issuing);
	records_commit(issuing.stamps);
	records_destroy(issuing.stamps);
}

static int by_counter(const void *a, const void *b)
{
	return COMPARE(((const struct stored_version *)a)->counter,
		       ((const struct stored_version *)b)->counter);
}

static void forget_old_deletions(struct records *records)
{
	SCRATCH_ARENA(arena);
	SCRATCH VEC(struct stored_version) deletions = { 0 };

	FOR_EACH_RECORD (struct stored_version, each, records, &versions_section, &arena)
		if (!records_get(records, each->section, each->key))
			VEC_PUSH(&deletions, *each);
	if (deletions.count <= MOST_DELETIONS)
		return;
	VEC_SORT(&deletions, by_counter);
	deletions.count /= 2;
	VEC_FOREACH (deletion, &deletions)
		records_erase(records, &versions_section, deletion);
	records_write(records, &forgotten_section,
		      &(uint64_t){ MAX(deletions.items[deletions.count - 1].counter,
				       records_number(records, &forgotten_section)) });
}

void versions_commit(struct versions *versions, struct records *draft)
{
	versions->paused = true;
	records_commit(draft);
	versions->paused = false;
	/* Versions may have been given out while the draft was being stored. */
	note_own_writer(versions, versions->records);
	if (versions->issued >= versions->next_look) {
		versions->next_look = versions->issued + VERSIONS_BETWEEN_LOOKS;
		forget_old_deletions(versions->records);
	}
}

uint64_t versions_lacking(struct records *records, struct records *other)
{
	SCRATCH_ARENA(arena);
	uint64_t counter = NOTHING_NEW;

	FOR_EACH_RECORD (struct writer, writer, other, &writers_section, &arena) {
		uint64_t seen = last_of(records, writer->name);

		if (seen < writer->last)
			counter = MIN(counter, MAX(seen, writer->first - 1));
	}
	return counter;
}

static void add_to_digest(void *digest, UNUSED const char *section, const char *key,
			  const char *value)
{
	*(uint64_t *)digest +=
		hash_mix(hash_bytes(key, strlen(key))) ^ hash_bytes(value, strlen(value));
}

uint64_t versions_digest(struct records *records)
{
	uint64_t digest = 0;

	records_each(records, writers_section.name, add_to_digest, &digest);
	return digest;
}

struct selection {
	struct records *records;
	record_fn *visit;
	void *context;
};

static void pass_on_versioned(void *context, const char *section, const char *key,
			      const char *value)
{
	const struct selection *selection = context;

	if (record_bears_on_versions(selection->records, section, key) &&
	    strcmp(section, writers_section.name) != 0)
		selection->visit(selection->context, section, key, value);
}

void versions_since(struct records *records, uint64_t counter, record_fn *visit, void *context)
{
	SCRATCH_ARENA(arena);

	records_each(records, writers_section.name, visit, context);
	if (counter == NOTHING_NEW)
		return;
	if (counter < MAX(records_number(records, &forgotten_section), released.counter)) {
		records_each(records, NULL, pass_on_versioned,
			     &(struct selection){ records, visit, context });
		return;
	}
	FOR_EACH_RECORD (struct stored_version, each, records, &versions_section, &arena) {
		if (each->counter <= counter)
			continue;
		visit(context, versions_section.name, section_key(&versions_section, each, &arena),
		      section_value(&versions_section, each, &arena));
		visit(context, each->section, each->key,
		      records_get(records, each->section, each->key));
	}
}

void versions_join(struct records *draft, struct records *other)
{
	SCRATCH_ARENA(arena);
	uint64_t forgotten = records_number(other, &forgotten_section);

	FOR_EACH_RECORD (struct writer, writer, other, &writers_section, &arena)
		if (last_of(draft, writer->name) < writer->last)
			records_write(draft, &writers_section, writer);
	if (forgotten > records_number(draft, &forgotten_section))
		records_write(draft, &forgotten_section, &forgotten);
}
