/* Reads forwarding tables from the switches, to show them or to adopt them as what is installed.
 * A reading has tables of its own, so it changes nothing until it has ended. */
#include "base/arena.h"
#include "sm/tables/forwarding_state.h"

enum { READ_ATTEMPTS = 8, MOST_FAILED_READINGS = 3 };

struct reading {
	struct reconciler reconciler;
	struct fabric *fabric;
	struct tables *tables;
	struct arena arena;
	bool adopts;
	void (*done)(void *context, struct subnet *installed);
	void *context;
};

struct row_reading {
	struct table table;
	struct lft *lft;
	uint8_t *row;
	unsigned top; /* its LinearFDBTop */
	bool *unread; /* by block */
	bool asked;
};

static unsigned encode(UNUSED void *record, unsigned block, struct mad_request *request,
		       UNUSED uint8_t *data)
{
	request->attribute = UMAD_SM_ATTR_LINEAR_FT;
	request->modifier = block;
	request->attempts = READ_ATTEMPTS;
	return LFT_BLOCK;
}

static void submit(void *record, struct mad_request *request)
{
	const struct lft *lft = ((struct row_reading *)record)->lft;

	sm_submit(lft->sm, live_node(lft->sm, lft->port)->guid, 0, *request);
}

static usec_t failed(void *record, UNUSED unsigned block, UNUSED const struct mad_result *result)
{
	struct row_reading *each = record;

	table_withdraw(&each->table);
	recheck_switch(each->lft->sm, each->lft->port);
	return 0;
}

static void holds(void *record, unsigned block, const uint8_t *data,
		  UNUSED const struct mad_result *result)
{
	struct row_reading *each = record;
	unsigned first = block * LFT_BLOCK;

	each->unread[block] = false;
	/* What lies above the top is not in use, but would be if the top were raised. */
	memset(each->row + first, NO_ROUTE, LFT_BLOCK);
	if (first <= each->top)
		memcpy(each->row + first, data, MIN(LFT_BLOCK, each->top + 1 - first));
	table_mark(&each->table, block,
		   memcmp(each->row + first, data, LFT_BLOCK) ? BLOCK_UNKNOWN : BLOCK_INSTALLED);
}

static const struct table_kind reading_kind = {
	.window = 4,
	.total_window = 512,
	.encode = encode,
	.submit = submit,
	.failed = failed,
	.holds = holds,
};

void stop_reading(struct sm *sm)
{
	struct reading *reading = sm->forwarding->reading;

	if (!reading)
		return;
	reconciler_free(&reading->reconciler);
	fabric_destroy(reading->fabric);
	tables_release(reading->tables);
	arena_free(&reading->arena);
	free(reading);
	sm->forwarding->reading = NULL;
}

bool forwarding_is_reading(const struct sm *sm)
{
	return sm->forwarding->reading;
}

static bool is_silent(const struct lft *lft)
{
	return condition_of(lft->sm, lft->port) & AGENT_SILENT;
}

/* Writing in a safe order needs to know what a table holds, so it is worth asking again. */
static bool deserves_another_reading(const struct lft *lft)
{
	return lft->doubts.count && lft->failed_readings < MOST_FAILED_READINGS && !is_silent(lft);
}

static void copy_states(struct table *to, const struct table *from)
{
	for (unsigned block = 0; block < MIN(to->count, from->count); block++)
		table_mark(to, block, table_state(from, block));
}

/* What was known of a block that has not answered still holds. */
static void adopt_doubts(struct lft *lft, const struct row_reading *each)
{
	size_t kept = 0;

	VEC_FOREACH (doubt, &lft->doubts)
		if (doubt->block < each->table.count && each->unread[doubt->block])
			lft->doubts.items[kept++] = *doubt;
	lft->doubts.count = kept;
	for (unsigned block = 0; block < each->table.count; block++)
		if (each->unread[block])
			doubt_block(lft, block);
	lft->failed_readings = lft->doubts.count ? lft->failed_readings + each->asked : 0;
}

static void adopt(struct sm *sm, struct subnet *subnet)
{
	FOR_EACH_TABLE (struct lft, lft, &sm->forwarding->reconciler) {
		table_forget(&lft->table);
		if (fabric_find_switch(subnet->fabric, live_node(sm, lft->port)->guid) == NO_INDEX)
			VEC_FREE(&lft->doubts);
	}
	for (uint32_t index = 0; index < subnet->tables->switch_count; index++) {
		const struct row_reading *each =
			table_find(&sm->forwarding->reading->reconciler, index);
		struct lft *lft = each->lft;

		if (live_node(sm, lft->port)->epoch != switch_node(subnet->fabric, index)->epoch ||
		    !condition_of(sm, lft->port))
			continue;
		adopt_doubts(lft, each);
		lft->row = each->row;
		table_resize(&lft->table, each->table.count, BLOCK_UNKNOWN);
		copy_states(&lft->table, &each->table);
	}
	set_installed(sm, subnet_retain(subnet));
}

