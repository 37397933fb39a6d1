#include "base/random.h"
#include "plan/pkey_tables.h"
#include "tests/policy/cluster.h"

#include <stdio.h>

TEST(tenants_are_kept_apart)
{
	struct rig *rig = cluster_up(TWO_TENANTS);

	REQUIRE_SOUND(rig);
	REQUIRE_PKEYS(rig, "h0", "ffff");
	REQUIRE_PKEYS(rig, "h1", "7fff 8010");
	REQUIRE_PKEYS(rig, "h7", "7fff 10 20");
	ck_assert(can_send(rig, "h1", "h3", 0x8010) && can_send(rig, "h7", "h4", 0x20) &&
		  can_send(rig, "h1", "h0", 0x7fff));
	ck_assert(!can_send(rig, "h1", "h4", 0x8010) && !can_send(rig, "h1", "h4", 0x7fff));
	/* Keys that the sender does not hold, and the receiver would take: the switch
	 * drops them. */
	ck_assert(!can_send(rig, "h1", "h4", 0x8020) && !can_send(rig, "h1", "h4", 0xffff));

	rig_command(rig->first, "partitions reach", "{'source': 'h7', 'destination': 'h1'}");
	rig_command_expecting(rig->first, COMMAND_REFUSED, "partitions reach",
			      "{'source': 'h1', 'destination': 'h4'}");

	json_t *listed = json_array_get(
		json_object_get(rig_command(rig->first, "partitions", "{'name': 'b'}"),
				"partitions"),
		0);
	ck_assert_uint_eq(json_array_size(json_object_get(listed, "members")), 4);
	rig_destroy(rig);
}

TEST(the_most_specific_rule_wins)
{
	struct rig *rig =
		cluster_up("partitions:\n- {name: default, full: all, limited: [h1, h0]}\n"
			   "- {name: x, pkey: 1, limited: [all-hosts, h2], full: h2, both: h3}");

	REQUIRE_PKEYS(rig, "h0", "ffff 1");
	REQUIRE_PKEYS(rig, "h1", "7fff 1");
	REQUIRE_PKEYS(rig, "h2", "ffff 8001");
	REQUIRE_PKEYS(rig, "h3", "ffff 8001 1");
	REQUIRE_PKEYS(rig, "leaf0", "ffff");
	cluster_reload(rig, "partitions: [{name: default, ipoib: {mtu: 4096}}]", NULL);
	REQUIRE_PKEYS(rig, "h1", "ffff");
	rig_destroy(rig);
}

TEST(indices_stay_through_edits_restarts_and_reboots)
{
	struct rig *rig =
		cluster_up("partitions: [{name: a, pkey: 1, full: h1}, {name: b, pkey: 2, full: "
			   "h1}, {name: c, pkey: 3, full: [h1, h2], index0: true}]");

	REQUIRE_PKEYS(rig, "h2", "8003 7fff");
	REQUIRE_PKEYS(rig, "h1", "8003 7fff 8001 8002");
	cluster_reload(rig,
		       "partitions: [{name: d, pkey: 4, full: h1}, {name: b, pkey: 2, limited: "
		       "h1}, {name: c, pkey: 3, full: h1}]",
		       NULL);
	REQUIRE_PKEYS(rig, "h1", "8003 7fff 0 2 8004");
	REQUIRE_PKEYS(rig, "h2", "0 7fff");
	rig_restart(rig->first);
	rig_settle(rig);
	REQUIRE_PKEYS(rig, "h1", "8003 7fff 0 2 8004");
	rig_fault(rig, "restart h1");
	rig_fault(rig, "restart h2");
	rig_settle(rig);
	REQUIRE_PKEYS(rig, "h1", "8003 7fff 0 2 8004");
	REQUIRE_PKEYS(rig, "h2", "7fff");
	rig_destroy(rig);
}

TEST_SEEDS(no_key_moves_and_every_key_has_a_place, 200)
{
	enum { CAPACITY = 8 };
	struct random random = { seed };
	uint16_t before[CAPACITY] = { 0xffff };
	pkey_vec table = { 0 };

	for (int edit = 0; edit < 10; edit++) {
		struct pkey_wishes wishes = { 0 };

		VEC_PUSH(&wishes.keys, PKEY_DEFAULT);
		for (uint16_t pkey = 1; pkey < 12 && wishes.keys.count < CAPACITY; pkey++)
			if (random_below(&random, 2))
				VEC_PUSH(&wishes.keys, pkey | random_below(&random, 2) << 15);
		pkey_table_arrange(&wishes, (struct pkey_table){ before, CAPACITY }, CAPACITY,
				   &table);
		ck_assert_uint_eq(table.count, CAPACITY);
		VEC_FOREACH (key, &wishes.keys) {
			unsigned places = 0;

			for (unsigned i = 0; i < CAPACITY; i++) {
				places += table.items[i] == *key;
				REQUIRE((before[i] ^ *key) & PKEY_DEFAULT || table.items[i] == *key,
					"0x%x moved", *key);
			}
			REQUIRE(places == 1, "0x%x has %u places", *key, places);
		}
		memcpy(before, table.items, sizeof(before));
		VEC_FREE(&wishes.keys);
	}
	VEC_FREE(&table);
}

