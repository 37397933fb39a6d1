/* Bringing virtual ports up, and what becomes of those that cannot be. */
#include "tests/storm/shortcuts.h"
#include "tests/virtual/functions.h"

#include <inttypes.h>

static bool is_virtualized(struct rig *rig, const char *host)
{
	const struct sma_virtualization *own =
		sim_end_port(rig->sim, rig_port(rig, host))->virtualization;

	return own && own->on;
}

static void require_hosts_work(struct rig *rig)
{
	REQUIRE(can_send(rig, "h5", "h0", 0x7fff) && can_send(rig, "h0", "h5", 0xffff),
		"h5 is out of service");
	REQUIRE_SOUND(rig);
}

static const char *const variants[] = { "revision 0",	 "needs-armed 1",     "own-lids 1",
					"stays-on 1",	 "stays-active 1",    "resets-pkeys 1",
					"own-table-0 1", "hidden-while-off 1" };

TEST_SEEDS(a_function_gets_what_was_granted_before_it_came, ARRAY_LENGTH(variants))
{
	struct rig *rig = virtual_rig("fattree2 6", TENANTS, seed);

	rig_fault(rig, "vport-variant h5 %s", variants[seed]);
	rig_start(rig->first);
	rig_wait_up(rig->first);
	REQUIRE_STANDING(rig, "h5", 0, "Active 7fff");
	give(rig, "h5", 1, VF(1));
	rig_run(rig, 1500 * MILLISECONDS);
	REQUIRE_STANDING(rig, "h5", 1, "Active 7fff 8010");
	REQUIRE_PKEYS(rig, "h5", "7fff");
	ck_assert_str_eq(guard_of(rig, "h5"), "8010 7fff");

	ib_path_rec_t asked = path_request(rig, "h9", "h5", 0x8010);
	REQUIRE_STATUS(ask_path(rig, "h9", &asked, MASK_IPOIB_PATH), NO_RECORDS);
	gid_write(&asked.dgid, (struct gid){ LINK_LOCAL_PREFIX, VF(1) });

	const ib_path_rec_t *path = record_at(ask_path(rig, "h9", &asked, MASK_IPOIB_PATH), 0);
	const struct sma_node *h5 = sim_node(rig->sim, rig_node(rig, "h5"));
	ck_assert_uint_eq(ib_path_rec_hop_limit(path), 2);
	ck_assert_uint_eq(be16toh(path->dlid), sma_vport_lid(h5, 1, 1));
	ck_assert_uint_eq(be16toh(path->dlid) != rig_lid(rig, "h5"), h5->variants.own_lids);

	struct guest *guest = guest_start(rig, "h5", 1), *h9 = guest_start(rig, "h9", 0);
	REQUIRE(guest_reaches(h9, guest, 0x8010, 0) && guest_reaches(guest, h9, 0x8010, 0),
		"the tenant is cut in two");
	REQUIRE(!can_send(rig, "h9", "h5", 0x8010), "the host is in its tenant's partition");
	guest_stop(guest);
	guest_stop(h9);

	/* The last tenant leaves nothing behind, and everything comes back after a flap. */
	give(rig, "h5", 1, VF(3));
	rig_settle(rig);
	REQUIRE_STANDING(rig, "h5", 1, "Active 7fff 8020");
	ck_assert_str_eq(guard_of(rig, "h5"), "8020 7fff");
	rig_fault(rig, "flap h5 1 1");
	rig_settle(rig);
	REQUIRE_STANDING(rig, "h5", 1, "Active 7fff 8020");
	rig_fault(rig, "vport h5 1 none");
	rig_settle(rig);
	ck_assert_str_eq(guard_of(rig, "h5"), "7fff");
	require_hosts_work(rig);
	REQUIRE(!strstr(cluster_status(rig), "virtual"), "%s", cluster_status(rig));
	rig_destroy(rig);
}

static void count_virtual_sets(void *count, const struct sim_set *set)
{
	*(unsigned *)count += set->header.attribute >= VENDOR_VIRTUALIZATION_INFO;
}

