/* What is stored of jobs: those that run, those that have ended, and whose routes the switches
 * hold.
 *
 * They are replicated but not versioned. The scheduler knows best, and `jobs sync` asks it; and
 * their many deletions would crowd out those that keep a tenant's access revoked. */
#pragma once

#include "base/clock.h"
#include "plan/roster.h"
#include "routing/jobs/ledger.h"
#include "store/section.h"

enum {
	MAX_JOBS = 32768,
	MAX_HOSTS_IN_ALL_JOBS = 262144,
	MAX_JOB_WORD = 128, /* an ID, or a user's name */
	MAX_HOSTLIST_BYTES = 2 << 20,
	PAST_JOBS = 20000,
};

#define NO_USER "-"

struct job_record {
	const char *id, *user, *hosts;
	uint64_t number;	 /* counts the starts; of a past job, the ends */
	uint64_t started, ended; /* microseconds since 1970 */
	uint32_t slot;		 /* of a past job, which the one PAST_JOBS later takes over */
};

typedef POLICY_LIST(struct job_record) job_record_list;

extern const struct section running_jobs_section, past_jobs_section, jobs_started_section,
	jobs_ended_section, job_routes_section;

/* Checks its ID, user and hosts, and counts the last. */
bool job_check(const struct job_record *job, size_t *hosts, struct error *error);
/* Reads "ID [user=NAME] HOSTS...", into the arena. Without hosts the job does not run yet, and
 * `hosts` is NULL. */
bool job_parse(const char *line, struct job_record *job, struct arena *arena, struct error *error);
struct wanted_job job_wanted(const struct job_record *job);

/* Either section of jobs, in order of number. */
job_record_list jobs_read(struct records *records, const struct section *section,
			  struct arena *arena);
/* Gives it its number and its start. */
void job_start(struct records *records, struct job_record *job, usec_t now);
void job_end(struct records *records, const struct job_record *job, usec_t now);

/* `ledger` may be NULL. */
void job_routes_store(struct records *records, const struct ledger *ledger);
struct ledger *job_routes_read(struct records *records);
