/* What a job's start and end do to the tables. */
#include "tests/jobs/cluster.h"
#include "tests/storm/safety.h"
#include "tests/support/traffic.h"

TEST(rings_get_cables_of_their_own_and_nothing_else_moves)
{
	struct rig *rig = rig_up(TREE);
	struct subnet *ordinary = rig_snapshot(rig);

	ck_assert_uint_gt(CROWDING(rig, SCATTERED), 1);
	ck_assert_str_eq(json_get_text(add_job(rig, "1", SCATTERED), "routes"), "own");
	ck_assert_uint_eq(CROWDING(rig, SCATTERED), 1);
	ck_assert_uint_gt(moves_since(rig, ordinary, SCATTERED).listed, 0);
	ck_assert_uint_eq(moves_since(rig, ordinary, SCATTERED).others, 0);

	struct subnet *one = rig_snapshot(rig);
	add_job(rig, "2", SCATTERED_TOO);
	ck_assert_uint_eq(CROWDING(rig, SCATTERED, SCATTERED_TOO), 1);
	ck_assert_uint_eq(moves_since(rig, one, SCATTERED_TOO).others, 0);

	struct subnet *two = rig_snapshot(rig);
	remove_job(rig, "1");
	ck_assert_uint_eq(moves_since(rig, two, SCATTERED).others, 0);
	remove_job(rig, "2");
	require_same_tables(rig, ordinary);
	subnet_release(ordinary);
	subnet_release(one);
	subnet_release(two);
	rig_destroy(rig);
}

TEST(the_forecast_is_what_the_switches_hold)
{
	struct rig *rig = rig_up(TREE);

	rig_command(rig->first, "freeze", NULL);
	add_job(rig, "1", SCATTERED);

	json_t *job = show_job(rig, "1"), *cable = json_object_get(job, "tightest_cable");
	unsigned crowding = CROWDING(rig, SCATTERED);
	ck_assert_double_eq_tol(MIN(json_get_number(job, "ring_throughput"),
				    json_get_number(job, "reverse_ring_throughput")),
				1.0 / crowding, 1e-3);
	ck_assert_int_eq(json_get_integer(cable, "ring_flows"), crowding);
	rig_command(rig->first, "unfreeze", NULL);
	rig_settle(rig);
	ck_assert_double_eq(json_get_number(show_job(rig, "1"), "ring_throughput"), 1);
	ck_assert_double_gt(json_get_number(show_job(rig, "1"), "all_to_all_throughput"),
			    json_get_number(job, "all_to_all_throughput"));
	rig_destroy(rig);
}

TEST(a_freeze_records_jobs_and_moves_nothing)
{
	struct rig *rig = rig_up(TREE);

	add_job(rig, "1", SCATTERED);
	rig_command(rig->first, "freeze", NULL);
	sim_clear_counters(rig->sim);
	REQUIRE_CONTAINS(json_get_text(add_job(rig, "2", SCATTERED_TOO), "reason"), "frozen");
	remove_job(rig, "1");
	rig_settle(rig);
	ck_assert_uint_eq(rig_counters(rig)->lft_sets, 0);
	rig_command(rig->first, "unfreeze", NULL);
	rig_settle(rig);
	ck_assert_uint_eq(CROWDING(rig, SCATTERED_TOO), 1);
	rig_destroy(rig);
}

TEST(the_first_job_keeps_a_shared_host_and_the_next_gets_it_afterwards)
{
	static const char reordered[] = "h[20,0,16,1,12,2,8,3,4,5]";
	struct rig *rig = rig_up(TREE);

	add_job(rig, "1", SCATTERED);

	struct subnet *first = rig_snapshot(rig);
	ck_assert_str_eq(json_get_text(add_job(rig, "2", reordered), "routes"), "shared");
	require_same_tables(rig, first);
	remove_job(rig, "1");
	ck_assert_str_eq(json_get_text(show_job(rig, "2"), "routes"), "own");
	ck_assert_uint_eq(CROWDING(rig, reordered), 1);
	subnet_release(first);
	rig_destroy(rig);
}

static unsigned busiest_cable_of(const struct rig *rig, const char *leaf)
{
	unsigned most = 0;

	for (unsigned port = 5; port <= 8; port++)
		most = MAX(most, traffic_routes_over(rig, rig_port(rig, leaf) + port));
	return most;
}

TEST(routes_to_storage_stay_even_if_a_job_names_it)
{
	struct rig *rig = rig_create(TREE, 1);

	rig_write_config(rig_add_manager(rig, NULL), "routing: {storage: ['h[28-31]']}\n");
	rig_start(rig->first);
	rig_wait_up(rig->first);

	struct subnet *ordinary = rig_snapshot(rig);
	unsigned busiest = busiest_cable_of(rig, "leaf7");
	add_job(rig, "1", SCATTERED ",h28");
	add_job(rig, "2", "h[6,9,7,13,10,17,11,21,14,25,15]");
	ck_assert_uint_eq(moves_since(rig, ordinary, "h[28-31]").listed, 0);
	ck_assert_uint_gt(moves_since(rig, ordinary, "h[28-31]").others, 0);
	ck_assert_uint_le(busiest_cable_of(rig, "leaf7"), busiest * 11 / 10);
	subnet_release(ordinary);
	rig_destroy(rig);
}

/* The watch objects to any Set that loses a packet, or makes a loop of either kind. */
TEST_SEEDS(any_schedule_is_safe_after_every_write_and_leaves_no_wear, 12)
{
	static const char *const shapes[] = { "fattree2 8 4 --cut 0.1", "fattree3 4 --shuffle",
					      "torus 3 3 1 2",		"dragonfly 3 1 2",
					      "random 10 4 2",		"dragonfly+ 2 3" };
	const char *shape = shapes[seed % ARRAY_LENGTH(shapes)];
	struct rig *rig = rig_up(shape);
	struct safety *safety = safety_create(rig);
	struct subnet *ordinary = rig_snapshot(rig);
	struct random random = { seed };
	SCRATCH uint32_t *order = index_sequence(12);

	safety_take_stock(safety);
	for (unsigned step = 0; step < 12; step++) {
		char id[] = { (char)('a' + random_below(&random, 3)), '\0' }, hosts[128] = "";

		random_shuffle(&random, order, 12);
		for (unsigned rank = 2 + random_below(&random, 8); rank--;)
			sprintf(hosts + strlen(hosts), "h%u,", order[rank]);
		add_job(rig, id, hosts);
	}
	rig_command(rig->first, "jobs sync", "{'job': [], 'wait': true}");
	REQUIRE(!safety_objection(safety), "%s", safety_objection(safety));
	REQUIRE(safety_checks(safety) || !strstr(shape, "tree"), "no route has moved");
	require_same_tables(rig, ordinary);
	subnet_release(ordinary);
	safety_destroy(safety);
	rig_destroy(rig);
}
