#include "conf/sections.h"

static const struct conf_field fields[] = {
	{ 0 },
};

const struct conf_section congestion_section = { .fields = fields };
