#include "sm/election/internal.h"
#include "tests/mastership/managers.h"

static uint64_t sets_by(const struct rig_manager *manager)
{
	return mad_engine_counters(manager->manager->engine)->sets;
}

static void require_lasting_master(struct rig *rig, const struct rig_manager *expected)
{
	rig_settle(rig);
	REQUIRE(rig_master(rig) == expected, "another manager is master");
	REQUIRE_SOUND(rig);
	test_log_clear();
	rig_run(rig, 60 * SECONDS);
	ck_assert_uint_eq(test_log_count("now "), 0);
	ck_assert_uint_eq(test_log_count("SUBNET UP"), 0);
}

static struct rig_manager *start_with_key(struct rig *rig, const char *host, int priority,
					  uint64_t key)
{
	struct rig_manager *manager = rig_add_manager(rig, host);

	manager->options.policy->keys.sm_key.value = key;
	manager->options.priority = priority;
	rig_start(manager);
	return manager;
}

/* Parts leaf0 and spine0 from the rest, or joins them again. */
static void cut(struct rig *rig, const char *verb)
{
	rig_fault(rig, "%s leaf0 4", verb);
	for (int leaf = 1; leaf <= 3; leaf++)
		rig_fault(rig, "%s leaf%d 3", verb, leaf);
}

TEST_SEEDS(the_highest_priority_of_three_wins_in_any_order, 24)
{
	static const char *const hosts[] = { "h0", "h3", "h6" }; /* in order of GUID */
	struct rig *rig = rig_create(SMALL_TREE, seed);
	struct random random = { seed };
	uint32_t order[] = { 0, 1, 2 };
	int highest = 0;

	random_shuffle(&random, order, 3);
	for (unsigned i = 0; i < 3; i++) {
		int priority = (int)random_below(&random, 2);

		start_manager(rig, hosts[order[i]], priority);
		highest = MAX(priority, highest);
		rig_run(rig, random_below(&random, 1u << random_below(&random, 22)));
	}
	rig_settle(rig);
	ck_assert_int_eq(rig_master(rig)->options.priority, highest);
	require_lasting_master(rig, rig_master(rig));
	rig_destroy(rig);
}

TEST(of_equals_that_start_together_the_lowest_guid_wins)
{
	struct rig *rig = rig_create(SMALL_TREE, 0);

	start_manager(rig, "h6", 1);

	struct rig_manager *lowest = start_manager(rig, "h0", 1);
	start_manager(rig, "h3", 1);
	require_lasting_master(rig, lowest);
	rig_destroy(rig);
}

TEST(a_standby_writes_nothing_and_names_the_master)
{
	struct rig *rig = rig_with_master(5);
	struct rig_manager *standby = start_standby(rig, "h7", 1);

	rig_fault(rig, "unlink leaf1 3");
	require_lasting_master(rig, rig->first);
	ck_assert_uint_eq(sets_by(standby), 0);
	REQUIRE_CONTAINS(status_text(standby), "\"master\": {\"name\": \"h0\"");
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "managers", NULL)),
			 "\"role\": \"standby\", \"priority\": 1, \"software\": \"ibfm\"");
	rig_destroy(rig);
}

TEST_SEEDS(evidence_of_the_masters_end_brings_a_takeover_within_seconds, 4)
{
	struct rig *rig = rig_with_master(5);
	struct rig_manager *standby = start_standby(rig, "h7", 1);

	sim_clear_counters(rig->sim);
	if (seed == 0)
		rig_kill(rig->first);
	else if (seed == 1)
		rig_fault(rig, "unlink leaf0 1");
	else if (seed == 2)
		sim_power(rig->sim, rig_node(rig, "leaf0"), false);
	else
		sim_transport_set_present(rig->first->options.transport, false);
	RIG_WITHIN(rig, 4 * SECONDS, standby->manager->times_up);
	if (seed == 0)
		ck_assert_uint_eq(rig_counters(rig)->lft_sets, 0);
	rig_destroy(rig);
}

