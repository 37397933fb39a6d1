/* The health section: the polling of port counters, their thresholds, and the hook for events. */
#include "conf/sections.h"

#include <unistd.h>

static const struct conf_field hook_fields[] = {
	{ "command", &conf_path, CONF_AT(struct hook_policy, command),
	  .doc = "A program to run for events. It gets no arguments, and the event in variables "
		 "whose names start with IBFM_." },
	{ "events", &conf_list, CONF_LIST_AT(struct hook_policy, events), .item = &conf_text,
	  .doc = "The kinds of event to run it for, as `ibfm events` shows them. By default, every "
		 "warning and error." },
	{ "timeout", &conf_duration, CONF_AT(struct hook_policy, timeout), .min = SECONDS,
	  .max = 3600 * SECONDS, .doc = "How long it may run before it is killed." },
	{ "per-minute", &conf_number, CONF_AT(struct hook_policy, per_minute), .min = 1,
	  .max = 6000, .doc = "How often it may be started. Further events wait their turn." },
	{ 0 },
};

static bool check_hook(struct conf_reader *reader, const struct conf_node *node, void *object)
{
	const struct hook_policy *hook = object;

	if (hook->command && access(hook->command, X_OK))
		conf_warn(reader, conf_at(node, "command")->place,
			  "the hook %s is missing or not executable", hook->command);
	return true;
}

static const struct conf_section hook_section = { .fields = hook_fields, .check = check_hook };

#define LIMIT(key, member, what)                                                      \
	{                                                                             \
		key, &conf_number, CONF_AT(struct counter_limits, member),            \
			.max = 1000000000, .doc = what " 0 leaves the limit to ibfm." \
	}

static const struct conf_field limit_fields[] = {
	LIMIT("symbol-errors", symbol_errors, "SymbolErrorCounter."),
	LIMIT("link-recoveries", link_recoveries, "LinkErrorRecoveryCounter."),
	LIMIT("receive-errors", receive_errors, "PortRcvErrors."),
	LIMIT("integrity-errors", integrity_errors, "LocalLinkIntegrityErrors."),
	LIMIT("buffer-overruns", buffer_overruns, "ExcessiveBufferOverrunErrors."),
	LIMIT("fec-uncorrectable", fec_uncorrectable, "Blocks that error correction gave up on."),
	LIMIT("transmit-discards", transmit_discards, "PortXmitDiscards."),
	LIMIT("constraint-errors", constraint_errors, "Packets refused for their P_Key."),
	{ 0 },
};

static const struct conf_section limits_section = { .fields = limit_fields };

static const struct conf_field history_fields[] = {
	{ "keep", &conf_duration, CONF_AT(struct history_policy, keep),
	  .max = 365 * (86400 * SECONDS), .doc = "How far back it goes. 0s keeps no history." },
	{ "megabytes", &conf_number, CONF_AT(struct history_policy, megabytes), .min = 1,
	  .max = 1000000, .doc = "The most that it takes on disk. Beyond that, the oldest goes." },
	{ 0 },
};

static const struct conf_section history_section = { .fields = history_fields };

static const struct conf_field fields[] = {
	{ "enabled", &conf_flag, CONF_AT(struct health_policy, enabled),
	  .doc = "Whether port counters are read." },
	{ "interval", &conf_duration, CONF_AT(struct health_policy, interval), .min = SECONDS,
	  .max = 3600 * SECONDS,
	  .doc = "The rest between two passes over all ports. It is at least four times as long "
		 "as the last pass took." },
	{ "clear-counters", &conf_flag, CONF_AT(struct health_policy, clear_counters),
	  .doc = "Whether the master clears a counter that is about to stick at its maximum. Other "
		 "tools that read it will see it drop." },
	{ "errors-per-hour", &conf_number, CONF_AT(struct health_policy, limits.errors_per_hour),
	  .max = 100000000,
	  .doc = "One limit for the sum of a link's physical errors within an hour, in place of "
		 "those "
		 "that ibfm chooses for each counter. 0 sets none." },
	{ "limits", &conf_struct, CONF_AT(struct health_policy, limits.counters),
	  .section = &limits_section,
	  .doc = "What each counter may gain on a link, within an hour, before that earns a "
		 "warning. "
		 "By default each suits the link's speed and error correction." },
	{ "downs-per-hour", &conf_number, CONF_AT(struct health_policy, limits.downs_per_hour),
	  .min = 1, .max = 100000,
	  .doc = "How often a link must go down within an hour to count as unstable." },
	{ "congestion", &conf_percent, CONF_AT(struct health_policy, limits.congestion), .min = 1,
	  .max = 10000,
	  .doc = "The share of its time that a port must wait to send to count as congested." },
	{ "forget-missing", &conf_duration, CONF_AT(struct health_policy, forget_missing),
	  .max = 365 * (86400 * SECONDS),
	  .doc = "How long a node or cable that has gone is reported as missing, unless it is "
		 "retired." },
	{ "drain-budget", &conf_number, CONF_AT(struct health_policy, drain_budget), .max = 1000,
	  .doc = "The master drains a link between switches when its errors become an error, as "
		 "long as fewer than this many links are drained. 0 turns that off." },
	{ "cabling-plan", &conf_path, CONF_AT(struct health_policy, cabling_plan),
	  .doc = "A cabling plan with locations, which `ibfm cables` then gives for each end. It "
		 "is "
		 "read anew for each list." },
	{ "history", &conf_struct, CONF_AT(struct health_policy, history),
	  .section = &history_section,
	  .doc = "The history of counters and routes that `ibfm why` looks at." },
	{ "hook", &conf_struct, CONF_AT(struct health_policy, hook), .section = &hook_section,
	  .doc = "A program that is told of events." },
	{ 0 },
};

const struct conf_section health_section = { .fields = fields };