TEST(while_it_is_off_nothing_is_written_and_waiting_ports_are_named)
{
	struct rig *rig = virtual_up(TENANTS);
	unsigned sets = 0;

	rig_kill(rig->first);
	give(rig, "h5", 1, VF(1));
	rig_write_config(rig->first, "version: 1\n");
	sim_on_set(rig->sim, count_virtual_sets, &sets);
	rig_start(rig->first);
	rig_settle(rig);
	REQUIRE_CONTAINS(cluster_status(rig), "has virtualization left on: vport 1 waits in Init");
	ck_assert_uint_eq(test_log_count("has virtualization left on"), 1);
	ck_assert_uint_eq(sets, 0);

	cluster_reload(rig, "virtual-ports: {switch-off: true}\n", NULL);
	rig_settle(rig);
	REQUIRE(!is_virtualized(rig, "h5") && !is_virtualized(rig, "h17"), "it is still on");
	REQUIRE(!strstr(cluster_status(rig), "virtualization"), "it is still named");
	cluster_reload(rig, TENANTS, NULL);
	rig_settle(rig);
	REQUIRE_STANDING(rig, "h5", 1, "Active 7fff 8010");
	REQUIRE_CONTAINS(
		cluster_refuse_reload(rig, "virtual-ports: {enabled: true, switch-off: true}\n"),
		"contradict");
	rig_destroy(rig);
}

static const struct {
	const char *faults[2], *complaint;
	bool is_written;
} bad_adapters[] = {
	{ { "vport-variant h5 revision 1" }, "it has revision 1, not 0" },
	{ { "vport-variant h5 ignores-index 1" }, "contradicts itself" },
	{ { "silent h5 on 0xffb0" }, "does not answer a Get of attribute 0xffb0" },
	{ { "vport-variant h5 ignores-index 1", "vport-variant h5 hidden-while-off 1" },
	  "put back to no virtualization: every index shows",
	  true },
	{ { "vport-variant h5 wrong-states 1" },
	  "put back to no virtualization: vport 0 has",
	  true },
	{ { "vport-variant h5 refuses-vport-0 1" }, "vport 0 cannot be made Active", true },
	{ { "drop-sets h5 on 0xffb6" }, "vport 0 cannot be made Active", true },
	{ { "silent h5 on 0xffb3" }, "put back to no virtualization: it does not answer", true },
};

static void count_sets_to_h5(void *context, const struct sim_set *set)
{
	uint32_t *node_and_count = context;

	if (set->node == node_and_count[0])
		count_virtual_sets(&node_and_count[1], set);
}

TEST_SEEDS(a_bad_adapter_is_named_and_its_host_keeps_working, ARRAY_LENGTH(bad_adapters))
{
	struct rig *rig = virtual_rig("fattree2 6", TENANTS, 0);
	uint32_t watch[2] = { rig_node(rig, "h5") };

	give(rig, "h5", 1, VF(1));
	give(rig, "h6", 1, VF(2));
	for (size_t i = 0; i < 2 && bad_adapters[seed].faults[i]; i++)
		rig_fault(rig, "%s", bad_adapters[seed].faults[i]);
	sim_on_set(rig->sim, count_sets_to_h5, watch);
	rig_start(rig->first);
	rig_run(rig, 60 * SECONDS);
	REQUIRE_CONTAINS(cluster_status(rig), bad_adapters[seed].complaint);
	REQUIRE(!is_virtualized(rig, "h5"), "virtualization is left on");
	ck_assert_uint_eq(watch[1] > 0, bad_adapters[seed].is_written);
	REQUIRE_STANDING(rig, "h6", 1, "Active 7fff 8010");

	watch[1] = 0;
	rig_run(rig, 120 * SECONDS);
	ck_assert_uint_eq(watch[1], 0);
	require_hosts_work(rig);

	sim_heal(rig->sim);
	sim_node(rig->sim, watch[0])->variants = (struct sma_variants){ 0 };
	cluster_reload(rig, TENANTS, NULL);
	rig_run(rig, 40 * SECONDS);
	REQUIRE_STANDING(rig, "h5", 1, "Active 7fff 8010");
	rig_destroy(rig);
}

