/* TIDs, timeouts, retries, and what a send refuses. */
#include "tests/kernel/conformance/probe.h"

static void make_get(struct probe *probe)
{
	make_request(probe, UMAD_CLASS_SUBN_ADM, UMAD_METHOD_GET, UMAD_SA_ATTR_NODE_REC);
}

static uint64_t tid_of(const struct message *message)
{
	return mad_header_read(message->mad).tid;
}

static const char *kept(uint64_t a, uint64_t b)
{
	return a == b ? "kept" : "changed";
}

static void answer(struct probe *probe, int wait_ms, const char *what)
{
	send_from(probe, &probe->server, MAD_BYTES, 0, 0);
	observe(probe, &probe->client, wait_ms, what);
}

static void probe_tids(struct probe *probe)
{
	make_get(probe);
	deliver_request(probe, LONG_MS);

	uint64_t sent = tid_of(&probe->out), seen = tid_of(&probe->in);
	say("a request's TID: upper half %s, lower half %s", kept(sent >> 32, seen >> 32),
	    kept((uint32_t)sent, (uint32_t)seen));
	say("the same TID while it is pending: %s",
	    outcome(send_from(probe, &probe->client, MAD_BYTES, LONG_MS, 0)));
	make_response(probe);
	probe->out.smp.tid = htobe64((uint32_t)seen);
	answer(probe, SHORT_MS, "an answer without the upper half");
	probe->out.smp.tid = htobe64(seen);
	answer(probe, LONG_MS, "an answer with all of it");
	say("the answer's TID: %s", kept(seen, tid_of(&probe->in)));
	answer(probe, SHORT_MS, "that answer again");
}

static void probe_expiry(struct probe *probe)
{
	static struct message late;
	unsigned copies = 1, written = 0;

	make_get(probe);
	send_from(probe, &probe->client, MAD_BYTES, SHORT_MS, 2);
	observe(probe, &probe->client, LONG_MS, "a request that is never answered");
	for (unsigned i = 0; i < MAD_BYTES; i++)
		written = probe->in.mad[i] == UNTOUCHED ? written : i + 1;
	say("of it come back: %u bytes, lower TID %s", written,
	    kept(probe->next_tid, (uint32_t)tid_of(&probe->in)));

	receive_at(probe, &probe->server, LONG_MS);
	make_response(probe);
	late = probe->out;
	while (receive_at(probe, &probe->server, SHORT_MS))
		copies += tid_of(&probe->in) == tid_of(&late);
	say("copies with its TID, after 2 retries: %u", copies);
	answer(probe, SHORT_MS, "an answer after the timeout");
}

void probe_transactions(struct probe *probe)
{
	probe_tids(probe);
	probe_expiry(probe);

	make_get(probe);
	deliver_request(probe, 0);
	make_response(probe);
	answer(probe, SHORT_MS, "the answer to a request without a timeout");

	make_get(probe);
	deliver_request(probe, LONG_MS);
	make_response(probe);
	send_from(probe, &probe->server, MAD_BYTES, SHORT_MS, 1);
	observe(probe, &probe->client, LONG_MS, "an answer with a timeout");
	observe(probe, &probe->server, LONG_MS, "and at its sender");

	make_get(probe);
	say("257 bytes without RMPP: %s",
	    outcome(send_from(probe, &probe->client, MAD_BYTES + 1, 0, 0)));
	say("less than a header: %s",
	    outcome(send_from(probe, &probe->client, MAD_HEADER_BYTES, 0, 0)));
	say("an unknown agent: %s",
	    outcome(umad_send(probe->client.fd, 9, &probe->out, MAD_BYTES, 0, 0)));
	send_from(probe, &probe->client, SA_HEADER_BYTES, 0, 0);
	observe(probe, &probe->server, LONG_MS, "a request of 56 bytes");
}

static void follow(struct probe *probe, struct directed_route route, int timeout_ms, int wait_ms,
		   const char *what)
{
	make_directed(probe, UMAD_SM_ATTR_NODE_INFO, route);

	int result = send_from(probe, &probe->client, MAD_BYTES, timeout_ms, 0);
	if (result < 0)
		say("%s: %s", what, outcome(result));
	else
		observe(probe, &probe->client, wait_ms, what);
}

static void say_route(const struct probe *probe, const char *what)
{
	const struct umad_smp *smp = &probe->in.smp;

	say("%s: pointer %u, count %u, return path %u %u, from LID 0x%x", what, smp->hop_ptr,
	    smp->hop_cnt, smp->return_path[1], smp->return_path[2],
	    be16toh(probe->in.umad.addr.lid));
}

void probe_directed_routes(struct probe *probe)
{
	struct directed_route here = { 0 }, to_switch = { 1, { CLIENT_PORT } };
	struct directed_route to_server = { 2, { CLIENT_PORT, SERVER_PORT } };
	struct directed_route beyond = { 3, { CLIENT_PORT, SERVER_PORT, CLIENT_PORT } };

	follow(probe, here, LONG_MS, LONG_MS, "no hops");
	say_route(probe, "its route");
	follow(probe, to_switch, LONG_MS, LONG_MS, "one hop");
	follow(probe, to_server, LONG_MS, LONG_MS, "two hops");
	say_route(probe, "their route");
	follow(probe, here, 0, LONG_MS, "no hops and no timeout");
	follow(probe, to_switch, 0, SHORT_MS, "one hop and no timeout");
	follow(probe, beyond, SHORT_MS, LONG_MS, "a route through an adapter");
	follow(probe, (struct directed_route){ 1, { SERVER_PORT } }, SHORT_MS, LONG_MS,
	       "a first hop by the other port");
	make_directed(probe, UMAD_SM_ATTR_NODE_INFO, to_switch);
	probe->out.smp.hop_cnt = SMP_MAX_HOPS + 1;
	say("64 hops: %s", outcome(send_from(probe, &probe->client, MAD_BYTES, SHORT_MS, 0)));

	make_directed(probe, UMAD_SM_ATTR_SM_INFO, to_server);
	deliver_request(probe, LONG_MS);
	say_route(probe, "SMInfo at the manager");
	make_response(probe);
	answer(probe, LONG_MS, "its answer");
}
