/* The end of a packet's way: a node's agents, and then the hosts that are attached to its port. */
#include "sim/internal.h"

struct delivery {
	struct timer timer;
	LIST_ENTRY(delivery) link;
	struct journey journey;
	uint32_t power_cycles;
	uint8_t payload[];
};

static void tell_events(void *context)
{
	struct sim_host *host = context;
	unsigned events = host->events;

	host->events = 0;
	host->ops->port_event(host->context, events);
}

void sim_port_event(struct sma_node *sma, unsigned number, unsigned events)
{
	struct sim_node *node = CONTAINER_OF(sma, struct sim_node, sma);

	for (struct sim_host *host = node->hosts; host; host = host->next)
		if (host->port == number && host->ops && host->ops->port_event) {
			host->events |= events;
			timer_start_within(&host->event_timer, 0);
		}
}

struct sim_host *sim_attach(struct sim *sim, uint32_t end_port, const struct sim_host_ops *ops,
			    void *context)
{
	struct sim_host *host = NEW(struct sim_host);
	struct sim_node *node = node_of_port(sim, end_port);

	*host = (struct sim_host){ .node = node,
				   .port = sma_end_number(&node->sma,
							  number_of_port(sim, end_port)),
				   .ops = ops,
				   .context = context,
				   .next = node->hosts };
	timer_init(&host->event_timer, sim->clock, tell_events, host);
	node->hosts = host;
	return host;
}

static void free_detached_hosts(struct sim_node *node)
{
	for (struct sim_host **link = &node->hosts, *host; (host = *link);)
		if (host->ops) {
			link = &host->next;
		} else {
			*link = host->next;
			free(host);
		}
}

void sim_detach(struct sim_host *host)
{
	sim_set_is_sm(host, false);
	timer_stop(&host->event_timer);
	host->ops = NULL;
	if (host->node->sim->receiving != host->node)
		free_detached_hosts(host->node);
}

bool sim_has_raw_host(const struct sim_node *node, unsigned port)
{
	for (const struct sim_host *host = node->hosts; host; host = host->next)
		if (host->port == port && host->ops && host->ops->raw)
			return true;
	return false;
}

bool sim_set_is_sm(struct sim_host *host, bool is_sm)
{
	struct sma_node *sma = &host->node->sma;

	if (host->is_sm == is_sm)
		return true;
	if (is_sm && (sma_capabilities(sma, host->port) & CAP_IS_SM))
		return false;
	host->is_sm = is_sm;
	sma_set_capabilities(sma, host->port, is_sm ? CAP_IS_SM : 0, is_sm ? 0 : CAP_IS_SM);
	return true;
}

int sim_send(struct sim_host *host, const struct sim_packet *packet)
{
	struct journey journey = { .node = host->node, .port = host->port, .packet = *packet };

	return sim_forward(&journey, host->ops->raw);
}

void sim_send_trap(struct sma_node *sma, unsigned number, const uint8_t *mad)
{
	struct sim_node *node = CONTAINER_OF(sma, struct sim_node, sma);
	const struct sma_end_port *end = sma_end_port(sma, number);
	struct journey journey = {
		.node = node,
		.port = number,
		/* An adapter hands its own manager a trap without a source. */
		.packet = { .slid = sma_owns_lid(end, end->sm_lid) ? 0 : end->lid,
			    .dlid = end->sm_lid,
			    .pkey = PKEY_FULL_MEMBER | PKEY_DEFAULT,
			    .payload = mad,
			    .length = MAD_BYTES },
	};

	if (node->faults.drops_traps || node->faults.silent)
		return;
	COUNT(node, traps);
	sim_forward(&journey, false);
}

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
	bool afflicted = !faults->attribute || faults->attribute == header->attribute;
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

static enum sma_verdict process(struct sim_node *node, unsigned port, uint16_t source_lid,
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
	return process(node_of_port(sim, port), number_of_port(sim, port), source_lid, mad);
}

/* Sends back the delivery's payload, which has become the response. */
static void answer(const struct delivery *delivery)
{
	const struct sim_packet *request = &delivery->journey.packet;
	struct sim_node *node = delivery->journey.node;
	struct journey reply = delivery->journey;

	if (node->power_cycles != delivery->power_cycles)
		return;
	reply.elapsed = node->faults.delay;
	reply.packet.slid = request->dlid;
	reply.packet.dlid = request->slid;
	reply.packet.source_qp = request->destination_qp;
	reply.packet.destination_qp = request->source_qp;
	reply.packet.length = MAD_BYTES;
	if (request->destination_qp)
		reply.packet.pkey = sma_pkey(&node->sma, sma_end_number(&node->sma, reply.port),
					     request->pkey_index);
	memcpy(reply.packet.grh.sgid, request->grh.dgid, sizeof(request->grh.dgid));
	memcpy(reply.packet.grh.dgid, request->grh.sgid, sizeof(request->grh.sgid));

	struct journey duplicate = reply;
	sim_forward(&reply, false);
	if (sim_chance(node->sim, node->faults.duplicates))
		sim_forward(&duplicate, false);
}

