/* A transaction waits in its lane until the window has room, and beside its peer while that is
 * busy. Once sent, it keeps its place with the peer through every retry. */
#include "mad/engine_state.h"

#include <assert.h>

enum { GMP_WINDOW = 32, SMP_WINDOW_MAX = (TID_SLOTS - 4 * GMP_WINDOW) / 2 };

/* Overdue SMPs have left the network, so others may take their place, within this multiple of the
 * window's limit. Dead nodes then hold up nobody else. */
enum { OVERDUE_ALLOWANCE = 2, GMP_OVERDUE_ALLOWANCE = 4 };

#define GMP_PATIENCE (20 * MILLISECONDS)

/* While retries keep bringing answers, SMPs are being lost rather than held up. Each then gets a
 * few hasty attempts ahead of its usual ones, or a bad link would slow all work a thousandfold. */
enum { RECOVERIES_UNTIL_LOSSY = 8, HASTY_ATTEMPTS = 2, HASTY_TIMEOUT_IN_PATIENCES = 8 };

#define LOSS_MEMORY (1 * SECONDS)

enum transaction_state { READY, PARKED, HELD, EXPECTED, OVERDUE, RESTING, FAILING };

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
	bool holds_peer, unsent;
	uint8_t attempts, hasty_attempts; /* the former counts the latter too */
	usec_t timeout;			  /* of this attempt */
	uint32_t tid;
	uint64_t route_hash;
	usec_t sent_at, shrank_window_at;
	struct timer timer;
	TAILQ_ENTRY(transaction) in_queue;
	LIST_ENTRY(transaction) in_engine;
	uint64_t copies[];
};

static bool is_smp(const struct transaction *transaction)
{
	return transaction->lane == &transaction->engine->smps;
}

static bool needs_mastership(const struct transaction *transaction)
{
	return transaction->request.method == UMAD_METHOD_SET &&
	       !transaction->request.even_as_standby;
}

static bool peer_is_full(const struct transaction *transaction)
{
	unsigned window = transaction->engine->settings.window_per_peer;

	return transaction->peer->sending >=
	       (transaction->request.peer == MAD_PEER_UNKNOWN ? 2 * window : window);
}

static bool in_flight(const struct transaction *transaction)
{
	return transaction->state == EXPECTED || transaction->state == OVERDUE;
}

static struct transaction_queue *ready_queue(const struct transaction *transaction)
{
	return &transaction->lane->ready[transaction->request.priority];
}

static void make_ready_first(struct transaction *transaction)
{
	transaction->state = READY;
	TAILQ_INSERT_HEAD(ready_queue(transaction), transaction, in_queue);
}

/* Takes it out of whichever queue or slot it is in. */
static void withdraw(struct transaction *transaction)
{
	struct mad_engine *engine = transaction->engine;

	if (transaction->state == READY)
		TAILQ_REMOVE(ready_queue(transaction), transaction, in_queue);
	if (transaction->state == PARKED)
		TAILQ_REMOVE(&transaction->peer->parked, transaction, in_queue);
	if (transaction->state == HELD)
		TAILQ_REMOVE(&engine->held, transaction, in_queue);
	if (in_flight(transaction)) {
		transaction->lane->in_flight--;
		transaction->lane->expected -= transaction->state == EXPECTED;
		engine->slots[transaction->tid % TID_SLOTS] = NULL;
		VEC_PUSH(&engine->free_slots, transaction->tid % TID_SLOTS);
	}
	timer_stop(&transaction->timer);
	transaction->state = RESTING;
}

static struct peer *join_peer(struct mad_engine *engine, struct lane *lane, uint64_t key)
{
	uint32_t index = map_get(&lane->peer_by_key, key);

	if (index == NO_INDEX) {
		if (!engine->free_peers.count) {
			struct peer *peer = NEW(struct peer);

			peer->index = engine->peers.count;
			TAILQ_INIT(&peer->parked);
			VEC_PUSH(&engine->peers, peer);
			VEC_PUSH(&engine->free_peers, peer->index);
		}
		index = engine->free_peers.items[--engine->free_peers.count];
		map_put(&lane->peer_by_key, key, index);
	}
	engine->peers.items[index]->transactions++;
	return engine->peers.items[index];
}

