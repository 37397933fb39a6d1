#include "fabric/topology/topology.h"

#include "fabric/names.h"
#include "tests/support/test.h"

static const char dump[] =
	"#\n# Topology file: generated on Mon Mar  3 10:00:00 2025\n#\n"
	"# Initiated from node 0002c90300000020 port 0002c90300000022\n\n"
	"vendid=0x2c9\ndevid=0xd2f2\nsysimgguid=0x2c90200000010\n"
	"switchguid=0x2c90200000010(2c90200000010)\n"
	"Switch\t8 \"S-0002c90200000010\"\t\t# \"leaf # \"one\"\" base port 0 lid 7 lmc 0\n"
	"[1]\t\"H-0002c90300000010\"[1](2c90300000010) \t\t# \"a 1xSDR\" lid 65535 4xNDR\n"
	"[3]\t\"H-0002c90300000020\"[2](2c90300000022) \t\t# \"b lid 9\" lid 12 2xFDR10\n\n"
	"vendid=0x2c9\ndevid=0x1021\nsysimgguid=0x2c90300000010\ncaguid=0x2c90300000010\n"
	"Ca\t1 \"H-0002c90300000010\"\t\t# \"a 1xSDR\"\n"
	"[1](2c90300000010) \t\"S-0002c90200000010\"[1]\t\t# lid 65535 lmc 0 \"leaf\" lid 7 "
	"4xNDR\n\n"
	"vendid=0x2c9\ndevid=0x1003\nsysimgguid=0x2c90300000023\ncaguid=0x2c90300000020\n"
	"Ca\t2 \"H-0002c90300000020\"\t\t# \"b lid 9\"\n"
	"[2](2c90300000022) \t\"S-0002c90200000010\"[3]\t\t# lid 12 lmc 2 \"leaf\" lid 7 2xFDR10\n";

static struct fabric *must_read(const char *text)
{
	struct error error;
	struct fabric *fabric = topology_read_text(text, "dump", &error);

	REQUIRE(fabric, "%s", error.text);
	return fabric;
}

static void must_refuse(const char *text, const char *why)
{
	struct error error;

	REQUIRE(!topology_read_text(text, "dump", &error), "accepted, despite: %s", why);
	REQUIRE_CONTAINS(error.text, why);
}

/* The dump with every `old` replaced. Valid until the next call. */
static const char *edited(const char *old, const char *new)
{
	static char text[4 * sizeof(dump)];
	const char *from = dump;
	char *to = text;

	REQUIRE(strstr(dump, old), "the dump has no %s", old);
	for (const char *hit; (hit = strstr(from, old)); from = hit + strlen(old))
		to = stpcpy(mempcpy(to, from, hit - from), new);
	stpcpy(to, from);
	return text;
}

static const struct port *port_at(const struct fabric *fabric, uint32_t node, unsigned number)
{
	return node_port(fabric, fabric_node(fabric, node), number);
}

static const char *const savings[][2] = {
	{ "\n", "\n" },
	{ "\n", "\r\n" },
	{ "\n", "\r" },
	{ "\n", " \r\r\n" },
	{ "\n", "\n    " },
	{ "\t", "" },
	{ "\t", "        " },
	{ "#\n# Topology", "\xef\xbb\xbf[root@head ~]# ibnetdiscover\n[1]+ Done\n# Topology" },
	{ "\n[3]", "\nibwarn: [812] mad_rpc: _do_madrpc failed; dport (DR path 0,1)\n[3]" },
	{ "\n\nvendid", "\nCannot reach \"x\"\nSwitch 5 is down\nsw1 [ha] (config) # \nvendid" },
	/* As -g, -f and other versions write it. */
	{ "\n\nvendid=0x2c9\ndevid=0xd2f2",
	  "\nChassis 1 (guid 0x8f1)\n# Line Nodes\ndevid=0xd2f2" },
	{ "[3]\t", "[3][ext 14]\t" },
	{ "4xNDR", "4xNDR s=4 w=2 v=4" },
	{ "Ca\t", "Hca " },
	{ "](2c9", "] (0x2c9" },
};

