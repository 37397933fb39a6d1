#include "mad/engine_state.h"

#include <assert.h>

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
	timer_init(&transaction->timer, engine->clock, attempt_timer_fired, transaction);
	timer_init(&transaction->late, engine->clock, attempt_turned_late, transaction);
	LIST_INSERT_HEAD(&engine->transactions, transaction, in_engine);
	queue_add(transaction);
	queue_dispatch(engine);
}

static void discard_matching(struct mad_engine *engine, const void *context, bool all)
{
	for (struct transaction *at = LIST_FIRST(&engine->transactions), *next; at; at = next) {
		next = LIST_NEXT(at, in_engine);
		if (all || at->request.context == context) {
			queue_remove(at);
			free(at);
		}
	}
}

void mad_cancel(struct mad_engine *engine, const void *context)
{
	discard_matching(engine, context, false);
	queue_dispatch(engine);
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

void mad_engine_set_default_pkey_index(struct mad_engine *engine, uint16_t index)
{
	engine->default_pkey_index = index;
}
