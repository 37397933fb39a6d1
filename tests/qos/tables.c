/* The arbiter against hand calculation, and derived tables against the arbiter. */
#include "base/random.h"
#include "policy/qos_tables.h"
#include "tests/qos/support.h"

#include <math.h>

static const unsigned packet_sizes[] = { 32, 256, 512, 1024, 2048, 4096 };

static double share_of(const struct qos_table *table, unsigned busy, unsigned bytes, unsigned vl)
{
	double shares[DATA_VLS];

	arbiter_shares(table, busy, packet_credits(bytes), shares);
	return shares[vl];
}

TEST(weights_count_whole_packets)
{
	struct qos_table table = { .low = { { 0, 10 }, { 1, 70 }, { 2, 0 }, { 0, 20 } } };

	ck_assert_double_eq_tol(share_of(&table, 7, 32, 1), 70, 0.1);
	ck_assert_double_eq_tol(share_of(&table, 7, 4096, 1), 50, 0.1); /* 1 + 2 + 0 + 1 packets */
	ck_assert_double_eq(share_of(&table, 7, 32, 2), 0);
	ck_assert_double_eq(share_of(&table, 1, 32, 0), 100);
	ck_assert_double_eq(share_of(&table, 4, 32, 2), 0);
}

TEST(the_high_limit_lets_one_low_packet_through)
{
	struct qos_table table = { .high = { { 1, 1 } }, .low = { { 0, 255 } } };

	ck_assert_double_eq_tol(share_of(&table, 3, 2048, 0), 50, 0.1);
	table.high_limit = 2; /* 128 credits: the fourth packet of 33 overdraws them */
	ck_assert_double_eq_tol(share_of(&table, 3, 2048, 0), 20, 0.1);
	table.high_limit = HIGH_LIMIT_NONE;
	ck_assert_double_eq(share_of(&table, 3, 2048, 0), 0);
	ck_assert_double_eq(share_of(&table, 1, 2048, 0), 100);
}

/* Classes on one VL get the sum of their shares. */
static void require_shares(const struct qos_policy *qos, struct qos_shape shape,
			   const unsigned *sizes, size_t size_count)
{
	double wanted[DATA_VLS] = { 0 }, real[DATA_VLS];
	struct qos_table table;
	unsigned busy = 0;

	qos_build_table(qos, shape, &table);
	for (unsigned i = 0; i < qos->class_count; i++) {
		wanted[table.sl_to_vl[qos->classes[i].sl]] += qos->classes[i].share;
		busy |= 1 << table.sl_to_vl[qos->classes[i].sl];
	}
	REQUIRE(busy == (1u << MIN(qos->class_count, shape.vls)) - 1, "VLs in use: %#x", busy);
	for (unsigned i = shape.low_entries; i < VLARB_ENTRIES; i++)
		REQUIRE(!table.low[i].weight, "entry %u is beyond the port's table", i);
	for (size_t i = 0; i < size_count; i++) {
		arbiter_shares(&table, busy, packet_credits(sizes[i]), real);
		for (unsigned vl = 0; vl < shape.vls; vl++)
			REQUIRE(fabs(real[vl] - wanted[vl]) <= 2,
				"%u VLs, %u entries, %u bytes: VL %u gets %.1f%%, not %.1f%%",
				shape.vls, shape.low_entries, sizes[i], vl, real[vl], wanted[vl]);
	}
}

TEST_SEEDS(usual_shares_hold_on_small_tables, 5)
{
	static const double usual[][4] = {
		{ 70, 30 }, { 90, 10 }, { 50, 30, 20 }, { 10, 20, 30, 40 }, { 25, 25, 25, 25 },
	};
	struct qos_class classes[4];
	struct qos_policy qos = { .classes = classes };

	for (unsigned i = 0; i < 4 && usual[seed][i]; i++)
		classes[qos.class_count++] = (struct qos_class){ .sl = i, .share = usual[seed][i] };
	for (uint8_t vls = 2; vls <= 8; vls *= 2)
		require_shares(&qos, (struct qos_shape){ QOS_HOST, vls, 8, 8, MTU_4096 },
			       packet_sizes, ARRAY_LENGTH(packet_sizes));
}

/* From 2%: eight entries cannot give a lane less than one packet of 4096 bytes in 29. */
TEST_SEEDS(any_one_share_holds_on_small_tables, 14)
{
	struct qos_class classes[] = { { .share = 98 - 7 * seed },
				       { .sl = 1, .share = 2 + 7 * seed } };

	require_shares(&(struct qos_policy){ .classes = classes, .class_count = 2 },
		       (struct qos_shape){ QOS_HOST, 2, 8, 8, MTU_4096 }, packet_sizes,
		       ARRAY_LENGTH(packet_sizes));
}

TEST_SEEDS(any_shares_hold, 14)
{
	struct random random = { seed };
	struct qos_class classes[8] = { 0 };
	struct qos_policy qos = { .classes = classes, .class_count = 2 + seed % 7 };

	for (unsigned i = 0; i < qos.class_count; i++)
		classes[i] = (struct qos_class){ .sl = 2 * i, .share = 5 };
	for (unsigned left = 100 - 5 * qos.class_count, part; left; left -= part) {
		part = 1 + random_below(&random, left);
		classes[random_below(&random, qos.class_count)].share += part;
	}
	for (uint8_t vls = 2; vls <= 8; vls *= 2) {
		require_shares(&qos, (struct qos_shape){ QOS_HOST, vls, 16, 16, MTU_4096 },
			       packet_sizes, ARRAY_LENGTH(packet_sizes));
		/* Eight entries cannot count out every ratio in packets of 4096 bytes. */
		require_shares(&qos, (struct qos_shape){ QOS_HOST, vls, 8, 8, MTU_4096 },
			       packet_sizes, 1);
	}
}

