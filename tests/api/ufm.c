/* What UFM's clients depend on, point by point, and what ibfm refuses them. */
#include "tests/api/cloud.h"
#include "tests/sa/client.h"

#define ADD_H1 "{'pkey': '0xa', 'guids': ['<h1>'], 'index0': true}"
#define NICOS_QOS "{'pkey': '0xa', 'mtu_limit': 4, 'service_level': 0, 'rate_limit': 200.0}"

TEST(a_missing_partition_is_two_bytes)
{
	struct cloud *cloud = cloud_up("");

	EXPECT_ALL(cloud, "GET", PKEYS "/0xa", NULL, "{}");
	EXPECT_ALL(cloud, "GET", "/ufmRestV3//resources/pkeys/0x000A/" WITH_ALL, NULL, "{}");
	cloud_destroy(cloud);
}

TEST(a_partition_goes_with_its_last_member_but_may_start_empty)
{
	struct cloud *cloud = cloud_up("");

	CHANGE(cloud, "POST", PKEYS, "{'pkey': '0x000A', 'guids': ['<h1>', '0x<h2>']}");
	CHANGE(cloud, "POST", REMOVE, "{'pkey': '0xa', 'guids': ['<h1>']}");
	EXPECT(cloud, "GET", PKEYS "/0xa", NULL, 200, "'partition':'api_pkey_0xa'");
	CHANGE(cloud, "DELETE", PKEYS "/0xa/guids/<h2>", "{}");
	EXPECT_ALL(cloud, "GET", PKEYS "/0xa", NULL, "{}");

	CHANGE(cloud, "POST", PKEYS "/add", "{'pkey': '0x800b', 'ip_over_ib': false}");
	CHANGE(cloud, "POST", REMOVE, "{'pkey': '0xb', 'guids': ['<h1>']}");
	EXPECT_ALL(cloud, "GET", PKEYS "/0xb?guids_data=True", NULL,
		   "{'partition':'api_pkey_0xb','ip_over_ib':false,'guids':[]}");
	cloud_destroy(cloud);
}

TEST_SEEDS(the_default_partition_is_always_there, 2)
{
	struct cloud *cloud = seed ? cloud_up("") : cloud_create("version: 1");

	EXPECT_ALL(cloud, "GET", PKEYS "?guids_data=False&colour=red", NULL, "['0x7fff']");
	EXPECT(cloud, "GET", PKEYS "?qos_conf=true", NULL, 200,
	       "{'0x7fff':{'partition':'management'");
	EXPECT(cloud, "GET", PKEYS "/0x7FFF?guids_data=true", NULL, 200,
	       seed ? "'guids':[],'membership':'limited','index0':true}"
		    : "'guids':[],'membership':'full','index0':true}");
	cloud_destroy(cloud);
}

TEST(only_the_listed_limits_are_reported_for_the_files_partitions_too)
{
	struct cloud *cloud =
		cloud_up("partitions:\n"
			 "- {name: a, pkey: 1, full: [h1], rate: 400Gb/s, ipoib: {mtu: 1024}}\n"
			 "- {name: b, pkey: 2, sl: 3, ipoib: {mtu: 4096, rate: 400Gb/s}}\n");

	EXPECT(cloud, "GET", PKEYS "/0x1" WITH_ALL, NULL, 200,
	       "'guids':[{'guid':'<h1>','membership':'full','index0':false}],"
	       "'qos_conf':{'mtu_limit':2,'service_level':0,'rate_limit':300}");
	EXPECT(cloud, "GET", PKEYS WITH_ALL, NULL, 200,
	       "'qos_conf':{'mtu_limit':4,'service_level':3,'rate_limit':2.5}");
	cloud_destroy(cloud);
}

