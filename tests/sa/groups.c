#include "tests/sa/client.h"

#define GROUP "ff12:401b:ffff::1"

static const char tenants[] = "partitions:\n"
			      "  - {name: default, pkey: 0x7fff, limited: [all]}\n"
			      "  - {name: a, pkey: 0x10, ipoib: {mtu: 4096}, full: [h1, h2]}\n"
			      "  - {name: b, pkey: 0x20, full: [h3, h4]}\n";

static struct reply set(struct rig *rig, const char *host, const ib_member_rec_t *record,
			uint64_t mask)
{
	return ask_member(rig, host, UMAD_METHOD_SET, record, mask);
}

static struct reply delete (struct rig *rig, const char *host, const ib_member_rec_t *record)
{
	return ask_member(rig, host, UMAD_SA_METHOD_DELETE, record, MASK_LEAVE);
}

static const char *listing(struct rig *rig, const char *arguments)
{
	return rig_text(rig, rig_command(rig->first, "groups", arguments));
}

TEST(ipoib_comes_up_and_goes_down)
{
	struct rig *rig = rig_up("fattree2 4");
	ib_member_rec_t asked = { .mgid = gid_from(BROADCAST),
				  .port_gid = gid_of(rig, "h3"),
				  .pkey = 0xffff,
				  .scope_state = FULL };
	ib_member_rec_t expected = member_request(rig, "h3", BROADCAST, 0x20 | FULL);

	expected.mlid = htobe16(LID_MULTICAST_FIRST);
	expected.pkt_life = 0x80 | 18;
	ck_assert_mem_eq(record_at(set(rig, "h3", &asked, MASK_JOIN), 0), &expected, 52);
	ck_assert_int_eq(join(rig, "h3", GROUP, FULL), 0xc001);
	ck_assert_int_eq(join(rig, "h3", "ff12:601b:ffff::1:ff00:71", FULL), 0xc002);
	ck_assert_int_eq(join(rig, "h4", GROUP, SEND_ONLY_FULL), 0xc001);
	REQUIRE_CONTAINS(listing(rig, "{'subject': 'h4'}"),
			 "\"join_states\": [\"send-only-full\"]");

	struct reply reply = delete (rig, "h3", &asked);
	ck_assert_int_eq(mad_header_read(reply.mad).method, UMAD_SA_METHOD_DELETE_RESP);
	ck_assert_int_eq(((const ib_member_rec_t *)record_at(reply, 0))->scope_state, 0x20);
	leave(rig, "h3", GROUP, FULL);
	leave(rig, "h3", "ff12:601b:ffff::1:ff00:71", FULL);
	ck_assert_int_eq(sa_count(rig, "groups"), 2);
	leave(rig, "h4", GROUP, SEND_ONLY_FULL);
	ck_assert_int_eq(sa_count(rig, "groups"), 1);
	ck_assert_int_eq(sa_count(rig, "refused"), 0);
	rig_destroy(rig);
}

TEST(ibacm_creates_a_group_of_site_scope)
{
	struct rig *rig = rig_up("fattree2 4");
	ib_member_rec_t asked = member_request(rig, "h1", "ff15:4001:ffff:0:304::", 0x50 | FULL);

	for (unsigned host = 1; host < 3; host++) {
		asked.port_gid = gid_of(rig, host_name(host));

		const ib_member_rec_t *got =
			record_at(set(rig, host_name(host), &asked, 0x1b3f7), 0);
		ck_assert_int_eq(got->scope_state, 0x51);
		ck_assert_int_eq(be16toh(got->mlid), 0xc001);
	}
	rig_destroy(rig);
}

TEST(a_sender_to_a_group_without_listeners_is_refused_quietly)
{
	struct rig *rig = rig_up("fattree2 4");
	ib_member_rec_t asked = member_request(rig, "h1", GROUP, SEND_ONLY);

	REQUIRE_STATUS(set(rig, "h1", &asked, MASK_JOIN), INVALID);
	asked.scope_state = SEND_ONLY_FULL;
	REQUIRE_STATUS(set(rig, "h1", &asked, MASK_JOIN), TOO_FEW_COMPONENTS);
	asked.scope_state = FULL; /* as older kernels send */
	REQUIRE_STATUS(set(rig, "h1", &asked, MASK_JOIN), TOO_FEW_COMPONENTS);
	ck_assert_int_eq(test_log_count("refused"), 0);
	REQUIRE_CONTAINS(listing(rig, NULL), "\"refused\": []");
	rig_destroy(rig);
}

