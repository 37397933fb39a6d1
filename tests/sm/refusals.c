/* "Busy" and most refusals pass, so nothing is given up for them. */
#include "tests/sm/devices.h"

#define TENANT "partitions: [{name: default, full: all}, {name: a, pkey: 0x10, full: [h8, h20]}]\n"
#define REFUSES "\"kind\": \"refuses\""

static uint8_t vl_of_sl3(struct rig *rig, const char *name, unsigned in, unsigned out)
{
	return sma_sl_to_vl(sim_node(rig->sim, rig_node(rig, name)), in, out, 3);
}

static void reload(struct rig *rig, const char *yaml, enum command_status expected)
{
	rig_write_config(rig->first, yaml);
	rig_command_expecting(rig->first, expected, "reload", "{'timeout': 100}");
}

TEST_SEEDS(a_switch_port_gets_its_p_keys_once_it_takes_them, 2)
{
	struct rig *rig =
		rig_of_ndr("partitions: [{name: default, full: all}, {name: b, pkey: 0x11}]");

	rig_fault(rig, seed ? "refuse-sets leaf2 on 0x16" : "busy leaf2 100 0x16");
	reload(rig, TENANT, COMMAND_REFUSED);
	ck_assert(status_has(rig, "\"severity\": \"error\""));
	rig_fault(rig, "heal");
	rig_run(rig, 35 * SECONDS);
	ck_assert(rig_can_send(rig, rig_port(rig, "h8"), rig_port(rig, "h20"), 0x8010, 0));
	ck_assert(status_has(rig, "\"problems\": []"));
	rig_destroy(rig);
}

TEST(a_port_that_was_busy_when_it_was_read_comes_up)
{
	struct rig *rig = rig_of_ndr(NULL);

	rig_fault(rig, "unlink h8 1");
	rig_settle(rig);
	rig_fault(rig, "busy leaf2 100 0x15");
	rig_fault(rig, "relink h8 1");
	rig_run(rig, 5 * SECONDS);
	rig_fault(rig, "heal");
	RIG_WITHIN(rig, 10 * SECONDS, port_state(rig, "h8") == SMA_ACTIVE);
	rig_destroy(rig);
}

TEST(counter_abilities_are_asked_for_again_after_a_busy_answer)
{
	struct rig *rig = rig_of_devices("fattree2 4", "quantum-2", "connectx-7", NULL);

	rig_fault(rig, "busy h3 100 0x1");
	rig_start(rig->first);
	rig_run(rig, 100 * SECONDS);
	rig_fault(rig, "heal");
	rig_run(rig, 100 * SECONDS);
	/* Only the wide counter holds so much. */
	rig_fault(rig, "raise h3 1 PortXmitData 50000000000");
	rig_run(rig, 100 * SECONDS);
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "node", "{'name': 'h3'}")),
			 "\"transmit_words\": 5000000");
	rig_destroy(rig);
}

TEST_SEEDS(a_refused_arbitration_table_is_in_place_within_a_minute, 2)
{
	struct rig *rig = rig_of_devices("fattree2 4", "quantum-2", "connectx-7", TWO_CLASSES);
	const char *name = seed ? "leaf1" : "h3";
	uint8_t table[SMP_DATA_BYTES] = { 0 };

	rig_fault(rig, "refuse-vlarb %s on", name);
	rig_start(rig->first);
	rig_run(rig, 600 * SECONDS);
	REQUIRE_SOUND(rig);
	ck_assert(status_has(rig, REFUSES));
	ck_assert_uint_eq(test_log_count("refuses its arbitration table"), 1);
	ck_assert_uint_le(rig_counters(rig)->refused_sets, (seed ? 8 : 2) * 30);
	for (unsigned sl = 0; sl < 16; sl++)
		ck_assert_uint_eq(sma_sl_to_vl(sim_node(rig->sim, rig_node(rig, name)), 0, 1, sl),
				  0);

	rig_fault(rig, "refuse-vlarb %s off", name);
	rig_run(rig, 35 * SECONDS);
	read_block(rig, name, UMAD_SM_ATTR_VL_ARB_TABLE, 1 << 16 | seed, table);
	ck_assert_uint_gt(table[1], 0);
	ck_assert_uint_eq(vl_of_sl3(rig, name, 0, 1), 1);
	ck_assert(!status_has(rig, REFUSES));
	rig_destroy(rig);
}

static void require_weights(void *context, const struct sim_set *set)
{
	const struct rig *rig = context;
	const struct sma_node *node = sim_node(rig->sim, set->node);

	for (unsigned port = 1; port <= node->port_count; port++) {
		const struct sma_table *table = &node->ports[port].vlarb;
		unsigned served = 0;

		for (size_t at = 0; at < table->size; at += 2)
			served |= !!table->bytes[at + 1] << table->bytes[at];
		for (unsigned sl = 0; sl < 16; sl++)
			REQUIRE(served >> sma_sl_to_vl(node, 0, port, sl) & 1,
				"SL %u has no weight", sl);
	}
}

TEST(no_sl_is_without_weight_while_classes_come_and_go)
{
	struct rig *rig = rig_of_ndr("qos: {classes: []}");

	sim_on_set(rig->sim, require_weights, rig);
	reload(rig, TWO_CLASSES, COMMAND_OK);
	ck_assert_uint_eq(vl_of_sl3(rig, "leaf2", 2, 1), 1);
	rig_fault(rig, "refuse-sets leaf2 on 0x17");
	reload(rig, "qos: {classes: []}", COMMAND_REFUSED);
	ck_assert(status_has(rig, "refuses its SL to VL table"));
	rig_fault(rig, "heal");
	rig_run(rig, 35 * SECONDS);
	ck_assert_uint_eq(vl_of_sl3(rig, "leaf2", 2, 1), 0);
	ck_assert(!status_has(rig, REFUSES));
	rig_destroy(rig);
}

TEST(a_switch_that_refuses_a_map_for_every_input_gets_single_ones)
{
	struct rig *rig = rig_of_ndr(NULL);

	/* It has advertised them, and is not read again before the first is written. */
	sim_node(rig->sim, rig_node(rig, "leaf2"))->abilities.optimized_sl_to_vl = false;
	reload(rig, TWO_CLASSES, COMMAND_OK);
	ck_assert_uint_eq(rig_counters(rig)->refused_sets, 1);
	for (unsigned in = 0; in <= 8; in++)
		for (unsigned out = 1; out <= 8; out++)
			ck_assert_uint_eq(vl_of_sl3(rig, "leaf2", in, out), 1);
	rig_destroy(rig);
}

TEST(a_refused_multicast_top_is_tried_again)
{
	struct rig *rig = rig_of_ndr(NULL);
	const struct sma_switch *held = &sim_node(rig->sim, rig_node(rig, "leaf2"))->forwarding;
	uint16_t top = held->mft_top;

	rig_fault(rig, "refuse-sets leaf2 on 0x12");
	sim_node(rig->sim, rig_node(rig, "leaf2"))->forwarding.mft_top = LID_UNICAST_MAX;
	rig_run(rig, 100 * SECONDS);
	ck_assert(status_has(rig, "refuses its MulticastFDBTop"));
	ck_assert_uint_le(rig_counters(rig)->refused_sets, 8);
	rig_fault(rig, "heal");
	rig_run(rig, 45 * SECONDS);
	ck_assert_uint_eq(held->mft_top, top);
	ck_assert(!status_has(rig, REFUSES));
	rig_destroy(rig);
}
