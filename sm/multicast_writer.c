#include "sm/multicast_writer.h"

#include "fabric/names.h"
#include "mad/wire/ib.h"

#define RETRY_FIRST (500 * MILLISECONDS)
#define RETRY_LONGEST (10 * SECONDS)

enum { POSITION_SHIFT = 28 };

/* One switch. It has at most one SMP on its way. */
struct mft_switch {
	struct multicast_writer *writer;
	uint64_t guid;
	struct name label;
	uint32_t epoch;
	uint16_t positions, blocks; /* that it has */

	/* By block, a bit for each position. */
	uint16_t dirty[MFT_BLOCKS];   /* may differ from what is wanted */
	uint16_t unknown[MFT_BLOCKS]; /* neither read nor written, so it may hold anything */

	uint16_t block, position; /* of the SMP on its way */
	uint8_t sent[SMP_DATA_BYTES];
	uint16_t blocks_to_read;
	bool reads_on;	/* it does not say where its table ends: read up to an empty block */
	bool working;	/* the writer waits for it */
	usec_t backoff; /* not 0 while it is stuck */
	struct timer retry;
};

struct multicast_writer {
	struct sm *sm;
	struct mad_engine *engine;
	struct clock *clock;
	struct multicast_writer_listener listener;
	VEC(struct mft_switch *) switches;
	struct map by_guid, stuck;
	struct multicast_tables installed, wanted;
	VEC(struct multicast_change) second_step;
	unsigned working;
	struct timer step_done;
};

static void write_next(struct mft_switch *sw);

static void submit(struct mft_switch *sw, uint8_t method, mad_done_fn *done)
{
	sm_submit(sw->writer->sm, sw->guid, 0,
		  (struct mad_request){
			  .method = method,
			  .attribute = UMAD_SM_ATTR_MCAST_FT,
			  .modifier = (uint32_t)sw->position << POSITION_SHIFT | sw->block,
			  .data = method == UMAD_METHOD_SET ? sw->sent : NULL,
			  .data_length = method == UMAD_METHOD_SET ? SMP_DATA_BYTES : 0,
			  .done = done,
			  .context = sw,
		  });
}

static void set_working(struct mft_switch *sw, bool working)
{
	struct multicast_writer *writer = sw->writer;

	if (sw->working == working)
		return;
	sw->working = working;
	writer->working += working ? 1 : -1;
	if (!writer->working)
		timer_start(&writer->step_done, 0);
}

static void drop_second_step(struct multicast_writer *writer)
{
	VEC_FOREACH (change, &writer->second_step)
		multicast_tree_free(&change->last);
	VEC_FREE(&writer->second_step);
}

static void get_stuck(struct mft_switch *sw, const struct mad_result *result)
{
	struct multicast_writer *writer = sw->writer;
	bool first_time = !sw->backoff;

	sw->backoff = first_time ? RETRY_FIRST : MIN(2 * sw->backoff, RETRY_LONGEST);
	timer_start(&sw->retry, sw->backoff);
	if (!first_time)
		return;
	/* A switch that has gone is reported as that, and needs no word here. */
	if (result->outcome != MAD_UNREACHABLE)
		log_warning("%s %s its multicast table; groups will keep off it where they can",
			    sw->label.text,
			    result->outcome == MAD_REFUSED ? "refuses" : "timed out on");
	map_put(&writer->stuck, sw->guid, true);
	drop_second_step(writer);
	set_working(sw, false);
	writer->listener.stuck_changed(writer->listener.context);
}

static void written(void *context, const struct mad_result *result)
{
	struct mft_switch *sw = context;
	struct multicast_writer *writer = sw->writer;
	uint16_t bit = 1u << sw->position;
	uint8_t wanted[SMP_DATA_BYTES];

	if (result->outcome != MAD_ANSWERED) {
		sw->dirty[sw->block] |= bit;
		get_stuck(sw, result);
		return;
	}
	sw->unknown[sw->block] &= ~bit;
	multicast_tables_block(&writer->wanted, sw->guid, sw->block, sw->position, wanted);
	if (memcmp(wanted, sw->sent, sizeof(wanted)) != 0)
		sw->dirty[sw->block] |= bit;
	else
		multicast_tables_set_block(&writer->installed, sw->guid, sw->block, sw->position,
					   wanted);
	write_next(sw);
}

static void write_next(struct mft_switch *sw)
{
	struct multicast_writer *writer = sw->writer;

	for (unsigned block = 0; block < sw->blocks; block++) {
		if (!sw->dirty[block])
			continue;
		sw->block = block;
		sw->position = __builtin_ctz(sw->dirty[block]);
		sw->dirty[block] &= ~(1u << sw->position);
		multicast_tables_block(&writer->wanted, sw->guid, block, sw->position, sw->sent);
		submit(sw, UMAD_METHOD_SET, written);
		return;
	}
	set_working(sw, false);
	if (sw->backoff) {
		sw->backoff = 0;
		map_remove(&writer->stuck, sw->guid);
		writer->listener.stuck_changed(writer->listener.context);
	}
}

static void retry(void *context)
{
	write_next(context);
}

static uint16_t all_positions(const struct mft_switch *sw)
{
	return (1u << sw->positions) - 1;
}

