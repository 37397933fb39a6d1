#include "policy/bindings.h"

#include "base/text.h"
#include "policy/pattern.h"

#include <ctype.h>

void name_map_apply(const struct name_map *map, struct fabric *fabric)
{
	/* Backwards, so that the first of two entries for a node counts. */
	for (size_t i = map->names.count; i-- > 0;) {
		const struct mapped_name *entry = &map->names.items[i];
		uint64_t guid = fabric_current_guid(fabric, entry->guid);
		uint32_t node = fabric_find_owner(fabric, guid),
			 port = fabric_find_end_port(fabric, guid);

		if (node == NO_INDEX)
			continue;

		uint32_t name = intern_add(&fabric->blobs, entry->name, strlen(entry->name));
		if (port != NO_INDEX && fabric_port(fabric, port)->vport)
			port_virtual(fabric, fabric_port(fabric, port))->mapped_name = name;
		else
			fabric_node(fabric, node)->mapped_name = name;
	}
	fabric_mark_namesakes(fabric);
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

static const struct node any_host = { .type = NODE_CA };

struct name_check {
	const struct name_evidence *evidence;
	const struct fabric *fabric;
	struct arena *arena;
	/* By port index. */
	const char **claimed;
	const char **owned; /* the description that is its own, bound or not */
	const struct name_binding **known;
	bool *claim_grants, *binding_grants;

	/* Hashes of names: as they were before this verdict, and those that it binds. */
	struct map taken, seen, newly_bound;
	struct name_verdict verdict;
};

uint64_t hash_of_name(const char *name)
{
	struct name lower;
	size_t length = 0;

	for (; name[length] && length < sizeof(lower.text); length++)
		lower.text[length] = (char)tolower((unsigned char)name[length]);
	return hash_bytes(lower.text, length);
}

static uint64_t name_hash(const struct node *node, const char *description)
{
	return hash_of_name(name_in_description(node, description).text);
}

/* Bindings are stored as text, so every description is compared in its printable form. */
static const char *printable(struct arena *arena, const char *description)
{
	char text[PRINTABLE_SIZE(DESCRIPTION_BYTES)];

	return arena_strdup(arena, text_printable(text, sizeof(text), description));
}

static uint32_t port_of(const struct name_check *check, uint64_t guid)
{
	return fabric_find_end_port(check->fabric, fabric_current_guid(check->fabric, guid));
}

static const struct node *node_of(const struct name_check *check, uint32_t port)
{
	return port_node(check->fabric, fabric_port(check->fabric, port));
}

static void note_name(struct name_check *check, struct map *names, uint64_t guid,
		      const char *description)
{
	static const struct node a_switch = { .type = NODE_SWITCH };
	uint32_t port = port_of(check, guid);

	if (port == NO_INDEX || node_of(check, port)->type == NODE_SWITCH)
		map_put(names, name_hash(&a_switch, description), 0);
	map_put(names, name_hash(&any_host, description), 0);
}

static void gather_names(struct name_check *check)
{
	const struct fabric *fabric = check->fabric;

	VEC_FOREACH (entry, &check->evidence->map->names)
		note_name(check, &check->taken, entry->guid, entry->name);
	VEC_FOREACH (binding, check->evidence->known) {
		uint32_t port = port_of(check, binding->guid);

		note_name(check, binding->bound ? &check->taken : &check->seen, binding->guid,
			  binding->description);
		/* A spare has its own record beside that of the adapter it stands in for. */
		if (port == NO_INDEX ||
		    (check->known[port] && check->known[port]->bound && !binding->bound))
			continue;
		check->known[port] = binding;
		if (binding->bound)
			check->verdict.trusted[port] =
				arena_strdup(check->arena, binding->description);
	}
	FOR_EACH_ENDPOINT (port, fabric) {
		const struct node *node = port_node(fabric, port);
		uint32_t index = port_index(fabric, port);
		const struct name_binding *known = check->known[index];

		if (port->vport ? port_virtual(fabric, port)->mapped_name : node->mapped_name)
			check->verdict.trusted[index] =
				arena_strdup(check->arena, endpoint_description(fabric, port));
		else if (!port->vport && description_names_a_host(node, node->description))
			check->claimed[index] = printable(check->arena, node->description);
		check->owned[index] = check->verdict.trusted[index];
		if (!check->owned[index] && known &&
		    !map_has(&check->taken, name_hash(node, known->description)))
			check->owned[index] = arena_strdup(check->arena, known->description);
	}
}

static bool *picked_by(const struct host_set *rules, const struct fabric *fabric,
		       const char *const *descriptions)
{
	if (!rules->count)
		return NEW_ARRAY(bool, fabric->ports.count);

	struct host_index *index = host_index_create_described(fabric, descriptions);
	bool *picked = host_set_mask(rules, index);

	host_index_destroy(index);
	return picked;
}

/* The description lives in the arena. Returns the name's hash. */
static uint64_t list_name(struct name_check *check, uint64_t guid, const struct node *node,
			  const char *description, enum name_standing standing)
{
	const char *name = arena_strdup(check->arena, name_in_description(node, description).text);
	uint64_t hash = hash_of_name(name);

	POLICY_LIST_PUSH(&check->verdict.directory, check->arena,
			 (struct known_name){ guid, hash, name, description, standing });
	return hash;
}

static void remember(struct name_check *check, uint32_t port, const char *description, bool bound)
{
	check->owned[port] = description;
	check->verdict.trusted[port] = bound ? description : NULL;
	POLICY_LIST_PUSH(&check->verdict.changes, check->arena,
			 (struct name_binding){ fabric_port(check->fabric, port)->guid, description,
						bound });
	if (bound)
		map_put(&check->newly_bound, name_hash(node_of(check, port), description), 0);
}

static void disbelieve(struct name_check *check, uint32_t port, bool contested)
{
	POLICY_LIST_PUSH(contested ? &check->verdict.waiting : &check->verdict.unheeded,
			 check->arena, port);
	list_name(check, fabric_port(check->fabric, port)->guid, node_of(check, port),
		  check->claimed[port],
		  check->owned[port]		     ? NAME_CLAIMED
		  : check->evidence->is_tenant[port] ? NAME_DOUBTED
						     : NAME_PENDING);
}

static void judge_claim(struct name_check *check, uint32_t port)
{
	const struct node *node = node_of(check, port);
	const struct name_binding *known = check->known[port];
	const char *claim = check->claimed[port];
	uint64_t name = name_hash(node, claim);
	bool grants = check->claim_grants[port],
	     renamed = known && strcmp(known->description, claim) != 0 &&
		       name_hash(node, known->description) != name;

	if (check->owned[port] && !renamed) {
		if (grants && known && !known->bound)
			remember(check, port, claim, true);
		/* A rule can name one adapter of a host, which another must not pass for. */
		else if (grants && !check->binding_grants[port])
			POLICY_LIST_PUSH(&check->verdict.waiting, check->arena, port);
	} else if (map_has(&check->taken, name) || map_has(&check->seen, name)) {
		disbelieve(check, port, grants || renamed);
	} else if (renamed && (grants || known->bound || check->evidence->is_tenant[port])) {
		disbelieve(check, port, grants);
	} else {
		remember(check, port, claim, grants);
	}
}

/* A name is bound to all adapters of its host at once, also those that no rule picks. */
static void list_present(struct name_check *check, uint32_t port)
{
	uint64_t name = list_name(check, fabric_port(check->fabric, port)->guid,
				  node_of(check, port), check->owned[port], NAME_OWNED);

	if (!check->verdict.trusted[port] && map_has(&check->newly_bound, name))
		remember(check, port, check->owned[port], true);
}

static void list_if_absent(struct name_check *check, const struct name_binding *binding,
			   const struct map *mapped, bool is_new)
{
	uint64_t guid = fabric_current_guid(check->fabric, binding->guid);

	if (port_of(check, binding->guid) != NO_INDEX || map_has(mapped, guid))
		return;

	const char *description = arena_strdup(check->arena, binding->description);
	bool owns = binding->bound || !map_has(&check->taken, name_hash(&any_host, description));
	uint64_t name =
		list_name(check, guid, &any_host, description, owns ? NAME_OWNED : NAME_DOUBTED);
	bool binds = !binding->bound && map_has(&check->newly_bound, name);
	if (binds || is_new)
		POLICY_LIST_PUSH(&check->verdict.changes, check->arena,
				 (struct name_binding){ binding->guid, description, binds });
}

static void list_absent(struct name_check *check)
{
	SCRATCH_MAP(mapped);

	VEC_FOREACH (entry, &check->evidence->map->names) {
		uint64_t guid = fabric_current_guid(check->fabric, entry->guid);

		if (!map_count(&mapped, guid) && fabric_find_owner(check->fabric, guid) == NO_INDEX)
			list_name(check, guid, &any_host, arena_strdup(check->arena, entry->name),
				  NAME_MAPPED);
	}
	VEC_FOREACH (binding, check->evidence->known)
		list_if_absent(check, binding, &mapped, false);
	VEC_FOREACH (binding, check->evidence->departed)
		list_if_absent(check, binding, &mapped, true);
}

struct name_verdict judge_names(const struct name_evidence *evidence, struct arena *arena)
{
	const struct fabric *fabric = evidence->fabric;
	size_t ports = fabric->ports.count;
	SCRATCH_ARENA(scratch);
	struct name_check check = {
		.evidence = evidence,
		.fabric = fabric,
		.arena = arena,
		.claimed = ARENA_NEW(&scratch, const char *, ports),
		.owned = ARENA_NEW(&scratch, const char *, ports),
		.known = ARENA_NEW(&scratch, const struct name_binding *, ports),
		.verdict = { ARENA_NEW(arena, const char *, ports), .judged = true },
	};

	gather_names(&check);
	check.claim_grants = picked_by(evidence->rules, fabric, check.claimed);
	check.binding_grants = picked_by(evidence->rules, fabric, check.verdict.trusted);
	for (uint32_t port = 0; port < ports; port++)
		if (check.claimed[port])
			judge_claim(&check, port);
	for (uint32_t port = 0; port < ports; port++)
		if (check.owned[port])
			list_present(&check, port);
	list_absent(&check);
	map_free(&check.taken);
	map_free(&check.seen);
	map_free(&check.newly_bound);
	free(check.claim_grants);
	free(check.binding_grants);
	return check.verdict;
}
