#include "base/random.h"
#include "fabric/topology/topology.h"
#include "policy/pattern.h"
#include "tests/conf/support.h"

#include <stdio.h>

TEST(patterns_match_as_slurm_expands_them)
{
	static const struct {
		const char *pattern, *text;
		bool matches;
	} cases[] = {
		{ "gpu[001-128]", "gpu007", true },
		{ "gpu[001-128]", "GPU128", true },
		{ "gpu[001-128]", "gpu7", false },
		{ "gpu[001-128]", "gpu129", false },
		{ "gpu[001-128]", "gpu0011", false },
		{ "n[1-10]", "n10", true },
		{ "n[1-10]", "n01", false },
		{ "n[0-10]", "n0", true },
		{ "n[08-120]", "n120", true },
		{ "n[1,5-6, 9]", "n9", true },
		{ "n[1,5-6]", "n4", false },
		{ "r[1-2]n[1-4]", "r2n4", true },
		{ "n[1-12]3", "n123", true },
		{ "oss*", "oss", true },
		{ "*-ib?", "a-b-ib0", true },
		{ "*-ib?", "a-ib", false },
		{ "*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*b",
		  "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", false },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		REQUIRE(pattern_matches(cases[i].pattern, cases[i].text) == cases[i].matches,
			"%s on %s", cases[i].pattern, cases[i].text);
}

TEST(guids_are_read_in_every_usual_form)
{
	static const char *const forms[] = { "0x0002c90300a1b2c3", "0X2C90300A1B2C3",
					     "0002c90300a1b2c3", "0002:c903:00a1:b2c3",
					     "783964686103235" };
	uint64_t guid;

	for (size_t i = 0; i < ARRAY_LENGTH(forms); i++)
		REQUIRE(guid_parse(forms[i], &guid) && guid == 0x0002c90300a1b2c3, "%s", forms[i]);
	ck_assert(!guid_parse("010", &guid));
	ck_assert(!guid_parse("1070123456789012", &guid));
}

TEST_SEEDS(the_index_finds_what_a_plain_search_does, 20)
{
	struct error error;
	struct fabric *fabric = topology_generate("fattree2 24", &error);
	struct host_index *index = host_index_create(fabric);
	struct random random = { seed };
	unsigned low = random_below(&random, 30),
		 high = low + random_below(&random, seed % 2 ? 20 : 400);
	char text[200];

	snprintf(text, sizeof(text),
		 "groups: {g: [\"H[%u-%u]%s\", \"leaf[1-%u]\", \"h2%u? mlx5_0\", "
		 "0x0002c90300000030]}",
		 low, high, seed % 3 ? "" : "*", low + 1, seed % 8);

	struct policy *policy = must_load(text);
	const struct host_set *set = &policy->groups.items[0].hosts;
	bool *mask = host_set_mask(set, index);
	unsigned found = 0;
	VEC_FOREACH (port, &fabric->ports) {
		bool expected = port_is_end(fabric, port) && host_set_contains(set, fabric, port);

		REQUIRE(mask[port_index(fabric, port)] == expected, "%s: %s", text,
			port_label(fabric, port).text);
		found += expected;
	}
	ck_assert_uint_gt(found, 11);
	free(mask);
	policy_release(policy);
	host_index_destroy(index);
	fabric_destroy(fabric);
}

TEST(factory_descriptions_name_no_host)
{
	static const char *const nameless[] = { "",
						"MT4123 ConnectX6   Mellanox Technologies",
						"localhost mlx5_0",
						"LOCALHOST.localdomain HCA-1",
						"(none) HCA-1",
						" mlx5_0",
						"QLogic Infiniband HCA" };
	const struct node host = { .type = NODE_CA };

	for (size_t i = 0; i < ARRAY_LENGTH(nameless); i++)
		REQUIRE(!description_names_a_host(&host, nameless[i]), "%s", nameless[i]);
	ck_assert(description_names_a_host(&host, "gpu001 mlx5_0"));
	ck_assert(description_names_a_host(&host, "mt1 ConnectX-6"));
}
