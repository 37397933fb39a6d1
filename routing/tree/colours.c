/* Colours the upward cables. A plane is a connected component of what lies above a level, such as
 * one spine or one director. A cable's colour is the plane that it leads into, which of its pod's
 * switches in that plane it lands on, and which of several parallel cables it is. */
#include "routing/tree/tree.h"

/* A switch that can pass on less than this share of what its peers can is a bottleneck. Smaller
 * differences are not worth disturbing the pattern of colours for. */
#define BOTTLENECK 0.6f
#define LEAST_WORTH 0.001f

/* Fewer landings than this, for each that the best cabled child has, may be missing cables. */
#define SCATTERED 1.2f

static uint64_t pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* By plane: whether its children land on different ones of its switches in their pod, as edges do
 * on a director's boards. */
static void find_scattered(const struct tree *tree, uint32_t level, const uint32_t *plane,
			   bool *scattered)
{
	const struct graph *graph = tree->graph;
	SCRATCH uint32_t *widest = NEW_ARRAY(uint32_t, graph->switch_count);
	SCRATCH_MAP(cables);
	SCRATCH_MAP(parents);
	SCRATCH_MAP(landings);

	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		if (tree->level[sw] == level)
			FOR_EACH_WAY (c, tree, sw, UPWARDS) {
				uint32_t to = graph->channels[*c].to;

				if (map_count(&cables, pair(sw, to)))
					continue;

				uint32_t count = map_count(&parents, pair(sw, plane[to])) + 1;
				widest[plane[to]] = MAX(widest[plane[to]], count);
			}
	for (uint32_t sw = 0; sw < graph->switch_count; sw++)
		if (tree->level[sw] == level + 1 && tree_count_ways(tree, sw, DOWNWARDS)) {
			uint32_t count = map_count(&landings, pair(plane[sw], tree->pod[sw])) + 1;

			scattered[plane[sw]] |= (float)count > SCATTERED * (float)widest[plane[sw]];
		}
}

struct painter {
	uint32_t *plane, *landing; /* by switch */
	bool *scattered;	   /* by plane */
	uint32_t *nth;		   /* by channel: which of those with its landing it is */
	struct map usual;	   /* by switch and parallel cable: the nth that first led there */
};

/* Numbers a switch's cables with each landing. Into a scattered plane they get, where they can,
 * the numbers that other cables to the same switches have, so that a board sees few colours. */
static void number_cables(const struct tree *tree, struct painter *painter, uint32_t sw)
{
	const struct channel *channels = tree->graph->channels;
	SCRATCH_MAP(parallel);
	SCRATCH_MAP(cables);
	SCRATCH_MAP(taken);

	FOR_EACH_WAY (c, tree, sw, UPWARDS)
		map_count(&cables, painter->landing[channels[*c].to]);
	FOR_EACH_WAY (c, tree, sw, UPWARDS) {
		uint32_t to = channels[*c].to, landing = painter->landing[to];
		uint32_t nth = map_get(&painter->usual, pair(to, map_count(&parallel, to)));
		bool free =
			nth < map_get(&cables, landing) && !map_count(&taken, pair(landing, nth));

		painter->nth[*c] = free ? nth : NO_INDEX;
	}
	FOR_EACH_WAY (c, tree, sw, UPWARDS) {
		uint32_t to = channels[*c].to, *nth = &painter->nth[*c];
		uint64_t cable = pair(to, map_count(&parallel, pair(1, to)));

		if (*nth == NO_INDEX)
			for (*nth = 0; map_count(&taken, pair(painter->landing[to], *nth));)
				++*nth;
		if (!map_has(&painter->usual, cable))
			map_put(&painter->usual, cable, *nth);
	}
}

static void find_landings(const struct tree *tree, struct painter *painter, uint32_t level)
{
	SCRATCH_MAP(in_plane);
	SCRATCH_MAP(landings);

	for (uint32_t sw = 0; sw < tree->graph->switch_count; sw++) {
		uint32_t plane = painter->plane[sw];

		if (tree->level[sw] != level + 1)
			continue;

		uint32_t place = map_count(&in_plane, pair(plane, tree->pod[sw]));
		painter->landing[sw] =
			map_number(&landings, pair(plane, painter->scattered[plane] ? 0 : place));
	}
}

static void colour_level(const struct tree *tree, struct colouring *colouring, uint32_t level)
{
	SCRATCH_ARENA(scratch);
	const struct graph *graph = tree->graph;
	struct painter painter = {
		.plane = ARENA_NEW(&scratch, uint32_t, graph->switch_count),
		.landing = ARENA_NEW(&scratch, uint32_t, graph->switch_count),
		.scattered = ARENA_NEW(&scratch, bool, graph->switch_count),
		.nth = ARENA_NEW(&scratch, uint32_t, graph->channel_count),
	};
	SCRATCH_MAP(colours);

	tree_label_components(tree, level + 1, tree->levels, painter.plane);
	find_scattered(tree, level, painter.plane, painter.scattered);
	find_landings(tree, &painter, level);
	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		if (tree->level[sw] != level)
			continue;
		number_cables(tree, &painter, sw);
		FOR_EACH_WAY (c, tree, sw, UPWARDS) {
			colouring->landing[*c] = painter.landing[graph->channels[*c].to];
			colouring->colour[*c] =
				map_number(&colours, pair(colouring->landing[*c], painter.nth[*c]));
		}

		const uint32_t *first = &tree->first[sw * DIRECTIONS + UPWARDS];
		index_sort(colouring->in_order + first[0], first[1] - first[0], colouring->colour);
	}
	colouring->colours[level] = colours.count;
	map_free(&painter.usual);
}

/* How far a switch gets the traffic from below, for comparing it with others of its level: at the
 * top, the switches that it reaches; elsewhere, the share that it can pass on. */
static float usefulness(const struct tree *tree, uint32_t sw, bool meshed)
{
	float down = tree_capacity(tree, sw, DOWNWARDS), children = 0;

	if (tree->level[sw] + 1 < tree->levels || meshed) {
		float onward = tree_capacity(tree, sw, UPWARDS) + tree_capacity(tree, sw, SIDEWAYS);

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
