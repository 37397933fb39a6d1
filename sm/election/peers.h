/* The other managers on the subnet, and what is known of each.
 *
 * Every port with IsSM is asked for its SMInfo: each second if it matters now, else every few. When
 * no answer comes, the port's own agent is asked whether IsSM is still set, and the switches
 * whether the port is still there. A peer is dropped only on such evidence. Without, it is merely
 * silent. */
#pragma once

#include "fabric/names.h"
#include "sm/election/sm_info.h"
#include "sm/sm.h"

#define PEER_POLL_PERIOD SECONDS

struct peer {
	struct peers *peers;
	uint64_t node_guid;
	uint8_t port;
	struct manager_info info; /* as last heard; until then it has only the GUID */
	bool heard;		  /* at any time */
	bool checked;		  /* asked since it was found, or since peers_check_again */
	usec_t silent_since;	  /* 0 while it answers */
	usec_t asked_at;
	bool asking, missed;
	uint8_t keyless_answers; /* in a row */

	/* The election's notes. */
	bool key_reported;
	bool overruled; /* we manage, though it calls itself master */
	usec_t handover_barred_until;
};

struct peers_listener {
	/* Fills in the data of a Get. */
	void (*introduce)(void *context, uint8_t *data);
	/* Whether to ask this one each second. */
	bool (*is_watched)(void *context, const struct peer *peer);
	void (*changed)(void *context);
	void *context;
};

struct peers {
	struct sm *sm;
	struct mad_engine *engine;
	struct clock *clock;
	const struct event_sink *events;
	struct peers_listener listener;
	bool on_own_port_too; /* an observer may share its port with a manager */
	VEC(struct peer *) all;
	uint64_t followed_generation, followed_news;
};

void peers_free(struct peers *peers);

/* Adds the IsSM ports of the live model, and drops the peers that are no longer in it. */
void peers_follow_fabric(struct peers *peers);
/* Asks those whose turn it is. */
void peers_poll(struct peers *peers);
/* Asks all at once, and disregards answers that are on their way. */
void peers_check_again(struct peers *peers);
bool peers_all_checked(const struct peers *peers);

/* By port GUID. NULL if there is none. */
struct peer *peers_find(const struct peers *peers, uint64_t guid);
/* The same, but adds a port of the live model that has just shown itself to be a manager. */
struct peer *peers_meet(struct peers *peers, uint64_t guid);
void peer_ask(struct peer *peer);
/* Puts in place of its state what the election knows, ahead of any answer on its way. */
void peer_assume(struct peer *peer, enum sm_state state);

const struct port *peer_port(const struct peer *peer);
uint16_t peer_lid(const struct peer *peer);
struct name peer_label(const struct peer *peer);

static inline bool peer_answers(const struct peer *peer)
{
	return peer->heard && !peer->silent_since;
}