TEST(limits_come_back_as_they_were_sent_also_after_a_restart)
{
	struct cloud *cloud = cloud_up("");

	EXPECT(cloud, "PUT", PKEYS "/qos_conf", NICOS_QOS, 404, "no partition with P_Key 0xa");
	CHANGE(cloud, "POST", PKEYS, ADD_H1);
	CHANGE(cloud, "PUT", PKEYS "/qos_conf", NICOS_QOS);
	CHANGE(cloud, "POST", PKEYS, "{'pkey': '0xa', 'guids': ['<h2>'], 'membership': 'Limited'}");
	rig_restart(cloud->address);
	EXPECT_ALL(cloud, "GET", PKEYS "/0xa" WITH_ALL, NULL,
		   "{'partition':'api_pkey_0xa','ip_over_ib':true,'guids':["
		   "{'guid':'<h1>','membership':'full','index0':true},"
		   "{'guid':'<h2>','membership':'limited','index0':false}],"
		   "'qos_conf':{'mtu_limit':4,'service_level':0,'rate_limit':200}}");
	cloud_destroy(cloud);
}

TEST(a_guid_need_not_be_in_the_fabric)
{
	struct cloud *cloud = cloud_up("");

	CHANGE(cloud, "POST", PKEYS,
	       "{'pkey': '0xa', 'guids': ['02000000000000AB'], 'index0': true}");
	EXPECT(cloud, "GET", PKEYS "?guids_data=true", NULL, 200, "'guid':'02000000000000ab'");
	sim_change_guid(cloud->rig->sim, rig_node(cloud->rig, "h3"), 0x02000000000000aa);
	rig_settle(cloud->rig);
	REQUIRE_CONTAINS(pkeys_of(cloud->rig, "h3"), "800a 7fff");
	cloud_destroy(cloud);
}

TEST(repeats_succeed_and_change_nothing)
{
	struct cloud *cloud = cloud_up("");

	CHANGE(cloud, "POST", PKEYS, ADD_H1);
	sim_clear_counters(cloud->rig->sim);
	CHANGE(cloud, "POST", PKEYS, ADD_H1);
	ck_assert_uint_eq(rig_counters(cloud->rig)->sets, 0);
	for (int i = 0; i < 2; i++)
		CHANGE(cloud, "POST", REMOVE, ADD_H1);
	CHANGE(cloud, "DELETE", PKEYS "/0xa", NULL);
	CHANGE(cloud, "POST", PKEYS, ADD_H1);
	for (int i = 0; i < 2; i++)
		CHANGE(cloud, "DELETE", PKEYS "/0xa", NULL);
	REQUIRE_PKEYS(cloud->rig, "h1", "0 7fff");
	cloud_destroy(cloud);
}

TEST(an_answer_means_that_the_ports_hold_it)
{
	struct cloud *cloud = cloud_up("");

	CHANGE(cloud, "POST", PKEYS, ADD_H1);
	REQUIRE_PKEYS(cloud->rig, "h1", "800a 7fff");
	CHANGE(cloud, "PUT", PKEYS,
	       "{'pkey': '0xa', 'guids': ['<h2>', '<h3>'], 'memberships': ['full', 'limited']}");
	REQUIRE_PKEYS(cloud->rig, "h1", "0 7fff");
	REQUIRE(can_send(cloud->rig, "h3", "h2", 0xa), "the members cannot talk");
	REQUIRE(!can_send(cloud->rig, "h1", "h2", 0x800a), "the former member gets through");
	cloud_destroy(cloud);
}

TEST(a_port_that_keeps_its_key_fails_the_removal_in_time_and_stays_listed)
{
	struct cloud *cloud = cloud_up("");

	CHANGE(cloud, "POST", PKEYS, ADD_H1);
	rig_fault(cloud->rig, "drop-sets h1 on");
	for (int i = 0; i < 2; i++) {
		usec_t began = clock_now(&cloud->rig->clock);

		EXPECT(cloud, "POST", REMOVE, ADD_H1, 504, "h1 mlx5_0");
		ck_assert_int_lt(clock_now(&cloud->rig->clock) - began, 10 * SECONDS);
	}
	EXPECT(cloud, "GET", PKEYS "/0xa?guids_data=true", NULL, 200, "'guid':'<h1>'");
	EXPECT(cloud, "POST", PKEYS, "{'pkey': '0xa', 'guids': ['<h2>']}", 409,
	       "still holds P_Key");
	REQUIRE_PKEYS(cloud->rig, "h2", "7fff");
	rig_fault(cloud->rig, "drop-sets h1 off");
	rig_run(cloud->rig, 60 * SECONDS);
	EXPECT_ALL(cloud, "GET", PKEYS "/0xa", NULL, "{}");
	cloud_destroy(cloud);
}

