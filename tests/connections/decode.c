/* tests/system/connections.sh holds the decoder against tshark. These cover what tshark does not
 * decode, and damaged frames. */
#include "base/bytes.h"
#include "base/random.h"
#include "connections/connections.h"
#include "tests/support/test.h"

#include <pcap/dlt.h>

#define DATA(text) text, sizeof(text) - 1
#define REQUEST "MPA ID Req Frame"
#define REPLY "MPA ID Rep Frame"
#define RPC_MAGIC "\xf6\xab\x0e\x18"

enum { NFS_PORT = 20049, CLIENT_PORT = 700, HEADERS = 40, MAX_FRAME = 400 };

/* IPv4 and TCP between 10.0.0.1 and the NFS port of 10.0.0.2. Returns the length. */
static size_t make_segment(uint8_t *frame, bool to_server, uint32_t sequence, const char *payload,
			   size_t length)
{
	memset(frame, 0, HEADERS);
	frame[0] = 0x45;
	put_be16(frame + 2, HEADERS + length);
	frame[9] = 6;
	put_be32(frame + 12, 0x0a000002 - to_server);
	put_be32(frame + 16, 0x0a000001 + to_server);
	put_be16(frame + 20, to_server ? CLIENT_PORT : NFS_PORT);
	put_be16(frame + 22, to_server ? NFS_PORT : CLIENT_PORT);
	put_be32(frame + 24, sequence);
	frame[32] = 0x50;
	memcpy(frame + HEADERS, payload, length);
	return HEADERS + length;
}

static void send_segment(struct connections *connections, bool to_server, uint32_t sequence,
			 const char *payload, size_t length)
{
	uint8_t frame[MAX_FRAME];

	connections_add_frame(connections, DLT_RAW, frame,
			      make_segment(frame, to_server, sequence, payload, length));
}

/* Frees the connections. */
static void require_rpc(struct connections *connections, int call, int reply, bool invalidation)
{
	ck_assert_uint_eq(connections->list.count, 1);
	ck_assert_uint_eq(connections->cut_short, 0);

	json_t *object = connection_to_json(connections->list.items),
	       *rpc = json_object_get(object, "rpc");
	ck_assert_int_eq(json_get_integer(rpc, "inline_call_bytes"), call);
	ck_assert_int_eq(json_get_integer(rpc, "inline_reply_bytes"), reply);
	ck_assert_int_eq(json_get_flag(rpc, "remote_invalidation"), invalidation);
	json_decref(object);
	connections_free(connections);
}

TEST(each_direction_gets_the_smaller_inline_size)
{
	struct connections connections = { 0 };

	send_segment(&connections, true, 1, DATA(REQUEST "\x40\1\0\x08" RPC_MAGIC "\1\1\xff\3"));
	send_segment(&connections, false, 1,
		     DATA(REPLY "\x40\1\0\x0b"
				"odd" RPC_MAGIC "\1\1\7\x0f"));
	require_rpc(&connections, 16384, 4096, true);
}

TEST_SEEDS(the_defaults_hold_without_a_whole_message_of_a_known_version, 3)
{
	struct connections connections = { 0 };

	send_segment(&connections, true, 1, DATA(REQUEST "\x40\1\0\x08" RPC_MAGIC "\1\1\3\3"));
	if (seed == 0)
		send_segment(&connections, false, 1, DATA(REPLY "\x40\1\0\0"));
	else if (seed == 1)
		send_segment(&connections, false, 1,
			     DATA(REPLY "\x40\1\0\x08" RPC_MAGIC "\2\1\3\3"));
	else
		send_segment(&connections, false, 1,
			     DATA(REPLY "\x40\1\0\x07" RPC_MAGIC "\1\1\3\3"));
	require_rpc(&connections, 1024, 1024, false);
}

TEST(a_frame_may_be_split_and_sent_again)
{
	struct connections connections = { 0 };

	for (int copy = 0; copy < 2; copy++)
		send_segment(&connections, true, UINT32_MAX - 4, DATA(REQUEST "\x50\2\0\x0c"));
	ck_assert_uint_eq(connections.cut_short, 1);
	send_segment(&connections, true, 15, DATA("\0\1\0\1" RPC_MAGIC "\1\0\3\3"));
	send_segment(&connections, false, 1, DATA(REPLY "\x40\1\0\x08" RPC_MAGIC "\1\1\3\3"));
	require_rpc(&connections, 4096, 4096, false);
}

/* A connection request on InfiniBand, with an RDMA IP header. */
static size_t make_request(uint8_t *frame)
{
	enum { MAD = 8 + 12 + 8, MESSAGE = MAD + 24 };

	memset(frame, 0, MAX_FRAME);
	frame[1] = 2;
	frame[8] = 0x64;
	frame[15] = 1;
	frame[MAD + 1] = 7;
	put_be16(frame + MAD + 16, 0x10);
	put_be64(frame + MESSAGE + 8, 0x01060000 + NFS_PORT);
	frame[MESSAGE + 141] = 0x40;
	return MAD + 256;
}

/* Each frame is allocated at its exact size, so that the sanitizer sees a read past its end. */
TEST_SEEDS(damaged_frames_are_survived, 4)
{
	static const int links[] = { DLT_ERF, DLT_EN10MB, DLT_LINUX_SLL, DLT_LINUX_SLL2, DLT_NULL };
	struct connections connections = { 0 };
	struct random random = { seed };
	uint8_t frame[MAX_FRAME];

	for (uint32_t round = 0; round < 5000; round++) {
		size_t length =
			seed % 2 ? make_request(frame)
				 : make_segment(frame, true, round,
						DATA(REQUEST "\x40\1\0\x08" RPC_MAGIC "\1\1\3\3"));
		int link = seed % 2 ? DLT_INFINIBAND : DLT_RAW;

		for (uint32_t changes = random_below(&random, 8); changes; changes--)
			frame[random_below(&random, length)] = random_next(&random);
		if (random_below(&random, 2))
			length = random_below(&random, length);
		if (!random_below(&random, 8))
			link = links[random_below(&random, ARRAY_LENGTH(links))];

		uint8_t *exact = xmemdup(frame, length);
		connections_add_frame(&connections, link, exact, length);
		free(exact);
	}
	ck_assert_uint_gt(connections.list.count, 100);
	ck_assert_uint_gt(connections.cut_short, 0);
	VEC_FOREACH (connection, &connections.list) {
		json_t *object = connection_to_json(connection);

		REQUIRE(json_object_get(object, "outcome"), "packet %d", (int)connection->packet);
		json_decref(object);
	}
	connections_free(&connections);
}
