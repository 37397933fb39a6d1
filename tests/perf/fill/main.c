/* Writes the history of a busy fabric, up to now, through the daemon's own code. For
 *bench/history.sh.
 *
 *	fill-history TOPOLOGY DATABASE DAYS
 *
 * Every port has a load of its own in every frame. Each minute 20 ports count errors, and each hour
 * routes move on 36 leaves. What thinning would merge is written in longer frames to begin with. */
#include "base/random.h"
#include "fabric/topology/topology.h"
#include "past/archive.h"
#include "plan/plan.h"

#include <time.h>

#define MINUTE (60 * SECONDS)

enum { ERRING_PORTS = 20, LEAVES_REROUTED = 36, JAMMED_ONE_IN = 5000 };

static struct random chance = { 1 };

static const struct port *some_port(const struct fabric *fabric)
{
	const struct port *port;

	do
		port = fabric_port(fabric, random_below(&chance, fabric->ports.count));
	while (port->peer == NO_INDEX);
	return port;
}

/* Two uplinks of a leaf trade their routes. */
static void reroute_a_leaf(const struct fabric *fabric, struct tables *tables)
{
	const struct port *host;

	do
		host = some_port(fabric);
	while (!port_is_host(fabric, host));

	const struct node *leaf = port_node(fabric, port_peer(fabric, host));
	uint8_t *row = tables_row(tables, leaf->switch_index), last = leaf->port_count;
	for (unsigned lid = 1; lid <= tables->top_lid; lid++)
		if (row[lid] == last || row[lid] == last - 1)
			row[lid] = 2 * last - 1 - row[lid];
}

static struct subnet *rerouted(struct subnet *before)
{
	struct tables *tables = tables_resized(before->tables, before->tables->top_lid);

	for (int i = 0; i < LEAVES_REROUTED; i++)
		reroute_a_leaf(before->fabric, tables);

	struct subnet *after =
		subnet_create(fabric_clone(before->fabric), tables, &before->settings);
	subnet_release(before);
	return after;
}

static struct survey *busy_survey(struct subnet *subnet, usec_t now)
{
	struct survey *survey = survey_create(subnet, &(struct health_limits){ 0 });

	survey->now = survey->wall = now;
	VEC_FOREACH (node, &subnet->fabric->nodes) {
		struct node_counters *counters = node_counters_create(node->port_count);

		for (unsigned i = 0; i < node->port_count; i++)
			counters->ports[i].history[0] = (struct sample){
				now / SECONDS,
				.transmit = 2.5e8f * (float)random_below(&chance, 100),
				.wait = random_below(&chance, JAMMED_ONE_IN) ? 1e8f : 1e9f
			};
		survey->counters[node - subnet->fabric->nodes.items] = counters;
	}
	return survey;
}

static bool fill(struct archive *archive, struct subnet *subnet, usec_t span, struct error *error)
{
	usec_t end = time(NULL) * SECONDS, rerouted_at = 0;
	bool written = true;

	for (usec_t at = end - span, step; written && at < end; at += step) {
		step = end - at > 73 * HOUR ? HOUR : end - at > 7 * HOUR ? 10 * MINUTE : MINUTE;

		struct archive_batch batch = { .frame_since = at,
					       .frame_until = at + step,
					       .policy = health_policy_defaults().history,
					       .now = at + step };
		if (at - rerouted_at >= HOUR) {
			subnet = rerouted(subnet);
			rerouted_at = at;
			VEC_PUSH(&batch.layouts,
				 (struct layout){ census_take(NULL, subnet, at, NULL), at });
		}
		for (usec_t i = 0; i < ERRING_PORTS * step / MINUTE; i++) {
			const struct port *port = some_port(subnet->fabric);

			VEC_PUSH(&batch.incidents,
				 (struct incident){ at, at + step,
						    port_node(subnet->fabric, port)->guid, 1,
						    port->number, SYMBOL_ERRORS });
		}
		batch.survey = busy_survey(subnet, at + step);
		written = archive_write(archive, &batch, error);
	}
	subnet_release(subnet);
	return written;
}

int main(int argc, char **argv)
{
	struct error error = { "usage: fill-history TOPOLOGY DATABASE DAYS" };
	struct plan_input input = { argc == 4 ? topology_read_file(argv[1], &error) : NULL,
				    policy_create() };
	struct plan *plan = NULL;
	bool filled = false;

	if (input.fabric) {
		input.fabric->manager_port = topology_first_host(input.fabric);
		plan = plan_compute(&input, &error);
	}
	if (plan) {
		struct archive *archive = archive_create(argv[2]);

		filled = fill(archive, subnet_retain(plan->subnet),
			      strtol(argv[3], NULL, 10) * 24 * HOUR, &error);
		archive_destroy(archive);
	}
	if (!filled)
		fprintf(stderr, "fill-history: %s\n", error.text);
	plan_destroy(plan);
	plan_input_free(&input);
	return !filled;
}
