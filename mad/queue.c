/* Which transaction goes next. One waits in its lane until the window has room, and beside its
 * peer while that is busy. Once sent, it keeps its place with the peer through every retry. */
#include "mad/engine_state.h"

static bool peer_is_full(const struct transaction *transaction)
{
	return transaction->peer->sending >= transaction->engine->settings.window_per_peer;
}

static struct transaction_queue *ready_queue(const struct transaction *transaction)
{
	return &transaction->lane->ready[transaction->request.priority];
}

void queue_put_first(struct transaction *transaction)
{
	transaction->state = READY;
	TAILQ_INSERT_HEAD(ready_queue(transaction), transaction, in_queue);
}

void queue_withdraw(struct transaction *transaction)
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

void queue_give_way(struct transaction *transaction)
{
	struct peer *peer = transaction->peer;

	peer->sending -= transaction->holds_peer;
	transaction->holds_peer = false;

	struct transaction *next = TAILQ_FIRST(&peer->parked);
	if (next && !peer_is_full(next)) {
		queue_withdraw(next);
		next->holds_peer = true;
		peer->sending++;
		queue_put_first(next);
	}
}

void queue_free_slot(struct transaction *transaction)
{
	if (!transaction->holds_slot)
		return;
	transaction->holds_slot = false;
	transaction->engine->slots[slot_of(transaction->tid)] = NULL;
	VEC_PUSH(&transaction->engine->free_slots, slot_of(transaction->tid));
}

void queue_remove(struct transaction *transaction)
{
	struct peer *peer = transaction->peer;

	queue_withdraw(transaction);
	queue_free_slot(transaction);
	queue_give_way(transaction);
	if (!--peer->transactions) {
		map_remove(&transaction->lane->peer_by_key, transaction->request.peer);
		VEC_PUSH(&transaction->engine->free_peers, peer->index);
	}
	timer_stop(&transaction->late);
	LIST_REMOVE(transaction, in_engine);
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
	queue_free_slot(transaction);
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
	queue_give_way(transaction);
	queue_free_slot(transaction);
	transaction->state = HELD;
	TAILQ_INSERT_TAIL(&engine->held, transaction, in_queue);
	return true;
}

static void dispatch_lane(struct mad_engine *engine, struct lane *lane, unsigned window,
			  unsigned most_in_flight)
{
	while (lane->expected < window && lane->in_flight < most_in_flight) {
		struct transaction *transaction = first_ready(lane);

		if (!transaction || !(transaction->holds_slot || engine->free_slots.count))
			return;
		queue_withdraw(transaction);
		if (held_by_guard(engine, transaction))
			continue;
		if (!transaction->holds_peer && peer_is_full(transaction)) {
			park(transaction);
			continue;
		}
		transaction->peer->sending += !transaction->holds_peer;
		transaction->holds_peer = true;
		attempt_send(transaction);
	}
}

void queue_dispatch(struct mad_engine *engine)
{
	if (engine->dispatching)
		return;
	engine->dispatching = true;
	dispatch_lane(engine, &engine->smps, engine->window.size,
		      engine->window.limit * OVERDUE_ALLOWANCE);
	dispatch_lane(engine, &engine->gmps, GMP_WINDOW, GMP_WINDOW * GMP_OVERDUE_ALLOWANCE);
	engine->dispatching = false;
}

void mad_engine_resume_sets(struct mad_engine *engine)
{
	for (struct transaction *last; (last = TAILQ_LAST(&engine->held, transaction_queue));) {
		queue_withdraw(last);
		queue_put_first(last);
	}
	queue_dispatch(engine);
}

bool mad_engine_has_backlog(const struct mad_engine *engine)
{
	return !TAILQ_EMPTY(&engine->smps.ready[MAD_PRIORITY_NORMAL]);
}

bool mad_engine_has_smps_for(const struct mad_engine *engine, uint64_t peer)
{
	return map_has(&engine->smps.peer_by_key, peer);
}

void queue_add(struct transaction *transaction)
{
	transaction->peer =
		join_peer(transaction->engine, transaction->lane, transaction->request.peer);
	transaction->state = READY;
	TAILQ_INSERT_TAIL(ready_queue(transaction), transaction, in_queue);
}
