#include "connections/decode.h"

uint64_t endpoint_key(const struct envelope *envelope, const struct endpoint *endpoint)
{
	if (envelope->framing == FRAMING_INFINIBAND)
		return hash_mix(endpoint->lid);
	if (envelope->framing == FRAMING_ROCE_V1)
		return hash_bytes(endpoint->gid, GID_BYTES);
	return hash_mix(hash_bytes(endpoint->ip, GID_BYTES) + endpoint->port);
}

struct connection *connections_find(const struct connections *connections, uint64_t key)
{
	uint32_t index = map_get(&connections->by_key, key);

	return index == NO_INDEX ? NULL : &connections->list.items[index];
}

struct connection *connections_open(struct connections *connections,
				    const struct envelope *envelope, uint64_t key,
				    uint64_t fingerprint)
{
	struct connection *earlier = connections_find(connections, key);
	struct connection fresh = { connections->packets,
				    .requests = 1,
				    .fingerprint = fingerprint,
				    .framing = envelope->framing,
				    .source = envelope->source,
				    .destination = envelope->destination,
				    .ip_version = envelope->ip_version,
				    .traffic_class = envelope->traffic_class,
				    .sl = envelope->sl };

	if (earlier && earlier->fingerprint == fingerprint) {
		earlier->requests++;
		return NULL;
	}
	if (connections->list.count == MAX_CONNECTIONS) {
		connections->full = true;
		return NULL;
	}
	map_put(&connections->by_key, key, connections->list.count);
	VEC_PUSH(&connections->list, fresh);
	return &connections->list.items[connections->list.count - 1];
}

void connections_free(struct connections *connections)
{
	VEC_FOREACH (frame, &connections->frames)
		free(*frame);
	VEC_FREE(&connections->frames);
	VEC_FREE(&connections->list);
	map_free(&connections->by_key);
	map_free(&connections->frame_by_key);
}
