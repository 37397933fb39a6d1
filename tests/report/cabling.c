#include "report/cabling.h"

#include "fabric/names.h"
#include "fabric/topology/topology.h"
#include "report/exports.h"
#include "tests/support/test.h"

static struct error error;

static uint32_t port_of(const struct fabric *fabric, const char *place)
{
	uint32_t node, port;

	REQUIRE(fabric_resolve_place(fabric, place, &node, &port, &error), "%s", error.text);
	return port;
}

static void swap_far_ends(struct fabric *fabric, const char *a_, const char *b_)
{
	uint32_t a = port_of(fabric, a_), b = port_of(fabric, b_);
	uint32_t far_a = fabric_port(fabric, a)->peer, far_b = fabric_port(fabric, b)->peer;

	fabric_disconnect(fabric, a);
	fabric_disconnect(fabric, b);
	fabric_connect(fabric, a, far_b);
	fabric_connect(fabric, b, far_a);
}

/* One line for each difference. Takes over the result; valid until the next call. */
static const char *lines_of(json_t *result)
{
	static struct error lines;
	const json_t *difference;
	size_t index;

	lines.text[0] = '\0';
	json_array_foreach (json_object_get(result, "differences"), index, difference)
		error_set(&lines, "%s%s: %s\n", lines.text, json_get_text(difference, "kind"),
			  json_get_text(difference, "text"));
	json_decref(result);
	return lines.text;
}

/* The differences, or why the plan was refused. */
static const char *compare(const struct fabric *fabric, const char *path)
{
	struct cabling_plan plan = { 0 };
	const char *lines = cabling_plan_load(&plan, path, &error)
				    ? lines_of(cabling_compare(fabric, &plan))
				    : error.text;

	cabling_plan_free(&plan);
	return lines;
}

TEST_SEEDS(each_kind_of_difference_is_found_against_a_dump_or_a_sheet, 2)
{
	struct fabric *fabric = topology_generate("fattree2 8", &error);
	uint32_t spare = port_of(fabric, "leaf7:8"), spare_peer = fabric_port(fabric, spare)->peer;
	FILE *out = fopen(test_path("plan"), "w");

	snprintf(fabric_node(fabric, 0)->description, DESCRIPTION_BYTES, "=a,\"b\";\xff");
	fabric_disconnect(fabric, spare);
	(seed ? export_csv : topology_write)(fabric, out);
	fclose(out);
	ck_assert_str_eq(compare(fabric, test_path("plan")), "");
	fabric_connect(fabric, spare, spare_peer);
	fabric_disconnect(fabric, port_of(fabric, "h9:1"));
	fabric_port(fabric, port_of(fabric, "h3:1"))->rate.lanes = 1;
	swap_far_ends(fabric, "h4:1", "h5:1");
	ck_assert_str_eq(
		compare(fabric, test_path("plan")),
		"slow: \"h3 mlx5_0\" port 1 to \"leaf0\" port 4 runs at 1xHDR, not 4xHDR\n"
		"swapped: \"h4 mlx5_0\" port 1 leads to \"leaf1\" port 2, not to \"leaf1\" port 1\n"
		"swapped: \"h5 mlx5_0\" port 1 leads to \"leaf1\" port 1, not to \"leaf1\" port 2\n"
		"missing: \"h9 mlx5_0\" port 1 to \"leaf2\" port 2\n"
		"extra: \"spine3\" port 8 to \"leaf7\" port 8\n");
	fabric_destroy(fabric);
}

static const char two_rails[] =
	"Switch 4 \"s\" # \"MF0;leaf:MQM8700/U1\"\n[1] \"a\"[1] 4xHDR\n[2] \"b\"[1] 4xEDR\n"
	"Ca 1 \"a\" # \"gpu1 mlx5_0\"\n[1] \"s\"[1]\nCa 1 \"b\" # \"gpu1 mlx5_1\"\n[1] \"s\"[2]\n";

