/* Sending and receiving: addresses, pending sends and their timeouts. */
#include "mad/wire/packet.h"
#include "sim/umad/mad_private.h"

#include <errno.h>

enum { REPLY_HOP_LIMIT = 0xff, MAX_TIMEOUT_MS = 3600 * 1000 };

/* Ports that require a GRH address the SA by this GUID. */
#define SA_WELL_KNOWN_GUID UINT64_C(0x0200000000000002)

static struct send_list *bucket_of(struct mad_file *file, uint64_t tid)
{
	return &file->sends[hash_mix(tid) % SEND_BUCKETS];
}

static unsigned lid_mask(const struct mad_port *port)
{
	return (1u << sma_end_port(port->node, port->number)->lmc) - 1;
}

/* Such an SMP never reaches the wire: the kernel neither times it nor matches its answer. */
static bool stays_local(const uint8_t *mad)
{
	return mad[offsetof(struct umad_smp, mgmt_class)] == UMAD_CLASS_SUBN_DIRECTED_ROUTE &&
	       !mad[offsetof(struct umad_smp, hop_cnt)];
}

int traffic_transmit(const struct mad_agent *agent, const struct ib_user_mad_hdr *to,
		     const uint8_t *mad)
{
	const struct mad_port *port = agent->file->port;
	const struct sma_end_port *end = sma_end_port(port->node, port->number);
	bool is_smp = !agent->registration.qpn;
	struct sim_packet packet = {
		.slid = end->lid | (to->path_bits & lid_mask(port)),
		.dlid = be16toh(to->lid),
		.pkey = is_smp ? PKEY_FULL_MEMBER | PKEY_DEFAULT
			       : sma_pkey(port->node, port->number, to->pkey_index),
		.sl = to->sl & 0xf,
		.has_grh = to->grh_present,
		.source_qp = agent->registration.qpn,
		.destination_qp = is_smp ? 0 : be32toh(to->qpn),
		.qkey = is_smp ? 0 : QP1_QKEY,
		.grh = { to->traffic_class, to->hop_limit, be32toh(to->flow_label) },
		.payload = mad,
		.length = MAD_BYTES,
	};

	if (is_smp && packet.dlid == LID_PERMISSIVE)
		packet.slid = LID_PERMISSIVE;
	if (to->grh_present) {
		uint64_t guid = sma_guid(port->node, port->number, to->gid_index);

		if (!guid)
			return -EINVAL;
		put_be64(packet.grh.sgid, end->prefix);
		put_be64(packet.grh.sgid + 8, guid);
		memcpy(packet.grh.dgid, to->gid, GID_BYTES);
	}
	return -sim_send(port->host, &packet);
}

void send_finish(struct mad_send *send)
{
	timer_stop(&send->timer);
	LIST_REMOVE(send, link);
	free(send);
}

static void await_answer(struct mad_send *send)
{
	timer_start(&send->timer, MIN(send->header.timeout_ms, MAX_TIMEOUT_MS) * MILLISECONDS);
}

static void send_expired(void *context)
{
	struct mad_send *send = context;
	struct mad_file *file = send->agent->file;

	if (!send->retries_left) {
		send->header.status = ETIMEDOUT;
		file->deliver(file->context, &send->header, send->mad, MAD_HEADER_BYTES);
		send_finish(send);
		return;
	}
	send->retries_left--;
	if (send->last_acknowledged < send->segments) {
		rmpp_resend(send);
		return;
	}
	if (!send->segments)
		traffic_transmit(send->agent, &send->header, send->mad);
	await_answer(send);
}

static bool same_peer(const struct ib_user_mad_hdr *a, const struct ib_user_mad_hdr *b)
{
	if (!a->grh_present != !b->grh_present)
		return false;
	return a->grh_present ? !memcmp(a->gid, b->gid, GID_BYTES) : a->lid == b->lid;
}

static bool is_duplicate(struct mad_file *file, const struct mad_send *fresh)
{
	struct mad_header header = mad_header_read(fresh->mad);
	bool is_response = mad_method_is_response(header.method);
	struct mad_send *send;

	LIST_FOREACH (send, bucket_of(file, header.tid), link) {
		struct mad_header sent = mad_header_read(send->mad);

		if (sent.tid == header.tid && sent.class == header.class &&
		    mad_method_is_response(sent.method) == is_response &&
		    (!is_response || same_peer(&send->header, &fresh->header)))
			return true;
	}
	return false;
}

static struct mad_send *send_create(struct mad_agent *agent, const struct ib_user_mad_hdr *header,
				    const uint8_t *mad, size_t length)
{
	struct mad_send *send = xcalloc(1, sizeof(*send) + MAX(length, MAD_BYTES));

	send->agent = agent;
	send->header = *header;
	send->retries_left = header->retries;
	send->length = length;
	memcpy(send->mad, mad, length);
	if (!mad_method_is_response(mad_header_read(mad).method))
		put_be32(send->mad + offsetof(struct umad_hdr, tid), agent->high_tid);
	timer_init(&send->timer, sim_clock(agent->file->port->sim), send_expired, send);
	return send;
}

