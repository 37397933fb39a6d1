/* The model against hand calculation, and the derived settings in the model. */
#include "congestion/model/patterns.h"
#include "tests/qos/support.h"

#include <math.h>

#define LINE_GBPS 100.0

/* Three switches in a row: a1, a2 - b1, b2 - c1, c2, c3. */
static const char chain[] =
	"Switch 4 \"a\"\n[1] \"a1\"[1]\n[2] \"a2\"[1]\n[4] \"b\"[3]\n\n"
	"Switch 4 \"b\"\n[1] \"b1\"[1]\n[2] \"b2\"[1]\n[3] \"a\"[4]\n[4] \"c\"[4]\n\n"
	"Switch 4 \"c\"\n[1] \"c1\"[1]\n[2] \"c2\"[1]\n[3] \"c3\"[1]\n[4] \"b\"[4]\n\n"
	"Hca 1 \"a1\"\n[1] \"a\"[1]\n\nHca 1 \"a2\"\n[1] \"a\"[2]\n\n"
	"Hca 1 \"b1\"\n[1] \"b\"[1]\n\nHca 1 \"b2\"\n[1] \"b\"[2]\n\n"
	"Hca 1 \"c1\"\n[1] \"c\"[1]\n\nHca 1 \"c2\"\n[1] \"c\"[2]\n\nHca 1 \"c3\"\n[1] \"c\"[3]\n";

struct bench {
	struct policy *policy;
	struct plan *plan;
	const struct fabric *fabric;
};

static struct bench bench_create(const char *topology, enum link_speed speed, const char *yaml)
{
	struct fabric *fabric = must_make_fabric(topology);
	struct policy *policy = must_load(yaml);

	VEC_FOREACH (port, &fabric->ports)
		port->rate = (struct link_rate){ 4, speed };
	return (struct bench){ policy, must_plan(fabric, policy), fabric };
}

static void bench_destroy(struct bench *bench)
{
	plan_destroy(bench->plan);
	policy_release(bench->policy);
}

/* Every run also shows that no packet is lost, made up or overtaken. */
static struct model_result run(const struct bench *bench, const flow_vec *flows, bool controlled,
			       unsigned microseconds)
{
	struct cc_plan plan = cc_plan_of(&bench->policy->congestion, bench->fabric);
	struct model_options options = { microseconds * MICROSECONDS, MODEL_USUAL_BUFFER_BYTES,
					 CC_USUAL_TABLE_BLOCKS, .seed = 77 };
	struct model_result result;
	struct error error;

	REQUIRE(model_run(bench->plan->subnet, controlled ? &plan : NULL, flows, &options, &result,
			  &error),
		"%s", error.text);
	ck_assert_uint_gt(result.delivered, 0);
	ck_assert_uint_eq(result.sent, result.delivered + result.under_way);
	ck_assert_uint_eq(result.out_of_order, 0);
	return result;
}

struct expected_flow {
	const char *source, *destination;
	double part; /* of the line rate */
	uint8_t sl;
};

static void require_rates(const char *topology, const char *yaml,
			  const struct expected_flow *expected)
{
	struct bench bench = bench_create(topology, SPEED_EDR, yaml);
	flow_vec flows = { 0 };

	for (const struct expected_flow *each = expected; each->source; each++)
		VEC_PUSH(&flows,
			 (struct flow){
				 port_index(bench.fabric,
					    must_find_port(bench.fabric, each->source)),
				 port_index(bench.fabric,
					    must_find_port(bench.fabric, each->destination)),
				 .sl = each->sl,
			 });

	struct model_result result =
		run(&bench, &flows, bench.policy->congestion.enabled.value, 2000);

	for (size_t i = 0; expected[i].source; i++)
		REQUIRE(fabs(result.flow_gbps[i] / LINE_GBPS - expected[i].part) < 0.005,
			"%s gets %.2f Gb/s", expected[i].source, result.flow_gbps[i]);
	free(result.flow_gbps);
	VEC_FREE(&flows);
	bench_destroy(&bench);
}

#define FLOWS(...) ((const struct expected_flow[]){ __VA_ARGS__, { NULL } })

TEST(a_lone_flow_runs_at_line_rate)
{
	require_rates(chain, "", FLOWS({ "a1", "c1", 1 }));
	require_rates(chain, "congestion: {enabled: true}", FLOWS({ "a1", "c1", 1 }));
}

TEST(senders_on_one_switch_share_equally)
{
	require_rates("fattree2 12", "",
		      FLOWS({ "h1", "h0", 0.2 }, { "h2", "h0", 0.2 }, { "h3", "h0", 0.2 },
			    { "h4", "h0", 0.2 }, { "h5", "h0", 0.2 }));
}

