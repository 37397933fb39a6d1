#include "sim/umad/server.h"

#include "base/log.h"
#include "fabric/names.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* How often the fabric's timers may start one another before the sockets get their turn. */
enum { MAX_ROUNDS = 64 };
#define LISTENING_PAUSE_SECONDS 0.2

void client_destroy(struct client *client)
{
	struct server *server = client->server;

	TAILQ_REMOVE(&server->clients, client, link);
	requests_release(client);
	ev_io_stop(server->loop, &client->reader);
	ev_io_stop(server->loop, &client->writer);
	channel_close(&client->channel);
	free(client);
}

static void on_readable(UNUSED struct ev_loop *loop, ev_io *watcher, UNUSED int events)
{
	struct client *client = CONTAINER_OF(watcher, struct client, reader);

	if (!channel_read(&client->channel, requests_handle, client))
		client_destroy(client);
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, UNUSED int events)
{
	if (channel_flush(&CONTAINER_OF(watcher, struct client, writer)->channel))
		ev_io_start(loop, watcher);
	else
		ev_io_stop(loop, watcher);
}

static void on_connection(struct ev_loop *loop, ev_io *watcher, UNUSED int events)
{
	struct server *server = CONTAINER_OF(watcher, struct server, listener);
	int socket = accept4(watcher->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (socket < 0 && (errno == EMFILE || errno == ENFILE)) {
		log_warning("clients must wait: %s", strerror(errno));
		ev_io_stop(loop, watcher);
		ev_timer_set(&server->listening_pause, LISTENING_PAUSE_SECONDS, 0);
		ev_timer_start(loop, &server->listening_pause);
	}
	if (socket < 0)
		return;

	struct client *client = NEW(struct client);
	client->server = server;
	client->channel.socket = socket;
	ev_io_init(&client->reader, on_readable, socket, EV_READ);
	ev_io_init(&client->writer, on_writable, socket, EV_WRITE);
	ev_set_priority(&client->writer, EV_MINPRI); /* after all that may add to its batch */
	ev_io_start(loop, &client->reader);
	TAILQ_INSERT_TAIL(&server->clients, client, link);
}

static void on_pause_over(struct ev_loop *loop, ev_timer *watcher, UNUSED int events)
{
	ev_io_start(loop, &CONTAINER_OF(watcher, struct server, listening_pause)->listener);
}

/* Moves the packets that the clients have just sent. The writers then hand out what came of them.
 */
static void before_sleep(struct ev_loop *loop, ev_prepare *watcher, UNUSED int events)
{
	struct server *server = CONTAINER_OF(watcher, struct server, before_sleep);
	struct clock *clock = sim_clock(server->sim);

	for (int round = 0; round < MAX_ROUNDS && clock_next_deadline(clock) <= clock_now(clock);
	     round++)
		clock_run_due(clock);
	ev_timer_stop(loop, &server->alarm);
	if (clock_next_deadline(clock) == NEVER)
		return;
	ev_timer_set(&server->alarm,
		     (double)(clock_next_deadline(clock) - clock_now(clock)) / SECONDS, 0);
	ev_timer_start(loop, &server->alarm);
}

/* Waking the loop is all that it takes: before_sleep does the work. */
static void on_alarm(UNUSED struct ev_loop *loop, UNUSED ev_timer *watcher, UNUSED int events)
{
}

static void on_signal(struct ev_loop *loop, UNUSED ev_signal *watcher, UNUSED int events)
{
	ev_break(loop, EVBREAK_ALL);
}

/* Removes a socket that a killed simulator left behind, and nothing else. */
static bool clear_path(const char *path, struct error *error)
{
	struct stat status;

	if (lstat(path, &status))
		return true;
	if (!S_ISSOCK(status.st_mode))
		return FAIL(error, "%s exists and is not a socket", path);

	int other = protocol_connect(path);
	if (other >= 0)
		close(other);
	if (other != -ECONNREFUSED)
		return FAIL(error, "%s is in use by another program", path);
	unlink(path);
	return true;
}

static int listen_at(const char *path, struct error *error)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (strlen(path) >= sizeof(address.sun_path)) {
		error_set(error, "%s: a socket's path may have %zu bytes at most", path,
			  sizeof(address.sun_path) - 1);
		return -1;
	}
	if (!clear_path(path, error))
		return -1;
	memcpy(address.sun_path, path, strlen(path));

	int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (listener >= 0 && !bind(listener, (struct sockaddr *)&address, sizeof(address)) &&
	    !listen(listener, SOMAXCONN))
		return listener;
	error_set(error, "cannot listen at %s: %s", path, strerror(errno));
	if (listener >= 0)
		close(listener);
	return -1;
}

/* Each open device takes two. */
static void allow_many_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static void start_watchers(struct server *server, int listener)
{
	ev_io_init(&server->listener, on_connection, listener, EV_READ);
	ev_init(&server->alarm, on_alarm);
	ev_init(&server->listening_pause, on_pause_over);
	ev_prepare_init(&server->before_sleep, before_sleep);
	ev_signal_init(&server->interrupt, on_signal, SIGINT);
	ev_signal_init(&server->terminate, on_signal, SIGTERM);
	ev_io_start(server->loop, &server->listener);
	ev_prepare_start(server->loop, &server->before_sleep);
	ev_signal_start(server->loop, &server->interrupt);
	ev_signal_start(server->loop, &server->terminate);
}

bool server_run(struct sim *sim, const char *socket_path, struct error *error)
{
	struct server server = { .sim = sim };
	int listener = listen_at(socket_path, error);

	if (listener < 0)
		return false;
	allow_many_descriptors();
	signal(SIGPIPE, SIG_IGN);
	TAILQ_INIT(&server.clients);
	server.ports = NEW_ARRAY(struct mad_port *, sim_fabric(sim)->ports.count);
	server.loop = allocated(ev_default_loop(0));
	start_watchers(&server, listener);
	log_info("ready: %u hosts and %zu switches at %s", fabric_population(sim_fabric(sim)).hosts,
		 sim_fabric(sim)->switches.count, socket_path);
	ev_run(server.loop, 0);

	unlink(socket_path);
	close(listener);
	for (struct client *client = TAILQ_FIRST(&server.clients), *next; client; client = next) {
		next = TAILQ_NEXT(client, link);
		client_destroy(client);
	}
	for (size_t port = 0; port < sim_fabric(sim)->ports.count; port++)
		if (server.ports[port])
			mad_port_destroy(server.ports[port]);
	free(server.ports);
	map_free(&server.removed_nodes);
	ev_loop_destroy(server.loop);
	return true;
}
