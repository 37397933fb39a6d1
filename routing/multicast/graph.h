/* The switches of one fabric as multicast sees them: which cables a tree may use, and how far each
 * switch is from every other. */
#pragma once

#include "fabric/fabric.h"

enum { FAR_AWAY = UINT8_MAX };

struct multicast_link {
	uint32_t peer; /* a switch index */
	uint8_t port, peer_port;
};

struct multicast_graph {
	const struct fabric *fabric;
	uint32_t count; /* of switches */
	bool *frozen;	/* cannot be written to: may end a path, but carries no new one */
	bool *doubtful; /* frozen in the midst of a change, so that it may lack installed ports */
	bool *usable;	/* by port index */
	VEC(struct multicast_link) links;
	uint32_t *first_link; /* by switch index, and one past the last */
	uint8_t *distances;   /* count * count; NULL until someone asks */
};

/* The fabric must outlive the graph. `stuck` holds the GUIDs of switches that take no writes. */
struct multicast_graph *multicast_graph_create(const struct fabric *fabric,
					       const struct map *stuck);
void multicast_graph_destroy(struct multicast_graph *graph);

/* Cables from one switch to each of them, or FAR_AWAY. The first call works out all of them. */
const uint8_t *multicast_graph_distances(struct multicast_graph *graph, uint32_t from);

#define FOR_EACH_LINK(link, graph, from)                               \
	for (const struct multicast_link *(link) =                     \
		     (graph)->links.items + (graph)->first_link[from]; \
	     (link) < (graph)->links.items + (graph)->first_link[(from) + 1]; (link)++)
