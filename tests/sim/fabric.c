/* The virtual fabric without a manager: its state is put in place by hand. */
#include "mad/wire/ib.h"
#include "tests/support/rig.h"

/* a - s1 = s2 - b, and c on s2. LIDs in the order of the file: a 1, s1 2, s2 3, b 4, c 5. */
static const char line[] = "Hca 1 \"a\"\n[1] \"s1\"[1] 4xHDR\n\n"
			   "Switch 4 \"s1\"\n[1] \"a\"[1] 4xHDR\n[2] \"s2\"[2] 4xHDR\n"
			   "[3] \"s2\"[3] 4xHDR\n\n"
			   "Switch 4 \"s2\"\n[1] \"b\"[1] 4xHDR\n[2] \"s1\"[2] 4xHDR\n"
			   "[3] \"s1\"[3] 4xHDR\n[4] \"c\"[1] 4xHDR\n\n"
			   "Hca 1 \"b\"\n[1] \"s2\"[1] 4xHDR\n\n"
			   "Hca 1 \"c\"\n[1] \"s2\"[4] 4xHDR\n";

static struct rig *running_line(void)
{
	static const uint8_t routes[2][6] = { { 0xff, 1, 0, 2, 2, 2 }, { 0xff, 2, 2, 0, 1, 4 } };
	struct rig *rig = rig_create(line, 0);

	VEC_FOREACH (port, &rig->fabric->ports) {
		uint32_t index = port_index(rig->fabric, port);

		if (sim_port(rig->sim, index)->state == SMA_INIT)
			sim_port(rig->sim, index)->state = SMA_ACTIVE;
		if (port_is_end(rig->fabric, port)) {
			sim_end_port(rig->sim, index)->lid = port->node + 1;
			sim_end_port(rig->sim, index)->sm_lid = 1;
		}
	}
	for (unsigned i = 0; i < 2; i++) {
		sim_node(rig->sim, 1 + i)->forwarding.lft_top = 5;
		for (unsigned lid = 1; lid <= 5; lid++)
			sma_plant_route(sim_node(rig->sim, 1 + i), lid, routes[i][lid]);
	}
	return rig;
}

/* The first letters of the description of the node that answers, or "". */
static const char *who(struct rig *rig, const char *route, uint16_t lid)
{
	static uint8_t data[SMP_DATA_BYTES];

	memset(data, 0, sizeof(data));
	rig_smp(rig, rig_port(rig, "a"),
		(struct rig_smp){ route, lid, .attribute = UMAD_SM_ATTR_NODE_DESC }, data);
	return (const char *)data;
}

static bool a_reaches_b(struct rig *rig, uint16_t pkey, uint8_t sl)
{
	return rig_can_send(rig, rig_port(rig, "a"), rig_port(rig, "b"), pkey, sl);
}

static int write_block(struct rig *rig, const char *route, uint16_t attribute, uint32_t modifier,
		       uint16_t first)
{
	uint8_t data[SMP_DATA_BYTES] = { first >> 8, first & 0xff };

	return rig_smp(rig, rig_port(rig, "a"),
		       (struct rig_smp){ route, 0, UMAD_METHOD_SET, attribute, modifier }, data);
}

TEST(directed_routes_work_on_a_cold_fabric_and_lids_do_not)
{
	struct rig *rig = rig_create(line, 0);

	ck_assert_str_eq(who(rig, "", 0), "a");
	ck_assert_str_eq(who(rig, "1,3,4", 0), "c");
	ck_assert_str_eq(who(rig, "1,2,3,1", 0), "a");
	ck_assert_str_eq(who(rig, "1,2,1,1", 0), ""); /* adapters do not forward */
	ck_assert_str_eq(who(rig, "1,4", 0), "");
	ck_assert_str_eq(who(rig, "1,9", 0), "");
	ck_assert_str_eq(who(rig, NULL, 4), "");
	rig_destroy(rig);
}

TEST(lids_follow_the_tables_that_switches_hold)
{
	struct rig *rig = running_line();
	struct error error;

	REQUIRE_SOUND(rig);
	ck_assert_str_eq(who(rig, NULL, 3), "s2");
	ck_assert_str_eq(who(rig, NULL, 4), "b");
	rig_fault(rig, "route s2 4 4");
	ck_assert_str_eq(who(rig, NULL, 4), "");
	ck_assert(!rig_sound(rig, &error));
	rig_fault(rig, "route s2 4 3");
	ck_assert_str_eq(who(rig, NULL, 4), "");
	ck_assert_int_eq(rig_counters(rig)->looped, 1);
	rig_destroy(rig);
}

