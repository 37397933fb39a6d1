/* What a unicast engine is given, and how it writes its routes.
 *
 * An engine routes one connected component at a time, as a graph of the links that routes may use.
 * Its switches are numbered in order of GUID, so tables do not depend on the order in which nodes
 * were found. */
#pragma once

#include "base/error.h"
#include "fabric/names.h"
#include "routing/graph/graph.h"

struct engine {
	const char *name;
	/* Fills in every LID of the graph at every switch of it, and says in `reason` what it
	 * found. If the graph does not suit it, it says why and returns false. */
	bool (*route)(const struct graph *graph, const struct routing_options *options,
		      struct error *reason);
};

typedef VEC(struct graph) graph_vec;

/* The components of the fabric, the one with most hosts first. A link that is to be avoided is left
 * out unless that would cut something off. */
graph_vec graphs_create(const struct fabric *fabric, const struct routing_options *options,
			struct tables *tables);
void graphs_free(graph_vec *graphs);

static inline uint8_t *graph_row(const struct graph *graph, uint32_t sw)
{
	return tables_row(graph->tables, graph->fabric_switch[sw]);
}

/* The channel that the tables give, for a LID of another switch. */
static inline uint32_t graph_next(const struct graph *graph, uint32_t sw, unsigned lid)
{
	return graph->first_channel[sw] + graph->slot[sw][graph_row(graph, sw)[lid]];
}

/* A switch's own LIDs, as if a host on port 0 had them. */
static inline struct host graph_own_lids(const struct graph *graph, uint32_t sw)
{
	const struct port *port = node_port(graph->fabric, graph_node(graph, sw), 0);

	return (struct host){ .sw = sw, .lid = port->lid, .lid_count = 1 << port->lmc };
}

/* Scoring takes as long as the whole fabric is large, so small components go without. */
static inline bool graph_is_worth_scoring(const struct graph *graph)
{
	return graph->effort >= 0.25;
}

/* Gives each switch a level that rises towards the operator's roots, from 0. Fills in `order` with
 * the switches from the roots down, and returns the number of levels. */
uint32_t graph_levels_below_roots(const struct graph *graph, uint32_t *order, uint32_t *level);

/* Writes one LID into every table. `next` is each switch's channel, and is not read for the
 * host's own switch. */
void graph_write_route(const struct graph *graph, const struct host *host, unsigned lid,
		       const uint32_t *next);
/* The same, with the route of another LID on that switch. */
void graph_copy_route(const struct graph *graph, const struct host *host, unsigned lid,
		      unsigned model_lid);

/* A copy of the tables, to go back to. The caller frees it. */
uint8_t *graph_save_tables(const struct graph *graph);
void graph_restore_tables(const struct graph *graph, const uint8_t *saved);
