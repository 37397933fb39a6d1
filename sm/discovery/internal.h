/* What the files of discovery share. Nothing is queued: agents and ports carry flags for what must
 * be read, and agent_pump turns those into the next few SMPs whenever one ends. */
#pragma once

#include "base/rate_limit.h"
#include "fabric/names.h"
#include "sm/discovery/discovery.h"

/* What is to be done for an agent, in this order. */
enum agent_need {
	NEED_DESCRIPTION = 1 << 0, /* first, so that whatever goes wrong later has a name */
	NEED_SWITCH_INFO = 1 << 1,
	NEED_SWITCH_WRITE = 1 << 2, /* to clear its change flag, or to set MulticastFDBTop */
	NEED_END_PORT = 1 << 3,
	NEED_PKEYS = 1 << 4,
	NEED_VIRTUAL_NAMES = 1 << 5, /* this and the next are only passed on, to the hook */
	NEED_VIRTUAL = 1 << 6,
	NEED_PORTS = 1 << 7, /* some external port has a need */
};

/* What is to be read of a port, in this order. */
enum port_need { NEED_INFO = 1 << 0, NEED_FDR10 = 1 << 1, NEED_PROBE = 1 << 2 };

/* Plans do not wait for a round of a late agent, unless that reads everything. */
enum round { ROUND_NONE, ROUND_UNAWAITED, ROUND_AWAITED, ROUND_THOROUGH };

#define SLOW_ANSWER (100 * MILLISECONDS)
enum { ANSWERS_UNTIL_SLOW = 3 };

struct port_watch {
	struct agent *agent;
	struct problem *problem;
	uint64_t seen_guid;  /* who last answered from the far end of its cable, or 0 */
	uint64_t claimed_by; /* who last said that it was there, or 0 */
	uint8_t seen_port;
	uint8_t needs;		     /* enum port_need */
	bool busy;		     /* an SMP about it is on its way */
	bool probing, probe_counted; /* the latter in `observing` */
	bool claim_open;	     /* listed in `open_claims` */
	bool cross_checked;	     /* the far end has been asked about a claim that did not fit */
	bool fdr10;
	bool slow_behind; /* the last probe took long */
	uint8_t failures; /* of probes, in a row */
	uint32_t rival;	  /* the port that the claim is about, or NO_INDEX if none could be made */
	struct {
		unsigned behind, own; /* the candidates whose turn it is */
		usec_t own_tried_at;
	} key_turn;
};

struct agent {
	uint32_t index;
	uint32_t port, last_port; /* the first is its end port */
	bool is_switch;

	bool present;
	uint8_t hops;
	uint32_t via;	   /* the port that its directed route leaves last, or NO_INDEX */
	uint32_t serial;   /* rises when it goes, so that answers from before are ignored */
	uint32_t epoch;	   /* its node's, when it last lost its settings */
	uint64_t m_key;	   /* the one that it is believed to have */
	uint64_t key_hint; /* another that has brought an answer since its last PortInfo */
	bool has_key_hint, key_was_shown;
	uint8_t keys_tried;
	bool drops_m_key; /* it acknowledges one and does not keep it */

	uint8_t needs, next_needs; /* enum agent_need: for this round, and the next */
	uint8_t round;		   /* enum round */
	uint8_t reads, writes;
	bool exclusive; /* the SMP on its way must be answered before any other is sent */
	bool counted;	/* in `observing` */
	bool complete, late;
	uint8_t pkey_block;
	uint8_t get_failures, set_failures;
	usec_t found_at, answered_at, doubted_at;
	usec_t last_seen_at; /* once it has gone */

	bool change_flagged; /* its SwitchInfo shows PortStateChange */
	bool flag_ever_cleared;
	struct {
		bool ignored;	  /* it acknowledges one, and shows none */
		uint8_t refusals; /* in a row */
		usec_t next_try_at;
	} multicast_top;

	uint8_t slow_answers;		     /* in a row */
	usec_t response_time, named_slow_at; /* the former of its last answer, if that was slow */
};

enum problem_type {
	/* Of an agent, which is unresponsive then. */
	PROBLEM_SILENT,
	PROBLEM_UNWRITABLE,
	PROBLEM_FOREIGN_KEY,
	/* Of one port, or of what lies behind it. */
	PROBLEM_PORT_REFUSES,
	PROBLEM_SILENT_NEIGHBOUR,
	PROBLEM_DUPLICATE,
	PROBLEM_TOO_FAR,
	NO_PROBLEM,
};

enum purpose {
	FOR_ROUND, /* an agent's needs */
	FOR_PROBE, /* NodeInfo from behind a port */
	FOR_SET,   /* discovery_set */
	FOR_TABLE, /* discovery_submit: goes on beside the rounds */
	FOR_CHECK, /* in the background; its failure counts against nobody */
};

