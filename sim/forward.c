/* Forwarding. A packet makes its whole way at the moment that it is sent, by what each node holds
 * then, and adds up the time that this would take. Only its delivery waits for the clock. */
#include "mad/wire/packet.h"
#include "sim/internal.h"

#include <errno.h>

enum {
	MAX_SWITCHES_PASSED = 255,
	HEADER_BYTES = LRH_BYTES + BTH_BYTES + DETH_BYTES + ICRC_BYTES,
};

static bool is_switch(const struct journey *journey)
{
	return journey->node->sma.type == SMA_SWITCH;
}

static bool is_smp(const struct journey *journey)
{
	return journey->packet.destination_qp == 0;
}

/* Returns false, for the packet's fate. */
static bool discard(struct sma_port *port, enum sma_counter counter)
{
	sma_count(port, counter, 1);
	return false;
}

void sim_report_violation(const struct journey *journey, unsigned port, enum sma_trap trap)
{
	const struct sim_packet *packet = &journey->packet;

	sma_report_violation(
		&journey->node->sma, port, trap,
		&(struct sma_violation){
			.key = trap == SMA_TRAP_BAD_Q_KEY ? packet->qkey : packet->pkey,
			.source_qp = packet->source_qp,
			.destination_qp = packet->destination_qp,
			.source_lid = packet->slid,
			.destination_lid = packet->dlid,
			.sl = packet->sl,
		});
}

static void count_traffic(struct sma_port *port, enum sma_counter data, enum sma_counter packets,
			  const struct sim_packet *packet)
{
	sma_count(port, data,
		  howmany(packet->length + HEADER_BYTES + (packet->has_grh ? GRH_BYTES : 0), 4));
	sma_count(port, packets, 1);
}

/* The checks that a packet on a data VL meets on its way out. */
static bool may_leave(const struct journey *journey, unsigned out, unsigned vl)
{
	const struct sim_packet *packet = &journey->packet;
	struct sma_node *sma = &journey->node->sma;
	struct sma_port *port = &sma->ports[out];
	/* A whole RMPP message stands for its segments. */
	size_t length = packet->destination_qp == 1 ? MAD_BYTES : packet->length;

	if (port->state != SMA_ACTIVE || vl >= vl_count(port->vls) || length > mtu_bytes(port->mtu))
		return discard(port, SMA_XMIT_DISCARDS);
	if (port->enforce_outbound && sma_match_pkey(sma, out, packet->pkey) < 0) {
		sim_report_violation(journey, out, SMA_TRAP_SWITCH_P_KEY);
		return discard(port, SMA_XMIT_CONSTRAINT_ERRORS);
	}
	count_traffic(port, SMA_XMIT_DATA, SMA_XMIT_PACKETS, packet);
	return true;
}

static bool may_enter(const struct journey *journey, unsigned vl)
{
	struct sma_node *sma = &journey->node->sma;
	struct sma_port *port = &sma->ports[journey->port];

	if (port->state < SMA_ARMED)
		return false;
	if (vl >= vl_count(port->vls))
		return discard(port, SMA_RCV_ERRORS);
	/* A switch port holds its neighbour's keys, and a limited member may not send as a full
	 * one: the opposite of the rule for receiving. */
	if (port->enforce_inbound &&
	    sma_match_pkey(sma, journey->port, journey->packet.pkey ^ PKEY_FULL_MEMBER) < 0) {
		sim_report_violation(journey, journey->port, SMA_TRAP_SWITCH_P_KEY);
		return discard(port, SMA_RCV_CONSTRAINT_ERRORS);
	}
	count_traffic(port, SMA_RCV_DATA, SMA_RCV_PACKETS, &journey->packet);
	return true;
}

/* Moves the packet over the cable of a port. Returns false if that is the end of it. */
static bool cross(struct journey *journey, unsigned out)
{
	struct sim_node *from = journey->node;
	struct sim *sim = from->sim;
	unsigned vl = SMA_VL_DROP;

	if (!out || out > from->sma.port_count)
		return false;
	if (!is_smp(journey)) {
		vl = sma_sl_to_vl(&from->sma, journey->port, out, journey->packet.sl & 0xf);
		if (!may_leave(journey, out, vl))
			return false;
	} else if (from->sma.ports[out].state == SMA_DOWN) {
		return false;
	}

	uint32_t peer = fabric_port(sim->fabric, from->first_port + out)->peer;
	journey->node = node_of_port(sim, peer);
	journey->port = peer - journey->node->first_port;
	journey->elapsed += sim->timing.link_latency;
	if (sim_chance(sim, journey->node->faults.loss))
		return false;
	return is_smp(journey) || may_enter(journey, vl);
}

static bool at_destination(const struct journey *journey)
{
	return sma_owns_lid(sma_end_port(&journey->node->sma, journey->port), journey->packet.dlid);
}

/* Takes the packet to the owner of its destination LID, and returns whether it got there. */
static bool follow_tables(struct journey *journey)
{
	if (at_destination(journey))
		return true;
	if (!is_switch(journey) && !cross(journey, journey->port))
		return false;
	for (unsigned passed = 0; is_switch(journey); passed++) {
		struct sma_node *sma = &journey->node->sma;
		unsigned out = sma_route(sma, journey->packet.dlid);

		if (out == 0)
			break;
		if (passed == MAX_SWITCHES_PASSED || out == journey->port)
			COUNT(journey->node, looped);
		if (passed == MAX_SWITCHES_PASSED || out == journey->port || out > sma->port_count)
			return discard(&sma->ports[journey->port], SMA_RCV_RELAY_ERRORS);
		if (!cross(journey, out))
			return false;
	}
	return at_destination(journey);
}

