#include "tests/sa/client.h"

enum { GREATER = 0x00, LESS = 0x40, EXACTLY = 0x80, BEST = 0xc0 };
enum { MASK_MTU = 3 << 16, MASK_RATE = 3 << 18, MASK_LIFETIME = 3 << 20 };
enum { MASK_GIDS = 0xc, MASK_LIDS = 0x30, MASK_NUMBER = 1 << 12 };
enum { GBPS_10 = 3, GBPS_40 = 7, GBPS_100 = 16, GBPS_168 = 14, GBPS_200 = 17, GBPS_300 = 18 };

static ib_path_rec_t path_between(struct rig *rig, const char *from, const char *to)
{
	ib_path_rec_t asked = path_request(rig, from, to, 0xffff);

	return *(const ib_path_rec_t *)record_at(ask_path(rig, from, &asked, MASK_IPOIB_PATH), 0);
}

static struct reply ask_paths(struct rig *rig, const ib_path_rec_t *asked, uint64_t mask)
{
	return ask(rig, "h1",
		   (struct request){ UMAD_SA_METHOD_GET_TABLE, UMAD_SA_ATTR_PATH_REC, mask,
				     RECORD(*asked) });
}

TEST(ipoib_gets_a_whole_path_in_one_plain_mad)
{
	struct rig *rig = rig_up("fattree2 4");
	ib_path_rec_t asked = path_request(rig, "h1", "h6", 0xffff);
	struct reply reply = ask_path(rig, "h1", &asked, MASK_IPOIB_PATH);
	ib_path_rec_t expected = {
		.sgid = asked.sgid,
		.dgid = asked.dgid,
		.slid = htobe16(rig_lid(rig, "h1")),
		.dlid = htobe16(rig_lid(rig, "h6")),
		.num_path = 0x80,
		.pkey = 0xffff,
		.mtu = EXACTLY | MTU_4096,
		.rate = EXACTLY | GBPS_200,
		.pkt_life = EXACTLY | 18,
	};

	ck_assert_mem_eq(record_at(reply, 0), &expected, sizeof(expected));
	ck_assert_int_eq(mad_header_read(reply.mad).method, UMAD_METHOD_GET_RESP);
	ck_assert_int_eq(reply.length, MAD_BYTES);
	ck_assert_mem_eq(reply.mad + MAD_HEADER_BYTES, (uint8_t[20]){ 0 }, 20);
	ck_assert_int_eq(path_between(rig, "h1", "h1").pkt_life, EXACTLY);
	rig_destroy(rig);
}

TEST(rdma_cm_srp_and_ibacm_get_paths_whatever_service_and_class_they_name)
{
	static const uint64_t masks[] = { 0x780f, 0x3c0f, 0x300f, 0x124c, 0x2030, 0x83c };
	struct rig *rig = rig_up("fattree2 4");
	ib_path_rec_t asked = path_request(rig, "h1", "h6", 0xffff);

	asked.service_id = htobe64(0x0106beef);
	asked.qos_class_sl = htobe16(0xabc0);
	asked.tclass = 0x68;
	asked.num_path = 0x81;
	asked.slid = htobe16(rig_lid(rig, "h1"));
	asked.dlid = htobe16(rig_lid(rig, "h6"));
	for (size_t i = 0; i < ARRAY_LENGTH(masks); i++) {
		const ib_path_rec_t *path = record_at(ask_path(rig, "h1", &asked, masks[i]), 0);

		REQUIRE(path->dlid == asked.dlid && path->slid == asked.slid &&
				!ib_path_rec_sl(path) && !ib_path_rec_hop_limit(path) &&
				path->service_id == (masks[i] & 3 ? asked.service_id : 0),
			"a wrong path for mask 0x%jx", (uintmax_t)masks[i]);
	}
	rig_destroy(rig);
}

