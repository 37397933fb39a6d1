/* One manager lives through a storm every quarter of an hour, and its heap must not grow.
 * SOAK_HOURS=168 makes it a week, and prints the heap of each day. */
#include "tests/storm/storm.h"

#include <malloc.h>
#include <stdio.h>

#define ROUND (900 * SECONDS)

enum {
	FAT_TREE_SEED = 3,
	USUAL_HOURS = 7,
	PERIODS = 7,
	ROUNDS_IN_AN_HOUR = 4,
	SLACK_BYTES = 16 << 10, /* less than a week's leak of one allocation in each storm */
};

/* Sanitizers have an allocator of their own. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__((weak)) size_t __sanitizer_get_current_allocated_bytes(void);

static size_t heap_bytes(void)
{
	if (__sanitizer_get_current_allocated_bytes)
		return __sanitizer_get_current_allocated_bytes();
#if __GLIBC_PREREQ(2, 33)
	return mallinfo2().uordblks + mallinfo2().hblkhd;
#else
	return (size_t)mallinfo().uordblks + (size_t)mallinfo().hblkhd;
#endif
}

/* Groups come and go, as those of jobs do. */
static void visit_a_group(struct storm *storm)
{
	uint32_t host = storm_pick(storm, &storm->hosts);
	unsigned group = 8 + random_below(&storm->random, 240);
	uint8_t mad[MAD_BYTES];

	for (int join = 1; join >= 0; join--) {
		storm_write_membership(storm, mad, host, group, join);
		free(rig_ask(storm->rig, host, NULL, mad, sizeof(mad)));
	}
}

/* What the test itself has gathered. */
static void forget_output(struct rig *rig)
{
	test_log_clear();
	VEC_FOREACH (result, &rig->results)
		json_decref(*result);
	VEC_FREE(&rig->results);
}

/* The least that the heap held between storms: a leak raises that, and a passing need does not. */
static size_t endure(struct storm *storm, unsigned rounds)
{
	size_t least = SIZE_MAX;
	struct error error;

	while (rounds--) {
		usec_t end = clock_now(&storm->rig->clock) + ROUND;

		REQUIRE(storm_round(storm, &error), "%s", error.text);
		rig_run(storm->rig, MAX(end - clock_now(&storm->rig->clock), 0));
		forget_output(storm->rig);
		least = MIN(least, heap_bytes());
	}
	return least;
}

/* Errors count for an hour, and their problems are listed for another. How many those are depends
 * on the last storms. */
static size_t heap_after_rest(struct storm *storm)
{
	rig_run(storm->rig, 2 * ROUNDS_IN_AN_HOUR * ROUND);
	forget_output(storm->rig);
	return heap_bytes();
}

TEST(memory_stays_flat)
{
	const char *asked = getenv("SOAK_HOURS");
	unsigned hours = asked ? strtoul(asked, NULL, 10) : USUAL_HOURS;
	struct storm_options options = { .spares_managers = true, .extra_fault = visit_a_group };
	struct storm *storm = storm_begin(storm_seed(FAT_TREE_SEED), &options);
	size_t heap[PERIODS];

	for (unsigned period = 0; period < PERIODS; period++) {
		heap[period] = endure(storm, howmany(hours * ROUNDS_IN_AN_HOUR, PERIODS));
		if (period == 2 || period == PERIODS - 1)
			heap[period] = heap_after_rest(storm);
		if (asked)
			fprintf(stderr, "hour %u: %zu bytes\n", hours * (period + 1) / PERIODS,
				heap[period]);
	}
	/* Until then, lists and maps grow to their working size. */
	ck_assert_uint_le(heap[PERIODS - 1], heap[2] + SLACK_BYTES);
	storm_end(storm);
}
