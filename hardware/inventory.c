#include "hardware/inventory.h"

#include "hardware/ask.h"

#define PASS_PERIOD (10 * SECONDS)
#define REST (300 * MILLISECONDS)
/* Another manager may switch adaptive routing, and an observer may miss a restart. */
#define SWITCH_PERIOD (300 * SECONDS)
#define HOST_PERIOD (3600 * SECONDS)

enum { NODES_AT_ONCE = 4, TRIES = 2, QUICK_RETURNS = 2, SILENT_OF_A_MODEL = 4 };

struct entry {
	uint64_t guid; /* the live model gives a departed node's place to another */
	uint32_t epoch;
	uint8_t silences; /* visits in a row that it left unanswered */
	bool visited;	  /* just now */
	usec_t due_at;
	struct hardware hardware;
};

struct visit {
	struct inventory *inventory;
	bool active;
	uint32_t node;
	unsigned tries;
	struct hardware found;
};

struct inventory {
	struct sm *sm;
	struct mad_engine *engine;
	struct clock *clock;
	struct inventory_options options;
	VEC(struct entry) entries; /* by node of the live model */
	uint32_t next;		   /* of the pass */
	/* By device ID. A model that has never answered is not asked node by node, or a pass
	 * would take hours. */
	struct map answering, silent_in_pass;
	struct timer wake;
	struct visit visits[NODES_AT_ONCE];
};

static void go_on(struct inventory *inventory);
static mad_done_fn take_answer;

static struct entry *entry_of(const struct visit *visit)
{
	return &visit->inventory->entries.items[visit->node];
}

static const struct node *node_of(const struct visit *visit)
{
	return fabric_node(sm_fabric(visit->inventory->sm), visit->node);
}

static void end_visit(struct visit *visit)
{
	visit->active = entry_of(visit)->visited = false;
}

/* A slow node may be written to for minutes after all others. It is left for a later pass. */
static bool is_occupied(const struct visit *visit)
{
	return visit->inventory->options.may_read &&
	       mad_engine_has_smps_for(visit->inventory->engine, entry_of(visit)->guid);
}

static void ask(struct visit *visit, uint16_t attribute, uint32_t modifier)
{
	struct sm *sm = visit->inventory->sm;
	const struct port *end = ask_port(sm_fabric(sm), node_of(visit));

	if (end && !is_occupied(visit))
		sm_submit(sm, entry_of(visit)->guid, end->number,
			  ask_once(attribute, modifier, take_answer, visit));
	else
		end_visit(visit);
}

/* What a node told before stays through a few silences, which a busy fabric may cause. */
static void conclude(struct visit *visit, bool silent)
{
	struct entry *entry = entry_of(visit);
	usec_t period = node_of(visit)->type == NODE_SWITCH ? SWITCH_PERIOD : HOST_PERIOD;

	map_count(silent ? &visit->inventory->silent_in_pass : &visit->inventory->answering,
		  node_of(visit)->device_id);
	entry->silences = silent ? MIN(entry->silences + 1, UINT8_MAX) : 0;
	if (silent && entry->silences <= QUICK_RETURNS) {
		period = PASS_PERIOD * entry->silences;
		if (firmware_is_known(&visit->found.firmware))
			entry->hardware.firmware = visit->found.firmware;
	} else {
		entry->hardware = visit->found;
	}
	entry->due_at = clock_now(visit->inventory->clock) + period;
	end_visit(visit);
}

/* `data` is NULL after a refusal. */
static void follow(struct visit *visit, const struct mad_result *result, const uint8_t *data)
{
	if (result->attribute == VENDOR_AR_INFO) {
		if (data)
			visit->found.adaptive =
				data[AR_INFO_FLAGS] & AR_IS_ON ? ADAPTIVE_ON : ADAPTIVE_OFF;
	} else if (result->modifier == GENERAL_FIRMWARE) {
		if (data)
			visit->found.firmware = firmware_read(data);
		if (node_of(visit)->type == NODE_SWITCH) {
			ask(visit, VENDOR_GENERAL_INFO, GENERAL_CAPABILITIES);
			return;
		}
	} else if (data && vendor_can_route_adaptively(data)) {
		ask(visit, VENDOR_AR_INFO, 0);
		return;
	} else if (data) {
		visit->found.adaptive = ADAPTIVE_ABSENT;
	}
	conclude(visit, false);
}

