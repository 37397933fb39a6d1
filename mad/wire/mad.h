/* The header that every management datagram starts with, and the layout of SMPs. */
#pragma once

#include "base/bytes.h"
#include "base/util.h"

#include <infiniband/umad_sm.h>	   /* UMAD_SM_ATTR_*, struct umad_smp */
#include <infiniband/umad_types.h> /* UMAD_CLASS_*, UMAD_METHOD_*, UMAD_STATUS_* */

enum {
	MAD_BYTES = 256,
	MAD_HEADER_BYTES = 24,
	MAD_KEY_OFFSET = 24,  /* M_Key in an SMP, CC_Key in a congestion control MAD */
	MAD_DATA_OFFSET = 64, /* in SMPs, performance and congestion control MADs */
	SMP_DATA_BYTES = 64,
	SMP_MAX_HOPS = 63,
	LID_UNICAST_MAX = 0xbfff,
	LID_MULTICAST_FIRST = 0xc000,
	LID_PERMISSIVE = 0xffff,
	PKEY_FULL_MEMBER = 0x8000,
	PKEY_DEFAULT = 0x7fff,
};

#define QP1_QKEY 0x80010000u

/* Where a MAD goes to or came from. A reply is sent to its request's address, unchanged. */
struct mad_address {
	uint16_t lid;
	uint16_t pkey_index; /* into the local port's table */
	uint32_t qpn;
	uint8_t sl, path_bits;
	bool has_grh;
	uint8_t gid_index, hop_limit, traffic_class;
	uint32_t flow_label;
	uint8_t gid[16]; /* of the other side */
};

struct mad_header {
	uint8_t class, class_version;
	uint8_t method;	 /* with the response bit */
	uint16_t status; /* without a directed route's direction bit */
	uint64_t tid;
	uint16_t attribute;
	uint32_t modifier;
};

/* Both touch the first MAD_HEADER_BYTES only. */
struct mad_header mad_header_read(const uint8_t *mad);
void mad_header_write(uint8_t *mad, const struct mad_header *header);

/* Turns a request into its response in place: sets method and status, and the direction bit of a
 * directed route. The payload is left to the caller. */
void mad_make_response(uint8_t *mad, uint16_t status);

static inline bool mad_class_is_smp(uint8_t class)
{
	return class == UMAD_CLASS_SUBN_LID_ROUTED || class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

/* TrapRepress counts as a response, though it lacks the response bit. */
static inline bool mad_method_is_response(uint8_t method)
{
	return (method & UMAD_METHOD_RESP_MASK) || method == UMAD_METHOD_TRAP_REPRESS;
}

/* The ports by which an SMP leaves each node in turn. No hops is the local node. */
struct directed_route {
	uint8_t hops;
	uint8_t ports[SMP_MAX_HOPS];
};

/* Fills in the routing fields of an outgoing directed-route SMP, after mad_header_write. */
void smp_write_route(uint8_t *mad, const struct directed_route *route);
