#include "sa/layout.h"
#include "tests/sa/client.h"

#include <sys/stat.h>

enum { KEY = 1, CAP_DEVICE_MANAGEMENT = 1 << 19 };

static struct reply ask_by_lid(struct rig *rig, uint8_t method, uint16_t attribute,
			       const char *place, uint64_t key)
{
	ib_net16_t lid = htobe16(rig_lid(rig, place));

	return ask(rig, "h1", (struct request){ method, attribute, 1, RECORD(lid), .key = key });
}

static struct reply table_of(struct rig *rig, uint16_t attribute, const char *place)
{
	return ask_by_lid(rig, UMAD_SA_METHOD_GET_TABLE, attribute, place, KEY);
}

TEST(the_fields_of_each_layout_fill_its_record)
{
	const struct layout *layouts[] = {
		&node_layout,	   &port_info_layout, &switch_info_layout, &link_layout,
		&sm_info_layout,   &guid_info_layout, &pkey_table_layout,  &sl2vl_layout,
		&vlarb_layout,	   &lft_layout,	      &mft_layout,	   &path_layout,
		&multipath_layout, &member_layout,    &service_layout,	   &inform_record_layout,
	};

	for (size_t i = 0; i < ARRAY_LENGTH(layouts); i++) {
		unsigned bits = 0;

		for (unsigned field = 0; field < layouts[i]->field_count; field++)
			bits += layouts[i]->fields[field].bits;
		REQUIRE(bits == 8u * layouts[i]->bytes, "%s has %u bits", layouts[i]->name, bits);
	}
	ck_assert(be64toh(IB_PIR_COMPMASK_LINKSPDEXTENAB) ==
		  1ull << (port_info_layout.field_count - 1));
	ck_assert(be64toh(IB_SR_COMPMASK_SDATA64_1) == 1ull << (service_layout.field_count - 1));
}

TEST(tables_have_the_expected_sizes_and_strides)
{
	static const struct {
		uint16_t attribute, stride, count;
	} tables[] = {
		{ UMAD_SA_ATTR_NODE_REC, 112, 14 },
		{ UMAD_SA_ATTR_PORT_INFO_REC, 72, 8 + 6 * 5 },
		{ UMAD_SA_ATTR_SWITCH_INFO_REC, 24, 6 },
		{ UMAD_SA_ATTR_LINK_REC, 8, 32 },
		{ UMAD_SA_ATTR_SM_INFO_REC, 32, 1 },
		{ UMAD_SA_ATTR_LINEAR_FT_REC, 72, 6 },
		{ UMAD_SA_ATTR_MCAST_FT_REC, 72, 6 },
		{ UMAD_SA_ATTR_SLVL_REC, 16, 8 + 6 * 25 },
		{ UMAD_SA_ATTR_MCMEMBER_REC, 56, 1 },
		{ UMAD_SA_ATTR_SERVICE_REC, 176, 0 },
		{ UMAD_SA_ATTR_INFORM_INFO_REC, 64, 0 },
		{ UMAD_SA_ATTR_VL_ARB_REC, 72, 4 * 38 },
	};
	struct rig *rig = rig_up("fattree2 4");

	for (size_t i = 0; i < ARRAY_LENGTH(tables); i++) {
		struct reply reply = ask_all(rig, "h1", tables[i].attribute, 0);

		REQUIRE(!reply.status && reply.stride == tables[i].stride &&
				reply.length ==
					SA_HEADER + (size_t)tables[i].count * tables[i].stride,
			"attribute 0x%x: status 0x%x, %zu records of %zu bytes",
			tables[i].attribute, reply.status, reply.count, reply.stride);
	}
	rig_destroy(rig);
}

