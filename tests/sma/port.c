#include "tests/sma/bench.h"

#define ASKS_EXTENDED 0x80000000u

TEST(wrong_versions_methods_and_attributes_get_their_status)
{
	struct bench *bench = bench_create(SMA_CA, 1);
	struct mad_header header = { UMAD_CLASS_SUBN_LID_ROUTED, 2, UMAD_METHOD_GET,
				     .attribute = UMAD_SM_ATTR_NODE_INFO };

	ck_assert_int_eq(bench_ask(bench, header), 0x4);
	header.class_version = 1;
	header.method = UMAD_METHOD_SEND;
	ck_assert_int_eq(bench_ask(bench, header), 0x8);
	ck_assert_int_eq(bench_set(bench, UMAD_SM_ATTR_NODE_INFO, 0), UNSUPPORTED);
	ck_assert_int_eq(bench_set(bench, UMAD_SM_ATTR_NODE_DESC, 0), UNSUPPORTED);
	ck_assert_int_eq(bench_get(bench, UMAD_SM_ATTR_SWITCH_INFO, 0), UNSUPPORTED);
	ck_assert_int_eq(bench_get(bench, UMAD_SM_ATTR_LINEAR_FT, 0), UNSUPPORTED);
	ck_assert_int_eq(bench_get(bench, UMAD_SM_ATTR_PORT_INFO, 2), INVALID);
	ck_assert_int_eq(bench_get(bench, UMAD_SM_ATTR_SM_INFO, 0), NOT_MINE);
	bench_destroy(bench);
}

TEST(node_info_speaks_of_the_arrival_port)
{
	struct bench *bench = bench_create(SMA_ROUTER, 2);

	bench->arrival_port = 2;
	ck_assert_int_eq(bench_get(bench, UMAD_SM_ATTR_NODE_INFO, 0), 0);
	ck_assert_int_eq(bench_field(bench, IB_NODE_TYPE_F), IB_NODE_ROUTER);
	ck_assert_int_eq(bench_field(bench, IB_NODE_LOCAL_PORT_F), 2);
	ck_assert_int_eq(bench_field(bench, IB_NODE_PARTITION_CAP_F), 128);
	ck_assert_uint_eq(mad_get_field64(bench->data, 0, IB_NODE_PORT_GUID_F), 0x102);
	bench_destroy(bench);
}

TEST(invalid_fields_are_refused)
{
	static const struct {
		enum MAD_FIELDS field;
		uint32_t value;
	} cases[] = {
		{ IB_PORT_STATE_F, SMA_INIT },
		{ IB_PORT_STATE_F, SMA_ACTIVE },
		{ IB_PORT_STATE_F, 5 },
		{ IB_PORT_PHYS_STATE_F, SMA_LINK_UP },
		{ IB_PORT_NEIGHBOR_MTU_F, 0 },
		{ IB_PORT_NEIGHBOR_MTU_F, 6 },
		{ IB_PORT_LID_F, 0 },
		{ IB_PORT_LID_F, 0xc000 },
		{ IB_PORT_SMLID_F, 0 },
		{ IB_PORT_SMLID_F, 0xffff },
		{ IB_PORT_OPER_VLS_F, VLS_15 },
		{ IB_PORT_LINK_WIDTH_ENABLED_F, 8 },
		{ IB_PORT_LINK_DOWN_DEF_F, 3 },
		{ IB_PORT_LINK_SPEED_ENABLED_F, 8 },
		{ IB_PORT_LINK_SPEED_EXT_ENABLED_F, 8 },
	};
	struct bench *bench = bench_create(SMA_CA, 1);

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		REQUIRE(bench_set_port(bench, 1, cases[i].field, cases[i].value) == INVALID,
			"%s took %u", mad_field_name(cases[i].field), cases[i].value);
	ck_assert_int_eq(bench->node.ports[1].state, SMA_INIT);
	bench_destroy(bench);
}

TEST(a_refused_set_keeps_its_valid_fields)
{
	struct bench *bench = bench_create(SMA_CA, 1);

	ck_assert_int_eq(bench_set_port(bench, 1, IB_PORT_NEIGHBOR_MTU_F, 0), INVALID);
	ck_assert_int_eq(sma_end_port(&bench->node, 1)->sm_lid, SM_LID);
	bench_destroy(bench);
}

TEST(zero_changes_nothing)
{
	static const enum MAD_FIELDS fields[] = {
		IB_PORT_LINK_WIDTH_ENABLED_F, IB_PORT_LINK_SPEED_ENABLED_F,	IB_PORT_OPER_VLS_F,
		IB_PORT_LINK_DOWN_DEF_F,      IB_PORT_LINK_SPEED_EXT_ENABLED_F,
	};
	struct bench *bench = bench_create(SMA_CA, 1);

	for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
		ck_assert_int_eq(bench_set_port(bench, 1, fields[i], 1), 0);
		ck_assert_int_eq(bench_set_port(bench, 1, fields[i], 0), 0);
		ck_assert_int_eq(bench_field(bench, fields[i]), 1);
	}
	bench_destroy(bench);
}

