#include "sm/tables/multicast_switch.h"

struct mft_switch *mft_switch_find(const struct multicast_writer *writer, uint64_t guid)
{
	uint32_t index = map_get(&writer->by_guid, guid);

	return index == NO_INDEX ? NULL : writer->switches.items[index];
}

static void drop_absent_branches(const struct multicast_writer *writer, struct multicast_tree *tree)
{
	for (size_t i = tree->branches.count; i--;)
		if (!mft_switch_find(writer, tree->branches.items[i].guid))
			multicast_tree_put(tree, tree->branches.items[i].guid,
					   (struct port_set){ 0 });
}

static void forget_absent(struct multicast_writer *writer, const struct fabric *fabric)
{
	size_t before = writer->switches.count;

	for (size_t i = before; i--;) {
		struct mft_switch *sw = writer->switches.items[i];
		uint32_t node = fabric_find_node(fabric, sw->guid);

		if (node != NO_INDEX && fabric_node(fabric, node)->type == NODE_SWITCH)
			continue;
		VEC_REMOVE(&writer->switches, i);
		map_put(&writer->by_guid, writer->switches.items[i]->guid, i);
		map_remove(&writer->by_guid, sw->guid);
		map_remove(&writer->stuck, sw->guid);
		mft_switch_destroy(sw);
	}
	for (unsigned i = 0; writer->switches.count < before && i < MLID_COUNT; i++) {
		drop_absent_branches(writer, &writer->installed.trees[i]);
		drop_absent_branches(writer, &writer->wanted.trees[i]);
	}
}

/* Marks the positions in which two sets of ports for one MLID differ. */
static void mark_difference(struct mft_switch *sw, unsigned tree, const struct port_set *a,
			    const struct port_set *b)
{
	for (unsigned position = 0; position < sw->positions; position++)
		if (a->masks[position] != b->masks[position])
			sw->dirty[tree / MFT_BLOCK] |= 1u << position;
}

/* A switch that may have restarted may also have kept its table, so `installed` stays as it is.
 * The writes wait for the next plan, which has the last word on what it should hold. */
static void mark_all_in_use(struct multicast_writer *writer, const struct map *restarted)
{
	static const struct port_set none;

	for (unsigned i = 0; i < MLID_COUNT; i++)
		VEC_FOREACH (branch, &writer->installed.trees[i].branches)
			if (map_get(restarted, branch->guid) != NO_INDEX)
				mark_difference(mft_switch_find(writer, branch->guid), i,
						&branch->ports, &none);
}

void multicast_writer_follow(struct multicast_writer *writer, const struct fabric *fabric,
			     unsigned blocks)
{
	struct map restarted = { 0 };

	forget_absent(writer, fabric);
	VEC_FOREACH (abilities, &fabric->switches) {
		const struct node *node = fabric_node(fabric, abilities->node);
		struct mft_switch *sw = mft_switch_find(writer, node->guid);

		if (!sw) {
			sw = mft_switch_create(writer, fabric, abilities, blocks);
			map_put(&writer->by_guid, sw->guid, writer->switches.count);
			VEC_PUSH(&writer->switches, sw);
			continue;
		}
		if (sw->epoch != node->epoch)
			map_put(&restarted, sw->guid, true);
		sw->epoch = node->epoch;
		if (timer_running(&sw->retry))
			timer_start_within(&sw->retry, 0);
	}
	if (restarted.count)
		mark_all_in_use(writer, &restarted);
	map_free(&restarted);
}

/* Takes over the tree. */
static void want(struct multicast_writer *writer, uint16_t mlid, struct multicast_tree *tree)
{
	unsigned index = mlid - LID_MULTICAST_FIRST;
	struct multicast_tree *installed = &writer->installed.trees[index];

	VEC_FOREACH (branch, &installed->branches)
		mark_difference(mft_switch_find(writer, branch->guid), index, &branch->ports,
				multicast_tree_ports(tree, branch->guid));
	VEC_FOREACH (branch, &tree->branches) {
		struct mft_switch *sw = mft_switch_find(writer, branch->guid);
		struct port_set either = *multicast_tree_ports(installed, branch->guid);

		if (!sw)
			continue;
		mark_difference(sw, index, &branch->ports, &either);
		for (unsigned position = 0; position < MFT_POSITIONS; position++)
			either.masks[position] |= branch->ports.masks[position];
		multicast_tree_put(installed, branch->guid, either);
	}
	multicast_tree_free(&writer->wanted.trees[index]);
	writer->wanted.trees[index] = *tree;
	*tree = (struct multicast_tree){ 0 };
}

