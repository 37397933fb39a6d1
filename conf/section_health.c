#include "conf/sections.h"

static const struct conf_field fields[] = {
	{ "enabled", &conf_flag, CONF_AT(struct health_policy, enabled),
	  .doc = "Whether port counters are read." },
	{ 0 },
};

const struct conf_section health_section = { .fields = fields };
