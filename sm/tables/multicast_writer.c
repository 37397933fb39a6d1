#include "sm/tables/multicast_writer.h"

#include "fabric/names.h"
#include "mad/reconciler.h"
#include "mad/wire/ib.h"
#include "sm/context.h"

#define FIRST_PAUSE (500 * MILLISECONDS)

enum { MFT_POSITION_SHIFT = 28 }; /* in the attribute modifier */

/* One switch's table, as far as it is in use. It has a block for each position of an MFT block. */
struct mft {
	struct table table; /* by GUID */
	struct multicast_writer *writer;
	struct name label;
	uint32_t epoch;
	uint16_t positions, capacity; /* the latter in MFT blocks */
	bool was_blank;
	bool reads_on; /* it does not say where its table ends: read up to an empty block */
};

struct multicast_writer {
	struct reconciler reconciler;
	struct sm *sm;
	struct multicast_writer_listener listener;
	struct map stuck;
	struct multicast_tables installed, wanted;
	VEC(struct multicast_change) second_step;
	unsigned blocks; /* that have been in use */
	bool halted;	 /* a switch got stuck, so the second step would not be safe */
};

/* A switch that no manager has given unicast routes has no trees either. */
static bool is_blank(const struct switch_node *model)
{
	return !get_be16(model->info + offsetof(ib_switch_info_t, lin_top));
}

/* What has been neither read nor written may hold anything. */
static void extend(struct mft *mft, unsigned blocks, unsigned tasks)
{
	unsigned before = mft->table.count;

	table_resize(&mft->table, MAX(before, MIN(blocks, mft->capacity) * mft->positions),
		     mft->was_blank ? BLOCK_INSTALLED : BLOCK_UNKNOWN);
	while (before < mft->table.count)
		table_request(&mft->table, before++, tasks);
}

static unsigned encode(void *record, unsigned block, struct mad_request *request, uint8_t *data)
{
	const struct mft *mft = record;
	unsigned position = block % mft->positions;

	request->attribute = UMAD_SM_ATTR_MCAST_FT;
	request->modifier = position << MFT_POSITION_SHIFT | block / mft->positions;
	multicast_tables_block(&mft->writer->wanted, mft->table.key, block / mft->positions,
			       position, data);
	return SMP_DATA_BYTES;
}

static void submit(void *record, struct mad_request *request)
{
	const struct mft *mft = record;

	sm_submit(mft->writer->sm, mft->table.key, 0, *request);
}

static void plan_again(const struct multicast_writer *writer)
{
	writer->listener.plan_again(writer->listener.context);
}

static usec_t failed(void *record, UNUSED unsigned block, const struct mad_result *result)
{
	struct mft *mft = record;

	/* The rest stays unknown, and is overwritten when a tree needs it. */
	if (result->method == UMAD_METHOD_GET) {
		table_withdraw(&mft->table);
		return 0;
	}
	if (mft->table.failures)
		return FIRST_PAUSE;
	/* A switch that has gone is reported as that, and needs no word here. */
	if (result->outcome != MAD_UNREACHABLE)
		log_warning("%s %s its multicast table; groups will keep off it where they can",
			    mft->label.text,
			    result->outcome == MAD_REFUSED ? "refuses" : "timed out on");
	map_put(&mft->writer->stuck, mft->table.key, true);
	mft->writer->halted = true;
	plan_again(mft->writer);
	return FIRST_PAUSE;
}

static void holds(void *record, unsigned index, const uint8_t *data,
		  const struct mad_result *result)
{
	struct mft *mft = record;
	unsigned block = index / mft->positions, position = index % mft->positions;

	/* What is read is also wanted, until a plan says otherwise. */
	if (result->method == UMAD_METHOD_GET && table_state(&mft->table, index) == BLOCK_STALE) {
		multicast_tables_set_block(&mft->writer->wanted, mft->table.key, block, position,
					   data);
		table_mark(&mft->table, index, BLOCK_INSTALLED);
		extend(mft, mft->reads_on ? block + 2 : 0, TASK_READ);
	}
	if (table_state(&mft->table, index) == BLOCK_INSTALLED)
		multicast_tables_set_block(&mft->writer->installed, mft->table.key, block, position,
					   data);
}

/* The write waits for the next plan, which has the last word on what the block should hold. */
static void drifted(void *record, unsigned block, const uint8_t *data)
{
	struct mft *mft = record;

	if (!data)
		return;
	log_warning("block %u of the multicast table of %s is not as it was written; mending it",
		    block / mft->positions, mft->label.text);
	table_request(&mft->table, block, TASK_WRITE);
	plan_again(mft->writer);
}

static void finished(void *record)
{
	const struct mft *mft = record;

	map_remove(&mft->writer->stuck, mft->table.key);
	if (mft->table.failures)
		plan_again(mft->writer);
}

