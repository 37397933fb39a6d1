#include "fabric/topology/port_list.h"

#include "fabric/topology/scan.h"

/* CA 139 1 0x0002c903004e26b1 */
static bool scan_port(char **cursor, struct listed_port *port)
{
	uint64_t lid, number;

	port->type = scan_word(cursor, "SW")   ? NODE_SWITCH
		     : scan_word(cursor, "CA") ? NODE_CA
		     : scan_word(cursor, "RT") ? NODE_ROUTER
					       : 0;
	if (!port->type || !scan_number(cursor, 10, &lid) || !scan_number(cursor, 10, &number) ||
	    number > MAX_PORTS || !scan_word(cursor, "0x") || !scan_number(cursor, 16, &port->guid))
		return false;
	port->lid = lid_or_none(lid);
	port->number = number;
	return true;
}

bool port_list_recognises(char *line)
{
	return scan_port(&line, &(struct listed_port){ 0 });
}

/* "4x QDR". A port that is down shows anything, which leaves the rate unknown. */
static void scan_rate(char **cursor, struct link_rate *rate)
{
	char text[sizeof(struct link_rate_text)];
	size_t used = 0;

	for (; **cursor && **cursor != '-' && **cursor != '\''; (*cursor)++)
		if (!isblank((unsigned char)**cursor) && used + 1 < sizeof(text))
			text[used++] = **cursor;
	text[used] = '\0';
	link_rate_parse(text, rate);
}

/* CA 139 1 0x0002c903004e26b1 4x QDR - SW 142 36 0x0008f10500108c9e ( 'node1 HCA-1' - 'leaf1' )
 * SW 142 35 0x0008f10500108c9e 4x ??? 'leaf1' */
bool port_list_parse_line(port_list *list, struct draft *draft, struct place place, char *line)
{
	struct port_line entry = { .place = place };

	scan_port(&line, &entry.port);
	scan_rate(&line, &entry.rate);

	bool cabled = scan_word(&line, "-");
	bool whole = (!cabled || (scan_port(&line, &entry.peer) && scan_word(&line, "("))) &&
		     scan_word(&line, "'");
	char *end = cabled ? strstr(line, "' - '") : strrchr(line, '\'');

	if (!whole || !end)
		return FAIL_AT(draft->error, place, "the port's line is cut off or garbled");
	*end = '\0';
	entry.description = arena_strdup(&draft->arena, line);
	VEC_PUSH(list, entry);
	return true;
}

struct grouping {
	struct draft *draft;
	struct map port_guids;	 /* every one that is listed */
	struct map node_by_guid; /* into draft->nodes */
	struct map node_by_port_guid;
};

/* The list has no node GUIDs. Adapters with several ports number them upwards from the node's, so
 * that is assumed wherever it clashes with nothing else in the list. */
static uint64_t guess_node_guid(const struct grouping *grouping, const struct port_line *entry)
{
	uint64_t guess = entry->port.guid - entry->port.number;
	uint32_t node = map_get(&grouping->node_by_guid, guess);

	if (entry->port.type == NODE_SWITCH || map_has(&grouping->port_guids, guess) ||
	    (node != NO_INDEX &&
	     strcmp(grouping->draft->nodes.items[node].description, entry->description) != 0))
		return entry->port.guid;
	return guess;
}

static void add_to_node(struct grouping *grouping, const struct port_line *entry)
{
	struct draft *draft = grouping->draft;
	uint64_t guid = guess_node_guid(grouping, entry);
	uint32_t index = map_number(&grouping->node_by_guid, guid);

	if (index == draft->nodes.count) {
		struct draft_node node = {
			.place = entry->place,
			.guid = guid,
			.type = entry->port.type,
			.port_count = 1,
			.lid = entry->port.lid,
			.description = entry->description,
			.identifier = draft_guid_identifier(draft, entry->port.type, guid),
			.base_port0 = true,
		};

		VEC_PUSH(&draft->nodes, node);
	}

	struct draft_node *node = &draft->nodes.items[index];
	node->port_count = MAX(node->port_count, entry->port.number);
	map_put(&grouping->node_by_port_guid, entry->port.guid, index);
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

void port_list_finish(const port_list *list, struct draft *draft)
{
	struct grouping grouping = { .draft = draft };

	VEC_FOREACH (entry, list)
		map_put(&grouping.port_guids, entry->port.guid, 0);
	VEC_FOREACH (entry, list)
		add_to_node(&grouping, entry);
	VEC_FOREACH (entry, list)
		if (entry->peer.type)
			add_end(&grouping, entry);
	map_free(&grouping.port_guids);
	map_free(&grouping.node_by_guid);
	map_free(&grouping.node_by_port_guid);
}
