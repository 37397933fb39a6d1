#include "sa/routes.h"

enum { NO_SWITCH = UINT16_MAX }; /* there are fewer switches than LIDs */

/* Leaving by one port. */
struct hop {
	uint16_t next_switch, dropped_sls;
	uint8_t mtu, rate; /* codes; 0 until the hop is first taken */
};

struct switch_ports {
	uint32_t first, count;
};

struct route_map {
	unsigned references;
	struct subnet *subnet;
	struct hop *hops; /* by port index */
	struct switch_ports *switches;
};

struct route_map *route_map_create(struct subnet *subnet)
{
	const struct fabric *fabric = subnet->fabric;
	struct route_map *map = NEW(struct route_map);

	*map = (struct route_map){ 1, subnet_retain(subnet),
				   NEW_ARRAY(struct hop, fabric->ports.count),
				   NEW_ARRAY(struct switch_ports, fabric->switches.count) };
	for (uint32_t i = 0; i < fabric->switches.count; i++)
		map->switches[i] = (struct switch_ports){ switch_node(fabric, i)->first_port,
							  switch_node(fabric, i)->port_count };
	return map;
}

struct route_map *route_map_retain(struct route_map *map)
{
	map->references++;
	return map;
}

void route_map_release(struct route_map *map)
{
	if (!map || --map->references)
		return;
	subnet_release(map->subnet);
	free(map->hops);
	free(map->switches);
	free(map);
}

static struct hop condense(const struct fabric *fabric, const struct port *port)
{
	const struct qos_table *table = port_qos(fabric, port);
	struct capacity capacity = NO_LIMIT;

	capacity_limit(&capacity, fabric, port);

	struct hop hop = {
		.next_switch = MIN(port_peer_switch(fabric, port), NO_SWITCH),
		.mtu = capacity.mtu,
		.rate = rate_code_at_most(capacity.mbps, RATE_CODE_HIGHEST),
	};
	for (unsigned sl = 0; table && sl < SERVICE_LEVELS; sl++)
		hop.dropped_sls |= (table->sl_to_vl[sl] == VL_DROP) << sl;
	return hop;
}

/* Leaves by a port. Returns the switch that it comes to, or NO_SWITCH at its end. */
static unsigned leave_by(struct route_map *map, struct one_way *way, uint32_t egress)
{
	struct hop *hop = &map->hops[egress];

	if (!hop->mtu)
		*hop = condense(map->subnet->fabric, fabric_port(map->subnet->fabric, egress));
	way->dropped_sls |= hop->dropped_sls;
	way->capacity.mtu = MIN(way->capacity.mtu, hop->mtu);
	way->capacity.mbps = MIN(way->capacity.mbps, rate_code_mbps(hop->rate));
	way->arrives = egress == way->to->peer;
	return hop->next_switch;
}

static unsigned set_out(struct route_map *map, struct one_way *way)
{
	const struct fabric *fabric = map->subnet->fabric;

	way->arrives = way->from == way->to;
	way->dropped_sls = 0;
	way->capacity = NO_LIMIT;
	if (way->arrives)
		return NO_SWITCH;
	return way->from->number ? leave_by(map, way, port_index(fabric, way->from))
				 : port_node(fabric, way->from)->switch_index;
}

static unsigned cross(struct route_map *map, struct one_way *way, unsigned at, uint8_t number)
{
	struct switch_ports ports = map->switches[at];

	if (number && number <= ports.count)
		return leave_by(map, way, ports.first + number);
	way->arrives = !number && ports.first == port_index(map->subnet->fabric, way->to);
	return NO_SWITCH;
}

void route_map_walk(struct route_map *map, struct one_way ways[2])
{
	const struct tables *tables = map->subnet->tables;
	unsigned at[2] = { set_out(map, &ways[0]), set_out(map, &ways[1]) };

	/* Each ends at the switch where the other starts. */
	for (unsigned i = 0; i < 2; i++)
		if (at[!i] != NO_SWITCH)
			__builtin_prefetch(tables_row(tables, at[!i]) + ways[i].lid);
	for (unsigned hops = 0; hops < PATH_MAX_CABLES && (at[0] & at[1]) != NO_SWITCH; hops++) {
		uint8_t numbers[2];

		for (unsigned i = 0; i < 2; i++)
			numbers[i] =
				at[i] == NO_SWITCH ? 0 : tables_port(tables, at[i], ways[i].lid);
		for (unsigned i = 0; i < 2; i++)
			if (at[i] != NO_SWITCH)
				at[i] = cross(map, &ways[i], at[i], numbers[i]);
	}
}