static const struct table_kind mft_kind = {
	.window = 1,
	.total_window = UINT32_MAX,
	.longest_pause = 10 * SECONDS,
	.encode = encode,
	.submit = submit,
	.failed = failed,
	.holds = holds,
	.drifted = drifted,
	.finished = finished,
};

/* Starts to read it, unless it is blank: at least `blocks` blocks, if it does not say how many. */
static void add_switch(struct multicast_writer *writer, const struct fabric *fabric,
		       const struct switch_node *model, unsigned blocks)
{
	const struct node *node = fabric_node(fabric, model->node);
	unsigned top = get_be16(model->info + offsetof(ib_switch_info_t, mcast_top));
	struct mft *mft = table_get(&writer->reconciler, node->guid, sizeof(*mft));

	mft->writer = writer;
	mft->label = node_label(fabric, node);
	mft->epoch = node->epoch;
	mft->positions = mft_positions(node);
	mft->capacity = MIN(howmany(model->mft_cap, MFT_BLOCK), MFT_BLOCKS);
	mft->was_blank = is_blank(model);
	mft->reads_on = top < LID_UNICAST_MAX ||
			!(node_port(fabric, node, 0)->capabilities & CAP_MULTICAST_FDB_TOP);
	if (!mft->was_blank)
		extend(mft,
		       mft->reads_on ? MAX(blocks, 1) : howmany(top - LID_UNICAST_MAX, MFT_BLOCK),
		       TASK_READ);
	table_start(&mft->table);
}

static void drop_absent_branches(const struct multicast_writer *writer, struct multicast_tree *tree)
{
	for (size_t i = tree->branches.count; i--;)
		if (!table_find(&writer->reconciler, tree->branches.items[i].guid))
			multicast_tree_put(tree, tree->branches.items[i].guid,
					   (struct port_set){ 0 });
}

static void forget_absent(struct multicast_writer *writer, const struct fabric *fabric)
{
	size_t before = writer->reconciler.tables.count;

	for (size_t i = before; i--;) {
		struct mft *mft = writer->reconciler.tables.items[i];
		uint32_t node = fabric_find_node(fabric, mft->table.key);

		if (node != NO_INDEX && fabric_node(fabric, node)->type == NODE_SWITCH)
			continue;
		map_remove(&writer->stuck, mft->table.key);
		table_free(&mft->table);
	}
	for (unsigned i = 0; writer->reconciler.tables.count < before && i < MLID_COUNT; i++) {
		drop_absent_branches(writer, &writer->installed.trees[i]);
		drop_absent_branches(writer, &writer->wanted.trees[i]);
	}
}

/* Marks the positions in which two sets of ports for one MLID differ. */
static void mark_difference(struct mft *mft, unsigned tree, const struct port_set *a,
			    const struct port_set *b)
{
	unsigned block = tree / MFT_BLOCK;

	extend(mft, block + 1, 0);
	for (unsigned position = 0; block < mft->capacity && position < mft->positions; position++)
		if (a->masks[position] != b->masks[position])
			table_request(&mft->table, block * mft->positions + position, TASK_WRITE);
}

/* A switch that may have restarted may also have kept its table, so `installed` stays as it is.
 * The writes wait for the next plan, which has the last word on what it should hold. */
static void mark_all_in_use(struct multicast_writer *writer, const struct map *restarted)
{
	static const struct port_set none;

	for (unsigned i = 0; i < MLID_COUNT; i++)
		VEC_FOREACH (branch, &writer->installed.trees[i].branches)
			if (map_get(restarted, branch->guid) != NO_INDEX)
				mark_difference(table_find(&writer->reconciler, branch->guid), i,
						&branch->ports, &none);
}

static void cut_pauses_short(struct multicast_writer *writer)
{
	VEC_FOREACH (each, &writer->reconciler.tables) {
		struct table *table = *each;

		if (timer_running(&table->retry))
			timer_start_within(&table->retry, 0);
	}
}

void multicast_writer_follow(struct multicast_writer *writer, const struct fabric *fabric,
			     unsigned blocks)
{
	struct map restarted = { 0 };

	forget_absent(writer, fabric);
	VEC_FOREACH (model, &fabric->switches) {
		const struct node *node = fabric_node(fabric, model->node);
		struct mft *mft = table_find(&writer->reconciler, node->guid);

		if (!mft) {
			add_switch(writer, fabric, model, blocks);
			continue;
		}
		if (mft->epoch != node->epoch)
			map_put(&restarted, mft->table.key, true);
		mft->epoch = node->epoch;
	}
	cut_pauses_short(writer);
	if (restarted.count)
		mark_all_in_use(writer, &restarted);
	map_free(&restarted);
}

