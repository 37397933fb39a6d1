/* Writes forwarding tables: only the blocks that differ, and those in the plan's safe order. */
#include "sm/tables/forwarding.h"
#include "fabric/names.h"
#include "mad/wire/ib.h"
#include "sm/apply/apply.h"

enum { STEP_WRITES_AT_ONCE = 512, STEP_ATTEMPTS = 8, READ_BACK_ATTEMPTS = 3 };

/* In apply->ordered_blocks, until a write has landed. */
enum { NOT_YET_WRITTEN = NO_INDEX - 1 };

static const uint8_t *wanted_row(const struct sm *sm, const struct agent *agent)
{
	return tables_row(sm->apply->wanted->tables, agent->wanted->switch_index);
}

static uint64_t block_key(uint32_t switch_index, unsigned block)
{
	return (uint64_t)switch_index << 16 | block;
}

static void compare_row(struct sm *sm, struct agent *agent)
{
	const struct tables *tables = sm->apply->wanted->tables;
	const uint8_t *held = forwarding_row(sm, sm->installed, agent),
		      *wanted = wanted_row(sm, agent);
	unsigned known = held ? agent->block_count : 0, count = tables->stride / LFT_BLOCK;
	uint8_t *states = NEW_ARRAY(uint8_t, count);

	for (unsigned block = 0; block < MIN(known, count); block++) {
		size_t at = (size_t)block * LFT_BLOCK;

		states[block] = agent->blocks[block];
		if (states[block] == BLOCK_INSTALLED &&
		    (held == wanted || !memcmp(held + at, wanted + at, LFT_BLOCK)))
			states[block] = BLOCK_WANTED;
	}
	agent->table_was_known = known;
	agent->writes_whole_table = !known || !agent_carries_traffic(sm, agent);
	free(agent->blocks);
	agent->blocks = states;
	agent->block_count = count;
}

void forwarding_compare(struct sm *sm, struct agent *agent)
{
	if (agent->is_switch && agent->wanted &&
	    agent->wanted->epoch == agent_node(sm, agent)->epoch)
		compare_row(sm, agent);
	else
		forwarding_forget(agent);
}

void forwarding_begin_apply(struct sm *sm)
{
	VEC_FOREACH (write, sm->apply->writes)
		map_put(&sm->apply->ordered_blocks, block_key(write->switch_index, write->block),
			NOT_YET_WRITTEN);
}

static uint32_t landed_write(const struct sm *sm, const struct agent *agent, unsigned block)
{
	return map_get(&sm->apply->ordered_blocks, block_key(agent->wanted->switch_index, block));
}

/* Puts in what the block holds, or most likely holds, in place of what is wanted. */
static void put_held_block(const struct sm *sm, const struct agent *agent, unsigned block,
			   uint8_t *ports)
{
	uint32_t landed = landed_write(sm, agent, block);
	const uint8_t *row =
		agent->table_was_known ? forwarding_row(sm, sm->installed, agent) : NULL;

	if (landed < NOT_YET_WRITTEN)
		memcpy(ports, sm->apply->writes->items[landed].ports, LFT_BLOCK);
	else if (row && block < sm->installed->tables->stride / LFT_BLOCK)
		memcpy(ports, row + (size_t)block * LFT_BLOCK, LFT_BLOCK);
	else if (landed == NOT_YET_WRITTEN)
		memset(ports, NO_ROUTE, LFT_BLOCK);
}

/* Then the next plan may as well go on from this one: the block is written before that matters. */
static bool nothing_depends_on(const struct sm *sm, const struct agent *agent, unsigned block)
{
	return agent->writes_whole_table &&
	       (landed_write(sm, agent, block) == NO_INDEX || !agent_carries_traffic(sm, agent));
}

/* Puts what a switch holds in place of what it should, in tables that are made when
 * first needed. */
static void record_row(struct sm *sm, struct agent *agent, struct tables **pieced)
{
	const struct tables *wanted = sm->apply->wanted->tables;

	for (unsigned block = 0; block < agent->block_count; block++) {
		uint8_t state = agent->blocks[block];

		agent->blocks[block] = state == BLOCK_UNKNOWN ? BLOCK_UNKNOWN : BLOCK_INSTALLED;
		if (state == BLOCK_WANTED)
			continue;
		if (!*pieced)
			*pieced = tables_resized(wanted, wanted->stride - 1);
		if (state != BLOCK_UNKNOWN || !nothing_depends_on(sm, agent, block))
			put_held_block(sm, agent, block,
				       tables_row(*pieced, agent->wanted->switch_index) +
					       (size_t)block * LFT_BLOCK);
	}
}

void forwarding_end_apply(struct sm *sm)
{
	struct subnet *wanted = sm->apply->wanted;
	struct tables *pieced = NULL;

	VEC_FOREACH (agent, &sm->agents)
		if ((*agent)->blocks)
			record_row(sm, *agent, &pieced);
	subnet_release(sm->installed);
	sm->installed =
		pieced ? subnet_create(fabric_clone(wanted->fabric), pieced, &wanted->settings)
		       : subnet_retain(wanted);
}

