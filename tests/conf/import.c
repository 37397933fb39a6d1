#include "conf/opensm.h"
#include "tests/conf/support.h"

#include <sys/stat.h>

struct imported {
	json_t *result;
	const char *yaml;
	struct policy *policy;
};

static struct imported must_import(struct import_request request)
{
	struct error error;
	json_t *result = import_from_opensm(&request, &error);

	REQUIRE(result, "%s", error.text);
	return (struct imported){ result, json_get_text(result, "yaml"),
				  must_load(json_get_text(result, "yaml")) };
}

static void imported_free(struct imported imported)
{
	policy_release(imported.policy);
	json_decref(imported.result);
}

static const char *severity_of(struct imported imported, const char *part)
{
	const json_t *note;
	size_t index;

	json_array_foreach (json_object_get(imported.result, "notes"), index, note)
		if (strstr(json_get_text(note, "text"), part))
			return json_get_text(note, "severity");
	return "none";
}

TEST(options_are_translated_or_listed)
{
	test_file("roots", "# spines\r\n0x0002c90200000040 spine0\r\n0x0002c90200000050\r\n");
	test_file("guid2lid",
		  "0x0002c90300000011 0x0008 0x0009\n\n0x0002c90300000031 0x0008 0x0009\n");
	test_file("names", "0x0002c90200000040 \"top\"\n");

	struct imported imported = must_import((struct import_request){ test_file(
		"opensm.conf", "\xef\xbb\xbfrouting_engine ftree,dfsssp,no_fallback\r\nlmc "
			       "1\r\nsm_priority 010\r\nmax_op_vls 3\r\n"
			       "root_guid_file /elsewhere/roots\r\ncn_guid_file "
			       "gone\r\nnode_name_map_name names\r\npartition_config_file gone\r\n"
			       "leaf_head_of_queue_lifetime 0x0c\r\npart_enforce "
			       "off\r\nuse_original_extended_sa_rates_only TRUE\r\n"
			       "sharp_enabled 2\r\nscatter_ports 8\r\nport_shifting "
			       "FALSE\r\nfuture_option 3\r\nsa_etm_max_num_mcgs 128\r\n") });
	const struct policy *policy = imported.policy;

	REQUIRE_CONTAINS(imported.yaml, "engine: [tree, auto]");
	ck_assert(policy->lmc == 1 && policy->mastership.priority == 8 && policy->max_vls == VLS_4);
	ck_assert(policy->subnet.host_hoq_lifetime == 12 && !policy->partitioning.enforce &&
		  !policy->partitions.items);
	ck_assert(policy->sa.max_rate_mbps == 300000 && policy->sa.max_groups == 128);
	ck_assert_uint_eq(policy->routing.roots.items[1].guid, 0x0002c90200000050);
	ck_assert(policy->routing.lids.count == 1 && policy->routing.lids.items[0].lid == 8);
	ck_assert_str_eq(policy->name_map.names.items[0].name, "top");
	ck_assert_str_eq(severity_of(imported, "sharp_enabled 2"), "important");
	ck_assert_str_eq(severity_of(imported, "partition_config_file"), "important");
	ck_assert_str_eq(severity_of(imported, "dfsssp becomes auto"), "warning");
	ck_assert_str_eq(severity_of(imported, "cn_guid_file"), "warning");
	ck_assert_str_eq(severity_of(imported, "future_option"), "warning");
	ck_assert_str_eq(severity_of(imported, "scatter_ports"), "note");
	ck_assert_str_eq(severity_of(imported, "port_shifting"), "none");
	imported_free(imported);
}

TEST(limits_of_the_sa_are_taken_as_far_as_the_settings_go)
{
	struct imported imported = must_import((struct import_request){
		test_file("opensm.conf", "sa_etm_max_num_mcgs 5000\nsa_etm_max_num_srvcs "
					 "4096\nsa_etm_max_num_event_subs 1025\n") });

	ck_assert_uint_eq(imported.policy->sa.max_groups, 5000);
	ck_assert_uint_eq(imported.policy->sa.max_services, 4096);
	ck_assert_str_eq(severity_of(imported, "takes only 0 to 1024"), "warning");
	imported_free(imported);
}

