/* The end of a packet's way: a node's agents, and then the hosts that are attached to its port. */
#include "sim/internal.h"

struct delivery {
	struct timer timer;
	LIST_ENTRY(delivery) link;
	struct transit transit;
	uint32_t power_cycles;
	uint8_t payload[];
};

/* Sends back the delivery's payload, which has become the response. */
static void answer(const struct delivery *delivery, const struct mad_header *header)
{
	const struct sim_packet *request = &delivery->transit.packet;
	struct sim_node *node = delivery->transit.node;
	struct transit reply = delivery->transit;

	if (node->power_cycles != delivery->power_cycles)
		return;
	reply.elapsed = (is_afflicted(node, header) ? node->faults.delay : 0) +
			(request->destination_qp ? 0 : sma_extra_time(&node->sma, header));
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

	struct transit duplicate = reply;
	sim_forward(&reply, false);
	if (sim_chance(node->sim, node->faults.duplicates))
		sim_forward(&duplicate, false);
}

/* The checks of an end port on a packet from a data VL. Fills in its P_Key index. */
static bool admit(struct transit *transit, unsigned port)
{
	struct sim_packet *packet = &transit->packet;
	struct sma_node *sma = &transit->node->sma;

	if (sma->ports[port].state < SMA_ARMED || !sma_vport_is_up(sma, port, transit->vport))
		return false;

	int index = sma_vport_match_pkey(sma, port, transit->vport, packet->pkey);
	if (index < 0 || (packet->destination_qp == 1 && packet->qkey != QP1_QKEY)) {
		sim_report_violation(transit, port,
				     index < 0 ? SMA_TRAP_BAD_P_KEY : SMA_TRAP_BAD_Q_KEY);
		return false;
	}
	packet->pkey_index = index;
	return true;
}

/* By its own LID or, behind the port's, by its GUID. Anything else is the physical function's. */
static unsigned addressed_vport(const struct sma_end_port *end, const struct sim_packet *packet)
{
	uint64_t guid = packet->has_grh ? get_be64(packet->grh.dgid + sizeof(uint64_t)) : 0;

	if (end->virtualization && packet->destination_qp)
		VEC_FOREACH (vport, &end->virtualization->vports)
			if (vport->state == SMA_ACTIVE &&
			    (vport->lid_required ? vport->lid == packet->dlid
						 : guid && vport->guid == guid))
				return vport - end->virtualization->vports.items;
	return 0;
}

static void copy_to_functions(const struct transit *transit, const struct sma_end_port *end)
{
	const struct sma_node *sma = &transit->node->sma;
	struct sim_packet packet = transit->packet;

	for (unsigned vport = 1; vport < end->virtualization->vports.count; vport++) {
		int index = sma_vport_match_pkey(sma, transit->port, vport, packet.pkey);

		packet.pkey_index = index;
		if (index >= 0 && sma_vport_is_up(sma, transit->port, vport))
			sim_offer_to_hosts(transit->node, transit->port, vport, &packet);
	}
}

static void receive(struct delivery *delivery)
{
	struct transit *transit = &delivery->transit;
	struct sim_node *node = transit->node;
	const struct sim_packet *packet = &transit->packet;
	unsigned port = sma_end_number(&node->sma, transit->port);
	const struct sma_end_port *end = sma_end_port(&node->sma, port);

	transit->vport = addressed_vport(end, packet);
	if (end->virtualization && packet->destination_qp == SIM_MULTICAST_QP) {
		copy_to_functions(transit, end);
		if (end->virtualization->on &&
		    sma_vport_match_pkey(&node->sma, port, 0, packet->pkey) < 0)
			return;
	}
	if (packet->destination_qp && !admit(transit, port))
		return;
	if (transit->vport || packet->destination_qp > 1 || packet->length < MAD_HEADER_BYTES ||
	    sim_has_raw_host(node, port)) {
		sim_offer_to_hosts(node, port, transit->vport, packet);
		return;
	}

	struct mad_header header = mad_header_read(delivery->payload);
	if (mad_class_is_smp(header.class) != (packet->destination_qp == 0))
		return;

	enum sma_verdict verdict =
		sim_ask_agents(node, transit->port, packet->slid, delivery->payload);
	if (verdict == SMA_NOT_MINE && !sim_offer_to_hosts(node, port, 0, packet) &&
	    !node->faults.silent &&
	    (header.method == UMAD_METHOD_GET || header.method == UMAD_METHOD_SET)) {
		mad_make_response(delivery->payload, UMAD_STATUS_ATTR_NOT_SUPPORTED);
		verdict = SMA_ANSWERED;
	}
	if (verdict == SMA_ANSWERED)
		answer(delivery, &header);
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

	if (delivery->transit.node->power_cycles == delivery->power_cycles)
		receive(delivery);
	end_delivery(delivery);
}

/* VL15 has no flow control: an SMP that finds the agent's queue full is lost. Otherwise this adds
 * the time until the agent is done with it. */
static bool join_queue(const struct transit *transit, usec_t *delay)
{
	struct sim_node *node = transit->node;
	const struct sim_timing *timing = &node->sim->timing;
	usec_t arrival = clock_now(node->sim->clock) + *delay;
	usec_t wait = MAX(node->busy_until - arrival, 0);

	if (wait > timing->agent_time * (timing->vl15_queue - 1)) {
		COUNT(node, overruns);
		sma_count(&node->sma.ports[transit->port], SMA_VL15_DROPPED, 1);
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

	/* By bytes, since the payload need not be aligned. */
	uint8_t class = packet->payload[offsetof(struct umad_smp, mgmt_class)];
	uint8_t method = packet->payload[offsetof(struct umad_smp, method)];
	uint8_t hops = packet->payload[offsetof(struct umad_smp, hop_cnt)];

	/* An SMP for the sender's own port crosses no link. It cannot be lost, so none is timed. */
	if (class == UMAD_CLASS_SUBN_DIRECTED_ROUTE && !hops)
		return false;
	return method == UMAD_METHOD_GET || method == UMAD_METHOD_SET;
}

void sim_deliver(const struct transit *transit)
{
	const struct sim_packet *packet = &transit->packet;
	struct sim *sim = transit->node->sim;
	usec_t delay = transit->elapsed;

	if (sim->timing.agent_time && waits_for_agent(packet) && !join_queue(transit, &delay))
		return;

	size_t room = MAX(packet->length, MAD_BYTES);
	struct delivery *delivery = xmalloc(sizeof(*delivery) + room);

	delivery->transit = *transit;
	delivery->transit.packet.payload = delivery->payload;
	delivery->power_cycles = transit->node->power_cycles;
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