TEST(a_route_may_begin_by_lid_and_go_on_directed)
{
	struct rig *rig = running_line();
	uint8_t mad[MAD_BYTES] = { 0 };

	mad_header_write(mad,
			 &(struct mad_header){ UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, UMAD_METHOD_GET,
					       .attribute = UMAD_SM_ATTR_NODE_DESC });
	for (int ends_by_lid = 0; ends_by_lid <= 1; ends_by_lid++) {
		smp_write_route(mad, &(struct directed_route){ ends_by_lid ? 1 : 2, { 3, 4 } });
		mad_set_field(mad, 0, IB_DRSMP_DRSLID_F, 1);
		if (ends_by_lid)
			mad_set_field(mad, 0, IB_DRSMP_DRDLID_F, 5);

		struct rig_answer *answer = rig_ask(
			rig, rig_port(rig, "a"), &(struct mad_address){ .lid = 2 }, mad, MAD_BYTES);
		ck_assert_ptr_nonnull(answer);
		ck_assert_str_eq((char *)answer->bytes + MAD_DATA_OFFSET, "c");
		free(answer);
	}
	rig_destroy(rig);
}

TEST(data_needs_active_ports_a_lane_and_a_partition)
{
	struct rig *rig = running_line();

	ck_assert(a_reaches_b(rig, 0xffff, 0));
	ck_assert_int_eq(write_block(rig, "1", UMAD_SM_ATTR_SLVL_TABLE, 1 << 8 | 2, 0x0f00), 0);
	ck_assert(a_reaches_b(rig, 0xffff, 0) && !a_reaches_b(rig, 0xffff, 1));

	ck_assert_int_eq(write_block(rig, "1,2,1", UMAD_SM_ATTR_PKEY_TABLE, 0, 0x7fff), 0);
	ck_assert(a_reaches_b(rig, 0xffff, 0) && !a_reaches_b(rig, 0x7fff, 0));
	ck_assert_int_eq(sim_end_port(rig->sim, rig_port(rig, "b"))->p_key_violations, 1);

	sim_port(rig->sim, rig_port(rig, "s2:2"))->state = SMA_INIT;
	ck_assert(!a_reaches_b(rig, 0xffff, 0));
	ck_assert_str_eq(who(rig, NULL, 4), "b");
	rig_destroy(rig);
}

TEST(a_switch_stops_a_limited_member_that_sends_as_a_full_one)
{
	struct rig *rig = running_line();
	struct sma_port *entry = sim_port(rig->sim, rig_port(rig, "s1:1"));

	entry->enforce_inbound = true;
	ck_assert(a_reaches_b(rig, 0xffff, 0) && a_reaches_b(rig, 0x7fff, 0));
	ck_assert_int_eq(write_block(rig, "1", UMAD_SM_ATTR_PKEY_TABLE, 1 << 16, 0x7fff), 0);
	ck_assert(!a_reaches_b(rig, 0xffff, 0) && a_reaches_b(rig, 0x7fff, 0));
	ck_assert_int_eq(entry->counters[SMA_RCV_CONSTRAINT_ERRORS], 1);
	rig_destroy(rig);
}

struct listener {
	struct sim_host *host;
	unsigned packets, events;
};

static bool count_packet(void *context, UNUSED const struct sim_packet *packet)
{
	return ++((struct listener *)context)->packets;
}

static void note_events(void *context, unsigned events)
{
	((struct listener *)context)->events |= events;
}

static void listen_at(struct rig *rig, const char *place, struct listener *listener)
{
	static const struct sim_host_ops ops = { count_packet, note_events };

	*listener = (struct listener){ sim_attach(rig->sim, rig_port(rig, place), &ops, listener) };
}

