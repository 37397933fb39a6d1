/* Working on a fabric that is in use. */
#include "manager/maintenance/maintenance.h"
#include "commands/commands.h"
#include "manager/maintenance/freeze.h"
#include "report/table.h"

#define FORCE                                                                                    \
	{                                                                                        \
		"force", .help = "go ahead even if that cuts hosts off, or leaves a leaf under " \
				 "half of its uplinks"                                           \
	}
#define REASON                                                                  \
	{                                                                       \
		"reason", "TEXT", "why, for the log and for `ibfm maintenance`" \
	}
#define MOVES_ROUTES(type) .needs = NEEDS_MASTER, .change = &(type), .waits = true, .timeout = 120

/* States a fact about the fabric, so not for a dry run or a change that is only stored. */
#define print_fact(result, tone, ...)                                   \
	do {                                                            \
		if (!json_is_false(json_object_get(result, "applied"))) \
			print_line(stdout, tone, __VA_ARGS__);          \
	} while (0)

static void print_cost(const json_t *result)
{
	const json_t *leaf = json_object_get(result, "tightest_leaf");
	const json_t *before = json_object_get(result, "before");

	if (leaf)
		print_line(stdout, TONE_PLAIN,
			   "cost: %g Gb/s of uplinks; %s keeps the least, %.0f%%",
			   json_get_number(result, "uplink_gbps_taken"),
			   json_get_text(leaf, "name"), 100 * json_get_number(leaf, "share_left"));
	if (before)
		print_line(stdout, TONE_PLAIN, "random throughput: %.1f%% before, %.1f%% after",
			   100 * json_get_number(before, "random_throughput"),
			   100 * json_get_number(json_object_get(result, "after"),
						 "random_throughput"));
}

static void print_drain(UNUSED const struct cli_call *call, const json_t *result)
{
	json_int_t routes = json_get_integer(result, "routes");

	if (routes)
		print_fact(result, TONE_WARNING, "%s is drained, but for %lld route%s",
			   json_get_text(result, "place"), routes, routes == 1 ? "" : "s");
	else
		print_fact(result, TONE_GOOD, "%s is drained: no traffic between hosts uses it",
			   json_get_text(result, "place"));
	print_cost(result);
}

static void print_undrain(UNUSED const struct cli_call *call, const json_t *result)
{
	json_int_t routes = json_get_integer(result, "routes");

	print_fact(result, TONE_PLAIN, "%s carries %lld route%s", json_get_text(result, "place"),
		   routes, routes == 1 ? "" : "s");
}

static void print_disable(UNUSED const struct cli_call *call, const json_t *result)
{
	print_fact(result, TONE_PLAIN, "%s is disabled", json_get_text(result, "place"));
	print_cost(result);
}

static void print_enable(UNUSED const struct cli_call *call, const json_t *result)
{
	print_fact(result, TONE_PLAIN, "%s is enabled", json_get_text(result, "place"));
}

static void print_reset(UNUSED const struct cli_call *call, const json_t *result)
{
	print_fact(result, TONE_PLAIN, "%s was reset", json_get_text(result, "place"));
}

static void print_rebalance(UNUSED const struct cli_call *call, const json_t *result)
{
	static const char *const moments[] = { "before", "after" };
	struct table table = { 0 };

	print_line(stdout, TONE_PLAIN, "%lld entries of forwarding tables %s (%s routing)",
		   json_get_integer(result, "entries_moved"),
		   json_get_flag(result, "dry_run")   ? "would move"
		   : json_get_flag(result, "applied") ? "moved"
						      : "are moving",
		   json_get_text(result, "engine"));
	table_headings(&table, "THROUGHPUT", ">RANDOM", ">SHIFT");
	for (size_t i = 0; i < ARRAY_LENGTH(moments); i++) {
		const json_t *score = json_object_get(result, moments[i]);

		table_cell(&table, "%s", moments[i]);
		table_cell(&table, "%.1f%%", 100 * json_get_number(score, "random_throughput"));
		table_cell(&table, "%.1f%%", 100 * json_get_number(score, "shift_throughput"));
	}
	table_print(&table, stdout);
}

static void print_replace(UNUSED const struct cli_call *call, const json_t *result)
{
	print_fact(result, TONE_PLAIN, "%s has taken the place of %s", json_get_text(result, "new"),
		   json_get_text(result, "old_guid"));
}

static void print_freeze(UNUSED const struct cli_call *call, const json_t *result)
{
	if (!json_get_flag(result, "dry_run"))
		print_line(stdout, TONE_PLAIN, "%s",
			   json_get_flag(result, "frozen")
				   ? "frozen: only repairs are made until `ibfm unfreeze`"
				   : "not frozen");
}

/* Prints the heading if the result's member has rows. */
static const json_t *begin_list(const json_t *result, const char *member, const char *heading)
{
	const json_t *rows = json_object_get(result, member);

	if (!json_array_size(rows))
		return NULL;
	print_line(stdout, TONE_HEADING, "%s", heading);
	return rows;
}

