/* How two policies differ, setting by setting, as they would be printed. */
#include "conf/conf.h"
#include "conf/sections.h"

struct comparison {
	struct arena arena;
	json_t *changes;
};

static void compare(struct comparison *comparison, const char *path, const struct conf_node *before,
		    const struct conf_node *after);

static void note(struct comparison *comparison, const char *path, const struct conf_node *before,
		 const struct conf_node *after)
{
	json_array_append_new(comparison->changes,
			      json_pack("{ss so? so?}", "setting", path, "before",
					before ? conf_to_json(before) : NULL, "after",
					after ? conf_to_json(after) : NULL));
}

static const struct conf_node *member_of(const struct conf_node *map, const char *key)
{
	return map ? conf_member(map, key) : NULL;
}

static void compare_member(struct comparison *comparison, const char *path, const char *key,
			   const struct conf_node *before, const struct conf_node *after)
{
	compare(comparison, arena_printf(&comparison->arena, "%s.%s", path, key),
		member_of(before, key), member_of(after, key));
}

static void compare_maps(struct comparison *comparison, const char *path,
			 const struct conf_node *before, const struct conf_node *after)
{
	if (after)
		CONF_FOREACH (member, after)
			compare_member(comparison, path, member->key, before, after);
	if (before)
		CONF_FOREACH (member, before)
			if (!member_of(after, member->key))
				compare_member(comparison, path, member->key, before, after);
}

/* Items are paired by position, since their order decides precedence and SLs. */
static void compare_items(struct comparison *comparison, const char *list,
			  const struct conf_node *before, const struct conf_node *after)
{
	for (unsigned index = 0; before || after; index++) {
		const struct conf_node *name = member_of(before, "name");
		bool same_item = before && after && conf_equal(name, member_of(after, "name"));
		const char *path =
			same_item && name
				? arena_printf(&comparison->arena, "%s[%s]", list, name->text)
				: arena_printf(&comparison->arena, "%s[%u]", list, index);

		if (same_item)
			compare(comparison, path, before, after);
		else
			note(comparison, path, before, after);
		before = before ? before->next : NULL;
		after = after ? after->next : NULL;
	}
}

static bool is_map_or_absent(const struct conf_node *node)
{
	return !node || node->kind == CONF_MAP;
}

static bool lists_maps(const struct conf_node *node)
{
	return node && node->kind == CONF_LIST && node->first && node->first->kind == CONF_MAP;
}

/* Either node may be NULL. */
static void compare(struct comparison *comparison, const char *path, const struct conf_node *before,
		    const struct conf_node *after)
{
	if (conf_equal(before, after))
		return;
	if (is_map_or_absent(before) && is_map_or_absent(after))
		compare_maps(comparison, path, before, after);
	else if (lists_maps(before) || lists_maps(after))
		compare_items(comparison, path, before ? before->first : NULL,
			      after ? after->first : NULL);
	else
		note(comparison, path, before, after);
}

static void compare_section(struct comparison *comparison, const char *key,
			    const struct conf_section *section, const void *before,
			    const void *after)
{
	struct conf_writer writer = { &comparison->arena, .expands_groups = true };

	compare(comparison, key, conf_write_section(&writer, section, before, NULL),
		conf_write_section(&writer, section, after, NULL));
}

json_t *conf_traffic_changes(const struct policy *before, const struct policy *after)
{
	struct comparison comparison = { .changes = json_array() };

	compare_section(&comparison, "qos", &qos_section, &before->qos, &after->qos);
	compare_section(&comparison, "congestion", &congestion_section, &before->congestion,
			&after->congestion);
	arena_free(&comparison.arena);
	return comparison.changes;
}
