/* From YAML text to a document, within limits that keep the work in proportion to the file. */
#include "base/map.h"
#include "conf/document.h"

#include <yaml.h>

/* An alias of a long text counts as several values. */
enum { BYTES_IN_A_VALUE = 32 };

struct parser {
	yaml_parser_t yaml;
	yaml_event_t event;
	struct arena *arena;
	const char *file, *bytes;
	struct error *error;
	size_t nodes;
	struct map anchors; /* by the hash of the name: an index into `anchored` */
	POLICY_LIST(const struct conf_node *) anchored;
};

static struct place place_of(const struct parser *parser, yaml_mark_t mark)
{
	return (struct place){ parser->file, mark.line + 1, mark.column + 1 };
}

#define REFUSE(parser, ...)                                                                        \
	(error_set_at((parser)->error, place_of(parser, (parser)->event.start_mark), __VA_ARGS__), \
	 NULL)

static bool syntax_error(struct parser *parser)
{
	const yaml_parser_t *yaml = &parser->yaml;
	yaml_mark_t mark = yaml->problem_mark;
	const char *remedy = "check the indentation (spaces, not tabs) and the brackets, and put "
			     "quotes around a value with any of [ ] * : # in it";

	if (yaml->error == YAML_READER_ERROR) {
		remedy = "save the file as UTF-8 text";
		for (size_t at = 0; at < yaml->problem_offset; at++) {
			mark.line += parser->bytes[at] == '\n';
			mark.column = parser->bytes[at] == '\n' ? 0 : mark.column + 1;
		}
	}
	error_set_at(parser->error, place_of(parser, mark), "%s", yaml->problem);
	if (yaml->context)
		error_set(parser->error, "%s %s from line %zu", parser->error->text, yaml->context,
			  yaml->context_mark.line + 1);
	return FAIL(parser->error, "%s; %s", parser->error->text, remedy);
}

static bool next_event(struct parser *parser)
{
	yaml_event_delete(&parser->event);
	return yaml_parser_parse(&parser->yaml, &parser->event) || syntax_error(parser);
}

/* Copies that aliases make count too, so a bomb ends as soon as it outgrows an honest file. */
static struct conf_node *new_node(struct parser *parser, enum conf_kind kind, unsigned depth)
{
	if (depth > CONF_MAX_DEPTH)
		return REFUSE(parser, "nested more than %d deep; no setting needs that",
			      CONF_MAX_DEPTH);
	if (++parser->nodes > CONF_MAX_NODES)
		return REFUSE(parser,
			      "more than %d values, with aliases expanded; use groups and ranges",
			      CONF_MAX_NODES);
	return conf_collection(parser->arena, kind);
}

static struct conf_node *copy_node(struct parser *parser, const struct conf_node *original,
				   unsigned depth)
{
	struct conf_node *copy = new_node(parser, original->kind, depth);

	if (!copy)
		return NULL;
	parser->nodes += (strlen(original->text) + (original->key ? strlen(original->key) : 0)) /
			 BYTES_IN_A_VALUE;
	copy->text = original->text;
	copy->is_null = original->is_null;
	copy->place = original->place;
	copy->key_place = original->key_place;
	CONF_FOREACH (child, original) {
		struct conf_node *child_copy = copy_node(parser, child, depth + 1);

		if (!child_copy)
			return NULL;
		conf_append(copy, child->key, child_copy);
	}
	return copy;
}

static uint64_t anchor_hash(const yaml_char_t *anchor)
{
	return anchor ? hash_bytes(anchor, strlen((const char *)anchor)) : 0;
}

static struct conf_node *parse_node(struct parser *parser, unsigned depth);

