/* The link lists (.lst) of OpenSM and ibdiagnet. A line has both ends of a cable in full. OpenSM
 * lists each cable twice, and ibdiagnet once. */
#include "base/log.h"
#include "fabric/topology/port_list.h"
#include "fabric/topology/scan.h"

/* { SW-SM Ports: */
static bool scan_start(char **cursor, struct listed_port *port, bool *has_manager)
{
	if (!scan_word(cursor, "{"))
		return false;
	port->type = scan_word(cursor, "SW")				  ? NODE_SWITCH
		     : scan_word(cursor, "CA")				  ? NODE_CA
		     : scan_word(cursor, "Rt") || scan_word(cursor, "RT") ? NODE_ROUTER
									  : 0;
	*has_manager = scan_word(cursor, "-SM");
	return port->type && scan_word(cursor, "Ports:");
}

static bool recognises(char *line)
{
	return scan_start(&line, &(struct listed_port){ 0 }, &(bool){ false });
}

static bool scan_field(char **cursor, const char *name, uint64_t *value)
{
	return scan_word(cursor, name) && scan_number(cursor, 16, value);
}

/* { CA Ports:01 SystemGUID:… NodeGUID:… PortGUID:… VenID:0002C9 DevID:101B Rev:00000000
 * {node1 mlx5_0} LID:0003 PN:01 }, where every number is hexadecimal. */
static bool scan_end(struct draft *draft, char **cursor, struct listed_port *port)
{
	uint64_t ports, vendor, device, revision, lid, number;
	bool has_manager;

	if (!scan_start(cursor, port, &has_manager) || !scan_number(cursor, 16, &ports) ||
	    !scan_field(cursor, "SystemGUID:", &port->system_guid) ||
	    !scan_field(cursor, "NodeGUID:", &port->node_guid) ||
	    !scan_field(cursor, "PortGUID:", &port->guid) ||
	    !scan_field(cursor, "VenID:", &vendor) || !scan_field(cursor, "DevID:", &device) ||
	    !scan_field(cursor, "Rev:", &revision))
		return false;
	port->description = "";
	if (scan_word(cursor, "{")) {
		char *end = strstr(*cursor, "} LID:");

		if (!end)
			return false;
		*end = '\0';
		port->description = arena_strdup(&draft->arena, *cursor);
		*cursor = end + 1;
	}
	if (!scan_field(cursor, "LID:", &lid) || !scan_field(cursor, "PN:", &number) ||
	    !scan_word(cursor, "}") || !number || MAX(number, ports) > MAX_PORTS ||
	    !port->node_guid || !port->guid)
		return false;
	port->port_count = ports;
	port->vendor_id = vendor & 0xffffff;
	port->device_id = device > UINT16_MAX ? device >> 16 : device; /* some add four zeros */
	port->lid = lid_or_none(lid);
	port->number = number;
	if (has_manager)
		draft->origin_port = port->guid;
	return true;
}

/* … PHY=4x LOG=ACT SPD=50 */
static bool parse(struct port_list *list, struct place place, char *line)
{
	struct port_line entry = { .place = place };
	uint64_t lanes;

	if (!scan_end(list->draft, &line, &entry.port) ||
	    !scan_end(list->draft, &line, &entry.peer) || !scan_word(&line, "PHY="))
		return FAIL_AT(list->draft->error, place, "the cable's line is cut off or garbled");
	if (scan_number(&line, 10, &lanes) && (line = strstr(line, "SPD=")))
		entry.rate = link_rate_of_lanes(lanes, line + strlen("SPD="));
	VEC_PUSH(&list->lines, entry);
	return true;
}

static uint64_t key_of(const struct listed_port *port)
{
	return hash_mix(port->node_guid) + port->number;
}

static bool complete(struct port_list *list)
{
	size_t listed = list->lines.count;
	SCRATCH_MAP(has_line);

	VEC_FOREACH (entry, &list->lines)
		map_put(&has_line, key_of(&entry->port), 0);
	for (size_t i = 0; i < listed; i++) {
		struct port_line entry = list->lines.items[i];

		if (map_has(&has_line, key_of(&entry.peer)))
			continue;
		entry.port = list->lines.items[i].peer;
		entry.peer = list->lines.items[i].port;
		VEC_PUSH(&list->lines, entry);
	}

	size_t added = list->lines.count - listed;
	if (added && added < listed)
		log_warning("%s:%u: this cable is listed from one end, but others from both; is "
			    "the file truncated?",
			    list->lines.items[listed].place.file,
			    list->lines.items[listed].place.line);
	return true;
}

const struct port_format link_list_ports = { "a link list (.lst)", recognises, parse, complete };
