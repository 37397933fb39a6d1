/* The web page and metrics. */
#pragma once

#include "policy/list.h"

struct http_policy {
	unsigned port; /* 0 for off */
	const char *address;
};
