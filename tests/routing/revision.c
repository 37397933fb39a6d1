/* The proof of a revision, against the full one, on edits and losses that no repair would make. */
#include "routing/verify/verify.h"
#include "tests/routing/fabrics.h"
#include "tests/support/test.h"

static const char *const shapes[] = { "fattree2 4", "fattree3 4",   "torus 3 3 1 1",
				      "ring 5 1",   "random 8 3 1", "dragonfly 2 1 2" };

struct proved {
	struct fabric *fabric;
	struct tables *tables;
	struct proof_record *record;
};

static struct proved prove(struct fabric *fabric)
{
	struct proved proved = { fabric, must_route(fabric, NULL).tables };
	struct error error;

	proved.record = verify_and_record(fabric, proved.tables, &error);
	REQUIRE(proved.record, "%s", error.text);
	return proved;
}

static void proved_free(struct proved *proved)
{
	proof_record_free(proved->record);
	tables_release(proved->tables);
	fabric_destroy(proved->fabric);
}

static struct port *any_port(const struct fabric *fabric, uint32_t at, struct random *random)
{
	const struct node *node = switch_node(fabric, at);

	return node_port(fabric, node, 1 + random_below(random, node->port_count));
}

/* Turns an entry to another port, and as a rule to one from which the packets arrive. */
static void turn_entry(const struct fabric *fabric, struct tables *tables, uint32_t at,
		       uint16_t lid, struct random *random)
{
	enum { TRIES = 12, CARELESS_ONE_IN = 40 };
	struct path path;

	for (unsigned i = 0; i < TRIES; i++) {
		tables_set(tables, at, lid, any_port(fabric, at, random)->number);
		if (!random_below(random, CARELESS_ONE_IN) ||
		    tables_walk(fabric, tables, switch_node(fabric, at)->first_port, lid, &path))
			return;
	}
}

static void mend_blindly(const struct fabric *fabric, struct tables *tables, struct random *random)
{
	struct path path;

	for (unsigned lid = 1; lid <= tables->top_lid; lid++)
		for (uint32_t at = 0; at < tables->switch_count; at++)
			if (!tables_walk(fabric, tables, switch_node(fabric, at)->first_port, lid,
					 &path) &&
			    path.end == PATH_NO_CABLE && !path.count)
				turn_entry(fabric, tables, at, lid, random);
}

/* Returns a copy that lacks a cable, a switch or nothing, and removes that switch's row. */
static struct fabric *lose_something(const struct fabric *whole, struct tables *tables,
				     struct random *random)
{
	uint32_t at = random_below(random, tables->switch_count), kind = random_below(random, 4);
	SCRATCH bool *keep = NEW_ARRAY(bool, whole->nodes.count);
	SCRATCH index_vec rows = { 0 };

	for (uint32_t node = 0; node < whole->nodes.count; node++)
		keep[node] = kind != 0 || node != whole->switches.items[at].node;
	for (uint32_t row = 0; row < tables->switch_count; row++)
		if (keep[whole->switches.items[row].node])
			VEC_PUSH(&rows, row);
	tables_keep_rows(tables, rows.items, rows.count);

	struct fabric *fabric = fabric_subset(whole, keep, NULL);
	if (kind == 1)
		fabric_disconnect(fabric, port_index(fabric, any_port(fabric, at, random)));
	return fabric;
}

TEST_SEEDS(a_revision_passes_only_if_the_full_proof_does, ARRAY_LENGTH(shapes))
{
	enum { TRIALS = 1500 };
	struct proved proved = prove(generated(shapes[seed]));
	struct random random = { seed };
	unsigned passed = 0, broken = 0, looping = 0, sound = 0;

	for (unsigned trial = 0; trial < TRIALS; trial++) {
		struct tables *tables = tables_revise(proved.tables);
		struct fabric *fabric = lose_something(proved.fabric, tables, &random);
		struct proof proof;
		struct error error;

		mend_blindly(fabric, tables, &random);
		for (unsigned edits = random_below(&random, 8); edits--;)
			turn_entry(fabric, tables, random_below(&random, tables->switch_count),
				   1 + random_below(&random, tables->top_lid), &random);

		bool is_sound = verify_routes(fabric, tables, &proof, &error);
		bool passes = verify_revision(proved.record, fabric, tables);

		REQUIRE(is_sound || !passes, "trial %u passes, but %s", trial, error.text);
		passed += passes;
		sound += is_sound;
		broken += !proof_all_arrive(&proof);
		looping += proof_all_arrive(&proof) && proof.credit_loop;
		tables_release(tables);
		fabric_destroy(fabric);
	}
	/* So few edits close no cycle in a tree. */
	REQUIRE(passed > sound / 2 && broken && (looping || strstr(shapes[seed], "tree")),
		"%u of %u sound ones passed; %u were broken, and %u looped", passed, sound, broken,
		looping);
	proved_free(&proved);
}

static void add_a_cable(struct fabric *fabric)
{
	add_cable(fabric, 0, 2);
}

static void add_a_host(struct fabric *fabric)
{
	fabric_port(fabric, add_host(fabric, 0, "new"))->lid = 60;
}

static void swap_lids(struct fabric *fabric)
{
	struct port *a = node_port(fabric, switch_node(fabric, 0), 0);
	struct port *b = node_port(fabric, switch_node(fabric, 1), 0);
	uint16_t lid = a->lid;

	a->lid = b->lid;
	b->lid = lid;
}

static void move_the_manager(struct fabric *fabric)
{
	fabric->manager_port = switch_node(fabric, 1)->first_port;
}

static void replace_a_switch(struct fabric *fabric)
{
	switch_node(fabric, 1)->guid = UINT64_MAX;
}

static void (*const gains[])(struct fabric *) = { add_a_cable, add_a_host, swap_lids,
						  move_the_manager, replace_a_switch };

TEST_SEEDS(what_was_not_proved_before_is_left_to_the_full_proof, ARRAY_LENGTH(gains))
{
	struct fabric *line = bare_switches(3);

	add_cable(line, 0, 1);
	add_cable(line, 1, 2);
	add_host(line, 0, "a");
	add_host(line, 2, "b");
	assign_lids(line, 0);

	struct proved proved = prove(line);
	struct tables *revision = tables_revise(proved.tables);
	struct tables *copy = tables_resized(proved.tables, proved.tables->top_lid);

	ck_assert(verify_revision(proved.record, line, revision));
	ck_assert(!verify_revision(proved.record, line, copy));
	gains[seed](line);
	ck_assert(!verify_revision(proved.record, line, revision));
	tables_release(revision);
	tables_release(copy);
	proved_free(&proved);
}
