#include "base/random.h"
#include "tests/sma/bench.h"

TEST(the_change_flag_is_cleared_by_writing_1)
{
	struct bench *bench = bench_create(SMA_SWITCH, 4);

	bench_get(bench, UMAD_SM_ATTR_SWITCH_INFO, 0);
	mad_set_field(bench->data, 0, IB_SW_STATE_CHANGE_F, 0);
	ck_assert_int_eq(bench_set(bench, UMAD_SM_ATTR_SWITCH_INFO, 0), 0);
	ck_assert_int_eq(bench_field(bench, IB_SW_STATE_CHANGE_F), 1);
	ck_assert_int_eq(bench_set(bench, UMAD_SM_ATTR_SWITCH_INFO, 0), 0);
	ck_assert_int_eq(bench_field(bench, IB_SW_STATE_CHANGE_F), 0);

	bench_set_port(bench, 0, IB_PORT_LID_F, 6);
	sma_link_down(&bench->node, 3);
	clock_advance(&bench->clock, 1);
	ck_assert(bench->node.forwarding.port_state_change);
	ck_assert_int_eq(bench_trap_number(bench), 128);
	ck_assert_int_eq(mad_get_field(bench->trap, MAD_DATA_OFFSET, IB_NOTICE_DATA_LID_F), 6);
	bench_destroy(bench);
}

static int set_switch(struct bench *bench, enum MAD_FIELDS field, uint32_t value)
{
	bench_get(bench, UMAD_SM_ATTR_SWITCH_INFO, 0);
	mad_set_field(bench->data, 0, field, value);
	return bench_set(bench, UMAD_SM_ATTR_SWITCH_INFO, 0);
}

TEST(routes_count_only_up_to_the_top_and_the_capacity)
{
	struct bench *bench = bench_create(SMA_SWITCH, 4);

	bench->node.abilities.lft_cap = 128;
	memset(bench->data, 3, SMP_DATA_BYTES);
	ck_assert_int_eq(bench_set(bench, UMAD_SM_ATTR_LINEAR_FT, 1), 0);
	ck_assert_int_eq(bench_set(bench, UMAD_SM_ATTR_LINEAR_FT, 2), INVALID);
	ck_assert_int_eq(set_switch(bench, IB_SW_LINEAR_FDB_TOP_F, 128), INVALID);
	ck_assert_int_eq(set_switch(bench, IB_SW_LINEAR_FDB_TOP_F, 70), 0);
	ck_assert_int_eq(sma_route(&bench->node, 63), SMA_NO_ROUTE);
	ck_assert_int_eq(sma_route(&bench->node, 70), 3);
	ck_assert_int_eq(sma_route(&bench->node, 71), SMA_NO_ROUTE);
	bench_destroy(bench);
}

TEST(multicast_masks_go_by_position_and_block)
{
	struct bench *bench = bench_create(SMA_SWITCH, 36);

	bench->node.abilities.mft_cap = 64;
	put_be16(bench->data + 2 * 5, 1 << 3);
	ck_assert_int_eq(bench_set(bench, UMAD_SM_ATTR_MCAST_FT, 2u << 28 | 1), 0);
	ck_assert_int_eq(bench_set(bench, UMAD_SM_ATTR_MCAST_FT, 3u << 28), INVALID);
	ck_assert_int_eq(bench_set(bench, UMAD_SM_ATTR_MCAST_FT, 2), INVALID);
	ck_assert(sma_multicasts_to(&bench->node, 0xc025, 35));
	ck_assert(!sma_multicasts_to(&bench->node, 0xc025, 3));
	ck_assert(!sma_multicasts_to(&bench->node, 0xc005, 35));
	ck_assert_int_eq(set_switch(bench, IB_SW_MCAST_FDB_TOP_F, 0xc040), INVALID);
	ck_assert_int_eq(set_switch(bench, IB_SW_MCAST_FDB_TOP_F, 0xbfff), 0);
	ck_assert(!sma_multicasts_to(&bench->node, 0xc025, 35));
	bench_destroy(bench);
}

