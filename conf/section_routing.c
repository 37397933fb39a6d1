/* The routing section: the engines, what they are told of the hosts, LIDs, and fixed tables. */
#include "conf/sections.h"

static const char *const engines[] = { "auto", "tree", "general", "updown", "file", NULL };

static bool read_engine(struct conf_reader *reader, const struct conf_field *field,
			const struct conf_node *node, void *value)
{
	size_t choice;

	if (!conf_choice.read(reader,
			      &(struct conf_field){ field->key, .size = sizeof(choice),
						    .choices = field->choices },
			      node, &choice))
		return false;
	*(const char **)value = field->choices[choice];
	return true;
}

static const struct conf_type engine_type = { "WORD", read_engine, conf_write_text };

static bool read_pin(struct conf_reader *reader, const struct conf_node *member,
		     struct pinned_lid *pin, struct map *lids, struct map *ports)
{
	const struct conf_node key = { .text = member->key, .place = member->key_place };
	uint64_t lid;

	if (!conf_read_selector(reader, &key, &pin->port) ||
	    !conf_read_number(reader, member, 1, LID_UNICAST_MAX, &lid))
		return false;
	pin->lid = lid;

	uint64_t port = pin->port.guid ? pin->port.guid : hash_bytes(key.text, strlen(key.text));
	if (map_has(ports, port))
		return CONF_FAIL(
			reader, &key,
			"duplicate key \"%.80s\", first set on line %u; keep one of the two",
			key.text, map_get(ports, port));
	if (map_has(lids, lid))
		return CONF_FAIL(reader, member,
				 "LID %u is pinned on line %u already; choose another", pin->lid,
				 map_get(lids, lid));
	map_put(ports, port, key.place.line);
	map_put(lids, lid, key.place.line);
	return true;
}

static bool read_lids(struct conf_reader *reader, UNUSED const struct conf_field *field,
		      const struct conf_node *node, void *value)
{
	struct routing_policy *routing = CONTAINER_OF(value, struct routing_policy, lids);
	SCRATCH_MAP(lids);
	SCRATCH_MAP(ports);

	if (node->kind != CONF_MAP && !node->is_null)
		return CONF_FAIL(reader, node,
				 "pinned LIDs are a map; write them as in {oss1: 16}");
	routing->lids.items = ARENA_NEW(reader->arena, struct pinned_lid, node->count);
	CONF_FOREACH (member, node)
		if (!read_pin(reader, member, &routing->lids.items[routing->lids.count++], &lids,
			      &ports))
			return false;
	return true;
}

static struct conf_node *write_lids(struct conf_writer *writer,
				    UNUSED const struct conf_field *field, const void *value)
{
	const struct routing_policy *routing = CONTAINER_OF(value, struct routing_policy, lids);
	struct conf_node *map = conf_collection(writer->arena, CONF_MAP);

	VEC_FOREACH (pin, &routing->lids)
		conf_append(map, pin->port.text, conf_integer(writer->arena, pin->lid));
	return map->count ? map : NULL;
}

static const struct conf_type lids_type = { "{HOST: LID, ...}", read_lids, write_lids };

#define AT(member) CONF_AT(struct policy, member)

static const struct conf_field fields[] = {
	{ "engine", &conf_list, CONF_LIST_AT(struct policy, routing.engines), .item = &engine_type,
	  .choices = engines,
	  .doc = "The routing engine, or a list to try in turn. If none fits the fabric, nothing "
		 "is written. The engine file takes tables-file." },
	{ "roots", &conf_hosts, AT(routing.roots),
	  .doc = "The switches at the top of the tree. They are found without this." },
	{ "order", &conf_hosts, AT(routing.order),
	  .doc = "Hosts in the order in which jobs use them. The rest follow in the natural order "
		 "of their names." },
	{ "storage", &conf_hosts, AT(routing.storage),
	  .doc = "Hosts whose routes are balanced among themselves, apart from the rest." },
	{ "compute", &conf_hosts, AT(routing.compute),
	  .doc = "If given, only these hosts count as running jobs." },
	{ "avoid", &conf_list, CONF_LIST_AT(struct policy, routing.avoid), .item = &conf_place,
	  .doc = "Cables, or whole switches, that routes keep off unless something would be cut "
		 "off." },
	{ "lmc", &conf_number, AT(given_lmc), .max = LMC_MAX,
	  .doc = "Each host port gets 2 to the power of this many LIDs, routed over different "
		 "paths. Without this key a running fabric keeps its own, and a new one gets 0." },
	{ "lids", &lids_type, AT(routing.lids),
	  .doc = "Pins the LID of a port, named by GUID, name or description. A port that has the "
		 "LID now gets another." },
	{ "tables-file", &conf_tables, AT(routing.tables),
	  .doc = "Fixed forwarding tables, as ibfm plan --tables, dump_fts or OpenSM's "
		 "opensm-lfts.dump give them. They are verified like any others. With this, the "
		 "default engine is file." },
	{ "allow-credit-loops", &conf_flag, AT(routing.allow_credit_loops),
	  .doc = "Writes tables even if they can deadlock. The status says so while they are in "
		 "force." },
	{ 0 },
};

static bool check_routing(struct conf_reader *reader, const struct conf_node *node, void *object)
{
	static const char *only_file[] = { "file" };
	struct policy *policy = object;
	struct routing_policy *routing = &policy->routing;
	bool takes_file = false;

	policy->lmc = policy->given_lmc == LMC_UNSET ? 0 : policy->given_lmc;

	if (routing->tables.path && !conf_member(node, "engine"))
		routing->engines = (text_list){ only_file, ARRAY_LENGTH(only_file) };
	if (!routing->engines.count)
		return CONF_FAIL(reader, conf_at(node, "engine"),
				 "the list of engines is empty; write auto");
	VEC_FOREACH (engine, &routing->engines)
		takes_file |= !strcmp(*engine, "file");
	if (takes_file != (routing->tables.path != NULL))
		return CONF_FAIL(
			reader, conf_at(node, "engine"),
			"the engine \"file\" and tables-file go together; give both or neither");
	VEC_FOREACH (pin, &routing->lids)
		if (pin->port.kind != SELECT_PATTERN && pin->port.kind != SELECT_GUID &&
		    pin->port.kind != SELECT_SELF)
			return FAIL_AT(
				reader->error, pin->port.place,
				"a LID belongs to one port; name it by GUID, name or description");
	return true;
}

const struct conf_section routing_section = { .fields = fields, .check = check_routing };
