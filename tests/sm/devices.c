/* What real devices ask of PortInfo. */
#include "tests/sm/devices.h"

#include <inttypes.h>

struct rig *rig_of_devices(const char *topology, const char *switches, const char *hosts,
			   const char *yaml)
{
	struct rig *rig = rig_create(topology, 0);

	VEC_FOREACH (node, &rig->fabric->nodes)
		rig_fault(rig, "profile %#" PRIx64 " %s", node->guid,
			  node->type == NODE_SWITCH ? switches : hosts);
	rig_run(rig, SECONDS);
	rig_write_config(rig_add_manager(rig, NULL), yaml ? yaml : "version: 1");
	return rig;
}

struct rig *rig_of_ndr(const char *yaml)
{
	struct rig *rig = rig_of_devices("fattree2 8", "quantum-2", "connectx-7", yaml);

	rig_start(rig->first);
	rig_wait_up(rig->first);
	return rig;
}

uint8_t port_state(struct rig *rig, const char *place)
{
	return sim_port(rig->sim, rig_port(rig, place))->state;
}

void read_block(struct rig *rig, const char *node, uint16_t attribute, uint32_t modifier,
		uint8_t data[SMP_DATA_BYTES])
{
	ck_assert_int_eq(
		rig_smp(rig, rig_port(rig, "h1"),
			(struct rig_smp){ NULL, rig_lid(rig, node), 0, attribute, modifier }, data),
		0);
}

bool status_has(struct rig *rig, const char *part)
{
	return strstr(rig_text(rig, rig_command(rig->first, "status", NULL)), part);
}

TEST_SEEDS(every_pair_of_profiles_comes_up_with_no_set_refused, 9)
{
	static const char *const switches[] = { "quantum-2", "quantum-2-managed", "switch-ib-2" };
	static const char *const hosts[] = { "connectx-7", "connectx-3", "aggregation-node" };
	struct rig *rig = rig_of_devices(
		"fattree2 4", switches[seed / 3], hosts[seed % 3],
		TWO_CLASSES
		"partitions: [{name: default, full: all}, {name: p, pkey: 0x10, full: all-hosts}]");

	rig_start(rig->first);
	rig_settle(rig);
	REQUIRE_SOUND(rig);
	ck_assert_uint_eq(rig_counters(rig)->refused_sets, 0);
	ck_assert_uint_eq(test_log_count("does not keep"), 0);
	sim_clear_counters(rig->sim);
	rig_run(rig, 200 * SECONDS);
	ck_assert_uint_eq(rig_counters(rig)->sets, 0);
	rig_destroy(rig);
}

TEST(a_dumps_ids_pick_the_profiles)
{
	struct rig *rig =
		rig_create("vendid=0x2c9\ndevid=0xd2f2\n"
			   "Switch 8 \"S-0000000000000010\" # \"a\" base port 0 lid 0 lmc 0\n"
			   "[1] \"S-0000000000000020\"[1]\n\n"
			   "vendid=0x2c9\ndevid=0xd2f2\n"
			   "Switch 8 \"S-0000000000000020\" # \"b\" enhanced port 0 lid 0 lmc 0\n"
			   "[1] \"S-0000000000000010\"[1]\n",
			   0);

	ck_assert_uint_eq(sim_node(rig->sim, rig_node(rig, "a"))->abilities.mft_cap, 8192);
	ck_assert_uint_eq(sim_node(rig->sim, rig_node(rig, "b"))->abilities.mft_cap, 10240);
	rig_destroy(rig);
}