/* Hands its place with the peer, if it has one, to the next that waits. */
static void give_way(struct transaction *transaction)
{
	struct peer *peer = transaction->peer;

	peer->sending -= transaction->holds_peer;
	transaction->holds_peer = false;

	struct transaction *next = TAILQ_FIRST(&peer->parked);
	if (next && !peer_is_full(next)) {
		withdraw(next);
		next->holds_peer = true;
		peer->sending++;
		make_ready_first(next);
	}
}

static void discard(struct transaction *transaction)
{
	struct peer *peer = transaction->peer;

	withdraw(transaction);
	give_way(transaction);
	if (!--peer->transactions) {
		map_remove(&transaction->lane->peer_by_key, transaction->request.peer);
		VEC_PUSH(&transaction->engine->free_peers, peer->index);
	}
	LIST_REMOVE(transaction, in_engine);
	free(transaction);
}

static unsigned usual_attempts(const struct transaction *transaction)
{
	return transaction->attempts - transaction->hasty_attempts;
}

static void begin_attempt(struct transaction *transaction, usec_t now)
{
	const struct mad_engine *engine = transaction->engine;
	usec_t usual = engine->settings.timeout;
	usec_t hasty = HASTY_TIMEOUT_IN_PATIENCES * window_patience(&engine->window);

	if (transaction->request.timeout) {
		transaction->timeout = transaction->request.timeout;
	} else if (now < engine->lossy_until && is_smp(transaction) && hasty < usual &&
		   transaction->hasty_attempts < HASTY_ATTEMPTS && !usual_attempts(transaction)) {
		transaction->timeout = hasty;
		transaction->hasty_attempts++;
	} else {
		transaction->timeout =
			usual + usual * usual_attempts(transaction) / 2; /* back off */
	}
	transaction->attempts++;
	transaction->sent_at = now;
}

static bool may_retry(const struct transaction *transaction)
{
	uint8_t asked = transaction->request.attempts;

	return usual_attempts(transaction) <
	       (asked ? asked : transaction->engine->settings.attempts);
}

static bool ask_router(const struct transaction *transaction, struct directed_route *route,
		       uint64_t *key, uint64_t *hash)
{
	struct mad_router *router = transaction->request.router;

	if (!router->route(router, transaction->request.destination, transaction->attempts, route,
			   key))
		return false;
	*hash = hash_bytes(route, route->hops + 1u);
	return true;
}

static struct mad_address address_of(const struct transaction *transaction)
{
	const struct mad_request *request = &transaction->request;

	if (request->class == UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		return (struct mad_address){ .lid = LID_PERMISSIVE };
	if (request->address)
		return *request->address;
	if (is_smp(transaction))
		return (struct mad_address){ .lid = request->lid };
	return (struct mad_address){ .lid = request->lid,
				     .qpn = 1,
				     .pkey_index = transaction->engine->default_pkey_index };
}

/* Returns false if it must not or cannot be sent. */
static bool compose(struct transaction *transaction, uint8_t *mad)
{
	const struct mad_request *request = &transaction->request;
	struct directed_route route;
	uint64_t key = request->key;

	if (needs_mastership(transaction) && !transaction->engine->sets_allowed)
		return false;
	if (request->router && !ask_router(transaction, &route, &key, &transaction->route_hash))
		return false;
	mad_header_write(mad, &(struct mad_header){
				      .class = request->class,
				      .class_version = request->class_version,
				      .method = request->method,
				      .tid = transaction->tid,
				      .attribute = request->attribute,
				      .modifier = request->modifier,
			      });
	if (request->data)
		memcpy(mad + request->data_offset, request->data, request->data_length);
	if (key)
		put_be64(mad + MAD_KEY_OFFSET, key);
	if (request->router || request->route)
		smp_write_route(mad, request->router ? &route : request->route);
	return true;
}

static void fail_soon(struct transaction *transaction)
{
	transaction->state = FAILING;
	timer_start(&transaction->timer, 0);
}

static void send_attempt(struct transaction *transaction)
{
	struct mad_engine *engine = transaction->engine;
	uint32_t slot = engine->free_slots.items[engine->free_slots.count - 1];
	uint8_t mad[MAD_BYTES] = { 0 };

	/* The kernel refuses a TID that it still waits for, so each attempt has its own. */
	transaction->tid = ++engine->sequence << TID_SLOT_BITS | slot;
	begin_attempt(transaction, clock_now(engine->clock));
	if (!compose(transaction, mad)) {
		fail_soon(transaction);
		return;
	}
	engine->free_slots.count--;
	engine->slots[slot] = transaction;
	transaction->state = EXPECTED;
	transaction->lane->in_flight++;
	transaction->lane->expected++;
	engine->counters.sent++;
	engine->counters.sets += transaction->request.method == UMAD_METHOD_SET;
	engine->counters.smps_sent += is_smp(transaction);

	/* One that the port would not take is retried like a lost one: the cause may pass. */
	usec_t timeout = transaction->timeout;
	usec_t patience = is_smp(transaction) ? window_patience(&engine->window) : GMP_PATIENCE;
	struct mad_message message = { address_of(transaction), mad, sizeof(mad) };
	transaction->unsent = engine_transmit(engine, &message, timeout) != 0;
	timer_start(&transaction->timer, MIN(patience, timeout));
}

static struct transaction *first_ready(struct lane *lane)
{
	static const enum mad_priority order[] = { MAD_PRIORITY_URGENT, MAD_PRIORITY_NORMAL,
						   MAD_PRIORITY_BACKGROUND };