TEST_SEEDS(a_dump_reads_the_same_however_it_was_saved, ARRAY_LENGTH(savings))
{
	struct fabric *fabric = must_read(edited(savings[seed][0], savings[seed][1]));
	const struct port *a = port_at(fabric, 1, 1), *b = port_at(fabric, 2, 2);

	ck_assert_uint_eq(fabric->nodes.count, 3);
	ck_assert_str_eq(fabric_node(fabric, 0)->description, "leaf # \"one\"");
	ck_assert_uint_eq(fabric_node(fabric, 0)->device_id, 0xd2f2);
	ck_assert_uint_eq(fabric_node(fabric, 2)->system_guid, 0x2c90300000023);
	ck_assert(!fabric->switches.items[0].enhanced_port0);
	ck_assert_uint_eq(port_at(fabric, 0, 0)->lid, 7);
	ck_assert_ptr_eq(port_peer(fabric, a), port_at(fabric, 0, 1));
	ck_assert_ptr_eq(port_peer(fabric, b), port_at(fabric, 0, 3));
	ck_assert_uint_eq(a->guid, 0x2c90300000010);
	ck_assert(a->lid == 0 && b->lid == 12 && b->lmc == 2);
	ck_assert_str_eq(link_rate_text(a->rate).text, "4xNDR");
	ck_assert_str_eq(link_rate_text(b->rate).text, "2xFDR10");
	ck_assert_uint_eq(fabric->manager_port, port_index(fabric, b));
	fabric_destroy(fabric);
}

TEST(ibdiagnets_port_labels_are_not_taken_for_guids)
{
	struct fabric *fabric = must_read(
		"# Running command   : ibdiagnet\n#   Quantum switch split mode: Port/Split\n\n"
		"switchguid=0x500(0000000000000500)\n"
		"Switch  65 \"S-0000000000000500\"      # \"leaf\" base port 0 lid 1 lmc 0\n"
		"[3](1/2/1) \"H-0000000000000100\"[1](1)(107)      # \"a HCA-1\" lid 3 4xNDR\n"
		"[10](10) \"S-0000000000000600\"[33](sw17p1)      # \"spine\" lid 2 4xHDR\n\n\n"
		"switchguid=0x600(0000000000000600)\n"
		"Switch  73 \"S-0000000000000600\"      # \"spine\" base port 0 lid 2 lmc 0\n"
		"[33](sw17p1) \"S-0000000000000500\"[10](10)      # \"leaf\" lid 1 4xHDR\n\n\n"
		"caguid=0x100\nCa  1 \"H-0000000000000100\"      # \"a HCA-1\"\n"
		"[1](1)(107) \"S-0000000000000500\"[3](1/2/1) # lid 3 lmc 0 \"leaf\" lid 1 "
		"4xNDR\n");
	const struct port *host = port_at(fabric, 2, 1);

	ck_assert_ptr_eq(port_peer(fabric, host), port_at(fabric, 0, 3));
	ck_assert_ptr_eq(port_peer(fabric, port_at(fabric, 0, 10)), port_at(fabric, 1, 33));
	ck_assert(host->guid == 0x107 && host->lid == 3);
	ck_assert_uint_eq(port_at(fabric, 0, 0)->guid, 0x500);
	ck_assert_str_eq(link_rate_text(host->rate).text, "4xNDR");
	fabric_destroy(fabric);
}

