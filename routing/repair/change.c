#include "routing/repair/change.h"

#include <string.h>

/* The tables do not shrink when the highest LID leaves, since it will probably be back. */
static uint16_t choose_top_lid(const struct fabric *fabric, const struct tables *previous)
{
	unsigned top = previous->top_lid;

	VEC_FOREACH (abilities, &fabric->switches)
		if (abilities->lft_cap)
			top = MIN(top, abilities->lft_cap - 1u);
	return MAX(top, fabric_top_lid(fabric));
}

static bool kept_its_table(const struct change *change, uint32_t at, uint32_t before)
{
	return before != NO_INDEX && switch_node(change->before.fabric, before)->epoch ==
					     switch_node(change->now.fabric, at)->epoch;
}

static bool all_is_seen(const struct graph *graph)
{
	return !graph->exits.count && !memchr(graph->is_silent, true, graph->switch_count);
}

static struct tables *carry_over(const struct change *change, struct tables *previous, bool covered)
{
	const struct graph *now = &change->now;
	const uint32_t *before = change->former;
	bool same =
		previous->switch_count == now->switch_count && previous->top_lid == now->top_lid;

	for (uint32_t at = 0; same && at < now->switch_count; at++)
		same = before[at] == at && kept_its_table(change, at, at);
	if (same)
		return tables_retain(previous);
	if (covered && all_is_seen(now))
		return tables_view(previous, before, now->switch_count);

	struct tables *tables = tables_create(now->switch_count, now->top_lid);
	for (uint32_t at = 0; at < now->switch_count; at++)
		if (kept_its_table(change, at, before[at]))
			tables_copy_row(tables, at, previous, before[at]);
	return tables;
}

static void take_doubt(struct change *change, uint32_t at, unsigned block,
		       const struct table_doubt *doubt)
{
	size_t blocks = change->installed->stride / LFT_BLOCK;

	if (!change->doubts) {
		struct tables *shared = change->installed;

		change->installed = tables_resized(shared, shared->top_lid);
		tables_release(shared);
		change->doubts = ARENA_NEW(&change->arena, const struct table_doubt *,
					   change->now.switch_count *blocks);
	}
	change->doubts[at * blocks + block] = doubt;
	for (unsigned i = 0, lid = block * LFT_BLOCK; i < LFT_BLOCK && lid <= change->now.top_lid;
	     i++, lid++) {
		const struct destination *destination = &change->now.destinations[lid];
		bool is_own = destination->kind != TO_NOBODY && destination->last_switch == at;

		/* Whoever made a host's link Active has led its LID there first. */
		if (doubt->unread)
			tables_row(change->installed, at)[lid] = is_own && change->now.is_silent[at]
									 ? destination->last_port
									 : NO_ROUTE;
		else if (doubt->ports[0][i] != doubt->ports[1][i])
			tables_row(change->installed, at)[lid] = NO_ROUTE;
	}
}

static void take_doubts(struct change *change, const struct subnet *previous)
{
	static const struct table_doubt unread = { .unread = true };
	unsigned blocks = change->installed->stride / LFT_BLOCK;

	VEC_FOREACH (doubt, &previous->doubts) {
		uint32_t at = fabric_find_switch(change->now.fabric, doubt->guid);

		if (at != NO_INDEX && change->has_table[at] && doubt->block < blocks)
			take_doubt(change, at, doubt->block, doubt);
	}
	for (uint32_t at = 0; at < change->now.switch_count; at++)
		if (change->now.is_silent[at] && !change->has_table[at])
			for (unsigned block = 0; block < blocks; block++)
				take_doubt(change, at, block, &unread);
}

/* Whether two channels have the same far end, rate and avoidance. */
static bool is_same_cable(const struct change *change, uint32_t old, uint32_t present)
{
	const struct graph *before = &change->before, *now = &change->now;
	const struct channel *x = &before->channels[old], *y = &now->channels[present];

	return x->to == change->former[y->to] &&
	       x->reverse - before->first_channel[x->to] ==
		       y->reverse - now->first_channel[y->to] &&
	       x->avoided == y->avoided && before->mbps[old] == now->mbps[present];
}

static void compare_cables(struct change *change, uint32_t at, uint32_t before)
{
	const struct graph *now = &change->now;
	const uint8_t *row = tables_row(change->installed, at);
	bool lost[NO_ROUTE + 1] = { false }, any_lost = false;

	for (unsigned port = 1; port <= now->most_ports; port++) {
		uint32_t old = graph_egress(&change->before, before, port);
		uint32_t present = graph_egress(now, at, port);
		bool avoided = present != NO_INDEX && now->channels[present].avoided;
		bool same = old != NO_INDEX && present != NO_INDEX &&
			    is_same_cable(change, old, present);

		change->gained |= present != NO_INDEX && !same && !avoided;
		if (!avoided && (old == NO_INDEX || same))
			continue;
		any_lost = lost[port] = true;
		if (now->first_channel[at] + port < now->first_channel[at + 1])
			VEC_PUSH(&change->lost, now->first_channel[at] + port);
	}
	for (unsigned lid = 1; any_lost && lid <= now->top_lid; lid++)
		change->suspect[lid] |= lost[row[lid]];
}

