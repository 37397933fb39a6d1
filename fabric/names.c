#include "fabric/names.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const char *node_own_description(const struct fabric *fabric, const struct node *node)
{
	return node->last_name ? intern_bytes(&fabric->blobs, node->last_name) : node->description;
}

const char *node_description(const struct fabric *fabric, const struct node *node)
{
	return node->mapped_name ? intern_bytes(&fabric->blobs, node->mapped_name)
				 : node_own_description(fabric, node);
}

const char *endpoint_description(const struct fabric *fabric, const struct port *port)
{
	if (!port->vport)
		return node_description(fabric, port_node(fabric, port));

	uint32_t name = port_virtual(fabric, port)->mapped_name;
	return name ? intern_bytes(&fabric->blobs, name) : NULL;
}

static struct name switch_name(const char *description)
{
	char host[DESCRIPTION_BYTES + 1], chip[DESCRIPTION_BYTES + 1];
	struct name name;
	int fields = sscanf(description, "MF%*u;%64[^:]:%*[^/]/%64s", host, chip);

	if (fields == 2 && strcmp(chip, "U1") != 0)
		snprintf(name.text, sizeof(name.text), "%s/%s", host, chip);
	else
		snprintf(name.text, sizeof(name.text), "%s", fields >= 1 ? host : description);
	return name;
}

struct name node_name(const struct fabric *fabric, const struct node *node)
{
	const char *description = node_description(fabric, node);
	struct name name;

	description += strspn(description, " \t");
	if (!*description)
		snprintf(name.text, sizeof(name.text), "0x%016" PRIx64, node->guid);
	else if (node->type == NODE_SWITCH)
		name = switch_name(description);
	else
		*(char *)mempcpy(name.text, description,
				 MIN(strcspn(description, " \t"), sizeof(name.text) - 1)) = '\0';
	return name;
}

struct name node_title(const struct fabric *fabric, const struct node *node)
{
	const char *description = node_description(fabric, node);
	struct name title;

	if (node->type == NODE_SWITCH || !description[strspn(description, " \t")])
		return node_name(fabric, node);
	snprintf(title.text, sizeof(title.text), "%s", description);
	return title;
}

void fabric_mark_namesakes(struct fabric *fabric)
{
	SCRATCH_MAP(first_with_title);
	SCRATCH_MAP(hosts);

	VEC_FOREACH (node, &fabric->nodes) {
		struct name title = node_title(fabric, node);
		uint64_t key = hash_bytes(title.text, strlen(title.text));
		uint32_t first = map_get(&first_with_title, key);

		node->has_namesake = first != NO_INDEX;
		if (node->has_namesake)
			fabric_node(fabric, first)->has_namesake = true;
		else
			map_put(&first_with_title, key, node - fabric->nodes.items);
	}
	/* Adapters that share a whole description have the factory's, which names no host. */
	VEC_FOREACH (node, &fabric->nodes) {
		struct name name = node->type == NODE_CA && !node->has_namesake
					   ? node_name(fabric, node)
					   : (struct name){ "" };

		node->is_further_adapter =
			*name.text && map_count(&hosts, hash_bytes(name.text, strlen(name.text)));
	}
}

struct population fabric_population(const struct fabric *fabric)
{
	struct population count = { .switches = fabric->switches.count };

	VEC_FOREACH (node, &fabric->nodes) {
		if (node->type == NODE_SWITCH)
			continue;
		if (node_is_aggregation(node)) {
			count.aggregation_nodes++;
		} else {
			count.adapters++;
			count.hosts += !node->is_further_adapter;
		}
	}
	return count;
}

struct name population_text(struct population count)
{
	struct name text, adapters = { "" }, aggregation = { "" };

	if (count.adapters != count.hosts)
		snprintf(adapters.text, sizeof(adapters.text), " with %u adapters", count.adapters);
	if (count.aggregation_nodes)
		snprintf(aggregation.text, sizeof(aggregation.text), " with %u aggregation nodes",
			 count.aggregation_nodes);
	snprintf(text.text, sizeof(text.text), "%u host%s%.30s, %u switch%s%.40s", count.hosts,
		 count.hosts == 1 ? "" : "s", adapters.text, count.switches,
		 count.switches == 1 ? "" : "es", aggregation.text);
	return text;
}