TEST(multicast_follows_the_masks_and_a_loop_is_counted)
{
	struct rig *rig = running_line();
	struct sim_packet packet = { 1, LID_MULTICAST_FIRST, 0xffff,
				     .destination_qp = SIM_MULTICAST_QP };
	struct listener a, b, c;

	listen_at(rig, "b", &b);
	listen_at(rig, "c", &c);
	write_block(rig, "1", UMAD_SM_ATTR_MCAST_FT, 0, 1 << 1 | 1 << 2);
	write_block(rig, "1,2", UMAD_SM_ATTR_MCAST_FT, 0, 1 << 2 | 1 << 4);
	listen_at(rig, "a", &a);
	sim_send(a.host, &packet);
	rig_run(rig, MILLISECONDS);
	ck_assert(a.packets == 0 && b.packets == 0 && c.packets == 1);
	ck_assert_int_eq(rig_counters(rig)->looped, 0);

	write_block(rig, "1,2", UMAD_SM_ATTR_MCAST_FT, 0, 1 << 2 | 1 << 3);
	sim_send(a.host, &packet);
	ck_assert_int_eq(rig_counters(rig)->looped, 1);
	sim_detach(a.host);
	sim_detach(b.host);
	sim_detach(c.host);
	rig_destroy(rig);
}

TEST(a_burst_overruns_the_vl15_queue)
{
	struct rig *rig = running_line();
	uint8_t mad[MAD_BYTES] = { 0 };
	struct listener a;

	listen_at(rig, "a", &a);
	mad_header_write(mad, &(struct mad_header){ UMAD_CLASS_SUBN_LID_ROUTED, 1, UMAD_METHOD_GET,
						    .attribute = UMAD_SM_ATTR_NODE_INFO });
	for (int i = 0; i < 10; i++)
		sim_send(a.host, &(struct sim_packet){ 1, 3, .payload = mad, .length = MAD_BYTES });
	rig_run(rig, MILLISECONDS);
	ck_assert_int_eq(a.packets, 4);
	ck_assert_int_eq(sim_counters(rig->sim, rig_node(rig, "s2"))->overruns, 6);
	sim_detach(a.host);
	rig_destroy(rig);
}

/* The kernel sets no timeout on these, so OpenSM would wait for a lost one for ever. */
TEST(a_burst_for_the_own_port_is_never_lost)
{
	struct rig *rig = running_line();
	struct umad_smp smp = { .dr_slid = 0xffff, .dr_dlid = 0xffff };
	struct listener a;

	listen_at(rig, "a", &a);
	mad_header_write((uint8_t *)&smp,
			 &(struct mad_header){ UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, UMAD_METHOD_GET,
					       .attribute = UMAD_SM_ATTR_NODE_INFO });
	for (int i = 0; i < 10; i++)
		sim_send(a.host, &(struct sim_packet){ 0xffff, 0xffff, .payload = (uint8_t *)&smp,
						       .length = MAD_BYTES });
	rig_run(rig, MILLISECONDS);
	ck_assert_int_eq(a.packets, 10);
	sim_detach(a.host);
	rig_destroy(rig);
}

TEST(links_fail_return_and_train_lower)
{
	struct rig *rig = running_line();
	const struct sma_port *far = sim_port(rig->sim, rig_port(rig, "s2:3"));
	struct listener a, b;

	listen_at(rig, "a", &a);
	listen_at(rig, "b", &b);
	rig_fault(rig, "unlink s1 3");
	rig_run(rig, MILLISECONDS);
	ck_assert_int_eq(far->state, SMA_DOWN);
	ck_assert_int_eq(a.packets, 2); /* a trap from either switch */

	rig_fault(rig, "degrade s1 3 1xQDR");
	rig_fault(rig, "relink s2 3");
	rig_run(rig, SECONDS);
	ck_assert_int_eq(far->state, SMA_INIT);
	ck_assert_str_eq(link_rate_text(far->rate).text, "1xQDR");
	rig_fault(rig, "heal");
	rig_fault(rig, "flap s1 3 5 10ms");
	rig_run(rig, SECONDS);
	ck_assert_str_eq(link_rate_text(far->rate).text, "4xHDR");
	ck_assert_int_eq(far->counters[SMA_LINK_DOWNED], 6);

	rig_fault(rig, "restart s2");
	rig_run(rig, SECONDS);
	ck_assert_int_eq(rig_lid(rig, "s2"), 0);
	ck_assert_int_eq(rig_lid(rig, "b"), 4);
	ck_assert_int_eq(b.events, SMA_EVENT_STATE);
	sim_detach(a.host);
	sim_detach(b.host);
	rig_destroy(rig);
}

