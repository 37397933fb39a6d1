/* Remembers each port's LID, so that a host that returns after weeks gets it back. The records are
 * the truth, and the maps follow them, also when another manager sends them. */
#include "manager/core/cycle.h"

#include <string.h>

struct remembered_lid {
	uint64_t guid;
	uint16_t lid; /* the base LID */
};

static const struct section section = {
	"lids",
	SECTION_REPLICATED,
	sizeof(struct remembered_lid),
	.key = FIELDS(FIELD(struct remembered_lid, guid, field_hex)),
	.words = FIELDS(FIELD(struct remembered_lid, lid, field_decimal, .least = 1,
			      .most = LID_UNICAST_MAX)),
};

/* At 40,000 hosts the first plan has more records than one turn of the loop should write. */
enum { PORTS_IN_A_TURN = 8192 };

struct remembered_lids {
	struct manager *manager;
	struct map lid_by_guid;
	uint64_t *guid_by_lid;
	struct subnet *noting; /* whose LIDs are being written down, from `next_port` on */
	size_t next_port;
	struct timer next_turn;
};

static void follow_record(void *context, const char *name, const char *key, const char *value)
{
	struct remembered_lids *lids = context;
	SCRATCH_ARENA(arena);
	struct error error;
	const struct remembered_lid *record =
		strcmp(name, section.name) ? NULL
					   : section_decode(&section, key, value, &arena, &error);

	if (record) {
		uint32_t before = map_get(&lids->lid_by_guid, record->guid);

		if (before != NO_INDEX && lids->guid_by_lid[before] == record->guid)
			lids->guid_by_lid[before] = 0;
		if (value) {
			map_put(&lids->lid_by_guid, record->guid, record->lid);
			lids->guid_by_lid[record->lid] = record->guid;
		} else {
			map_remove(&lids->lid_by_guid, record->guid);
		}
	}
}

/* A LID is remembered for one port only, which bounds the records. */
static void remember(struct remembered_lids *lids, const struct port *port)
{
	struct remembered_lid former = { lids->guid_by_lid[port->lid] };

	if (former.guid == port->guid)
		return;
	if (former.guid)
		records_erase(lids->manager->records, &section, &former);
	records_write(lids->manager->records, &section,
		      &(struct remembered_lid){ port->guid, port->lid });
}

static void stop(void *state)
{
	struct remembered_lids *lids = state;

	timer_stop(&lids->next_turn);
	subnet_release(lids->noting);
	lids->noting = NULL;
}

static void note_some(void *context)
{
	struct remembered_lids *lids = context;
	const struct fabric *fabric = lids->noting->fabric;
	size_t end = MIN(lids->next_port + PORTS_IN_A_TURN, fabric->ports.count);

	for (; lids->next_port < end; lids->next_port++) {
		const struct port *port = fabric_port(fabric, lids->next_port);

		if (port->lid && (!port->vport || port_owns_lid(fabric, port)))
			remember(lids, port);
	}
	if (end < fabric->ports.count)
		timer_start(&lids->next_turn, 0);
	else
		stop(lids);
}

static void planned(void *state, const struct plan *plan, UNUSED const struct error *error)
{
	struct remembered_lids *lids = state;

	if (!plan || (plan->settled && !lids->noting))
		return;
	stop(lids);
	lids->noting = subnet_retain(plan->subnet);
	lids->next_port = 0;
	note_some(lids);
}

static void prepare_plan(void *state, UNUSED struct records *records, struct plan_input *input)
{
	struct remembered_lids *lids = state;

	if (!input->settled)
		input->lids = map_clone(&lids->lid_by_guid);
}

uint16_t manager_remembered_lid(const struct manager *manager, uint64_t port_guid)
{
	const struct remembered_lids *lids = manager_feature_state(manager, &lids_feature);
	uint32_t lid = map_get(&lids->lid_by_guid, port_guid);

	return lid == NO_INDEX ? 0 : lid;
}

static void init(void *state, struct manager *manager)
{
	struct remembered_lids *lids = state;

	lids->guid_by_lid = NEW_ARRAY(uint64_t, LID_UNICAST_MAX + 1);
	timer_init(&lids->next_turn, manager->clock, note_some, lids);
	records_each(manager->records, section.name, follow_record, lids);
	records_watch(manager->records, follow_record, lids);
}

static void destroy(void *state)
{
	struct remembered_lids *lids = state;

	map_free(&lids->lid_by_guid);
	free(lids->guid_by_lid);
}

const struct feature lids_feature = {
	.size = sizeof(struct remembered_lids),
	.init = init,
	.stop = stop,
	.destroy = destroy,
	.prepare_plan = prepare_plan,
	.planned = planned,
	.sections = SECTIONS(&section),
};
