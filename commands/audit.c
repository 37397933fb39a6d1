/* `ibfm audit`: proves and scores the tables that a live fabric holds, whoever wrote them. */
#include "commands/live.h"
#include "commands/planning.h"
#include "fabric/components.h"
#include "fabric/names.h"
#include "mad/wire/port_info.h"
#include "report/hardware.h"
#include "routing/verify/verify.h"

static PRINTF_LIKE(2, 3) void warn(json_t *warnings, const char *format, ...)
{
	char text[1024];

	FORMAT_ARGUMENTS(text, format);
	json_array_append_new(warnings, json_text(text));
}

static void add_adaptive_routing(json_t *result, const struct fabric *fabric,
				 const struct hardware *hardware)
{
	json_t *adaptive = adaptive_routing_json(fabric, hardware);
	json_int_t count = (json_int_t)json_array_size(json_object_get(adaptive, "on")) +
			   json_get_integer(adaptive, "unknown");

	json_object_update_new(result, json_pack("{sI so}", "adaptive_switches", count,
						 "adaptive_routing", adaptive));
}

/* Only an Active link carries packets, so a route over any other is broken. Returns how many host
 * ports this cuts off. */
static uint32_t drop_inactive_links(struct fabric *fabric, json_t *warnings)
{
	struct fabric *cabled = fabric_clone(fabric);
	const struct port *first = NULL;
	unsigned count = 0;

	VEC_FOREACH (port, &fabric->ports) {
		if (port->peer == NO_INDEX || port->state == PORT_ACTIVE)
			continue;
		fabric_disconnect(fabric, port_index(fabric, port));
		if (!count++)
			first = port;
	}
	if (first)
		warn(warnings, "links that are not Active, and so left out: %u, the first at %s",
		     count, port_label(fabric, first).text);

	uint32_t cut_off = components_hosts_cut_off(cabled, fabric);
	fabric_destroy(cabled);
	return cut_off;
}

/* A table that a switch did not give out looks like an empty one. */
static void warn_of_blank_tables(const struct subnet *subnet, json_t *warnings)
{
	const struct fabric *fabric = subnet->fabric;
	const struct node *first = NULL;
	unsigned count = 0;

	for (uint32_t sw = 0; sw < fabric->switches.count; sw++) {
		unsigned lid = 1;

		while (lid <= subnet->tables->top_lid &&
		       tables_port(subnet->tables, sw, lid) == NO_ROUTE)
			lid++;
		if (lid > subnet->tables->top_lid && !count++)
			first = switch_node(fabric, sw);
	}
	if (first)
		warn(warnings,
		     "switches whose table is empty or could not be read: %u, the first %s", count,
		     node_label(fabric, first).text);
}

/* The fabric was read from this port, but it is the manager that switches must reach. */
static bool find_manager(const struct subnet *subnet, struct error *error)
{
	struct fabric *fabric = subnet->fabric;
	const struct port *local = fabric_port(fabric, fabric->manager_port);
	unsigned lid = port_info_get(local->info, FIELD_SM_LID);

	if (!local->lid || (local->number && local->state != PORT_ACTIVE))
		return FAIL(error, "%s is not Active: no manager has brought this fabric up",
			    port_label(fabric, local).text);
	fabric->manager_port = subnet_port_by_lid(subnet, lid);
	return true;
}

static json_t *examine(const struct subnet *subnet, const struct policy *policy, uint32_t cut_off)
{
	json_t *result = planning_census(subnet->fabric), *faults = json_array();
	struct proof proof;
	struct error error;
	bool verified = verify_routes(subnet->fabric, subnet->tables, &proof, &error) && !cut_off;

	if (!proof_all_arrive(&proof))
		json_array_append_new(faults, json_text(proof.broken.text));
	if (cut_off)
		json_array_append_new(
			faults,
			json_sprintf("host ports that no Active links join to the others: %u",
				     cut_off));
	if (proof.credit_loop)
		json_array_append_new(faults, json_text(proof.loop.text));
	json_object_update_new(result,
			       json_pack("{sbsbsIso}", "verified", verified, "credit_loop",
					 proof.credit_loop, "broken_routes",
					 (json_int_t)proof.broken_routes, "faults", faults));
	planning_add_score(result, subnet, policy);
	return result;
}