TEST(pkey_tables_end_at_their_capacity)
{
	struct bench *bench = bench_create(SMA_SWITCH, 4);

	memset(bench->data, 0x11, SMP_DATA_BYTES);
	ck_assert_int_eq(bench_set(bench, UMAD_SM_ATTR_PKEY_TABLE, 0), 0);
	ck_assert_int_eq(get_be16(bench->data + 2 * 7), 0x1111);
	ck_assert_int_eq(get_be16(bench->data + 2 * 8), 0);
	ck_assert_int_eq(bench->events, SMA_EVENT_PKEY);
	ck_assert_int_eq(sma_match_pkey(&bench->node, 0, 0x9111), 0);
	ck_assert_int_eq(sma_match_pkey(&bench->node, 0, 0x1111), -1);
	ck_assert_int_eq(sma_match_pkey(&bench->node, 2, 0x7fff), 0);
	ck_assert_int_eq(bench_get(bench, UMAD_SM_ATTR_PKEY_TABLE, 2 << 16 | 1), INVALID);
	ck_assert_int_eq(bench_get(bench, UMAD_SM_ATTR_PKEY_TABLE, 5 << 16), INVALID);
	bench->node.abilities.enforcement_cap = 0;
	ck_assert_int_eq(bench_get(bench, UMAD_SM_ATTR_PKEY_TABLE, 2 << 16), INVALID);
	ck_assert_int_eq(bench_set_port(bench, 2, IB_PORT_PART_EN_INB_F, 1), 0);
	ck_assert_int_eq(bench_field(bench, IB_PORT_PART_EN_INB_F), 0);
	bench_destroy(bench);
}

TEST(the_first_guid_is_read_only)
{
	struct bench *bench = bench_create(SMA_CA, 1);

	memset(bench->data, 1, SMP_DATA_BYTES);
	ck_assert_int_eq(bench_set(bench, UMAD_SM_ATTR_GUID_INFO, 0), 0);
	ck_assert_uint_eq(get_be64(bench->data), 0x101);
	ck_assert_uint_eq(sma_guid(&bench->node, 1, 7), 0x0101010101010101);
	ck_assert_int_eq(bench_get(bench, UMAD_SM_ATTR_GUID_INFO, 4), INVALID);
	bench_destroy(bench);
}

static int set_map(struct bench *bench, uint32_t modifier, uint8_t two_vls)
{
	memset(bench->data, two_vls, 8);
	return bench_set(bench, UMAD_SM_ATTR_SLVL_TABLE, modifier);
}

TEST(sl_maps_go_by_input_and_output)
{
	struct bench *bench = bench_create(SMA_SWITCH, 4);

	ck_assert_int_eq(set_map(bench, 3 << 16, 0x12), 0);
	ck_assert_int_eq(set_map(bench, 1 << 8 | 4, 0x3f), 0);
	ck_assert_int_eq(sma_sl_to_vl(&bench->node, 1, 4, 0), 3);
	ck_assert_int_eq(sma_sl_to_vl(&bench->node, 1, 4, 15), SMA_VL_DROP);
	ck_assert_int_eq(sma_sl_to_vl(&bench->node, 4, 4, 1), 2);
	ck_assert_int_eq(sma_sl_to_vl(&bench->node, 1, 3, 0), 1);
	ck_assert_int_eq(set_map(bench, 4, 0x08), INVALID);
	ck_assert_int_eq(set_map(bench, 5, 0), INVALID);
	bench->node.abilities.optimized_sl_to_vl = false;
	ck_assert_int_eq(set_map(bench, 1 << 17 | 1, 0), INVALID);
	bench_destroy(bench);
}

TEST(arbitration_blocks_need_capacity_and_several_vls)
{
	struct bench *bench = bench_create(SMA_CA, 1);

	bench->node.abilities.vlarb_low_cap = 40;
	for (unsigned block = 0; block <= 5; block++)
		ck_assert_int_eq(bench_set(bench, UMAD_SM_ATTR_VL_ARB_TABLE, block << 16),
				 block >= 1 && block <= 3 ? 0 : INVALID);
	bench->node.abilities.vl_cap = VLS_1;
	ck_assert_int_eq(bench_get(bench, UMAD_SM_ATTR_VL_ARB_TABLE, 1 << 16), UNSUPPORTED);
	bench_destroy(bench);
}