struct transaction;
typedef void transaction_fn(struct sm *sm, const struct transaction *transaction,
			    const struct mad_result *result);

/* One SMP on its way. Its callbacks come for every outcome, unless the agent has gone. */
struct transaction {
	enum purpose purpose;
	struct agent *agent;
	uint32_t port;		/* that it is about, or NO_INDEX */
	transaction_fn *handle; /* may be NULL */
	mad_done_fn *done;	/* this and the next two from the request; called first, if given */
	void *context;
	uint64_t tag;
	uint32_t serial;
	usec_t started;
	bool takes_long; /* on any node, so its time says nothing of this one */
};

struct discovery {
	struct sm *sm;
	struct discovery_hooks hooks;
	VEC(struct port_watch) watches; /* beside live->ports */
	VEC(struct agent *) agents;
	struct agent *root; /* the manager's own port; NULL until that has answered */
	uint64_t generation, detail_generation;
	uint64_t losses; /* the part of `generation` that came of losing switches or their cables */
	bool discovered; /* the first discovery has ended */
	bool routes_stale;  /* shorter directed routes may exist */
	unsigned observing; /* agents and probes that are waited for */
	struct timer settle;

	/* Each of these belongs to the file that it is named for. */
	struct {
		VEC(struct transaction) transactions;
		index_vec free;
		uint32_t epoch;
	} agent;
	struct {
		VEC(struct m_key_scheme) schemes; /* the newest first */
		uint64_t unknown;
	} m_keys;
	struct {
		struct mad_router router, root_router;
		index_vec doubted; /* agents whose path is to be checked */
		struct timer doubt;
	} paths;
	struct {
		bool seeking_root, root_missed;
		uint32_t next_to_reuse;
	} identity;
	struct {
		uint32_t *port_by_lid;
		uint16_t multicast_top; /* wanted; 0 to leave alone */
	} absorb;
	struct {
		index_vec open_claims; /* ports behind which something answered that does not fit */
	} links;
	struct {
		VEC(struct problem *) all;
		uint32_t noted; /* by enum note */
	} problems;
	struct {
		VEC(struct trap_sender) senders; /* beside `agents`, as far as needed */
		struct rate_limit stray_limit, log_limit;
	} traps;
	struct {
		struct timer tick;
		usec_t swept_at, audit_began_at;
		uint32_t next_to_audit;
		int audit_credit;    /* in SMPs */
		struct map deferred; /* by agent: needs for the next tick */
	} sweep;
	struct {
		struct fabric *spare; /* its count of ports is how many have been touched */
		struct timer prepare;
	} snapshot;
};

void traps_each_flood(const struct sm *sm, sm_problem_fn *visit, void *context);

struct trap_sender {
	struct rate_limit limit;
	usec_t flooded_at;   /* when it last did, or 0 */
	uint32_t flood_port; /* that the trap was about */
	uint16_t flood_trap;
};

static inline struct port_watch *watch_of(const struct sm *sm, uint32_t port)
{
	return &sm->discovery->watches.items[port];
}

/* The agent at the other end of a port's cable, or NULL. */
static inline struct agent *agent_behind(const struct sm *sm, uint32_t port)
{
	uint32_t peer = live_port(sm, port)->peer;

	return peer == NO_INDEX ? NULL : watch_of(sm, peer)->agent;
}

static inline bool agent_is_reading(const struct agent *agent)
{
	return agent->needs || agent->reads;
}

static inline bool agent_is_slow(const struct agent *agent)
{
	return agent->slow_answers == ANSWERS_UNTIL_SLOW;
}

static inline bool lid_is_unicast(uint64_t lid)
{
	return lid && lid <= LID_UNICAST_MAX;
}

/* agent.c: sending for agents, and what their silence means. */
struct agent *agent_create(struct sm *sm, uint32_t end_port);
void agent_need(struct sm *sm, struct agent *agent, unsigned needs);
/* The same, but for the next round if one is under way. */
void agent_prompt(struct sm *sm, struct agent *agent, unsigned needs);
void port_need(struct sm *sm, uint32_t port, unsigned needs);
/* Everything about it is read again, and who is behind each of its ports. */
void agent_refresh(struct sm *sm, struct agent *agent);
void agent_arrive(struct sm *sm, struct agent *agent, uint32_t via);
void agent_depart(struct sm *sm, struct agent *agent);
/* It may have lost everything that was written to it. */
void agent_forget_settings(struct sm *sm, struct agent *agent);
/* A Get of the attribute, or with `data` a Set. */
void transaction_start(struct sm *sm, struct transaction transaction, uint16_t attribute,
		       uint32_t modifier, const uint8_t *data);

/* paths.c: directed routes. */
void paths_init(struct sm *sm);
/* Adds class and route, to an agent or what is behind one of its ports, and submits it. An
 * epoch in the upper half of its `destination` keeps it from an agent that has another by now. */