TEST_SEEDS(a_chassis_guid_is_not_taken_for_that_of_its_chips, 2)
{
	SCRATCH char *text = xasprintf(
		"sysimgguid=0xaa00\nswitchguid=0xaa00%s\nSwitch 4 \"S-000000000000aa01\"\n"
		"[1] \"S-000000000000aa02\"[1]\n"
		"sysimgguid=0xaa00\nswitchguid=0xaa00%s\nSwitch 4 \"S-000000000000aa02\"\n"
		"[1] \"S-000000000000aa01\"[1]\n",
		seed ? "(aa01)" : "", seed ? "(aa02)" : "");
	struct fabric *fabric = must_read(text);

	ck_assert_uint_eq(fabric_node(fabric, 0)->guid, 0xaa01);
	ck_assert_uint_eq(fabric_node(fabric, 1)->guid, 0xaa02);
	ck_assert_uint_eq(fabric_node(fabric, 1)->system_guid, 0xaa00);
	fabric_destroy(fabric);
}

#define FDR10 "==( 4X  10.0 Gbps (FDR10) Active/  LinkUp)==>"
#define NDR "==( 2X        106.25 Gbps Initialize/  LinkUp)==>"
#define DOWN "==(                Down/ Polling)==>"
#define LEAF_IN_LIST                                                                               \
	"{ SW Ports:0A SystemGUID:0500 NodeGUID:0500 PortGUID:0500 VenID:000002C9 DevID:D2F20000 " \
	"Rev:000000A0 {leaf: \"1\"} LID:0001 "
#define OLD_IN_LIST                                                                             \
	"{ CA-SM Ports:02 SystemGUID:0103 NodeGUID:0100 PortGUID:0101 VenID:0002C9 DevID:1003 " \
	"Rev:00000000 {old HCA-1} LID:000C PN:01 }"
#define NEW_IN_LIST                                                                          \
	"{ CA Ports:01 SystemGUID:0200 NodeGUID:0200 PortGUID:0200 VenID:0002C9 DevID:1021 " \
	"Rev:00000000 {new mlx5_0} LID:0000 PN:01 }"

static const char *const port_lists[] = {
	"$ iblinkinfo\r\nCA: old HCA-1:\r\n   0x0101  12  1[  ] " FDR10
	"  1  1[  ] \"leaf: \"1\"\" ( )\r\n"
	"Switch: 0x0500 leaf: \"1\":\r\n  1  1[  ] " FDR10
	" 12 1[  ] \"old HCA-1\" ( Could be 14.0625 Gbps)\r\n"
	"  1  2[  ] " DOWN "   [  ] \"\" ( )\r\n  1 10[ 3] " NDR
	" 65535 1[  ] \"new mlx5_0\" ( )\r\n"
	"CA: new mlx5_0:\r\n   0x0200 65535 1[  ] " NDR " 1 10[ 3] \"leaf: \"1\"\" ( )",

	"0x0101 \"    old HCA-1\" 12 1[  ] " FDR10 " 0x0500 1 1[  ] \"leaf: \"1\"\" ( )\n"
	"0x0500 \"    leaf: \"1\"\" 1 1[  ] " FDR10 " 0x0101 12 1[  ] \"old HCA-1\" ( )\n"
	"0x0500 \"    leaf: \"1\"\" 1 10[  ] " NDR " 0x0200 0 1[  ] \"new mlx5_0\" ( )\n"
	"0x0200 \"   new mlx5_0\" 0 1[  ] " NDR " 0x0500 1 10[  ] \"leaf: \"1\"\" ( )\n",

	"# This database file was automatically generated by IBDIAG\n\n" OLD_IN_LIST
	" " LEAF_IN_LIST "PN:01 } PHY=4x LOG=ACT SPD=FDR10\n" LEAF_IN_LIST "PN:0A } " NEW_IN_LIST
	" PHY=2x LOG=INI SPD=100\n",
};

