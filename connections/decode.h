/* Between the layers of the decoder. */
#pragma once

#include "base/bytes.h"
#include "connections/connections.h"

struct bytes {
	const uint8_t *at;
	size_t length;
};

/* What follows a header; nothing if that is cut short. */
static inline struct bytes bytes_after(struct bytes bytes, size_t header)
{
	header = MIN(header, bytes.length);
	return (struct bytes){ bytes.at + header, bytes.length - header };
}

static inline struct bytes bytes_first(struct bytes bytes, size_t length)
{
	return (struct bytes){ bytes.at, MIN(length, bytes.length) };
}

/* What the outer headers of a packet say. */
struct envelope {
	enum framing framing;
	struct endpoint source, destination;
	uint8_t ip_version, sl, traffic_class;
};

/* A hash of the sender's address, as far as it is the same in all of a connection's packets. */
uint64_t endpoint_key(const struct envelope *envelope, const struct endpoint *endpoint);

/* Returns the new connection, with what the envelope says of it. Returns NULL if the request
 * repeats the last one with its key, or if there is no room. */
struct connection *connections_open(struct connections *connections,
				    const struct envelope *envelope, uint64_t key,
				    uint64_t fingerprint);
/* NULL if there is none. */
struct connection *connections_find(const struct connections *connections, uint64_t key);

static inline void connection_advance(struct connection *connection, enum outcome outcome)
{
	connection->outcome = MAX(connection->outcome, outcome);
}

/* From the base transport header on. */
void decode_transport(struct connections *connections, const struct envelope *envelope,
		      struct bytes packet);
void decode_tcp(struct connections *connections, struct envelope *envelope, struct bytes segment);

/* Private data. Under the connection manager a request's starts with the addresses. */
void decode_request_data(struct connection *connection, struct bytes data);
void decode_reply_data(struct connection *connection, struct bytes data);
