/* Storms must be able to fail. Each bug here is planted in a manager, and has to be found among
 * seeds that pass without it. */
#include "manager/core/feature.h"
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

static const struct bug {
	struct feature feature;
	const char *symptom;
} bugs[] = {
	{ { .planned = write_in_any_order }, "loop" },
	{ { .planned = open_links_first }, "forwarding loop" },
	{ { .planned = drop_a_route }, "black hole" },
	{ { .subnet_up = stop_looking }, "after the last fault" },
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
