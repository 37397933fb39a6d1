/* iWARP opens a TCP connection with one MPA frame each way (RFC 5044, RFC 6581). A frame may be
 * spread over several segments, of which the first holds at least its key. */
#include "connections/decode.h"
#include "policy/services.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

enum {
	KEY_BYTES = 16,
	FLAGS = 16,
	REVISION = 17,
	DATA_LENGTH = 18,
	HEADER_BYTES = 20,
	MAX_DATA_BYTES = 512,
	DEPTHS_BYTES = 4, /* at the start of the private data, under FLAG_ENHANCED */

	FLAG_MARKERS = 0x80,
	FLAG_CRC = 0x40,
	FLAG_REJECTED = 0x20,
	FLAG_ENHANCED = 0x10,
};

static const char request_key[] = "MPA ID Req Frame", reply_key[] = "MPA ID Rep Frame";

struct mpa_frame {
	uint32_t sequence; /* of its first byte */
	size_t length;
	uint8_t bytes[HEADER_BYTES + MAX_DATA_BYTES];
};

static uint64_t key_of(const struct envelope *envelope, const struct endpoint *from,
		       const struct endpoint *to)
{
	return hash_mix(endpoint_key(envelope, from)) + endpoint_key(envelope, to);
}

static bool starts_with(struct bytes bytes, const char *key)
{
	return bytes.length >= KEY_BYTES && !memcmp(bytes.at, key, KEY_BYTES);
}

static bool is_complete(struct bytes frame)
{
	return frame.length >= HEADER_BYTES &&
	       frame.length - HEADER_BYTES >= MIN(get_be16(frame.at + DATA_LENGTH), MAX_DATA_BYTES);
}

static struct bytes private_data(struct bytes frame)
{
	struct bytes data =
		bytes_first(bytes_after(frame, HEADER_BYTES), get_be16(frame.at + DATA_LENGTH));
	bool enhanced = frame.at[REVISION] >= 2 && frame.at[FLAGS] & FLAG_ENHANCED;

	return bytes_after(data, enhanced ? DEPTHS_BYTES : 0);
}

static void on_request(struct connections *connections, const struct envelope *envelope,
		       struct bytes frame, uint32_t sequence)
{
	struct connection *connection = connections_open(
		connections, envelope, key_of(envelope, &envelope->source, &envelope->destination),
		sequence);

	if (!connection)
		return;
	connection->service_id = service_id_of(SERVICE_SPACE_TCP, envelope->destination.port);
	connection->mpa.revision = frame.at[REVISION];
	connection->mpa.markers = frame.at[FLAGS] & FLAG_MARKERS;
	connection->mpa.crc = frame.at[FLAGS] & FLAG_CRC;
	decode_request_data(connection, private_data(frame));
}

static void on_frame(struct connections *connections, const struct envelope *envelope,
		     struct bytes frame, uint32_t sequence)
{
	if (starts_with(frame, request_key)) {
		on_request(connections, envelope, frame, sequence);
		return;
	}

	struct connection *connection = connections_find(
		connections, key_of(envelope, &envelope->destination, &envelope->source));
	if (!connection)
		return;
	decode_reply_data(connection, private_data(frame));
	connection_advance(connection, frame.at[FLAGS] & FLAG_REJECTED ? OUTCOME_REJECTED
								       : OUTCOME_ESTABLISHED);
}

/* A frame counts as cut short until its last byte has come. */
static struct mpa_frame *begin_frame(struct connections *connections, uint64_t key,
				     uint32_t sequence)
{
	struct mpa_frame *frame = NEW(struct mpa_frame);

	frame->sequence = sequence;
	map_put(&connections->frame_by_key, key, connections->frames.count);
	VEC_PUSH(&connections->frames, frame);
	connections->cut_short++;
	connections->full |= connections->frames.count > 2 * MAX_CONNECTIONS;
	return frame;
}

static void on_payload(struct connections *connections, const struct envelope *envelope,
		       struct bytes payload, uint32_t sequence)
{
	uint64_t key = key_of(envelope, &envelope->source, &envelope->destination);
	uint32_t index = map_get(&connections->frame_by_key, key);
	struct mpa_frame *frame = index == NO_INDEX ? NULL : connections->frames.items[index];

	if ((starts_with(payload, request_key) || starts_with(payload, reply_key)) &&
	    (!frame || frame->sequence != sequence)) {
		if (is_complete(payload)) {
			on_frame(connections, envelope, payload, sequence);
			return;
		}
		frame = begin_frame(connections, key, sequence);
	}

	uint32_t offset = frame ? sequence - frame->sequence : 0;
	if (!frame || offset > frame->length)
		return;
	payload = bytes_first(payload, sizeof(frame->bytes) - offset);
	memcpy(frame->bytes + offset, payload.at, payload.length);
	frame->length = MAX(frame->length, offset + payload.length);

	struct bytes gathered = { frame->bytes, frame->length };
	if (is_complete(gathered)) {
		connections->cut_short--;
		map_remove(&connections->frame_by_key, key);
		on_frame(connections, envelope, gathered, frame->sequence);
	}
}

static void on_close(struct connections *connections, const struct envelope *envelope)
{
	struct connection *answered = connections_find(
		connections, key_of(envelope, &envelope->destination, &envelope->source));
	struct connection *own = connections_find(
		connections, key_of(envelope, &envelope->source, &envelope->destination));
	struct connection *either = answered ? answered : own;

	if (either && either->outcome == OUTCOME_ESTABLISHED)
		either->outcome = OUTCOME_CLOSED;
}

void decode_tcp(struct connections *connections, struct envelope *envelope, struct bytes segment)
{
	struct tcphdr tcp;

	if (segment.length < sizeof(tcp))
		return;
	memcpy(&tcp, segment.at, sizeof(tcp));
	envelope->source.port = ntohs(tcp.th_sport);
	envelope->destination.port = ntohs(tcp.th_dport);
	on_payload(connections, envelope, bytes_after(segment, 4 * tcp.th_off), ntohl(tcp.th_seq));
	if (tcp.th_flags & (TH_FIN | TH_RST))
		on_close(connections, envelope);
}
