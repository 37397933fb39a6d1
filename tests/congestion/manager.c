/* The congestion control manager on the virtual fabric. */
#include "conf/conf.h"
#include "congestion/report.h"
#include "tests/conf/support.h"
#include "tests/support/rig.h"

#include <stdio.h>
#include <sys/stat.h>

enum { HOSTS = 8, SWITCHES = 6, MAX_SETS = 256 };

#define ON "congestion: {enabled: true}\n"
#define OFF "congestion: {enabled: false}\n"

static struct rig *rig;

static struct seen_set {
	uint32_t node, block;
	uint16_t attribute;
} sets[MAX_SETS];
static unsigned set_count;

static void note_set(UNUSED void *context, const struct sim_set *set)
{
	if (set->header.class != CC_CLASS)
		return;
	REQUIRE(rig->manager->times_up, "a Set came before SUBNET UP");
	REQUIRE(set_count < MAX_SETS, "the Sets do not end");
	sets[set_count++] =
		(struct seen_set){ set->node, set->header.modifier, set->header.attribute };
}

static void prepare(void)
{
	rig = rig_create("fattree2 4", 1);
	rig_add_manager(rig, NULL);
	sim_on_set(rig->sim, note_set, NULL);
	set_count = 0;
}

static void start(const char *yaml)
{
	rig_set_policy(rig->first, must_load(yaml));
	rig_start(rig->first);
	rig_wait_up(rig->first);
	rig_run(rig, 3 * SECONDS);
}

static void change_to(const char *yaml)
{
	struct policy *policy = must_load(yaml);

	set_count = 0;
	manager_set_policy(rig->manager, policy);
	policy_release(policy);
	rig_run(rig, 3 * SECONDS);
}

static unsigned sets_to(const char *name)
{
	unsigned count = 0;

	for (unsigned i = 0; i < set_count; i++)
		count += sets[i].node == rig_node(rig, name);
	return count;
}

static json_int_t count_of(const char *state)
{
	return json_get_integer(
		json_object_get(rig_command(rig->first, "congestion", NULL), "counts"), state);
}

/* Gives a node a MAD as another program would. False if it does not answer. */
static bool exchange(const char *name, uint8_t method, uint16_t attribute, uint64_t key,
		     uint8_t *data)
{
	uint8_t mad[MAD_BYTES] = { 0 };

	sim_on_set(rig->sim, NULL, NULL);
	mad_header_write(mad, &(struct mad_header){ CC_CLASS, CC_CLASS_VERSION, method,
						    .attribute = attribute });
	put_be64(mad + MAD_KEY_OFFSET, key);
	memcpy(mad + MAD_DATA_OFFSET, data, CC_TABLE_BYTES);

	bool answered = sim_process_mad(rig->sim, rig_port(rig, name), 1, mad) == SMA_ANSWERED;

	memcpy(data, mad + MAD_DATA_OFFSET, CC_TABLE_BYTES);
	sim_on_set(rig->sim, note_set, NULL);
	return answered;
}

static bool is_blank(const char *name, uint16_t attribute)
{
	uint8_t data[CC_TABLE_BYTES] = { 0 }, zeros[CC_TABLE_BYTES] = { 0 };

	REQUIRE(exchange(name, UMAD_METHOD_GET, attribute, 0, data), "%s is silent", name);
	return !memcmp(data, zeros, sizeof(data));
}

static void require_switches(bool first)
{
	ck_assert_uint_gt(set_count, SWITCHES);
	for (unsigned i = 1; i < set_count; i++) {
		bool before = sets[i - 1].attribute == CC_SWITCH_SETTING;
		bool now = sets[i].attribute == CC_SWITCH_SETTING;

		REQUIRE(before == now || before == first, "Set %u is out of order", i);
	}
}

