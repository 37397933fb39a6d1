#include "tests/storm/shortcuts.h"

#include "fabric/names.h"
#include "fabric/port_tables.h"
#include "manager/core/cycle.h"
#include "routing/verify/verify.h"

#include <string.h>

struct watch {
	struct manager *manager;
	struct shortcuts *findings;
	struct plan *thorough; /* for the running plan, if that takes over settings */
	bool has_jobs;	       /* whose routes only a whole plan makes */
};

static bool same_write(const struct table_write *a, const struct table_write *b)
{
	return a->switch_index == b->switch_index && a->step == b->step && a->block == b->block &&
	       a->opens == b->opens && a->withheld == b->withheld && a->in_gap == b->in_gap &&
	       !memcmp(a->ports, b->ports, LFT_BLOCK);
}

bool shortcuts_compare_routes(const struct reroute *quick, const struct reroute *thorough,
			      struct error *error)
{
	const struct tables *a = quick->routing.tables, *b = thorough->routing.tables;
	const table_write_vec *writes = &quick->order.writes;

	if (a->switch_count != b->switch_count || a->top_lid != b->top_lid)
		return FAIL(error, "the tables differ in size");
	for (uint32_t at = 0; at < a->switch_count; at++)
		for (unsigned lid = 0; lid <= a->top_lid; lid++)
			if (tables_port(a, at, lid) != tables_port(b, at, lid))
				return FAIL(error, "the tables differ at switch %u, LID %u", at,
					    lid);
	if (writes->count != thorough->order.writes.count)
		return FAIL(error, "the writes differ in number");
	for (size_t i = 0; i < writes->count; i++)
		if (!same_write(&writes->items[i], &thorough->order.writes.items[i]))
			return FAIL(error, "the writes differ at number %zu", i);
	return true;
}

static bool same_blob(const struct fabric *a, uint32_t x, const struct fabric *b, uint32_t y)
{
	size_t length = intern_length(&a->blobs, x);

	return length == intern_length(&b->blobs, y) &&
	       !memcmp(intern_bytes(&a->blobs, x), intern_bytes(&b->blobs, y), length);
}

/* Returns what differs, or NULL. Nobody reads the settings of a port without a cable. */
static const char *compare_port(const struct fabric *a, const struct fabric *b, uint32_t index)
{
	const struct port *x = fabric_port(a, index), *y = fabric_port(b, index);
	const struct node *m = port_node(a, x), *n = port_node(b, y);

	if (m->guid != n->guid || m->epoch != n->epoch || m->silent != n->silent ||
	    strcmp(node_description(a, m), node_description(b, n)) != 0)
		return "node";
	if (x->peer != y->peer || x->avoid != y->avoid || x->state != y->state ||
	    memcmp(x->info, y->info, sizeof(x->info)) != 0)
		return "link";
	if (x->lid != y->lid)
		return "LID";
	if (x->peer == NO_INDEX && !port_is_end(a, x))
		return NULL;
	if (x->lmc != y->lmc || link_data_mbps(x->rate) != link_data_mbps(y->rate))
		return "LMC or rate";
	if (x->mtu != y->mtu || x->vls != y->vls)
		return "MTU or VLs";
	if (x->enforce_partitions != y->enforce_partitions || !same_blob(a, x->pkeys, b, y->pkeys))
		return "P_Keys";
	return same_blob(a, x->qos, b, y->qos) ? NULL : "QoS";
}

static bool same_verdicts(const struct partition_result *a, const struct partition_result *b,
			  size_t ports)
{
	if (a->in_force.count != b->in_force.count || a->faults.count != b->faults.count ||
	    a->awaited.count != b->awaited.count || a->withheld.count != b->withheld.count ||
	    a->names.waiting.count != b->names.waiting.count)
		return false;
	for (size_t port = 0; port < ports; port++) {
		const char *x = a->names.trusted[port], *y = b->names.trusted[port];

		if ((x && y ? strcmp(x, y) != 0 : x != y) ||
		    (a->ruled ? a->ruled[port].count : 0) != (b->ruled ? b->ruled[port].count : 0))
			return false;
	}
	return true;
}

static bool compare_settings(const struct plan *quick, const struct plan *thorough,
			     struct error *error)
{
	const struct fabric *a = quick->subnet->fabric, *b = thorough->subnet->fabric;

