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

	if (port && port->vport)
		return port->lid ? port : NULL;
	return port && port_with_lid(subnet, port->lid) == port ? port : NULL;
}

unsigned endpoint_places(const struct subnet *subnet)
{
	return subnet->tables->top_lid + 1 + subnet->fabric->virtuals.count;
}

const struct port *endpoint_at(const struct subnet *subnet, unsigned place)
{
	const struct fabric *fabric = subnet->fabric;
	const struct port *port = port_with_lid(subnet, place);

	if (place <= subnet->tables->top_lid)
		return port && port->lid == place ? port : NULL;
	port = fabric_port(fabric,
			   fabric->virtuals.items[place - subnet->tables->top_lid - 1].port);
	return port->lid && !port_owns_lid(fabric, port) ? port : NULL;
}

const struct port *port_known_as(const struct sa *sa, const struct subnet *subnet, uint64_t guid)
{
	const struct port *port = port_with_guid(subnet, guid);
	uint32_t owner = port ? NO_INDEX : map_get(&sa->registrant_by_alias, guid);

	return owner == NO_INDEX ? port
				 : port_with_guid(subnet, sa->registrants.items[owner]->guid);
}

const struct port *port_at_address(const struct sa *sa, const struct mad_address *address)
{
	const struct fabric *fabric = sa->subnet->fabric;
	const struct port *owner = port_with_lid(sa->subnet, address->lid);

	if (!owner || !address->has_grh || !sa->policy->virtual_ports.enabled)
		return owner;

	/* A function that is refused, or not planned yet, must not pass for its host. */
	const struct port *named = port_known_as(sa, sa->subnet, gid_read(address->gid).guid);
	if (named && named->vport)
		return port_physical(fabric, named) == port_physical(fabric, owner) ? named : NULL;
	return named == owner ? owner : NULL;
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
