#include "manager/partitions/isolation.h"

#include "manager/partitions/partitions.h"
#include "manager/partitions/records.h"

/* Rules, ports and records each add to it, so that a change counts from its first sign on. */
struct evidence {
	bool has_tenant;
	bool default_is_closed;
	bool saw_other_host;
};

static bool takes_all_hosts(const struct host_set *set)
{
	FOR_EACH_SELECTOR (selector, set)
		if (selector->kind == SELECT_ALL || selector->kind == SELECT_HOSTS)
			return true;
	return false;
}

static void weigh_rules(struct evidence *evidence, const partition_list *listed)
{
	const struct partition_policy *given = partition_by_pkey(listed, PKEY_DEFAULT);
	bool has_tenant = listed->count > (given != NULL);

	evidence->has_tenant |= has_tenant;
	if (given && (given->full.count || given->limited.count || given->both.count))
		evidence->default_is_closed |=
			!takes_all_hosts(&given->full) && !takes_all_hosts(&given->both);
	else
		evidence->default_is_closed |= has_tenant;
}

/* An empty table has not been read, and says nothing. */
static void weigh_table(struct evidence *evidence, struct pkey_table table, bool of_host)
{
	bool any = false, full = false;

	for (unsigned i = 0; i < table.count; i++) {
		uint16_t partition = table.keys[i] & PKEY_DEFAULT;

		any |= partition != 0;
		full |= table.keys[i] == (PKEY_DEFAULT | PKEY_FULL_MEMBER);
		evidence->has_tenant |= partition && partition != PKEY_DEFAULT;
	}
	evidence->default_is_closed |= of_host && any && !full;
}

static void weigh_fabric(struct evidence *evidence, const struct fabric *fabric)
{
	VEC_FOREACH (port, &fabric->ports) {
		if (!port_is_end(fabric, port))
			continue;
		weigh_table(evidence, port_pkeys(fabric, port), port_is_host(fabric, port));
		evidence->saw_other_host |= port_is_host(fabric, port) &&
					    port_index(fabric, port) != fabric->manager_port;
	}
}

/* What the next plan will bring back to ports that are away, or have lost their tables. */
static void weigh_records(struct evidence *evidence, struct records *records,
			  const partition_list *listed)
{
	SCRATCH_ARENA(arena);
	struct partition_state state = { 0 };

	partition_state_load(&state, records, listed, &arena);
	VEC_FOREACH (partition, &state.commanded)
		evidence->has_tenant |= partition->name && partition->pkey != PKEY_DEFAULT;
	if (!listed->items)
		VEC_FOREACH (remembered, &state.tables)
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
	struct evidence evidence = { .has_tenant = plan && plan->partitions->in_force.count > 1 };

	weigh_rules(&evidence, listed);
	if (!is_isolation(&evidence) && (plan || manager->published))
		weigh_fabric(&evidence, (plan ? plan->subnet : manager->published)->fabric);
	if (!is_isolation(&evidence) && !(plan && evidence.saw_other_host))
		weigh_records(&evidence, manager->records, listed);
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

	if (plan && !manager->isolates_tenants)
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
