/* Takes virtual ports into the live model. They have the agent of their physical port. */
#include "sm/discovery/internal.h"

uint32_t absorb_virtual_arrival(struct sm *sm, uint32_t physical, uint16_t vport, uint64_t guid)
{
	uint32_t port = fabric_add_virtual_port(sm->live, physical, vport, guid);
	struct port_watch watch = { watch_of(sm, physical)->agent };

	if (port == sm->discovery->watches.count)
		VEC_PUSH(&sm->discovery->watches, watch);
	return port;
}

void absorb_virtual_departure(struct sm *sm, uint32_t port)
{
	fabric_remove_virtual_port(sm->live, port);
	discovery_announce(sm, true);
}

void absorb_virtual_port(struct sm *sm, uint32_t index, const struct virtual_port *shown,
			 uint8_t state, uint16_t lid, bool expected)
{
	struct port *port = live_port(sm, index);
	struct virtual_port *own = port_virtual(sm->live, port), now = *shown;
	bool matters = port->state != state || (now.own_lid && port->lid != lid) ||
		       now.own_lid != own->own_lid || now.lid_by_index != own->lid_by_index;

	if (matters || strcmp(now.description, own->description) != 0)
		sm->discovery->detail_generation++;
	if (!expected && (matters || strcmp(now.description, own->description) != 0))
		discovery_announce(sm, matters);
	now.port = own->port;
	now.next = own->next;
	*own = now;
	port->state = state;
	port->lid = lid_is_unicast(lid) ? lid : 0;
}

void absorb_virtual_pkeys(struct sm *sm, uint32_t port, struct pkey_table table)
{
	port_set_pkeys(sm->live, live_port(sm, port), table.keys, table.count);
}
