/* Formats that have a line for each port, and no records of nodes: `ibnetdiscover -p`, iblinkinfo,
 * and the link lists of OpenSM and ibdiagnet. Their parsers collect the lines, and the nodes are
 * worked out at the end. */
#pragma once

#include "fabric/topology/draft.h"

/* Whatever a format does not give is 0. */
struct listed_port {
	uint64_t guid, node_guid, system_guid;
	const char *description;
	uint32_t vendor_id;
	uint16_t device_id, lid;
	uint8_t type, number, port_count;
};

struct port_line {
	struct place place;
	struct listed_port port, peer; /* the peer's number is 0 if there is no cable */
	struct link_rate rate;
};

struct port_list {
	struct draft *draft;
	const struct port_format *format; /* of the lines so far */
	VEC(struct port_line) lines;
	struct listed_port heading; /* the node whose ports follow, in a format that has such */
};

struct port_format {
	const char *name;
	bool (*recognises)(char *line);
	/* For a line that is recognised. May change it. */
	bool (*parse)(struct port_list *list, struct place place, char *line);
	/* Optional. Leaves each cable with a line from either end, and each port with its GUID
	 * and type. */
	bool (*complete)(struct port_list *list);
};

extern const struct port_format ibnetdiscover_ports, iblinkinfo_ports, link_list_ports;

/* NULL if the line is of none. */
const struct port_format *port_format_of(char *line);
bool port_list_parse_line(struct port_list *list, const struct port_format *format,
			  struct place place, char *line);
/* Adds the nodes and their cables to the draft. */
bool port_list_finish(struct port_list *list);