TEST(ports_go_init_armed_active_and_wait_for_their_peer)
{
	struct bench *bench = bench_create(SMA_SWITCH, 4);

	ck_assert_int_eq(bench_set_port(bench, 2, IB_PORT_STATE_F, SMA_ARMED), 0);
	ck_assert_int_eq(bench_set_port(bench, 2, IB_PORT_STATE_F, SMA_ARMED), INVALID);
	ck_assert_int_eq(bench_set_port(bench, 2, IB_PORT_STATE_F, SMA_ACTIVE), INVALID);
	bench->peer_state = SMA_ARMED;
	ck_assert_int_eq(bench_set_port(bench, 2, IB_PORT_STATE_F, SMA_ACTIVE), 0);
	ck_assert_int_eq(bench_set_port(bench, 2, IB_PORT_STATE_F, SMA_ACTIVE), INVALID);
	ck_assert_int_eq(bench_field(bench, IB_PORT_STATE_F), SMA_ACTIVE);

	bench_edit_port(bench, 3);
	mad_set_field(bench->data, 0, IB_PORT_STATE_F, SMA_ARMED);
	mad_set_field(bench->data, 0, IB_PORT_PHYS_STATE_F, SMA_POLLING);
	ck_assert_int_eq(bench_set(bench, UMAD_SM_ATTR_PORT_INFO, 3), INVALID);

	ck_assert_int_eq(bench_set_port(bench, 2, IB_PORT_PHYS_STATE_F, SMA_DISABLED), 0);
	ck_assert_int_eq(bench_field(bench, IB_PORT_STATE_F), SMA_DOWN);
	ck_assert_int_eq(bench->link_resets, 1);
	bench_destroy(bench);
}

TEST(an_adapter_applies_a_set_only_to_the_arrival_port)
{
	struct bench *bench = bench_create(SMA_CA, 2);

	ck_assert_int_eq(bench_set_port(bench, 2, IB_PORT_LID_F, 7), 0);
	ck_assert_int_eq(bench_field(bench, IB_PORT_LID_F), 0);
	ck_assert_int_eq(bench_set_port(bench, 0, IB_PORT_LID_F, 7), 0);
	ck_assert_int_eq(sma_end_port(&bench->node, 1)->lid, 7);
	ck_assert_int_eq(bench->events, SMA_EVENT_LID | SMA_EVENT_SM);
	bench_destroy(bench);
}

TEST(base_port_0_has_no_link_and_no_lmc)
{
	struct bench *bench = bench_create(SMA_SWITCH, 4);

	ck_assert_int_eq(bench_set_port(bench, 0, IB_PORT_LMC_F, 2), 0);
	ck_assert_int_eq(bench_set_port(bench, 0, IB_PORT_STATE_F, SMA_ARMED), 0);
	bench->node.abilities.enhanced_port0 = false;
	bench_power_on(bench);
	ck_assert_int_eq(bench_set_port(bench, 0, IB_PORT_NEIGHBOR_MTU_F, 0), 0);
	ck_assert_int_eq(bench_set_port(bench, 0, IB_PORT_LMC_F, 2), INVALID);
	ck_assert_int_eq(bench_set_port(bench, 0, IB_PORT_STATE_F, SMA_ARMED), INVALID);
	bench_destroy(bench);
}

TEST(reregistration_needs_its_capability_and_is_only_echoed)
{
	struct bench *bench = bench_create(SMA_CA, 1);

	ck_assert_int_eq(bench_set_port(bench, 1, IB_PORT_CLIENT_REREG_F, 1), 0);
	ck_assert(bench->events & SMA_EVENT_REREGISTER);
	ck_assert_int_eq(bench_field(bench, IB_PORT_CLIENT_REREG_F), 1);
	bench_get(bench, UMAD_SM_ATTR_PORT_INFO, 1);
	ck_assert_int_eq(bench_field(bench, IB_PORT_CLIENT_REREG_F), 0);

	bench->node.abilities.capabilities &= ~CAP_CLIENT_REREGISTER;
	bench->events = 0;
	ck_assert_int_eq(bench_set_port(bench, 1, IB_PORT_CLIENT_REREG_F, 1), 0);
	ck_assert_int_eq(bench->events, 0);
	bench_destroy(bench);
}