static void refused(struct sm *sm, struct agent *agent, const struct smp *smp, uint16_t status)
{
	problem_raise(sm, agent->port, PROBLEM_UNWRITABLE, smp, "%s refuses its %s (status 0x%x)",
		      node_label(sm->live, agent_node(sm, agent)).text,
		      smp_attribute_name(smp->attribute), status);
}

static void took_switch_settings(struct sm *sm, const struct errand *errand,
				 const struct mad_result *result)
{
	struct agent *agent = errand->agent;
	void *sent = (void *)errand->smp.data, *answer = (void *)result->data;

	if (result->outcome != MAD_ANSWERED ||
	    mad_get_field(answer, 0, IB_SW_LINEAR_FDB_TOP_F) !=
		    mad_get_field(sent, 0, IB_SW_LINEAR_FDB_TOP_F)) {
		if (result->mad)
			refused(sm, agent, &errand->smp, result->status);
		agent->needs |= NEED_SWITCH_INFO;
		return;
	}
	if (mad_get_field(answer, 0, IB_SW_LIFE_TIME_F) !=
	    mad_get_field(sent, 0, IB_SW_LIFE_TIME_F)) {
		agent->keeps_no_lifetime = true;
		note_once(sm, NOTE_SWITCH_INFO, agent->port, "keep its LifeTimeValue");
	}
	absorb_switch_info(sm, agent, result->data, true);
	if (agent->change_flagged)
		agent->needs |= NEED_SWITCH_WRITE;
}

/* The top goes to the end of a block and never down, so that hosts come and go without a Set. */
bool write_switch_settings(struct sm *sm, struct agent *agent)
{
	if (!agent->is_switch || agent->writes)
		return false;

	struct switch_node *model = agent_switch(sm, agent);
	const struct subnet *wanted = sm->apply->wanted;
	unsigned top = mad_get_field(model->info, 0, IB_SW_LINEAR_FDB_TOP_F),
		 highest = MAX(model->lft_cap, 1) - 1u;
	bool covers = top >= MIN(wanted->tables->top_lid, highest) && top <= highest;

	if (covers &&
	    (agent->keeps_no_lifetime ||
	     mad_get_field(model->info, 0, IB_SW_LIFE_TIME_F) == wanted->settings.switch_lifetime))
		return false;

	struct smp smp = switch_info_set(sm, agent);
	if (!covers)
		mad_set_field(smp.data, 0, IB_SW_LINEAR_FDB_TOP_F,
			      MIN(wanted->tables->stride - 1, highest));
	mad_set_field(smp.data, 0, IB_SW_LIFE_TIME_F, wanted->settings.switch_lifetime);
	send_write(sm, agent, NO_INDEX, smp, took_switch_settings);
	return true;
}

static void took_block(struct sm *sm, const struct errand *errand, const struct mad_result *result)
{
	struct agent *agent = errand->agent;

	if (!agent->blocks)
		return;
	if (result->outcome == MAD_ANSWERED)
		agent->blocks[result->modifier] = BLOCK_WANTED;
	else if (result->outcome == MAD_REFUSED)
		refused(sm, agent, &errand->smp, result->status);
	else
		agent->cursor = MIN(agent->cursor, result->modifier);
}

bool write_next_block(struct sm *sm, struct agent *agent)
{
	for (; agent->cursor < agent->block_count; agent->cursor++) {
		unsigned block = agent->cursor;

		/* Tables may go on past a small switch's end, with nothing in them. */
		if (block * LFT_BLOCK >= agent_switch(sm, agent)->lft_cap)
			agent->blocks[block] = BLOCK_WANTED;
		if (agent->blocks[block] == BLOCK_WANTED ||
		    map_get(&sm->apply->ordered_blocks,
			    block_key(agent->wanted->switch_index, block)) != NO_INDEX)
			continue;

		struct smp smp = { UMAD_METHOD_SET, UMAD_SM_ATTR_LINEAR_FT, block };
		memcpy(smp.data, wanted_row(sm, agent) + (size_t)block * LFT_BLOCK, LFT_BLOCK);
		agent->blocks[agent->cursor++] = BLOCK_UNKNOWN;
		send_write(sm, agent, NO_INDEX, smp, took_block);
		return true;
	}
	return false;
}

/* NULL for a switch that takes no part in the order. */
static struct agent *agent_for(const struct sm *sm, const struct table_write *write)
{
	const struct node *node = switch_node(sm->apply->wanted->fabric, write->switch_index);
	uint32_t port = fabric_find_port(sm->live, node->guid, 0);
	struct agent *agent = port == NO_INDEX ? NULL : watch_of(sm, port)->agent;

	return agent && apply_agent_is_sound(sm, agent) && write->block < agent->block_count ? agent
											     : NULL;
}

static void note_landed(struct apply *apply, uint32_t index)
{
	const struct table_write *write = &apply->writes->items[index];

	map_put(&apply->ordered_blocks, block_key(write->switch_index, write->block), index);
}