TEST(keys_go_to_private_files_or_are_named)
{
	struct import_request request = { test_file(
		"opensm.conf", "m_key 0xfeedface01\nsm_key 1\nsa_key 0xfeedface02\nkey_mgr_seed "
			       "0xfeedface03\npartition_config_file gone\n") };
	struct error error;

	test_file("guid2mkey",
		  "0x11 0xfeedface01\n0x21 0xfeedface04\n0x31 0xfeedface04\n0x41 0x0\n");

	struct imported imported = must_import(request);
	ck_assert(!strstr(imported.yaml, "feedface"));
	ck_assert_str_eq(severity_of(imported, "m_key is not the default"), "important");
	ck_assert_str_eq(severity_of(imported, "sa_key is not the default"), "important");
	ck_assert_str_eq(severity_of(imported, "sm_key"), "none");
	imported_free(imported);

	request.keys_dir = test_path("keys");
	for (int again = 0; again < 2; again++) {
		imported = must_import(request);

		const struct policy *policy = imported.policy;
		ck_assert(!strstr(imported.yaml, "feedface"));
		ck_assert(policy->subnet.m_key.secret == 0xfeedface01 &&
			  policy->keys.sa_key.value == 0xfeedface02);
		ck_assert(policy->subnet.m_key_protection == 0 && policy->subnet.m_key_lease == 0);
		ck_assert(policy->keys.old_m_keys.count == 1 &&
			  policy->keys.old_m_keys.items[0].value == 0xfeedface04);
		imported_free(imported);
	}
	test_file("opensm.conf", "m_key 0x5\n");
	ck_assert(!import_from_opensm(&request, &error));
	REQUIRE_CONTAINS(error.text, "holds another key");
}

TEST(groups_of_a_partition_keep_their_values)
{
	struct imported imported = must_import((struct import_request){
		.partitions = test_file("p.conf",
					"my net=0x8005,ipoib,mtu=5,rate=16:\n mgid=ff12:401b::16 # "
					"IGMP\n mgid=ff12::1,Q_Key=0xDEADBEEF,mtu=2,scope=5\n"
					" mgid=ff12:601b::2,mtu=4\n ALL=FULL;\n") });
	const struct partition_policy *net = partition_by_pkey(&imported.policy->partitions, 5);

	ck_assert(!partition_by_pkey(&imported.policy->partitions, PKEY_DEFAULT)->ipoib.enabled);
	ck_assert_str_eq(net->name, "my-net");
	ck_assert(net->ipoib.broadcast.mtu == MTU_4096 && net->ipoib.broadcast.rate_mbps == 100000);
	ck_assert_uint_eq(net->multicast.count, 2);
	ck_assert(mgid_pkey(net->multicast.items[0].mgid) == 0x8005 &&
		  net->multicast.items[0].qkey == IPOIB_QKEY);
	ck_assert((uint8_t)(net->multicast.items[1].mgid.prefix >> 48) == 0x15 &&
		  net->multicast.items[1].qkey == 0xdeadbeef);
	ck_assert_str_eq(severity_of(imported, "\"FULL\" is taken for limited"), "important");
	imported_free(imported);
}

TEST(a_group_exists_in_each_of_its_scopes)
{
	struct imported imported = must_import((struct import_request){
		.partitions = test_file("p.conf", "a=5,ipoib,scope=5,scope=2: ALL;\n"
						  "b=6: mgid=ff12::1,scope=4,scope=8\n ALL;\n") });
	const struct partition_policy *a = partition_by_pkey(&imported.policy->partitions, 5),
				      *b = partition_by_pkey(&imported.policy->partitions, 6);

	ck_assert(a->ipoib.broadcast.scope == 2 && a->multicast.count == 1);
	ck_assert_str_eq(gid_text(a->multicast.items[0].mgid).text, "ff15:401b:8005::ffff:ffff");
	ck_assert_uint_eq(b->multicast.count, 2);
	ck_assert((uint8_t)(b->multicast.items[0].mgid.prefix >> 48) == 0x14 &&
		  (uint8_t)(b->multicast.items[1].mgid.prefix >> 48) == 0x18);
	imported_free(imported);
}