TEST(mtu_and_rate_are_the_lowest_of_both_directions)
{
	struct rig *rig = rig_up("fattree2 4");
	unsigned slow = 0;

	rig_fault(rig, "ability spine0 mtu-code 3");
	rig_fault(rig, "degrade leaf0 4 4xQDR");
	rig_settle(rig);

	const struct subnet *subnet = rig->manager->published;
	for (unsigned from = 0; from < 8; from++)
		for (unsigned to = 0; to < 8; to++) {
			ib_path_rec_t path = path_between(rig, host_name(from), host_name(to));
			uint16_t lids[] = { be16toh(path.slid), be16toh(path.dlid) };
			unsigned mtu = MTU_4096, mbps = 200000;
			struct path walk;

			for (unsigned way = 0; way < 2; way++) {
				tables_walk(subnet->fabric, subnet->tables,
					    subnet_port_by_lid(subnet, lids[way]), lids[!way],
					    &walk);
				for (unsigned i = 0; i < walk.count; i++) {
					const struct port *port =
						fabric_port(subnet->fabric, walk.egress[i]);
					const struct sma_port *real = sim_port(
						rig->sim,
						fabric_find_port(
							rig->fabric,
							port_node(subnet->fabric, port)->guid,
							port->number));

					mtu = MIN(mtu, real->mtu);
					mbps = MIN(mbps, link_nominal_mbps(real->rate));
				}
			}
			ck_assert_int_eq(path.mtu, EXACTLY | mtu);
			ck_assert_int_eq(rate_code_mbps(path.rate & 0x3f), mbps);
			slow += mtu == MTU_1024 || mbps == 40000;
		}
	ck_assert_int_gt(slow, 0);
	rig_destroy(rig);
}

TEST(selectors_lower_what_they_can_and_refuse_the_rest)
{
	static const struct {
		uint64_t mask;
		uint8_t asked, given;
		int status;
	} cases[] = {
		{ MASK_MTU, LESS | MTU_2048, MTU_1024 },
		{ MASK_MTU, EXACTLY | MTU_512, MTU_512 },
		{ MASK_MTU, GREATER | MTU_2048, MTU_4096 },
		{ MASK_MTU, BEST, MTU_4096 },
		{ MASK_MTU, GREATER | MTU_4096, 0, NO_RECORDS },
		{ MASK_MTU, LESS | MTU_256, 0, NO_RECORDS },
		{ MASK_MTU, EXACTLY | 6, 0, INVALID },
		{ MASK_RATE, LESS | GBPS_200, GBPS_168 },
		{ MASK_RATE, LESS | GBPS_300, GBPS_200 },
		{ MASK_RATE, GREATER | 20, GBPS_200 }, /* 50 Gb/s, with a higher code */
		{ MASK_RATE, EXACTLY | 20, 20 },
		{ MASK_RATE, EXACTLY | GBPS_300, 0, NO_RECORDS },
		{ MASK_RATE, LESS | 2, 0, NO_RECORDS },
		{ MASK_RATE, EXACTLY | 63, 0, INVALID },
		{ MASK_LIFETIME, LESS | 10, 9 },
		{ MASK_LIFETIME, GREATER | 18, 0, NO_RECORDS },
		{ MASK_LIFETIME, LESS, 0, NO_RECORDS },
	};
	struct rig *rig = rig_up("fattree2 4");
	ib_path_rec_t asked = path_request(rig, "h1", "h6", 0xffff);

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		asked.mtu = asked.rate = asked.pkt_life = cases[i].asked;

		struct reply reply = ask_path(rig, "h1", &asked, MASK_GIDS | cases[i].mask);
		REQUIRE(reply.status == cases[i].status, "case %zu: status 0x%x", i, reply.status);
		if (reply.status)
			continue;

		const ib_path_rec_t *path = record_at(reply, 0);
		uint8_t given = cases[i].mask == MASK_MTU    ? path->mtu
				: cases[i].mask == MASK_RATE ? path->rate
							     : path->pkt_life;
		REQUIRE(given == (EXACTLY | cases[i].given), "case %zu: got 0x%x", i, given);
	}
	rig_destroy(rig);
}

TEST(max_rate_keeps_new_rate_codes_from_old_kernels)
{
	struct rig *rig = rig_up("fattree2 4");

	rig_fault(rig, "degrade leaf1 1 1xHDR");
	rig_settle(rig);
	ck_assert_int_eq(path_between(rig, "h1", "h2").rate, EXACTLY | 20);
	rig_destroy(rig);

	rig = rig_up_with("fattree2 4", "sa: {max-rate: 100Gb/s}\n");
	rig_fault(rig, "degrade leaf1 1 1xHDR");
	rig_settle(rig);
	ck_assert_int_eq(path_between(rig, "h1", "h2").rate, EXACTLY | GBPS_40);
	ck_assert_int_eq(path_between(rig, "h1", "h6").rate, EXACTLY | GBPS_100);
	rig_destroy(rig);
}

