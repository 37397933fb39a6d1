#include "routing/verify/verify.h"

#include "fabric/port_tables.h"
#include "tests/routing/fabrics.h"
#include "tests/support/test.h"

#include <string.h>

enum { RING = 4, HOST_PORT = 1 };

struct ring {
	struct fabric *fabric;
	struct tables *tables;
	uint32_t hosts[RING];
	uint8_t onward[RING], back[RING];
};

static struct ring ring_create(uint8_t lmc)
{
	struct ring ring = { .fabric = bare_switches(RING) };

	for (uint32_t sw = 0; sw < RING; sw++)
		ring.hosts[sw] = add_host(ring.fabric, sw, NULL);
	for (uint32_t sw = 0; sw < RING; sw++) {
		struct port *port =
			fabric_port(ring.fabric, add_cable(ring.fabric, sw, (sw + 1) % RING));

		ring.onward[sw] = port->number;
		ring.back[(sw + 1) % RING] = port_peer(ring.fabric, port)->number;
	}
	assign_lids(ring.fabric, lmc);
	ring.tables = must_route(ring.fabric, "updown").tables;
	return ring;
}

static uint16_t host_lid(const struct ring *ring, uint32_t sw)
{
	return fabric_port(ring->fabric, ring->hosts[sw])->lid;
}

/* Frees the ring. */
static struct proof require_refusal(struct ring *ring, const char *words)
{
	struct proof proof;
	struct error error;

	REQUIRE(!verify_routes(ring->fabric, ring->tables, &proof, &error), "the tables passed");
	REQUIRE_CONTAINS(error.text, words);
	tables_release(ring->tables);
	fabric_destroy(ring->fabric);
	return proof;
}

TEST(a_black_hole_names_the_pair_and_the_switch)
{
	struct ring ring = ring_create(0);

	tables_row(ring.tables, 1)[host_lid(&ring, 3)] = NO_ROUTE;

	struct proof proof = require_refusal(&ring, "cannot reach \"host7\"");
	REQUIRE_CONTAINS(proof.broken.text, "\"host5\"");
	REQUIRE_CONTAINS(proof.broken.text, "\"switch1\" (0x0000000000001001) has no route");
	ck_assert_uint_eq(proof.broken_routes, 1);
}

TEST_SEEDS(every_lid_of_a_range_is_followed, 3)
{
	static const uint8_t ports[] = { 0, HOST_PORT, 30 };
	static const char *const words[] = { "the switch itself", "another host", "has no cable" };
	struct ring ring = ring_create(2);

	tables_row(ring.tables, 1)[host_lid(&ring, 3) + 3] = ports[seed];
	require_refusal(&ring, words[seed]);
}

TEST(a_forwarding_loop_is_refused)
{
	struct ring ring = ring_create(0);

	tables_row(ring.tables, 0)[host_lid(&ring, 3)] = ring.onward[0];
	tables_row(ring.tables, 1)[host_lid(&ring, 3)] = ring.back[1];
	require_refusal(&ring, "forwarding loop");
}

TEST(a_credit_loop_names_its_ports)
{
	struct ring ring = ring_create(0);

	for (uint32_t sw = 0; sw < RING; sw++)
		for (uint32_t ahead = 1; ahead < RING; ahead++)
			tables_row(ring.tables, sw)[host_lid(&ring, (sw + ahead) % RING)] =
				ring.onward[sw];

	struct proof proof = require_refusal(&ring, "credit loop of 4 ports");
	REQUIRE(proof.credit_loop && proof_all_arrive(&proof), "wrong kind of fault");
	REQUIRE_CONTAINS(proof.loop.text, "\"switch1\" (0x0000000000001001) port 3 -> \"switch2\"");
}

TEST(a_lid_held_twice_is_refused)
{
	struct ring ring = ring_create(1);

	fabric_port(ring.fabric, ring.hosts[2])->lid = host_lid(&ring, 1);
	require_refusal(&ring, "is held by both");
}

TEST(a_lid_beyond_the_tables_is_refused)
{
	struct ring ring = ring_create(0);

	fabric_port(ring.fabric, ring.hosts[2])->lid = LID_UNICAST_MAX;
	require_refusal(&ring, "has no route");
}

TEST_SEEDS(a_bare_switch_needs_routes_only_for_management, 2)
{
	struct ring ring = { .fabric = bare_switches(2) };
	struct error error;

	ring.hosts[0] = add_host(ring.fabric, 0, NULL);
	ring.hosts[1] = add_host(ring.fabric, 0, NULL);
	add_cable(ring.fabric, 0, 1);
	assign_lids(ring.fabric, 0);
	ring.tables = must_route(ring.fabric, "updown").tables;
	tables_row(ring.tables, 1)[host_lid(&ring, 1)] = NO_ROUTE;
	REQUIRE(verify_routes(ring.fabric, ring.tables, NULL, &error), "%s", error.text);

	ring.fabric->manager_port = seed ? ring.hosts[1] : switch_node(ring.fabric, 1)->first_port;
	require_refusal(&ring, "\"switch1\" (0x0000000000001001) cannot reach");
}

