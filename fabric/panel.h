/* What is printed on a switch's front panel, such as 1/7/2 for port 14.
 *
 * A label comes from the dump that the fabric was read from, or else follows from the kind of
 * switch. A wrong one would have somebody pull the wrong cable, so where the layout is not known
 * there is none. No label is a plain number, which always means the port's own. */
#pragma once

#include "fabric/fabric.h"

/* Empty for a port without one. */
struct panel_label {
	char text[13];
};

/* Whether a text has the form of a label: 1/7/2, 5/1 or sw17p2. */
bool panel_is_label(const char *text);
struct panel_label panel_label(const struct fabric *fabric, const struct node *node,
			       unsigned number);
/* The number of the one port that has this label, or 0. */
unsigned panel_find(const struct fabric *fabric, const struct node *node, const char *label);
/* Keeps a dump's labels, of ports 0 to port_count. */
void panel_set(struct fabric *fabric, struct node *node, const struct panel_label *labels);

static inline struct panel_label port_panel(const struct fabric *fabric, const struct port *port)
{
	return panel_label(fabric, port_node(fabric, port), port->number);
}
