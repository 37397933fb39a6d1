#include "fabric/port_tables.h"

struct pkey_table port_pkeys(const struct fabric *fabric, const struct port *port)
{
	return (struct pkey_table){
		intern_bytes(&fabric->blobs, port->pkeys),
		intern_length(&fabric->blobs, port->pkeys) / sizeof(uint16_t),
	};
}

const struct qos_table *port_qos(const struct fabric *fabric, const struct port *port)
{
	return port->qos ? intern_bytes(&fabric->blobs, port->qos) : NULL;
}

void port_set_pkeys(struct fabric *fabric, struct port *port, const uint16_t *keys, unsigned count)
{
	static const uint16_t empty[1];

	while (count && !keys[count - 1])
		count--;
	port->pkeys = count ? intern_add(&fabric->blobs, keys, count * sizeof(*keys))
			    : intern_add(&fabric->blobs, empty, sizeof(empty));
}

void port_set_qos(struct fabric *fabric, struct port *port, const struct qos_table *table)
{
	port->qos = intern_add(&fabric->blobs, table, sizeof(*table));
}

unsigned port_pkey_capacity(const struct fabric *fabric, const struct port *port)
{
	const struct node *node = port_node(fabric, port);

	if (node->type == NODE_SWITCH && port->number)
		return fabric->switches.items[node->switch_index].partition_cap;
	return node->partition_cap;
}

uint16_t port_membership(const struct fabric *fabric, const struct port *port, uint16_t pkey)
{
	struct pkey_table table = port_pkeys(fabric, port);
	uint16_t partition = pkey & ~PKEY_FULL_MEMBER, entry = 0;

	for (unsigned i = 0; partition && i < table.count; i++)
		if ((table.keys[i] & ~PKEY_FULL_MEMBER) == partition)
			entry |= table.keys[i];
	return entry;
}

bool ports_can_talk_in(const struct fabric *fabric, const struct port *a, const struct port *b,
		       uint16_t pkey)
{
	uint16_t of_a = port_membership(fabric, a, pkey), of_b = port_membership(fabric, b, pkey);

	return of_a && of_b && ((of_a | of_b) & PKEY_FULL_MEMBER);
}

uint16_t ports_shared_partition(const struct fabric *fabric, const struct port *a,
				const struct port *b)
{
	struct pkey_table table = port_pkeys(fabric, a);

	for (unsigned i = 0; i < table.count; i++)
		if (ports_can_talk_in(fabric, a, b, table.keys[i]))
			return table.keys[i] & ~PKEY_FULL_MEMBER;
	return 0;
}
