#include "tests/routing/fabrics.h"

#include "fabric/names.h"
#include "fabric/topology/topology.h"
#include "tests/support/test.h"

#include <stdio.h>

enum { SWITCH_PORTS = 40, FIRST_GUID = 0x1000 };

static uint32_t add_node(struct fabric *fabric, enum node_type type, const char *description)
{
	uint64_t guid = FIRST_GUID + fabric->nodes.count;
	bool is_switch = type == NODE_SWITCH;
	uint32_t node =
		fabric_add_node(fabric, type, guid, is_switch ? SWITCH_PORTS : 1, description);
	uint32_t end_port = fabric_node(fabric, node)->first_port + !is_switch;

	fabric_set_port_guid(fabric, end_port, guid);
	return end_port;
}

struct fabric *bare_switches(uint32_t count)
{
	struct fabric *fabric = fabric_create();
	char name[32];

	for (uint32_t sw = 0; sw < count; sw++) {
		snprintf(name, sizeof(name), "switch%u", sw);
		add_node(fabric, NODE_SWITCH, name);
	}
	return fabric;
}

static uint32_t free_port(const struct fabric *fabric, uint32_t sw, uint32_t except)
{
	FOR_EACH_PORT (port, fabric, switch_node(fabric, sw))
		if (port->peer == NO_INDEX && port_index(fabric, port) != except)
			return port_index(fabric, port);
	test_fail(__FILE__, __LINE__, "switch %u is full", sw);
}

static uint32_t plug(struct fabric *fabric, uint32_t port, uint32_t sw)
{
	struct link_rate rate = { 4, SPEED_EDR };
	uint32_t far = free_port(fabric, sw, port);

	fabric_connect(fabric, port, far);
	fabric_port(fabric, port)->rate = fabric_port(fabric, far)->rate = rate;
	return port;
}

uint32_t add_cable(struct fabric *fabric, uint32_t a, uint32_t b)
{
	return plug(fabric, free_port(fabric, a, NO_INDEX), b);
}

uint32_t add_host(struct fabric *fabric, uint32_t sw, const char *description)
{
	char name[32];

	snprintf(name, sizeof(name), "host%zu", fabric->nodes.count);
	return plug(fabric, add_node(fabric, NODE_CA, description ? description : name), sw);
}

void assign_lids(struct fabric *fabric, uint8_t lmc)
{
	unsigned next = 1;

	VEC_FOREACH (port, &fabric->ports) {
		if (!port_is_end(fabric, port))
			continue;
		port->lmc = port->number ? lmc : 0;
		port->lid = roundup(next, 1u << port->lmc);
		next = port->lid + (1u << port->lmc);
		if (port->number && fabric->manager_port == NO_INDEX)
			fabric->manager_port = port_index(fabric, port);
	}
}

struct fabric *random_graph(struct random *random)
{
	uint32_t count = 1 + random_below(random, 20);
	struct fabric *fabric = bare_switches(count);

	for (uint32_t sw = 1; sw < count; sw++)
		add_cable(fabric, sw, random_below(random, sw));
	for (uint32_t extra = random_below(random, 2 * count); extra; extra--) {
		uint32_t a = random_below(random, count), b = random_below(random, count);
		struct port *port = fabric_port(fabric, add_cable(fabric, a, b));

		if (!random_below(random, 5))
			port->rate.lanes = port_peer(fabric, port)->rate.lanes = 1;
	}
	for (uint32_t sw = 0; sw < count; sw++) {
		for (uint32_t hosts = random_below(random, 4); hosts; hosts--)
			add_host(fabric, sw, NULL);
		if (!random_below(random, 3))
			add_host(fabric, sw, "Mellanox Technologies Aggregation Node");
	}
	assign_lids(fabric, random_below(random, 3));
	return fabric;
}

struct routing must_route(const struct fabric *fabric, const char *engine)
{
	const char *engines[] = { engine, NULL };
	struct routing_options options = { .engines = engines };
	struct routing routing;
	struct error error;

	REQUIRE(routing_compute(fabric, &options, &routing, &error), "%s", error.text);
	return routing;
}

struct fabric *random_tree(struct random *random)
{
	uint32_t levels = 2 + random_below(random, 3), width = 2 + random_below(random, 5);
	struct fabric *fabric = bare_switches(levels * width);
	bool aggregation = random_below(random, 2);

	for (uint32_t sw = 0; sw < levels * width; sw++) {
		uint32_t level = sw / width, place = sw % width, above = (level + 1) * width;

		/* A zigzag keeps it connected. */
		for (uint32_t parent = 0; level + 1 < levels && parent < width; parent++)
			for (uint32_t cables = random_below(random, 5) / 2 + (place - parent <= 1);
			     cables; cables--)
				add_cable(fabric, sw, above + parent);
		if (level && place && !random_below(random, 6))
			add_cable(fabric, sw, sw - 1);
		for (uint32_t hosts = level ? !random_below(random, 8) : random_below(random, 7);
		     hosts; hosts--)
			add_host(fabric, sw, NULL);
		if (aggregation)
			add_host(fabric, sw, "Mellanox Technologies Aggregation Node");
	}
	assign_lids(fabric, random_below(random, 3));
	return fabric;
}

struct fabric *generated(const char *recipe)
{
	struct error error;
	struct fabric *fabric = topology_generate(recipe, &error);

	REQUIRE(fabric, "%s", error.text);
	assign_lids(fabric, 0);
	return fabric;
}

struct outcome route_and_score(struct fabric *fabric, const char *engine)
{
	struct outcome outcome = { must_route(fabric, engine) };

	outcome.score = score_tables(fabric, outcome.routing.tables, NULL);
	tables_release(outcome.routing.tables);
	fabric_destroy(fabric);
	return outcome;
}

struct port *uplink(const struct fabric *fabric, const char *name, unsigned nth)
{
	struct error error;
	uint32_t node;

	REQUIRE(fabric_resolve_node(fabric, name, &node, &error), "%s", error.text);
	FOR_EACH_PORT (port, fabric, fabric_node(fabric, node))
		if (port_peer_switch(fabric, port) != NO_INDEX && !nth--)
			return port;
	test_fail(__FILE__, __LINE__, "%s has too few cables", name);
}

unsigned pairs_through(const struct fabric *fabric, const struct tables *tables,
		       const struct port *port)
{
	unsigned pairs = 0;
	struct path path;

	VEC_FOREACH (from, &fabric->ports)
		VEC_FOREACH (to, &fabric->ports) {
			if (!port_is_host(fabric, from) || !port_is_host(fabric, to))
				continue;
			tables_walk(fabric, tables, port_index(fabric, from), to->lid, &path);
			for (unsigned i = 0; i < path.count; i++)
				pairs += path.egress[i] == port_index(fabric, port);
		}
	return pairs;
}