static bool offer_to_hosts(struct sim_node *node, unsigned port, const struct sim_packet *packet)
{
	bool taken = false;

	node->sim->receiving = node;
	for (struct sim_host *host = node->hosts; host; host = host->next)
		if (host->port == port && host->ops)
			taken |= host->ops->receive(host->context, packet);
	node->sim->receiving = NULL;
	free_detached_hosts(node);
	return taken;
}

/* The checks of an end port on a packet from a data VL. Fills in its P_Key index. */
static bool admit(struct journey *journey, unsigned port)
{
	struct sim_packet *packet = &journey->packet;
	struct sma_node *sma = &journey->node->sma;
	int index = sma_match_pkey(sma, port, packet->pkey);

	if (sma->ports[port].state < SMA_ARMED)
		return false;
	if (index < 0 || (packet->destination_qp == 1 && packet->qkey != QP1_QKEY)) {
		sim_report_violation(journey, port,
				     index < 0 ? SMA_TRAP_BAD_P_KEY : SMA_TRAP_BAD_Q_KEY);
		return false;
	}
	packet->pkey_index = index;
	return true;
}

static void receive(struct delivery *delivery)
{
	struct journey *journey = &delivery->journey;
	struct sim_node *node = journey->node;
	const struct sim_packet *packet = &journey->packet;
	unsigned port = sma_end_number(&node->sma, journey->port);

	if (packet->destination_qp && !admit(journey, port))
		return;
	if (packet->destination_qp > 1 || packet->length < MAD_HEADER_BYTES ||
	    sim_has_raw_host(node, port)) {
		offer_to_hosts(node, port, packet);
		return;
	}

	struct mad_header header = mad_header_read(delivery->payload);
	if (mad_class_is_smp(header.class) != (packet->destination_qp == 0))
		return;

	enum sma_verdict verdict = process(node, journey->port, packet->slid, delivery->payload);
	if (verdict == SMA_NOT_MINE && !offer_to_hosts(node, port, packet) &&
	    !node->faults.silent &&
	    (header.method == UMAD_METHOD_GET || header.method == UMAD_METHOD_SET)) {
		mad_make_response(delivery->payload, UMAD_STATUS_ATTR_NOT_SUPPORTED);
		verdict = SMA_ANSWERED;
	}
	if (verdict == SMA_ANSWERED)
		answer(delivery);
}

static void end_delivery(struct delivery *delivery)
{
	timer_stop(&delivery->timer);
	LIST_REMOVE(delivery, link);
	free(delivery);
}

static void arrive(void *context)
{
	struct delivery *delivery = context;

	if (delivery->journey.node->power_cycles == delivery->power_cycles)
		receive(delivery);
	end_delivery(delivery);
}

/* VL15 has no flow control: an SMP that finds the agent's queue full is lost. Otherwise this adds
 * the time until the agent is done with it. */
static bool join_queue(const struct journey *journey, usec_t *delay)
{
	struct sim_node *node = journey->node;
	const struct sim_timing *timing = &node->sim->timing;
	usec_t arrival = clock_now(node->sim->clock) + *delay;
	usec_t wait = MAX(node->busy_until - arrival, 0);

	if (wait > timing->agent_time * (timing->vl15_queue - 1)) {
		COUNT(node, overruns);
		sma_count(&node->sma.ports[journey->port], SMA_VL15_DROPPED, 1);
		return false;
	}
	node->busy_until = arrival + wait + timing->agent_time;
	*delay += wait + timing->agent_time;
	return true;
}

static bool waits_for_agent(const struct sim_packet *packet)
{
	if (packet->destination_qp != 0)
		return false;

	struct mad_header header = mad_header_read(packet->payload);
	return header.method == UMAD_METHOD_GET || header.method == UMAD_METHOD_SET;
}

void sim_deliver(const struct journey *journey)
{
	const struct sim_packet *packet = &journey->packet;
	struct sim *sim = journey->node->sim;
	usec_t delay = journey->elapsed;

	if (sim->timing.agent_time && waits_for_agent(packet) && !join_queue(journey, &delay))
		return;

	size_t room = MAX(packet->length, MAD_BYTES);
	struct delivery *delivery = xmalloc(sizeof(*delivery) + room);

	delivery->journey = *journey;
	delivery->journey.packet.payload = delivery->payload;
	delivery->power_cycles = journey->node->power_cycles;
	if (packet->length)
		memcpy(delivery->payload, packet->payload, packet->length);
	memset(delivery->payload + packet->length, 0, room - packet->length);
	LIST_INSERT_HEAD(&sim->deliveries, delivery, link);
	timer_init(&delivery->timer, sim->clock, arrive, delivery);
	timer_start(&delivery->timer, delay);
}

void sim_drop_deliveries(struct sim *sim)
{
	for (struct delivery *each = LIST_FIRST(&sim->deliveries), *next; each; each = next) {
		next = LIST_NEXT(each, link);
		end_delivery(each);
	}
}
