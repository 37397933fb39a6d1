/* A request to the API, and what it asks of the table of commands. Nothing here knows the manager
 * or a socket, and all of it runs on any thread. */
#pragma once

#include "control/command.h"
#include "store/stream.h"

enum { API_MAX_BODY_BYTES = 4 << 20, API_MAX_GUIDS = 65536 };

enum http_code {
	HTTP_OK = 200,
	HTTP_BAD_REQUEST = 400,
	HTTP_UNAUTHORIZED = 401,
	HTTP_FORBIDDEN = 403,
	HTTP_NOT_FOUND = 404,
	HTTP_WRONG_METHOD = 405,
	HTTP_CONFLICT = 409,
	HTTP_TOO_LARGE = 413,
	HTTP_TOO_MANY = 429,
	HTTP_UNAVAILABLE = 503,
	HTTP_NOT_IN_TIME = 504,
};

/* No member is NULL. */
struct api_request {
	const char *method; /* empty to ask only whether the credentials are good */
	const char *path;
	const char *query; /* a JSON array of pairs of a name and a value */
	const char *authorization;
	const char *certificate; /* the names in a believed one, with blanks between them */
	const char *address;	 /* the client's */
	const char *body;
	size_t body_length;
};

/* In one piece, as it goes from thread to thread and from manager to manager. */
byte_vec api_request_pack(const struct api_request *request);
/* The request points into the bytes. */
bool api_request_unpack(const byte_vec *bytes, struct api_request *request);

struct api_call {
	const struct command *command;
	json_t *arguments;
	bool is_ufms;
	/* Without a command: the answer. */
	enum http_code code;
	json_t *answer;
};

struct api_call api_translate(const struct api_request *request, command_table commands);
void api_call_free(struct api_call *call);

/* Whether a command has a route under /api/v1, and that route. */
bool api_offers(const struct command *command);
struct error api_route(const struct command *command);
json_t *api_document(command_table commands);

/* For ufm_routes.c. It returns false. */
bool api_refuse(struct api_call *call, enum http_code code, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* The body as an object, or NULL with a refusal. None counts as an empty one. */
json_t *api_read_body(const struct api_request *request, struct api_call *call);
/* `path` is without the prefix, and `query` is parsed. */
void ufm_translate(const struct api_request *request, const char *path, const json_t *query,
		   command_table commands, struct api_call *call);
