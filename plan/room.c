/* A port with more keys than it, or the switch port before it, can hold. It stays enforced, and
 * does without some: never the default one, and new ones before those that it has. */
#include "fabric/names.h"
#include "plan/members.h"

enum { MAX_SMALL_SWITCH_WARNINGS = 10 };

unsigned plan_pkey_room(const struct fabric *fabric, const struct port *port, bool enforced)
{
	unsigned own = MAX(port_pkey_capacity(fabric, port), 1);
	const struct port *host = port_physical(fabric, port);
	unsigned guard =
		enforced && port_is_host(fabric, host) && port_peer_switch(fabric, host) != NO_INDEX
			? port_pkey_capacity(fabric, port_peer(fabric, host))
			: 0;

	return guard ? MIN(own, guard) : own;
}

void plan_explain_no_room(const struct fabric *fabric, const struct port *port, unsigned room,
			  const struct partition_policy *partition, struct error *error)
{
	error_set_at(error, partition->place,
		     "too many partitions for %s: %s %u P_Keys, and \"%s\" does not fit; take the "
		     "port out of some",
		     port_label(fabric, port).text,
		     room < port_pkey_capacity(fabric, port) ? "its switch can enforce only"
							     : "its table holds",
		     room, partition->name);
}

static uint16_t least_needed(const struct pkey_wishes *wishes, struct pkey_table before)
{
	uint16_t last = 0, last_new = 0;

	VEC_FOREACH (key, &wishes->keys) {
		if (same_partition(*key, PKEY_DEFAULT))
			continue;
		last = *key;
		if (!pkey_entry(before, *key))
			last_new = *key;
	}
	return last_new ? last_new : last ? last : PKEY_DEFAULT;
}

static struct partition_policy partition_of(const struct members *members, uint16_t key,
					    struct arena *arena)
{
	const struct partition_policy *known = members_partition(members, key);

	return known && known->name ? *known : adopted_partition(key & PKEY_DEFAULT, arena);
}

bool members_fit(struct members *members, struct error *error)
{
	const struct fabric *fabric = members->input->fabric;
	unsigned small_switches = 0;
	SCRATCH_ARENA(arena);

	FOR_EACH_ENDPOINT (port, fabric) {
		struct pkey_wishes *wishes = &members->wishes[port_index(fabric, port)];
		const struct port *peer = port_peer(fabric, port);
		unsigned room = plan_pkey_room(fabric, port, peer && peer->enforce_partitions);
		uint16_t lacking = members->overflow[port_index(fabric, port)];

		while (wishes->keys.count > room) {
			lacking = least_needed(wishes, table_before(members, port));
			pkey_wishes_drop(wishes, lacking);
		}
		if (!lacking)
			continue;

		struct partition_policy partition = partition_of(members, lacking, &arena);
		bool of_host = port->vport || port_is_host(fabric, port);

		plan_explain_no_room(fabric, port, room, &partition, error);
		if (of_host && !members_complain(members, "too-many-keys", port, error))
			return false;
		/* Switches have small tables, are swept up by "all", and carry no traffic of their
		 * own. */
		if (!of_host && small_switches++ < MAX_SMALL_SWITCH_WARNINGS)
			plan_warn(members->plan, "%s", error->text);
	}
	return true;
}

/* Those of a virtual port's keys that it holds already, or else the new ones. */
static bool share_guard(struct members *members, const struct port *port, bool held,
			pkey_vec *admitted, struct error *error)
{
	const struct fabric *fabric = members->input->fabric;
	struct pkey_wishes *wishes = &members->wishes[port_index(fabric, port)];
	unsigned room = port_pkey_capacity(fabric, port_peer(fabric, port_physical(fabric, port)));
	uint16_t lacking = 0;
	SCRATCH_ARENA(arena);

	for (size_t i = 0; i < wishes->keys.count; i++) {
		uint16_t key = wishes->keys.items[i];
		bool is_held = same_partition(key, PKEY_DEFAULT) ||
			       pkey_entry(port_pkeys(fabric, port), key);

		if (is_held == held && !guard_admit(admitted, room, key)) {
			pkey_wishes_drop(wishes, lacking = key);
			i--;
		}
	}
	if (!lacking)
		return true;

	struct partition_policy partition = partition_of(members, lacking, &arena);
	error_set_at(error, partition.place,
		     "too many partitions for %s: its switch can enforce only %u P_Keys for all of "
		     "the port's functions, and \"%s\" does not fit; take some out of theirs",
		     port_label(fabric, port).text, room, partition.name);
	return members_complain(members, "too-many-keys", port, error);
}

/* The physical port keeps all that it has room for by itself. */
bool members_fit_virtual(struct members *members, struct error *error)
{
	const struct fabric *fabric = members->input->fabric;
	SCRATCH pkey_vec admitted = { 0 };

	MAP_FOREACH (first, &fabric->first_virtual) {
		const struct port *host = fabric_port(fabric, first->key),
				  *guard = port_peer(fabric, host);

		if (!guard || !guard->enforce_partitions)
			continue;
		admitted.count = 0;
		VEC_FOREACH (key, &members->wishes[first->key].keys)
			VEC_PUSH(&admitted, *key);
		for (int held = 1; held >= 0; held--)
			FOR_EACH_VIRTUAL_PORT_OF (port, fabric, host)
				if (!share_guard(members, port, held, &admitted, error))
					return false;
	}
	return true;
}
