/* The fabric: nodes, ports and cables, as flat arrays.
 *
 * Indices hold for one fabric and its clones; what outlives it is keyed by GUID. Every node has
 * ports 0 to port_count side by side, though only a switch has a real port 0. An end port is one
 * that has a LID: a switch's port 0, or a cabled port of any other node.
 *
 * A virtual port, that of an SR-IOV function, is a port too. It has the node and number of its
 * physical port and no cable, and lies outside its node's run of ports, so whatever follows cables
 * never meets one. An endpoint is an end port or a virtual port: what has a GID and partitions.
 * Vport 0, the physical function, is the physical port itself.
 *
 * One type serves three uses. Read from a file or discovered, its settings are what is there.
 * In a plan they are what should be there. Once shared, a fabric does not change. */
#pragma once

#include "base/intern.h"
#include "mad/wire/devices.h"
#include "mad/wire/link.h"
#include "mad/wire/mad.h"

enum node_type { NODE_CA = 1, NODE_SWITCH = 2, NODE_ROUTER = 3 };
enum port_state { PORT_DOWN = 1, PORT_INIT = 2, PORT_ARMED = 3, PORT_ACTIVE = 4 };

enum { DESCRIPTION_BYTES = 64, MAX_PORTS = 254, SWITCH_INFO_BYTES = 24 };

struct node {
	uint64_t guid, system_guid;
	uint32_t first_port;   /* the index of its port 0 */
	uint32_t switch_index; /* NO_INDEX unless it is a switch */
	uint32_t epoch;	       /* changes when it may have lost its settings, as by a restart */
	uint32_t vendor_id, revision;
	uint32_t mapped_name; /* in `blobs`: the operator's text in place of its description */
	uint32_t last_name;  /* in `blobs`: its last description that named a host, if this does not
			      */
	uint32_t identifier; /* in `blobs`: a topology file's name for it, if not its GUID */
	uint32_t panel;	     /* in `blobs`: a dump's labels of its ports; see panel.h */
	uint16_t device_id, partition_cap;
	uint8_t type; /* enum node_type */
	uint8_t port_count;
	bool has_namesake, is_further_adapter; /* see fabric_mark_namesakes */
	bool silent; /* its links are up, but it answers nothing and takes no writes */
	char description[DESCRIPTION_BYTES + 1]; /* any bytes, chosen by the node */
};

struct switch_node {
	uint32_t node;
	uint16_t lft_cap, mft_cap;
	uint16_t partition_cap; /* of each external port; 0 if they cannot enforce partitions */
	bool enhanced_port0;
	uint8_t info[SWITCH_INFO_BYTES]; /* SwitchInfo as last read; zero if from a file */
};

/* Why routes should keep off a link that is up. Set on both of its ends. */
enum port_avoidance {
	AVOID_POLICY = 1,
	AVOID_DRAINED = 2,
	AVOID_DAMPED = 4,
	AVOID_UNREADY = 8, /* a slow switch has yet to be armed for it */
};

struct port {
	uint64_t guid; /* the ports of a switch share one */
	uint32_t node;
	uint32_t peer; /* the port at the other end of the cable, or NO_INDEX */
	uint8_t number;

	/* What it is. */
	uint8_t state;			  /* enum port_state */
	struct link_rate rate, best_rate; /* as trained, and the most that this end supports */
	uint8_t mtu_cap, vl_cap;	  /* codes */
	uint8_t vlarb_high_cap, vlarb_low_cap;
	uint8_t guid_cap;
	uint8_t avoid;	       /* enum port_avoidance */
	uint32_t capabilities; /* enum port_capability; end ports only */

	/* Its settings. */
	uint16_t lid; /* end ports only; 0 if it has none */
	uint8_t lmc;
	uint8_t mtu, vls;	 /* codes */
	struct link_rate limit;	 /* the most that it may train to; see link_rate_within */
	bool enforce_partitions; /* switches' external ports only */
	uint16_t vport;		 /* its index on its physical port; 0 unless it is virtual */
	uint32_t pkeys;		 /* in `blobs`, see port_pkeys; 0 if unread, or to be left alone */
	uint32_t qos;		 /* in `blobs`, see port_qos; likewise */

	union {
		/* PortInfo as last read, M_Key zeroed; zero if from a file. */
		uint8_t info[SMP_DATA_BYTES];
		uint32_t virtual_index; /* of a virtual port, in `virtuals` */
	};
};

/* What only a virtual port has. Its `port` has a GUID of 0 while the place is vacant. */
struct virtual_port {
	uint64_t node_guid; /* of its virtual node */
	uint32_t port;
	uint32_t next;	      /* port of the same physical one, or NO_INDEX */
	uint32_t mapped_name; /* as a node's */
	uint16_t partition_cap;
	uint16_t lid_by_index; /* whose LID it shares, unless it needs one of its own */
	bool own_lid;
	char description[DESCRIPTION_BYTES + 1]; /* any bytes, chosen by the tenant */
};

