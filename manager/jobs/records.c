#include "manager/jobs/records.h"

#include "policy/hostlist.h"

#include <ctype.h>
#include <stdio.h>

static bool check_word(const char *what, const char *word, struct error *error)
{
	for (const char *at = word; *at; at++)
		if (!isascii(*at) || !isgraph(*at))
			return FAIL(error, "the %s \"%.80s\" must be one word of plain characters",
				    what, word);
	return (*word && strlen(word) <= MAX_JOB_WORD) ||
	       FAIL(error, "a %s has 1 to %d characters", what, MAX_JOB_WORD);
}

bool job_check(const struct job_record *job, size_t *hosts, struct error *error)
{
	if (!check_word("job's ID", job->id, error) || !check_word("user's name", job->user, error))
		return false;
	if (strlen(job->hosts) > MAX_HOSTLIST_BYTES)
		return FAIL(error, "a list of hosts has at most %d MiB", MAX_HOSTLIST_BYTES >> 20);
	return hostlist_check(job->hosts, hosts, error);
}

static bool check_record(const void *record, struct error *error)
{
	return job_check(record, &(size_t){ 0 }, error);
}

#define JOB_FIELD(member, type) FIELD(struct job_record, member, type)

const struct section running_jobs_section = {
	"jobs",
	SECTION_REPLICATED,
	sizeof(struct job_record),
	.key = FIELDS(JOB_FIELD(id, field_text)),
	.words = FIELDS(JOB_FIELD(number, field_decimal), JOB_FIELD(started, field_decimal),
			JOB_FIELD(user, field_text), JOB_FIELD(hosts, field_text)),
	.check = check_record,
};
const struct section past_jobs_section = {
	"past-jobs",
	SECTION_REPLICATED,
	sizeof(struct job_record),
	.key = FIELDS(JOB_FIELD(slot, field_decimal)),
	.words = FIELDS(JOB_FIELD(number, field_decimal), JOB_FIELD(started, field_decimal),
			JOB_FIELD(ended, field_decimal), JOB_FIELD(id, field_text),
			JOB_FIELD(user, field_text), JOB_FIELD(hosts, field_text)),
	.check = check_record,
};
const struct section jobs_started_section = { "job-counts", SECTION_REPLICATED, sizeof(uint64_t),
					      .only_key = "started",
					      .words = NUMBER_FIELD(field_decimal) };
const struct section jobs_ended_section = { "job-counts", SECTION_REPLICATED, sizeof(uint64_t),
					    .only_key = "ended",
					    .words = NUMBER_FIELD(field_decimal) };

static char *next_word(char **rest)
{
	char *word = *rest + strspn(*rest, " \t"), *end = word + strcspn(word, " \t");

	*rest = end + strspn(end, " \t");
	*end = '\0';
	return word;
}

bool job_parse(const char *line, struct job_record *job, struct arena *arena, struct error *error)
{
	static const char user[] = "user=";
	char *rest = arena_strdup(arena, line);

	*job = (struct job_record){ next_word(&rest), NO_USER };
	if (!strncmp(rest, user, strlen(user)))
		job->user = next_word(&rest) + strlen(user);
	job->hosts = *rest ? rest : NULL;
	return job->hosts ? check_record(job, error) : check_word("job's ID", job->id, error);
}

struct wanted_job job_wanted(const struct job_record *job)
{
	uint64_t hash = hash_mix(hash_mix(job->number) + job->started);

	return (struct wanted_job){ MAX(hash, (uint64_t)FIRST_JOB_IDENTITY), job->hosts };
}

static int by_number(const void *a, const void *b)
{
	return COMPARE(((const struct job_record *)a)->number,
		       ((const struct job_record *)b)->number);
}

job_record_list jobs_read(struct records *records, const struct section *section,
			  struct arena *arena)
{
	job_record_list jobs = { 0 };

	FOR_EACH_RECORD (struct job_record, job, records, section, arena)
		POLICY_LIST_PUSH(&jobs, arena, *job);
	VEC_SORT(&jobs, by_number);
	return jobs;
}