static bool parse_children(struct parser *parser, struct conf_node *parent, unsigned depth)
{
	while (next_event(parser)) {
		if (parser->event.type == YAML_SEQUENCE_END_EVENT ||
		    parser->event.type == YAML_MAPPING_END_EVENT)
			return true;

		struct conf_node *child = parse_node(parser, depth), *key = NULL;
		if (child && parent->kind == CONF_MAP) {
			key = child;
			if (key->kind != CONF_SCALAR)
				return FAIL_AT(parser->error, key->place,
					       "a key must be plain text");
			child = next_event(parser) ? parse_node(parser, depth) : NULL;
		}
		if (!child)
			return false;
		conf_append(parent, key ? key->text : NULL, child);
		child->key_place = key ? key->place : child->place;
	}
	return false;
}

static struct conf_node *parse_alias(struct parser *parser, unsigned depth)
{
	uint32_t index = map_get(&parser->anchors, anchor_hash(parser->event.data.alias.anchor));

	if (index >= parser->anchored.count)
		return REFUSE(parser, "this alias has no anchor before it; put quotes around a "
				      "pattern that starts with *");
	return copy_node(parser, parser->anchored.items[index], depth);
}

static struct conf_node *parse_node(struct parser *parser, unsigned depth)
{
	const yaml_event_t *event = &parser->event;

	if (event->type == YAML_ALIAS_EVENT)
		return parse_alias(parser, depth);

	/* Scalars, lists and maps all start with their anchor and tag. */
	uint64_t anchor = anchor_hash(event->data.scalar.anchor);
	const char *tag = (const char *)event->data.scalar.tag;
	if (tag && strncmp(tag, YAML_STR_TAG, strlen("tag:yaml.org")) != 0)
		return REFUSE(
			parser,
			"tags have no meaning here; put quotes around a value that starts with !");

	struct conf_node *node = new_node(parser,
					  event->type == YAML_SCALAR_EVENT	     ? CONF_SCALAR
					  : event->type == YAML_SEQUENCE_START_EVENT ? CONF_LIST
										     : CONF_MAP,
					  depth);
	if (!node)
		return NULL;
	node->place = place_of(parser, event->start_mark);
	if (node->kind == CONF_SCALAR) {
		node->text = arena_strdup(parser->arena, (const char *)event->data.scalar.value);
		node->is_null = event->data.scalar.plain_implicit && conf_spells_null(node->text);
		if (strlen(node->text) != event->data.scalar.length)
			return REFUSE(parser, "a value cannot hold a NUL character; remove it");
	} else if (!parse_children(parser, node, depth + 1)) {
		return NULL;
	}
	if (anchor) {
		map_put(&parser->anchors, anchor, parser->anchored.count);
		POLICY_LIST_PUSH(&parser->anchored, parser->arena, node);
	}
	return node;
}

static struct conf_node *parse_stream(struct parser *parser)
{
	struct conf_node *root = conf_collection(parser->arena, CONF_SCALAR);

	root->is_null = true;
	root->place = (struct place){ parser->file, 1, 1 };
	while (next_event(parser)) {
		if (parser->event.type == YAML_STREAM_END_EVENT)
			return root;
		if (parser->event.type != YAML_DOCUMENT_START_EVENT)
			continue;

		struct conf_node *document = next_event(parser) ? parse_node(parser, 0) : NULL;
		if (!document)
			return NULL;
		if (root->is_null) {
			root = document;
		} else if (!document->is_null) {
			error_set_at(parser->error, document->place,
				     "a second document starts here; remove the --- above it");
			return NULL;
		}
	}
	return NULL;
}

struct conf_node *conf_parse_yaml(struct arena *arena, const char *file, const char *bytes,
				  size_t length, struct error *error)
{
	struct parser parser = { .arena = arena, .file = file, .bytes = bytes, .error = error };

	if (!yaml_parser_initialize(&parser.yaml))
		return allocated(NULL);
	yaml_parser_set_input_string(&parser.yaml, (const unsigned char *)bytes, length);

	struct conf_node *root = parse_stream(&parser);
	yaml_event_delete(&parser.event);
	yaml_parser_delete(&parser.yaml);
	map_free(&parser.anchors);
	return root;
}
