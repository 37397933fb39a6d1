#include "conf/sections.h"

static const struct conf_field fields[] = {
	{ "priority", &conf_number, CONF_AT(struct mastership_policy, priority), .max = 15,
	  .doc = "The manager with the highest priority becomes master." },
	{ 0 },
};

const struct conf_section mastership_section = { .fields = fields };
