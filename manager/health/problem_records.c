/* Problems as they are stored. A record is written when its problem opens, changes or closes, and
 * not for the mere passing of time. */
#include "manager/health/problems.h"

/* In seconds. One that returns within the first is the same spell of it. */
enum { SAME_SPELL = 600, CLOSED_KEPT_FOR = 3600, MOST_CLOSED = 1000 };

struct stored_problem {
	uint32_t id;
	uint32_t first, closed; /* seconds from 1970; the latter is 0 while it is open */
	const char *problem;	/* JSON, as its feature gave it */
};

static const char *write_id(UNUSED const struct record_field *field, const void *id,
			    struct arena *arena)
{
	return arena_printf(arena, "%08x", *(const uint32_t *)id);
}

static bool read_id(UNUSED const struct record_field *field, const char *text, void *id,
		    UNUSED struct arena *arena)
{
	return problem_id_parse(text, id);
}

const struct field_type field_problem_id = { "eight hexadecimal digits", write_id, read_id };

static bool check_problem(const void *record, struct error *error)
{
	json_auto_t *problem =
		json_loads(((const struct stored_problem *)record)->problem, 0, NULL);

	return (*json_get_text(problem, "kind") && *json_get_text(problem, "severity") &&
		json_is_string(json_object_get(problem, "text"))) ||
	       FAIL(error, "it has no JSON object with a severity, a kind and a text");
}

const struct section problems_section = {
	"problems",
	SECTION_REPLICATED,
	sizeof(struct stored_problem),
	.key = FIELDS(FIELD(struct stored_problem, id, field_problem_id)),
	.words = FIELDS(FIELD(struct stored_problem, first, field_decimal),
			FIELD(struct stored_problem, closed, field_decimal),
			FIELD(struct stored_problem, problem, field_text)),
	.check = check_problem,
};

static uint32_t first_time(struct records *records, const json_t *problem, uint32_t now)
{
	SCRATCH_ARENA(arena);
	const struct stored_problem *stored =
		records_read(records, &problems_section,
			     &(struct stored_problem){ problem_id(problem) }, &arena);

	return stored && (!stored->closed || now - stored->closed < SAME_SPELL) ? stored->first
										: now;
}

void problems_date(struct records *records, json_t *problems, usec_t wall)
{
	FOR_EACH_JSON (problem, problems) {
		json_int_t first = json_get_integer(problem, "first"),
			   last = json_get_integer(problem, "last");

		first = first ? first : first_time(records, problem, wall / SECONDS);
		json_object_update_new(problem,
				       json_pack("{sI sI}", "first", first, "last",
						 MAX(last ? last : wall / SECONDS, first)));
	}
}

static int latest_closed_first(const void *a, const void *b)
{
	return COMPARE((*(struct stored_problem *const *)b)->closed,
		       (*(struct stored_problem *const *)a)->closed);
}

static void close_others(struct records *records, const struct map *open, uint32_t now)
{
	SCRATCH VEC(struct stored_problem *) closed = { 0 };
	SCRATCH_ARENA(arena);

	FOR_EACH_RECORD (struct stored_problem, stored, records, &problems_section, &arena) {
		if (map_has(open, stored->id))
			continue;
		if (!stored->closed) {
			stored->closed = now;
			records_write(records, &problems_section, stored);
		}
		VEC_PUSH(&closed, stored);
	}
	VEC_SORT(&closed, latest_closed_first);
	for (size_t i = 0; i < closed.count; i++)
		if (i >= MOST_CLOSED || now - closed.items[i]->closed >= CLOSED_KEPT_FOR)
			records_erase(records, &problems_section, closed.items[i]);
}

void problems_store(struct records *records, const json_t *problems, usec_t wall)
{
	SCRATCH_MAP(open);

	FOR_EACH_JSON (problem, problems) {
		json_auto_t *bare = json_copy(problem);

		json_object_del(bare, "id");
		json_object_del(bare, "first");

		SCRATCH char *text = allocated(json_dumps(bare, JSON_COMPACT));
		records_write(
			records, &problems_section,
			&(struct stored_problem){ problem_id(problem),
						  first_time(records, problem, wall / SECONDS),
						  .problem = text });
		map_put(&open, problem_id(problem), true);
	}
	close_others(records, &open, wall / SECONDS);
}

json_t *problems_stored(struct records *records, bool closed)
{
	json_t *problems = json_array();
	SCRATCH_ARENA(arena);

	FOR_EACH_RECORD (struct stored_problem, stored, records, &problems_section, &arena) {
		if (closed != (stored->closed != 0))
			continue;

		json_t *problem = json_loads(stored->problem, 0, NULL);
		json_object_update_new(problem,
				       json_pack("{so sI}", "id", json_sprintf("%08x", stored->id),
						 "first", (json_int_t)stored->first));
		if (closed && !json_object_get(problem, "last"))
			json_object_set_new(problem, "last", json_integer(stored->closed));
		json_array_append_new(problems, problem);
	}
	return problems;
}
