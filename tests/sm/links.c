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

static const char *rate_at(struct rig *rig, const char *place)
{
	static struct link_rate_text text;
	const struct sma_port *port = sim_port(rig->sim, rig_port(rig, place));

	ck_assert_uint_eq(port->state, SMA_ACTIVE);
	text = link_rate_text(port->rate);
	return text.text;
}

static void reconfigure(struct rig *rig, const char *yaml)
{
	rig_write_config(rig->first, yaml);
	rig_command(rig->first, "reload", NULL);
	rig_settle(rig);
}

static void bounce(struct rig *rig, const char *port)
{
	rig_fault(rig, "unlink %s", port);
	rig_settle(rig);
	rig_fault(rig, "relink %s", port);
	rig_settle(rig);
}

static bool status_says(struct rig *rig, const char *part)
{
	SCRATCH char *text = json_dumps(rig_command(rig->first, "status", NULL), 0);

	return strstr(text, part);
}

TEST(links_come_up_within_their_limits)
{
	struct rig *rig = rig_of_devices("fattree2 4", "quantum-2", "connectx-7",
					 "subnet:\n  link-limits:\n  - {speed: EDR}\n  - {speed: "
					 "SDR, only-below-fdr: true}\n"
					 "  - {links: [h5, 'leaf2:3'], speed: FDR, width: 2x}");

	rig_start(rig->first);
	rig_settle(rig);
	REQUIRE_SOUND(rig);
	ck_assert_str_eq(rate_at(rig, "h1"), "4xEDR");
	ck_assert_str_eq(rate_at(rig, "leaf1:4"), "4xEDR");
	ck_assert_str_eq(rate_at(rig, "h5"), "2xFDR");
	ck_assert_str_eq(rate_at(rig, "leaf2:3"), "2xFDR");
	ck_assert_uint_eq(rig_counters(rig)->refused_sets, 0);
	ck_assert(!status_says(rig, "link-degraded") && !status_says(rig, "link-flapping"));
	/* The manager does not restart its own link. */
	ck_assert(status_says(rig, "until they next come up: 1,"));
	rig_destroy(rig);
}

TEST(a_link_in_use_takes_its_limit_when_it_next_comes_up)
{
	struct rig *rig = rig_of_ndr("version: 1");

	reconfigure(rig, "subnet: {link-limits: {links: h9, speed: QDR}}");
	ck_assert_str_eq(rate_at(rig, "h9"), "4xHDR");
	ck_assert(status_says(rig, "above subnet.link-limits"));
	bounce(rig, "h9 1");
	ck_assert_str_eq(rate_at(rig, "h9"), "4xQDR");
	ck_assert(!status_says(rig, "link-limits"));

	reconfigure(rig, "version: 1");
	bounce(rig, "h9 1");
	ck_assert_str_eq(rate_at(rig, "h9"), "4xHDR");
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

TEST(a_port_that_is_down_gets_its_limit)
{
	struct rig *rig = rig_of_ndr("version: 1");
	struct restarts restarts = { rig };

	rig_fault(rig, "unlink leaf2 5");
	reconfigure(rig, "subnet: {link-limits: {links: 'leaf2:5', speed: EDR}}");
	sim_on_set(rig->sim, count_restart, &restarts);
	rig_fault(rig, "relink leaf2 5");
	rig_settle(rig);
	ck_assert_str_eq(rate_at(rig, "leaf2:5"), "4xEDR");
	ck_assert_uint_eq(restarts.count, 0);
	rig_destroy(rig);
}
