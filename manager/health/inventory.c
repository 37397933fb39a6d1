#include "manager/health/inventory.h"

#include "manager/health/health.h"
#include "manager/maintenance/drains.h"
#include "policy/bindings.h"

/* At 40,000 hosts the first census has more entries than one turn of the loop should write. */
enum { ENTRIES_IN_A_TURN = 2048 };

static bool check_entry(const void *entry, struct error *error)
{
	return census_cables_are_sound(((const struct census_entry *)entry)->cables) ||
	       FAIL(error, "its cables are not a list of PORT:GUID:PORT");
}

static const struct section entries_section = {
	"inventory",
	SECTION_REPLICATED,
	sizeof(struct census_entry),
	.key = FIELDS(FIELD(struct census_entry, guid, field_hex, .least = 1)),
	.words = FIELDS(FIELD(struct census_entry, type, field_word, .least = NODE_CA,
			      .most = NODE_ROUTER, .words = CHOICES("host", "switch", "router")),
			FIELD(struct census_entry, port_count, field_decimal, .most = MAX_PORTS),
			FIELD(struct census_entry, vendor_id, field_decimal),
			FIELD(struct census_entry, device_id, field_decimal),
			FIELD(struct census_entry, cables, field_text),
			FIELD(struct census_entry, description, field_text)),
	.check = check_entry,
};

struct stock {
	struct manager *manager;
	struct census *census; /* what the records hold, or will; NULL if they must be read */
	uint64_t readings;     /* rises whenever they must */
	struct stocktaking *unwritten;
	size_t written;
	bool is_writing;
	struct timer next_turn;
};

struct stocktaking {
	struct stock *inventory;
	uint64_t readings;
	bool is_recorded;
	struct policy *policy;
	struct census_rules rules;
	struct census *before, *after;
	census_entry_vec stored, changes;
	struct arena arena;
};

static void stocktaking_destroy(struct stocktaking *taking)
{
	if (!taking)
		return;
	policy_release(taking->policy);
	map_free(&taking->rules.retired);
	map_free(&taking->rules.drained);
	census_release(taking->before);
	census_release(taking->after);
	VEC_FREE(&taking->stored);
	VEC_FREE(&taking->changes);
	arena_free(&taking->arena);
	free(taking);
}

static void stop(void *state)
{
	struct stock *inventory = state;

	timer_stop(&inventory->next_turn);
	stocktaking_destroy(inventory->unwritten);
	inventory->unwritten = NULL;
}

static void write_some(void *context)
{
	struct stock *inventory = context;
	struct records *records = inventory->manager->records;
	const census_entry_vec *changes = &inventory->unwritten->changes;
	size_t end = MIN(inventory->written + ENTRIES_IN_A_TURN, changes->count);

	inventory->is_writing = true;
	for (; inventory->written < end; inventory->written++) {
		const struct census_entry *entry = &changes->items[inventory->written];

		(entry->type ? records_write : records_erase)(records, &entries_section, entry);
		if (!entry->type)
			health_forget_node(inventory->manager, entry->guid);
	}
	inventory->is_writing = false;
	if (end < changes->count)
		timer_start(&inventory->next_turn, 0);
	else
		stop(inventory);
}

static void read_rules(struct stocktaking *taking, struct records *records)
{
	struct census_rules *rules = &taking->rules;

	rules->forget_after = taking->policy->health.forget_missing;
	FOR_EACH_RECORD (struct retirement, each, records, &retired_section, &taking->arena)
		map_put(&rules->retired, port_key(each->spot.guid, each->spot.port),
			MIN(each->by.since, NO_INDEX - 1));
	FOR_EACH_RECORD (struct drain, each, records, &drains_section, &taking->arena)
		map_put(&rules->drained, port_key(each->spot.guid, each->spot.port), true);
	FOR_EACH_RECORD (struct drain, each, records, &disabled_section, &taking->arena)
		map_put(&rules->drained, port_key(each->spot.guid, each->spot.port), true);
}

struct stocktaking *stocktaking_begin(struct manager *manager)
{
	struct stock *inventory = manager_feature_state(manager, &inventory_feature);
	struct stocktaking *taking = NEW(struct stocktaking);

	taking->inventory = inventory;
	taking->readings = inventory->readings;
	taking->is_recorded = manager_judges_health(manager);
	taking->policy = policy_retain(manager->policy);
	taking->before = census_retain(inventory->census);
	read_rules(taking, manager->records);
	if (!taking->before)
		FOR_EACH_RECORD (struct census_entry, entry, manager->records, &entries_section,
				 &taking->arena)
			VEC_PUSH(&taking->stored, *entry);
	return taking;
}

struct census *stocktaking_run(struct stocktaking *taking, struct subnet *subnet, usec_t wall)
{
	if (!taking->before) {
		taking->before = census_from_entries(&taking->stored);
		name_map_apply(&taking->policy->name_map, taking->before->fabric);
	}
	if (taking->before->subnet == subnet && !taking->before->oldest) {
		taking->after = census_retain(taking->before);
	} else {
		taking->after = census_take(taking->before, subnet, wall, &taking->rules);
		if (taking->is_recorded)
			census_changes(taking->before, taking->after, &taking->changes,
				       &taking->arena);
	}
	return census_retain(taking->after);
}

void stocktaking_end(struct stocktaking *taking)
{
	struct stock *inventory = taking->inventory;

	if (taking->readings != inventory->readings || inventory->manager->stopped) {
		stocktaking_destroy(taking);
		return;
	}
	while (inventory->unwritten)
		write_some(inventory);
	census_release(inventory->census);
	inventory->census = census_retain(taking->after);
	inventory->unwritten = taking;
	inventory->written = 0;
	write_some(inventory);
}

static void forget_census(void *state)
{
	struct stock *inventory = state;

	stop(inventory);
	census_release(inventory->census);
	inventory->census = NULL;
	inventory->readings++;
}

static void role_changed(void *state, UNUSED enum manager_role before)
{
	forget_census(state);
}

static void record_changed(void *state, const char *section, UNUSED const char *key,
			   UNUSED const char *value)
{
	struct stock *inventory = state;
	bool is_entry = !strcmp(section, entries_section.name);

	if (is_entry && !inventory->is_writing)
		forget_census(inventory);
	if (is_entry ? !inventory->is_writing : !strcmp(section, retired_section.name))
		health_assess_soon(inventory->manager);
}

static bool recall_name(void *state, const struct node *node, struct name *description)
{
	SCRATCH_ARENA(arena);
	const struct census_entry *entry =
		node->type != NODE_CA || description_names_a_host(node, node->description)
			? NULL
			: records_read(((struct stock *)state)->manager->records, &entries_section,
				       &(struct census_entry){ node->guid }, &arena);

	if (!entry || !description_names_a_host(node, entry->description))
		return false;
	snprintf(description->text, sizeof(description->text), "%s", entry->description);
	return true;
}

static void init(void *state, struct manager *manager)
{
	struct stock *inventory = state;

	timer_init(&inventory->next_turn, manager->clock, write_some, inventory);
	records_watch(manager->records, record_changed, inventory);
}

const struct feature inventory_feature = {
	.size = sizeof(struct stock),
	.init = init,
	.stop = stop,
	.destroy = forget_census,
	.role_changed = role_changed,
	.recall_name = recall_name,
	.sections = SECTIONS(&entries_section, &retired_section),
};