TEST(the_key_of_a_host_that_is_switched_off_can_be_used_again)
{
	struct cloud *cloud = cloud_up("");

	CHANGE(cloud, "POST", PKEYS, ADD_H1);
	rig_fault(cloud->rig, "unlink h1 1");
	rig_settle(cloud->rig);
	CHANGE(cloud, "POST", REMOVE, ADD_H1);
	CHANGE(cloud, "POST", PKEYS, "{'pkey': '0xa', 'guids': ['<h2>']}");
	rig_fault(cloud->rig, "relink h1 1");
	rig_settle(cloud->rig);
	REQUIRE_PKEYS(cloud->rig, "h1", "0 7fff");
	cloud_destroy(cloud);
}

TEST(a_member_may_come_while_the_last_one_goes)
{
	struct cloud *cloud = cloud_up(""), other = *cloud;

	CHANGE(cloud, "POST", PKEYS, ADD_H1);
	cloud_send(&other, "POST", REMOVE, ADD_H1);
	CHANGE(cloud, "POST", PKEYS, "{'pkey': '0xa', 'guids': ['<h2>']}");
	RIG_UNTIL(cloud->rig, !other.waits);
	ck_assert_uint_eq(other.answer.code, 200);
	REQUIRE_PKEYS(cloud->rig, "h1", "0 7fff");
	REQUIRE_CONTAINS(pkeys_of(cloud->rig, "h2"), "800a");
	free(other.answer.body);
	cloud_destroy(cloud);
}

TEST(a_whole_pass_of_reads_has_every_member_and_sends_no_set)
{
	struct cloud *cloud = cloud_up("");

	rig_fault(cloud->rig, "describe leaf1 leaf2");
	rig_run(cloud->rig, 60 * SECONDS);
	sim_clear_counters(cloud->rig->sim);
	EXPECT(cloud, "GET", "/ufmRest/app/ufm_version", NULL, 200, "{'ufm_release_version':'");
	EXPECT(cloud, "GET", "/ufmRest/resources/ports?sys_type=Computer", NULL, 200,
	       "{'guid':'<h1>','name':'<h1>_1','systemID':'");
	REQUIRE_CONTAINS(cloud->answer.body,
			 cloud_text(cloud,
				    "'dname':'1','label':'1','description':'Computer IB Port',"
				    "'system_name':'h1','node_description':'h1 mlx5_0',"
				    "'physical_state':'Link Up','logical_state':'Active','tier':1,"
				    "'peer_node_name':'leaf0','peer_port_dname':'2'"));

	json_auto_t *hosts = json_loads(cloud->answer.body, 0, NULL), *leaves = json_object();
	ck_assert_uint_eq(json_array_size(hosts), 8);
	FOR_EACH_JSON (host, hosts)
		json_object_set_new(leaves, json_get_text(host, "peer_node_name"), json_true());
	ck_assert_uint_eq(json_object_size(leaves), 4);
	EXPECT(cloud, "GET", "/ufmRest/resources/ports/", NULL, 200, "Switch IB Port");

	json_auto_t *all = json_loads(cloud->answer.body, 0, NULL);
	ck_assert_uint_eq(json_array_size(all), 8 + 6 * 4);
	REQUIRE(!strstr(cloud->answer.body, "null"), "a member is null");
	ck_assert_uint_eq(rig_counters(cloud->rig)->sets, 0);
	cloud_destroy(cloud);
}

TEST_SEEDS(keys_are_judged_and_never_shown, 2)
{
	struct cloud *cloud = seed ? cloud_up("") : cloud_create("version: 1");

	EXPECT(cloud, "GET", "/ufmRestV3/app/smconf", NULL, 200,
	       seed ? "{'subnet_prefix':'0xfe80000000000000','m_key':'0xffffffff','sm_key':'"
		      "0xffffffff',"
		      "'sa_key':'0xffffffff','m_key_per_port':false}"
		    : "'m_key':'0x0','sm_key':'0x1','sa_key':'0x1'");
	cloud_destroy(cloud);
}

