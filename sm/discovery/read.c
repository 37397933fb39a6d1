/* Turns an agent's needs into Gets. A need is cleared as its Get is sent, and set again if that
 * fails, so that a trap which arrives meanwhile is never lost. */
#include "sm/discovery/internal.h"

/* In Mellanox's ExtendedPortInfo, the only place where FDR10 differs from QDR. */
enum { FDR10_ACTIVE_BYTE = 15, FDR10_BIT = 1 };

/* A link in Init that was read this recently shows any change when it is armed. */
#define FRESH_FOR (60 * SECONDS)

/* A node that refuses what every node must answer cannot be managed. */
static bool answered(struct sm *sm, const struct transaction *transaction,
		     const struct mad_result *result)
{
	if (result->outcome == MAD_REFUSED)
		problem_raise(sm, transaction->agent->port, PROBLEM_SILENT, NULL,
			      "%s refuses to tell its %s (status 0x%x)",
			      node_label(sm->live, live_node(sm, transaction->agent->port)).text,
			      smp_attribute_name(result->attribute), result->status);
	return result->outcome == MAD_ANSWERED;
}

/* A link in Init may have gone down and come up again, and show nothing of it. */
static void doubt_link(struct sm *sm, uint32_t port)
{
	watch_of(sm, port)->needs |= NEED_INFO | NEED_PROBE;
	sm->discovery->hooks.reshaped(sm, port);
	if (live_port(sm, port)->peer != NO_INDEX)
		sm->discovery->hooks.reshaped(sm, live_port(sm, port)->peer);
}

static void need_ports_again(struct sm *sm, struct agent *agent, bool skip_fresh_links)
{
	for (uint32_t port = agent->port + 1; port <= agent->last_port; port++) {
		uint8_t state = live_port(sm, port)->state;

		if (state != PORT_INIT)
			watch_of(sm, port)->needs |= NEED_INFO;
		else if (!skip_fresh_links)
			doubt_link(sm, port);
	}
	agent->needs |= NEED_END_PORT | NEED_PORTS;
}

static void took_switch_info(struct sm *sm, const struct transaction *transaction,
			     const struct mad_result *result)
{
	struct agent *agent = transaction->agent;
	bool flagged_before = agent->change_flagged;

	if (!answered(sm, transaction, result)) {
		agent->needs |= NEED_SWITCH_INFO;
		return;
	}
	absorb_switch_info(sm, agent, result->data, false);
	if (!agent->change_flagged)
		return;
	/* The flag is cleared first and the ports are read afterwards, so no change
	 * slips through. */
	if (sm->master && !agent_is_unresponsive(sm, agent))
		agent->needs |= NEED_SWITCH_WRITE;
	else if (sm->master || !flagged_before || agent->doubted_at >= transaction->started)
		need_ports_again(sm, agent, !agent->complete);
}

static void took_switch_write(struct sm *sm, const struct transaction *transaction,
			      const struct mad_result *result)
{
	struct agent *agent = transaction->agent;
	bool clears = switch_field(result->sent, IB_SW_STATE_CHANGE_F);
	bool first =
		!agent->flag_ever_cleared && clock_now(sm->clock) - agent->found_at < FRESH_FOR;

	if (result->mad)
		note_multicast_top(sm, agent, result);
	if (result->outcome == MAD_ANSWERED) {
		absorb_switch_info(sm, agent, result->data, true);
		if (agent->change_flagged && !clears)
			agent->needs |= NEED_SWITCH_WRITE;
	} else if (result->outcome == MAD_TIMED_OUT) {
		agent->needs |= NEED_SWITCH_INFO;
	}
	/* A Set whose answer was lost may have cleared the flag all the same. */
	if (clears) {
		need_ports_again(sm, agent, first);
		agent->flag_ever_cleared = true;
	}
}

static void took_port_info(struct sm *sm, const struct transaction *transaction,
			   const struct mad_result *result)
{
	struct agent *agent = transaction->agent;
	bool is_end = transaction->port == agent->port;

	if (result->outcome == MAD_REFUSED && !is_end)
		return; /* as split ports do that are not in use */
	if (!answered(sm, transaction, result)) {
		port_need(sm, transaction->port, NEED_INFO);
		return;
	}
	absorb_port_info(sm, transaction->port, result->data, false);

	/* Only this answer has told that the port has extended speeds to ask for. */
	if (!agent->is_switch && port_info_modifier(sm, transaction->port) > result->modifier &&
	    !port_info_get(result->data, FIELD_EXTENDED_SPEED_SUPPORTED))
		agent->needs |= NEED_END_PORT;
}

static void took_fdr10(struct sm *sm, const struct transaction *transaction,
		       const struct mad_result *result)
{
	/* Some switches never answer this, so only one that is busy is asked again. */
	if (result->status == UMAD_STATUS_BUSY)
		port_need(sm, transaction->port, NEED_FDR10);
	watch_of(sm, transaction->port)->fdr10 =
		result->outcome == MAD_ANSWERED && (result->data[FDR10_ACTIVE_BYTE] & FDR10_BIT);
	refresh_link_rate(sm, transaction->port);
}