/* Each record holds, after its first 8 bytes, what the SMP with this modifier reads. */
static void require_as_installed(struct rig *rig, uint16_t record_id, uint16_t attribute,
				 uint32_t (*modifier)(const uint8_t *record))
{
	struct reply reply = table_of(rig, record_id, "leaf1");

	REQUIRE(reply.count, "no records of attribute 0x%x", record_id);
	for (size_t i = 0; i < reply.count; i++) {
		const uint8_t *record = record_at(reply, i);
		uint8_t data[SMP_DATA_BYTES] = { 0 };
		struct rig_smp smp = { .lid = rig_lid(rig, "leaf1"),
				       .attribute = attribute,
				       .modifier = modifier(record) };

		/* A block beyond the end of the table is refused, and its record is empty. */
		if (rig_smp(rig, rig_port(rig, "h1"), smp, data))
			memset(data, 0, sizeof(data));
		REQUIRE(!memcmp(record + 8, data, reply.stride - 8),
			"record %zu of attribute 0x%x is not what the switch holds", i, record_id);
	}
}

static uint32_t plain_modifier(const uint8_t *record)
{
	return get_be16(record + 2);
}

static uint32_t mft_modifier(const uint8_t *record)
{
	return (uint32_t)(record[2] >> 4) << 28 | (get_be16(record + 2) & 0x1ff);
}

static uint32_t pkey_modifier(const uint8_t *record)
{
	return record[4] << 16 | get_be16(record + 2);
}

static uint32_t vlarb_modifier(const uint8_t *record)
{
	return record[3] << 16 | record[2];
}

TEST_SEEDS(table_records_are_what_the_switch_holds, 2)
{
	struct rig *rig = rig_up_with(
		"fattree2 18 2", seed ? "partitions: [{name: default, full: [all]}, {name: a, "
					"pkey: 0x10, full: [all]}]\n"
					"qos: {classes: [{name: s, share: 30%, match: [lustre]}]}\n"
				      : "version: 1\n");

	join(rig, "h1", BROADCAST, FULL);
	join(rig, "h10", BROADCAST, FULL);
	rig_run(rig, SECONDS);
	require_as_installed(rig, UMAD_SA_ATTR_LINEAR_FT_REC, UMAD_SM_ATTR_LINEAR_FT,
			     plain_modifier);
	require_as_installed(rig, UMAD_SA_ATTR_MCAST_FT_REC, UMAD_SM_ATTR_MCAST_FT, mft_modifier);
	require_as_installed(rig, UMAD_SA_ATTR_PKEY_TABLE_REC, UMAD_SM_ATTR_PKEY_TABLE,
			     pkey_modifier);
	require_as_installed(rig, UMAD_SA_ATTR_SLVL_REC, UMAD_SM_ATTR_SLVL_TABLE, plain_modifier);
	require_as_installed(rig, UMAD_SA_ATTR_VL_ARB_REC, UMAD_SM_ATTR_VL_ARB_TABLE,
			     vlarb_modifier);
	rig_destroy(rig);
}

