#include "daemon/control_client.h"

#include "control/protocol.h"

#include <errno.h>
#include <poll.h>
#include <pwd.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define REQUEST_TIMEOUT (30 * SECONDS) /* for the whole request */
#define READER_TIMEOUT (60 * SECONDS)  /* for any progress in reading what we send */

enum {
	CHUNK_BYTES = 256 << 10, /* moved for one client in one turn of the loop */
	STREAM_BACKLOG_MAX = 16 << 20,
	ALL_REQUESTS_MAX = 4 * CONTROL_REQUEST_MAX,
	SMALL_ANSWER_BYTES = 64 << 10,
	BYTES_PER_VALUE = 32,
};

/* In the middle three, a worker or a command holds the client, which must then not be freed. One
 * that is ANSWERED with a page goes back to RUNNING once it has read that. */
enum phase { READING, PARSING, RUNNING, SERIALISING, ANSWERED };

struct output {
	STAILQ_ENTRY(output) link;
	char *text;
	size_t length, sent;
};

struct control_client {
	TAILQ_ENTRY(control_client) link;
	struct control_server *server;
	enum phase phase;
	int fd; /* -1 once it has gone */
	uid_t uid;
	ev_io readable, writable;
	struct timer timeout;
	VEC(char) input;
	STAILQ_HEAD(, output) outputs;
	size_t backlog;

	struct job job;
	struct command_call call;
	json_t *request, *result;
	struct error error;
	char *user, *answer;
	enum command_status status;
	struct page page;
	bool has_page; /* an earlier one has been sent */
};

static void drop_input(struct control_client *client)
{
	client->server->request_bytes -= client->input.count;
	VEC_FREE(&client->input);
}

static void drop_first_output(struct control_client *client)
{
	struct output *output = STAILQ_FIRST(&client->outputs);

	STAILQ_REMOVE_HEAD(&client->outputs, link);
	free(output->text);
	free(output);
}

static void disconnect(struct control_client *client)
{
	if (client->fd < 0)
		return;
	ev_io_stop(client->server->loop->ev, &client->readable);
	ev_io_stop(client->server->loop->ev, &client->writable);
	timer_stop(&client->timeout);
	close(client->fd);
	client->fd = -1;
	client->server->connected--;
	while (!STAILQ_EMPTY(&client->outputs))
		drop_first_output(client);
}

static void destroy(struct control_client *client)
{
	disconnect(client);
	drop_input(client);
	TAILQ_REMOVE(&client->server->clients, client, link);
	json_decref(client->request);
	free(client->user);
	free(client);
}

static void hang_up(void *context)
{
	struct control_client *client = context;

	if (client->phase == READING || client->phase == ANSWERED)
		destroy(client);
	else
		disconnect(client);
}

static void run_command(struct job *job);

static void on_writable(struct ev_loop *ev, ev_io *watcher, UNUSED int events)
{
	struct control_client *client = CONTAINER_OF(watcher, struct control_client, writable);

	for (size_t budget = CHUNK_BYTES; budget && !STAILQ_EMPTY(&client->outputs);) {
		struct output *output = STAILQ_FIRST(&client->outputs);
		ssize_t sent = send(client->fd, output->text + output->sent,
				    MIN(output->length - output->sent, budget), MSG_NOSIGNAL);

		if (sent < 0) {
			if (errno != EAGAIN && errno != EINTR)
				hang_up(client);
			return;
		}
		timer_start(&client->timeout, READER_TIMEOUT);
		budget -= sent;
		client->backlog -= sent;
		output->sent += sent;
		if (output->sent == output->length)
			drop_first_output(client);
	}
	if (!STAILQ_EMPTY(&client->outputs))
		return;
	ev_io_stop(ev, watcher);
	timer_stop(&client->timeout);
	if (client->phase == ANSWERED && client->page.next && client->server->dispatch)
		run_command(&client->job);
	else if (client->phase == ANSWERED)
		destroy(client);
}

/* Takes over the line. */
static void queue_output(struct control_client *client, char *line)
{
	struct output *output = NEW(struct output);

	*output = (struct output){ .text = line, .length = strlen(line) };
	STAILQ_INSERT_TAIL(&client->outputs, output, link);
	client->backlog += output->length;
	ev_io_start(client->server->loop->ev, &client->writable);
	timer_start_within(&client->timeout, READER_TIMEOUT);
}

static void serialise(struct job *job)
{
	struct control_client *client = CONTAINER_OF(job, struct control_client, job);

	client->answer = control_answer_line(client->status, client->result);
	json_decref(client->result);
	page_trim(client->answer, !client->has_page, !client->page.next);
	client->has_page = true;
}

static void send_answer(struct job *job)
{
	struct control_client *client = CONTAINER_OF(job, struct control_client, job);

	client->phase = ANSWERED;
	if (client->fd >= 0) {
		queue_output(client, client->answer);
	} else {
		free(client->answer);
		/* Later, since a command may still look at its call just after answering it. */
		timer_start(&client->timeout, 0);
	}
}

/* Takes a value's rough size from `budget`, and stops as soon as that is spent. */
static bool fits(const json_t *value, ssize_t *budget)
{
	const char *key;
	json_t *member;
	size_t index;

	*budget -= BYTES_PER_VALUE + (ssize_t)json_string_length(value);
	json_array_foreach (value, index, member)
		if (!fits(member, budget))
			return false;
	json_object_foreach ((json_t *)value, key, member)
		if (!fits(member, budget))
			return false;
	return *budget >= 0;
}

