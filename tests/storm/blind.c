/* Storms in which managers often start beside nodes that they cannot read. */
#include "tests/storm/storm.h"

static void weather(uint64_t seed)
{
	struct storm_options options = { .extra_fault = storm_blind_manager };
	struct error error;

	REQUIRE(storm_run(seed, &options, &error), "%s", error.text);
}

TEST_SEEDS(what_is_unknown_closes_no_loop, storm_seed_count(28))
{
	weather(storm_seed(seed));
}

static const uint64_t hard_seeds[] = {
	122,  179, /* an unseen host's packets pass through an unseen switch */
	440,	   /* a silent switch sends through an unseen one */
	823,	   /* a LID that leaves by one exit crosses a cable between unseen switches */
	2099, 2710, 3303, 3829, /* two unseen switches are neighbours */
	596,			/* the gap takes in an unseen host's routes */
};

TEST_SEEDS(hard_storms_pass, ARRAY_LENGTH(hard_seeds))
{
	weather(hard_seeds[seed]);
}