static int congestion(struct bench *bench, uint8_t method, uint16_t attribute, uint32_t modifier)
{
	return bench_ask(bench,
			 (struct mad_header){ UMAD_CLASS_CONG_MGMT, 2, method,
					      .attribute = attribute, .modifier = modifier });
}

TEST(a_switch_takes_the_congestion_fields_that_the_control_map_names)
{
	struct bench *bench = bench_create(SMA_SWITCH, 4);
	uint16_t setting = IB_CC_ATTR_SWITCH_CONGESTION_SETTING;

	memset(bench->data, 0x70, sizeof(bench->data));
	put_be32(bench->data, 1 << 2);
	ck_assert_int_eq(congestion(bench, UMAD_METHOD_SET, setting, 0), 0);
	ck_assert_int_eq(bench_field(bench, IB_CC_SWITCH_CONGESTION_SETTING_THRESHOLD_F), 7);
	ck_assert_int_eq(bench_field(bench, IB_CC_SWITCH_CONGESTION_SETTING_MARKING_RATE_F), 0);
	bench->node.abilities.congestion = SMA_CC_REFUSED;
	ck_assert_int_eq(congestion(bench, UMAD_METHOD_GET, setting, 0), UNSUPPORTED);
	bench->node.abilities.congestion = SMA_CC_SILENT;
	ck_assert_int_eq(congestion(bench, UMAD_METHOD_GET, setting, 0), SILENCE);
	bench_destroy(bench);
}

TEST(reading_the_congestion_log_empties_it)
{
	struct bench *bench = bench_create(SMA_SWITCH, 12);
	const uint8_t *port_map_end = bench->data + 7, *entry = bench->data + 8;

	sma_log_congestion(&bench->node, 9, 4, 5, 2);
	ck_assert_int_eq(congestion(bench, UMAD_METHOD_GET, IB_CC_ATTR_CONGESTION_LOG, 0), 0);
	ck_assert_int_eq(port_map_end[-1], 1 << 1);
	ck_assert_mem_eq(entry, "\0\4\0\5\x20", 5);
	ck_assert_int_eq(congestion(bench, UMAD_METHOD_GET, IB_CC_ATTR_CONGESTION_LOG, 0), 0);
	ck_assert_int_eq(port_map_end[-1] | entry[1], 0);
	bench_destroy(bench);
}

TEST(an_adapter_bounds_its_congestion_table_and_guards_its_key)
{
	struct bench *bench = bench_create(SMA_CA, 1);
	uint16_t table = IB_CC_ATTR_CONGESTION_CONTROL_TABLE;

	put_be16(bench->data, 128);
	ck_assert_int_eq(congestion(bench, UMAD_METHOD_SET, table, 1), INVALID);
	put_be16(bench->data, 127);
	put_be16(bench->data + 4, 0x4123);
	ck_assert_int_eq(congestion(bench, UMAD_METHOD_SET, table, 2), INVALID);
	ck_assert_int_eq(congestion(bench, UMAD_METHOD_SET, table, 1), 0);
	ck_assert_int_eq(
		congestion(bench, UMAD_METHOD_SET, IB_CC_ATTR_SWITCH_CONGESTION_SETTING, 0),
		UNSUPPORTED);

	memset(bench->data, 0, sizeof(bench->data));
	put_be64(bench->data, 77);
	ck_assert_int_eq(congestion(bench, UMAD_METHOD_SET, IB_CC_ATTR_CONGESTION_KEY_INFO, 0), 0);
	ck_assert_int_eq(congestion(bench, UMAD_METHOD_SET, table, 1), SILENCE);
	ck_assert_int_eq(congestion(bench, UMAD_METHOD_GET, table, 1), 0);
	ck_assert_int_eq(get_be16(bench->data + 4), 0x4123);
	bench_destroy(bench);
}

