/* Hands MADs to a node's agents, counts them, and plays the agents' faults. */
#include "sim/internal.h"

static bool is_for_agents(const struct mad_header *header)
{
	if (mad_class_is_smp(header->class))
		return header->attribute != UMAD_SM_ATTR_SM_INFO;
	return header->class == UMAD_CLASS_PERF_MGMT || header->class == UMAD_CLASS_CONG_MGMT;
}

/* The status that a fault puts in place of the agent's answer, or 0. */
static uint16_t faulty_status(struct sim_node *node, const struct mad_header *header,
			      bool afflicted)
{
	if (afflicted && sim_chance(node->sim, node->faults.busy))
		return UMAD_STATUS_BUSY;
	if (afflicted && node->faults.refuses_sets && header->method == UMAD_METHOD_SET)
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	if (node->faults.refuses_vlarb && mad_class_is_smp(header->class) &&
	    header->attribute == UMAD_SM_ATTR_VL_ARB_TABLE)
		return UMAD_STATUS_ATTR_NOT_SUPPORTED;
	return 0;
}

static void count_request(struct sim_node *node, const struct mad_header *header)
{
	bool is_smp = mad_class_is_smp(header->class);

	if (header->method == UMAD_METHOD_GET) {
		if (header->class == UMAD_CLASS_PERF_MGMT)
			COUNT(node, performance_gets);
		else
			COUNT(node, gets);
		return;
	}
	COUNT(node, sets);
	if (is_smp && header->attribute == UMAD_SM_ATTR_LINEAR_FT)
		COUNT(node, lft_sets);
	if (is_smp && header->attribute == UMAD_SM_ATTR_MCAST_FT)
		COUNT(node, mft_sets);
}

static enum sma_verdict get_or_set(struct sim_node *node, unsigned port, uint16_t source_lid,
				   const struct mad_header *header, uint8_t *mad)
{
	struct sim *sim = node->sim;
	const struct sim_faults *faults = &node->faults;
	bool is_set = header->method == UMAD_METHOD_SET;
	bool afflicted = is_afflicted(node, header);
	uint8_t request[MAD_BYTES];

	count_request(node, header);
	if (afflicted && (faults->silent || (is_set && faults->drops_sets)))
		return SMA_CONSUMED;
	if (is_set && sim->set_hook)
		memcpy(request, mad, sizeof(request));

	uint16_t status = faulty_status(node, header, afflicted);
	if (status)
		mad_make_response(mad, status);
	else if (sma_process(&node->sma, port, source_lid, mad) == SMA_ANSWERED)
		status = mad_header_read(mad).status;
	else
		return SMA_CONSUMED;

	if (status > UMAD_STATUS_BUSY && is_set)
		COUNT(node, refused_sets);
	else if (status > UMAD_STATUS_BUSY)
		COUNT(node, refused_gets);

	bool unanswered = is_set && afflicted && faults->drops_set_answers;
	if (is_set && sim->set_hook)
		sim->set_hook(sim->set_context, &(struct sim_set){ .node = node - sim->nodes,
								   .port = node->first_port + port,
								   .header = *header,
								   .status = status,
								   .request = request });
	return unanswered ? SMA_CONSUMED : SMA_ANSWERED;
}

enum sma_verdict sim_ask_agents(struct sim_node *node, unsigned port, uint16_t source_lid,
				uint8_t *mad)
{
	struct mad_header header = mad_header_read(mad);

	if (!is_for_agents(&header))
		return SMA_NOT_MINE;
	if (header.method == UMAD_METHOD_GET || header.method == UMAD_METHOD_SET)
		return get_or_set(node, port, source_lid, &header, mad);
	if (header.method == UMAD_METHOD_TRAP_REPRESS)
		COUNT(node, represses);
	return sma_process(&node->sma, port, source_lid, mad);
}

enum sma_verdict sim_process_mad(struct sim *sim, uint32_t port, uint16_t source_lid, uint8_t *mad)
{
	return sim_ask_agents(node_of_port(sim, port), number_of_port(sim, port), source_lid, mad);
}
