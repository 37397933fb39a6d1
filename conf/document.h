/* A YAML document as a tree in which every node knows its place. Scalars stay text: only the schema
 * says what they mean, so `no` is never a boolean by accident nor a GUID a
 * floating-point number. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "policy/list.h"

enum { CONF_MAX_DEPTH = 16, CONF_MAX_NODES = 1000000 };

enum conf_kind { CONF_SCALAR, CONF_LIST, CONF_MAP };

/* What a scalar that the schema has written stands for. Those that were parsed are all text. */
enum conf_scalar_type { CONF_TEXT, CONF_INTEGER, CONF_BOOLEAN };

struct conf_node {
	enum conf_kind kind;
	enum conf_scalar_type type;
	const char *text; /* of a scalar; "" for the others */
	bool is_null;	  /* a scalar that was left empty, or is ~ or null */
	struct place place;
	const char *key; /* if it is a member of a map */
	struct place key_place;
	struct conf_node *first, *last, *next; /* its items or members; its next sibling */
	size_t count;
};

#define CONF_FOREACH(child, node) \
	for (const struct conf_node *(child) = (node)->first; child; (child) = (child)->next)

/* The items of a list. Anything else counts as a list of one, which so needs no brackets. */
#define FOR_EACH_ITEM(item, node)                                                                 \
	for (const struct conf_node *(item) = (node)->kind == CONF_LIST ? (node)->first : (node); \
	     item; (item) = (item) == (node) ? NULL : (item)->next)

static inline size_t conf_item_count(const struct conf_node *node)
{
	return node->kind == CONF_LIST ? node->count : 1;
}

/* Aliases are expanded. An empty document gives a null scalar. `file` is kept, for the places. */
struct conf_node *conf_parse_yaml(struct arena *arena, const char *file, const char *bytes,
				  size_t length, struct error *error);
/* The caller frees the text. */
char *conf_emit_yaml(const struct conf_node *node);
json_t *conf_to_json(const struct conf_node *node);

struct conf_node *conf_scalar(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
struct conf_node *conf_integer(struct arena *arena, uint64_t number);
struct conf_node *conf_boolean(struct arena *arena, bool flag);
struct conf_node *conf_collection(struct arena *arena, enum conf_kind kind);
/* `key` is NULL for a list. A NULL child is left out. */
void conf_append(struct conf_node *parent, const char *key, struct conf_node *child);
/* NULL if there is none. */
const struct conf_node *conf_member(const struct conf_node *map, const char *key);
bool conf_equal(const struct conf_node *a, const struct conf_node *b);
/* Whether YAML takes this text for null unless it is quoted. */
bool conf_spells_null(const char *text);
