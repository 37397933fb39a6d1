/* The tree engine, for fat trees as they are really cabled.
 *
 * Every switch has a level, and a route goes up, along at most one cable sideways, and down. Each
 * host gets a down path: one way from the top to its leaf, by which its traffic arrives. Cables
 * that play the same part in different pods share a colour, and every sender climbs by the colours
 * of the destination's down path. Those are chosen so that hosts that are sent to at the same time,
 * from the same leaf or pod, differ in colour.
 *
 * Routes also obey an up/down ranking made from the levels. It forbids hardly any of them, and it
 * gives a loop-free route to all that the levels leave without one. */
#pragma once

#include "routing/updown/updown.h"

extern const struct engine tree_engine;

enum { TREE_MAX_LEVELS = 6 };

/* Where a channel leads. */
enum direction { UPWARDS, SIDEWAYS, DOWNWARDS, DIRECTIONS };

struct tree {
	const struct graph *graph;
	uint32_t levels;
	uint32_t *level;    /* by switch; 0 for a leaf */
	uint32_t *by_level; /* the switches, lowest first */
	uint32_t *pod;	    /* by switch: names all that it is joined to at its level and below */
	uint32_t *sorted;   /* each switch's channels, by direction */
	uint32_t *first;    /* by switch * DIRECTIONS + direction: where those start in `sorted` */
	struct ranking ranking;
};

/* `each` points at each channel that leaves the switch in that direction. */
#define FOR_EACH_WAY(each, tree, sw, direction)                                               \
	for (const uint32_t *(                                                                \
		     each) = &(tree)->sorted[(tree)->first[(sw)*DIRECTIONS + (direction)]],   \
		   *each##_end =                                                              \
			   &(tree)->sorted[(tree)->first[(sw)*DIRECTIONS + (direction) + 1]]; \
	     (each) < each##_end; (each)++)

static inline uint32_t tree_count_ways(const struct tree *tree, uint32_t sw,
				       enum direction direction)
{
	return tree->first[sw * DIRECTIONS + direction + 1] -
	       tree->first[sw * DIRECTIONS + direction];
}

/* Fails if the graph has no leaves and levels to speak of. */
bool tree_recognise(struct tree *tree, struct arena *arena, const struct graph *graph,
		    struct error *why_not);
/* Whether every two leaves with hosts are joined by a path up and down. */
bool tree_is_whole(const struct tree *tree, struct error *why_not);

/* Whether the pods are complete and the switches of each level alike, but for 3% of the
 * cables and hosts. Colours then load the cables of a level evenly and give each host a down path
 * of its own where there are enough, which leaves nothing for a search to find. */
bool tree_is_regular(const struct tree *tree);
/* What the cables of a switch carry in one direction, in Gb/s. */
float tree_capacity(const struct tree *tree, uint32_t sw, enum direction direction);

/* Each fills in the levels. `hosts` is by switch, and counts those that may make it a leaf. */
void tree_levels_from_hosts(struct tree *tree, const uint32_t *hosts);
void tree_levels_from_roots(struct tree *tree);

/* Labels the components of levels `low` to `high`, each by its lowest switch. Other switches get
 * NO_INDEX. Cables within level `high` do not count. */
void tree_label_components(const struct tree *tree, uint32_t low, uint32_t high, uint32_t *label);

struct down_path {
	uint32_t up[TREE_MAX_LEVELS]; /* by the level that it leaves: a channel, or NO_INDEX */
	uint32_t serial;	      /* counts the hosts that start alike, for taking turns */
};

struct colouring {
	uint32_t *colour;   /* by upward channel; numbered from 0 within each level */
	uint32_t *landing;  /* the same, but parallel cables are alike */
	uint32_t *in_order; /* like tree->sorted, but the ways up are in order of colour */
	float *worth;	    /* by channel: its rate, less if the switch beyond is a bottleneck */
	uint32_t colours[TREE_MAX_LEVELS];
};

struct colouring colouring_create(struct arena *arena, const struct tree *tree);

/* A switch's ways up in order of colour, round and round. It must have one. */
static inline uint32_t nth_way_up(const struct tree *tree, const struct colouring *colouring,
				  uint32_t sw, uint32_t nth)
{
	return colouring->in_order[tree->first[sw * DIRECTIONS + UPWARDS] +
				   nth % tree_count_ways(tree, sw, UPWARDS)];
}

/* Fills in down_paths[rank] for one group of hosts. */
void choose_down_paths(const struct tree *tree, const struct colouring *colouring,
		       enum host_role group, struct down_path *down_paths);
/* For a further LID of a host: a down path that leaves by other cables. */
struct down_path down_path_variant(const struct tree *tree, const struct colouring *colouring,
				   const struct down_path *down_path, uint32_t sw, unsigned offset);

/* Routes every LID, whether or not the tree is whole. */
void tree_route(const struct tree *tree);
