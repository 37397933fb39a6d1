/* Firmware and adaptive routing, as the manager reads them. */
#include "manager/health/health.h"
#include "report/metrics.h"
#include "tests/sm/devices.h"

static const char *told(struct rig_manager *manager, const char *name, const char *member)
{
	SCRATCH char *arguments = xasprintf("{'name': '%s'}", name);
	json_t *nodes = json_object_get(rig_command(manager, "node", arguments), "nodes");

	return json_get_text(json_array_get(nodes, 0), member);
}

static json_t *problems(struct rig_manager *manager)
{
	return json_object_get(rig_command(manager, "status", NULL), "problems");
}

struct vendor_mads {
	unsigned gets, others;
};

static void count_vendor_mads(void *context, const struct mad_message *message, bool outgoing)
{
	struct mad_header header = mad_header_read(message->bytes);
	struct vendor_mads *count = context;

	if (outgoing && mad_class_is_smp(header.class) && header.attribute >= VENDOR_ATTRIBUTES)
		++*(header.method == UMAD_METHOD_GET ? &count->gets : &count->others);
}

TEST(the_version_is_taken_from_the_old_fields_only_if_the_new_are_zero)
{
	uint8_t data[SMP_DATA_BYTES] = { 0, 2, 42, 50 };

	snprintf((char *)data + 16, 20, "0123456789abcdefXY");

	struct firmware firmware = firmware_read(data);
	ck_assert_str_eq(firmware_version(&firmware).text, "2.42.0050");
	ck_assert_str_eq(firmware.psid, "0123456789abcdef");
	put_be32(data + 36, 31);
	put_be32(data + 40, 2012);
	put_be32(data + 44, 1024);
	firmware = firmware_read(data);
	ck_assert_str_eq(firmware_version(&firmware).text, "31.2012.1024");
}

TEST(firmware_is_read_after_subnet_up_and_again_after_a_restart)
{
	struct rig *rig = rig_of_devices("fattree2 8", "quantum-2", "connectx-7", NULL);
	struct vendor_mads sent = { 0 };

	rig_start(rig->first);
	mad_engine_tap(rig->manager->engine, count_vendor_mads, &sent);
	rig_wait_up(rig->first);
	ck_assert_uint_eq(sent.gets, 0);
	rig_run(rig, 60 * SECONDS);
	/* Two of each adapter's three look for virtualization that was left on. */
	ck_assert_uint_eq(sent.gets, 3 * 32 + 3 * 12);
	ck_assert_str_eq(told(rig->first, "h5", "model"), "ConnectX-7");
	ck_assert_str_eq(told(rig->first, "h5", "firmware"), "28.40.1000");
	ck_assert_str_eq(told(rig->first, "leaf1", "psid"), "MT_0000000579");
	ck_assert_uint_eq(json_array_size(problems(rig->first)), 0);

	rig_fault(rig, "firmware h5 28.39.2048");
	rig_fault(rig, "firmware h6 28.38.1002 OTHER_BOARD");
	rig_fault(rig, "firmware spine1 31.2012.1068");
	rig_settle(rig);
	ck_assert_str_eq(told(rig->first, "h5", "firmware"), "28.39.2048");
	ck_assert(status_has(rig, "ConnectX-7 (PSID MT_0000001120) runs 2 firmware versions: "
				  "28.40.1000 on 30 nodes; 28.39.2048 on h5 mlx5_0"));
	ck_assert(status_has(rig, "31.2012.1068 on spine1"));
	ck_assert_uint_eq(json_array_size(json_object_get(rig_command(rig->first, "nodes", NULL),
							  "mixed_firmware")),
			  2);
	rig_destroy(rig);
}

TEST(a_psid_stays_text_in_the_metrics)
{
	struct rig *rig = rig_of_ndr(NULL);
	static char text[1 << 20];

	rig_fault(rig, "firmware h5 1.2.3 a\"b\\\x1b");
	rig_settle(rig);

	struct metrics *metrics =
		metrics_create(manager_status(rig->manager), (unsigned[TROUBLES]){ 0 },
			       health_survey(rig->manager));
	metrics_read(metrics, text, sizeof(text) - 1);
	REQUIRE_CONTAINS(
		text, "model=\"ConnectX-7\",firmware=\"1.2.0003\",psid=\"a\\\"b\\\\\\\\x1b\"} 1\n");
	REQUIRE_CONTAINS(text, "model=\"Quantum-2\",firmware=\"31.2012.1024\"");
	metrics_destroy(metrics);
	rig_destroy(rig);
}

TEST(old_and_foreign_devices_are_not_asked)
{
	struct rig *rig = rig_of_devices("fattree2 4", "quantum-2", "connectx-3", NULL);
	struct vendor_mads sent = { 0 };

	VEC_FOREACH (sw, &rig->fabric->switches)
		sim_node(rig->sim, sw->node)->vendor_id = 0x66a;
	rig_start(rig->first);
	mad_engine_tap(rig->manager->engine, count_vendor_mads, &sent);
	rig_settle(rig);
	ck_assert_uint_eq(sent.gets, 0);
	ck_assert_str_eq(told(rig->first, "h1", "model"), "ConnectX-3");
	ck_assert_str_eq(told(rig->first, "leaf1", "model"), "");
	rig_destroy(rig);
}

