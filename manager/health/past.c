#include "manager/health/past.h"

#include "manager/health/health.h"
#include "manager/health/inventory.h"
#include "report/describe.h"

#define FRAME_SPAN (60 * SECONDS)
#define GATHERING_TIME SECONDS
/* Writing waits so long for a repair, and a question so long for the first pass. */
#define PATIENCE (20 * SECONDS)
#define WAITING_STEP (100 * MILLISECONDS)

enum {
	PASSES_IN_A_FRAME = HISTORY_SAMPLES - 4,
	MOST_LAYOUTS_WAITING = 2, /* each holds a subnet */
	MOST_INCIDENTS_WAITING = 1 << 18,
	MOST_QUESTIONS = 64,
	RECORDED = ERROR_COUNTERS & ~NOISY_COUNTERS,
};

struct past {
	struct manager *manager;
	struct archive_batch gathered;
	STAILQ_HEAD(, past_question) questions;
	unsigned question_count;
	struct timer timer;
	usec_t waiting_since; /* or 0 */
	bool is_working;

	usec_t changed_at;     /* from 1970: when what is published became so; 0 once it is noted */
	uint64_t noted_layout; /* counts publications, like the next */
	uint64_t publications;
	usec_t framed_until; /* on the clock: the end of the last pass that is in a frame, or 0 */
	uint64_t framed_passes;
	bool has_handed_down;
	struct error failure, damage;
	struct archive_extent extent;

	/* The job's, while it runs. */
	struct job job;
	struct archive *archive;
	struct archive_batch batch;
	struct past_question *question;
	json_t *answer;
	struct error write_error, question_error;
};

void past_question_free(struct past_question *question)
{
	VEC_FREE(&question->why.jobs);
	json_decref(question->members);
	arena_free(&question->arena);
	free(question);
}

static bool is_recording(const struct past *past)
{
	const struct manager *manager = past->manager;

	return manager_judges_health(manager) && manager->policy->health.history.keep &&
	       !manager->stopped;
}

static bool has_news(const struct archive_batch *batch)
{
	return batch->incidents.count || batch->handed_down.count || batch->layouts.count ||
	       batch->survey;
}

static void write_soon(struct past *past)
{
	if (!past->manager->stopped)
		timer_start_within(&past->timer, past->question_count ? 0 : GATHERING_TIME);
}

static void add_incident(struct past *past, struct incident incident)
{
	if (!is_recording(past) || past->gathered.incidents.count >= MOST_INCIDENTS_WAITING)
		return;
	VEC_PUSH(&past->gathered.incidents, incident);
	write_soon(past);
}

static void on_rise(void *context, uint64_t guid, unsigned port, const struct rises *rises,
		    usec_t since)
{
	struct past *past = context;
	usec_t now = clock_wall(past->manager->clock);

	FOR_EACH_COUNTER (i, rises->fresh & RECORDED)
		add_incident(past,
			     (struct incident){ since, now, guid, rises->amounts[i], port, i });
	FOR_EACH_COUNTER (i, rises->inherited & PHYSICAL_COUNTERS & PORT_COUNTERS)
		add_incident(past, (struct incident){ now, now, guid, rises->amounts[i], port,
						      i + INCIDENT_INHERITED });
}

/* By the end with the lower GUID, so that one cable's failures add up. */
static void link_changed(void *state, const struct port *a, const struct port *b, bool up)
{
	struct past *past = state;
	const struct fabric *live = sm_fabric(past->manager->sm);
	const struct port *end = port_node(live, a)->guid < port_node(live, b)->guid ? a : b;
	usec_t now = clock_wall(past->manager->clock);

	if (!up)
		add_incident(past, (struct incident){ now, now, port_node(live, end)->guid, 1,
						      end->number, INCIDENT_DOWN });
}

static void note_layout(struct past *past)
{
	const struct assessment *assessment = health_assessment(past->manager);
	struct archive_batch *gathered = &past->gathered;

	if (!assessment || past->noted_layout == past->publications)
		return;
	if (assessment->census->subnet == past->manager->published)
		past->noted_layout = past->publications;
	if (gathered->layouts.count == MOST_LAYOUTS_WAITING)
		census_release(gathered->layouts.items[--gathered->layouts.count].census);
	VEC_PUSH(&gathered->layouts,
		 (struct layout){ census_retain(assessment->census),
				  past->changed_at ? past->changed_at
						   : clock_wall(past->manager->clock) });
	if (past->noted_layout == past->publications)
		past->changed_at = 0;
	write_soon(past);
}

