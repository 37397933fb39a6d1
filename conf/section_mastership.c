/* The mastership section: who gets the role, and the timeout for a silent master. */
#include "conf/sections.h"

static const struct conf_field fields[] = {
	{ "priority", &conf_number, CONF_AT(struct mastership_policy, priority),
	  .max = PRIORITY_MAX,
	  .doc = "The manager with the highest priority becomes master. A master keeps the role "
		 "against equals; where there is none, the lowest port GUID wins." },
	{ "allow", &conf_hosts, CONF_AT(struct mastership_policy, allow),
	  .doc = "Managers that may be given the role while tenants are isolated, though they do "
		 "not "
		 "hold this one's state, such as an OpenSM with the same partitions." },
	{ "grace", &conf_duration, CONF_AT(struct mastership_policy, grace), .min = 3 * SECONDS,
	  .max = 3600 * SECONDS,
	  .doc = "How long a master may be silent before a standby takes over. One whose port is "
		 "gone or has given up IsSM is replaced at once." },
	{ 0 },
};

const struct conf_section mastership_section = { .fields = fields };
