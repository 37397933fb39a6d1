/* What people call nodes and ports, and finding them by it. The text that these return comes from
 * nodes: the log, json_text and the report writers make it printable. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "fabric/panel.h"

/* Returned by value, for use within one expression: log_info("%s", node_name(f, n).text). */
struct name {
	char text[128];
};

/* What it calls itself, or last did before its host went down and it fell back to the factory's. */
const char *node_own_description(const struct fabric *fabric, const struct node *node);
/* The operator's name for the node if there is one, else its own description. */
const char *node_description(const struct fabric *fabric, const struct node *node);
/* A host's is the first word of its description. A switch's is the "leaf1" of
 * "MF0;leaf1:MQM8700/U1", with the chip after it in a director, or else its description. */
struct name node_name(const struct fabric *fabric, const struct node *node);
/* A switch's name, or an adapter's whole description. */
struct name node_title(const struct fabric *fabric, const struct node *node);
/* Each with the GUID after it if another node has that title, as unmanaged switches do. */
struct name node_unique_title(const struct fabric *fabric, const struct node *node);
struct name node_unique_description(const struct fabric *fabric, const struct node *node);
/* For those two and the population, once the nodes have their names. */
void fabric_mark_namesakes(struct fabric *fabric);
/* For messages: "gpu001 mlx5_0" (0x0002c90300000010). Descriptions need not be unique. */
struct name node_label(const struct fabric *fabric, const struct node *node);
/* The operator's name for an endpoint, or else what its node says of itself. A virtual port's own
 * description is its tenant's to choose, so without the former that gets NULL. */
const char *endpoint_description(const struct fabric *fabric, const struct port *port);
/* A node's label, followed by: port 7, or port 14 (1/7/2), or port 1 vport 3 (0x...). */
struct name port_label(const struct fabric *fabric, const struct port *port);

/* Adapters with one host name are one host. An adapter without a name counts as one too. */
struct population {
	unsigned hosts, adapters, switches, aggregation_nodes;
};

struct population fabric_population(const struct fabric *fabric);
/* "70 hosts with 542 adapters, 97 switches with 40 aggregation nodes" */
struct name population_text(struct population count);
/* Its four numbers, and that as "text". */
json_t *population_json(struct population count);

/* "14 (1/7/2)", or with an empty label "14". */
struct name port_number_text(unsigned number, const char *label);

/* Appends the nodes that `text` names: by node or port GUID, topology file identifier or
 * description; failing those by name, which all adapters of one host share; then by description
 * whatever its case and spacing; and last by LID. */
void fabric_match_nodes(const struct fabric *fabric, const char *text, index_vec *nodes);
/* Appends the nodes that have `text` somewhere in their description or GUID. */
void fabric_search_nodes(const struct fabric *fabric, const char *text, index_vec *nodes);
/* The one node that `text` names. Fails if there is none, or if it could be several. */
bool fabric_resolve_node(const struct fabric *fabric, const char *text, uint32_t *node,
			 struct error *error);
/* The number of the port that has this label on the front panel. */
bool fabric_resolve_label(const struct fabric *fabric, const struct node *node, const char *label,
			  uint64_t *number, struct error *error);
/* Reads NODE or NODE:PORT, where PORT is a number or a label. Without a port, *port is NO_INDEX. */
bool fabric_resolve_place(const struct fabric *fabric, const char *text, uint32_t *node,
			  uint32_t *port, struct error *error);
/* Reads NODE:PORT, or a NODE that has only one port. */
bool fabric_resolve_cable_end(const struct fabric *fabric, const char *text, uint32_t *port,
			      struct error *error);
/* An endpoint from NODE, NODE:PORT, a GUID or a LID. Of a host with several, the first in order of
 * description. Fails if the text fits nodes that cannot be told to be of one host. */
bool fabric_resolve_end_port(const struct fabric *fabric, const char *text, uint32_t *port,
			     struct error *error);
