#include "sm/tables/forwarding.h"

#include "fabric/names.h"
#include "mad/wire/ib.h"

enum { READS_AT_ONCE = 512, READ_ATTEMPTS = 8, MOST_FAILED_READINGS = 3 };

/* Blocks are asked for across the switches, so that no one node's window sets the pace. */
struct table_reading {
	struct sm *sm;
	struct fabric *fabric;
	struct tables *tables;
	struct switch_reading {
		struct agent *agent;
		unsigned blocks, top; /* how many to read, and its LinearFDBTop */
		uint8_t *states;
		bool unread;
	} * switches;
	bool adopt;
	uint32_t next_switch;
	unsigned next_block, outstanding;
	struct timer end;
	void (*done)(void *context, struct subnet *installed);
	void *context;
};

void forwarding_forget(struct agent *agent)
{
	free(agent->blocks);
	agent->blocks = NULL;
	agent->block_count = 0;
}

const uint8_t *forwarding_row(const struct sm *sm, const struct subnet *subnet,
			      const struct agent *agent)
{
	uint32_t node =
		subnet ? fabric_find_node(subnet->fabric, agent_node(sm, agent)->guid) : NO_INDEX;

	if (node == NO_INDEX || fabric_node(subnet->fabric, node)->type != NODE_SWITCH)
		return NULL;
	return tables_row(subnet->tables, fabric_node(subnet->fabric, node)->switch_index);
}

static unsigned linear_top(const struct switch_node *model)
{
	unsigned top = mad_get_field((void *)model->info, 0, IB_SW_LINEAR_FDB_TOP_F);

	return top < model->lft_cap && top <= LID_UNICAST_MAX ? top : 0;
}

static void took_audited_block(struct sm *sm, const struct errand *errand,
			       const struct mad_result *result)
{
	struct agent *agent = errand->agent;
	const uint8_t *row = forwarding_row(sm, sm->installed, agent);
	unsigned block = result->modifier;

	if (result->outcome != MAD_ANSWERED || !row || sm->apply ||
	    errand->started <= sm->applied_at || block >= agent->block_count ||
	    agent->blocks[block] != BLOCK_INSTALLED)
		return;

	unsigned first = block * LFT_BLOCK, top = linear_top(agent_switch(sm, agent));
	if (first > top || !memcmp(result->data, row + first, MIN(LFT_BLOCK, top + 1 - first)))
		return;
	agent->blocks[block] = BLOCK_UNKNOWN;
	sm->generation++;
	timer_start(&sm->settle, 0);
	event_emit(sm->events,
		   (struct event){ LOG_LEVEL_WARNING, "table-drift", agent_node(sm, agent)->guid },
		   "%s has routes for LIDs %u to %u that this manager did not write; they are set "
		   "right",
		   node_label(sm->live, agent_node(sm, agent)).text, first, first + LFT_BLOCK - 1);
	/* Where one block has drifted, others will have. */
	memset(agent->blocks + block, BLOCK_UNKNOWN, agent->block_count - block);
}

void forwarding_audit_block(struct sm *sm, struct agent *agent, unsigned block)
{
	errand_send(sm, (struct errand){ ERRAND_ASIDE,
					 agent,
					 NO_INDEX,
					 took_audited_block,
					 MAD_PRIORITY_BACKGROUND,
					 { UMAD_METHOD_GET, UMAD_SM_ATTR_LINEAR_FT, block } });
}

static void read_more(struct table_reading *reading);

static void took_block(void *context, const struct mad_result *result)
{
	struct table_reading *reading = context;
	struct switch_reading *each = &reading->switches[result->tag];
	unsigned first = result->modifier * LFT_BLOCK;

	reading->outstanding--;
	if (result->outcome == MAD_ANSWERED) {
		uint8_t *block = tables_row(reading->tables, result->tag) + first;

		/* What lies above the top is not in use, but would be if the top were raised. */
		memcpy(block, result->data, MIN(LFT_BLOCK, each->top + 1 - first));
		if (!memcmp(block, result->data, LFT_BLOCK))
			each->states[result->modifier] = BLOCK_INSTALLED;
	} else {
		each->blocks = 0;
		each->unread = true;
		agent_need(reading->sm, each->agent, NEED_SWITCH_INFO);
	}
	read_more(reading);
}