static uint64_t count_one(struct records *records, const struct section *section)
{
	uint64_t number = records_number(records, section) + 1;

	records_write(records, section, &number);
	return number;
}

void job_start(struct records *records, struct job_record *job, usec_t now)
{
	job->number = count_one(records, &jobs_started_section);
	job->started = now;
	records_write(records, &running_jobs_section, job);
}

void job_end(struct records *records, const struct job_record *job, usec_t now)
{
	struct job_record past = *job;

	past.number = count_one(records, &jobs_ended_section);
	past.slot = past.number % PAST_JOBS;
	past.ended = now;
	records_write(records, &past_jobs_section, &past);
	records_erase(records, &running_jobs_section, job);
}

/* One owner's part of the ledger, for the next master. */
struct job_routes {
	uint64_t owner;
	uint8_t outcome;
	const char *lids; /* "5-68 100-100", or "-" */
};

const struct section job_routes_section = {
	"job-routes",
	SECTION_REPLICATED,
	sizeof(struct job_routes),
	.key = FIELDS(FIELD(struct job_routes, owner, field_digest)),
	.words = FIELDS(FIELD(struct job_routes, outcome, field_decimal, .most = JOB_OUTCOMES - 1),
			FIELD(struct job_routes, lids, field_text)),
};

struct lid_range {
	uint64_t owner;
	unsigned first, last;
};

static int by_owner(const void *left, const void *right)
{
	const struct lid_range *a = left, *b = right;

	return a->owner != b->owner ? COMPARE(a->owner, b->owner) : COMPARE(a->first, b->first);
}

/* Adds each owner that it writes to the set. */
static void store_claims(struct records *records, const struct ledger *ledger, struct map *owners)
{
	SCRATCH VEC(struct lid_range) ranges = { 0 };
	SCRATCH VEC(char) text = { 0 };

	for (unsigned first = 1, last = 1; first < ledger->lid_count; first = ++last) {
		while (last + 1 < ledger->lid_count &&
		       ledger->owners[last + 1] == ledger->owners[first])
			last++;
		if (ledger->owners[first])
			VEC_PUSH(&ranges, (struct lid_range){ ledger->owners[first], first, last });
	}
	VEC_SORT(&ranges, by_owner);
	VEC_FOREACH (range, &ranges) {
		VEC_RESERVE(&text, text.count + sizeof(" 65535-65535"));
		text.count += sprintf(text.items + text.count, " %u-%u", range->first, range->last);
		if (range + 1 < ranges.items + ranges.count && range[1].owner == range->owner)
			continue;
		records_write(records, &job_routes_section,
			      &(struct job_routes){ range->owner,
						    ledger_outcome(ledger, range->owner),
						    text.items + 1 });
		map_put(owners, range->owner, true);
		text.count = 0;
	}
}

void job_routes_store(struct records *records, const struct ledger *ledger)
{
	SCRATCH_ARENA(arena);
	SCRATCH_MAP(owners);

	if (ledger) {
		store_claims(records, ledger, &owners);
		MAP_FOREACH (job, &ledger->outcomes)
			if (!map_count(&owners, job->key))
				records_write(records, &job_routes_section,
					      &(struct job_routes){ job->key, job->value, "-" });
	}
	FOR_EACH_RECORD (struct job_routes, routes, records, &job_routes_section, &arena)
		if (!map_has(&owners, routes->owner))
			records_erase(records, &job_routes_section, routes);
}

struct ledger *job_routes_read(struct records *records)
{
	struct ledger *ledger = ledger_create();
	SCRATCH_ARENA(arena);

	FOR_EACH_RECORD (struct job_routes, routes, records, &job_routes_section, &arena) {
		if (routes->outcome != JOB_WAITS)
			map_put(&ledger->outcomes, routes->owner, routes->outcome);
		for (char *at = (char *)routes->lids; isdigit((unsigned char)at[*at == ' ']);) {
			unsigned long lid = strtoul(at, &at, 10),
				      last = *at == '-' ? strtoul(at + 1, &at, 10) : lid;

			for (; lid <= last && lid < LEDGER_LIDS; lid++)
				ledger_inherit(ledger, routes->owner, lid);
		}
	}
	return ledger;
}
