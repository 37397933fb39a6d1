/* Remembers the P_Key table that each port has held, for its indices and as evidence
 * (plan/doubts.c).
 *
 * A key is forgotten as soon as a plan takes it away, and remembered only once the port is seen to
 * hold it. So a port that lacks a remembered key has lost it to somebody else. */
#include "manager/partitions/partitions.h"
#include "manager/partitions/records.h"

/* At 40,000 hosts the first plan has more records than one turn of the loop should write. */
enum { RECORDS_IN_A_TURN = 1024 };

struct held_tables {
	struct manager *manager;
	struct plan *plan; /* whose changed tables are not all remembered yet */
	size_t next;
	bool passed_over; /* one that its port did not hold yet */
	struct timer next_turn;
};

static bool is_withheld(const struct plan *plan, uint64_t guid, uint16_t key)
{
	VEC_FOREACH (withheld, &plan->partitions->withheld)
		if (withheld->guid == guid && (!key || withheld->key == key))
			return true;
	return false;
}

static void forget_what_is_taken(struct records *records, const struct plan *plan,
				 const struct remembered_pkeys *planned)
{
	SCRATCH_ARENA(arena);
	struct remembered_pkeys *held = records_read(records, &tables_section, planned, &arena);

	if (!held)
		return;

	uint16_t *keys = (uint16_t *)held->table.keys;
	for (unsigned i = 0; i < held->table.count; i++)
		if (keys[i] && !is_withheld(plan, held->guid, keys[i]))
			keys[i] = MIN(keys[i], pkey_entry(planned->table, keys[i]));
	(planned->table.count ? records_write : records_erase)(records, &tables_section, held);
}

static void stop(void *state)
{
	struct held_tables *tables = state;

	timer_stop(&tables->next_turn);
	plan_destroy(tables->plan);
	tables->plan = NULL;
}

static void remember_some(void *state)
{
	struct held_tables *tables = state;
	const struct fabric *live = sm_fabric(tables->manager->sm);
	const remembered_pkeys_list *changed = &tables->plan->partitions->changed_tables;

	for (size_t end = MIN(tables->next + RECORDS_IN_A_TURN, changed->count); tables->next < end;
	     tables->next++) {
		const struct remembered_pkeys *planned = &changed->items[tables->next];
		uint32_t port = fabric_find_end_port(live, planned->guid);

		if (!planned->table.count || port == NO_INDEX ||
		    is_withheld(tables->plan, planned->guid, 0))
			continue;
		if (pkeys_equal(port_pkeys(live, fabric_port(live, port)), planned->table))
			records_write(tables->manager->records, &tables_section, planned);
		else
			tables->passed_over = true;
	}
	if (tables->next < changed->count)
		timer_start(&tables->next_turn, 0);
	else if (!tables->passed_over)
		stop(tables);
}

static void planned(void *state, const struct plan *plan, UNUSED const struct error *error)
{
	struct held_tables *tables = state;

	if (!plan || plan->settled)
		return;
	stop(tables);
	tables->plan = plan_retain((struct plan *)plan);
	VEC_FOREACH (changed, &plan->partitions->changed_tables)
		forget_what_is_taken(tables->manager->records, plan, changed);
}

static void published(void *state, UNUSED const struct subnet *before)
{
	struct held_tables *tables = state;
	const struct plan *plan = tables->manager->plan;

	while (plan && plan->settled)
		plan = plan->settled;
	if (!tables->plan || tables->plan != plan || timer_running(&tables->next_turn))
		return;
	tables->next = 0;
	tables->passed_over = false;
	remember_some(tables);
}

static void role_changed(void *state, UNUSED enum manager_role before)
{
	stop(state);
}

static void add_status(void *state, json_t *status)
{
	const struct plan *plan = ((struct held_tables *)state)->manager->plan;

	if (!plan || !plan->partitions->withheld.count)
		return;

	const struct fabric *fabric = plan->subnet->fabric;
	const struct withheld_key *first = plan->partitions->withheld.items;
	status_add_problem(
		status, LOG_LEVEL_ERROR, "keys-withheld",
		"keys that a manager which is away seems to have revoked are not given back: %zu, "
		"such as 0x%04x of %s; start that manager, or see `ibfm conflicts settle --help`",
		plan->partitions->withheld.count, first->key & PKEY_DEFAULT,
		port_label(fabric, fabric_port(fabric, fabric_find_end_port(fabric, first->guid)))
			.text);
}

static void init(void *state, struct manager *manager)
{
	timer_init(&((struct held_tables *)state)->next_turn, manager->clock, remember_some, state);
}

const struct feature held_tables_feature = {
	.size = sizeof(struct held_tables),
	.init = init,
	.stop = stop,
	.role_changed = role_changed,
	.planned = planned,
	.published = published,
	.status = add_status,
	.sections = SECTIONS(&tables_section),
};
