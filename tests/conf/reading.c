#include "tests/conf/support.h"

#include <stdio.h>

static const char sample[] =
	"version: 1\n"
	"groups:\n"
	"  gpu: [\"gpu[001-128]\"]\n"
	"  storage: [\"oss*\", 0xfff2c90300a1b2c3]\n"
	"routing:\n"
	"  engine: auto\n"
	"  order: [gpu, storage]\n"
	"partitions:\n"
	"  - {name: tenant-a, pkey: 0x10, ipoib: {mtu: 4096}, full: [gpu], limited: [storage]}\n";

TEST(names_and_units_become_codes)
{
	struct policy *policy = must_load(sample);
	const struct partition_policy *tenant = partition_by_name(&policy->partitions, "Tenant-A");

	ck_assert_uint_eq(tenant->pkey, 16);
	ck_assert(tenant->ipoib.enabled && tenant->ipoib.broadcast.mtu == MTU_4096);
	ck_assert_uint_eq(tenant->limited.items[0].group->hosts.items[1].guid, 0xfff2c90300a1b2c3);
	must_print_faithfully(policy);
	policy_release(policy);

	policy = must_load(
		"sweep: {period: 1.5 MIN, timeout: 50ms}\nsubnet: {timeout: 268ms}\n"
		"partitioning: {enforce: No}\nrouting: {engine: [Tree, updown], order: no}");
	ck_assert_int_eq(policy->sweep.period, 90 * SECONDS);
	ck_assert_int_eq(policy->sweep.timeout, 50 * MILLISECONDS);
	ck_assert_int_eq(policy->subnet.subnet_timeout, 16);
	ck_assert(!policy->partitioning.enforce);
	ck_assert_str_eq(policy->routing.engines.items[0], "tree");
	ck_assert_str_eq(policy->routing.order.items[0].text, "no");
	must_print_faithfully(policy);
	policy_release(policy);
}

TEST(every_lifetime_prints_as_itself)
{
	struct policy *policy = policy_create();

	for (unsigned exponent = 0; exponent < 32; exponent++) {
		policy->subnet.subnet_timeout = exponent;
		char *text = conf_print(policy, true);
		struct policy *again = must_load(text);

		ck_assert_uint_eq(again->subnet.subnet_timeout, exponent);
		policy_release(again);
		free(text);
	}
	policy_release(policy);
}

TEST(mistakes_get_place_and_remedy)
{
	static const char *const cases[][2] = {
		{ "routing:\n  engin: auto",
		  "text:2:3: unknown key \"engin\"; did you mean \"engine\"?" },
		{ "zzz: 1", "use one of: version, include" },
		{ "routing: {lmc: 1}\nrouting: {lmc: 2}",
		  "text:2:1: duplicate key \"routing\", first set at text:1" },
		{ "routing: {engine: updwon}",
		  "text:1:19: \"updwon\" is not a choice for engine; did you mean \"updown\"?" },
		{ "routing: {lmc: 8}", "8 is out of range; give 0 to 7" },
		{ "routing: {lmc: [1]}", "a list does not belong here; give a number" },
		{ "routing: {lmc: }", "the value is missing" },
		{ "routing: auto", "a map of settings belongs here" },
		{ "routing: {lids: {a: 5, b: 5}}", "LID 5 is pinned on line 1 already" },
		{ "sweep: {period: 5}", "\"5\" has no unit" },
		{ "sweep: {period: 5Gb/s}", "has the wrong unit" },
		{ "sweep: {period: 1ms}", "give at least 100ms" },
		{ "partitions: [{name: a, pkey: 010}]", "could be octal" },
		{ "partitions: [{name: a, pkey: 0x8000}]", "needs a pkey" },
		{ "partitions: [{pkey: 1}]", "\"name\" is missing" },
		{ "partitions:\n- {name: a, pkey: 0x10}\n- {name: b, pkey: 0x8010}",
		  "text:3:19: P_Key 0x0010 clashes with partition \"a\" at text:2" },
		{ "partitions: [{name: a, pkey: 1, ipoib: {mtu: 1500}}]", "1500 is not an MTU" },
		{ "partitions: [{name: a, pkey: 1, ipoib: {rate: 101Gb/s}}]", "such as 100Gb/s" },
		{ "groups: {a: [\"n[3-1]\"]}", "runs backwards" },
		{ "groups: {a: [\"n[1-\"]}", "broken range" },
		{ "groups: {a: [0x10002c90300a1b2c3]}", "not a clear GUID" },
		{ "groups: {a: [b], b: [a]}", "contains itself" },
		{ "groups: {a: [*gpu]}", "put quotes around a pattern" },
		{ "groups:\n\ta: [x]", "text:2:1: " },
		{ "version: 2", "only version 1" },
		{ "version: 1\n---\nversion: 1", "a second document" },
		{ "version: 1\n# caf\xe9 \n", "text:2:" },
		{ "keys: {m-key-file: 0x1234}", "this looks like a key" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		must_refuse(cases[i][0], cases[i][1]);
}

TEST(bombs_and_deep_nesting_are_refused)
{
	char text[100000] = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n";

	for (int level = 1; level < 12; level++) {
		sprintf(text + strlen(text), "a%d: &a%d [", level, level);
		for (int copy = 0; copy < 9; copy++)
			sprintf(text + strlen(text), "*a%d%s", level - 1, copy < 8 ? ", " : "]\n");
	}
	must_refuse(text, "values, with aliases expanded");
	sprintf(text, "groups:\n  g0: [x, x, x, x, x, x, x, x]\n");
	for (int level = 1; level < 7; level++) {
		sprintf(text + strlen(text), "  g%d: [", level);
		for (int copy = 0; copy < 8; copy++)
			sprintf(text + strlen(text), "g%d%s", level - 1, copy < 7 ? ", " : "]\n");
	}
	sprintf(text + strlen(text), "routing: {order: [g6, g6]}");
	must_refuse(text, "text:9:23: the groups expand to more than");

	size_t used = sprintf(text, "groups: {g: [&a %04000d", 0);
	for (int copy = 0; copy < 10000; copy++)
		used += sprintf(text + used, ", *a");
	must_refuse(text, "values, with aliases expanded");
	memset(text, '[', sizeof(text) - 1);
	must_refuse(text, "nested more than 16 deep");
}

TEST(line_ends_and_byte_order_mark_change_nothing)
{
	char saved[2 * sizeof(sample)] = "\xef\xbb\xbf", *end = saved + strlen(saved);

	for (const char *at = sample; *at; *end++ = *at++)
		if (*at == '\n')
			*end++ = '\r';

	struct policy *clean = must_load(sample), *other = must_load(saved);
	char *expected = conf_print(clean, true), *got = conf_print(other, true);
	ck_assert_str_eq(got, expected);
	free(expected);
	free(got);
	policy_release(clean);
	policy_release(other);
}

TEST(a_slip_in_a_group_name_warns)
{
	struct policy *policy = must_load("groups: {storage: [a]}\nrouting: {order: [stroage]}");

	ck_assert_uint_eq(policy->warnings.count, 1);
	REQUIRE_CONTAINS(policy->warnings.items[0], "text:2:19: \"stroage\" is no group");
	policy_release(policy);
}

TEST(a_certificate_that_is_not_there_warns)
{
	struct policy *policy = must_load("api: {port: 1, certificate-file: /none/a,\n"
					  "      key-file: /none/b, client-ca-file: /none/c}");

	ck_assert_uint_eq(policy->warnings.count, 3);
	REQUIRE_CONTAINS(policy->warnings.items[1], "text:2:17: cannot read /none/b");
	policy_release(policy);
}
