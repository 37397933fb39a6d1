/* A port of the virtual fabric as a manager's transport, with the habits of the kernel's umad
 * device: it stamps requests with its own upper TID, and lets in only the first answer to a request
 * that is still waiting. RMPP messages travel whole. */
#include "sim/internal.h"

#include <errno.h>
#include <infiniband/umad_sa.h>

enum { RMPP_FLAGS_OFFSET = 26, TID_OFFSET = 8, ANY_HOP_LIMIT = 0xff, GUID_OFFSET = 8 };

struct awaited {
	usec_t until;
	uint32_t tid;
	uint8_t class;
	bool has_grh;
};

struct sim_transport {
	struct transport transport;
	struct sim *sim;
	struct sim_host *host;
	uint32_t upper_tid;
	bool is_manager, absent;
	struct timer presence_timer;
	VEC(struct awaited) awaited;
};

static struct sim_transport *own(struct transport *transport)
{
	return CONTAINER_OF(transport, struct sim_transport, transport);
}

/* Forgets requests that have expired on the way. */
static struct awaited *find_awaited(struct sim_transport *port, const struct mad_header *header)
{
	usec_t now = clock_now(port->sim->clock);

	for (size_t i = 0; i < port->awaited.count;) {
		struct awaited *each = &port->awaited.items[i];

		if (each->until <= now)
			VEC_REMOVE(&port->awaited, i);
		else if (each->tid == (uint32_t)header->tid && each->class == header->class)
			return each;
		else
			i++;
	}
	return NULL;
}

static bool takes_answer(struct sim_transport *port, const struct mad_header *header, bool has_grh)
{
	struct awaited *request =
		header->tid >> 32 == port->upper_tid ? find_awaited(port, header) : NULL;

	if (!request || request->has_grh != has_grh)
		return false;
	VEC_REMOVE(&port->awaited, request - port->awaited.items);
	return true;
}

static bool takes_request(const struct sim_transport *port, const struct mad_header *header)
{
	bool get_or_set = header->method == UMAD_METHOD_GET || header->method == UMAD_METHOD_SET;

	if (!port->is_manager)
		return false;
	if (mad_class_is_smp(header->class))
		return header->class_version == 1 &&
		       (get_or_set || header->method == UMAD_METHOD_TRAP);
	if (header->class == UMAD_CLASS_SUBN_ADM)
		return header->class_version == UMAD_SA_CLASS_VERSION &&
		       (get_or_set || header->method == UMAD_SA_METHOD_GET_TABLE ||
			header->method == UMAD_SA_METHOD_GET_TRACE_TABLE ||
			header->method == UMAD_SA_METHOD_GET_MULTI ||
			header->method == UMAD_SA_METHOD_DELETE);
	return header->class == MAD_CLASS_IBFM;
}

static struct mad_address source_of(const struct sim_host *host, const struct sim_packet *packet)
{
	const struct sma_node *sma = &host->node->sma;
	struct mad_address address = {
		.lid = packet->slid,
		.pkey_index = packet->pkey_index,
		.qpn = packet->source_qp,
		.sl = packet->sl,
		.path_bits = packet->dlid & ((1 << sma_end_port(sma, host->port)->lmc) - 1),
		.has_grh = packet->has_grh,
	};

	if (!packet->has_grh)
		return address;
	address.hop_limit = ANY_HOP_LIMIT;
	address.traffic_class = packet->grh.traffic_class;
	address.flow_label = packet->grh.flow_label;
	memcpy(address.gid, packet->grh.sgid, sizeof(address.gid));
	for (unsigned index = 1; index < sma->abilities.guid_cap; index++)
		if (sma_guid(sma, host->port, index) == get_be64(packet->grh.dgid + GUID_OFFSET))
			address.gid_index = index;
	return address;
}

static bool receive(void *context, const struct sim_packet *packet)
{
	struct sim_transport *port = context;
	const struct transport_listener *listener = &port->transport.listener;

	if (port->absent || packet->destination_qp > 1 || packet->length < MAD_HEADER_BYTES)
		return false;

	struct mad_header header = mad_header_read(packet->payload);
	if (!(mad_method_is_response(header.method) ? takes_answer(port, &header, packet->has_grh)
						    : takes_request(port, &header)))
		return false;
	if (listener->received)
		listener->received(listener->context,
				   &(struct mad_message){ .address = source_of(port->host, packet),
							  .bytes = packet->payload,
							  .length = packet->length });
	return true;
}

