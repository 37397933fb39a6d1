#include "manager/health/problems.h"

#include "manager/health/health.h"
#include "manager/health/inventory.h"
#include "report/describe.h"

/* A larger fabric is reviewed more seldom, as it is swept. */
#define REVIEW_PERIOD (5 * SECONDS)
enum { SWITCHES_IN_A_PERIOD = 1000 };

/* Beside the problems: whose they are, and what that manager does not know. */
struct stored_verdict {
	uint64_t master; /* its port GUID */
	const char *doubts;
};

static const struct section verdict_section = {
	"verdict", SECTION_REPLICATED, sizeof(struct stored_verdict), .only_key = "master",
	.members = FIELDS(FIELD(struct stored_verdict, master, field_hex),
			  FIELD(struct stored_verdict, doubts, field_text))
};

struct problems {
	struct manager *manager;
	struct records *own; /* a standby's problems, since the stored ones are its master's */
	struct timer review;
};

static struct problems *problems_of(const struct manager *manager)
{
	return manager_feature_state(manager, &problems_feature);
}

static struct records *book_of(const struct problems *self)
{
	return manager_judges_health(self->manager) ? self->manager->records : self->own;
}

static uint64_t guid_in(const json_t *status, const char *member)
{
	return strtoull(json_get_text(json_object_get(status, member), "guid"), NULL, 16);
}

/* Whether it is of a kind that takes an assessment to find. */
static bool is_trouble(const json_t *problem)
{
	for (enum trouble trouble = 0; trouble < TROUBLES; trouble++)
		if (!strcmp(json_get_text(problem, "kind"), trouble_kind(trouble)))
			return true;
	return false;
}

static void add_stored(const struct problems *self, json_t *problems, bool only_troubles)
{
	json_auto_t *stored = problems_stored(self->manager->records, false);
	SCRATCH_MAP(known);

	FOR_EACH_JSON (problem, problems)
		map_put(&known, problem_id(problem), true);
	FOR_EACH_JSON (problem, stored)
		if (!map_has(&known, problem_id(problem)) &&
		    (!only_troubles || is_trouble(problem)))
			json_array_append(problems, problem);
}

/* A standby gets no traps, so its master knows better what is missing. */
static void add_masters_word(const struct problems *self, json_t *status)
{
	SCRATCH_ARENA(arena);
	const struct stored_verdict *stored =
		records_read(self->manager->records, &verdict_section, NULL, &arena);
	json_t *problems = json_object_get(status, "problems");

	if (!stored || stored->master != guid_in(status, "master")) {
		status_add_doubt(status, "a standby reads no counters, and has no verdict from its "
					 "master; `ibfmd --observe` judges beside any master");
		return;
	}
	for (size_t i = json_array_size(problems); i--;)
		if (is_trouble(json_array_get(problems, i)))
			json_array_remove(problems, i);
	add_stored(self, problems, false);
	if (strcmp(json_get_text(status, "replica"), "current") != 0)
		status_add_doubt(status, "the master's verdict has not come for a while");
	else if (*stored->doubts)
		status_add_doubt(status, "%s", stored->doubts);
}

/* Makes the status's problems all those that are open. */
static void complete(const struct problems *self, json_t *status)
{
	struct manager *manager = self->manager;
	json_t *problems = json_object_get(status, "problems");

	problems_identify(problems);
	if (manager->role == ROLE_STANDBY)
		add_masters_word(self, status);
	else if (!health_is_complete(manager))
		add_stored(self, problems, true);
	if (manager->role == ROLE_DISCOVERING)
		status_add_doubt(status, "the fabric is still being discovered");
}

static void store_verdict(struct manager *manager, const json_t *status)
{
	struct error doubts = { "" };

	FOR_EACH_JSON (doubt, json_object_get(status, "unknown"))
		error_set(&doubts, "%s%s%s", doubts.text, *doubts.text ? "; " : "",
			  json_string_value(doubt));
	records_write(manager->records, &verdict_section,
		      &(struct stored_verdict){ guid_in(status, "port"), doubts.text });
}

