#include "fabric/topology/records.h"

#include "base/log.h"
#include "fabric/topology/scan.h"

enum { MAX_LMC = 7, GUID_DIGITS = 16, IBSIM_GUID_RANGE = 0x100000 };

struct keyword {
	const char *word;
	enum node_type type;
};

static const struct keyword node_keywords[] = {
	{ "Switch", NODE_SWITCH }, { "Ca", NODE_CA },	      { "Hca", NODE_CA },
	{ "Rt", NODE_ROUTER },	   { "Router", NODE_ROUTER }, { NULL },
};

static const struct keyword guid_keywords[] = {
	{ "switchguids", NODE_SWITCH }, { "switchguid", NODE_SWITCH },
	{ "hcaguids", NODE_CA },	{ "hcaguid", NODE_CA },
	{ "caguid", NODE_CA },		{ "rtguid", NODE_ROUTER },
	{ "routerguid", NODE_ROUTER },	{ NULL },
};

static const struct keyword *scan_keyword(char **cursor, const struct keyword *keywords)
{
	for (; keywords->word; keywords++)
		if (scan_word(cursor, keywords->word))
			return keywords;
	return NULL;
}

static bool scan_setting(char *line, const char *name, uint64_t *value)
{
	return scan_word(&line, name) && scan_word(&line, "=") && scan_number(&line, 0, value);
}

/* Reads "lid 12 lmc 0", or as much of it as is there. */
static void scan_address(char *at, uint16_t *lid, uint8_t *lmc)
{
	uint64_t value;

	if (scan_word(&at, "lid") && scan_number(&at, 10, &value))
		*lid = lid_or_none(value);
	if (scan_word(&at, "lmc") && scan_number(&at, 10, &value) && value <= MAX_LMC)
		*lmc = value;
}

/* Splits a node's comment into its description, which is returned, and the facts after that.
 * A description may itself hold quotes, so it runs to the last one. Old dumps have none. */
static char *split_comment(char *comment, char **facts)
{
	static const char *const markers[] = { " enhanced port ", " base port ", " lid " };
	char *start = skip_blanks(comment), *end = strrchr(start, '"');

	if (*start == '"' && end != start) {
		start++;
	} else {
		end = NULL;
		for (size_t i = 0; i < ARRAY_LENGTH(markers) && !end; i++)
			end = strstr(start, markers[i]);
	}
	*facts = end ? end + 1 : start + strlen(start);
	if (end)
		*end = '\0';
	return start;
}

/* The GUID within "S-0002c90200000020", or 0. */
static uint64_t identifier_guid(char *identifier)
{
	uint64_t guid;

	if (strlen(identifier) != 2 + GUID_DIGITS || identifier[1] != '-')
		return 0;
	identifier += 2;
	return scan_number(&identifier, 16, &guid) && !*identifier ? guid : 0;
}

/* Nodes that the file gives no GUID are numbered as ibsim numbers them. */
static uint64_t take_guid(struct record_parser *parser, const struct draft_node *node,
			  char *identifier)
{
	uint64_t base = parser->guid_base[node->type];
	uint64_t counted = (base ? base : (uint64_t)node->type * IBSIM_GUID_RANGE) +
			   parser->guid_offset[node->type];
	uint64_t named = identifier_guid(identifier);

	/* The chips of a director may all have their chassis' GUID on the line before. */
	bool of_chassis =
		node->type == NODE_SWITCH &&
		(node->port_guid ? named == node->port_guid : counted == node->system_guid);

	if (parser->next_has_guid && !of_chassis)
		named = 0;

	parser->guid_offset[node->type] += node->type == NODE_SWITCH ? 1 : node->port_count + 1;
	return named ? named : counted;
}