static void end_reading(void *context)
{
	struct sm *sm = context;
	struct reading ended = *sm->forwarding->reading;
	const uint8_t *own = live_port(sm, sm->live->manager_port)->info;
	struct subnet_settings settings = { .prefix = port_info_get(own, FIELD_PREFIX) };
	struct subnet *subnet = subnet_create(ended.fabric, tables_retain(ended.tables), &settings);

	sm->forwarding->reading->fabric = NULL;
	if (ended.adopts)
		adopt(sm, subnet);
	stop_reading(sm);
	ended.done(ended.context, subnet);
}

static void start_row(struct sm *sm, struct reading *reading, uint32_t index)
{
	struct row_reading *each = table_get(&reading->reconciler, index, sizeof(*each));
	struct lft *lft = each->lft = lft_like(sm, reading->fabric, index);
	unsigned blocks = reading->tables->stride / LFT_BLOCK;

	each->row = tables_row(reading->tables, index);
	each->top = linear_top(live_switch(sm, lft->port));
	each->unread = ARENA_NEW(&reading->arena, bool, blocks);
	table_resize(&each->table, blocks, BLOCK_UNKNOWN);
	if (reading->adopts && lft->table.count) {
		memcpy(each->row, lft->row, (size_t)MIN(blocks, lft->table.count) * LFT_BLOCK);
		copy_states(&each->table, &lft->table);
		VEC_FOREACH (doubt, &lft->doubts)
			if (doubt->block < blocks)
				each->unread[doubt->block] = true;
		each->asked = deserves_another_reading(lft);
	} else {
		memset(each->unread, true, each->top ? MIN(blocks, each->top / LFT_BLOCK + 1) : 0);
		each->asked = !is_silent(lft);
	}
	for (unsigned block = 0; each->asked && block < blocks; block++)
		if (each->unread[block])
			table_request(&each->table, block, TASK_READ);
	table_start(&each->table);
}

static void start_reading(struct sm *sm, bool adopts, void (*done)(void *, struct subnet *),
			  void *context)
{
	struct reading *reading = NEW(struct reading);
	struct fabric *fabric = sm_snapshot(sm);
	unsigned top = fabric_top_lid(fabric);

	/* A host that does not answer, or is cut off for now, may have a LID above all known. */
	VEC_FOREACH (model, &fabric->switches)
		top = MAX(top, adopts ? linear_top(model) : 0);
	if (adopts && sm->forwarding->installed)
		top = MAX(top, sm->forwarding->installed->tables->top_lid);
	stop_reading(sm);
	*reading = (struct reading){
		.reconciler = { &reading_kind, sm->engine, sm->clock, NULL, end_reading, sm },
		.fabric = fabric,
		.tables = tables_create(fabric->switches.count, top | (LFT_BLOCK - 1)),
		.adopts = adopts,
		.done = done,
		.context = context,
	};
	sm->forwarding->reading = reading;
	reconciler_init(&reading->reconciler);
	for (uint32_t index = 0; index < fabric->switches.count; index++)
		start_row(sm, reading, index);
	reconciler_check_idle(&reading->reconciler);
}

void sm_read_tables(struct sm *sm, void (*done)(void *context, struct subnet *installed),
		    void *context)
{
	start_reading(sm, false, done, context);
}

void sm_adopt_tables(struct sm *sm, void (*done)(void *context, struct subnet *installed),
		     void *context)
{
	start_reading(sm, true, done, context);
}

/* Whether it has an Active link to anything but a known host. */
static bool serves_others(const struct sm *sm, const struct node *node)
{
	FOR_EACH_PORT (port, sm->live, node)
		if (port->state == PORT_ACTIVE &&
		    (port->peer == NO_INDEX || !(condition_of(sm, port->peer) & AGENT_COMPLETE) ||
		     port_peer_switch(sm->live, port) != NO_INDEX ||
		     port->peer == own_end_port(sm)))
			return true;
	return false;
}

bool sm_should_adopt(const struct sm *sm)
{
	bool knows_any = false, finds_any = false;

	VEC_FOREACH (model, &sm->live->switches) {
		const struct node *node = fabric_node(sm->live, model->node);
		const struct lft *lft = lft_of(sm, node->first_port);

		if (deserves_another_reading(lft))
			return true;
		knows_any |= lft->table.count != 0;
		if (lft->table.count || !(condition_of(sm, lft->port) & AGENT_COMPLETE) ||
		    !linear_top(model) || !carries_traffic(sm, lft->port))
			continue;
		if (serves_others(sm, node))
			return true;
		finds_any = true;
	}
	/* A lone switch that returns is quicker written than fitted in. */
	return finds_any && !knows_any;
}