TEST(a_silent_manager_keeps_the_keys_that_it_finds)
{
	struct rig *rig =
		cluster_up(TWO_TENANTS "subnet: {prefix: 0xfec0000000000001}\nrouting: {lmc: 1}");
	uint16_t lid = rig_lid(rig, "h5");

	rig_kill(rig->first);

	struct rig_manager *fresh = rig_add_manager(rig, "h0");
	rig_start(fresh);
	rig_settle(rig);
	REQUIRE_PKEYS(rig, "h1", "7fff 8010");
	ck_assert(!can_send(rig, "h1", "h4", 0x8020));
	ck_assert_uint_eq(fresh->manager->published->settings.prefix, 0xfec0000000000001);
	ck_assert_uint_eq(rig_lid(rig, "h5"), lid);
	ck_assert_uint_eq(fabric_port(fresh->manager->published->fabric,
				      subnet_port_by_lid(fresh->manager->published, lid + 1))
				  ->lid,
			  lid);
	REQUIRE_CONTAINS(rig_text(rig, rig_command(fresh, "groups", NULL)), "ff12:401b:8020");

	rig_fault(rig, "restart h4");
	rig_fault(rig, "power h5 off");
	rig_settle(rig);
	REQUIRE_PKEYS(rig, "h4", "7fff 0 8020");
	rig_fault(rig, "power h5 on");
	rig_fault(rig, "restart leaf2");
	rig_settle(rig);
	ck_assert(!can_send(rig, "h5", "h1", 0xffff) && can_send(rig, "h5", "h4", 0x8020));
	rig_destroy(rig);
}

TEST(a_port_that_is_too_small_refuses_a_reload_but_holds_up_nobody_later)
{
	struct rig *rig = cluster_up("version: 1");

	rig_fault(rig, "ability h7 pkeys 2");
	rig_settle(rig);
	REQUIRE_CONTAINS(cluster_refuse_reload(rig, TWO_TENANTS),
			 ":4:3: too many partitions for \"h7 mlx5_0\"");
	rig_fault(rig, "ability h7 pkeys 3");
	rig_settle(rig);
	cluster_reload(rig, TWO_TENANTS, NULL);
	rig_fault(rig, "ability h7 pkeys 2");
	rig_settle(rig);
	rig_restart(rig->first);
	rig_settle(rig);
	REQUIRE_SOUND(rig);
	REQUIRE_PKEYS(rig, "h7", "7fff 10");
	REQUIRE_CONTAINS(cluster_status(rig), "too many partitions");
	rig_destroy(rig);
}

TEST(a_standby_with_an_older_file_restores_nothing)
{
	static const char revoked[] = "partitions: [{name: a, pkey: 0x10, full: [h1, h2]}]";
	struct rig *rig = cluster_up(TWO_TENANTS);
	struct rig_manager *standby = rig_add_manager(rig, "h6");

	rig_write_config(standby, TWO_TENANTS);
	rig_start(standby);
	rig_settle(rig);
	cluster_reload(rig, revoked, NULL);
	rig_settle(rig);
	rig_kill(rig->first);
	rig_settle(rig);
	rig_restart(standby);
	rig_settle(rig);
	REQUIRE_PKEYS(rig, "h3", "7fff");
	REQUIRE_PKEYS(rig, "h6", "ffff");
	REQUIRE_CONTAINS(cluster_status(rig), "partitions-held");
	REQUIRE_CONTAINS(json_get_text(rig_command(standby, "config", NULL), "yaml"),
			 "full: [h1, h2]");

	rig_command(standby, "reload", NULL);
	REQUIRE_PKEYS(rig, "h3", "7fff 8010");
	rig_destroy(rig);
}

TEST(a_file_that_was_edited_wins_at_a_restart)
{
	struct rig *rig = cluster_up(TWO_TENANTS);

	rig_write_config(rig->first, "partitions: [{name: a, pkey: 0x10, full: [h4]}]");
	rig_restart(rig->first);
	rig_settle(rig);
	REQUIRE_PKEYS(rig, "h1", "7fff");
	REQUIRE_PKEYS(rig, "h4", "7fff 8010");
	rig_destroy(rig);
}
