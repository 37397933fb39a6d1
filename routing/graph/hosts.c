#include "routing/graph/hosts.h"

#include "fabric/names.h"

#include <string.h>

static int by_rank(const void *left, const void *right)
{
	const struct ranked_host *a = left, *b = right;
	int order = COMPARE(a->group, b->group);

	if (!order)
		order = COMPARE(a->place, b->place);
	if (!order)
		order = strverscmp(a->description, b->description);
	/* Hosts that have not named themselves yet stay with their neighbours. */
	if (!order)
		order = COMPARE(a->switch_guid, b->switch_guid);
	return order ? order : COMPARE(a->switch_port, b->switch_port);
}

static ranked_host_vec list_hosts(const struct fabric *fabric, enum host_role usual_group)
{
	ranked_host_vec hosts = { 0 };

	VEC_FOREACH (sw, &fabric->switches) {
		const struct node *node = fabric_node(fabric, sw->node);

		FOR_EACH_PORT (port, fabric, node) {
			if (port->peer == NO_INDEX || port_peer_switch(fabric, port) != NO_INDEX)
				continue;

			const struct node *host = port_node(fabric, port_peer(fabric, port));
			struct ranked_host entry = {
				.description = node_description(fabric, host),
				.switch_guid = node->guid,
				.port = port->peer,
				.place = NO_INDEX,
				.switch_index = node->switch_index,
				.group =
					node_is_aggregation(host) ? HOSTS_AGGREGATION : usual_group,
				.switch_port = port->number,
			};
			VEC_PUSH(&hosts, entry);
		}
	}
	return hosts;
}

/* By port: where it first stands in the list, or NO_INDEX. */
static struct map places_in(const index_vec *list)
{
	struct map places = { 0 };

	for (size_t place = list->count; place--;)
		map_put(&places, list->items[place], place);
	return places;
}

static void apply_options(ranked_host_vec *hosts, const struct routing_options *options)
{
	struct map order = places_in(&options->host_order);
	struct map compute = places_in(&options->compute), storage = places_in(&options->storage);

	VEC_FOREACH (entry, hosts) {
		entry->place = map_get(&order, entry->port);
		if (entry->group == HOSTS_AGGREGATION)
			continue;
		if (map_has(&storage, entry->port))
			entry->group = HOSTS_STORAGE;
		else if (map_has(&compute, entry->port))
			entry->group = HOSTS_COMPUTE;
	}
	map_free(&order);
	map_free(&compute);
	map_free(&storage);
}

ranked_host_vec rank_hosts(const struct fabric *fabric, const struct routing_options *options)
{
	bool compute_listed = options && options->compute.count;
	ranked_host_vec hosts = list_hosts(fabric, compute_listed ? HOSTS_OTHER : HOSTS_COMPUTE);

	if (options)
		apply_options(&hosts, options);
	VEC_SORT(&hosts, by_rank);
	return hosts;
}
