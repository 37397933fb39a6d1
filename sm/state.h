/* What the files of the subnet manager share.
 *
 * The live model is a fabric that never shrinks, so its indices last. An agent is what answers SMPs
 * for one end port: a whole switch, or one port of an adapter. Nothing is queued: agents and ports
 * carry flags for what must be read, a running apply says what must be written, and agent_pump
 * turns those into the next few SMPs whenever one completes. */
#pragma once

#include "base/rate_limit.h"
#include "mad/wire/port_info.h"
#include "sm/sm.h"

enum { PKEYS_PER_BLOCK = SMP_DATA_BYTES / sizeof(uint16_t) };

/* What is to be done for an agent, in this order. */
enum agent_need {
	NEED_DESCRIPTION = 1 << 0, /* first, so that whatever goes wrong later has a name */
	NEED_SWITCH_INFO = 1 << 1,
	NEED_SWITCH_WRITE = 1 << 2, /* to clear its change flag, or to set MulticastFDBTop */
	NEED_END_PORT = 1 << 3,
	NEED_PKEYS = 1 << 4,
	NEED_PORTS = 1 << 5, /* some external port has a need */
};

/* What is to be read of a port, in this order. */
enum port_need { NEED_INFO = 1 << 0, NEED_FDR10 = 1 << 1, NEED_PROBE = 1 << 2 };

struct port_watch {
	struct agent *agent;
	struct problem *problem;
	uint64_t seen_guid;  /* who last answered from the far end of its cable, or 0 */
	uint64_t claimed_by; /* who last said that it was there, or 0 */
	uint8_t seen_port;
	uint8_t needs;		     /* enum port_need */
	bool busy;		     /* an SMP about it is on its way */
	bool probing, probe_counted; /* the latter in sm->observing */
	bool claim_open;	     /* listed in sm->open_claims */
	bool cross_checked;	     /* the far end has been asked about a claim that did not fit */
	uint32_t rival; /* the port that the claim is about, or NO_INDEX if none could be made */
	bool cable_planned;   /* the running apply's plan has this very cable */
	bool leads_to_switch; /* while it has a cable; saves a look at a far place in memory */
	bool fdr10;
	uint8_t failures; /* of probes or Sets, in a row */
	uint16_t unkept;  /* by enum port_field: acknowledged, but not kept */
	bool takes_no_pkeys;
	uint16_t pkey_blocks_read; /* of an external port */
	uint16_t item;		   /* how far the writing of its QoS tables has come */
	bool item_differs;
	struct {
		unsigned behind, own; /* the candidates whose turn it is */
		usec_t own_tried_at;
	} key_turn;
};

struct agent {
	uint32_t index;
	uint32_t node, port; /* `port` is its end port */
	bool is_switch;

	bool present;
	uint8_t hops;
	uint32_t via;	 /* the port that its directed route leaves last, or NO_INDEX */
	uint32_t serial; /* rises when it goes, so that answers from before are ignored */
	uint64_t m_key;	 /* the one that it is believed to have */
	uint8_t keys_tried;

	uint8_t needs; /* enum agent_need */
	uint8_t reads, writes;
	bool exclusive; /* the SMP on its way must be answered before any other is sent */
	bool reading;	/* counted in sm->observing */
	bool complete;	/* has been read in full since it was found */
	uint8_t pkey_block;
	uint8_t get_failures, set_failures;
	usec_t found_at, answered_at, doubted_at;
	usec_t last_seen_at; /* once it has gone */

	bool change_flagged; /* its SwitchInfo shows PortStateChange */
	bool flag_ever_cleared;
	bool keeps_no_multicast_top, keeps_no_lifetime;
	uint8_t *blocks; /* enum block_state, for each block of its forwarding table */
	uint16_t block_count;
	bool table_unread; /* it was to be adopted, and did not answer */
	uint8_t failed_readings;

	struct rate_limit trap_limit;
	uint8_t deferred_needs; /* from traps beyond the limit */
	bool flood_named;

	/* Its part in the running apply. */
	const struct node *wanted; /* NULL if it has none */
	bool in_stage;
	bool writes_whole_table; /* at once: no traffic depends on what it holds */
	bool table_was_known;
	bool must_reregister, reregistered;
	uint8_t phase;
	uint16_t cursor;
};

