#include "tests/storm/storm.h"

TEST_SEEDS(the_fabric_comes_through, storm_seed_count(56))
{
	struct error error;

	REQUIRE(storm_run(storm_seed(seed), &(struct storm_options){ 0 }, &error), "%s",
		error.text);
}
