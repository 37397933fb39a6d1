#include "sa/ports.h"

const struct port *port_with_lid(const struct subnet *subnet, unsigned lid)
{
	uint32_t index = subnet_port_by_lid(subnet, lid);

	return index == NO_INDEX ? NULL : fabric_port(subnet->fabric, index);
}

const struct port *port_with_guid(const struct subnet *subnet, uint64_t guid)
{
	uint32_t index = fabric_find_end_port(subnet->fabric, guid);
	const struct port *port = index == NO_INDEX ? NULL : fabric_port(subnet->fabric, index);

	return port && port_with_lid(subnet, port->lid) == port ? port : NULL;
}

const struct port *port_known_as(const struct sa *sa, const struct subnet *subnet, uint64_t guid)
{
	const struct port *port = port_with_guid(subnet, guid);
	uint32_t owner = port ? NO_INDEX : map_get(&sa->registrant_by_alias, guid);

	return owner == NO_INDEX ? port
				 : port_with_guid(subnet, sa->registrants.items[owner]->guid);
}

bool gid_is_local(const struct subnet *subnet, struct gid gid)
{
	return gid.prefix == subnet->settings.prefix || gid.prefix == LINK_LOCAL_PREFIX;
}

const struct port *port_with_gid(const struct sa *sa, const struct subnet *subnet, struct gid gid)
{
	return gid_is_local(subnet, gid) ? port_known_as(sa, subnet, gid.guid) : NULL;
}

struct pkey_table effective_pkeys(const struct fabric *fabric, const struct port *port)
{
	static const uint16_t factory[] = { PKEY_DEFAULT | PKEY_FULL_MEMBER };

	return port->pkeys ? port_pkeys(fabric, port) : (struct pkey_table){ factory, 1 };
}

void capacity_limit(struct capacity *capacity, const struct fabric *fabric, const struct port *port)
{
	uint8_t mtu = port->mtu && port->number ? MIN(port->mtu, port->mtu_cap) : port->mtu_cap;
	uint32_t mbps = link_nominal_mbps(port->rate);

	/* A base port 0 has no link, and what it says of one means nothing. */
	if (!port->number &&
	    !fabric->switches.items[port_node(fabric, port)->switch_index].enhanced_port0)
		mbps = 0;
	if (mtu)
		capacity->mtu = MIN(capacity->mtu, mtu);
	if (mbps)
		capacity->mbps = MIN(capacity->mbps, mbps);
}

struct capacity port_capacity(const struct fabric *fabric, const struct port *port)
{
	struct capacity capacity = NO_LIMIT;

	capacity_limit(&capacity, fabric, port);
	if (capacity.mbps == UINT32_MAX)
		capacity.mbps = link_nominal_mbps((struct link_rate){ 4, SPEED_SDR });
	return capacity;
}

struct capacity capacity_of_class(struct capacity capacity, const struct qos_class *class)
{
	return (struct capacity){
		class->mtu ? MIN(capacity.mtu, class->mtu) : capacity.mtu,
		class->rate_mbps ? MIN(capacity.mbps, class->rate_mbps) : capacity.mbps,
	};
}
