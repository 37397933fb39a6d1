/* The small tables that a port holds: partitions and QoS. Ports with equal tables share them. */
#pragma once

#include "fabric/fabric.h"

/* P_Keys by index, in host order. Entries past `count` are empty. */
struct pkey_table {
	const uint16_t *keys;
	unsigned count;
};

enum { SERVICE_LEVELS = 16, VL_DROP = 15, VLARB_ENTRIES = 64 };

struct vlarb_entry {
	uint8_t vl, weight; /* the weight is in units of 64 bytes; 0 skips the entry */
};

/* For packets that leave by the port, whichever port they came in by. */
struct qos_table {
	uint8_t sl_to_vl[SERVICE_LEVELS];
	struct vlarb_entry high[VLARB_ENTRIES], low[VLARB_ENTRIES];
	uint8_t high_limit;
};

/* What these return is valid until another table or name is added to the fabric. */
struct pkey_table port_pkeys(const struct fabric *fabric, const struct port *port);
/* NULL if the port has none. */
const struct qos_table *port_qos(const struct fabric *fabric, const struct port *port);

/* An empty table is still a table: unlike port->pkeys == 0, it is written to the port. */
void port_set_pkeys(struct fabric *fabric, struct port *port, const uint16_t *keys, unsigned count);
void port_set_qos(struct fabric *fabric, struct port *port, const struct qos_table *table);

/* How many P_Keys the port can hold. */
unsigned port_pkey_capacity(const struct fabric *fabric, const struct port *port);
/* The port's entry for a partition, the full one if it has both, or 0. Ignores bit 15 of `pkey`. */
uint16_t port_membership(const struct fabric *fabric, const struct port *port, uint16_t pkey);
/* Whether both are in the partition, and at least one as a full member. */
bool ports_can_talk_in(const struct fabric *fabric, const struct port *a, const struct port *b,
		       uint16_t pkey);
/* The first partition in a's table in which the two can talk, without bit 15, or 0. */
uint16_t ports_shared_partition(const struct fabric *fabric, const struct port *a,
				const struct port *b);
