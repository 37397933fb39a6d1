/* Service IDs, and the protocols that they stand for.
 *
 * The RDMA connection manager makes a service ID from a port space and an IP port, and puts it in
 * the path query. That is all that a subnet manager ever learns of who is about to talk. */
#pragma once

#include "base/util.h"

/* Each is followed by a 16-bit port. */
enum service_space {
	SERVICE_SPACE_SDP = 0x0001,
	SERVICE_SPACE_TCP = 0x0106,
	SERVICE_SPACE_UDP = 0x0111,
};

/* Protocols without a service ID of their own are told by other means: see qos_classify. */
enum protocol_mark {
	PROTOCOL_BY_PORT,
	PROTOCOL_ANY_PORT,   /* it owns its whole space */
	PROTOCOL_PORT_RANGE, /* it mostly uses those from ports[0] to ports[1], but owns none */
	PROTOCOL_IPOIB,
	PROTOCOL_SRP,
};

struct protocol {
	const char *name;
	enum protocol_mark mark;
	enum service_space space;
	uint16_t ports[2]; /* well-known; 0 where there are fewer */
};

/* Ends with a nameless one. */
extern const struct protocol protocols[];

/* Both give NULL if there is none. */
const struct protocol *protocol_named(const char *name);
const struct protocol *protocol_of_service(uint64_t service_id);

static inline uint64_t service_id_of(enum service_space space, uint16_t port)
{
	return (uint64_t)space << 16 | port;
}

/* Whether the ID is one of SDP's or of the connection manager's, and so ends in an IP port. */
static inline bool service_has_port(uint64_t service_id)
{
	return service_id >> 16 == SERVICE_SPACE_SDP || service_id >> 24 == 1;
}

/* Connected mode puts a QP's number after a prefix: 0x10 in Linux, and 0x01 in RFC 4755. */
static inline bool service_is_ipoib(uint64_t service_id)
{
	return service_id >> 24 == UINT64_C(0x10) << 32 || service_id >> 24 == UINT64_C(0x01) << 32;
}