static void drop_second_step(struct multicast_writer *writer)
{
	VEC_FOREACH (change, &writer->second_step)
		multicast_tree_free(&change->last);
	VEC_FREE(&writer->second_step);
}

static void start_step(struct multicast_writer *writer)
{
	VEC_FOREACH (each, &writer->switches)
		mft_switch_write(*each);
	if (!writer->working)
		timer_start(&writer->step_done, 0);
}

static void step_done(void *context)
{
	struct multicast_writer *writer = context;

	if (writer->working)
		return;
	if (writer->halted)
		drop_second_step(writer);
	if (!writer->second_step.count) {
		writer->listener.idle(writer->listener.context);
		return;
	}
	VEC_FOREACH (change, &writer->second_step)
		want(writer, change->mlid, &change->last);
	drop_second_step(writer);
	start_step(writer);
}

/* Whatever an unknown block holds must be gone before packets are sent there. Returns whether that
 * takes a write. */
static bool clear_unknown(struct multicast_writer *writer, const struct multicast_change *change)
{
	unsigned block = (change->mlid - LID_MULTICAST_FIRST) / MFT_BLOCK;
	bool any = false;

	VEC_FOREACH (branch, &change->last.branches) {
		struct mft_switch *sw = mft_switch_find(writer, branch->guid);

		if (sw && sw->unknown[block]) {
			sw->dirty[block] |= sw->unknown[block];
			any = true;
		}
	}
	return any;
}

/* Takes out of `tree` every port that `other` lacks. */
static void intersect(struct multicast_tree *tree, const struct multicast_tree *other)
{
	for (size_t i = tree->branches.count; i--;) {
		struct multicast_branch branch = tree->branches.items[i];
		const struct port_set *others = multicast_tree_ports(other, branch.guid);

		for (unsigned position = 0; position < MFT_POSITIONS; position++)
			branch.ports.masks[position] &= others->masks[position];
		multicast_tree_put(tree, branch.guid, branch.ports);
	}
}

void multicast_writer_apply(struct multicast_writer *writer, struct multicast_change *changes,
			    size_t count)
{
	writer->halted = false;
	for (struct multicast_change *change = changes; change < changes + count; change++) {
		if (clear_unknown(writer, change))
			intersect(&change->first,
				  &writer->installed.trees[change->mlid - LID_MULTICAST_FIRST]);
		want(writer, change->mlid, &change->first);
		VEC_PUSH(&writer->second_step, *change);
		change->last = (struct multicast_tree){ 0 };
	}
	start_step(writer);
}

bool multicast_writer_idle(const struct multicast_writer *writer)
{
	return !writer->working && !timer_running(&writer->step_done);
}

const struct multicast_tables *multicast_writer_installed(const struct multicast_writer *writer)
{
	return &writer->installed;
}

const struct map *multicast_writer_stuck(const struct multicast_writer *writer)
{
	return &writer->stuck;
}

struct multicast_writer *multicast_writer_create(struct sm *sm, struct mad_engine *engine,
						 struct clock *clock,
						 const struct multicast_writer_listener *listener)
{
	struct multicast_writer *writer = NEW(struct multicast_writer);

	writer->sm = sm;
	writer->engine = engine;
	writer->clock = clock;
	writer->listener = *listener;
	timer_init(&writer->step_done, clock, step_done, writer);
	return writer;
}

void multicast_writer_destroy(struct multicast_writer *writer)
{
	if (!writer)
		return;
	VEC_FOREACH (each, &writer->switches)
		mft_switch_destroy(*each);
	VEC_FREE(&writer->switches);
	map_free(&writer->by_guid);
	map_free(&writer->stuck);
	multicast_tables_clear(&writer->installed);
	multicast_tables_clear(&writer->wanted);
	drop_second_step(writer);
	timer_stop(&writer->step_done);
	timer_stop(&writer->audit.timer);
	mad_cancel(writer->engine, writer);
	free(writer);
}
