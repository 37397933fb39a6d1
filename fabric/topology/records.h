/* The parser for files made of records: a line for a node, then one for each of its cables.
 * ibnetdiscover and ibdiagnet write them, and ibsim reads them with some additions. */
#pragma once

#include "fabric/topology/draft.h"

/* Zeroed at first, but for `draft`. */
struct record_parser {
	struct draft *draft;
	struct draft_node next;		     /* what has been said so far of the coming node */
	bool next_has_guid;		     /* a line has given it a GUID */
	uint64_t guid_base[NODE_ROUTER + 1]; /* by type, for nodes without a GUID of their own */
	uint64_t guid_offset[NODE_ROUTER + 1];
	unsigned width_mask, speed_mask; /* for cables without a rate of their own */
};

/* Changes the line. One that is no part of a record is skipped; a damaged one fails. */
bool records_parse_line(struct record_parser *parser, struct place place, char *line);
/* Fails if the file ended inside a record. */
bool records_finish(struct record_parser *parser);
