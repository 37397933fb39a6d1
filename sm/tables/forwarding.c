/* Writes forwarding tables: only the blocks that differ, and those in the plan's safe order. */
#include "fabric/names.h"
#include "sm/tables/forwarding_state.h"

enum { STEP_ATTEMPTS = 8, READ_BACK_ATTEMPTS = 3 };

/* In `landed`, until a write has. */
enum { NOT_YET_WRITTEN = NO_INDEX - 1 };

struct lft *lft_of(const struct sm *sm, uint32_t end_port)
{
	struct lft *lft = table_get(&sm->forwarding->reconciler, end_port, sizeof(*lft));

	lft->sm = sm->forwarding->reconciler.context;
	lft->port = end_port;
	return lft;
}

struct lft *lft_like(const struct sm *sm, const struct fabric *fabric, uint32_t switch_index)
{
	uint32_t index = fabric_find_switch(sm->live, switch_node(fabric, switch_index)->guid);

	return index == NO_INDEX ? NULL : lft_of(sm, switch_node(sm->live, index)->first_port);
}

unsigned linear_top(const struct switch_node *model)
{
	unsigned top = switch_field(model->info, IB_SW_LINEAR_FDB_TOP_F);

	return top < model->lft_cap && top <= LID_UNICAST_MAX ? top : 0;
}

static struct table_doubt *find_doubt(const struct lft *lft, unsigned block)
{
	VEC_FOREACH (doubt, &lft->doubts)
		if (doubt->block == block)
			return doubt;
	return NULL;
}

struct table_doubt *doubt_block(struct lft *lft, unsigned block)
{
	if (!find_doubt(lft, block))
		VEC_PUSH(&lft->doubts, (struct table_doubt){ live_node(lft->sm, lft->port)->guid,
							     block, .unread = true });
	return find_doubt(lft, block);
}

void set_installed(struct sm *sm, struct subnet *subnet)
{
	FOR_EACH_TABLE (struct lft, lft, &sm->forwarding->reconciler)
		VEC_FOREACH (doubt, &lft->doubts)
			VEC_PUSH(&subnet->doubts, *doubt);
	subnet_release(sm->forwarding->installed);
	sm->forwarding->installed = subnet;
}

#define FOR_EACH_UNINSTALLED(block, table)                                                 \
	for (unsigned(block) = table_next_uninstalled(table, 0); (block) < (table)->count; \
	     (block) = table_next_uninstalled(table, (block) + 1))

static uint64_t block_key(uint32_t switch_index, unsigned block)
{
	return (uint64_t)switch_index << 16 | block;
}

static size_t offset_of(unsigned block)
{
	return (size_t)block * LFT_BLOCK;
}

/* The ordered write that the block is getting, or NULL. */
static const struct table_write *being_sent(const struct lft *lft, unsigned block)
{
	const struct forwarding *self = lft->sm->forwarding;
	uint32_t index = map_get(&self->sending, block_key(lft->index, block));

	return index == NO_INDEX ? NULL : &self->writes->items[index];
}

static bool can_be_written(const struct lft *lft)
{
	return lft->table.count && !lft->sm->forwarding->halted &&
	       !(condition_of(lft->sm, lft->port) & AGENT_UNRESPONSIVE);
}

static unsigned encode(void *record, unsigned block, struct mad_request *request, uint8_t *data)
{
	const struct lft *lft = record;
	const struct table_write *write = being_sent(lft, block);

	request->attribute = UMAD_SM_ATTR_LINEAR_FT;
	request->modifier = block;
	if (write)
		request->attempts = request->data ? STEP_ATTEMPTS : READ_BACK_ATTEMPTS;
	memcpy(data, write ? write->ports : lft->row + offset_of(block), LFT_BLOCK);
	/* Tables may go on past a small switch's end, with nothing in them. */
	return offset_of(block) < live_switch(lft->sm, lft->port)->lft_cap ? LFT_BLOCK : 0;
}

static void submit(void *record, struct mad_request *request)
{
	const struct lft *lft = record;

	discovery_submit(lft->sm, lft->port, request);
}

static void holds(void *record, unsigned block, const uint8_t *data,
		  const struct mad_result *result)
{
	struct lft *lft = record;
	struct forwarding *self = lft->sm->forwarding;
	const struct table_write *write = being_sent(lft, block);
	struct table_doubt *doubt = find_doubt(lft, block);

	if (doubt && result->method == UMAD_METHOD_SET)
		*doubt = lft->doubts.items[--lft->doubts.count];
	if (!write)
		return;
	if (!memcmp(data, write->ports, LFT_BLOCK))
		map_put(&self->landed, block_key(lft->index, block), write - self->writes->items);
	map_remove(&self->sending, block_key(lft->index, block));
	/* After a read-back, the Set that timed out may still be on its way. */
	if (result->method == UMAD_METHOD_GET)
		table_mark(&lft->table, block, BLOCK_UNKNOWN);
	else if (memcmp(data, lft->row + offset_of(block), LFT_BLOCK) != 0)
		table_mark(&lft->table, block, BLOCK_STALE);
}

