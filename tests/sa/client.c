#include "tests/sa/client.h"

#include "tests/conf/support.h"

enum { LONGEST_REQUEST = 4096, DEFAULT_PKEY = 0xffff };

struct rig *rig_up_with(const char *topology, const char *yaml)
{
	struct rig *rig = rig_create(topology, 0);

	rig_write_config(rig_add_manager(rig, NULL), yaml);
	rig_start(rig->first);
	rig_wait_up(rig->first);
	return rig;
}

void reconfigure(struct rig *rig, const char *yaml)
{
	struct policy *policy = must_load(yaml);

	manager_set_policy(rig->manager, policy);
	policy_release(policy);
	rig_settle(rig);
}

size_t request_write(const struct request *request, uint8_t *mad)
{
	static uint64_t last_tid;
	struct umad_sa_packet packet = { .comp_mask = htobe64(request->mask) };
	size_t length = MAX(SA_HEADER + request->size, MAD_BYTES);

	if (length > MAD_BYTES)
		packet.rmpp_hdr =
			(struct umad_rmpp_hdr){ UMAD_RMPP_VERSION, 1, UMAD_RMPP_FLAG_ACTIVE };
	put_be64(packet.sm_key, request->key);
	memcpy(mad, &packet, sizeof(packet));
	mad_header_write(mad, &(struct mad_header){
				      .class = UMAD_CLASS_SUBN_ADM,
				      .class_version = UMAD_SA_CLASS_VERSION,
				      .method = request->method,
				      .tid = request->tid ? request->tid : ++last_tid,
				      .attribute = request->attribute,
				      .modifier = request->modifier,
			      });
	if (request->size)
		memcpy(mad + SA_HEADER, request->record, request->size);
	return length;
}

struct reply ask_bytes(struct rig *rig, const char *host, const uint8_t *mad, size_t length)
{
	static struct rig_answer *answer;

	free(answer);
	answer = rig_ask(rig, rig_port(rig, host), NULL, mad, length);
	if (!answer)
		return (struct reply){ RIG_SILENCE };

	const uint8_t *bytes = answer->bytes;
	struct reply reply = {
		.status = answer->header.status,
		.stride = get_be16(bytes + offsetof(struct umad_sa_packet, attr_offset)) * 8,
		.mad = bytes,
		.length = answer->length,
	};
	bool is_table = bytes[offsetof(struct umad_sa_packet, rmpp_hdr.rmpp_rtime_flags)] &
			UMAD_RMPP_FLAG_ACTIVE;

	if (!reply.status)
		reply.count = is_table ? (reply.length - SA_HEADER) / reply.stride : 1;
	return reply;
}

struct reply ask(struct rig *rig, const char *host, struct request request)
{
	uint8_t mad[LONGEST_REQUEST];

	return ask_bytes(rig, host, mad, request_write(&request, mad));
}

struct reply ask_all(struct rig *rig, const char *host, uint16_t attribute, uint64_t key)
{
	return ask(rig, host, (struct request){ UMAD_SA_METHOD_GET_TABLE, attribute, .key = key });
}

const void *record_at(struct reply reply, size_t index)
{
	REQUIRE(index < reply.count, "no record %zu among %zu; the status is 0x%x", index,
		reply.count, reply.status);
	return reply.mad + SA_HEADER + index * reply.stride;
}

uint64_t guid_of(const struct rig *rig, const char *host)
{
	return sim_end_port(rig->sim, rig_port(rig, host))->guid;
}

ib_gid_t gid_of(const struct rig *rig, const char *host)
{
	ib_gid_t gid;

	gid_write(&gid, (struct gid){ LINK_LOCAL_PREFIX, guid_of(rig, host) });
	return gid;
}

ib_gid_t gid_from(const char *text)
{
	struct gid parsed;
	ib_gid_t gid;

	REQUIRE(gid_parse(text, &parsed), "%s is no GID", text);
	gid_write(&gid, parsed);
	return gid;
}

const char *host_name(unsigned number)
{
	static char names[8][16];
	static unsigned turn;
	char *name = names[turn++ % ARRAY_LENGTH(names)];

	snprintf(name, sizeof(*names), "h%u", number);
	return name;
}

ib_path_rec_t path_request(const struct rig *rig, const char *from, const char *to, uint16_t pkey)
{
	return (ib_path_rec_t){
		.sgid = gid_of(rig, from),
		.dgid = gid_of(rig, to),
		.num_path = 1,
		.pkey = htobe16(pkey),
	};
}

