/* A link's MTU and VLs, and the QoS tables that go with them. */
#include "mad/wire/port_info.h"
#include "tests/sm/devices.h"

struct restarts {
	const struct rig *rig;
	unsigned count;
};

static void count_restart(void *context, const struct sim_set *set)
{
	struct restarts *restarts = context;

	restarts->count += set->header.attribute == UMAD_SM_ATTR_PORT_INFO &&
			   port_info_get(set->request + MAD_DATA_OFFSET, FIELD_STATE) == SMA_DOWN;
}

static void require_link(struct rig *rig, const char *place, uint8_t vls)
{
	uint32_t ends[] = { rig_port(rig, place),
			    fabric_port(rig->fabric, rig_port(rig, place))->peer };

	for (size_t i = 0; i < ARRAY_LENGTH(ends); i++) {
		const struct port *port = fabric_port(rig->fabric, ends[i]);
		const struct sma_node *node = sim_node(rig->sim, port->node);

		ck_assert_uint_eq(sim_port(rig->sim, ends[i])->state, SMA_ACTIVE);
		ck_assert_uint_eq(sim_port(rig->sim, ends[i])->vls, vls);
		ck_assert_uint_eq(sma_sl_to_vl(node, 0, port->number, 3), 1);
		ck_assert_uint_eq(sma_sl_to_vl(node, 0, port->number, 1), 0);
		ck_assert_uint_gt(sim_port(rig->sim, ends[i])->vlarb.size, 0);
	}
}

TEST(an_adapter_whose_vls_change_has_its_link_restarted_once)
{
	struct rig *rig = rig_of_devices("fattree2 4", "quantum-2", "connectx-7",
					 TWO_CLASSES "subnet: {max-vls: 2}");
	struct restarts restarts = { rig };

	sim_on_set(rig->sim, count_restart, &restarts);
	rig_start(rig->first);
	rig_settle(rig);
	REQUIRE_SOUND(rig);
	ck_assert_uint_eq(restarts.count, 8);
	require_link(rig, "h5", VLS_2);
	require_link(rig, "leaf2:3", VLS_2);
	ck_assert_uint_eq(rig_counters(rig)->refused_sets, 0);
	ck_assert_uint_eq(test_log_count("link down"), 0);

	rig_write_config(rig->first, TWO_CLASSES);
	rig_command(rig->first, "reload", NULL);
	rig_settle(rig);
	ck_assert_uint_eq(restarts.count, 8);
	require_link(rig, "h5", VLS_2);
	rig_destroy(rig);
}

TEST_SEEDS(an_armed_link_goes_back_to_init_for_other_vls, 2)
{
	struct rig *rig = rig_of_ndr(TWO_CLASSES);
	const char *place = seed ? "leaf2:5" : "h9";
	uint32_t port = rig_port(rig, place);

	rig_kill(rig->first);
	sim_port(rig->sim, port)->state = SMA_ARMED;
	sim_port(rig->sim, fabric_port(rig->fabric, port)->peer)->state = SMA_ARMED;
	rig_write_config(rig->first, TWO_CLASSES "subnet: {max-vls: 2}");
	sim_clear_counters(rig->sim);
	rig_start(rig->first);
	rig_settle(rig);
	require_link(rig, place, VLS_2);
	require_link(rig, "h8", VLS_4);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

TEST_SEEDS(qos_is_written_again_after_a_link_has_bounced, 2)
{
	struct rig *rig = rig_of_ndr(TWO_CLASSES);
	const char *node = seed ? "leaf2 5" : "h9 1";

	rig_fault(rig, "unlink %s", node);
	rig_fault(rig, "relink %s", node);
	rig_run(rig, 1 * SECONDS);
	require_link(rig, seed ? "leaf2:5" : "h9", seed ? VLS_8 : VLS_4);
	rig_destroy(rig);
}

TEST(the_audit_gets_to_the_map_of_every_input)
{
	struct rig *rig = rig_of_ndr(TWO_CLASSES);
	const struct sma_node *leaf = sim_node(rig->sim, rig_node(rig, "leaf2"));
	struct rig_smp smp = { NULL, rig_lid(rig, "leaf2"), UMAD_METHOD_SET,
			       UMAD_SM_ATTR_SLVL_TABLE, 6 << 8 | 1 };

	ck_assert_int_eq(rig_smp(rig, rig_port(rig, "h1"), smp, (uint8_t[SMP_DATA_BYTES]){ 0 }), 0);
	ck_assert_uint_eq(sma_sl_to_vl(leaf, 6, 1, 3), 0);
	RIG_WITHIN(rig, 1800 * SECONDS, sma_sl_to_vl(leaf, 6, 1, 3) == 1);
	rig_destroy(rig);
}
