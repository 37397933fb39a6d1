/* Grants that wait for a revocation. A plan holds them back, and once the ports are seen to have
 * given up their old keys, this asks for the plan that gives the new ones.
 *
 * A move is stored whole, with a record for each port that is held back, so that a restart or a
 * takeover goes on in the same order. A port that is not Active holds up nobody: it carries
 * nothing, and gets its keys before it does. */
#include "manager/partitions/member_request.h"
#include "manager/partitions/partitions.h"

struct moves {
	struct manager *manager;
	uint64_t obstacle; /* a port that was waited for at the last look, or 0 */
};

static bool has_no_more_than(const struct manager *manager, const struct port *live_port,
			     struct pkey_table allowed)
{
	const struct fabric *live = sm_fabric(manager->sm);
	struct pkey_table holds = port_pkeys(live, live_port);

	for (unsigned i = 0; i < holds.count; i++)
		if (holds.keys[i] & PKEY_DEFAULT && !same_partition(holds.keys[i], PKEY_DEFAULT) &&
		    pkey_entry(allowed, holds.keys[i]) < holds.keys[i])
			return false;
	return sm_pkeys_are_known(manager->sm, port_index(live, live_port));
}

static bool has_given_up_keys(const struct manager *manager, uint64_t guid)
{
	const struct fabric *live = sm_fabric(manager->sm), *fabric = manager->plan->subnet->fabric;
	uint32_t index = fabric_find_end_port(live, guid);
	const struct port *port = index == NO_INDEX ? NULL : fabric_port(live, index),
			  *planned = planned_port(manager, guid);

	if (!port || !port_is_endpoint(live, port) || !sm_node_present(manager->sm, port->node))
		return true;
	if (!planned)
		return port->state != PORT_ACTIVE;

	/* The switch port also has the keys of the port's other functions. */
	const struct port *guard = port_peer(live, port_physical(live, port)),
			  *planned_guard = port_peer(fabric, port_physical(fabric, planned));
	if (!planned_guard || !planned_guard->enforce_partitions)
		planned_guard = planned;
	return has_no_more_than(manager, port, port_pkeys(fabric, planned)) &&
	       (!guard || !guard->enforce_partitions ||
		has_no_more_than(manager, guard, port_pkeys(fabric, planned_guard)));
}

static uint64_t group_of(const struct moving_port *moving)
{
	return moving->host ^ hash_mix(moving->pkey);
}

/* The plan says what the ports may keep only for the moves that it knew of. */
static bool release_ports(struct moves *moves)
{
	struct manager *manager = moves->manager;
	const moving_port_list *planned = &manager->plan->partitions->moving;
	bool released = false;
	SCRATCH_MAP(waiting);
	SCRATCH_ARENA(arena);

	VEC_FOREACH (moving, planned) {
		const struct moving_port *stored =
			records_read(manager->records, &moves_section, moving, &arena);
		uint64_t guid = fabric_current_guid(manager->plan->subnet->fabric, moving->guid);
		bool holds = stored && !has_given_up_keys(manager, guid);

		if (holds)
			moves->obstacle = guid;
		if (holds || (stored && stored->change != moving->change))
			map_put(&waiting, group_of(moving), 0);
	}
	VEC_FOREACH (moving, planned)
		if (!map_has(&waiting, group_of(moving)))
			released |= records_erase(manager->records, &moves_section, moving);
	return released;
}

static bool has_freed_a_pkey(struct moves *moves)
{
	const struct manager *manager = moves->manager;
	const struct fabric *live = sm_fabric(manager->sm);
	bool freed = false;

	VEC_FOREACH (awaited, &manager->plan->partitions->awaited) {
		uint32_t port = fabric_find_end_port(live, awaited->guid);

		if (port != NO_INDEX &&
		    port_membership(live, fabric_port(live, port), awaited->pkey))
			moves->obstacle = awaited->guid;
		else
			freed = true;
	}
	return freed;
}

static void look(void *state)
{
	struct moves *moves = state;

	moves->obstacle = 0;
	if (!moves->manager->plan)
		return;

	bool released = release_ports(moves);
	if (has_freed_a_pkey(moves) || released)
		manager_replan_promptly(moves->manager);
}

static void published(void *state, UNUSED const struct subnet *before)
{
	look(state);
}

static void add_status(void *state, json_t *status)
{
	const struct moves *moves = state;
	const struct manager *manager = moves->manager;
	const struct fabric *live = sm_fabric(manager->sm);
	uint32_t port = moves->obstacle && manager->plan
				? fabric_find_end_port(live, moves->obstacle)
				: NO_INDEX;

	if (port != NO_INDEX)
		status_add_problem(status, LOG_LEVEL_WARNING, "grant-waits",
				   "new keys wait until %s, and the switch port before it, "
				   "have given up their old ones",
				   port_label(live, fabric_port(live, port)).text);
}

const struct feature moves_feature = {
	.size = sizeof(struct moves),
	.observed = look,
	.published = published,
	.status = add_status,
	.sections = SECTIONS(&moves_section, &moved_section),
};