TEST(a_silent_master_gets_its_grace)
{
	struct rig *rig = rig_with_master(5);
	struct rig_manager *standby = start_standby(rig, "h7", 1);

	fall_silent(rig->first);
	rig_run(rig, 39 * SECONDS);
	ck_assert(has_role(standby, ROLE_STANDBY));
	ck_assert_uint_eq(test_log_count("does not answer; taking over if that lasts for 40 s"), 1);
	RIG_WITHIN(rig, 5 * SECONDS, has_role(standby, ROLE_MASTER));
	rig_destroy(rig);
}

TEST(a_newcomer_waits_for_a_master_that_it_never_heard)
{
	struct rig *rig = rig_with_master(0);

	fall_silent(rig->first);

	struct rig_manager *newcomer = start_manager(rig, "h7", 0);
	rig_run(rig, 35 * SECONDS);
	ck_assert(has_role(newcomer, ROLE_STANDBY));
	rig_destroy(rig);
}

TEST_SEEDS(loss_causes_no_false_takeover, 4)
{
	struct rig *rig = rig_create(SMALL_TREE, seed);

	rig_wait_up(start_manager(rig, "h0", 5));

	struct rig_manager *standby = start_standby(rig, "h7", 1);
	sim_faults(rig->sim, rig_node(rig, "leaf0"))->loss = 0.1;
	rig_run(rig, 300 * SECONDS);
	ck_assert_uint_eq(sets_by(standby), 0);
	rig_destroy(rig);
}

TEST(only_the_better_of_two_standbys_takes_over)
{
	struct rig *rig = rig_with_master(9);
	struct rig_manager *worse = start_standby(rig, "h3", 1),
			   *better = start_standby(rig, "h7", 2);

	rig_kill(rig->first);
	require_lasting_master(rig, better);
	ck_assert_uint_eq(sets_by(worse), 0);
	rig_destroy(rig);
}

TEST_SEEDS(subnets_split_and_join, 2)
{
	struct rig *rig = rig_with_master(5);
	struct rig_manager *other = start_standby(rig, "h7", 1);

	cut(rig, "unlink");
	RIG_WITHIN(rig, 10 * SECONDS, other->manager->times_up);
	ck_assert(has_role(rig->first, ROLE_MASTER));
	if (seed) {
		other->options.priority = 9;
		rig_restart(other);
		rig_wait_up(other);
	}
	cut(rig, "relink");
	RIG_WITHIN(rig, 10 * SECONDS, rig_master(rig));
	require_lasting_master(rig, seed ? other : rig->first);
	rig_destroy(rig);
}

TEST(subnets_that_grew_apart_join_with_unique_lids)
{
	struct rig *rig = rig_create(SMALL_TREE, 0);

	cut(rig, "unlink");
	rig_wait_up(start_manager(rig, "h0", 0));
	rig_wait_up(start_manager(rig, "h7", 0));
	cut(rig, "relink");
	rig_run(rig, 10 * SECONDS);
	require_lasting_master(rig, rig->first);
	rig_destroy(rig);
}

TEST(a_master_whose_cable_returns_is_master_again)
{
	struct rig *rig = rig_with_master(5);
	struct rig_manager *standby = start_standby(rig, "h7", 1);

	rig_fault(rig, "unlink leaf0 1");
	rig_wait_up(standby);
	rig_fault(rig, "relink leaf0 1");
	rig_run(rig, 10 * SECONDS);
	require_lasting_master(rig, rig->first);
	rig_destroy(rig);
}

