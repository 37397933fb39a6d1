/* Storms that once found a fault which the usual sample does not. */
#include "tests/storm/storm.h"

static const uint64_t hard_seeds[] = {
	479,  /* a plan is made while Active cables to a slow switch are unknown */
	517,  /* an Active host with the highest LID does not answer a new manager */
	698,  /* an Active cable is still being probed */
	1708, /* table writes land, but their answers are lost */
	2202, /* a black hole */
	2276, /* a link opens while old multicast masks would close a loop over it */
	2476, 3176, 3703, 3790, /* credit loops over avoided cables, or through unread tables */
	3625,			/* a port is enabled while it still looks up */
};

TEST_SEEDS(hard_storms_pass, ARRAY_LENGTH(hard_seeds))
{
	struct error error;

	REQUIRE(storm_run(hard_seeds[seed], &(struct storm_options){ 0 }, &error), "%s",
		error.text);
}
