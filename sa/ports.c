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