int mad_file_write(struct mad_file *file, const struct ib_user_mad_hdr *header, const uint8_t *mad,
		   size_t length)
{
	struct mad_agent *agent = header->id < MAX_AGENTS ? file->agents[header->id] : NULL;

	if (!agent)
		return header->id < MAX_AGENTS ? -EIO : -EINVAL;
	if (length < RMPP_HEADER_END)
		return -EINVAL;

	bool segmented = agent_uses_rmpp(agent, mad);
	if (length > MAD_BYTES && !segmented)
		return -EINVAL;

	struct mad_send *send = send_create(agent, header, mad, length);
	bool own_segment = !segmented && rmpp_is_active(mad); /* these share one transaction */
	if (!own_segment && is_duplicate(file, send)) {
		free(send);
		return -EINVAL;
	}
	LIST_INSERT_HEAD(bucket_of(file, mad_header_read(send->mad).tid), send, link);

	int result = segmented ? rmpp_start(send) : traffic_transmit(agent, header, send->mad);
	if (result || (!segmented && (!header->timeout_ms || stays_local(send->mad))))
		send_finish(send);
	else if (!segmented)
		await_answer(send);
	return result;
}

/* An answer must come back the way that its request went, though it may come from anywhere. */
static bool addresses_match(const struct mad_send *send, const struct ib_user_mad_hdr *from)
{
	const struct ib_user_mad_hdr *to = &send->header;
	struct mad_header sent = mad_header_read(send->mad);

	if (sent.class == UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		return true;
	if (mad_method_is_response(sent.method))
		return same_peer(to, from);
	if (!to->grh_present != !from->grh_present)
		return false;
	return to->grh_present
		       ? to->gid_index == from->gid_index
		       : !((to->path_bits ^ from->path_bits) & lid_mask(send->agent->file->port));
}

struct mad_send *send_find(const struct mad_agent *agent, const struct ib_user_mad_hdr *from,
			   const uint8_t *mad)
{
	struct mad_header header = mad_header_read(mad);
	struct mad_send *send;

	LIST_FOREACH (send, bucket_of(agent->file, header.tid), link) {
		struct mad_header sent = mad_header_read(send->mad);

		if (send->agent == agent && sent.tid == header.tid && sent.class == header.class &&
		    mad_method_is_response(sent.method) != mad_method_is_response(header.method) &&
		    addresses_match(send, from))
			return send;
	}
	return NULL;
}

void traffic_accept(struct mad_agent *agent, const struct ib_user_mad_hdr *from, const uint8_t *mad,
		    size_t length)
{
	if (mad_method_is_response(mad_header_read(mad).method) && !stays_local(mad)) {
		struct mad_send *request = send_find(agent, from, mad);

		if (request)
			send_finish(request);
		else if (!rmpp_is_active(mad) || agent_uses_rmpp(agent, mad))
			return;
	}
	agent->file->deliver(agent->file->context, from, mad, length);
}

/* Fills in the way back to the sender of a GRH. Fails if that names no GID of this port. */
static bool read_grh(const struct mad_port *port, const struct sim_grh *grh,
		     struct ib_user_mad_hdr *from)
{
	uint64_t guid = get_be64(grh->dgid + 8);

	from->grh_present = true;
	from->hop_limit = REPLY_HOP_LIMIT;
	from->traffic_class = grh->traffic_class;
	from->flow_label = htobe32(grh->flow_label);
	memcpy(from->gid, grh->sgid, GID_BYTES);
	for (unsigned index = 0; index < port->node->abilities.guid_cap; index++)
		if (guid && sma_guid(port->node, port->number, index) == guid) {
			from->gid_index = index;
			return true;
		}
	return guid == SA_WELL_KNOWN_GUID;
}

bool traffic_receive(void *context, const struct sim_packet *packet)
{
	struct mad_port *port = context;
	const uint8_t *mad = packet->payload;

	if (packet->destination_qp > 1 || packet->length < MAD_BYTES)
		return false;

	struct mad_agent *agent = agent_for(port, mad);
	if (!agent || agent->registration.qpn != packet->destination_qp)
		return stays_local(mad); /* which is not even refused */

	struct ib_user_mad_hdr from = {
		.id = agent->registration.id,
		.qpn = htobe32(packet->source_qp),
		.lid = htobe16(packet->slid),
		.sl = packet->sl,
		.path_bits = packet->dlid == LID_PERMISSIVE ? 0 : packet->dlid & lid_mask(port),
		.pkey_index = packet->pkey_index,
	};
	if (packet->has_grh && !read_grh(port, &packet->grh, &from))
		return true;
	if (agent_uses_rmpp(agent, mad))
		rmpp_receive(agent, &from, mad);
	else
		traffic_accept(agent, &from, mad, MAD_BYTES);
	return true;
}
