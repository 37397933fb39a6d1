/* A transaction on the wire: each attempt's MAD and deadline, and how the transaction ends. */
#include "mad/engine_state.h"

#define GMP_OVERDUE_AFTER (20 * MILLISECONDS)

/* While retries keep bringing answers, SMPs are being lost rather than held up. Each then gets a
 * few hasty attempts ahead of its usual ones, or a bad link would slow all work a thousandfold. */
enum { RECOVERIES_UNTIL_LOSSY = 8, HASTY_ATTEMPTS = 2, HASTY_TIMEOUT_FACTOR = 8 };

#define LOSS_MEMORY (1 * SECONDS)

static unsigned usual_attempts(const struct transaction *transaction)
{
	return transaction->attempts - transaction->hasty_attempts;
}

static unsigned allowed_attempts(const struct transaction *transaction)
{
	uint8_t asked = transaction->request.attempts;

	return asked ? asked : transaction->engine->settings.attempts;
}

static bool may_retry(const struct transaction *transaction)
{
	return usual_attempts(transaction) < allowed_attempts(transaction);
}

/* That of the nth usual attempt, from 0. They back off. */
static usec_t usual_timeout(const struct transaction *transaction, unsigned nth)
{
	const struct mad_request *request = &transaction->request;
	usec_t first = transaction->engine->settings.timeout;

	return MIN(request->delay, MAD_LONGEST_RESPONSE) +
	       (request->timeout ? request->timeout : first + first * nth / 2);
}

static usec_t time_left_to_respond(const struct transaction *transaction)
{
	return transaction->first_sent_at - transaction->sent_at +
	       MIN(transaction->request.response_time, MAD_LONGEST_RESPONSE);
}

static void begin_attempt(struct transaction *transaction, usec_t now)
{
	const struct mad_engine *engine = transaction->engine;
	const struct mad_request *request = &transaction->request;
	usec_t hasty = HASTY_TIMEOUT_FACTOR * window_overdue_after(&engine->window);

	transaction->timeout = usual_timeout(transaction, usual_attempts(transaction));
	if (!request->timeout && !request->delay && now < engine->lossy_until &&
	    is_smp(transaction) && hasty < transaction->timeout &&
	    transaction->hasty_attempts < HASTY_ATTEMPTS && !usual_attempts(transaction)) {
		transaction->timeout = hasty;
		transaction->hasty_attempts++;
	}
	transaction->attempts++;
	transaction->sent_at = now;
	if (!transaction->first_sent_at)
		transaction->first_sent_at = now;
	if (!may_retry(transaction))
		transaction->timeout = MAX(transaction->timeout, time_left_to_respond(transaction));
}

/* Until the transaction ends, if it gets no answer. The kernel must wait as long. */
static usec_t time_to_live(const struct transaction *transaction)
{
	usec_t left = transaction->timeout;

	for (unsigned nth = usual_attempts(transaction); nth < allowed_attempts(transaction); nth++)
		left += usual_timeout(transaction, nth);
	return MAX(left, time_left_to_respond(transaction));
}

static void take_tid(struct transaction *transaction)
{
	struct mad_engine *engine = transaction->engine;

	if (transaction->holds_slot && (transaction->tid + 1) % TID_ATTEMPTS) {
		transaction->tid++;
		return;
	}
	queue_free_slot(transaction);

	uint32_t slot = engine->free_slots.items[--engine->free_slots.count];
	transaction->tid = (++engine->sequence << TID_SLOT_BITS | slot) << TID_ATTEMPT_BITS;
	transaction->holds_slot = true;
	engine->slots[slot] = transaction;
	if (!transaction->first_sent_at)
		transaction->first_tid = transaction->tid;
}

/* Most transactions are answered before they are overdue, and are spared this second timer. */
static void watch_lateness(struct transaction *transaction, usec_t now)
{
	if (transaction->request.late)
		timer_start(&transaction->late,
			    MAX(transaction->first_sent_at + MAD_LATE - now, 0));
}