TEST(bad_input_is_named_and_changes_nothing)
{
	static const char *const cases[][2] = {
		{ "{'pkey': '0xa', 'guids': ['<h1>'", "line 1, column" },
		{ "[]", "must be a JSON object" },
		{ "{'pkey': '0xa', 'pkey': '0xb', 'guids': []}", "duplicate" },
		{ "{'guids': ['<h1>']}", "is missing; it takes a P_Key" },
		{ "{'pkey': '0x0000', 'guids': ['<h1>']}", "0x1 to 0x7ffe, not" },
		{ "{'pkey': '0x1000a', 'guids': ['<h1>']}", "0x1000a" },
		{ "{'pkey': 'ten', 'guids': ['<h1>']}", "ten" },
		{ "{'pkey': '0xa', 'guids': '<h1>'}", "an array of port GUIDs" },
		{ "{'pkey': '0xa', 'guids': ['<h1>', 'all']}", "16 hexadecimal digits, not" },
		{ "{'pkey': '0xa', 'guids': ['<h1>', '2c903000000021']}", "2c903000000021" },
		{ "{'pkey': '0xa', 'guids': ['<h1>'], 'membership': 'both'}", "both" },
		{ "{'pkey': '0xa', 'guids': ['<h1>'], 'memberships': []}", "one for each GUID" },
		{ "{'pkey': '0xa', 'guids': ['<h1>'], 'index0': 'yes'}", "true or false" },
		{ "{'pkey': '0xa', 'guids': ['<h1>'], 'mtu_limit': 4096}", "2 or 4" },
		{ "{'pkey': '0xa', 'guids': ['<h1>'], 'service_level': 16}", "0 to 15" },
		{ "{'pkey': '0xa', 'guids': ['<h1>'], 'rate_limit': 400}", "200 or 300" },
	};
	struct cloud *cloud = cloud_up("");

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		EXPECT(cloud, "POST", PKEYS, cases[i][0], 400, cases[i][1]);
	EXPECT(cloud, "PATCH", PKEYS, ADD_H1, 405, "PATCH");
	EXPECT(cloud, "GET", "/ufmRest/resources/systems", NULL, 404, "resources/systems");
	EXPECT_ALL(cloud, "GET", PKEYS, NULL, "['0x7fff']");
	CHANGE(cloud, "POST", PKEYS,
	       "\xef\xbb\xbf{'pkey': '10',\r\n 'guids': ['<h1>'], 'index0': null, 'x': 1}");
	cloud_destroy(cloud);
}

TEST(a_request_applies_whole_or_not_at_all)
{
	struct cloud *cloud = cloud_up("");

	rig_command(cloud->address, "partitions create",
		    "{'name': 'a', 'pkey': 1, 'exclusive': true}");
	rig_command(cloud->address, "partitions create",
		    "{'name': 'b', 'pkey': 2, 'exclusive': true}");
	CHANGE(cloud, "POST", PKEYS, "{'pkey': '0x1', 'guids': ['<h1>']}");
	CHANGE(cloud, "POST", PKEYS, "{'pkey': '0x2', 'guids': ['<h2>']}");
	REQUIRE_CONTAINS(pkeys_of(cloud->rig, "h2"), "8002");
	EXPECT(cloud, "PUT", PKEYS, "{'pkey': '0x2', 'guids': ['<h3>', '<h1>', '<h4>']}", 409,
	       "exclusive");
	EXPECT(cloud, "GET", PKEYS "/0x2?guids_data", NULL, 200,
	       "'guids':[{'guid':'<h2>','membership':'full','index0':false}]");
	cloud_destroy(cloud);
}

static const ib_path_rec_t *path_in_tenant(struct cloud *cloud)
{
	ib_path_rec_t path = path_request(cloud->rig, "h1", "h2", 0x800a);
	struct reply reply = ask_path(cloud->rig, "h1", &path, MASK_IPOIB_PATH);

	REQUIRE_STATUS(reply, 0);
	return record_at(reply, 0);
}

