/* The OpenAPI document, from the rows of the table. */
#include "config.h"

#include "manager/api/tokens.h"

static json_t *schema_of(const struct argument *argument)
{
	static const char *const types[] = { [ARGUMENT_TEXT] = "string",
					     [ARGUMENT_NODE] = "string",
					     [ARGUMENT_INTEGER] = "integer",
					     [ARGUMENT_REAL] = "number" };
	json_t *schema = json_pack("{ss}", "type",
				   argument_is_flag(argument) ? "boolean" : types[argument->type]);

	if (argument->most)
		json_object_update_new(schema, json_pack("{sI sI}", "minimum", argument->least,
							 "maximum", argument->most));
	if (argument->choices)
		json_object_set_new(schema, "enum", json_array());
	for (const char *const *choice = argument->choices; choice && *choice; choice++)
		json_array_append_new(json_object_get(schema, "enum"), json_string(*choice));
	if (argument->repeats)
		schema = json_pack("{ss so}", "type", "array", "items", schema);
	if (argument->help)
		json_object_set_new(schema, "description", json_string(argument->help));
	return schema;
}

#define FOR_EACH_OFFERED(each, command)   \
	FOR_EACH_ARGUMENT (each, command) \
		if (!(each)->local && !(each)->not_over_http)

static json_t *parameters_of(const struct command *command)
{
	json_t *parameters = json_array();

	FOR_EACH_OFFERED (argument, command)
		json_array_append_new(parameters,
				      json_pack("{ss ss sb so}", "name", argument->name, "in",
						"query", "required", argument->operand == REQUIRED,
						"schema", schema_of(argument)));
	return parameters;
}

static json_t *as_json(json_t *schema)
{
	return json_pack("{s{so}}", "application/json", "schema", schema);
}

static json_t *body_of(const struct command *command)
{
	json_t *properties = json_object();
	json_auto_t *required = json_array();

	FOR_EACH_OFFERED (argument, command) {
		json_object_set_new(properties, argument->name, schema_of(argument));
		if (argument->operand == REQUIRED)
			json_array_append_new(required, json_string(argument->name));
	}
	return json_pack(
		"{sb so}", "required", json_array_size(required) > 0, "content",
		as_json(json_pack("{ss so sO* sb}", "type", "object", "properties", properties,
				  "required", json_array_size(required) ? required : NULL,
				  "additionalProperties", false)));
}

static json_t *operation_of(const struct command *command)
{
	struct error id;
	json_t *roles = json_array();

	error_set(&id, "%s", command->name);
	for (char *blank; (blank = strchr(id.text, ' '));)
		*blank = '_';
	for (enum caller role = CALLER_READ; role <= CALLER_ADMIN; role++)
		if (command_admits(command, role))
			json_array_append_new(roles, json_string(role_name(role)));
	return json_pack("{ss ss ss* so so s{s{ss} s{ss}}}", "operationId", id.text, "summary",
			 command->summary, "description", command->details, "x-roles", roles,
			 command->change ? "requestBody" : "parameters",
			 command->change ? body_of(command) : parameters_of(command), "responses",
			 "200", "$ref", "#/components/responses/result", "default", "$ref",
			 "#/components/responses/refusal");
}

static json_t *components(void)
{
	return json_pack("{s{s{ss ss} s{ss ss}} s{s{ss so} s{ss so}}}", "securitySchemes", "token",
			 "type", "http", "scheme", "bearer", "password", "type", "http", "scheme",
			 "basic", "responses", "result", "description",
			 "What the command prints with --json.", "content",
			 as_json(json_pack("{ss}", "type", "object")), "refusal", "description",
			 "Nothing was changed, unless it has the member \"change\".", "content",
			 as_json(json_pack("{ss s[s] s{s{ss}}}", "type", "object", "required",
					   "error", "properties", "error", "type", "string")));
}

json_t *api_document(command_table commands)
{
	json_t *paths = json_object();

	FOR_EACH_COMMAND (command, commands)
		if (api_offers(command))
			json_object_set_new(paths, api_route(command).text,
					    json_pack("{so}", command->change ? "post" : "get",
						      operation_of(command)));
	return json_pack("{ss s{ss ss} s[{s[]} {s[]}] so so}", "openapi", "3.0.3", "info", "title",
			 "ibfm", "version", PACKAGE_VERSION, "security", "token", "password",
			 "paths", paths, "components", components());
}