TEST(senders_come_first_and_nothing_is_written_twice)
{
	prepare();
	start(ON);
	require_switches(false);
	ck_assert_uint_eq(set_count, 2 * HOSTS + SWITCHES);
	ck_assert_int_eq(count_of("in_step"), HOSTS + SWITCHES);

	set_count = 0;
	rig_run(rig, 60 * SECONDS);
	rig_restart(rig->first);
	rig_wait_up(rig->first);
	rig_run(rig, 20 * SECONDS);
	ck_assert_uint_eq(set_count, 0);

	change_to("congestion: {enabled: true, switches: {threshold: 3}}");
	ck_assert_uint_eq(set_count, SWITCHES);
	rig_destroy(rig);
}

TEST(silence_touches_nothing_and_off_undoes_all)
{
	prepare();
	start("");
	ck_assert_int_eq(count_of("unmanaged"), HOSTS + SWITCHES);
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "congestion", NULL)), "supported");
	ck_assert_uint_eq(set_count, 0);
	change_to(OFF);
	ck_assert_uint_eq(set_count, 0);

	change_to(ON);
	change_to("");
	rig_run(rig, 60 * SECONDS);
	ck_assert_uint_eq(set_count, 0);
	ck_assert(!is_blank("h3", CC_TABLE));

	change_to(OFF);
	require_switches(true);
	ck_assert(is_blank("h3", CC_TABLE) && is_blank("h3", CC_SENDER_SETTING));
	ck_assert(is_blank("leaf1", CC_SWITCH_SETTING));
	set_count = 0;
	rig_run(rig, 60 * SECONDS);
	ck_assert_uint_eq(set_count, 0);
	rig_destroy(rig);
}

TEST_SEEDS(a_restarted_node_is_set_up_again, 2)
{
	const char *name = seed ? "spine0" : "h3";

	prepare();
	start(ON);
	set_count = 0;
	rig_fault(rig, "restart %s", name);
	RIG_WITHIN(rig, 6 * SECONDS, sets_to(name));
	rig_run(rig, 3 * SECONDS);
	ck_assert_uint_eq(sets_to(name), set_count);
	ck_assert(!is_blank(name, seed ? CC_SWITCH_SETTING : CC_SENDER_SETTING));
	ck_assert_uint_eq(test_log_count("was mended"), 0);
	rig_destroy(rig);
}

TEST(a_change_is_found_and_only_that_is_mended)
{
	uint8_t setting[CC_TABLE_BYTES] = { [CC_SENDER_LEVELS + 1] = 1 };

	prepare();
	start(ON);
	set_count = 0;
	exchange("h2", UMAD_METHOD_SET, CC_SENDER_SETTING, 0, setting);
	rig_run(rig, 12 * SECONDS);
	ck_assert(set_count == 1 && sets[0].attribute == CC_SENDER_SETTING && sets_to("h2"));
	ck_assert_uint_eq(test_log_count("was mended"), 1);
	rig_destroy(rig);
}

static unsigned congestion_mads;

static void count_mad(void *lid, const struct mad_message *message, bool outgoing)
{
	congestion_mads += outgoing && mad_header_read(message->bytes).class == CC_CLASS &&
			   message->address.lid == *(uint16_t *)lid;
}

TEST_SEEDS(nodes_without_it_are_skipped_and_left_in_peace, 2)
{
	prepare();
	rig_fault(rig, "ability h3 no-congestion-control %d",
		  seed ? SMA_CC_SILENT : SMA_CC_REFUSED);
	rig_fault(rig, "ability h4 congestion-blocks 0");
	start(ON);
	ck_assert_int_eq(count_of("skipped"), 2);
	ck_assert_int_eq(count_of("in_step"), HOSTS + SWITCHES - 2);

	uint16_t lid = rig_lid(rig, "h3");

	congestion_mads = 0;
	mad_engine_tap(rig->manager->engine, count_mad, &lid);
	rig_run(rig, 600 * SECONDS);
	ck_assert_uint_le(congestion_mads, seed ? 9 : 0);
	ck_assert_uint_eq(test_log_count("congestion control is on"), 1);
	rig_destroy(rig);
}