TEST(srp_daemon_finds_a_target_by_its_capability)
{
	struct rig *rig = rig_up("fattree2 4");
	const ib_class_port_info_t *info = record_at(
		ask(rig, "h1", (struct request){ UMAD_METHOD_GET, UMAD_ATTR_CLASS_PORT_INFO }), 0);
	ib_portinfo_record_t asked = { .port_info.capability_mask =
					       htobe32(CAP_DEVICE_MANAGEMENT) };
	struct request request = { UMAD_SA_METHOD_GET_TABLE, UMAD_SA_ATTR_PORT_INFO_REC, 0x80,
				   RECORD(asked), .modifier = 1u << 31 };

	ck_assert(be16toh(info->cap_mask) & 1 << 13);
	ck_assert(be32toh(info->cap_mask2_resp_time) >> 5 & 1 << 12);
	ck_assert_int_eq(ask(rig, "h1", request).count, 0);
	sma_set_capabilities(sim_node(rig->sim, rig_node(rig, "h6")), 1, CAP_DEVICE_MANAGEMENT, 0);
	rig_run(rig, SECONDS);

	struct reply reply = ask(rig, "h1", request);
	ck_assert_int_eq(reply.count, 1);
	ck_assert_int_eq(get_be16(record_at(reply, 0)), rig_lid(rig, "h6"));
	request.modifier = 0;
	ck_assert_int_eq(ask(rig, "h1", request).count, 0);

	const ib_node_record_t *node =
		record_at(ask_by_lid(rig, UMAD_METHOD_GET, UMAD_SA_ATTR_NODE_REC, "h6", 0), 0);
	ck_assert(be64toh(node->node_info.port_guid) == guid_of(rig, "h6"));
	ck_assert_str_eq((const char *)node->node_desc.description, "h6 mlx5_0");

	const ib_portinfo_record_t *port =
		record_at(ask_by_lid(rig, UMAD_METHOD_GET, UMAD_SA_ATTR_PORT_INFO_REC, "h6", 0), 0);
	ck_assert_int_eq(port->port_info.state_info1 & 0xf, PORT_ACTIVE);
	REQUIRE_STATUS(ask_by_lid(rig, UMAD_METHOD_GET, UMAD_SA_ATTR_PORT_INFO_REC, "leaf1", 0),
		       TOO_MANY);
	REQUIRE_STATUS(ask_by_lid(rig, UMAD_METHOD_GET, UMAD_SA_ATTR_SWITCH_INFO_REC, "h6", 0),
		       NO_RECORDS);
	rig_destroy(rig);
}

TEST(the_untrusted_see_only_their_partitions_and_no_keys)
{
	enum { SECRET = 77 };

	chmod(test_file("sa.key", "77\n"), 0600);

	struct rig *rig =
		rig_up_with("fattree2 4", "keys: {sa-key-file: sa.key}\n"
					  "partitions:\n"
					  "  - {name: default, pkey: 0x7fff, limited: [all]}\n"
					  "  - {name: a, pkey: 0x10, full: [h1, h2]}\n");

	ck_assert_int_eq(ask_all(rig, "h1", UMAD_SA_ATTR_NODE_REC, 0).count, 3);
	ck_assert_int_eq(ask_all(rig, "h3", UMAD_SA_ATTR_NODE_REC, 0).count, 2);
	ck_assert_int_eq(ask_all(rig, "h3", UMAD_SA_ATTR_LINK_REC, 0).count, 0);
	ck_assert_int_eq(ask_all(rig, "h3", UMAD_SA_ATTR_NODE_REC, SECRET).count, 14);
	ck_assert(!((const ib_sminfo_record_t *)record_at(
			    ask_all(rig, "h3", UMAD_SA_ATTR_SM_INFO_REC, 0), 0))
			   ->sm_info.sm_key);
	REQUIRE_STATUS(ask_all(rig, "h3", UMAD_SA_ATTR_PKEY_TABLE_REC, 0), INVALID);

	struct reply reply = ask_all(rig, "h3", UMAD_SA_ATTR_PKEY_TABLE_REC, SECRET);
	REQUIRE_STATUS(reply, 0);
	ck_assert(!get_be64(reply.mad + offsetof(struct umad_sa_packet, sm_key)));
	REQUIRE_STATUS(ask_all(rig, "h3", UMAD_SA_ATTR_NODE_REC, 9999), RIG_SILENCE);
	ck_assert_int_eq(test_log_count("its SA key is wrong"), 1);
	rig_destroy(rig);
}

