#include "daemon/http_server.h"

#include "commands/commands.h"
#include "daemon/http_wire.h"
#include "report/page.h"

#include <sys/resource.h>

enum {
	MAX_CONNECTIONS = 128,
	IDLE_SECONDS = 10,
	REQUEST_BYTES = 16 << 10,
	NICENESS = 19,
	JSON_STYLE = JSON_COMPACT | JSON_REAL_PRECISION(15),
};

static mhd_result respond_json(struct MHD_Connection *connection, unsigned code, json_t *value)
{
	char *text = allocated(json_dumps(value, JSON_STYLE));

	json_decref(value);
	return respond_text(connection, code, "application/json", text);
}

static mhd_result refuse(struct MHD_Connection *connection, unsigned code, const char *why)
{
	return respond_json(connection, code, json_pack("{ss}", "error", why));
}

static mhd_result refuse_as_closed(struct MHD_Connection *connection)
{
	return refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "the server is stopping");
}

/* A flag may have no value, as in ?ports, and is then true. */
static bool is_switched_off(struct MHD_Connection *connection, const char *flag)
{
	const char *value = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, flag);

	return value && (!strcmp(value, "false") || !strcmp(value, "0"));
}

struct query {
	const struct command *command;
	json_t *arguments;
};

/* What the command does not have is passed on too, to be refused by name. */
static mhd_result add_argument(void *context, UNUSED enum MHD_ValueKind kind, const char *name,
			       const char *text)
{
	const struct query *query = context;
	const struct argument *argument = command_argument(query->command, name);
	json_t *key = json_text(name), *printable = json_text(text ? text : "");

	json_object_set_new(query->arguments, json_string_value(key),
			    argument ? argument_from_text(argument, json_string_value(printable))
				     : json_null());
	json_decref(key);
	json_decref(printable);
	return MHD_YES;
}

/* An answer that comes in pages. Each is asked for when the client has read the one before. */
struct pages {
	struct http_bridge *bridge;
	struct query query;
	struct page page;
	char *text;
	size_t length, sent;
};

static void take_page(struct pages *pages, json_t *result)
{
	bool is_first = !pages->text;

	free(pages->text);
	pages->text = allocated(json_dumps(result, JSON_STYLE));
	json_decref(result);
	page_trim(pages->text, is_first, !pages->page.next);
	pages->length = strlen(pages->text);
	pages->sent = 0;
}

static ssize_t read_pages(void *context, UNUSED uint64_t position, char *buffer, size_t size)
{
	struct pages *pages = context;

	while (pages->sent == pages->length) {
		enum command_status status;

		if (!pages->page.next)
			return (ssize_t)MHD_CONTENT_READER_END_OF_STREAM;

		json_t *result = http_bridge_command(pages->bridge, pages->query.command->name,
						     json_deep_copy(pages->query.arguments),
						     &pages->page, &status);
		if (!result || status != COMMAND_OK) {
			json_decref(result);
			return (ssize_t)MHD_CONTENT_READER_END_WITH_ERROR;
		}
		take_page(pages, result);
	}
	size = MIN(size, pages->length - pages->sent);
	memcpy(buffer, pages->text + pages->sent, size);
	pages->sent += size;
	return (ssize_t)size;
}

static void free_pages(void *context)
{
	struct pages *pages = context;

	json_decref(pages->query.arguments);
	free(pages->text);
	free(pages);
}

static mhd_result respond_pages(struct MHD_Connection *connection, struct pages first,
				json_t *result)
{
	struct pages *pages = xmemdup(&first, sizeof(first));

	json_incref(pages->query.arguments);
	take_page(pages, result);
	return respond(connection, MHD_HTTP_OK, "application/json",
		       MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_pages,
							 pages, free_pages));
}

