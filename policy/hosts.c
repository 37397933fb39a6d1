#include "policy/hosts.h"

#include "policy/pattern.h"

const struct host_selector *selector_walk_next(struct selector_walk *walk)
{
	while (walk->depth) {
		struct host_set *rest = &walk->rest[walk->depth - 1];

		if (!rest->count--)
			walk->depth--;
		else if (rest->items->kind == SELECT_GROUP)
			walk->rest[walk->depth++] = rest->items++->group->hosts;
		else
			return rest->items++;
	}
	return NULL;
}

struct name name_in_description(const struct node *node, const char *description)
{
	struct node described = { .guid = node->guid, .type = node->type };

	memcpy(described.description, description, strnlen(description, DESCRIPTION_BYTES));
	return node_name(NULL, &described);
}

bool pattern_is_for_descriptions(const char *pattern)
{
	bool in_range = false;

	for (; *pattern; pattern++) {
		in_range = *pattern == '[' || (in_range && *pattern != ']');
		if (!in_range && (*pattern == ' ' || *pattern == ';'))
			return true;
	}
	return false;
}

bool pattern_picks(const char *pattern, const struct node *node, const char *description)
{
	if (pattern_is_for_descriptions(pattern))
		return pattern_matches(pattern, description);
	return pattern_matches(pattern, name_in_description(node, description).text);
}

/* Some adapters give their first port the node's GUID. While that port has no cable its GUID is
 * unknown, and a rule that was meant for it must not fall to the second port. */
static bool stands_for_node(const struct fabric *fabric, const struct node *node)
{
	return fabric_find_end_port(fabric, node->guid) == NO_INDEX &&
	       node_port(fabric, node, 1)->peer != NO_INDEX;
}

bool selector_picks(const struct host_selector *selector, const struct fabric *fabric,
		    const struct port *port)
{
	const struct node *node = port_node(fabric, port);
	uint64_t guid = fabric_current_guid(fabric, selector->guid);

	switch (selector->kind) {
	case SELECT_PATTERN:
		return (!selector->port || selector->port == port->number) &&
		       endpoint_description(fabric, port) &&
		       pattern_picks(selector->pattern, node, endpoint_description(fabric, port));
	case SELECT_GUID_RANGE:
		return port->guid >= selector->guid && port->guid <= selector->last_guid;
	case SELECT_GUID:
		return port->guid == guid ||
		       (node->guid == guid && !port->vport &&
			(node->type == NODE_SWITCH || stands_for_node(fabric, node)));
	case SELECT_GROUP:
		return host_set_contains(&selector->group->hosts, fabric, port);
	case SELECT_HOSTS:
		return node->type == NODE_CA;
	case SELECT_SWITCHES:
		return node->type == NODE_SWITCH;
	case SELECT_ROUTERS:
		return node->type == NODE_ROUTER;
	case SELECT_SELF:
		return port_index(fabric, port) == fabric->manager_port;
	case SELECT_ALL:
		break;
	}
	return true;
}

bool selector_picks_absent(const struct host_selector *selector, uint64_t guid,
			   const char *description)
{
	static const struct node host = { .type = NODE_CA };

	if (selector->kind == SELECT_PATTERN)
		return description && !selector->port &&
		       pattern_picks(selector->pattern, &host, description);
	if (selector->kind == SELECT_GUID_RANGE)
		return guid >= selector->guid && guid <= selector->last_guid;
	return selector->kind == SELECT_ALL || selector->kind == SELECT_HOSTS ||
	       (selector->kind == SELECT_GUID && selector->guid == guid);
}

bool selector_picks_every_host(const struct host_selector *selector)
{
	return selector_picks_absent(selector, 0, ANY_NAME);
}

bool host_set_contains(const struct host_set *set, const struct fabric *fabric,
		       const struct port *port)
{
	VEC_FOREACH (selector, set)
		if (selector_picks(selector, fabric, port))
			return true;
	return false;
}
