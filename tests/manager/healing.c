/* A running fabric: links, switches and traps that go wrong. */
#include "routing/score/score.h"
#include "tests/support/rig.h"
#include "tests/support/traffic.h"

static const char *status_text(struct rig *rig)
{
	json_t *status = manager_status(rig->manager);
	const char *text = rig_text(rig, status);

	json_decref(status);
	return text;
}

static const char *const shapes[] = { "fattree2 8", "fattree3 6", "torus 3 3 3 1",
				      "dragonfly 4 2 1" };

TEST_SEEDS(a_lost_cable_is_mended_at_once_and_gets_its_routes_back, 3 * ARRAY_LENGTH(shapes))
{
	struct rig *rig = rig_up(shapes[seed % ARRAY_LENGTH(shapes)]);
	uint32_t trunk = rig_trunk(rig, seed / ARRAY_LENGTH(shapes) * 11);
	unsigned routes = traffic_routes_over(rig, trunk);
	uint64_t first_gets = rig_counters(rig)->gets;

	rig_run(rig, 6 * SECONDS);
	sim_clear_counters(rig->sim);

	/* Its traps may have had to cross it; the sweep then finds out. */
	sim_unlink(rig->sim, trunk);
	RIG_WITHIN(rig, 11 * SECONDS, rig->manager->times_up == 2);
	REQUIRE_SOUND(rig);
	ck_assert_int_lt(rig_counters(rig)->gets, first_gets / 3);

	sim_relink(rig->sim, trunk);
	rig_run(rig, 5 * SECONDS);
	REQUIRE_SOUND(rig);
	ck_assert_int_eq(traffic_routes_over(rig, trunk), routes);
	ck_assert_int_eq(rig_counters(rig)->refused_sets, 0);
	rig_destroy(rig);
}

