/* Multicast as the virtual switches really forward it. */
#include "tests/sa/client.h"

enum { GROUPS = 4, MAX_HOSTS = 64, LISTENER_QP = 9 };

static const char *const mgids[GROUPS] = { BROADCAST, "ff12::1", "ff12::2", "ff12::3" };

/* The hosts of a rig, and what they have joined. */
struct audience {
	struct rig *rig;
	unsigned count;
	struct listener *hosts[MAX_HOSTS];
	uint8_t states[GROUPS][MAX_HOSTS];
	uint16_t mlids[GROUPS];
};

/* Whether a packet that enters a switch by this port can come to a cable that it has been on. */
static bool loops_from(const struct rig *rig, unsigned mlid, const struct port *entry,
		       uint8_t *marks)
{
	enum { ON_THE_WAY = 1, CLEARED = 2 };
	const struct node *node = port_node(rig->fabric, entry);
	uint8_t *mark = &marks[port_index(rig->fabric, entry)];

	if (*mark || node->type != NODE_SWITCH)
		return *mark == ON_THE_WAY;
	*mark = ON_THE_WAY;
	FOR_EACH_PORT (port, rig->fabric, node)
		if (port != entry && port->peer != NO_INDEX &&
		    sim_port(rig->sim, port_index(rig->fabric, port))->state == SMA_ACTIVE &&
		    sma_multicasts_to(sim_node(rig->sim, entry->node), mlid, port->number) &&
		    loops_from(rig, mlid, port_peer(rig->fabric, port), marks))
			return true;
	*mark = CLEARED;
	return false;
}

static void forbid_loops(void *context, const struct sim_set *set)
{
	const struct rig *rig = context;

	if (set->header.attribute != UMAD_SM_ATTR_MCAST_FT &&
	    set->header.attribute != UMAD_SM_ATTR_PORT_INFO)
		return;
	for (unsigned mlid = LID_MULTICAST_FIRST; mlid < LID_MULTICAST_FIRST + GROUPS; mlid++) {
		uint8_t *marks = NEW_ARRAY(uint8_t, rig->fabric->ports.count);

		VEC_FOREACH (port, &rig->fabric->ports)
			REQUIRE(!loops_from(rig, mlid, port, marks),
				"a write left a loop for MLID 0x%x", mlid);
		free(marks);
	}
}

static struct audience *audience_on(struct rig *rig)
{
	struct audience *audience = NEW(struct audience);

	audience->rig = rig;
	audience->count = MIN(fabric_count_hosts(rig->fabric), MAX_HOSTS);
	for (unsigned i = 0; i < audience->count; i++)
		audience->hosts[i] = listen_on(rig, host_name(i), LISTENER_QP);
	sim_on_set(rig->sim, forbid_loops, rig);
	return audience;
}

static void audience_end(struct audience *audience)
{
	for (unsigned i = 0; i < audience->count; i++)
		listener_close(audience->hosts[i]);
	rig_destroy(audience->rig);
	free(audience);
}

static void enter(struct audience *audience, unsigned group, unsigned host, uint8_t state)
{
	audience->mlids[group] = join(audience->rig, host_name(host), mgids[group], state);
	audience->states[group][host] |= state;
}

static void enter_all(struct audience *audience, unsigned group)
{
	for (unsigned host = 0; host < audience->count; host++)
		enter(audience, group, host, FULL);
	rig_run(audience->rig, SECONDS);
}

static bool is_alive(const struct audience *audience, unsigned group)
{
	for (unsigned host = 0; host < audience->count; host++)
		if (audience->states[group][host] & (FULL | SEND_ONLY_FULL))
			return true;
	return !group;
}

static void join_or_leave(struct audience *audience, struct random *random)
{
	unsigned group = random_below(random, GROUPS), host = random_below(random, audience->count);
	uint8_t state = 1 << random_below(random, 4), *held = &audience->states[group][host];

	if (!*held) {
		enter(audience, group, host, is_alive(audience, group) ? state : FULL);
		return;
	}
	leave(audience->rig, host_name(host), mgids[group], *held);
	*held = 0;
	if (!is_alive(audience, group))
		memset(audience->states[group], 0, sizeof(audience->states[group]));
}

