#include "conf/import_nodes.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

struct conf_node *make_scalar(const struct node_maker *maker, const char *format, ...)
{
	struct conf_node *node = conf_collection(maker->arena, CONF_SCALAR);
	va_list arguments;

	va_start(arguments, format);
	node->text = arena_vprintf(maker->arena, format, arguments);
	va_end(arguments);
	node->place = maker->place;
	return node;
}

struct conf_node *make_map(const struct node_maker *maker)
{
	struct conf_node *node = conf_collection(maker->arena, CONF_MAP);

	node->place = maker->place;
	return node;
}

struct conf_node *make_member(const struct node_maker *maker, struct conf_node *map,
			      const char *key, enum conf_kind kind)
{
	for (struct conf_node *member = map->first; member; member = member->next)
		if (!strcmp(member->key, key))
			return member;

	struct conf_node *node = conf_collection(maker->arena, kind);

	node->place = node->key_place = maker->place;
	conf_append(map, key, node);
	return node;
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

bool import_scan_pair(const char **cursor, uint64_t *first, uint64_t *second)
{
	if (!import_scan_number(cursor, first) || *(*cursor)++ != ':' ||
	    !import_scan_number(cursor, second))
		return false;
	return !**cursor || *(*cursor)++ == ',';
}

bool import_section(struct import *import, const struct conf_section *section,
		    const struct conf_node *node, void *object)
{
	struct conf_reader reader = { import->policy, import->arena, import->error,
				      &import->files };
	bool done = conf_read_section(&reader, section, node, object);

	VEC_FOREACH (warning, &reader.warnings)
		import_note(import, IMPORT_NOTE, (struct place){ 0 }, "%s", *warning);
	VEC_FREE(&reader.warnings);
	return done;
}