static void read_more(struct table_reading *reading)
{
	unsigned blocks = reading->tables->stride / LFT_BLOCK;

	while (reading->outstanding < READS_AT_ONCE && reading->tables->switch_count &&
	       reading->next_block < blocks) {
		uint32_t index = reading->next_switch;
		unsigned block = reading->next_block;

		reading->next_switch = (index + 1) % reading->tables->switch_count;
		reading->next_block += !reading->next_switch;
		if (block >= reading->switches[index].blocks)
			continue;
		reading->outstanding++;
		sm_submit(reading->sm, switch_node(reading->fabric, index)->guid, 0,
			  (struct mad_request){
				  .method = UMAD_METHOD_GET,
				  .attribute = UMAD_SM_ATTR_LINEAR_FT,
				  .modifier = block,
				  .attempts = READ_ATTEMPTS,
				  .done = took_block,
				  .context = reading,
				  .tag = index,
			  });
	}
	if (!reading->outstanding)
		timer_start(&reading->end, 0);
}

static void free_reading(struct table_reading *reading)
{
	for (uint32_t index = 0; index < reading->tables->switch_count; index++)
		free(reading->switches[index].states);
	reading->sm->table_reading = NULL;
	timer_stop(&reading->end);
	mad_cancel(reading->sm->engine, reading);
	fabric_destroy(reading->fabric);
	tables_release(reading->tables);
	free(reading->switches);
	free(reading);
}

void forwarding_stop_reading(struct sm *sm)
{
	if (sm->table_reading)
		free_reading(sm->table_reading);
}

static bool is_silent(const struct sm *sm, const struct agent *agent)
{
	return agent_has(sm, agent, PROBLEM_SILENT);
}

/* Writing in a safe order needs to know what a table holds, so it is worth asking again. */
static bool deserves_another_reading(const struct sm *sm, const struct agent *agent)
{
	return agent->table_unread && agent->failed_readings < MOST_FAILED_READINGS &&
	       !is_silent(sm, agent);
}

static void adopt(struct table_reading *reading, struct subnet *subnet)
{
	struct sm *sm = reading->sm;

	VEC_FOREACH (agent, &sm->agents)
		forwarding_forget(*agent);
	for (uint32_t index = 0; index < subnet->tables->switch_count; index++) {
		struct switch_reading *each = &reading->switches[index];

		if (agent_node(sm, each->agent)->epoch !=
			    switch_node(subnet->fabric, index)->epoch ||
		    !each->agent->present)
			continue;
		each->agent->table_unread = each->unread;
		each->agent->failed_readings += each->unread && !is_silent(sm, each->agent);
		each->agent->blocks = each->states;
		each->agent->block_count = subnet->tables->stride / LFT_BLOCK;
		each->states = NULL;
	}
	subnet_release(sm->installed);
	sm->installed = subnet_retain(subnet);
}

static void end_reading(void *context)
{
	struct table_reading *reading = context;
	const uint8_t *own = live_port(reading->sm, reading->sm->live->manager_port)->info;
	struct subnet_settings settings = { .prefix = port_info_get(own, FIELD_PREFIX) };
	struct subnet *subnet =
		subnet_create(reading->fabric, tables_retain(reading->tables), &settings);
	struct table_reading ended = *reading;

	reading->fabric = NULL;
	if (reading->adopt)
		adopt(reading, subnet);
	free_reading(reading);
	ended.done(ended.context, subnet);
}

