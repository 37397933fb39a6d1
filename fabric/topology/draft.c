#include "fabric/topology/draft.h"

#include "base/log.h"
#include "fabric/names.h"

#include <inttypes.h>
#include <string.h>

/* What ibsim assumes of a cable whose rate is not given. */
static const struct link_rate default_rate = { 4, SPEED_SDR };

struct assembly {
	struct draft *draft;
	struct fabric *fabric;
	struct map node_by_identifier;
	uint32_t *end_of_port; /* index into draft->ends plus 1, or 0 */
};

uint32_t draft_guid_identifier(struct draft *draft, enum node_type type, uint64_t guid)
{
	char text[32];
	int length = snprintf(text, sizeof(text), "%c-%016" PRIx64, node_type_letter(type), guid);

	return intern_add(&draft->identifiers, text, length);
}

void draft_free(struct draft *draft)
{
	arena_free(&draft->arena);
	intern_free(&draft->identifiers);
	VEC_FREE(&draft->nodes);
	VEC_FREE(&draft->ends);
}

static const char *identifier_text(const struct draft *draft, uint32_t identifier)
{
	return intern_bytes(&draft->identifiers, identifier);
}

static const char *node_identifier(const struct draft *draft, uint32_t node)
{
	return identifier_text(draft, draft->nodes.items[node].identifier);
}

static bool set_port_guid(struct assembly *assembly, struct place place, uint32_t port,
			  uint64_t guid)
{
	uint32_t holder = fabric_find_end_port(assembly->fabric, guid);

	if (holder != NO_INDEX)
		return FAIL_AT(assembly->draft->error, place,
			       "port GUID 0x%016" PRIx64 " already belongs to \"%s\"", guid,
			       node_identifier(assembly->draft,
					       fabric_port(assembly->fabric, holder)->node));
	fabric_set_port_guid(assembly->fabric, port, guid);
	return true;
}

static uint32_t keep_text(struct fabric *fabric, const char *text)
{
	return intern_add(&fabric->blobs, text, strlen(text));
}

static bool add_node(struct assembly *assembly, const struct draft_node *claim)
{
	struct draft *draft = assembly->draft;
	struct fabric *fabric = assembly->fabric;
	uint32_t twin = map_get(&assembly->node_by_identifier, claim->identifier);

	if (twin != NO_INDEX)
		return FAIL_AT(draft->error, claim->place,
			       "\"%s\" was already described on line %u",
			       node_identifier(draft, twin), draft->nodes.items[twin].place.line);
	twin = fabric_find_node(fabric, claim->guid);
	if (twin != NO_INDEX)
		return FAIL_AT(draft->error, claim->place,
			       "GUID 0x%016" PRIx64 " already belongs to \"%s\" on line %u",
			       claim->guid, node_identifier(draft, twin),
			       draft->nodes.items[twin].place.line);

	uint32_t index = fabric_add_node(fabric, claim->type, claim->guid, claim->port_count,
					 claim->description);
	struct node *node = fabric_node(fabric, index);

	map_put(&assembly->node_by_identifier, claim->identifier, index);
	node->system_guid = claim->system_guid ? claim->system_guid : claim->guid;
	node->vendor_id = claim->vendor_id;
	node->device_id = claim->device_id;
	/* Only a node name map gives a name that is too long for a description. */
	if (strlen(claim->description) > DESCRIPTION_BYTES)
		node->mapped_name = keep_text(fabric, claim->description);
	if (claim->identifier != draft_guid_identifier(draft, claim->type, claim->guid))
		node->identifier = keep_text(fabric, node_identifier(draft, index));
	if (claim->type != NODE_SWITCH)
		return true;
	fabric->switches.items[node->switch_index].enhanced_port0 = !claim->base_port0;
	node_port(fabric, node, 0)->lid = claim->lid;
	node_port(fabric, node, 0)->lmc = claim->lmc;
	return set_port_guid(assembly, claim->place, node->first_port,
			     claim->port_guid ? claim->port_guid : claim->guid);
}

/* NO_INDEX, with the error set, if the node has no such port. */
static uint32_t find_port(struct assembly *assembly, struct place place, uint32_t index,
			  unsigned number)
{
	const struct node *node = fabric_node(assembly->fabric, index);

	if (number >= 1 && number <= node->port_count)
		return node->first_port + number;
	error_set_at(assembly->draft->error, place, "\"%s\" has no port %u: its ports are 1 to %u",
		     node_identifier(assembly->draft, index), number, node->port_count);
	return NO_INDEX;
}

static const struct draft_end *end_of_port(const struct assembly *assembly, uint32_t port)
{
	uint32_t position = assembly->end_of_port[port];

	return position ? &assembly->draft->ends.items[position - 1] : NULL;
}

static bool note_end(struct assembly *assembly, const struct draft_end *end)
{
	struct draft *draft = assembly->draft;
	uint32_t port = find_port(assembly, end->place, end->node, end->number);

	if (port == NO_INDEX)
		return false;
	if (end_of_port(assembly, port))
		return FAIL_AT(draft->error, end->place,
			       "port %u of \"%s\" was already listed on line %u", end->number,
			       node_identifier(draft, end->node),
			       end_of_port(assembly, port)->place.line);
	assembly->end_of_port[port] = end - draft->ends.items + 1;
	return true;
}

