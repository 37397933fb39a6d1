#include "manager/api/request.h"

#include "base/text.h"

#define OWN_PREFIX "/api/v1"

static void append(byte_vec *bytes, const void *more, size_t length)
{
	VEC_RESERVE(bytes, bytes->count + length + 1);
	memcpy(bytes->items + bytes->count, more, length);
	bytes->count += length;
}

#define TEXTS_OF(request)                                                                       \
	{                                                                                       \
		&(request)->method, &(request)->path, &(request)->query,                        \
			&(request)->authorization, &(request)->certificate, &(request)->address \
	}

byte_vec api_request_pack(const struct api_request *request)
{
	const char *const *texts[] = TEXTS_OF(request);
	byte_vec bytes = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		append(&bytes, *texts[i], strlen(*texts[i]) + 1);
	append(&bytes, request->body, request->body_length);
	return bytes;
}

bool api_request_unpack(const byte_vec *bytes, struct api_request *request)
{
	const char **texts[] = TEXTS_OF(request);

	request->body = (const char *)bytes->items;
	request->body_length = bytes->count;
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
		size_t length =
			request->body_length ? strnlen(request->body, request->body_length) : 0;

		if (length == request->body_length)
			return false;
		*texts[i] = request->body;
		request->body += length + 1;
		request->body_length -= length + 1;
	}
	return true;
}

bool api_refuse(struct api_call *call, enum http_code code, const char *format, ...)
{
	struct error error;

	FORMAT_ARGUMENTS(error.text, format);
	api_call_free(call);
	*call = (struct api_call){ .code = code,
				   .answer = json_pack("{so}", "error", json_text(error.text)) };
	return false;
}

void api_call_free(struct api_call *call)
{
	json_decref(call->arguments);
	json_decref(call->answer);
}

json_t *api_read_body(const struct api_request *request, struct api_call *call)
{
	char start[4] = "";
	json_error_t error;

	memcpy(start, request->body, MIN(request->body_length, sizeof(start) - 1));

	size_t skipped = text_byte_order_mark(start);
	json_t *body = request->body_length
			       ? json_loadb(request->body + skipped, request->body_length - skipped,
					    JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error)
			       : json_object();
	if (json_is_object(body))
		return body;
	if (body)
		api_refuse(call, HTTP_BAD_REQUEST, "the body must be a JSON object");
	else
		api_refuse(call, HTTP_BAD_REQUEST, "the body is not JSON: line %d, column %d: %s",
			   error.line, error.column, error.text);
	json_decref(body);
	return NULL;
}

bool api_offers(const struct command *command)
{
	return command->summary && (command->serve || command->change);
}

struct error api_route(const struct command *command)
{
	struct error route;

	error_set(&route, OWN_PREFIX "/%s", command->name);
	for (char *blank; (blank = strchr(route.text, ' '));)
		*blank = '/';
	return route;
}

static json_t *arguments_from(const json_t *query, const struct command *command)
{
	json_t *arguments = json_object();

	FOR_EACH_JSON (pair, query) {
		const char *name = json_string_value(json_array_get(pair, 0)),
			   *text = json_string_value(json_array_get(pair, 1));

		if (name && text)
			command_take_argument(command, name, text, arguments);
	}
	return arguments;
}

static void take_command(const struct api_request *request, const json_t *query,
			 const struct command *command, struct api_call *call)
{
	const char *method = command->change ? "POST" : "GET";

	if (strcmp(request->method, method) != 0) {
		api_refuse(call, HTTP_WRONG_METHOD, "%s takes %s", command->name, method);
		return;
	}
	/* A "dry_run" there must not go unheeded. */
	if (command->change && json_array_size(query)) {
		api_refuse(call, HTTP_BAD_REQUEST, "a change takes its arguments in the body");
		return;
	}

	json_t *arguments =
		command->change ? api_read_body(request, call) : arguments_from(query, command);
	if (!arguments)
		return;
	if (command->change && !json_object_get(arguments, "wait") &&
	    !json_get_flag(arguments, "no_wait"))
		json_object_set_new(arguments, "wait", json_true());
	*call = (struct api_call){ command, arguments };
}

static void translate_own(const struct api_request *request, const char *path, const json_t *query,
			  command_table commands, struct api_call *call)
{
	if (!strcmp(path, OWN_PREFIX "/openapi.json") && !strcmp(request->method, "GET")) {
		*call = (struct api_call){ .code = HTTP_OK, .answer = api_document(commands) };
		return;
	}
	FOR_EACH_COMMAND (command, commands) {
		if (api_offers(command) && (!strcmp(path, api_route(command).text) ||
					    (command->route && !strcmp(path, command->route)))) {
			take_command(request, query, command, call);
			return;
		}
	}
	api_refuse(call, HTTP_NOT_FOUND,
		   "there is no route %.200s; " OWN_PREFIX "/openapi.json lists ours", path);
}

/* Without doubled slashes, or a final one. The caller frees it. */
static char *tidy_path(const char *path)
{
	char *tidy = xstrdup(path), *end = tidy;

	for (; *path; path++)
		if (*path != '/' || (path[1] && path[1] != '/'))
			*end++ = *path;
	*end = '\0';
	return tidy;
}

struct api_call api_translate(const struct api_request *request, command_table commands)
{
	static const char *const ufms[] = { "/ufmRest/", "/ufmRestV3/" };
	json_auto_t *query = json_loads(request->query, 0, NULL);
	SCRATCH char *path = tidy_path(request->path);
	struct api_call call = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(ufms); i++) {
		if (!strncmp(path, ufms[i], strlen(ufms[i]))) {
			ufm_translate(request, path + strlen(ufms[i]), query, commands, &call);
			return call;
		}
	}
	translate_own(request, path, query, commands, &call);
	return call;
}
