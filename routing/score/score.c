#include "routing/score/measure.h"

static struct score measure(const struct fabric *fabric, const struct tables *tables,
			    const struct routing_options *options, bool with_loads)
{
	struct score score = { .random_throughput = 1, .shift_throughput = 1, .stretch = 1 };
	SCRATCH ranked_host_vec hosts = rank_hosts(fabric, options);
	struct graph graph;

	graph_init(&graph, fabric, NULL);
	VEC_FOREACH (host, &hosts)
		if (host->group == HOSTS_COMPUTE)
			graph_add_host(&graph, host->switch_index, fabric_port(fabric, host->port),
				       host->group);
	score.hosts = graph.hosts.count;
	if (score.hosts > 1) {
		measure_throughput(&graph, tables, &score);
		if (with_loads)
			measure_loads(&graph, tables, &score);
	}
	graph_free(&graph);
	return score;
}

struct score score_tables(const struct fabric *fabric, const struct tables *tables,
			  const struct routing_options *options)
{
	return measure(fabric, tables, options, true);
}

struct score score_throughput(const struct fabric *fabric, const struct tables *tables,
			      const struct routing_options *options)
{
	return measure(fabric, tables, options, false);
}
