/* Reading classes, and matching traffic against them. */
#include "tests/qos/support.h"

static const char site[] =
	"groups: {storage: [h1, h2], gpu: [\"h[4-7]\"]}\n"
	"partitions:\n"
	"  - {name: default, full: [all]}\n"
	"  - {name: tenant, pkey: 0x10, full: [gpu, h1]}\n"
	"  - {name: lab, pkey: 0x20, sl: 9, full: [h3, h4]}\n"
	"qos:\n"
	"  rules:\n"
	"    - {class: mpi, protocol: nfs-rdma, source: h7}\n"
	"  classes:\n"
	"    - {name: storage, share: 30%, match: [nfs-rdma, lustre, srp, {tcp-port: 4420}]}\n"
	"    - {name: mpi, sl: 1, priority: true, match: [{traffic-class: 96-111}]}\n"
	"    - {name: ip, mtu: 2048, rate: 10Gb/s, lifetime: 1s, match: [ipoib, sdp]}\n"
	"    - {name: tenant, match: [{partition: tenant}, {udp-port: [5000-5010, 53]}]}\n"
	"    - {name: backup, only-in: tenant, match: [{service-id: 0x77, destination: "
	"storage}]}\n";

static struct policy *policy;
static struct plan *plan;

static void set_up(void)
{
	policy = must_load(site);
	REQUIRE(!policy->warnings.count, "%s", policy->warnings.items[0]);
	plan = must_plan(must_make_fabric("fattree2 4"), policy);
}

static void tear_down(void)
{
	plan_destroy(plan);
	policy_release(policy);
}

static struct qos_choice ask(const char *source, const char *destination, struct qos_query query)
{
	query.fabric = plan->subnet->fabric;
	query.source = must_find_port(query.fabric, source);
	query.destination = must_find_port(query.fabric, destination);
	query.has_service_id = query.service_id;
	return qos_classify(policy, &query);
}

static const char *class_of_service(uint64_t id)
{
	return ask("h0", "h1",
		   (struct qos_query){ .service_id = id, .pkey = 0xffff, .names_pkey = true })
		.class->name;
}

TEST(classes_get_levels_and_shares)
{
	static const struct {
		const char *name;
		unsigned sl;
		double share;
	} expected[] = { { "default", 0, 17.5 }, { "storage", 2, 30 },	{ "mpi", 1, 0 },
			 { "ip", 3, 17.5 },	 { "tenant", 4, 17.5 }, { "backup", 5, 17.5 } };

	set_up();
	ck_assert_uint_eq(policy->qos.class_count, ARRAY_LENGTH(expected));
	for (size_t i = 0; i < ARRAY_LENGTH(expected); i++) {
		ck_assert_str_eq(policy->qos.classes[i].name, expected[i].name);
		ck_assert_uint_eq(policy->qos.classes[i].sl, expected[i].sl);
		ck_assert_double_eq(policy->qos.classes[i].share, expected[i].share);
	}
	must_print_faithfully(policy);
	tear_down();
}

TEST(services_find_their_class)
{
	set_up();
	ck_assert_str_eq(class_of_service(0x01064e51), "storage");
	ck_assert_str_eq(class_of_service(0x010603db), "storage");
	ck_assert_str_eq(class_of_service(0x01061144), "storage");
	ck_assert_str_eq(class_of_service(0x01111144), "default"); /* the same port, but UDP */
	ck_assert_str_eq(class_of_service(0x01111392), "tenant");
	ck_assert_str_eq(class_of_service(0x01111393), "default");
	ck_assert_str_eq(class_of_service(0x0001abcd), "ip");
	ck_assert_str_eq(class_of_service(0xdeadbeef12345678), "default");
	ck_assert_str_eq(class_of_service(0), "ip");
	tear_down();
}

TEST(protocols_have_their_service_ids)
{
	ck_assert_str_eq(protocol_of_service(0x01060cbc)->name, "iser");
	ck_assert_str_eq(protocol_of_service(0x010648ca)->name, "rds");
	ck_assert_str_eq(protocol_of_service(0x01061144)->name, "nvme-of");
	ck_assert_str_eq(protocol_of_service(0x00010016)->name, "sdp");
	ck_assert_ptr_null(protocol_of_service(0x01060000));
	ck_assert_ptr_null(protocol_of_service(0));
}

TEST(srp_is_told_by_its_target)
{
	set_up();

	struct port *target = must_find_port(plan->subnet->fabric, "h1");

	ck_assert_str_eq(class_of_service(port_node(plan->subnet->fabric, target)->guid),
			 "storage");
	ck_assert_str_eq(class_of_service(0x50001ff100050000), "default");
	target->capabilities |= 1 << 19;
	ck_assert_str_eq(class_of_service(0x50001ff100050000), "storage");
	ck_assert_str_eq(class_of_service(0x01060016), "default");
	tear_down();
}

