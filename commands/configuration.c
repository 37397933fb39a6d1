/* Checking, importing, showing and reloading the configuration, and giving it keys. */
#include "manager/configuration/configuration.h"
#include "commands/commands.h"
#include "conf/conf.h"
#include "conf/key_files.h"
#include "conf/opensm.h"
#include "fabric/topology/topology.h"
#include "plan/plan.h"
#include "report/table.h"

#include <glob.h>
#include <string.h>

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
			   "it fits the topology, with verified routes by the engine %s",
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
	struct error error;

	if (!request.conf && !request.partitions && !request.qos_policy)
		request.conf = "/etc/opensm/opensm.conf";
	if (request.conf && !request.cache_dir)
		request.cache_dir =
			getenv("OSM_CACHE_DIR") ? getenv("OSM_CACHE_DIR") : "/var/cache/opensm";

	json_t *result = import_from_opensm(&request, &error);
	if (!result)
		return cli_fail(call, CLI_BAD, "%s", error.text);
	FOR_EACH_JSON (note, json_object_get(result, "notes")) {
		const char *severity = json_get_text(note, "severity");

		if (strcmp(severity, "note") != 0)
			cli_warn("%s%s", strcmp(severity, "important") ? "" : "IMPORTANT: ",
				 json_get_text(note, "text"));
	}
	cli_print(call, result);
	return CLI_OK;
}

static int run_keys_init(struct cli_call *call)
{
	const char *named = cli_text(call, "config");
	struct error error;
	glob_t found;

	if (!named && !glob(CONF_DIRECTORY "/0x*.yaml", 0, NULL, &found)) {
		int status = cli_fail(
			call, CLI_USAGE,
			"a daemon reads %s in place of ibfm.yaml; name the file that is meant",
			found.gl_pathv[0]);

		globfree(&found);
		return status;
	}

	json_t *result = conf_init_keys(named ? named : CONF_DIRECTORY "/ibfm.yaml", &error);
	if (!result)
		return cli_fail(call, CLI_BAD, "%s", error.text);
	cli_print(call, result);
	return CLI_OK;
}

static void print_keys_init(UNUSED const struct cli_call *call, const json_t *result)
{
	FOR_EACH_JSON (key, json_object_get(result, "keys"))
		print_line(stdout, TONE_PLAIN, "%s %s",
			   json_get_flag(key, "created") ? "Wrote" : "Kept",
			   json_get_text(key, "file"));
	print_line(stdout, TONE_GOOD, "%s names them %s.", json_get_text(result, "config"),
		   json_get_flag(result, "config_changed") ? "now" : "already");
	puts("\nCopy these three files to every other manager, beside its configuration, with "
	     "mode\n"
	     "600 and the daemon's user as owner, and run `ibfm keys init` there too. Then run\n"
	     "`ibfm reload` on each, the standbys first.");
}

static void print_reload(UNUSED const struct cli_call *call, const json_t *result)
{
	cli_print_changes(result, "traffic_changes", "QoS and congestion settings that change",
			  CHOICES("setting", "before", "after"));
	if (json_get_flag(result, "m_key_changes"))
		print_line(stdout, TONE_WARNING, "The M_Key changes");
	if (!json_get_flag(result, "dry_run"))
		print_line(stdout, TONE_GOOD,
			   json_get_flag(result, "applied") ? "Reloaded and applied."
							    : "Reloaded.");
}

static void print_confirm(UNUSED const struct cli_call *call, const json_t *result)
{
	if (json_get_flag(result, "confirmed"))
		print_line(stdout, TONE_GOOD, "Confirmed.");
}

const struct command policy_commands[] = {
	{ .name = "check",
	  .summary = "validate a configuration file",
	  .arguments = ARGUMENTS({ "config", .operand = REQUIRED },
				 { "topology", "FILE", "also plan and verify it on this fabric" }),
	  .run = IN_IBFM(run_check),
	  .print = print_check },
	{ .name = "config",
	  .summary = "print the configuration in force",
	  .arguments = ARGUMENTS(
		  { "defaults", .help = "include the settings that are at their default" }),
	  .audience = FOR_NO_OTHERS,
	  .serve = serve_config,
	  .print = print_yaml },
	{ .name = "reload",
	  .summary = "apply the daemon's configuration file",
	  .details =
		  "The file is read, planned and verified first. If that fails, nothing changes.",
	  .arguments = ARGUMENTS(
		  { "confirm", "SECONDS", "roll back unless `ibfm confirm` follows in time",
		    ARGUMENT_INTEGER, .least = 1, .most = 86400, .unit = "seconds" }),
	  .feature = &configuration_feature,
	  .change = &reload_change,
	  .waits = true,
	  .timeout = 20,
	  .print = print_reload },
	{ .name = "confirm",
	  .summary = "keep the configuration of `reload --confirm`",
	  .feature = &configuration_feature,
	  .change = &confirm_change,
	  .waits = true,
	  .while_frozen = true,
	  .timeout = 20,
	  .print = print_confirm },
	{ .name = "keys init",
	  .summary = "make an M_Key, an SM_Key and an SA key, and name them in the configuration",
	  .details = "The key files go beside CONFIG, which is the daemon's ibfm.yaml by default "
		     "and is\n"
		     "created if need be. A key that is there already is kept. A reload puts them "
		     "in force.",
	  .arguments = ARGUMENTS({ "config", .operand = OPTIONAL }),
	  .run = IN_IBFM(run_keys_init),
	  .print = print_keys_init },
	{ .name = "import",
	  .summary = "translate OpenSM's files to a configuration",
	  .details = "Writes YAML to standard output, and what it could not translate to standard "
		     "error and as comments. With no file given, it reads /etc/opensm/opensm.conf.",
	  .arguments = ARGUMENTS(
		  { "conf", "FILE", "opensm.conf, and through it the files that it names" },
		  { "partitions", "FILE", "partitions.conf" },
		  { "qos_policy", "FILE", "qos-policy.conf" },
		  { "cache_dir", "DIR",
		    "where guid2lid and guid2mkey are (default: /var/cache/opensm)" },
		  { "keys_dir", "DIR", "write keys that are not the default to files there" }),
	  .run = IN_IBFM(run_import),
	  .print = print_yaml },
	{ 0 },
};