TEST(lost_traps_are_caught_by_the_sweep)
{
	struct rig *rig = rig_up("fattree2 6");

	for (uint32_t node = 0; node < rig->fabric->nodes.count; node++)
		sim_faults(rig->sim, node)->drops_traps = true;
	sim_unlink(rig->sim, rig_trunk(rig, 0));
	rig_fault(rig, "restart h9");
	rig_run(rig, 11 * SECONDS);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

TEST(a_rebooted_host_changes_no_route)
{
	struct rig *rig = rig_up("fattree3 4");
	uint16_t lid = rig_lid(rig, "h9");

	sim_clear_counters(rig->sim);
	rig_fault(rig, "power h9 off");
	rig_run(rig, 60 * SECONDS);
	rig_fault(rig, "power h9 on");
	rig_settle(rig);
	REQUIRE_SOUND(rig);
	ck_assert_int_eq(rig_lid(rig, "h9"), lid);
	ck_assert_int_eq(rig_counters(rig)->lft_sets, 0);
	rig_destroy(rig);
}

TEST(the_managers_own_link_may_fail)
{
	struct rig *rig = rig_up("fattree3 4");

	sim_clear_counters(rig->sim);
	for (int i = 0; i < 3; i++) {
		rig_fault(rig, "unlink h0 1");
		rig_run(rig, 20 * SECONDS);
		rig_fault(rig, "relink h0 1");
		rig_run(rig, 11 * SECONDS);
		REQUIRE_SOUND(rig);
	}
	ck_assert_int_eq(rig_counters(rig)->lft_sets, 0);
	ck_assert_int_eq(test_log_count("damped"), 0);
	rig_destroy(rig);
}

TEST(a_silent_switch_keeps_its_routes_and_is_logged_once)
{
	struct rig *rig = rig_up("fattree2 6");

	sim_clear_counters(rig->sim);
	test_log_clear();
	rig_fault(rig, "silent spine1 on");
	rig_run(rig, 120 * SECONDS);
	REQUIRE_SOUND(rig);
	ck_assert_int_eq(rig_counters(rig)->lft_sets, 0);
	ck_assert_int_eq(test_log_count("spine1"), 1);
	ck_assert_int_eq(test_log_count("timeout"), 1);
	rig_destroy(rig);
}

TEST_SEEDS(a_write_is_in_doubt_only_if_it_cannot_be_read_back, 2)
{
	struct rig *rig = rig_up("fattree2 6");

	rig_fault(rig, "%s leaf1 on 0x19", seed ? "silent" : "drop-set-answers");
	rig_fault(rig, "unlink leaf1 4");
	rig_run(rig, 10 * SECONDS);
	ck_assert_int_gt(test_log_count("does not answer Sets"), 0);
	ck_assert_int_eq(test_log_count("may or may not have taken new routes") > 0, seed);
	rig_fault(rig, "heal");
	rig_run(rig, 120 * SECONDS);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

TEST(a_slow_link_is_named_and_gets_less)
{
	struct rig *rig = rig_up("fattree2 12");
	uint32_t trunk = rig_trunk(rig, 8);
	const struct port *port = fabric_port(rig->fabric, trunk);
	unsigned routes = traffic_routes_over(rig, trunk);

	sim_degrade(rig->sim, trunk, (struct link_rate){ 1, SPEED_SDR });
	rig_settle(rig);
	REQUIRE_SOUND(rig);
	REQUIRE_CONTAINS(status_text(rig), port_node(rig->fabric, port)->description);
	REQUIRE_CONTAINS(status_text(rig), "1xSDR");
	ck_assert_int_lt(traffic_routes_over(rig, trunk), routes * 3 / 4);
	rig_destroy(rig);
}

struct saboteur {
	struct rig *rig;
	uint32_t node;
	unsigned countdown;
};

static void restart_midway(void *context, const struct sim_set *set)
{
	struct saboteur *saboteur = context;
	struct rig *rig = saboteur->rig;
	const struct sma_node *sma = sim_node(rig->sim, saboteur->node);

	if (set->node != saboteur->node)
		return;
	if (saboteur->countdown-- == 0) {
		sim_restart(rig->sim, set->node);
		return;
	}
	for (unsigned port = 1; port <= sma->port_count; port++)
		REQUIRE(sma->ports[port].state != SMA_ACTIVE ||
				sma_route(sma, rig_lid(rig, "h0")) != SMA_NO_ROUTE,
			"port %u is Active, and its switch is blank", port);
}

TEST_SEEDS(a_switch_that_restarts_during_its_setup_is_written_again, 3)
{
	static const char *const victims[] = { "leaf0", "spine1", "leaf2" };

	for (unsigned nth = 0;; nth++) {
		struct rig *rig = rig_create("fattree2 4", 0);
		struct saboteur saboteur = { rig, rig_node(rig, victims[seed]), nth };
		struct error error;

		sim_on_set(rig->sim, restart_midway, &saboteur);
		rig_start(rig_add_manager(rig, NULL));
		rig_settle(rig);
		REQUIRE(rig_sound(rig, &error), "after a restart at Set %u: %s", nth, error.text);

		bool last = nth >= sim_counters(rig->sim, saboteur.node)->sets;
		rig_destroy(rig);
		if (last)
			break;
	}
}

static bool sa_answers(struct rig *rig, const char *from)
{
	uint8_t mad[MAD_BYTES] = { 0 };

	mad_header_write(mad, &(struct mad_header){ UMAD_CLASS_SUBN_ADM, 2, UMAD_METHOD_GET,
						    .attribute = UMAD_ATTR_CLASS_PORT_INFO });

	struct rig_answer *answer = rig_ask(rig, rig_port(rig, from), NULL, mad, sizeof(mad));
	bool answered = answer && !answer->header.status;

	free(answer);
	return answered;
}

TEST_SEEDS(a_trap_flood_is_named_once_and_starves_nothing, 3)
{
	static const char *const floods[] = { "leaf2 1 128", "leaf2 1 129", "h7 1 144" };
	struct rig *rig = rig_up("fattree2 6");

	sim_clear_counters(rig->sim);
	test_log_clear();
	rig_fault(rig, "trap-flood %s 20000 0.5", floods[seed]);
	rig_run(rig, 3 * SECONDS);
	ck_assert(sa_answers(rig, "h7"));
	sim_unlink(rig->sim, rig_trunk(rig, 13));
	RIG_WITHIN(rig, 100 * MILLISECONDS, rig->manager->times_up == 2);
	REQUIRE_SOUND(rig);
	rig_run(rig, 10 * SECONDS);
	ck_assert_int_ge(rig_counters(rig)->represses, 20000);
	ck_assert_int_lt(rig_counters(rig)->gets, 3000);
	ck_assert_int_eq(test_log_count("flood"), 1);
	ck_assert_int_lt(test_log_count(""), 40);
	rig_destroy(rig);
}

TEST(a_rack_losing_power_takes_a_few_plans)
{
	struct rig *rig = rig_up("fattree3 8");
	unsigned off = 0;

	for (int on = 0; on <= 1; on++) {
		uint64_t before = rig->manager->times_up;

		VEC_FOREACH (node, &rig->fabric->nodes)
			if (!strncmp(node->description, "leaf3.", 6) ||
			    !strncmp(node->description, "spine3.", 7)) {
				sim_power(rig->sim, node - rig->fabric->nodes.items, on);
				rig_run(rig, 10 * MILLISECONDS);
				off++;
			}
		rig_settle(rig);
		REQUIRE_SOUND(rig);
		ck_assert_int_le(rig->manager->times_up - before, 4);
	}
	ck_assert_int_eq(off, 16);
	ck_assert_int_eq(test_log_count("damped"), 0);
	rig_destroy(rig);
}

TEST(the_audit_mends_a_table_that_was_changed)
{
	struct rig *rig = rig_up("fattree2 6");
	struct error error;

	rig_fault(rig, "route leaf2 %u 255", rig_lid(rig, "h16"));
	ck_assert(!rig_sound(rig, &error));
	sim_clear_counters(rig->sim);
	rig_run(rig, 2 * rig->manager->policy->sweep.audit_period);
	REQUIRE_SOUND(rig);
	ck_assert_int_eq(rig_counters(rig)->lft_sets, 1);
	rig_destroy(rig);
}

static struct score throughput(const struct rig *rig)
{
	struct subnet *held = rig_snapshot(rig);
	struct score score = score_throughput(held->fabric, held->tables, NULL);

	subnet_release(held);
	return score;
}

static const char *const much_mended[] = {
	"fattree3 6",
#ifndef __SANITIZE_ADDRESS__ /* its many fresh plans would take minutes there */
	"dragonfly 4 2 2",
#endif
};

/* Each fault is repaired a few faults later, so that several are always open. */
TEST_SEEDS(throughput_is_that_of_a_fresh_plan_after_100_faults, ARRAY_LENGTH(much_mended))
{
	enum { FAULTS = 100, OPEN = 4 };
	struct rig *rig = rig_up(much_mended[seed]);
	struct random random = { seed };
	uint32_t open[OPEN];

	for (unsigned i = 0; i < FAULTS + OPEN; i++) {
		uint32_t *port = &open[i % OPEN];

		if (i >= OPEN) {
			sim_relink(rig->sim, *port);
			sim_power(rig->sim, fabric_port(rig->fabric, *port)->node, true);
		}
		*port = rig_trunk(rig, random_below(&random, 10000));
		if (i < FAULTS && i % 10)
			sim_unlink(rig->sim, *port);
		else if (i < FAULTS)
			sim_power(rig->sim, fabric_port(rig->fabric, *port)->node, false);
		rig_run(rig, 1 * SECONDS);
	}
	rig_run(rig, 400 * SECONDS);
	rig_settle(rig);
	REQUIRE_SOUND(rig);

	struct score mended = throughput(rig);
	rig_command(rig->first, "rebalance", NULL);

	struct score fresh = throughput(rig);
	ck_assert_double_ge(mended.random_throughput, 0.98 * fresh.random_throughput);
	ck_assert_double_ge(mended.shift_throughput, 0.98 * fresh.shift_throughput);
	rig_destroy(rig);
}
