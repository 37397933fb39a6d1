/* Who is given the role while tenants are isolated. tests/system/strangers.sh has OpenSM. */
#include "manager/mastership/replica_protocol.h"
#include "tests/mastership/managers.h"
#include "tests/policy/cluster.h"

/* It answers SMInfo, but never reads the master's records. */
static struct rig_manager *start_without_replica(struct rig *rig)
{
	struct rig_manager *standby = start_manager(rig, "h7", 9);

	mad_engine_handle(rig->manager->engine, MAD_CLASS_IBFM, REPLICATION_READ, NULL, NULL);
	RIG_UNTIL(rig, has_role(standby, ROLE_STANDBY));
	return standby;
}

TEST_SEEDS(a_better_standby_without_the_state_needs_the_operators_word, 2)
{
	struct rig *rig = cluster_up(TWO_TENANTS);
	struct rig_manager *standby = start_without_replica(rig);

	rig_run(rig, 90 * SECONDS);
	ck_assert(rig_master(rig) == rig->first);
	REQUIRE_CONTAINS(status_text(rig->first), "role-withheld");
	rig_command_expecting(rig->first, COMMAND_REFUSED, "handover", NULL);
	ck_assert(rig_master(rig) == rig->first);
	if (seed)
		rig_command(rig->first, "handover", "{'node': 'h7'}");
	else
		cluster_reload(rig, TWO_TENANTS "mastership: {allow: h7}", "{'no_wait': true}");
	RIG_WITHIN(rig, 30 * SECONDS, rig_master(rig) == standby);
	rig_destroy(rig);
}

TEST(without_tenants_a_better_standby_is_not_waited_for_long)
{
	struct rig *rig = rig_with_master(0);
	struct rig_manager *standby = start_without_replica(rig);

	RIG_WITHIN(rig, 30 * SECONDS, rig_master(rig) == standby);
	rig_destroy(rig);
}

TEST(a_successor_that_misses_the_last_change_does_not_get_the_role)
{
	struct rig *rig = cluster_up(TWO_TENANTS);
	struct rig_manager *standby = start_manager(rig, "h7", 9);

	RIG_UNTIL(rig, mastership_election(rig->manager)->state == ELECTION_HANDING_OVER);
	mad_engine_handle(rig->manager->engine, MAD_CLASS_IBFM, REPLICATION_READ, NULL, NULL);
	records_put(rig->manager->records, "lids", "0x0000000000001234", "99");
	rig_run(rig, 60 * SECONDS);
	ck_assert_uint_eq(test_log_count("the standby lacks the last changes"), 1);
	ck_assert_uint_eq(mad_engine_counters(standby->manager->engine)->sets, 0);
	rig_fault(rig, "unlink leaf1 3");
	rig_settle(rig);
	ck_assert(rig_master(rig) == rig->first);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

TEST(a_better_master_with_another_sm_key_gives_way_to_the_tenants)
{
	struct rig *rig = cluster_up(TWO_TENANTS);
	struct rig_manager *stranger = rig_add_manager(rig, "h7");

	rig_fault(rig, "unlink leaf3 3");
	rig_fault(rig, "unlink leaf3 4");
	rig_fault(rig, "power h6 off");
	rig_fault(rig, "power h7 off");
	rig_fault(rig, "power h7 on");
	stranger->options.policy->keys.sm_key.value = 77;
	stranger->options.priority = 9;
	rig_start(stranger);
	rig_wait_up(stranger);
	rig_fault(rig, "relink leaf3 3");
	rig_run(rig, 20 * SECONDS);
	rig_settle(rig);
	ck_assert(rig_master(rig) == rig->first);
	ck_assert(!can_send(rig, "h1", "h4", 0x7fff));
	REQUIRE_PKEYS(rig, "h7", "7fff 10 20");
	rig_destroy(rig);
}

TEST(a_lower_guid_does_not_move_the_role)
{
	struct rig *rig = rig_create(SMALL_TREE, 0);

	rig_wait_up(start_manager(rig, "h7", 3));

	struct rig_manager *newcomer = start_standby(rig, "h0", 3);
	rig_run(rig, 60 * SECONDS);
	ck_assert(rig_master(rig) == rig->first);
	rig_command(rig->first, "handover", NULL);
	rig_command(rig->first, "handover", "{'end': true}");
	rig_run(rig, 60 * SECONDS);
	ck_assert(rig_master(rig) == newcomer);
	rig_destroy(rig);
}

/* In the name of the master on h7, as a manager of another kind would. */
static int offer_role(struct rig *rig)
{
	uint32_t from = rig_port(rig, "h7");
	struct manager_info sender = { fabric_port(rig->fabric, from)->guid, 1,
				       .state = SM_MASTER };
	uint8_t data[SMP_DATA_BYTES];

	manager_info_write(data, &sender, false);
	return rig_smp(rig, from,
		       (struct rig_smp){ .lid = rig_lid(rig, "h0"),
					 .method = UMAD_METHOD_SET,
					 .attribute = UMAD_SM_ATTR_SM_INFO,
					 .modifier = SM_HANDOVER },
		       data);
}

TEST(an_offer_at_equal_priority_is_declined_unless_the_master_insists)
{
	struct rig *rig = rig_create(SMALL_TREE, 0);

	rig_wait_up(start_manager(rig, "h7", 0));

	struct rig_manager *standby = start_standby(rig, "h0", 0);
	for (int offer = 0; offer < 2; offer++) {
		ck_assert_int_gt(offer_role(rig), 0);
		ck_assert_int_gt(offer_role(rig), 0); /* as after a lost answer */
		rig_run(rig, 10 * SECONDS);
		ck_assert(has_role(standby, ROLE_STANDBY));
	}
	ck_assert_int_eq(offer_role(rig), 0);
	ck_assert_uint_eq(test_log_count("the role was handed over"), 1);
	rig_destroy(rig);
}
