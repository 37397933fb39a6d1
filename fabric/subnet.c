#include "fabric/subnet.h"

#include "mad/wire/port_info.h"

#include <string.h>

static uint32_t *index_lids(const struct fabric *fabric, unsigned top_lid)
{
	size_t bytes = (top_lid + 1) * sizeof(uint32_t);
	uint32_t *port_by_lid = memset(xmalloc(bytes), 0xff, bytes);

	FOR_EACH_ENDPOINT (port, fabric)
		if (port->lid && port_owns_lid(fabric, port))
			for (unsigned lid = port->lid;
			     lid < port->lid + (1u << port->lmc) && lid <= top_lid; lid++)
				port_by_lid[lid] = port_index(fabric, port);
	return port_by_lid;
}

struct subnet *subnet_create(struct fabric *fabric, struct tables *tables,
			     const struct subnet_settings *settings)
{
	struct subnet *subnet = NEW(struct subnet);

	subnet->references = 1;
	subnet->fabric = fabric;
	subnet->tables = tables;
	subnet->settings = *settings;
	subnet->port_by_lid = index_lids(fabric, tables->top_lid);
	return subnet;
}

struct subnet *subnet_retain(struct subnet *subnet)
{
	subnet->references++;
	return subnet;
}

void subnet_release(struct subnet *subnet)
{
	if (!subnet || --subnet->references)
		return;
	fabric_destroy(subnet->fabric);
	tables_release(subnet->tables);
	free(subnet->port_by_lid);
	VEC_FREE(&subnet->doubts);
	free(subnet);
}

struct subnet *subnet_with_tables_of(struct fabric *fabric, const struct subnet *other)
{
	unsigned top = fabric_top_lid(fabric);
	struct tables *tables = tables_create(fabric->switches.count,
					      other ? MAX(top, other->tables->top_lid) : top);
	struct subnet_settings settings = { 0 };

	if (fabric->manager_port != NO_INDEX)
		settings.prefix = port_info_get(fabric_port(fabric, fabric->manager_port)->info,
						FIELD_PREFIX);
	for (uint32_t index = 0; other && index < fabric->switches.count; index++) {
		uint32_t row = fabric_find_switch(other->fabric, switch_node(fabric, index)->guid);

		if (row != NO_INDEX)
			tables_copy_row(tables, index, other->tables, row);
	}
	return subnet_create(fabric, tables, &settings);
}