TEST(a_slow_pass_does_not_hold_up_the_report)
{
	prepare();
	rig_fault(rig, "ability h3 no-congestion-control %d", SMA_CC_SILENT);
	start("sweep: {timeout: 10s}\n" ON);

	usec_t asked = clock_now(&rig->clock);

	ck_assert_int_eq(count_of("pending"), 1 + SWITCHES);
	ck_assert_int_lt(clock_now(&rig->clock) - asked, 6 * SECONDS);
	rig_destroy(rig);
}

TEST(a_pass_that_only_looks_goes_on_when_the_last_port_it_waits_for_is_gone)
{
	prepare();
	start("sweep: {timeout: 10s}\n");
	rig_fault(rig, "power h3 off");
	ck_assert_int_eq(
		json_get_integer(rig_command(rig->first, "congestion log", NULL), "logs_read"),
		HOSTS - 1 + SWITCHES);
	rig_destroy(rig);
}

TEST(one_group_can_go_first)
{
	prepare();
	start("congestion: {enabled: true, hosts: [h1, h2]}");
	ck_assert_uint_eq(set_count, 2 * 2 + SWITCHES);
	ck_assert_int_eq(count_of("unmanaged"), HOSTS - 2);

	rig_kill(rig->first);
	set_count = 0;
	start("congestion: {enabled: true, hosts: [h2, h3]}");
	ck_assert(is_blank("h1", CC_TABLE) && !is_blank("h3", CC_TABLE));
	ck_assert_uint_eq(sets_to("h1") + sets_to("h3"), set_count);
	rig_destroy(rig);
}

TEST(tables_fit_each_adapter)
{
	char yaml[1024], *end = stpcpy(yaml, "congestion: {enabled: true, senders: {table: [0");

	prepare();
	rig_fault(rig, "ability h3 congestion-blocks 1");
	start("congestion: {enabled: true, fan-in: 128}");
	ck_assert(sets_to("h2") == 3 && sets_to("h3") == 2);
	ck_assert_uint_eq(
		json_array_size(json_object_get(
			rig_command(rig->first, "congestion table", "{'host': 'h3'}"), "table")),
		64);

	for (int i = 1; i < 100; i++)
		end += sprintf(end, ", %d", i);
	stpcpy(end, "]}}");
	change_to(yaml);
	rig_run(rig, 120 * SECONDS);
	ck_assert_uint_eq(sets_to("h3"), 0);
	ck_assert_int_eq(count_of("failed"), 1);
	ck_assert_uint_eq(test_log_count("literal table is larger"), 1);
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "status", NULL)),
			 "congestion-failed");
	rig_destroy(rig);
}

static const char *with_key(const char *key, const char *section)
{
	static char yaml[PATH_MAX + 100];
	const char *path = test_file("cc-key", key);

	chmod(path, S_IRUSR | S_IWUSR);
	snprintf(yaml, sizeof(yaml), "keys: {cc-key-file: %s}\n%s", path, section);
	return yaml;
}

static bool answers_to(const char *name, uint64_t key)
{
	uint8_t data[CC_TABLE_BYTES] = { 0 };

	return exchange(name, UMAD_METHOD_GET, CC_KEY_INFO, key, data);
}

TEST(the_key_is_set_changed_and_cleared)
{
	prepare();
	start(with_key("0x11", ON));
	ck_assert(answers_to("h3", 0x11) && !answers_to("h3", 0) && !answers_to("leaf1", 0));

	rig_kill(rig->first);
	start(with_key("0x22", ON));
	ck_assert(answers_to("h3", 0x22) && !answers_to("h3", 0x11));
	ck_assert_int_eq(count_of("in_step"), HOSTS + SWITCHES);

	change_to(OFF);
	rig_run(rig, 5 * SECONDS);
	ck_assert(is_blank("h3", CC_KEY_INFO) && is_blank("leaf1", CC_KEY_INFO));
	ck_assert(is_blank("h3", CC_TABLE));
	rig_destroy(rig);
}