/* What is known already is not read again. */
static void reuse_known_row(struct table_reading *reading, uint32_t index)
{
	struct switch_reading *each = &reading->switches[index];
	const uint8_t *row = forwarding_row(reading->sm, reading->sm->installed, each->agent);
	unsigned blocks = MIN(each->agent->block_count, reading->tables->stride / LFT_BLOCK);

	each->blocks = 0;
	each->unread = each->agent->table_unread && is_silent(reading->sm, each->agent);
	if (!row)
		return;
	memcpy(tables_row(reading->tables, index), row, (size_t)blocks * LFT_BLOCK);
	memcpy(each->states, each->agent->blocks, blocks);
}

static void prepare_switch(struct table_reading *reading, uint32_t index)
{
	struct sm *sm = reading->sm;
	struct switch_reading *each = &reading->switches[index];
	unsigned blocks = reading->tables->stride / LFT_BLOCK;

	each->agent = watch_of(sm, fabric_find_port(sm->live,
						    switch_node(reading->fabric, index)->guid, 0))
			      ->agent;
	each->top = linear_top(agent_switch(sm, each->agent));
	each->blocks = each->top ? MIN(blocks, each->top / LFT_BLOCK + 1) : 0;
	each->states = NEW_ARRAY(uint8_t, blocks);
	if (reading->adopt && each->agent->blocks && !deserves_another_reading(sm, each->agent)) {
		reuse_known_row(reading, index);
	} else if (is_silent(sm, each->agent)) {
		each->blocks = 0;
		each->unread = true;
	}
}

/* A host that does not answer, or is cut off for now, may have a LID above all that are known. */
static unsigned top_lid_in_use(const struct fabric *fabric)
{
	unsigned top = fabric_top_lid(fabric);

	VEC_FOREACH (model, &fabric->switches)
		top = MAX(top, linear_top(model));
	return top;
}

static void start_reading(struct sm *sm, bool adopting, void (*done)(void *, struct subnet *),
			  void *context)
{
	struct table_reading *reading = NEW(struct table_reading);
	struct fabric *fabric = sm_snapshot(sm);
	unsigned top = adopting ? top_lid_in_use(fabric) : fabric_top_lid(fabric);

	if (adopting && sm->installed)
		top = MAX(top, sm->installed->tables->top_lid);
	forwarding_stop_reading(sm);
	*reading = (struct table_reading){
		.sm = sm,
		.fabric = fabric,
		.tables = tables_create(fabric->switches.count, top | (LFT_BLOCK - 1)),
		.switches = NEW_ARRAY(struct switch_reading, fabric->switches.count),
		.adopt = adopting,
		.done = done,
		.context = context,
	};
	sm->table_reading = reading;
	timer_init(&reading->end, sm->clock, end_reading, reading);
	for (uint32_t index = 0; index < fabric->switches.count; index++)
		prepare_switch(reading, index);
	read_more(reading);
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
static bool serves_others(const struct sm *sm, const struct agent *agent)
{
	for (uint32_t port = agent->port + 1; port <= agent_last_port(sm, agent); port++) {
		const struct agent *behind = agent_behind(sm, port);

		if ((!behind || !behind->complete || behind->is_switch || behind == sm->root) &&
		    live_port(sm, port)->state == PORT_ACTIVE)
			return true;
	}
	return false;
}

bool sm_should_adopt(const struct sm *sm)
{
	bool knows_any = false, finds_any = false;

	VEC_FOREACH (each, &sm->live->switches) {
		const struct agent *agent =
			watch_of(sm, fabric_node(sm->live, each->node)->first_port)->agent;

		if (deserves_another_reading(sm, agent))
			return true;
		knows_any |= agent->blocks != NULL;
		if (agent->blocks || !agent->complete || !linear_top(agent_switch(sm, agent)) ||
		    !agent_carries_traffic(sm, agent))
			continue;
		if (serves_others(sm, agent))
			return true;
		finds_any = true;
	}
	/* A lone switch that returns is quicker written than fitted in. */
	return finds_any && !knows_any;
}

struct subnet *sm_installed(const struct sm *sm)
{
	return sm->installed ? subnet_retain(sm->installed) : NULL;
}
