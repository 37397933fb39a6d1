/* What the two halves of the engine share: engine.c sends, and inbound.c sorts what arrives. */
#pragma once

#include "base/map.h"
#include "base/rate_limit.h"
#include "mad/engine.h"
#include "mad/window.h"

#include <sys/queue.h>

enum { PRIORITIES = MAD_PRIORITY_BACKGROUND + 1 };

/* The low bits of a TID name its slot, and the rest tell one use of the slot from the next. */
enum { TID_SLOT_BITS = 10, TID_SLOTS = 1 << TID_SLOT_BITS };

TAILQ_HEAD(transaction_queue, transaction);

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

void engine_receive(void *context, const struct mad_message *message);
void engine_presence_changed(void *context, bool present);
/* Ends the transaction that a well-formed response belongs to, if any. */
void engine_take_response(struct mad_engine *engine, const struct mad_message *message,
			  const struct mad_header *header);
/* Returns 0 or an errno value. */
int engine_transmit(struct mad_engine *engine, const struct mad_message *message, usec_t timeout);