TEST_SEEDS(every_speed_reads_back, SPEED_XDR)
{
	struct link_rate rate = { 4, SPEED_SDR + seed };
	struct bench *bench = bench_create(SMA_SWITCH, 1);
	bool extended = rate.speed >= SPEED_FDR;
	uint8_t port0[SMP_DATA_BYTES];

	bench->node.ports[0].best_rate = bench->node.ports[1].best_rate = rate;
	bench->node.abilities.hides_extended_speeds = true;
	bench_power_on(bench);
	bench_get(bench, UMAD_SM_ATTR_PORT_INFO, 0);
	memcpy(port0, bench->data, sizeof(port0));

	bench_get(bench, UMAD_SM_ATTR_PORT_INFO, 1);
	ck_assert_int_eq(bench_field(bench, IB_PORT_CAPMASK_F), 0);
	ck_assert_int_eq(port_info_active_rate(bench->data, port0).speed,
			 MIN(rate.speed, SPEED_QDR));
	ck_assert_int_eq(bench_get(bench, UMAD_SM_ATTR_PORT_INFO, ASKS_EXTENDED | 1),
			 extended ? 0 : INVALID);
	if (extended) {
		ck_assert_int_eq(port_info_active_rate(bench->data, port0).speed, rate.speed);
		ck_assert_int_eq(port_info_best_rate(bench->data, port0).speed, rate.speed);
		ck_assert_int_eq(port_info_active_rate(bench->data, port0).lanes, 4);
	}
	bench_destroy(bench);
}

static struct bench *keyed_bench(unsigned protection, unsigned lease)
{
	struct bench *bench = bench_create(SMA_CA, 1);

	bench_edit_port(bench, 1);
	mad_set_field64(bench->data, 0, IB_PORT_MKEY_F, 0x5ec2e7);
	mad_set_field(bench->data, 0, IB_PORT_MKEY_PROT_BITS_F, protection);
	mad_set_field(bench->data, 0, IB_PORT_MKEY_LEASE_F, lease);
	ck_assert_int_eq(bench_set(bench, UMAD_SM_ATTR_PORT_INFO, 1), 0);
	return bench;
}

TEST_SEEDS(a_wrong_m_key_is_met_by_the_protection_level, 4)
{
	struct bench *bench = keyed_bench(seed, 0);

	ck_assert_int_eq(bench_get(bench, UMAD_SM_ATTR_PORT_INFO, 1), seed < 2 ? 0 : SILENCE);
	if (seed < 2)
		ck_assert_uint_eq(get_be64(bench->data), seed ? 0 : 0x5ec2e7);
	ck_assert_int_eq(bench_set(bench, UMAD_SM_ATTR_PKEY_TABLE, 0), SILENCE);
	clock_advance(&bench->clock, 1);
	ck_assert_int_eq(bench_trap_number(bench), 256);

	bench->key = 0x5ec2e7;
	ck_assert_int_eq(bench_get(bench, UMAD_SM_ATTR_PORT_INFO, 1), 0);
	ck_assert_int_eq(bench_field(bench, IB_PORT_MKEY_VIOL_F), seed < 2 ? 1 : 2);
	bench_destroy(bench);
}

TEST(the_lease_runs_from_a_violation_until_the_right_key)
{
	struct bench *bench = keyed_bench(2, 10);

	clock_advance(&bench->clock, 60 * SECONDS);
	ck_assert_int_eq(bench_get(bench, UMAD_SM_ATTR_NODE_INFO, 0), SILENCE);
	clock_advance(&bench->clock, 9 * SECONDS);
	bench->key = 0x5ec2e7;
	ck_assert_int_eq(bench_get(bench, UMAD_SM_ATTR_NODE_INFO, 0), 0);
	bench->key = 0;
	clock_advance(&bench->clock, 9 * SECONDS);
	ck_assert_int_eq(bench_get(bench, UMAD_SM_ATTR_NODE_INFO, 0), SILENCE);
	clock_advance(&bench->clock, 10 * SECONDS);
	ck_assert_int_eq(bench_get(bench, UMAD_SM_ATTR_PORT_INFO, 1), 0);
	ck_assert_uint_eq(get_be64(bench->data), 0x5ec2e7);
	bench_destroy(bench);
}

TEST(a_trap_repeats_until_it_is_repressed_with_the_key)
{
	struct bench *bench = keyed_bench(0, 0);

	sma_set_capabilities(&bench->node, 1, CAP_IS_SM, 0);
	clock_advance(&bench->clock, 250 * MILLISECONDS);
	ck_assert_int_eq(bench->traps, 3);
	ck_assert_int_eq(bench_trap_number(bench), 144);
	ck_assert(mad_get_field(bench->trap, MAD_DATA_OFFSET, IB_NOTICE_DATA_144_CAPMASK_F) &
		  CAP_IS_SM);

	struct mad_header repress = mad_header_read(bench->trap);
	repress.method = UMAD_METHOD_TRAP_REPRESS;
	ck_assert_int_eq(bench_ask(bench, repress), SILENCE);
	clock_advance(&bench->clock, 1);
	ck_assert_int_eq(bench_trap_number(bench), 256);

	bench->key = 0x5ec2e7;
	bench_ask(bench, repress);
	repress.tid = mad_header_read(bench->trap).tid;
	bench_ask(bench, repress);
	bench->traps = 0;
	clock_advance(&bench->clock, 10 * SECONDS);
	ck_assert_int_eq(bench->traps, 0);
	bench_destroy(bench);
}
