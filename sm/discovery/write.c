/* Sets of PortInfo and SwitchInfo. Neither has a field mask, so each Set is what was last read with
 * some fields changed, and the model must know what became of it before the next. */
#include "sm/discovery/internal.h"

void draft_port_info(const struct sm *sm, uint32_t port, uint8_t *data)
{
	memcpy(data, live_port(sm, port)->info, SMP_DATA_BYTES);
	port_info_clear_commands(data);
	/* A link needs a valid one in every Set. A base port 0 may show 0, and take nothing else.
	 */
	if (port_has_link(sm->live, live_port(sm, port)))
		port_info_set(data, FIELD_MTU, MAX(port_info_get(data, FIELD_MTU), MTU_256));
}

static uint32_t modifier_of_set(const struct sm *sm, uint32_t port)
{
	return port_has_link(sm->live, live_port(sm, port)) ? port_info_modifier(sm, port) : 0;
}

static void took_port_info(struct sm *sm, const struct transaction *transaction,
			   const struct mad_result *result)
{
	struct agent *agent = transaction->agent;
	uint32_t port = transaction->port, peer = live_port(sm, port)->peer;

	if (result->outcome != MAD_ANSWERED) {
		/* It may have been applied, in whole or in part. */
		port_need(sm, port, NEED_INFO);
		if (result->mad && port_info_get(result->sent, FIELD_STATE) == PORT_ACTIVE &&
		    peer != NO_INDEX)
			port_need(sm, peer, NEED_INFO);
		return;
	}
	if (port == agent->port) {
		agent->m_key = port_info_get(result->sent, FIELD_M_KEY);
		agent->drops_m_key |= agent->m_key != port_info_get(result->data, FIELD_M_KEY);
	}
	absorb_port_info(sm, port, result->data, true);
}

static void took_switch_info(struct sm *sm, const struct transaction *transaction,
			     const struct mad_result *result)
{
	struct agent *agent = transaction->agent;

	if (result->mad)
		note_multicast_top(sm, agent, result);
	if (result->outcome != MAD_ANSWERED) {
		agent->needs |= NEED_SWITCH_INFO;
		return;
	}
	absorb_switch_info(sm, agent, result->data, true);
	if (agent->change_flagged)
		agent->needs |= NEED_SWITCH_WRITE;
}

void discovery_set(struct sm *sm, uint32_t port, uint16_t attribute, const uint8_t *data,
		   mad_done_fn *done, uint64_t tag)
{
	bool of_port = attribute == UMAD_SM_ATTR_PORT_INFO;

	transaction_start(sm,
			  (struct transaction){ FOR_SET, watch_of(sm, port)->agent, port,
						of_port ? took_port_info : took_switch_info, done,
						sm, tag },
			  attribute, of_port ? modifier_of_set(sm, port) : 0, data);
}

void sm_command_port(struct sm *sm, uint64_t node_guid, uint8_t number, enum port_command command,
		     mad_done_fn *done, void *context)
{
	uint32_t port = fabric_find_port(sm->live, node_guid, number);
	uint8_t info[SMP_DATA_BYTES] = { 0 };
	/* Each further attempt would reset the link again. */
	bool unanswerable =
		command == PORT_COMMAND_RESET && sm_is_reached_through(sm, node_guid, number);

	if (port != NO_INDEX)
		draft_port_info(sm, port, info);
	port_info_set(info, FIELD_STATE, command == PORT_COMMAND_ENABLE ? 0 : PORT_DOWN);
	port_info_set(info, FIELD_PHYSICAL_STATE,
		      command == PORT_COMMAND_DISABLE ? PHYSICAL_DISABLED : PHYSICAL_POLLING);
	sm_submit(sm, node_guid, number,
		  (struct mad_request){
			  .method = UMAD_METHOD_SET,
			  .attribute = UMAD_SM_ATTR_PORT_INFO,
			  .modifier = port == NO_INDEX ? number : modifier_of_set(sm, port),
			  .data = info,
			  .data_length = sizeof(info),
			  .priority = MAD_PRIORITY_URGENT,
			  .attempts = unanswerable ? 1 : 0,
			  .done = done,
			  .context = context,
		  });
	/* A change that a Set caused raises no flag. The second look is for a repeated Set. */
	if (port == NO_INDEX || !watch_of(sm, port)->agent)
		return;
	port_need(sm, port, NEED_INFO);
	watch_of(sm, port)->needs |= NEED_INFO;
	sweep_defer(sm, watch_of(sm, port)->agent, NEED_PORTS);
}