static void take_answer(void *context, const struct mad_result *result)
{
	struct visit *visit = context;
	bool refused = result->outcome == MAD_REFUSED;

	if (result->outcome == MAD_ANSWERED || refused) {
		visit->tries = 0;
		follow(visit, result, refused ? NULL : result->data);
	} else if (++visit->tries < TRIES) {
		ask(visit, result->attribute, result->modifier);
	} else {
		conclude(visit, true);
	}
	go_on(visit->inventory);
}

static bool model_seems_deaf(const struct inventory *inventory, uint16_t device_id)
{
	uint32_t silent = map_get(&inventory->silent_in_pass, device_id);

	return silent != NO_INDEX && silent >= SILENT_OF_A_MODEL &&
	       !map_has(&inventory->answering, device_id);
}

/* Also forgets what a node told before it restarted. */
static bool is_due(struct inventory *inventory, uint32_t index, usec_t now)
{
	const struct node *node = fabric_node(sm_fabric(inventory->sm), index);
	struct entry *entry = &inventory->entries.items[index];

	if (entry->visited)
		return false;
	if (entry->guid != node->guid || entry->epoch != node->epoch)
		*entry = (struct entry){ node->guid, node->epoch };
	return entry->due_at <= now && device_has_general_info(node->vendor_id, node->device_id) &&
	       (node->type == NODE_SWITCH || !inventory->options.switches_only) &&
	       sm_node_present(inventory->sm, index) &&
	       !model_seems_deaf(inventory, node->device_id);
}

static void begin_visit(struct inventory *inventory, struct visit *visit)
{
	size_t count = sm_fabric(inventory->sm)->nodes.count;
	usec_t now = clock_now(inventory->clock);

	while (inventory->entries.count < count)
		VEC_PUSH(&inventory->entries, (struct entry){ 0 });
	while (!visit->active && inventory->next < count) {
		uint32_t index = inventory->next++;

		if (!is_due(inventory, index, now))
			continue;
		*visit = (struct visit){ inventory, true, index };
		entry_of(visit)->visited = true;
		ask(visit, VENDOR_GENERAL_INFO, GENERAL_FIRMWARE);
	}
}

static void go_on(struct inventory *inventory)
{
	const struct inventory_options *options = &inventory->options;
	bool active = false;

	if (options->may_read && !options->may_read(options->context)) {
		timer_start_within(&inventory->wake, REST);
		return;
	}
	for (size_t i = 0; i < NODES_AT_ONCE; i++) {
		begin_visit(inventory, &inventory->visits[i]);
		active |= inventory->visits[i].active;
	}
	if (active)
		return;
	timer_start_within(&inventory->wake, PASS_PERIOD);
	if (options->passed)
		options->passed(options->context);
}

static void begin_pass(void *context)
{
	struct inventory *inventory = context;

	inventory->next = 0;
	map_free(&inventory->silent_in_pass);
	go_on(inventory);
}

struct inventory *inventory_create(struct sm *sm, struct mad_engine *engine, struct clock *clock,
				   const struct inventory_options *options)
{
	struct inventory *inventory = NEW(struct inventory);

	*inventory = (struct inventory){ sm, engine, clock, *options };
	timer_init(&inventory->wake, clock, begin_pass, inventory);
	return inventory;
}

void inventory_destroy(struct inventory *inventory)
{
	inventory_stop(inventory);
	free(inventory);
}

void inventory_start(struct inventory *inventory, usec_t delay)
{
	timer_start_within(&inventory->wake, delay);
}

void inventory_yield(struct inventory *inventory)
{
	for (size_t i = 0; i < NODES_AT_ONCE; i++) {
		if (!inventory->visits[i].active)
			continue;
		mad_cancel(inventory->engine, &inventory->visits[i]);
		end_visit(&inventory->visits[i]);
		inventory_start(inventory, REST);
	}
}

void inventory_stop(struct inventory *inventory)
{
	inventory_yield(inventory);
	timer_stop(&inventory->wake);
	VEC_FREE(&inventory->entries);
	map_free(&inventory->answering);
	map_free(&inventory->silent_in_pass);
}

struct hardware *inventory_for(const struct inventory *inventory, const struct fabric *fabric)
{
	struct hardware *hardware = NEW_ARRAY(struct hardware, fabric->nodes.count);

	for (uint32_t i = 0; i < fabric->nodes.count; i++) {
		uint64_t guid = fabric_node(fabric, i)->guid;
		uint32_t live = fabric_find_node(sm_fabric(inventory->sm), guid);

		if (live < inventory->entries.count && inventory->entries.items[live].guid == guid)
			hardware[i] = inventory->entries.items[live].hardware;
	}
	return hardware;
}
