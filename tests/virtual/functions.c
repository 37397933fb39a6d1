#include "tests/virtual/functions.h"

#include <inttypes.h>

#define SA_WELL_KNOWN_GUID UINT64_C(0x0200000000000002)

enum { DATAGRAM_QP = 0x48 };

struct rig *virtual_rig(const char *topology, const char *yaml, uint64_t seed)
{
	struct rig *rig = rig_create(topology, seed);

	VEC_FOREACH (node, &rig->fabric->nodes)
		if (node->type == NODE_CA)
			rig_fault(rig, "profile 0x%016" PRIx64 " connectx-7", node->guid);
	rig_run(rig, 5 * SECONDS);
	rig_write_config(rig_add_manager(rig, "h0"), yaml);
	rig->first->options.state_dir = test_path("");
	return rig;
}

struct rig *virtual_up(const char *yaml)
{
	struct rig *rig = virtual_rig("fattree2 6", yaml, 0);

	rig_start(rig->first);
	rig_settle(rig);
	return rig;
}

void give(struct rig *rig, const char *host, unsigned index, uint64_t guid)
{
	rig_fault(rig, "vport %s %u 0x%" PRIx64, host, index, guid);
}

const char *standing_of(struct rig *rig, const char *host, unsigned index)
{
	static const char *const states[] = { "", "Down", "Init", "Armed", "Active" };
	static char text[1024];
	const struct sma_node *node = sim_node(rig->sim, rig_node(rig, host));
	const struct sma_vport *vport = sma_vport(node, 1, index);
	size_t used = snprintf(text, sizeof(text), "%s", vport ? states[vport->state] : "none");

	for (unsigned entry = 0; vport && entry < node->abilities.partition_cap; entry++)
		if (sma_vport_pkey(node, 1, index, entry))
			used += snprintf(text + used, sizeof(text) - used, " %x",
					 sma_vport_pkey(node, 1, index, entry));
	return text;
}

const char *guard_of(struct rig *rig, const char *host)
{
	const struct port *guard =
		port_peer(rig->fabric, fabric_port(rig->fabric, rig_port(rig, host)));
	char place[64];

	snprintf(place, sizeof(place), "0x%016" PRIx64 ":%u", port_node(rig->fabric, guard)->guid,
		 guard->number);
	return pkeys_of(rig, place);
}

static const struct sma_node *node_of(const struct guest *guest)
{
	return sim_node(guest->rig->sim, fabric_port(guest->rig->fabric, guest->port)->node);
}

static void send_packet(struct guest *guest, struct sim_packet packet, uint64_t to)
{
	packet.slid = sma_vport_lid(node_of(guest), 1, guest->vport);
	packet.has_grh = true;
	gid_write(packet.grh.sgid, (struct gid){ LINK_LOCAL_PREFIX, guest->guid });
	gid_write(packet.grh.dgid, (struct gid){ LINK_LOCAL_PREFIX, to });
	REQUIRE(!sim_send(guest->host, &packet), "cannot send");
}

static void send_to_sa(struct guest *guest, const uint8_t *mad, size_t length)
{
	int entry = sma_vport_match_pkey(node_of(guest), 1, guest->vport, 0xffff);

	send_packet(guest,
		    (struct sim_packet){
			    .dlid = sim_end_port(guest->rig->sim, guest->port)->sm_lid,
			    .pkey = sma_vport_pkey(node_of(guest), 1, guest->vport, MAX(entry, 0)),
			    .source_qp = 1,
			    .destination_qp = 1,
			    .qkey = QP1_QKEY,
			    .payload = mad,
			    .length = length,
		    },
		    SA_WELL_KNOWN_GUID);
}

static bool hear(void *context, const struct sim_packet *packet)
{
	struct guest *guest = context;

	guest->datagrams += packet->destination_qp > 1;
	if (packet->destination_qp != 1)
		return false;
	guest->last = *packet;
	memcpy(guest->mad, packet->payload, MIN(packet->length, sizeof(guest->mad)));
	if (mad_header_read(guest->mad).method != UMAD_METHOD_REPORT) {
		guest->answers++;
		return true;
	}
	guest->reports++;
	mad_make_response(guest->mad, 0);
	send_to_sa(guest, guest->mad, MAD_BYTES);
	return true;
}

struct guest *guest_start(struct rig *rig, const char *host, unsigned vport)
{
	static const struct sim_host_ops ops = { hear };
	struct guest *guest = NEW(struct guest);

	*guest = (struct guest){ rig, rig_port(rig, host), vport };
	guest->guid = sma_vport(node_of(guest), 1, vport)->guid;
	guest->host = sim_attach(rig->sim, guest->port, &ops, guest);
	sim_move_to_function(guest->host, vport);
	return guest;
}

void guest_stop(struct guest *guest)
{
	sim_detach(guest->host);
	free(guest);
}

void guest_send_request(struct guest *guest, struct request request)
{
	uint8_t mad[sizeof(guest->mad)];

	send_to_sa(guest, mad, request_write(&request, mad));
}

struct reply guest_ask(struct guest *guest, struct request request)
{
	unsigned before = guest->answers;

	guest_send_request(guest, request);
	rig_run(guest->rig, 5 * MILLISECONDS);
	if (guest->answers == before)
		return (struct reply){ RIG_SILENCE };

	struct reply reply = {
		.status = mad_header_read(guest->mad).status,
		.stride = get_be16(guest->mad + offsetof(struct umad_sa_packet, attr_offset)) * 8,
		.mad = guest->mad,
		.length = guest->last.length,
	};
	if (!reply.status)
		reply.count = request.method == UMAD_SA_METHOD_GET_TABLE
				      ? (reply.length - SA_HEADER) / reply.stride
				      : 1;
	return reply;
}

struct reply guest_ask_path(struct guest *guest, uint64_t source, uint64_t destination)
{
	ib_path_rec_t asked = { 0 };

	gid_write(&asked.sgid, (struct gid){ LINK_LOCAL_PREFIX, source });
	gid_write(&asked.dgid, (struct gid){ LINK_LOCAL_PREFIX, destination });
	return guest_ask(guest,
			 (struct request){ UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC,
					   be64toh(IB_PR_COMPMASK_SGID | IB_PR_COMPMASK_DGID),
					   RECORD(asked) });
}

struct reply guest_join(struct guest *guest, const char *mgid, uint16_t pkey)
{
	ib_member_rec_t asked = member_request(guest->rig, "h0", mgid, FULL);

	asked.pkey = htobe16(pkey);
	gid_write(&asked.port_gid, (struct gid){ LINK_LOCAL_PREFIX, guest->guid });
	return guest_ask(guest, (struct request){ UMAD_METHOD_SET, UMAD_SA_ATTR_MCMEMBER_REC,
						  MASK_CREATE, RECORD(asked) });
}

bool guest_reaches(struct guest *from, struct guest *to, uint16_t pkey, uint16_t mlid)
{
	static const uint8_t payload[4];
	unsigned before = to->datagrams;

	send_packet(from,
		    (struct sim_packet){
			    .dlid = mlid ? mlid : sma_vport_lid(node_of(to), 1, to->vport),
			    .pkey = pkey,
			    .source_qp = DATAGRAM_QP,
			    .destination_qp = mlid ? SIM_MULTICAST_QP : DATAGRAM_QP,
			    .payload = payload,
			    .length = sizeof(payload),
		    },
		    to->guid);
	rig_run(from->rig, 1 * MILLISECONDS);
	return to->datagrams > before;
}
