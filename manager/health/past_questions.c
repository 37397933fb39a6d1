/* Reads the arguments of `ibfm why` and `ibfm history`. */
#include "manager/health/health.h"
#include "manager/health/past.h"
#include "manager/health/since.h"
#include "manager/jobs/describe.h"
#include "policy/hostlist.h"
#include "report/describe.h"

enum { USUAL_FINDINGS = 20 };

/* Without a start, it is the hour before its end. */
static bool read_period(const struct manager *manager, struct past_question *question,
			struct period *period, struct error *error)
{
	usec_t now = clock_wall(manager->clock);

	if (!period_read(question->call->arguments, now, period, error))
		return false;
	period->until = MIN(period->until, now);
	question->is_until_now = period->until == now;
	if (!period->since)
		period->since = period->until - HOUR;
	period->since = MAX(period->since, 0);
	return period->since <= period->until || FAIL(error, "that time is still to come");
}

/* Oldest first, so that of a job that ran twice the last run counts. */
static void read_jobs(struct manager *manager, struct past_question *question,
		      struct period *period)
{
	static const struct section *const sections[] = { &past_jobs_section,
							  &running_jobs_section };
	const char *id = json_get_text(question->call->arguments, "job");

	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
		job_record_list jobs = jobs_read(manager->records, sections[i], &question->arena);

		VEC_FOREACH (job, &jobs) {
			struct period run = { (usec_t)job->started,
					      job->ended ? (usec_t)job->ended : NEVER };

			VEC_PUSH(&question->why.jobs,
				 (struct other_job){ job->id, job->hosts, run.since, run.until });
			if (strcmp(job->id, id) != 0)
				continue;
			*period = run;
			question->why.hosts = job->hosts;
			question->why.job_started = run.since;
			json_decref(question->members);
			question->members = json_pack("{so}", "job", describe_job(job));
		}
	}
}

static bool read_why(struct manager *manager, struct past_question *question, struct error *error)
{
	const json_t *arguments = question->call->arguments;
	const char *id = json_get_text(arguments, "job");
	json_int_t limit = json_get_integer(arguments, "limit");
	struct why_query *why = &question->why;
	struct period period = { .until = NEVER };

	*why = (struct why_query){ json_get_text(arguments, "hosts"),
				   .lists_paths = json_get_flag(arguments, "paths"),
				   .limit = limit ? limit : USUAL_FINDINGS,
				   .limits = manager->policy->health.limits };
	if (!*why->hosts == !*id)
		return FAIL(error, "name the hosts, as in gpu[001-016], or else give --job");
	read_jobs(manager, question, &period);
	if (!*why->hosts)
		return FAIL(error,
			    "there is no job \"%.80s\"; `ibfm jobs history` lists those that are "
			    "known, and of any other, sacct has the hosts and the times",
			    id);
	if (!hostlist_check(why->hosts, &(size_t){ 0 }, error) ||
	    !read_period(manager, question, &period, error))
		return false;
	why->since = period.since;
	why->until = period.until;
	return true;
}

/* The inventory also has the ports whose cables are missing. */
static bool read_port(struct manager *manager, struct past_question *question, struct error *error)
{
	const struct assessment *assessment = health_assessment(manager);
	const struct fabric *fabric =
		assessment ? assessment->census->fabric : manager->published->fabric;
	struct period period = { .until = NEVER };
	uint32_t index;

	if (!fabric_resolve_cable_end(fabric, json_get_text(question->call->arguments, "place"),
				      &index, error) ||
	    !read_period(manager, question, &period, error))
		return false;

	const struct port *port = fabric_port(fabric, index), *peer = port_peer(fabric, port);
	question->port = (struct port_query){ port_node(fabric, port)->guid,
					      peer ? port_node(fabric, peer)->guid : 0,
					      port->number,
					      peer ? peer->number : 0,
					      period.since,
					      period.until };
	question->members = json_pack("{so so*}", "a", port_reference_json(fabric, port), "b",
				      peer ? port_reference_json(fabric, peer) : NULL);
	return true;
}

static void serve(void *state, struct command_call *call,
		  bool (*read)(struct manager *, struct past_question *, struct error *))
{
	struct past_question *question = NEW(struct past_question);
	struct error error;

	question->call = call;
	if (read(*(struct manager **)state, question, &error)) {
		past_ask(state, question);
	} else {
		command_fail(call, COMMAND_MISUSED, "%s", error.text);
		past_question_free(question);
	}
}

void serve_why(void *state, struct command_call *call)
{
	serve(state, call, read_why);
}

void serve_history(void *state, struct command_call *call)
{
	serve(state, call, read_port);
}
