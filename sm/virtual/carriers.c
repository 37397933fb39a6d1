/* The life of carriers, and whose turn it is. */
#include "sm/virtual/internal.h"

enum { READINGS_AT_ONCE = 64 };

/* Traps get lost, so ports are also asked for their change flags: so many each second, and none
 * sooner than this. Whoever sets up no virtual ports asks far less. */
enum { POLLS_ENABLED = 200, POLLS_OTHERWISE = 16 };

#define TICK (1 * SECONDS)
#define RARE_POLL_PERIOD (600 * SECONDS)

#define FIRST_PAUSE (20 * MILLISECONDS)
#define LONGEST_PAUSE (30 * SECONDS)

usec_t pause_after(unsigned failures)
{
	return MIN(FIRST_PAUSE << MIN(failures, 16), LONGEST_PAUSE);
}

struct carrier *carrier_find(const struct sm *sm, uint32_t end_port)
{
	uint32_t index = map_get(&sm->virtual->carrier_by_port, end_port);

	return index == NO_INDEX ? NULL : sm->virtual->carriers.items[index];
}

static void try_again(void *context)
{
	carrier_pump(context);
}

struct carrier *carrier_get(struct sm *sm, uint32_t end_port)
{
	const struct node *node = live_node(sm, end_port);
	struct carrier *carrier = carrier_find(sm, end_port);

	if (node->type != NODE_CA || !device_has_general_info(node->vendor_id, node->device_id))
		return NULL;
	if (carrier)
		return carrier;
	carrier = NEW(struct carrier);
	*carrier = (struct carrier){ sm, end_port, .due = virtual_is_enabled(sm) };
	timer_init(&carrier->retry, sm->clock, try_again, carrier);
	map_put(&sm->virtual->carrier_by_port, end_port, sm->virtual->carriers.count);
	VEC_PUSH(&sm->virtual->carriers, carrier);
	return carrier;
}

void carrier_submit(struct carrier *carrier, struct mad_request request)
{
	struct sm *sm = carrier->sm;

	sm_submit(sm, live_node(sm, carrier->port)->guid, live_port(sm, carrier->port)->number,
		  request);
}

static bool is_in_service(const struct carrier *carrier)
{
	return (condition_of(carrier->sm, carrier->port) & (AGENT_PRESENT | AGENT_SILENT)) ==
		       AGENT_PRESENT &&
	       live_port(carrier->sm, carrier->port)->state == PORT_ACTIVE &&
	       carrier->ability != INCAPABLE && !carrier->given_up;
}

/* A plan without a running function would take its keys from the switch port, so plans wait for a
 * port's first reading even if that is late. */
static void count(struct carrier *carrier, bool counts)
{
	struct sm *sm = carrier->sm;
	bool blind = counts && !carrier->is_read;

	sm->virtual->blind += blind - carrier->blind;
	carrier->blind = blind;
	discovery_await(sm, &carrier->counted, counts);
}

static bool is_worth_waiting_for(const struct carrier *carrier)
{
	bool reads = carrier->due || (carrier->activity == READING && carrier->thorough);

	return virtual_is_enabled(carrier->sm) && is_in_service(carrier) &&
	       (reads || carrier->opening || carrier->closing) &&
	       carrier->failures < (carrier->late ? 2 : FAILURES_UNTIL_NAMED) &&
	       !(carrier->late && carrier->is_read);
}

static void serve_queue(void *context)
{
	struct virtual_ports *self = context;

	for (struct carrier *carrier;
	     self->reading < READINGS_AT_ONCE && (carrier = TAILQ_FIRST(&self->queue));) {
		TAILQ_REMOVE(&self->queue, carrier, in_queue);
		self->reading++;
		carrier->activity = READING;
		reading_begin(carrier);
	}
}

static void begin_next(struct carrier *carrier)
{
	struct virtual_ports *self = carrier->sm->virtual;
	usec_t wait = carrier->read_again_at - clock_now(carrier->sm->clock);
	bool reads = carrier->due || carrier->poll_due;
	struct function *function = next_to_write(carrier);

	carrier->writes_next &= function != NULL;
	if (reads && wait > 0)
		timer_start_within(&carrier->retry, wait);
	if (reads && wait <= 0 && !carrier->writes_next) {
		carrier->activity = QUEUED;
		TAILQ_INSERT_TAIL(&self->queue, carrier, in_queue);
		timer_start_within(&self->serve, 0);
	} else if (function) {
		carrier->activity = WRITING;
		writing_begin(function);
	}
}

