#include "fabric/port_tables.h"

#include <string.h>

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

	if (port->vport)
		return port_virtual(fabric, port)->partition_cap;
	if (node->type == NODE_SWITCH && port->number)
		return fabric->switches.items[node->switch_index].partition_cap;
	return node->partition_cap;
}

bool pkeys_equal(struct pkey_table a, struct pkey_table b)
{
	return a.count == b.count &&
	       (!a.count || !memcmp(a.keys, b.keys, a.count * sizeof(*a.keys)));
}

uint16_t pkey_entry(struct pkey_table table, uint16_t pkey)
{
	uint16_t entry = 0;

	for (unsigned i = 0; !same_partition(pkey, 0) && i < table.count; i++)
		if (same_partition(table.keys[i], pkey))
			entry |= table.keys[i];
	return entry;
}

void pkeys_without_gain(struct pkey_table planned, struct pkey_table held, uint16_t *keys)
{
	for (unsigned i = 0; i < planned.count; i++)
		keys[i] = same_partition(planned.keys[i], PKEY_DEFAULT)
				  ? planned.keys[i]
				  : MIN(planned.keys[i], pkey_entry(held, planned.keys[i]));
}

bool pkeys_talk_in(struct pkey_table a, struct pkey_table b, uint16_t pkey)
{
	uint16_t of_a = pkey_entry(a, pkey), of_b = pkey_entry(b, pkey);

	return of_a && of_b && ((of_a | of_b) & PKEY_FULL_MEMBER);
}

uint16_t pkeys_shared_partition(struct pkey_table a, struct pkey_table b)
{
	for (unsigned i = 0; i < a.count; i++)
		if (pkeys_talk_in(a, b, a.keys[i]))
			return a.keys[i] & ~PKEY_FULL_MEMBER;
	return 0;
}
