/* A switch port that faces a host gets the keys of the host and of its virtual ports, and lets no
 * others pass. */
#include "plan/members.h"

/* Whether to guard links that are not up yet. With silent rules, as most running ones are. */
static bool enforcing(const struct members *members)
{
	const struct fabric *fabric = members->input->fabric;
	long majority = 0;

	if (members->rules->partitions.count || members->state->commanded.count ||
	    members->state->isolated)
		return true;
	if (members->rules->partitions.items)
		return false;
	VEC_FOREACH (host, &fabric->ports)
		if (port_is_host(fabric, host) && host->state == PORT_ACTIVE)
			majority += port_peer(fabric, host)->enforce_partitions ? 1 : -1;
	return majority > 0;
}

static bool should_enforce(const struct members *members, const struct port *port, bool as_a_rule)
{
	if (!members->rules->settings.enforce)
		return false;
	if (members->rules->partitions.items || members->state->commanded.count ||
	    members->state->isolated)
		return as_a_rule;
	return port->enforce_partitions || (as_a_rule && port->state != PORT_ACTIVE);
}

void members_choose_guards(struct members *members)
{
	struct fabric *fabric = members->input->fabric;
	bool as_a_rule = enforcing(members);

	VEC_FOREACH (host, &fabric->ports) {
		if (!port_is_host(fabric, host) || port_peer_switch(fabric, host) == NO_INDEX)
			continue;

		struct port *port = port_peer(fabric, host);
		port->enforce_partitions = port_pkey_capacity(fabric, port) &&
					   should_enforce(members, port, as_a_rule);
	}
	/* A port that once faced a host may now carry every partition between two switches. */
	VEC_FOREACH (port, &fabric->ports)
		if (port->number && !port_is_host(fabric, port) &&
		    port_peer_switch(fabric, port) != NO_INDEX)
			port->enforce_partitions = false;
}

bool guard_admit(pkey_vec *keys, unsigned room, uint16_t key)
{
	VEC_FOREACH (held, keys)
		if (*held == key)
			return true;
	if (keys->count < room)
		VEC_PUSH(keys, key);
	return pkey_entry((struct pkey_table){ keys->items, keys->count }, key) >= key;
}

/* Full keys go first: where room is short, one stands for the limited key too. */
static void enforce_union(struct members *members, const struct port *host, struct port *guard)
{
	enum { FULL, LACKING, REST };
	struct fabric *fabric = members->input->fabric;
	SCRATCH pkey_vec keys = { 0 };

	for (unsigned pass = FULL; pass <= REST; pass++)
		for (const struct port *port = host; port; port = port_next_virtual(fabric, port))
			VEC_FOREACH (key, &members->wishes[port_index(fabric, port)].keys)
				if (pass == REST || *key & PKEY_FULL_MEMBER ||
				    (pass == LACKING &&
				     !pkey_entry((struct pkey_table){ keys.items, keys.count },
						 *key)))
					guard_admit(&keys, port_pkey_capacity(fabric, guard), *key);
	port_set_pkeys(fabric, guard, keys.items, keys.count);
}

void members_enforce(struct members *members)
{
	struct fabric *fabric = members->input->fabric;

	VEC_FOREACH (host, &fabric->ports) {
		if (!port_is_host(fabric, host) || port_peer_switch(fabric, host) == NO_INDEX)
			continue;

		struct port *port = port_peer(fabric, host);
		const pkey_vec *keys = &members->wishes[port_index(fabric, host)].keys;

		/* Indices mean nothing to a switch, so a small table does without the gaps. */
		if (!port->enforce_partitions)
			port->pkeys = 0;
		else if (port_next_virtual(fabric, host))
			enforce_union(members, host, port);
		else if (port_pkeys(fabric, host).count <= port_pkey_capacity(fabric, port))
			port->pkeys = host->pkeys;
		else
			port_set_pkeys(fabric, port, keys->items, keys->count);
	}
}
