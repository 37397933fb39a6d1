/* The switch graph, on which the engines, repair, multicast and the score all work.
 *
 * Its edges are channels. A channel is named by the egress port that sends into it, and those of
 * one switch lie side by side in order of port. A graph is made in one of two ways:
 *  - of every port, numbered as in the fabric, so that a table entry selects a channel at once and
 *    a lost link changes no number;
 *  - of chosen inter-switch links only, so that a search meets nothing else.
 * Hosts by rank and destinations by LID cost time, and are added by those who need them. Once made,
 * a graph does not change, and any thread may read it. The fabric must outlive it. */
#pragma once

#include "base/arena.h"
#include "routing/graph/hosts.h"

struct channel {
	uint32_t from, to; /* switches; `to` is NO_INDEX unless a cable leads to another one */
	uint32_t reverse;
	float rate;   /* Gb/s; 0 for port 0 */
	uint8_t port; /* of `from` */
	bool avoided;
};

struct host {
	uint32_t sw;
	float rate; /* Gb/s */
	uint16_t lid, lid_count;
	uint8_t port; /* of the switch */
};

struct graph {
	const struct fabric *fabric;
	uint32_t switch_count, channel_count;
	uint32_t *fabric_switch; /* by switch: its index in the fabric */
	uint32_t *first_channel; /* by switch, and one past the last */
	struct channel *channels;
	uint8_t (*slot)[NO_ROUTE + 1]; /* of chosen links, by switch and port: the channel, counted
					  from the first */
	unsigned most_ports;
	uint32_t *job_hosts; /* by switch: the hosts that were added, without aggregation nodes */
	struct arena arena;

	/* By graph_add_host. */
	VEC(struct host) hosts; /* in order of rank */
	uint32_t first_host[HOST_GROUPS + 1];

	/* By graph_init_with_lids (lids.h). */
	uint16_t top_lid, manager_lid;	  /* the latter is 0 if unknown */
	struct destination *destinations; /* by LID */
	uint32_t host_lids;
	uint32_t *senders, sender_count; /* the switches with hosts */
	bool *is_sender, *is_silent;	 /* by switch */
	bool *is_exit;			 /* by channel: Active, with its far end unknown */
	index_vec exits;
	bool *is_dormant, has_dormant;	      /* by channel: its link is up, but not Active yet */
	uint32_t *mbps;			      /* by channel */
	uint32_t *component, component_count; /* by switch, as they are without the avoided links */
	uint16_t *crossings; /* by pair of components: the fewest avoided links between */

	/* By graphs_create (engine.h). */
	struct tables *tables; /* of the whole fabric, which the engines fill in */
	double effort; /* its share of the work allowed for searching: its share of the switches */
	index_vec roots; /* that the operator named */
};

/* Of all switches. `chosen` is by port index, with both ends of a link; NULL takes every port. */
void graph_init(struct graph *graph, const struct fabric *fabric, const bool *chosen);
/* Of some switches, which no chosen link may leave. `number` gives each its place in `switches`. */
void graph_init_part(struct graph *graph, const struct fabric *fabric, const bool *chosen,
		     const index_vec *switches, const uint32_t *number);
/* Hosts are added in order of rank. */
void graph_add_host(struct graph *graph, uint32_t sw, const struct port *port,
		    enum host_role group);
void graph_free(struct graph *graph);

/* `each` is the index of each channel that leaves the switch. */
#define FOR_EACH_CHANNEL(each, graph, sw)                  \
	for (uint32_t(each) = (graph)->first_channel[sw],  \
	    each##_end = (graph)->first_channel[(sw) + 1]; \
	     (each) < each##_end; (each)++)

/* `each` points at those of them that lead to another switch. */
#define FOR_EACH_LINK(each, graph, sw)                                                      \
	for (const struct channel *(each) = (graph)->channels + (graph)->first_channel[sw]; \
	     (each) < (graph)->channels + (graph)->first_channel[(sw) + 1]; (each)++)       \
		if ((each)->to != NO_INDEX)

static inline const struct node *graph_node(const struct graph *graph, uint32_t sw)
{
	return switch_node(graph->fabric, graph->fabric_switch[sw]);
}

/* In a graph of every port: the channel that a table entry selects, or NO_INDEX if no other switch
 * lies that way. */
static inline uint32_t graph_egress(const struct graph *graph, uint32_t sw, uint8_t port)
{
	uint32_t channel = graph->first_channel[sw] + port;

	return channel < graph->first_channel[sw + 1] && graph->channels[channel].to != NO_INDEX
		       ? channel
		       : NO_INDEX;
}

/* Hosts below this rank carry load; the rest are aggregation nodes. */
static inline uint32_t graph_loaded_hosts(const struct graph *graph)
{
	return graph->first_host[HOSTS_AGGREGATION];
}

/* Breadth-first from the first `source_count` switches in `order`. Fills in the rest of `order`,
 * nearest first, and every switch's distance, or NO_INDEX. */
void graph_search(const struct graph *graph, uint32_t *order, uint32_t source_count,
		  uint32_t *distance);

/* Some consecutive ranks of hosts, listed switch by switch. */
struct hosts_by_switch {
	uint32_t *first; /* by switch, and one past the last: where its hosts start */
	uint32_t *ranks;
};

struct hosts_by_switch hosts_by_switch(struct arena *arena, const struct graph *graph,
				       uint32_t first, uint32_t end);
