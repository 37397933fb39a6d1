/* Links and switches: queues, credits, arbitration and marking. */
#include "congestion/model/internal.h"

enum { THRESHOLD_STEPS = 16, HOST_INPUTS = 2 };

static unsigned input_count(const struct model *model, const struct link *link)
{
	const struct node *node = port_node(model->subnet->fabric, link->port);

	return node->type == NODE_SWITCH ? node->port_count + 1 : HOST_INPUTS;
}

static unsigned lane_count(const struct link *link)
{
	return link->qos ? vl_count(link->port->vls) : 1;
}

/* The specification leaves the scale of the threshold to the vendor. Here each step from 15 down
 * adds a sixteenth of one input's buffer. */
static void read_marking(const struct model *model, struct link *link)
{
	uint8_t setting[CC_SWITCH_BYTES];

	cc_plan_switch(model->plan, port_node(model->subnet->fabric, link->port), setting);

	int threshold = setting[CC_SWITCH_THRESHOLD] >> 4;
	int buffer = (int)model->options->buffer_bytes / CREDIT_BYTES;

	link->mark_above = threshold ? (THRESHOLD_STEPS - threshold) * buffer / THRESHOLD_STEPS : 0;
	link->marks_as_victim = cc_mask_has(setting + CC_SWITCH_VICTIM_MASK, link->port->number);
	link->mark_least_credits = setting[CC_SWITCH_PACKET_SIZE];
	link->marking_rate = get_be16(setting + CC_SWITCH_MARKING_RATE);
}

struct link *link_open(struct model *model, uint32_t port_at)
{
	if (model->links[port_at])
		return model->links[port_at];

	const struct fabric *fabric = model->subnet->fabric;
	const struct port *port = fabric_port(fabric, port_at), *far = port_peer(fabric, port);
	const struct node *far_node = port_node(fabric, far);
	struct link *link = ARENA_NEW(&model->arena, struct link, 1);

	link->port = port;
	link->far_number = far->number;
	link->far_first_port = far_node->first_port;
	if (far_node->type == NODE_SWITCH)
		link->far_routes = tables_row(model->subnet->tables, far_node->switch_index);
	link->picos_per_byte = 8e6 / cc_port_mbps(port);
	if (vl_count(port->vls) > 1 && (link->qos = port_qos(fabric, port)))
		arbiter_init(&link->arbiter, link->qos);
	link->lanes = ARENA_NEW(&model->arena, struct lane, lane_count(link));
	for (unsigned vl = 0; vl < lane_count(link); vl++)
		link->lanes[vl] = (struct lane){
			.queues = ARENA_NEW(&model->arena, struct queue, input_count(model, link)),
			.credits = (int)model->options->buffer_bytes / CREDIT_BYTES,
		};
	if (model->plan && port_node(fabric, port)->type == NODE_SWITCH)
		read_marking(model, link);
	return model->links[port_at] = link;
}

static void join_turns(struct lane *lane, struct queue *queue)
{
	queue->next_in_turn = NULL;
	*(lane->in_turn ? &lane->last_turn->next_in_turn : &lane->in_turn) = queue;
	lane->last_turn = queue;
}

void link_enqueue(struct link *link, unsigned input, struct packet *packet)
{
	unsigned vl = link_vl(link, packet->stream->flow->sl);
	struct lane *lane = &link->lanes[vl];
	struct queue *queue = &lane->queues[input];

	packet->next = NULL;
	if (queue->first) {
		queue->last->next = packet;
	} else {
		queue->first = packet;
		join_turns(lane, queue);
	}
	queue->last = packet;
	lane->waiting += packet->credits;
	link->occupied |= 1 << vl;
}

static struct packet *dequeue(struct link *link, unsigned vl)
{
	struct lane *lane = &link->lanes[vl];
	struct queue *queue = lane->in_turn;
	struct packet *packet = queue->first;