TEST(leaving_state_by_state_leaks_no_mlid)
{
	struct rig *rig = rig_up("fattree2 4");
	char mgid[48];

	for (unsigned i = 0; i < 3000; i++) {
		snprintf(mgid, sizeof(mgid), "ff12:401b:ffff::%x", i + 1);
		REQUIRE(join(rig, "h1", mgid, FULL | SEND_ONLY_FULL) == 0xc001, "an MLID leaked");
		leave(rig, "h1", mgid, FULL);
		leave(rig, "h1", mgid, SEND_ONLY_FULL);
	}
	ck_assert_int_eq(sa_count(rig, "mlids_used"), 1);
	ck_assert_int_eq(sa_count(rig, "memberships"), 0);
	rig_destroy(rig);
}

TEST(a_group_dies_with_its_last_full_member_and_takes_the_others_along)
{
	struct rig *rig = rig_up("fattree2 4");

	join(rig, "h1", GROUP, FULL);
	join(rig, "h2", GROUP, NON_MEMBER);
	join(rig, "h3", GROUP, SEND_ONLY);
	rig_fault(rig, "power h1 off");
	rig_settle(rig);
	ck_assert_int_eq(sa_count(rig, "groups"), 1);
	ck_assert_int_eq(sa_count(rig, "memberships"), 0);
	rig_destroy(rig);
}

TEST(a_slow_host_is_refused_with_both_values)
{
	struct rig *rig = rig_up("fattree2 4");
	ib_member_rec_t slow = member_request(rig, "h2", BROADCAST, FULL);
	ib_member_rec_t small = member_request(rig, "h5", BROADCAST, FULL);

	rig_fault(rig, "degrade leaf1 1 1xDDR");
	rig_fault(rig, "ability h5 mtu-code 3");
	rig_settle(rig);
	for (unsigned i = 0; i < 100; i++)
		REQUIRE_STATUS(set(rig, "h2", &slow, MASK_JOIN), INVALID);
	REQUIRE_STATUS(set(rig, "h5", &small, MASK_JOIN), INVALID);
	ck_assert_int_eq(test_log_count("\"h2 mlx5_0\" (0x0002c90300000070) port 1 refused: cannot "
					"join " BROADCAST
					": the port runs at 5 Gb/s, the group at 10 Gb/s"),
			 5);
	REQUIRE_CONTAINS(listing(rig, "{'subject': 'h2'}"),
			 "the group at 10 Gb/s\", \"count\": 100");
	REQUIRE_CONTAINS(listing(rig, "{'subject': '0xc000'}"),
			 "the port's MTU is 1024, the group's 2048");
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "status", NULL)), "join-refused");

	rig_fault(rig, "degrade leaf1 1 none");
	rig_settle(rig);
	join(rig, "h2", BROADCAST, FULL);
	REQUIRE_CONTAINS(listing(rig, "{'subject': 'h2'}"), "\"refused\": []");
	rig_command_expecting(rig->first, COMMAND_MISUSED, "groups", "{'subject': 'nobody'}");
	rig_destroy(rig);
}

TEST(groups_belong_to_their_partition)
{
	struct rig *rig = rig_up_with("fattree2 4", tenants);
	ib_member_rec_t asked = member_request(rig, "h1", "ff12:401b:8010::ffff:ffff", FULL);

	asked.pkey = htobe16(0x8010);
	ck_assert_int_eq(
		((const ib_member_rec_t *)record_at(set(rig, "h1", &asked, MASK_JOIN), 0))->mtu,
		0x80 | MTU_4096);
	asked.port_gid = gid_of(rig, "h3");
	REQUIRE_STATUS(set(rig, "h3", &asked, MASK_JOIN), INVALID);
	ck_assert_int_eq(
		test_log_count("the group is in partition 0x0010, the port in 0x7fff, 0x0020"), 1);
	asked.mgid = gid_from("ff12:401b:8020::ffff:ffff");
	REQUIRE_STATUS(set(rig, "h3", &asked, MASK_JOIN), TOO_FEW_COMPONENTS);
	ck_assert_int_eq(test_log_count("its partition has no IPoIB broadcast group"), 1);
	ck_assert_int_eq(ask_all(rig, "h1", UMAD_SA_ATTR_MCMEMBER_REC, 0).count,
			 ask_all(rig, "h3", UMAD_SA_ATTR_MCMEMBER_REC, 0).count + 1);

	reconfigure(rig, "partitions: [{name: a, pkey: 0x10, ipoib: {mtu: 4096}, full: [h2]}]\n");
	ck_assert_int_eq(sa_count(rig, "memberships"), 0);
	rig_destroy(rig);
}