TEST(with_lmc_the_first_paths_use_each_lid_once)
{
	struct rig *rig = rig_up_with("fattree2 4", "routing: {lmc: 2}\n");
	ib_path_rec_t asked = path_request(rig, "h1", "h6", 0xffff);
	uint16_t from = rig_lid(rig, "h1"), to = rig_lid(rig, "h6");
	struct reply reply = ask_paths(rig, &asked, MASK_GIDS);
	unsigned seen = 0;

	ck_assert_int_eq(reply.count, 16);
	for (unsigned i = 0; i < reply.count; i++) {
		const ib_path_rec_t *path = record_at(reply, i);
		unsigned source = be16toh(path->slid) - from,
			 destination = be16toh(path->dlid) - to;

		REQUIRE(source < 4 && destination < 4 && (i < 4) == (source == destination),
			"path %u has LIDs +%u and +%u", i, source, destination);
		seen |= 1u << (4 * source + destination);
	}
	ck_assert_int_eq(seen, 0xffff);
	asked.num_path = 3;
	ck_assert_int_eq(ask_paths(rig, &asked, MASK_GIDS | MASK_NUMBER).count, 3);
	asked.slid = htobe16(from + 1);
	asked.dlid = htobe16(to + 3);

	const ib_path_rec_t *path = record_at(ask_path(rig, "h1", &asked, MASK_LIDS), 0);
	REQUIRE(path->slid == asked.slid && path->dlid == asked.dlid, "the LIDs were not kept");
	rig_destroy(rig);
}

TEST(open_ends_range_over_all_ports_and_unknown_ones_are_told_apart)
{
	struct rig *rig = rig_up_with("fattree2 4", "subnet: {prefix: 0xfec0000000000001}\n");
	ib_path_rec_t asked = path_request(rig, "h1", "h6", 0xffff);

	ck_assert_int_eq(ask_paths(rig, &asked, 0).count, 14 * 14);
	ck_assert_int_eq(ask_paths(rig, &asked, 0x8).count, 14);
	ck_assert_int_eq(ask_paths(rig, &asked, 0x4).count, 14);
	ck_assert(be64toh(path_between(rig, "h1", "h6").dgid.unicast.prefix) == 0xfec0000000000001);
	asked.dlid = asked.slid = htobe16(0xbeef);
	REQUIRE_STATUS(ask_path(rig, "h1", &asked, MASK_LIDS), NO_RECORDS);
	asked.dgid.unicast.prefix = htobe64(0xfec0000000000002);
	REQUIRE_STATUS(ask_path(rig, "h1", &asked, MASK_GIDS), BAD_GID);
	asked.dgid = gid_from("fe80::1234");
	REQUIRE_STATUS(ask_path(rig, "h1", &asked, MASK_GIDS), NO_RECORDS);
	asked.dgid = gid_from(BROADCAST);
	REQUIRE_STATUS(ask_path(rig, "h1", &asked, MASK_GIDS), NO_RECORDS);
	join(rig, "h1", BROADCAST, FULL);

	const ib_path_rec_t *path = record_at(ask_path(rig, "h1", &asked, MASK_GIDS), 0);
	ck_assert_int_eq(be16toh(path->dlid), LID_MULTICAST_FIRST);
	ck_assert_int_eq(path->rate, EXACTLY | GBPS_10);
	rig_destroy(rig);
}

TEST(paths_keep_to_partitions_and_to_those_of_the_requester)
{
	struct rig *rig = rig_up_with("fattree2 4",
				      "partitions:\n"
				      "  - {name: default, pkey: 0x7fff, limited: [all]}\n"
				      "  - {name: a, pkey: 0x10, full: [h1], limited: [h2, h3]}\n"
				      "  - {name: b, pkey: 0x20, full: [h1, h2, h4]}\n");
	ib_path_rec_t asked = path_request(rig, "h2", "h1", 0x8020);

	ck_assert_int_eq(be16toh(((const ib_path_rec_t *)record_at(
					  ask_path(rig, "h2", &asked, MASK_IPOIB_PATH), 0))
					 ->pkey),
			 0x8020);
	asked = path_request(rig, "h3", "h1", 0);
	ck_assert_int_eq(be16toh(((const ib_path_rec_t *)record_at(
					  ask_path(rig, "h3", &asked, MASK_GIDS), 0))
					 ->pkey),
			 0x0010);
	REQUIRE_STATUS(ask_path(rig, "h4", &asked, MASK_GIDS), NO_RECORDS);
	asked = path_request(rig, "h2", "h3", 0x10);
	REQUIRE_STATUS(ask_path(rig, "h2", &asked, MASK_GIDS), NO_RECORDS);
	asked = path_request(rig, "h1", "h4", 0x8010);
	REQUIRE_STATUS(ask_path(rig, "h1", &asked, MASK_IPOIB_PATH), NO_RECORDS);
	rig_destroy(rig);
}

