#include "report/exports.h"

#include "fabric/topology/topology.h"
#include "report/page.h"
#include "report/tiers.h"
#include "report/topology.h"
#include "tests/support/test.h"

static struct error error;

/* Valid until the next call. */
static const char *exported_by(const char *format, const char *rail, const struct fabric *fabric)
{
	static char text[1 << 16];
	json_auto_t *result =
		topology_report(fabric, topology_format_find(format, &error), rail, &error);

	snprintf(text, sizeof(text), "%s", result ? json_get_text(result, "text") : error.text);
	return text;
}

static const char *exported(const char *format, const struct fabric *fabric)
{
	return exported_by(format, "", fabric);
}

static void describe(struct fabric *fabric, uint32_t node, const char *description)
{
	snprintf(fabric_node(fabric, node)->description, DESCRIPTION_BYTES, "%s", description);
}

TEST(slurm_gets_a_tree_with_ranges_and_one_root)
{
	struct fabric *tree = topology_generate("fattree2 4 3", &error);
	struct fabric *ring = topology_generate("ring 3 4", &error);

	REQUIRE_CONTAINS(exported("slurm", tree), "SwitchName=leaf2 Nodes=h[4-5]\n"
						  "SwitchName=spine0 Switches=leaf[0-2]\n");
	REQUIRE(!strstr(exported("slurm", tree), "=fabric"), "a tree needs no further root");
	REQUIRE_CONTAINS(exported("slurm", ring), "SwitchName=sw2 Nodes=h[8-11]\n"
						  "SwitchName=fabric Switches=sw[0-2]\n");
	REQUIRE_CONTAINS(exported("slurm-yaml", ring),
			 "      - switch: \"fabric\"\n        children: \"sw[0-2]\"\n");
	fabric_destroy(tree);
	fabric_destroy(ring);
}

static const char *tier_of(const char *labels, const char *host, unsigned tier, char value[64])
{
	char start[32], key[16];

	snprintf(start, sizeof(start), "\n%s ", host);
	snprintf(key, sizeof(key), "/tier-%u=", tier);
	sscanf(strstr(strstr(labels, start), key) + strlen(key), "%63s", value);
	return value;
}

/* Leaves have two hosts, and pods four. */
TEST(kubernetes_gets_one_value_for_hosts_that_meet_within_a_tier)
{
	struct fabric *fabric = topology_generate("fattree3 4", &error);
	const char *labels = exported("kubernetes", fabric);
	static const char *const others[] = { "h5", "h6", "h9" };
	char own[64], theirs[64];

	for (unsigned tier = 0; tier < 3; tier++)
		for (unsigned meets = 0; meets < 3; meets++)
			ck_assert_int_eq(!strcmp(tier_of(labels, "h4", tier, own),
						 tier_of(labels, others[meets], tier, theirs)),
					 meets <= tier);
	fabric_destroy(fabric);
}

TEST(descriptions_stay_text)
{
	struct fabric *fabric = topology_generate("fattree2 4 2", &error);

	describe(fabric, 0, "=cmd|\"x\"\\N&lt;\x1b\xff");
	describe(fabric, 1, "a b\nSwitchName=c");
	REQUIRE_CONTAINS(exported("csv", fabric), "\"'=cmd|\"\"x\"\"\\N&lt;\\x1b\\xff\",1,");
	REQUIRE_CONTAINS(exported("dot", fabric), "\"=cmd|\\\"x\\\"\\\\N&amp;lt;\\\\x1b\\\\xff\"");
	REQUIRE_CONTAINS(exported("slurm", fabric), "\nSwitchName=a_b_SwitchName_c Nodes=h1\n");
	REQUIRE_CONTAINS(exported("slurm", fabric), "Left out: 1 adapters");
	fabric_destroy(fabric);
}

TEST(a_description_cannot_end_the_pages_data)
{
	struct fabric *fabric = topology_generate("ring 3 1", &error);
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	describe(fabric, 0, "</script><b>");

	struct subnet *subnet =
		subnet_create(fabric, tables_create(3, 0), &(struct subnet_settings){ 0 });
	page_write_standalone(subnet, "title", out);
	fclose(out);
	REQUIRE_CONTAINS(text, "\"\\u003c/script>\\u003cb>\"");
	free(text);
	subnet_release(subnet);
}

TEST(an_empty_leaf_and_a_spine_with_a_host_keep_their_tiers)
{
	struct fabric *fabric = topology_generate("fattree2 8", &error);
	const struct node *leaf = switch_node(fabric, 0), *spine = switch_node(fabric, 1);

	for (unsigned number = 1; number <= 4; number++)
		fabric_disconnect(fabric, leaf->first_port + number);
	fabric_disconnect(fabric, spine->first_port + 8);
	fabric_connect(fabric, spine->first_port + 8, fabric_node(fabric, 0)->first_port + 1);

	struct tiers tiers = tiers_find(fabric);
	ck_assert(tiers.is_tree && tiers.count == 2);
	ck_assert(tiers.tier[0] == 0 && tiers.tier[1] == 1);
	tiers_free(&tiers);
	fabric_destroy(fabric);
}

TEST(hosts_are_placed_by_the_rail_that_jobs_use)
{
	struct fabric *fabric = topology_read_text(
		"Switch 4 \"edge1\"\n[1] \"a mlx5_1\"[1]\n[4] \"store\"[3]\n"
		"Switch 4 \"edge2\"\n[1] \"b mlx5_1\"[1]\n[4] \"store\"[4]\n"
		"Switch 8 \"store\"\n[1] \"a mlx5_0\"[1]\n[2] \"b mlx5_0\"[1]\n[3] \"edge1\"[4]\n"
		"[4] \"edge2\"[4]\n[5] \"oss mlx5_0\"[1]\n"
		"Ca 1 \"a mlx5_0\"\n[1] \"store\"[1] 4xEDR\nCa 1 \"b mlx5_0\"\n[1] \"store\"[2] "
		"4xEDR\n"
		"Ca 1 \"a mlx5_1\"\n[1] \"edge1\"[1] 4xHDR\nCa 1 \"b mlx5_1\"\n[1] \"edge2\"[1] "
		"4xHDR\n"
		"Ca 1 \"oss mlx5_0\"\n[1] \"store\"[5] 4xEDR\n",
		"fabric", &error);

	REQUIRE_CONTAINS(exported("slurm", fabric), "=edge1 Nodes=a\n");
	REQUIRE_CONTAINS(exported("slurm", fabric), " Nodes=oss\n");
	REQUIRE_CONTAINS(exported_by("slurm", "MLX5_0", fabric), " Nodes=a,b,oss\n");
	REQUIRE_CONTAINS(exported_by("kubernetes", "ib0", fabric),
			 "the rails are \"mlx5_0\" \"mlx5_1\"");
	REQUIRE_CONTAINS(exported_by("dot", "mlx5_0", fabric), "--rail goes with");
	fabric_destroy(fabric);
}