static void note_renewed(struct change *change, uint32_t at)
{
	change->renewed = true;
	FOR_EACH_LINK (channel, &change->now, at)
		change->gained |= !channel->avoided;
}

static void compare(struct change *change, struct tables *previous, bool covered)
{
	const struct graph *now = &change->now;
	const uint32_t *before = change->former;

	change->was_sender = ARENA_NEW(&change->arena, bool, now->switch_count);
	change->has_table = ARENA_NEW(&change->arena, bool, now->switch_count);
	change->stayed = ARENA_NEW(&change->arena, bool, now->top_lid + 1u);
	change->suspect = ARENA_NEW(&change->arena, bool, now->top_lid + 1u);
	change->installed = carry_over(change, previous, covered);
	for (uint32_t at = 0; at < now->switch_count; at++) {
		if (!kept_its_table(change, at, before[at])) {
			note_renewed(change, at);
			continue;
		}
		if (change->before.is_silent[before[at]] && !now->is_silent[at])
			note_renewed(change, at);
		change->has_table[at] = true;
		change->was_sender[at] = change->before.is_sender[before[at]];
		compare_cables(change, at, before[at]);
	}
	for (unsigned lid = 1; lid <= now->top_lid; lid++) {
		const struct destination *old = &change->before.destinations[lid];
		const struct destination *present = &now->destinations[lid];

		change->stayed[lid] = present->kind != TO_NOBODY && old->kind == present->kind &&
				      old->last_switch == before[present->last_switch];
		change->suspect[lid] |= !change->stayed[lid];
	}
}

static void match_switches(struct change *change)
{
	const struct graph *before = &change->before, *now = &change->now;

	change->former = ARENA_NEW(&change->arena, uint32_t, now->switch_count);
	change->present = ARENA_NEW(&change->arena, uint32_t, before->switch_count);
	memset(change->present, 0xff, before->switch_count * sizeof(*change->present));
	for (uint32_t at = 0; at < now->switch_count; at++) {
		change->former[at] = fabric_find_switch(before->fabric, graph_node(now, at)->guid);
		if (change->former[at] != NO_INDEX)
			change->present[change->former[at]] = at;
	}
}

/* Whether the fabric has the switches that it had, in their order, and no new host. Those that ran
 * no jobs may be missing. */
static bool is_covered(const struct change *change)
{
	const struct graph *a = &change->before, *b = &change->now;

	for (uint32_t at = 0; at < a->switch_count; at++)
		if (change->present[at] == NO_INDEX && a->job_hosts[at])
			return false;
	for (uint32_t at = 0; at < b->switch_count; at++) {
		uint32_t former = change->former[at];

		if (former == NO_INDEX || (at && former < change->former[at - 1]))
			return false;

		const struct node *x = graph_node(a, former), *y = graph_node(b, at);
		if (x->epoch != y->epoch || x->port_count != y->port_count ||
		    (x->silent && !y->silent) || (b->is_sender[at] && !a->is_sender[former]))
			return false;
	}
	for (unsigned lid = 0; lid <= a->top_lid; lid++) {
		const struct destination *x = &a->destinations[lid], *y = &b->destinations[lid];

		if (y->kind != TO_NOBODY &&
		    (x->kind != y->kind || x->last_switch != change->former[y->last_switch] ||
		     x->last_port != y->last_port))
			return false;
	}
	return true;
}

/* Only if the change is covered. */
static bool same_cables(const struct graph *a, const struct graph *b)
{
	if (a->switch_count != b->switch_count)
		return false;
	for (uint32_t index = 0; index < a->channel_count; index++) {
		const struct channel *x = &a->channels[index], *y = &b->channels[index];

		if (x->reverse != y->reverse || x->avoided != y->avoided ||
		    a->mbps[index] != b->mbps[index] || (b->is_exit[index] && !a->is_exit[index]))
			return false;
	}
	return true;
}

void change_init(struct change *change, const struct fabric *fabric, const struct subnet *previous,
		 struct groundwork *groundwork, bool may_stay)
{
	uint16_t top_lid = choose_top_lid(fabric, previous->tables);
	bool same_top = top_lid == previous->tables->top_lid;

	*change = (struct change){ .previous = previous->tables };
	if (groundwork && groundwork->subnet == previous && same_top) {
		change->groundwork = groundwork;
		change->before = groundwork->graph;
	} else {
		graph_init_with_lids(&change->before, previous->fabric, top_lid);
	}
	graph_init_with_lids(&change->now, fabric, top_lid);
	match_switches(change);

	bool covered = may_stay && same_top && is_covered(change);

	change->matters = !covered || !same_cables(&change->before, &change->now);
	if (change->matters) {
		compare(change, previous->tables, covered);
		take_doubts(change, previous);
	}
	change->only_lost = covered && !change->gained;
}

void change_free(struct change *change)
{
	if (!change->groundwork)
		graph_free(&change->before);
	graph_free(&change->now);
	tables_release(change->installed);
	VEC_FREE(&change->lost);
	arena_free(&change->arena);
}

struct tables *change_revise(const struct change *change)
{
	struct tables *revision = groundwork_revise(change->groundwork, change->installed);

	if (revision->switch_count != change->now.switch_count)
		tables_keep_rows(revision, change->former, change->now.switch_count);
	return revision;
}