void attempt_turned_late(void *context)
{
	const struct transaction *transaction = context;

	transaction->request.late(transaction->request.context, transaction->request.tag);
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
	transaction->key = key;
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

void attempt_send(struct transaction *transaction)
{
	struct mad_engine *engine = transaction->engine;
	uint8_t mad[MAD_BYTES] = { 0 };

	take_tid(transaction);
	begin_attempt(transaction, clock_now(engine->clock));
	if (!compose(transaction, mad)) {
		fail_soon(transaction);
		return;
	}
	transaction->state = EXPECTED;
	transaction->lane->in_flight++;
	transaction->lane->expected++;
	engine->counters.sent++;
	engine->counters.sets += transaction->request.method == UMAD_METHOD_SET;
	engine->counters.smps_sent += is_smp(transaction);

	/* One that the port would not take is retried like a lost one: the cause may pass. */
	usec_t timeout = transaction->timeout;
	usec_t overdue_after =
		is_smp(transaction) ? window_overdue_after(&engine->window) : GMP_OVERDUE_AFTER;
	struct mad_message message = { address_of(transaction), mad, sizeof(mad) };
	transaction->unsent = engine_transmit(engine, &message, time_to_live(transaction)) != 0;
	timer_start(&transaction->timer, MIN(overdue_after, timeout));
	if (overdue_after > MAD_LATE)
		watch_lateness(transaction, transaction->sent_at);
}

static void finish(struct transaction *transaction, struct mad_result result)
{
	const struct mad_request *request = &transaction->request;

	result.attempts = transaction->attempts;
	result.late =
		clock_now(transaction->engine->clock) - transaction->first_sent_at >= MAD_LATE;
	result.method = request->method;
	result.attribute = request->attribute;
	result.modifier = request->modifier;
	result.tag = request->tag;
	result.sent = request->data;
	queue_remove(transaction);
	if (request->done)
		request->done(request->context, &result);
	free(transaction);
}

static void become_overdue(struct transaction *transaction)
{
	struct mad_engine *engine = transaction->engine;
	usec_t now = clock_now(engine->clock);

	transaction->state = OVERDUE;
	transaction->lane->expected--;
	if (transaction->request.peer > UINT64_MAX - MAD_UNKNOWN_PEERS)
		queue_give_way(transaction);
	if (is_smp(transaction) && transaction->attempts == 1 &&
	    window_overdue(&engine->window, transaction->sent_at, now))
		transaction->shrank_window_at = now;
	timer_start(&transaction->timer, transaction->sent_at + transaction->timeout - now);
	watch_lateness(transaction, now);
}

static void time_out(struct transaction *transaction)
{
	struct mad_engine *engine = transaction->engine;

	queue_withdraw(transaction);
	engine->counters.smps_lost += is_smp(transaction);
	if (may_retry(transaction)) {
		engine->counters.retried++;
		queue_put_first(transaction);
		return;
	}
	engine->counters.timed_out++;
	if (transaction->shrank_window_at)
		window_restore(&engine->window, transaction->shrank_window_at);
	finish(transaction,
	       (struct mad_result){ transaction->unsent ? MAD_UNREACHABLE : MAD_TIMED_OUT });
}

void attempt_timer_fired(void *context)
{
	struct transaction *transaction = context;
	struct mad_engine *engine = transaction->engine;

	if (transaction->state == EXPECTED)
		become_overdue(transaction);
	else if (transaction->state == OVERDUE)
		time_out(transaction);
	else if (transaction->state == RESTING)
		queue_put_first(transaction);
	else
		finish(transaction, (struct mad_result){ MAD_UNREACHABLE });
	queue_dispatch(engine);
}

static void take_busy(struct transaction *transaction)
{
	struct mad_engine *engine = transaction->engine;

	if (!may_retry(transaction)) {
		engine->counters.timed_out++;
		finish(transaction, (struct mad_result){ MAD_TIMED_OUT, UMAD_STATUS_BUSY });
		return;
	}
	queue_withdraw(transaction);
	engine->counters.retried++;
	timer_start(&transaction->timer, transaction->timeout / 2);
}

static void take_answer(struct transaction *transaction, const struct mad_message *message,
			const struct mad_header *header)
{
	struct mad_engine *engine = transaction->engine;
	struct mad_router *router = transaction->request.router;
	bool to_first = (uint32_t)header->tid == transaction->first_tid,
	     to_last = (uint32_t)header->tid == transaction->tid;
	usec_t now = clock_now(engine->clock),
	       took = now - (to_last ? transaction->sent_at : transaction->first_sent_at);

	engine->counters.answered++;
	if (to_last && transaction->attempts > 1 && router && router->recovered)
		router->recovered(router, transaction->request.destination, transaction->key);
	if (is_smp(transaction) && took < engine->settings.timeout)
		window_answered(&engine->window, took);
	if (is_smp(transaction) && to_last && transaction->attempts > 1 && !header->status &&
	    !rate_limit_allows(&engine->recoveries, now, LOSS_MEMORY / RECOVERIES_UNTIL_LOSSY,
			       RECOVERIES_UNTIL_LOSSY))
		engine->lossy_until = now + LOSS_MEMORY;
	if (transaction->shrank_window_at && to_first)
		window_restore(&engine->window, transaction->shrank_window_at);
	if (!(header->status & UMAD_STATUS_BUSY))
		finish(transaction, (struct mad_result){
					    .outcome = header->status ? MAD_REFUSED : MAD_ANSWERED,
					    .status = header->status,
					    .took = took,
					    .mad = message->bytes,
					    .length = message->length,
					    .data = message->bytes + MAD_DATA_OFFSET,
				    });
	else if (to_last && in_flight(transaction))
		take_busy(transaction);
}

void engine_take_response(struct mad_engine *engine, const struct mad_message *message,
			  const struct mad_header *header)
{
	uint32_t tid = (uint32_t)header->tid; /* the upper half is the kernel's */
	struct transaction *transaction = engine->slots[slot_of(tid)];

	if (!transaction || (transaction->tid ^ tid) >= TID_ATTEMPTS)
		engine->counters.unmatched++;
	else if (header->class != transaction->request.class ||
		 header->attribute != transaction->request.attribute)
		engine->counters.malformed++;
	else
		take_answer(transaction, message, header);
	queue_dispatch(engine);
}

void mad_engine_routes_changed(struct mad_engine *engine)
{
	for (unsigned slot = 0; slot < TID_SLOTS; slot++) {
		struct transaction *transaction = engine->slots[slot];
		struct directed_route route;
		uint64_t key, hash;

		if (!transaction || !in_flight(transaction) || !transaction->request.router ||
		    (ask_router(transaction, &route, &key, &hash) &&
		     hash == transaction->route_hash))
			continue;
		if (transaction->shrank_window_at)
			window_restore(&engine->window, transaction->shrank_window_at);
		queue_withdraw(transaction);
		transaction->attempts--;
		transaction->hasty_attempts =
			MIN(transaction->hasty_attempts, transaction->attempts);
		queue_put_first(transaction);
	}
	queue_dispatch(engine);
}
