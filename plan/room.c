/* A port with more keys than it, or the switch port before it, can hold. It stays enforced, and
 * does without some: never the default one, and new ones before those that it has. */
#include "fabric/names.h"
#include "plan/members.h"

enum { MAX_SMALL_SWITCH_WARNINGS = 10 };

unsigned plan_pkey_room(const struct fabric *fabric, const struct port *port, bool enforced)
{
	unsigned own = MAX(port_pkey_capacity(fabric, port), 1);
	unsigned guard =
		enforced && port_is_host(fabric, port) && port_peer_switch(fabric, port) != NO_INDEX
			? port_pkey_capacity(fabric, port_peer(fabric, port))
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

bool members_fit(struct members *members, struct error *error)
{
	const struct fabric *fabric = members->input->fabric;
	unsigned small_switches = 0;
	SCRATCH_ARENA(arena);

	FOR_EACH_END_PORT (port, fabric) {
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

		const struct partition_policy *known = members_partition(members, lacking);
		struct partition_policy partition =
			known && known->name ? *known
					     : adopted_partition(lacking & PKEY_DEFAULT, &arena);
		plan_explain_no_room(fabric, port, room, &partition, error);
		if (port_is_host(fabric, port) &&
		    !members_complain(members, "too-many-keys", port, error))
			return false;
		/* Switches have small tables, are swept up by "all", and carry no traffic of their
		 * own. */
		if (!port_is_host(fabric, port) && small_switches++ < MAX_SMALL_SWITCH_WARNINGS)
			plan_warn(members->plan, "%s", error->text);
	}
	return true;
}
