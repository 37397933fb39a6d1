#include "tests/policy/cluster.h"

static bool changes(struct rig *rig, const char *command, const char *arguments)
{
	return json_get_flag(rig_command(rig->first, command, arguments), "changed");
}

static const char *refusal(struct rig *rig, const char *command, const char *arguments)
{
	return json_get_text(rig_command_expecting(rig->first, COMMAND_REFUSED, command, arguments),
			     "error");
}

TEST_SEEDS(commands_are_idempotent_and_outlast_a_restart, 2)
{
	const char *create =
		seed ? "{'name': 'job', 'pkey': 64, 'ipoib': true, 'wait': true}"
		     : "{'name': 'job', 'pkey': 64, 'ipoib': true, 'wait': true, 'shared': true}";
	static const char add[] =
		"{'name': 'job', 'host': ['h[1-2]', '0x0002c903000000b1', '0x1234'], 'wait': true}";
	static const char remove[] = "{'name': 'job', 'host': ['h1', '0x1234'], 'wait': true}";
	struct rig *rig =
		cluster_up(seed ? "partitions: [{name: default, limited: all}]" : "version: 1");

	ck_assert(changes(rig, "partitions create", create) &&
		  !changes(rig, "partitions create", create));
	ck_assert(changes(rig, "partitions add", add));
	ck_assert(can_send(rig, "h1", "h2", 0x8040) && !can_send(rig, "h3", "h2", 0x8040));
	ck_assert(!changes(rig, "partitions add", add));
	ck_assert(can_send(rig, "h1", "h3", 0xffff) == !seed);

	rig_restart(rig->first);
	rig_fault(rig, "restart h2");
	rig_settle(rig);
	ck_assert(can_send(rig, "h1", "h2", 0x8040));
	ck_assert(changes(rig, "partitions remove", remove));
	ck_assert(!can_send(rig, "h1", "h2", 0x8040));
	ck_assert(!changes(rig, "partitions remove", remove));
	ck_assert(changes(rig, "partitions delete", "{'name': 'job', 'wait': true}"));
	REQUIRE_PKEYS(rig, "h2", seed ? "7fff" : "ffff");
	ck_assert(!changes(rig, "partitions delete", "{'name': 'job', 'wait': true}"));
	ck_assert(changes(rig, "partitions create", create));
	REQUIRE_PKEYS(rig, "h2", seed ? "7fff" : "ffff");
	rig_destroy(rig);
}

TEST(an_absent_port_gets_its_key_when_it_comes)
{
	struct rig *rig = cluster_up(TWO_TENANTS);

	rig_fault(rig, "power h1 off");
	rig_settle(rig);
	ck_assert_uint_eq(json_array_size(json_object_get(
				  rig_command(rig->first, "partitions add",
					      "{'name': 'b', 'host': ['0x0002c90300000031'], "
					      "'membership': 'limited', 'wait': true}"),
				  "absent")),
			  1);
	rig_fault(rig, "power h1 on");
	rig_settle(rig);
	REQUIRE_PKEYS(rig, "h1", "7fff 8010 20");
	rig_destroy(rig);
}

TEST(a_port_is_removed_whichever_guid_added_it)
{
	struct rig *rig = cluster_up(TWO_TENANTS);

	rig_fault(rig, "power h1 off");
	rig_settle(rig);
	rig_command(rig->first, "partitions add", "{'name': 'b', 'host': ['0x0002c90300000030']}");
	rig_fault(rig, "power h1 on");
	rig_settle(rig);
	REQUIRE_PKEYS(rig, "h1", "7fff 8010 8020");
	rig_command(rig->first, "partitions remove", "{'name': 'b', 'host': ['h1'], 'wait': true}");
	REQUIRE_PKEYS(rig, "h1", "7fff 8010");
	rig_destroy(rig);
}

TEST_SEEDS(waiting_fails_while_a_port_does_not_enforce, 2)
{
	static const char add[] = "{'name': 'b', 'host': ['h2'], 'wait': true, 'timeout': 20}";
	struct rig *rig = cluster_up(TWO_TENANTS);

	rig_fault(rig, "drop-sets %s on", seed ? "leaf1" : "h2");
	REQUIRE_CONTAINS(refusal(rig, "partitions add", add), "\"h2 mlx5_0\"");
	rig_fault(rig, "heal");
	rig_command(rig->first, "partitions add", add);
	ck_assert(can_send(rig, "h2", "h4", 0x8020));
	rig_destroy(rig);
}

TEST_SEEDS(a_wait_out_of_range_changes_nothing, 2)
{
	struct rig *rig = cluster_up(TWO_TENANTS);
	json_t *result =
		rig_command_expecting(rig->first, COMMAND_MISUSED, "partitions add",
				      seed ? "{'name': 'b', 'host': ['h2'], 'timeout': 3601}"
					   : "{'name': 'b', 'host': ['h2'], 'timeout': 0}");

	REQUIRE_CONTAINS(rig_text(rig, result), "1 to 3600 seconds");
	rig_settle(rig);
	ck_assert(!can_send(rig, "h2", "h4", 0x8020));
	rig_destroy(rig);
}

TEST(what_would_not_hold_is_refused)
{
	struct rig *rig = cluster_up(TWO_TENANTS);

	rig_fault(rig, "ability h2 pkeys 2");
	rig_settle(rig);
	sim_clear_counters(rig->sim);
	REQUIRE_CONTAINS(refusal(rig, "partitions create", "{'name': 'c', 'pkey': 32784}"),
			 "belongs to partition \"a\"");
	REQUIRE_CONTAINS(refusal(rig, "partitions create", "{'name': 'a', 'pkey': 5}"),
			 "other settings");
	REQUIRE_CONTAINS(refusal(rig, "partitions delete", "{'name': 'a'}"), "change the file");
	REQUIRE_CONTAINS(refusal(rig, "partitions remove", "{'name': 'a', 'host': ['h1']}"),
			 "the configuration makes");
	REQUIRE_CONTAINS(refusal(rig, "partitions add", "{'name': 'b', 'host': ['h1', 'nobody']}"),
			 "\"nobody\" names no port");
	REQUIRE_CONTAINS(refusal(rig, "partitions add", "{'name': 'b', 'host': ['h2']}"),
			 "too many partitions");
	REQUIRE_CONTAINS(refusal(rig, "partitions add", "{'name': 'z', 'host': ['h2']}"),
			 "no partition \"z\"");
	rig_settle(rig);
	ck_assert_uint_eq(rig_counters(rig)->sets, 0);

	ck_assert_str_eq(
		json_get_text(rig_command(rig->first, "partitions create", "{'name': 'c'}"),
			      "pkey"),
		"0x0001");
	REQUIRE_CONTAINS(cluster_refuse_reload(rig, TWO_TENANTS "- {name: d, pkey: 1}"),
			 ":5:3: this clashes with partition \"c\"");
	rig_destroy(rig);
}

TEST(repeating_an_add_lets_no_impostor_in)
{
	static const char add[] = "{'name': 'job', 'host': ['h1'], 'wait': true}";
	struct rig *rig = cluster_up("partitions: [{name: default, limited: all}]");

	rig_command(rig->first, "partitions create", "{'name': 'job'}");
	rig_command(rig->first, "partitions add", add);
	rig_fault(rig, "describe h4 h1");
	rig_settle(rig);
	ck_assert(!changes(rig, "partitions add", add));
	REQUIRE_PKEYS(rig, "h4", "7fff");
	rig_destroy(rig);
}