enum problem_type {
	/* Of an agent. */
	PROBLEM_SILENT,
	PROBLEM_UNWRITABLE,
	PROBLEM_FOREIGN_KEY,
	/* Of one port, or of what lies behind it. */
	PROBLEM_PORT_REFUSES,
	PROBLEM_SILENT_NEIGHBOUR,
	PROBLEM_DUPLICATE,
	PROBLEM_TOO_FAR,
};

struct smp {
	uint8_t method;
	uint16_t attribute;
	uint32_t modifier;
	uint8_t data[SMP_DATA_BYTES];
};

struct problem {
	struct sm_problem report;
	struct sm *sm;
	enum problem_type type;
	uint32_t port;
	struct smp failed_set; /* the one to try again, for the types that are about writing */
	usec_t backoff;
	struct timer retry;
};

enum errand_kind {
	ERRAND_READ,  /* for an agent's needs */
	ERRAND_PROBE, /* NodeInfo from behind a port */
	ERRAND_WRITE, /* for the running apply */
	ERRAND_ASIDE, /* holds nothing up, and its failure counts against nobody */
};

struct errand;
typedef void errand_fn(struct sm *sm, const struct errand *errand, const struct mad_result *result);

/* One SMP on its way. */
struct errand {
	enum errand_kind kind;
	struct agent *agent;
	uint32_t port;	   /* that it is about, which is busy meanwhile; or NO_INDEX */
	errand_fn *handle; /* for every outcome, unless the agent has gone meanwhile */
	enum mad_priority priority;
	struct smp smp;
	uint16_t fields; /* by enum port_field: those that a PortInfo Set means to set */
	uint8_t length;	 /* of the data that a Get is compared with */

	uint32_t serial;
	usec_t started;
	bool counted; /* in sm->observing */
};

struct sm {
	struct mad_engine *engine;
	struct clock *clock;
	const struct event_sink *events;
	struct sm_listener listener;
	struct sm_settings settings;
	bool master, paused;
	VEC(struct m_key_scheme) m_keys;

	struct fabric *live;
	struct fabric *spare; /* its count of ports is how many have been touched */
	struct timer spare_timer;
	VEC(struct port_watch) watches; /* beside live->ports */
	VEC(struct agent *) agents;
	struct agent *root; /* the manager's own port; NULL until that has answered */
	bool seeking_root, root_missed;
	uint32_t *port_by_lid;
	uint64_t generation, detail_generation;
	uint32_t next_epoch, next_to_reuse;
	bool discovered; /* the first discovery has ended */

	VEC(struct errand) errands;
	index_vec free_errands;
	struct mad_router router, root_router;
	unsigned observing; /* agents that are being read, and probes */
	struct timer settle;
	bool routes_stale; /* shorter ones may exist */
	index_vec doubted; /* agents whose path is to be checked */
	struct timer doubt;
	index_vec open_claims; /* ports behind which something answered that does not fit yet */
	VEC(struct problem *) problems;
	uint32_t noted; /* by enum note: said once, for the whole fabric */

	struct timer tick;
	usec_t swept_at, audit_began_at;
	uint32_t audit_agent;
	uint16_t audit_block;
	struct rate_limit stray_trap_limit, trap_log_limit;
	bool needs_deferred; /* by some agent */

	struct subnet *installed; /* what BLOCK_INSTALLED refers to, or NULL */
	struct table_reading *table_reading;
	struct apply *apply;
	usec_t applied_at;
	unsigned interruptions; /* of applies, in a row */
	bool reregister;
	uint16_t multicast_top; /* wanted; 0 to leave alone */
};

static inline struct port *live_port(const struct sm *sm, uint32_t port)
{
	return fabric_port(sm->live, port);
}

static inline struct port_watch *watch_of(const struct sm *sm, uint32_t port)
{
	return &sm->watches.items[port];
}

static inline struct node *agent_node(const struct sm *sm, const struct agent *agent)
{
	return fabric_node(sm->live, agent->node);
}

static inline struct switch_node *agent_switch(const struct sm *sm, const struct agent *agent)
{
	return &sm->live->switches.items[agent_node(sm, agent)->switch_index];
}

/* An agent's ports are those from its end port to this one. */
static inline uint32_t agent_last_port(const struct sm *sm, const struct agent *agent)
{
	return agent->port + (agent->is_switch ? agent_node(sm, agent)->port_count : 0);
}

/* The agent at the other end of a port's cable, or NULL. */
static inline struct agent *agent_behind(const struct sm *sm, uint32_t port)
{
	uint32_t peer = live_port(sm, port)->peer;

	return peer == NO_INDEX ? NULL : watch_of(sm, peer)->agent;
}

