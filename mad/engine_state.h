/* What the files of the transaction engine share. */
#pragma once

#include "base/map.h"
#include "base/rate_limit.h"
#include "mad/engine.h"
#include "mad/window.h"

#include <sys/queue.h>

enum { PRIORITIES = MAD_PRIORITY_BACKGROUND + 1 };

/* A TID is a serial number, then a slot that the transaction keeps from its first attempt on, then
 * a count of its attempts: the kernel refuses a TID that it still waits for. */
enum { TID_ATTEMPT_BITS = 5, TID_ATTEMPTS = 1 << TID_ATTEMPT_BITS };
enum { TID_SLOT_BITS = 11, TID_SLOTS = 1 << TID_SLOT_BITS };

/* Overdue MADs have left the network, so others may take their place, within these multiples of
 * the window. Dead nodes then hold up nobody else. */
enum { OVERDUE_ALLOWANCE = 2, GMP_OVERDUE_ALLOWANCE = 4 };

/* With the allowances, these take half of the slots. The rest is for those between two attempts. */
enum { GMP_WINDOW = 32, SMP_WINDOW_MAX = 448 };

TAILQ_HEAD(transaction_queue, transaction);

enum transaction_state {
	READY,	  /* in its lane */
	PARKED,	  /* beside its busy peer */
	HELD,	  /* by the guard of Sets */
	EXPECTED, /* on its way */
	OVERDUE,  /* on its way, but no longer counted against the window */
	RESTING,  /* in no queue, as after a busy answer */
	FAILING,  /* about to end as unreachable */
};

struct peer {
	uint32_t index;
	unsigned sending, transactions;
	struct transaction_queue parked;
};

struct transaction {
	struct mad_engine *engine;
	struct mad_request request; /* its pointers lead into `copies` */
	struct lane *lane;
	struct peer *peer;
	enum transaction_state state;
	bool holds_peer, holds_slot, unsent;
	uint8_t attempts, hasty_attempts; /* the former counts the latter too */
	usec_t timeout;			  /* of this attempt */
	uint32_t tid, first_tid;	  /* the former is of the last attempt */
	uint64_t route_hash;
	uint64_t key; /* of the last attempt */
	usec_t first_sent_at, sent_at, shrank_window_at;
	struct timer timer, late;
	TAILQ_ENTRY(transaction) in_queue;
	LIST_ENTRY(transaction) in_engine;
	uint64_t copies[];
};

/* SMPs or GMPs. */
struct lane {
	struct transaction_queue ready[PRIORITIES];
	unsigned in_flight;
	unsigned expected;	/* those of them that are not yet overdue */
	struct map peer_by_key; /* into `peers` */
};

struct request_handler {
	uint8_t class;
	uint16_t attribute;
	mad_handler_fn *handle;
	void *context;
};

struct mad_engine {
	struct transport *transport;
	struct clock *clock;
	struct mad_settings settings;
	struct mad_counters counters;
	bool sets_allowed, dispatching;
	bool (*may_set)(void *context);
	void *guard_context;
	struct transaction_queue held; /* Sets that the guard has stopped */
	uint16_t default_pkey_index;

	struct window window;
	struct rate_limit recoveries; /* of SMPs that were answered on a retry */
	usec_t lossy_until;
	struct lane smps, gmps;
	LIST_HEAD(, transaction) transactions;
	VEC(struct peer *) peers;
	index_vec free_peers;
	struct transaction *slots[TID_SLOTS];
	index_vec free_slots;
	uint32_t sequence;

	VEC(struct request_handler) handlers;
	mad_tap_fn *tap;
	void *tap_context;
	mad_presence_fn *presence_changed;
	void *presence_context;
};

static inline bool is_smp(const struct transaction *transaction)
{
	return transaction->lane == &transaction->engine->smps;
}

static inline unsigned slot_of(uint32_t tid)
{
	return tid >> TID_ATTEMPT_BITS & (TID_SLOTS - 1);
}

static inline bool in_flight(const struct transaction *transaction)
{
	return transaction->state == EXPECTED || transaction->state == OVERDUE;
}

static inline bool needs_mastership(const struct transaction *transaction)
{
	return transaction->request.method == UMAD_METHOD_SET &&
	       !transaction->request.even_as_standby;
}

/* queue.c */
void queue_add(struct transaction *transaction);
void queue_put_first(struct transaction *transaction);
/* Takes it out of whichever queue it is in, or out of the window. */
void queue_withdraw(struct transaction *transaction);
/* Hands its place with the peer, if it has one, to the next that waits. */
void queue_give_way(struct transaction *transaction);
/* From then on, answers to its attempts so far are dropped. */
void queue_free_slot(struct transaction *transaction);
/* Takes it out of the engine, for the caller to free. */
void queue_remove(struct transaction *transaction);
/* Sends what the windows have room for. */
void queue_dispatch(struct mad_engine *engine);

/* attempt.c */
void attempt_send(struct transaction *transaction);
timer_fn attempt_timer_fired, attempt_turned_late;
/* Ends the transaction that a well-formed response belongs to, if any. */
void engine_take_response(struct mad_engine *engine, const struct mad_message *message,
			  const struct mad_header *header);

/* inbound.c */
void engine_receive(void *context, const struct mad_message *message);
void engine_presence_changed(void *context, bool present);
/* Returns 0 or an errno value. */
int engine_transmit(struct mad_engine *engine, const struct mad_message *message, usec_t timeout);
