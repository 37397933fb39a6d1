/* Forwarding. A packet makes its whole way at the moment that it is sent, by what each node holds
 * then, and adds up the time that this would take. Only its delivery waits for the clock. */
#include "mad/wire/packet.h"
#include "sim/internal.h"

#include <errno.h>

enum {
	MAX_SWITCHES_PASSED = 255,
	HEADER_BYTES = LRH_BYTES + BTH_BYTES + DETH_BYTES + ICRC_BYTES,
};

static bool is_switch(const struct transit *transit)
{
	return transit->node->sma.type == SMA_SWITCH;
}

static bool is_smp(const struct transit *transit)
{
	return transit->packet.destination_qp == 0;
}

/* Returns false, for the packet's fate. */
static bool discard(struct sma_port *port, enum sma_counter counter)
{
	sma_count(port, counter, 1);
	return false;
}

void sim_report_violation(const struct transit *transit, unsigned port, enum sma_trap trap)
{
	const struct sim_packet *packet = &transit->packet;

	sma_report_violation(
		&transit->node->sma, port, trap,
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
static bool may_leave(const struct transit *transit, unsigned out, unsigned vl)
{
	const struct sim_packet *packet = &transit->packet;
	struct sma_node *sma = &transit->node->sma;
	struct sma_port *port = &sma->ports[out];
	/* A whole RMPP message stands for its segments. */
	size_t length = packet->destination_qp == 1 ? MAD_BYTES : packet->length;

	if (port->state != SMA_ACTIVE || vl >= vl_count(port->vls) || length > mtu_bytes(port->mtu))
		return discard(port, SMA_XMIT_DISCARDS);
	if (port->enforce_outbound && sma_match_pkey(sma, out, packet->pkey) < 0) {
		sim_report_violation(transit, out, SMA_TRAP_SWITCH_P_KEY);
		return discard(port, SMA_XMIT_CONSTRAINT_ERRORS);
	}
	count_traffic(port, SMA_XMIT_DATA, SMA_XMIT_PACKETS, packet);
	return true;
}

static bool may_enter(const struct transit *transit, unsigned vl)
{
	struct sma_node *sma = &transit->node->sma;
	struct sma_port *port = &sma->ports[transit->port];

	if (port->state < SMA_ARMED)
		return false;
	if (vl >= vl_count(port->vls))
		return discard(port, SMA_RCV_ERRORS);
	/* A switch port holds its neighbour's keys, and a limited member may not send as a full
	 * one: the opposite of the rule for receiving. */
	if (port->enforce_inbound &&
	    sma_match_pkey(sma, transit->port, transit->packet.pkey ^ PKEY_FULL_MEMBER) < 0) {
		sim_report_violation(transit, transit->port, SMA_TRAP_SWITCH_P_KEY);
		return discard(port, SMA_RCV_CONSTRAINT_ERRORS);
	}
	count_traffic(port, SMA_RCV_DATA, SMA_RCV_PACKETS, &transit->packet);
	return true;
}

/* Moves the packet over the cable of a port. Returns false if that is the end of it. */
static bool cross(struct transit *transit, unsigned out)
{
	struct sim_node *from = transit->node;
	struct sim *sim = from->sim;
	unsigned vl = SMA_VL_DROP;

	if (!out || out > from->sma.port_count)
		return false;
	if (!is_smp(transit)) {
		vl = sma_sl_to_vl(&from->sma, transit->port, out, transit->packet.sl & 0xf);
		if (!may_leave(transit, out, vl))
			return false;
	} else if (from->sma.ports[out].state == SMA_DOWN) {
		return false;
	}

	uint32_t peer = fabric_port(sim->fabric, from->first_port + out)->peer;
	transit->node = node_of_port(sim, peer);
	transit->port = peer - transit->node->first_port;
	transit->elapsed += sim->timing.link_latency;
	if (sim_chance(sim, transit->node->faults.loss))
		return false;
	return is_smp(transit) || may_enter(transit, vl);
}

static bool at_destination(const struct transit *transit)
{
	const struct sma_end_port *end = sma_end_port(&transit->node->sma, transit->port);

	if (end->virtualization)
		VEC_FOREACH (vport, &end->virtualization->vports)
			if (vport->lid_required && vport->state == SMA_ACTIVE &&
			    vport->lid == transit->packet.dlid)
				return true;
	return sma_owns_lid(end, transit->packet.dlid);
}

/* The adapter holds each function to its own table. */
static bool function_may_send(const struct transit *transit)
{
	const struct sma_node *sma = &transit->node->sma;
	const struct sim_packet *packet = &transit->packet;

	if (is_smp(transit))
		return !transit->vport;
	return sma_vport_is_up(sma, transit->port, transit->vport) &&
	       (!transit->vport ||
		(packet->has_grh && sma_vport_match_pkey(sma, transit->port, transit->vport,
							 packet->pkey ^ PKEY_FULL_MEMBER) >= 0));
}

/* Takes the packet to the owner of its destination LID, and returns whether it got there. */
static bool follow_tables(struct transit *transit)
{
	if (at_destination(transit))
		return true;
	if (!is_switch(transit) && !cross(transit, transit->port))
		return false;
	for (unsigned passed = 0; is_switch(transit); passed++) {
		struct sma_node *sma = &transit->node->sma;
		unsigned out = sma_route(sma, transit->packet.dlid);

		if (out == 0)
			break;
		if (passed == MAX_SWITCHES_PASSED || out == transit->port)
			COUNT(transit->node, looped);
		if (passed == MAX_SWITCHES_PASSED || out == transit->port || out > sma->port_count)
			return discard(&sma->ports[transit->port], SMA_RCV_RELAY_ERRORS);
		if (!cross(transit, out))
			return false;
	}
	return at_destination(transit);
}

/* Hardware would send a packet round a loop for ever. Here it stops at a switch that has had it. */
static void replicate(const struct transit *transit)
{
	struct sim_node *node = transit->node;

	if (!is_switch(transit)) {
		sim_deliver(transit);
		return;
	}
	if (node->last_multicast == node->sim->multicasts) {
		COUNT(node, looped);
		return;
	}
	node->last_multicast = node->sim->multicasts;
	for (unsigned out = 0; out <= node->sma.port_count; out++) {
		struct transit copy = *transit;

		if (out == transit->port ||
		    !sma_multicasts_to(&node->sma, transit->packet.dlid, out))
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
static void continue_directed(struct transit *transit, struct umad_smp *smp, bool over_cable)
{
	for (;; over_cable = true) {
		if (over_cable && sim_has_raw_host(transit->node, transit->port)) {
			sim_deliver(transit);
			return;
		}
		if (over_cable && !is_returning(smp))
			smp->return_path[smp->hop_ptr] = transit->port;
		if (!hops_remain(smp))
			break;
		if (!is_switch(transit) || !cross(transit, next_hop(smp)))
			return;
	}
	/* Linux hands back the answer of the local node without stepping it. */
	smp->hop_ptr = is_returning(smp) && smp->hop_cnt ? 0 : smp->hop_cnt + 1;

	uint16_t onward = be16toh(is_returning(smp) ? smp->dr_slid : smp->dr_dlid);
	if (onward != LID_PERMISSIVE) {
		transit->packet.slid = sma_end_port(&transit->node->sma, transit->port)->lid;
		transit->packet.dlid = onward;
		if (!is_switch(transit) || !follow_tables(transit))
			return;
	}
	sim_deliver(transit);
}

static int send_directed(struct transit *transit, struct umad_smp *smp, bool from_raw_host)
{
	if (smp->hop_cnt > SMP_MAX_HOPS || smp->hop_ptr > smp->hop_cnt + is_returning(smp))
		return EINVAL;

	if (be16toh(is_returning(smp) ? smp->dr_dlid : smp->dr_slid) != LID_PERMISSIVE) {
		if (!follow_tables(transit))
			return 0;
		if (sim_has_raw_host(transit->node, transit->port)) {
			sim_deliver(transit);
			return 0;
		}
		transit->packet.slid = hops_remain(smp) ? LID_PERMISSIVE : transit->packet.slid;
		continue_directed(transit, smp, false);
		return 0;
	}

	transit->packet.slid = transit->packet.dlid = LID_PERMISSIVE;
	if (is_switch(transit) || (!from_raw_host && !hops_remain(smp))) {
		continue_directed(transit, smp, false);
		return 0;
	}
	if (!from_raw_host && next_hop(smp) != transit->port)
		return EINVAL;
	if (cross(transit, transit->port))
		continue_directed(transit, smp, true);
	return 0;
}

int sim_forward(struct transit *transit, bool from_raw_host)
{
	const struct sim_packet *packet = &transit->packet;
	struct sma_node *sma = &transit->node->sma;

	if (is_switch(transit))
		transit->port = 0;
	if (is_smp(transit) && packet->length != MAD_BYTES)
		return EINVAL;
	if (transit->node->off || !function_may_send(transit))
		return 0;
	if (is_smp(transit) && packet->payload[1] == UMAD_CLASS_SUBN_DIRECTED_ROUTE) {
		struct transit own = *transit;
		struct umad_smp smp;

		own.packet.payload = memcpy(&smp, packet->payload, sizeof(smp));
		return send_directed(&own, &smp, from_raw_host);
	}
	if (!is_smp(transit) && sma->ports[transit->port].state != SMA_ACTIVE)
		return 0;
	if (packet->dlid <= LID_UNICAST_MAX) {
		if (follow_tables(transit))
			sim_deliver(transit);
	} else if (!is_smp(transit) && packet->dlid != LID_PERMISSIVE) {
		transit->node->sim->multicasts++;
		if (is_switch(transit) || cross(transit, transit->port))
			replicate(transit);
	}
	return 0;
}