json_t *population_json(struct population count)
{
	return json_pack("{si si si si ss}", "hosts", count.hosts, "adapters", count.adapters,
			 "switches", count.switches, "aggregation_nodes", count.aggregation_nodes,
			 "text", population_text(count).text);
}

static struct name made_unique(const struct node *node, const char *text)
{
	struct name name;

	if (node->has_namesake)
		snprintf(name.text, sizeof(name.text), "%.100s (0x%016" PRIx64 ")", text,
			 node->guid);
	else
		snprintf(name.text, sizeof(name.text), "%.127s", text);
	return name;
}

struct name node_unique_title(const struct fabric *fabric, const struct node *node)
{
	return made_unique(node, node_title(fabric, node).text);
}

struct name node_unique_description(const struct fabric *fabric, const struct node *node)
{
	return made_unique(node, node_description(fabric, node));
}

struct name node_label(const struct fabric *fabric, const struct node *node)
{
	struct name label;

	snprintf(label.text, sizeof(label.text), "\"%.80s\" (0x%016" PRIx64 ")",
		 node_description(fabric, node), node->guid);
	return label;
}

struct name port_number_text(unsigned number, const char *label)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), *label ? "%u (%s)" : "%u", number, label);
	return name;
}

struct name port_label(const struct fabric *fabric, const struct port *port)
{
	struct name label = node_label(fabric, port_node(fabric, port));
	size_t used = strlen(label.text);

	if (port->vport)
		snprintf(label.text, sizeof(label.text),
			 "\"%.80s\" port %u vport %u (0x%016" PRIx64 ")",
			 node_description(fabric, port_node(fabric, port)), port->number,
			 port->vport, port->guid);
	else
		snprintf(label.text + used, sizeof(label.text) - used, " port %s",
			 port_number_text(port->number, port_panel(fabric, port).text).text);
	return label;
}

#define HEX_DIGITS "0123456789abcdefABCDEF"

/* e09d:7303:0085:9080 as the kernel writes it, or e0:9d:73:03:00:85:90:80 as `ip` does. */
static bool read_grouped_guid(const char *text, uint64_t *guid)
{
	size_t width = strspn(text, HEX_DIGITS);

	if ((width != 2 && width != 4) || strlen(text) != 16 + 16 / width - 1)
		return false;
	*guid = 0;
	for (size_t group = 0; group < 16 / width; group++) {
		const char *at = text + group * (width + 1);

		if (strspn(at, HEX_DIGITS) != width || (at[width] && at[width] != ':'))
			return false;
		*guid = *guid << 4 * width | strtoull(at, NULL, 16);
	}
	return true;
}

/* "Quantum Mellanox Technologies (0x0002c90200000020)", as namesakes are shown. */
static bool read_closing_guid(const char *text, uint64_t *guid)
{
	const char *end = strrchr(text, '(');

	if (!end || strncmp(end, "(0x", 3) != 0 || strspn(end + 3, HEX_DIGITS) != 16 ||
	    strcmp(end + 3 + 16, ")") != 0)
		return false;
	*guid = strtoull(end + 3, NULL, 16);
	return true;
}

/* Reads those, 0x..., a file's S-..., H-... or R-..., or sixteen bare digits. */
static bool read_guid(const char *text, uint64_t *guid)
{
	if (read_closing_guid(text, guid))
		return true;
	if (!strncasecmp(text, "0x", 2) || (text[0] && strchr("SHR", text[0]) && text[1] == '-'))
		text += 2;
	else if (strlen(text) != 16)
		return read_grouped_guid(text, guid);
	*guid = strtoull(text, NULL, 16);
	return *text && strlen(text) <= 16 && !text[strspn(text, HEX_DIGITS)];
}

static uint32_t find_by_guid(const struct fabric *fabric, const char *text)
{
	uint64_t guid;

	return read_guid(text, &guid) ? fabric_find_owner(fabric, fabric_current_guid(fabric, guid))
				      : NO_INDEX;
}