TEST(two_hosts_back_to_back_need_no_tables)
{
	struct fabric *fabric = fabric_create();

	fabric_add_node(fabric, NODE_CA, 1, 1, "left");
	fabric_add_node(fabric, NODE_CA, 2, 1, "right");
	fabric_connect(fabric, fabric_find_port(fabric, 1, 1), fabric_find_port(fabric, 2, 1));
	assign_lids(fabric, 0);

	struct routing routing = must_route(fabric, NULL);
	ck_assert_uint_eq(routing.tables->switch_count, 0);
	tables_release(routing.tables);
	fabric_destroy(fabric);
}

TEST(a_dropped_service_level_is_refused)
{
	struct ring ring = ring_create(0);
	struct port *port = fabric_port(ring.fabric, ring.hosts[0]);
	struct qos_table table = { .sl_to_vl[9] = 3 };
	struct error error;

	port->vls = VLS_4;
	port_set_qos(ring.fabric, port, &table);
	REQUIRE(verify_service_levels(ring.fabric, &error), "%s", error.text);
	port->vls = VLS_2;
	ck_assert(!verify_service_levels(ring.fabric, &error));
	REQUIRE_CONTAINS(error.text, "maps SL 9 to VL3");
	table.sl_to_vl[9] = VL_DROP;
	port_set_qos(ring.fabric, port, &table);
	REQUIRE(verify_service_levels(ring.fabric, &error), "%s", error.text);
	table.sl_to_vl[0] = VL_DROP;
	port_set_qos(ring.fabric, port, &table);
	ck_assert(!verify_service_levels(ring.fabric, &error));
	REQUIRE_CONTAINS(error.text, "VL15");
	tables_release(ring.tables);
	fabric_destroy(ring.fabric);
}

/* The promise, checked the slow and obvious way: walk every pair, then peel off the ports that
 * wait for nothing. `waits` is a matrix of ports. */
static bool walk_every_pair(const struct fabric *fabric, const struct tables *tables, bool *waits)
{
	bool arrive = true;
	struct path path;

	VEC_FOREACH (from, &fabric->ports) {
		uint32_t source = port_index(fabric, from);

		if (!port_is_end(fabric, from))
			continue;
		VEC_FOREACH (to, &fabric->ports) {
			if (!port_is_end(fabric, to) ||
			    (!from->number && port_index(fabric, to) != fabric->manager_port))
				continue;
			for (unsigned lid = to->lid; lid < to->lid + (1u << to->lmc); lid++) {
				bool arrived = tables_walk(fabric, tables, source, lid, &path);

				arrive &= arrived;
				for (unsigned i = 1;
				     arrived && from->number && to->number && i < path.count; i++)
					waits[path.egress[i - 1] * fabric->ports.count +
					      path.egress[i]] = true;
			}
		}
	}
	return arrive;
}

static bool has_cycle(bool *waits, size_t count)
{
	for (bool peeled = true; peeled;) {
		peeled = false;
		for (size_t port = 0; port < count; port++) {
			if (memchr(&waits[port * count], true, count))
				continue;
			for (size_t other = 0; other < count; other++) {
				peeled |= waits[other * count + port];
				waits[other * count + port] = false;
			}
		}
	}
	return memchr(waits, true, count * count);
}

TEST_SEEDS(the_proof_agrees_with_walking_every_pair, 40)
{
	struct random random = { seed };
	struct fabric *fabric = random_graph(&random);
	struct tables *tables = must_route(fabric, "updown").tables;
	bool *waits = NEW_ARRAY(bool, fabric->ports.count * fabric->ports.count);
	struct proof proof;
	struct error error;

	for (uint32_t changes = 1 + random_below(&random, 12); changes; changes--) {
		uint32_t sw = random_below(&random, tables->switch_count);
		uint32_t lid = 1 + random_below(&random, tables->top_lid);
		uint8_t port = 1 + random_below(&random, 3);

		tables_row(tables, sw)[lid] = port;
	}
	verify_routes(fabric, tables, &proof, &error);
	ck_assert_int_eq(proof_all_arrive(&proof), walk_every_pair(fabric, tables, waits));
	ck_assert_int_eq(proof.credit_loop, has_cycle(waits, fabric->ports.count));
	free(waits);
	tables_release(tables);
	fabric_destroy(fabric);
}
