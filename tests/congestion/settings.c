/* Reading the congestion section, and what is derived from it. */
#include "congestion/settings.h"
#include "tests/qos/support.h"

static struct cc_sender sender_of(const struct policy *policy, const struct fabric *fabric,
				  const char *host, unsigned blocks)
{
	struct cc_plan plan = cc_plan_of(&policy->congestion, fabric);
	struct cc_sender sender;
	struct error error;

	REQUIRE(cc_plan_sender(&plan, must_find_port(fabric, host), blocks, &sender, &error), "%s",
		error.text);
	return sender;
}

static unsigned timer_of(const struct cc_sender *sender, unsigned sl)
{
	return get_be16(sender->setting + cc_entry_offset(sl) + CC_ENTRY_TIMER);
}

TEST_SEEDS(derived_tables_rise_past_the_worst_fan_in, 4)
{
	struct policy *policy = must_load("congestion: {enabled: true}");
	struct fabric *fabric = must_make_fabric(
		(const char *[]){ "ring 3 1", "fattree2 8", "fattree2 16", "fattree2 48" }[seed]);

	for (unsigned blocks = 1; blocks <= 4; blocks++) {
		struct cc_sender sender = sender_of(policy, fabric, "h0", blocks);

		REQUIRE(sender.entries >= 64 && sender.entries <= blocks * 64, "%u entries",
			sender.entries);
		ck_assert_double_eq(cct_delay(sender.table[0]), 0);
		for (unsigned i = 1; i < sender.entries; i++)
			REQUIRE(cct_delay(sender.table[i]) >= cct_delay(sender.table[i - 1]),
				"it falls at %u", i);
		ck_assert_double_gt(cct_delay(sender.table[sender.entries - 1]),
				    fabric_count_hosts(fabric));
	}
	fabric_destroy(fabric);
	policy_release(policy);
}

TEST(one_odd_host_changes_only_its_own_table)
{
	struct policy *policy = must_load("congestion: {enabled: true}");
	struct fabric *fabric = must_make_fabric("fattree2 16");
	struct cc_sender before = sender_of(policy, fabric, "h0", 2);

	must_find_port(fabric, "h1")->rate = (struct link_rate){ 1, SPEED_SDR };
	must_find_port(fabric, "h2")->rate = (struct link_rate){ 4, SPEED_XDR };

	struct cc_sender after = sender_of(policy, fabric, "h0", 2);
	struct cc_sender fast = sender_of(policy, fabric, "h2", 2);

	ck_assert_mem_eq(&before, &after, sizeof(before));
	ck_assert_uint_eq(timer_of(&fast, 0), timer_of(&before, 0));
	ck_assert_double_gt(cct_delay(fast.table[127]), 1.9 * cct_delay(before.table[127]));
	fabric_destroy(fabric);
	policy_release(policy);
}

TEST(switches_mark_as_victims_towards_hosts)
{
	struct policy *policy = must_load("congestion: {enabled: true}");
	struct fabric *fabric = must_make_fabric("fattree2 20 2");
	struct cc_plan plan = cc_plan_of(&policy->congestion, fabric);
	uint8_t setting[CC_SWITCH_BYTES];

	VEC_FOREACH (each, &fabric->switches) {
		const struct node *node = fabric_node(fabric, each->node);

		cc_plan_switch(&plan, node, setting);
		ck_assert_uint_ne(setting[CC_SWITCH_THRESHOLD], 0);
		FOR_EACH_PORT (port, fabric, node) {
			bool to_host = port->peer != NO_INDEX &&
				       port_is_host(fabric, port_peer(fabric, port));

			REQUIRE((setting[35 - port->number / 8] >> port->number % 8 & 1) == to_host,
				"port %u", port->number);
		}
	}
	fabric_destroy(fabric);
	policy_release(policy);
}

TEST(overrides_apply_by_class_and_host)
{
	struct policy *policy = must_load(
		"groups: {gpu: [h1]}\n"
		"qos: {classes: [{name: storage, match: lustre}]}\n"
		"congestion:\n"
		"  enabled: true\n"
		"  switches: {threshold: 3, victim-ports: [1-4, 9], starvation-delay: 0.5}\n"
		"  senders: {timer: 102us}\n"
		"  overrides:\n"
		"    - {class: storage, timer: 205us}\n"
		"    - {hosts: gpu, sl: 4-5, enabled: false}\n"
		"    - {hosts: gpu, table: [0, 0.125, \"1:5\", 7]}\n");
	struct fabric *fabric = must_make_fabric("fattree2 4");
	struct cc_sender plain = sender_of(policy, fabric, "h0", 2);
	struct cc_sender gpu = sender_of(policy, fabric, "h1", 2);

	ck_assert(timer_of(&plain, 0) == 100 && timer_of(&plain, 1) == 200);
	ck_assert(timer_of(&plain, 4) == 100 && timer_of(&gpu, 4) == 0);
	ck_assert_uint_eq(get_be16(gpu.setting + CC_SENDER_LEVELS), 0xffff);
	ck_assert_uint_eq(gpu.entries, 4);
	ck_assert(!memcmp(gpu.table, (uint16_t[]){ 0, 0xc001, 0x4005, 7 }, 8));
	must_print_faithfully(policy);
	fabric_destroy(fabric);
	policy_release(policy);
}

TEST(bad_tables_are_refused_by_line)
{
	char oversized[8192] = "congestion: {senders: {table: [0";

	must_refuse("congestion:\n senders:\n  table:\n   - 0\n   - \"0:4\"\n   - \"1:7\"\n",
		    ":6:6: the table falls at index 2, from a delay of 4 to 3.5");
	must_refuse("congestion: {senders: {table: [\"4:1\"]}}", "out of range");
	must_refuse("congestion: {senders: {table: [\"0:16384\"]}}", "out of range");
	must_refuse("congestion: {senders: {table: [1e30]}}", "out of range");
	must_refuse("congestion: {senders: {table: [0.3]}}", "whole eighths");
	must_refuse("congestion: {senders: {table: [-1]}}", "not a delay");
	must_refuse("congestion: {senders: {table: []}}", "a list of delays");
	must_refuse("congestion: {senders: {timer: 1s}}", "out of range");
	must_refuse("congestion: {switches: {threshold: 16}}", "out of range");
	must_refuse("congestion: {overrides: [{class: x}]}", "no class \"x\"");
	must_refuse("congestion: {overrides: [{sl: 1, table: [0]}]}", "one such setting");
	must_refuse("congestion: {enabled: true, hosts: []}", "names no host");
	must_warn("congestion: {fan-in: 8}", "add enabled: true");

	char *end = oversized + strlen(oversized);

	for (unsigned i = 0; i < CCT_MAX_ENTRIES; i++)
		end = stpcpy(end, ",1");
	stpcpy(end, "]}}");
	must_refuse(oversized, "1025 entries");
}