	for (size_t i = 0; i < ARRAY_LENGTH(order); i++)
		if (!TAILQ_EMPTY(&lane->ready[order[i]]))
			return TAILQ_FIRST(&lane->ready[order[i]]);
	return NULL;
}

static void park(struct transaction *transaction)
{
	transaction->state = PARKED;
	if (transaction->request.priority == MAD_PRIORITY_URGENT)
		TAILQ_INSERT_HEAD(&transaction->peer->parked, transaction, in_queue);
	else
		TAILQ_INSERT_TAIL(&transaction->peer->parked, transaction, in_queue);
}

static bool held_by_guard(struct mad_engine *engine, struct transaction *transaction)
{
	if (!needs_mastership(transaction) || !engine->sets_allowed || !engine->may_set ||
	    (TAILQ_EMPTY(&engine->held) && engine->may_set(engine->guard_context)))
		return false;
	give_way(transaction);
	transaction->state = HELD;
	TAILQ_INSERT_TAIL(&engine->held, transaction, in_queue);
	return true;
}

static void dispatch_lane(struct mad_engine *engine, struct lane *lane, unsigned window,
			  unsigned most_in_flight)
{
	while (lane->expected < window && lane->in_flight < most_in_flight) {
		struct transaction *transaction = first_ready(lane);

		if (!transaction)
			return;
		withdraw(transaction);
		if (held_by_guard(engine, transaction))
			continue;
		if (!transaction->holds_peer && peer_is_full(transaction)) {
			park(transaction);
			continue;
		}
		transaction->peer->sending += !transaction->holds_peer;
		transaction->holds_peer = true;
		send_attempt(transaction);
	}
}

static void dispatch(struct mad_engine *engine)
{
	if (engine->dispatching)
		return;
	engine->dispatching = true;
	dispatch_lane(engine, &engine->smps, engine->window.size,
		      engine->window.limit * OVERDUE_ALLOWANCE);
	dispatch_lane(engine, &engine->gmps, GMP_WINDOW, GMP_WINDOW * GMP_OVERDUE_ALLOWANCE);
	engine->dispatching = false;
}

static void finish(struct transaction *transaction, struct mad_result result)
{
	struct mad_request request = transaction->request;

	result.attempts = transaction->attempts;
	result.method = request.method;
	result.attribute = request.attribute;
	result.modifier = request.modifier;
	result.tag = request.tag;
	discard(transaction);
	if (request.done)
		request.done(request.context, &result);
}

static void become_overdue(struct transaction *transaction)
{
	struct mad_engine *engine = transaction->engine;
	usec_t now = clock_now(engine->clock);

	transaction->state = OVERDUE;
	transaction->lane->expected--;
	if (transaction->request.peer == MAD_PEER_UNKNOWN)
		give_way(transaction);
	if (is_smp(transaction) && transaction->attempts == 1 &&
	    window_overdue(&engine->window, transaction->sent_at, now))
		transaction->shrank_window_at = now;
	timer_start(&transaction->timer, transaction->sent_at + transaction->timeout - now);
}

static void time_out(struct transaction *transaction)
{
	struct mad_engine *engine = transaction->engine;

	withdraw(transaction);
	engine->counters.smps_lost += is_smp(transaction);
	if (may_retry(transaction)) {
		engine->counters.retried++;
		make_ready_first(transaction);
		return;
	}
	engine->counters.timed_out++;
	if (transaction->shrank_window_at)
		window_restore(&engine->window, transaction->shrank_window_at);
	finish(transaction,
	       (struct mad_result){ transaction->unsent ? MAD_UNREACHABLE : MAD_TIMED_OUT });
}

static void on_timer(void *context)
{
	struct transaction *transaction = context;
	struct mad_engine *engine = transaction->engine;

	if (transaction->state == EXPECTED)
		become_overdue(transaction);
	else if (transaction->state == OVERDUE)
		time_out(transaction);
	else if (transaction->state == RESTING)
		make_ready_first(transaction);
	else
		finish(transaction, (struct mad_result){ MAD_UNREACHABLE });
	dispatch(engine);
}

static void take_answer(struct transaction *transaction, const struct mad_message *message,
			uint16_t status)
{
	struct mad_engine *engine = transaction->engine;
	usec_t now = clock_now(engine->clock);

	engine->counters.answered++;
	if (is_smp(transaction))
		window_answered(&engine->window, now - transaction->sent_at);
	if (is_smp(transaction) && transaction->attempts > 1 && !status &&
	    !rate_limit_allows(&engine->recoveries, now, LOSS_MEMORY / RECOVERIES_UNTIL_LOSSY,
			       RECOVERIES_UNTIL_LOSSY))
		engine->lossy_until = now + LOSS_MEMORY;
	if (transaction->shrank_window_at && transaction->attempts == 1)
		window_restore(&engine->window, transaction->shrank_window_at);
	if ((status & UMAD_STATUS_BUSY) && may_retry(transaction)) {
		withdraw(transaction);
		engine->counters.retried++;
		timer_start(&transaction->timer, transaction->timeout / 2);
		return;
	}
	finish(transaction, (struct mad_result){
				    .outcome = status ? MAD_REFUSED : MAD_ANSWERED,
				    .status = status,
				    .mad = message->bytes,
				    .length = message->length,
				    .data = message->bytes + MAD_DATA_OFFSET,
			    });
}

void engine_take_response(struct mad_engine *engine, const struct mad_message *message,
			  const struct mad_header *header)
{
	uint32_t tid = (uint32_t)header->tid; /* the upper half is the kernel's */
	struct transaction *transaction = engine->slots[tid % TID_SLOTS];

	if (!transaction || transaction->tid != tid)
		engine->counters.unmatched++;
	else if (header->class != transaction->request.class ||
		 header->attribute != transaction->request.attribute)
		engine->counters.malformed++;
	else
		take_answer(transaction, message, header->status);
	dispatch(engine);
}

static const void *keep_copy(uint64_t **room, const void *original, size_t length)
{
	void *copy = *room;

	if (!original)
		return NULL;
	*room += howmany(length, sizeof(**room));
	return memcpy(copy, original, length);
}

static struct transaction *create_transaction(const struct mad_request *request)
{
	size_t route = request->route ? sizeof(*request->route) : 0;
	size_t address = request->address ? sizeof(*request->address) : 0;
	struct transaction *transaction =
		xmalloc(sizeof(*transaction) + route + roundup(address, 8) + request->data_length);
	uint64_t *room = transaction->copies;

