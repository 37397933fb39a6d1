/* Who is master: the SMInfo state machine.
 *
 * The highest priority wins, then the lowest port GUID, but nobody takes the role from a living
 * master: it is handed over, to a higher priority or by command. While tenants are isolated, it is
 * not handed to a stranger, a manager that does not hold the state. A standby takes over at once on
 * evidence that the master has ended, and after a long grace if that is only silent. A master holds
 * back its Sets whenever it cannot be sure that it is the only one: after a pause, or beside a
 * manager that has not yet been asked. */
#pragma once

#include "sm/election/peers.h"

enum election_state {
	ELECTION_DISCOVERING,
	ELECTION_STANDBY,
	ELECTION_MASTER,
	ELECTION_CONFIRMING,   /* a master that was paused finds out whether it still is one */
	ELECTION_CONTESTED,    /* a master waits for a lesser one to give way */
	ELECTION_HANDING_OVER, /* has stopped managing, while its successor catches up */
	ELECTION_NOT_ACTIVE,   /* disabled by the master */
	ELECTION_OBSERVING,
};

struct election_settings {
	uint8_t priority;
	uint64_t sm_key;
	usec_t grace;
};

struct election_listener {
	void (*state_changed)(void *context, enum election_state before);
	/* Whether a standby holds all that it can get from us. */
	bool (*has_caught_up)(void *context, const struct peer *peer);
	bool (*isolates)(void *context);
	/* Whether the operator lets this peer have the role without the state. */
	bool (*allows)(void *context, const struct peer *peer);
	/* May turn the data of a Get into an answer of another kind, and then returns true. */
	bool (*answer)(void *context, uint32_t modifier, uint8_t *data);
	void *context;
};

/* What others may read. They change it only through the functions below. */
struct election {
	struct peers peers;
	struct election_settings settings;
	enum election_state state;
	usec_t entered_at;
	bool in_reserve; /* has handed over for maintenance, and takes over only as a last resort */
	bool successor_was_named;
	struct election_private *own;
};

struct election *election_create(struct sm *sm, struct mad_engine *engine, struct clock *clock,
				 const struct event_sink *events,
				 const struct election_listener *listener, bool observe);
void election_configure(struct election *election, const struct election_settings *settings);
/* Sends and answers nothing more. */
void election_stop(struct election *election);
void election_destroy(struct election *election);

/* The owner passes on these two of sm_listener's. */
void election_observed(struct election *election);
void election_trap(struct election *election, const uint8_t *notice, uint16_t source_lid);
/* Call this before applying a plan, which may take in managers that have not been asked yet. */
void election_before_writing(struct election *election);
/* Something that `has_caught_up` depends on has changed. */
void election_review_soon(struct election *election);

/* As it is shown to others. */
struct manager_info election_own_info(const struct election *election);
/* The other manager that is master, answering or not, or NULL. */
const struct peer *election_master(const struct election *election);
bool election_key_differs(const struct election *election, const struct peer *peer);
/* Whether a peer answers, is ibfm, and has shown that it holds our SM_Key. */
bool election_trusts(const struct election *election, const struct peer *peer);

/* Whether the role could be handed to this peer. */
bool election_can_succeed(const struct election *election, const struct peer *peer);
/* Whether it is a stranger that gets the role only if the operator names it. */
bool election_bars(const struct election *election, const struct peer *peer);
/* Whether it would have been handed the role by now, if it had copied the state. */
bool election_withholds_role(const struct election *election, const struct peer *peer);
/* For a master: passes the role to a peer that can succeed, whatever its rank, and goes into
 * reserve. One that the operator vouches for need not hold the state. */
void election_hand_over(struct election *election, const struct peer *peer, bool vouched);
void election_leave_reserve(struct election *election);
