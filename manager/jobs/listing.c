/* `ibfm jobs`, `jobs show` and `jobs history`. */
#include "manager/commands/report_job.h"
#include "manager/jobs/describe.h"
#include "manager/jobs/jobs.h"

enum { DEFAULT_LIMIT = 100 };

struct listing {
	struct arena arena;
	struct job_scene scene;
	job_record_list past;
};

/* A standby has the outcomes that its master has stored. */
static void *gather_running(struct manager *manager, UNUSED const json_t *arguments)
{
	struct listing *listing = NEW(struct listing);
	job_record_list jobs = jobs_read(manager->records, &running_jobs_section, &listing->arena);
	struct ledger *stored = manager->plan ? NULL : job_routes_read(manager->records);
	uint8_t *outcomes = ARENA_NEW(&listing->arena, uint8_t, jobs.count);

	for (size_t i = 0; i < jobs.count; i++)
		outcomes[i] = ledger_outcome(manager->plan ? manager->plan->ledger : stored,
					     job_wanted(&jobs.items[i]).identity);
	ledger_destroy(stored);
	listing->scene = (struct job_scene){ NULL, manager->plan, jobs, outcomes, manager->frozen };
	return listing;
}

static void *gather_all(struct manager *manager, const json_t *arguments)
{
	struct listing *listing = gather_running(manager, arguments);

	if (!records_get(manager->records, running_jobs_section.name,
			 json_get_text(arguments, "id")))
		listing->past = jobs_read(manager->records, &past_jobs_section, &listing->arena);
	return listing;
}

static json_t *finish(struct listing *listing, json_t *result)
{
	arena_free(&listing->arena);
	free(listing);
	return result;
}

static json_t *list_running(struct report *report)
{
	struct listing *listing = report->detail;

	listing->scene.subnet = report->subnet;
	return finish(listing, describe_jobs(&listing->scene));
}

static json_t *show_job(struct report *report)
{
	struct listing *listing = report->detail;
	const char *id = json_get_text(report->call->arguments, "id");

	for (size_t i = 0; i < listing->scene.jobs.count; i++) {
		if (strcmp(listing->scene.jobs.items[i].id, id) != 0)
			continue;

		json_auto_t *all = list_running(report);
		return json_incref(json_array_get(json_object_get(all, "jobs"), i));
	}
	for (size_t i = listing->past.count; i--;)
		if (!strcmp(listing->past.items[i].id, id))
			return finish(listing, describe_job(&listing->past.items[i]));

	struct error error;
	error_set(&error,
		  "there is no job \"%.80s\"; `ibfm jobs history` lists those that are known", id);
	return finish(listing, json_pack("{so}", "error", json_text(error.text)));
}

/* Takes the newest first. */
static void pick(const job_record_list *jobs, const json_t *arguments, json_t *picked)
{
	const char *host = json_get_text(arguments, "host"),
		   *user = json_get_text(arguments, "user");
	size_t limit = json_get_integer(arguments, "limit");

	for (size_t i = jobs->count;
	     i-- && json_array_size(picked) < (limit ? limit : DEFAULT_LIMIT);) {
		const struct job_record *job = &jobs->items[i];

		if ((!*user || !strcmp(user, job->user)) &&
		    (!*host || hostlist_has(job->hosts, host)))
			json_array_insert_new(picked, 0, describe_job(job));
	}
}

static json_t *list_past(struct report *report)
{
	struct listing *listing = report->detail;
	json_t *picked = json_array();

	pick(&listing->scene.jobs, report->call->arguments, picked);
	pick(&listing->past, report->call->arguments, picked);
	return finish(listing, json_pack("{so}", "jobs", picked));
}

void serve_jobs(void *state, struct command_call *call)
{
	report_later(state, (struct report){ call, list_running, .gather = gather_running });
}

void serve_job(void *state, struct command_call *call)
{
	report_later(state, (struct report){ call, show_job, .gather = gather_all });
}

void serve_past_jobs(void *state, struct command_call *call)
{
	report_later(state, (struct report){ call, list_past, .gather = gather_all });
}
