#include "routing/multicast/planner.h"

#include "fabric/components.h"

enum { WORD_BITS = 64 };

/* Chooses the links that are not avoided or, with `avoided`, those that alone join two components.
 */
static void choose_links(const struct fabric *fabric, const bool *unwritable, bool avoided,
			 uint32_t *forest, bool *chosen)
{
	SCRATCH uint32_t *switch_by_port = fabric_switch_by_port(fabric);

	for (uint32_t from = 0; from < fabric->switches.count; from++)
		FOR_EACH_PORT (port, fabric, switch_node(fabric, from)) {
			uint32_t to =
				port->peer == NO_INDEX ? NO_INDEX : switch_by_port[port->peer];

			if (to == NO_INDEX || to <= from || avoided != (port->avoid != 0))
				continue;
			if (avoided && component_of(forest, from) == component_of(forest, to))
				continue;
			chosen[port_index(fabric, port)] = chosen[port->peer] = true;
			if (!unwritable[from] && !unwritable[to])
				components_join(forest, from, to);
		}
}

struct multicast_planner *multicast_planner_create(const struct fabric *fabric,
						   const struct map *stuck)
{
	struct multicast_planner *planner = NEW(struct multicast_planner);
	uint32_t count = fabric->switches.count;
	SCRATCH uint32_t *forest = index_sequence(count);
	SCRATCH bool *chosen = NEW_ARRAY(bool, fabric->ports.count);

	planner->unwritable = NEW_ARRAY(bool, count);
	planner->uncertain = NEW_ARRAY(bool, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct node *node = switch_node(fabric, i);

		planner->uncertain[i] = map_has(stuck, node->guid);
		planner->unwritable[i] =
			planner->uncertain[i] || node->silent || !fabric->switches.items[i].mft_cap;
	}
	choose_links(fabric, planner->unwritable, false, forest, chosen);
	choose_links(fabric, planner->unwritable, true, forest, chosen);
	graph_init(&planner->graph, fabric, chosen);
	return planner;
}

void multicast_planner_destroy(struct multicast_planner *planner)
{
	if (!planner)
		return;
	graph_free(&planner->graph);
	free(planner->unwritable);
	free(planner->uncertain);
	free(planner->distances);
	free(planner);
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

static bool widen(struct multicast_planner *planner, struct search *search, uint32_t from,
		  uint8_t distance)
{
	const uint64_t *before = search->reached + from * search->words;
	uint64_t *after = search->next + from * search->words;
	uint8_t *row = planner->distances + (size_t)from * planner->graph.switch_count;
	bool grew = false;

	FOR_EACH_LINK (link, &planner->graph, from) {
		const uint64_t *beyond = search->reached + link->to * search->words;

		set_bit(after, link->to);
		for (size_t word = 0; word < search->words && !planner->unwritable[link->to];
		     word++)
			after[word] |= beyond[word];
	}
	for (size_t word = 0; word < search->words; word++)
		for (uint64_t bits = after[word] & ~before[word]; bits; bits &= bits - 1) {
			row[word * WORD_BITS + __builtin_ctzll(bits)] = distance;
			grew = true;
		}
	return grew;
}

static void measure(struct multicast_planner *planner)
{
	SCRATCH_ARENA(scratch);
	size_t count = planner->graph.switch_count, words = howmany(count, WORD_BITS);
	struct search search = { words, ARENA_NEW(&scratch, uint64_t, count * words),
				 ARENA_NEW(&scratch, uint64_t, count * words) };
	bool grew = true;

	planner->distances = memset(xmalloc(count * count), FAR_AWAY, count * count);
	for (size_t i = 0; i < count; i++) {
		planner->distances[i * count + i] = 0;
		set_bit(search.next + i * words, i);
	}
	for (unsigned distance = 1; grew && distance < FAR_AWAY; distance++) {
		memcpy(search.reached, search.next, count * words * sizeof(uint64_t));
		grew = false;
		for (uint32_t from = 0; from < count; from++)
			grew |= widen(planner, &search, from, distance);
	}
}

const uint8_t *multicast_distances(struct multicast_planner *planner, uint32_t from)
{
	if (!planner->distances)
		measure(planner);
	return planner->distances + (size_t)from * planner->graph.switch_count;
}
