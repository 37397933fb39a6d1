/* `ibfm jobs add`, `remove` and `sync`. A scheduler repeats itself and loses messages, so each of
 * them states what is to be, and none minds if that is so already. */
#include "manager/commands/behind.h"
#include "manager/jobs/describe.h"
#include "manager/jobs/jobs.h"
#include "policy/hostlist.h"

#include <ctype.h>

static usec_t now(const struct change *change)
{
	return clock_wall(change->manager->clock);
}

static struct job_record *find_running(struct change *change, const char *id)
{
	return records_read(change->draft, &running_jobs_section, &(struct job_record){ id },
			    &change->arena);
}

static void hash_host(void *context, const char *name)
{
	uint64_t *hash = context;

	do
		*hash = hash_mix(*hash + tolower((unsigned char)*name));
	while (*name++);
}

/* However each list is spelled. */
static bool same_hosts(const char *a, const char *b)
{
	uint64_t hashes[2] = { 0, 0 };

	if (!strcmp(a, b))
		return true;
	hostlist_each(a, hash_host, &hashes[0]);
	hostlist_each(b, hash_host, &hashes[1]);
	return hashes[0] == hashes[1];
}

static void warn_of_unknown(struct change *change, const struct job_record *job, json_t *all)
{
	struct roster *roster = jobs_roster(change->state);
	struct wanted_job wanted = job_wanted(job);
	text_list unknown = { 0 };

	if (roster)
		roster_place(roster, &wanted, &change->arena, &unknown);
	if (unknown.count)
		change_warn(change, "%s", describe_unknown_hosts(job->id, &unknown, all).text);
}

/* A job that comes again with other hosts was requeued or resized, and so starts anew. Returns
 * whether it starts. Either way `job` becomes the stored one. */
static bool start(struct change *change, struct job_record *job)
{
	const struct job_record *running = find_running(change, job->id);

	if (running && same_hosts(running->hosts, job->hosts)) {
		*job = *running;
		return false;
	}
	if (running)
		job_end(change->draft, running, now(change));
	/* Records hold UTF-8 on one line. */
	char *hosts = arena_strdup(&change->arena, job->hosts);
	for (char *at = hosts; (at = strpbrk(at, "\t\r\n"));)
		*at = ' ';
	job->hosts = hosts;
	job_start(change->draft, job, now(change));
	return true;
}

static bool check_room(struct change *change)
{
	job_record_list running = jobs_read(change->draft, &running_jobs_section, &change->arena);
	size_t all = 0, hosts;

	VEC_FOREACH (job, &running)
		all += job_check(job, &hosts, &change->error) ? hosts : 0;
	return (running.count <= MAX_JOBS && all <= MAX_HOSTS_IN_ALL_JOBS) ||
	       REFUSE(change,
		      "that would be %zu jobs with %zu hosts, and the limits are %d and %d; "
		      "`ibfm jobs sync` removes those that have ended",
		      running.count, all, MAX_JOBS, MAX_HOSTS_IN_ALL_JOBS);
}

static const char *joined_hosts(struct change *change)
{
	const json_t *words = json_object_get(change->arguments, "hosts");
	size_t length = 0;

	FOR_EACH_JSON (word, words)
		length += json_string_length(word) + 1;

	char *hosts = ARENA_NEW(&change->arena, char, length + 1), *end = hosts;
	FOR_EACH_JSON (word, words)
		end = stpcpy(stpcpy(end, end == hosts ? "" : ","), json_string_value(word));
	return hosts;
}

static bool check_add(struct change *change)
{
	const char *user = json_get_text(change->arguments, "user");
	struct job_record *job = change->own;
	json_t *unknown;
	size_t hosts;

	*job = (struct job_record){ json_get_text(change->arguments, "id"), *user ? user : NO_USER,
				    joined_hosts(change) };
	if (!job_check(job, &hosts, &change->error)) {
		change->misused = true;
		return false;
	}

	bool starts = start(change, job);
	if (starts && !check_room(change))
		return false;
	warn_of_unknown(change, job, unknown = json_array());
	change_report(change,
		      json_pack("{so sb sI so}", "id", json_text(job->id), "started", starts,
				"hosts", (json_int_t)hosts, "unknown_hosts", unknown));
	return true;
}

static enum change_verdict confirm_jobs(struct change *change)
{
	const struct plan *plan = change->manager->plan;

