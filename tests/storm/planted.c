/* Storms must be able to fail. Each bug here is planted in a manager, and has to be found among
 * seeds that pass without it. */
#include "manager/core/feature.h"
#include "routing/repair/groundwork.h"
#include "tests/storm/storm.h"

enum { SEEDS_TO_FIND_IT = 56 };

static table_write_vec *writes_of(const struct plan *plan)
{
	return (table_write_vec *)&plan->reroute.order.writes;
}

static void write_in_any_order(UNUSED void *manager, const struct plan *plan,
			       UNUSED const struct error *error)
{
	if (plan)
		writes_of(plan)->count = 0;
}

static void open_links_first(UNUSED void *manager, const struct plan *plan,
			     UNUSED const struct error *error)
{
	if (plan)
		VEC_FOREACH (write, writes_of(plan))
			write->opens = false;
}

static void drop_a_route(UNUSED void *manager, const struct plan *plan,
			 UNUSED const struct error *error)
{
	if (plan && plan->reroute.order.writes.count)
		memset(writes_of(plan)->items[0].ports, NO_ROUTE, LFT_BLOCK);
}

static void stop_looking(void *state)
{
	struct manager *manager = state;

	sm_pause(manager->sm, true);
	mad_engine_handle(manager->engine, UMAD_CLASS_SUBN_LID_ROUTED, UMAD_ATTR_NOTICE, NULL,
			  NULL);
}

static void edit_unlisted(UNUSED void *manager, UNUSED struct records *records,
			  struct plan_input *input)
{
	struct tables *tables = input->groundwork ? input->groundwork->revision : NULL;

	if (tables)
		for (uint32_t at = 0; at < tables->switch_count; at++)
			tables_row(tables, at)[tables->top_lid] = NO_ROUTE;
}

static void keep_wrong_setting(UNUSED void *manager, UNUSED struct records *records,
			       struct plan_input *input)
{
	if (input->settled)
		fabric_port(input->fabric, input->fabric->manager_port)->mtu--;
}

static const struct bug {
	struct feature feature;
	const char *symptom;
} bugs[] = {
	{ { .planned = write_in_any_order }, "loop" },
	{ { .planned = open_links_first }, "forwarding loop" },
	{ { .planned = drop_a_route }, "black hole" },
	{ { .subnet_up = stop_looking }, "after the last fault" },
	{ { .prepare_plan = edit_unlisted }, "the full verifier refuses" },
	{ { .prepare_plan = keep_wrong_setting }, "differ in the MTU" },
};

static const struct bug *planted;

static void plant(struct rig_manager *manager)
{
	manager_add_feature(manager->manager, &planted->feature);
}

TEST_SEEDS(a_planted_bug_is_found_and_replays, ARRAY_LENGTH(bugs))
{
	const struct storm_options options = { .started = plant };
	struct error error, again;
	uint64_t storm = 0;

	planted = &bugs[seed];
	while (storm_run(storm, &options, &error) || !strstr(error.text, planted->symptom))
		REQUIRE(++storm < SEEDS_TO_FIND_IT, "no storm shows \"%s\"", planted->symptom);
	ck_assert(!storm_run(storm, &options, &again));
	ck_assert_str_eq(again.text, error.text);
}

TEST(storms_take_every_shortcut)
{
	const struct storm_options options = { 0 };
	bool all_at_once = false;

	for (uint64_t number = 0; !all_at_once; number++) {
		struct storm *storm = storm_begin(number, &options);
		struct error error;

		REQUIRE(number < SEEDS_TO_FIND_IT, "no plan for a lost switch has taken them all");
		REQUIRE(storm_round(storm, &error), "%s", error.text);
		all_at_once = storm->shortcuts.for_a_switch;
		storm_end(storm);
	}
}
