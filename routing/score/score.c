#include "routing/graph/hosts.h"
#include "routing/score/scorer.h"

static void index_exits(struct scorer *scorer)
{
	const struct fabric *fabric = scorer->fabric;

	scorer->first_exit = NEW_ARRAY(uint32_t, scorer->switch_count + 1);
	for (uint32_t sw = 0; sw < scorer->switch_count; sw++) {
		scorer->exit_count += switch_node(fabric, sw)->port_count + 1;
		scorer->first_exit[sw + 1] = scorer->exit_count;
	}
	scorer->exits = NEW_ARRAY(struct exit, scorer->exit_count);
	for (uint32_t sw = 0; sw < scorer->switch_count; sw++) {
		struct exit *exits = &scorer->exits[scorer->first_exit[sw]];

		exits[0].leads_to = NO_INDEX;
		FOR_EACH_PORT (port, fabric, switch_node(fabric, sw))
			exits[port->number] =
				(struct exit){ port_peer_switch(fabric, port), port_gbps(port) };
	}
}

static void index_hosts(struct scorer *scorer, const struct routing_options *options)
{
	const struct fabric *fabric = scorer->fabric;
	struct ranked_hosts ranked = rank_hosts(fabric, options);

	scorer->host_count = ranked.first[HOSTS_COMPUTE + 1];
	scorer->hosts = NEW_ARRAY(struct end, scorer->host_count);
	scorer->senders = NEW_ARRAY(uint32_t, scorer->switch_count);
	for (uint32_t rank = 0; rank < scorer->host_count; rank++) {
		const struct port *port = fabric_port(fabric, ranked.ports.items[rank]);
		uint32_t sw = port_peer_switch(fabric, port);

		scorer->hosts[rank] =
			(struct end){ sw, scorer->first_exit[sw] + port_peer(fabric, port)->number,
				      port->lid };
		scorer->senders[sw]++;
	}
	VEC_FREE(&ranked.ports);
}

static struct score measure(const struct fabric *fabric, const struct tables *tables,
			    const struct routing_options *options, bool with_loads)
{
	struct scorer scorer = { fabric, tables, .switch_count = fabric->switches.count };
	struct score score = { .random_throughput = 1, .shift_throughput = 1, .stretch = 1 };

	index_exits(&scorer);
	index_hosts(&scorer, options);
	score.hosts = scorer.host_count;
	if (score.hosts > 1) {
		measure_throughput(&scorer, &score);
		if (with_loads)
			measure_loads(&scorer, &score);
	}
	free(scorer.first_exit);
	free(scorer.senders);
	free(scorer.exits);
	free(scorer.hosts);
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
