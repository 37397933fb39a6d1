#include "tests/support/rig.h"

struct outcome {
	usec_t duration;
	uint64_t sent, lost;
};

static struct outcome bring_up(struct sim_timing timing, unsigned window)
{
	struct rig *rig = rig_create("fattree3 12", 1);
	struct rig_manager *manager = rig_add_manager(rig, NULL);
	struct policy *policy = policy_create();
	usec_t began = clock_now(&rig->clock);

	*sim_timing(rig->sim) = timing;
	policy->sweep.window = window;
	rig_set_policy(manager, policy);
	rig_start(manager);
	RIG_UNTIL(rig, rig->manager->times_up);
	REQUIRE_SOUND(rig);

	struct outcome outcome = { clock_now(&rig->clock) - began,
				   mad_engine_counters(rig->manager->engine)->smps_sent,
				   rig_counters(rig)->overruns };
	rig_destroy(rig);
	return outcome;
}

static const struct sim_timing timings[] = {
	{ .link_latency = 2, .agent_time = 100, .vl15_queue = 4 },
	{ .link_latency = 2, .agent_time = 100, .vl15_queue = 2 },
	{ .link_latency = 20, .agent_time = 1000, .vl15_queue = 2 },
};

/* In virtual time, so the same on any machine. Four at once is OpenSM's default. */
TEST_SEEDS(the_adaptive_window_beats_four_at_once_and_loses_next_to_nothing, ARRAY_LENGTH(timings))
{
	struct outcome adaptive = bring_up(timings[seed], 64), fixed = bring_up(timings[seed], 4);

	ck_assert_int_lt(adaptive.duration, fixed.duration);
	ck_assert_uint_lt(adaptive.lost * 1000, adaptive.sent);
}
