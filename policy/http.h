/* The web page and metrics. */
#pragma once

#include "policy/list.h"

struct http_policy {
	unsigned port; /* 0 for off */
	const char *address;
};

static inline struct http_policy http_policy_defaults(void)
{
	return (struct http_policy){ .address = "127.0.0.1" };
}
