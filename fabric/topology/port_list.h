/* The parser for `ibnetdiscover -p`: one line for each port, and no records of nodes. */
#pragma once

#include "fabric/topology/draft.h"

struct listed_port {
	uint64_t guid;
	uint16_t lid;
	uint8_t type, number;
};

struct port_line {
	struct place place;
	struct listed_port port, peer; /* the peer's type is 0 if there is no cable */
	struct link_rate rate;
	const char *description;
};

typedef VEC(struct port_line) port_list;

/* Whether the line starts as those of a port list do. */
bool port_list_recognises(char *line);
/* For a line that is recognised. Changes it. */
bool port_list_parse_line(port_list *list, struct draft *draft, struct place place, char *line);
/* Works out the nodes, and adds them and their cables to the draft. */
void port_list_finish(const port_list *list, struct draft *draft);
