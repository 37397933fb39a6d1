/* Host sets, and the named groups that they can refer to. */
#include "conf/sections.h"
#include "policy/pattern.h"

#include <ctype.h>

enum { MAX_NAME = 64, MAX_SELECTORS = 4000000, MAX_COMPARISONS = 200000 };

bool conf_check_name(const char *name, struct error *error)
{
	bool fit = *name && strlen(name) <= MAX_NAME;

	for (const char *at = name; *at; at++)
		fit &= isalnum((unsigned char)*at) || strchr("-_.", *at);
	return fit || FAIL(error,
			   "\"%.80s\" is not fit for a name; use up to %d letters, digits, dots, "
			   "dashes and underscores",
			   name, MAX_NAME);
}

static uint64_t name_key(const char *name)
{
	uint64_t key = 0;

	for (; *name; name++)
		key = hash_mix(key + tolower((unsigned char)*name));
	return key;
}

static const struct host_group *find_group(const struct conf_reader *reader, const char *name)
{
	uint32_t index = map_get(&reader->groups, name_key(name));
	const struct host_group *group =
		index == NO_INDEX ? NULL : &reader->policy->groups.items[index];

	return group && !strcasecmp(group->name, name) ? group : NULL;
}

/* A slip in a group's name would pass for a host's. Hosts are numbered, which tells most apart. */
static void warn_of_near_miss(struct conf_reader *reader, const struct host_selector *selector)
{
	if (selector->kind != SELECT_PATTERN || strpbrk(selector->text, "*?[0123456789"))
		return;
	reader->comparisons += reader->policy->groups.count;
	if (reader->comparisons > MAX_COMPARISONS)
		return;
	VEC_FOREACH (group, &reader->policy->groups)
		if (strcasecmp(selector->text, group->name) != 0 &&
		    conf_near_miss(selector->text, group->name)) {
			conf_warn(reader, selector->place,
				  "\"%s\" is no group, so it is taken for a host's name; did you "
				  "mean \"%s\"?",
				  selector->text, group->name);
			return;
		}
}

bool conf_read_selector(struct conf_reader *reader, const struct conf_node *node,
			struct host_selector *selector)
{
	if (!conf_expect_scalar(reader, node,
				"a host's name, a pattern in quotes, a GUID or a group"))
		return false;
	if (!host_selector_parse(reader->arena, arena_strdup(reader->arena, node->text), selector,
				 reader->error))
		return CONF_FAIL(reader, node, "%s", reader->error->text);
	selector->place = node->place;
	if (selector->kind == SELECT_PATTERN && !node->text[pattern_literal_length(node->text)])
		selector->group = find_group(reader, node->text);
	if (selector->group)
		selector->kind = SELECT_GROUP;
	warn_of_near_miss(reader, selector);
	reader->selectors += selector->group ? selector->group->size : 0;
	return reader->selectors <= MAX_SELECTORS ||
	       CONF_FAIL(reader, node,
			 "the groups expand to more than %d entries in all; use patterns in them",
			 MAX_SELECTORS);
}

static bool read_hosts(struct conf_reader *reader, UNUSED const struct conf_field *field,
		       const struct conf_node *node, void *value)
{
	struct host_set *set = value;

	*set = (struct host_set){ ARENA_NEW(reader->arena, struct host_selector,
					    conf_item_count(node)) };
	FOR_EACH_ITEM (item, node)
		if (!node->is_null && !conf_read_selector(reader, item, &set->items[set->count++]))
			return false;
	return true;
}

static struct conf_node *set_node(const struct conf_writer *writer, const struct host_set *set)
{
	struct conf_node *list = conf_collection(writer->arena, CONF_LIST);

	if (writer->expands_groups)
		FOR_EACH_SELECTOR (selector, set)
			conf_append(list, NULL, conf_scalar(writer->arena, "%s", selector->text));
	else
		VEC_FOREACH (selector, set)
			conf_append(list, NULL, conf_scalar(writer->arena, "%s", selector->text));
	return list;
}