/* Switch 36 "S-f4521403001165a0" # "leaf1" enhanced port 0 lid 128 lmc 0 */
static bool parse_node(struct record_parser *parser, struct place place, enum node_type type,
		       char *at)
{
	struct draft *draft = parser->draft;
	struct draft_node node = parser->next;
	uint64_t port_count;

	if (!scan_number(&at, 10, &port_count) || *skip_blanks(at) != '"')
		return true;

	char *identifier = scan_quoted(&at), *facts = at;
	if (!identifier || !*identifier)
		return FAIL_AT(draft->error, place, "the node's name is empty or cut off");
	if (port_count < 1 || port_count > MAX_PORTS)
		return FAIL_AT(draft->error, place, "a node has 1 to %d ports", MAX_PORTS);
	node.place = place;
	node.type = type;
	node.port_count = port_count;
	node.identifier = intern_add(&draft->identifiers, identifier, strlen(identifier));
	node.guid = take_guid(parser, &node, identifier);
	node.description = arena_strdup(&draft->arena, scan_word(&at, "#") && *skip_blanks(at)
							       ? split_comment(at, &facts)
							       : identifier);
	node.base_port0 = strstr(facts, "base port 0");
	if (strstr(facts, "lid"))
		scan_address(strstr(facts, "lid"), &node.lid, &node.lmc);
	VEC_PUSH(&draft->nodes, node);
	parser->next =
		(struct draft_node){ .vendor_id = node.vendor_id, .device_id = node.device_id };
	parser->next_has_guid = false;
	return true;
}

/* From ibsim's masks of enabled widths and speeds. A link trains to the best of each. */
static struct link_rate rate_of_masks(unsigned widths, unsigned speeds, unsigned extended)
{
	struct link_rate rate = { 4, speeds & 4 ? SPEED_QDR : speeds & 2 ? SPEED_DDR : SPEED_SDR };

	if (!widths && !speeds && !extended)
		return (struct link_rate){ 0 };
	if (widths)
		rate.lanes = widths & 8	   ? 12
			     : widths & 4  ? 8
			     : widths & 2  ? 4
			     : widths & 16 ? 2
					   : 1;
	for (unsigned speed = SPEED_FDR; speed <= SPEED_NDR; speed++)
		if (extended >> (speed - SPEED_FDR) & 1)
			rate.speed = speed;
	return rate;
}

/* The words after a cable's far end: "4xHDR" from a dump, or "w=2 s=4 e=1" for ibsim. */
static struct link_rate parse_rate(const struct record_parser *parser, char *words)
{
	uint64_t widths = parser->width_mask, speeds = parser->speed_mask, extended = 0;
	struct link_rate rate;

	for (char *word; (word = strsep(&words, " \t#"));) {
		if (strchr(word, 'x') && link_rate_parse(word, &rate))
			return rate;
		if (!scan_setting(word, "w", &widths) && !scan_setting(word, "s", &speeds))
			scan_setting(word, "e", &extended);
	}
	return rate_of_masks(widths, speeds, extended);
}

/* ibdiagnet's label of a port: (7), (1/4/2) or (sw17p2). One that could be a GUID is taken for a
 * label only if the GUID follows. On a switch none does, but no GUID is used there either. */
static void scan_port_label(char **cursor, struct panel_label *label)
{
	char *at = *cursor, *after_guid = at;
	uint64_t guid;
	bool could_be_guid = scan_enclosed(&after_guid, "(", 16, ")", &guid);

	if (!scan_word(&at, "("))
		return;

	const char *text = at;
	size_t length = strcspn(at, "()\"#");
	struct panel_label found = { "" };

	at += length;
	if (!scan_word(&at, ")") || (could_be_guid && *at != '('))
		return;
	*cursor = at;
	if (length < sizeof(found.text))
		memcpy(found.text, text, length);
	if (label && panel_is_label(found.text))
		*label = found;
}

/* What may follow a port's number: its label on the chassis, and its GUID. `label` may be NULL. */
static uint64_t scan_port_suffix(char **cursor, struct panel_label *label)
{
	uint64_t on_chassis, guid;

	scan_enclosed(cursor, "[ext", 10, "]", &on_chassis);
	scan_port_label(cursor, label);
	return scan_enclosed(cursor, "(", 16, ")", &guid) ? guid : 0;
}

