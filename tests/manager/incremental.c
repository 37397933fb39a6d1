/* Which plans take the shortcuts for a loss, and what stands behind those. */
#include "manager/core/feature.h"
#include "routing/repair/groundwork.h"
#include "tests/storm/shortcuts.h"
#include "tests/support/rig.h"

static struct rig *calm_rig(const char *topology, const char *yaml, struct shortcuts *findings)
{
	struct rig *rig = rig_create(topology, 1);
	struct rig_manager *manager = rig_add_manager(rig, NULL);

	rig_write_config(manager, yaml);
	rig_start(manager);
	rig_settle(rig);
	shortcuts_watch(rig->manager, findings);
	return rig;
}

static void require_taken(struct rig *rig, const struct shortcuts *findings, unsigned settled,
			  unsigned proved_in_part)
{
	rig_settle(rig);
	REQUIRE_SOUND(rig);
	ck_assert_str_eq(findings->objection.text, "");
	ck_assert_uint_eq(findings->settled, settled);
	ck_assert_uint_eq(findings->proved_in_part, proved_in_part);
}

static const char *const configurations[] = {
	"{}",
	"partitions:\n  - {name: a, pkey: 0x10, full: ['h1*'], limited: ['h2*']}\n"
	"qos: {classes: [{name: a, share: 70%, sl: 3}]}\n",
};

TEST_SEEDS(cables_and_spines_are_lost_by_the_shortcuts, ARRAY_LENGTH(configurations))
{
	struct shortcuts findings = { 0 };
	struct rig *rig = calm_rig("fattree3 8", configurations[seed], &findings);

	rig_fault(rig, "unlink leaf1.1 6");
	require_taken(rig, &findings, 1, 1);
	rig_fault(rig, "power spine2.1 off");
	require_taken(rig, &findings, 2, 2);
	ck_assert_uint_eq(findings.for_a_switch, 1);
	rig_fault(rig, "unlink leaf3.1 7");
	require_taken(rig, &findings, 3, 3);
	rig_destroy(rig);
}

TEST(a_replacement_switch_that_claims_its_predecessors_name_is_lost)
{
	struct shortcuts findings = { 0 };
	struct rig *rig =
		calm_rig("fattree3 8",
			 "partitions: [{name: a, pkey: 0x10, full: ['h1*', 'spine*']}]", &findings);

	rig_fault(rig, "guid spine2.1 0x1234");
	rig_settle(rig);
	ck_assert_uint_eq(rig->manager->plan->partitions->names.waiting.count, 1);
	findings = (struct shortcuts){ 0 };
	rig_fault(rig, "power spine2.1 off");
	require_taken(rig, &findings, 1, 1);
	ck_assert_uint_eq(rig->manager->plan->partitions->names.waiting.count, 0);
	rig_command(rig->first, "hosts", NULL);
	rig_destroy(rig);
}

TEST(a_drain_has_its_settings_planned_and_is_proved_in_part)
{
	struct shortcuts findings = { 0 };
	struct rig *rig = calm_rig("fattree3 8", "{}", &findings);

	rig_command(rig->first, "drain", "{'place': 'spine2.1'}");
	require_taken(rig, &findings, 0, 1);
	rig_fault(rig, "unlink leaf1.1 6");
	require_taken(rig, &findings, 1, 2);
	rig_destroy(rig);
}

TEST(a_host_that_hangs_elsewhere_is_no_obstacle)
{
	struct shortcuts findings = { 0 };
	struct rig *rig = calm_rig("fattree3 8", "{}", &findings);

	rig_fault(rig, "silent h70 on");
	sm_rediscover(rig->manager->sm);
	RIG_UNTIL(rig, rig->manager->unresponsive_nodes);
	rig_run(rig, 20 * SECONDS);
	rig_fault(rig, "unlink leaf1.1 6");
	require_taken(rig, &findings, 1, 1);
	rig_destroy(rig);
}

TEST(anything_beside_the_loss_is_planned_in_full)
{
	struct shortcuts findings = { 0 };
	struct rig *rig = calm_rig("fattree3 8", "{}", &findings);

	rig_fault(rig, "unlink leaf1.1 6");
	rig_fault(rig, "unlink leaf1.1 1");
	require_taken(rig, &findings, 0, 1);
	rig_fault(rig, "relink leaf1.1 6");
	require_taken(rig, &findings, 0, 1);
	rig_destroy(rig);
}

static void spoil_revision(UNUSED void *manager, UNUSED struct records *records,
			   struct plan_input *input)
{
	if (input->settled)
		tables_row(input->groundwork->revision, 0)[input->previous->tables->top_lid] =
			NO_ROUTE;
}

TEST(a_shortcut_that_errs_is_found_out_and_mended)
{
	static const struct feature bug = { .prepare_plan = spoil_revision };
	struct rig *rig = rig_up("fattree3 8");
	struct error error;

	rig_settle(rig);
	manager_add_feature(rig->manager, &bug);
	rig_fault(rig, "unlink leaf1.1 6");
	rig_wait_up(rig->first);

	const struct subnet *published = rig->manager->published;
	ck_assert(!verify_routes(published->fabric, published->tables, NULL, &error));
	rig_run(rig, 1 * SECONDS);
	published = rig->manager->published;
	REQUIRE(verify_routes(published->fabric, published->tables, NULL, &error), "%s",
		error.text);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}
