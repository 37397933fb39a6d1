#include "policy/hosts.h"

#include "base/text.h"
#include "policy/pattern.h"

#include <inttypes.h>
#include <stdio.h>

enum { GUID_DIGITS = 16, SHORTEST_DECIMAL_GUID = 12 };

static const char decimal_digits[] = "0123456789", hex_digits[] = "0123456789abcdefABCDEF";

static bool consists_of(const char *text, const char *characters)
{
	return !text[strspn(text, characters)];
}

bool guid_parse(const char *text, uint64_t *guid)
{
	char digits[GUID_DIGITS + 1];
	size_t length = strlen(text), used = 0;

	if (!strncasecmp(text, "0x", 2))
		return text_to_u64(text, guid);
	/* Tools that rewrite YAML turn 0x... into decimal. Sixteen digits could be either. */
	if (consists_of(text, decimal_digits) && *text != '0')
		return length >= SHORTEST_DECIMAL_GUID && length != GUID_DIGITS &&
		       text_to_u64(text, guid);
	for (; *text && used < GUID_DIGITS; text++)
		if (*text != ':')
			digits[used++] = *text;
	digits[used] = '\0';
	if (*text || used != GUID_DIGITS || !consists_of(digits, hex_digits))
		return false;
	*guid = strtoull(digits, NULL, 16);
	return true;
}

static bool parse_guid_range(const char *text, struct host_selector *selector)
{
	char *dash;

	selector->kind = SELECT_GUID_RANGE;
	selector->guid = strtoull(text, &dash, 16);
	return *dash == '-' && guid_parse(dash + 1, &selector->last_guid) &&
	       selector->guid <= selector->last_guid;
}

static void split_off_port(struct arena *arena, struct host_selector *selector)
{
	const char *text = selector->text, *colon = strrchr(text, ':');
	uint64_t port;

	selector->pattern = text;
	if (!colon || !text_to_u64(colon + 1, &port) || !port || port > MAX_PORTS)
		return;
	selector->port = port;
	selector->pattern = arena_printf(arena, "%.*s", (int)(colon - text), text);
}

bool host_selector_parse(struct arena *arena, const char *text, struct host_selector *selector,
			 struct error *error)
{
	static const char *const words[] = {
		[SELECT_ALL] = "all",
		[SELECT_HOSTS] = "all-hosts",
		[SELECT_SWITCHES] = "all-switches",
		[SELECT_ROUTERS] = "all-routers",
		[SELECT_SELF] = "self",
	};

	*selector = (struct host_selector){ .kind = SELECT_GUID, .text = text };
	if (guid_parse(text, &selector->guid))
		return selector->guid || FAIL(error, "0 is not a GUID; `ibstat` shows a port's");
	if (!strncasecmp(text, "0x", 2) && parse_guid_range(text, selector))
		return true;
	if (!strncasecmp(text, "0x", 2) ||
	    (strlen(text) == GUID_DIGITS && consists_of(text, decimal_digits)))
		return FAIL(
			error,
			"\"%.80s\" is not a clear GUID; write 0x and up to 16 hexadecimal digits",
			text);
	selector->kind = SELECT_PATTERN;
	for (size_t kind = SELECT_ALL; kind < ARRAY_LENGTH(words); kind++)
		if (!strcasecmp(text, words[kind]))
			selector->kind = kind;
	split_off_port(arena, selector);
	return pattern_check(selector->pattern, error);
}

struct host_selector host_selector_of_guid(struct arena *arena, uint64_t guid)
{
	return (struct host_selector){ .kind = SELECT_GUID,
				       .guid = guid,
				       .text = arena_printf(arena, "0x%016" PRIx64, guid) };
}

void host_set_each(const struct host_set *set, selector_fn *visit, void *context)
{
	VEC_FOREACH (selector, set) {
		if (selector->kind == SELECT_GROUP)
			host_set_each(&selector->group->hosts, visit, context);
		else
			visit(context, selector);
	}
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
		       pattern_picks(selector->pattern, node, node_description(fabric, node));
	case SELECT_GUID_RANGE:
		return port->guid >= selector->guid && port->guid <= selector->last_guid;
	case SELECT_GUID:
		return port->guid == guid ||
		       (node->guid == guid &&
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

bool host_set_contains(const struct host_set *set, const struct fabric *fabric,
		       const struct port *port)
{
	VEC_FOREACH (selector, set)
		if (selector_picks(selector, fabric, port))
			return true;
	return false;
}
