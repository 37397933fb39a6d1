/* Which functions are in the live model. A GUID belongs to a physical port or node before any
 * function, to a running function before one that is not, and otherwise to the first. */
#include "sm/virtual/internal.h"

/* A host whose switch is cut off may be running still, and is often back in a moment. */
#define CLAIM_LASTS (30 * SECONDS)
#define CLAIM_REVIEW (1 * SECONDS)

void functions_claim_guids(struct carrier *carrier)
{
	struct virtual_ports *self = carrier->sm->virtual;
	usec_t now = clock_now(carrier->sm->clock);

	if (self->claims.count && self->claims.items[self->claims.count - 1].ends_at <= now) {
		self->claims.count = 0;
		map_free(&self->claim_by_guid);
	}
	if (!carrier->functions.count || carrier->guard == NO_INDEX)
		return;
	VEC_FOREACH (each, &carrier->functions)
		if ((*each)->port != NO_INDEX && function_is_active(*each))
			map_put(&self->claim_by_guid, vport_guid((*each)->info),
				self->claims.count);
	VEC_PUSH(&self->claims, (struct claim){ carrier, carrier->guard, now + CLAIM_LASTS });
}

/* A claim ends early when its host has been read again, or is seen to have lost its link. */
static bool is_claimed_by_another(const struct function *function)
{
	const struct sm *sm = function->carrier->sm;
	uint32_t index = map_get(&sm->virtual->claim_by_guid, vport_guid(function->info));
	const struct claim *claim = index == NO_INDEX ? NULL : &sm->virtual->claims.items[index];

	return claim && claim->carrier != function->carrier && !function_is_active(function) &&
	       clock_now(sm->clock) < claim->ends_at && !claim->carrier->is_read &&
	       (!(condition_of(sm, claim->guard) & AGENT_COMPLETE) ||
		live_port(sm, claim->guard)->state == PORT_ACTIVE);
}

static struct function *function_at(const struct sm *sm, uint32_t port)
{
	const struct port *own = live_port(sm, port);

	return table_find(
		&sm->virtual->reconciler,
		function_key(port_index(sm->live, port_physical(sm->live, own)), own->vport));
}

static void leave_model(struct function *function)
{
	struct sm *sm = function->carrier->sm;

	if (function->port == NO_INDEX)
		return;
	map_remove(&sm->virtual->port_by_guid, live_port(sm, function->port)->guid);
	absorb_virtual_departure(sm, function->port);
	function->port = NO_INDEX;
	function->has_wish = function->wants_active = false;
	if (sm->virtual->any_waits)
		timer_start_within(&sm->virtual->readmit, 0);
}

/* No plan will reach it, so it must not keep keys that it could use. */
static void turn_away(struct function *function, enum function_trouble trouble)
{
	leave_model(function);
	function->carrier->sm->virtual->any_waits |= trouble == FUNCTION_WAITS;
	if (vport_state(function->info) > PORT_INIT || function->held.count)
		function_wipe(function);
	function_blame(function, trouble);
}

void function_show(struct function *function, bool expected)
{
	struct sm *sm = function->carrier->sm;
	struct virtual_port own = {
		.node_guid = function->node_guid,
		.partition_cap = function->partition_cap,
		.lid_by_index = get_be16(function->info + VPORT_LID_BY_INDEX),
		.own_lid = function_owns_lid(function),
	};
	/* A LID that is not in use may be that of the last tenant. */
	uint16_t lid = !own.own_lid		      ? live_port(sm, function->carrier->port)->lid
		       : function_is_active(function) ? get_be16(function->info + VPORT_LID)
						      : 0;

	if (function->port == NO_INDEX)
		return;
	memcpy(own.description, function->description, DESCRIPTION_BYTES);
	absorb_virtual_port(sm, function->port, &own, vport_state(function->info), lid, expected);
	if (function->held.count || live_port(sm, function->port)->pkeys)
		absorb_virtual_pkeys(sm, function->port, table_of_keys(&function->held));
}

void function_take_keys(struct function *function, unsigned block, const uint8_t *data)
{
	unsigned first = block * PKEYS_PER_BLOCK,
		 end = MIN(first + PKEYS_PER_BLOCK, function->partition_cap);
	key_vec *held = &function->held;

	for (unsigned at = first; at < end; at++) {
		uint16_t key = get_be16(data + (at - first) * sizeof(key));

		while (key && held->count <= at)
			VEC_PUSH(held, 0);
		if (at < held->count)
			held->items[at] = key;
	}
	while (held->count && !held->items[held->count - 1])
		held->count--;
	table_mark(&function->table, block, BLOCK_STALE);
	function_compare(function);
}

/* Returns whether the GUID is free for it now. */
static bool contest(struct function *function, struct function *holder)
{
	if (function_is_active(function) && !function_is_active(holder)) {
		turn_away(holder, FUNCTION_WAITS);
		carrier_pump(holder->carrier);
		return true;
	}
	/* The trap that tells of its leaving may have been lost. */
	if (function->trouble != FUNCTION_WAITS && holder->carrier != function->carrier)
		virtual_prompt(function->carrier->sm, holder->carrier->port, false);
	turn_away(function, FUNCTION_WAITS);
	return false;
}