TEST(a_foreign_key_is_reported_and_not_used)
{
	uint8_t key[CC_TABLE_BYTES] = { 0x77 };

	prepare();
	exchange("h3", UMAD_METHOD_SET, CC_KEY_INFO, 0, key);
	start(ON);
	ck_assert_uint_eq(sets_to("h3"), 0);
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "congestion", NULL)), "holds a key");
	rig_destroy(rig);
}

/* Undoes every Set of h3's table, as a node does that acknowledges and forgets. */
static void forget_table(void *context, const struct sim_set *set)
{
	uint8_t zeros[CC_TABLE_BYTES] = { 0 };

	note_set(context, set);
	if (set->header.class == CC_CLASS && set->header.attribute == CC_TABLE &&
	    set->node == rig_node(rig, "h3"))
		exchange("h3", UMAD_METHOD_SET, CC_TABLE, 0, zeros);
	sim_on_set(rig->sim, forget_table, NULL);
}

TEST(what_a_node_does_not_keep_is_written_once)
{
	prepare();
	sim_on_set(rig->sim, forget_table, NULL);
	start(ON);
	rig_run(rig, 120 * SECONDS);
	ck_assert_uint_eq(sets_to("h3"), 2);
	ck_assert_uint_eq(test_log_count("does not keep it"), 1);
	rig_destroy(rig);
}

TEST_SEEDS(it_comes_in_step_despite_loss, 4)
{
	prepare();
	start("");
	rig_fault(rig, "loss leaf1 %d", 20 + 10 * seed);
	rig_fault(rig, "drop-set-answers h7 on");
	change_to(ON);
	rig_run(rig, 20 * SECONDS);
	rig_fault(rig, "heal");
	rig_run(rig, 200 * SECONDS);
	ck_assert_int_eq(count_of("in_step"), HOSTS + SWITCHES);
	rig_destroy(rig);
}

TEST(a_standby_looks_and_does_not_write)
{
	prepare();
	start("");

	struct rig_manager *standby = rig_add_manager(rig, "h5");

	rig_set_policy(standby, must_load(ON));
	rig_start(standby);
	rig_run(rig, 30 * SECONDS);
	ck_assert_int_eq(json_get_integer(json_object_get(rig_command(standby, "congestion", NULL),
							  "counts"),
					  "out_of_step"),
			 HOSTS + SWITCHES);
	ck_assert_uint_eq(set_count, 0);
	rig_destroy(rig);
}

TEST(logs_name_hot_ports_and_their_flows)
{
	prepare();
	start(ON);
	rig_fault(rig, "congested leaf0 2 %u %u 0", rig_lid(rig, "h7"), rig_lid(rig, "h1"));
	for (int i = 0; i < 3; i++)
		rig_fault(rig, "congested leaf2 1 %u %u 1", rig_lid(rig, i ? "h2" : "h3"),
			  rig_lid(rig, "h4"));

	json_t *hot = json_object_get(rig_command(rig->first, "congestion log", NULL), "hot_ports");
	json_t *flows = json_object_get(json_array_get(hot, 0), "flows");

	ck_assert(json_array_size(hot) == 2 && json_array_size(flows) == 2);
	ck_assert_str_eq(json_get_text(json_array_get(hot, 0), "leads_to"), "h4 mlx5_0");
	ck_assert_str_eq(json_get_text(json_array_get(flows, 1), "source"), "h2 mlx5_0");
	ck_assert_int_eq(json_get_integer(json_array_get(flows, 1), "events"), 2);

	/* A sender's log: one event, on SL 5, towards h4. */
	struct cc_log log = { fabric_port(rig->fabric, rig_port(rig, "h2"))->guid,
			      { [0] = 2, [3] = 1, [15] = 0x50, [23] = rig_lid(rig, "h4") } };
	json_t *report = cc_log_report(rig->manager->published, &(cc_log_vec){ &log, 1 });
	json_t *slowed = json_array_get(json_object_get(report, "slowed_flows"), 0);

	ck_assert_str_eq(json_get_text(slowed, "destination"), "h4 mlx5_0");
	ck_assert_int_eq(json_get_integer(slowed, "sl"), 5);
	json_decref(report);
	rig_destroy(rig);
}
