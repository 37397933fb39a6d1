/* What ports hold already, and what they keep of it where the rules are silent. */
#include "plan/members.h"

bool is_factory_table(struct pkey_table table)
{
	return table.count == 1 && table.keys[0] == FULL_DEFAULT;
}

bool is_blank(const struct fabric *fabric, const struct port *port)
{
	struct pkey_table table = port_pkeys(fabric, port);

	if (!table.count || (table.count == 1 && !table.keys[0]))
		return true;
	return port->state != PORT_ACTIVE && is_factory_table(table);
}

struct pkey_table table_before(const struct members *members, const struct port *port)
{
	const struct fabric *fabric = members->input->fabric;

	return is_blank(fabric, port) ? members->remembered[port_index(fabric, port)]
				      : port_pkeys(fabric, port);
}

/* What a port that nobody knows gets: no more than most running hosts have. */
static uint16_t newcomer_key(const struct fabric *fabric)
{
	long limited_majority = 0;

	VEC_FOREACH (port, &fabric->ports)
		if (port_is_host(fabric, port) && port->state == PORT_ACTIVE &&
		    port_index(fabric, port) != fabric->manager_port)
			limited_majority +=
				port_membership(fabric, port, PKEY_DEFAULT) == PKEY_DEFAULT ? 1
											    : -1;
	return limited_majority > 0 ? PKEY_DEFAULT : FULL_DEFAULT;
}

static void keep_keys(struct members *members, const struct port *port, const bool *managed,
		      uint16_t newcomer)
{
	const struct fabric *fabric = members->input->fabric;
	uint32_t index = port_index(fabric, port);
	bool blank = is_blank(fabric, port), is_manager = index == fabric->manager_port,
	     has_default = false;
	struct pkey_table table = table_before(members, port);

	for (unsigned i = 0; i < table.count; i++) {
		uint16_t key = table.keys[i], partition = key & PKEY_DEFAULT;

		has_default |= partition == PKEY_DEFAULT;
		if (is_manager && key == PKEY_DEFAULT &&
		    port_membership(fabric, port, key) != FULL_DEFAULT)
			key = FULL_DEFAULT;
		if (partition && !managed[partition])
			members_grant(members, index, key);
		if (partition && !managed[partition] && partition != PKEY_DEFAULT)
			members_note_ruled(members, index, key);
	}
	if (!has_default && !managed[PKEY_DEFAULT])
		members_grant(members, index,
			      is_manager ? FULL_DEFAULT
			      : blank	 ? newcomer
					 : PKEY_DEFAULT);
}

void members_keep_installed(struct members *members)
{
	const struct fabric *fabric = members->input->fabric;
	SCRATCH bool *managed = NEW_ARRAY(bool, PKEY_DEFAULT + 1);
	uint16_t newcomer = newcomer_key(fabric);

	VEC_FOREACH (partition, &members->state->commanded)
		managed[partition->pkey] = partition->name;
	VEC_FOREACH (pkey, &members->state->deleted)
		managed[*pkey] = true;
	managed[PKEY_DEFAULT] = members_decide_default(members);
	FOR_EACH_ENDPOINT (port, fabric)
		keep_keys(members, port, managed, newcomer);
}
