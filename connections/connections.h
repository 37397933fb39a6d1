/* RDMA connections, as a packet capture shows them being set up.
 *
 * Frames are peeled down to a connection manager's MAD (InfiniBand and RoCE) or to a TCP segment
 * (iWARP). A request opens a connection, and its private data tells who is talking and in which
 * protocol. The replies give the outcome. Data packets are skipped. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/map.h"
#include "base/vec.h"
#include "mad/wire/packet.h"

enum { MAX_CONNECTIONS = 250000 };

enum framing { FRAMING_INFINIBAND, FRAMING_ROCE_V1, FRAMING_ROCE_V2, FRAMING_IWARP };
enum transport_type { TRANSPORT_RC, TRANSPORT_UC, TRANSPORT_RD, TRANSPORT_XRC, TRANSPORT_UD };

/* In the order in which a connection passes through them. */
enum outcome {
	OUTCOME_UNANSWERED,
	OUTCOME_ACCEPTED, /* but not confirmed by the requester */
	OUTCOME_ESTABLISHED,
	OUTCOME_CLOSED,
	OUTCOME_REJECTED,
};

struct endpoint {
	uint8_t ip[GID_BYTES]; /* IPv4 in the last four bytes */
	uint8_t gid[GID_BYTES];
	uint16_t port, lid;
	uint32_t qpn;
};

/* One side's terms for RPC-over-RDMA (RFC 8797). */
struct rpc_terms {
	bool stated, remote_invalidation;
	uint32_t send_bytes, receive_bytes;
};

struct connection {
	uint64_t packet; /* the number of its first request, from 1 */
	unsigned requests;
	uint64_t fingerprint; /* equal in a request that is sent again */
	enum framing framing;
	enum transport_type transport;
	enum outcome outcome;
	uint16_t reject_reason; /* the connection manager's code, or 0 */
	bool replied;

	struct endpoint source, destination;
	uint8_t ip_version; /* 0 if it names no IP addresses */
	uint64_t service_id;
	uint16_t pkey;
	uint8_t sl, traffic_class;
	uint8_t mtu; /* a code, or 0 */

	struct rpc_terms client, server;
	struct {
		bool seen;
		uint8_t version; /* major and minor, a nibble each */
		uint32_t local_receive_bytes, remote_receive_bytes;
	} sdp;
	struct {
		bool seen;
		uint32_t max_request_bytes;
		uint8_t initiator[GID_BYTES], target[GID_BYTES];
	} srp;
	struct {
		uint8_t revision;
		bool markers, crc;
	} mpa;
};

/* Zeroed at first. */
struct connections {
	VEC(struct connection) list;
	uint64_t packets;
	uint64_t cut_short; /* set-up messages of which the capture kept too little */
	bool full;	    /* there were over MAX_CONNECTIONS */

	struct map by_key;
	VEC(struct mpa_frame *) frames; /* being put together */
	struct map frame_by_key;
};

/* Whether frames of this pcap link type can carry RDMA. */
bool connections_reads_link(int link_type);
void connections_add_frame(struct connections *connections, int link_type, const uint8_t *frame,
			   size_t length);
/* Reads a pcap or pcapng file, or standard input for "-". If it fails, it says where and why, and
 * what came before that is kept. */
bool connections_read(struct connections *connections, const char *path, struct error *error);
void connections_free(struct connections *connections);

/* The members are described in docs/reference/rdma.md. */
json_t *connection_to_json(const struct connection *connection);