/* A node or port GUID that has taken the place of another, by `ibfm replace`. */
struct succession {
	uint64_t former, current;
};

struct fabric {
	VEC(struct node) nodes;
	VEC(struct port) ports;
	VEC(struct switch_node) switches;
	VEC(struct virtual_port) virtuals;
	struct map first_virtual; /* by physical port: the port that its list begins with */
	struct map node_by_guid;
	struct map port_by_guid; /* endpoints */
	struct intern_pool blobs;
	VEC(struct succession) successions;
	uint32_t manager_port; /* the end port that the fabric is seen from, or NO_INDEX */
};

struct fabric *fabric_create(void);
struct fabric *fabric_clone(const struct fabric *fabric);
void fabric_destroy(struct fabric *fabric);

/* Adds a node whose GUID is new, and returns its index. Its ports are down and have the abilities
 * of a current device. Pointers into the fabric do not survive this. */
uint32_t fabric_add_node(struct fabric *fabric, enum node_type type, uint64_t guid,
			 uint8_t port_count, const char *description);
/* For an end port. A switch's other ports follow its port 0. */
void fabric_set_port_guid(struct fabric *fabric, uint32_t port, uint64_t guid);
/* Gives a physical port a virtual one that is Down, and returns its index. Pointers into the fabric
 * do not survive this. */
uint32_t fabric_add_virtual_port(struct fabric *fabric, uint32_t physical, uint16_t vport,
				 uint64_t guid);
/* Its place stays, for the next with that physical port and index. */
void fabric_remove_virtual_port(struct fabric *fabric, uint32_t port);
/* Plugs a cable into two free ports. Their state and rate are the caller's to set. */
void fabric_connect(struct fabric *fabric, uint32_t a, uint32_t b);
/* Removes the cable from both of its ends, if there is one. */
void fabric_disconnect(struct fabric *fabric, uint32_t port);
/* A copy without the nodes for which `keep` is false, or their cables. Fills `new_index`, if
 * given, with each node's index in the copy or NO_INDEX. Virtual ports come last in it. */
struct fabric *fabric_subset(const struct fabric *fabric, const bool *keep, uint32_t *new_index);
/* As fabric_clone and fabric_subset, into an empty fabric whose arrays may have room already. */
struct fabric *fabric_copy(struct fabric *copy, const struct fabric *fabric);
struct fabric *fabric_copy_subset(struct fabric *subset, const struct fabric *fabric,
				  const bool *keep, uint32_t *new_index);

/* The GUID that has succeeded this one, or else the same. */
uint64_t fabric_current_guid(const struct fabric *fabric, uint64_t guid);

/* These return NO_INDEX if there is none. */
uint32_t fabric_find_node(const struct fabric *fabric, uint64_t node_guid);
uint32_t fabric_find_switch(const struct fabric *fabric, uint64_t node_guid);	/* a switch index */
uint32_t fabric_find_end_port(const struct fabric *fabric, uint64_t port_guid); /* or virtual */
uint32_t fabric_find_owner(const struct fabric *fabric, uint64_t node_or_port_guid); /* a node */
uint32_t fabric_find_port(const struct fabric *fabric, uint64_t node_guid, unsigned number);

/* By port index: the index of the switch that it belongs to, or NO_INDEX. For passes over all
 * cables, since this fits in the processor's cache where the ports do not. The caller frees it. */
uint32_t *fabric_switch_by_port(const struct fabric *fabric);

/* Cabled ports of nodes other than switches, aggregation nodes among them. */
uint32_t fabric_count_hosts(const struct fabric *fabric);
/* The highest LID of any endpoint, or 0. */
uint16_t fabric_top_lid(const struct fabric *fabric);

/* A switch's built-in endpoint for in-network computing: routed to, but runs no jobs. */
bool node_is_aggregation(const struct node *node);

static inline struct node *fabric_node(const struct fabric *fabric, uint32_t node)
{
	return &fabric->nodes.items[node];
}

static inline struct port *fabric_port(const struct fabric *fabric, uint32_t port)
{
	return &fabric->ports.items[port];
}

static inline uint32_t port_index(const struct fabric *fabric, const struct port *port)
{
	return port - fabric->ports.items;
}

static inline struct node *port_node(const struct fabric *fabric, const struct port *port)
{
	return fabric_node(fabric, port->node);
}

static inline struct port *node_port(const struct fabric *fabric, const struct node *node,
				     unsigned number)
{
	return fabric_port(fabric, node->first_port + number);
}

/* NULL if it has no cable. */
static inline struct port *port_peer(const struct fabric *fabric, const struct port *port)
{
	return port->peer == NO_INDEX ? NULL : fabric_port(fabric, port->peer);
}

