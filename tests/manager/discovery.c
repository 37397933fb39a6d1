/* Bringing a cold fabric up: odd shapes, odd nodes, and nodes that misbehave. */
#include "fabric/topology/topology.h"
#include "mad/wire/ib.h"
#include "tests/support/rig.h"

static const char *status_text(struct rig *rig)
{
	json_t *status = manager_status(rig->manager);
	const char *text = rig_text(rig, status);

	json_decref(status);
	return text;
}

static void bring_up(struct rig *rig, const char *place)
{
	rig_start(rig_add_manager(rig, place));
	rig_wait_up(rig->first);
}

/* Sound, without a refusal on the way, and left in peace afterwards. */
static void require_clean(struct rig *rig)
{
	REQUIRE_SOUND(rig);
	ck_assert_int_eq(rig_counters(rig)->refused_sets, 0);
	/* Probes by several cables can meet at a switch that is not known yet. */
	ck_assert_int_le(rig_counters(rig)->overruns, rig_counters(rig)->gets / 100);
	ck_assert_int_eq(rig->manager->unresponsive_nodes, 0);
	rig_run(rig, 1 * SECONDS);
	sim_clear_counters(rig->sim);
	rig_run(rig, 25 * SECONDS);
	ck_assert_int_eq(rig_counters(rig)->sets, 0);
}

/* A switch cabled to itself, a router, and a host with two ports on it. */
static const char odd_cabling[] =
	"Hca 2 \"a\"\n[1] \"s\"[1]\n[2] \"s\"[2]\n\n"
	"Switch 8 \"s\"\n[1] \"a\"[1]\n[2] \"a\"[2]\n[3] \"s\"[4]\n[4] \"s\"[3]\n[5] \"r\"[2]\n\n"
	"Rt 2 \"r\"\n[2] \"s\"[5]\n";

static const char *const shapes[] = {
	"fattree2 8",
	"fattree3 4",
	"fattree3 6 --cut 0.1 --shuffle",
	"torus 3 3 2 1",
	"dragonfly 3 1 2",
	"dragonfly+ 2 3",
	"random 12 4 2",
	"ring 7 1",
	"fattree2 254 2",
	/* Back to back. */
	"Hca 1 \"a\"\n[1] \"b\"[1]\n\nHca 1 \"b\"\n[1] \"a\"[1]\n",
	odd_cabling,
};

TEST_SEEDS(every_shape_comes_up_clean, ARRAY_LENGTH(shapes))
{
	struct rig *rig = rig_up(shapes[seed]);

	ck_assert_int_eq(fabric_count_hosts(rig->manager->published->fabric),
			 fabric_count_hosts(rig->fabric));
	require_clean(rig);
	rig_destroy(rig);
}

TEST_SEEDS(a_manager_runs_on_a_switch, 2)
{
	struct rig *rig = rig_create("fattree2 6", 0);

	rig_fault(rig, "ability spine1 enhanced-port0 %d", seed);
	rig_run(rig, 1 * SECONDS);
	bring_up(rig, "spine1");
	require_clean(rig);
	rig_destroy(rig);
}

TEST(modest_devices_come_up_clean)
{
	struct rig *rig = rig_create("fattree2 6", 0);

	rig_fault(rig, "ability leaf1 enhanced-port0 0");
	rig_fault(rig, "ability leaf2 enforcement-pkeys 0");
	rig_fault(rig, "ability leaf3 optimized-sl2vl 0");
	rig_fault(rig, "ability spine0 unicast-lids 64");
	rig_fault(rig, "ability spine1 mtu-code 4");
	rig_fault(rig, "ability spine2 capability-mask 0");
	rig_fault(rig, "ability h3 vl-code 1");
	rig_fault(rig, "ability h4 mtu-code 4");
	rig_fault(rig, "ability h5 pkeys 1");
	rig_fault(rig, "ability h6 capability-mask 0");
	rig_fault(rig, "ability h7 no-congestion-control 2");
	rig_run(rig, 1 * SECONDS);
	bring_up(rig, NULL);
	require_clean(rig);
	ck_assert_int_eq(sim_port(rig->sim, rig_port(rig, "h4"))->mtu, MTU_2048);
	ck_assert_int_eq(sim_port(rig->sim, rig_port(rig, "h3"))->mtu, MTU_4096);
	ck_assert_int_eq(sim_port(rig->sim, rig_port(rig, "h4"))->vls, VLS_8);
	rig_destroy(rig);
}