static usec_t repair_time(struct rig *rig)
{
	usec_t start = clock_now(&rig->clock);

	rig_fault(rig, "unlink leaf1 5");
	rig_wait_up(rig->first);
	return clock_now(&rig->clock) - start;
}

TEST_SEEDS(silence_or_an_error_counts_against_nobody_and_delays_no_repair, 3)
{
	static const struct sma_answer answers[] = {
		{ VENDOR_GENERAL_INFO, 0, GENERAL_FIRMWARE, .silent = true },
		{ VENDOR_GENERAL_INFO, UMAD_STATUS_BUSY, GENERAL_FIRMWARE },
		{ VENDOR_GENERAL_INFO, UMAD_STATUS_ATTR_NOT_SUPPORTED, GENERAL_FIRMWARE },
	};
	struct rig *healthy = rig_of_ndr(NULL), *rig = rig_of_ndr(NULL);

	/* The fault `silent` would take the traps away, too. */
	for (uint32_t node = 0; node < rig->fabric->nodes.count; node++) {
		sim_node(rig->sim, node)->vendor.answers = &answers[seed];
		sim_node(rig->sim, node)->vendor.answer_count = 1;
	}
	rig_run(healthy, 2 * SECONDS);
	rig_run(rig, 2 * SECONDS);
	ck_assert_int_le(repair_time(rig), repair_time(healthy) + MILLISECONDS);
	rig_fault(rig, "relink leaf1 5");
	rig_settle(rig);

	uint64_t times_up = rig->manager->times_up;
	rig_run(rig, 200 * SECONDS);
	ck_assert_uint_eq(rig->manager->times_up, times_up);
	REQUIRE(!json_array_size(problems(rig->first)), "%s", rig_text(rig, problems(rig->first)));
	ck_assert_str_eq(told(rig->first, "leaf1", "firmware"), "");
	sim_node(rig->sim, rig_node(rig, "leaf1"))->vendor.answer_count = 0;
	rig_run(rig, 320 * SECONDS);
	ck_assert_str_eq(told(rig->first, "leaf1", "firmware"), "31.2012.1024");
	rig_destroy(rig);
	rig_destroy(healthy);
}

TEST(a_model_that_never_answers_is_asked_sparingly)
{
	struct rig *rig = rig_of_ndr(NULL);
	struct vendor_mads sent = { 0 };

	for (int host = 0; host < 32; host++)
		rig_fault(rig, "silent h%d on 0xff17", host);
	mad_engine_tap(rig->manager->engine, count_vendor_mads, &sent);
	rig_run(rig, 10 * SECONDS);
	/* The look for virtualization gives up after its first 16 ports. */
	ck_assert_uint_le(sent.gets, 3 * 12 + 2 * 8 + 16);
	ck_assert_str_eq(told(rig->first, "spine3", "firmware"), "31.2012.1024");
	rig_fault(rig, "silent h31 off");
	rig_run(rig, 300 * SECONDS);
	ck_assert_str_eq(told(rig->first, "h31", "firmware"), "28.40.1000");
	rig_destroy(rig);
}

TEST(master_and_observer_name_adaptive_switches_and_write_nothing_of_it)
{
	struct rig *rig = rig_of_devices("fattree2 4", "quantum-2", "connectx-7", NULL);
	struct rig_manager *observer = rig_add_manager(rig, "h3"),
			   *standby = rig_add_manager(rig, "h5");
	struct vendor_mads sent = { 0 }, of_standby = { 0 };

	rig_fault(rig, "adaptive-routing leaf2 on");
	rig_start(rig->first);
	mad_engine_tap(rig->manager->engine, count_vendor_mads, &sent);
	rig_wait_up(rig->first);
	observer->options.observe = true;
	rig_start(observer);
	rig_start(standby);
	mad_engine_tap(standby->manager->engine, count_vendor_mads, &of_standby);
	rig_run(rig, 5 * SECONDS);
	ck_assert(status_has(rig, "adaptive routing is on in 1 of 6 switches: leaf2;"));
	REQUIRE_CONTAINS(rig_text(rig, problems(observer)), "on in 1 of 6 switches: leaf2;");
	ck_assert_str_eq(told(observer, "leaf2", "adaptive_routing"), "on");
	ck_assert_str_eq(told(observer, "leaf1", "adaptive_routing"), "off");

	rig_fault(rig, "adaptive-routing spine0 on");
	rig_run(rig, 320 * SECONDS);
	REQUIRE_CONTAINS(rig_text(rig, problems(observer)), "on in 2 of 6 switches");
	ck_assert_uint_eq(test_log_count("adaptive routing is on"), 2);
	rig_fault(rig, "restart leaf2");
	rig_fault(rig, "restart spine0");
	rig_settle(rig);
	ck_assert(!status_has(rig, "adaptive routing is on"));
	ck_assert_uint_gt(sent.gets, 0);
	ck_assert_uint_eq(sent.others, 0);
	ck_assert_int_eq(standby->manager->role, ROLE_STANDBY);
	ck_assert_uint_eq(of_standby.gets + of_standby.others, 0);
	rig_destroy(rig);
}
