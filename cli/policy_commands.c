/* Commands about the configuration, partitions and host names. */
#include "cli/commands.h"
#include "conf/conf.h"
#include "conf/opensm.h"
#include "fabric/topology/topology.h"
#include "plan/plan.h"
#include "report/table.h"

#include <string.h>

enum { CHANGES_SHOWN = 200, NAMES_SHOWN = 6 };

/* Adds the plan's findings to the result. */
static bool check_against(struct policy *policy, const char *topology, json_t *result,
			  struct error *error)
{
	struct plan_input input = { .fabric = topology_read_file(topology, error),
				    .policy = policy_retain(policy) };
	struct plan *plan = input.fabric ? plan_compute(&input, error) : NULL;
	bool fits = plan;

	if (plan) {
		json_object_set_new(result, "engine", json_string(plan->reroute.routing.engine));
		VEC_FOREACH (warning, &plan->warnings)
			json_array_append_new(json_object_get(result, "warnings"),
					      json_text(*warning));
	}
	plan_destroy(plan);
	plan_input_free(&input);
	return fits;
}

static int run_check(struct cli_call *call)
{
	const char *topology = cli_text(call, "topology");
	struct error error;
	struct policy *policy = conf_load(cli_text(call, "config"), &error);

	if (!policy)
		return cli_fail(call, CLI_BAD, "%s", error.text);

	json_t *result = json_pack("{sb s[]}", "valid", true, "warnings");
	VEC_FOREACH (warning, &policy->warnings)
		json_array_append_new(json_object_get(result, "warnings"), json_text(*warning));

	bool fits = !topology || check_against(policy, topology, result, &error);
	policy_release(policy);
	if (!fits) {
		json_decref(result);
		return cli_fail(call, CLI_BAD, "%s", error.text);
	}
	cli_print(call, result);
	return CLI_OK;
}

static void print_check(const struct cli_call *call, const json_t *result)
{
	print_line(stdout, TONE_GOOD, "%s is valid", cli_text(call, "config"));
	if (json_object_get(result, "engine"))
		print_line(stdout, TONE_GOOD,
			   "it fits the topology, with proved routes by the engine %s",
			   json_get_text(result, "engine"));
}

static void print_yaml(UNUSED const struct cli_call *call, const json_t *result)
{
	fputs(json_get_text(result, "yaml"), stdout);
}

static int run_import(struct cli_call *call)
{
	struct import_request request = {
		cli_text(call, "conf"),	      cli_text(call, "partitions"),
		cli_text(call, "qos_policy"), cli_text(call, "cache_dir"),
		cli_text(call, "keys_dir"),
	};
	const json_t *note;
	struct error error;
	size_t index;

	if (!request.conf && !request.partitions && !request.qos_policy)
		request.conf = "/etc/opensm/opensm.conf";
	if (request.conf && !request.cache_dir)
		request.cache_dir =
			getenv("OSM_CACHE_DIR") ? getenv("OSM_CACHE_DIR") : "/var/cache/opensm";

	json_t *result = import_from_opensm(&request, &error);
	if (!result)
		return cli_fail(call, CLI_BAD, "%s", error.text);
	json_array_foreach (json_object_get(result, "notes"), index, note) {
		const char *severity = json_get_text(note, "severity");

		if (strcmp(severity, "note") != 0)
			cli_warn("%s%s", strcmp(severity, "important") ? "" : "IMPORTANT: ",
				 json_get_text(note, "text"));
	}
	cli_print(call, result);
	return CLI_OK;
}

