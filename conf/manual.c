/* Writes the SETTINGS section of ibfm.yaml(5) from the schema, so the two cannot differ. */
#include "conf/sections.h"

#include <stdio.h>

struct described {
	const struct conf_section *section;
	const char *path;
};

struct manual {
	struct arena arena;
	struct conf_writer writer;
	POLICY_LIST(struct described) described;
};

static void put(const char *before, const char *text, const char *after)
{
	fputs(before, stdout);
	for (; *text; text++)
		printf(*text == '\\' ? "\\e" : *text == '-' ? "\\%c" : "%c", *text);
	fputs(after, stdout);
}

static const char *syntax_of(struct manual *manual, const struct conf_field *field)
{
	const struct conf_type *type = field->item ? field->item : field->type;
	const char *syntax = field->choices ? field->choices[0] : type->syntax;

	for (size_t i = 1; field->choices && field->choices[i]; i++)
		syntax = arena_printf(&manual->arena, "%s|%s", syntax, field->choices[i]);
	return field->type == &conf_list ? arena_printf(&manual->arena, "[%s, ...]", syntax)
					 : syntax;
}

static void put_bound(struct manual *manual, const struct conf_field *field, const char *words,
		      uint64_t bound)
{
	const struct conf_type *type = field->item ? field->item : field->type;
	bool is_number =
		type == &conf_number || type == &conf_hex || type == &conf_lifetime || type->detail;

	if (bound && is_number)
		put(words,
		    type->write(&manual->writer,
				&(struct conf_field){ .type = type, .size = sizeof(bound) }, &bound)
			    ->text,
		    ".\n");
}

static void put_default(struct manual *manual, const struct conf_field *field, const char *object)
{
	const struct conf_node *value =
		object && !field->required && field->type != &conf_struct && field->type->write
			? field->type->write(&manual->writer, field, object + field->offset)
			: NULL;

	if (value && value->kind == CONF_LIST && value->count == 1)
		value = value->first;
	if (field->required)
		puts("Required.");
	else if (value && value->kind == CONF_SCALAR)
		put("Default: ", value->text, ".\n");
}

/* The defaults of what a field holds, or NULL if they cannot be had. */
static const char *defaults_within(struct manual *manual, const struct conf_field *field,
				   const char *object)
{
	if (!field->section->init)
		return object && field->type == &conf_struct ? object + field->offset : NULL;

	char *fresh = arena_alloc(&manual->arena, 1, MAX(field->size, field->item_size));
	field->section->init(fresh);
	return fresh;
}

static void put_field(struct manual *manual, const struct conf_field *field, const char *parent,
		      const char *object)
{
	const char *path =
		arena_printf(&manual->arena, "%s%s%s", parent, *parent ? "." : "", field->key);

	if (!*parent)
		put(".SS ", path, "\n");
	put(".TP\n\\fB", path, "\\fR: ");
	put("\\fI", syntax_of(manual, field), "\\fR\n");
	put("\\&", field->doc, "\n");
	put_bound(manual, field, "At least ", field->min);
	put_bound(manual, field, "At most ", field->max);
	put_default(manual, field, object);
	if (!field->section)
		return;
	VEC_FOREACH (earlier, &manual->described)
		if (earlier->section == field->section) {
			put("Its keys are those of ", earlier->path, ".\n");
			return;
		}
	POLICY_LIST_PUSH(&manual->described, &manual->arena,
			 (struct described){ field->section, path });
	object = defaults_within(manual, field, object);
	for (const struct conf_field *member = field->section->fields; member->key; member++)
		put_field(manual, member,
			  field->type == &conf_list ? arena_printf(&manual->arena, "%s[]", path)
						    : path,
			  object);
}

int main(void)
{
	struct manual manual = { .writer = { &manual.arena } };
	struct policy *defaults = policy_create();

	for (const struct conf_field *field = policy_section.fields; field->key; field++)
		put_field(&manual, field, "", (const char *)defaults);
	policy_release(defaults);
	arena_free(&manual.arena);
	return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
