#include "conf/sections.h"

static const struct conf_field fields[] = {
	{ "listen", &conf_text, CONF_AT(struct http_policy, listen),
	  .doc = "Where to serve HTTP. Without it, nothing is served." },
	{ 0 },
};

const struct conf_section http_section = { .fields = fields };
