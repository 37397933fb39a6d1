/* The virtual fabric: a set of agents (sma/) for each node of a topology, and cables between them.
 *
 * Packets travel hop by hop by the tables that the switches really hold, subject to port state,
 * MTU, P_Keys and SL-to-VL maps. On one clock and seed, the same calls give the same results.
 * Nodes and ports go by their indices in sim_fabric(), which are those of the topology. */
#pragma once

#include "base/error.h"
#include "fabric/fabric.h"
#include "mad/transport.h"
#include "probe/recording/recording.h"
#include "sma/profiles.h"

#include <stdio.h>

/* A cold fabric: links have trained and are in Init, and no port has a LID. Copies the topology.
 * A node whose IDs are those of a profile gets that. */
struct sim *sim_create(const struct fabric *topology, struct clock *clock, uint64_t seed);
/* Detach every host first. */
void sim_destroy(struct sim *sim);
/* Makes a profile of each kind, and restarts as that the nodes that were recorded as of it. Any
 * other node gets the first with its IDs. */
void sim_take_recording(struct sim *sim, const recording *kinds);
/* Gives ports the LIDs and LMC that the topology records, as an earlier manager would have. */
void sim_preset_lids(struct sim *sim);

/* Names and cables, whether their links are up or not. Its settings mean nothing. */
const struct fabric *sim_fabric(const struct sim *sim);
struct clock *sim_clock(const struct sim *sim);
/* What a node really holds; see sma.h for LIDs, states, P_Keys, GUIDs and tables. */
struct sma_node *sim_node(const struct sim *sim, uint32_t node);
struct sma_port *sim_port(const struct sim *sim, uint32_t port);
struct sma_end_port *sim_end_port(const struct sim *sim, uint32_t port);

struct sim_timing {
	usec_t link_latency; /* for each cable */
	usec_t agent_time;   /* that a node takes for each SMP */
	unsigned vl15_queue; /* SMPs that can wait for one node's agent; more are dropped */
	usec_t training_time;
};

/* May be changed at any time. On a real clock, latency and agent time start at 0. */
struct sim_timing *sim_timing(struct sim *sim);

/* Hosts: the software on an end port. */

struct sim_grh {
	uint8_t traffic_class, hop_limit;
	uint32_t flow_label;
	uint8_t sgid[16], dgid[16];
};

enum { SIM_MULTICAST_QP = 0xffffff };

/* An unreliable datagram. QP 0 travels on VL15. */
struct sim_packet {
	uint16_t slid, dlid; /* the sender fills in both: its LID with path bits, or permissive */
	uint16_t pkey;	     /* the key itself, not an index */
	uint8_t sl;
	bool has_grh;
	uint32_t source_qp, destination_qp, qkey;
	struct sim_grh grh;
	uint16_t pkey_index; /* on receipt: the entry of the port's table that admitted it */
	const uint8_t *payload;
	size_t length; /* up to the MTU; to QP 1, a whole RMPP message of any length may go */
};

/* The callbacks come from the clock's timers, never from within a call to the fabric. */
struct sim_host_ops {
	/* A packet that the port's agents did not consume, valid during the call. Every host on
	 * the port sees it. If none returns true, a Get or Set is refused as the kernel does. */
	bool (*receive)(void *context, const struct sim_packet *packet);
	/* A mask of enum sma_event. May be NULL. */
	void (*port_event)(void *context, unsigned events);
	/* The host is a real kernel, which steps directed routes and calls the agents itself: it
	 * sends and receives SMPs as they are on the cable, and gets every packet for the port.
	 * Otherwise a host sends SMPs as a user of umad does, and the fabric does the rest. */
	bool raw;
};

/* A port may have several hosts. */
struct sim_host *sim_attach(struct sim *sim, uint32_t end_port, const struct sim_host_ops *ops,
			    void *context);
/* Makes it the software of one of the port's virtual functions. It gets the packets whose GRH or
 * LID names that, and sends only while that is Active, with a GRH and a P_Key that it holds. */
void sim_move_to_function(struct sim_host *host, unsigned vport);
/* Drops its IsSM, too. May be called from its own callbacks. */
void sim_detach(struct sim_host *host);
/* Copies the packet. Returns 0, even if it gets lost, or EINVAL for a bad first directed hop. */
int sim_send(struct sim_host *host, const struct sim_packet *packet);
/* Fails if another host on the port has IsSM. */
bool sim_set_is_sm(struct sim_host *host, bool is_sm);
/* Hands a MAD to the agents as if it had come in by `port`, as a driver's process_mad does, with
 * counters, faults and the Set hook. On SMA_ANSWERED, `mad` holds the response. */
