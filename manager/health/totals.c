#include "manager/health/totals.h"

#include "manager/health/inventory.h"

#define TURN (100 * MILLISECONDS)
#define NOTE_TIME_EVERY (600 * SECONDS)

enum { NODES_IN_A_TURN = 512 };

struct stored_totals {
	uint64_t guid;
	const char *counters;
};

const struct section totals_section = {
	"counters", SECTION_REPLICATED, sizeof(struct stored_totals),
	.key = FIELDS(FIELD(struct stored_totals, guid, field_hex)),
	.words = FIELDS(FIELD(struct stored_totals, counters, field_text))
};
const struct section totals_time_section = { "counters-read", SECTION_REPLICATED, sizeof(uint64_t),
					     .only_key = "at",
					     .words = NUMBER_FIELD(field_decimal) };

static void store_node(void *context, uint64_t guid, const struct node_counters *counters)
{
	SCRATCH char *text = node_counters_text(counters);

	records_write(context, &totals_section, &(struct stored_totals){ guid, text });
}

static void store_some(void *context)
{
	struct totals *totals = context;
	struct manager *manager = totals->manager;
	usec_t read_at = poller_totals(totals->poller)->ended_at;

	if (!manager_judges_health(manager))
		return;
	if (!poller_each_unstored(totals->poller, NODES_IN_A_TURN, store_node, manager->records)) {
		timer_start(&totals->next_turn, TURN);
	} else if (read_at &&
		   (!totals->noted_at || read_at - totals->noted_at >= NOTE_TIME_EVERY)) {
		totals->noted_at = read_at;
		records_write(manager->records, &totals_time_section,
			      &(uint64_t){ clock_wall(manager->clock) / SECONDS });
	}
}

void totals_init(struct totals *totals, struct manager *manager, struct poller *poller)
{
	*totals = (struct totals){ manager, poller };
	timer_init(&totals->next_turn, manager->clock, store_some, totals);
}

void totals_store(struct totals *totals)
{
	if (!timer_running(&totals->next_turn))
		store_some(totals);
}

usec_t totals_current_at(const struct totals *totals)
{
	return (uint32_t)records_number(totals->manager->records, &totals_time_section) * SECONDS;
}

void totals_recall(const struct totals *totals, uint64_t guid, struct node_counters *counters)
{
	struct manager *manager = totals->manager;
	SCRATCH_ARENA(arena);
	const struct stored_totals *stored = records_read(manager->records, &totals_section,
							  &(struct stored_totals){ guid }, &arena);

	/* What cannot be parsed leaves ports to start afresh, as new ones do. */
	if (stored)
		node_counters_parse(counters, stored->counters,
				    clock_wall(manager->clock) - totals_current_at(totals) < HOUR);
}

void totals_forget(const struct totals *totals, uint64_t guid)
{
	records_erase(totals->manager->records, &totals_section, &(struct stored_totals){ guid });
}