/* A frame that is still waiting grows longer instead. */
static void note_frame(struct past *past, bool however_short)
{
	struct manager *manager = past->manager;
	const struct poller_totals *totals = poller_totals(health_poller(manager));
	struct archive_batch *gathered = &past->gathered;
	usec_t to_wall = clock_wall(manager->clock) - clock_now(manager->clock);

	if (past->framed_until && totals->ended_at > past->framed_until) {
		if (!however_short && totals->ended_at - past->framed_until < FRAME_SPAN &&
		    totals->passes - past->framed_passes < PASSES_IN_A_FRAME)
			return;
		if (!gathered->survey)
			gathered->frame_since = past->framed_until + to_wall;
		survey_destroy(gathered->survey);
		gathered->survey = poller_survey(health_poller(manager), manager->published,
						 &manager->policy->health.limits);
		gathered->frame_until = totals->ended_at + to_wall;
		write_soon(past);
	}
	past->framed_until = totals->ended_at;
	past->framed_passes = totals->passes;
}

static void hand_down_port(struct past *past, const struct survey *survey, const struct port *port,
			   const struct port_errors *errors)
{
	FOR_EACH_COUNTER (i, RECORDED) {
		const struct hourly *hourly = &errors->risen[i];

		for (uint32_t age = 0; age < MIN(hourly->newest, HOUR_BUCKETS); age++) {
			uint32_t period = hourly->newest - age;
			struct incident sum = { period * HOURLY_PERIOD,
						MIN((period + 1) * HOURLY_PERIOD - 1, survey->wall),
						port_node(survey->fabric, port)->guid,
						hourly->buckets[period % HOUR_BUCKETS],
						port->number,
						i };

			if (sum.amount && survey->wall - sum.since < HOUR &&
			    past->gathered.handed_down.count < MOST_INCIDENTS_WAITING)
				VEC_PUSH(&past->gathered.handed_down, sum);
		}
	}
}

/* The history is not replicated, but each port's errors of the last hour are. With them, a new
 * master finds what its own status complains of. */
static void hand_down(struct past *past)
{
	struct manager *manager = past->manager;
	struct survey *survey = poller_survey(health_poller(manager), manager->published,
					      &manager->policy->health.limits);

	past->gathered.handed_down.count = 0;
	VEC_FOREACH (port, &survey->fabric->ports)
		if (survey_port(survey, port)->errors)
			hand_down_port(past, survey, port, survey_port(survey, port)->errors);
	survey_destroy(survey);
	past->has_handed_down = true;
	write_soon(past);
}

static void on_assessed(void *context)
{
	struct past *past = context;

	if (!is_recording(past))
		return;
	note_layout(past);
	note_frame(past, false);
	if (!past->has_handed_down && health_is_complete(past->manager))
		hand_down(past);
}

static void published(void *state, const struct subnet *before)
{
	struct past *past = state;

	past->publications++;
	if (!past->changed_at || !before || before->tables != past->manager->published->tables)
		past->changed_at = clock_wall(past->manager->clock);
}

static void run(struct job *job)
{
	struct past *past = CONTAINER_OF(job, struct past, job);
	const struct past_question *question = past->question;

	if (archive_write(past->archive, &past->batch, &past->write_error))
		past->write_error.text[0] = '\0';
	if (question && question->why.hosts)
		past->answer = archive_why(past->archive, &question->why, &past->question_error);
	else if (question)
		past->answer = archive_port(past->archive, &question->port, &past->question_error);
}

static void answer(struct past_question *question, json_t *result, const char *error)
{
	json_object_update(result, question->members);
	if (result)
		command_reply(question->call, result);
	else
		command_fail(question->call, COMMAND_MISUSED, "%s", error);
	past_question_free(question);
}

static void finish(struct job *job)
{
	struct past *past = CONTAINER_OF(job, struct past, job);
	const char *damage = archive_damage(past->archive);
	bool is_new_damage = damage && strcmp(damage, past->damage.text) != 0;

	if (*past->write_error.text && !*past->failure.text)
		log_warning("the history of counters cannot be written: %s",
			    past->write_error.text);
	if (is_new_damage) {
		log_warning("%s", damage);
		error_set(&past->damage, "%s", damage);
	}
	/* What follows has to build on a layout. */
	if (is_new_damage || *past->write_error.text || (past->question && !past->answer))
		past->publications++;
	past->failure = past->write_error;
	past->extent = archive_extent(past->archive);
	past->is_working = false;
	if (past->question)
		answer(past->question, past->answer, past->question_error.text);
	if (past->question_count || has_news(&past->gathered))
		write_soon(past);
}