TEST(bad_requests_get_the_status_that_says_why)
{
	struct rig *rig = rig_up("fattree2 4");
	ib_member_rec_t member = member_request(rig, "h1", BROADCAST, FULL);
	struct request nodes = { UMAD_SA_METHOD_GET_TABLE, UMAD_SA_ATTR_NODE_REC, 1 << 14 };
	uint8_t mad[MAD_BYTES];

	REQUIRE_STATUS(ask(rig, "h1", (struct request){ UMAD_METHOD_GET, 0x77 }), 0xc);
	REQUIRE_STATUS(ask(rig, "h1", (struct request){ UMAD_METHOD_SET, UMAD_SA_ATTR_NODE_REC }),
		       0xc);
	REQUIRE_STATUS(ask(rig, "h1", (struct request){ UMAD_METHOD_GET, UMAD_SA_ATTR_NODE_REC }),
		       TOO_MANY);
	REQUIRE_STATUS(
		ask(rig, "h1", (struct request){ UMAD_METHOD_GET, UMAD_SA_ATTR_NODE_REC, 1 << 15 }),
		INVALID);
	REQUIRE_STATUS(ask_member(rig, "h1", UMAD_METHOD_SET, &member, 0x3), TOO_FEW_COMPONENTS);
	member.port_gid.raw[0] = 0x12;
	REQUIRE_STATUS(ask_member(rig, "h1", UMAD_METHOD_SET, &member, MASK_JOIN), BAD_GID);

	request_write(&nodes, mad);
	mad[offsetof(struct umad_sa_packet, rmpp_hdr.rmpp_rtime_flags)] = UMAD_RMPP_FLAG_ACTIVE;

	struct reply reply = ask_bytes(rig, "h1", mad, SA_HEADER + 20);
	REQUIRE_STATUS(reply, INVALID);
	ck_assert_int_eq(reply.length, MAD_BYTES);
	ck_assert_mem_eq(reply.mad + MAD_HEADER_BYTES, (uint8_t[12]){ 0 }, 12);
	rig_destroy(rig);
}

static void note_status(void *status, const struct mad_message *message, bool outgoing)
{
	if (outgoing && mad_header_read(message->bytes).class == UMAD_CLASS_SUBN_ADM)
		*(int *)status = mad_header_read(message->bytes).status;
}

/* The kernel keeps these from the SA, but other transports do not. */
TEST(a_bad_version_or_method_gets_its_status)
{
	struct rig *rig = rig_up("fattree2 4");
	const struct transport_listener *port = &rig->first->options.transport->listener;
	uint8_t mad[MAD_BYTES];
	struct mad_message message = { { .lid = rig_lid(rig, "h1"), .qpn = 1 }, mad, sizeof(mad) };
	int status = 0;

	mad_engine_tap(rig->manager->engine, note_status, &status);
	request_write(&(struct request){ UMAD_SA_METHOD_GET_TRACE_TABLE, UMAD_SA_ATTR_PATH_REC },
		      mad);
	port->received(port->context, &message);
	RIG_UNTIL(rig, status == UMAD_STATUS_METHOD_NOT_SUPPORTED);
	mad[offsetof(struct umad_hdr, class_version)] = 1;
	port->received(port->context, &message);
	RIG_UNTIL(rig, status == UMAD_STATUS_BAD_VERSION);
	rig_destroy(rig);
}

/* Mostly for the sanitizers: requests that are sound but for some random bytes. */
TEST_SEEDS(every_garbled_request_is_answered, 3)
{
	static const uint16_t attributes[] = { 0x1,  0x3,  0x11, 0x12, 0x13, 0x14, 0x15,
					       0x17, 0x18, 0x20, 0x30, 0x31, 0x33, 0x35,
					       0x36, 0x38, 0x38, 0x3a, 0xf3 };
	static const uint8_t methods[] = { 0x1, 0x2, 0x2, 0x12, 0x14, 0x15 };
	struct rig *rig = rig_up("fattree2 4");
	struct random random = { seed };
	uint64_t times_up = rig->manager->times_up;

	for (unsigned i = 0; i < 2000; i++) {
		uint8_t record[200] = { 0 };
		ib_member_rec_t member = member_request(rig, "h1", "ff12::1", FULL);
		struct request request = {
			methods[random_below(&random, ARRAY_LENGTH(methods))],
			attributes[random_below(&random, ARRAY_LENGTH(attributes))],
			random_below(&random, 2)
				? MASK_CREATE
				: random_next(&random) >> random_below(&random, 64),
			RECORD(record),
			.key = random_below(&random, 2),
		};

		if (request.attribute == UMAD_SA_ATTR_MCMEMBER_REC)
			memcpy(record, &member, sizeof(member));
		else if (request.attribute == UMAD_SA_ATTR_SERVICE_REC)
			memcpy(record + 8, &member.port_gid, GID_BYTES);
		else
			put_be16(record, rig_lid(rig, "h1"));
		for (unsigned flips = random_below(&random, 12); flips; flips--)
			record[random_below(&random, 64)] = random_next(&random);
		REQUIRE(ask(rig, "h1", request).status != RIG_SILENCE, "request %u got no answer",
			i);
	}
	ck_assert_int_le(test_log_count("refused"), 6);
	ck_assert_int_eq(rig->manager->times_up, times_up);
	rig_destroy(rig);
}

