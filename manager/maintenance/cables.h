/* Cables as damping and maintenance see them: remembered by one end, and judged by who
 * needs them. */
#pragma once

#include "fabric/subnet.h"
#include "store/section.h"

/* A port, or with port 0 a whole node, in terms that outlast a fabric. */
struct spot {
	uint64_t guid;
	uint8_t port;
};

/* As the key of a record: "0x0002c90200000020:5", or the GUID alone. */
struct spot_key {
	char text[24];
};

struct spot_key spot_key(struct spot spot);
bool spot_parse(const char *key, struct spot *spot);
extern const struct field_type field_spot;

static inline struct spot spot_of(const struct fabric *fabric, const struct port *port)
{
	return (struct spot){ port_node(fabric, port)->guid, port->number };
}

static inline bool spot_equals(struct spot a, struct spot b)
{
	return a.guid == b.guid && a.port == b.port;
}

/* The other end of the spot's cable; of GUID 0 if there is none. */
struct spot spot_peer(const struct fabric *fabric, struct spot spot);
/* Marks both ends of the spot's cable, or of all its node's cables, if the fabric has them. */
void spot_avoid(struct fabric *fabric, struct spot spot, enum port_avoidance reason);
void spot_allow(struct fabric *fabric, struct spot spot, enum port_avoidance reason);
/* The entries of forwarding tables that send hosts' traffic to other hosts over those cables. */
unsigned spot_routes(const struct subnet *subnet, struct spot spot);

/* Whether an end port has a way to a port's node without a drained cable. */
bool reached_without_drains(const struct fabric *fabric, uint32_t from, uint32_t to);
/* Drains the spot in `fabric`, and appends the host ports that this parts from most of
 * the others. */
void drain_and_find_cut_off(struct fabric *fabric, struct spot spot, index_vec *hosts);
