/* `ibfm topology`: dumps of the fabric, and checks of its cabling. */
#include "fabric/topology/topology.h"
#include "commands/commands.h"
#include "commands/live.h"
#include "commands/planning.h"
#include "manager/health/reports.h"
#include "report/cabling.h"
#include "report/table.h"
#include "report/topology.h"

static void print_differences(const json_t *result, bool several_plans)
{
	struct table table = { .columns = 2 };
	const json_t *difference;
	size_t index;

	json_array_foreach (json_object_get(result, "differences"), index, difference) {
		const json_t *expected = json_object_get(difference, "expected");
		json_int_t line = json_get_integer(expected, "line");

		table_toned_cell(&table, TONE_BAD, "%s:", json_get_text(difference, "kind"));
		table_cell(&table, line ? "%s (%s%sline %lld)" : "%s",
			   json_get_text(difference, "text"),
			   several_plans ? json_get_text(expected, "file") : "",
			   several_plans ? ", " : "", line);
	}
	if (json_is_false(json_object_get(result, "is_tree")))
		print_line(stdout, TONE_PLAIN,
			   "The fabric is no tree, so it has no pattern to check.");
	else if (!index)
		print_line(stdout, TONE_GOOD, "No cable is out of place.");
	table_print(&table, stdout);
	if (index && json_object_get(result, "cables_in_place"))
		print_line(stdout, TONE_PLAIN, "Planned cables in place: %lld of %lld.",
			   json_get_integer(result, "cables_in_place"),
			   json_get_integer(result, "cables_expected"));
}

static void print_topology(const struct cli_call *call, const json_t *result)
{
	if (json_object_get(result, "differences"))
		print_differences(result,
				  json_array_size(json_object_get(call->arguments, "diff")) > 1);
	else
		fputs(json_get_text(result, "text"), stdout);
}

static struct fabric *discover(const struct cli_call *call, struct error *error)
{
	json_auto_t *warnings = json_array();
	struct policy *policy = planning_policy(call, warnings, error);
	struct fabric *fabric = policy ? live_read_fabric(call, policy, error) : NULL;

	policy_release(policy);
	return fabric;
}

/* From the daemon, a file or the fabric itself. NULL once it has said why not, and set *status. */
static struct fabric *obtain_fabric(struct cli_call *call, int *status)
{
	const char *file = cli_text(call, "from");
	bool live = json_get_flag(call->arguments, "live");
	struct fabric *fabric;
	struct error error;

	if (live || file) {
		fabric = live ? discover(call, &error) : topology_read_file(file, &error);
	} else {
		json_t *dump = cli_ask(call, "topology", status);

		if (!dump)
			return NULL;
		fabric =
			topology_read_text(json_get_text(dump, "text"), "ibfmd's topology", &error);
		json_decref(dump);
	}
	if (!fabric)
		*status = cli_fail(call, live ? CLI_USAGE : CLI_BAD, "%s", error.text);
	return fabric;
}

/* Without a plan, against the pattern of a tree. */
static int check_cabling(struct cli_call *call, const json_t *plan_paths)
{
	struct cabling_plan plan = { 0 };
	const json_t *path;
	struct error error;
	int status = CLI_OK;
	size_t index;

	json_array_foreach (plan_paths, index, path)
		if (status == CLI_OK && !cabling_plan_load(&plan, json_string_value(path), &error))
			status = cli_fail(call, CLI_BAD, "%s", error.text);

	struct fabric *fabric = status == CLI_OK ? obtain_fabric(call, &status) : NULL;
	if (fabric) {
		json_t *result =
			plan_paths ? cabling_compare(fabric, &plan) : cabling_check_pattern(fabric);

		status = json_array_size(json_object_get(result, "differences")) ? CLI_BAD : CLI_OK;
		cli_print(call, result);
	}
	fabric_destroy(fabric);
	cabling_plan_free(&plan);
	return status;
}

static int dump(struct cli_call *call)
{
	const char *name = json_get_text(call->arguments, "format");
	struct error error;
	int status = CLI_OK;

	if (call->json && !*name) {
		name = "json";
		json_object_set_new(call->arguments, "format", json_string(name));
	}
	call->json |= !strcasecmp(name, "json");

	const struct topology_format *format = topology_format_find(name, &error);
	if (!format)
		return cli_fail(call, CLI_USAGE, "%s", error.text);
	if (!json_get_flag(call->arguments, "live") && !cli_text(call, "from"))
		return cli_forward(call);

	struct fabric *fabric = obtain_fabric(call, &status);
	json_t *result = fabric ? topology_report(fabric, format,
						  json_get_text(call->arguments, "rail"), &error)
				: NULL;

	if (result)
		cli_print(call, result);
	else if (fabric)
		status = cli_fail(call, CLI_USAGE, "%s", error.text);
	fabric_destroy(fabric);
	return status;
}

static int run_topology(struct cli_call *call)
{
	bool live = json_get_flag(call->arguments, "live"),
	     check = json_get_flag(call->arguments, "check");
	const json_t *plan = json_object_get(call->arguments, "diff");

	if (live && cli_text(call, "from"))
		return cli_fail(call, CLI_USAGE, "give either --live or --from");
	if (!live && (cli_text(call, "device") || cli_text(call, "port") || cli_text(call, "guid")))
		return cli_fail(call, CLI_USAGE, "-C, -P and -g go with --live");
	if (!live && cli_text(call, "config"))
		return cli_fail(call, CLI_USAGE, "--config goes with --live");
	if (check + (plan != NULL) + (cli_text(call, "format") != NULL) > 1)
		return cli_fail(call, CLI_USAGE, "give only one of --format, --diff and --check");
	if ((check || plan) && cli_text(call, "rail"))
		return cli_fail(call, CLI_USAGE, "--rail goes with --format");
	return check || plan ? check_cabling(call, plan) : dump(call);
}

const struct command topology_commands[] = {
	{ .name = "topology",
	  .summary = "dump the fabric's nodes and cables, or check the cabling",
	  .details = "The formats are ibnetdiscover (the default), json, csv, dot, slurm "
		     "(topology.conf), slurm-yaml and kubernetes (node labels). With --diff or "
		     "--check, the exit status is 1 if a cable is out of place.",
	  .arguments = ARGUMENTS(
		  { "format", "FORMAT", "what to write",
		    .choices = CHOICES("ibnetdiscover", "json", "csv", "dot", "slurm", "slurm-yaml",
				       "kubernetes") },
		  { "rail", "ADAPTER",
		    "for a scheduler, place each host by this adapter, such as mlx5_1" },
		  { "diff", "FILE",
		    "hold the cables against a dump or a CSV cabling plan; several add up",
		    .repeats = true, .local = true },
		  { "check", .help = "point out cables that break a tree's pattern",
		    .local = true },
		  { "live", .help = "discover the fabric here, without a daemon", .local = true },
		  { "config", "FILE", "with --live, use the M_Keys of this configuration",
		    .local = true },
		  { "from", "FILE", "read a topology file; - is standard input", .local = true },
		  CLI_PORT_OPTIONS),
	  .route = "/api/topology",
	  .serve = serve_topology,
	  .run = IN_IBFM(run_topology),
	  .print = print_topology },
	{ 0 },
};