TEST(a_guid_of_zero_or_in_use_is_named_and_left_out)
{
	struct rig *rig = virtual_up(TENANTS);

	give(rig, "h5", 1, 0);
	give(rig, "h6", 1, guid_of(rig, "h9"));
	give(rig, "h7", 1, fabric_node(rig->fabric, rig_node(rig, "h9"))->guid);
	give(rig, "h8", 1, guid_of(rig, "h8"));
	give(rig, "h8", 2, VF(1));
	rig_settle(rig);
	REQUIRE_CONTAINS(cluster_status(rig), "has no GUID");
	ck_assert_uint_eq(test_log_count("has the GUID of a physical port or node"), 3);
	for (unsigned host = 5; host <= 8; host++)
		REQUIRE_STANDING(rig, host_name(host), 1, "Init ffff");
	REQUIRE_STANDING(rig, "h8", 2, "Active 7fff 8010");
	ck_assert_str_eq(guard_of(rig, "h6"), "7fff");
	require_hosts_work(rig);
	rig_destroy(rig);
}

TEST(a_host_takes_its_guid_back_from_a_function)
{
	struct rig *rig = virtual_rig("fattree2 6", TENANTS, 0);

	rig_fault(rig, "power h9 off");
	give(rig, "h5", 1, guid_of(rig, "h9"));
	rig_start(rig->first);
	rig_settle(rig);
	REQUIRE_STANDING(rig, "h5", 1, "Active 7fff");
	rig_fault(rig, "power h9 on");
	rig_settle(rig);
	REQUIRE_STANDING(rig, "h5", 1, "Active");
	REQUIRE_PKEYS(rig, "h9", "7fff 8010");
	require_hosts_work(rig);
	rig_destroy(rig);
}

TEST_SEEDS(a_second_port_waits_until_the_first_lets_go, 4)
{
	struct rig *rig = virtual_up(TENANTS);

	if (seed == 1)
		rig_fault(rig, "drop-traps h12 on");
	give(rig, "h12", 1, VF(1));
	rig_settle(rig);
	give(rig, "h2", 4, VF(1));
	rig_settle(rig);
	if (seed == 2) {
		rig_restart(rig->first);
		rig_settle(rig);
	}
	REQUIRE_STANDING(rig, "h12", 1, "Active 7fff 8010");
	REQUIRE_STANDING(rig, "h2", 4, "Init ffff");
	REQUIRE_CONTAINS(cluster_status(rig), "waits until its GUID is given up by");
	rig_fault(rig, seed == 3 ? "power h12 off" : "vport h12 1 none");
	rig_settle(rig);
	REQUIRE_STANDING(rig, "h2", 4, "Active 7fff 8010");
	REQUIRE(!strstr(cluster_status(rig), "waits until"), "it is still named");
	rig_destroy(rig);
}

TEST_SEEDS(a_function_that_is_cut_off_keeps_its_guid_for_a_while, 2)
{
	struct rig *rig = virtual_up(TENANTS);

	give(rig, "h12", 1, VF(1));
	rig_settle(rig);
	give(rig, "h2", 1, VF(1));
	rig_settle(rig);
	for (unsigned uplink = 4; uplink <= 6; uplink++)
		rig_fault(rig, "unlink leaf4 %u", uplink);
	rig_run(rig, 20 * SECONDS);
	REQUIRE_STANDING(rig, "h2", 1, "Init ffff");
	rig_run(rig, seed * 20 * SECONDS);
	sim_heal(rig->sim);
	rig_run(rig, 60 * SECONDS);
	REQUIRE_STANDING(rig, "h12", 1, seed ? "Active" : "Active 7fff 8010");
	REQUIRE_STANDING(rig, "h2", 1, seed ? "Active 7fff 8010" : "Init ffff");
	rig_destroy(rig);
}

/* With silent rules, a port keeps whatever keys it is found with. A function must not. */
TEST_SEEDS(found_keys_do_not_pass_to_the_next_tenant, 2)
{
	struct rig *rig = virtual_up(TENANTS);

	rig_fault(rig, "vport-variant h5 stays-active %d", seed);
	give(rig, "h5", 1, VF(1));
	rig_settle(rig);
	rig_kill(rig->first);
	rig_write_config(rig_add_manager(rig, "h1"), ENABLED);
	rig_start(rig->managers.items[1]);
	rig_settle(rig);
	REQUIRE_STANDING(rig, "h5", 1, "Active 7fff 8010");
	give(rig, "h5", 1, VF(7));
	rig_settle(rig);
	REQUIRE_STANDING(rig, "h5", 1, "Active 7fff");
	rig_destroy(rig);
}

