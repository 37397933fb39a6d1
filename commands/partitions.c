/* Partitions, and the host names that grant membership in them. */
#include "manager/partitions/partitions.h"
#include "commands/commands.h"
#include "report/table.h"

#include <string.h>

enum { NAMES_SHOWN = 6 };

/* The first few names with this membership, and how many ports have it. */
static void members_cell(struct table *table, const json_t *members, const char *membership)
{
	const char *names = "", *last = "";
	size_t ports = 0, distinct = 0;

	FOR_EACH_JSON (member, members) {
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

	table_headings(&table, "NAME", "PKEY", "ORIGIN", "IPOIB MTU", "MEMBERSHIP", ">PORTS",
		       "MEMBERS");
	FOR_EACH_JSON (partition, json_object_get(result, "partitions")) {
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
	const json_t *absent = json_object_get(partition, "absent"),
		     *exceptions = json_object_get(partition, "index_exceptions");

	print_json_table(stdout, json_object_get(partition, "members"), "description", "port",
			 "guid", "membership", "index");
	if (json_array_size(exceptions)) {
		print_line(stdout, TONE_WARNING,
			   "Its index is %lld, except on:", json_get_integer(partition, "index"));
		print_json_table(stdout, exceptions, "description", "port", "guid", "index");
	}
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
		   !json_get_flag(result, "changed")  ? "already so"
		   : json_get_flag(result, "dry_run") ? "would be done"
						      : "done");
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

#define READS(function) .needs = NEEDS_FABRIC, .feature = &partitions_feature, .serve = (function)
#define CHANGES(type) \
	.needs = NEEDS_PLAN, .feature = &partitions_feature, .change = &(type), .timeout = 30
#define CHANGES_TENANTS(type) CHANGES(type), .audience = FOR_TENANTS
#define SL                                                                                \
	{                                                                                 \
		"sl", "N", "the service level of its paths", ARGUMENT_INTEGER, .most = 15 \
	}
#define RATE                                                                                   \
	{                                                                                      \
		"rate", "GBPS", "the highest rate of its paths; 0 for no limit", ARGUMENT_REAL \
	}
#define INDEX0                                                                      \
	{                                                                           \
		"index0", .help = "put the key at index 0 of these members' tables" \
	}

const struct command partition_commands[] = {
	{ .name = "partitions",
	  .summary = "list the partitions and their members",
	  .arguments = ARGUMENTS({ "name", "NAME", "only this one" }),
	  .route = "/api/partitions",
	  READS(serve_partitions),
	  .print = print_partitions },
	{ .name = "partitions show",
	  .summary = "list every member of one partition",
	  .arguments = ARGUMENTS({ "name", .operand = REQUIRED }),
	  READS(serve_partitions),
	  .print = print_members },
	{ .name = "partitions reach",
	  .summary = "say whether partitions let two hosts talk",
	  .arguments = ARGUMENTS({ "source", .type = ARGUMENT_NODE, .operand = REQUIRED },
				 { "destination", .type = ARGUMENT_NODE, .operand = REQUIRED }),
	  READS(serve_reach),
	  .print = print_reach },
	{ .name = "partitions isolate",
	  .summary = "make hosts limited members of the default partition",
	  .details = "They then reach only its full members there: the manager, and those that are "
		     "named. This is stored, and tenants' partitions need it.",
	  .arguments = ARGUMENTS({ "undo", .help = "leave that to the configuration again" }),
	  CHANGES(isolate_change),
	  .print = print_edit },
	{ .name = "partitions create",
	  .summary = "make a partition",
	  .arguments = ARGUMENTS(
		  { "name", .operand = REQUIRED },
		  { "pkey", "PKEY", "its P_Key (default: the lowest free one)", ARGUMENT_INTEGER },
		  { "ipoib", .help = "create its IPoIB broadcast group" },
		  { "mtu", "BYTES", "the same, with this MTU (default: 2048)", ARGUMENT_INTEGER },
		  SL, RATE, { "index0", .help = "put its key at index 0 of its members' tables" },
		  { "exclusive", .help = "refuse members of other exclusive partitions" },
		  { "shared", .help = "it is not meant to isolate its members" }),
	  CHANGES_TENANTS(create_partition_change),
	  .print = print_edit },
	{ .name = "partitions set",
	  .summary = "change the settings of a partition that was made by command",
	  .arguments = ARGUMENTS({ "name", .operand = REQUIRED },
				 { "ipoib", .help = "create its IPoIB broadcast group" },
				 { "mtu", "BYTES", "the same, with this MTU", ARGUMENT_INTEGER },
				 SL, RATE),
	  CHANGES_TENANTS(set_partition_change),
	  .print = print_edit },
	{ .name = "partitions add",
	  .summary = "add members to a partition",
	  .details = "A host is a name, a pattern, a group or a GUID. A GUID need not be present.",
	  .arguments =
		  ARGUMENTS({ "name", .operand = REQUIRED },
			    { "host", .type = ARGUMENT_NODE, .operand = REQUIRED, .repeats = true },
			    { "membership", "KIND", "full (the default), limited or both",
			      .choices = CHOICES("full", "limited", "both") },
			    INDEX0),
	  CHANGES_TENANTS(add_members_change),
	  .print = print_edit },
	{ .name = "partitions remove",
	  .summary = "remove members that were added by command",
	  .arguments = ARGUMENTS(
		  { "name", .operand = REQUIRED },
		  { "host", .type = ARGUMENT_NODE, .operand = REQUIRED, .repeats = true }),
	  CHANGES_TENANTS(remove_members_change),
	  .print = print_edit },
	{ .name = "partitions move",
	  .summary = "take hosts out of their partitions, and then add them to another",
	  .details =
		  "No adapter of a host gets the new key before all have given up the old ones. "
		  "Hosts stay in the default partition and in shared ones. A move to the default "
		  "partition grants nothing, unless --membership is given.",
	  .arguments =
		  ARGUMENTS({ "host", .type = ARGUMENT_NODE, .operand = REQUIRED, .repeats = true },
			    { "to", "NAME", "the partition" },
			    { "membership", "KIND", "full (the default), limited or both",
			      .choices = CHOICES("full", "limited", "both") },
			    INDEX0),
	  CHANGES_TENANTS(move_members_change),
	  .print = print_edit },
	{ .name = "partitions delete",
	  .summary = "delete a partition that is not the configuration's",
	  .arguments = ARGUMENTS({ "name", .operand = REQUIRED }),
	  CHANGES_TENANTS(delete_partition_change),
	  .print = print_edit },
	{ .name = "hosts",
	  .summary = "list the ports that claim a name that is not bound to them",
	  .arguments = ARGUMENTS({ "all", .help = "list the bound names too" }),
	  .feature = &partitions_feature,
	  .serve = serve_hosts,
	  .print = print_hosts },
	{ .name = "hosts accept",
	  .summary = "bind the names that these waiting ports claim",
	  .arguments = ARGUMENTS(
		  { "host", .type = ARGUMENT_NODE, .operand = REQUIRED, .repeats = true }),
	  CHANGES(accept_hosts_change),
	  .print = print_decision },
	{ .name = "hosts forget",
	  .summary = "drop bindings, by name or port GUID",
	  .details = "A name that no port is bound to any more goes to those that bear it. An "
		     "absent port's P_Keys are forgotten too.",
	  .arguments = ARGUMENTS(
		  { "host", .type = ARGUMENT_NODE, .operand = REQUIRED, .repeats = true }),
	  CHANGES(forget_hosts_change),
	  .print = print_decision },
	{ 0 },
};
