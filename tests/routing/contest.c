#include "tests/routing/fabrics.h"
#include "tests/support/test.h"

#include <string.h>

static struct fabric *uneven_fabric(unsigned seed)
{
	static const char *const recipes[] = { "directors 12 14 3 2 --cut 0.1 --seed 2",
					       "fattree3 6 --cut 0.15", "random 10 4 2",
					       "dragonfly+ 4 3" };

	return seed < ARRAY_LENGTH(recipes) ? generated(recipes[seed])
					    : random_tree(&(struct random){ 127 + seed });
}

TEST_SEEDS(candidates_have_the_scores_of_their_engines_and_the_best_is_installed, 8)
{
	struct outcome chosen = route_and_score(uneven_fabric(seed), NULL);
	const struct contest *contest = &chosen.routing.contest;
	unsigned winners = 0;

	ck_assert_uint_ge(contest->count, 2);
	for (unsigned i = 0; i < contest->count; i++) {
		const struct candidate *candidate = &contest->candidates[i];
		struct score alone = route_and_score(uneven_fabric(seed), candidate->engine).score;
		double random = alone.random_throughput / chosen.score.random_throughput;
		double shift = alone.shift_throughput / chosen.score.shift_throughput;

		ck_assert_double_eq(candidate->random_throughput, alone.random_throughput);
		ck_assert_double_eq(candidate->shift_throughput, alone.shift_throughput);
		REQUIRE(random + shift / 6 < 1.012 + 1.0 / 6, "%s is better, by %.3f and %.3f",
			candidate->engine, random, shift);
		winners += !strcmp(candidate->engine, chosen.routing.engine) && random == 1 &&
			   shift == 1;
	}
	ck_assert_uint_eq(winners, 1);
}

TEST(a_tree_whose_shortcuts_are_worth_taking_goes_to_the_general_engine)
{
	struct outcome chosen = route_and_score(random_tree(&(struct random){ 131 }), NULL);

	ck_assert_str_eq(chosen.routing.engine, "general");
	REQUIRE_CONTAINS(chosen.routing.reason, "up and down, but other routes score higher");
	ck_assert_str_eq(route_and_score(generated("dragonfly+ 4 3"), NULL).routing.engine, "tree");
}

TEST_SEEDS(a_regular_tree_is_routed_only_once, 4)
{
	static const char *const recipes[] = { "fattree2 12 7", "fattree3 8 --shuffle",
					       "fattree3 6 3", "fattree3 8 --cut 0.01" };
	struct routing routing = route_and_score(generated(recipes[seed]), NULL).routing;

	ck_assert_str_eq(routing.engine, "tree");
	ck_assert_uint_eq(routing.contest.count, 0);
}

/* The last has full edges and as many cables on every board, but no pods. */
TEST_SEEDS(an_irregular_tree_is_not_taken_on_trust, 3)
{
	static const char *const recipes[] = { "fattree2 8 --cut 0.1", "fattree2 8 --slow 0.2",
					       "directors 8 8 2 2 --seed 35" };

	ck_assert_uint_eq(route_and_score(generated(recipes[seed]), NULL).routing.contest.count, 3);
}

TEST(a_tree_too_large_to_polish_is_compared_too)
{
	struct outcome chosen = route_and_score(
		generated("directors 36 72 6 3 --seed 14 --cut 0.02 --shuffle"), NULL);

	ck_assert_uint_gt(chosen.score.hosts, 1150);
	ck_assert_str_eq(chosen.routing.engine, "general");
	ck_assert_double_gt(chosen.score.random_throughput,
			    1.01 * chosen.routing.contest.candidates[0].random_throughput);
	ck_assert_double_gt(chosen.score.shift_throughput, 0.7);
}

/* Three directors of eight boards, with hosts on every board and four cables to the next. */
TEST(the_general_engine_is_no_worse_than_updown_on_a_chain_of_directors)
{
	enum { BOARDS = 8, SPINES = 4, CHIPS = BOARDS + SPINES };
	struct fabric *fabric = bare_switches(3 * CHIPS);

	for (uint32_t first = 0; first < 3 * CHIPS; first += CHIPS)
		for (uint32_t board = first; board < first + BOARDS; board++) {
			for (uint32_t spine = first + BOARDS; spine < first + CHIPS; spine++) {
				add_cable(fabric, board, spine);
				add_host(fabric, board, NULL);
			}
			if (first && board % CHIPS % 2 == first / CHIPS % 2)
				add_cable(fabric, board, board - CHIPS);
		}
	assign_lids(fabric, 0);

	struct contest contest = route_and_score(fabric, NULL).routing.contest;
	ck_assert_str_eq(contest.candidates[1].engine, "updown");
	ck_assert_double_ge(contest.candidates[0].random_throughput,
			    contest.candidates[1].random_throughput);
}
