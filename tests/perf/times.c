#include "manager/health/since.h"
#include "policy/host_names.h"
#include "policy/hostlist.h"
#include "tests/support/test.h"

#include "base/random.h"

#include <time.h>

/* 2025-03-01 12:00:00 UTC, a Saturday. */
#define NOON (INT64_C(1740830400) * SECONDS)

enum { MINUTE = 60, HOUR = 3600, DAY = 86400 };

static const struct {
	const char *text;
	int ago;
} cases[] = {
	{ "now", 0 },
	{ "90s", 90 },
	{ "10min", 600 },
	{ "10 minutes", 600 },
	{ "2 hours ago", 2 * HOUR },
	{ " 1h30m\r\n", 90 * MINUTE },
	{ "1.5H", 90 * MINUTE },
	{ "-2d", 2 * DAY },
	{ "1w", 7 * DAY },
	{ "now-2hours", 2 * HOUR },
	{ "1-02:00:00", 26 * HOUR },
	/* It is 13:00 here. */
	{ "12:30", 30 * MINUTE },
	{ "9:00", 4 * HOUR },
	{ "23:00", 14 * HOUR },
	{ "11am", 2 * HOUR },
	{ "2:30 PM", 22 * HOUR + 30 * MINUTE },
	{ "today", 13 * HOUR },
	{ "yesterday", 37 * HOUR },
	{ "yesterday 14:00", 23 * HOUR },
	{ "Ystday 14:00", 23 * HOUR },
	{ "28 Feb 13:00", DAY },
	{ "Feb 28 13:00:00", DAY },
	{ "Dec 31", 60 * DAY + 13 * HOUR },
	{ "2025-03-01T12:00:00", HOUR },
	{ "2025-03-01 12:00", HOUR },
	{ "2025/03/01 12:00", HOUR },
	{ "2025-03-01T11:00:00.000Z", HOUR },
	{ "2025-03-01 11:00 UTC", HOUR },
	{ "2025-03-01T06:00:00-05:00", HOUR },
	{ "2025-02-28", 37 * HOUR },
	{ "1740830340", MINUTE },
	{ "@1740830340", MINUTE },
};
static const char *const wrong[] = { "",	   "5",		 "h",
				     "2 parsecs",  "1..2h",	 "25:00",
				     "2025-02-31", "01/02/2025", "99999999999999999999w",
				     "12:00 soon", "nan h",	 "2025-03-01Tx" };

TEST(times_are_read_as_people_and_slurm_write_them)
{
	usec_t time;

	setenv("TZ", "CET-1", 1);
	tzset();
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		REQUIRE(since_parse(cases[i].text, NOON, &time) &&
				time == NOON - cases[i].ago * SECONDS,
			"\"%s\" is not %d s ago", cases[i].text, cases[i].ago);
	for (size_t i = 0; i < ARRAY_LENGTH(wrong); i++)
		REQUIRE(!since_parse(wrong[i], NOON, &time), "\"%s\" was taken", wrong[i]);

	json_auto_t *running = json_pack("{ss ss}", "since", "12:00", "until", "Unknown"),
		    *ahead = json_pack("{ss ss}", "since", "12:00", "until", "14:00");
	struct period period = { .until = NEVER };
	struct error error;

	ck_assert(period_read(running, NOON, &period, &error) && period.until == NEVER);
	ck_assert(period_read(ahead, NOON, &period, &error) &&
		  period.until == NOON + HOUR * SECONDS);
}

static void count_name(void *names, const char *name)
{
	REQUIRE(map_count(names, host_key(name)) == 1, "%s is wrongly there", name);
}

TEST_SEEDS(a_hostlist_that_is_written_reads_back_as_the_same_hosts, 20)
{
	struct random random = { seed + 1 };
	text_list names = { 0 };
	SCRATCH_ARENA(arena);
	SCRATCH_MAP(given);
	struct error error;
	size_t count;

	for (int i = 0; i < 200; i++) {
		const char *name = arena_printf(
			&arena, "%s%0*u", random_below(&random, 3) ? "gpu" : "r1-n",
			(int)random_below(&random, 4), (unsigned)random_below(&random, 120));

		POLICY_LIST_PUSH(&names, &arena, name);
		map_put(&given, host_key(name), 1);
	}

	const char *list = hostlist_text(&names, &arena);
	REQUIRE(hostlist_check(list, &count, &error), "%s", error.text);
	ck_assert_uint_eq(count, given.count);
	hostlist_each(list, count_name, &given);
}