static void forbid_key_of_a(void *context, UNUSED const struct sim_set *set)
{
	struct rig *rig = context;

	REQUIRE(!strstr(standing_of(rig, "h5", 1), "8010"), "the next tenant has got the key");
}

TEST(a_grant_does_not_reach_a_function_that_was_handed_over_unnoticed)
{
	struct rig *rig = virtual_up(ENABLED);

	rig_fault(rig, "vport-variant h5 stays-active 1");
	give(rig, "h5", 1, VF(1));
	rig_settle(rig);
	rig_fault(rig, "drop-traps h5 on");
	sim_on_set(rig->sim, forbid_key_of_a, rig);
	give(rig, "h5", 1, VF(3));
	cluster_reload(rig, TENANTS, NULL);
	rig_settle(rig);
	REQUIRE_STANDING(rig, "h5", 1, "Active 7fff 8020");
	rig_destroy(rig);
}

TEST(keys_beyond_the_switch_port_are_named_and_displace_none)
{
	struct rig *rig = virtual_rig("fattree2 6", TENANTS, 0);

	rig_fault(rig, "ability leaf1 enforcement-pkeys 2");
	rig_start(rig->first);
	give(rig, "h5", 2, VF(1));
	rig_settle(rig);
	give(rig, "h5", 1, VF(3));
	give(rig, "h5", 3, VF(2));
	rig_settle(rig);
	REQUIRE_CONTAINS(cluster_status(rig), "can enforce only 2 P_Keys for all of the port's");
	REQUIRE_STANDING(rig, "h5", 1, "Active 7fff");
	REQUIRE_STANDING(rig, "h5", 2, "Active 7fff 8010");
	REQUIRE_STANDING(rig, "h5", 3, "Active 7fff 8010");
	require_hosts_work(rig);
	rig_destroy(rig);
}

TEST(a_flood_of_traps_is_named_and_costs_little)
{
	struct rig *rig = virtual_up(TENANTS);

	rig_fault(rig, "trap-flood h5 1 1146 20000 1");
	rig_run(rig, 2 * SECONDS);
	sim_clear_counters(rig->sim);
	give(rig, "h5", 1, VF(1));
	rig_run(rig, 10 * SECONDS);
	REQUIRE_STANDING(rig, "h5", 1, "Active 7fff 8010");
	ck_assert_uint_eq(test_log_count("floods the manager with traps"), 1);
	ck_assert_uint_lt(sim_counters(rig->sim, rig_node(rig, "h5"))->gets, 1500);
	require_hosts_work(rig);
	rig_destroy(rig);
}

static uint64_t cost_of_a_function(const char *topology)
{
	struct rig *rig = virtual_rig(topology, TENANTS "health: {enabled: false}\n", 0);

	rig_start(rig->first);
	rig_settle(rig);
	/* Between two ticks of the sweeps, of which a quiet fabric has just had one. */
	sim_clear_counters(rig->sim);
	RIG_UNTIL(rig, rig_counters(rig)->gets);
	rig_run(rig, 300 * MILLISECONDS);
	sim_clear_counters(rig->sim);
	give(rig, "h5", 1, VF(1));
	RIG_UNTIL(rig, !strcmp(standing_of(rig, "h5", 1), "Active 7fff 8010"));

	uint64_t cost = rig_counters(rig)->gets + rig_counters(rig)->sets;
	rig_destroy(rig);
	return cost;
}

TEST(a_function_costs_the_same_in_any_fabric)
{
	uint64_t cost = cost_of_a_function("fattree2 6");

	ck_assert_uint_le(cost, 20);
	ck_assert_uint_eq(cost_of_a_function("fattree3 12"), cost);
}

static void count_changes(void *count, const struct sim_set *set)
{
	*(unsigned *)count += set->header.attribute > VENDOR_VIRTUALIZATION_INFO ||
			      set->header.attribute == UMAD_SM_ATTR_PKEY_TABLE;
}

