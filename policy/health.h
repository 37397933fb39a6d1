/* Reading port counters, judging links by them, and acting on what happens. */
#pragma once

#include "policy/list.h"

/* What earns a link a warning within an hour. Each is 0 for what suits the link. */
struct counter_limits {
	unsigned symbol_errors, link_recoveries, receive_errors, integrity_errors, buffer_overruns;
	unsigned fec_uncorrectable, transmit_discards, constraint_errors;
};

struct health_limits {
	unsigned errors_per_hour; /* of all physical counters together, or 0 to judge each */
	unsigned downs_per_hour;
	unsigned congestion; /* hundredths of a percent of the time spent waiting */
	struct counter_limits counters;
};

struct history_policy {
	usec_t keep; /* 0 for no history */
	unsigned megabytes;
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
	unsigned drain_budget;	  /* 0 for never */
	const char *cabling_plan; /* a file, or NULL */
	struct history_policy history;
	struct hook_policy hook;
};

static inline struct health_policy health_policy_defaults(void)
{
	return (struct health_policy){
		.enabled = true,
		.interval = 15 * SECONDS,
		.limits = { .downs_per_hour = 5, .congestion = 2000 },
		.forget_missing = 365 * (86400 * SECONDS),
		.history = { .keep = 30 * (86400 * SECONDS), .megabytes = 2000 },
		.hook = { .timeout = 30 * SECONDS, .per_minute = 60 },
	};
}