struct reply ask_path(struct rig *rig, const char *host, const ib_path_rec_t *record, uint64_t mask)
{
	return ask(
		rig, host,
		(struct request){ UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC, mask, RECORD(*record) });
}

ib_member_rec_t member_request(const struct rig *rig, const char *host, const char *mgid,
			       uint8_t state)
{
	return (ib_member_rec_t){
		.mgid = gid_from(mgid),
		.port_gid = gid_of(rig, host),
		.qkey = htobe32(IPOIB_QKEY),
		.mtu = 0x80 | MTU_2048,
		.pkey = htobe16(DEFAULT_PKEY),
		.rate = 0x80 | IB_PATH_RECORD_RATE_10_GBS,
		.scope_state = state,
	};
}

struct reply ask_member(struct rig *rig, const char *host, uint8_t method,
			const ib_member_rec_t *record, uint64_t mask)
{
	return ask(rig, host,
		   (struct request){ method, UMAD_SA_ATTR_MCMEMBER_REC, mask, RECORD(*record) });
}

uint16_t join(struct rig *rig, const char *host, const char *mgid, uint8_t state)
{
	ib_member_rec_t asked = member_request(rig, host, mgid, state);
	const ib_member_rec_t *got =
		record_at(ask_member(rig, host, UMAD_METHOD_SET, &asked, MASK_CREATE), 0);

	return be16toh(got->mlid);
}

void leave(struct rig *rig, const char *host, const char *mgid, uint8_t state)
{
	ib_member_rec_t asked = member_request(rig, host, mgid, state);

	REQUIRE_STATUS(ask_member(rig, host, UMAD_SA_METHOD_DELETE, &asked, MASK_LEAVE), 0);
}

json_int_t sa_count(struct rig *rig, const char *name)
{
	const json_t *count = json_object_get(
		json_object_get(rig_command(rig_master(rig), "status", NULL), "sa"), name);

	REQUIRE(json_is_integer(count), "the status has no sa.%s", name);
	return json_integer_value(count);
}

static void send_packet(struct listener *listener, struct sim_packet packet)
{
	packet.slid = sim_end_port(listener->rig->sim, listener->port)->lid;
	packet.pkey = sma_pkey(sim_node(listener->rig->sim,
					fabric_port(listener->rig->fabric, listener->port)->node),
			       fabric_port(listener->rig->fabric, listener->port)->number, 0);
	packet.source_qp = listener->qpn;
	REQUIRE(!sim_send(listener->host, &packet), "cannot send");
}

static void send_to_sa(struct listener *listener, const uint8_t *mad, size_t length)
{
	send_packet(listener,
		    (struct sim_packet){
			    .dlid = sim_end_port(listener->rig->sim, listener->port)->sm_lid,
			    .destination_qp = 1,
			    .qkey = QP1_QKEY,
			    .payload = mad,
			    .length = length,
		    });
}

static bool hear(void *context, const struct sim_packet *packet)
{
	struct listener *listener = context;
	struct heard heard = { clock_now(&listener->rig->clock), packet->length };

	listener->datagrams += packet->destination_qp == SIM_MULTICAST_QP;
	if (packet->destination_qp != listener->qpn)
		return false;
	memcpy(heard.mad, packet->payload, MIN(packet->length, MAD_BYTES));
	VEC_PUSH(&listener->heard, heard);
	if (mad_header_read(heard.mad).method == UMAD_METHOD_REPORT && !listener->ignores_reports) {
		mad_make_response(heard.mad, 0);
		send_to_sa(listener, heard.mad, MAD_BYTES);
	}
	return true;
}

struct listener *listen_on(struct rig *rig, const char *host, uint32_t qpn)
{
	static const struct sim_host_ops ops = { hear };
	struct listener *listener = NEW(struct listener);

	*listener = (struct listener){ rig, rig_port(rig, host), qpn };
	listener->host = sim_attach(rig->sim, listener->port, &ops, listener);
	return listener;
}

void listener_close(struct listener *listener)
{
	sim_detach(listener->host);
	VEC_FREE(&listener->heard);
	free(listener);
}

void listener_ask(struct listener *listener, struct request request)
{
	uint8_t mad[LONGEST_REQUEST];

	send_to_sa(listener, mad, request_write(&request, mad));
}

void listener_multicast(struct listener *listener, uint16_t mlid)
{
	static const uint8_t payload[4];

	send_packet(listener, (struct sim_packet){
				      .dlid = mlid,
				      .has_grh = true,
				      .destination_qp = SIM_MULTICAST_QP,
				      .qkey = IPOIB_QKEY,
				      .payload = payload,
				      .length = sizeof(payload),
			      });
}
