/* The fabric as a tree for Slurm, in which a switch has either hosts or switches below it.
 *
 * A host with several adapters is listed once, by one rail. Slurm's files have no way to quote a
 * name, so switches' names are made plain, and a host that has no plain name is left out. */
#include "policy/host_names.h"
#include "report/describe.h"
#include "report/exports.h"
#include "report/host_places.h"
#include "report/tiers.h"

#include <ctype.h>
#include <inttypes.h>

enum { MAX_NAME = 60 };

struct branch {
	const char *name;
	text_list hosts, switches;
	bool is_used, has_parent;
};

struct slurm_tree {
	const struct fabric *fabric;
	struct tiers tiers;
	struct arena arena;
	struct branch *branches; /* by switch index */
	struct intern_pool switch_names;
	POLICY_LIST(struct branch) lines;
	unsigned left_out;
};

static const char *unique_name(struct slurm_tree *tree, const char *wish, uint64_t guid)
{
	char *name = arena_printf(&tree->arena, "%.*s", MAX_NAME, wish);

	for (char *at = name; *at; at++)
		*at = name_character_is_plain(*at) && (at > name || isalnum(*at)) ? *at : '_';
	while (!claim_name(&tree->switch_names, name))
		name = arena_printf(&tree->arena, "%.*s_%" PRIx64 "x", MAX_NAME / 2, name, guid++);
	return name;
}

static const char *switch_wish(struct slurm_tree *tree, const struct node *node)
{
	struct name name = node_name(tree->fabric, node);

	return node->has_namesake ? arena_printf(&tree->arena, "%.*s_%" PRIx64 "x", MAX_NAME / 2,
						 name.text, node->guid)
				  : arena_strdup(&tree->arena, name.text);
}

/* Hosts on a switch that also has switches below it get a leaf of their own. */
static void add_branch(struct slurm_tree *tree, uint32_t index)
{
	struct branch *branch = &tree->branches[index];
	uint64_t guid = switch_node(tree->fabric, index)->guid;

	FOR_EACH_NEIGHBOUR (other, tree->fabric, index) {
		struct branch *child = &tree->branches[other];

		if (child->is_used && tree->tiers.tier[other] < tree->tiers.tier[index]) {
			POLICY_LIST_PUSH(&branch->switches, &tree->arena, child->name);
			child->has_parent = true;
		}
	}
	if (branch->hosts.count && branch->switches.count) {
		struct branch leaf = {
			unique_name(tree, arena_printf(&tree->arena, "%s-hosts", branch->name),
				    guid),
			branch->hosts,
		};

		POLICY_LIST_PUSH(&tree->lines, &tree->arena, leaf);
		POLICY_LIST_PUSH(&branch->switches, &tree->arena, leaf.name);
		branch->hosts = (text_list){ 0 };
	}
	branch->is_used = branch->hosts.count || branch->switches.count;
	if (branch->is_used)
		POLICY_LIST_PUSH(&tree->lines, &tree->arena, *branch);
}

static bool reaches_all_hosts(const struct slurm_tree *tree, uint32_t top)
{
	const struct tiers *tiers = &tree->tiers;
	SCRATCH bool *seen = NEW_ARRAY(bool, tree->fabric->switches.count);
	SCRATCH index_vec stack = { 0 };

	for (VEC_PUSH(&stack, top); stack.count;) {
		uint32_t index = stack.items[--stack.count];

		if (seen[index])
			continue;
		seen[index] = true;
		FOR_EACH_NEIGHBOUR (other, tree->fabric, index)
			if (tiers->tier[other] < tiers->tier[index])
				VEC_PUSH(&stack, other);
	}
	for (uint32_t i = 0; i < tree->fabric->switches.count; i++)
		if (!seen[i] && tiers->hosts[i])
			return false;
	return true;
}

/* Slurm runs no job on hosts that share no switch, though on a torus they can talk well enough. */
static void add_root_if_needed(struct slurm_tree *tree)
{
	struct branch root = { 0 };

	for (uint32_t i = 0; i < tree->fabric->switches.count; i++) {
		if (!tree->branches[i].is_used || tree->branches[i].has_parent)
			continue;
		if (reaches_all_hosts(tree, i))
			return;
		POLICY_LIST_PUSH(&root.switches, &tree->arena, tree->branches[i].name);
	}
	root.name = unique_name(tree, "fabric", 0);
	if (root.switches.count)
		POLICY_LIST_PUSH(&tree->lines, &tree->arena, root);
}

static struct slurm_tree grow_tree(const struct fabric *fabric, const char *rail)
{
	struct slurm_tree tree = { .fabric = fabric, .tiers = tiers_find(fabric) };
	SCRATCH uint32_t *order = nodes_in_order(fabric);
	struct host_places places = host_places_find(fabric, rail, &tree.arena);

	tree.left_out = places.left_out;
	tree.branches = ARENA_NEW(&tree.arena, struct branch, fabric->switches.count);
	for (size_t i = 0; i < fabric->nodes.count; i++) {
		const struct node *node = fabric_node(fabric, order[i]);

		if (node->type == NODE_SWITCH)
			tree.branches[node->switch_index] =
				(struct branch){ unique_name(&tree, switch_wish(&tree, node),
							     node->guid),
						 places.names[node->switch_index] };
	}
	for (unsigned tier = 0; tier < tree.tiers.count; tier++) {
		for (size_t i = 0; i < fabric->nodes.count; i++) {
			uint32_t index = fabric_node(fabric, order[i])->switch_index;

			if (index != NO_INDEX && tree.tiers.tier[index] == tier)
				add_branch(&tree, index);
		}
	}
	add_root_if_needed(&tree);
	return tree;
}

static void write_tree(const struct fabric *fabric, const char *rail, bool yaml, FILE *out)
{
	struct slurm_tree tree = grow_tree(fabric, rail);

	fputs("# The InfiniBand fabric, as `ibfm topology` found it.\n", out);
	if (host_name_is_plain(rail))
		fprintf(out, "# Hosts are where their adapter %s is cabled.\n", rail);
	if (tree.left_out)
		fprintf(out,
			"# Left out: %u adapters whose descriptions start with no host name.\n",
			tree.left_out);
	if (yaml)
		fprintf(out,
			"- topology: infiniband\n  cluster_default: true\n  tree:\n    "
			"switches:%s\n",
			tree.lines.count ? "" : " []");
	VEC_FOREACH (line, &tree.lines) {
		if (yaml)
			fprintf(out, "      - switch: \"%s\"\n        %s: \"", line->name,
				line->hosts.count ? "nodes" : "children");
		else
			fprintf(out, "SwitchName=%s %s=", line->name,
				line->hosts.count ? "Nodes" : "Switches");
		fputs(hostlist_text(line->hosts.count ? &line->hosts : &line->switches,
				    &tree.arena),
		      out);
		fputs(yaml ? "\"\n" : "\n", out);
	}
	intern_free(&tree.switch_names);
	tiers_free(&tree.tiers);
	arena_free(&tree.arena);
}

void export_slurm(const struct fabric *fabric, const char *rail, FILE *out)
{
	write_tree(fabric, rail, false, out);
}

void export_slurm_yaml(const struct fabric *fabric, const char *rail, FILE *out)
{
	write_tree(fabric, rail, true, out);
}