/* Takes over the tree. */
static void want(struct multicast_writer *writer, uint16_t mlid, struct multicast_tree *tree)
{
	unsigned index = mlid - LID_MULTICAST_FIRST;
	struct multicast_tree *installed = &writer->installed.trees[index];

	if (tree->branches.count)
		writer->blocks = MAX(writer->blocks, index / MFT_BLOCK + 1);
	VEC_FOREACH (branch, &installed->branches)
		mark_difference(table_find(&writer->reconciler, branch->guid), index,
				&branch->ports, multicast_tree_ports(tree, branch->guid));
	VEC_FOREACH (branch, &tree->branches) {
		struct mft *mft = table_find(&writer->reconciler, branch->guid);
		struct port_set either = *multicast_tree_ports(installed, branch->guid);

		if (!mft)
			continue;
		mark_difference(mft, index, &branch->ports, &either);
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
	VEC_FOREACH (each, &writer->reconciler.tables) {
		extend(*each, writer->blocks, 0); /* for the audit */
		table_start(*each);
	}
	reconciler_check_idle(&writer->reconciler);
}

static void step_done(void *context)
{
	struct multicast_writer *writer = context;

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
		struct mft *mft = table_find(&writer->reconciler, branch->guid);

		if (!mft || block >= mft->capacity)
			continue;
		extend(mft, block + 1, 0);
		for (unsigned at = block * mft->positions; at < (block + 1) * mft->positions; at++)
			if (table_state(&mft->table, at) == BLOCK_UNKNOWN) {
				table_request(&mft->table, at, TASK_WRITE);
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

/* The inter-switch links that are about to go Active, as a tree. A switch that could not be written
 * to while one was down still sends into it, and the rest of the tree has grown round the gap. So
 * opening the link would close a loop, unless it is first taken out of every tree. */
static struct multicast_tree dormant_links(const struct fabric *fabric)
{
	struct multicast_tree dormant = { 0 };

	VEC_FOREACH (model, &fabric->switches) {
		const struct node *node = fabric_node(fabric, model->node);

		if (is_blank(model))
			continue;
		FOR_EACH_PORT (port, fabric, node)
			if (port->state != PORT_ACTIVE &&
			    port_peer_switch(fabric, port) != NO_INDEX)
				multicast_tree_add(&dormant, node->guid, port->number);
	}
	return dormant;
}

bool multicast_has_links_to_open(const struct fabric *fabric)
{
	struct multicast_tree dormant = dormant_links(fabric);
	bool any = dormant.branches.count;

	multicast_tree_free(&dormant);
	return any;
}

/* Fills in `pruned` and returns true, if the tree has a dormant port. */
static bool prune(const struct multicast_tree *tree, const struct multicast_tree *dormant,
		  struct multicast_tree *pruned)
{
	bool any = false;

	VEC_FOREACH (branch, &tree->branches) {
		struct port_set kept = branch->ports;

		FOR_EACH_IN_PORT_SET (number, multicast_tree_ports(dormant, branch->guid))
			port_set_remove(&kept, number);
		if (!memcmp(&kept, &branch->ports, sizeof(kept)))
			continue;
		if (!any)
			*pruned = multicast_tree_clone(tree);
		any = true;
		multicast_tree_put(pruned, branch->guid, kept);
	}
	return any;
}

bool multicast_writer_prune(struct multicast_writer *writer, const struct fabric *fabric)
{
	struct multicast_tree dormant = dormant_links(fabric), pruned;
	SCRATCH VEC(struct multicast_change) changes = { 0 };

	for (unsigned i = 0; i < MLID_COUNT; i++)
		if (prune(&writer->installed.trees[i], &dormant, &pruned))
			VEC_PUSH(&changes,
				 (struct multicast_change){ LID_MULTICAST_FIRST + i, pruned,
							    multicast_tree_clone(&pruned) });

	bool any = changes.count;
	if (any) {
		multicast_writer_apply(writer, changes.items, changes.count);
		cut_pauses_short(writer); /* the links do not wait as long as a pause may last */
	}
	multicast_tree_free(&dormant);
	return any;
}

bool multicast_writer_idle(const struct multicast_writer *writer)
{
	return reconciler_is_idle(&writer->reconciler);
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
	writer->listener = *listener;
	writer->reconciler = (struct reconciler){ &mft_kind,	     engine,	clock,
						  &sm->audit_period, step_done, writer };
	reconciler_init(&writer->reconciler);
	return writer;
}

void multicast_writer_destroy(struct multicast_writer *writer)
{
	if (!writer)
		return;
	reconciler_free(&writer->reconciler);
	map_free(&writer->stuck);
	multicast_tables_clear(&writer->installed);
	multicast_tables_clear(&writer->wanted);
	drop_second_step(writer);
	free(writer);
}