TEST(precedence_is_rules_then_partition_then_default)
{
	struct qos_query nfs = { .service_id = 0x01064e51, .pkey = 0x8010, .names_pkey = true };
	struct qos_query lab = { .service_id = 0x01060016, .pkey = 0x8020, .names_pkey = true };

	set_up();
	ck_assert_str_eq(ask("h7", "h1", nfs).class->name, "mpi");
	ck_assert_uint_eq(ask("h7", "h1", nfs).rule->line, 8);
	ck_assert_str_eq(ask("h6", "h1", nfs).rule->text, "nfs-rdma");
	ck_assert_str_eq(ask("h6", "h1", (struct qos_query){ .pkey = 0x10 }).class->name, "tenant");
	ck_assert_uint_eq(ask("h3", "h4", lab).sl, 9);
	ck_assert(ask("h3", "h4", lab).by_partition);
	lab.has_qos_class = true;
	lab.qos_class = 104;
	ck_assert_uint_eq(ask("h3", "h4", lab).sl, 1);
	tear_down();
}

TEST(a_class_keeps_to_its_partitions)
{
	struct qos_query query = { .service_id = 0x77, .pkey = PKEY_DEFAULT };

	set_up();
	ck_assert_uint_eq(ask("h5", "h1", query).pkey, 0x10);
	ck_assert(ask("h5", "h2", query).refused);
	ck_assert_str_eq(ask("h5", "h3", query).class->name, "default");
	query.names_pkey = true;
	ck_assert(ask("h5", "h1", query).refused);
	tear_down();
}

TEST(mistakes_are_refused_by_line)
{
	must_refuse("qos:\n classes:\n  - {name: a, share: 60%}\n  - {name: b, share: 50%}\n",
		    ":4:5: with class b the shares add up to 110%");
	must_refuse("qos: {classes: [{name: a, share: 101%}]}", "at most 100%");
	must_refuse("qos: {classes: [{name: a, share: 30}]}", "no unit");
	must_refuse("qos: {classes: [{name: a, share: 5%, priority: true}]}", "share or priority");
	must_refuse("qos: {classes: [{name: a}, {name: A}]}", "duplicate class");
	must_refuse("qos: {classes: [{name: a, sl: 2}, {name: b, sl: 2}]}", "belongs to class a");
	must_refuse("qos: {classes: [{name: a, match: [nfs-rmda]}]}", "did you mean \"nfs-rdma\"");
	must_refuse("qos: {classes: [{name: a, match: [{tcp-port: 70000}]}]}", "out of range");
	must_refuse("qos: {classes: [{name: a, match: [{tcp-port: 9-1}]}]}", "runs backwards");
	must_refuse("qos: {classes: [{name: a, match: [{tcp-port: []}]}]}", "0 items");
	must_refuse("qos: {classes: [{name: a, match: [{source: []}]}]}", "can never match");
	must_refuse("qos: {classes: [{name: a, match: [{partition: x}]}]}", "no partition \"x\"");
	must_refuse("qos: {classes: [{name: a, match: [{protocol: ipoib, tcp-port: 1}]}]}",
		    "can never match");
	must_refuse("qos: {rules: [{class: x, tcp-port: 1}]}", "no class \"x\"");
	must_refuse("qos: {tables: {all: {sl-to-vl: [0, 1]}}}", "one for each of the 16");
	must_refuse("qos: {tables: {hosts: {low: [\"0:4\"]}}}", "written whole");
	must_refuse("qos: {tables: {all: {low: [\"0:256\"]}}}", "not an arbitration entry");
	must_refuse("qos: {classes: [{name: a}, {name: b}, {name: c}, {name: d}, {name: e}, "
		    "{name: f}, {name: g}, {name: h}, {name: i}, {name: j}, {name: k}, {name: l}, "
		    "{name: m}, {name: n}, {name: o}, {name: p}]}",
		    "no SL is left for class p");
}

TEST(udapl_takes_the_ports_that_its_library_picks)
{
	policy = must_load("qos: {classes: [{name: dapl, match: udapl},"
			   " {name: own, match: [{protocol: udapl, tcp-port: 45248}]}]}");
	ck_assert_uint_eq(policy->warnings.count, 0);
	plan = must_plan(must_make_fabric("fattree2 4"), policy);
	ck_assert_str_eq(class_of_service(0x10603ff), "default");
	ck_assert_str_eq(class_of_service(0x1060400), "dapl");
	ck_assert_str_eq(class_of_service(0x10607ff), "dapl");
	ck_assert_str_eq(class_of_service(0x1060800), "default");
	ck_assert_str_eq(class_of_service(0x106b0c0), "own");
	ck_assert_ptr_null(protocol_of_service(0x1060400)); /* the port alone proves nothing */
	tear_down();
}

TEST(doubtful_rules_are_warned_of)
{
	must_warn("qos:\n classes:\n  - {name: a, match: [{tcp-port: 20000-21000}]}\n"
		  "  - {name: b, match: [nfs-rdma]}\n",
		  ":4:23: this rule can never match: the one at line 3 (tcp-port 20000-21000)");
	must_warn("partitions: []\nqos: {classes: [{name: a, match: [{partition: 5}]}]}",
		  "can never match unless");
	must_warn("qos: {classes: [{name: a, share: 10%}]}", "nothing leads to class a");
	must_warn("qos: {classes: [{name: a, sl: 1, share: 100%}]}", "nothing for class default");
}
