/* `ibfm groups`: multicast groups, their members and refused joins. */
#include "commands/commands.h"
#include "manager/administration/administration.h"
#include "report/table.h"

enum { NAMES_SHOWN = 3 };

/* The first few members, and how many more there are. */
static void add_members_cell(struct table *table, const json_t *group)
{
	const json_t *members = json_object_get(group, "members");
	size_t shown = MIN(json_array_size(members), NAMES_SHOWN);
	json_int_t more = json_get_integer(group, "member_count") - shown;
	const char *text = shown ? "" : "none";

	for (size_t i = 0; i < shown; i++)
		text = arena_printf(&table->arena, "%s%s%s", text, i ? ", " : "",
				    json_get_text(json_array_get(members, i), "node"));
	if (more)
		text = arena_printf(&table->arena, "%s and %lld more", text, more);
	table_cell(table, "%s", text);
}

static void print_group_table(const json_t *groups)
{
	static const char *const columns[] = { "mlid", "mgid", "kind", "pkey", "mtu" };
	struct table table = { 0 };

	table_headings(&table, "MLID", "MGID", "KIND", "PKEY", ">MTU", ">RATE", ">SL", "MEMBERS");
	FOR_EACH_JSON (group, groups) {
		for (size_t i = 0; i < ARRAY_LENGTH(columns); i++)
			table_json_cell(&table, json_object_get(group, columns[i]));
		table_cell(&table, "%g Gb/s", json_get_number(group, "rate_gbps"));
		table_json_cell(&table, json_object_get(group, "sl"));
		add_members_cell(&table, group);
	}
	table_print(&table, stdout);
}

static void print_members(const json_t *groups)
{
	FOR_EACH_JSON (group, groups) {
		const json_t *members = json_object_get(group, "members");

		if (!json_array_size(members))
			continue;
		printf("\n");
		print_line(stdout, TONE_HEADING, "Members of %s", json_get_text(group, "mgid"));
		print_json_table(stdout, members, "node", "port", "lid", "guid", "join_states");
	}
}

static void print_groups(const struct cli_call *call, const json_t *result)
{
	const json_t *groups = json_object_get(result, "groups");
	const json_t *refused = json_object_get(result, "refused");

	if (json_array_size(groups))
		print_group_table(groups);
	print_line(stdout, TONE_PLAIN, "%zu group%s; %lld of %lld multicast LIDs in use",
		   json_array_size(groups), json_array_size(groups) == 1 ? "" : "s",
		   json_get_integer(result, "mlids_used"), json_get_integer(result, "mlids"));
	if (cli_text(call, "subject") || json_get_flag(call->arguments, "members"))
		print_members(groups);
	if (!json_array_size(refused))
		return;
	printf("\n");
	print_line(stdout, TONE_WARNING, "Refused joins");
	print_json_table(stdout, refused, "time", "node", "port", "mgid", "count", "reason");
}

const struct command sa_commands[] = {
	{ .name = "groups",
	  .summary = "list multicast groups, their members and refused joins",
	  .details =
		  "SUBJECT is a multicast GID, a multicast LID or a node. The list then keeps to "
		  "that, and shows every member.",
	  .arguments = ARGUMENTS({ "subject", .type = ARGUMENT_NODE, .operand = OPTIONAL },
				 { "members", .help = "show every member of each group" }),
	  .needs = NEEDS_PLAN,
	  .serve = serve_groups,
	  .print = print_groups },
	{ 0 },
};
