#include "report/exports.h"

#include "fabric/topology/topology.h"
#include "report/page.h"
#include "report/tiers.h"
#include "tests/support/test.h"

static struct error error;

/* Valid until the next call. */
static const char *exported(void (*write)(const struct fabric *, FILE *),
			    const struct fabric *fabric)
{
	static char text[1 << 16];
	FILE *out = fmemopen(text, sizeof(text), "w");

	write(fabric, out);
	fclose(out);
	return text;
}

static void describe(struct fabric *fabric, uint32_t node, const char *description)
{
	snprintf(fabric_node(fabric, node)->description, DESCRIPTION_BYTES, "%s", description);
}

TEST(slurm_gets_a_tree_with_ranges_and_one_root)
{
	struct fabric *tree = topology_generate("fattree2 4 3", &error);
	struct fabric *ring = topology_generate("ring 3 4", &error);

	REQUIRE_CONTAINS(exported(export_slurm, tree), "SwitchName=leaf2 Nodes=h[4-5]\n"
						       "SwitchName=spine0 Switches=leaf[0-2]\n");
	REQUIRE(!strstr(exported(export_slurm, tree), "=fabric"), "a tree needs no further root");
	REQUIRE_CONTAINS(exported(export_slurm, ring), "SwitchName=sw2 Nodes=h[8-11]\n"
						       "SwitchName=fabric Switches=sw[0-2]\n");
	REQUIRE_CONTAINS(exported(export_slurm_yaml, ring),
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
	const char *labels = exported(export_kubernetes, fabric);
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
	REQUIRE_CONTAINS(exported(export_csv, fabric), "\"'=cmd|\"\"x\"\"\\N&lt;\\x1b\\xff\",1,");
	REQUIRE_CONTAINS(exported(export_dot, fabric),
			 "\"=cmd|\\\"x\\\"\\\\N&amp;lt;\\\\x1b\\\\xff\"");
	REQUIRE_CONTAINS(exported(export_slurm, fabric),
			 "\nSwitchName=a_b_SwitchName_c Nodes=h1\n");
	REQUIRE_CONTAINS(exported(export_slurm, fabric), "Left out: 1 adapters");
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
