#include "sa/capacity.h"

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

	capacity_limit(&capacity, fabric, port_physical(fabric, port));
	if (capacity.mbps == UINT32_MAX)
		capacity.mbps = link_nominal_mbps((struct link_rate){ 4, SPEED_SDR });
	return capacity;
}

struct capacity capacity_of_choice(struct capacity capacity, const struct qos_choice *choice)
{
	const struct qos_class *class = choice->class;

	if (class->mtu)
		capacity.mtu = MIN(capacity.mtu, class->mtu);
	if (class->rate_mbps)
		capacity.mbps = MIN(capacity.mbps, class->rate_mbps);
	if (choice->rate_mbps)
		capacity.mbps = MIN(capacity.mbps, choice->rate_mbps);
	return capacity;
}
