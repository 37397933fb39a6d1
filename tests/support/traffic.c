#include "tests/support/traffic.h"

struct census {
	unsigned crossing, lost;
};

static struct census take_census(const struct rig *rig, uint32_t watched)
{
	struct subnet *held = rig_snapshot(rig);
	const struct fabric *fabric = held->fabric;
	const struct port *named = fabric_port(rig->fabric, watched);
	uint32_t end = fabric_find_port(fabric, port_node(rig->fabric, named)->guid, named->number);
	struct census census = { 0 };
	struct path path;

	VEC_FOREACH (from, &fabric->ports)
		VEC_FOREACH (to, &fabric->ports) {
			if (!port_is_host(fabric, from))
				break;
			if (!port_is_host(fabric, to))
				continue;
			census.lost += !tables_walk(fabric, held->tables, port_index(fabric, from),
						    to->lid, &path);
			for (unsigned hop = 0; end != NO_INDEX && hop < path.count; hop++)
				census.crossing +=
					path.egress[hop] == end ||
					fabric_port(fabric, path.egress[hop])->peer == end;
		}
	subnet_release(held);
	return census;
}

unsigned traffic_routes_over(const struct rig *rig, uint32_t port)
{
	return take_census(rig, port).crossing;
}

unsigned traffic_lost_pairs(const struct rig *rig)
{
	return take_census(rig, 0).lost;
}