/* The line that states the same cable from its other end, or NULL with the error set. */
static const struct draft_end *other_end(struct assembly *assembly, const struct draft_end *end)
{
	struct draft *draft = assembly->draft;
	const char *here = node_identifier(draft, end->node);
	const char *there = identifier_text(draft, end->peer_identifier);
	uint32_t peer = map_get(&assembly->node_by_identifier, end->peer_identifier);

	if (peer == NO_INDEX) {
		error_set_at(draft->error, end->place,
			     "port %u of \"%s\" leads to \"%s\", which the file does not describe; "
			     "is the file truncated?",
			     end->number, here, there);
		return NULL;
	}

	uint32_t port = find_port(assembly, end->place, peer, end->peer_number);
	if (port == NO_INDEX)
		return NULL;

	const struct draft_end *other = end_of_port(assembly, port);
	if (!other)
		error_set_at(
			draft->error, end->place,
			"port %u of \"%s\" leads to port %u of \"%s\", whose record on line %u "
			"lists no cable there; is the file truncated?",
			end->number, here, end->peer_number, there,
			draft->nodes.items[peer].place.line);
	else if (other == end)
		error_set_at(draft->error, end->place, "port %u of \"%s\" leads to itself",
			     end->number, here);
	else if (other->peer_identifier != draft->nodes.items[end->node].identifier ||
		 other->peer_number != end->number)
		error_set_at(draft->error, end->place,
			     "the ends of a cable disagree: port %u of \"%s\" leads to port %u of "
			     "\"%s\", but line %u has that leading to port %u of \"%s\"",
			     end->number, here, end->peer_number, there, other->place.line,
			     other->peer_number, identifier_text(draft, other->peer_identifier));
	else
		return other;
	return NULL;
}

/* The ends are read at different moments, so a link that retrained meanwhile shows two rates. */
static struct link_rate cable_rate(const struct draft_end *end, const struct draft_end *other)
{
	uint32_t here = link_data_mbps(end->rate), there = link_data_mbps(other->rate);

	if (!here || !there)
		return here ? end->rate : there ? other->rate : default_rate;
	if (link_nominal_mbps(end->rate) != link_nominal_mbps(other->rate))
		log_warning("%s:%u: the cable is %s here but %s on line %u; taking the slower",
			    end->place.file, end->place.line, link_rate_text(end->rate).text,
			    link_rate_text(other->rate).text, other->place.line);
	return here <= there ? end->rate : other->rate;
}

static bool add_end(struct assembly *assembly, const struct draft_end *end)
{
	struct fabric *fabric = assembly->fabric;
	const struct draft_end *other = other_end(assembly, end);

	if (!other)
		return false;

	const struct node *node = fabric_node(fabric, end->node);
	struct port *port = node_port(fabric, node, end->number);
	struct port *peer = node_port(fabric, fabric_node(fabric, other->node), other->number);

	if (port->peer == NO_INDEX) {
		fabric_connect(fabric, port_index(fabric, port), port_index(fabric, peer));
		port->rate = peer->rate = cable_rate(end, other);
	}
	if (node->type == NODE_SWITCH)
		return true;
	if (end->guid && other->peer_guid && end->guid != other->peer_guid)
		return FAIL_AT(assembly->draft->error, end->place,
			       "the ends of a cable disagree: this port's GUID is 0x%016" PRIx64
			       ", but line %u has 0x%016" PRIx64,
			       end->guid, other->place.line, other->peer_guid);
	port->lid = end->lid;
	port->lmc = end->lmc;

	uint64_t guid = end->guid ? end->guid : other->peer_guid;
	return set_port_guid(assembly, end->place, port_index(fabric, port),
			     guid ? guid : node->guid + end->number);
}

static void keep_labels(struct assembly *assembly, struct node *node)
{
	struct panel_label labels[MAX_PORTS + 1] = { 0 };
	bool any = false;

	for (unsigned number = 1; number <= node->port_count; number++) {
		const struct draft_end *end = end_of_port(assembly, node->first_port + number);

		if (end)
			labels[number] = end->label;
		any |= *labels[number].text != '\0';
	}
	if (any)
		panel_set(assembly->fabric, node, labels);
}

static bool assemble(struct assembly *assembly)
{
	struct draft *draft = assembly->draft;
	struct fabric *fabric = assembly->fabric;
	size_t ports = 0;

	if (draft->nodes.count > TOPOLOGY_MAX_NODES)
		return FAIL_AT(draft->error, draft->nodes.items[TOPOLOGY_MAX_NODES].place,
			       "more than %d nodes", TOPOLOGY_MAX_NODES);
	VEC_FOREACH (node, &draft->nodes)
		ports += node->port_count + 1;
	VEC_RESERVE(&fabric->ports, ports);
	VEC_FOREACH (node, &draft->nodes)
		if (!add_node(assembly, node))
			return false;
	assembly->end_of_port = NEW_ARRAY(uint32_t, ports);
	VEC_FOREACH (end, &draft->ends)
		if (!note_end(assembly, end))
			return false;
	VEC_FOREACH (end, &draft->ends)
		if (!add_end(assembly, end))
			return false;
	VEC_FOREACH (sw, &fabric->switches)
		keep_labels(assembly, fabric_node(fabric, sw->node));
	/* A node on its own is believed only if the dump was taken on it. */
	if (!draft->ends.count && fabric_find_node(fabric, draft->origin_node) == NO_INDEX)
		return FAIL_AT(draft->error, draft->nodes.items[draft->nodes.count - 1].place,
			       "no cable is listed; is the file truncated?");
	fabric->manager_port = fabric_find_end_port(fabric, draft->origin_port);
	topology_power_on(fabric);
	fabric_mark_namesakes(fabric);
	return true;
}

struct fabric *draft_assemble(struct draft *draft)
{
	struct assembly assembly = { .draft = draft, .fabric = fabric_create() };
	bool assembled = assemble(&assembly);

	map_free(&assembly.node_by_identifier);
	free(assembly.end_of_port);
	if (assembled)
		return assembly.fabric;
	fabric_destroy(assembly.fabric);
	return NULL;
}
