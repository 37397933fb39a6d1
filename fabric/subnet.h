/* A whole subnet: a fabric with every setting and table. A plan makes one, apply brings the
 * hardware to it, and then it is published for the SA and for reports. Immutable, and shared
 * between threads by counting references. */
#pragma once

#include "fabric/tables.h"

/* Management keys. A secret of 0 means no M_Key. */
struct m_key_scheme {
	uint64_t secret;
	bool per_port; /* each port's key is derived from the secret and its GUID */
};

/* Settings that are the same throughout. Times are exponents: 4.096 us * 2^n. */
struct subnet_settings {
	uint64_t prefix;
	uint8_t subnet_timeout, switch_lifetime;
	uint8_t hoq_lifetime, host_hoq_lifetime; /* the latter on switch ports that face hosts */
	uint8_t vl_stall_count;
	struct m_key_scheme m_key;
	uint8_t m_key_protection;
	uint16_t m_key_lease; /* seconds */
};

struct subnet {
	atomic_uint references;
	struct fabric *fabric;
	struct tables *tables;
	struct subnet_settings settings;
	uint32_t *port_by_lid;	/* up to tables->top_lid */
	table_doubt_vec doubts; /* only in what the switches are found to hold */
};

/* Takes over the fabric and one reference to the tables. The caller holds the one reference. */
struct subnet *subnet_create(struct fabric *fabric, struct tables *tables,
			     const struct subnet_settings *settings);
/* Takes over an observed fabric. Its switches get the rows that they have in `other`, if given. */
struct subnet *subnet_with_tables_of(struct fabric *fabric, const struct subnet *other);
struct subnet *subnet_retain(struct subnet *subnet);
void subnet_release(struct subnet *subnet);

/* The endpoint that owns a LID, or NO_INDEX. */
static inline uint32_t subnet_port_by_lid(const struct subnet *subnet, unsigned lid)
{
	return lid <= subnet->tables->top_lid ? subnet->port_by_lid[lid] : NO_INDEX;
}
