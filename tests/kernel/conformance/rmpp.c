/* Messages of many segments, in both directions, and buffers too short for them. */
#include "tests/kernel/conformance/probe.h"

#include <errno.h>

enum { SEGMENT_BYTES = 200, SOME_BYTES = 1000, MANY_BYTES = 60000 };

static uint8_t pattern(int offset)
{
	return offset % 251;
}

/* Turns `out` into an RMPP message, and returns its length. */
static int fill(struct probe *probe, int data_bytes)
{
	probe->out.sa.rmpp_hdr.rmpp_version = UMAD_RMPP_VERSION;
	probe->out.sa.rmpp_hdr.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE;
	for (int i = 0; i < data_bytes; i++)
		probe->out.mad[SA_HEADER_BYTES + i] = pattern(i);
	return SA_HEADER_BYTES + data_bytes;
}

static void say_content(const struct probe *probe)
{
	const struct umad_rmpp_hdr *header = &probe->in.sa.rmpp_hdr;
	int same = 0;

	while (SA_HEADER_BYTES + same < probe->length &&
	       probe->in.mad[SA_HEADER_BYTES + same] == pattern(same))
		same++;
	say("  %d bytes as sent; type %u, flags 0x%x, segment %u, payload length %u", same,
	    header->rmpp_type, header->rmpp_rtime_flags & 7, be32toh(header->seg_num),
	    be32toh(header->paylen_newwin));
}

/* Leaves the response in `out`, and returns its length. */
static int ask_for_table(struct probe *probe, int data_bytes, int timeout_ms)
{
	make_request(probe, UMAD_CLASS_SUBN_ADM, UMAD_SA_METHOD_GET_TABLE, UMAD_SA_ATTR_NODE_REC);
	deliver_request(probe, timeout_ms);
	make_response(probe);
	return fill(probe, data_bytes);
}

static void send_table(struct probe *probe, int data_bytes, const char *what)
{
	send_from(probe, &probe->server, ask_for_table(probe, data_bytes, LONG_MS), 0, 3);
	observe(probe, &probe->client, LONG_MS, what);
	say_content(probe);
}

static void probe_long_request(struct probe *probe)
{
	make_request(probe, UMAD_CLASS_SUBN_ADM, UMAD_SA_METHOD_GET_MULTI,
		     UMAD_SA_ATTR_MULTI_PATH_REC);
	send_from(probe, &probe->client, fill(probe, SOME_BYTES), LONG_MS, 3);
	observe(probe, &probe->server, LONG_MS, "a request of five segments");
	say_content(probe);
	make_response(probe);
	send_from(probe, &probe->server, fill(probe, 2 * SOME_BYTES), 0, 3);
	observe(probe, &probe->client, LONG_MS, "its reply of ten");
	say_content(probe);
}

static void read_into(struct probe *probe, int room)
{
	int length = room, result = umad_recv(probe->client.fd, &probe->in, &length, LONG_MS);

	if (result < 0 && errno != ENOSPC)
		say("a buffer of %d bytes: %s", room, outcome(result));
	else
		say("a buffer of %d bytes: %s, length %d", room, outcome(result), length);
}

static void probe_short_buffers(struct probe *probe)
{
	send_from(probe, &probe->server, ask_for_table(probe, SOME_BYTES, LONG_MS), 0, 3);
	umad_poll(probe->client.fd, LONG_MS);
	make_directed(probe, UMAD_SM_ATTR_NODE_INFO, (struct directed_route){ 0 });
	send_from(probe, &probe->client, MAD_BYTES, LONG_MS, 0);
	read_into(probe, MAD_BYTES - 1);
	read_into(probe, MAD_BYTES);
	read_into(probe, SA_HEADER_BYTES + SOME_BYTES - 1);
	read_into(probe, SA_HEADER_BYTES + SOME_BYTES);
	read_into(probe, MAD_BYTES - 1);
	read_into(probe, MAD_BYTES);
}

/* With no agent left at the client, nothing acknowledges. */
static void probe_unacknowledged(struct probe *probe)
{
	int length = ask_for_table(probe, SOME_BYTES, LONG_MS);

	umad_unregister(probe->client.fd, probe->client.sa);
	send_from(probe, &probe->server, length, 0, 1);
	say("the same reply while it is under way: %s",
	    outcome(send_from(probe, &probe->server, length, 0, 1)));
	observe(probe, &probe->server, LONG_MS, "a reply that nobody acknowledges");
	observe(probe, &probe->client, SHORT_MS, "the request of an agent that was unregistered");
}

void probe_rmpp(struct probe *probe)
{
	send_table(probe, 0, "an empty table");
	send_table(probe, SEGMENT_BYTES, "a table of one full segment");
	send_table(probe, SEGMENT_BYTES + 1, "one byte more");
	send_table(probe, MANY_BYTES, "a table of many windows");
	probe_long_request(probe);
	probe_short_buffers(probe);
	probe_unacknowledged(probe);
}