static void log_doubt(struct apply *apply, const struct table_write *write)
{
	const struct fabric *fabric = apply->wanted->fabric;
	const struct node *node = switch_node(fabric, write->switch_index);

	if (!apply->doubt_logged)
		event_emit(apply->sm->events,
			   (struct event){ LOG_LEVEL_WARNING, "table-in-doubt", node->guid },
			   "%s may or may not have taken new routes; until it answers, routes that "
			   "move elsewhere could form a loop with them",
			   node_label(fabric, node).text);
	apply->doubt_logged = true;
}

/* The block stays unknown whatever this shows, since a Set may still be on its way. */
static void took_read_back(void *context, const struct mad_result *result)
{
	struct apply *apply = context;
	const struct table_write *write = &apply->writes->items[result->tag];

	apply->writes_outstanding--;
	if (result->outcome == MAD_ANSWERED && !memcmp(result->data, write->ports, LFT_BLOCK))
		note_landed(apply, result->tag);
	else if (result->outcome == MAD_TIMED_OUT)
		log_doubt(apply, write);
	write_steps(apply->sm);
}

/* A Set without an answer may have landed. The next plan's order depends on whether it has. */
static void read_back(struct apply *apply, uint32_t index)
{
	const struct table_write *write = &apply->writes->items[index];

	apply->writes_outstanding++;
	sm_submit(apply->sm, switch_node(apply->wanted->fabric, write->switch_index)->guid, 0,
		  (struct mad_request){
			  .method = UMAD_METHOD_GET,
			  .attribute = UMAD_SM_ATTR_LINEAR_FT,
			  .modifier = write->block,
			  .attempts = READ_BACK_ATTEMPTS,
			  .done = took_read_back,
			  .context = apply,
			  .tag = index,
		  });
}

static void took_step_write(void *context, const struct mad_result *result)
{
	struct apply *apply = context;
	struct sm *sm = apply->sm;
	const struct table_write *write = &apply->writes->items[result->tag];
	struct agent *agent = agent_for(sm, write);
	struct smp smp = { UMAD_METHOD_SET, UMAD_SM_ATTR_LINEAR_FT, write->block };

	apply->writes_outstanding--;
	if (result->outcome == MAD_ANSWERED)
		note_landed(apply, result->tag);
	else if (result->outcome == MAD_TIMED_OUT)
		read_back(apply, result->tag);
	if (agent && result->outcome == MAD_ANSWERED) {
		bool final = !memcmp(write->ports,
				     wanted_row(sm, agent) + (size_t)write->block * LFT_BLOCK,
				     LFT_BLOCK);

		agent->blocks[write->block] = final ? BLOCK_WANTED : BLOCK_IN_TRANSITION;
	} else {
		/* The later steps count on this one. */
		apply->interrupted = true;
		if (agent && result->outcome == MAD_REFUSED)
			refused(sm, agent, &smp, result->status);
		else if (agent && result->outcome == MAD_TIMED_OUT)
			problem_raise(sm, agent->port, PROBLEM_UNWRITABLE, &smp,
				      "%s does not answer Sets (timeout on its forwarding table)",
				      node_label(sm->live, agent_node(sm, agent)).text);
	}
	write_steps(sm);
}

static void send_step_write(struct sm *sm, size_t index)
{
	const struct table_write *write = &sm->apply->writes->items[index];
	struct agent *agent = agent_for(sm, write);

	if (write->withheld)
		return;
	if (!agent) {
		sm->apply->interrupted = true; /* the later steps count on it */
		return;
	}
	agent->blocks[write->block] = BLOCK_UNKNOWN;
	sm->apply->writes_outstanding++;
	sm_submit(sm, agent_node(sm, agent)->guid, 0,
		  (struct mad_request){
			  .method = UMAD_METHOD_SET,
			  .attribute = UMAD_SM_ATTR_LINEAR_FT,
			  .modifier = write->block,
			  .data = write->ports,
			  .data_length = LFT_BLOCK,
			  .attempts = STEP_ATTEMPTS,
			  .done = took_step_write,
			  .context = sm->apply,
			  .tag = index,
		  });
}

void write_steps(struct sm *sm)
{
	struct apply *apply = sm->apply;
	const struct table_write *writes = apply->writes->items;
	bool opening = apply->stage == STAGE_OPENING;

	while (apply->next_write < apply->writes->count &&
	       apply->writes_outstanding < STEP_WRITES_AT_ONCE) {
		size_t index = apply->next_write;
		bool opens_step = !index || writes[index].step != writes[index - 1].step;

		if (opens_step && apply->writes_outstanding)
			return;
		if (opening && !writes[index].opens)
			break;
		if (opens_step && !opening ? !routes_can_move(sm) : apply->interrupted)
			break;
		send_step_write(sm, apply->next_write++);
	}
	if (!apply->writes_outstanding)
		timer_start(&apply->advance, 0);
}
