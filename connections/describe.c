/* A connection as JSON. What its framing or protocol does not have is left out. */
#include "base/bytes.h"
#include "connections/connections.h"
#include "mad/wire/link.h"
#include "policy/services.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>

static const char *const framings[] = { "infiniband", "roce-v1", "roce-v2", "iwarp" };
static const char *const transports[] = { "RC", "UC", "RD", "XRC", "UD" };
static const char *const outcomes[] = { "unanswered", "accepted", "established", "closed",
					"rejected" };

/* The reasons that an operator meets. The others are shown by number alone. */
static const char *const reject_reasons[] = {
	[1] = "no QP available",
	[3] = "no resources",
	[4] = "timeout",
	[5] = "unsupported request",
	[8] = "nothing listens on the service ID",
	[9] = "wrong transport type",
	[10] = "stale connection",
	[12] = "invalid GID",
	[13] = "invalid LID",
	[14] = "invalid SL",
	[15] = "invalid traffic class",
	[26] = "invalid MTU",
	[28] = "refused by the application",
};
static const char *const lookup_statuses[] = {
	[1] = "nothing listens on the service ID",
	[2] = "refused by the application",
	[3] = "no QP available",
};

static void set_number(json_t *object, const char *key, json_int_t value)
{
	json_object_set_new(object, key, json_integer(value));
}

static json_t *json_address(const uint8_t *address, unsigned ip_version)
{
	char text[INET6_ADDRSTRLEN];

	if (ip_version == 4)
		address += GID_BYTES - sizeof(struct in_addr);
	return json_string(
		inet_ntop(ip_version == 4 ? AF_INET : AF_INET6, address, text, sizeof(text)));
}

static json_t *describe_endpoint(const struct connection *connection, const struct endpoint *end)
{
	static const uint8_t no_gid[GID_BYTES];
	json_t *object = json_object();

	if (connection->ip_version)
		json_object_set_new(object, "ip", json_address(end->ip, connection->ip_version));
	if (end->port)
		set_number(object, "port", end->port);
	if (memcmp(end->gid, no_gid, GID_BYTES) != 0)
		json_object_set_new(object, "gid", json_address(end->gid, 6));
	if (connection->framing == FRAMING_INFINIBAND)
		set_number(object, "lid", end->lid);
	if (end->qpn)
		set_number(object, "qpn", end->qpn);
	return object;
}

static const char *protocol_name(const struct connection *connection)
{
	const struct protocol *protocol = protocol_of_service(connection->service_id);

	if (connection->srp.seen)
		return "srp";
	if (connection->client.stated)
		return "nfs-rdma";
	return protocol ? protocol->name : NULL;
}

static json_t *describe_terms(const struct rpc_terms *terms)
{
	return json_pack("{sbsIsIsb}", "stated", terms->stated, "send_bytes",
			 (json_int_t)terms->send_bytes, "receive_bytes",
			 (json_int_t)terms->receive_bytes, "remote_invalidation",
			 terms->remote_invalidation);
}

static json_t *describe_rpc(const struct connection *connection)
{
	const struct rpc_terms *client = &connection->client, *server = &connection->server;
	json_t *rpc = json_pack("{so}", "client", describe_terms(client));

	if (connection->replied && connection->outcome != OUTCOME_REJECTED) {
		json_object_set_new(rpc, "server", describe_terms(server));
		set_number(rpc, "inline_call_bytes",
			   MIN(client->send_bytes, server->receive_bytes));
		set_number(rpc, "inline_reply_bytes",
			   MIN(server->send_bytes, client->receive_bytes));
		json_object_set_new(
			rpc, "remote_invalidation",
			json_boolean(client->remote_invalidation && server->remote_invalidation));
	}
	return rpc;
}

static json_t *json_port_id(const uint8_t *id)
{
	return json_sprintf("0x%016" PRIx64 "%016" PRIx64, get_be64(id),
			    get_be64(id + GID_BYTES / 2));
}

static void add_protocol(json_t *object, const struct connection *connection)
{
	const char *name = protocol_name(connection);

	json_object_set_new(object, "protocol", name ? json_string(name) : json_null());
	if (name && !strcmp(name, "nfs-rdma"))
		json_object_set_new(object, "rpc", describe_rpc(connection));
	if (connection->sdp.seen)
		json_object_set_new(object, "sdp",
				    json_pack("{sosIsI}", "version",
					      json_sprintf("%d.%d", connection->sdp.version >> 4,
							   connection->sdp.version & 15),
					      "local_receive_bytes",
					      (json_int_t)connection->sdp.local_receive_bytes,
					      "remote_receive_bytes",
					      (json_int_t)connection->sdp.remote_receive_bytes));
	if (connection->srp.seen)
		json_object_set_new(object, "srp",
				    json_pack("{sososI}", "initiator",
					      json_port_id(connection->srp.initiator), "target",
					      json_port_id(connection->srp.target),
					      "max_request_bytes",
					      (json_int_t)connection->srp.max_request_bytes));
}

static void add_outcome(json_t *object, const struct connection *connection)
{
	bool lookup = connection->transport == TRANSPORT_UD;
	const char *const *reasons = lookup ? lookup_statuses : reject_reasons;
	size_t known = lookup ? ARRAY_LENGTH(lookup_statuses) : ARRAY_LENGTH(reject_reasons);
	unsigned code = connection->reject_reason;

	json_object_set_new(object, "outcome", json_string(outcomes[connection->outcome]));
	if (!code)
		return;
	set_number(object, "reject_code", code);
	json_object_set_new(object, "reject_reason",
			    code < known && reasons[code] ? json_string(reasons[code])
							  : json_sprintf("reason %u", code));
}

json_t *connection_to_json(const struct connection *connection)
{
	json_t *object = json_pack(
		"{sIsisssssosososi}", "packet", (json_int_t)connection->packet, "requests",
		connection->requests, "framing", framings[connection->framing], "transport",
		transports[connection->transport], "source",
		describe_endpoint(connection, &connection->source), "destination",
		describe_endpoint(connection, &connection->destination), "service_id",
		json_guid(connection->service_id), "traffic_class", connection->traffic_class);

	if (connection->framing == FRAMING_IWARP) {
		json_object_set_new(object, "mpa",
				    json_pack("{sisbsb}", "revision", connection->mpa.revision,
					      "markers", connection->mpa.markers, "crc",
					      connection->mpa.crc));
	} else {
		set_number(object, "sl", connection->sl);
		json_object_set_new(object, "pkey", json_sprintf("0x%04x", connection->pkey));
	}
	if (connection->mtu >= MTU_256 && connection->mtu <= MTU_4096)
		set_number(object, "mtu", mtu_bytes(connection->mtu));
	add_protocol(object, connection);
	add_outcome(object, connection);
	return object;
}
