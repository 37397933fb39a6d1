/* How good a set of tables is, whoever wrote them.
 *
 * Throughput is the mean share of line rate that hosts get when each sends to one other. A cable's
 * rate is divided equally among its flows, and a flow gets its smallest share. The compute hosts
 * take part, in order of rank, by their base LIDs. A flow that does not arrive gets nothing. */
#pragma once

#include "routing/graph/options.h"

enum { SCORE_BUSIEST_LINKS = 5 };

struct link_load {
	uint32_t port; /* by which the traffic leaves a switch */
	uint64_t pairs;
};

struct score {
	uint32_t hosts;		  /* that took part */
	double random_throughput; /* over random permutations; 1 if there is no pair of hosts */
	double shift_throughput;  /* host n to host n + k, over all k or a spread of them */
	double stretch;		  /* mean path length between hosts, over the shortest possible */
	uint64_t lost_pairs;	  /* ordered pairs whose packets do not arrive */

	/* The cables between switches with the most pairs of hosts, most first. */
	struct link_load busiest[SCORE_BUSIEST_LINKS];
	unsigned busiest_count;
};

/* The options, which may be NULL, say which hosts run jobs and in what order. */
struct score score_tables(const struct fabric *fabric, const struct tables *tables,
			  const struct routing_options *options);
/* The two throughputs alone, which is much quicker. */
struct score score_throughput(const struct fabric *fabric, const struct tables *tables,
			      const struct routing_options *options);
