/* Reading port counters, judging links by them, and acting on what happens. */
#pragma once

#include "policy/list.h"

struct health_limits {
	unsigned errors_per_hour; /* a warning; ten times as many are an error */
	unsigned downs_per_hour;
	unsigned congestion; /* hundredths of a percent of the time spent waiting */
};

struct hook_policy {
	const char *command; /* NULL for none */
	text_list events;    /* empty for every warning and error */
	usec_t timeout;
	unsigned per_minute;
};

struct health_policy {
	bool enabled;
	usec_t interval;
	bool clear_counters;
	struct health_limits limits;
	usec_t forget_missing;
	unsigned drain_budget; /* 0 for never */
	struct hook_policy hook;
};

static inline struct health_policy health_policy_defaults(void)
{
	return (struct health_policy){
		.enabled = true,
		.interval = 15 * SECONDS,
		.limits = { .errors_per_hour = 100, .downs_per_hour = 5, .congestion = 2000 },
		.forget_missing = 86400 * SECONDS,
		.hook = { .timeout = 30 * SECONDS, .per_minute = 60 },
	};
}