static void print_changes(const json_t *result, const char *kind, const char *title,
			  const char *const *columns)
{
	json_int_t count = json_get_integer(json_object_get(result, "counts"), kind);
	json_t *shown = json_array();

	print_line(stdout, count ? TONE_WARNING : TONE_PLAIN, "%s: %lld", title, count);
	for (json_int_t i = 0; i < MIN(count, CHANGES_SHOWN); i++)
		json_array_append(shown, json_array_get(json_object_get(result, kind), i));
	if (count)
		print_json_columns(stdout, shown, columns);
	if (count > CHANGES_SHOWN)
		print_line(stdout, TONE_PLAIN, "and %lld more; see --json", count - CHANGES_SHOWN);
	json_decref(shown);
}

static void print_reload(UNUSED const struct cli_call *call, const json_t *result)
{
	static const char *const of_partitions[] = { "description", "port",  "partition",
						     "before",	    "after", NULL };
	static const char *const of_lids[] = { "description", "port", "before", "after", NULL };
	static const char *const of_links[] = { "description", "port", "reason", NULL };

	if (json_object_get(result, "counts")) {
		print_changes(result, "memberships", "Memberships gained, lost or changed",
			      of_partitions);
		print_changes(result, "index_moves", "P_Key indices that move", of_partitions);
		print_changes(result, "lid_changes", "LIDs that change", of_lids);
		print_changes(result, "link_restarts", "Links that go down and up", of_links);
		print_line(stdout, TONE_PLAIN, "Routes that move: %lld (engine %s)",
			   json_get_integer(result, "routes_moved"),
			   json_get_text(result, "engine"));
	}
	if (json_get_flag(result, "m_key_changes"))
		print_line(stdout, TONE_WARNING, "The M_Key changes");
	if (json_get_flag(result, "dry_run"))
		print_line(stdout, TONE_GOOD, "Dry run: nothing was changed.");
	else
		print_line(stdout, TONE_GOOD,
			   json_get_flag(result, "applied") ? "Reloaded and applied."
							    : "Reloaded.");
	if (json_object_get(result, "confirm_seconds"))
		print_line(stdout, TONE_WARNING,
			   "Run `ibfm confirm` within %lld s, or it is rolled back.",
			   json_get_integer(result, "confirm_seconds"));
}

static void print_confirm(UNUSED const struct cli_call *call, UNUSED const json_t *result)
{
	print_line(stdout, TONE_GOOD, "Confirmed.");
}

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

const struct cli_command policy_commands[] = {
	{ .name = "check",
	  .operands = "CONFIG",
	  .summary = "validate a configuration file",
	  .options = CLI_OPTIONS({ "topology", "FILE", "also plan and prove it on this fabric" }),
	  .run = run_check,
	  .print = print_check },
	{ .name = "config",
	  .summary = "print the configuration in force",
	  .options = CLI_OPTIONS(
		  { "defaults", .help = "include the settings that are at their default" }),
	  .print = print_yaml },
	{ .name = "reload",
	  .summary = "apply the daemon's configuration file",
	  .details = "The file is read, planned and proved first. If that fails, nothing changes.",
	  .options =
		  CLI_OPTIONS({ "dry-run", .help = "only show what would change" },
			      { "confirm", "SECONDS",
				"roll back unless `ibfm confirm` follows in time", CLI_INTEGER }),
	  .print = print_reload },
	{ .name = "confirm",
	  .summary = "keep the configuration of `reload --confirm`",
	  .print = print_confirm },
	{ .name = "import",
	  .summary = "translate OpenSM's files to a configuration",
	  .details = "Writes YAML to standard output, and what it could not translate to standard "
		     "error and as comments. With no file given, it reads /etc/opensm/opensm.conf.",
	  .options = CLI_OPTIONS(
		  { "conf", "FILE", "opensm.conf, and through it the files that it names" },
		  { "partitions", "FILE", "partitions.conf" },
		  { "qos-policy", "FILE", "qos-policy.conf" },
		  { "cache-dir", "DIR",
		    "where guid2lid and guid2mkey are (default: /var/cache/opensm)" },
		  { "keys-dir", "DIR", "write keys that are not the default to files there" }),
	  .run = run_import,
	  .print = print_yaml },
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