static void ordered_write_failed(struct lft *lft, unsigned block, const struct mad_result *result)
{
	struct sm *sm = lft->sm;
	const struct node *node = live_node(sm, lft->port);

	forwarding_halt(sm); /* the later steps count on it */
	if (result->outcome != MAD_TIMED_OUT)
		return;
	if (result->method == UMAD_METHOD_SET) {
		give_up_writing(sm, lft->port, result,
				"%s does not answer Sets (timeout on its forwarding table)",
				node_label(sm->live, node).text);
		/* It may have landed, and the next plan's order depends on whether it has. */
		table_request(&lft->table, block, TASK_READ);
	}
}

/* An unordered write is repeated until the switch counts as unresponsive. */
static usec_t failed(void *record, unsigned block, const struct mad_result *result)
{
	struct lft *lft = record;

	if (result->outcome == MAD_REFUSED && result->method == UMAD_METHOD_SET)
		report_refusal(lft->sm, lft->port, result);
	if (being_sent(lft, block)) {
		table_request(&lft->table, block, 0);
		if (result->outcome == MAD_REFUSED && result->method == UMAD_METHOD_SET)
			map_remove(&lft->sm->forwarding->sending, block_key(lft->index, block));
		ordered_write_failed(lft, block, result);
	} else if (!can_be_written(lft) || result->outcome == MAD_UNREACHABLE) {
		table_withdraw(&lft->table);
	}
	return 0;
}

/* Only a plan knows a safe way back, so this asks for one. */
static void drifted(void *record, unsigned block, const uint8_t *data)
{
	struct lft *lft = record;
	struct sm *sm = lft->sm;
	unsigned first = block * LFT_BLOCK, top = linear_top(live_switch(sm, lft->port));

	if (!data || sm->forwarding->wanted || first > top ||
	    !memcmp(data, lft->row + first, MIN(LFT_BLOCK, top + 1 - first)))
		return;
	event_emit(
		sm->events,
		(struct event){ LOG_LEVEL_WARNING, "table-drift", live_node(sm, lft->port)->guid },
		"%s has routes for LIDs %u to %u that this manager did not write; they are set "
		"right",
		node_label(sm->live, live_node(sm, lft->port)).text, first, first + LFT_BLOCK - 1);
	/* Where one block has drifted, others will have. */
	while (block < lft->table.count)
		table_mark(&lft->table, block++, BLOCK_UNKNOWN);
	discovery_announce(sm, true);
}

static const struct table_kind lft_kind = {
	.window = 4,
	.total_window = 512,
	.encode = encode,
	.submit = submit,
	.failed = failed,
	.holds = holds,
	.drifted = drifted,
};

void forwarding_forget(struct sm *sm, uint32_t end_port)
{
	struct lft *lft = table_find(&sm->forwarding->reconciler, end_port);

	if (!lft)
		return;
	if (table_is_busy(&lft->table) && sm->forwarding->sending.count)
		forwarding_halt(sm);
	table_forget(&lft->table);
	VEC_FREE(&lft->doubts);
	lft->failed_readings = 0;
}

/* A revision says where it differs, which saves reading both tables. */
static void mark_edited(struct sm *sm, const struct subnet *wanted)
{
	SCRATCH struct lft **lfts = NEW_ARRAY(struct lft *, wanted->tables->switch_count);

	VEC_FOREACH (edit, &wanted->tables->edits) {
		struct lft **lft = &lfts[edit->switch_index];
		unsigned block = edit->lid / LFT_BLOCK;

		if (!*lft)
			*lft = lft_like(sm, wanted->fabric, edit->switch_index);
		if (*lft && block < (*lft)->table.count &&
		    table_state(&(*lft)->table, block) == BLOCK_INSTALLED)
			table_mark(&(*lft)->table, block, BLOCK_STALE);
	}
}

void forwarding_begin(struct sm *sm, struct subnet *wanted, const table_write_vec *writes)
{
	struct forwarding *self = sm->forwarding;

	self->wanted = wanted;
	self->writes = writes;
	self->next_write = 0;
	self->halted = false;
	self->revises =
		self->installed && tables_are_revision_of(wanted->tables, self->installed->tables);
	if (self->revises)
		mark_edited(sm, wanted);
	VEC_FOREACH (write, writes)
		map_put(&self->landed, block_key(write->switch_index, write->block),
			NOT_YET_WRITTEN);
}