static void note_reregistration(void *context, unsigned events)
{
	*(unsigned *)context += (events & SMA_EVENT_REREGISTER) != 0;
}

static bool ignore_packet(UNUSED void *context, UNUSED const struct sim_packet *packet)
{
	return false;
}

TEST(new_broadcast_settings_keep_the_mlid_and_reach_the_other_ipoib_groups)
{
	static const struct sim_host_ops ops = { ignore_packet, note_reregistration };
	struct rig *rig = rig_up_with("fattree2 4", "version: 1\n");
	ib_member_rec_t asked = member_request(rig, "h1", GROUP, FULL);
	unsigned asked_again = 0;
	struct sim_host *host = sim_attach(rig->sim, rig_port(rig, "h1"), &ops, &asked_again);

	join(rig, "h1", BROADCAST, FULL);
	join(rig, "h1", GROUP, FULL);
	reconfigure(
		rig,
		"partitions: [{name: default, pkey: 0x7fff, full: [all], ipoib: {mtu: 4096}}]\n");
	ck_assert_int_eq(asked_again, 1);
	REQUIRE_STATUS(set(rig, "h1", &asked, MASK_CREATE), INVALID);
	asked.mtu = 0x80 | MTU_4096;
	ck_assert_int_eq(
		be16toh(((const ib_member_rec_t *)record_at(set(rig, "h1", &asked, MASK_CREATE), 0))
				->mlid),
		0xc001);
	sim_detach(host);
	rig_destroy(rig);
}

TEST(only_the_trusted_see_members_and_change_those_of_others)
{
	struct rig *rig = rig_up("fattree2 4");
	ib_member_rec_t own = member_request(rig, "h1", GROUP, FULL);
	ib_member_rec_t proxied = member_request(rig, "h2", GROUP, FULL);

	join(rig, "h1", GROUP, FULL);
	REQUIRE_STATUS(delete (rig, "h3", &own), DENIED);
	REQUIRE_STATUS(set(rig, "h3", &own, MASK_JOIN), DENIED);
	REQUIRE_STATUS(set(rig, "h3", &proxied, MASK_JOIN), DENIED);
	ck_assert_int_eq(sa_count(rig, "memberships"), 1);
	REQUIRE_STATUS(ask(rig, "h3",
			   (struct request){ UMAD_METHOD_SET, UMAD_SA_ATTR_MCMEMBER_REC, MASK_JOIN,
					     RECORD(proxied), .key = 1 }),
		       0);
	REQUIRE_STATUS(delete (rig, "h4", &proxied), DENIED);
	join(rig, "h2", GROUP, FULL);
	REQUIRE_STATUS(delete (rig, "h3", &proxied), DENIED);

	struct reply reply = ask_all(rig, "h3", UMAD_SA_ATTR_MCMEMBER_REC, 0);
	const ib_member_rec_t *seen = record_at(reply, 1);
	ck_assert_int_eq(reply.count, 2);
	REQUIRE(!seen->port_gid.unicast.interface_id && seen->scope_state == 0x20,
		"a member shows");
	reply = ask_all(rig, "h3", UMAD_SA_ATTR_MCMEMBER_REC, 1);
	ck_assert_int_eq(reply.count, 3);
	ck_assert_mem_eq(&((const ib_member_rec_t *)record_at(reply, 1))->port_gid, &own.port_gid,
			 GID_BYTES);
	REQUIRE_STATUS(ask(rig, "h3",
			   (struct request){ UMAD_SA_METHOD_DELETE, UMAD_SA_ATTR_MCMEMBER_REC,
					     MASK_LEAVE, RECORD(own), .key = 1 }),
		       0);
	rig_destroy(rig);
}