static const char *const sheets[][2] = {
	{ "gpu1,1,leaf,2\ngpu1,1,leaf,1", "" },
	{ "\xef\xbb\xbfRoom 4;;;\r\n;;;\r\nFrom;From port;To;To "
	  "port;Notes\r\nLEAF;P1;gpu1;;\"two\r\nlines\"\r\n"
	  " leaf\xc2\xa0;2,0;gpu1 mlx5_1;1\r\nleaf;3;;\r\nTotal;2;;2\r\n",
	  "" },
	{ "StartDevice\tEndDevice\tStartPort\tEndPort\tSpeed\nleaf\tgpu1\t1\t1\t200G\ngpu1\tleaf\t1"
	  "\t1\tHDR\n"
	  "leaf\tgpu1\t2\t1\tHDR100\n",
	  "" },
	{ "gpu1,1,leaf,1\ngpu1 mlx5_1,1,leaf,3",
	  "moved: \"gpu1 mlx5_1\" port 1 leads to \"leaf\" port 2" },
	{ "gpu1,1,leaf,1\ngpu1,1,leaf,2\ngpu2,1,leaf,3", "the fabric has no \"gpu2\"" },
	{ "a,port a,b,port b\n\nleaf,1-2,gpu1,1", "plan:3: \"1-2\" is no port number" },
	{ "leaf,1/2,gpu1,1", "unknown-label: no port of \"leaf\" is known by the label 1/2" },
	{ "a,port a,b,port b\nleaf,1,gpu1,1\n,2,gpu1,1", "plan:3: port 2 has no node" },
	{ "a,port a,b,port b,rate\nleaf,1,gpu1,1,fast", "plan:2: \"fast\" is no rate" },
	{ "a,port a,b,port b\nleaf,1,\"gpu", "plan:2: a quote is never closed" },
	{ "a,port a,b,port b\n", "no cables" },
	{ "Rack,Leaf,Leaf port,Server,Port\nA1,leaf,1,gpu1,1\nA1,leaf,2,gpu1,1", "" },
	{ "port a,b,port b,guid a,guid b\n1,leaf,1,0x1,0x2", "plan:1: 1 columns name a node" },
	{ "#Fields:StartDevice,StartPort,EndDevice,EndPort,LinkType,Speed,State\n"
	  "GPU1,GPU1 mlx5_0,LEAF,Port 1,Data,200000,Active\nGPU1,mlx5_1,LEAF,Port 2,Data,100000,\n"
	  "GPU1,iLO,ETH7,Ethernet4,DeviceMgmtLink,1000,\nLEAF,Port 3,SPINE,Port 1,Data,,Disabled\n",
	  "" },
	{ "a,port a,b,port b\ngpu1,mlx5_1,leaf,1\ngpu1,mlx5_0,leaf,2",
	  "swapped: \"gpu1 mlx5_1\" port 1 leads to \"leaf\" port 2" },
	{ "a,port a,b,port b\ngpu1,ib7,leaf,3", "the fabric has no \"gpu1 ib7\"" },
	{ "StartDevice,StartPort,StartDeviceLocation,EndDevice,EndPort,EndDeviceLocation\n"
	  "gpu2,1,rack4,leaf,Port 3,rack5",
	  "missing: \"gpu2\" port 1 in rack4 to \"leaf\" port 3 in rack5" },
	{ "a,port a,b,port b\ngpu1,1,big,Blade 3_Port 2/", "plan:2: \"Blade 3_Port 2/\" is no" },
	/* Dumps that hold something like a row of cells. */
	{ "Switch 8 \"leaf\"\n[1] \"gpu1\"[1] # \"a,1,b,2,c\"\nHca 1 \"gpu1\"\n[1] \"leaf\"[1]",
	  "extra: " },
	{ "DR path slid 0; dlid 0; 0,1,3,1,2 -> new Switch\nSwitch 8 \"leaf\"\n[1] \"gpu1\"[1]",
	  "plan:3: port 1 of \"leaf\" leads to \"gpu1\", which the file does not describe" },
	{ "shopping,list\n", "or CSV with headings" },
};

TEST_SEEDS(sheets_are_read_as_people_write_them, ARRAY_LENGTH(sheets))
{
	struct fabric *fabric = topology_read_text(two_rails, "fabric", &error);
	const char *lines = compare(fabric, test_file("plan", sheets[seed][0]));

	REQUIRE(*sheets[seed][1] ? strstr(lines, sheets[seed][1]) != NULL : !*lines, "got: %s",
		lines);
	fabric_destroy(fabric);
}

TEST(the_plans_of_ufm_add_up)
{
	struct fabric *fabric = topology_read_text(
		"Switch 8 \"s\" # \"MF0;big1:MCS8500/S01/U1\"\n[1] \"l\"[8]\n"
		"Switch 8 \"l\" # \"MF0;big1:MCS8500/L03/U2\"\n[4] \"e\"[7]\n[8] \"s\"[1]\n"
		"Switch 8 \"e\" # \"MF0;edge:MQM8700/U1\"\n[1] \"a\"[1]\n[7] \"l\"[4]\n"
		"Ca 1 \"a\" # \"ant01 HCA-1\"\n[1] \"e\"[1]\n",
		"fabric", &error);
	struct cabling_plan plan = { 0 };

	REQUIRE(cabling_plan_load(&plan,
				  test_file("switches", "#StartDevice,StartPort,EndDevice,EndPort\n"
							"EDGE,Port 7,BIG1,Blade 3_Port 2/4\n"),
				  &error),
		"%s", error.text);
	ck_assert_str_eq(lines_of(cabling_compare(fabric, &plan)),
			 "extra: \"ant01 HCA-1\" port 1 to \"edge\" port 1\n");
	REQUIRE(cabling_plan_load(&plan,
				  test_file("hosts", "#StartDevice,StartPort,EndDevice,EndPort\n"
						     "ANT01,ANT01 ibp3s0,EDGE,Port 1\n"),
				  &error),
		"%s", error.text);
	ck_assert_str_eq(lines_of(cabling_compare(fabric, &plan)), "");
	cabling_plan_free(&plan);
	fabric_destroy(fabric);
}

TEST(a_tree_shows_its_own_mistakes)
{
	struct fabric *fabric = topology_generate("fattree3 8", &error);

	ck_assert_str_eq(lines_of(cabling_check_pattern(fabric)), "");
	swap_far_ends(fabric, "leaf0.1:5", "leaf3.2:6");

	const char *lines = lines_of(cabling_check_pattern(fabric));
	REQUIRE_CONTAINS(lines, "extra: \"leaf0.1\" has 1 cable to \"spine3.1\" (port 5), where "
				"switches like it have 0");
	REQUIRE_CONTAINS(lines, "missing: \"leaf3.2\" has 0 cables to \"spine3.1\"");
	REQUIRE(!strstr(lines, "\"leaf0.0\""), "a sound switch is blamed: %s", lines);
	swap_far_ends(fabric, "leaf5.0:5", "spine5.1:2");
	REQUIRE_CONTAINS(lines_of(cabling_check_pattern(fabric)),
			 "\"leaf5.1\" port 6, which is in the same tier");
	fabric_destroy(fabric);
	fabric = topology_generate("torus 3 3 3 1", &error);
	ck_assert_str_eq(lines_of(cabling_check_pattern(fabric)), "");
	fabric_destroy(fabric);
}