struct conf_node *conf_write_hosts(struct conf_writer *writer,
				   UNUSED const struct conf_field *field, const void *value)
{
	const struct host_set *set = value;

	return set->count ? set_node(writer, set) : NULL;
}

const struct conf_type conf_hosts = { "HOSTS", read_hosts, conf_write_hosts };

/* Groups within groups could form a circle, or multiply like an alias bomb. */
static bool check_nesting(struct conf_reader *reader, const struct host_group *group,
			  unsigned depth, size_t *selectors)
{
	VEC_FOREACH (selector, &group->hosts) {
		if (++*selectors > MAX_SELECTORS)
			return FAIL_AT(reader->error, selector->place,
				       "the groups expand to more than %d entries; nest them less",
				       MAX_SELECTORS);
		if (selector->kind != SELECT_GROUP)
			continue;
		if (depth == MAX_GROUP_DEPTH)
			return FAIL_AT(reader->error, selector->place,
				       "group \"%s\" contains itself, or is nested more than %d "
				       "deep; list its hosts instead",
				       selector->text, MAX_GROUP_DEPTH);
		if (!check_nesting(reader, selector->group, depth + 1, selectors))
			return false;
	}
	return true;
}

static bool declare_group(struct conf_reader *reader, const struct conf_node *member)
{
	struct policy *policy = reader->policy;
	struct host_selector selector;

	if (!conf_check_name(member->key, reader->error))
		return FAIL_AT(reader->error, member->key_place, "%s", reader->error->text);
	if (!host_selector_parse(reader->arena, member->key, &selector, reader->error) ||
	    selector.kind != SELECT_PATTERN)
		return FAIL_AT(reader->error, member->key_place,
			       "\"%s\" already has a meaning; give the group another name",
			       member->key);
	if (find_group(reader, member->key))
		return FAIL_AT(reader->error, member->key_place,
			       "duplicate group \"%s\"; merge the two lists", member->key);
	map_put(&reader->groups, name_key(member->key), policy->groups.count);
	policy->groups.items[policy->groups.count++].name =
		arena_strdup(reader->arena, member->key);
	return true;
}

static bool read_groups(struct conf_reader *reader, const struct conf_field *field,
			const struct conf_node *node, UNUSED void *value)
{
	struct host_group *group = ARENA_NEW(reader->arena, struct host_group, node->count);
	size_t selectors = 0;

	if (node->kind != CONF_MAP && !node->is_null)
		return CONF_FAIL(reader, node,
				 "groups are a map; write each as in gpu: [\"gpu[001-128]\"]");
	if (node->count > MAX_HOST_GROUPS)
		return CONF_FAIL(reader, node, "there are %zu groups; the limit is %d", node->count,
				 MAX_HOST_GROUPS);
	reader->policy->groups.items = group;
	CONF_FOREACH (member, node)
		if (!declare_group(reader, member))
			return false;
	CONF_FOREACH (member, node) {
		if (!read_hosts(reader, field, member, &group->hosts))
			return false;
		/* As in `login: [login]`, where the group is named after its host. */
		VEC_FOREACH (selector, &group->hosts)
			if (selector->group == group)
				selector->kind = SELECT_PATTERN;
		group++;
	}
	VEC_FOREACH (each, &reader->policy->groups) {
		size_t before = selectors;

		if (!check_nesting(reader, each, 0, &selectors))
			return false;
		each->size = selectors - before;
	}
	return true;
}

static struct conf_node *write_groups(struct conf_writer *writer,
				      UNUSED const struct conf_field *field, const void *value)
{
	const struct policy *policy = CONTAINER_OF(value, struct policy, groups);
	struct conf_node *map = conf_collection(writer->arena, CONF_MAP);

	VEC_FOREACH (group, &policy->groups)
		conf_append(map, group->name, set_node(writer, &group->hosts));
	return map->count ? map : NULL;
}

const struct conf_type conf_groups = { "{NAME: HOSTS, ...}", read_groups, write_groups };
