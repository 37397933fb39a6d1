// SPDX-License-Identifier: GPL-2.0
/* From work requests to packets and back. The adapter has no DMA device, so the addresses in work
 * requests are kernel pointers. */
#include "adapter.h"

enum {
	PKEY_FULL_MEMBER = 0x8000,
	PERMISSIVE_LID = 0xffff,
	GRH_VERSION = 6,
	GRH_NEXT_HEADER = 0x1b,
	TRANSPORT_HEADER_BYTES = 24, /* BTH, DETH and ICRC */
};

/* A Q_Key with this bit stands for that of the sending QP. */
#define QKEY_OF_QP 0x80000000

static u8 path_bits(const struct port *port, u16 lid)
{
	return lid & ((1 << port->state.lmc) - 1);
}

static struct vhca_packet address_packet(const struct port *port, const struct queue_pair *qp,
					 const struct ib_ud_wr *request)
{
	const struct rdma_ah_attr *address = ADDRESS(request->ah);
	u16 pkey_index = qp->ib.qp_type == IB_QPT_GSI ? request->pkey_index : qp->pkey_index;
	union ib_gid source = { .global = { cpu_to_be64(port->state.prefix),
					    cpu_to_be64(port->state.guid) } };
	struct vhca_packet packet = {
		.source_qp = qp->ib.qp_num,
		.destination_qp = request->remote_qpn,
		.qkey = request->remote_qkey & QKEY_OF_QP ? qp->qkey : request->remote_qkey,
		.slid = port->state.lid | path_bits(port, address->ib.src_path_bits),
		.dlid = address->ib.dlid,
		.pkey = pkey_index < VHCA_PKEYS ? port->pkeys[pkey_index] : 0,
		.sl = address->sl,
		.has_grh = !!(address->ah_flags & IB_AH_GRH),
		.flow_label = address->grh.flow_label,
		.traffic_class = address->grh.traffic_class,
		.hop_limit = address->grh.hop_limit,
	};

	if (qp->ib.qp_type == IB_QPT_SMI) {
		packet.destination_qp = 0;
		packet.pkey = IB_DEFAULT_PKEY_FULL;
		packet.slid = packet.dlid == PERMISSIVE_LID ? PERMISSIVE_LID : packet.slid;
	}
	memcpy(packet.sgid, source.raw, sizeof(packet.sgid));
	memcpy(packet.dgid, address->grh.dgid.raw, sizeof(packet.dgid));
	return packet;
}

static struct message *gather(const struct queue_pair *qp, const struct ib_send_wr *request)
{
	size_t length = 0;

	for (int i = 0; i < request->num_sge; i++)
		length += request->sg_list[i].length;
	if (request->opcode != IB_WR_SEND || length > VHCA_PAYLOAD_BYTES)
		return NULL;

	struct message *message = message_create(VHCA_PACKET, qp->port, length);

	length = 0;
	for (int i = 0; message && i < request->num_sge; length += request->sg_list[i++].length)
		memcpy(message->payload + length, (void *)request->sg_list[i].addr,
		       request->sg_list[i].length);
	return message;
}

static void transmit(struct adapter *adapter, struct queue_pair *qp,
		     const struct ib_send_wr *request, struct message *message)
{
	struct ib_wc result = { .wr_id = request->wr_id, .qp = &qp->ib, .opcode = IB_WC_SEND };

	if (qp->state == IB_QPS_RTS) {
		message->header.packet =
			address_packet(&adapter->ports[qp->port - 1], qp, ud_wr(request));
		channel_send(adapter, message);
	} else {
		result.status = IB_WC_WR_FLUSH_ERR;
		kfree(message);
	}
	if (result.status || qp->signals_all || (request->send_flags & IB_SEND_SIGNALED))
		queue_complete(qp->ib.send_cq, &result);
}