static int audit_subnet(const struct cli_call *call, const struct subnet *subnet,
			const struct hardware *hardware, struct policy *policy, json_t *warnings)
{
	struct error error;

	if (!find_manager(subnet, &error))
		return cli_fail(call, CLI_BAD, "%s", error.text);
	if (subnet->fabric->manager_port == NO_INDEX)
		warn(warnings, "no port has the manager's LID, so routes to it were not checked");
	warn_of_blank_tables(subnet, warnings);

	uint32_t cut_off = drop_inactive_links(subnet->fabric, warnings);
	json_t *result = examine(subnet, policy, cut_off);
	struct plan *plan = planning_compute(subnet->fabric, policy, NULL, NULL, &error);
	int status = json_get_flag(result, "verified") ? CLI_OK : CLI_BAD;

	add_adaptive_routing(result, subnet->fabric, hardware);
	if (plan)
		json_object_set_new(result, "plan", planning_report(plan, policy));
	else
		warn(warnings, "ibfm has no plan to compare with: %s", error.text);
	json_object_set(result, "warnings", warnings);
	cli_print(call, result);
	plan_destroy(plan);
	return status;
}

int run_audit(struct cli_call *call)
{
	json_auto_t *warnings = json_array();
	struct error error;
	struct policy *policy = planning_policy(call, warnings, &error);
	SCRATCH struct hardware *hardware = NULL;
	struct subnet *subnet = policy ? live_read_subnet(call, policy, &hardware, &error) : NULL;
	int status = subnet ? audit_subnet(call, subnet, hardware, policy, warnings)
			    : cli_fail(call, policy ? CLI_USAGE : CLI_BAD, "%s", error.text);

	subnet_release(subnet);
	policy_release(policy);
	return status;
}

static double gain(const json_t *result, const json_t *plan, const char *member)
{
	return 100 * (json_get_number(plan, member) / json_get_number(result, member) - 1);
}

static void print_verdict(const json_t *result)
{
	if (json_get_flag(result, "verified"))
		print_line(stdout, TONE_GOOD,
			   "Verified: every route arrives, with no credit loop on one VL");
	FOR_EACH_JSON (fault, json_object_get(result, "faults"))
		print_line(stdout, TONE_BAD, "Fault: %s", json_string_value(fault));
	if (json_get_flag(result, "credit_loop"))
		print_line(stdout, TONE_PLAIN,
			   "A manager that spreads routes over VLs avoids such a loop only for "
			   "programs "
			   "that ask it for their SL. NCCL and UCX do not.");
}

static void print_adaptive_routing(const json_t *adaptive)
{
	int unknown = (int)json_get_integer(adaptive, "unknown");

	if (*json_get_text(adaptive, "text"))
		print_line(stdout, TONE_WARNING, "Warning: %s", json_get_text(adaptive, "text"));
	else if (!unknown && json_get_integer(adaptive, "off"))
		print_line(stdout, TONE_PLAIN, "Adaptive routing is off in every switch");
	if (unknown)
		print_line(stdout, TONE_WARNING,
			   "%d switches may route adaptively, and do not say: the check and the "
			   "figures cover their "
			   "static tables only",
			   unknown);
}

void print_audit(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *plan = json_object_get(result, "plan");
	json_auto_t *columns = json_array();

	print_line(stdout, TONE_PLAIN, "%s",
		   json_get_text(json_object_get(result, "population"), "text"));
	print_verdict(result);
	print_adaptive_routing(json_object_get(result, "adaptive_routing"));
	planning_add_column(columns, "INSTALLED", result);
	if (plan)
		planning_add_column(columns, "IBFM'S PLAN", plan);
	planning_print_scores(columns);
	if (plan && json_get_integer(result, "switches") &&
	    json_get_number(result, "random_throughput") > 0 &&
	    json_get_number(result, "shift_throughput") > 0) {
		putchar('\n');
		print_line(stdout, TONE_PLAIN,
			   "ibfm's %s engine would change random throughput by %+.1f%% and shift "
			   "throughput by %+.1f%%",
			   json_get_text(plan, "engine"), gain(result, plan, "random_throughput"),
			   gain(result, plan, "shift_throughput"));
	}
	planning_print_busiest(result);
}
