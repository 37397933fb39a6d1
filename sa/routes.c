#include "sa/routes.h"

#include "sa/ports.h"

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

/* Takes the trip out by a port. Returns the switch that it comes to, or NO_SWITCH at its end. */
static unsigned leave_by(struct route_map *map, struct trip *trip, uint32_t exit)
{
	struct hop *hop = &map->hops[exit];

	if (!hop->mtu)
		*hop = condense(map->subnet->fabric, fabric_port(map->subnet->fabric, exit));
	trip->dropped_sls |= hop->dropped_sls;
	trip->capacity.mtu = MIN(trip->capacity.mtu, hop->mtu);
	trip->capacity.mbps = MIN(trip->capacity.mbps, rate_code_mbps(hop->rate));
	trip->arrives = exit == trip->to->peer;
	return hop->next_switch;
}

static unsigned set_out(struct route_map *map, struct trip *trip)
{
	const struct fabric *fabric = map->subnet->fabric;

	trip->arrives = trip->from == trip->to;
	trip->dropped_sls = 0;
	trip->capacity = NO_LIMIT;
	if (trip->arrives)
		return NO_SWITCH;
	return trip->from->number ? leave_by(map, trip, port_index(fabric, trip->from))
				  : port_node(fabric, trip->from)->switch_index;
}

static unsigned cross(struct route_map *map, struct trip *trip, unsigned at, uint8_t number)
{
	struct switch_ports ports = map->switches[at];

	if (number && number <= ports.count)
		return leave_by(map, trip, ports.first + number);
	trip->arrives = !number && ports.first == port_index(map->subnet->fabric, trip->to);
	return NO_SWITCH;
}

void route_map_walk(struct route_map *map, struct trip trips[2])
{
	const struct tables *tables = map->subnet->tables;
	unsigned at[2] = { set_out(map, &trips[0]), set_out(map, &trips[1]) };

	/* Each ends at the switch where the other starts. */
	for (unsigned way = 0; way < 2; way++)
		if (at[!way] != NO_SWITCH)
			__builtin_prefetch(tables_row(tables, at[!way]) + trips[way].lid);
	for (unsigned hops = 0; hops < PATH_MAX_CABLES && (at[0] & at[1]) != NO_SWITCH; hops++) {
		uint8_t numbers[2];

		for (unsigned way = 0; way < 2; way++)
			numbers[way] = at[way] == NO_SWITCH
					       ? 0
					       : tables_port(tables, at[way], trips[way].lid);
		for (unsigned way = 0; way < 2; way++)
			if (at[way] != NO_SWITCH)
				at[way] = cross(map, &trips[way], at[way], numbers[way]);
	}
}