int traffic_send(struct ib_qp *ib, const struct ib_send_wr *request,
		 const struct ib_send_wr **refused)
{
	struct adapter *adapter = ADAPTER(ib->device);
	unsigned long flags;

	for (; request; request = request->next) {
		/* As a dead adapter does. Otherwise its removal would wait for the SA to answer. */
		struct message *message =
			READ_ONCE(adapter->unplugged) ? NULL : gather(QUEUE_PAIR(ib), request);

		if (!message) {
			*refused = request;
			return -EIO;
		}
		spin_lock_irqsave(&adapter->lock, flags);
		transmit(adapter, QUEUE_PAIR(ib), request, message);
		spin_unlock_irqrestore(&adapter->lock, flags);
	}
	return 0;
}

static bool pkeys_match(u16 a, u16 b)
{
	return (a & ~PKEY_FULL_MEMBER) && !((a ^ b) & ~PKEY_FULL_MEMBER) &&
	       ((a | b) & PKEY_FULL_MEMBER);
}

/* The fabric has checked the port's P_Key table. A datagram QP belongs to one entry of it. */
static bool accepts(const struct port *port, const struct queue_pair *qp,
		    const struct vhca_packet *packet)
{
	bool addressed = packet->destination_qp == IB_MULTICAST_QPN
				 ? packet->has_grh && queue_pair_has_joined(qp, packet->dgid)
				 : packet->destination_qp == qp->ib.qp_num;

	if (!addressed || (qp->state != IB_QPS_RTR && qp->state != IB_QPS_RTS))
		return false;
	return qp->ib.qp_type != IB_QPT_UD ||
	       (packet->qkey == qp->qkey && pkeys_match(port->pkeys[qp->pkey_index], packet->pkey));
}

static void write_grh(struct ib_grh *grh, const struct vhca_packet *packet, u32 length)
{
	grh->version_tclass_flow =
		cpu_to_be32(GRH_VERSION << 28 | packet->traffic_class << 20 | packet->flow_label);
	grh->paylen = cpu_to_be16(TRANSPORT_HEADER_BYTES + ALIGN(length, 4));
	grh->next_hdr = GRH_NEXT_HEADER;
	grh->hop_limit = packet->hop_limit;
	memcpy(grh->sgid.raw, packet->sgid, sizeof(grh->sgid));
	memcpy(grh->dgid.raw, packet->dgid, sizeof(grh->dgid));
}

static void deliver(const struct port *port, struct queue_pair *qp, const struct message *message)
{
	const struct vhca_packet *packet = &message->header.packet;
	struct receive_buffer *buffer =
		list_first_entry_or_null(&qp->buffers, struct receive_buffer, link);
	struct ib_wc result = {
		.qp = &qp->ib,
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(struct ib_grh) + message->header.length,
		.wc_flags = packet->has_grh ? IB_WC_GRH : 0,
		.port_num = qp->port,
		.src_qp = packet->source_qp,
		.slid = packet->slid,
		.sl = packet->sl,
		.pkey_index = qp->ib.qp_type == IB_QPT_GSI ? packet->pkey_index : qp->pkey_index,
		.dlid_path_bits = path_bits(port, packet->dlid),
	};

	if (!buffer || buffer->memory.length < result.byte_len)
		return;

	struct ib_grh *grh = (void *)buffer->memory.addr;

	write_grh(grh, packet, message->header.length);
	memcpy(grh + 1, message->payload, message->header.length);
	result.wr_id = buffer->request;
	queue_complete(qp->ib.recv_cq, &result);
	list_del(&buffer->link);
	kfree(buffer);
}

void traffic_receive(struct adapter *adapter, const struct message *message)
{
	const struct port *port = &adapter->ports[message->header.port - 1];
	struct queue_pair *qp;

	spin_lock_irq(&adapter->lock);
	list_for_each_entry (qp, &adapter->qps, link) {
		if (qp->port == message->header.port && accepts(port, qp, &message->header.packet))
			deliver(port, qp, message);
	}
	spin_unlock_irq(&adapter->lock);
}