static inline struct node *switch_node(const struct fabric *fabric, uint32_t switch_index)
{
	return fabric_node(fabric, fabric->switches.items[switch_index].node);
}

/* The index of the switch at the other end of the cable, or NO_INDEX. */
static inline uint32_t port_peer_switch(const struct fabric *fabric, const struct port *port)
{
	return port->peer == NO_INDEX
		       ? NO_INDEX
		       : port_node(fabric, fabric_port(fabric, port->peer))->switch_index;
}

static inline bool port_is_host(const struct fabric *fabric, const struct port *port)
{
	return port->peer != NO_INDEX && port_node(fabric, port)->type != NODE_SWITCH;
}

static inline bool port_is_end(const struct fabric *fabric, const struct port *port)
{
	return port_node(fabric, port)->type == NODE_SWITCH ? port->number == 0
							    : port->peer != NO_INDEX;
}

/* The port whose LID, keys and capability masks speak for this one: port 0 on a switch. */
static inline struct port *port_end(const struct fabric *fabric, const struct port *port)
{
	const struct node *node = port_node(fabric, port);

	return node_port(fabric, node, node->type == NODE_SWITCH ? 0 : port->number);
}

/* The port that carries a virtual one. Any other is its own. */
static inline struct port *port_physical(const struct fabric *fabric, const struct port *port)
{
	return port->vport ? port_end(fabric, port) : (struct port *)port;
}

static inline struct virtual_port *port_virtual(const struct fabric *fabric,
						const struct port *port)
{
	return &fabric->virtuals.items[port->virtual_index];
}

static inline bool port_is_endpoint(const struct fabric *fabric, const struct port *port)
{
	return port->vport ? port->guid != 0 : port_is_end(fabric, port);
}

/* Whether its LID is routed for its sake. Most virtual ports share their physical port's. */
static inline bool port_owns_lid(const struct fabric *fabric, const struct port *port)
{
	return port->vport ? port_virtual(fabric, port)->own_lid : port_is_end(fabric, port);
}

/* Only a base port 0 has none. */
static inline bool port_has_link(const struct fabric *fabric, const struct port *port)
{
	return port->number ||
	       fabric->switches.items[port_node(fabric, port)->switch_index].enhanced_port0;
}

/* `each` points at a node's ports from 1 up, cabled or not. */
#define FOR_EACH_PORT(each, fabric, node)                       \
	for (struct port * (each) = node_port(fabric, node, 1); \
	     (each) <= node_port(fabric, node, (node)->port_count); (each)++)

/* The first end port from this index on, or NULL. */
static inline struct port *fabric_next_end_port(const struct fabric *fabric, uint32_t index)
{
	while (index < fabric->ports.count) {
		struct port *port = fabric_port(fabric, index);
		const struct node *node = port_node(fabric, port);

		if (port_is_end(fabric, port))
			return port;
		index = node->type == NODE_SWITCH ? node->first_port + node->port_count + 1
						  : index + 1;
	}
	return NULL;
}

#define FOR_EACH_END_PORT(each, fabric)                                    \
	for (struct port * (each) = fabric_next_end_port(fabric, 0); each; \
	     (each) = fabric_next_end_port(fabric, port_index(fabric, each) + 1))

/* The first virtual port from this place in `virtuals` on, or NULL. */
static inline struct port *fabric_next_virtual_port(const struct fabric *fabric, uint32_t at)
{
	for (; at < fabric->virtuals.count; at++)
		if (fabric_port(fabric, fabric->virtuals.items[at].port)->guid)
			return fabric_port(fabric, fabric->virtuals.items[at].port);
	return NULL;
}

#define FOR_EACH_VIRTUAL_PORT(each, fabric)                                    \
	for (struct port * (each) = fabric_next_virtual_port(fabric, 0); each; \
	     (each) = fabric_next_virtual_port(fabric, (each)->virtual_index + 1))

/* Given a physical port, its first virtual one; given one of those, the next; or NULL. */
struct port *port_next_virtual(const struct fabric *fabric, const struct port *port);

#define FOR_EACH_VIRTUAL_PORT_OF(each, fabric, physical)                       \
	for (struct port * (each) = port_next_virtual(fabric, physical); each; \
	     (each) = port_next_virtual(fabric, each))

/* The first, given NULL. End ports come before virtual ones. */
static inline struct port *fabric_endpoint_after(const struct fabric *fabric,
						 const struct port *port)
{
	if (port && port->vport)
		return fabric_next_virtual_port(fabric, port->virtual_index + 1);

	struct port *next = fabric_next_end_port(fabric, port ? port_index(fabric, port) + 1 : 0);
	return next ? next : fabric_next_virtual_port(fabric, 0);
}

#define FOR_EACH_ENDPOINT(each, fabric)                                        \
	for (struct port * (each) = fabric_endpoint_after(fabric, NULL); each; \
	     (each) = fabric_endpoint_after(fabric, each))