/* The end port that has the LID in "17", "0x11" or "lid 17". */
static uint32_t find_by_lid(const struct fabric *fabric, const char *text)
{
	uint64_t lid;

	if (!text_to_u64(strncasecmp(text, "lid ", 4) ? text : text + 4, &lid))
		return NO_INDEX;
	VEC_FOREACH (port, &fabric->ports)
		if (port->lid && lid >> port->lmc == (unsigned)port->lid >> port->lmc &&
		    (port_is_end(fabric, port) || port->vport))
			return port_index(fabric, port);
	return NO_INDEX;
}

struct folded {
	char text[PRINTABLE_SIZE(sizeof(struct name))];
};

/* A text as someone would type what they see: printable, in lower case, and with single spaces. */
static struct folded fold(const char *text)
{
	struct folded folded;
	char *to = folded.text;

	for (const char *at = text_printable(to, sizeof(folded.text), text); *at; at++)
		if (*at != ' ' || (to > folded.text && at[1] && at[1] != ' '))
			*to++ = (char)tolower((unsigned char)*at);
	*to = '\0';
	return folded;
}

/* In the order in which they are tried. */
enum naming { BY_IDENTIFIER, BY_DESCRIPTION, BY_NAME, BY_LOOKS, NAMINGS };

static bool is_named(const struct fabric *fabric, const struct node *node, enum naming naming,
		     const char *text)
{
	if (naming == BY_IDENTIFIER)
		return node->identifier &&
		       !strcmp(intern_bytes(&fabric->blobs, node->identifier), text);
	if (naming == BY_DESCRIPTION)
		return !strcmp(node_description(fabric, node), text);
	if (naming == BY_NAME)
		return !strcasecmp(node_name(fabric, node).text, text);
	return *text && !strcmp(fold(node_description(fabric, node)).text, text);
}

void fabric_match_nodes(const struct fabric *fabric, const char *text, index_vec *nodes)
{
	uint32_t by_guid = find_by_guid(fabric, text);
	struct folded folded = fold(text);
	size_t before = nodes->count;

	if (by_guid != NO_INDEX)
		VEC_PUSH(nodes, by_guid);
	for (enum naming naming = 0; naming < NAMINGS && nodes->count == before; naming++)
		for (uint32_t node = 0; node < fabric->nodes.count; node++)
			if (is_named(fabric, fabric_node(fabric, node), naming,
				     naming == BY_LOOKS ? folded.text : text))
				VEC_PUSH(nodes, node);

	uint32_t by_lid = nodes->count == before ? find_by_lid(fabric, text) : NO_INDEX;
	if (by_lid != NO_INDEX)
		VEC_PUSH(nodes, fabric_port(fabric, by_lid)->node);
}

void fabric_search_nodes(const struct fabric *fabric, const char *text, index_vec *nodes)
{
	enum { FEWEST_DIGITS = 6 };
	struct folded part = fold(text);

	for (uint32_t index = 0; index < fabric->nodes.count && *part.text; index++) {
		const struct node *node = fabric_node(fabric, index);
		char guid[24] = "";

		if (strlen(part.text) >= FEWEST_DIGITS)
			snprintf(guid, sizeof(guid), "0x%016" PRIx64, node->guid);
		if (strstr(fold(node_description(fabric, node)).text, part.text) ||
		    strstr(guid, part.text))
			VEC_PUSH(nodes, index);
	}
}

/* Picks the match that comes first in order of description, and returns how many there are. */
static size_t first_match(const struct fabric *fabric, const char *text, uint32_t *first)
{
	SCRATCH index_vec matches = { 0 };

	fabric_match_nodes(fabric, text, &matches);
	VEC_FOREACH (node, &matches)
		if (node == matches.items ||
		    strverscmp(node_description(fabric, fabric_node(fabric, *node)),
			       node_description(fabric, fabric_node(fabric, *first))) < 0)
			*first = *node;
	return matches.count;
}

bool fabric_resolve_node(const struct fabric *fabric, const char *text, uint32_t *node,
			 struct error *error)
{
	size_t count = first_match(fabric, text, node);

	if (!count)
		return FAIL(error,
			    "no node is called \"%s\"; give a name, a description, a GUID or a LID",
			    text);
	if (count > 1)
		return FAIL(
			error,
			"\"%s\" names %zu nodes; give the description or GUID of one, such as %s",
			text, count, node_label(fabric, fabric_node(fabric, *node)).text);
	return true;
}

