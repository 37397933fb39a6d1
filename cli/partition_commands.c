/* Partitions, and the host names that grant membership in them. */
#include "cli/commands.h"
#include "report/table.h"

#include <string.h>

enum { NAMES_SHOWN = 6 };

/* The first few names with this membership, and how many ports have it. */
static void members_cell(struct table *table, const json_t *members, const char *membership)
{
	const char *names = "", *last = "";
	size_t index, ports = 0, distinct = 0;
	const json_t *member;

	json_array_foreach (members, index, member) {
		const char *name = json_get_text(member, "name");

		if (strcmp(json_get_text(member, "membership"), membership) != 0)
			continue;
		if (strcmp(name, last) != 0 && distinct++ < NAMES_SHOWN)
			names = arena_printf(&table->arena, "%s%s%s", names, *names ? ", " : "",
					     name);
		last = name;
		ports++;
	}
	table_cell(table, "%s", membership);
	table_cell(table, "%zu", ports);
	table_cell(table, "%s%s", names, distinct > NAMES_SHOWN ? ", ..." : "");
}

static bool has_members(const json_t *members, const char *membership)
{
	for (size_t i = 0; i < json_array_size(members); i++)
		if (!strcmp(json_get_text(json_array_get(members, i), "membership"), membership))
			return true;
	return false;
}

static void print_partitions(UNUSED const struct cli_call *call, const json_t *result)
{
	static const char *const memberships[] = { "full", "limited", "both" };
	static const char *const columns[] = { "name", "pkey", "origin", "mtu" };
	struct table table = { 0 };
	const json_t *partition;
	size_t index;

	table_headings(&table, "NAME", "PKEY", "ORIGIN", "IPOIB MTU", "MEMBERSHIP", ">PORTS",
		       "MEMBERS");
	json_array_foreach (json_object_get(result, "partitions"), index, partition) {
		const json_t *members = json_object_get(partition, "members");

		for (size_t kind = 0; kind < ARRAY_LENGTH(memberships); kind++) {
			if (!has_members(members, memberships[kind]) &&
			    (kind || json_array_size(members)))
				continue;
			for (size_t i = 0; i < ARRAY_LENGTH(columns); i++)
				table_json_cell(&table, json_object_get(partition, columns[i]));
			members_cell(&table, members, memberships[kind]);
		}
	}
	table_print(&table, stdout);
}

static void print_members(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *partition = json_array_get(json_object_get(result, "partitions"), 0);
	const json_t *absent = json_object_get(partition, "absent");

	print_json_table(stdout, json_object_get(partition, "members"), "description", "port",
			 "guid", "membership", "index");
	if (json_array_size(absent)) {
		print_line(stdout, TONE_PLAIN, "Added by command, and absent:");
		print_json_table(stdout, absent, "guid", "membership");
	}
}

static void print_reach(UNUSED const struct cli_call *call, const json_t *result)
{
	bool reachable = json_get_flag(result, "reachable");

	print_line(stdout, reachable ? TONE_GOOD : TONE_BAD, "%s %s reach %s",
		   json_get_text(json_object_get(result, "source"), "description"),
		   reachable ? "can" : "cannot",
		   json_get_text(json_object_get(result, "destination"), "description"));
	print_json_table(stdout, json_object_get(result, "shared"), "name", "pkey", "source",
			 "destination", "can_talk");
}

static void print_edit(UNUSED const struct cli_call *call, const json_t *result)
{
	const char *pkey = json_get_text(result, "pkey");

	print_line(stdout, TONE_PLAIN, "%s%s%s: %s", json_get_text(result, "name"),
		   *pkey ? ", P_Key " : "", pkey,
		   json_get_flag(result, "changed") ? "done" : "already so");
}

static void print_hosts(const struct cli_call *call, const json_t *result)
{
	const json_t *waiting = json_object_get(result, "waiting"),
		     *bound = json_object_get(result, "bound");

	if (json_get_flag(call->arguments, "all"))
		print_json_table(stdout, bound, "description", "guid");
	print_line(stdout, TONE_PLAIN, "Ports with a bound name: %lld",
		   json_get_integer(result, "bound_count"));
	print_line(stdout, json_array_size(waiting) ? TONE_WARNING : TONE_PLAIN,
		   "Ports that wait for `ibfm hosts accept`: %zu", json_array_size(waiting));
	if (json_array_size(waiting))
		print_json_table(stdout, waiting, "description", "guid", "bound_as", "cabled_to");
}

static void print_decision(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *accepted = json_object_get(result, "accepted");

	print_json_table(stdout, accepted ? accepted : json_object_get(result, "forgot"),
			 "description", "guid");
}

#define WAIT_OPTIONS                                                                \
	{ "wait", .help = "succeed only when the ports enforce the change" },       \
	{                                                                           \
		"timeout", "SECONDS", "how long to wait (default: 30)", CLI_INTEGER \
	}

const struct cli_command partition_commands[] = {
	{ .name = "partitions",
	  .summary = "list the partitions and their members",
	  .print = print_partitions },
	{ .name = "partitions show",
	  .operands = "NAME",
	  .summary = "list every member of one partition",
	  .request = "partitions",
	  .print = print_members },
	{ .name = "partitions reach",
	  .operands = "SOURCE DESTINATION",
	  .summary = "say whether partitions let two hosts talk",
	  .print = print_reach },
	{ .name = "partitions create",
	  .operands = "NAME",
	  .summary = "make a partition",
	  .options = CLI_OPTIONS(
		  { "pkey", "PKEY", "its P_Key (default: the lowest free one)", CLI_INTEGER },
		  { "ipoib", .help = "create its IPoIB broadcast group" },
		  { "mtu", "BYTES", "the same, with this MTU (default: 2048)", CLI_INTEGER },
		  { "index0", .help = "put its key at index 0 of its members' tables" },
		  WAIT_OPTIONS),
	  .print = print_edit },
	{ .name = "partitions add",
	  .operands = "NAME HOST...",
	  .summary = "add members to a partition",
	  .details = "A host is a name, a pattern, a group or a GUID. A GUID need not be present.",
	  .options = CLI_OPTIONS({ "membership", "KIND", "full (the default), limited or both" },
				 WAIT_OPTIONS),
	  .print = print_edit },
	{ .name = "partitions remove",
	  .operands = "NAME HOST...",
	  .summary = "remove members that were added by command",
	  .options = CLI_OPTIONS(WAIT_OPTIONS),
	  .print = print_edit },
	{ .name = "partitions delete",
	  .operands = "NAME",
	  .summary = "delete a partition that is not the configuration's",
	  .options = CLI_OPTIONS(WAIT_OPTIONS),
	  .print = print_edit },
	{ .name = "hosts",
	  .summary = "list the ports that claim a name that is not bound to them",
	  .options = CLI_OPTIONS({ "all", .help = "list the bound names too" }),
	  .print = print_hosts },
	{ .name = "hosts accept",
	  .operands = "HOST...",
	  .summary = "bind the names that these waiting ports claim",
	  .print = print_decision },
	{ .name = "hosts forget",
	  .operands = "HOST...",
	  .summary = "drop bindings, by name or port GUID",
	  .details = "A name that no port is bound to any more goes to those that bear it.",
	  .print = print_decision },
	{ 0 },
};
