/* Storms that once found a fault which the usual sample does not. */
#include "tests/storm/storm.h"

/* Each plans while a port is Active and its far end unknown: a cable, a host, and a cable. */
static const uint64_t hard_seeds[] = { 479, 517, 698 };

TEST_SEEDS(hard_storms_pass, ARRAY_LENGTH(hard_seeds))
{
	struct error error;

	REQUIRE(storm_run(hard_seeds[seed], &(struct storm_options){ 0 }, &error), "%s",
		error.text);
}
