#include "tests/policy/cluster.h"

#include <stdio.h>

static void rename_host(struct rig *rig, const char *host, const char *description)
{
	sma_set_description(sim_node(rig->sim, rig_node(rig, host)), description);
	rig_settle(rig);
}

static size_t waiting(struct rig *rig)
{
	return json_array_size(json_object_get(rig_command(rig->first, "hosts", NULL), "waiting"));
}

TEST(taking_another_name_gains_nothing_until_it_is_accepted)
{
	struct rig *rig = cluster_up(TWO_TENANTS);

	rig_fault(rig, "power h1 off");
	rename_host(rig, "h4", "H1 mlx5_0");
	rig_restart(rig->first);
	rig_settle(rig);
	REQUIRE_PKEYS(rig, "h4", "7fff 0 8020");
	ck_assert_uint_eq(waiting(rig), 1);
	REQUIRE_CONTAINS(cluster_status(rig), "name-claimed");

	rig_command_expecting(rig->first, COMMAND_REFUSED, "hosts accept", "{'host': ['h2']}");
	rig_command(rig->first, "hosts accept", "{'host': ['h1']}");
	rig_settle(rig);
	REQUIRE_PKEYS(rig, "h4", "7fff 8010");
	ck_assert_uint_eq(waiting(rig), 0);
	rig_destroy(rig);
}

TEST(nor_does_an_unused_name_that_a_pattern_picks)
{
	struct rig *rig = cluster_up("partitions: [{name: a, pkey: 0x10, full: [h1, \"gpu*\"]}]");

	rename_host(rig, "h4", "localhost mlx5_0");
	rename_host(rig, "h4", "gpu999 mlx5_0");
	REQUIRE_PKEYS(rig, "h4", "7fff");
	ck_assert_uint_eq(waiting(rig), 1);
	rig_destroy(rig);
}

TEST(a_name_binds_to_every_adapter_that_first_bears_it)
{
	struct rig *rig = cluster_create(
		"partitions: [{name: a, pkey: 0x10, full: [\"gpu*\", \"local*\", \"MT*\"]}]", 0);

	sma_set_description(sim_node(rig->sim, rig_node(rig, "h1")), "gpu1 mlx5_0");
	sma_set_description(sim_node(rig->sim, rig_node(rig, "h2")), "gpu1 mlx5_1");
	sma_set_description(sim_node(rig->sim, rig_node(rig, "h3")), "localhost mlx5_0");
	sma_set_description(sim_node(rig->sim, rig_node(rig, "h4")),
			    "MT4123 ConnectX6   Mellanox Technologies");
	rig_start(rig->first);
	rig_settle(rig);
	REQUIRE_PKEYS(rig, "h1", "7fff 8010");
	REQUIRE_PKEYS(rig, "h2", "7fff 8010");
	REQUIRE_PKEYS(rig, "h3", "7fff");
	REQUIRE_PKEYS(rig, "h4", "7fff");

	rename_host(rig, "h3", "gpu1 mlx5_2");
	rename_host(rig, "h4", "gpu2 mlx5_0");
	rename_host(rig, "h1", "MT4123 ConnectX6   Mellanox Technologies");
	REQUIRE_PKEYS(rig, "h3", "7fff");
	REQUIRE_PKEYS(rig, "h4", "7fff 8010");
	REQUIRE_PKEYS(rig, "h1", "7fff 8010");

	rig_command(rig->first, "hosts forget", "{'host': ['gpu1']}");
	rig_settle(rig);
	REQUIRE_PKEYS(rig, "h1", "7fff");
	REQUIRE_PKEYS(rig, "h3", "7fff 8010");
	rig_destroy(rig);
}

TEST(a_rule_can_trust_names)
{
	struct rig *rig = cluster_up("partitions: [{name: a, pkey: 0x10, full: h1, names: trust}]");

	rename_host(rig, "h4", "h1 mlx5_1");
	REQUIRE_PKEYS(rig, "h4", "7fff 8010");
	rig_destroy(rig);
}

TEST(the_name_map_has_the_last_word)
{
	test_file("names", "\xef\xbb\xbf# map\r\n0x0002c90300000030 \"h5 mlx5_0\"\r\n");

	struct rig *rig =
		cluster_up("node-name-map: names\npartitions: [{name: a, pkey: 0x10, full: [h5]}]");
	REQUIRE_PKEYS(rig, "h1", "7fff 8010");
	REQUIRE_PKEYS(rig, "h5", "7fff");
	ck_assert_uint_eq(waiting(rig), 1);
	rig_destroy(rig);
}