TEST_SEEDS(rates_are_right_on_both_ends, SPEED_XDR)
{
	struct link_rate rate = { 4, SPEED_SDR + seed };
	struct error error;
	struct fabric *topology = topology_generate("fattree2 4", &error);

	VEC_FOREACH (port, &topology->ports)
		port->rate = port->best_rate = rate;
	VEC_FOREACH (node, &topology->nodes)
		node->vendor_id = 0x2c9;

	struct rig *rig = rig_create_from(topology, 0);
	bring_up(rig, NULL);
	VEC_FOREACH (port, &rig->manager->published->fabric->ports)
		if (port->peer != NO_INDEX)
			ck_assert_str_eq(link_rate_text(port->rate).text,
					 link_rate_text(rate).text);
	require_clean(rig);
	ck_assert_int_eq(rig_counters(rig)->refused_gets, 0);
	rig_destroy(rig);
}

static void attach(struct fabric *fabric, uint32_t node, unsigned number, uint32_t switch_node)
{
	uint32_t port = fabric_node(fabric, node)->first_port + number;

	fabric_set_port_guid(fabric, port, fabric_node(fabric, node)->guid + number);
	FOR_EACH_PORT (free_port, fabric, fabric_node(fabric, switch_node))
		if (free_port->peer == NO_INDEX) {
			fabric_connect(fabric, port, port_index(fabric, free_port));
			return;
		}
}

TEST(extras_on_a_tree_leave_it_a_tree)
{
	enum { SPINES = 3, LEAVES = 4, SWITCHES = SPINES + LEAVES };
	struct fabric *fabric = fabric_create();
	char name[32];

	for (unsigned i = 0; i < SWITCHES; i++) {
		fabric_add_node(fabric, NODE_SWITCH, 0x1000 + i, 16, "switch");
		fabric_set_port_guid(fabric, fabric_node(fabric, i)->first_port, 0x1000 + i);
		for (unsigned spine = 0; i >= SPINES && spine < SPINES; spine++)
			fabric_connect(fabric, fabric_node(fabric, i)->first_port + 1 + spine,
				       fabric_node(fabric, spine)->first_port + 1 + i - SPINES);
	}
	for (unsigned i = 0; i < 8; i++) {
		snprintf(name, sizeof(name), "h%u", i);

		uint32_t host = fabric_add_node(fabric, NODE_CA, 0x2000 + 16 * i, 2, name);
		attach(fabric, host, 1, SPINES + i % LEAVES);
		attach(fabric, host, 2, SPINES + (i + 1) % LEAVES);
	}
	attach(fabric, fabric_add_node(fabric, NODE_CA, 0x3000, 1, "storage"), 1, 0);
	for (unsigned i = 0; i < SWITCHES; i++)
		attach(fabric,
		       fabric_add_node(fabric, NODE_CA, 0x4000 + 16 * i, 1,
				       "Mellanox Technologies Aggregation Node"),
		       1, i);

	struct rig *rig = rig_create_from(fabric, 0);
	bring_up(rig, "h0");
	require_clean(rig);
	REQUIRE_CONTAINS(rig->manager->plan->reroute.routing.reason,
			 "a tree of 2 levels (4 + 3 switches) in which every two leaves");
	rig_destroy(rig);
}

static const struct {
	const char *fault, *node, *named;
} sicknesses[] = {
	{ "m-key h7 1 0x1234 0", "h7", "h7" },
	{ "m-key h7 1 0x1234 1", "h7", "h7" },
	{ "m-key h7 1 0x1234 2", "h7", "leaf2" },
	{ "silent h7 on", "h7", "leaf2" },
	{ "drop-sets h7 on", "h7", "h7" },
	{ "drop-sets spine1 on", "spine1", "spine1" },
	{ "drop-sets spine1 on 0x19", "spine1", "spine1" },
	{ "silent spine1 on", "spine1", "leaf0" },
	{ "silent spine1 on 0x15", "spine1", "spine1" },
	{ "busy h7 100", "h7", "leaf2" },
};

