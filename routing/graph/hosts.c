#include "routing/graph/hosts.h"

#include "fabric/names.h"

#include <string.h>

struct entry {
	const char *description;
	uint64_t switch_guid;
	uint32_t port;
	uint32_t place; /* in host_order, or NO_INDEX */
	uint8_t group;
	uint8_t switch_port;
};

typedef VEC(struct entry) entry_vec;

static int by_rank(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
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

static entry_vec list_hosts(const struct fabric *fabric, enum host_group usual_group)
{
	entry_vec entries = { 0 };

	VEC_FOREACH (sw, &fabric->switches) {
		const struct node *node = fabric_node(fabric, sw->node);

		FOR_EACH_PORT (port, fabric, node) {
			if (port->peer == NO_INDEX || port_peer_switch(fabric, port) != NO_INDEX)
				continue;

			const struct node *host = port_node(fabric, port_peer(fabric, port));
			struct entry entry = {
				.description = node_description(fabric, host),
				.switch_guid = node->guid,
				.port = port->peer,
				.place = NO_INDEX,
				.group =
					node_is_aggregation(host) ? HOSTS_AGGREGATION : usual_group,
				.switch_port = port->number,
			};
			VEC_PUSH(&entries, entry);
		}
	}
	return entries;
}

/* By port: where it first stands in the list, or NO_INDEX. */
static struct map places_in(const index_vec *list)
{
	struct map places = { 0 };

	for (size_t place = list->count; place--;)
		map_put(&places, list->items[place], place);
	return places;
}

static void apply_options(entry_vec *entries, const struct routing_options *options)
{
	struct map order = places_in(&options->host_order);
	struct map compute = places_in(&options->compute), storage = places_in(&options->storage);

	VEC_FOREACH (entry, entries) {
		entry->place = map_get(&order, entry->port);
		if (entry->group == HOSTS_AGGREGATION)
			continue;
		if (map_get(&storage, entry->port) != NO_INDEX)
			entry->group = HOSTS_STORAGE;
		else if (map_get(&compute, entry->port) != NO_INDEX)
			entry->group = HOSTS_COMPUTE;
	}
	map_free(&order);
	map_free(&compute);
	map_free(&storage);
}

struct ranked_hosts rank_hosts(const struct fabric *fabric, const struct routing_options *options)
{
	bool compute_listed = options && options->compute.count;
	entry_vec entries = list_hosts(fabric, compute_listed ? HOSTS_OTHER : HOSTS_COMPUTE);
	struct ranked_hosts hosts = { 0 };

	if (options)
		apply_options(&entries, options);
	VEC_SORT(&entries, by_rank);
	VEC_FOREACH (entry, &entries) {
		VEC_PUSH(&hosts.ports, entry->port);
		for (unsigned later = entry->group + 1; later <= HOST_GROUPS; later++)
			hosts.first[later]++;
	}
	VEC_FREE(&entries);
	return hosts;
}