TEST(words_that_make_opensm_ignore_the_file_stand_out)
{
	struct imported imported = must_import((struct import_request){
		.partitions = test_file("p.conf", "a=5: all;\nb=6: defmember=full: ALL_CAS;\n") });

	ck_assert_str_eq(severity_of(imported, "p.conf:1: \"all\""), "important");
	ck_assert_str_eq(severity_of(imported, "p.conf:2: \"defmember\""), "important");
	ck_assert_str_eq(severity_of(imported, "ALL_CAS"), "none");
	imported_free(imported);
}

TEST(lids_given_under_another_lmc_are_not_pinned)
{
	struct import_request request = { .conf = test_file("opensm.conf", "lmc 2\n") };

	test_file("guid2lid", "0x11 0x0001 0x0001\n0x21 0x0002 0x0002\n");
	struct imported imported = must_import(request);
	ck_assert_uint_eq(imported.policy->routing.lids.count, 0);
	ck_assert_str_eq(severity_of(imported, "guid2lid is left out"), "warning");
	imported_free(imported);

	test_file("guid2lid", "0x11 0x0001 0x0001\n0x21 0x0004 0x0007\n");
	imported = must_import(request);
	ck_assert_uint_eq(imported.policy->routing.lids.count, 2);
	imported_free(imported);
}

TEST(a_partition_file_that_makes_no_sense_is_refused_by_line)
{
	struct import_request request = { .partitions =
						  test_file("p.conf", "a=1 : ALL\nb=2 : ALL;\n") };
	struct error error;

	ck_assert(!import_from_opensm(&request, &error));
	REQUIRE_CONTAINS(error.text, "p.conf:2: \"b\" is neither a GUID");
	request.partitions = test_path("gone");
	ck_assert(!import_from_opensm(&request, &error));
	REQUIRE_CONTAINS(error.text, "No such file");
}

static const char *const forced_links[][2] = {
	{ "force_link_speed 15\nforce_link_speed_ext 31\nforce_link_width 255\n", NULL },
	{ "force_link_speed_ext 3\nforce_link_width 19\n", "{speed: EDR, width: 4x}" },
	{ "force_link_speed_ext 30\n", "{speed: QDR}" },
	{ "force_link_speed 1\nforce_link_speed_ext 30\n", "{speed: SDR}" },
	{ "force_link_speed 3\n", "{speed: DDR, only-below-fdr: true}" },
};

TEST_SEEDS(forced_speeds_and_widths_become_limits, ARRAY_LENGTH(forced_links))
{
	struct imported imported = must_import(
		(struct import_request){ test_file("opensm.conf", forced_links[seed][0]) });

	ck_assert_uint_eq(imported.policy->link_limits.count, forced_links[seed][1] != NULL);
	if (forced_links[seed][1])
		REQUIRE_CONTAINS(imported.yaml, forced_links[seed][1]);
	ck_assert_str_eq(severity_of(imported, "force_link"), "none");
	imported_free(imported);
}

TEST(a_missing_feature_has_one_warning)
{
	struct imported imported = must_import((struct import_request){
		test_file("opensm.conf", "routing_engine ar_updn\nar_mode 3\nsharp_enabled 2\n"
					 "hbf_seed 77\nshield_mode 0\nsharp_trees 4\n") });

	ck_assert_str_eq(severity_of(imported, ":1: routing_engine ar_updn: ibfm lacks adaptive"),
			 "important");
	ck_assert_str_eq(severity_of(imported, "static; also ar_mode, hbf_seed"), "important");
	ck_assert_str_eq(severity_of(imported, "also sharp_trees"), "important");
	ck_assert_str_eq(severity_of(imported, "ar_mode 3"), "none");
	ck_assert_str_eq(severity_of(imported, "shield_mode"), "none");
	imported_free(imported);
}
