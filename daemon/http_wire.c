#include "daemon/http_wire.h"

#include <errno.h>
#include <netdb.h>
#include <unistd.h>

enum {
	MAX_UNSENT_BYTES = 256 << 20, /* of all answers together */
	SMALL_ANSWER_BYTES = 1 << 20, /* which are sent even beyond that */
};

static atomic_size_t unsent_bytes;

mhd_result respond(struct MHD_Connection *connection, unsigned code, const char *type,
		   struct MHD_Response *response)
{
	MHD_add_response_header(allocated(response), "Content-Type", type);
	MHD_add_response_header(response, "Cache-Control", "no-store");
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	MHD_add_response_header(response, "Content-Security-Policy",
				"default-src 'self'; img-src data:");
	if (code == MHD_HTTP_METHOD_NOT_ALLOWED &&
	    !MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION))
		MHD_add_response_header(response, "Allow", "GET, HEAD");
	if (code == MHD_HTTP_UNAUTHORIZED)
		MHD_add_response_header(response, "WWW-Authenticate", "Basic realm=\"ibfm\"");

	mhd_result result = MHD_queue_response(connection, code, response);
	MHD_destroy_response(response);
	return result;
}

/* The server knows the length, and asks for nothing beyond it. */
static ssize_t read_text(void *text, uint64_t position, char *buffer, size_t size)
{
	size_t length = strnlen((char *)text + position, size);

	memcpy(buffer, (char *)text + position, length);
	return (ssize_t)length;
}

static void free_text(void *text)
{
	unsent_bytes -= strlen(text);
	free(text);
}

mhd_result respond_text(struct MHD_Connection *connection, unsigned code, const char *type,
			char *text)
{
	if (strlen(text) > SMALL_ANSWER_BYTES && unsent_bytes > MAX_UNSENT_BYTES) {
		free(text);
		text = xstrdup("{\"error\":\"too many large answers wait to be read\"}");
		code = MHD_HTTP_SERVICE_UNAVAILABLE;
	}
	unsent_bytes += strlen(text);
	return respond(connection, code, type,
		       MHD_create_response_from_callback(strlen(text), BLOCK_BYTES, read_text, text,
							 free_text));
}

static int listen_at(const struct addrinfo *address)
{
	int listener = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (listener < 0)
		return -errno;
	setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (!bind(listener, address->ai_addr, address->ai_addrlen) && !listen(listener, SOMAXCONN))
		return listener;

	int cause = errno;
	close(listener);
	return -cause;
}

int http_listen(const struct http_policy *policy, struct error *error)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM },
			*address;
	char port[16];
	int listener = -EINVAL;

	snprintf(port, sizeof(port), "%u", policy->port);
	if (!getaddrinfo(policy->address, port, &hints, &address)) {
		listener = listen_at(address);
		freeaddrinfo(address);
	}
	if (listener < 0)
		error_set(error, "%s", strerror(-listener));
	return MAX(listener, -1);
}
