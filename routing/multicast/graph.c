#include "routing/multicast/graph.h"

#include "fabric/components.h"

enum { WORD_BITS = 64 };

/* Marks the cables that are not avoided or, with `avoided`, those that alone join two islands. */
static void mark_cables(struct multicast_graph *graph, uint32_t *islands, bool avoided)
{
	const struct fabric *fabric = graph->fabric;

	for (uint32_t from = 0; from < graph->count; from++)
		FOR_EACH_PORT (port, fabric, switch_node(fabric, from)) {
			uint32_t to = port_peer_switch(fabric, port);

			if (to == NO_INDEX || to <= from || avoided != (port->avoid != 0))
				continue;
			if (avoided && component_of(islands, from) == component_of(islands, to))
				continue;
			graph->usable[port_index(fabric, port)] = graph->usable[port->peer] = true;
			if (!graph->frozen[from] && !graph->frozen[to])
				components_join(islands, from, to);
		}
}

static void list_links(struct multicast_graph *graph)
{
	const struct fabric *fabric = graph->fabric;

	VEC_RESERVE(&graph->links, 1);
	for (uint32_t from = 0; from < graph->count; from++) {
		FOR_EACH_PORT (port, fabric, switch_node(fabric, from))
			if (graph->usable[port_index(fabric, port)])
				VEC_PUSH(&graph->links,
					 (struct multicast_link){
						 port_peer_switch(fabric, port), port->number,
						 fabric_port(fabric, port->peer)->number });
		graph->first_link[from + 1] = graph->links.count;
	}
}

struct multicast_graph *multicast_graph_create(const struct fabric *fabric, const struct map *stuck)
{
	struct multicast_graph *graph = NEW(struct multicast_graph);
	uint32_t count = fabric->switches.count, *islands = index_sequence(count);

	*graph = (struct multicast_graph){
		.fabric = fabric,
		.count = count,
		.frozen = NEW_ARRAY(bool, count),
		.doubtful = NEW_ARRAY(bool, count),
		.usable = NEW_ARRAY(bool, fabric->ports.count),
		.first_link = NEW_ARRAY(uint32_t, count + 1),
	};
	for (uint32_t i = 0; i < count; i++) {
		const struct node *node = switch_node(fabric, i);

		graph->doubtful[i] = map_get(stuck, node->guid) != NO_INDEX;
		graph->frozen[i] =
			graph->doubtful[i] || node->silent || !fabric->switches.items[i].mft_cap;
	}
	mark_cables(graph, islands, false);
	mark_cables(graph, islands, true);
	list_links(graph);
	free(islands);
	return graph;
}

void multicast_graph_destroy(struct multicast_graph *graph)
{
	if (!graph)
		return;
	free(graph->frozen);
	free(graph->doubtful);
	free(graph->usable);
	VEC_FREE(&graph->links);
	free(graph->first_link);
	free(graph->distances);
	free(graph);
}

/* A search from all switches at once: each has the set of those within the distance so far. */
struct search {
	size_t words; /* in a set */
	uint64_t *reached, *next;
};

static void set_bit(uint64_t *set, uint32_t bit)
{
	set[bit / WORD_BITS] |= UINT64_C(1) << bit % WORD_BITS;
}

static bool widen(struct multicast_graph *graph, struct search *search, uint32_t from,
		  uint8_t distance)
{
	const uint64_t *before = search->reached + from * search->words;
	uint64_t *after = search->next + from * search->words;
	uint8_t *row = graph->distances + (size_t)from * graph->count;
	bool grew = false;

	FOR_EACH_LINK (link, graph, from) {
		const uint64_t *beyond = search->reached + link->peer * search->words;

		set_bit(after, link->peer);
		for (size_t word = 0; word < search->words && !graph->frozen[link->peer]; word++)
			after[word] |= beyond[word];
	}
	for (size_t word = 0; word < search->words; word++)
		for (uint64_t bits = after[word] & ~before[word]; bits; bits &= bits - 1) {
			row[word * WORD_BITS + __builtin_ctzll(bits)] = distance;
			grew = true;
		}
	return grew;
}

static void measure(struct multicast_graph *graph)
{
	size_t count = graph->count, words = howmany(count, WORD_BITS);
	struct search search = { words, NEW_ARRAY(uint64_t, count * words),
				 NEW_ARRAY(uint64_t, count * words) };
	bool grew = true;

	graph->distances = memset(xmalloc(count * count), FAR_AWAY, count * count);
	for (size_t i = 0; i < count; i++) {
		graph->distances[i * count + i] = 0;
		set_bit(search.next + i * words, i);
	}
	for (unsigned distance = 1; grew && distance < FAR_AWAY; distance++) {
		memcpy(search.reached, search.next, count * words * sizeof(uint64_t));
		grew = false;
		for (uint32_t from = 0; from < count; from++)
			grew |= widen(graph, &search, from, distance);
	}
	free(search.reached);
	free(search.next);
}

const uint8_t *multicast_graph_distances(struct multicast_graph *graph, uint32_t from)
{
	if (!graph->distances)
		measure(graph);
	return graph->distances + (size_t)from * graph->count;
}
