/* The output of iblinkinfo. With --line, each line has the GUIDs of both ends, but does not say
 * what kind of node they are. Without it, a heading names each node, and a cable's far end has only
 * a LID. */
#include "fabric/topology/port_list.h"
#include "fabric/topology/scan.h"

#define LINK_START "==("
#define LINK_END ")==>"

/* Switch: 0x0002c90200000020 leaf1:    or    CA: node1 mlx5_0:
 * Returns where the description starts, or NULL. */
static char *scan_heading(char *line, struct listed_port *node)
{
	if (scan_word(&line, "Switch")) {
		node->type = NODE_SWITCH;
		scan_word(&line, ":");
		if (!scan_word(&line, "0x") || !scan_number(&line, 16, &node->guid))
			return NULL;
	} else {
		node->type = scan_word(&line, "CA:")	   ? NODE_CA
			     : scan_word(&line, "Router:") ? NODE_ROUTER
							   : 0;
	}

	char *colon = node->type ? strrchr(line, ':') : NULL;
	return colon && !*skip_blanks(colon + 1) ? skip_blanks(line) : NULL;
}

static bool recognises(char *line)
{
	return strstr(line, LINK_START) || scan_heading(line, &(struct listed_port){ 0 });
}

/* 12 7[  ], where the brackets hold the port's number on a chassis. */
static bool scan_address(char **cursor, struct listed_port *port)
{
	uint64_t lid, number;

	if (!scan_number(cursor, 10, &lid) || !scan_number(cursor, 10, &number) || !number ||
	    number > MAX_PORTS || !scan_word(cursor, "[") || !strchr(*cursor, ']'))
		return false;
	*cursor = strchr(*cursor, ']') + 1;
	port->lid = lid_or_none(lid);
	port->number = number;
	return true;
}

/* A description may hold quotes, so it runs to the last one. --line pads it on the left. */
static bool scan_description(struct draft *draft, char **cursor, struct listed_port *port)
{
	char *end = strrchr(*cursor, '"');

	if (!scan_word(cursor, "\"") || end < *cursor)
		return false;
	*end = '\0';
	port->description = arena_strdup(&draft->arena, skip_blanks(*cursor));
	*cursor = end + 1;
	return true;
}

/* 4X 53.125 Gbps Active/  LinkUp */
static struct link_rate parse_rate(char *at)
{
	uint64_t lanes;

	if (!scan_number(&at, 10, &lanes) || !scan_word(&at, "X"))
		return (struct link_rate){ 0 };
	return link_rate_of_lanes(lanes, at);
}

static bool parse_near_end(struct port_list *list, char *at, struct listed_port *port)
{
	bool has_guid = scan_word(&at, "0x");

	if (*skip_blanks(at) && !strchr(at, '"')) {
		*port = list->heading;
		if (!port->type || has_guid == (port->type == NODE_SWITCH))
			return false;
		return (!has_guid || scan_number(&at, 16, &port->guid)) && scan_address(&at, port);
	}
	return has_guid && scan_number(&at, 16, &port->guid) &&
	       scan_description(list->draft, &at, port) && scan_address(&at, port);
}

/* 0x0002c90200000020 7 5[  ] "leaf1" ( ),    or with no cable    [  ] "" ( ) */
static bool parse_far_end(struct draft *draft, char *at, struct listed_port *peer)
{
	if (*skip_blanks(at) == '[')
		return true;
	return (!scan_word(&at, "0x") || scan_number(&at, 16, &peer->guid)) &&
	       scan_address(&at, peer) && scan_description(draft, &at, peer);
}

static bool parse(struct port_list *list, struct place place, char *line)
{
	struct port_line entry = { .place = place };
	char *link = strstr(line, LINK_START), *far = link ? strstr(link, LINK_END) : NULL;

	if (!link) {
		char *description = scan_heading(line, &entry.port);

		*strrchr(description, ':') = '\0';
		entry.port.description = arena_strdup(&list->draft->arena, description);
		list->heading = entry.port;
		return true;
	}
	*link = '\0';
	if (!far || !parse_near_end(list, line, &entry.port) ||
	    !parse_far_end(list->draft, far + strlen(LINK_END), &entry.peer))
		return FAIL_AT(
			list->draft->error, place,
			"the port's line is cut off or garbled, or lacks its node's heading");
	*far = '\0';
	entry.rate = parse_rate(link + strlen(LINK_START));
	VEC_PUSH(&list->lines, entry);
	return true;
}

/* Until a manager has run there are no LIDs, and only descriptions tell the nodes apart. */
static uint64_t hash_end(const struct listed_port *port)
{
	uint64_t node =
		port->lid ? port->lid : hash_bytes(port->description, strlen(port->description));

	return hash_mix(hash_mix(node) + port->number);
}

static uint64_t hash_cable(const struct listed_port *near, const struct listed_port *far)
{
	return hash_mix(hash_end(near)) + hash_end(far);
}

static bool find_peers(struct port_list *list)
{
	SCRATCH_MAP(line_of_cable);

	VEC_FOREACH (entry, &list->lines) {
		if (!entry->peer.number || entry->peer.guid)
			continue;

		uint64_t key = hash_cable(&entry->port, &entry->peer);
		uint32_t twin = map_get(&line_of_cable, key);

		if (twin != NO_INDEX && list->lines.items[twin].port.guid != entry->port.guid)
			return FAIL_AT(list->draft->error, entry->place,
				       "no LID or description tells this cable from that on line "
				       "%u; use `iblinkinfo --line`, which gives GUIDs",
				       list->lines.items[twin].place.line);
		map_put(&line_of_cable, key, entry - list->lines.items);
	}
	VEC_FOREACH (entry, &list->lines) {
		if (!entry->peer.number || entry->peer.guid)
			continue;

		uint32_t other = map_get(&line_of_cable, hash_cable(&entry->peer, &entry->port));
		if (other != NO_INDEX)
			entry->peer.guid = list->lines.items[other].port.guid;
	}
	return true;
}

static bool complete(struct port_list *list)
{
	SCRATCH_MAP(lines_of_guid);

	if (!find_peers(list))
		return false;
	VEC_FOREACH (entry, &list->lines)
		map_count(&lines_of_guid, entry->port.guid);
	VEC_FOREACH (entry, &list->lines) {
		/* Only a switch's ports share a GUID. */
		if (!entry->port.type)
			entry->port.type = map_get(&lines_of_guid, entry->port.guid) > 1
						   ? NODE_SWITCH
						   : NODE_CA;
		if (entry->peer.number && !map_has(&lines_of_guid, entry->peer.guid))
			return FAIL_AT(list->draft->error, entry->place,
				       "the cable leads to port %u of \"%s\", which has no line "
				       "for it; is the file truncated, or was iblinkinfo asked for "
				       "only some nodes?",
				       entry->peer.number, entry->peer.description);
	}
	return true;
}

const struct port_format iblinkinfo_ports = { "iblinkinfo", recognises, parse, complete };