/* [1](2c90300000011) "S-0002c90200000020"[5] # lid 12 lmc 0 "leaf1" lid 128 4xHDR */
static bool parse_cable(struct record_parser *parser, struct place place, uint64_t number, char *at)
{
	struct draft *draft = parser->draft;
	struct draft_end end = { .place = place };
	uint64_t peer_number = 1;

	end.guid = scan_port_suffix(&at, &end.label);
	if (*skip_blanks(at) != '"')
		return true; /* a shell reports its jobs as [1] */

	char *peer = scan_quoted(&at);
	if (!peer || (*skip_blanks(at) == '[' && !scan_enclosed(&at, "[", 10, "]", &peer_number)))
		return FAIL_AT(draft->error, place, "the cable's far end is cut off or garbled");
	if (!draft->nodes.count || parser->next.place.line)
		return FAIL_AT(draft->error, place,
			       "a cable without a Switch, Ca or Rt line above it");
	if (number > MAX_PORTS || peer_number > MAX_PORTS)
		return FAIL_AT(draft->error, place, "port numbers go up to %d", MAX_PORTS);
	end.node = draft->nodes.count - 1;
	end.number = number;
	end.peer_identifier = intern_add(&draft->identifiers, peer, strlen(peer));
	end.peer_number = peer_number;
	end.peer_guid = scan_port_suffix(&at, NULL);

	char *comment = strchr(at, '#'), *description_end = strrchr(at, '"');
	if (comment)
		scan_address(comment + 1, &end.lid, &end.lmc);
	end.rate = parse_rate(parser, description_end ? description_end + 1 : at);
	VEC_PUSH(&draft->ends, end);
	return true;
}

/* switchguid=0xf4521403001165a0(f4521403001165a0), or ibsim's switchguids+0x10 */
static void parse_guid(struct record_parser *parser, struct place place, enum node_type type,
		       char *at)
{
	bool relative = scan_word(&at, "+");
	uint64_t value;

	if (!(scan_word(&at, "=") || relative) || !scan_number(&at, 0, &value))
		return;
	if (!relative)
		parser->guid_base[type] = value;
	parser->guid_offset[type] = relative ? value : 0;
	parser->next.port_guid = scan_port_suffix(&at, NULL);
	parser->next.place = place;
	parser->next_has_guid = true;
}

static void parse_setting(struct record_parser *parser, struct place place, char *line)
{
	uint64_t value;

	if (scan_setting(line, "vendid", &value)) {
		parser->next.vendor_id = value;
		parser->next.place = place;
	} else if (scan_setting(line, "devid", &value)) {
		parser->next.device_id = value;
	} else if (scan_setting(line, "sysimgguid", &value)) {
		parser->next.system_guid = value;
	} else if (scan_setting(line, "width", &value)) {
		parser->width_mask = value;
	} else if (scan_setting(line, "speed", &value)) {
		parser->speed_mask = value;
	} else if (scan_word(&line, "do ")) {
		log_warning("%s:%u: ibsim's console commands are not run", place.file, place.line);
	}
}

static void parse_comment(struct draft *draft, char *at)
{
	if (scan_word(&at, "Initiated from node") && scan_number(&at, 16, &draft->origin_node) &&
	    scan_word(&at, "port"))
		scan_number(&at, 16, &draft->origin_port);
}

bool records_parse_line(struct record_parser *parser, struct place place, char *line)
{
	const struct keyword *keyword;
	uint64_t number;

	if (scan_enclosed(&line, "[", 10, "]", &number))
		return parse_cable(parser, place, number, line);
	if ((keyword = scan_keyword(&line, node_keywords)))
		return parse_node(parser, place, keyword->type, line);
	if (scan_word(&line, "@[") || scan_word(&line, "module="))
		return FAIL_AT(parser->draft->error, place,
			       "ibsim's modules and aliases are not supported; "
			       "load the file in ibsim and save what ibnetdiscover prints");
	if ((keyword = scan_keyword(&line, guid_keywords)))
		parse_guid(parser, place, keyword->type, line);
	else if (scan_word(&line, "#"))
		parse_comment(parser->draft, line);
	else
		parse_setting(parser, place, line);
	return true;
}

bool records_finish(struct record_parser *parser)
{
	return !parser->next.place.line ||
	       FAIL_AT(parser->draft->error, parser->next.place,
		       "a node's record starts here but does not go on; is the file truncated?");
}
