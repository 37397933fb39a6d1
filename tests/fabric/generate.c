#include "fabric/topology/topology.h"
#include "tests/support/test.h"

static struct fabric *generate(const char *recipe)
{
	struct error error;
	struct fabric *fabric = topology_generate(recipe, &error);

	REQUIRE(fabric, "%s: %s", recipe, error.text);
	return fabric;
}

static unsigned count_isls(const struct fabric *fabric)
{
	unsigned ends = 0;

	VEC_FOREACH (port, &fabric->ports)
		ends += port_node(fabric, port)->type == NODE_SWITCH &&
			port_peer_switch(fabric, port) != NO_INDEX;
	return ends / 2;
}

static char *written(const struct fabric *fabric)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	topology_write(fabric, out);
	fclose(out);
	return text;
}

static const struct {
	const char *recipe;
	unsigned hosts, switches, isls;
} sizes[] = {
	{ "fattree2 8", 32, 12, 32 },
	{ "fattree2 8 3", 12, 7, 12 },
	{ "fattree3 12", 432, 180, 864 },
	{ "fattree3 12 --cut 0.02 --shuffle --seed 3", 432, 180, 847 },
	{ "torus 4 2 1 2", 16, 8, 12 },
	{ "dragonfly 4 2 2", 72, 36, 90 },
	{ "dragonfly+ 4 3", 48, 24, 72 },
	{ "ring 5 1", 5, 5, 5 },
	{ "random 20 5 1 --cut=1", 20, 20, 19 },
};

TEST_SEEDS(shapes_have_their_sizes_and_survive_a_file, ARRAY_LENGTH(sizes))
{
	struct fabric *fabric = generate(sizes[seed].recipe);
	struct error error;
	char *text = written(fabric);
	struct fabric *copy = topology_read_text(text, "copy", &error);

	REQUIRE(copy, "%s", error.text);
	ck_assert_uint_eq(fabric_count_hosts(copy), sizes[seed].hosts);
	ck_assert_uint_eq(copy->switches.count, sizes[seed].switches);
	ck_assert_uint_eq(count_isls(copy), sizes[seed].isls);
	ck_assert_str_eq(fabric_node(copy, 0)->description, "h0 mlx5_0");

	char *again = written(copy);
	REQUIRE(!strcmp(text, again), "the copy differs");
	free(text);
	free(again);
	fabric_destroy(fabric);
	fabric_destroy(copy);
}

TEST(only_cables_between_switches_are_slow)
{
	struct fabric *fabric = generate("fattree2 16 --slow 0.25");
	unsigned slow_ends = 0;

	VEC_FOREACH (port, &fabric->ports)
		if (port->peer != NO_INDEX && port->rate.speed != SPEED_HDR) {
			ck_assert_uint_ne(port_peer_switch(fabric, port), NO_INDEX);
			slow_ends++;
		}
	REQUIRE(slow_ends > 40 && slow_ends < 90, "%u of 256 ends are slow", slow_ends);
	fabric_destroy(fabric);
}

TEST(bad_recipes_are_refused)
{
	static const char *const cases[][2] = {
		{ "", "no shape" },
		{ "cube 3", "unknown shape" },
		{ "torus 3 3", "too few sizes" },
		{ "ring 3 1 1", "at most 2" },
		{ "ring 0 1", "from 1 to" },
		{ "ring 3 1 --cut 2", "fraction" },
		{ "ring 3 1 --slow", "--slow takes a fraction" },
		{ "directors 8 4 200 2", "more than 254 ports" },
		{ "directors 4 600 1 1", "more than 254 ports" },
		{ "directors 2 99999 99999 99999", "more than 100000 nodes" },
		{ "ring 3 1 --seed", "whole number" },
		{ "ring 3 253", "more than 254 ports" },
		{ "dragonfly 1 40000 1", "more than 254 ports" },
		{ "torus 9999 9999 9999 1", "more than 100000 nodes" },
	};
	struct error error;

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		REQUIRE(!topology_generate(cases[i][0], &error), "%s passed", cases[i][0]);
		REQUIRE_CONTAINS(error.text, cases[i][1]);
	}
}