static struct sim_packet packet_to(const struct sim_host *host, const struct mad_address *address,
				   bool is_smp)
{
	const struct sma_node *sma = &host->node->sma;
	const struct sma_end_port *end = sma_end_port(sma, host->port);
	struct sim_packet packet = {
		.slid = end->lid | (address->path_bits & ((1 << end->lmc) - 1)),
		.dlid = address->lid,
		.pkey = sma_pkey(sma, host->port, address->pkey_index),
		.sl = address->sl,
		.has_grh = address->has_grh,
		.source_qp = !is_smp,
		.destination_qp = is_smp ? 0 : address->qpn,
		.qkey = is_smp ? 0 : QP1_QKEY,
		.grh = { address->traffic_class, address->hop_limit, address->flow_label },
	};

	if (address->has_grh) {
		put_be64(packet.grh.sgid, end->prefix);
		put_be64(packet.grh.sgid + GUID_OFFSET,
			 sma_guid(sma, host->port, address->gid_index));
		memcpy(packet.grh.dgid, address->gid, sizeof(address->gid));
	}
	return packet;
}

static int send_mad(struct transport *transport, const struct mad_message *message, usec_t timeout)
{
	struct sim_transport *port = own(transport);
	uint8_t single[MAD_BYTES] = { 0 };

	if (port->absent)
		return EIO;
	if (message->length < MAD_HEADER_BYTES)
		return EINVAL;
	memcpy(single, message->bytes, MIN(message->length, MAD_BYTES));

	struct mad_header header = mad_header_read(single);
	bool is_request = !mad_method_is_response(header.method);
	bool is_rmpp = header.class == UMAD_CLASS_SUBN_ADM &&
		       (single[RMPP_FLAGS_OFFSET] & UMAD_RMPP_FLAG_ACTIVE);
	if ((message->length > MAD_BYTES && !is_rmpp) ||
	    (is_request && find_awaited(port, &header)))
		return EINVAL;

	struct sim_packet packet =
		packet_to(port->host, &message->address, mad_class_is_smp(header.class));
	SCRATCH uint8_t *whole =
		message->length > MAD_BYTES ? xmemdup(message->bytes, message->length) : NULL;
	uint8_t *bytes = whole ? whole : single;
	if (is_request)
		put_be32(bytes + TID_OFFSET, port->upper_tid);
	packet.payload = bytes;
	packet.length = is_rmpp ? message->length : MAD_BYTES;

	int error = sim_send(port->host, &packet);
	if (!error && is_request && timeout > 0)
		VEC_PUSH(&port->awaited,
			 (struct awaited){ clock_now(port->sim->clock) + timeout, header.tid,
					   header.class, packet.has_grh });
	return error;
}

static bool become_manager(struct transport *transport, struct error *error)
{
	struct sim_transport *port = own(transport);

	if (!sim_set_is_sm(port->host, true))
		return FAIL(error, "another subnet manager is using port %u",
			    transport->port_number);
	port->is_manager = true;
	return true;
}

static void close_port(struct transport *transport)
{
	struct sim_transport *port = own(transport);

	sim_detach(port->host);
	timer_stop(&port->presence_timer);
	VEC_FREE(&port->awaited);
	free(port);
}

static void tell_presence(void *context)
{
	const struct sim_transport *port = context;
	const struct transport_listener *listener = &port->transport.listener;

	if (listener->presence_changed)
		listener->presence_changed(listener->context, !port->absent);
}

void sim_transport_set_present(struct transport *transport, bool present)
{
	struct sim_transport *port = own(transport);

	if (port->absent == !present)
		return;
	port->absent = !present;
	port->awaited.count = 0;
	sim_set_is_sm(port->host, present && port->is_manager);
	timer_start(&port->presence_timer, 0);
}

struct transport *sim_transport_open(struct sim *sim, uint32_t end_port)
{
	static const struct transport_ops ops = { .send = send_mad,
						  .become_manager = become_manager,
						  .close = close_port };
	static const struct sim_host_ops host_ops = { .receive = receive };
	struct sim_transport *port = NEW(struct sim_transport);

	port->sim = sim;
	port->host = sim_attach(sim, end_port, &host_ops, port);
	port->upper_tid = ++sim->transports;
	port->transport = (struct transport){ .ops = &ops,
					      .port_guid = sim_end_port(sim, end_port)->guid,
					      .port_number = port->host->port };
	timer_init(&port->presence_timer, sim->clock, tell_presence, port);
	return &port->transport;
}