TEST(a_storm_and_a_huge_table_delay_no_other_host)
{
	struct rig *rig = rig_up("fattree2 16");
	struct listener *storm = listen_on(rig, "h20", 1), *dump = listen_on(rig, "h30", 1);
	struct listener *modest = listen_on(rig, "h40", 1);
	ib_path_rec_t asked = path_request(rig, "h40", "h1", 0xffff);
	struct request path = { UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC, MASK_IPOIB_PATH,
				RECORD(asked) };

	listener_ask(dump, (struct request){ UMAD_SA_METHOD_GET_TABLE, UMAD_SA_ATTR_PATH_REC });
	for (unsigned i = 0; i < 5000; i++)
		listener_ask(storm, path);
	listener_ask(modest, path);
	RIG_UNTIL(rig, modest->heard.count);
	ck_assert_int_lt(storm->heard.count, 10);
	ck_assert_int_eq(dump->heard.count, 0);
	rig_run(rig, SECONDS);
	ck_assert_int_eq(dump->heard.items[0].length, SA_HEADER + 152 * 152 * 64);
	ck_assert_int_eq(storm->heard.count, 4096);
	ck_assert_int_eq(sa_count(rig, "dropped"), 5000 - 4096);
	ck_assert_int_ge(test_log_count("too many are waiting"), 1);
	listener_close(storm);
	listener_close(dump);
	listener_close(modest);
	rig_destroy(rig);
}

TEST(the_rate_limit_drops_one_port_s_excess_in_silence)
{
	struct rig *rig = rig_up_with("fattree2 4", "sa: {rate-limit: 10}\n");
	struct listener *eager = listen_on(rig, "h2", 1);
	struct request request = { UMAD_METHOD_GET, UMAD_ATTR_CLASS_PORT_INFO };

	for (unsigned i = 0; i < 50; i++)
		listener_ask(eager, request);
	REQUIRE_STATUS(ask(rig, "h3", request), 0);
	rig_run(rig, SECONDS);
	ck_assert_int_eq(eager->heard.count, 10);
	REQUIRE_STATUS(ask(rig, "h2", request), 0);
	listener_close(eager);
	rig_destroy(rig);
}

TEST(a_standby_says_nothing)
{
	struct rig *rig = rig_up("fattree2 4");
	struct rig_manager *standby = rig_add_manager(rig, "h5");
	uint8_t mad[MAD_BYTES];

	rig_start(standby);
	rig_settle(rig);
	ck_assert_int_eq(ask_all(rig, "h1", UMAD_SA_ATTR_SM_INFO_REC, 0).count, 2);
	request_write(&(struct request){ UMAD_METHOD_GET, UMAD_ATTR_CLASS_PORT_INFO }, mad);
	ck_assert_ptr_null(rig_ask(rig, rig_port(rig, "h1"),
				   &(struct mad_address){ .lid = rig_lid(rig, "h5"), .qpn = 1 },
				   mad, sizeof(mad)));
	rig_command_expecting(standby, COMMAND_REFUSED, "groups", NULL);
	rig_destroy(rig);
}