static void enter_model(struct function *function)
{
	struct sm *sm = function->carrier->sm;
	uint64_t guid = vport_guid(function->info);
	uint32_t rival = map_get(&sm->virtual->port_by_guid, guid);

	if (!guid) {
		turn_away(function, FUNCTION_NO_GUID);
	} else if (rival == NO_INDEX && fabric_find_owner(sm->live, guid) != NO_INDEX) {
		turn_away(function, FUNCTION_GUID_TAKEN);
	} else if (rival == NO_INDEX && is_claimed_by_another(function)) {
		turn_away(function, FUNCTION_WAITS);
		timer_start_within(&sm->virtual->readmit, CLAIM_REVIEW);
	} else if (rival == NO_INDEX || contest(function, function_at(sm, rival))) {
		function->port =
			absorb_virtual_arrival(sm, function->carrier->port, function->index, guid);
		map_put(&sm->virtual->port_by_guid, guid, function->port);
		function_blame(function, FUNCTION_FINE);
	}
}

void function_admit(struct function *function)
{
	const key_vec *own_keys = &function->carrier->own_keys;

	if (!function->partition_cap) {
		function->unread = DETAIL_NODE; /* at the next reading */
		function_blame(function, FUNCTION_NO_TABLE);
	} else if (function->index && function->port == NO_INDEX) {
		enter_model(function);
	} else if (!function->index && own_keys->count && !function_is_active(function)) {
		function_blame(function, FUNCTION_FINE);
		function_wish(function, table_of_keys(own_keys));
	}
	function_show(function, false);
}

void functions_readmit(void *context)
{
	struct sm *sm = context;

	sm->virtual->any_waits = false;
	FOR_EACH_TABLE (struct function, function, &sm->virtual->reconciler) {
		if (function->trouble != FUNCTION_WAITS)
			continue;
		sm->virtual->any_waits = true;
		if (map_has(&sm->virtual->port_by_guid, vport_guid(function->info)))
			continue;
		/* It is read again first, since it may have changed as well. */
		if (is_claimed_by_another(function))
			timer_start_within(&sm->virtual->readmit, CLAIM_REVIEW);
		else
			virtual_prompt(sm, function->carrier->port, false);
	}
}

void functions_yield(struct sm *sm, uint64_t guid)
{
	uint32_t port = map_get(&sm->virtual->port_by_guid, guid);
	struct function *function = port == NO_INDEX ? NULL : function_at(sm, port);

	if (!function)
		return;
	turn_away(function, FUNCTION_GUID_TAKEN);
	carrier_pump(function->carrier);
}

static void destroy(struct function *function)
{
	leave_model(function);
	VEC_FREE(&function->held);
	VEC_FREE(&function->wish);
	table_free(&function->table);
}

void functions_drop_all(struct carrier *carrier)
{
	VEC_FOREACH (function, &carrier->functions)
		destroy(*function);
	VEC_FREE(&carrier->functions);
}

/* Only one that was running before we knew it has keys that count. Any other gets its whole table
 * written, unread. */
static struct function *create(struct carrier *carrier, const struct sighting *sighting)
{
	struct function *function =
		table_get(&carrier->sm->virtual->reconciler,
			  function_key(carrier->port, sighting->index), sizeof(*function));
	bool runs = sighting->state == PORT_ACTIVE,
	     inherits = runs && sighting->index && carrier->is_read && carrier->sm->master;

	function->carrier = carrier;
	function->port = NO_INDEX;
	function->index = sighting->index;
	function->wants_active = !sighting->index;
	function->unread = DETAIL_NODE | (runs && !inherits ? DETAIL_PKEYS : 0) |
			   (sighting->index ? DETAIL_DESCRIPTION : 0);
	memcpy(function->info, sighting->info, SMP_DATA_BYTES);
	if (inherits)
		function_wipe(function);
	return function;
}

static void update(struct function *function, const struct sighting *sighting)
{
	/* It has been reset, and may have lost its table. */
	if (sighting->state < vport_state(function->info))
		for (unsigned block = 0; block < function->table.count; block++)
			table_mark(&function->table, block, BLOCK_UNKNOWN);
	memcpy(function->info, sighting->info, SMP_DATA_BYTES);
	function->suspect = function->checked = false;
	function_compare(function);
}

/* A function with another GUID is another function. */
void functions_follow(struct carrier *carrier)
{
	typeof(carrier->functions) before = carrier->functions;
	size_t next = 0;

	carrier->functions = (typeof(before)){ 0 };
	carrier->guard = live_port(carrier->sm, carrier->port)->peer;
	VEC_FOREACH (sighting, &carrier->sightings) {
		struct function *same = NULL;

		for (; next < before.count && before.items[next]->index <= sighting->index; next++)
			if (before.items[next]->index == sighting->index &&
			    vport_guid(before.items[next]->info) == vport_guid(sighting->info))
				same = before.items[next];
			else
				destroy(before.items[next]);
		if (same)
			update(same, sighting);
		else
			same = create(carrier, sighting);
		VEC_PUSH(&carrier->functions, same);
	}
	while (next < before.count)
		destroy(before.items[next++]);
	VEC_FREE(&before);
}

bool sm_virtual_port_lags(const struct sm *sm, uint32_t port)
{
	const struct function *function = function_at(sm, port);

	return function &&
	       table_next_uninstalled(&function->table, 0) < function_key_blocks(function);
}