	lane->in_turn = queue->next_in_turn;
	queue->first = packet->next;
	if (queue->first)
		join_turns(lane, queue);
	if (!lane->in_turn)
		link->occupied &= ~(1u << vl);
	lane->waiting -= packet->credits;
	lane->credits -= packet->credits;
	return packet;
}

/* A long queue with credits to spare is the root of the congestion. One without is its victim. */
static bool should_mark(struct model *model, const struct link *link, const struct lane *lane,
			const struct packet *packet)
{
	return link->mark_above && lane->waiting > link->mark_above && !packet->is_notice &&
	       packet->credits >= link->mark_least_credits &&
	       (link->marks_as_victim || lane->credits >= packet->credits) &&
	       !random_below(&model->random, link->marking_rate + 1);
}

static int choose_vl(struct link *link)
{
	uint8_t credits[DATA_VLS];
	unsigned ready = 0;

	for (unsigned rest = link->occupied; rest; rest &= rest - 1) {
		int vl = __builtin_ctz(rest);

		credits[vl] = link->lanes[vl].in_turn->first->credits;
		if (credits[vl] <= link->lanes[vl].credits)
			ready |= 1 << vl;
	}
	if (!ready)
		return -1;
	return link->qos ? arbiter_grant(&link->arbiter, ready, credits) : 0;
}

static void launch(struct model *model, struct arrival arrival)
{
	arrival.at = model->now + HOP_LATENCY;
	VEC_PUSH(&model->arrivals, arrival);
}

static struct arrival credits_held_by(const struct packet *packet)
{
	return (struct arrival){
		.link = packet->came_by,
		.vl = packet->came_on_vl,
		.credits = packet->credits,
	};
}

/* A switch cuts through: it acts on the head of a packet. A host waits for the tail. */
static void start_sending(struct model *model, struct link *link, int vl, struct packet *packet)
{
	picos_t on_wire = (picos_t)(packet->bytes * link->picos_per_byte);

	link->busy = true;
	link->frees = credits_held_by(packet);
	packet->came_by = link;
	packet->came_on_vl = vl;
	if (link->far_routes)
		launch(model, (struct arrival){ .link = link, .packet = packet });
	else
		link->for_host = packet;
	model_schedule(model, (struct deadline){ model->now + on_wire, link });
}

void link_kick(struct model *model, struct link *link)
{
	if (link->busy)
		return;
	if (link->host)
		host_stage(model, link->host);

	int vl = choose_vl(link);

	if (vl < 0)
		return;

	struct packet *packet = dequeue(link, vl);

	packet->marked |= should_mark(model, link, &link->lanes[vl], packet);
	if (link->host && !packet->is_notice)
		host_sent(model, packet);
	start_sending(model, link, vl, packet);
}

void link_finish(struct model *model, struct link *link)
{
	if (link->frees.link)
		launch(model, link->frees);
	if (link->for_host)
		launch(model, (struct arrival){ .link = link, .packet = link->for_host });
	link->for_host = NULL;
	link->busy = false;
	link_kick(model, link);
}

void link_arrive(struct model *model, const struct arrival *arrival)
{
	struct link *link = arrival->link;
	struct packet *packet = arrival->packet;

	if (!packet) {
		link->lanes[arrival->vl].credits += arrival->credits;
		link_kick(model, link);
	} else if (link->far_routes) {
		struct link *next =
			model->links[link->far_first_port + link->far_routes[packet->lid]];

		link_enqueue(next, link->far_number, packet);
		link_kick(model, next);
	} else {
		launch(model, credits_held_by(packet));
		host_receive(model, packet);
	}
}

uint64_t link_count_packets(const struct model *model, const struct link *link)
{
	uint64_t count = link->for_host && !link->for_host->is_notice;

	if (link->host)
		return count; /* what waits there has not been sent yet */
	for (unsigned vl = 0; vl < lane_count(link); vl++)
		for (unsigned input = 0; input < input_count(model, link); input++)
			for (const struct packet *packet = link->lanes[vl].queues[input].first;
			     packet; packet = packet->next)
				count += !packet->is_notice;
	return count;
}