	if (plan && plan->ledger && plan->ledger->defers)
		return PENDING(change, "a repair has gone first");
	return confirm_routes(change);
}

static enum change_verdict confirm_add(struct change *change)
{
	const struct manager *manager = change->manager;
	enum change_verdict verdict = confirm_jobs(change);

	if (verdict == CHANGE_CONFIRMED && manager->plan)
		change_report(change,
			      describe_outcome(ledger_outcome(manager->plan->ledger,
							      job_wanted(change->own).identity),
					       manager->frozen));
	return verdict;
}

const struct change_type add_job_change = { sizeof(struct job_record), .untried = true,
					    .routes_only = true, .check = check_add,
					    .confirm = confirm_add };

static bool check_remove(struct change *change)
{
	const char *id = json_get_text(change->arguments, "id");
	const struct job_record *running = find_running(change, id);

	if (running)
		job_end(change->draft, running, now(change));
	else
		change_warn(change, "no job \"%.80s\" is running; `ibfm jobs` lists those that are",
			    id);
	change_report(change, json_pack("{so sb}", "id", json_text(id), "ended", running != NULL));
	return true;
}

const struct change_type remove_job_change = {
	.untried = true, .routes_only = true, .check = check_remove, .confirm = confirm_jobs
};

static uint64_t hash_id(const char *id)
{
	return hash_bytes(id, strlen(id));
}

/* `listed` gets the index of each by its ID. */
static bool read_list(struct change *change, job_record_list *jobs, struct map *listed)
{
	struct job_record job;

	FOR_EACH_JSON (line, json_object_get(change->arguments, "job")) {
		if (!job_parse(json_string_value(line), &job, &change->arena, &change->error))
			return false;

		uint32_t earlier = map_get(listed, hash_id(job.id));
		if (job.hosts && earlier != NO_INDEX && jobs->items &&
		    !same_hosts(jobs->items[earlier].hosts, job.hosts))
			return REFUSE(change, "job %s is listed twice, with different hosts",
				      job.id);
		if (job.hosts && earlier == NO_INDEX) {
			map_put(listed, hash_id(job.id), jobs->count);
			POLICY_LIST_PUSH(jobs, &change->arena, job);
		}
	}
	return true;
}

/* The IDs of the jobs whose prolog or epilog is newer than the list. */
static void find_newer(struct change *change, const job_record_list *running, struct map *newer)
{
	uint64_t listed_at = json_get_integer(change->arguments, "listed_at") * (uint64_t)SECONDS;

	if (!listed_at)
		return;
	VEC_FOREACH (job, running)
		if (job->started >= listed_at)
			map_put(newer, hash_id(job->id), true);
	FOR_EACH_RECORD (struct job_record, job, change->draft, &past_jobs_section, &change->arena)
		if (job->ended >= listed_at)
			map_put(newer, hash_id(job->id), true);
}

static bool check_sync(struct change *change)
{
	job_record_list running = jobs_read(change->draft, &running_jobs_section, &change->arena),
			jobs = { 0 };
	json_auto_t *started = json_array(), *ended = json_array(), *unknown = json_array();
	SCRATCH_MAP(listed);
	SCRATCH_MAP(newer);

	if (!read_list(change, &jobs, &listed)) {
		change->misused = true;
		return false;
	}
	find_newer(change, &running, &newer);
	VEC_FOREACH (job, &running) {
		if (map_has(&listed, hash_id(job->id)) || map_has(&newer, hash_id(job->id)))
			continue;
		job_end(change->draft, job, now(change));
		json_array_append_new(ended, json_text(job->id));
	}

	SCRATCH VEC(const struct job_record *) fresh = { 0 };
	VEC_FOREACH (job, &jobs)
		if (!map_has(&newer, hash_id(job->id)) && start(change, job))
			VEC_PUSH(&fresh, job);
	if (!check_room(change))
		return false;
	VEC_FOREACH (job, &fresh) {
		json_array_append_new(started, json_text((*job)->id));
		warn_of_unknown(change, *job, unknown);
	}
	change_report(change, json_pack("{sO sO sO}", "started", started, "ended", ended,
					"unknown_hosts", unknown));
	return true;
}

const struct change_type sync_jobs_change = {
	.untried = true, .routes_only = true, .check = check_sync, .confirm = confirm_jobs
};