void carrier_pump(struct carrier *carrier)
{
	if (carrier->activity == IDLE && is_in_service(carrier))
		begin_next(carrier);
	count(carrier, is_worth_waiting_for(carrier));
}

bool virtual_is_busy(const struct sm *sm, uint32_t end_port)
{
	struct carrier *carrier = carrier_find(sm, end_port);

	if (!carrier)
		return false;
	carrier->awaited = !carrier->late && !carrier->opening && is_in_service(carrier) &&
			   (carrier->activity == WRITING || next_to_write(carrier));
	return carrier->awaited;
}

static void tell_apply(struct carrier *carrier)
{
	if (carrier->awaited && !virtual_is_busy(carrier->sm, carrier->port))
		carrier->sm->virtual->turn(carrier->sm, carrier->port);
}

void carrier_is_late(struct carrier *carrier)
{
	carrier->late = true;
	count(carrier, is_worth_waiting_for(carrier));
	tell_apply(carrier);
}

static void leave_line(struct carrier *carrier)
{
	struct virtual_ports *self = carrier->sm->virtual;

	if (carrier->activity == QUEUED)
		TAILQ_REMOVE(&self->queue, carrier, in_queue);
	if (carrier->activity == READING) {
		self->reading--;
		timer_start_within(&self->serve, 0);
	}
	carrier->activity = IDLE;
	VEC_FREE(&carrier->sightings);
}

void carrier_rest(struct carrier *carrier)
{
	bool wrote_unseen = carrier->activity == WRITING && !carrier->awaited;

	leave_line(carrier);
	carrier_pump(carrier);
	if (wrote_unseen && carrier->activity != WRITING)
		discovery_announce(carrier->sm, false);
	tell_apply(carrier);
}

static void reset(struct carrier *carrier)
{
	struct sm *sm = carrier->sm;

	if (carrier->activity == READING)
		mad_cancel(sm->engine, carrier);
	leave_line(carrier);
	timer_stop(&carrier->retry);
	functions_drop_all(carrier);
	VEC_FREE(&carrier->own_keys);
	*carrier = (struct carrier){ sm, carrier->port, .due = virtual_is_enabled(sm),
				     .counted = carrier->counted, .blind = carrier->blind };
	timer_init(&carrier->retry, sm->clock, try_again, carrier);
}

void virtual_forget(struct sm *sm, uint32_t end_port)
{
	struct carrier *carrier = carrier_find(sm, end_port);

	if (carrier && !condition_of(sm, end_port))
		functions_claim_guids(carrier);
	if (carrier) {
		reset(carrier);
		count(carrier, false);
	}
	if (sm->virtual->port_by_guid.count) {
		functions_yield(sm, live_port(sm, end_port)->guid);
		functions_yield(sm, live_node(sm, end_port)->guid);
	}
	virtual_take_turn(sm, end_port);
}

void virtual_take_turn(struct sm *sm, uint32_t end_port)
{
	struct carrier *carrier = virtual_is_enabled(sm) ? carrier_get(sm, end_port) : NULL;

	if (!carrier)
		return;
	/* The manager's own port stays in the model when its link goes. */
	if (live_port(sm, end_port)->state != PORT_ACTIVE && carrier->ability != UNASKED)
		reset(carrier);
	carrier_pump(carrier);
}

void virtual_prompt(struct sm *sm, uint32_t end_port, bool renamed)
{
	struct carrier *carrier = sm->settings.virtual_ports ? carrier_get(sm, end_port) : NULL;

	if (!carrier)
		return;
	VEC_FOREACH (function, &carrier->functions)
		(*function)->unread |= renamed && (*function)->index ? DETAIL_DESCRIPTION : 0;
	carrier->due = true;
	carrier_pump(carrier);
}

/* One that has never answered is not asked port by port, for nothing but a warning. */
static bool model_seems_deaf(const struct carrier *carrier)
{
	const struct virtual_ports *self = carrier->sm->virtual;
	uint16_t model = live_node(carrier->sm, carrier->port)->device_id;

	return !virtual_is_enabled(carrier->sm) && map_has(&self->silent_models, model) &&
	       map_get(&self->silent_models, model) >= POLLS_OTHERWISE &&
	       !map_has(&self->answering_models, model);
}

