/* The output of `ibnetdiscover -p`. */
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

static bool recognises(char *line)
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
static bool parse(struct port_list *list, struct place place, char *line)
{
	struct draft *draft = list->draft;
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
	entry.port.description = arena_strdup(&draft->arena, line);
	VEC_PUSH(&list->lines, entry);
	return true;
}

const struct port_format ibnetdiscover_ports = { "`ibnetdiscover -p`", recognises, parse };