static void require_reach_from(struct audience *audience, unsigned group, unsigned sender)
{
	for (unsigned host = 0; host < audience->count; host++)
		audience->hosts[host]->datagrams = 0;
	listener_multicast(audience->hosts[sender], audience->mlids[group]);
	rig_run(audience->rig, 200);
	for (unsigned host = 0; host < audience->count; host++) {
		unsigned due = (audience->states[group][host] & (FULL | NON_MEMBER)) != 0;

		REQUIRE(host == sender || audience->hosts[host]->datagrams == due,
			"h%u got %u packets from h%u in group %u", host,
			audience->hosts[host]->datagrams, sender, group);
	}
}

/* From every member, to each one that receives exactly once, and to no other host. */
static void require_reach(struct audience *audience)
{
	for (unsigned group = 0; group < GROUPS; group++)
		for (unsigned sender = 0; sender < audience->count; sender++)
			if (audience->states[group][sender])
				require_reach_from(audience, group, sender);
}

static bool forwards(const struct rig *rig, uint32_t node, uint16_t mlid)
{
	for (unsigned port = 0; port <= fabric_node(rig->fabric, node)->port_count; port++)
		if (sma_multicasts_to(sim_node(rig->sim, node), mlid, port))
			return true;
	return false;
}

static const char *spine_of(const struct rig *rig, uint16_t mlid)
{
	static const char *const spines[] = { "spine0", "spine1", "spine2", "spine3" };

	for (size_t i = 0; i < ARRAY_LENGTH(spines); i++)
		if (forwards(rig, rig_node(rig, spines[i]), mlid))
			return spines[i];
	test_fail(__FILE__, __LINE__, "no spine forwards MLID 0x%x", mlid);
}

TEST_SEEDS(packets_arrive_once_after_joins_leaves_and_faults, 18)
{
	static const char *const shapes[] = { "fattree2 6",	 "fattree3 4",	  "torus 3 3 1 2",
					      "dragonfly 3 1 2", "random 12 4 2", "ring 6 2" };
	struct audience *audience = audience_on(rig_up(shapes[seed % ARRAY_LENGTH(shapes)]));
	struct rig *rig = audience->rig;
	struct random random = { seed };

	for (unsigned round = 0; round < 8; round++) {
		uint32_t isl = rig_trunk(rig, random_below(&random, 1000));

		for (unsigned i = 0; i < 25; i++) {
			join_or_leave(audience, &random);
			rig_run(rig, random_below(&random, 4) * MILLISECONDS);
		}
		sim_unlink(rig->sim, isl);
		rig_settle(rig);
		require_reach(audience);
		sim_relink(rig->sim, isl);
		if (round == 4)
			rig_restart(rig->first);
		rig_settle(rig);
		rig_run(rig, 10 * SECONDS);
		require_reach(audience);
	}
	audience_end(audience);
}

TEST(groups_take_different_roots_and_a_failure_moves_only_its_own)
{
	struct audience *audience = audience_on(rig_up("fattree2 8 4"));
	struct rig *rig = audience->rig;
	const char *roots[GROUPS];

	for (unsigned group = 0; group < GROUPS; group++) {
		enter_all(audience, group);
		roots[group] = spine_of(rig, audience->mlids[group]);
		for (unsigned other = 0; other < group; other++)
			ck_assert_str_ne(roots[group], roots[other]);
	}
	rig_fault(rig, "unlink %s 3", roots[0]);
	rig_settle(rig);
	require_reach(audience);
	ck_assert(!forwards(rig, rig_node(rig, roots[0]), audience->mlids[0]));
	for (unsigned group = 1; group < GROUPS; group++)
		ck_assert_str_eq(spine_of(rig, audience->mlids[group]), roots[group]);

	sim_clear_counters(rig->sim);
	rig_fault(rig, "relink %s 3", roots[0]);
	rig_settle(rig);
	ck_assert_int_eq(rig_counters(rig)->mft_sets, 0);
	audience_end(audience);
}

