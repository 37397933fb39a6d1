/* Labels of the front panel. */
#include "fabric/names.h"
#include "fabric/topology/topology.h"
#include "report/cabling.h"
#include "tests/support/rig.h"

static const char ndr[] = "vendid=0x2c9\ndevid=0x1021\nCa 1 \"a\"\n[1] \"leaf\"[14] 4xNDR\n\n"
			  "Ca 1 \"b\"\n[1] \"spine\"[1] 4xNDR\n\n"
			  "devid=0xd2f2\nSwitch 65 \"leaf\"\n[14] \"a\"[1] 4xNDR\n"
			  "[63] \"spine\"[3] 4xNDR\n[64] \"spine\"[4] 4xNDR\n\n"
			  "Switch 65 \"spine\"\n[1] \"b\"[1] 4xNDR\n"
			  "[3] \"leaf\"[63] 4xNDR\n[4] \"leaf\"[64] 4xNDR\n";

static struct error error;

static struct fabric *must_read(const char *text)
{
	struct fabric *fabric = topology_read_text(text, "dump", &error);

	REQUIRE(fabric, "%s", error.text);
	return fabric;
}

/* 0 if it is refused. */
static unsigned number_of(const struct fabric *fabric, const char *place)
{
	uint32_t node, port;

	return fabric_resolve_place(fabric, place, &node, &port, &error)
		       ? fabric_port(fabric, port)->number
		       : 0;
}

TEST(a_quantum_2_has_two_ports_in_a_cage)
{
	struct fabric *fabric = must_read(ndr);
	struct node *leaf = switch_node(fabric, 0);

	ck_assert_uint_eq(number_of(fabric, "leaf:1/7/2"), 14);
	ck_assert_uint_eq(number_of(fabric, "leaf:1/1/1"), 1);
	ck_assert_uint_eq(number_of(fabric, "leaf:1/32/2"), 64);
	for (unsigned number = 1; number <= 64; number++)
		ck_assert_uint_eq(panel_find(fabric, leaf, panel_label(fabric, leaf, number).text),
				  number);
	REQUIRE_CONTAINS(port_label(fabric, node_port(fabric, leaf, 14)).text, "port 14 (1/7/2)");
	ck_assert_str_eq(panel_label(fabric, leaf, 0).text, "");
	ck_assert_str_eq(panel_label(fabric, leaf, 65).text, "");

	ck_assert_uint_eq(number_of(fabric, "leaf:1/33/1"), 0);
	REQUIRE_CONTAINS(error.text, "no single port labelled 1/33/1; its port 1 is 1/1/1");
	ck_assert_uint_eq(number_of(fabric, "a:1/1/1"), 0);
	REQUIRE_CONTAINS(error.text, "are not known; give the port's number");
	fabric_destroy(fabric);
}

TEST(no_label_is_guessed_for_another_layout)
{
	static const char *const switches[] = {
		"vendid=0x2c9\ndevid=0xd2f2\nSwitch 129 \"s\"",
		"vendid=0x2c9\ndevid=0xd2f0\nSwitch 65 \"s\"",
		"vendid=0x66a\ndevid=0xd2f2\nSwitch 65 \"s\"",
		"vendid=0x2c9\ndevid=0xd2f2\nSwitch 65 \"s\" # \"MF0;big:MCS9500/L01/U1\"",
	};

	for (size_t i = 0; i < ARRAY_LENGTH(switches); i++) {
		SCRATCH char *text =
			xasprintf("%s\n[1] \"h\"[1]\n\nCa 1 \"h\"\n[1] \"s\"[1]\n", switches[i]);
		struct fabric *fabric = must_read(text);

		ck_assert_str_eq(panel_label(fabric, switch_node(fabric, 0), 1).text, "");
		fabric_destroy(fabric);
	}
}

TEST(a_dumps_own_labels_are_kept)
{
	struct fabric *dump = must_read(
		"vendid=0x2c9\ndevid=0xd2f2\nSwitch 129 \"s\"\n[27](1/7/2/1) \"t\"[33](sw17p1)\n"
		"[5](9) \"t\"[1]\n[6](2/1) \"t\"[2]\n[7](2/1) \"t\"[3]\n[8](<b>/1) \"t\"[4]\n\n"
		"Switch 73 \"t\"\n[33](sw17p1) \"s\"[27](1/7/2/1)\n"
		"[1] \"s\"[5]\n[2] \"s\"[6]\n[3] \"s\"[7]\n[4] \"s\"[8]\n");
	struct fabric *fabric = fabric_clone(dump);

	fabric_destroy(dump);
	ck_assert_uint_eq(number_of(fabric, "s:1/7/2/1"), 27);
	ck_assert_uint_eq(number_of(fabric, "t:SW17P1"), 33);
	ck_assert_uint_eq(number_of(fabric, "s:9"), 9);
	ck_assert_uint_eq(number_of(fabric, "s:2/1"), 0);
	ck_assert_str_eq(panel_label(fabric, switch_node(fabric, 0), 8).text, "");
	fabric_destroy(fabric);
}

static json_t *differences(const struct fabric *fabric, const char *csv)
{
	struct cabling_plan plan = { 0 };

	REQUIRE(cabling_plan_load(&plan, test_file("plan.csv", csv), &error), "%s", error.text);

	json_auto_t *result = cabling_compare(fabric, &plan);
	cabling_plan_free(&plan);
	return json_incref(json_object_get(result, "differences"));
}

TEST(a_cabling_plan_may_use_labels)
{
	struct fabric *fabric = must_read(ndr);
	json_auto_t *none = differences(fabric, "leaf,1/7/2,a,1\nb,1,spine,Port 1/1/1\n"
						"leaf,1/32/1,spine,1/2/1\nleaf,64,spine,1/2/2\n");
	json_auto_t *two =
		differences(fabric, "from,port,to,port\nleaf,1/7/1,a,1\nb,1,spine,1\n"
				    "leaf,63,spine,3\nleaf,64,spine,4\nleaf,1/40/1,spine,9\n");

	ck_assert_uint_eq(json_array_size(none), 0);
	ck_assert_uint_eq(json_array_size(two), 2);
	ck_assert_str_eq(
		json_get_text(json_array_get(two, 0), "text"),
		"\"a\" port 1 leads to \"leaf\" port 14 (1/7/2), not to \"leaf\" port 1/7/1");
	REQUIRE_CONTAINS(json_get_text(json_array_get(two, 1), "text"),
			 "no port of \"leaf\" is known by the label 1/40/1");
	fabric_destroy(fabric);
}

TEST(commands_take_and_show_labels)
{
	struct rig *rig = rig_up(ndr);

	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "links", NULL)), "1/7/2");
	ck_assert_int_eq(
		json_get_integer(rig_command(rig->first, "drain", "{'place': 'leaf:1/32/1'}"),
				 "port"),
		63);
	rig_fault(rig, "unlink spine 1/1/1");
	rig_settle(rig);
	ck_assert_uint_ge(test_log_count("port 1 (1/1/1)"), 1);
	rig_destroy(rig);
}
