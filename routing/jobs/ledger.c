#include "routing/jobs/ledger.h"

struct ledger *ledger_create(void)
{
	return NEW(struct ledger);
}

void ledger_destroy(struct ledger *ledger)
{
	if (!ledger)
		return;
	map_free(&ledger->outcomes);
	tables_release(ledger->tables);
	free(ledger);
}

void ledger_inherit(struct ledger *ledger, uint64_t owner, uint16_t lid)
{
	ledger->lid_count = MAX(ledger->lid_count, lid + 1u);
	ledger->owners[lid] = owner;
	ledger->held[lid] = owner != OWNER_FORMER;
}

static void start_afresh(struct ledger *ledger, unsigned lid)
{
	ledger->owners[lid] = OWNER_FORMER;
	ledger->flags[lid] = 0;
	ledger->edition++;
}

/* A blank switch has lost the jobs' entries, but is no sign of a detour. */
static void note_write(struct ledger *ledger, const struct table_write *write,
		       const struct reroute_input *input)
{
	const struct subnet *previous = input->previous;
	const struct node *node = switch_node(input->fabric, write->switch_index);
	uint32_t row = fabric_find_switch(previous->fabric, node->guid);
	bool blank = row == NO_INDEX || switch_node(previous->fabric, row)->epoch != node->epoch;

	for (unsigned i = 0, lid = write->block * LFT_BLOCK; i < LFT_BLOCK; i++, lid++) {
		if (ledger->owners[lid] < FIRST_JOB_IDENTITY)
			continue;
		if (blank)
			ledger->flags[lid] |= CLAIM_DISTURBED;
		else if (tables_port(previous->tables, row, lid) != write->ports[i])
			ledger->flags[lid] |= CLAIM_DISTURBED | CLAIM_DETOURED;
	}
}

struct ledger *ledger_follow(const struct ledger *past, const struct reroute_input *input,
			     const struct reroute *reroute)
{
	struct ledger *ledger = ledger_create();

	ledger->lid_count = MAX(reroute->routing.tables->stride, past ? past->lid_count : 0);
	ledger->edition = past ? past->edition + reroute->is_fresh : 0;
	if (!past || reroute->is_fresh)
		return ledger;

	bool cut_short = past->tables && past->tables != input->previous->tables;
	ledger->outcomes = map_clone(&past->outcomes);
	ledger->inherited = past->inherited;
	for (unsigned lid = 0; lid < past->lid_count; lid++) {
		uint8_t flags = past->flags[lid];

		ledger->owners[lid] = past->owners[lid];
		ledger->flags[lid] = flags & ~CLAIM_WRITTEN;
		if ((cut_short && flags & CLAIM_WRITTEN) ||
		    (reroute->restored && flags & CLAIM_DETOURED))
			start_afresh(ledger, lid);
	}
	VEC_FOREACH (write, &reroute->order.writes)
		if (!write->withheld)
			note_write(ledger, write, input);
	return ledger;
}

struct ledger *ledger_close(struct ledger *ledger, struct tables *tables, bool has_jobs)
{
	bool has_trace = ledger->outcomes.count;

	for (unsigned lid = 0; lid < ledger->lid_count; lid++) {
		ledger->held[lid] = ledger->owners[lid] >= FIRST_JOB_IDENTITY &&
				    !(ledger->flags[lid] & CLAIM_DETOURED);
		has_trace |= ledger->owners[lid] || ledger->flags[lid];
	}
	ledger->tables = tables_retain(tables);
	if (has_jobs || has_trace)
		return ledger;
	ledger_destroy(ledger);
	return NULL;
}