void forwarding_compare(struct sm *sm, uint32_t end_port, const struct node *wanted, bool unready)
{
	const struct tables *tables = sm->forwarding->wanted->tables;
	struct lft *lft = lft_of(sm, end_port);

	if (!wanted) {
		table_forget(&lft->table);
		VEC_FREE(&lft->doubts);
		return;
	}
	lft->table.unawaited = unready;
	lft->index = wanted->switch_index;
	lft->former = lft->row;
	lft->former_blocks = lft->table.count;
	lft->row = tables_row(tables, lft->index);
	lft->unused = !lft->table.count || !carries_traffic(sm, end_port);
	table_resize(&lft->table, tables->stride / LFT_BLOCK, BLOCK_UNKNOWN);

	unsigned held =
		MIN(howmany(live_switch(sm, end_port)->lft_cap, LFT_BLOCK), lft->table.count);
	for (unsigned block = held; block < lft->table.count; block++)
		table_mark(&lft->table, block, BLOCK_INSTALLED);
	if (lft->former == lft->row || sm->forwarding->revises)
		return;
	for (unsigned block = 0; block < held; block++)
		if (table_state(&lft->table, block) == BLOCK_INSTALLED &&
		    memcmp(lft->former + offset_of(block), lft->row + offset_of(block),
			   LFT_BLOCK) != 0)
			table_mark(&lft->table, block, BLOCK_STALE);
}

static void write_unordered(struct lft *lft)
{
	if (!can_be_written(lft))
		return;
	FOR_EACH_UNINSTALLED (block, &lft->table)
		if (!map_has(&lft->sm->forwarding->landed, block_key(lft->index, block)))
			table_request(&lft->table, block, TASK_WRITE);
	table_start(&lft->table);
}

void forwarding_write_if_unused(struct sm *sm, uint32_t end_port)
{
	struct lft *lft = lft_of(sm, end_port);

	if (lft->unused && (sm->forwarding->wanted || lft->table.unawaited))
		write_unordered(lft);
}

void forwarding_write_unordered(struct sm *sm)
{
	VEC_FOREACH (lft, &sm->forwarding->reconciler.tables)
		write_unordered(*lft);
}

/* `next` is the first write of the step that begins, or NULL. */
static void time_gap(struct sm *sm, const struct table_write *next)
{
	struct forwarding *self = sm->forwarding;
	bool in_gap = next && next->in_gap;

	if (in_gap && !self->gap_began)
		self->gap_began = clock_now(sm->clock);
	if (in_gap || !self->gap_began || self->halted)
		return;
	event_emit(sm->events, (struct event){ LOG_LEVEL_INFO, "route-gap" },
		   "the withdrawn routes are back after %.1f ms",
		   (double)(clock_now(sm->clock) - self->gap_began) / MILLISECONDS);
	self->gap_began = 0;
}

bool forwarding_write_step(struct sm *sm, bool opening)
{
	struct forwarding *self = sm->forwarding;
	const struct table_write *writes = self->writes->items;
	size_t first = self->next_write;

	if (!opening)
		time_gap(sm, first < self->writes->count ? &writes[first] : NULL);
	for (size_t i = first; i < self->writes->count && writes[i].step == writes[first].step &&
			       (writes[i].opens || !opening) && !self->halted;
	     i = ++self->next_write) {
		struct lft *lft = lft_like(sm, self->wanted->fabric, writes[i].switch_index);

		if (writes[i].withheld)
			continue;
		if (!lft || !can_be_written(lft) || writes[i].block >= lft->table.count) {
			forwarding_halt(sm);
			continue;
		}
		lft->table.unawaited = false;
		map_put(&self->sending, block_key(lft->index, writes[i].block), i);
		table_request(&lft->table, writes[i].block, TASK_WRITE);
		table_start(&lft->table);
	}
	return self->next_write > first;
}

bool forwarding_is_writing(const struct sm *sm, uint32_t end_port)
{
	return lft_of(sm, end_port)->unused && table_is_busy(&lft_of(sm, end_port)->table);
}

bool forwarding_is_idle(const struct sm *sm)
{
	return reconciler_is_idle(&sm->forwarding->reconciler);
}

void forwarding_halt(struct sm *sm)
{
	if (!sm->forwarding->halted)
		reconciler_withdraw(&sm->forwarding->reconciler);
	sm->forwarding->halted = true;
}

