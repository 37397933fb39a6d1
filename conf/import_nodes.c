#include "conf/import_nodes.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

struct conf_node *make_placed(const struct node_maker *maker, struct conf_node *node)
{
	node->place = node->key_place = maker->place;
	return node;
}

struct conf_node *make_member(const struct node_maker *maker, struct conf_node *map,
			      const char *key, enum conf_kind kind)
{
	if (!conf_member(map, key))
		conf_append(map, key, make_placed(maker, conf_collection(maker->arena, kind)));
	return (struct conf_node *)conf_member(map, key);
}

void make_number(const struct node_maker *maker, struct conf_node *map, const char *key,
		 uint64_t number)
{
	make_member(maker, map, key, CONF_SCALAR)->text =
		arena_printf(maker->arena, "%" PRIu64, number);
}

bool import_scan_number(const char **cursor, uint64_t *number)
{
	const char *start = *cursor + strspn(*cursor, " \t");
	char *end;

	if (!isdigit((unsigned char)*start))
		return false;
	errno = 0;
	*number = strtoull(start, &end, 0);
	*cursor = end + strspn(end, " \t");
	return !errno;
}

bool import_number(const char *text, uint64_t most, uint64_t *number)
{
	return import_scan_number(&text, number) && !*text && *number <= most;
}

bool import_scan_pair(const char **cursor, uint64_t *first, uint64_t *second)
{
	if (!import_scan_number(cursor, first) || *(*cursor)++ != ':' ||
	    !import_scan_number(cursor, second))
		return false;
	return !**cursor || *(*cursor)++ == ',';
}

const char *import_name(struct arena *arena, const char *given, int longest)
{
	char *name = arena_printf(arena, "%.*s", longest, given);

	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("_.", *at))
			*at = '-';
	return name;
}

bool import_section(struct import *import, const struct conf_section *section,
		    const struct conf_node *node, void *object)
{
	struct conf_reader reader = { import->policy, import->arena, import->error,
				      &import->files };
	bool done = conf_read_section(&reader, section, node, object);

	VEC_FOREACH (warning, &reader.warnings)
		import_note(import, IMPORT_NOTE, (struct place){ 0 }, "%s", *warning);
	return done;
}
