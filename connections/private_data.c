/* What the protocols put into a request and its reply. The service ID says whether addresses come
 * first. The rest is told by its own marks, since any protocol can listen on any port. */
#include "connections/decode.h"
#include "policy/services.h"

/* Where the IP version, the source port and the two addresses are. */
struct address_layout {
	size_t version, port, source, destination, bytes;
};

static const struct address_layout rdma_ip_header = { 1, 2, 4, 20, 36 };
static const struct address_layout sdp_hello = { 17, 28, 32, 48, 64 };

enum { SDP_HELLO_ID = 0, SDP_VERSION = 16, SDP_REMOTE_RECEIVE = 20, SDP_LOCAL_RECEIVE = 24 };

struct srp_layout {
	size_t opcode, request_bytes, formats, initiator, target;
};

static const struct srp_layout srp_login = { 0, 16, 24, 32, 48 };
/* Linux's, without the reserved fields, to fit behind an RDMA IP header. */
static const struct srp_layout short_srp_login = { 11, 12, 8, 16, 32 };

enum { SRP_FORMATS = 0x0e, SRP_MIN_REQUEST = 48, SRP_MAX_REQUEST = 1 << 20 };

enum { RPC_VERSION = 4, RPC_FLAGS, RPC_SEND_SIZE, RPC_RECEIVE_SIZE, RPC_BYTES, RPC_UNIT = 1024 };

/* Returns what follows them. */
static struct bytes read_addresses(struct connection *connection, struct bytes data,
				   const struct address_layout *layout)
{
	unsigned version = data.length >= layout->bytes ? data.at[layout->version] >> 4 : 0;

	if (version != 4 && version != 6)
		return data;
	connection->ip_version = version;
	connection->source.port = get_be16(data.at + layout->port);
	memcpy(connection->source.ip, data.at + layout->source, GID_BYTES);
	memcpy(connection->destination.ip, data.at + layout->destination, GID_BYTES);
	return bytes_after(data, layout->bytes);
}

static void read_sdp_hello(struct connection *connection, struct bytes data)
{
	if (data.length < sdp_hello.bytes || data.at[0] != SDP_HELLO_ID)
		return;
	connection->sdp.seen = true;
	connection->sdp.version = data.at[SDP_VERSION];
	connection->sdp.remote_receive_bytes = get_be32(data.at + SDP_REMOTE_RECEIVE);
	connection->sdp.local_receive_bytes = get_be32(data.at + SDP_LOCAL_RECEIVE);
	read_addresses(connection, data, &sdp_hello);
}

/* A login has no magic number and its opcode is 0, so its other fields must make sense. */
static void read_srp_login(struct connection *connection, struct bytes data,
			   const struct srp_layout *layout)
{
	if (data.length < layout->target + GID_BYTES || data.at[layout->opcode])
		return;

	uint32_t request_bytes = get_be32(data.at + layout->request_bytes);
	uint16_t formats = get_be16(data.at + layout->formats);

	if (!formats || formats & ~SRP_FORMATS || request_bytes < SRP_MIN_REQUEST ||
	    request_bytes > SRP_MAX_REQUEST)
		return;
	connection->srp.seen = true;
	connection->srp.max_request_bytes = request_bytes;
	memcpy(connection->srp.initiator, data.at + layout->initiator, GID_BYTES);
	memcpy(connection->srp.target, data.at + layout->target, GID_BYTES);
}

/* RFC 8797: the message may stand anywhere, and without one of a known version the
 * defaults hold. */
static struct rpc_terms read_rpc_terms(struct bytes data)
{
	static const uint8_t magic_and_version[] = { 0xf6, 0xab, 0x0e, 0x18, 1 };
	const uint8_t *at =
		memmem(data.at, data.length, magic_and_version, sizeof(magic_and_version));

	if (!at || at + RPC_BYTES > data.at + data.length)
		return (struct rpc_terms){ .send_bytes = RPC_UNIT, .receive_bytes = RPC_UNIT };
	return (struct rpc_terms){
		.stated = true,
		.remote_invalidation = at[RPC_FLAGS] & 1,
		.send_bytes = (at[RPC_SEND_SIZE] + 1) * RPC_UNIT,
		.receive_bytes = (at[RPC_RECEIVE_SIZE] + 1) * RPC_UNIT,
	};
}

void decode_request_data(struct connection *connection, struct bytes data)
{
	if (!service_has_port(connection->service_id)) {
		read_srp_login(connection, data, &srp_login);
		return;
	}
	connection->destination.port = (uint16_t)connection->service_id;
	if (connection->service_id >> 16 == SERVICE_SPACE_SDP) {
		read_sdp_hello(connection, data);
		return;
	}
	if (connection->framing != FRAMING_IWARP)
		data = read_addresses(connection, data, &rdma_ip_header);
	connection->client = read_rpc_terms(data);
	if (!connection->client.stated && !protocol_of_service(connection->service_id))
		read_srp_login(connection, data, &short_srp_login);
}

void decode_reply_data(struct connection *connection, struct bytes data)
{
	connection->replied = true;
	connection->server = read_rpc_terms(data);
}
