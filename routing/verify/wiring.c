#include "routing/verify/wiring.h"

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

static void read_cables(struct wiring *wiring, uint32_t sw)
{
	const struct fabric *fabric = wiring->fabric;
	const struct node *node = switch_node(fabric, sw);
	uint32_t *leads_to = &wiring->leads_to[wiring->first_egress[sw]];
	bool has_hosts = false;

	leads_to[0] = NO_INDEX;
	FOR_EACH_PORT (port, fabric, node) {
		leads_to[port->number] = port_peer_switch(fabric, port);
		has_hosts |= port->peer != NO_INDEX && leads_to[port->number] == NO_INDEX;
	}
	if (has_hosts)
		wiring->senders[wiring->sender_count++] = sw;
}

struct wiring wiring_create(struct arena *arena, const struct fabric *fabric)
{
	uint32_t count = fabric->switches.count;
	struct wiring wiring = {
		.fabric = fabric,
		.switch_count = count,
		.first_egress = ARENA_NEW(arena, uint32_t, count + 1),
		.component = ARENA_NEW(arena, uint32_t, count),
		.senders = ARENA_NEW(arena, uint32_t, count),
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
		read_cables(&wiring, sw);
	label_components(&wiring);
	return wiring;
}