static void took_description(struct sm *sm, const struct transaction *transaction,
			     const struct mad_result *result)
{
	struct node *node = live_node(sm, transaction->agent->port);
	uint32_t last_name = 0;
	struct name recalled;

	if (!result->mad)
		transaction->agent->needs |= NEED_DESCRIPTION;
	if (result->outcome != MAD_ANSWERED)
		return;

	bool changed = strncmp(node->description, (const char *)result->data, DESCRIPTION_BYTES);
	memcpy(node->description, result->data, DESCRIPTION_BYTES);
	if (sm->listener.recall_name &&
	    sm->listener.recall_name(sm->listener.context, node, &recalled))
		last_name = intern_add(&sm->live->blobs, recalled.text, strlen(recalled.text));
	sm->discovery->generation += changed || last_name != node->last_name;
	node->last_name = last_name;
}

static void took_pkeys(struct sm *sm, const struct transaction *transaction,
		       const struct mad_result *result)
{
	struct agent *agent = transaction->agent;
	uint32_t before = live_port(sm, agent->port)->pkeys;

	if (!result->mad) {
		agent->needs |= NEED_PKEYS;
		return;
	}
	if (result->outcome == MAD_ANSWERED)
		absorb_pkeys(sm, agent->port, agent->pkey_block, result->data);
	sm->discovery->generation += live_port(sm, agent->port)->pkeys != before;
	if (++agent->pkey_block * PKEYS_PER_BLOCK < live_node(sm, agent->port)->partition_cap &&
	    agent->pkey_block)
		agent->needs |= NEED_PKEYS;
	else
		agent->pkey_block = 0;
}

static void get(struct sm *sm, struct agent *agent, uint32_t port, uint16_t attribute,
		uint32_t modifier, transaction_fn *handle)
{
	transaction_start(sm, (struct transaction){ FOR_ROUND, agent, port, handle }, attribute,
			  modifier, NULL);
}

static void write_switch_info(struct sm *sm, struct agent *agent)
{
	uint8_t data[SMP_DATA_BYTES];

	draft_switch_info(sm, agent->port, data);
	mad_set_field(data, 0, IB_SW_STATE_CHANGE_F, agent->change_flagged);
	transaction_start(sm, (struct transaction){ FOR_ROUND, agent, NO_INDEX, took_switch_write },
			  UMAD_SM_ATTR_SWITCH_INFO, 0, data);
}

/* Each of these may change what the next must ask, so they go one at a time. */
static bool read_next_of_agent(struct sm *sm, struct agent *agent)
{
	unsigned need = agent->needs & -agent->needs;

	if (agent->reads || agent->writes)
		return false;
	agent->needs &= ~need;
	if (need == NEED_SWITCH_WRITE && (!sm->master || agent_is_unresponsive(sm, agent)))
		return true;
	if (need == NEED_VIRTUAL || need == NEED_VIRTUAL_NAMES) {
		sm->discovery->hooks.virtual_changed(sm, agent->port, need == NEED_VIRTUAL_NAMES);
		return true;
	}
	agent->exclusive = true;
	if (need == NEED_SWITCH_INFO)
		get(sm, agent, NO_INDEX, UMAD_SM_ATTR_SWITCH_INFO, 0, took_switch_info);
	else if (need == NEED_SWITCH_WRITE)
		write_switch_info(sm, agent);
	else if (need == NEED_END_PORT)
		get(sm, agent, agent->port, UMAD_SM_ATTR_PORT_INFO,
		    port_info_modifier(sm, agent->port), took_port_info);
	else if (need == NEED_DESCRIPTION)
		get(sm, agent, NO_INDEX, UMAD_SM_ATTR_NODE_DESC, 0, took_description);
	else
		get(sm, agent, NO_INDEX, UMAD_SM_ATTR_PKEY_TABLE, agent->pkey_block, took_pkeys);
	return true;
}

static void read_port(struct sm *sm, struct agent *agent, uint32_t port)
{
	struct port_watch *watch = watch_of(sm, port);
	unsigned need = watch->needs & -watch->needs;

	watch->needs &= ~need;
	if (need == NEED_INFO)
		get(sm, agent, port, UMAD_SM_ATTR_PORT_INFO, port_info_modifier(sm, port),
		    took_port_info);
	else if (need == NEED_FDR10)
		get(sm, agent, port, UMAD_SM_ATTR_MLNX_EXT_PORT_INFO, live_port(sm, port)->number,
		    took_fdr10);
	else
		links_probe(sm, port);
}

static bool read_next_of_ports(struct sm *sm, struct agent *agent)
{
	unsigned count = agent->last_port - agent->port + 1;
	bool waiting = false;

	/* Like ports of like switches lead to one node. Each switch starts at another, so that
	 * their probes do not all arrive there at once. */
	for (unsigned i = 0, at = agent->index % count; i < count;
	     i++, at = at + 1 < count ? at + 1 : 0) {
		uint32_t port = agent->port + at;
		const struct port_watch *watch = watch_of(sm, port);

		/* The probe on its way will ask for the next when it ends. */
		if (!watch->needs || (watch->needs == NEED_PROBE && watch->probing))
			continue;
		if (!watch->busy) {
			read_port(sm, agent, port);
			return true;
		}
		waiting = true;
	}
	if (!waiting)
		agent->needs &= ~NEED_PORTS;
	return false;
}

bool read_next(struct sm *sm, struct agent *agent)
{
	if (agent->needs & ~NEED_PORTS)
		return read_next_of_agent(sm, agent);
	return agent->needs && read_next_of_ports(sm, agent);
}