TEST(a_burst_of_joins_is_one_update_and_a_later_join_one_write)
{
	struct audience *audience = audience_on(rig_up("fattree3 6"));
	struct rig *rig = audience->rig;

	for (unsigned host = 1; host < audience->count; host++) {
		ib_member_rec_t asked = member_request(rig, host_name(host), BROADCAST, FULL);

		listener_ask(audience->hosts[host],
			     (struct request){ UMAD_METHOD_SET, UMAD_SA_ATTR_MCMEMBER_REC,
					       MASK_JOIN, RECORD(asked) });
		audience->states[0][host] = FULL;
	}
	rig_run(rig, SECONDS);
	ck_assert_int_eq(rig_counters(rig)->mft_sets, 18 + 6 + 1);
	sim_clear_counters(rig->sim);
	enter(audience, 0, 0, FULL);
	rig_run(rig, SECONDS);
	ck_assert_int_eq(rig_counters(rig)->sets, 1);
	require_reach(audience);

	for (unsigned host = 0; host < audience->count; host++)
		leave(rig, host_name(host), BROADCAST, FULL);
	rig_run(rig, SECONDS);
	VEC_FOREACH (each, &rig->fabric->switches)
		ck_assert(!forwards(rig, each->node, LID_MULTICAST_FIRST));
	audience_end(audience);
}

TEST(the_table_s_top_follows_the_groups_into_a_second_block)
{
	struct audience *audience = audience_on(rig_up("fattree2 4"));
	struct rig *rig = audience->rig;
	const struct sma_switch *leaf = &sim_node(rig->sim, rig_node(rig, "leaf2"))->forwarding;
	char mgid[48];

	ck_assert_int_eq(leaf->mft_top, 0xc01f);
	for (unsigned i = 0; i < 40; i++) {
		snprintf(mgid, sizeof(mgid), "ff12::1:%x", i);
		join(rig, "h1", mgid, FULL);
	}
	enter_all(audience, 1);
	ck_assert_int_eq(leaf->mft_top, 0xc03f);
	require_reach(audience);
	audience_end(audience);
}

TEST(a_restarted_switch_gets_its_table_back)
{
	struct audience *audience = audience_on(rig_up("fattree2 8 4"));
	struct rig *rig = audience->rig;

	enter_all(audience, 0);
	rig_fault(rig, "restart %s", spine_of(rig, LID_MULTICAST_FIRST));
	rig_settle(rig);
	require_reach(audience);
	audience_end(audience);
}

TEST(a_switch_that_takes_no_writes_is_named_and_gone_around)
{
	struct audience *audience = audience_on(rig_up("fattree2 8 4"));
	struct rig *rig = audience->rig;

	enter(audience, 0, 0, FULL);
	enter(audience, 0, 5, FULL);
	rig_run(rig, SECONDS);

	const char *root = spine_of(rig, LID_MULTICAST_FIRST);
	rig_fault(rig, "drop-sets %s on 0x1b", root);
	enter(audience, 0, 10, FULL);
	rig_run(rig, 30 * SECONDS);
	require_reach(audience);
	ck_assert_int_eq(test_log_count("timed out on its multicast table"), 1);
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "status", NULL)), "multicast-stuck");
	rig_fault(rig, "heal");
	rig_settle(rig);
	require_reach(audience);
	ck_assert(!forwards(rig, rig_node(rig, root), LID_MULTICAST_FIRST));
	audience_end(audience);
}

