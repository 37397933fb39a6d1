#include "control/client.h"

#include "base/vec.h"
#include "control/socket.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 16 };

struct line_reader {
	int fd;
	VEC(char) bytes;
	size_t start, scanned; /* of the next line, and how far it is known to have no end */
};

static int connect_to(const char *path, unsigned timeout, struct error *error)
{
	struct timeval limit = { .tv_sec = timeout };
	SCRATCH char *for_jobs = xasprintf("%s" JOBS_SOCKET_SUFFIX, path);
	int fd = control_connect(path);
	bool denied = fd < 0 && errno == EACCES;

	if (denied)
		fd = control_connect(for_jobs);
	if (fd >= 0) {
		setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
		setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
	} else if (denied) {
		error_set(error, "%s: permission denied; only root and ibfmd's group may use it",
			  path);
	} else {
		error_set(error, "cannot reach ibfmd at %s: %s; is it running?", path,
			  strerror(errno));
	}
	return fd;
}

/* A daemon that refuses a request stops reading it. Its answer says why, so errors wait. */
static void send_line(int fd, const char *line)
{
	for (size_t left = strlen(line); left;) {
		ssize_t sent = send(fd, line, left, MSG_NOSIGNAL);

		if (sent < 0 && errno == EINTR)
			continue;
		if (sent < 0)
			return;
		line += sent;
		left -= sent;
	}
}

static bool read_more(struct line_reader *reader, struct error *error)
{
	if (reader->start) {
		reader->bytes.count -= reader->start;
		memmove(reader->bytes.items, reader->bytes.items + reader->start,
			reader->bytes.count);
		reader->start = 0;
	}
	reader->scanned = reader->bytes.count;
	if (reader->bytes.count > CONTROL_ANSWER_MAX)
		return FAIL(error, "ibfmd's answer is over %d MiB", CONTROL_ANSWER_MAX >> 20);
	VEC_RESERVE(&reader->bytes, reader->bytes.count + READ_BYTES);

	ssize_t got = TEMP_FAILURE_RETRY(
		recv(reader->fd, reader->bytes.items + reader->bytes.count, READ_BYTES, 0));
	if (got < 0 && errno == EAGAIN)
		return FAIL(error, "ibfmd does not answer; it may be stopped");
	if (got <= 0)
		return FAIL(error, "ibfmd closed the connection before it had answered");
	reader->bytes.count += got;
	return true;
}

static json_t *read_message(struct line_reader *reader, struct error *error)
{
	const char *end;

	while (reader->scanned == reader->bytes.count ||
	       !(end = memchr(reader->bytes.items + reader->scanned, '\n',
			      reader->bytes.count - reader->scanned)))
		if (!read_more(reader, error))
			return NULL;

	const char *line = reader->bytes.items + reader->start;
	json_t *message = json_loadb(line, end - line, 0, NULL);
	reader->start = reader->scanned = end + 1 - reader->bytes.items;
	if (json_object_get(message, "item") || json_is_object(json_object_get(message, "result")))
		return message;
	json_decref(message);
	error_set(error, "the answer is not in ibfmd's protocol; is that its socket?");
	return NULL;
}

static json_t *read_answer(int fd, const struct control_request *request, int *status,
			   struct error *error)
{
	struct line_reader reader = { .fd = fd };
	json_t *message, *result = NULL;

	while (!result && (message = read_message(&reader, error))) {
		result = json_incref(json_object_get(message, "result"));
		if (result)
			*status = json_get_integer(message, "status");
		else if (request->item)
			request->item(request->context, json_object_get(message, "item"));
		json_decref(message);
	}
	VEC_FREE(&reader.bytes);
	return result;
}

json_t *control_call(const struct control_request *request, int *status, struct error *error)
{
	char *path = request->socket ? xstrdup(request->socket) : control_find_socket(error);
	int fd = path ? connect_to(path, request->timeout, error) : -1;

	free(path);
	if (fd < 0)
		return NULL;

	SCRATCH char *line = control_request_line(request->command, request->arguments);
	send_line(fd, line);

	json_t *result = read_answer(fd, request, status, error);
	close(fd);
	return result;
}
