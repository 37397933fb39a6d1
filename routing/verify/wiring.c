#include "routing/verify/wiring.h"

#include "fabric/names.h"

#include <string.h>

static void label_components(struct wiring *wiring)
{
	uint32_t *queue = NEW_ARRAY(uint32_t, wiring->switch_count), head = 0, tail = 0;

	memset(wiring->component, 0xff, wiring->switch_count * sizeof(*wiring->component));
	for (uint32_t lowest = 0; lowest < wiring->switch_count; lowest++) {
		if (wiring->component[lowest] == NO_INDEX)
			wiring->component[queue[tail++] = lowest] = lowest;
		for (; head < tail; head++) {
			uint32_t end = wiring->first_egress[queue[head] + 1];

			for (uint32_t egress = wiring->first_egress[queue[head]]; egress < end;
			     egress++) {
				uint32_t next = wiring->leads_to[egress];

				if (next != NO_INDEX && wiring->component[next] == NO_INDEX)
					wiring->component[queue[tail++] = next] = lowest;
			}
		}
	}
	free(queue);
}

static void read_cables(struct wiring *wiring, uint32_t sw, const uint32_t *switch_by_port)
{
	const struct fabric *fabric = wiring->fabric;
	const struct node *node = switch_node(fabric, sw);
	uint32_t *leads_to = &wiring->leads_to[wiring->first_egress[sw]];
	bool has_hosts = false;

	leads_to[0] = NO_INDEX;
	FOR_EACH_PORT (port, fabric, node) {
		leads_to[port->number] =
			port->peer == NO_INDEX ? NO_INDEX : switch_by_port[port->peer];
		has_hosts |= port->peer != NO_INDEX && leads_to[port->number] == NO_INDEX;
	}
	if (has_hosts)
		wiring->senders[wiring->sender_count++] = sw;
}

struct wiring wiring_create(struct arena *arena, const struct fabric *fabric)
{
	uint32_t count = fabric->switches.count;
	SCRATCH uint32_t *switch_by_port = fabric_switch_by_port(fabric);
	struct wiring wiring = {
		.fabric = fabric,
		.switch_count = count,
		.first_egress = ARENA_NEW(arena, uint32_t, count + 1),
		.component = ARENA_NEW(arena, uint32_t, count),
		.senders = ARENA_NEW(arena, uint32_t, count),
		.owner = ARENA_NEW(arena, uint32_t, LID_UNICAST_MAX + 1),
	};

	for (uint32_t sw = 0; sw < count; sw++) {
		unsigned ports = switch_node(fabric, sw)->port_count + 1;

		wiring.first_egress[sw + 1] = wiring.egress_count += ports;
		wiring.wait_words = MAX(wiring.wait_words, howmany(ports, 64));
	}
	wiring.leads_to = ARENA_NEW(arena, uint32_t, wiring.egress_count);
	wiring.waits =
		arena_alloc(arena, wiring.egress_count, wiring.wait_words * sizeof(uint64_t));
	for (uint32_t sw = 0; sw < count; sw++)
		read_cables(&wiring, sw, switch_by_port);
	label_components(&wiring);
	return wiring;
}

const struct port *wiring_last_egress(const struct fabric *fabric, uint32_t end_port)
{
	const struct port *port = port_physical(fabric, fabric_port(fabric, end_port));

	if (port_node(fabric, port)->type != NODE_SWITCH)
		port = port_peer(fabric, port);
	return port && port_node(fabric, port)->type == NODE_SWITCH ? port : NULL;
}

static bool claim_lids(struct wiring *wiring, const struct port *port, struct error *error)
{
	const struct fabric *fabric = wiring->fabric;
	unsigned end = port->lid + (1u << port->lmc);

	if (!port->lid)
		return FAIL(error, "%s has no LID", port_label(fabric, port).text);
	if (end - 1 > LID_UNICAST_MAX)
		return FAIL(error, "%s has LID %u, which is not a unicast LID",
			    port_label(fabric, port).text, end - 1);
	for (unsigned lid = port->lid; lid < end; lid++) {
		if (wiring->owner[lid] != NO_INDEX)
			return FAIL(
				error, "LID %u is held by both %s and %s", lid,
				port_label(fabric, fabric_port(fabric, wiring->owner[lid])).text,
				port_label(fabric, port).text);
		wiring->owner[lid] = port_index(fabric, port);
	}
	return true;
}

bool wiring_index_lids(struct wiring *wiring, struct error *error)
{
	const struct fabric *fabric = wiring->fabric;
	const struct port *manager = fabric->manager_port == NO_INDEX
					     ? NULL
					     : wiring_last_egress(fabric, fabric->manager_port);

	wiring->manager_switch = manager ? port_node(fabric, manager)->switch_index : NO_INDEX;
	memset(wiring->owner, 0xff, (LID_UNICAST_MAX + 1) * sizeof(*wiring->owner));
	FOR_EACH_ENDPOINT (port, fabric)
		if ((!port->vport || (port->lid && port_owns_lid(fabric, port))) &&
		    !claim_lids(wiring, port, error))
			return false;
	return true;
}
