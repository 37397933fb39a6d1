/* Identities, and the verdict: functions of the status alone. */
#include "manager/health/problems.h"
#include "perf/census.h"
#include "report/describe.h"

#include <ctype.h>

enum { SHOWN_OF_A_KIND = 10, ID_DIGITS = 8 };

enum log_level problem_severity(const json_t *problem)
{
	enum log_level level = LOG_LEVEL_ERROR;

	while (level > LOG_LEVEL_DEBUG &&
	       strcmp(json_get_text(problem, "severity"), log_level_name(level)) != 0)
		level--;
	return level;
}

bool problem_id_parse(const char *text, uint32_t *id)
{
	*id = strtoul(text, NULL, 16);
	return strlen(text) == ID_DIGITS && strspn(text, "0123456789abcdefABCDEF") == ID_DIGITS;
}

uint32_t problem_id(const json_t *problem)
{
	return strtoul(json_get_text(problem, "id"), NULL, 16);
}

static uint64_t hash_of(const char *text)
{
	return hash_bytes(text, strlen(text));
}

/* Counts and durations change while a problem stays the same. Names and ports' numbers do not. */
static uint64_t hash_without_counts(const char *text)
{
	uint64_t hash = 0;

	for (const char *at = text; *at; at++) {
		size_t digits = strspn(at, "0123456789.");
		bool is_count = digits && (at == text || strchr(" (", at[-1])) &&
				!isalpha((unsigned char)at[digits]) &&
				(at - text < 5 || strncmp(at - 5, "port ", 5) != 0);

		if (is_count)
			at += digits - 1;
		else
			hash = hash_mix(hash + (unsigned char)*at);
	}
	return hash;
}

static uint64_t hash_of_end(const json_t *problem, const char *guid, const char *port)
{
	return hash_mix(port_key(strtoull(json_get_text(problem, guid), NULL, 16),
				 json_get_integer(problem, port)));
}

static uint64_t hash_of_subject(const json_t *problem)
{
	if (!json_object_get(problem, "guid"))
		return hash_without_counts(json_get_text(problem, "text"));
	return hash_of_end(problem, "guid", "port") +
	       (json_object_get(problem, "peer_port")
			? hash_of_end(problem, "peer_guid", "peer_port")
			: 0);
}

void problems_identify(json_t *problems)
{
	SCRATCH_MAP(taken);

	for (size_t i = 0; i < json_array_size(problems); i++) {
		json_t *problem = json_array_get(problems, i);
		uint64_t kind = hash_of(json_get_text(problem, "kind"));
		uint32_t id = hash_mix(kind + hash_of_subject(problem));

		if (map_has(&taken, id))
			id = hash_mix(kind + hash_of(json_get_text(problem, "text")));
		if (map_count(&taken, id))
			json_array_remove(problems, i--);
		else
			json_object_set_new(problem, "id", json_sprintf("%08x", id));
	}
}

void status_add_rest(json_t *status, enum log_level severity, const char *kind, size_t count)
{
	json_object_update_new(
		status_add_problem(status, severity, kind, "and %zu more of the kind %s", count,
				   kind),
		json_pack("{sI sI}", "count", (json_int_t)count, "extent", (json_int_t)count));
}

static bool is_acknowledged(const json_t *problem)
{
	return json_object_get(problem, "acknowledged");
}

static json_int_t stands_for(const json_t *problem)
{
	return MAX(json_get_integer(problem, "count"), 1);
}

static void put_worst_first(json_t *status)
{
	json_t *sorted = json_array();

	for (int acknowledged = 0; acknowledged < 2; acknowledged++)
		for (int level = LOG_LEVEL_ERROR; level >= LOG_LEVEL_DEBUG; level--)
			FOR_EACH_JSON (problem, json_object_get(status, "problems"))
				if ((int)problem_severity(problem) == level &&
				    is_acknowledged(problem) == acknowledged)
					json_array_append(sorted, problem);
	json_object_set_new(status, "problems", sorted);
}

static void add_count(struct error *text, json_int_t count, const char *one, const char *several)
{
	if (count)
		error_set(text, "%s%s%lld %s", text->text, *text->text ? ", " : "", count,
			  count == 1 ? one : several);
}

void verdict_add(json_t *status, usec_t wall)
{
	json_t *doubts = json_object_get(status, "unknown");
	json_int_t counts[LOG_LEVEL_ERROR + 1] = { 0 }, acknowledged = 0;
	struct error reason = { "" };

	put_worst_first(status);
	FOR_EACH_JSON (problem, json_object_get(status, "problems")) {
		*(is_acknowledged(problem) ? &acknowledged : &counts[problem_severity(problem)]) +=
			stands_for(problem);
		if (json_get_flag(problem, "unknown") && !is_acknowledged(problem))
			json_array_append(doubts, json_object_get(problem, "text"));
	}
	add_count(&reason, counts[LOG_LEVEL_ERROR], "error", "errors");
	add_count(&reason, counts[LOG_LEVEL_WARNING], "warning", "warnings");
	add_count(&reason, acknowledged, "problem acknowledged", "problems acknowledged");
	FOR_EACH_JSON (doubt, doubts)
		error_set(&reason, "%s%s%s", reason.text, *reason.text ? "; " : "",
			  json_string_value(doubt));
	json_object_update_new(
		status,
		json_pack("{ss so so s{sI sI sI sI}}", "verdict",
			  counts[LOG_LEVEL_ERROR]     ? "failing"
			  : json_array_size(doubts)   ? "unknown"
			  : counts[LOG_LEVEL_WARNING] ? "degraded"
						      : "healthy",
			  "verdict_reason", json_text(*reason.text ? reason.text : "no problems"),
			  "verdict_time", time_json(wall), "problem_counts", "errors",
			  counts[LOG_LEVEL_ERROR], "warnings", counts[LOG_LEVEL_WARNING], "info",
			  counts[LOG_LEVEL_INFO], "acknowledged", acknowledged));
}

void verdict_shorten(json_t *status)
{
	json_auto_t *all = json_incref(json_object_get(status, "problems")), *rests = json_object();
	SCRATCH_MAP(seen);

	json_object_set_new(status, "problems", json_array());
	FOR_EACH_JSON (problem, all) {
		const char *kind = json_get_text(problem, "kind");
		json_t *rest = json_object_get(rests, kind);

		if (map_count(&seen, hash_of(kind) + is_acknowledged(problem)) < SHOWN_OF_A_KIND) {
			json_array_append(json_object_get(status, "problems"), problem);
			continue;
		}
		if (is_acknowledged(problem))
			continue;
		if (!rest) {
			rest = status_add_problem(status, problem_severity(problem), kind, "more");
			json_object_set(rests, kind, rest);
		}

		json_int_t count = json_get_integer(rest, "count") + stands_for(problem);
		json_object_update_new(
			rest,
			json_pack("{sI so}", "count", count, "text",
				  json_sprintf("and %lld more of the kind %s; `ibfm problems` "
					       "lists them",
					       count, kind)));
	}
}