TEST_SEEDS(functions_run_on_through_a_restart_and_a_failover, 2)
{
	struct rig *rig = virtual_up(TENANTS);
	unsigned changes = 0;

	rig_fault(rig, "vport-variant h6 own-lids 1");
	give(rig, "h5", 1, VF(1));
	give(rig, "h6", 200, VF(2));
	if (seed) {
		rig_write_config(rig_add_manager(rig, "h1"), TENANTS);
		rig_start(rig->managers.items[1]);
	}
	rig_settle(rig);

	struct guest *a = guest_start(rig, "h5", 1), *b = guest_start(rig, "h6", 200);
	const struct sma_node *h6 = sim_node(rig->sim, rig_node(rig, "h6"));
	uint16_t lid = sma_vport_lid(h6, 1, 200);
	unsigned reregistrations = h6->end_ports->virtualization->reregistrations;
	REQUIRE_STATUS(guest_join(b, "ff12:401b:8010::1", 0x8010), 0);
	rig_run(rig, 5 * SECONDS);

	sim_on_set(rig->sim, count_changes, &changes);
	(seed ? rig_kill : rig_restart)(rig_master(rig));
	for (unsigned ms = 0; ms < 30000; ms++)
		REQUIRE(guest_reaches(a, b, 0x8010, 0), "traffic stopped after %u ms", ms);
	/* A new master's own port, and the former's, change their places in the default partition.
	 */
	ck_assert_uint_le(changes, seed ? 6 : 0);
	ck_assert_uint_eq(sma_vport_lid(h6, 1, 200), lid);
	ck_assert_uint_gt(h6->end_ports->virtualization->reregistrations, reregistrations);
	ck_assert_int_eq(sa_count(rig, "memberships"), 1);
	guest_stop(a);
	guest_stop(b);
	rig_destroy(rig);
}

TEST(a_repair_takes_its_shortcuts_and_mends_own_lids)
{
	struct rig *rig = virtual_up(TENANTS);
	struct shortcuts shortcuts = { 0 };

	rig_fault(rig, "vport-variant h12 own-lids 1");
	give(rig, "h5", 1, VF(1));
	give(rig, "h12", 1, VF(2));
	rig_settle(rig);
	shortcuts_watch(rig->manager, &shortcuts);

	struct guest *a = guest_start(rig, "h5", 1), *b = guest_start(rig, "h12", 1);
	for (unsigned spine = 0; spine < 2; spine++) {
		rig_fault(rig, "power spine%u off", spine);
		rig_settle(rig);
		REQUIRE(guest_reaches(a, b, 0x8010, 0), "the own LID has no route");
	}
	REQUIRE(!*shortcuts.objection.text, "%s", shortcuts.objection.text);
	ck_assert_uint_eq(shortcuts.settled, 2);
	ck_assert_uint_eq(shortcuts.proved_in_part, 2);
	rig_command(rig->first, "rebalance", NULL);
	rig_settle(rig);
	REQUIRE(guest_reaches(a, b, 0x8010, 0), "fresh routes lack the own LID");
	guest_stop(a);
	guest_stop(b);
	rig_destroy(rig);
}

TEST(a_function_without_a_lid_stops_nobody)
{
	struct rig *rig = virtual_rig("fattree2 6", TENANTS, 0);

	rig_fault(rig, "ability spine0 unicast-lids 29");
	rig_fault(rig, "vport-variant h5 own-lids 1");
	give(rig, "h5", 1, VF(1));
	give(rig, "h5", 2, VF(2));
	rig_start(rig->first);
	rig_settle(rig);
	REQUIRE_STANDING(rig, "h5", 1, "Active 7fff 8010");
	REQUIRE_STANDING(rig, "h5", 2, "Init 7fff 8010");
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "node", "{'name': 'h5'}")),
			 "function 2");
	REQUIRE(test_log_count("no LID is left for 1 virtual ports"), "it is not named");
	require_hosts_work(rig);
	rig_destroy(rig);
}

TEST(the_audit_puts_back_a_table_that_was_changed)
{
	struct rig *rig = virtual_up(TENANTS);

	give(rig, "h5", 1, VF(1));
	rig_settle(rig);
	put_be16(sma_vport(sim_node(rig->sim, rig_node(rig, "h5")), 1, 1)->pkeys.bytes + 10,
		 0x8020);
	RIG_WITHIN(rig, 200 * SECONDS, !strcmp(standing_of(rig, "h5", 1), "Active 7fff 8010"));
	rig_destroy(rig);
}
