/* The shapes that recipes name, each drawn as a list of cables between named nodes. */
#pragma once

#include "base/random.h"
#include "fabric/topology/topology.h"

enum { SHAPE_MAX_SIZES = 5 };

struct sketch_node {
	char name[24];
	bool is_host;
	uint32_t port_count;
};

struct sketch_cable {
	uint32_t nodes[2]; /* a host is always the second */
};

/* Zeroed at first, but for the seed. */
struct sketch {
	struct random random;
	VEC(struct sketch_node) nodes; /* the first host, then in order of first cable */
	VEC(struct sketch_cable) cables;
	struct map switch_by_key;
	uint32_t hosts;
	bool too_many_ports; /* drawing has stopped */
};

struct shape {
	const char *name;
	unsigned required, optional;	    /* how many sizes; one that is left out is 0 */
	unsigned smallest[SHAPE_MAX_SIZES]; /* of each size */
	double (*count_nodes)(const unsigned *sizes); /* before anything is drawn */
	void (*draw)(struct sketch *sketch, const unsigned *sizes);
};

/* NULL if there is none of that name. */
const struct shape *shape_find(const char *name);
void sketch_draw(struct sketch *sketch, const struct shape *shape, const unsigned *sizes);
void sketch_free(struct sketch *sketch);