enum sma_verdict sim_process_mad(struct sim *sim, uint32_t port, uint16_t source_lid, uint8_t *mad);

/* A manager's port within this process, which behaves as the kernel's umad device does. */
struct transport *sim_transport_open(struct sim *sim, uint32_t end_port);
/* Takes its device away or brings it back, as unloading and loading a driver does. */
void sim_transport_set_present(struct transport *transport, bool present);

/* Watching. */

struct sim_counters {
	uint64_t gets, sets;	   /* that reached the agents */
	uint64_t performance_gets; /* which `gets` leaves out, since polling never ends */
	uint64_t refused_gets, refused_sets;
	uint64_t lft_sets, mft_sets;
	uint64_t traps, represses;
	uint64_t overruns; /* SMPs dropped from a full VL15 queue */
	uint64_t looped;   /* packets that were caught in a forwarding loop */
};

/* Of one node or, given NO_INDEX, of all. */
const struct sim_counters *sim_counters(const struct sim *sim, uint32_t node);
void sim_clear_counters(struct sim *sim);

struct sim_set {
	uint32_t node, port; /* the port that it came in by */
	struct mad_header header;
	uint16_t status;
	const uint8_t *request; /* the whole MAD */
};

typedef void sim_set_fn(void *context, const struct sim_set *set);
/* Calls `hook`, which may cause faults, after every Set that an agent answered. */
void sim_on_set(struct sim *sim, sim_set_fn *hook, void *context);

/* Faults. */

/* Lasting misbehaviour of one node, to be changed at any time. A zeroed one is healthy. */
struct sim_faults {
	bool silent;		/* its agents answer nothing, though it forwards */
	bool drops_sets;	/* unapplied and unanswered */
	bool drops_set_answers; /* applied, but unanswered */
	bool refuses_sets;	/* as invalid */
	bool drops_traps;
	bool refuses_vlarb; /* though it advertises the tables */
	uint16_t
		attribute; /* if not 0, the first four, `busy` and `delay` apply only to this one */
	double busy;	   /* the share of requests that are answered "busy" */
	double loss;	   /* the share of packets lost on entering the node */
	double duplicates; /* the share of its answers that are sent twice */
	usec_t delay;	   /* added to its answers */
};

struct sim_faults *sim_faults(struct sim *sim, uint32_t node);

/* These take either end of a cable. A pulled cable stays in sim_fabric(). */
void sim_unlink(struct sim *sim, uint32_t port);
void sim_relink(struct sim *sim, uint32_t port);
/* Pulls and returns it `count` times, changing every `interval`. A count of 0 ends that. */
void sim_flap(struct sim *sim, uint32_t port, unsigned count, usec_t interval);
/* Trains it again at no more than `rate`. A rate without lanes lifts the limit. */
void sim_degrade(struct sim *sim, uint32_t port, struct link_rate rate);
/* Lays a new cable, removing any that the two ports had. */
void sim_connect(struct sim *sim, uint32_t a, uint32_t b);

/* A node that is off has no links, and comes back blank. Its hosts stay attached. */
void sim_power(struct sim *sim, uint32_t node, bool on);
bool sim_powered(const struct sim *sim, uint32_t node);
void sim_restart(struct sim *sim, uint32_t node);
/* Restarts it under another GUID, as a spare or a duplicate. Port GUIDs move along. In
 * sim_fabric() it keeps the old one. */
void sim_change_guid(struct sim *sim, uint32_t node, uint64_t guid);
/* Restarts it as that device, which must be of its type. */
void sim_change_profile(struct sim *sim, uint32_t node, const struct sma_profile *profile);
/* As another manager would have left an end port. */
void sim_set_m_key(struct sim *sim, uint32_t port, uint64_t key, uint8_t protection,
		   uint16_t lease);
/* Sends `count` traps about a port, one every `interval`. A count of 0 ends that. */
void sim_flood_traps(struct sim *sim, uint32_t port, enum sma_trap number, unsigned count,
		     usec_t interval);
/* Ends every fault: cables in, nodes on, no flaps, floods or limits. Keys and GUIDs stay. */
void sim_heal(struct sim *sim);

/* Runs a command of `ibfm-sim ctl`, such as { "unlink", "leaf1", "7" }, printing to `out`. */
bool sim_command(struct sim *sim, int count, const char *const *words, FILE *out,
		 struct error *error);
/* Lists the commands, one a line. */
void sim_command_help(FILE *out);
