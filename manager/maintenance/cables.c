#include "manager/maintenance/cables.h"

#include "base/text.h"
#include "fabric/components.h"

#include <inttypes.h>
#include <stdio.h>

struct spot_key spot_key(struct spot spot)
{
	struct spot_key key;

	snprintf(key.text, sizeof(key.text), spot.port ? "0x%016" PRIx64 ":%u" : "0x%016" PRIx64,
		 spot.guid, spot.port);
	return key;
}

bool spot_parse(const char *key, struct spot *spot)
{
	uint64_t port = 0;
	char *rest;

	if (strncasecmp(key, "0x", 2) != 0)
		return false;
	spot->guid = strtoull(key, &rest, 16);
	if (*rest && (*rest != ':' || !text_to_u64(rest + 1, &port) || !port || port > MAX_PORTS))
		return false;
	spot->port = port;
	return spot->guid != 0;
}

static const char *write_spot(UNUSED const struct record_field *field, const void *spot,
			      struct arena *arena)
{
	return arena_strdup(arena, spot_key(*(const struct spot *)spot).text);
}

static bool read_spot(UNUSED const struct record_field *field, const char *text, void *spot,
		      UNUSED struct arena *arena)
{
	return spot_parse(text, spot);
}

const struct field_type field_spot = { "a GUID or GUID:PORT", write_spot, read_spot };

struct spot spot_peer(const struct fabric *fabric, struct spot spot)
{
	uint32_t port = fabric_find_port(fabric, spot.guid, spot.port);
	const struct port *peer =
		port == NO_INDEX ? NULL : port_peer(fabric, fabric_port(fabric, port));

	return peer ? spot_of(fabric, peer) : (struct spot){ 0 };
}

/* The spot's ports are those from *first up to, but not including, the result. */
static uint32_t spot_ports(const struct fabric *fabric, struct spot spot, uint32_t *first)
{
	*first = fabric_find_port(fabric, spot.guid, spot.port);
	if (*first == NO_INDEX)
		return NO_INDEX;
	return *first + 1 +
	       (spot.port ? 0 : port_node(fabric, fabric_port(fabric, *first))->port_count);
}

static bool runs_jobs(const struct fabric *fabric, const struct port *port)
{
	return port_is_host(fabric, port) && !node_is_aggregation(port_node(fabric, port));
}

static void mark(struct fabric *fabric, struct spot spot, unsigned added, unsigned removed)
{
	for (uint32_t index, end = spot_ports(fabric, spot, &index); index < end; index++) {
		struct port *port = fabric_port(fabric, index), *peer = port_peer(fabric, port);

		if (peer) {
			port->avoid = (port->avoid | added) & ~removed;
			peer->avoid = (peer->avoid | added) & ~removed;
		}
	}
}

void spot_avoid(struct fabric *fabric, struct spot spot, enum port_avoidance reason)
{
	mark(fabric, spot, reason, 0);
}

void spot_allow(struct fabric *fabric, struct spot spot, enum port_avoidance reason)
{
	mark(fabric, spot, 0, reason);
}

static bool has_hosts(const struct fabric *fabric, const struct node *node)
{
	FOR_EACH_PORT (port, fabric, node)
		if (port->peer != NO_INDEX && runs_jobs(fabric, port_peer(fabric, port)))
			return true;
	return false;
}

/* A switch without hosts that nobody sends through still has routes for its own SMPs. */
static bool gets_traffic(const struct subnet *subnet, const struct node *node, unsigned lid,
			 unsigned depth)
{
	const struct fabric *fabric = subnet->fabric;

	if (has_hosts(fabric, node))
		return true;
	FOR_EACH_PORT (port, fabric, node) {
		uint32_t other = port_peer_switch(fabric, port);

		if (other != NO_INDEX && depth < PATH_MAX_CABLES &&
		    tables_port(subnet->tables, other, lid) == port_peer(fabric, port)->number &&
		    gets_traffic(subnet, switch_node(fabric, other), lid, depth + 1))
			return true;
	}
	return false;
}

static unsigned routes_out_of(const struct subnet *subnet, const struct port *port)
{
	const struct fabric *fabric = subnet->fabric;
	const struct node *node = port_node(fabric, port);
	unsigned count = 0;

	if (node->type != NODE_SWITCH)
		return 0;

	const uint8_t *row = tables_row(subnet->tables, node->switch_index);
	for (unsigned lid = 1; lid <= subnet->tables->top_lid; lid++)
		count += row[lid] == port->number && subnet->port_by_lid[lid] != NO_INDEX &&
			 runs_jobs(fabric, fabric_port(fabric, subnet->port_by_lid[lid])) &&
			 gets_traffic(subnet, node, lid, 0);
	return count;
}

unsigned spot_routes(const struct subnet *subnet, struct spot spot)
{
	const struct fabric *fabric = subnet->fabric;
	unsigned count = 0;

	for (uint32_t index, end = spot_ports(fabric, spot, &index); index < end; index++) {
		const struct port *port = fabric_port(fabric, index);

		if (port->peer != NO_INDEX)
			count += routes_out_of(subnet, port) +
				 routes_out_of(subnet, port_peer(fabric, port));
	}
	return count;
}

bool reached_without_drains(const struct fabric *fabric, uint32_t from, uint32_t to)
{
	SCRATCH uint32_t *components = fabric_components(fabric, AVOID_DRAINED);

	return components[from] ==
	       components[port_index(fabric, port_end(fabric, fabric_port(fabric, to)))];
}

/* The components without drained cables. *largest is the first of those with most hosts. */
static uint32_t *find_components(const struct fabric *fabric, uint32_t *largest)
{
	uint32_t *components = fabric_components(fabric, AVOID_DRAINED), most = 0;
	SCRATCH uint32_t *hosts = NEW_ARRAY(uint32_t, fabric->ports.count);

	*largest = NO_INDEX;
	for (uint32_t port = 0; port < fabric->ports.count; port++)
		hosts[components[port]] += runs_jobs(fabric, fabric_port(fabric, port));
	for (uint32_t port = 0; port < fabric->ports.count; port++)
		if (hosts[components[port]] > most && runs_jobs(fabric, fabric_port(fabric, port)))
			most = hosts[ *largest = components[port]];
	return components;
}

void drain_and_find_cut_off(struct fabric *fabric, struct spot spot, index_vec *hosts)
{
	uint32_t main_before, main_after, *before = find_components(fabric, &main_before);

	spot_avoid(fabric, spot, AVOID_DRAINED);

	SCRATCH uint32_t *after = find_components(fabric, &main_after);
	for (uint32_t port = 0; port < fabric->ports.count; port++)
		if (runs_jobs(fabric, fabric_port(fabric, port)) && before[port] == main_before &&
		    after[port] != main_after)
			VEC_PUSH(hosts, port);
	free(before);
}