TEST(what_an_earlier_manager_left_in_port_info_is_written)
{
	struct rig *rig = rig_of_ndr(NULL);
	uint32_t ports[] = { rig_port(rig, "h9"), rig_port(rig, "leaf2:2") };

	rig_kill(rig->first);
	sim_end_port(rig->sim, ports[0])->sm_sl = sim_end_port(rig->sim, ports[1])->sm_sl = 5;
	for (size_t i = 0; i < ARRAY_LENGTH(ports); i++) {
		struct sma_port *port = sim_port(rig->sim, ports[i]);

		port->error_thresholds = 0xf0;
		port->down_default = SMA_SLEEP;
		port->trap_suppression = 0;
	}
	rig_start(rig->first);
	rig_wait_up(rig->first);
	for (size_t i = 0; i < ARRAY_LENGTH(ports); i++) {
		const struct sma_port *port = sim_port(rig->sim, ports[i]);

		ck_assert_uint_eq(sim_end_port(rig->sim, ports[i])->sm_sl, 0);
		ck_assert_uint_eq(port->error_thresholds, 0x88);
		ck_assert_uint_eq(port->down_default, SMA_POLLING);
		ck_assert_uint_eq(port->trap_suppression, 0x20);
		ck_assert_uint_eq(port->state, SMA_ACTIVE);
	}
	rig_destroy(rig);
}

TEST(a_switch_with_only_the_congestion_log_has_that_read)
{
	struct rig *rig = rig_of_devices("fattree2 4", "switch-ib-2", "connectx-3",
					 "congestion: {enabled: true}");

	rig_start(rig->first);
	rig_settle(rig);
	for (int round = 0; round < 2; round++) {
		rig_fault(rig, "congested leaf1 3 %u %u 0", rig_lid(rig, "h2"), rig_lid(rig, "h5"));
		ck_assert_uint_eq(
			json_array_size(json_object_get(
				rig_command(rig->first, "congestion log", NULL), "hot_ports")),
			1);
	}
	rig_destroy(rig);
}

TEST_SEEDS(the_vendors_switches_get_priority_from_a_full_low_table, 2)
{
	struct rig *rig = rig_of_ndr(
		seed ? TWO_CLASSES
		     : "qos: {classes: [{name: a, share: 70%, sl: 3}, {name: p, priority: true}]}");
	uint8_t low[SMP_DATA_BYTES] = { 0 }, high[SMP_DATA_BYTES] = { 0 };
	double weights[4] = { 0 };

	read_block(rig, "leaf2", UMAD_SM_ATTR_VL_ARB_TABLE, 1 << 16 | 1, low);
	read_block(rig, "leaf2", UMAD_SM_ATTR_VL_ARB_TABLE, 3 << 16 | 1, high);
	for (size_t at = 0; at < 16; at += 2) {
		ck_assert_uint_gt(low[at + 1], 0);
		weights[low[at]] += low[at + 1];
		ck_assert(high[at] == 3 && !high[at + 1]);
	}
	ck_assert_double_eq_tol(weights[1] / (weights[0] + weights[1]), 0.7, 0.02);
	ck_assert(seed || weights[2] > weights[0] + weights[1]);
	FOR_EACH_JSON (group, json_object_get(rig_command(rig->first, "qos", NULL), "ports")) {
		bool is_host = !strcmp(json_get_text(group, "kind"), "host");
		double share = json_get_number(json_array_get(json_object_get(group, "classes"), 2),
					       "real_share");

		ck_assert(json_get_flag(group, "strict_priority") == is_host);
		ck_assert(seed || (is_host ? share > 99 : share > 50 && share < 95));
	}
	rig_destroy(rig);
}

TEST(a_standby_at_rest_asks_no_more_than_its_master)
{
	struct rig *rig = rig_of_ndr(NULL);
	struct rig_manager *standby = rig_add_manager(rig, "h31");

	rig_start(standby);
	rig_run(rig, 60 * SECONDS);

	uint64_t by_master = mad_engine_counters(rig->manager->engine)->smps_sent,
		 by_standby = mad_engine_counters(standby->manager->engine)->smps_sent;
	rig_run(rig, 600 * SECONDS);
	by_master = mad_engine_counters(rig->manager->engine)->smps_sent - by_master;
	by_standby = mad_engine_counters(standby->manager->engine)->smps_sent - by_standby;
	/* Besides one poll of the master each second. */
	ck_assert_uint_le(by_standby - 600, by_master);
	rig_destroy(rig);
}