TEST_SEEDS(a_faulty_node_is_named_once_and_the_rest_comes_up, ARRAY_LENGTH(sicknesses))
{
	struct rig *rig = rig_create("fattree2 6", 0);
	uint32_t sick = rig_node(rig, sicknesses[seed].node);

	rig_fault(rig, "%s", sicknesses[seed].fault);
	rig->left_out[sick] = true;
	bring_up(rig, NULL);
	rig_run(rig, 30 * SECONDS);
	REQUIRE_SOUND(rig);
	ck_assert_int_ge(rig->manager->unresponsive_nodes, 1);
	REQUIRE_CONTAINS(status_text(rig), sicknesses[seed].named);

	/* It is tried now and then, in silence, and nothing else is written. */
	test_log_clear();
	sim_clear_counters(rig->sim);
	rig_run(rig, 60 * SECONDS);
	ck_assert_int_eq(test_log_count(""), 0);
	ck_assert_int_eq(rig_counters(rig)->sets, sim_counters(rig->sim, sick)->sets);
	ck_assert_int_lt(rig_counters(rig)->sets, 100);

	rig_fault(rig, "heal");
	sim_set_m_key(rig->sim, rig_port(rig, "h7"), 0, 0, 0);
	rig->left_out[sick] = false;
	rig_run(rig, 12 * SECONDS);
	REQUIRE_SOUND(rig);
	ck_assert_int_eq(rig->manager->unresponsive_nodes, 0);
	rig_destroy(rig);
}

TEST(a_port_with_one_vl_gets_no_arbitration)
{
	struct rig *rig = rig_create("fattree2 4", 0);

	rig_fault(rig, "ability h3 vl-code 1");
	rig_write_config(rig_add_manager(rig, NULL),
			 "qos:\n  classes:\n    - {name: storage, share: 30%, match: [lustre]}\n");
	rig_run(rig, 1 * SECONDS);
	rig_start(rig->first);
	rig_settle(rig);
	REQUIRE_SOUND(rig);
	ck_assert_int_eq(rig->manager->unresponsive_nodes, 0);
	ck_assert_int_eq(rig_counters(rig)->refused_sets + rig_counters(rig)->refused_gets, 0);
	rig_destroy(rig);
}

/* Loses the answer to the nth Set, by cutting the node off for an instant. */
struct loser {
	struct rig *rig;
	unsigned countdown;
	struct sim_faults *faults;
};

static void lose_one_answer(void *context, const struct sim_set *set)
{
	struct loser *loser = context;

	if (loser->faults)
		loser->faults->delay = 0;
	loser->faults = NULL;
	if (loser->countdown-- == 0) {
		loser->faults = sim_faults(loser->rig->sim, set->node);
		loser->faults->delay = 3600 * SECONDS;
	}
}

TEST(a_set_whose_answer_is_lost_is_confirmed)
{
	for (unsigned nth = 0;; nth++) {
		struct rig *rig = rig_create("fattree2 2", 0);
		struct loser loser = { rig, nth };

		sim_on_set(rig->sim, lose_one_answer, &loser);
		bring_up(rig, NULL);
		REQUIRE_SOUND(rig);
		REQUIRE(!rig->manager->unresponsive_nodes, "losing answer %u left a node sick",
			nth);

		const struct fabric *model = rig->manager->published->fabric;
		VEC_FOREACH (port, &model->ports)
			if (port_is_end(model, port))
				ck_assert_int_eq(
					port->lid,
					sim_end_port(rig->sim,
						     fabric_find_end_port(rig->fabric, port->guid))
						->lid);

		bool last = nth >= rig_counters(rig)->sets;
		rig_destroy(rig);
		if (last)
			break;
	}
}

TEST_SEEDS(loss_delay_and_duplicates_do_not_stop_it, 6)
{
	struct rig *rig = rig_create("fattree2 6", seed);

	rig_fault(rig, "loss %s 10", seed % 2 ? "leaf0" : "spine0");
	rig_fault(rig, "duplicate leaf1 50");
	rig_fault(rig, "delay leaf2 %d", seed < 3 ? 20 : 150);
	rig_fault(rig, "busy leaf3 20");
	bring_up(rig, NULL);
	RIG_UNTIL(rig, rig_sound(rig, &(struct error){ "" }) && !rig->manager->unresponsive_nodes);
	ck_assert_int_gt(mad_engine_counters(rig->manager->engine)->unmatched +
				 mad_engine_counters(rig->manager->engine)->retried,
			 0);
	rig_destroy(rig);
}