static void print_maintenance(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *freeze = json_object_get(result, "freeze"), *rows;
	const char *reason = json_get_text(freeze, "reason");

	if (json_is_object(freeze))
		print_line(stdout, TONE_WARNING, "frozen by %s%s%s", json_get_text(freeze, "user"),
			   *reason ? ": " : "", reason);
	else
		print_line(stdout, TONE_PLAIN, "not frozen");
	if ((rows = begin_list(result, "drains", "Drained or disabled")))
		print_json_table(stdout, rows, "place", "state", "routes", "user", "reason");
	else
		print_line(stdout, TONE_PLAIN, "nothing is drained or disabled");
	if ((rows = begin_list(result, "flapping_links", "Flapping")))
		print_json_table(stdout, rows, "link", "returns", "held_seconds");
	if ((rows = begin_list(result, "replacements", "Replaced")))
		print_json_table(stdout, rows, "old_guid", "new_guid", "name", "user", "reason");
}

const struct command maintenance_commands[] = {
	{ .name = "drain",
	  .summary = "move traffic off a link or a switch",
	  .details = "PLACE is a switch, or NODE:PORT for either end of a cable. The command fails "
		     "if some routes cannot move. The drain outlasts "
		     "restarts, until `ibfm undrain`.",
	  .arguments =
		  ARGUMENTS({ "place", .type = ARGUMENT_NODE, .operand = REQUIRED }, FORCE, REASON),
	  MOVES_ROUTES(drain_change),
	  .print = print_drain },
	{ .name = "undrain",
	  .summary = "give a drained or damped link or switch its routes back",
	  .arguments = ARGUMENTS({ "place", .type = ARGUMENT_NODE, .operand = REQUIRED }),
	  MOVES_ROUTES(undrain_change),
	  .print = print_undrain },
	{ .name = "port disable",
	  .summary = "drain a link, then take it down and keep it down",
	  .details = "PLACE is NODE:PORT. For a host's port, the switch's end of its cable is "
		     "disabled, so that it can be enabled again.",
	  .arguments =
		  ARGUMENTS({ "place", .type = ARGUMENT_NODE, .operand = REQUIRED }, FORCE, REASON),
	  .feature = &ports_feature,
	  MOVES_ROUTES(disable_port_change),
	  .print = print_disable },
	{ .name = "port enable",
	  .summary = "let a disabled port, NODE:PORT, come up again",
	  .arguments =
		  ARGUMENTS({ "place", .type = ARGUMENT_NODE, .operand = REQUIRED },
			    { "force", .help = "forget the port if its switch is out of reach" }),
	  .feature = &ports_feature,
	  MOVES_ROUTES(enable_port_change),
	  .print = print_enable },
	{ .name = "port reset",
	  .summary = "drain the link at NODE:PORT, then make it train again",
	  .arguments =
		  ARGUMENTS({ "place", .type = ARGUMENT_NODE, .operand = REQUIRED }, FORCE, REASON),
	  .feature = &ports_feature,
	  MOVES_ROUTES(reset_port_change),
	  .print = print_reset },
	{ .name = "rebalance",
	  .summary = "replace the routes with freshly balanced ones",
	  MOVES_ROUTES(rebalance_change),
	  .print = print_rebalance },
	{ .name = "replace",
	  .summary = "let a new switch or adapter take the place of one that is gone",
	  .details = "NEW gets the name, LID, roles, drains and memberships of OLD. The "
		     "configuration may go on naming OLD by its GUID.",
	  .arguments = ARGUMENTS(
		  { "old", .type = ARGUMENT_NODE, .operand = REQUIRED },
		  { "new", .type = ARGUMENT_NODE, .operand = REQUIRED },
		  { "force", .help = "go ahead though NEW was there before OLD left" }, REASON),
	  MOVES_ROUTES(replace_change),
	  .print = print_replace },
	{ .name = "freeze",
	  .summary = "stop every change that is not a repair",
	  .details = "Reloads and commands that change the fabric are refused, and no route moves "
		     "for the sake of balance. The freeze outlasts restarts.",
	  .arguments = ARGUMENTS(REASON),
	  .needs = NEEDS_MASTER,
	  .change = &freeze_change,
	  .waits = true,
	  .while_frozen = true,
	  .timeout = 120,
	  .print = print_freeze },
	{ .name = "unfreeze",
	  .summary = "allow changes again",
	  .needs = NEEDS_MASTER,
	  .feature = &freeze_feature,
	  .change = &unfreeze_change,
	  .while_frozen = true,
	  .timeout = 120,
	  .print = print_freeze },
	{ .name = "maintenance",
	  .summary = "list drains, flapping links, replacements and the freeze",
	  .route = "/api/maintenance",
	  .serve = serve_maintenance,
	  .print = print_maintenance },
	{ 0 },
};
