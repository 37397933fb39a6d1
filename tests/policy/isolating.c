/* When a manager counts as isolating tenants. */
#include "tests/policy/cluster.h"

#define RED "{name: red, pkey: 0x10, full: [h1, h2]}"

TEST_SEEDS(the_file_decides_before_and_after_the_first_plan, 6)
{
	static const struct {
		const char *yaml;
		bool isolates;
	} cases[] = {
		{ "version: 1", false },
		{ "partitions: []", false },
		{ "partitions: [" RED "]", true },
		{ "partitions: [{name: default, pkey: 0x7fff, full: all}, " RED "]", false },
		{ "partitions: [{name: default, pkey: 0x7fff, full: h7}, " RED "]", true },
		{ "partitions: [{name: default, pkey: 0x7fff, full: h7}]", false },
	};
	struct rig *rig = cluster_create(cases[seed].yaml, 0);

	rig_start(rig->first);
	ck_assert_int_eq(rig->manager->isolates_tenants, cases[seed].isolates);
	rig_settle(rig);
	ck_assert_int_eq(rig->manager->isolates_tenants, cases[seed].isolates);
	cluster_reload(rig, "partitions: []", NULL);
	ck_assert(!rig->manager->isolates_tenants);
	rig_destroy(rig);
}

TEST(adopted_partitions_count_in_every_role_and_after_a_restart)
{
	struct rig *rig = cluster_up(TWO_TENANTS);

	rig_kill(rig->first);

	struct rig_manager *heir = rig_add_manager(rig, "h7"),
			   *standby = rig_add_manager(rig, "h6");
	rig_start(heir);
	rig_wait_up(heir);
	ck_assert(heir->manager->isolates_tenants);
	rig_restart(heir);
	ck_assert(heir->manager->isolates_tenants);
	rig_wait_up(heir);

	heir->options.priority = 1;
	rig_start(standby);
	RIG_UNTIL(rig, standby->manager->role == ROLE_STANDBY && standby->manager->published);
	ck_assert(standby->manager->isolates_tenants);
	rig_destroy(rig);
}