TEST(a_default_rate_caps_nothing_and_a_chosen_one_says_so)
{
	struct cloud *cloud = cloud_up("");

	CHANGE(cloud, "POST", PKEYS "/add", "{'pkey': '0xa', 'rate_limit': 2.5, 'mtu_limit': 2}");
	CHANGE(cloud, "POST", PKEYS, "{'pkey': '0xa', 'guids': ['<h1>', '<h2>']}");
	ck_assert_uint_eq(rate_code_mbps(ib_path_rec_rate(path_in_tenant(cloud))), 200000);
	ck_assert_uint_eq(ib_path_rec_mtu(path_in_tenant(cloud)), MTU_4096);
	ck_assert_uint_eq(test_log_count("limits paths"), 0);
	CHANGE(cloud, "POST", PKEYS "/qos_conf",
	       "{'pkey': '0xa', 'rate_limit': 40, 'service_level': 5}");
	ck_assert_uint_eq(rate_code_mbps(ib_path_rec_rate(path_in_tenant(cloud))), 40000);
	ck_assert_uint_eq(ib_path_rec_sl(path_in_tenant(cloud)), 5);
	ck_assert_uint_eq(test_log_count("limits paths to 40 Gb/s"), 1);
	cloud_destroy(cloud);
}

/* Returns the group's MTU. */
static unsigned join_tenant(struct cloud *cloud, const char *host)
{
	ib_member_rec_t record =
		member_request(cloud->rig, host, "ff12:401b:800a::ffff:ffff", FULL);

	record.pkey = htobe16(0x800a);

	struct reply reply = ask_member(cloud->rig, host, UMAD_METHOD_SET, &record, MASK_JOIN);
	REQUIRE_STATUS(reply, 0);
	return mtu_bytes(((const ib_member_rec_t *)record_at(reply, 0))->mtu & 0x3f);
}

TEST(a_slower_port_is_not_shut_out_and_other_tenants_are_not_disturbed)
{
	struct cloud *cloud = cloud_up("");

	rig_fault(cloud->rig, "ability h2 mtu-code 4");
	rig_fault(cloud->rig, "degrade h2 1 4xQDR");
	rig_settle(cloud->rig);
	CHANGE(cloud, "POST", PKEYS, ADD_H1);
	CHANGE(cloud, "PUT", PKEYS "/qos_conf", NICOS_QOS);
	ck_assert_uint_eq(join_tenant(cloud, "h1"), 4096);
	sim_clear_counters(cloud->rig->sim);
	CHANGE(cloud, "POST", PKEYS, "{'pkey': '0xa', 'guids': ['<h2>']}");
	ck_assert_uint_eq(join_tenant(cloud, "h2"), 2048);
	rig_settle(cloud->rig);
	ck_assert_uint_eq(test_log_count("gets an MTU of 2048"), 1);
	ck_assert_uint_gt(sets_to(cloud->rig, "h1"), 0);
	ck_assert_uint_eq(sets_to(cloud->rig, "h3"), 0);
	cloud_destroy(cloud);
}

TEST(an_administrator_takes_over_what_another_manager_has_left)
{
	struct cloud *cloud = cloud_create(
		KEYS "partitions: [{name: x, pkey: 0xa, index0: true, full: [h1, h2]}]");

	rig_kill(cloud->address);
	cloud->address = rig_add_manager(cloud->rig, "h0");
	rig_write_config(cloud->address, KEYS);
	rig_start(cloud->address);
	rig_wait_up(cloud->address);
	rig_command(cloud->address, "partitions isolate", "{'wait': true}");
	cloud->tokens[0] = json_get_text(
		rig_command(cloud->address, "api tokens create", "{'name': 'a', 'role': 'admin'}"),
		"token");
	cloud_be(cloud, CALLER_READ);
	sim_clear_counters(cloud->rig->sim);
	CHANGE(cloud, "POST", PKEYS "/add", "{'pkey': '0xa'}");
	ck_assert_uint_eq(sets_to(cloud->rig, "h1"), 0);
	CHANGE(cloud, "POST", REMOVE, ADD_H1);
	EXPECT(cloud, "GET", PKEYS "/0xa?guids_data=1", NULL, 200,
	       "'guids':[{'guid':'<h2>','membership':'full','index0':true}]");
	REQUIRE(!strstr(pkeys_of(cloud->rig, "h1"), "800a"), "h1 keeps the key");
	cloud_destroy(cloud);
}