	*transaction = (struct transaction){ .request = *request };
	transaction->request.route = keep_copy(&room, request->route, route);
	transaction->request.address = keep_copy(&room, request->address, address);
	transaction->request.data = keep_copy(&room, request->data, request->data_length);
	if (!request->data_offset)
		transaction->request.data_offset = MAD_DATA_OFFSET;
	assert(transaction->request.data_offset + request->data_length <= MAD_BYTES);
	return transaction;
}

void mad_submit(struct mad_engine *engine, const struct mad_request *request)
{
	struct transaction *transaction = create_transaction(request);

	transaction->engine = engine;
	transaction->lane = mad_class_is_smp(request->class) ? &engine->smps : &engine->gmps;
	transaction->peer = join_peer(engine, transaction->lane, request->peer);
	timer_init(&transaction->timer, engine->clock, on_timer, transaction);
	LIST_INSERT_HEAD(&engine->transactions, transaction, in_engine);
	TAILQ_INSERT_TAIL(ready_queue(transaction), transaction, in_queue);
	dispatch(engine);
}

static void discard_matching(struct mad_engine *engine, const void *context, bool all)
{
	for (struct transaction *at = LIST_FIRST(&engine->transactions), *next; at; at = next) {
		next = LIST_NEXT(at, in_engine);
		if (all || at->request.context == context)
			discard(at);
	}
}

void mad_cancel(struct mad_engine *engine, const void *context)
{
	discard_matching(engine, context, false);
	dispatch(engine);
}

void mad_engine_routes_changed(struct mad_engine *engine)
{
	for (unsigned slot = 0; slot < TID_SLOTS; slot++) {
		struct transaction *transaction = engine->slots[slot];
		struct directed_route route;
		uint64_t key, hash;

		if (!transaction || !transaction->request.router ||
		    (ask_router(transaction, &route, &key, &hash) &&
		     hash == transaction->route_hash))
			continue;
		if (transaction->shrank_window_at)
			window_restore(&engine->window, transaction->shrank_window_at);
		withdraw(transaction);
		transaction->attempts--;
		transaction->hasty_attempts =
			MIN(transaction->hasty_attempts, transaction->attempts);
		make_ready_first(transaction);
	}
	dispatch(engine);
}

void mad_engine_configure(struct mad_engine *engine, const struct mad_settings *settings)
{
	engine->settings = *settings;
	window_set_limit(&engine->window, MIN(settings->window, SMP_WINDOW_MAX));
}

struct mad_engine *mad_engine_create(struct transport *transport, struct clock *clock)
{
	static const struct mad_settings defaults = {
		.timeout = 200 * MILLISECONDS,
		.attempts = 4,
		.window = 64,
		.window_per_peer = 2,
	};
	struct mad_engine *engine = NEW(struct mad_engine);