/* Switch c halves its link between c2 and b, b gives each of its three inputs a third of that, and
 * a halves its own part again. */
TEST(the_parking_lot_is_unfair)
{
	require_rates(chain, "",
		      FLOWS({ "c2", "c1", 1 / 2. }, { "b1", "c1", 1 / 6. }, { "b2", "c1", 1 / 6. },
			    { "a1", "c1", 1 / 12. }, { "a2", "c1", 1 / 12. }));
}

/* a2's way to b2 has three quarters of a link free, but it takes turns with a1. */
TEST(a_victim_is_dragged_down_to_its_neighbour)
{
	require_rates(chain, "",
		      FLOWS({ "c2", "c1", 1 / 2. }, { "b1", "c1", 1 / 4. }, { "a1", "c1", 1 / 4. },
			    { "a2", "b2", 1 / 4. }));
}

TEST(a_vl_of_its_own_frees_the_victim)
{
	require_rates(chain, "qos: {classes: [{name: other, sl: 1}]}",
		      FLOWS({ "c2", "c1", 1 / 2. }, { "b1", "c1", 1 / 4. }, { "a1", "c1", 1 / 4. },
			    { "a2", "b2", 3 / 4., 1 }));
}

TEST(classes_get_their_shares)
{
	require_rates(chain, "qos: {classes: [{name: storage, sl: 1, share: 30%}]}",
		      FLOWS({ "a1", "c1", 0.7 }, { "a2", "c2", 0.3, 1 }));
}

TEST(a_table_entry_sets_the_rate)
{
	require_rates(
		chain,
		"congestion: {enabled: true, senders: {table: [0, \"1:3\"], minimum-index: 1}}",
		FLOWS({ "a1", "c1", 1 / 2.5 }));
}

static struct figures judge(const struct bench *bench, enum pattern pattern, unsigned senders,
			    bool controlled, unsigned microseconds, int seed)
{
	struct pattern_options options = { pattern,    senders, 0.5, 0, microseconds * MICROSECONDS,
					   1000 + seed };
	struct workload workload;
	struct error error;

	REQUIRE(workload_create(bench->plan->subnet, &options, &workload, &error), "%s",
		error.text);

	struct model_result result = run(bench, &workload.flows, controlled, microseconds);
	struct figures figures = workload_judge(bench->fabric, &workload, &result);

	free(result.flow_gbps);
	VEC_FREE(&workload.flows);
	return figures;
}

TEST_SEEDS(derived_settings_tame_incast, 9)
{
	struct bench bench = bench_create("fattree2 20 --shuffle", SPEED_EDR + seed % 3,
					  "congestion: {enabled: true}");
	unsigned senders = 4u << 2 * (seed / 3);
	struct figures off = judge(&bench, PATTERN_INCAST, senders, false, 1000, seed);
	struct figures on = judge(&bench, PATTERN_INCAST, senders, true, 12000, seed);

	ck_assert_double_lt(off.victims_keep, 0.7);
	ck_assert_double_ge(on.victims_keep, 0.9);
	ck_assert_double_ge(on.worst_victim_keeps, 0.9);
	ck_assert_double_ge(on.hot_link_busy, 0.9);
	ck_assert_double_ge(on.fairness, 0.95);
	bench_destroy(&bench);
}

TEST(derived_settings_even_out_the_parking_lot)
{
	struct bench bench = bench_create("fattree3 6", SPEED_EDR, "congestion: {enabled: true}");

	ck_assert_double_lt(judge(&bench, PATTERN_PARKING_LOT, 8, false, 1000, 0).fairness, 0.8);
	ck_assert_double_ge(judge(&bench, PATTERN_PARKING_LOT, 8, true, 20000, 0).fairness, 0.95);
	bench_destroy(&bench);
}

TEST(a_permutation_loses_little)
{
	struct bench bench = bench_create("fattree2 10", SPEED_EDR, "congestion: {enabled: true}");

	ck_assert_double_ge(
		judge(&bench, PATTERN_PERMUTATION, 0, true, 5000, 0).total_gbps,
		0.95 * judge(&bench, PATTERN_PERMUTATION, 0, false, 1000, 0).total_gbps);
	bench_destroy(&bench);
}

TEST_SEEDS(every_pattern_is_sound_and_repeatable, PATTERN_COUNT)
{
	struct bench bench = bench_create("torus 3 2 1 3", SPEED_EDR,
					  "congestion: {enabled: true, senders: {per-sl: true}}");

	ck_assert_double_eq(judge(&bench, seed, 0, true, 500, 0).total_gbps,
			    judge(&bench, seed, 0, true, 500, 0).total_gbps);
	bench_destroy(&bench);
}
