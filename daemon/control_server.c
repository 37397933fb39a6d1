#include "base/directory.h"
#include "control/protocol.h"
#include "control/socket.h"
#include "daemon/control_client.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define PAUSE_WITHOUT_DESCRIPTORS (200 * MILLISECONDS)

static void turn_away(int fd, json_t *why)
{
	json_t *result = json_pack("{so}", "error", why);
	SCRATCH char *line = control_answer_line(COMMAND_MISUSED, result);

	send(fd, line, strlen(line), MSG_NOSIGNAL);
	close(fd);
	json_decref(result);
}

static uid_t user_of(int fd)
{
	struct ucred peer = { .uid = (uid_t)-1 };

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	return peer.uid;
}

static void on_connection(struct ev_loop *ev, ev_io *watcher, UNUSED int events)
{
	struct control_server *server = CONTAINER_OF(watcher, struct control_server, listener);
	int fd = accept4(watcher->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0) {
		if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED)
			return;
		control_clients_drop_idlest(server);
		ev_io_stop(ev, watcher);
		timer_start(&server->resume_listening, PAUSE_WITHOUT_DESCRIPTORS);
	} else if (server->admits && !server->admits(server->context, user_of(fd))) {
		turn_away(fd, json_string("permission denied; only root, ibfmd's group and the "
					  "users in jobs.users may use ibfmd"));
	} else if (server->connected < CONTROL_MAX_CLIENTS || control_clients_drop_idlest(server)) {
		control_client_start(server, fd, user_of(fd));
	} else {
		turn_away(fd, json_sprintf("ibfmd is busy with %d other commands; try again",
					   CONTROL_MAX_CLIENTS));
	}
}

static void listen_again(void *context)
{
	struct control_server *server = context;

	ev_io_start(server->loop->ev, &server->listener);
}

/* Only a socket that nobody serves is removed. */
static bool clear_path(const char *path, struct error *error)
{
	struct stat status;

	if (lstat(path, &status))
		return true;
	if (!S_ISSOCK(status.st_mode))
		return FAIL(error, "%s exists and is not a socket; give another --socket", path);

	int fd = control_connect(path);
	if (fd >= 0) {
		close(fd);
		return FAIL(error, "the socket %s is in use: another ibfmd is running on it", path);
	}
	if (errno == ECONNREFUSED)
		unlink(path);
	return true;
}

/* Nobody can connect before listen(), so the mode is right before anyone could slip in. */
static int listen_at(const char *path, mode_t mode, struct error *error)
{
	char *copy = xstrdup(path);

	make_directories(dirname(copy), 0755);
	free(copy);
	if (!clear_path(path, error))
		return -1;

	int fd = control_bind(path);
	if (fd >= 0 && !chmod(path, mode) && !fcntl(fd, F_SETFL, O_NONBLOCK) &&
	    !listen(fd, SOMAXCONN))
		return fd;
	error_set(error, "cannot make the control socket %s: %s", path, strerror(errno));
	if (fd >= 0)
		close(fd);
	return -1;
}

struct control_server *control_server_open(const char *path, struct loop *loop,
					   control_dispatch_fn *dispatch, control_admit_fn *admits,
					   void *context, struct error *error)
{
	int fd = listen_at(path, admits ? 0666 : 0660, error);

	if (fd < 0)
		return NULL;

	struct control_server *server = NEW(struct control_server);
	*server = (struct control_server){ .loop = loop,
					   .dispatch = dispatch,
					   .admits = admits,
					   .context = context,
					   .path = xstrdup(path) };
	TAILQ_INIT(&server->clients);
	timer_init(&server->resume_listening, &loop->clock, listen_again, server);
	ev_io_init(&server->listener, on_connection, fd, EV_READ);
	listen_again(server);
	return server;
}

void control_server_stop(struct control_server *server)
{
	if (!server->dispatch)
		return;
	server->dispatch = NULL;
	timer_stop(&server->resume_listening);
	ev_io_stop(server->loop->ev, &server->listener);
	unlink(server->path);
	close(server->listener.fd);
}

void control_server_destroy(struct control_server *server)
{
	control_server_stop(server);
	control_clients_destroy(server);
	free(server->path);
	free(server);
}