TEST_SEEDS(lists_of_ports_give_the_same_fabric, ARRAY_LENGTH(port_lists))
{
	struct fabric *fabric = must_read(port_lists[seed]);
	const struct port *old = port_at(fabric, 0, 1), *new = port_at(fabric, 2, 1);

	ck_assert(fabric->nodes.count == 3 && fabric->switches.count == 1);
	ck_assert_str_eq(fabric_node(fabric, 0)->description, "old HCA-1");
	ck_assert_str_eq(fabric_node(fabric, 1)->description, "leaf: \"1\"");
	ck_assert(fabric_node(fabric, 0)->guid == 0x100 && old->guid == 0x101 && old->lid == 12);
	ck_assert(fabric_node(fabric, 2)->guid == 0x200 && new->guid == 0x200 && new->lid == 0);
	ck_assert_ptr_eq(port_peer(fabric, old), port_at(fabric, 1, 1));
	ck_assert_ptr_eq(port_peer(fabric, new), port_at(fabric, 1, 10));
	ck_assert_str_eq(link_rate_text(old->rate).text, "4xFDR10");
	ck_assert_str_eq(link_rate_text(new->rate).text, "2xNDR");
	fabric_destroy(fabric);
}

TEST(lists_of_ports_are_refused_with_line_and_cause)
{
	must_refuse("Switch: 0x0500 leaf:\n 1 1[  ] " NDR " 12 1[  ] \"a\" ( )\n",
		    "dump:2: the cable leads to port 1 of \"a\", which has no line");
	must_refuse(" 1 1[  ] " NDR " 12 1[  ] \"a\" ( )\n", "dump:1: the port's line is cut off");
	must_refuse("Switch: 0x0500 x:\n 0 1[  ] " NDR " 0 1[  ] \"a\" ( )\n"
		    "Switch: 0x0600 x:\n 0 1[  ] " NDR " 0 1[  ] \"a\" ( )\n",
		    "dump:4: no LID or description tells this cable from that on line 2");
	must_refuse(OLD_IN_LIST " " LEAF_IN_LIST, "dump:1: the cable's line is cut off");
	must_refuse("# This database file was automatically generated by IBDIAG\nSTART_NODES\n",
		    "use ibdiagnet2.ibnetdiscover or ibdiagnet2.lst");
}

TEST(no_truncation_gives_a_smaller_fabric)
{
	char text[sizeof(dump)];
	struct error error;

	for (size_t length = 0; length < sizeof(dump); length++) {
		snprintf(text, length + 1, "%s", dump);

		struct fabric *fabric = topology_read_text(text, "dump", &error);
		REQUIRE(fabric ? fabric_count_hosts(fabric) == 2 : !strncmp(error.text, "dump:", 5),
			"cut at %zu", length);
		fabric_destroy(fabric);
	}
}

TEST(damage_is_refused_with_line_and_cause)
{
	must_refuse(edited("0010\"[3]", "0010\"[4]"), "dump:12: the ends of a cable disagree");
	must_refuse(edited("[2](2c90300000022) \t\t", "[2](2c90300000099) \t\t"),
		    "but line 12 has");
	must_refuse(edited("Switch\t8", "Switch\t2"),
		    "dump:12: \"S-0002c90200000010\" has no port 3");
	must_refuse(edited("Switch\t8", "Switch\t300"), "dump:10: a node has 1 to 254 ports");
	must_refuse(edited("\n[3]", "\n[1]"),
		    "dump:12: port 1 of \"S-0002c90200000010\" was already");
	must_refuse(edited("caguid=0x2c90300000020", "caguid=0x2c90300000010"), "already belongs");
	must_refuse(edited("Ca\t2 ", "garbled "), "dump:26: a cable without");
	must_refuse(edited("\n[2](", "\n2]("), "lists no cable there");
	must_refuse("total 0\n", "no nodes found");
}