TEST_SEEDS(lost_writes_and_deaf_switches_make_no_loop, 12)
{
	struct audience *audience = audience_on(rig_up(seed % 2 ? "fattree3 4" : "torus 3 3 1 2"));
	struct rig *rig = audience->rig;
	struct random random = { seed };

	for (unsigned round = 0; round < 6; round++) {
		uint32_t isl = rig_trunk(rig, random_below(&random, 1000));
		struct sim_faults *faults = sim_faults(
			rig->sim,
			fabric_port(rig->fabric, rig_trunk(rig, random_below(&random, 1000)))
				->node);

		*faults = (struct sim_faults){ .drops_sets = round % 2,
					       .drops_set_answers = true,
					       .attribute = UMAD_SM_ATTR_MCAST_FT };
		for (unsigned i = 0; i < 20; i++) {
			join_or_leave(audience, &random);
			rig_run(rig, random_below(&random, 300) * MILLISECONDS);
		}
		sim_unlink(rig->sim, isl);
		rig_run(rig, 15 * SECONDS);
		*faults = (struct sim_faults){ 0 };
		rig_run(rig, 15 * SECONDS);
		require_reach(audience);
		sim_relink(rig->sim, isl);
		rig_settle(rig);
	}
	audience_end(audience);
}

TEST(a_master_without_records_keeps_the_trees_until_hosts_have_joined_again)
{
	struct audience *audience = audience_on(rig_up("fattree3 4"));
	struct rig *rig = audience->rig;
	struct rig_manager *successor = rig_add_manager(rig, "h9");

	enter_all(audience, 0);
	enter_all(audience, 1);
	rig_kill(rig->first);
	sim_clear_counters(rig->sim);
	rig_start(successor);
	rig_wait_up(successor);
	require_reach(audience);
	enter_all(audience, 0);
	ck_assert_int_eq(rig_counters(rig)->mft_sets, 0);

	rig_run(rig, 20 * SECONDS);
	memset(audience->states[1], 0, sizeof(audience->states[1]));
	require_reach(audience);
	require_reach_from(audience, 1, 0);
	audience_end(audience);
}

TEST(a_tree_leaves_a_cable_that_is_to_be_avoided)
{
	struct audience *audience = audience_on(rig_up("fattree2 8 4"));
	struct rig *rig = audience->rig;
	char yaml[64];

	enter_all(audience, 0);

	const char *root = spine_of(rig, LID_MULTICAST_FIRST);
	snprintf(yaml, sizeof(yaml), "routing: {avoid: [%s]}\n", root);
	reconfigure(rig, yaml);
	ck_assert(!forwards(rig, rig_node(rig, root), LID_MULTICAST_FIRST));
	require_reach(audience);
	audience_end(audience);
}

TEST(the_audit_mends_a_table_that_was_changed_behind_the_manager_s_back)
{
	struct audience *audience =
		audience_on(rig_up_with("fattree2 4", "sweep: {audit-period: 60s}\n"));
	struct rig *rig = audience->rig;
	struct rig_smp wipe = { .lid = rig_lid(rig, "leaf2"),
				.method = UMAD_METHOD_SET,
				.attribute = UMAD_SM_ATTR_MCAST_FT };

	enter_all(audience, 0);
	ck_assert(!rig_smp(rig, rig_port(rig, "h1"), wipe, (uint8_t[SMP_DATA_BYTES]){ 0 }));
	sim_clear_counters(rig->sim);
	rig_run(rig, 200 * SECONDS);
	ck_assert_int_eq(rig_counters(rig)->mft_sets, 1);
	ck_assert_int_eq(test_log_count("multicast table of \"leaf2\""), 1);
	require_reach(audience);
	audience_end(audience);
}

TEST(hosts_back_to_back_need_no_tree)
{
	struct audience *audience = audience_on(
		rig_up("Hca 1 \"h0\"\n[1] \"h1\"[1] 4xHDR\n\nHca 1 \"h1\"\n[1] \"h0\"[1] 4xHDR\n"));
	ib_path_rec_t asked = path_request(audience->rig, "h1", "h0", 0xffff);

	enter_all(audience, 0);
	require_reach(audience);
	REQUIRE_STATUS(ask_path(audience->rig, "h1", &asked, MASK_IPOIB_PATH), 0);
	audience_end(audience);
}
