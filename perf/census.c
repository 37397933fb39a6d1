#include "perf/census.h"

#include "fabric/names.h"

struct taking {
	const struct census *before;
	const struct fabric *was, *now;
	const struct census_rules *rules;
	uint32_t second;
	uint32_t *heirs; /* by node of `was`: its index in the new census, or NO_INDEX */
	struct census *census;
	VEC(uint32_t) since;
};

static bool leads_one_way(const struct fabric *fabric, const struct port *port)
{
	return port->peer != NO_INDEX && port_peer(fabric, port)->peer != port_index(fabric, port);
}

/* A spare is new to the inventory, and is plugged in where the missing node was. */
static uint32_t find_spare(const struct taking *taking, const struct node *node)
{
	const struct fabric *was = taking->was, *now = taking->now;

	FOR_EACH_PORT (port, was, node) {
		const struct port *peer = leads_one_way(was, port) ? NULL : port_peer(was, port);
		uint32_t place =
			peer ? fabric_find_port(now, port_node(was, peer)->guid, peer->number)
			     : NO_INDEX;
		const struct port *other =
			place == NO_INDEX ? NULL : port_peer(now, fabric_port(now, place));

		if (other && port_node(now, other)->type == node->type &&
		    fabric_find_node(was, port_node(now, other)->guid) == NO_INDEX)
			return other->node;
	}
	return NO_INDEX;
}

static uint32_t find_heir(const struct taking *taking, const struct node *node)
{
	uint32_t heir = fabric_find_node(taking->now, node->guid);

	if (heir == NO_INDEX)
		heir = fabric_find_node(taking->now, fabric_current_guid(taking->now, node->guid));
	return heir == NO_INDEX ? find_spare(taking, node) : heir;
}

/* Whether this end of a former cable could still take it. */
static bool is_vacant(const struct taking *taking, const struct port *end)
{
	const struct fabric *fabric = taking->census->fabric;
	uint32_t heir = taking->heirs[end->node];

	if (node_is_aggregation(port_node(taking->was, end)))
		return false;
	return heir == NO_INDEX ||
	       (end->number <= fabric_node(fabric, heir)->port_count &&
		node_port(fabric, fabric_node(fabric, heir), end->number)->peer == NO_INDEX);
}

/* A node that was only moved to a missing adapter's port is no spare for it. Without this, swapping
 * the cables of a dead host and a sound one would end the problem. */
static bool is_displaced(const struct taking *taking, const struct port *end,
			 const struct port *taken)
{
	uint32_t heir = taking->heirs[end->node], far = taking->heirs[taken->node];

	return port_node(taking->was, end)->type == NODE_CA && is_vacant(taking, end) &&
	       (heir == NO_INDEX || heir >= taking->now->nodes.count) && far != NO_INDEX &&
	       taken->number <= fabric_node(taking->census->fabric, far)->port_count;
}

/* The higher of the values for a port and for its node, or 0. */
static uint32_t ruling(const struct map *map, const struct fabric *fabric, const struct port *port)
{
	uint64_t guid = port_node(fabric, port)->guid;
	uint32_t own = map_get(map, port_key(guid, port->number)),
		 whole = map_get(map, port_key(guid, 0));

	return MAX(own == NO_INDEX ? 0 : own, whole == NO_INDEX ? 0 : whole);
}

static uint32_t add_missing_node(struct taking *taking, const struct node *node)
{
	struct fabric *fabric = taking->census->fabric;
	const char *own = node_own_description(taking->was, node),
		   *mapped = node_description(taking->was, node);
	uint32_t index = fabric_add_node(fabric, node->type, node->guid, node->port_count, own);
	struct node *copy = fabric_node(fabric, index);

	copy->vendor_id = node->vendor_id;
	copy->device_id = node->device_id;
	copy->has_namesake = node->has_namesake;
	copy->last_name = intern_add(&fabric->blobs, own, strlen(own));
	if (node->mapped_name)
		copy->mapped_name = intern_add(&fabric->blobs, mapped, strlen(mapped));
	while (taking->since.count < fabric->ports.count)
		VEC_PUSH(&taking->since, 0);
	return index;
}

