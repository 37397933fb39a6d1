/* The mastership section: the priority in the election, and the timeout for a silent master. */
#include "conf/sections.h"

static const struct conf_field fields[] = {
	{ "priority", &conf_number, CONF_AT(struct mastership_policy, priority),
	  .max = PRIORITY_MAX,
	  .doc = "The manager with the highest priority becomes master; of equals, the one with "
		 "the lowest port GUID." },
	{ "grace", &conf_duration, CONF_AT(struct mastership_policy, grace), .min = 3 * SECONDS,
	  .max = 3600 * SECONDS,
	  .doc = "How long a master may be silent before a standby takes over. One whose port is "
		 "gone or has given up IsSM is replaced at once." },
	{ 0 },
};

const struct conf_section mastership_section = { .fields = fields };
