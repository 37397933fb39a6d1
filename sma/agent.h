/* What the agents of one node share. Not for use outside this folder. */
#pragma once

#include "sma/sma.h"

enum {
	STATUS_OK = UMAD_STATUS_SUCCESS,
	STATUS_UNSUPPORTED = UMAD_STATUS_ATTR_NOT_SUPPORTED,
	STATUS_INVALID = UMAD_STATUS_INVALID_ATTR_VALUE,
};

/* A Get or a Set. Its handler leaves the attribute in `data` and returns the status. */
struct request {
	struct sma_node *node;
	unsigned port; /* that it came in by */
	uint16_t source_lid;
	struct mad_header header;
	bool is_set;
	bool hide_key; /* it may read, but did not know the key */
	uint8_t *mad, *data;
};

typedef uint16_t attribute_fn(struct request *request);

attribute_fn sma_port_info, sma_vendor_port_info, sma_switch_info, sma_guid_info, sma_pkey_table,
	sma_sl_to_vl_table, sma_vlarb_table, sma_linear_table, sma_multicast_table,
	sma_virtual_attribute;

/* NULL if the node has none for that attribute. */
const struct sma_answer *sma_recorded_answer(const struct sma_node *node,
					     const struct mad_header *header, bool any_modifier);
/* For what no other handler takes. `recorded` may be NULL. */
uint16_t sma_vendor_attribute(struct request *request, const struct sma_answer *recorded);

enum sma_verdict sma_congestion_agent(struct request *request);
enum sma_verdict sma_performance_agent(struct request *request);
void sma_congestion_free(struct sma_congestion_state *state);
void sma_virtualization_free(struct sma_virtualization *state);
void sma_virtual_link_lost(struct sma_node *node, unsigned port);
struct sma_table *sma_vport_pkeys(const struct sma_node *node, unsigned port, unsigned index);

/* The status for a request of the wrong version or method, or else STATUS_OK. */
uint16_t sma_check_header(const struct request *request, uint8_t class_version);
enum sma_verdict sma_answer(struct request *request, uint16_t status);
void sma_write_class_port_info(struct request *request, uint16_t capabilities);

/* `blank` is the value of bytes that were never written. */
void sma_table_read(const struct sma_table *table, size_t offset, void *bytes, size_t length,
		    uint8_t blank);
void sma_table_write(struct sma_table *table, size_t offset, const void *bytes, size_t length,
		     uint8_t blank);
/* Gets or sets a block of which `length` bytes exist. Returns whether that changed it. */
bool sma_table_access(struct request *request, struct sma_table *table, size_t block, size_t length,
		      uint8_t blank);
void sma_table_free(struct sma_table *table);
/* On a device with strict links. */
void sma_lose_qos(struct sma_node *node, unsigned port);

/* The masks of PortInfo for every width or speed up to that of a rate. */
uint8_t sma_widths_up_to(struct link_rate rate);
uint8_t sma_speeds_up_to(struct link_rate rate);
uint8_t sma_extended_speeds_up_to(struct link_rate rate);
uint8_t sma_width_bit(struct link_rate rate);
/* Applies the PortState and PortPhysicalState of a Set. Returns false if they are not allowed. */
bool sma_change_state(struct sma_node *node, unsigned port, unsigned state, unsigned physical);
void sma_tell_driver(struct sma_node *node, unsigned port, unsigned events);

/* Returns whether one of the node's traps had this transaction ID. */
bool sma_repress_trap(struct sma_node *node, uint64_t tid);
void sma_trap_bad_m_key(const struct request *request);
void sma_traps_free(struct sma_node *node);

static inline bool sma_is_end_port(const struct sma_node *node, unsigned port)
{
	return node->type != SMA_SWITCH || port == 0;
}

static inline bool sma_is_base_port0(const struct sma_node *node, unsigned port)
{
	return port == 0 && !node->abilities.enhanced_port0;
}

static inline bool sma_is_bare_port0(const struct sma_node *node, unsigned port)
{
	return port == 0 && node->abilities.bare_port0;
}

static inline uint8_t sma_vl_cap(const struct sma_node *node, unsigned port)
{
	return sma_is_bare_port0(node, port) ? VLS_1 : node->abilities.vl_cap;
}

static inline bool sma_lease_expired(const struct sma_node *node, usec_t lease_ends)
{
	return lease_ends && clock_now(node->clock) >= lease_ends;
}

/* Violation counters stop at their highest value. */
static inline void sma_count_violation(uint16_t *counter)
{
	*counter += *counter < UINT16_MAX;
}
