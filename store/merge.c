#include "store/merge.h"

#include <string.h>

const struct section conflicts_section = {
	"conflicts",
	SECTION_VERSIONED,
	sizeof(struct conflict),
	.key = FIELDS(FIELD(struct conflict, section, field_text),
		      FIELD(struct conflict, key, field_text)),
	.members = FIELDS(FIELD(struct conflict, text, field_text),
			  FIELD(struct conflict, since, field_decimal)),
};

static bool is_new(const struct merge *merge, enum side side, const char *section, const char *key)
{
	return !version_is_known(merge->sides[!side], version_of(merge->sides[side], section, key));
}

bool merge_is_new(const struct merge *merge, enum side side, const struct section *section,
		  const void *like)
{
	SCRATCH_ARENA(arena);

	return is_new(merge, side, section->name, section_key(section, like, &arena));
}

void merge_report(struct merge *merge, const struct section *section, const void *like,
		  const char *format, ...)
{
	SCRATCH_ARENA(arena);
	struct error words;

	FORMAT_ARGUMENTS(words.text, format);
	records_write(merge->result, &conflicts_section,
		      &(struct conflict){ section->name, section_key(section, like, &arena),
					  words.text, merge->now });
}

static unsigned access_of(const struct section *section, const void *record)
{
	return !section->access ? !record : record ? section->access(record) : 0;
}

/* Returns whether theirs grants less. */
static bool settle(struct merge *merge, const struct section *section, const char *key)
{
	SCRATCH_ARENA(arena);
	const char *values[2];
	unsigned access[2];
	struct error error;

	for (enum side side = OURS; side <= THEIRS; side++) {
		values[side] = records_get(merge->sides[side], section->name, key);
		access[side] =
			access_of(section, values[side] ? section_decode(section, key, values[side],
									 &arena, &error)
							: NULL);
	}

	enum side less = access[THEIRS] < access[OURS] ? THEIRS : OURS;
	const void *like = section_decode(section, key, NULL, &arena, &error);
	if (like && access[OURS] != access[THEIRS] && section != &conflicts_section)
		merge_report(merge, section, like,
			     "two managers changed %s \"%s\" while they were apart: it is %.300s, "
			     "since %.300s would allow more",
			     section->name, key, values[less] ? values[less] : "gone",
			     values[!less] ? values[!less] : "being gone");
	return less == THEIRS;
}

static void take(struct merge *merge, const char *section, const char *key)
{
	records_change(merge->taken, section, key, records_get(merge->sides[THEIRS], section, key));
	version_set(merge->taken, section, key, version_of(merge->sides[THEIRS], section, key));
}

void merge_take(struct merge *merge, const struct section *section, const void *like)
{
	SCRATCH_ARENA(arena);

	take(merge, section->name, section_key(section, like, &arena));
}

static void consider(void *context, const char *name, const char *key, UNUSED const char *value)
{
	struct merge *merge = context;
	const struct section *section = records_section(merge->sides[OURS], name, key);

	if (!records_replicates(merge->sides[OURS], name, key) || !is_new(merge, THEIRS, name, key))
		return;
	merge->news++;
	if (section && is_new(merge, OURS, name, key) && !settle(merge, section, key))
		return;
	take(merge, name, key);
}

static void consider_released(void *context, const char *name, const char *key, const char *value)
{
	struct merge *merge = context;

	if (record_is_versioned(merge->sides[OURS], name, key) &&
	    version_of(merge->sides[THEIRS], name, key).counter == 1)
		consider(merge, name, key, value);
}

/* They have sent all that they have. What they once saw and now lack, they have deleted. */
static void drop_if_forgotten(void *context, const char *name, const char *key,
			      UNUSED const char *value)
{
	struct merge *merge = context;

	if (record_is_versioned(merge->sides[OURS], name, key) && !is_new(merge, OURS, name, key) &&
	    !version_of(merge->sides[THEIRS], name, key).counter) {
		merge->news++;
		records_delete(merge->result, name, key);
	}
}

void merge_begin(struct merge *merge, struct records *ours, struct records *theirs, uint64_t now)
{
	*merge = (struct merge){ { ours, theirs }, records_draft(ours), .now = now };
	merge->result = records_draft(merge->taken);
	versions_each(theirs, consider, merge);
	records_each(theirs, NULL, consider_released, merge);
	if (records_have(theirs, &forgotten_section, NULL))
		records_each(ours, NULL, drop_if_forgotten, merge);
	versions_join(merge->taken, theirs);
}

void merge_finish(struct merge *merge, struct versions *versions)
{
	versions_issue(versions, merge->result);
	records_commit(merge->result);
	records_commit(merge->taken);
	records_destroy(merge->result);
	records_destroy(merge->taken);
}
