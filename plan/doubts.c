/* Where managers may disagree about a port's keys, it gets the fewer.
 *
 * A manager that was away, or cut off, may find that it is the only one left. Its records can then
 * grant what another manager has revoked. The fabric is the witness: a port that was seen to hold a
 * key, and now has a table without it that no restart would leave, had it taken away. */
#include "plan/members.h"

static bool is_witness(struct pkey_table table)
{
	return table.count && !pkeys_equal(table, (struct pkey_table){ (uint16_t[]){ 0 }, 1 }) &&
	       !pkeys_equal(table, (struct pkey_table){
					   (uint16_t[]){ PKEY_DEFAULT | PKEY_FULL_MEMBER }, 1 });
}

/* A host forgets its keys when it boots, but the switch port before it does not. */
static struct pkey_table testimony(const struct fabric *fabric, const struct port *port)
{
	const struct port *guard = port_peer(fabric, port);

	if (is_witness(port_pkeys(fabric, port)) || !guard || !guard->enforce_partitions)
		return port_pkeys(fabric, port);
	return port_pkeys(fabric, guard);
}

/* Lowers a wish to what `allowed` has of its partition. Returns whether that took anything. */
static bool limit_wish(struct pkey_wishes *wishes, size_t index, struct pkey_table allowed)
{
	uint16_t wished = wishes->keys.items[index], entry = pkey_entry(allowed, wished),
		 limited = wished & PKEY_DEFAULT;
	uint16_t left = entry || limited == PKEY_DEFAULT ? limited : 0;

	if (entry >= wished || left == wished)
		return false;
	VEC_FOREACH (key, &wishes->keys)
		if (*key == left)
			left = 0;
	if (wishes->first == wished)
		wishes->first = left;
	wishes->keys.items[index] = left;
	if (!left)
		memmove(wishes->keys.items + index, wishes->keys.items + index + 1,
			(--wishes->keys.count - index) * sizeof(left));
	return true;
}

static void withhold(struct members *members, const struct port *port)
{
	const struct fabric *fabric = members->input->fabric;
	struct pkey_wishes *wishes = &members->wishes[port_index(fabric, port)];
	struct pkey_table held = members->remembered[port_index(fabric, port)],
			  holds = testimony(fabric, port);

	for (size_t i = wishes->keys.count; is_witness(holds) && i-- > 0;) {
		uint16_t key = wishes->keys.items[i];

		/* A manager's port is a full member of the default partition only while it is
		 * master. */
		if ((key & PKEY_DEFAULT) != PKEY_DEFAULT && pkey_entry(held, key) >= key &&
		    limit_wish(wishes, i, holds))
			POLICY_LIST_PUSH(&members->result->withheld, &members->plan->arena,
					 ((struct withheld_key){ port->guid, key }));
	}
}

static void heed_rival_rules(struct members *members)
{
	size_t ports = members->input->fabric->ports.count;
	struct members rival = *members;

	rival.rules = members->state->rival;
	rival.result = &(struct partition_result){ 0 };
	rival.wishes = NEW_ARRAY(struct pkey_wishes, ports);
	rival.overflow = NEW_ARRAY(uint16_t, ports);
	members_find(&rival);
	for (size_t port = 0; port < ports; port++) {
		pkey_vec *allowed = &rival.wishes[port].keys;

		for (size_t i = members->wishes[port].keys.count; i-- > 0;)
			limit_wish(&members->wishes[port], i,
				   (struct pkey_table){ allowed->items, allowed->count });
		VEC_FREE(allowed);
	}
	free(rival.wishes);
	free(rival.overflow);
}

void members_doubt(struct members *members)
{
	const struct fabric *fabric = members->input->fabric;

	if (members->state->rival)
		heed_rival_rules(members);
	VEC_FOREACH (port, &fabric->ports)
		if (members->state->may_be_behind && (port->vport || port_is_host(fabric, port)))
			withhold(members, port);
}
