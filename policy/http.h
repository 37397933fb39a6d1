/* The web page and metrics. */
#pragma once

#include "policy/partitions.h"

struct http_policy {
	const char *listen; /* NULL for off */
};

static inline struct http_policy http_policy_defaults(void)
{
	return (struct http_policy){ 0 };
}