static mhd_result serve_command(struct MHD_Connection *connection, struct http_bridge *bridge,
				const struct command *command)
{
	json_auto_t *arguments = json_object();
	struct query query = { command, arguments };
	struct page page = { 0 };
	enum command_status status;

	MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_argument, &query);

	json_t *result = http_bridge_command(bridge, command->name, json_deep_copy(arguments),
					     &page, &status);
	if (!result)
		return refuse_as_closed(connection);
	if (page.next)
		return respond_pages(connection, (struct pages){ bridge, query, page }, result);
	/* A refusal that comes with a result, as a path that stops does, is an answer. */
	return respond_json(connection,
			    status == COMMAND_MISUSED ? MHD_HTTP_BAD_REQUEST
			    : status == COMMAND_REFUSED && json_object_size(result) == 1
				    ? MHD_HTTP_SERVICE_UNAVAILABLE
				    : MHD_HTTP_OK,
			    result);
}

static mhd_result serve_health(struct MHD_Connection *connection, struct http_bridge *bridge)
{
	json_t *status = http_bridge_command(bridge, "status", json_object(), &(struct page){ 0 },
					     &(enum command_status){ 0 });

	if (!status)
		return refuse_as_closed(connection);

	const char *verdict = json_get_text(status, "verdict");
	unsigned code = strcmp(verdict, "failing") ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
	json_t *health = json_pack(
		"{sb ss ss ss sO}", "healthy", !strcmp(verdict, "healthy"), "verdict", verdict,
		"verdict_reason", json_get_text(status, "verdict_reason"), "role",
		json_get_text(status, "role"), "problems", json_object_get(status, "problems"));

	json_decref(status);
	return respond_json(connection, code, health);
}

static ssize_t read_metrics(void *metrics, UNUSED uint64_t position, char *buffer, size_t size)
{
	size_t length = metrics_read(metrics, buffer, size);

	return length ? (ssize_t)length : (ssize_t)MHD_CONTENT_READER_END_OF_STREAM;
}

static void free_metrics(void *metrics)
{
	metrics_destroy(metrics);
}

static mhd_result serve_metrics(struct MHD_Connection *connection, struct http_bridge *bridge)
{
	struct metrics *metrics =
		http_bridge_metrics(bridge, !is_switched_off(connection, "ports"));

	if (!metrics)
		return refuse_as_closed(connection);
	return respond(connection, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
		       MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES,
							 read_metrics, metrics, free_metrics));
}

static mhd_result serve(struct MHD_Connection *connection, struct http_bridge *bridge,
			const char *path)
{
	const char *type;
	char *file = page_file(path, &type);

	if (file)
		return respond_text(connection, MHD_HTTP_OK, type, file);
	if (!strcmp(path, "/metrics"))
		return serve_metrics(connection, bridge);
	if (!strcmp(path, "/health"))
		return serve_health(connection, bridge);
	FOR_EACH_COMMAND (command, all_commands)
		if (command->route && !strcmp(path, command->route))
			return serve_command(connection, bridge, command);
	return refuse(connection, MHD_HTTP_NOT_FOUND, "there is no such page");
}

/* An answer on the first call, before any body has been read, also closes the connection. That is
 * wanted: no request has a body, and no idle client keeps a thread. */
static mhd_result on_request(void *bridge, struct MHD_Connection *connection, const char *path,
			     const char *method, UNUSED const char *version,
			     UNUSED const char *body, UNUSED size_t *body_size, UNUSED void **state)
{
	setpriority(PRIO_PROCESS, 0, NICENESS); /* on Linux, of this thread alone */
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
			      "nothing can be changed here");
	return serve(connection, bridge, path);
}

struct MHD_Daemon *http_server_start(struct daemon *daemon, struct http_bridge *bridge,
				     struct error *error)
{
	int listener = http_listen(&daemon->manager->policy->http, error);

	if (listener < 0)
		return NULL;

	struct MHD_Daemon *server = MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL,
		NULL, on_request, bridge, MHD_OPTION_LISTEN_SOCKET, listener,
		MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
		IDLE_SECONDS, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_BYTES,
		MHD_OPTION_END);
	if (!server)
		error_set(error, "libmicrohttpd did not start");
	return server;
}

void http_server_stop(struct MHD_Daemon *server)
{
	MHD_stop_daemon(server);
}
