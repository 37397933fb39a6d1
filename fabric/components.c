#include "fabric/components.h"

#include "fabric/names.h"

enum { NAMED_COMPONENTS = 3 };

struct component {
	const struct node *landmark; /* its switch with the lowest GUID, or else such a host */
	uint32_t hosts;
};

typedef VEC(struct component) component_vec;

uint32_t *fabric_components(const struct fabric *fabric, unsigned without)
{
	uint32_t *forest = index_sequence(fabric->ports.count);

	VEC_FOREACH (port, &fabric->ports) {
		const struct port *peer = port_peer(fabric, port);

		if (peer && peer > port && !(port->avoid & without))
			components_join(forest, port_index(fabric, port_end(fabric, port)),
					port_index(fabric, port_end(fabric, peer)));
	}
	for (uint32_t port = 0; port < fabric->ports.count; port++)
		forest[port] = component_of(forest, port);
	return forest;
}

static bool is_better_landmark(const struct node *node, const struct node *other)
{
	bool is_switch = node->type == NODE_SWITCH;

	return is_switch == (other->type == NODE_SWITCH) ? node->guid < other->guid : is_switch;
}

static int most_hosts_first(const void *left, const void *right)
{
	const struct component *a = left, *b = right;
	int order = COMPARE(b->hosts, a->hosts);

	return order ? order : COMPARE(a->landmark->guid, b->landmark->guid);
}

static component_vec list_components(const struct fabric *fabric)
{
	SCRATCH uint32_t *names = fabric_components(fabric, 0);
	SCRATCH_MAP(places);
	component_vec list = { 0 };

	FOR_EACH_END_PORT (port, fabric) {
		const struct node *node = port_node(fabric, port);
		uint32_t place = map_number(&places, names[port_index(fabric, port)]);

		if (place >= list.count)
			VEC_PUSH(&list, (struct component){ node });
		list.items[place].hosts += node->type != NODE_SWITCH;
		if (is_better_landmark(node, list.items[place].landmark))
			list.items[place].landmark = node;
	}
	VEC_SORT(&list, most_hosts_first);
	return list;
}

size_t components_describe(const struct fabric *fabric, struct error *text)
{
	SCRATCH component_vec list = list_components(fabric);
	size_t count = list.count;

	error_set(text, "the fabric is in %zu pieces, each routed on its own", count);
	for (size_t i = 0; i < MIN(count, NAMED_COMPONENTS); i++)
		error_set(text, "%s%s %u host%s around %s", text->text, i ? "," : ":",
			  list.items[i].hosts, list.items[i].hosts == 1 ? "" : "s",
			  node_label(fabric, list.items[i].landmark).text);
	if (count > NAMED_COMPONENTS)
		error_set(text, "%s and %zu more", text->text, count - NAMED_COMPONENTS);
	return count;
}

uint32_t components_hosts_cut_off(const struct fabric *intact, const struct fabric *damaged)
{
	uint32_t *before = fabric_components(intact, 0), lost = fabric_count_hosts(intact);
	SCRATCH component_vec remnants = list_components(damaged);
	SCRATCH_MAP(remnants_seen);

	VEC_FOREACH (remnant, &remnants) {
		const struct node *landmark = remnant->landmark;

		if (landmark->type != NODE_SWITCH ||
		    !map_count(&remnants_seen, before[fabric_find_port(intact, landmark->guid, 0)]))
			lost -= remnant->hosts;
	}
	free(before);
	return lost;
}