	if (a->ports.count != b->ports.count || a->manager_port != b->manager_port)
		return FAIL(error, "the fabrics differ in their nodes");
	for (uint32_t port = 0; port < a->ports.count; port++)
		if (compare_port(a, b, port))
			return FAIL(error, "the fabrics differ in the %s of %s",
				    compare_port(a, b, port),
				    port_label(a, fabric_port(a, port)).text);
	if (quick->settings.prefix != thorough->settings.prefix ||
	    quick->settings.m_key.secret != thorough->settings.m_key.secret)
		return FAIL(error, "the subnets differ in prefix or key");
	return same_verdicts(quick->partitions, thorough->partitions, a->ports.count) ||
	       FAIL(error, "the plans differ in what they say of partitions");
}

static void forget(void *state)
{
	struct watch *watch = state;

	plan_destroy(watch->thorough);
	watch->thorough = NULL;
}

/* A whole snapshot has to be taken at the same moment as the remainder. */
static void prepare_plan(void *state, struct records *records, struct plan_input *input)
{
	struct watch *watch = state;
	struct manager *manager = watch->manager;

	watch->has_jobs = input->jobs.count || input->ledger;
	if (!input->settled)
		return;

	struct plan_input given = { sm_snapshot(manager->sm), .thorough = true };
	struct planning *planning = planning_prepare(manager, given, records, input->settled);

	forget(watch);
	watch->thorough = plan_compute(&planning->input, &planning->error);
	plan_destroy(planning->memory_owner);
	plan_input_free(&planning->input);
	free(planning);
}

/* For a plan that was made from a whole snapshot. */
static bool route_thoroughly(const struct manager *manager, const struct plan *plan,
			     const struct subnet *installed, struct error *error)
{
	struct reroute_input input = {
		.fabric = plan->subnet->fabric,
		.options = &(struct routing_options){ 0 },
		.previous = installed,
		.memory = cycle_last_applied(manager->cycle)->reroute.memory,
		.repair_only = reroute_owes_balance(&plan->reroute),
		.thorough = true,
	};
	struct reroute thorough;
	bool agree = routing_update(&input, &thorough, error) &&
		     shortcuts_compare_routes(&plan->reroute, &thorough, error);

	reroute_free(&thorough);
	return agree;
}

static bool check(const struct watch *watch, const struct plan *plan,
		  const struct subnet *installed, struct error *error)
{
	const struct tables *tables = plan->subnet->tables;
	bool revised = installed && tables_are_revision_of(tables, installed->tables);
	bool proved_in_part = plan->reroute.proved_in_part;

	watch->findings->settled += plan->settled != NULL;
	watch->findings->revised += revised;
	watch->findings->proved_in_part += proved_in_part;
	watch->findings->for_a_switch += plan->settled && revised && proved_in_part &&
					 tables->switch_count < installed->tables->switch_count;
	if (!plan->settled && !revised && !proved_in_part)
		return true;
	if (!verify_routes(plan->subnet->fabric, tables, NULL, error))
		return FAIL(error, "the full verifier refuses it: %s", error->text);
	if (!plan->settled)
		return watch->has_jobs || route_thoroughly(watch->manager, plan, installed, error);
	if (!watch->thorough)
		return FAIL(error, "there is no plan without it");
	return compare_settings(plan, watch->thorough, error) &&
	       shortcuts_compare_routes(&plan->reroute, &watch->thorough->reroute, error);
}

static void planned(void *state, const struct plan *plan, UNUSED const struct error *failure)
{
	struct watch *watch = state;
	struct subnet *installed = sm_installed(watch->manager->sm);
	struct error error;

	if (plan && !check(watch, plan, installed, &error) && !watch->findings->objection.text[0])
		error_set(&watch->findings->objection, "after a shortcut, %s", error.text);
	subnet_release(installed);
	forget(watch);
}

void shortcuts_watch(struct manager *manager, struct shortcuts *findings)
{
	static const struct feature feature = { sizeof(struct watch), .destroy = forget,
						.prepare_plan = prepare_plan, .planned = planned };

	((struct watch *)manager_add_feature(manager, &feature))->findings = findings;
}
