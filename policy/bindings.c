#include "policy/bindings.h"

#include "base/text.h"
#include "policy/pattern.h"

#include <ctype.h>

void name_map_apply(const struct name_map *map, struct fabric *fabric)
{
	/* Backwards, so that the first of two entries for a node counts. */
	for (size_t i = map->names.count; i-- > 0;) {
		const struct mapped_name *entry = &map->names.items[i];
		uint32_t node = fabric_find_owner(fabric, fabric_current_guid(fabric, entry->guid));

		if (node != NO_INDEX)
			fabric_node(fabric, node)->mapped_name =
				intern_add(&fabric->blobs, entry->name, strlen(entry->name));
	}
}

bool description_names_a_host(const struct node *node, const char *description)
{
	static const char *const makers[] = {
		"Mellanox Technologies", "ConnectX",	    "ConnectIB", "InfiniHost", "BlueField",
		"Infiniband HCA",	 "Aggregation Node"
	};
	static const char *const no_names[] = { "localhost",   "localhost.*", "localhost[0-9].*",
						"(none)",      "HCA-[0-999]", "mlx[4-5]_[0-999]",
						"ibp[0-999]s*" };
	struct name name = name_in_description(node, description);

	if (!description[strspn(description, " \t")])
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(no_names); i++)
		if (pattern_matches(no_names[i], name.text))
			return false;
	/* After a host's name, a maker's is only a remark; a factory's starts with a
	 * part number. */
	if (node->type != NODE_SWITCH && islower((unsigned char)name.text[0]) &&
	    !strcasestr(name.text, "mellanox"))
		return true;
	for (size_t i = 0; i < ARRAY_LENGTH(makers); i++)
		if (strstr(description, makers[i]))
			return false;
	return true;
}

struct name_check {
	const struct fabric *fabric;
	struct arena *arena;
	/* By port index. */
	const char **claimed;
	const struct name_binding **known;
	bool *claim_grants, *binding_grants;

	struct map taken; /* hashes of the names that were bound or mapped before this verdict */
	struct name_verdict verdict;
};

static uint64_t name_hash(const struct node *node, const char *description)
{
	struct name name = name_in_description(node, description);

	for (char *at = name.text; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return hash_bytes(name.text, strlen(name.text));
}

/* Bindings are stored as text, so every description is compared in its printable form. */
static const char *printable(struct arena *arena, const char *description)
{
	char text[PRINTABLE_SIZE(DESCRIPTION_BYTES)];

	return arena_strdup(arena, text_printable(text, sizeof(text), description));
}

static void take_name(struct name_check *check, uint64_t guid, const char *description)
{
	static const struct node host = { .type = NODE_CA }, a_switch = { .type = NODE_SWITCH };
	uint32_t port = fabric_find_end_port(check->fabric, guid);

	if (port == NO_INDEX ||
	    port_node(check->fabric, fabric_port(check->fabric, port))->type == NODE_SWITCH)
		map_put(&check->taken, name_hash(&a_switch, description), 0);
	map_put(&check->taken, name_hash(&host, description), 0);
}

static void gather_names(struct name_check *check, const binding_list *known,
			 const struct name_map *map)
{
	const struct fabric *fabric = check->fabric;

	VEC_FOREACH (entry, &map->names)
		take_name(check, entry->guid, entry->name);
	VEC_FOREACH (binding, known) {
		uint32_t port =
			fabric_find_end_port(fabric, fabric_current_guid(fabric, binding->guid));

		if (binding->bound)
			take_name(check, binding->guid, binding->description);
		if (port == NO_INDEX)
			continue;
		check->known[port] = binding;
		if (binding->bound)
			check->verdict.trusted[port] =
				arena_strdup(check->arena, binding->description);
	}
	FOR_EACH_END_PORT (port, fabric) {
		const struct node *node = port_node(fabric, port);

		if (node->mapped_name)
			check->verdict.trusted[port_index(fabric, port)] =
				arena_strdup(check->arena, node_description(fabric, node));
		else if (description_names_a_host(node, node->description))
			check->claimed[port_index(fabric, port)] =
				printable(check->arena, node->description);
	}
}

static bool *picked_by(const struct host_set *rules, const struct fabric *fabric,
		       const char *const *descriptions)
{
	struct host_index *index = host_index_create_described(fabric, descriptions);
	bool *picked = host_set_mask(rules, index);

	host_index_destroy(index);
	return picked;
}

static void remember(struct name_check *check, uint32_t port, bool bound)
{
	check->verdict.trusted[port] = bound ? check->claimed[port] : NULL;
	POLICY_LIST_PUSH(&check->verdict.changes, check->arena,
			 (struct name_binding){ fabric_port(check->fabric, port)->guid,
						check->claimed[port], bound });
}

static void judge_claim(struct name_check *check, uint32_t port)
{
	const struct node *node = port_node(check->fabric, fabric_port(check->fabric, port));
	const struct name_binding *known = check->known[port];
	uint64_t name = name_hash(node, check->claimed[port]);
	bool renamed = known && name_hash(node, known->description) != name;
	bool owns_name = known && known->bound && !renamed;

	if (!check->claim_grants[port]) {
		if (!known || (renamed && !check->binding_grants[port]))
			remember(check, port, false);
	} else if (owns_name) {
		/* A rule can name one adapter of a host, which another must not pass for. */
		if (!check->binding_grants[port])
			POLICY_LIST_PUSH(&check->verdict.waiting, check->arena, port);
	} else if (renamed || map_has(&check->taken, name)) {
		POLICY_LIST_PUSH(&check->verdict.waiting, check->arena, port);
	} else {
		remember(check, port, true);
	}
}

struct name_verdict judge_names(const struct fabric *fabric, const struct host_set *rules,
				const binding_list *known, const struct name_map *map,
				struct arena *arena)
{
	size_t ports = fabric->ports.count;
	SCRATCH_ARENA(scratch);
	struct name_check check = {
		.fabric = fabric,
		.arena = arena,
		.claimed = ARENA_NEW(&scratch, const char *, ports),
		.known = ARENA_NEW(&scratch, const struct name_binding *, ports),
		.verdict.trusted = ARENA_NEW(arena, const char *, ports),
	};

	gather_names(&check, known, map);
	check.claim_grants = picked_by(rules, fabric, check.claimed);
	check.binding_grants = picked_by(rules, fabric, check.verdict.trusted);
	for (uint32_t port = 0; port < ports; port++)
		if (check.claimed[port])
			judge_claim(&check, port);
	map_free(&check.taken);
	free(check.claim_grants);
	free(check.binding_grants);
	return check.verdict;
}