void path_submit(struct sm *sm, const struct agent *agent, unsigned probed_port,
		 struct mad_request *request);
/* Finds who can still be reached, and how. */
void paths_recompute(struct sm *sm);
/* An agent's route has lost its last cable. */
void paths_mend(struct sm *sm, struct agent *agent);
/* Whether every switch on the way to an agent has been heard from since then, or given up. */
bool path_is_proven(struct sm *sm, const struct agent *agent, usec_t since);

/* m_keys.c: the keys to try on a port. 0 comes last. */
uint64_t candidate_m_key(const struct sm *sm, uint64_t port_guid, unsigned index);
/* For an attempt at an SMP: to an agent, to whatever is behind a port, or to the unknown own port.
 */
uint64_t m_key_for_agent(const struct sm *sm, const struct agent *agent, unsigned attempt);
uint64_t m_key_for_probe(const struct sm *sm, uint32_t port, unsigned attempt);
uint64_t m_key_for_root(const struct sm *sm, unsigned attempt);
void m_key_brought_answer(struct sm *sm, struct agent *agent, uint64_t key);
/* For a Set that is not to change the key: the one in `info`, or the newest if that hides it. */
uint64_t m_key_to_keep(const struct sm *sm, const struct agent *agent, const uint8_t *info);
/* From a PortInfo that the model has just taken in. */
void absorb_m_key(struct sm *sm, struct agent *agent, const uint8_t *info);

/* read.c: sends the next read, if one can go now. */
bool read_next(struct sm *sm, struct agent *agent);

/* absorb.c: takes answers into the model. `expected` changes come from our own Sets. */
void absorb_port_info(struct sm *sm, uint32_t port, const uint8_t *info, bool expected);
void absorb_switch_info(struct sm *sm, struct agent *agent, const uint8_t *info, bool expected);
void refresh_link_rate(struct sm *sm, uint32_t port);

/* identity.c: who a node says it is, and its place in the model. */
struct identity {
	uint64_t guid, port_guid;
	uint8_t type, port_count, arrival_port;
	void *node_info;
};

/* Returns false for a NodeInfo that makes no sense. `who` points into it. */
bool identity_read(const uint8_t *node_info, struct identity *who);
/* The port that is present and answers to the same name as `who`, or NO_INDEX. */
uint32_t identity_holder(const struct sm *sm, const struct identity *who);
/* The agent of a node that is not present, created if need be. */
struct agent *identity_admit(struct sm *sm, const struct identity *who);
/* Asks the local port who it is, unless that is known. Discovery starts from the answer. */
void identity_seek_root(struct sm *sm);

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
		   const struct mad_result *failed_set, const char *format, ...) PRINTF_LIKE(5, 6);
void problem_solve(struct sm *sm, uint32_t port);
void problem_drop(struct sm *sm, uint32_t port);
void problems_drop_all(struct sm *sm);
void problems_retry_now(struct sm *sm);
enum problem_type problem_at(const struct sm *sm, uint32_t port);
const char *smp_attribute_name(uint16_t attribute);
/* A switch's name, or that of an adapter's port. */
struct name agent_label(const struct sm *sm, const struct agent *agent);

static inline bool agent_is_silent(const struct sm *sm, const struct agent *agent)
{
	return watch_of(sm, agent->port)->problem && problem_at(sm, agent->port) == PROBLEM_SILENT;
}

static inline bool agent_is_unresponsive(const struct sm *sm, const struct agent *agent)
{
	return watch_of(sm, agent->port)->problem &&
	       problem_at(sm, agent->port) <= PROBLEM_FOREIGN_KEY;
}

/* shortfalls.c: agents that are slow, or refuse their MulticastFDBTop. */
void note_response_time(struct sm *sm, struct agent *agent, usec_t took);
/* A snapshot lacks an agent, and a switch's hosts, until it has been read. If that goes slowly,
 * what they show meanwhile must not count as a change: it would bring one plan for nothing after
 * another. */
bool agent_is_out_of_sight(const struct sm *sm, const struct agent *agent);
/* Gives an SMP for an agent, which is NULL if it is not known yet, the time that it needs. */
void allow_response_time(const struct sm *sm, const struct agent *agent,
			 struct mad_request *request);
bool multicast_top_is_due(const struct sm *sm, const struct agent *agent);
/* For any Set of SwitchInfo that was answered, before the model takes that in. */
void note_multicast_top(struct sm *sm, struct agent *agent, const struct mad_result *set);

/* snapshot.c, traps.c and sweep.c. */
timer_fn snapshot_prepare, sweep_tick;
mad_handler_fn traps_receive;
void sweep_defer(struct sm *sm, const struct agent *agent, unsigned needs);