TEST(nodes_misbehave_on_command)
{
	struct rig *rig = running_line();
	const struct sma_node *b = sim_node(rig->sim, rig_node(rig, "b"));

	rig_fault(rig, "silent s2 on");
	ck_assert_str_eq(who(rig, "1,2", 0), "");
	rig_fault(rig, "drop-sets b on");
	ck_assert_str_eq(who(rig, "1,2,1", 0), "b");
	ck_assert_int_eq(write_block(rig, "1,2,1", UMAD_SM_ATTR_PKEY_TABLE, 0, 5), RIG_SILENCE);
	ck_assert_int_eq(sma_pkey(b, 1, 0), 0xffff);
	rig_fault(rig, "heal");
	rig_fault(rig, "drop-set-answers b on 0x16");
	ck_assert_int_eq(write_block(rig, "1,2,1", UMAD_SM_ATTR_PKEY_TABLE, 0, 5), RIG_SILENCE);
	ck_assert_int_eq(sma_pkey(b, 1, 0), 5);
	ck_assert_int_eq(write_block(rig, "1,2,1", UMAD_SM_ATTR_GUID_INFO, 9, 0), 0x1c);
	ck_assert_int_eq(rig_counters(rig)->sets, 3);
	ck_assert_int_eq(rig_counters(rig)->refused_sets, 1);

	rig_fault(rig, "delay b 2000");
	ck_assert_str_eq(who(rig, NULL, 4), "");
	rig_fault(rig, "m-key c 1 0x55 2");
	ck_assert_str_eq(who(rig, NULL, 5), "");
	rig_fault(rig, "loss s1 100%%");
	ck_assert_str_eq(who(rig, NULL, 3), "");
	rig_destroy(rig);
}

TEST(a_port_without_a_manager_refuses_as_the_kernel_does)
{
	struct rig *rig = running_line();
	uint8_t data[SMP_DATA_BYTES] = { 0 };
	struct rig_smp query = { .lid = 4, .attribute = UMAD_SM_ATTR_SM_INFO };
	struct transport *first = sim_transport_open(rig->sim, rig_port(rig, "b"));
	struct transport *second = sim_transport_open(rig->sim, rig_port(rig, "b"));
	struct error error;

	ck_assert_int_eq(rig_smp(rig, rig_port(rig, "a"), query, data), 0xc);
	ck_assert(first->ops->become_manager(first, &error));
	ck_assert(!second->ops->become_manager(second, &error));
	ck_assert_int_eq(rig_smp(rig, rig_port(rig, "a"), query, data), RIG_SILENCE);
	first->ops->close(first);
	ck_assert(second->ops->become_manager(second, &error));
	second->ops->close(second);
	rig_destroy(rig);
}

TEST(bad_commands_say_what_is_wrong)
{
	static const struct {
		const char *words[6], *message;
	} cases[] = {
		{ { "explode" }, "no command \"explode\"" },
		{ { "unlink", "s1" }, "usage: unlink NODE PORT" },
		{ { "unlink", "s1", "1", "2" }, "usage: unlink NODE PORT" },
		{ { "unlink", "s9", "1" }, "s9" },
		{ { "unlink", "s1", "5" }, "from 1 to 4" },
		{ { "unlink", "s1", "4" }, "has no cable" },
		{ { "loss", "s1", "nan" }, "from 0 to 100%" },
		{ { "silent", "s1", "yes" }, "neither on nor off" },
		{ { "degrade", "s1", "1", "3xQDR" }, "1xQDR" },
		{ { "ability", "s1", "vl-code", "9" }, "from 1 to 5" },
		{ { "raise", "s1", "1", "Errors", "9" }, "SymbolErrorCounter" },
		{ { "trap-flood", "s1", "1", "64", "9" }, "cannot be sent" },
		{ { "route", "a", "1", "1" }, "not a switch" },
	};
	struct rig *rig = running_line();
	struct error error;

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		int count = 0;

		while (cases[i].words[count])
			count++;
		ck_assert(!sim_command(rig->sim, count, cases[i].words, stdout, &error));
		REQUIRE_CONTAINS(error.text, cases[i].message);
	}
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}
