/* OpenSM's QoS and congestion settings. tests/system compares the results with OpenSM's own. */
#include "conf/opensm.h"
#include "tests/conf/support.h"

static json_t *try_import(const char *conf, const char *qos_policy, struct error *error)
{
	struct import_request request = {
		.conf = conf ? test_file("opensm.conf", conf) : NULL,
		.qos_policy = qos_policy ? test_file("qos-policy.conf", qos_policy) : NULL,
	};

	return import_from_opensm(&request, error);
}

static struct policy *must_import(const char *conf, const char *qos_policy)
{
	struct error error;
	json_t *result = try_import(conf, qos_policy, &error);

	REQUIRE(result, "%s", error.text);

	struct policy *policy = must_load(json_get_text(result, "yaml"));

	json_decref(result);
	return policy;
}

static void must_not_import(const char *conf, const char *qos_policy, const char *part)
{
	struct error error;

	REQUIRE(!try_import(conf, qos_policy, &error), "accepted: %s", conf ? conf : qos_policy);
	REQUIRE_CONTAINS(error.text, part);
}

static unsigned sl_of(const struct policy *policy, uint64_t service_id)
{
	return qos_classify(policy, &(struct qos_query){ .has_service_id = true,
							 .service_id = service_id,
							 .pkey = PKEY_DEFAULT })
		.sl;
}

TEST(a_port_group_finds_a_partition_that_had_to_be_renamed)
{
	struct import_request request = {
		.partitions = test_file("partitions.conf", "a+b=0x21 : ALL=full;\n"),
		.qos_policy = test_file(
			"qos-policy.conf",
			"port-groups\nport-group\nname: g\npartition: a+b\nend-port-group\n"
			"end-port-groups\nqos-levels\nqos-level\nname: default\nsl: 0\n"
			"end-qos-level\nqos-level\nname: l\nsl: 1\nend-qos-level\nend-qos-levels\n"
			"qos-match-rules\nqos-match-rule\nsource: g\nqos-level-name: l\n"
			"end-qos-match-rule\nend-qos-match-rules\n"),
	};
	struct error error;
	json_t *result = import_from_opensm(&request, &error);

	REQUIRE(result, "%s", error.text);
	REQUIRE_CONTAINS(json_get_text(result, "yaml"), "source-member-of");
	ck_assert_ptr_null(strstr(json_get_text(result, "yaml"), "left out"));
	json_decref(result);
}

TEST(the_simple_form_keeps_its_order)
{
	struct policy *policy = must_import(NULL, "\xef\xbb\xbfqos-ulps\r\n"
						  "\tdefault:3 # the rest\r\n"
						  "\tSDP , port-num 010-20,99\t: 1\r\n"
						  "\tsdp: 2\r\n"
						  "\tipoib : 4\r\n"
						  "end-qos-ulps");

	ck_assert_uint_eq(sl_of(policy, 0x10008), 1);
	ck_assert_uint_eq(sl_of(policy, 0x10007), 2);
	ck_assert_uint_eq(sl_of(policy, 0x1064e51), 3);
	ck_assert_uint_eq(policy->qos.literal[QOS_HOST].sl_to_vl[15], 7);
	policy_release(policy);
}

TEST(options_for_one_kind_of_port_override_the_rest)
{
	struct policy *policy = must_import("qos TRUE\nqos_high_limit 6\nqos_ca_high_limit -1\n"
					    "qos_swe_high_limit 0\nqos_sl2vl 0,1,15\n"
					    "qos_ca_vlarb_low 0:9, 1:8\nqos_rtr_sl2vl (null)\n",
					    NULL);
	const struct qos_table *tables = policy->qos.literal;

	ck_assert(tables[QOS_HOST].high_limit == 6 && tables[QOS_SWITCH].high_limit == 0);
	ck_assert(tables[QOS_ROUTER].sl_to_vl[2] == VL_DROP && tables[QOS_ROUTER].sl_to_vl[3] == 0);
	ck_assert(tables[QOS_HOST].low[1].weight == 8 && tables[QOS_HOST].low[2].weight == 0);
	ck_assert_uint_eq(tables[QOS_SWITCH].low[2].weight, 4);
	policy_release(policy);
}

TEST(what_is_switched_off_stays_untouched)
{
	struct policy *policy = must_import("qos FALSE\nqos_sl2vl 0,1\ncongestion_control FALSE\n"
					    "cc_cct 0:1\n",
					    NULL);

	ck_assert(!policy->qos.class_count && !policy->congestion.enabled.given);
	policy_release(policy);
}

TEST_SEEDS(timers_survive_being_printed, 4)
{
	unsigned ticks = (unsigned[]){ 1, 21, 150, UINT16_MAX }[seed];
	char *conf = xasprintf("congestion_control TRUE\ncc_ca_cong_setting_control_map 0x2\n"
			       "cc_ca_cong_setting_ccti_timer 1 %u\n",
			       ticks);
	struct policy *policy = must_import(conf, NULL);

	ck_assert_uint_eq(policy->congestion.overrides.items[0].timer.value, ticks);
	ck_assert_uint_eq(policy->congestion.overrides.items[0].other_levels, 0xfffd);
	policy_release(policy);
	free(conf);
}

TEST(mistakes_are_reported_in_the_original)
{
	must_not_import(NULL, "qos-ulps\n sdp : 16\nend-qos-ulps\n", "qos-policy.conf:2");
	must_not_import(NULL, "qos-ulps\n nfs : 1\nend-qos-ulps\n", "no rule \"nfs\"");
	must_not_import(NULL, "qos-ulps\n sdp, port-num 70000 : 1\nend-qos-ulps\n",
			"qos-policy.conf:2");
	must_not_import(NULL, "qos-ulps\n any, pkey : 1\nend-qos-ulps\n", "qos-policy.conf:2");
	must_not_import(NULL, "qos-ulps\n sdp : 1\n", "has no end");
	must_not_import(NULL, "qos-level\n", "did you mean \"qos-levels\"");
	must_not_import(NULL, "qos-levels\nqos-level\nsl: 1\nend-qos-levels\n", "end-qos-level");
	must_not_import(NULL,
			"qos-match-rules\nqos-match-rule\nqos-level-name: x\nend-qos-match-rule\n"
			"end-qos-match-rules\n",
			"that is defined, not \"x\"");
	must_not_import("qos TRUE\nqos_vlarb_low 0:300\n", NULL, "opensm.conf:2");
	must_not_import("qos TRUE\nqos_sl2vl 0;1\n", NULL, "cannot read qos_sl2vl");
	must_not_import("congestion_control TRUE\ncc_cct 0:0,0:5,0:4\n", NULL, "falls at index 2");
	must_not_import("congestion_control TRUE\ncc_cct 0:0,4:5\n", NULL, "opensm.conf:2");
	must_not_import("congestion_control TRUE\ncc_cct 0:0,5\n", NULL, "cannot read cc_cct");
}