TEST(a_port_list_is_grouped_into_nodes)
{
	static const char list[] =
		"DR path slid 0; dlid 0; 0,1 -> new Switch {0000000000000500} portnum 0 lid 1-1 "
		"\"\"\n"
		"CA     2  1 0x0000000000000101 4x QDR - SW     1  1 0x0000000000000500 ( 'two' - "
		"'it's' )\n"
		"CA     3  2 0x0000000000000102 4x QDR - SW     1  2 0x0000000000000500 ( 'two' - "
		"'it's' )\n"
		"CA     4  1 0x0000000000000103 1x EDR - SW     1  3 0x0000000000000500 ( 'one' - "
		"'it's' )\n"
		"SW     1  4 0x0000000000000500 4x ???                                    'it's'\n"
		"SW     1  3 0x0000000000000500 1x EDR - CA     4  1 0x0000000000000103 ( 'it's' - "
		"'one' )\n"
		"SW     1  2 0x0000000000000500 4x QDR - CA     3  2 0x0000000000000102 ( 'it's' - "
		"'two' )\n"
		"SW     1  1 0x0000000000000500 4x QDR - CA     2  1 0x0000000000000101 ( 'it's' - "
		"'two' )\n";
	struct fabric *fabric = must_read(list);
	char text[sizeof(list)];

	ck_assert_uint_eq(fabric->nodes.count, 3);
	ck_assert_uint_eq(fabric_node(fabric, 0)->guid, 0x100);
	ck_assert_uint_eq(port_at(fabric, 0, 2)->lid, 3);
	ck_assert_uint_eq(fabric_node(fabric, 1)->guid, 0x103);
	ck_assert_str_eq(link_rate_text(port_at(fabric, 1, 1)->rate).text, "1xEDR");
	ck_assert_str_eq(fabric_node(fabric, 2)->description, "it's");
	ck_assert_uint_eq(fabric_node(fabric, 2)->port_count, 4);
	fabric_destroy(fabric);
	snprintf(text, sizeof(text) - 40, "%s", list);
	must_refuse(text, "dump:8: the port's line is cut off");
}

TEST(every_node_of_a_port_list_has_a_port)
{
	struct fabric *fabric = must_read("CA 1 1 0x101 4x QDR - CA 2 1 0x201 ( 'a' - 'b' )\n"
					  "CA 2 1 0x201 4x QDR - CA 1 1 0x101 ( 'b' - 'a' )\n"
					  "CA 0 0 0x300 4x QDR 'c'\n");

	ck_assert_uint_eq(fabric_node(fabric, 2)->port_count, 1);
	fabric_destroy(fabric);
}

TEST(a_file_for_ibsim_has_names_masks_and_includes)
{
	struct error error;

	test_file(
		"hosts",
		"speed=7\nHca 2 \"Hca1\"\n[2] \"Switch1\"[1] w=15\nRt 1 \"r\"\n[1] \"Switch1\"[2]");

	struct fabric *fabric = topology_read_file(
		test_file("net",
			  "Switch 8 \"Switch1\"\n[1] \"Hca1\"[2]\n[2] \"r\"\ninclude \"hosts\"\n"),
		&error);
	uint32_t node;

	REQUIRE(fabric && fabric_resolve_node(fabric, "Hca1", &node, &error), "%s", error.text);
	ck_assert_uint_eq(port_at(fabric, node, 2)->guid, 0x100002);
	ck_assert_str_eq(link_rate_text(port_at(fabric, node, 2)->rate).text, "12xQDR");
	ck_assert_uint_eq(fabric_node(fabric, 2)->type, NODE_ROUTER);
	fabric_destroy(fabric);
	ck_assert(!topology_read_file(test_file("loop", "include \"loop\"\n"), &error));
	REQUIRE_CONTAINS(error.text, "deep");
}

TEST_SEEDS(a_garbled_byte_never_loses_a_host, 4)
{
	unsigned state = seed;
	struct error error;

	for (int round = 0; round < 2000; round++) {
		char text[sizeof(dump)];

		memcpy(text, dump, sizeof(dump));
		text[rand_r(&state) % (sizeof(dump) - 1)] = "\"[]()#=\n 019"[rand_r(&state) % 12];

		struct fabric *fabric = topology_read_text(text, "dump", &error);
		REQUIRE(!fabric || fabric_count_hosts(fabric) == 2, "a host went missing:\n%s",
			text);
		fabric_destroy(fabric);
	}
}