static int counters(struct bench *bench, uint8_t method, uint16_t attribute, uint8_t port,
		    uint16_t selected)
{
	memset(bench->data, 0, sizeof(bench->data));
	bench->data[1] = port;
	put_be16(bench->data + 2, selected);
	return bench_ask(bench, (struct mad_header){ UMAD_CLASS_PERF_MGMT, 1, method,
						     .attribute = attribute });
}

TEST(counters_stop_at_their_width_and_clear_by_selection)
{
	struct bench *bench = bench_create(SMA_SWITCH, 4);

	sma_count(&bench->node.ports[2], SMA_SYMBOL_ERRORS, 70000);
	sma_count(&bench->node.ports[2], SMA_INTEGRITY_ERRORS, 3);
	sma_count(&bench->node.ports[3], SMA_INTEGRITY_ERRORS, 4);
	sma_count(&bench->node.ports[2], SMA_RCV_DATA, UINT64_C(1) << 40);
	ck_assert_int_eq(counters(bench, UMAD_METHOD_GET, IB_GSI_PORT_COUNTERS, 0xff, 0), 0);
	ck_assert_uint_eq(bench_field(bench, IB_PC_ERR_SYM_F), 0xffff);
	ck_assert_uint_eq(bench_field(bench, IB_PC_ERR_LOCALINTEG_F), 7);
	ck_assert_uint_eq(bench_field(bench, IB_PC_RCV_BYTES_F), UINT32_MAX);
	ck_assert_int_eq(counters(bench, UMAD_METHOD_SET, IB_GSI_PORT_COUNTERS, 2, 1), 0);
	ck_assert_uint_eq(bench_field(bench, IB_PC_ERR_SYM_F), 0);
	ck_assert_uint_eq(bench_field(bench, IB_PC_ERR_LOCALINTEG_F), 3);
	ck_assert_int_eq(counters(bench, UMAD_METHOD_GET, IB_GSI_PORT_COUNTERS_EXT, 2, 0), 0);
	ck_assert_uint_eq(mad_get_field64(bench->data, 0, IB_PC_EXT_RCV_BYTES_F), UINT64_C(1)
											  << 40);
	ck_assert_int_eq(counters(bench, UMAD_METHOD_GET, IB_GSI_PORT_COUNTERS, 5, 0), INVALID);
	bench_destroy(bench);
}

/* Under the sanitizers this also shows that no modifier leads outside a table. */
TEST_SEEDS(rubbish_leaves_a_node_answering, 4)
{
	static const uint8_t classes[] = { UMAD_CLASS_SUBN_LID_ROUTED, UMAD_CLASS_PERF_MGMT,
					   UMAD_CLASS_CONG_MGMT };
	struct bench *bench = bench_create(seed % 2 ? SMA_SWITCH : SMA_CA, seed < 2 ? 2 : 254);
	struct random random = { seed };

	for (int i = 0; i < 20000; i++) {
		uint8_t class = classes[random_below(&random, ARRAY_LENGTH(classes))];

		for (size_t at = 0; at < sizeof(bench->data); at += sizeof(uint64_t))
			put_be64(bench->data + at, random_next(&random));
		bench->key = sma_end_port(&bench->node, 1)->m_key;
		bench_ask(bench, (struct mad_header){ class, class == UMAD_CLASS_CONG_MGMT ? 2 : 1,
						      1 + random_below(&random, 2),
						      .attribute = 0x10 + random_below(&random, 14),
						      .modifier = random_next(&random) &
								  (i % 2 ? 0x30303 : UINT32_MAX) });
	}
	bench->key = sma_end_port(&bench->node, 1)->m_key;
	ck_assert_int_eq(bench_get(bench, UMAD_SM_ATTR_NODE_INFO, 0), 0);
	ck_assert_uint_eq(mad_get_field64(bench->data, 0, IB_NODE_GUID_F), 0x100);
	bench_destroy(bench);
}