/* What is read is also wanted, until a plan says otherwise. */
static void was_read(void *context, const struct mad_result *result)
{
	static const uint8_t empty[SMP_DATA_BYTES];
	struct mft_switch *sw = context;
	struct multicast_writer *writer = sw->writer;

	/* The rest stays unknown, and is overwritten when a tree needs it. */
	if (result->outcome != MAD_ANSWERED) {
		set_working(sw, false);
		return;
	}
	sw->unknown[sw->block] &= ~(1u << sw->position);
	if (memcmp(result->data, empty, sizeof(empty)) != 0) {
		multicast_tables_set_block(&writer->installed, sw->guid, sw->block, sw->position,
					   result->data);
		multicast_tables_set_block(&writer->wanted, sw->guid, sw->block, sw->position,
					   result->data);
		if (sw->reads_on)
			sw->blocks_to_read = MAX(sw->blocks_to_read, sw->block + 2);
	}
	sw->position = (sw->position + 1) % sw->positions;
	sw->block += !sw->position;
	if (sw->block < MIN(sw->blocks_to_read, sw->blocks))
		submit(sw, UMAD_METHOD_GET, was_read);
	else
		set_working(sw, false);
}

static void start_reading(struct mft_switch *sw, const uint8_t *info, bool has_top, unsigned blocks)
{
	unsigned top = get_be16(info + offsetof(ib_switch_info_t, mcast_top));

	for (unsigned block = 0; block < sw->blocks; block++)
		sw->unknown[block] = all_positions(sw);
	sw->reads_on = !has_top || top < LID_UNICAST_MAX;
	sw->blocks_to_read =
		sw->reads_on ? MAX(blocks, 1) : howmany(top - LID_UNICAST_MAX, MFT_BLOCK);
	if (!sw->blocks_to_read || !sw->blocks)
		return;
	set_working(sw, true);
	submit(sw, UMAD_METHOD_GET, was_read);
}

static void add_switch(struct multicast_writer *writer, const struct fabric *fabric,
		       const struct switch_node *abilities, unsigned blocks)
{
	const struct node *node = fabric_node(fabric, abilities->node);
	struct mft_switch *sw = NEW(struct mft_switch);

	sw->writer = writer;
	sw->guid = node->guid;
	sw->label = node_label(fabric, node);
	sw->epoch = node->epoch;
	sw->positions = mft_positions(node);
	sw->blocks = MIN(howmany(abilities->mft_cap, MFT_BLOCK), MFT_BLOCKS);
	timer_init(&sw->retry, writer->clock, retry, sw);
	map_put(&writer->by_guid, sw->guid, writer->switches.count);
	VEC_PUSH(&writer->switches, sw);

	/* A switch that no manager has given unicast routes is blank. */
	if (get_be16(abilities->info + offsetof(ib_switch_info_t, lin_top)))
		start_reading(sw, abilities->info,
			      node_port(fabric, node, 0)->capabilities & CAP_MULTICAST_FDB_TOP,
			      blocks);
}

static void free_switch(struct mft_switch *sw)
{
	mad_cancel(sw->writer->engine, sw);
	timer_stop(&sw->retry);
	free(sw);
}

static struct mft_switch *find_switch(const struct multicast_writer *writer, uint64_t guid)
{
	uint32_t index = map_get(&writer->by_guid, guid);

	return index == NO_INDEX ? NULL : writer->switches.items[index];
}

static void drop_absent_branches(const struct multicast_writer *writer, struct multicast_tree *tree)
{
	for (size_t i = tree->branches.count; i--;)
		if (!find_switch(writer, tree->branches.items[i].guid))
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
		free_switch(sw);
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
				mark_difference(find_switch(writer, branch->guid), i,
						&branch->ports, &none);
}

void multicast_writer_follow(struct multicast_writer *writer, const struct fabric *fabric,
			     unsigned blocks)
{
	struct map restarted = { 0 };

	forget_absent(writer, fabric);
	VEC_FOREACH (abilities, &fabric->switches) {
		const struct node *node = fabric_node(fabric, abilities->node);
		struct mft_switch *sw = find_switch(writer, node->guid);

		if (!sw) {
			add_switch(writer, fabric, abilities, blocks);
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
		mark_difference(find_switch(writer, branch->guid), index, &branch->ports,
				multicast_tree_ports(tree, branch->guid));
	VEC_FOREACH (branch, &tree->branches) {
		struct mft_switch *sw = find_switch(writer, branch->guid);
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

static void start_step(struct multicast_writer *writer)
{
	VEC_FOREACH (each, &writer->switches)
		if (!(*each)->backoff) {
			set_working(*each, true);
			write_next(*each);
		}
	if (!writer->working)
		timer_start(&writer->step_done, 0);
}

static void step_done(void *context)
{
	struct multicast_writer *writer = context;

	if (writer->working)
		return;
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
		struct mft_switch *sw = find_switch(writer, branch->guid);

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
		free_switch(*each);
	VEC_FREE(&writer->switches);
	map_free(&writer->by_guid);
	map_free(&writer->stuck);
	multicast_tables_clear(&writer->installed);
	multicast_tables_clear(&writer->wanted);
	drop_second_step(writer);
	timer_stop(&writer->step_done);
	free(writer);
}