static void review(void *context)
{
	struct problems *self = context;
	struct manager *manager = self->manager;
	json_auto_t *status = manager_raw_status(manager);
	json_t *problems = json_object_get(status, "problems");

	if (manager_judges_health(manager))
		complete(self, status);
	else
		problems_identify(problems);
	problems_store(book_of(self), problems, clock_wall(manager->clock));
	if (manager->role == ROLE_MASTER)
		store_verdict(manager, status);
	timer_start(&self->review,
		    REVIEW_PERIOD *
			    MAX(json_get_integer(status, "switches"), SWITCHES_IN_A_PERIOD) /
			    SWITCHES_IN_A_PERIOD);
}

void problems_review_soon(struct manager *manager)
{
	if (!manager->stopped)
		timer_start(&problems_of(manager)->review, 0);
}

static void add_acknowledgement(struct manager *manager, json_t *problem)
{
	SCRATCH_ARENA(arena);
	const struct acknowledgement *given =
		records_read(manager->records, &acknowledgements_section,
			     &(struct acknowledgement){ problem_id(problem) }, &arena);

	if (given && given->until > (uint64_t)(clock_wall(manager->clock) / SECONDS) &&
	    problem_severity(problem) <= given->severity &&
	    json_get_integer(problem, "extent") <= given->extent)
		json_object_set_new(problem, "acknowledged",
				    json_pack("{so so so so}", "user", json_text(given->by.user),
					      "reason", json_text(given->by.reason), "since",
					      time_json((uint32_t)given->by.since * SECONDS),
					      "until",
					      time_json((uint32_t)given->until * SECONDS)));
}

static void write_out_times(json_t *problem)
{
	static const char *const times[] = { "first", "last" };

	for (size_t i = 0; i < ARRAY_LENGTH(times); i++)
		json_object_set_new(
			problem, times[i],
			time_json((uint32_t)json_get_integer(problem, times[i]) * SECONDS));
}

static void judge(const struct problems *self, json_t *status)
{
	usec_t wall = clock_wall(self->manager->clock);

	complete(self, status);
	problems_date(book_of(self), json_object_get(status, "problems"), wall);
	FOR_EACH_JSON (problem, json_object_get(status, "problems")) {
		write_out_times(problem);
		add_acknowledgement(self->manager, problem);
	}
	verdict_add(status, wall);
}

static void conclude(void *state, json_t *status)
{
	judge(state, status);
	verdict_shorten(status);
}

json_t *problems_report(struct manager *manager)
{
	static const char *const members[] = { "verdict", "verdict_reason", "verdict_time",
					       "unknown", "problem_counts", "problems" };
	json_auto_t *status = manager_raw_status(manager);
	json_t *report = json_object();

	judge(problems_of(manager), status);
	for (size_t i = 0; i < ARRAY_LENGTH(members); i++)
		json_object_set(report, members[i], json_object_get(status, members[i]));
	return report;
}

void serve_problems(void *state, struct command_call *call)
{
	struct manager *manager = state;
	json_t *report = problems_report(manager);

	if (json_get_flag(call->arguments, "closed")) {
		json_object_set_new(report, "closed", problems_stored(manager->records, true));
		FOR_EACH_JSON (problem, json_object_get(report, "closed"))
			write_out_times(problem);
	}
	command_reply(call, report);
}

static void role_changed(void *state, UNUSED enum manager_role before)
{
	problems_review_soon(((struct problems *)state)->manager);
}

static void init(void *state, struct manager *manager)
{
	struct problems *self = state;

	self->own = records_create();
	timer_init(&self->review, manager->clock, review, self);
	timer_start(&self->review, REVIEW_PERIOD);
}

static void stop(void *state)
{
	timer_stop(&((struct problems *)state)->review);
}

static void destroy(void *state)
{
	records_destroy(((struct problems *)state)->own);
}

const struct feature problems_feature = {
	.size = sizeof(struct problems),
	.init = init,
	.stop = stop,
	.destroy = destroy,
	.role_changed = role_changed,
	.conclude = conclude,
	.sections = SECTIONS(&problems_section, &verdict_section, &acknowledgements_section),
};
