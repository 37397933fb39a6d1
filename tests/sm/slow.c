/* A device may take as long as it advertises, and then holds up no other. */
#include "tests/sm/devices.h"
#include "tests/support/traffic.h"

static const int delays[] = { 450, 550, 2000 };

static double throughput_gain(struct rig *rig)
{
	json_t *result = rig_command(rig->first, "rebalance", "{'dry_run': true}");

	return json_get_number(json_object_get(result, "after"), "random_throughput") /
	       json_get_number(json_object_get(result, "before"), "random_throughput");
}

static bool is_sound(const struct rig *rig)
{
	return rig_sound(rig, &(struct error){ "" });
}

TEST_SEEDS(a_slow_switch_comes_up_after_all_others, 2 * ARRAY_LENGTH(delays))
{
	struct rig *rig = rig_of_devices("fattree2 8", "quantum-2", "connectx-7", TWO_CLASSES);
	usec_t delay = delays[seed / 2] * MILLISECONDS;

	rig_fault(rig, "delay %s %d", seed % 2 ? "spine2" : "leaf3", delays[seed / 2]);
	rig_start(rig->first);
	RIG_WITHIN(rig, delay + 200 * MILLISECONDS, port_state(rig, "h31") == SMA_ACTIVE);

	/* While the slow one is being set up, a host waits only for the pause between two plans. */
	for (int i = 0; port_state(rig, seed % 2 ? "spine2:1" : "leaf3:5") == SMA_INIT; i++) {
		ck_assert_int_lt(i, 100);
		rig_run(rig, 4 * SECONDS);
		rig_fault(rig, "restart h%d", 16 + i % 16);
		rig_run(rig, 10 * MILLISECONDS);

		SCRATCH char *host = xasprintf("h%d", 16 + i % 16);
		RIG_WITHIN(rig,
			   1100 * MILLISECONDS +
				   (port_state(rig, seed % 2 ? "spine2:8" : "leaf3:1") == SMA_INIT
					    ? 0
					    : 8 * delay),
			   port_state(rig, host) == SMA_ACTIVE);
	}
	RIG_UNTIL(rig, port_state(rig, "h12") == SMA_ACTIVE && is_sound(rig));
	rig_settle(rig);
	ck_assert_uint_eq(traffic_lost_pairs(rig), 0);
	ck_assert_uint_eq(test_log_count("does not answer"), 0);
	ck_assert_uint_eq(test_log_count("is slow"), 1);
	ck_assert(status_has(rig, "\"kind\": \"slow\""));
	ck_assert_double_lt(throughput_gain(rig), 1.02);

	rig_fault(rig, "heal");
	rig_run(rig, 10 * SECONDS);
	ck_assert(status_has(rig, "\"problems\": []"));
	rig_destroy(rig);
}

TEST_SEEDS(an_answer_counts_for_as_long_as_was_advertised, 3)
{
	static const struct {
		int advertised, delay;
		bool counts;
	} cases[] = { { 19, 2000, true }, { 19, 2300, false }, { 31, 4500, false } };
	struct rig *rig = rig_of_ndr(NULL);

	rig_fault(rig, "ability leaf3 response-time %d", cases[seed].advertised);
	rig_settle(rig);
	rig_fault(rig, "delay leaf3 %d", cases[seed].delay);
	rig_run(rig, 60 * SECONDS);
	ck_assert(status_has(rig, "\"kind\": \"silent\"") != cases[seed].counts);
	ck_assert_uint_eq(traffic_lost_pairs(rig), 0);
	rig_destroy(rig);
}

TEST(a_map_for_every_input_may_take_half_a_second)
{
	struct rig *rig = rig_of_devices("fattree2 4", "quantum-2", "connectx-7", TWO_CLASSES);

	rig_fault(rig, "delay leaf1 480 0x17");
	rig_start(rig->first);
	rig_settle(rig);
	REQUIRE_SOUND(rig);
	ck_assert_uint_eq(mad_engine_counters(rig->manager->engine)->retried, 0);
	rig_destroy(rig);
}
