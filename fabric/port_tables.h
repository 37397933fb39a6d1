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

static inline bool same_partition(uint16_t a, uint16_t b)
{
	return !((a ^ b) & ~PKEY_FULL_MEMBER);
}

bool pkeys_equal(struct pkey_table a, struct pkey_table b);
/* Writes the planned table to `keys`, less what `held` lacks outside the default partition. */
void pkeys_without_gain(struct pkey_table planned, struct pkey_table held, uint16_t *keys);
/* The entry for a partition, the full one if it has both, or 0. Ignores bit 15 of `pkey`. */
uint16_t pkey_entry(struct pkey_table table, uint16_t pkey);
/* Whether both have the partition, and at least one as a full member. */
bool pkeys_talk_in(struct pkey_table a, struct pkey_table b, uint16_t pkey);
/* The first partition of `a` in which the two can talk, without bit 15, or 0. */
uint16_t pkeys_shared_partition(struct pkey_table a, struct pkey_table b);

/* The last three, for the tables of ports. */
static inline uint16_t port_membership(const struct fabric *fabric, const struct port *port,
				       uint16_t pkey)
{
	return pkey_entry(port_pkeys(fabric, port), pkey);
}

static inline bool ports_can_talk_in(const struct fabric *fabric, const struct port *a,
				     const struct port *b, uint16_t pkey)
{
	return pkeys_talk_in(port_pkeys(fabric, a), port_pkeys(fabric, b), pkey);
}

static inline uint16_t ports_shared_partition(const struct fabric *fabric, const struct port *a,
					      const struct port *b)
{
	return pkeys_shared_partition(port_pkeys(fabric, a), port_pkeys(fabric, b));
}
