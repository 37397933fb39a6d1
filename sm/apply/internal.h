/* What the stages and the steps share. */
#pragma once

#include "sm/apply/apply.h"
#include "sm/discovery/discovery.h"

enum stage {
	STAGE_UNDO,
	STAGE_PREPARE,
	STAGE_OPENING,
	STAGE_CONFIRM,
	STAGE_HOLD,
	STAGE_LINKS,
	STAGE_UNORDERED,
	STAGE_ORDERED,
	STAGE_HOSTS,
	STAGE_END,
};

/* An agent's part in the present plan. */
struct participant {
	const struct node *wanted; /* NULL if it has none, or is no longer what was planned for */
	uint32_t port, last_port;  /* the first is its end port */
	uint16_t cursor;	   /* how far its step has come */
	uint8_t step;
	bool is_switch;
	bool admitted, needed; /* the latter: routes depend on its steps */
	bool unready;	       /* a slow switch that carries nothing, and is only armed for now */
	bool at_work, awaited;
	bool stepping; /* within take_steps, to which discovery may call back */
	bool must_reregister, functions_reregister, drops_lifetime; /* these outlast the plan */
};

struct port_part {
	uint32_t participant;
	uint32_t unkept; /* by enum port_field: acknowledged, but not kept */
	uint8_t refusals;
	uint8_t restarts[PORT_ACTIVE]; /* by the state that it was in, since it was last Active */
	struct link_rate limit;	       /* the last that it was seen to hold */
	struct link_rate refused_limit, retrained_for; /* each is tried once */
	bool loses_key; /* that another is to gain; or it is the switch port before such a one */
	bool planned, to_switch; /* the plan has this very cable; and where that leads */
};

struct apply {
	VEC(struct participant) participants; /* by nth_agent */
	VEC(struct port_part) ports;	      /* beside those of the live model */
	struct subnet *wanted;
	uint16_t manager_lid;

	enum stage stage;
	enum stage open_stage; /* the last one whose steps may be taken */
	uint32_t next_to_admit;
	unsigned at_work, awaited; /* participants */
	struct timer survey, admit, advance;
	bool interrupted;
	bool incomplete; /* something was passed over that another plan can do */
	bool activates;	 /* any port, or has hosts register again */
	uint64_t generation_checked;
	unsigned interruptions;				 /* of applies, in a row */
	bool reregister;				 /* at the next apply */
	uint64_t reregistering[(PKEY_DEFAULT + 1) / 64]; /* a bit for each P_Key whose hosts do */
};

/* NULL for a port that was found after the plan. */
static inline struct participant *participant_at(const struct sm *sm, uint32_t port)
{
	const struct apply *apply = sm->apply;
	uint32_t index =
		port < apply->ports.count ? apply->ports.items[port].participant : NO_INDEX;

	return index == NO_INDEX ? NULL : &apply->participants.items[index];
}

/* Whether it is still what the plan took it for, and can be written to. */
static inline bool is_sound(const struct sm *sm, const struct participant *participant)
{
	return participant->wanted && !(condition_of(sm, participant->port) & AGENT_UNRESPONSIVE);
}

/* Takes the steps that can be taken now, and keeps the counts of participants. */
void take_steps(struct sm *sm, struct participant *participant);
bool link_must_restart(struct sm *sm, uint32_t port, const struct port *wanted);
bool routes_depend_on(const struct sm *sm, const struct participant *participant);

/* limits.c. The first returns whether it has more to do. */
bool write_limits(struct sm *sm, struct participant *self);
bool link_must_retrain(const struct sm *sm, uint32_t port, const struct port *wanted);