	engine->transport = transport;
	engine->clock = clock;
	TAILQ_INIT(&engine->held);
	for (int priority = 0; priority < PRIORITIES; priority++) {
		TAILQ_INIT(&engine->smps.ready[priority]);
		TAILQ_INIT(&engine->gmps.ready[priority]);
	}
	for (uint32_t slot = 0; slot < TID_SLOTS; slot++)
		VEC_PUSH(&engine->free_slots, slot);
	mad_engine_configure(engine, &defaults);
	transport->listener.received = engine_receive;
	transport->listener.context = engine;
	transport->listener.presence_changed = engine_presence_changed;
	return engine;
}

static void ignore_message(UNUSED void *context, UNUSED const struct mad_message *message)
{
}

static void ignore_presence(UNUSED void *context, UNUSED bool present)
{
}

void mad_engine_stop(struct mad_engine *engine)
{
	engine->transport->listener =
		(struct transport_listener){ ignore_message, ignore_presence };
	discard_matching(engine, NULL, true);
}

void mad_engine_destroy(struct mad_engine *engine)
{
	mad_engine_stop(engine);
	VEC_FOREACH (peer, &engine->peers)
		free(*peer);
	VEC_FREE(&engine->peers);
	VEC_FREE(&engine->free_peers);
	VEC_FREE(&engine->free_slots);
	VEC_FREE(&engine->handlers);
	map_free(&engine->smps.peer_by_key);
	map_free(&engine->gmps.peer_by_key);
	free(engine);
}

const struct mad_counters *mad_engine_counters(const struct mad_engine *engine)
{
	return &engine->counters;
}

void mad_engine_allow_sets(struct mad_engine *engine, bool allowed)
{
	engine->sets_allowed = allowed;
	if (!allowed)
		mad_engine_resume_sets(engine);
}

void mad_engine_guard_sets(struct mad_engine *engine, bool (*may_set)(void *context), void *context)
{
	engine->may_set = may_set;
	engine->guard_context = context;
}

void mad_engine_resume_sets(struct mad_engine *engine)
{
	for (struct transaction *last; (last = TAILQ_LAST(&engine->held, transaction_queue));) {
		withdraw(last);
		make_ready_first(last);
	}
	dispatch(engine);
}

void mad_engine_set_default_pkey_index(struct mad_engine *engine, uint16_t index)
{
	engine->default_pkey_index = index;
}