static bool should_wait(struct past *past)
{
	struct manager *manager = past->manager;
	usec_t now = clock_now(manager->clock);
	bool is_early = past->question_count
				? manager->role != ROLE_STANDBY && !health_is_complete(manager)
				: manager->role == ROLE_MASTER && !manager_settled(manager);

	if (!past->waiting_since)
		past->waiting_since = now;
	return is_early && now - past->waiting_since < PATIENCE;
}

static void take_gathered(struct past *past)
{
	past->batch = past->gathered;
	past->batch.policy = past->manager->policy->health.history;
	past->batch.now = clock_wall(past->manager->clock);
	past->gathered = (struct archive_batch){ 0 };
}

static void start_job(void *context)
{
	struct past *past = context;

	if (past->is_working)
		return;
	if (should_wait(past)) {
		timer_start(&past->timer, WAITING_STEP);
		return;
	}
	past->question = STAILQ_FIRST(&past->questions);
	if (past->question) {
		STAILQ_REMOVE_HEAD(&past->questions, link);
		past->question_count--;
	}
	if (past->question && is_recording(past)) {
		note_layout(past);
		note_frame(past, true);
	}
	/* A question that had to wait is still about the present. */
	if (past->question && past->question->is_until_now)
		past->question->why.until = past->question->port.until =
			clock_wall(past->manager->clock);
	take_gathered(past);
	timer_stop(&past->timer);
	past->waiting_since = 0;
	past->is_working = true;
	past->job = (struct job){ run, finish };
	workers_submit(past->manager->workers, &past->job);
}

void past_ask(void *state, struct past_question *question)
{
	struct past *past = state;

	if (past->manager->stopped) {
		answer(question, NULL, "ibfmd is stopping");
	} else if (!past->manager->policy->health.history.keep) {
		answer(question, NULL, "no history is kept, since health.history.keep is 0");
	} else if (past->question_count == MOST_QUESTIONS) {
		answer(question, NULL, "too many questions wait for the history; ask again later");
	} else {
		STAILQ_INSERT_TAIL(&past->questions, question, link);
		past->question_count++;
		write_soon(past);
	}
}

static void add_status(void *state, json_t *status)
{
	const struct past *past = state;

	if (past->extent.bytes)
		json_object_set_new(
			status, "history",
			json_pack("{sI so*}", "bytes", (json_int_t)past->extent.bytes, "since",
				  past->extent.since ? time_json(past->extent.since) : NULL));
	if (*past->failure.text || *past->damage.text)
		status_add_problem(status, LOG_LEVEL_WARNING, "history",
				   "the history of counters: %s",
				   *past->failure.text ? past->failure.text : past->damage.text);
}

static void start_afresh(struct past *past)
{
	past->framed_until = 0;
	past->has_handed_down = false;
	past->publications++;
}

static void role_changed(void *state, UNUSED enum manager_role before)
{
	start_afresh(state);
}

static void policy_changed(void *state, const struct policy *before)
{
	const struct health_policy *policy = &((struct past *)state)->manager->policy->health;

	if (!before->health.history.keep || policy->enabled != before->health.enabled)
		start_afresh(state);
}

static void init(void *state, struct manager *manager)
{
	struct past *past = state;
	const char *directory = manager->options.state_dir;
	SCRATCH char *path = directory ? xasprintf("%s/counters.db", directory) : NULL;

	past->archive = archive_create(path);
	start_afresh(past);
	STAILQ_INIT(&past->questions);
	timer_init(&past->timer, manager->clock, start_job, past);
	health_set_listener(manager, (struct health_listener){ on_rise, on_assessed, past });
}

static void stop(void *state)
{
	struct past *past = state;

	timer_stop(&past->timer);
	for (struct past_question *question; (question = STAILQ_FIRST(&past->questions));) {
		STAILQ_REMOVE_HEAD(&past->questions, link);
		answer(question, NULL, "ibfmd is stopping");
	}
	past->question_count = 0;
}

static void destroy(void *state)
{
	struct past *past = state;

	take_gathered(past);
	if (has_news(&past->batch))
		archive_write(past->archive, &past->batch, &past->write_error);
	archive_destroy(past->archive);
}

const struct feature past_feature = {
	.size = sizeof(struct past),
	.init = init,
	.stop = stop,
	.destroy = destroy,
	.role_changed = role_changed,
	.policy_changed = policy_changed,
	.link_changed = link_changed,
	.published = published,
	.status = add_status,
};
