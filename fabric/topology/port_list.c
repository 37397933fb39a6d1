#include "fabric/topology/port_list.h"

#include <string.h>

const struct port_format *port_format_of(char *line)
{
	static const struct port_format *const formats[] = { &ibnetdiscover_ports, &link_list_ports,
							     &iblinkinfo_ports };

	for (size_t i = 0; i < ARRAY_LENGTH(formats); i++)
		if (formats[i]->recognises(line))
			return formats[i];
	return NULL;
}

bool port_list_parse_line(struct port_list *list, const struct port_format *format,
			  struct place place, char *line)
{
	size_t before = list->lines.count;

	if (!format->parse(list, place, line))
		return false;
	if (list->lines.count == before)
		return true;
	if (before && list->format != format)
		return FAIL_AT(list->draft->error, place,
			       "the output of %s follows that of %s; keep one of them",
			       format->name, list->format->name);
	list->format = format;
	return true;
}

struct grouping {
	struct draft *draft;
	struct map port_guids;	  /* every one that is listed */
	struct map several_ports; /* the guesses of ports other than the first */
	struct map node_by_guid;  /* into draft->nodes */
	struct map node_by_port_guid;
};

/* Up to FDR, an adapter numbers its ports' GUIDs upwards from its own, so that is assumed wherever
 * it clashes with nothing else in the list. Later ones are a node for each port, with one GUID. */
static uint64_t guess_node_guid(const struct grouping *grouping, const struct port_line *entry)
{
	const struct listed_port *port = &entry->port;
	uint64_t guess = port->guid - port->number;
	uint32_t node = map_get(&grouping->node_by_guid, guess);

	if (port->type == NODE_SWITCH || map_has(&grouping->port_guids, guess) ||
	    (entry->rate.speed >= SPEED_EDR && !map_has(&grouping->several_ports, guess)) ||
	    (node != NO_INDEX &&
	     strcmp(grouping->draft->nodes.items[node].description, port->description) != 0))
		return port->guid;
	return guess;
}

static void add_to_node(struct grouping *grouping, const struct port_line *entry)
{
	struct draft *draft = grouping->draft;
	const struct listed_port *port = &entry->port;
	uint64_t guid = port->node_guid ? port->node_guid : guess_node_guid(grouping, entry);
	uint32_t index = map_number(&grouping->node_by_guid, guid);

	if (index == draft->nodes.count) {
		struct draft_node node = {
			.place = entry->place,
			.guid = guid,
			.system_guid = port->system_guid,
			.port_guid = port->guid,
			.vendor_id = port->vendor_id,
			.device_id = port->device_id,
			.type = port->type,
			.port_count = MAX(port->port_count, 1),
			.lid = port->lid,
			.description = port->description,
			.identifier = draft_guid_identifier(draft, port->type, guid),
			.base_port0 = true,
		};

		VEC_PUSH(&draft->nodes, node);
	}

	struct draft_node *node = &draft->nodes.items[index];
	node->port_count = MAX(node->port_count, port->number);
	map_put(&grouping->node_by_port_guid, port->guid, index);
}

static void add_end(struct grouping *grouping, const struct port_line *entry)
{
	struct draft *draft = grouping->draft;
	uint32_t peer = map_get(&grouping->node_by_port_guid, entry->peer.guid);
	struct draft_end end = {
		.place = entry->place,
		.guid = entry->port.guid,
		.node = map_get(&grouping->node_by_port_guid, entry->port.guid),
		.number = entry->port.number,
		.lid = entry->port.lid,
		.rate = entry->rate,
		.peer_number = entry->peer.number,
		.peer_identifier = peer != NO_INDEX ? draft->nodes.items[peer].identifier
						    : draft_guid_identifier(draft, entry->peer.type,
									    entry->peer.guid),
	};

	VEC_PUSH(&draft->ends, end);
}

bool port_list_finish(struct port_list *list)
{
	struct grouping grouping = { .draft = list->draft };

	if (!list->lines.count)
		return true;
	if (list->draft->nodes.count)
		return FAIL_AT(
			list->draft->error, list->lines.items[0].place,
			"the output of %s follows or precedes another dump; keep one of them",
			list->format->name);
	if (list->format->complete && !list->format->complete(list))
		return false;
	VEC_FOREACH (entry, &list->lines) {
		map_put(&grouping.port_guids, entry->port.guid, 0);
		if (entry->port.number > 1)
			map_put(&grouping.several_ports, entry->port.guid - entry->port.number, 0);
	}
	VEC_FOREACH (entry, &list->lines)
		add_to_node(&grouping, entry);
	VEC_FOREACH (entry, &list->lines)
		if (entry->peer.number)
			add_end(&grouping, entry);
	map_free(&grouping.port_guids);
	map_free(&grouping.several_ports);
	map_free(&grouping.node_by_guid);
	map_free(&grouping.node_by_port_guid);
	return true;
}
