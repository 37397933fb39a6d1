/* `ibfm ack` and `ibfm unack`. */
#include "manager/health/inventory.h"
#include "manager/health/problems.h"
#include "manager/health/since.h"
#include "perf/assessment.h"
#include "report/describe.h"

#define USUAL_SPAN (24 * HOUR)
#define LONGEST_SPAN (366 * USUAL_SPAN)

/* Of two rivals, the absence wins, so that no problem is hidden by a merge. */
const struct section acknowledgements_section = {
	"acknowledged",
	SECTION_VERSIONED,
	sizeof(struct acknowledgement),
	.key = FIELDS(FIELD(struct acknowledgement, id, field_problem_id)),
	.members =
		FIELDS(FIELD(struct acknowledgement, severity, field_word, .least = LOG_LEVEL_INFO,
			     .most = LOG_LEVEL_ERROR, .words = CHOICES("info", "warning", "error")),
		       FIELD(struct acknowledgement, extent, field_decimal),
		       FIELD(struct acknowledgement, until, field_decimal),
		       SIGNATURE_FIELDS(struct acknowledgement)),
	.access = grants_access,
};

static bool read_id(struct change *change, const json_t *given, uint32_t *id)
{
	change->misused = !problem_id_parse(json_string_value(given), id);
	return !change->misused ||
	       REFUSE(change,
		      "\"%.40s\" is no problem's ID; `ibfm status` shows them, such as 3f9c02ab",
		      json_string_value(given));
}

static bool begin(struct change *change)
{
	change->needs_plan = false;
	change_report(change, json_pack("{s[]}", "problems"));
	return manager_judges_health(change->manager) ||
	       REFUSE(change, "only the master can do this; `ibfm status` names it");
}

static bool read_expiry(struct change *change, usec_t *until)
{
	const char *text = json_get_text(change->arguments, "for");
	usec_t span = USUAL_SPAN;

	change->misused = true;
	if (!*json_get_text(change->arguments, "reason"))
		return REFUSE(change, "say why, with --reason");
	if (*text && (!span_parse(text, &span) || span < SECONDS || span > LONGEST_SPAN))
		return REFUSE(change,
			      "\"%.40s\" is no span of up to a year; write one such as 4h or 7d",
			      text);
	change->misused = false;
	*until = clock_wall(change->manager->clock) + span;
	return true;
}

static bool acknowledge(struct change *change, const json_t *open, uint32_t id, usec_t until)
{
	FOR_EACH_JSON (problem, open) {
		if (problem_id(problem) != id)
			continue;
		records_write(change->draft, &acknowledgements_section,
			      &(struct acknowledgement){ id, problem_severity(problem),
							 json_get_integer(problem, "extent"),
							 until / SECONDS,
							 change_signature(change) });
		json_array_append(json_object_get(change->result, "problems"), problem);
		change_announce(change,
				(struct event){ LOG_LEVEL_INFO, "acknowledged",
						strtoull(json_get_text(problem, "guid"), NULL, 16),
						json_get_integer(problem, "port") },
				"acknowledged until %s (%s): %s", minute_text(until).text,
				json_get_text(change->arguments, "reason"),
				json_get_text(problem, "text"));
		return true;
	}
	return REFUSE(change, "no open problem has the ID %08x; `ibfm problems` lists them", id);
}

static bool check_acknowledge(struct change *change)
{
	uint64_t now = clock_wall(change->manager->clock) / SECONDS;
	usec_t until;
	uint32_t id;

	if (!read_expiry(change, &until) || !begin(change))
		return false;
	FOR_EACH_RECORD (struct acknowledgement, old, change->draft, &acknowledgements_section,
			 &change->arena)
		if (old->until <= now)
			records_erase(change->draft, &acknowledgements_section, old);

	json_auto_t *report = problems_report(change->manager);
	FOR_EACH_JSON (given, json_object_get(change->arguments, "ids"))
		if (!read_id(change, given, &id) ||
		    !acknowledge(change, json_object_get(report, "problems"), id, until))
			return false;
	change_report(change, json_pack("{so}", "until", time_json(until)));
	return true;
}

const struct change_type acknowledge_change = { .check = check_acknowledge };

static bool check_unacknowledge(struct change *change)
{
	uint32_t id;

	if (!begin(change))
		return false;
	FOR_EACH_JSON (given, json_object_get(change->arguments, "ids")) {
		if (!read_id(change, given, &id))
			return false;
		if (!records_erase(change->draft, &acknowledgements_section,
				   &(struct acknowledgement){ id }))
			return REFUSE(change, "%08x is not acknowledged", id);
		json_array_append_new(json_object_get(change->result, "problems"),
				      json_pack("{sO}", "id", given));
	}
	return true;
}

const struct change_type unacknowledge_change = { .revokes = true, .check = check_unacknowledge };