static bool ignore(UNUSED void *context, UNUSED const struct sim_packet *packet)
{
	return true;
}

TEST(malformed_mads_change_nothing)
{
	static const uint8_t classes[] = { UMAD_CLASS_SUBN_LID_ROUTED, UMAD_CLASS_SUBN_ADM };
	static const uint16_t attributes[] = { UMAD_ATTR_NOTICE, UMAD_SM_ATTR_SM_INFO, 0x35, 0x11 };
	struct rig *rig = rig_up("fattree2 4");
	struct sim_host *host = sim_attach(rig->sim, rig_port(rig, "h3"),
					   &(const struct sim_host_ops){ ignore }, NULL);
	struct random random = { 1 };
	uint8_t mad[MAD_BYTES];

	sim_clear_counters(rig->sim);
	for (unsigned i = 0; i < 3000; i++) {
		for (size_t at = 0; at < sizeof(mad); at += sizeof(uint64_t))
			put_be64(mad + at, random_next(&random));
		mad_header_write(mad, &(struct mad_header){ classes[i % 2], 1 + i % 2,
							    random_below(&random, 8), .tid = i,
							    .attribute = attributes[i / 2 % 4] });
		mad[0] = random_below(&random, 4) ? 1 : 9;
		sim_send(host, &(struct sim_packet){ rig_lid(rig, "h3"), rig_lid(rig, "h0"), 0xffff,
						     .source_qp = i % 2, .destination_qp = i % 2,
						     .qkey = QP1_QKEY, .payload = mad,
						     .length = sizeof(mad) });
		rig_run(rig, 100);
	}
	sim_detach(host);
	rig_settle(rig);
	ck_assert_int_eq(rig_counters(rig)->lft_sets, 0);
	ck_assert_int_gt(mad_engine_counters(rig->manager->engine)->malformed, 0);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

static const char *const twins[][2] = { { "h2", "h11" },
					{ "spine0", "spine2" },
					{ "leaf1", "leaf4" } };

TEST_SEEDS(a_duplicate_guid_is_named_and_kept_out, 2 * ARRAY_LENGTH(twins))
{
	struct rig *rig = rig_create("fattree2 6", 0);
	uint32_t first = rig_node(rig, twins[seed / 2][0]),
		 second = rig_node(rig, twins[seed / 2][1]);
	bool arrives_later = seed % 2;

	if (arrives_later)
		bring_up(rig, NULL);
	sim_change_guid(rig->sim, second, sim_node(rig->sim, first)->guid);
	rig_run(rig, 1 * SECONDS);
	if (!arrives_later)
		bring_up(rig, NULL);
	rig_run(rig, 30 * SECONDS);

	bool first_is_in = sim_end_port(rig->sim, rig_port(rig, twins[seed / 2][0]))->lid;
	ck_assert(first_is_in || !arrives_later);
	rig->left_out[first_is_in ? second : first] = true;
	REQUIRE_SOUND(rig);
	REQUIRE_CONTAINS(status_text(rig), "duplicate GUID");
	test_log_clear();
	sim_clear_counters(rig->sim);
	rig_run(rig, 60 * SECONDS);
	ck_assert_int_eq(test_log_count(""), 0);
	ck_assert_int_eq(rig_counters(rig)->sets, 0);
	rig_destroy(rig);
}

TEST(ports_keep_their_lids_and_conflicts_are_settled)
{
	struct rig *rig = rig_create("fattree2 4", 0);

	sim_end_port(rig->sim, rig_port(rig, "h1"))->lid = 700;
	sim_end_port(rig->sim, rig_port(rig, "h2"))->lid = 55;
	sim_end_port(rig->sim, rig_port(rig, "h3"))->lid = 55;
	sim_end_port(rig->sim, rig_port(rig, "h4"))->lid = 0xffff;
	sim_end_port(rig->sim, rig_port(rig, "leaf1"))->lid = 1;
	bring_up(rig, NULL);
	require_clean(rig);
	ck_assert_int_eq(rig_lid(rig, "h1"), 700);
	ck_assert_int_eq(rig_lid(rig, "leaf1"), 1);
	ck_assert(rig_lid(rig, "h2") == 55 || rig_lid(rig, "h3") == 55);
	rig_destroy(rig);
}

TEST_SEEDS(lids_from_another_lmc_are_kept_where_they_fit, 2)
{
	struct rig *rig = rig_up("fattree2 4");
	uint16_t before[8];
	unsigned kept = 0;
	char name[8];

	for (unsigned i = 0; i < ARRAY_LENGTH(before); i++) {
		snprintf(name, sizeof(name), "h%u", i);
		before[i] = rig_lid(rig, name);
	}
	rig_kill(rig->first);
	for (uint32_t node = 0; seed && node < rig->fabric->nodes.count; node++)
		sim_restart(rig->sim, node);
	rig_run(rig, 1 * SECONDS);
	rig->first->options.policy->lmc = 1;
	rig_start(rig->first);
	rig_wait_up(rig->first);
	require_clean(rig);
	for (unsigned i = 0; i < ARRAY_LENGTH(before); i++) {
		snprintf(name, sizeof(name), "h%u", i);
		ck_assert_int_eq(sim_end_port(rig->sim, rig_port(rig, name))->lmc, 1);
		kept += rig_lid(rig, name) == before[i];
	}
	ck_assert_int_ge(kept, 3);
	rig_destroy(rig);
}

TEST(too_small_a_table_is_an_error_with_both_numbers)
{
	struct rig *rig = rig_create("fattree2 12", 0);

	rig_fault(rig, "ability spine2 unicast-lids 64");
	rig_run(rig, 1 * SECONDS);
	rig_start(rig_add_manager(rig, NULL));
	rig_run(rig, 60 * SECONDS);
	ck_assert_int_eq(test_log_count("needs 90 LIDs"), 1);
	ck_assert_int_eq(test_log_count("holds only 63"), 1);
	ck_assert_int_eq(rig_counters(rig)->lft_sets, 0);
	ck_assert_int_eq(rig->manager->times_up, 0);
	rig_destroy(rig);
}

TEST(too_few_lids_is_an_error_with_both_numbers)
{
	struct rig *rig = rig_create("fattree2 28", 0);

	rig_add_manager(rig, NULL)->options.policy->lmc = 7;
	rig_start(rig->first);
	RIG_UNTIL(rig, test_log_count("needs 50218 LIDs"));
	ck_assert_int_eq(test_log_count("only 49151"), 1);
	rig_destroy(rig);
}

TEST(descriptions_may_hold_any_byte)
{
	struct rig *rig = rig_create("fattree2 4", 0);
	struct sma_node *node = sim_node(rig->sim, rig_node(rig, "h3"));

	for (size_t i = 0; i < sizeof(node->description); i++)
		node->description[i] = "\n\x1b[2J%s%n\"\xff\\"[i % 12];
	bring_up(rig, NULL);
	require_clean(rig);
	rig_fault(rig, "unlink h3 1");
	rig_settle(rig);
	ck_assert_int_gt(test_log_count("\\x1b[2J%s%n"), 0);
	ck_assert_int_eq(test_log_count("\x1b") + test_log_count("\n"), 0);
	rig_destroy(rig);
}

TEST(a_restart_writes_no_forwarding_table)
{
	struct rig *rig = rig_up("fattree3 4");

	sim_clear_counters(rig->sim);
	rig_restart(rig->first);
	rig_wait_up(rig->first);
	ck_assert_int_eq(rig_counters(rig)->lft_sets, 0);
	require_clean(rig);
	rig_destroy(rig);
}

TEST(the_same_seed_gives_the_same_run)
{
	uint64_t runs[3][2] = { 0 };

	for (unsigned i = 0; i < ARRAY_LENGTH(runs); i++) {
		struct rig *rig = rig_create("fattree2 6", i / 2);

		rig_fault(rig, "loss spine0 10");
		bring_up(rig, NULL);
		runs[i][0] = clock_now(&rig->clock);
		runs[i][1] = rig_counters(rig)->gets + rig_counters(rig)->sets;
		rig_destroy(rig);
	}
	ck_assert(runs[0][0] == runs[1][0] && runs[0][1] == runs[1][1]);
	ck_assert(runs[0][0] != runs[2][0]);
}
