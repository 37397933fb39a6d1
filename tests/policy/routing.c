#include "fabric/topology/topology.h"
#include "tests/conf/support.h"
#include "tests/policy/cluster.h"

#include <inttypes.h>
#include <stdio.h>

static struct plan *plan_for(const char *recipe, const char *yaml, struct error *error)
{
	struct plan_input input = { topology_generate(recipe, error), must_load(yaml) };
	struct plan *plan = plan_compute(&input, error);

	plan_input_free(&input);
	return plan;
}

static bool some_path_crosses(struct rig *rig, const char *name)
{
	struct subnet *real = rig_snapshot(rig);
	const struct fabric *fabric = real->fabric;
	bool crosses = false;
	struct path path;

	VEC_FOREACH (from, &fabric->ports)
		VEC_FOREACH (to, &fabric->ports) {
			if (!port_is_host(fabric, from) || !port_is_host(fabric, to))
				continue;
			ck_assert(tables_walk(fabric, real->tables, port_index(fabric, from),
					      to->lid, &path));
			for (unsigned i = 0; i < path.count; i++)
				crosses |= !strcmp(
					port_node(fabric, fabric_port(fabric, path.egress[i]))
						->description,
					name);
		}
	subnet_release(real);
	return crosses;
}

TEST(a_reload_changes_engine_avoidance_and_lids)
{
	struct rig *rig = cluster_up("version: 1");
	uint16_t wanted = rig_lid(rig, "h2");
	char yaml[100];

	ck_assert(some_path_crosses(rig, "spine1"));
	snprintf(yaml, sizeof(yaml), "routing: {avoid: [spine1], lids: {h1: %u}}", wanted);
	cluster_reload(rig, yaml, NULL);
	REQUIRE_SOUND(rig);
	ck_assert(!some_path_crosses(rig, "spine1"));
	ck_assert_uint_eq(rig_lid(rig, "h1"), wanted);

	cluster_reload(rig, "routing: {engine: updown}", NULL);
	ck_assert_str_eq(rig->manager->plan->reroute.routing.engine, "updown");
	ck_assert(some_path_crosses(rig, "spine1"));
	rig_write_config(rig->first, "routing: {engine: general}");
	rig_restart(rig->first);
	rig_settle(rig);
	ck_assert_str_eq(rig->manager->plan->reroute.routing.engine, "general");
	rig_destroy(rig);
}

static const char *engine_after_start(struct rig_manager *manager, const char *flag)
{
	manager->options.engine = flag;
	sim_clear_counters(manager->rig->sim);
	rig_start(manager);
	rig_settle(manager->rig);

	const char *engine = json_get_text(rig_command(manager, "status", NULL), "engine");
	rig_kill(manager);
	return engine;
}

TEST(a_start_routes_anew_only_if_the_policy_changed_or_the_flag_asks)
{
	struct rig *rig = cluster_create("version: 1", 0);
	struct rig_manager *first = rig->first, *imported = rig_add_manager(rig, "h1");

	ck_assert_str_eq(engine_after_start(first, NULL), "tree");
	ck_assert_str_eq(engine_after_start(first, "updown"), "updown");
	ck_assert_str_eq(engine_after_start(first, "updown"), "updown");
	ck_assert_uint_eq(rig_counters(rig)->lft_sets, 0);

	rig_write_config(imported, "routing: {engine: tree, order: [h7, h1]}");
	ck_assert_str_eq(engine_after_start(imported, NULL), "adopted");
	ck_assert_str_eq(engine_after_start(imported, NULL), "adopted");
	ck_assert_uint_eq(rig_counters(rig)->lft_sets, 0);

	struct rig_manager *flagged = rig_add_manager(rig, "h2");
	rig_write_config(flagged, "routing: {order: [h7, h5, h2, h1]}");
	ck_assert_str_eq(engine_after_start(flagged, "tree"), "tree");
	ck_assert_uint_gt(rig_counters(rig)->lft_sets, 0);
	ck_assert_str_eq(engine_after_start(first, "updown"), "adopted");
	rig_destroy(rig);
}

TEST(only_listed_engines_are_fallen_back_on)
{
	struct error error;

	ck_assert(!plan_for("torus 3 3 3 1", "routing: {engine: tree}", &error));

	struct plan *plan = plan_for("torus 3 3 3 1", "routing: {engine: [tree, updown]}", &error);
	REQUIRE(plan, "%s", error.text);
	ck_assert_str_eq(plan->reroute.routing.engine, "updown");
	plan_destroy(plan);
}

/* The port by which a switch of a ring reaches the next one. */
static unsigned clockwise(const struct fabric *fabric, uint32_t from)
{
	FOR_EACH_PORT (port, fabric, switch_node(fabric, from))
		if (port_peer_switch(fabric, port) == (from + 1) % fabric->switches.count)
			return port->number;
	ck_abort_msg("not a ring");
}

/* Every route goes one way round, under LIDs other than those that the ports will get. */
static const char *write_ring_tables(const char *recipe, bool with_hole)
{
	struct error error;
	struct fabric *fabric = topology_generate(recipe, &error);
	FILE *out = fopen(test_path("tables"), "w");

	for (uint32_t at = 0; at < fabric->switches.count; at++) {
		fprintf(out,
			"Unicast lids [0-999] of switch Lid 1 guid 0x%016" PRIx64
			" ('s'):\r\n  Lid  Out   Destination\r\n",
			switch_node(fabric, at)->guid);
		VEC_FOREACH (port, &fabric->ports) {
			const struct port *last =
				port_is_host(fabric, port) ? port_peer(fabric, port) : port;

			if (port_is_end(fabric, port) &&
			    !(with_hole && at == 1 && port_is_host(fabric, port)))
				fprintf(out, "0x%04x %03u # portguid 0x%016" PRIx64 ": 'x'\r\n",
					500 + port_index(fabric, port),
					port_node(fabric, last)->switch_index == at
						? last->number
						: clockwise(fabric, at),
					port->guid);
		}
	}
	fclose(out);
	fabric_destroy(fabric);
	return test_path("tables");
}

TEST(fixed_tables_are_proved_like_any_others)
{
	static const char ring[] = "ring 5 1";
	struct error error;
	char yaml[300];

	snprintf(yaml, sizeof(yaml), "routing: {tables-file: %s, allow-credit-loops: true}",
		 write_ring_tables(ring, true));
	ck_assert(!plan_for(ring, yaml, &error));
	REQUIRE_CONTAINS(error.text, "fail verification");
	snprintf(yaml, sizeof(yaml), "routing: {tables-file: %s}", write_ring_tables(ring, false));
	ck_assert(!plan_for(ring, yaml, &error));
	REQUIRE_CONTAINS(error.text, "allow-credit-loops");

	struct rig *rig = rig_create(ring, 0);
	rig_write_config(rig_add_manager(rig, NULL),
			 "routing: {tables-file: tables, engine: [file, auto]}");
	rig_start(rig->first);
	rig_settle(rig);
	REQUIRE_SOUND(rig);
	REQUIRE_CONTAINS(cluster_status(rig), "falling back on the engine");
	cluster_reload(rig, "routing: {tables-file: tables, allow-credit-loops: true}", NULL);
	REQUIRE_CONTAINS(cluster_status(rig), "\"credit-loop\"");
	ck_assert(!rig_sound(rig, &error));
	REQUIRE_CONTAINS(error.text, "credit loop");
	cluster_reload(rig, "version: 1", NULL);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}
