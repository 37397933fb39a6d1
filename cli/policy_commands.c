/* Checking, importing, showing and reloading the configuration. */
#include "cli/commands.h"
#include "conf/conf.h"
#include "conf/opensm.h"
#include "fabric/topology/topology.h"
#include "plan/plan.h"
#include "report/table.h"

#include <string.h>

enum { CHANGES_SHOWN = 200 };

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
	const json_t *rows = json_object_get(result, kind);
	/* A list that the daemon may have cut short has its full length in "counts". */
	json_int_t count = MAX(json_get_integer(json_object_get(result, "counts"), kind),
			       (json_int_t)json_array_size(rows));
	json_t *shown = json_array();

	print_line(stdout, count ? TONE_WARNING : TONE_PLAIN, "%s: %lld", title, count);
	for (json_int_t i = 0; i < MIN(count, CHANGES_SHOWN); i++)
		json_array_append(shown, json_array_get(rows, i));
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
	static const char *const of_settings[] = { "setting", "before", "after", NULL };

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
	print_changes(result, "traffic_changes", "QoS and congestion settings that change",
		      of_settings);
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
	{ 0 },
};
