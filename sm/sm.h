/* Subnet management proper: it observes the fabric by directed route, and brings it to a plan.
 *
 * This is all that the rest of the program sees of four modules. Discovery keeps one live model up
 * to date, all the time, and writes nothing unless the engine allows Sets. The tables know what the
 * nodes hold, and virtual ports are a module of their own. Applying writes the difference between
 * that and a wanted subnet. */
#pragma once

#include "base/event.h"
#include "fabric/names.h"
#include "fabric/subnet.h"
#include "mad/engine.h"

enum virtual_ports_mode {
	VIRTUAL_PORTS_IGNORED,
	VIRTUAL_PORTS_WATCHED, /* read in the background, to name those that wait */
	VIRTUAL_PORTS_OFF,     /* a master switches virtualization off */
	VIRTUAL_PORTS_ON,
};

struct sm_settings {
	usec_t sweep_period, backoff_max;
	usec_t audit_period; /* 0 for none */
	bool follows;	     /* it only observes, and reads everything again and again */
	enum virtual_ports_mode virtual_ports;
};

/* Any of these may be NULL. */
struct sm_listener {
	/* Nothing is left to read for now. Called after every sweep, changed or not. */
	void (*observed)(void *context);
	/* sm_apply has ended. If `whole`, the routes are in place, and every other write was
	 * acknowledged, or its node is unresponsive or late; otherwise the fabric or the role
	 * changed under it. Writes to a late node go on, and `observed` follows when they end. */
	void (*applied)(void *context, bool whole);
	/* True keeps links between switches from going Active yet. It is asked again shortly. */
	bool (*holds_links)(void *context);
	/* Tables and LIDs are in place, and hosts are about to be made Active or to reregister. */
	void (*activating)(void *context);
	/* A trap, already repressed: its 64-byte Notice, and its sender's LID. */
	void (*trap)(void *context, const uint8_t *notice, uint16_t source_lid);
	/* A cable of sm_fabric() went down or, after the first discovery, came up. */
	void (*link_changed)(void *context, const struct port *a, const struct port *b, bool up);
	/* A description has been read. True gives the one to go by in its place. */
	bool (*recall_name)(void *context, const struct node *node, struct name *description);
	void *context;
};

/* A node or port that is left out, cannot be set, or is slow. */
struct sm_problem {
	const char *kind;   /* "silent", "duplicate-guid", "refuses", ... */
	uint64_t node_guid; /* of the node, or of the one whose `port` leads to it */
	uint8_t port;
	char text[400];
	bool is_warning;
};

/* Starts to discover at once. */
struct sm *sm_create(struct mad_engine *engine, struct clock *clock,
		     const struct event_sink *events, const struct sm_listener *listener);
/* Sends nothing more and calls nobody. The model can still be read. */
void sm_stop(struct sm *sm);
void sm_destroy(struct sm *sm);
void sm_configure(struct sm *sm, const struct sm_settings *settings);
/* The M_Keys to try on a port, in this order, until one is accepted. */
void sm_set_m_keys(struct sm *sm, const struct m_key_scheme *schemes, unsigned count);
/* How often a port has shown, or hidden, a key that is none of those. */
uint64_t sm_unknown_m_keys(const struct sm *sm);
/* A master clears switches' change flags and may apply. Either change forgets which forwarding
 * tables are installed, since another manager may write them. */
void sm_set_master(struct sm *sm, bool master);
/* While paused it starts no sweep, so that a busy master elsewhere is left in peace. */
void sm_pause(struct sm *sm, bool paused);

/* The live model: what each node was last known to hold, with nodes that are gone, too. Valid until
 * control returns to the loop. */
const struct fabric *sm_fabric(const struct sm *sm);
/* Whether a node of the live model can be reached now. */
bool sm_node_present(const struct sm *sm, uint32_t node);
/* Whether a node that has gone was still there when one that is present was found. */
bool sm_nodes_met(const struct sm *sm, uint32_t gone, uint32_t present);
/* A copy of what is present and usable, with the settings that are installed. */
struct fabric *sm_snapshot(struct sm *sm);
/* Rises whenever a snapshot would call for a new plan. */
uint64_t sm_generation(const struct sm *sm);
/* The same, but not when a switch, or a cable between two, is merely lost. */
uint64_t sm_news(const struct sm *sm);
/* In place of a snapshot, if there has been no news since that of a plan which is in force: the
 * plan's fabric without what has been lost. NULL if any of the rest is not Active. */
