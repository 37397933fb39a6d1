/* Grants that are each sound, and would still join two tenants. */
#include "fabric/names.h"
#include "plan/members.h"

static void drop_partition(struct pkey_wishes *wishes, uint16_t pkey)
{
	pkey_wishes_drop(wishes, pkey | PKEY_FULL_MEMBER);
	pkey_wishes_drop(wishes, pkey & PKEY_DEFAULT);
}

enum { LISTED = 1, GRANTED = 2, ESTABLISHED = 4, AWAITED = 8 };

/* A partition of the rules is new if none of its members has its key yet. Whoever else holds that
 * key has it from one that is gone. Commands never take such a P_Key in the first place. */
void members_await_former(struct members *members)
{
	const struct fabric *fabric = members->input->fabric;

	if (!members->state->is_real || !members->rules->partitions.count)
		return;

	SCRATCH uint8_t *marks = NEW_ARRAY(uint8_t, PKEY_DEFAULT + 1);
	VEC_FOREACH (partition, &members->rules->partitions)
		marks[partition->pkey] = partition->pkey == PKEY_DEFAULT ? 0 : LISTED;
	FOR_EACH_ENDPOINT (port, fabric)
		VEC_FOREACH (key, &members->wishes[port_index(fabric, port)].keys)
			marks[*key & PKEY_DEFAULT] |=
				GRANTED |
				(pkey_entry(table_before(members, port), *key) ? ESTABLISHED : 0);
	FOR_EACH_ENDPOINT (port, fabric) {
		struct pkey_table holds = port_pkeys(fabric, port);

		for (unsigned i = 0; port->state == PORT_ACTIVE && i < holds.count; i++) {
			uint16_t pkey = holds.keys[i] & PKEY_DEFAULT;

			if ((marks[pkey] & ~AWAITED) != (LISTED | GRANTED))
				continue;
			marks[pkey] |= AWAITED;
			POLICY_LIST_PUSH(&members->result->awaited, &members->plan->arena,
					 (struct awaited_port){ port->guid, pkey });
		}
	}
	for (size_t port = 0; members->result->awaited.count && port < fabric->ports.count;
	     port++) {
		struct pkey_wishes *wishes = &members->wishes[port];

		for (size_t i = wishes->keys.count; i-- > 0;)
			if (marks[wishes->keys.items[i] & PKEY_DEFAULT] & AWAITED)
				pkey_wishes_drop(wishes, wishes->keys.items[i]);
	}
}

static unsigned strength(const struct pkey_wishes *wishes, uint16_t key)
{
	return pkey_entry(wished_keys(wishes), key) & PKEY_FULL_MEMBER ? MEMBER_FULL
								       : MEMBER_LIMITED;
}

/* The one that the port is in already stays, or else the first. */
static bool find_rivals(const struct members *members, const struct port *port,
			const bool *exclusive, uint16_t *stays, uint16_t *goes)
{
	const struct pkey_wishes *wishes =
		&members->wishes[port_index(members->input->fabric, port)];
	struct pkey_table before = table_before(members, port);

	VEC_FOREACH (first, &wishes->keys) {
		for (const uint16_t *later = first + 1;
		     exclusive[*first & PKEY_DEFAULT] &&
		     later < wishes->keys.items + wishes->keys.count;
		     later++) {
			if (!exclusive[*later & PKEY_DEFAULT] || same_partition(*first, *later) ||
			    !memberships_exclude(strength(wishes, *first),
						 strength(wishes, *later)))
				continue;

			bool swap = pkey_entry(before, *later) && !pkey_entry(before, *first);
			*stays = swap ? *later : *first;
			*goes = swap ? *first : *later;
			return true;
		}
	}
	return false;
}

bool members_keep_apart(struct members *members, struct error *error)
{
	const struct fabric *fabric = members->input->fabric;
	const partition_list *lists[] = { &members->rules->partitions, &members->state->commanded };
	SCRATCH bool *exclusive = NEW_ARRAY(bool, PKEY_DEFAULT + 1);
	unsigned count = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(lists); i++)
		VEC_FOREACH (partition, lists[i]) {
			exclusive[partition->pkey] |= partition->exclusive;
			count += partition->exclusive;
		}
	if (count < 2)
		return true;
	FOR_EACH_ENDPOINT (port, fabric) {
		for (uint16_t stays, goes; find_rivals(members, port, exclusive, &stays, &goes);) {
			const struct partition_policy *refusing = members_partition(members, goes);

			error_set_at(error, refusing->place,
				     "%s cannot be in \"%s\" as well as in \"%s\", since both are "
				     "exclusive; take it out of one",
				     port_label(fabric, port).text, refusing->name,
				     members_partition(members, stays)->name);
			if (!members_complain(members, "not-exclusive", port, error))
				return false;
			drop_partition(&members->wishes[port_index(fabric, port)], goes);
		}
	}
	return true;
}
