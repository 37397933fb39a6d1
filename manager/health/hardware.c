#include "manager/health/hardware.h"

#include "hardware/inventory.h"
#include "report/hardware.h"

/* Hosts join their groups just after SUBNET UP, and one fault is often followed by another. */
#define QUIET_TIME SECONDS

struct keeper {
	struct manager *manager;
	struct inventory *inventory;
	bool adaptive_was_told;
};

struct hardware *manager_hardware(struct manager *manager)
{
	const struct keeper *keeper = manager_feature_state(manager, &hardware_feature);

	return inventory_for(keeper->inventory, manager->published->fabric);
}

static bool may_read(void *context)
{
	return manager_settled(((struct keeper *)context)->manager);
}

static void tell_of_adaptive_routing(void *context)
{
	struct keeper *keeper = context;
	struct manager *manager = keeper->manager;

	if (!manager->published)
		return;

	SCRATCH struct hardware *hardware = manager_hardware(manager);
	json_auto_t *adaptive = adaptive_routing_json(manager->published->fabric, hardware);
	const char *text = json_get_text(adaptive, "text");

	if (*text && !keeper->adaptive_was_told)
		event_emit(&manager->events,
			   (struct event){ LOG_LEVEL_WARNING, "adaptive-routing" }, "%s", text);
	keeper->adaptive_was_told = *text;
}

static void init(void *state, struct manager *manager)
{
	struct keeper *keeper = state;

	keeper->inventory =
		inventory_create(manager->sm, manager->engine, manager->clock,
				 &(struct inventory_options){ .may_read = may_read,
							      .passed = tell_of_adaptive_routing,
							      .context = keeper });
}

static void stop(void *state)
{
	inventory_stop(((struct keeper *)state)->inventory);
}

static void destroy(void *state)
{
	inventory_destroy(((struct keeper *)state)->inventory);
}

/* A standby leaves the reading to its master, and a new master starts at SUBNET UP. */
static void role_changed(void *state, UNUSED enum manager_role before)
{
	stop(state);
}

static void subnet_up(void *state)
{
	struct keeper *keeper = state;

	if (!keeper->manager->stopped)
		inventory_start(keeper->inventory, QUIET_TIME);
}

static void published(void *state, UNUSED const struct subnet *before)
{
	if (((struct keeper *)state)->manager->role == ROLE_OBSERVER)
		subnet_up(state);
}

/* A Get that goes unanswered takes up half of what may be sent to its node. */
static void link_changed(void *state, UNUSED const struct port *a, UNUSED const struct port *b,
			 UNUSED bool up)
{
	inventory_yield(((struct keeper *)state)->inventory);
}

static void planned(void *state, UNUSED const struct plan *plan, UNUSED const struct error *error)
{
	inventory_yield(((struct keeper *)state)->inventory);
}

static void add_status(void *state, json_t *status)
{
	struct manager *manager = ((struct keeper *)state)->manager;

	if (!manager->published || (manager->role != ROLE_MASTER && manager->role != ROLE_OBSERVER))
		return;

	const struct fabric *fabric = manager->published->fabric;
	SCRATCH struct hardware *hardware = manager_hardware(manager);
	json_auto_t *adaptive = adaptive_routing_json(fabric, hardware);
	json_auto_t *mixed = mixed_firmware_json(fabric, hardware);
	size_t on = json_array_size(json_object_get(adaptive, "on"));
	unsigned known = 0;

	if (on)
		json_object_set(status_add_problem(status, LOG_LEVEL_WARNING, "adaptive-routing",
						   "%s", json_get_text(adaptive, "text")),
				"switches", json_object_get(adaptive, "on"));
	FOR_EACH_JSON (board, mixed)
		status_add_problem(status, LOG_LEVEL_INFO, "mixed-firmware", "%s",
				   json_get_text(board, "text"));
	for (size_t i = 0; i < fabric->nodes.count; i++)
		known += firmware_is_known(&hardware[i].firmware);
	json_object_update_new(status,
			       json_pack("{s{si si} s{si sO sO}}", "firmware", "nodes_read", known,
					 "mixed", (int)json_array_size(mixed), "adaptive_routing",
					 "on", (int)on, "off", json_object_get(adaptive, "off"),
					 "unknown", json_object_get(adaptive, "unknown")));
}

const struct feature hardware_feature = {
	.size = sizeof(struct keeper),
	.init = init,
	.stop = stop,
	.destroy = destroy,
	.role_changed = role_changed,
	.link_changed = link_changed,
	.planned = planned,
	.published = published,
	.subnet_up = subnet_up,
	.status = add_status,
};
