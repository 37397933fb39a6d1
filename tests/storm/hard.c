/* Storms that once found a fault which the usual sample does not. */
#include "tests/storm/storm.h"

static const uint64_t hard_seeds[] = {
	479,	     /* a plan is made while Active cables to a slow switch are unknown */
	517,	     /* an Active host with the highest LID does not answer a new manager */
	698,	     /* an Active cable is still being probed */
	1358,	     /* this and the next: switches are cut off while their tables are written */
	3640,  1708, /* table writes land, but their answers are lost */
	2169,	     /* adopted tables loop for the LID of a host that is left out */
	2276,	     /* a link opens while old multicast masks would close a loop over it */
	2476, /* these four have credit loops over avoided cables, or through unread tables */
	3176,  3703, 3790, 2700, /* a link opens while every write is withheld */
	3625,			 /* a port is enabled while it still looks up */
	4352,			 /* a port is enabled after the answer to its disabling was lost */
	4474,			 /* a blank switch's writes are withheld */
	5987,			 /* routes through an unread table look broken, but arrive */
	6004,			 /* a new manager's part of a split fabric lacks the highest LIDs */
	6070,			 /* a new host's packets close a loop in routes that must stay */
	7217,  /* a switch returns, and is planned for before its hosts have been read */
	7978,  /* a disabled port that came up again has become the only way */
	8691,  /* a table cannot be read at the first try */
	8777,  /* a switch's only Active port leads to a silent host */
	1071,  /* an absent host's route would lead into an entry in doubt */
	1913,  /* the Set that restarts an Armed link is lost */
	4218,  /* a switch that claims another's name is lost */
	6702,  /* a port that was reset is slow to be read again */
	4859,  /* a link opens while its switch's multicast writes are paused */
	17365, /* the GUID of a disabled port's switch passes to a host */
};

TEST_SEEDS(hard_storms_pass, ARRAY_LENGTH(hard_seeds))
{
	struct error error;

	REQUIRE(storm_run(hard_seeds[seed], &(struct storm_options){ 0 }, &error), "%s",
		error.text);
}