TEST(an_untrusted_proxy_can_only_start_a_group_without_a_name)
{
	struct rig *rig = rig_up("fattree2 4");
	ib_member_rec_t asked = member_request(rig, "h2", GROUP, FULL);

	REQUIRE_STATUS(set(rig, "h1", &asked, MASK_CREATE), DENIED);
	asked.mgid = gid_from("::");
	asked.mgid =
		((const ib_member_rec_t *)record_at(set(rig, "h1", &asked, MASK_CREATE), 0))->mgid;
	REQUIRE_STATUS(delete (rig, "h3", &asked), DENIED);
	REQUIRE_STATUS(delete (rig, "h1", &asked), 0);
	ck_assert_int_eq(sa_count(rig, "groups"), 1);
	rig_destroy(rig);
}

TEST(a_stranger_cannot_take_the_mgid_of_a_partition_s_group)
{
	struct rig *rig = rig_up_with("fattree2 4", tenants);
	ib_member_rec_t asked = member_request(rig, "h3", "ff12:601b:8010::1", FULL);

	asked.pkey = htobe16(0x8020);
	REQUIRE_STATUS(set(rig, "h3", &asked, MASK_CREATE), INVALID);
	REQUIRE_CONTAINS(listing(rig, NULL), "belongs to partition 0x0010");
	asked.port_gid = gid_of(rig, "h1");
	asked.pkey = htobe16(0x8010);
	REQUIRE_STATUS(set(rig, "h1", &asked, MASK_CREATE), 0);
	rig_destroy(rig);
}

TEST(a_resent_request_gets_the_same_answer_and_changes_nothing_more)
{
	struct rig *rig = rig_up("fattree2 4");
	struct listener *host = listen_on(rig, "h1", 1);
	ib_member_rec_t asked = member_request(rig, "h1", "::", FULL);
	struct request request = { UMAD_METHOD_SET, UMAD_SA_ATTR_MCMEMBER_REC, MASK_CREATE,
				   RECORD(asked), .tid = 1 << 30 };

	listener_ask(host, request);
	listener_ask(host, request);
	RIG_UNTIL(rig, host->heard.count == 2);
	ck_assert_mem_eq(host->heard.items[0].mad, host->heard.items[1].mad, MAD_BYTES);
	ck_assert_int_eq(sa_count(rig, "groups"), 2);

	memcpy(&asked.mgid, host->heard.items[0].mad + SA_HEADER, GID_BYTES);
	request.method = UMAD_SA_METHOD_DELETE;
	listener_ask(host, request);
	listener_ask(host, request);
	request.tid++;
	listener_ask(host, request);
	RIG_UNTIL(rig, host->heard.count == 5);
	ck_assert_int_eq(mad_header_read(host->heard.items[3].mad).status, 0);
	ck_assert_int_eq(mad_header_read(host->heard.items[4].mad).status, INVALID);
	listener_close(host);
	rig_destroy(rig);
}

TEST(pipelined_joins_and_leaves_are_served_in_order)
{
	struct rig *rig = rig_up("fattree2 4");
	struct listener *host = listen_on(rig, "h1", 1);
	ib_member_rec_t asked = member_request(rig, "h1", GROUP, FULL);

	for (unsigned i = 0; i < 1000; i++)
		listener_ask(host, (struct request){
					   i % 2 ? UMAD_SA_METHOD_DELETE : UMAD_METHOD_SET,
					   UMAD_SA_ATTR_MCMEMBER_REC, MASK_CREATE, RECORD(asked) });
	RIG_UNTIL(rig, host->heard.count == 1000);
	VEC_FOREACH (heard, &host->heard)
		REQUIRE(!mad_header_read(heard->mad).status, "one was served out of turn");
	ck_assert_int_eq(sa_count(rig, "groups"), 1);
	listener_close(host);
	rig_destroy(rig);
}

