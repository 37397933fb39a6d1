/* A credit loop is a cycle of egress ports, each waiting for buffer space at the next. A
 * depth-first search finds a port that lies on one, and a breadth-first search the shortest cycle
 * through it, which is the easiest for a person to check. */
#include "fabric/names.h"
#include "routing/verify/wiring.h"

#include <string.h>

enum { NAMED_PORTS = 12 };
enum visit { UNSEEN, OPEN, CLOSED };

/* The next port that `egress` waits for, from port *cursor of the switch beyond, or NO_INDEX. */
static uint32_t next_wait(const struct wiring *wiring, uint32_t egress, uint16_t *cursor)
{
	const _Atomic uint64_t *words = &wiring->waits[(size_t)egress * wiring->wait_words];

	while (*cursor < wiring->wait_words * 64) {
		uint64_t bits = words[*cursor / 64] >> *cursor % 64;

		if (bits) {
			*cursor += __builtin_ctzll(bits);
			return wiring->first_egress[wiring->leads_to[egress]] + (*cursor)++;
		}
		*cursor = (*cursor / 64 + 1) * 64;
	}
	return NO_INDEX;
}

/* `starts` is NULL for every port. */
static uint32_t find_egress_on_cycle(const struct wiring *wiring, const index_vec *starts)
{
	SCRATCH_ARENA(scratch);
	uint8_t *visit = ARENA_NEW(&scratch, uint8_t, wiring->egress_count);
	uint16_t *cursor = ARENA_NEW(&scratch, uint16_t, wiring->egress_count);
	uint32_t *stack = ARENA_NEW(&scratch, uint32_t, wiring->egress_count);

	for (uint32_t i = 0; i < (starts ? starts->count : wiring->egress_count); i++) {
		uint32_t start = starts ? starts->items[i] : i, depth = 0;

		if (visit[start] == UNSEEN)
			visit[stack[depth++] = start] = OPEN;
		while (depth) {
			uint32_t egress = stack[depth - 1];
			uint32_t next = next_wait(wiring, egress, &cursor[egress]);

			if (next == NO_INDEX)
				visit[stack[--depth]] = CLOSED;
			else if (visit[next] == UNSEEN)
				visit[stack[depth++] = next] = OPEN;
			else if (visit[next] == OPEN)
				return next;
		}
	}
	return NO_INDEX;
}

/* The ports of the cycle, last first. */
static index_vec shortest_cycle(const struct wiring *wiring, uint32_t start)
{
	size_t bytes = wiring->egress_count * sizeof(uint32_t);
	SCRATCH uint32_t *before = memset(xmalloc(bytes), 0xff, bytes);
	SCRATCH index_vec queue = { 0 };
	index_vec cycle = { 0 };

	VEC_PUSH(&queue, start);
	for (size_t head = 0; before[start] == NO_INDEX; head++) {
		uint32_t egress = queue.items[head], next;

		for (uint16_t cursor = 0; (next = next_wait(wiring, egress, &cursor)) != NO_INDEX;)
			if (before[next] == NO_INDEX) {
				before[next] = egress;
				VEC_PUSH(&queue, next);
			}
	}
	uint32_t egress = start;
	do {
		egress = before[egress];
		VEC_PUSH(&cycle, egress);
	} while (egress != start);
	return cycle;
}

static void describe(const struct wiring *wiring, const index_vec *cycle, struct error *description)
{
	const struct fabric *fabric = wiring->fabric;
	uint32_t sw = wiring->leads_to[cycle->items[0]];

	error_set(description, "credit loop of %zu ports, each waiting for the next", cycle->count);
	for (size_t i = 0; i < MIN(cycle->count, NAMED_PORTS); i++) {
		uint32_t egress = cycle->items[cycle->count - 1 - i];
		const struct port *port = node_port(fabric, switch_node(fabric, sw),
						    egress - wiring->first_egress[sw]);

		error_set(description, "%s%s%s", description->text, i ? " -> " : ": ",
			  port_label(fabric, port).text);
		sw = wiring->leads_to[egress];
	}
	if (cycle->count > NAMED_PORTS)
		error_set(description, "%s -> %zu more", description->text,
			  cycle->count - NAMED_PORTS);
}

bool wiring_find_credit_loop(const struct wiring *wiring, struct error *description)
{
	uint32_t start = find_egress_on_cycle(wiring, NULL);

	if (start == NO_INDEX)
		return false;

	SCRATCH index_vec cycle = shortest_cycle(wiring, start);
	describe(wiring, &cycle, description);
	return true;
}

bool wiring_leads_to_credit_loop(const struct wiring *wiring, const index_vec *starts)
{
	return starts->count && find_egress_on_cycle(wiring, starts) != NO_INDEX;
}