bool fabric_resolve_label(const struct fabric *fabric, const struct node *node, const char *label,
			  uint64_t *number, struct error *error)
{
	if ((*number = panel_find(fabric, node, label)))
		return true;
	FOR_EACH_PORT (port, fabric, node)
		if (*port_panel(fabric, port).text)
			return FAIL(error, "%s has no single port labelled %s; its port %u is %s",
				    node_label(fabric, node).text, label, port->number,
				    port_panel(fabric, port).text);
	return FAIL(error, "the labels of %s are not known; give the port's number, not %s",
		    node_label(fabric, node).text, label);
}

bool fabric_resolve_place(const struct fabric *fabric, const char *text, uint32_t *node,
			  uint32_t *port, struct error *error)
{
	const char *colon = strrchr(text, ':');
	bool is_label = colon && panel_is_label(colon + 1);
	uint64_t number = 0;

	/* Descriptions may hold colons too, so the whole text gets the first try. */
	*port = NO_INDEX;
	if (!colon || (!is_label && !text_to_u64(colon + 1, &number)) ||
	    first_match(fabric, text, node))
		return fabric_resolve_node(fabric, text, node, error);

	SCRATCH char *name = allocated(strndup(text, colon - text));
	if (!fabric_resolve_node(fabric, name, node, error))
		return false;

	const struct node *owner = fabric_node(fabric, *node);
	if (is_label && !fabric_resolve_label(fabric, owner, colon + 1, &number, error))
		return false;
	if (!number || number > owner->port_count)
		return FAIL(error, "%s has ports 1 to %u, not %s", node_label(fabric, owner).text,
			    owner->port_count, colon + 1);
	*port = owner->first_port + number;
	return true;
}

bool fabric_resolve_cable_end(const struct fabric *fabric, const char *text, uint32_t *port,
			      struct error *error)
{
	uint32_t node = NO_INDEX;

	if (!fabric_resolve_place(fabric, text, &node, port, error))
		return false;
	if (*port == NO_INDEX && fabric_node(fabric, node)->port_count == 1)
		*port = fabric_node(fabric, node)->first_port + 1;
	return *port != NO_INDEX || FAIL(error, "say which port of %s, as NODE:PORT", text);
}

/* The adapters of one host differ in their descriptions. Nodes that do not, as while they have the
 * factory's, may be anywhere. */
static bool names_one_host(const struct fabric *fabric, const char *text, uint32_t first)
{
	const char *description = node_description(fabric, fabric_node(fabric, first));
	SCRATCH index_vec matches = { 0 };

	fabric_match_nodes(fabric, text, &matches);
	VEC_FOREACH (index, &matches) {
		const struct node *node = fabric_node(fabric, *index);

		if (*index != first && (node->type == NODE_SWITCH ||
					!strcmp(node_description(fabric, node), description)))
			return false;
	}
	return true;
}

bool fabric_resolve_end_port(const struct fabric *fabric, const char *text, uint32_t *port,
			     struct error *error)
{
	uint32_t index = NO_INDEX, named = NO_INDEX;
	uint64_t guid;

	if (read_guid(text, &guid))
		named = fabric_find_end_port(fabric, guid);
	FOR_EACH_VIRTUAL_PORT (each, fabric) {
		const char *name = endpoint_description(fabric, each);

		*port = port_index(fabric, each);
		if (*port == named || (name && !strcasecmp(name, text)))
			return true;
	}
	if ((!first_match(fabric, text, &index) || !names_one_host(fabric, text, index)) &&
	    !fabric_resolve_place(fabric, text, &index, &named, error))
		return false;

	uint32_t by_lid = named == NO_INDEX ? find_by_lid(fabric, text) : NO_INDEX;
	if (by_lid != NO_INDEX && fabric_port(fabric, by_lid)->node == index) {
		*port = by_lid;
		return true;
	}

	const struct node *node = fabric_node(fabric, index);
	for (*port = node->first_port; *port <= node->first_port + node->port_count; ++*port)
		if (port_is_end(fabric, fabric_port(fabric, *port)) &&
		    (named == NO_INDEX || named == *port || node->type == NODE_SWITCH))
			return true;
	return FAIL(error, "\"%s\" has no cable", text);
}