TEST(the_manager_s_port_gets_a_tenant_s_paths_and_other_outsiders_do_not)
{
	struct rig *rig = rig_up_with(
		"fattree2 4", "partitions:\n"
			      "  - {name: default, pkey: 0x7fff, full: [h4], limited: [all]}\n"
			      "  - {name: a, pkey: 0x10, full: [h1, h2]}\n");
	ib_path_rec_t asked = path_request(rig, "h1", "h2", 0x8010);
	const ib_path_rec_t *path = record_at(ask_path(rig, "h0", &asked, MASK_GIDS), 0);

	ck_assert_int_eq(be16toh(path->pkey), 0x8010);
	REQUIRE_STATUS(ask_path(rig, "h0", &asked, MASK_IPOIB_PATH), 0);
	REQUIRE_STATUS(ask_path(rig, "h3", &asked, MASK_IPOIB_PATH), NO_RECORDS);
	REQUIRE_STATUS(ask_path(rig, "h4", &asked, MASK_IPOIB_PATH), NO_RECORDS);
	asked = path_request(rig, "h0", "h2", 0x8010);
	REQUIRE_STATUS(ask_path(rig, "h0", &asked, MASK_IPOIB_PATH), NO_RECORDS);
	rig_destroy(rig);
}

TEST(multipath_spreads_over_the_pairs_and_takes_more_gids_than_one_mad_holds)
{
	enum { MASK_COUNTS = 3 << 19, MASK_PATHS = 1 << 6, HEAD = 24 };
	struct rig *rig = rig_up("fattree2 6");
	uint8_t record[HEAD + 16 * GID_BYTES] = { [5] = 8, [15] = 8, [16] = 8 };
	struct request request = { UMAD_SA_METHOD_GET_MULTI, UMAD_SA_ATTR_MULTI_PATH_REC,
				   MASK_COUNTS | MASK_PATHS, RECORD(record) };

	for (unsigned i = 0; i < 16; i++)
		gid_write(record + HEAD + i * GID_BYTES,
			  (struct gid){ LINK_LOCAL_PREFIX, guid_of(rig, host_name(i)) });

	struct reply reply = ask(rig, "h1", request);
	ck_assert_int_eq(reply.count, 8);
	ck_assert_int_eq(mad_header_read(reply.mad).attribute, UMAD_SA_ATTR_PATH_REC);
	for (unsigned i = 0; i < reply.count; i++) {
		const ib_path_rec_t *path = record_at(reply, i);

		ck_assert_int_eq(be16toh(path->slid), rig_lid(rig, host_name(i)));
		ck_assert_int_eq(be16toh(path->dlid), rig_lid(rig, host_name(8 + i)));
	}
	request.mask = MASK_COUNTS;
	ck_assert_int_eq(ask(rig, "h1", request).count, 64);
	record[16] = 9;
	REQUIRE_STATUS(ask(rig, "h1", request), INVALID);
	request.mask = MASK_PATHS;
	REQUIRE_STATUS(ask(rig, "h1", request), TOO_FEW_COMPONENTS);
	rig_destroy(rig);
}

/* A request may be lost with the cable that it is on, as any packet may. */
TEST_SEEDS(a_reroute_never_makes_the_answer_no_path, 4)
{
	struct rig *rig = rig_up("fattree3 4");
	struct listener *host = listen_on(rig, "h9", 1);
	uint64_t times_up = rig->manager->times_up;

	rig->first->workers.duration = 50 * MILLISECONDS;
	sim_unlink(rig->sim, rig_trunk(rig, 7 * seed + 3));
	for (unsigned i = 0; rig->manager->times_up == times_up; i++) {
		ib_path_rec_t asked = path_request(rig, "h9", host_name(i % 16), 0xffff);

		REQUIRE(i < 20000, "the reroute never ends");
		listener_ask(host, (struct request){ UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC,
						     MASK_IPOIB_PATH, RECORD(asked) });
		rig_run(rig, MILLISECONDS);
	}
	ck_assert_int_gt(host->heard.count, 16);
	VEC_FOREACH (heard, &host->heard)
		ck_assert_int_eq(mad_header_read(heard->mad).status, 0);
	listener_close(host);
	rig_destroy(rig);
}
