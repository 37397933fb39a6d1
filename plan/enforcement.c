/* A switch port that faces a host gets the host's keys, and lets no others pass. */
#include "fabric/names.h"
#include "plan/members.h"

/* Whether to guard links that are not up yet. With silent rules, as most running ones are. */
static bool enforcing(const struct members *members)
{
	const struct fabric *fabric = members->input->fabric;
	long majority = 0;

	if (members->rules->partitions.items || members->state->commanded.count)
		return members->rules->partitions.count || members->state->commanded.count;
	VEC_FOREACH (host, &fabric->ports)
		if (port_is_host(fabric, host) && host->state == PORT_ACTIVE)
			majority += port_peer(fabric, host)->enforce_partitions ? 1 : -1;
	return majority > 0;
}

static bool should_enforce(const struct members *members, const struct port *port, bool as_a_rule)
{
	if (!members->rules->settings.enforce)
		return false;
	if (members->rules->partitions.items || members->state->commanded.count)
		return as_a_rule;
	return port->enforce_partitions || (as_a_rule && port->state != PORT_ACTIVE);
}

static struct place place_of_last_key(const struct members *members, const pkey_vec *keys)
{
	const struct partition_policy *partition =
		partition_by_pkey(&members->rules->partitions, keys->items[keys->count - 1]);

	return partition ? partition->place : (struct place){ 0 };
}

bool members_enforce(struct members *members, struct error *error)
{
	struct fabric *fabric = members->input->fabric;
	bool as_a_rule = enforcing(members);

	VEC_FOREACH (host, &fabric->ports) {
		if (!port_is_host(fabric, host) || port_peer_switch(fabric, host) == NO_INDEX)
			continue;

		struct port *port = port_peer(fabric, host);
		const pkey_vec *keys = &members->wishes[port_index(fabric, host)].keys;
		unsigned capacity = port_pkey_capacity(fabric, port);

		port->enforce_partitions = capacity && should_enforce(members, port, as_a_rule);
		port->pkeys = 0;
		if (port->enforce_partitions && keys->count > capacity) {
			port->enforce_partitions = false;
			error_set_at(
				error, place_of_last_key(members, keys),
				"too many partitions for %s: it has %zu P_Keys, and its switch "
				"can enforce only %u; take the port out of some, or set "
				"partitioning.enforce to false",
				port_label(fabric, host).text, keys->count, capacity);
			if (!members_complain(members, true, error))
				return false;
		}
		if (port->enforce_partitions && port_pkeys(fabric, host).count <= capacity)
			port->pkeys = host->pkeys;
		else if (port->enforce_partitions)
			port_set_pkeys(fabric, port, keys->items, keys->count);
	}
	/* A port that once faced a host may now carry every partition between two switches. */
	VEC_FOREACH (port, &fabric->ports)
		if (port->number && !port_is_host(fabric, port) &&
		    port_peer_switch(fabric, port) != NO_INDEX)
			port->enforce_partitions = false;
	return true;
}
