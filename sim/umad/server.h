/* `ibfm-sim serve`: a virtual fabric on real time, and the programs that are attached to it.
 * server.c runs the loop and keeps the connections; requests.c does what they ask. */
#pragma once

#include "sim/umad/channel.h"
#include "sim/umad/mad_layer.h"

#include <ev.h>
#include <sys/queue.h>

enum client_role { CLIENT_ASKING, CLIENT_UMAD, CLIENT_AWAITING_ISSM, CLIENT_ISSM };

struct client {
	TAILQ_ENTRY(client) link;
	struct server *server;
	struct channel channel;
	ev_io reader, writer;
	enum client_role role;
	uint32_t port;	       /* unless it is only asking */
	struct mad_file *file; /* for CLIENT_UMAD, like the next */
	int replies;
};

struct server {
	struct sim *sim;
	struct ev_loop *loop;
	TAILQ_HEAD(, client) clients; /* oldest first */
	struct mad_port **ports;      /* by index; NULL until one is first opened */
	struct map removed_nodes;     /* by index: those without their device */
	ev_io listener;
	ev_timer alarm, listening_pause;
	ev_prepare before_sleep;
	ev_signal interrupt, terminate;
};

/* Serves until SIGTERM or SIGINT. Fails if it cannot listen. */
bool server_run(struct sim *sim, const char *socket_path, struct error *error);

void client_destroy(struct client *client);

channel_message_fn requests_handle;
/* Gives up the client's agents or its IsSM. */
void requests_release(struct client *client);
/* Lists the commands of `ibfm-sim ctl`. */
void requests_help(FILE *out);

/* Prints the file or directory at `path`, which starts below /sys/class and gets changed. A node
 * of NO_INDEX has no adapter. Returns 0, SYSFS_DIRECTORY or -ENOENT. */
int sysfs_read(const struct sim *sim, uint32_t node, char *path, FILE *out);