TEST(handover_for_maintenance_lasts_until_it_is_ended)
{
	struct rig *rig = rig_with_master(5);

	rig_command_expecting(rig->first, COMMAND_REFUSED, "handover", NULL);

	struct rig_manager *standby = start_standby(rig, "h7", 1);
	rig_command_expecting(standby, COMMAND_REFUSED, "handover", NULL);
	rig_command_expecting(rig->first, COMMAND_REFUSED, "handover", "{'node': 'h3'}");
	sim_clear_counters(rig->sim);
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "handover", NULL)),
			 "\"name\": \"h7\"");
	require_lasting_master(rig, standby);
	rig_command(rig->first, "handover", "{'end': true}");
	rig_run(rig, 15 * SECONDS);
	require_lasting_master(rig, rig->first);
	ck_assert_uint_eq(rig_counters(rig)->lft_sets, 0);
	rig_destroy(rig);
}

TEST(a_manager_in_reserve_takes_over_when_nobody_else_can)
{
	struct rig *rig = rig_with_master(5);
	struct rig_manager *standby = start_standby(rig, "h7", 1);

	rig_command(rig->first, "handover", NULL);
	rig_kill(standby);
	RIG_WITHIN(rig, 4 * SECONDS, has_role(rig->first, ROLE_MASTER));
	require_lasting_master(rig, rig->first);
	rig_destroy(rig);
}

TEST(another_sm_key_is_reported_and_not_fought)
{
	struct rig *rig = rig_with_master(0);
	struct rig_manager *stranger = start_with_key(rig, "h7", 9, 77);

	rig_run(rig, 10 * SECONDS);
	ck_assert_uint_eq(test_log_count("has another SM_Key"), 2);
	require_lasting_master(rig, rig->first);
	REQUIRE_CONTAINS(status_text(rig->first), "sm-key-differs");
	ck_assert_uint_eq(sets_by(stranger), 0);
	ck_assert_ptr_null(records_get(stranger->options.records, "lids", "0x0002c90300000011"));

	cut(rig, "unlink");
	rig_wait_up(stranger);
	cut(rig, "relink");
	rig_run(rig, 10 * SECONDS);
	require_lasting_master(rig, stranger);
	rig_destroy(rig);
}

TEST(a_standby_says_what_an_idle_master_leaves_undone)
{
	struct rig *rig = rig_with_master(5);
	struct rig_manager *standby = start_standby(rig, "h7", 1);

	mad_engine_allow_sets(rig->manager->engine, false);
	rig_fault(rig, "unlink leaf1 1");
	rig_fault(rig, "relink leaf1 1");
	rig_run(rig, 40 * SECONDS);
	REQUIRE_CONTAINS(status_text(standby),
			 "\"severity\": \"error\", \"kind\": \"master-idle\"");
	REQUIRE_CONTAINS(status_text(standby), "h0 mlx5_0");
	REQUIRE_CONTAINS(status_text(standby), "has not made 1 links Active");
	ck_assert(has_role(standby, ROLE_STANDBY));
	rig_destroy(rig);
}

static void require_no_set(UNUSED void *context, UNUSED const struct sim_set *set)
{
	REQUIRE(test_log_count("nobody took over meanwhile"), "a Set came before the check");
}