/* Returns how many SMPs that takes, or about. Only a master can go by the flag, which it clears. */
static unsigned poll_port(struct sm *sm, uint32_t end_port)
{
	struct carrier *carrier = carrier_get(sm, end_port);
	usec_t period = virtual_is_enabled(sm) ? sm->settings.sweep_period : RARE_POLL_PERIOD;

	if (!carrier || !is_in_service(carrier) || model_seems_deaf(carrier) ||
	    (carrier->polled_at && !carrier->trouble &&
	     clock_now(sm->clock) - carrier->polled_at < period))
		return 0;
	carrier->polled_at = clock_now(sm->clock);
	carrier->poll_due = true;
	carrier_pump(carrier);
	return 1 + (sm->master ? 0 : carrier->functions.count);
}

static void tick(void *context)
{
	enum { MOST_LOOKED_AT = 2048 };
	struct sm *sm = context;
	struct virtual_ports *self = sm->virtual;
	unsigned budget = virtual_is_enabled(sm) ? POLLS_ENABLED : POLLS_OTHERWISE;

	timer_start(&self->tick, TICK);
	/* Otherwise only a master, or an observer, has anybody to tell. */
	if (!virtual_is_enabled(sm) && !sm->master && !sm->settings.follows)
		return;
	if (sm->paused || discovery_is_reading(sm) || mad_engine_has_backlog(sm->engine))
		return;
	for (unsigned spent = 0, seen = 0; spent < budget && seen < MOST_LOOKED_AT; seen++) {
		uint32_t port = nth_agent(sm, self->next_to_poll++);

		if (port == NO_INDEX) {
			self->next_to_poll = 0;
			return;
		}
		spent += poll_port(sm, port);
	}
}

void virtual_configure(struct sm *sm, enum virtual_ports_mode before)
{
	if (sm->settings.virtual_ports)
		timer_start_within(&sm->virtual->tick, TICK);
	VEC_FOREACH (each, &sm->virtual->carriers)
		if (before != sm->settings.virtual_ports || (*each)->given_up) {
			reset(*each);
			count(*each, false);
		}
	for (uint32_t n = 0; virtual_is_enabled(sm) && nth_agent(sm, n) != NO_INDEX; n++)
		virtual_take_turn(sm, nth_agent(sm, n));
	VEC_FOREACH (each, &sm->virtual->carriers)
		sm->virtual->turn(sm, (*each)->port);
}

bool virtual_has_blind_spot(const struct sm *sm)
{
	return sm->virtual->blind;
}

void virtual_create(struct sm *sm, void (*turn)(struct sm *sm, uint32_t end_port))
{
	struct virtual_ports *self = sm->virtual = NEW(struct virtual_ports);

	*self = (struct virtual_ports){
		turn, { &function_kind, sm->engine, sm->clock, &sm->audit_period }
	};
	reconciler_init(&self->reconciler);
	TAILQ_INIT(&self->queue);
	timer_init(&self->tick, sm->clock, tick, sm);
	timer_init(&self->serve, sm->clock, serve_queue, self);
	timer_init(&self->readmit, sm->clock, functions_readmit, sm);
}

void virtual_stop(struct sm *sm)
{
	struct virtual_ports *self = sm->virtual;

	VEC_FOREACH (each, &self->carriers) {
		if ((*each)->activity == READING)
			mad_cancel(sm->engine, *each);
		leave_line(*each);
		timer_stop(&(*each)->retry);
	}
	reconciler_stop(&self->reconciler);
	timer_stop(&self->tick);
	timer_stop(&self->serve);
	timer_stop(&self->readmit);
}

void virtual_destroy(struct sm *sm)
{
	struct virtual_ports *self = sm->virtual;

	FOR_EACH_TABLE (struct function, function, &self->reconciler) {
		VEC_FREE(&function->held);
		VEC_FREE(&function->wish);
	}
	reconciler_free(&self->reconciler);
	VEC_FOREACH (each, &self->carriers) {
		VEC_FREE(&(*each)->functions);
		VEC_FREE(&(*each)->own_keys);
		free(*each);
	}
	VEC_FREE(&self->carriers);
	map_free(&self->carrier_by_port);
	map_free(&self->port_by_guid);
	map_free(&self->claim_by_guid);
	VEC_FREE(&self->claims);
	map_free(&self->silent_models);
	map_free(&self->answering_models);
	free(self);
}