struct fabric *sm_remainder(struct sm *sm, const struct fabric *planned);
/* Rises with changes that call for no plan, such as of a capability mask or by our own Sets. */
uint64_t sm_detail_generation(const struct sm *sm);
/* A copy of a subnet with the attributes and port states that were last read. */
struct subnet *sm_refreshed(struct sm *sm, const struct subnet *subnet);
/* The highest epoch that any node has been given. */
uint32_t sm_epoch(const struct sm *sm);
/* Whether nodes are being read that a plan should wait for, or late ones are still written to. */
bool sm_observing(const struct sm *sm);
/* Whether traffic passes a port behind which reading has neither ended nor been given up. */
bool sm_has_blind_spot(const struct sm *sm);
typedef void sm_problem_fn(void *context, const struct sm_problem *problem);
/* Those that are left out, or no longer written to. */
void sm_each_problem(const struct sm *sm, sm_problem_fn *visit, void *context);
/* Those that are managed as usual, but are slow, refuse some setting or flood us with traps. */
void sm_each_shortfall(const struct sm *sm, sm_problem_fn *visit, void *context);

/* Whether a port of the live model is sure to hold the P_Keys that it shows there: they have been
 * read or acknowledged, and no write of others is under way or in doubt. */
bool sm_pkeys_are_known(const struct sm *sm, uint32_t port);
/* Whether a virtual port, or a physical port's vport 0, may lack the table last asked of it. */
bool sm_virtual_port_lags(const struct sm *sm, uint32_t port);

/* A light sweep now: each switch's change flag, and the local port. */
void sm_sweep(struct sm *sm);
/* Reads every node and port again. */
void sm_rediscover(struct sm *sm);
/* Reads one node's ports again. */
void sm_recheck(struct sm *sm, uint64_t node_guid);
/* The same for one port of a switch. */
void sm_recheck_port(struct sm *sm, uint64_t node_guid, uint8_t number);

/* Reads every switch's forwarding table. `done` gets the fabric as it is, and releases it. */
void sm_read_tables(struct sm *sm, void (*done)(void *context, struct subnet *installed),
		    void *context);

/* Whether switches in use hold tables that are not known, as after a restart or a takeover. */
bool sm_should_adopt(const struct sm *sm);
/* Like sm_read_tables, but reads only those, and takes the result as what is installed. */
void sm_adopt_tables(struct sm *sm, void (*done)(void *context, struct subnet *installed),
		     void *context);
/* What the switches are known to hold, retained, or NULL. */
struct subnet *sm_installed(const struct sm *sm);
/* Keeps MulticastFDBTop at this value, on the switches that have one, while it is master. */
void sm_set_multicast_top(struct sm *sm, uint16_t top);

/* Starts to bring the fabric to `wanted`, which it retains. `writes` must stay valid until
 * `applied`. One apply runs at a time. */
void sm_apply(struct sm *sm, struct subnet *wanted, const table_write_vec *writes);
/* The same for a subnet that has the settings of the last, which was applied whole, and was made
 * from sm_remainder() at that generation. Only the forwarding tables are looked at. */
void sm_apply_routes(struct sm *sm, struct subnet *wanted, const table_write_vec *writes,
		     uint64_t generation);
/* Asks the hosts of a partition, at the next apply, to register with the SA again. The default one
 * stands for all. */
void sm_request_reregistration(struct sm *sm, uint16_t pkey);

/* Submits a directed-route SMP for a port: to that very port of a host, or to its switch. The
 * caller fills in method, attribute, modifier, data, priority and callback; this adds class,
 * route and M_Key. Cancel it with mad_cancel. */
void sm_submit(struct sm *sm, uint64_t node_guid, uint8_t port, struct mad_request request);

enum port_command { PORT_COMMAND_DISABLE, PORT_COMMAND_ENABLE, PORT_COMMAND_RESET };

/* Whether SMPs for a node come in by this port, so that none is answered once it is down. */
bool sm_is_reached_through(const struct sm *sm, uint64_t node_guid, uint8_t port);
/* Changes a switch port's physical state, then reads the switch again. */
void sm_command_port(struct sm *sm, uint64_t node_guid, uint8_t port, enum port_command command,
		     mad_done_fn *done, void *context);