/* In bytes, which is what a share is of. */
static double mixed_share(const struct qos_table *table, const uint8_t *credits, unsigned lanes,
			  unsigned vl)
{
	struct arbiter arbiter;
	unsigned own = 0, all = 0;

	arbiter_init(&arbiter, table);
	for (unsigned i = 0; i < 50000; i++) {
		unsigned sender = arbiter_grant(&arbiter, (1 << lanes) - 1, credits);

		own += sender == vl ? credits[sender] : 0;
		all += credits[sender];
	}
	return 100.0 * own / all;
}

TEST_SEEDS(shares_hold_when_classes_differ_in_packet_size, 5)
{
	static const double shares[][4] = {
		{ 50, 50 }, { 70, 30 }, { 75, 25 }, { 50, 30, 20 }, { 25, 25, 25, 25 },
	};
	struct qos_class classes[4];
	struct qos_policy qos = { .classes = classes };
	struct qos_table table;

	for (unsigned i = 0; i < 4 && shares[seed][i]; i++)
		classes[qos.class_count++] =
			(struct qos_class){ .sl = i, .share = shares[seed][i] };
	qos_build_table(&qos, (struct qos_shape){ QOS_HOST, 4, 8, 8, MTU_4096 }, &table);
	for (unsigned vl = 0; vl < qos.class_count; vl++) {
		for (size_t i = 0; i < ARRAY_LENGTH(packet_sizes); i++) {
			uint8_t credits[DATA_VLS];

			memset(credits, (int)packet_credits(4096), sizeof(credits));
			credits[vl] = packet_credits(packet_sizes[i]);
			ck_assert_double_eq_tol(mixed_share(&table, credits, qos.class_count, vl),
						classes[vl].share, 2);
		}
	}
}

static const char with_priority[] = "qos:\n"
				    " classes:\n"
				    "  - {name: storage, sl: 1, share: 30%}\n"
				    "  - {name: urgent, sl: 2, priority: true}\n";

TEST(priority_goes_first_and_starves_nobody)
{
	struct policy *policy = must_load(with_priority);
	struct qos_outcome outcomes[3];
	struct qos_table table;

	for (uint8_t vls = 2; vls <= 8; vls *= 2) {
		struct qos_shape shape = { QOS_SWITCH, vls, 8, 8, MTU_4096 };

		qos_build_table(&policy->qos, shape, &table);
		qos_measure_table(&policy->qos, shape, &table, outcomes);
		ck_assert(!outcomes[2].shares_vl);
		ck_assert_double_gt(outcomes[2].large_packets, 99);
		ck_assert_double_lt(outcomes[2].large_packets, 100);
		ck_assert_double_eq_tol(outcomes[1].large_packets, vls == 2 ? 100 : 30, 2);
	}
	policy_release(policy);
}

TEST(each_port_gets_tables_that_fit_it)
{
	struct policy *policy = must_load(with_priority);
	struct fabric *fabric = must_make_fabric("fattree2 4");

	must_find_port(fabric, "h1")->vl_cap = VLS_1;

	struct plan *plan = must_plan(fabric, policy);
	const struct port *narrow = must_find_port(fabric, "h1");

	ck_assert_uint_eq(port_qos(fabric, must_find_port(fabric, "h0"))->sl_to_vl[2], 2);
	ck_assert_uint_eq(port_qos(fabric, narrow)->sl_to_vl[2], 0);
	ck_assert_uint_eq(port_qos(fabric, port_peer(fabric, narrow))->sl_to_vl[2], 0);
	ck_assert_uint_eq(plan->warnings.count, 2);
	REQUIRE_CONTAINS(plan->warnings.items[0], ":3:5: class storage shares a VL");
	plan_destroy(plan);
	policy_release(policy);
}

TEST(a_silent_policy_plans_no_tables)
{
	struct policy *policy = policy_create();
	struct plan *plan = must_plan(must_make_fabric("fattree2 4"), policy);

	VEC_FOREACH (port, &plan->subnet->fabric->ports)
		REQUIRE(!port->qos, "port %u has tables", port->number);
	plan_destroy(plan);
	policy_release(policy);
}

TEST(literal_tables_are_proved)
{
	struct policy *starves = must_load("qos: {tables: {all: {low: [\"1:4\"], sl-to-vl: "
					   "[0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0]}}}");
	struct policy *idles =
		must_load("qos: {classes: [{name: a, sl: 1}], tables: {all: {low: "
			  "[\"0:4\"], sl-to-vl: [0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0]}}}");
	struct plan *plan = must_plan(must_make_fabric("fattree2 4"), idles);
	struct fabric *fabric = plan->subnet->fabric;
	struct error error;
	struct path path;

	REQUIRE_CONTAINS(plan->warnings.items[0], "do not carry SL 1 of class a");
	ck_assert(tables_walk(fabric, plan->subnet->tables,
			      port_index(fabric, must_find_port(fabric, "h0")),
			      must_find_port(fabric, "h7")->lid, &path));
	port_set_qos(fabric, fabric_port(fabric, path.egress[1]),
		     &(struct qos_table){ .sl_to_vl[1] = VL_DROP });
	ck_assert(qos_path_carries(fabric, &path, 0) && !qos_path_carries(fabric, &path, 1));
	ck_assert_ptr_null(try_plan(must_make_fabric("fattree2 4"), starves, &error));
	REQUIRE_CONTAINS(error.text, "would stop all traffic on SL 0");
	must_print_faithfully(idles);
	plan_destroy(plan);
	policy_release(idles);
	policy_release(starves);
}
