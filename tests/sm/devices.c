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
		"qos: {classes: [{name: a, share: 70%, sl: 3}]}\n"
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
