#include "conf/document.h"

#include <inttypes.h>
#include <string.h>

struct conf_node *conf_collection(struct arena *arena, enum conf_kind kind)
{
	struct conf_node *node = ARENA_NEW(arena, struct conf_node, 1);

	node->kind = kind;
	node->text = "";
	return node;
}

struct conf_node *conf_scalar(struct arena *arena, const char *format, ...)
{
	struct conf_node *node = conf_collection(arena, CONF_SCALAR);
	va_list arguments;

	va_start(arguments, format);
	node->text = arena_vprintf(arena, format, arguments);
	va_end(arguments);
	return node;
}

struct conf_node *conf_integer(struct arena *arena, uint64_t number)
{
	struct conf_node *node = conf_scalar(arena, "%" PRIu64, number);

	node->type = CONF_INTEGER;
	return node;
}

struct conf_node *conf_boolean(struct arena *arena, bool flag)
{
	struct conf_node *node = conf_scalar(arena, flag ? "true" : "false");

	node->type = CONF_BOOLEAN;
	return node;
}

void conf_append(struct conf_node *parent, const char *key, struct conf_node *child)
{
	if (!child)
		return;
	child->key = key;
	child->next = NULL;
	*(parent->last ? &parent->last->next : &parent->first) = child;
	parent->last = child;
	parent->count++;
}

const struct conf_node *conf_member(const struct conf_node *map, const char *key)
{
	CONF_FOREACH (member, map)
		if (member->key && !strcmp(member->key, key))
			return member;
	return NULL;
}

bool conf_equal(const struct conf_node *a, const struct conf_node *b)
{
	if (!a || !b)
		return a == b;
	if (a->kind != b->kind || a->count != b->count || strcmp(a->text, b->text) != 0)
		return false;
	for (a = a->first, b = b->first; a; a = a->next, b = b->next)
		if ((a->key && strcmp(a->key, b->key) != 0) || !conf_equal(a, b))
			return false;
	return true;
}

bool conf_spells_null(const char *text)
{
	return !*text || !strcmp(text, "~") || !strcasecmp(text, "null");
}
