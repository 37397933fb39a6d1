#include "report/host_places.h"

#include "policy/host_names.h"
#include "report/describe.h"

#include <strings.h>

bool claim_name(struct intern_pool *pool, const char *name)
{
	size_t before = pool->words.count;

	intern_add(pool, name, strlen(name));
	return pool->words.count != before;
}

static const char *rail_of(const struct fabric *fabric, const struct node *node)
{
	const char *at = node_description(fabric, node);

	at += strspn(at, " \t");
	at += strcspn(at, " \t");
	return at + strspn(at, " \t");
}

/* The first that leads to a switch, or NULL. */
static const struct port *uplink_of(const struct fabric *fabric, const struct node *node)
{
	FOR_EACH_PORT (port, fabric, node)
		if (port_peer_switch(fabric, port) != NO_INDEX)
			return port;
	return NULL;
}

struct rail {
	const char *name;
	unsigned hosts, switches;
	double mbps; /* of all its hosts */
};

typedef VEC(struct rail) rail_vec;

static int by_name(const void *a, const void *b)
{
	return strverscmp(((const struct rail *)a)->name, ((const struct rail *)b)->name);
}

static rail_vec find_rails(const struct fabric *fabric)
{
	rail_vec rails = { 0 };
	SCRATCH_MAP(by_hash);
	SCRATCH_MAP(reached);

	VEC_FOREACH (node, &fabric->nodes) {
		const struct port *port =
			*adapter_host(fabric, node).text ? uplink_of(fabric, node) : NULL;
		const char *name = rail_of(fabric, node);

		if (!port)
			continue;

		uint64_t hash = hash_bytes(name, strlen(name));
		uint32_t index = map_number(&by_hash, hash);
		if (index >= rails.count)
			VEC_PUSH(&rails, (struct rail){ name });
		rails.items[index].hosts++;
		rails.items[index].switches +=
			!map_count(&reached, hash + port_peer_switch(fabric, port));
		rails.items[index].mbps += link_nominal_mbps(port->rate);
	}
	VEC_SORT(&rails, by_name);
	return rails;
}

/* Storage rails are slower, or share fewer switches. Only a clear lead counts, so that no lost
 * cable changes the choice among equal rails. */
static bool is_better(const struct rail *a, const struct rail *b)
{
	const double lead = 1.5;

	if (a->mbps >= lead * b->mbps || b->mbps >= lead * a->mbps)
		return a->mbps > b->mbps;
	return a->switches >= lead * b->switches;
}

bool host_rail_choose(const struct fabric *fabric, const char *wanted, struct name *name,
		      struct error *error)
{
	enum { RAILS_NAMED = 16 };
	SCRATCH rail_vec rails = find_rails(fabric);
	const struct rail *best = NULL;

	error_set(error, "no host has an adapter \"%.80s\"; the rails are", wanted);
	VEC_FOREACH (rail, &rails) {
		if (*wanted ? !strcasecmp(rail->name, wanted) : !best || is_better(rail, best))
			best = rail;
		if (rail < rails.items + RAILS_NAMED)
			error_set(error, "%s \"%s\"", error->text, rail->name);
	}
	snprintf(name->text, sizeof(name->text), "%s", best ? best->name : "");
	return best || !*wanted;
}

struct host_places host_places_find(const struct fabric *fabric, const char *rail,
				    struct arena *arena)
{
	struct host_places places = { ARENA_NEW(arena, text_list, fabric->switches.count) };
	SCRATCH uint32_t *order = nodes_in_order(fabric);
	struct intern_pool placed = { 0 };

	for (int on_rail = true; on_rail >= false; on_rail--) {
		for (size_t i = 0; i < fabric->nodes.count; i++) {
			const struct node *node = fabric_node(fabric, order[i]);

			if (node->type != NODE_CA || node_is_aggregation(node) ||
			    on_rail != !strcmp(rail_of(fabric, node), rail))
				continue;

			struct name name = adapter_host(fabric, node);
			const struct port *port = uplink_of(fabric, node);
			if (!*name.text)
				places.left_out++;
			else if (port && claim_name(&placed, name.text))
				POLICY_LIST_PUSH(&places.names[port_peer_switch(fabric, port)],
						 arena, arena_strdup(arena, name.text));
		}
	}
	intern_free(&placed);
	return places;
}
