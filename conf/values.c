/* Scalars without units: flags, numbers, choices and text. */
#include "base/text.h"
#include "conf/schema.h"
#include "conf/sections.h"

#include <ctype.h>
#include <inttypes.h>

static bool read_flag(struct conf_reader *reader, const struct conf_field *field,
		      const struct conf_node *node, void *value)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on" };

	if (!conf_expect_scalar(reader, node, "true or false"))
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
		if (!strcasecmp(node->text, words[i]))
			return field_store(field, value, i % 2);
	return CONF_FAIL(reader, node, "\"%.80s\" is not a switch; write true or false",
			 node->text);
}

static struct conf_node *write_flag(struct conf_writer *writer, const struct conf_field *field,
				    const void *value)
{
	uint64_t number = get_sized(value, field->size);

	return number > 1 ? NULL : conf_boolean(writer->arena, number);
}

const struct conf_type conf_flag = { "true|false", read_flag, write_flag };

bool conf_read_number(struct conf_reader *reader, const struct conf_node *node, uint64_t min,
		      uint64_t max, uint64_t *number)
{
	const char *text = node->text;

	if (!conf_expect_scalar(reader, node, "a number"))
		return false;
	if (!text_to_u64(text, number))
		return CONF_FAIL(
			reader, node,
			"\"%.80s\" is not a whole number of up to 64 bits; write one as 16 or 0x10",
			text);
	/* YAML 1.1 reads 010 as eight, YAML 1.2 as ten, and its writer may have meant sixteen. */
	if (text[0] == '0' && isdigit((unsigned char)text[1]) && *number > 7)
		return CONF_FAIL(reader, node,
				 "%.80s could be octal, decimal or hexadecimal; drop the leading "
				 "zero, or start with 0x",
				 text);
	if (*number >= min && *number <= max)
		return true;
	if (!strncasecmp(text, "0x", 2))
		return CONF_FAIL(reader, node,
				 "%.80s is out of range; give 0x%" PRIx64 " to 0x%" PRIx64, text,
				 min, max);
	return CONF_FAIL(reader, node, "%.80s is out of range; give %" PRIu64 " to %" PRIu64, text,
			 min, max);
}

static bool read_number(struct conf_reader *reader, const struct conf_field *field,
			const struct conf_node *node, void *value)
{
	uint64_t number;

	return conf_read_number(reader, node, field->min, field_highest(field), &number) &&
	       field_store(field, value, number);
}

static struct conf_node *write_number(struct conf_writer *writer, const struct conf_field *field,
				      const void *value)
{
	uint64_t number = get_sized(value, field->size);

	if (!field_allows(field, number))
		return NULL;
	return field->type == &conf_hex ? conf_scalar(writer->arena, "0x%" PRIx64, number)
					: conf_integer(writer->arena, number);
}

const struct conf_type conf_number = { "NUMBER", read_number, write_number };
const struct conf_type conf_hex = { "NUMBER", read_number, write_number };

static bool read_choice(struct conf_reader *reader, const struct conf_field *field,
			const struct conf_node *node, void *value)
{
	if (!conf_expect_scalar(reader, node, "one word"))
		return false;
	for (size_t i = 0; field->choices[i]; i++)
		if (!strcasecmp(node->text, field->choices[i]))
			return field_store(field, value, i);
	return CONF_FAIL(reader, node, "\"%.80s\" is not a choice for %s; %s", node->text,
			 field->key, conf_suggest(node->text, field->choices).text);
}

static struct conf_node *write_choice(struct conf_writer *writer, const struct conf_field *field,
				      const void *value)
{
	for (size_t i = 0; field->choices[i]; i++)
		if (i == get_sized(value, field->size))
			return conf_scalar(writer->arena, "%s", field->choices[i]);
	return NULL;
}

const struct conf_type conf_choice = { "WORD", read_choice, write_choice };

static bool read_text(struct conf_reader *reader, UNUSED const struct conf_field *field,
		      const struct conf_node *node, void *value)
{
	if (!conf_expect_scalar(reader, node, "some text"))
		return false;
	if (strlen(node->text) >= PATH_MAX)
		return CONF_FAIL(reader, node, "this text is too long; keep it under %d bytes",
				 PATH_MAX);
	*(const char **)value = arena_strdup(reader->arena, node->text);
	return true;
}

struct conf_node *conf_write_text(struct conf_writer *writer, UNUSED const struct conf_field *field,
				  const void *value)
{
	const char *text = *(const char *const *)value;

	return text ? conf_scalar(writer->arena, "%s", text) : NULL;
}

const struct conf_type conf_text = { "TEXT", read_text, conf_write_text };

static bool read_path(struct conf_reader *reader, const struct conf_field *field,
		      const struct conf_node *node, void *value)
{
	if (!conf_expect_scalar(reader, node, "the name of a file") ||
	    !read_text(reader, field, node, value))
		return false;
	*(const char **)value = conf_files_locate(reader->files, node->place.file, node->text);
	return true;
}

const struct conf_type conf_path = { "FILE", read_path, conf_write_text };

bool conf_read_file(struct conf_reader *reader, const struct conf_node *node, enum file_kind kind,
		    const char **path, struct policy_source *source)
{
	return read_path(reader, NULL, node, path) &&
	       (conf_files_read(reader->files, *path, kind, source, reader->error) ||
		CONF_FAIL(reader, node, "%s", reader->error->text));
}

static bool read_place(struct conf_reader *reader, const struct conf_field *field,
		       const struct conf_node *node, void *value)
{
	struct named_place *place = value;

	place->place = node->place;
	return conf_expect_scalar(reader, node,
				  "a switch, or a switch and port as in \"leaf1:17\"") &&
	       conf_text.read(reader, field, node, &place->text);
}

const struct conf_type conf_place = { "NODE[:PORT]", read_place, conf_write_text };
