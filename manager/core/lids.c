/* Remembers each port's LID, so that a host that returns after weeks gets it back. The records are
 * the truth, and the maps follow them, also when another manager sends them. */
#include "base/text.h"
#include "manager/core/cycle.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Keyed by port GUID, as 0x and 16 digits; the value is the base LID in decimal. */
#define SECTION "lids"

/* At 40,000 hosts the first plan has more records than one turn of the loop should write. */
enum { PORTS_IN_A_TURN = 32768 };

struct remembered_lids {
	struct manager *manager;
	struct map lid_by_guid;
	uint64_t *guid_by_lid;
	struct subnet *noting; /* whose LIDs are being written down, from `next_port` on */
	size_t next_port;
	struct timer next_turn;
};

static void follow_record(void *context, const char *section, const char *key, const char *value)
{
	struct remembered_lids *lids = context;
	uint64_t guid, lid;

	if (strcmp(section, SECTION) != 0 || !text_to_u64(key, &guid))
		return;

	uint32_t before = map_get(&lids->lid_by_guid, guid);
	if (before != NO_INDEX && lids->guid_by_lid[before] == guid)
		lids->guid_by_lid[before] = 0;
	if (value && text_to_u64(value, &lid) && lid && lid <= LID_UNICAST_MAX) {
		map_put(&lids->lid_by_guid, guid, lid);
		lids->guid_by_lid[lid] = guid;
	} else {
		map_remove(&lids->lid_by_guid, guid);
	}
}

/* A LID is remembered for one port only, which bounds the records. */
static void remember(struct remembered_lids *lids, const struct port *port)
{
	char key[24], value[8];

	if (lids->guid_by_lid[port->lid] == port->guid)
		return;
	if (lids->guid_by_lid[port->lid]) {
		snprintf(key, sizeof(key), "0x%016" PRIx64, lids->guid_by_lid[port->lid]);
		records_delete(lids->manager->records, SECTION, key);
	}
	snprintf(key, sizeof(key), "0x%016" PRIx64, port->guid);
	snprintf(value, sizeof(value), "%u", port->lid);
	records_put(lids->manager->records, SECTION, key, value);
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

	for (; lids->next_port < end; lids->next_port++)
		if (fabric_port(fabric, lids->next_port)->lid)
			remember(lids, fabric_port(fabric, lids->next_port));
	if (end < fabric->ports.count)
		timer_start(&lids->next_turn, 0);
	else
		stop(lids);
}

static void planned(void *state, const struct plan *plan, UNUSED const struct error *error)
{
	struct remembered_lids *lids = state;

	if (!plan)
		return;
	stop(lids);
	lids->noting = subnet_retain(plan->subnet);
	lids->next_port = 0;
	note_some(lids);
}

static void prepare_plan(void *state, struct plan_input *input)
{
	struct remembered_lids *lids = state;

	input->lids = map_clone(&lids->lid_by_guid);
}

uint16_t manager_remembered_lid(const struct manager *manager, uint64_t port_guid)
{
	const struct remembered_lids *lids = manager_feature_state(manager, &lids_feature);
	uint32_t lid = map_get(&lids->lid_by_guid, port_guid);

	return lid == NO_INDEX ? 0 : lid;
}

static void *create(struct manager *manager)
{
	struct remembered_lids *lids = NEW(struct remembered_lids);

	lids->manager = manager;
	lids->guid_by_lid = NEW_ARRAY(uint64_t, LID_UNICAST_MAX + 1);
	timer_init(&lids->next_turn, manager->clock, note_some, lids);
	records_each(manager->records, SECTION, follow_record, lids);
	records_watch(manager->records, follow_record, lids);
	return lids;
}

static void destroy(void *state)
{
	struct remembered_lids *lids = state;

	records_unwatch(lids->manager->records, lids);
	map_free(&lids->lid_by_guid);
	free(lids->guid_by_lid);
	free(lids);
}

const struct feature lids_feature = {
	.create = create,
	.stop = stop,
	.destroy = destroy,
	.prepare_plan = prepare_plan,
	.planned = planned,
};
