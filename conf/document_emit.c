/* From a document to YAML text, or to JSON. */
#include "base/text.h"
#include "conf/document.h"

#include <stdio.h>
#include <yaml.h>

enum { LINE_WIDTH = 96, MAX_INLINE_MEMBERS = 4 };

/* Whether other readers of YAML would take it for something else. GUIDs and keys are left as the
 * hexadecimal numbers that they are. */
static bool needs_quotes(const char *text)
{
	static const char *const switches[] = { "true", "false", "yes", "no", "on", "off" };
	char *end;

	for (size_t i = 0; i < ARRAY_LENGTH(switches); i++)
		if (!strcasecmp(text, switches[i]))
			return true;
	strtod(text, &end);
	return conf_spells_null(text) || (!*end && strncasecmp(text, "0x", 2) != 0);
}

static int add_scalar(yaml_document_t *document, const char *text, enum conf_scalar_type type)
{
	yaml_scalar_style_t style = type == CONF_TEXT && needs_quotes(text)
					    ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
					    : YAML_ANY_SCALAR_STYLE;
	int id = yaml_document_add_scalar(document, NULL, (yaml_char_t *)text, -1, style);

	if (id)
		return id;

	/* YAML holds only UTF-8, and a file's name need not be. */
	SCRATCH char *printable = text_printable_copy(text);

	return yaml_document_add_scalar(document, NULL, (yaml_char_t *)printable, -1, style);
}

static bool fits_inline(const struct conf_node *node, unsigned depth)
{
	CONF_FOREACH (child, node)
		if (child->kind != CONF_SCALAR)
			return false;
	return node->kind == CONF_LIST || (depth > 2 && node->count <= MAX_INLINE_MEMBERS);
}

static int add_node(yaml_document_t *document, const struct conf_node *node, unsigned depth)
{
	if (node->kind == CONF_SCALAR)
		return add_scalar(document, node->text, node->type);

	bool flow = fits_inline(node, depth);
	int id = node->kind == CONF_LIST
			 ? yaml_document_add_sequence(document, NULL,
						      flow ? YAML_FLOW_SEQUENCE_STYLE
							   : YAML_BLOCK_SEQUENCE_STYLE)
			 : yaml_document_add_mapping(document, NULL,
						     flow ? YAML_FLOW_MAPPING_STYLE
							  : YAML_BLOCK_MAPPING_STYLE);
	CONF_FOREACH (child, node) {
		int value = add_node(document, child, depth + 1);

		if (node->kind == CONF_LIST)
			yaml_document_append_sequence_item(document, id, value);
		else
			yaml_document_append_mapping_pair(
				document, id, add_scalar(document, child->key, CONF_TEXT), value);
	}
	return id;
}

char *conf_emit_yaml(const struct conf_node *node)
{
	yaml_document_t document;
	yaml_emitter_t emitter;
	char *text = NULL;
	size_t length;
	FILE *out = allocated(open_memstream(&text, &length));

	yaml_document_initialize(&document, NULL, NULL, NULL, true, true);
	add_node(&document, node, 0);
	yaml_emitter_initialize(&emitter);
	yaml_emitter_set_output_file(&emitter, out);
	yaml_emitter_set_width(&emitter, LINE_WIDTH);
	yaml_emitter_set_unicode(&emitter, true);
	yaml_emitter_dump(&emitter, &document);
	yaml_emitter_delete(&emitter);
	fclose(out);
	return allocated(text);
}

json_t *conf_to_json(const struct conf_node *node)
{
	if (node->type == CONF_BOOLEAN)
		return json_boolean(*node->text == 't');
	if (node->type == CONF_INTEGER)
		return json_integer(strtoll(node->text, NULL, 10));
	if (node->kind == CONF_SCALAR)
		return json_text(node->text);

	json_t *json = node->kind == CONF_LIST ? json_array() : json_object();
	CONF_FOREACH (child, node) {
		if (node->kind == CONF_LIST)
			json_array_append_new(json, conf_to_json(child));
		else
			json_object_set_new(json, child->key, conf_to_json(child));
	}
	return json;
}