bool forwarding_has_halted(const struct sm *sm)
{
	return sm->forwarding->halted;
}

/* Puts in what the block holds, or most likely holds, in place of what is wanted. */
static void put_held_block(const struct lft *lft, unsigned block, uint8_t *ports)
{
	const struct forwarding *self = lft->sm->forwarding;
	uint32_t landed = map_get(&self->landed, block_key(lft->index, block));

	/* The next plan may as well go on from this one, if the block is written before it matters.
	 */
	if (table_state(&lft->table, block) == BLOCK_UNKNOWN && lft->unused &&
	    (landed == NO_INDEX || !carries_traffic(lft->sm, lft->port)))
		return;
	if (landed < NOT_YET_WRITTEN)
		memcpy(ports, self->writes->items[landed].ports, LFT_BLOCK);
	else if (block < lft->former_blocks)
		memcpy(ports, lft->former + offset_of(block), LFT_BLOCK);
	else if (landed == NOT_YET_WRITTEN)
		memset(ports, NO_ROUTE, LFT_BLOCK);
}

/* An ordered write that left and was not confirmed may have landed or not. Returns whether the
 * block had one. */
static bool doubt_unconfirmed(struct lft *lft, unsigned block, const uint8_t *held)
{
	const struct table_write *write = being_sent(lft, block);

	if (!write || table_state(&lft->table, block) != BLOCK_UNKNOWN ||
	    !memcmp(held, write->ports, LFT_BLOCK))
		return false;

	bool is_first = !find_doubt(lft, block);
	struct table_doubt *doubt = doubt_block(lft, block);

	doubt->unread = !is_first;
	memcpy(doubt->ports[0], held, LFT_BLOCK);
	memcpy(doubt->ports[1], write->ports, LFT_BLOCK);
	lft->failed_readings = 0;
	return true;
}

/* Puts what a switch holds in place of what it should, in tables that are made when needed. */
static void record_row(struct lft *lft, const struct tables *wanted, struct tables **held)
{
	const struct node *node = live_node(lft->sm, lft->port);
	bool unconfirmed = false;

	FOR_EACH_UNINSTALLED (block, &lft->table) {
		if (!*held)
			*held = tables_resized(wanted, wanted->stride - 1);

		uint8_t *ports = tables_row(*held, lft->index) + offset_of(block);
		put_held_block(lft, block, ports);
		unconfirmed |= doubt_unconfirmed(lft, block, ports);
		if (table_state(&lft->table, block) == BLOCK_STALE)
			table_mark(&lft->table, block, BLOCK_INSTALLED);
	}
	if (unconfirmed)
		event_emit(
			lft->sm->events,
			(struct event){ LOG_LEVEL_WARNING, "table-in-doubt", node->guid },
			"%s may or may not have taken new routes; until it says, no route counts "
			"on either",
			node_label(lft->sm->live, node).text);
}

void forwarding_end(struct sm *sm)
{
	struct forwarding *self = sm->forwarding;
	struct subnet *wanted = self->wanted;
	struct tables *held = NULL;

	VEC_FOREACH (lft, &self->reconciler.tables)
		record_row(*lft, wanted->tables, &held);
	FOR_EACH_TABLE (struct lft, lft, &self->reconciler)
		if (held && lft->table.count)
			lft->row = tables_row(held, lft->index);
	if (held) {
		set_installed(sm,
			      subnet_create(fabric_clone(wanted->fabric), held, &wanted->settings));
	} else {
		subnet_release(self->installed);
		self->installed = subnet_retain(wanted);
	}
	self->wanted = NULL;
	map_free(&self->landed);
	map_free(&self->sending);
}

struct subnet *sm_installed(const struct sm *sm)
{
	return sm->forwarding->installed ? subnet_retain(sm->forwarding->installed) : NULL;
}

void forwarding_create(struct sm *sm, timer_fn *idle)
{
	sm->forwarding = NEW(struct forwarding);
	sm->forwarding->reconciler = (struct reconciler){ &lft_kind,	     sm->engine, sm->clock,
							  &sm->audit_period, idle,	 sm };
	reconciler_init(&sm->forwarding->reconciler);
}

void forwarding_stop(struct sm *sm)
{
	stop_reading(sm);
	reconciler_stop(&sm->forwarding->reconciler);
}

void forwarding_destroy(struct sm *sm)
{
	struct forwarding *self = sm->forwarding;

	FOR_EACH_TABLE (struct lft, lft, &self->reconciler)
		VEC_FREE(&lft->doubts);
	reconciler_free(&self->reconciler);
	subnet_release(self->installed);
	map_free(&self->landed);
	map_free(&self->sending);
	free(self);
}
