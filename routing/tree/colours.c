/* Colours the upward cables. A plane is a connected component of what lies above a level, such as
 * one spine or one director. A cable's colour is the plane that it leads into, which of its pod's
 * switches in that plane it lands on, and which of several parallel cables it is. */
#include "routing/tree/tree.h"

/* A switch that can pass on less than this share of what its peers can is a bottleneck. Smaller
 * differences are not worth disturbing the pattern of colours for. */
#define BOTTLENECK 0.6f
#define LEAST_WORTH 0.001f

static uint64_t pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

static void colour_level(const struct tree *tree, struct colouring *colouring, uint32_t level)
{
	SCRATCH_ARENA(scratch);
	const struct graph *graph = tree->graph;
	uint32_t *plane = ARENA_NEW(&scratch, uint32_t, graph->switch_count);
	uint32_t *landing = ARENA_NEW(&scratch, uint32_t, graph->switch_count);
	SCRATCH_MAP(in_plane);
	SCRATCH_MAP(parallel);
	SCRATCH_MAP(landings);
	SCRATCH_MAP(colours);

	tree_label_components(tree, level + 1, tree->levels, plane);
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		if (tree->level[sw] == level + 1)
			landing[sw] = map_number(
				&landings,
				pair(plane[sw],
				     map_count(&in_plane, pair(plane[sw], tree->pod[sw]))));
	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		if (tree->level[sw] != level)
			continue;
		FOR_EACH_WAY (c, tree, sw, UPWARDS) {
			uint32_t to = graph->channels[*c].to;

			colouring->landing[*c] = landing[to];
			colouring->colour[*c] = map_number(
				&colours, pair(landing[to], map_count(&parallel, pair(sw, to))));
		}

		const uint32_t *first = &tree->first[sw * DIRECTIONS + UPWARDS];
		index_sort(colouring->in_order + first[0], first[1] - first[0], colouring->colour);
	}
	colouring->colours[level] = colours.count;
}

static float capacity(const struct tree *tree, uint32_t sw, enum direction direction)
{
	float sum = 0;

	FOR_EACH_WAY (c, tree, sw, direction)
		sum += tree->graph->channels[*c].rate;
	return sum;
}

/* How far a switch gets the traffic from below, for comparing it with others of its level: at the
 * top, the switches that it reaches; elsewhere, the share that it can pass on. */
static float usefulness(const struct tree *tree, uint32_t sw, bool meshed)
{
	float down = capacity(tree, sw, DOWNWARDS), children = 0;

	if (tree->level[sw] + 1 < tree->levels || meshed) {
		float onward = capacity(tree, sw, UPWARDS) + capacity(tree, sw, SIDEWAYS);

		return onward < down ? onward / down : 1;
	}
	FOR_EACH_WAY (c, tree, sw, DOWNWARDS) {
		const uint32_t *earlier = &tree->sorted[tree->first[sw * DIRECTIONS + DOWNWARDS]];

		while (tree->graph->channels[*earlier].to != tree->graph->channels[*c].to)
			earlier++;
		children += earlier == c ? 1 : 0;
	}
	return children;
}

/* Whether pods meet only sideways, as in a dragonfly+. */
static bool top_is_meshed(const struct tree *tree)
{
	uint32_t top = tree->by_level[tree->graph->switch_count - 1];

	for (uint32_t sw = 0; sw < tree->graph->switch_count; sw++)
		if (tree->level[sw] == tree->level[top] && tree->pod[sw] != tree->pod[top])
			return true;
	return false;
}

static void weigh_ways_up(const struct tree *tree, uint32_t sw, const float *useful, float *worth)
{
	const struct channel *channels = tree->graph->channels;
	float best = 0;

	FOR_EACH_WAY (c, tree, sw, UPWARDS)
		best = MAX(best, useful[channels[*c].to]);
	FOR_EACH_WAY (c, tree, sw, UPWARDS)
		if (useful[channels[*c].to] < BOTTLENECK * best)
			worth[*c] = MAX(LEAST_WORTH, worth[*c] * useful[channels[*c].to] / best);
}

struct colouring colouring_create(struct arena *arena, const struct tree *tree)
{
	const struct graph *graph = tree->graph;
	struct colouring colouring = {
		.colour = ARENA_NEW(arena, uint32_t, graph->channel_count),
		.landing = ARENA_NEW(arena, uint32_t, graph->channel_count),
		.in_order =
			arena_memdup(arena, tree->sorted, graph->channel_count * sizeof(uint32_t)),
		.worth = ARENA_NEW(arena, float, graph->channel_count),
	};
	float *useful = ARENA_NEW(arena, float, graph->switch_count);
	bool meshed = top_is_meshed(tree);

	for (uint32_t level = 0; level + 1 < tree->levels; level++)
		colour_level(tree, &colouring, level);
	for (uint32_t c = 0; c < graph->channel_count; c++)
		colouring.worth[c] = graph->channels[c].rate;
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		useful[sw] = usefulness(tree, sw, meshed);
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		weigh_ways_up(tree, sw, useful, colouring.worth);
	return colouring;
}