static void on_answer(struct command_call *call, enum command_status status, json_t *result)
{
	struct control_client *client = CONTAINER_OF(call, struct control_client, call);

	/* Half an answer cannot be taken back. */
	if (client->has_page && status != COMMAND_OK)
		disconnect(client);
	client->phase = SERIALISING;
	client->status = status;
	client->result = result;
	client->job = (struct job){ .run = serialise, .finish = send_answer };
	if (fits(result, &(ssize_t){ SMALL_ANSWER_BYTES })) {
		serialise(&client->job);
		send_answer(&client->job);
	} else {
		workers_submit(&client->server->loop->pool.workers, &client->job);
	}
}

static bool on_item(struct command_call *call, json_t *item)
{
	struct control_client *client = CONTAINER_OF(call, struct control_client, call);

	if (client->backlog > STREAM_BACKLOG_MAX)
		disconnect(client);
	if (client->fd >= 0)
		queue_output(client, control_item_line(item));
	json_decref(item);
	return client->fd >= 0;
}

/* Looking a user up can mean asking a directory server, so this belongs on the worker too. */
static void parse(struct job *job)
{
	struct control_client *client = CONTAINER_OF(job, struct control_client, job);
	struct passwd entry, *found = NULL;
	char buffer[4096];

	client->request =
		control_parse_request(client->input.items, client->input.count, &client->error);
	getpwuid_r(client->uid, &entry, buffer, sizeof(buffer), &found);
	client->user = found ? xstrdup(found->pw_name) : xasprintf("uid %u", client->uid);
}

static void run_command(struct job *job)
{
	struct control_client *client = CONTAINER_OF(job, struct control_client, job);
	struct control_server *server = client->server;

	drop_input(client);
	client->phase = RUNNING;
	client->call.arguments = json_object_get(client->request, "arguments");
	client->call.user = client->user;
	if (!client->request)
		command_fail(&client->call, COMMAND_MISUSED, "%s", client->error.text);
	else if (!server->dispatch)
		command_fail(&client->call, COMMAND_MISUSED, "ibfmd is stopping");
	else
		server->dispatch(server->context, json_get_text(client->request, "command"),
				 &client->call);
}

static void end_request(struct control_client *client)
{
	timer_stop(&client->timeout);
	client->phase = PARSING;
	client->job = (struct job){ .run = parse, .finish = run_command };
	workers_submit(&client->server->loop->pool.workers, &client->job);
}

static void take_input(struct control_client *client, const char *bytes, size_t length)
{
	const char *end = memchr(bytes, '\n', length);

	length = end ? (size_t)(end - bytes) : length;
	VEC_RESERVE(&client->input, client->input.count + length + 1);
	memcpy(client->input.items + client->input.count, bytes, length);
	client->input.count += length;
	client->server->request_bytes += length;
	if (client->input.count > CONTROL_REQUEST_MAX ||
	    client->server->request_bytes > ALL_REQUESTS_MAX) {
		drop_input(client);
		command_fail(&client->call, COMMAND_MISUSED,
			     "too large: a request may have %d MiB, and all at once %d MiB",
			     CONTROL_REQUEST_MAX >> 20, ALL_REQUESTS_MAX >> 20);
	} else if (end) {
		end_request(client);
	}
}

/* A client that has only shut its sending side still waits for the answer. */
static bool has_hung_up(int fd)
{
	return poll(&(struct pollfd){ .fd = fd }, 1, 0) > 0;
}

static void on_readable(struct ev_loop *ev, ev_io *watcher, UNUSED int events)
{
	struct control_client *client = CONTAINER_OF(watcher, struct control_client, readable);
	char bytes[CHUNK_BYTES];
	ssize_t got = recv(client->fd, bytes, sizeof(bytes), 0);

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	if (got > 0 && client->phase == READING) {
		take_input(client, bytes, got);
		return;
	}
	ev_io_stop(ev, watcher);
	if (got < 0 || has_hung_up(client->fd) ||
	    (client->phase == READING && !client->input.count))
		hang_up(client);
	else if (client->phase == READING)
		end_request(client);
}

void control_client_start(struct control_server *server, int fd, uid_t user)
{
	struct control_client *client = NEW(struct control_client);

	client->server = server;
	client->fd = fd;
	client->uid = user;
	client->call = (struct command_call){ .answer = on_answer,
					      .stream = on_item,
					      .page = &client->page };
	STAILQ_INIT(&client->outputs);
	TAILQ_INSERT_TAIL(&server->clients, client, link);
	server->connected++;
	ev_io_init(&client->readable, on_readable, fd, EV_READ);
	ev_io_init(&client->writable, on_writable, fd, EV_WRITE);
	ev_io_start(server->loop->ev, &client->readable);
	timer_init(&client->timeout, &server->loop->clock, hang_up, client);
	timer_start(&client->timeout, REQUEST_TIMEOUT);
}

bool control_clients_drop_idlest(struct control_server *server)
{
	struct control_client *client;

	TAILQ_FOREACH (client, &server->clients, link) {
		if (client->phase == READING) {
			destroy(client);
			return true;
		}
	}
	return false;
}

void control_clients_destroy(struct control_server *server)
{
	for (struct control_client *client = TAILQ_FIRST(&server->clients), *next; client;
	     client = next) {
		struct output *output;

		next = TAILQ_NEXT(client, link);
		/* The last answers say what has become of the commands. */
		STAILQ_FOREACH (output, &client->outputs, link)
			if (send(client->fd, output->text + output->sent,
				 output->length - output->sent,
				 MSG_NOSIGNAL) < (ssize_t)(output->length - output->sent))
				break;
		timer_stop(&client->timeout);
		destroy(client);
	}
}
