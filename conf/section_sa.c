#include "conf/sections.h"

static const struct conf_field fields[] = {
	{ "max-rate", &conf_rate, CONF_AT(struct sa_policy, max_rate_mbps),
	  .doc = "The highest rate that the SA hands out. Old kernels know none above 300Gb/s." },
	{ 0 },
};

const struct conf_section sa_section = { .fields = fields };