/* Hardware would send a packet round a loop for ever. Here it stops at a switch that has had it. */
static void replicate(const struct journey *journey)
{
	struct sim_node *node = journey->node;

	if (!is_switch(journey)) {
		sim_deliver(journey);
		return;
	}
	if (node->last_multicast == node->sim->multicasts) {
		COUNT(node, looped);
		return;
	}
	node->last_multicast = node->sim->multicasts;
	for (unsigned out = 0; out <= node->sma.port_count; out++) {
		struct journey copy = *journey;

		if (out == journey->port ||
		    !sma_multicasts_to(&node->sma, journey->packet.dlid, out))
			continue;
		if (out == 0)
			sim_deliver(&copy);
		else if (cross(&copy, out))
			replicate(&copy);
	}
}

/* A directed route may begin and end with a part that is routed by LID. Within the directed part
 * the hop pointer counts cables: up to the hop count on the way out, and down to 1 on the way back.
 * It passes that mark when the directed part is over. */

static bool is_returning(const struct umad_smp *smp)
{
	return be16toh(smp->status) & UMAD_SMP_DIRECTION;
}

static bool hops_remain(const struct umad_smp *smp)
{
	return is_returning(smp) ? smp->hop_ptr > 1 : smp->hop_ptr < smp->hop_cnt;
}

/* Steps the pointer, and returns the port to leave by. */
static unsigned next_hop(struct umad_smp *smp)
{
	return is_returning(smp) ? smp->return_path[--smp->hop_ptr]
				 : smp->initial_path[++smp->hop_ptr];
}

/* Goes on from a node that the SMP has just entered within its directed part. */
static void continue_directed(struct journey *journey, struct umad_smp *smp, bool over_cable)
{
	for (;; over_cable = true) {
		if (over_cable && sim_has_raw_host(journey->node, journey->port)) {
			sim_deliver(journey);
			return;
		}
		if (over_cable && !is_returning(smp))
			smp->return_path[smp->hop_ptr] = journey->port;
		if (!hops_remain(smp))
			break;
		if (!is_switch(journey) || !cross(journey, next_hop(smp)))
			return;
	}
	/* Linux hands back the answer of the local node without stepping it. */
	smp->hop_ptr = is_returning(smp) && smp->hop_cnt ? 0 : smp->hop_cnt + 1;

	uint16_t onward = be16toh(is_returning(smp) ? smp->dr_slid : smp->dr_dlid);
	if (onward != LID_PERMISSIVE) {
		journey->packet.slid = sma_end_port(&journey->node->sma, journey->port)->lid;
		journey->packet.dlid = onward;
		if (!is_switch(journey) || !follow_tables(journey))
			return;
	}
	sim_deliver(journey);
}

static int send_directed(struct journey *journey, struct umad_smp *smp, bool from_raw_host)
{
	if (smp->hop_cnt > SMP_MAX_HOPS || smp->hop_ptr > smp->hop_cnt + is_returning(smp))
		return EINVAL;

	if (be16toh(is_returning(smp) ? smp->dr_dlid : smp->dr_slid) != LID_PERMISSIVE) {
		if (!follow_tables(journey))
			return 0;
		if (sim_has_raw_host(journey->node, journey->port)) {
			sim_deliver(journey);
			return 0;
		}
		journey->packet.slid = hops_remain(smp) ? LID_PERMISSIVE : journey->packet.slid;
		continue_directed(journey, smp, false);
		return 0;
	}

	journey->packet.slid = journey->packet.dlid = LID_PERMISSIVE;
	if (is_switch(journey) || (!from_raw_host && !hops_remain(smp))) {
		continue_directed(journey, smp, false);
		return 0;
	}
	if (!from_raw_host && next_hop(smp) != journey->port)
		return EINVAL;
	if (cross(journey, journey->port))
		continue_directed(journey, smp, true);
	return 0;
}

int sim_forward(struct journey *journey, bool from_raw_host)
{
	const struct sim_packet *packet = &journey->packet;
	struct sma_node *sma = &journey->node->sma;

	if (is_switch(journey))
		journey->port = 0;
	if (is_smp(journey) && packet->length != MAD_BYTES)
		return EINVAL;
	if (journey->node->off)
		return 0;
	if (is_smp(journey) && packet->payload[1] == UMAD_CLASS_SUBN_DIRECTED_ROUTE) {
		struct journey own = *journey;
		struct umad_smp smp;

		own.packet.payload = memcpy(&smp, packet->payload, sizeof(smp));
		return send_directed(&own, &smp, from_raw_host);
	}
	if (!is_smp(journey) && sma->ports[journey->port].state != SMA_ACTIVE)
		return 0;
	if (packet->dlid <= LID_UNICAST_MAX) {
		if (follow_tables(journey))
			sim_deliver(journey);
	} else if (!is_smp(journey) && packet->dlid != LID_PERMISSIVE) {
		journey->node->sim->multicasts++;
		if (is_switch(journey) || cross(journey, journey->port))
			replicate(journey);
	}
	return 0;
}
