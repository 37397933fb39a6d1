/* Shared by the table of transitions (election.c), the rules that raise its events (rules.c),
 * the messages (messages.c) and what others are shown (standing.c). */
#pragma once

#include "sm/election/election.h"

struct election_private {
	struct election_listener listener;
	uint64_t leader; /* the port GUID of the master, or of the manager expected to become it */
	uint64_t successor; /* of the standby that the role is to go to, or 0 */
	usec_t successor_since, leaderless_since;
	bool has_looked;    /* at the whole fabric since it began to discover, or at its own port */
	bool port_named_us; /* as the master, at some time in this term */
	bool silence_reported;
	bool successor_is_vouched;
	bool has_had_role; /* of master or standby */
	bool holds_role;   /* was master, and has not stood by since */
	uint64_t offerer; /* the port GUID of a master whose offer of the role was declined, or 0 */
	unsigned offers;  /* declined in a row */
	usec_t offered_at;
	usec_t ticked_at, nudged_at;
	usec_t stranger_since, stranger_asked_at, searched_at; /* one that the model lacks */
	struct timer tick, review;
};

enum election_event {
	EVENT_NONE,

	/* Conclusions. */
	EVENT_NO_LEADER,
	EVENT_LEADER_FOUND,
	EVENT_LESSER_MASTER,
	EVENT_BETTER_MASTER,
	EVENT_SUCCESSOR_READY,
	EVENT_SUCCESSOR_BEHIND,
	EVENT_RIVAL_STAYS,
	EVENT_OFFERER_IDLE,
	EVENT_CONFIRMED,
	EVENT_IN_DOUBT,
	EVENT_PAUSED,

	/* Sets of SMInfo, in the order of enum sm_control. */
	EVENT_HANDOVER,
	EVENT_ACKNOWLEDGE,
	EVENT_DISABLE,
	EVENT_GO_STANDBY,
	EVENT_DISCOVER,
};

/* What follows from all that is known now. Sets `leader` and `successor` on the way. */
enum election_event election_assess(struct election *election);

bool election_accepts(const struct election *election, enum election_event event);
void election_raise(struct election *election, enum election_event event);
/* Whether the loop has stood still for so long that another manager may have given up on us. */
bool election_was_paused(const struct election *election);

/* The local port, or NULL while there is none; and the LID that it knows the master by. */
const struct port *election_own_port(const struct election *election);
uint16_t election_named_lid(const struct election *election);
bool election_port_has_m_key(const struct election *election);

/* Whether a manager of another kind would pass us the role though we have no higher priority. */
bool election_wins_only_by_guid(const struct election *election, const struct manager_info *other);
struct manager_info election_info_for_others(const struct election *election);

void election_receive(void *context, const struct mad_message *request);
void election_introduce(void *context, uint8_t *data);
/* Sends a Set of SMInfo, in which we claim to be in `state`. */
void election_send_control(struct election *election, const struct peer *peer,
			   enum sm_control control, enum sm_state state);
/* Prompts a master to look at us again, unless that was done lately. */
void election_nudge(struct election *election, const struct peer *peer);
