#include "manager/partitions/isolation.h"

#include "manager/partitions/partitions.h"
#include "manager/partitions/records.h"

/* Rules, ports and records each add to it, so that a change counts from its first sign on. */
struct evidence {
	bool has_tenant;
	bool default_is_closed;
	bool saw_other_host;
	struct map shared; /* P_Keys that are no tenant's */
};

static void weigh_partitions(struct evidence *evidence, const partition_list *list)
{
	VEC_FOREACH (partition, list) {
		if (partition->shared)
			map_put(&evidence->shared, partition->pkey, 0);
		else
			evidence->has_tenant |= partition->pkey != PKEY_DEFAULT;
	}
}

static void weigh_commands(struct evidence *evidence, struct records *records)
{
	SCRATCH_ARENA(arena);
	struct partition_state state = { 0 };

	partition_state_load_partitions(&state, records, &arena);
	weigh_partitions(evidence, &state.commanded);
	evidence->default_is_closed |= state.isolated;
}

/* An empty table has not been read, and says nothing. */
static void weigh_table(struct evidence *evidence, struct pkey_table table, bool of_host)
{
	bool any = false, full = false;

	for (unsigned i = 0; i < table.count; i++) {
		uint16_t partition = table.keys[i] & PKEY_DEFAULT;

		any |= partition != 0;
		full |= table.keys[i] == (PKEY_DEFAULT | PKEY_FULL_MEMBER);
		evidence->has_tenant |= partition && partition != PKEY_DEFAULT &&
					!map_has(&evidence->shared, partition);
	}
	evidence->default_is_closed |= of_host && any && !full;
}

static void weigh_fabric(struct evidence *evidence, const struct fabric *fabric)
{
	FOR_EACH_ENDPOINT (port, fabric) {
		weigh_table(evidence, port_pkeys(fabric, port),
			    port->vport || port_is_host(fabric, port));
		evidence->saw_other_host |= port_is_host(fabric, port) &&
					    port_index(fabric, port) != fabric->manager_port;
	}
}

/* What the next plan will bring back to ports that are away, or have lost their tables. */
static void weigh_remembered(struct evidence *evidence, struct records *records)
{
	SCRATCH_ARENA(arena);

	FOR_EACH_RECORD (struct remembered_pkeys, remembered, records, &tables_section, &arena)
		weigh_table(evidence, remembered->table, true);
}

static bool is_isolation(const struct evidence *evidence)
{
	return evidence->has_tenant && evidence->default_is_closed;
}

/* `plan` is the newest, or NULL. */
static bool isolates(struct manager *manager, const struct plan *plan)
{
	const partition_list *listed =
		&rules_policy(&manager_partitions(manager)->rules)->partitions;
	struct evidence evidence = { .default_is_closed = !partitions_leave_default_open(listed) };

	weigh_partitions(&evidence, listed);
	if (plan)
		weigh_partitions(&evidence, &plan->partitions->in_force);
	if (!is_isolation(&evidence))
		weigh_commands(&evidence, manager->records);
	if (!is_isolation(&evidence) && (plan || manager->published))
		weigh_fabric(&evidence, (plan ? plan->subnet : manager->published)->fabric);
	if (!is_isolation(&evidence) && !listed->items && !(plan && evidence.saw_other_host))
		weigh_remembered(&evidence, manager->records);
	map_free(&evidence.shared);
	return is_isolation(&evidence);
}

static void update(struct manager *manager)
{
	manager->isolates_tenants = isolates(manager, manager->plan);
}

static void init(UNUSED void *state, struct manager *manager)
{
	update(manager);
}

static void role_changed(void *manager, UNUSED enum manager_role before)
{
	update(manager);
}

static void policy_changed(void *manager, UNUSED const struct policy *before)
{
	update(manager);
}

/* Isolation begins with its plan, and ends only once another has been applied. */
static void planned(void *state, const struct plan *plan, UNUSED const struct error *error)
{
	struct manager *manager = state;

	if (plan && !plan->settled && !manager->isolates_tenants)
		manager->isolates_tenants = isolates(manager, plan);
}

static void published(void *manager, UNUSED const struct subnet *before)
{
	update(manager);
}

/* A standby's records change without any of the events above. */
static void status(void *state, json_t *status)
{
	struct manager *manager = state;

	if (manager->role != ROLE_MASTER)
		update(manager);
	json_object_set_new(status, "isolates_tenants", json_boolean(manager->isolates_tenants));
}

const struct feature isolation_feature = {
	.init = init,
	.role_changed = role_changed,
	.policy_changed = policy_changed,
	.planned = planned,
	.published = published,
	.status = status,
};