TEST(solicited_node_groups_share_mlids_and_leave_some_for_others)
{
	struct rig *rig = rig_create("fattree2 4", 0);
	char mgid[48];

	rig_fault(rig, "ability spine1 multicast-lids 8");
	rig_start(rig_add_manager(rig, NULL));
	rig_wait_up(rig->first);
	for (unsigned i = 0; i < 40; i++) {
		snprintf(mgid, sizeof(mgid), "ff12:601b:ffff::1:ff00:%x", i);
		ck_assert_int_lt(join(rig, host_name(i % 8), mgid, FULL), 0xc005);
	}
	ck_assert_int_eq(sa_count(rig, "mlids_used"), 5);
	for (unsigned i = 0; i < 3; i++) {
		snprintf(mgid, sizeof(mgid), "ff12:401b:ffff::%x", i + 2);
		ck_assert_int_eq(join(rig, "h1", mgid, FULL), 0xc005 + i);
	}

	ib_member_rec_t asked = member_request(rig, "h1", GROUP, FULL);
	REQUIRE_STATUS(set(rig, "h1", &asked, MASK_CREATE), NO_RESOURCES);
	REQUIRE_CONTAINS(listing(rig, NULL), "all 8 multicast LIDs");
	join(rig, "h1", "ff12:601b:ffff::1:ffab:cdef", FULL);
	rig_destroy(rig);
}

TEST(a_port_joins_no_more_groups_than_it_may)
{
	struct rig *rig = rig_up_with("fattree2 4", "sa: {max-groups: 2}\n");
	ib_member_rec_t third = member_request(rig, "h1", "ff12:401b:ffff::3", FULL);

	join(rig, "h1", BROADCAST, FULL);
	join(rig, "h1", GROUP, FULL);
	join(rig, "h1", GROUP, NON_MEMBER);
	REQUIRE_STATUS(set(rig, "h1", &third, MASK_CREATE), NO_RESOURCES);
	ck_assert_int_eq(test_log_count("sa.max-groups, which is 2"), 1);
	ck_assert_int_eq(sa_count(rig, "groups"), 2);
	leave(rig, "h1", BROADCAST, FULL);
	REQUIRE_STATUS(set(rig, "h1", &third, MASK_CREATE), 0);
	rig_destroy(rig);
}

TEST(paths_and_groups_of_one_class_agree_on_the_sl)
{
	struct rig *rig = rig_up_with(
		"fattree2 4",
		"partitions: [{name: default, pkey: 0x7fff, full: [all], sl: 3, ipoib: {}}]\n"
		"qos: {classes: [{name: ip, sl: 5, share: 30%, match: [ipoib]}]}\n");
	ib_path_rec_t path = path_request(rig, "h1", "h6", 0xffff);
	ib_member_rec_t member = member_request(rig, "h1", BROADCAST, FULL);

	ck_assert_int_eq(ib_path_rec_sl(record_at(ask_path(rig, "h1", &path, MASK_IPOIB_PATH), 0)),
			 5);
	for (unsigned i = 0; i < 3; i++) {
		const ib_member_rec_t *got = record_at(set(rig, "h1", &member, MASK_CREATE), 0);

		ck_assert_int_eq(be32toh(got->sl_flow_hop) >> 28, 5);
		member.mgid = gid_from(GROUP);
	}
	path.service_id = htobe64(0x01060cbc);
	ck_assert_int_eq(ib_path_rec_sl(record_at(ask_path(rig, "h1", &path, 0x300f), 0)), 3);
	path.qos_class_sl = htobe16(2);
	REQUIRE_STATUS(ask_path(rig, "h1", &path, MASK_IPOIB_PATH | 1 << 15), NO_RECORDS);
	rig_destroy(rig);
}

TEST(partitions_found_on_the_ports_keep_their_broadcast_groups_as_they_were)
{
	struct rig *rig = rig_up_with("fattree2 4", tenants);
	ib_member_rec_t asked = member_request(rig, "h1", "ff12:401b:8010::ffff:ffff", FULL);
	ib_member_rec_t before;

	asked.pkey = htobe16(0x8010);
	before = *(const ib_member_rec_t *)record_at(set(rig, "h1", &asked, MASK_JOIN), 0);
	rig_kill(rig->first);
	rig_write_config(rig->first, "version: 1\n");
	rig_start(rig->first);
	rig_wait_up(rig->first);
	ck_assert_mem_eq(record_at(set(rig, "h1", &asked, MASK_JOIN), 0), &before, 52);
	rig_destroy(rig);
}
