/* The connection manager's messages, which InfiniBand and RoCE share. Each side numbers its
 * connections, and a connection is known here by its requester's address and number. */
#include "connections/decode.h"
#include "mad/wire/mad.h"

#include <infiniband/umad_cm.h>

/* Offsets, from the end of the MAD header. */
enum {
	LOCAL_ID = 0,
	REMOTE_ID = 4,
	SERVICE_ID = 8,

	REQ_QPN = 32,
	REQ_TRANSPORT = 43,
	REQ_PKEY = 48,
	REQ_MTU = 50,
	REQ_LOCAL_LID = 52,
	REQ_REMOTE_LID = 54,
	REQ_LOCAL_GID = 56,
	REQ_REMOTE_GID = 72,
	REQ_TRAFFIC_CLASS = 92,
	REQ_SL = 94,
	REQ_DATA = 140,
	REP_QPN = 12,
	REP_DATA = 36,
	REJ_REASON = 10,

	SIDR_REQ_PKEY = 4,
	SIDR_REQ_DATA = 16,
	SIDR_REP_STATUS = 4,
	SIDR_REP_QPN = 8,
};

static uint64_t key_of(const struct envelope *envelope, const struct endpoint *requester,
		       const uint8_t *id)
{
	return hash_mix(endpoint_key(envelope, requester) + get_be32(id));
}

static struct connection *open_connection(struct connections *connections,
					  const struct envelope *envelope, struct bytes message,
					  size_t identifying_bytes)
{
	struct connection *connection = connections_open(
		connections, envelope, key_of(envelope, &envelope->source, message.at + LOCAL_ID),
		hash_bytes(message.at, identifying_bytes));

	if (connection)
		connection->service_id = get_be64(message.at + SERVICE_ID);
	return connection;
}

/* The path is the one that the data will take; the request itself may travel on another SL. */
static void on_request(struct connections *connections, const struct envelope *envelope,
		       struct bytes message)
{
	struct connection *connection = open_connection(connections, envelope, message, REQ_PKEY);
	const uint8_t *at = message.at;

	if (!connection)
		return;
	connection->transport = at[REQ_TRANSPORT] >> 1 & 3;
	connection->pkey = get_be16(at + REQ_PKEY);
	connection->mtu = at[REQ_MTU] >> 4;
	connection->traffic_class = at[REQ_TRAFFIC_CLASS];
	connection->sl = at[REQ_SL] >> 4;
	connection->source.qpn = get_be32(at + REQ_QPN) >> 8;
	connection->source.lid = get_be16(at + REQ_LOCAL_LID);
	connection->destination.lid = get_be16(at + REQ_REMOTE_LID);
	memcpy(connection->source.gid, at + REQ_LOCAL_GID, GID_BYTES);
	memcpy(connection->destination.gid, at + REQ_REMOTE_GID, GID_BYTES);
	decode_request_data(connection, bytes_after(message, REQ_DATA));
}

/* A datagram service is only looked up. The request names no path, but travels by it. */
static void on_lookup(struct connections *connections, const struct envelope *envelope,
		      struct bytes message)
{
	struct connection *connection =
		open_connection(connections, envelope, message, message.length);

	if (!connection)
		return;
	connection->transport = TRANSPORT_UD;
	connection->pkey = get_be16(message.at + SIDR_REQ_PKEY);
	decode_request_data(connection, bytes_after(message, SIDR_REQ_DATA));
}

static void on_lookup_reply(struct connections *connections, const struct envelope *envelope,
			    const uint8_t *message)
{
	struct connection *connection = connections_find(
		connections, key_of(envelope, &envelope->destination, message + LOCAL_ID));

	if (!connection || connection->transport != TRANSPORT_UD)
		return;
	connection->reject_reason = message[SIDR_REP_STATUS];
	connection->destination.qpn = get_be32(message + SIDR_REP_QPN) >> 8;
	connection_advance(connection,
			   connection->reject_reason ? OUTCOME_REJECTED : OUTCOME_ESTABLISHED);
}

static void on_later_message(struct connections *connections, const struct envelope *envelope,
			     uint16_t attribute, struct bytes message)
{
	struct connection *answered = connections_find(
		connections, key_of(envelope, &envelope->destination, message.at + REMOTE_ID));
	struct connection *own = connections_find(
		connections, key_of(envelope, &envelope->source, message.at + LOCAL_ID));
	struct connection *either = answered ? answered : own;

	if (attribute == UMAD_CM_ATTR_REP && answered) {
		answered->destination.qpn = get_be32(message.at + REP_QPN) >> 8;
		decode_reply_data(answered, bytes_after(message, REP_DATA));
		connection_advance(answered, OUTCOME_ACCEPTED);
	} else if (attribute == UMAD_CM_ATTR_RTU && own) {
		connection_advance(own, OUTCOME_ESTABLISHED);
	} else if (attribute == UMAD_CM_ATTR_REJ && either &&
		   either->outcome < OUTCOME_ESTABLISHED) {
		either->reject_reason = get_be16(message.at + REJ_REASON);
		connection_advance(either, OUTCOME_REJECTED);
	} else if ((attribute == UMAD_CM_ATTR_DREQ || attribute == UMAD_CM_ATTR_DREP) && either) {
		connection_advance(either, OUTCOME_CLOSED);
	}
}

void decode_transport(struct connections *connections, const struct envelope *envelope,
		      struct bytes packet)
{
	struct bytes mad = bytes_first(bytes_after(packet, BTH_BYTES + DETH_BYTES), MAD_BYTES);
	struct bytes message = bytes_after(mad, MAD_HEADER_BYTES);

	if (packet.length < BTH_BYTES || packet.at[0] != BTH_UD_SEND ||
	    (get_be32(packet.at + BTH_QPN) & QPN_MASK) != 1)
		return;
	if (mad.length >= MAD_HEADER_BYTES && mad_header_read(mad.at).class != UMAD_CLASS_CM)
		return;
	if (mad.length < MAD_BYTES) {
		connections->cut_short++;
		return;
	}

	uint16_t attribute = mad_header_read(mad.at).attribute;
	if (attribute == UMAD_CM_ATTR_REQ)
		on_request(connections, envelope, message);
	else if (attribute == UMAD_CM_ATTR_SIDR_REQ)
		on_lookup(connections, envelope, message);
	else if (attribute == UMAD_CM_ATTR_SIDR_REP)
		on_lookup_reply(connections, envelope, message.at);
	else
		on_later_message(connections, envelope, attribute, message);
}
