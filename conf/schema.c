/* Maps and lists by the schema, and what is said when a file does not follow it. */
#include "conf/schema.h"

enum { MAX_WARNINGS = 100 };

typedef POLICY_LIST(char) any_list;

void conf_warn(struct conf_reader *reader, struct place place, const char *format, ...)
{
	struct error problem;

	if (reader->warnings.count >= MAX_WARNINGS)
		return;
	FORMAT_ARGUMENTS(problem.text, format);
	POLICY_LIST_PUSH(
		&reader->warnings, reader->arena,
		arena_printf(reader->arena, "%s%s", place_prefix(place).text, problem.text));
}

const struct conf_node *conf_at(const struct conf_node *map, const char *key)
{
	const struct conf_node *member = conf_member(map, key);

	return member ? member : map;
}

bool conf_expect_scalar(struct conf_reader *reader, const struct conf_node *node,
			const char *wanted)
{
	if (node->kind != CONF_SCALAR)
		return CONF_FAIL(reader, node, "a %s does not belong here; give %s",
				 node->kind == CONF_LIST ? "list" : "map", wanted);
	return !node->is_null || CONF_FAIL(reader, node, "the value is missing; give %s", wanted);
}

static bool refuse_unknown_key(struct conf_reader *reader, const struct conf_section *section,
			       const struct conf_node *member)
{
	SCRATCH VEC(const char *) keys = { 0 };

	for (const struct conf_field *field = section->fields; field->key; field++)
		VEC_PUSH(&keys, field->key);
	VEC_PUSH(&keys, NULL);
	return FAIL_AT(reader->error, member->key_place, "unknown key \"%.80s\"; %s", member->key,
		       conf_suggest(member->key, keys.items).text);
}

static bool check_keys(struct conf_reader *reader, const struct conf_section *section,
		       const struct conf_node *map)
{
	CONF_FOREACH (member, map) {
		const struct conf_field *field = section->fields;

		while (field->key && strcmp(field->key, member->key) != 0)
			field++;
		if (!field->key)
			return refuse_unknown_key(reader, section, member);

		const struct conf_node *first = conf_member(map, member->key);
		if (first != member)
			return FAIL_AT(
				reader->error, member->key_place,
				"duplicate key \"%s\", first set at %s:%u; keep one of the two",
				member->key, first->key_place.file, first->key_place.line);
	}
	return true;
}

bool conf_read_section(struct conf_reader *reader, const struct conf_section *section,
		       const struct conf_node *node, void *object)
{
	if (node->kind != CONF_MAP && !node->is_null)
		return CONF_FAIL(reader, node,
				 "a map of settings belongs here; write one as in {%s: ...}",
				 section->fields->key);
	if (!check_keys(reader, section, node))
		return false;
	for (const struct conf_field *field = section->fields; field->key; field++) {
		const struct conf_node *member = conf_member(node, field->key);

		if (!member && field->required)
			return CONF_FAIL(reader, node, "\"%s\" is missing here; add it",
					 field->key);
		if (member && field->type->read &&
		    !field->type->read(reader, field, member, (char *)object + field->offset))
			return false;
	}
	return !section->check || section->check(reader, node, object);
}

struct conf_node *conf_write_section(struct conf_writer *writer, const struct conf_section *section,
				     const void *object, const void *defaults)
{
	struct conf_node *map = conf_collection(writer->arena, CONF_MAP);

	if (writer->with_defaults)
		defaults = NULL;
	for (const struct conf_field *field = section->fields; field->key; field++) {
		const char *value = (const char *)object + field->offset;
		const char *usual = defaults && !field->required
					    ? (const char *)defaults + field->offset
					    : NULL;
		struct conf_node *node = NULL;

		if (field->type == &conf_struct) {
			node = conf_write_section(writer, field->section, value, usual);
			node = node->count ? node : NULL;
		} else if (field->type->write) {
			node = field->type->write(writer, field, value);
			if (node && usual &&
			    conf_equal(node, field->type->write(writer, field, usual)))
				node = NULL;
		}
		conf_append(map, field->key, node);
	}
	return map;
}

bool conf_read_struct(struct conf_reader *reader, const struct conf_field *field,
		      const struct conf_node *node, void *value)
{
	return conf_read_section(reader, field->section, node, value);
}

static struct conf_node *write_struct(struct conf_writer *writer, const struct conf_field *field,
				      const void *value)
{
	void *defaults = arena_alloc(writer->arena, 1, field->size);

	if (field->section->init)
		field->section->init(defaults);
	return conf_write_section(writer, field->section, value, defaults);
}

const struct conf_type conf_struct = { "MAP", conf_read_struct, write_struct };

static struct conf_field item_field(const struct conf_field *container, size_t size)
{
	struct conf_field item = *container;

	item.type = container->item;
	item.size = size;
	return item;
}

static bool read_optional(struct conf_reader *reader, const struct conf_field *field,
			  const struct conf_node *node, void *value)
{
	struct conf_field item = item_field(field, sizeof(uint16_t));
	struct optional *optional = value;

	optional->given = true;
	return item.type->read(reader, &item, node, &optional->value);
}

static struct conf_node *write_optional(struct conf_writer *writer, const struct conf_field *field,
					const void *value)
{
	struct conf_field item = item_field(field, sizeof(uint16_t));
	const struct optional *optional = value;

	return optional->given ? item.type->write(writer, &item, &optional->value) : NULL;
}

const struct conf_type conf_optional = { "VALUE", read_optional, write_optional };

static bool read_list(struct conf_reader *reader, const struct conf_field *field,
		      const struct conf_node *node, void *value)
{
	struct conf_field item = item_field(field, field->item_size);
	any_list list = { .count = conf_item_count(node) };

	if (node->is_null)
		return true;

	char *next = list.items = arena_alloc(reader->arena, list.count, item.size);
	memcpy(value, &list, sizeof(list));
	FOR_EACH_ITEM (each, node) {
		if (item.section && item.section->init)
			item.section->init(next);
		if (!item.type->read(reader, &item, each, next))
			return false;
		next += item.size;
	}
	return true;
}

static struct conf_node *write_list(struct conf_writer *writer, const struct conf_field *field,
				    const void *value)
{
	struct conf_field item = item_field(field, field->item_size);
	struct conf_node *node = conf_collection(writer->arena, CONF_LIST);
	any_list list;

	memcpy(&list, value, sizeof(list));
	for (size_t i = 0; i < list.count; i++)
		conf_append(node, NULL,
			    item.type->write(writer, &item, list.items + i * item.size));
	return list.items ? node : NULL;
}

const struct conf_type conf_list = { "LIST", read_list, write_list };