static inline bool agent_has(const struct sm *sm, const struct agent *agent, enum problem_type type)
{
	const struct problem *problem = watch_of(sm, agent->port)->problem;

	return problem && problem->type == type;
}

static inline bool agent_is_sick(const struct sm *sm, const struct agent *agent)
{
	const struct problem *problem = watch_of(sm, agent->port)->problem;

	return problem && problem->type <= PROBLEM_FOREIGN_KEY;
}

static inline bool lid_is_unicast(uint64_t lid)
{
	return lid && lid <= LID_UNICAST_MAX;
}

/* agent.c: sending for agents, and what their silence means. */
struct agent *agent_create(struct sm *sm, uint32_t end_port);
void agent_need(struct sm *sm, struct agent *agent, unsigned needs);
void port_need(struct sm *sm, uint32_t port, unsigned needs);
/* Everything about it is read again, and who is behind each of its ports. */
void agent_refresh(struct sm *sm, struct agent *agent);
void agent_pump(struct sm *sm, struct agent *agent);
void agent_arrive(struct sm *sm, struct agent *agent, uint32_t via);
void agent_depart(struct sm *sm, struct agent *agent);
/* It may have lost everything that was written to it. */
void agent_forget_settings(struct sm *sm, struct agent *agent);
bool agent_carries_traffic(const struct sm *sm, const struct agent *agent);
void errand_send(struct sm *sm, struct errand errand);

/* paths.c: directed routes and M_Keys. */
void paths_init(struct sm *sm);
uint64_t path_destination(const struct agent *agent, unsigned probed_port);
/* Finds who can still be reached, and how. */
void paths_recompute(struct sm *sm);
/* Whether every switch on the way to an agent has been heard from since then, or given up. */
bool path_is_proven(struct sm *sm, const struct agent *agent, usec_t since);
/* The keys to try on a port. 0 comes last. */
uint64_t candidate_m_key(const struct sm *sm, uint64_t port_guid, unsigned index);

/* read.c: sends the next read, if one can go now. */
bool read_next(struct sm *sm, struct agent *agent);

/* absorb.c: takes answers into the model. `expected` changes come from our own Sets. */
uint32_t port_info_modifier(const struct sm *sm, uint32_t port);
void absorb_port_info(struct sm *sm, uint32_t port, const uint8_t *info, bool expected);
void absorb_switch_info(struct sm *sm, struct agent *agent, const uint8_t *info, bool expected);
void absorb_pkeys(struct sm *sm, uint32_t port, unsigned block, const uint8_t *data);
/* A SwitchInfo Set that changes nothing but MulticastFDBTop, where another is wanted. */
struct smp switch_info_set(const struct sm *sm, const struct agent *agent);
void refresh_link_rate(struct sm *sm, uint32_t port);

/* links.c: who is at the other end of each cable. */
void links_probe(struct sm *sm, uint32_t port);
/* The GUID that a probe will most likely reach, or else an unknown peer. */
uint64_t links_likely_peer(const struct sm *sm, uint32_t port);
/* Tells the listener that the cable at a port has come up or is going down. */
void links_report(struct sm *sm, uint32_t port, bool up);
void links_drop(struct sm *sm, uint32_t port);
/* Decides the claims that are still open when all else has been read. */
void links_settle_claims(struct sm *sm);

/* problems.c: nodes and ports that are left out, and tried again with back-off. */
void problem_raise(struct sm *sm, uint32_t port, enum problem_type type,
		   const struct smp *failed_set, const char *format, ...) PRINTF_LIKE(5, 6);
void problem_solve(struct sm *sm, uint32_t port);
void problem_drop(struct sm *sm, uint32_t port);
const char *smp_attribute_name(uint16_t attribute);

enum note { NOTE_PKEYS = SETTING_FIELDS, NOTE_SL2VL, NOTE_VLARB, NOTE_SWITCH_INFO };

/* Says that a node does not take or keep something, for the first such node only. */
void note_once(struct sm *sm, unsigned note, uint32_t port, const char *what);

/* spare.c: an empty fabric with room for a copy of the live one. */
void spare_prepare(void *context);
struct fabric *spare_take(struct sm *sm);

/* traps.c and sweep.c. */
void traps_receive(void *context, const struct mad_message *message);
void sweep_tick(void *context);
