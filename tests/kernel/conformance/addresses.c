/* What a MAD's address carries: LIDs, SL, keys and the GRH. */
#include "tests/kernel/conformance/probe.h"

#include <string.h>

enum { SECOND_PARTITION = 1, EMPTY_PKEY_ENTRY = 9 };

static const uint64_t sa_guid = 0x0200000000000002;

static void make_get(struct probe *probe)
{
	make_request(probe, UMAD_CLASS_SUBN_ADM, UMAD_METHOD_GET, UMAD_SA_ATTR_NODE_REC);
}

static void say_address(const struct probe *probe, const struct side *sender, const char *what)
{
	const ib_mad_addr_t *address = &probe->in.umad.addr;

	say("%s: sender's LID + %d, path bits %u, QP %u, Q_Key 0x%x, SL %u, P_Key index %u, GRH %u",
	    what, be16toh(address->lid) - sender->lid, address->path_bits, be32toh(address->qpn),
	    be32toh(address->qkey), address->sl, address->pkey_index, address->grh_present);
	if (address->grh_present)
		say("  %s GID, index %u, hop limit %u, class %u, flow 0x%x",
		    memcmp(address->gid, sender->gid, sizeof(sender->gid)) != 0 ? "another"
										: "sender's",
		    address->gid_index, address->hop_limit, address->traffic_class,
		    be32toh(address->flow_label));
}

/* The reply goes to the request's address as it came. */
static void round_trip(struct probe *probe, const char *what)
{
	deliver_request(probe, LONG_MS);
	say_address(probe, &probe->client, what);
	make_response(probe);
	send_from(probe, &probe->server, MAD_BYTES, 0, 0);
	if (receive_at(probe, &probe->client, LONG_MS) && !umad_status(&probe->in))
		say_address(probe, &probe->server, "its reply");
	else
		say("its reply: lost");
}

static void add_grh(struct probe *probe, const struct side *to)
{
	ib_mad_addr_t *address = &probe->out.umad.addr;

	address->grh_present = 1;
	address->hop_limit = 3;
	address->traffic_class = 0x20;
	address->flow_label = htobe32(0x12345);
	memcpy(address->gid, to->gid, sizeof(to->gid));
}

/* The wrong reply is followed by the right one, and the status tells which was taken. */
static void mismatch_grh(struct probe *probe, bool in_request, const char *what)
{
	make_get(probe);
	if (in_request)
		add_grh(probe, &probe->server);
	deliver_request(probe, LONG_MS);
	make_response(probe);
	add_grh(probe, &probe->client);
	for (int right = 0; right <= 1; right++) {
		probe->out.umad.addr.grh_present = right == in_request;
		probe->out.smp.status = htobe16(right ? 0 : UMAD_STATUS_BUSY);
		send_from(probe, &probe->server, MAD_BYTES, 0, 0);
		if (receive_at(probe, &probe->client, right ? LONG_MS : SHORT_MS))
			break;
	}
	say("%s: %s", what, probe->in.smp.status ? "taken" : "dropped");
}

static void probe_grh(struct probe *probe)
{
	make_get(probe);
	add_grh(probe, &probe->server);
	round_trip(probe, "a request with a GRH");

	make_get(probe);
	add_grh(probe, &probe->server);
	probe->out.umad.addr.ib_gid.global.interface_id = htobe64(sa_guid);
	round_trip(probe, "a request to the SA's well-known GID");

	mismatch_grh(probe, true, "a reply without its request's GRH");
	mismatch_grh(probe, false, "a reply with a GRH that its request lacked");

	make_get(probe);
	add_grh(probe, &probe->server);
	probe->out.umad.addr.gid_index = UINT8_MAX;
	say("a GID index past the table: %s",
	    outcome(send_from(probe, &probe->client, MAD_BYTES, 0, 0)));
}

void probe_addresses(struct probe *probe)
{
	make_get(probe);
	umad_set_addr(&probe->out, probe->server.lid, 1, 5, 0x1234);
	round_trip(probe, "a request on SL 5 with a wrong Q_Key");

	make_get(probe);
	probe->out.umad.addr.lid = htobe16(probe->server.lid + 1);
	probe->out.umad.addr.path_bits = 1;
	round_trip(probe, "a request between second LIDs");

	make_get(probe);
	umad_set_pkey(&probe->out, SECOND_PARTITION);
	round_trip(probe, "a request in the second partition");

	make_get(probe);
	umad_set_pkey(&probe->out, EMPTY_PKEY_ENTRY);
	send_from(probe, &probe->client, MAD_BYTES, SHORT_MS, 0);
	observe(probe, &probe->client, LONG_MS, "a request with an empty P_Key");
	observe(probe, &probe->server, SHORT_MS, "and at the server");

	probe_grh(probe);
}