static uint32_t place_of(struct taking *taking, const struct port *end)
{
	uint32_t *heir = &taking->heirs[end->node];

	if (*heir == NO_INDEX)
		*heir = add_missing_node(taking, port_node(taking->was, end));
	return fabric_node(taking->census->fabric, *heir)->first_port + end->number;
}

static void keep_if_missing(struct taking *taking, const struct port *a, const struct port *b)
{
	const struct census_rules *rules = taking->rules;
	const struct fabric *was = taking->was;
	struct census *census = taking->census;
	uint32_t since = census_missing_since(taking->before, a);
	bool is_free = is_vacant(taking, b);

	since = since ? since : taking->second;
	if (!(is_free ? is_vacant(taking, a) : is_displaced(taking, a, b)) ||
	    ((usec_t)taking->second - since) * SECONDS >= rules->forget_after ||
	    since <= MAX(ruling(&rules->retired, was, a), ruling(&rules->retired, was, b)))
		return;
	/* While nothing is missing, the subnet's own fabric serves. */
	if (census->fabric == taking->now)
		census->fabric = fabric_clone(taking->now);

	uint32_t near = place_of(taking, a), far = place_of(taking, b);
	if (near == far)
		return;
	census->oldest = census->oldest ? MIN(census->oldest, since) : since;
	taking->since.items[near] = since;
	if (!is_free) {
		fabric_port(census->fabric, near)->peer = far;
		return;
	}
	fabric_connect(census->fabric, near, far);
	fabric_port(census->fabric, near)->avoid = fabric_port(census->fabric, far)->avoid =
		ruling(&rules->drained, was, a) || ruling(&rules->drained, was, b) ? AVOID_DRAINED
										   : 0;
	taking->since.items[far] = since;
}

/* An adapter's end is given first. Cables that led one way come last, so that they take no port
 * from the cable that has displaced them. */
static void keep_missing(struct taking *taking)
{
	const struct fabric *was = taking->was;

	VEC_FOREACH (port, &was->ports) {
		if (port->peer >= port_index(was, port) || leads_one_way(was, port))
			continue;
		if (port_node(was, port)->type == NODE_CA)
			keep_if_missing(taking, port, port_peer(was, port));
		else
			keep_if_missing(taking, port_peer(was, port), port);
	}
	VEC_FOREACH (port, &was->ports)
		if (census_missing_since(taking->before, port) && leads_one_way(was, port))
			keep_if_missing(taking, port, port_peer(was, port));
}

struct census *census_take(const struct census *before, struct subnet *subnet, usec_t wall,
			   const struct census_rules *rules)
{
	struct census *census = NEW(struct census);
	struct taking taking = { before,	 before ? before->fabric : NULL,
				 subnet->fabric, rules,
				 wall / SECONDS, .census = census };

	census->references = 1;
	census->subnet = subnet_retain(subnet);
	census->fabric = subnet->fabric;
	taking.since.count = taking.since.capacity = subnet->fabric->ports.count;
	taking.since.items = NEW_ARRAY(uint32_t, taking.since.count);
	if (before) {
		SCRATCH uint32_t *heirs = NEW_ARRAY(uint32_t, taking.was->nodes.count);

		for (uint32_t i = 0; i < taking.was->nodes.count; i++)
			heirs[i] = find_heir(&taking, fabric_node(taking.was, i));
		taking.heirs = heirs;
		keep_missing(&taking);
	}
	census->missing_since = taking.since.items;
	return census;
}

struct census *census_retain(struct census *census)
{
	if (census)
		census->references++;
	return census;
}

void census_release(struct census *census)
{
	if (!census || atomic_fetch_sub(&census->references, 1) != 1)
		return;
	if (!census->subnet || census->fabric != census->subnet->fabric)
		fabric_destroy(census->fabric);
	subnet_release(census->subnet);
	free(census->missing_since);
	free(census);
}
