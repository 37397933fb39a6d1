/* What the engines route: one connected piece of a fabric, reduced to its switches, the cables
 * between them that routes may use, and the LIDs to deliver. Switches are numbered in order of
 * GUID, so tables do not depend on the order in which nodes were found. */
#pragma once

#include "routing/graph/hosts.h"

/* One direction of a cable. */
struct channel {
	uint32_t from, to;
	uint32_t reverse;
	float rate;   /* Gb/s */
	uint8_t port; /* of `from` */
};

struct host {
	uint32_t sw;
	float rate; /* Gb/s */
	uint16_t lid, lid_count;
	uint8_t port; /* of the switch */
};

struct graph {
	const struct fabric *fabric;
	struct tables *tables; /* of the whole fabric, which the engines fill in */

	double effort; /* its share of the work allowed for searching: its share of the switches */

	uint32_t switch_count, channel_count;
	uint32_t *fabric_switch; /* by switch: its index in the fabric */
	uint32_t *first_channel; /* by switch, and one past the last */
	struct channel *channels;
	uint8_t (*slot)[NO_ROUTE + 1]; /* by switch and port: its channel, counted from the first */

	VEC(struct host) hosts; /* in order of rank */
	uint32_t first_host[HOST_GROUPS + 1];
	uint32_t *senders; /* by switch: its hosts, without aggregation nodes */
	index_vec roots;   /* that the operator named */
};

typedef VEC(struct graph) graph_vec;

/* The pieces of the fabric, the one with most hosts first. A cable that is to be avoided is left
 * out unless that would cut something off. */
graph_vec graphs_create(const struct fabric *fabric, const struct routing_options *options,
			struct tables *tables);
void graphs_free(graph_vec *graphs);

/* `each` is the index of each channel that leaves the switch. */
#define FOR_EACH_CHANNEL(each, graph, sw)                  \
	for (uint32_t(each) = (graph)->first_channel[sw],  \
	    each##_end = (graph)->first_channel[(sw) + 1]; \
	     (each) < each##_end; (each)++)

static inline const struct node *graph_node(const struct graph *graph, uint32_t sw)
{
	return switch_node(graph->fabric, graph->fabric_switch[sw]);
}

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

/* Scoring takes as long as the whole fabric is large, so small pieces of one go without. */
static inline bool graph_is_worth_scoring(const struct graph *graph)
{
	return graph->effort >= 0.25;
}

/* Hosts below this rank carry load; the rest are aggregation nodes. */
static inline uint32_t graph_loaded_hosts(const struct graph *graph)
{
	return graph->first_host[HOSTS_AGGREGATION];
}

/* Breadth-first from the first `source_count` switches in `order`. Fills in the rest of `order`,
 * nearest first, and every switch's distance. */
void graph_search(const struct graph *graph, uint32_t *order, uint32_t source_count,
		  uint32_t *distance);

/* Writes one LID into every table. `next` is each switch's channel, and is not read for the
 * host's own switch. */
void graph_write_route(const struct graph *graph, const struct host *host, unsigned lid,
		       const uint32_t *next);
/* The same, with the route of another LID on that switch. */
void graph_copy_route(const struct graph *graph, const struct host *host, unsigned lid,
		      unsigned model_lid);

/* A copy of the graph's rows of the tables, to go back to. The caller frees it. */
uint8_t *graph_save_tables(const struct graph *graph);
void graph_restore_tables(const struct graph *graph, const uint8_t *saved);

/* Some consecutive ranks of hosts, listed switch by switch. */
struct hosts_by_switch {
	uint32_t *first; /* by switch, and one past the last: where its hosts start */
	uint32_t *ranks;
};

struct hosts_by_switch hosts_by_switch(const struct graph *graph, uint32_t first, uint32_t end);
void hosts_by_switch_free(struct hosts_by_switch *hosts);