TEST(a_paused_master_checks_before_its_next_write)
{
	struct rig *rig = rig_with_master(5);

	start_standby(rig, "h7", 1);
	sim_on_set(rig->sim, require_no_set, NULL);
	mastership_election(rig->manager)->own->ticked_at -= 60 * SECONDS;
	rig_fault(rig, "unlink leaf1 3");
	rig_wait_up(rig->first);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

/* Sends a Set of SMInfo from h0, in the name of its manager. */
static int control(struct rig *rig, const char *to, enum sm_control modifier, enum sm_state state,
		   uint64_t key)
{
	uint32_t from = rig_port(rig, "h0");
	struct manager_info sender = { fabric_port(rig->fabric, from)->guid, key, .state = state };
	uint8_t data[SMP_DATA_BYTES];

	manager_info_write(data, &sender, false);
	return rig_smp(rig, from,
		       (struct rig_smp){ .lid = rig_lid(rig, to),
					 .method = UMAD_METHOD_SET,
					 .attribute = UMAD_SM_ATTR_SM_INFO,
					 .modifier = modifier },
		       data);
}

TEST(sets_of_sm_info_need_the_key_and_the_right_states)
{
	struct rig *rig = rig_with_master(5);
	struct rig_manager *standby = start_standby(rig, "h7", 1);
	const struct election *election = mastership_election(standby->manager);

	ck_assert_int_gt(control(rig, "h7", SM_HANDOVER, SM_MASTER, 2), 0);
	ck_assert_int_gt(control(rig, "h7", SM_HANDOVER, SM_STANDBY, 1), 0);
	ck_assert_int_gt(control(rig, "h7", 0, SM_MASTER, 1), 0);
	ck_assert_int_gt(control(rig, "h7", SM_DISCOVER + 1, SM_MASTER, 1), 0);
	ck_assert_int_eq(election->state, ELECTION_STANDBY);

	ck_assert_int_eq(control(rig, "h7", SM_DISABLE, SM_MASTER, 1), 0);
	ck_assert_int_eq(election_own_info(election).state, SM_NOT_ACTIVE);
	ck_assert_int_gt(control(rig, "h7", SM_HANDOVER, SM_MASTER, 1), 0);
	ck_assert_int_eq(control(rig, "h7", SM_GO_STANDBY, SM_MASTER, 1), 0);
	ck_assert_int_eq(control(rig, "h7", SM_DISCOVER, SM_MASTER, 1), 0);
	rig_run(rig, 5 * SECONDS);
	ck_assert_int_eq(election->state, ELECTION_STANDBY);
	ck_assert_uint_eq(sets_by(standby), 0);
	rig_destroy(rig);
}

/* OpenSM asks as soon as it sees IsSM, and offers the role to an equal that is discovering. */
TEST_SEEDS(a_newcomer_never_shows_another_kind_that_it_is_discovering, 4)
{
	struct rig *rig = rig_create(SMALL_TREE, seed);
	unsigned answers = 0;

	rig_wait_up(start_manager(rig, "h6", 0));
	rig_fault(rig, "delay h0 %d 0x15", 5 << seed); /* PortInfo */

	struct rig_manager *newcomer = start_manager(rig, "h0", 0);
	while (!has_role(newcomer, ROLE_STANDBY) || !answers) {
		uint8_t data[SMP_DATA_BYTES] = { 0 };
		struct rig_smp question = { .route = "1,3,1,1", .attribute = UMAD_SM_ATTR_SM_INFO };

		if (rig_smp(rig, rig_port(rig, "h7"), question, data) == 0) {
			ck_assert_int_ne(manager_info_read(data, true).state, SM_DISCOVERING);
			answers++;
		}
		rig_run(rig, MILLISECONDS);
	}
	rig_destroy(rig);
}

static struct rig_manager *start_protected(struct rig *rig, const char *host, int priority)
{
	struct rig_manager *manager = rig_add_manager(rig, host);
	struct policy *policy = manager->options.policy;

	policy->keys.m_key.value = policy->subnet.m_key.secret = 0x5ec2e7;
	policy->subnet.m_key_protection = 2;
	manager->options.priority = priority;
	rig_start(manager);
	return manager;
}

TEST(sm_info_is_behind_the_m_key_and_managers_still_find_each_other)
{
	struct rig *rig = rig_create(SMALL_TREE, 0);
	uint8_t data[SMP_DATA_BYTES] = { 0 };

	rig_wait_up(start_protected(rig, "h0", 1));
	ck_assert_int_eq(rig_smp(rig, rig_port(rig, "h3"),
				 (struct rig_smp){ .lid = rig_lid(rig, "h0"),
						   .attribute = UMAD_SM_ATTR_SM_INFO },
				 data),
			 RIG_SILENCE);

	struct rig_manager *better = start_protected(rig, "h7", 2);
	rig_wait_up(better);
	ck_assert_uint_eq(test_log_count("the role was handed over"), 1);
	require_lasting_master(rig, better);
	rig_destroy(rig);
}
