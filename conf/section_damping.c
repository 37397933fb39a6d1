#include "conf/sections.h"

static const struct conf_field fields[] = {
	{ "enabled", &conf_flag, CONF_AT(struct damping_policy, enabled),
	  .doc = "Whether links that flap are kept out of the routes." },
	{ 0 },
};

const struct conf_section damping_section = { .fields = fields };
