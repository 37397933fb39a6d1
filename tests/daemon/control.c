/* The control server on a real loop, with clients on plain sockets. */
#include "control/client.h"
#include "control/socket.h"
#include "daemon/control_server.h"
#include "tests/support/test.h"

#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LARGE_BYTES = 8 << 20 };

static struct loop loop;
static struct control_server *server;
static struct command_call *held;
static const char *path;

static json_t *filler(size_t size)
{
	char *text = memset(xmalloc(size), 'x', size);
	json_t *value = json_stringn(text, size);

	free(text);
	return value;
}

static void dispatch(UNUSED void *context, const char *command, struct command_call *call)
{
	if (!strcmp(command, "hold")) {
		held = call;
		return;
	}
	for (json_int_t i = 0; i < json_get_integer(call->arguments, "items"); i++)
		call->stream(call, json_integer(i));
	command_reply(call, json_pack("{so}", "text",
				      filler(strcmp(command, "large") ? 1 : LARGE_BYTES)));
}

static void open_server(void)
{
	struct error error;

	path = test_path("control.sock");
	loop_init(&loop, ev_loop_new(0));
	server = control_server_open(path, &loop, dispatch, NULL, NULL, &error);
	REQUIRE(server, "%s", error.text);
}

static void close_server(void)
{
	control_server_stop(server);
	loop_drain(&loop);
	control_server_destroy(server);
	loop_free(&loop);
	ev_loop_destroy(loop.ev);
}

static void turn(void)
{
	ev_run(loop.ev, EVRUN_NOWAIT);
	usleep(100);
}

struct asker {
	struct control_request request;
	json_t *result;
	int status;
	json_int_t items;
	struct error error;
	atomic_bool done;
};

static void count_item(void *context, const json_t *item)
{
	struct asker *caller = context;

	caller->items += json_integer_value(item) == caller->items;
}

static void *run_caller(void *context)
{
	struct asker *caller = context;

	caller->result = control_call(&caller->request, &caller->status, &caller->error);
	caller->done = true;
	return NULL;
}

/* Takes over the arguments. */
static void call(struct asker *caller, const char *command, json_t *arguments)
{
	pthread_t thread;

	*caller = (struct asker){ { path, command, arguments, .item = count_item,
				    .context = caller } };
	pthread_create(&thread, NULL, run_caller, caller);
	while (!caller->done)
		turn();
	pthread_join(thread, NULL);
	json_decref(arguments);
	REQUIRE(caller->result, "%s", caller->error.text);
}

static int send_and_stall(const char *line)
{
	int fd = control_connect(path);

	ck_assert_int_ge(send(fd, line, strlen(line), 0), 0);
	turn();
	return fd;
}

TEST(items_come_in_order_ahead_of_a_large_answer)
{
	struct asker caller;

	open_server();
	call(&caller, "large", json_pack("{si}", "items", 5000));
	ck_assert_int_eq(caller.items, 5000);
	ck_assert_uint_eq(strlen(json_get_text(caller.result, "text")), LARGE_BYTES);
	json_decref(caller.result);
	close_server();
}

TEST(idle_clients_and_stalled_readers_keep_nobody_out)
{
	int fds[CONTROL_MAX_CLIENTS + 20];
	struct asker caller;

	open_server();
	for (size_t i = 0; i < ARRAY_LENGTH(fds); i++)
		fds[i] = send_and_stall(i < 2 ? "{\"command\": \"large\"}\n" : "{\"comm");
	call(&caller, "small", NULL);
	ck_assert_int_eq(caller.status, COMMAND_OK);
	json_decref(caller.result);
	for (size_t i = 0; i < ARRAY_LENGTH(fds); i++)
		close(fds[i]);
	close_server();
}

TEST(an_oversized_request_is_refused_with_the_limit)
{
	struct asker caller;

	open_server();
	call(&caller, "small", json_pack("{so}", "text", filler(CONTROL_REQUEST_MAX + (1 << 20))));
	ck_assert_int_eq(caller.status, COMMAND_MISUSED);
	REQUIRE_CONTAINS(json_get_text(caller.result, "error"), "64 MiB");
	json_decref(caller.result);
	close_server();
}

TEST_SEEDS(a_stream_ends_when_its_reader_leaves_or_falls_behind, 2)
{
	unsigned accepted = 0;

	open_server();

	int fd = send_and_stall("{\"command\": \"hold\"}\n");
	while (!held)
		turn();
	if (seed)
		close(fd);
	for (turn(); held->stream(held, filler(1 << 20)); turn())
		REQUIRE(++accepted < (seed ? 2 : 20), "the stream is still open");
	command_reply(held, json_object());
	turn();
	if (!seed)
		close(fd);
	close_server();
}
