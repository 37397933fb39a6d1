/* What clients ask of the server: names, commands, sysfs, and the use of their devices. */
#include "fabric/names.h"
#include "fabric/topology/topology.h"
#include "sim/umad/server.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <unistd.h>

static struct mad_port *mad_port_of(struct server *server, uint32_t port)
{
	if (!server->ports[port])
		server->ports[port] = mad_port_create(server->sim, port);
	return server->ports[port];
}

/* NO_INDEX if there is no such node, or its device has been removed. */
static uint32_t node_with_device(const struct server *server, uint64_t guid)
{
	uint32_t node = fabric_find_node(sim_fabric(server->sim), guid);

	return !map_has(&server->removed_nodes, node) ? node : NO_INDEX;
}

static bool reply(int socket, int value)
{
	return channel_reply_now(socket, value, NULL, 0, -1);
}

/* Sends what was queued on the client's channel before the loop next sleeps. */
static void flush_soon(struct client *client)
{
	if (!ev_is_active(&client->writer))
		ev_feed_event(client->server->loop, &client->writer, EV_WRITE);
}

/* A host's name stands for the first of its adapters. */
static bool resolve_node(const struct fabric *fabric, const char *name, uint32_t *node,
			 struct error *error)
{
	uint32_t port = topology_first_host(fabric);

	if (*name && fabric_resolve_node(fabric, name, node, error))
		return true;
	if (*name && !fabric_resolve_end_port(fabric, name, &port, error))
		return false;
	*node = port == NO_INDEX ? 0 : fabric_port(fabric, port)->node;
	return true;
}

static bool print_node_guid(const struct fabric *fabric, const char *name, FILE *out,
			    struct error *error)
{
	uint32_t node;

	if (!resolve_node(fabric, name, &node, error))
		return false;
	fprintf(out, "0x%016" PRIx64, fabric_node(fabric, node)->guid);
	return true;
}

void requests_help(FILE *out)
{
	sim_command_help(out);
	fprintf(out, "  %-53s %s\n  %-53s %s\n", "remove-device NODE",
		"unload its driver: open descriptors fail, links drop", "restore-device NODE",
		"load it again");
}

static void remove_device(struct server *server, uint32_t node)
{
	map_put(&server->removed_nodes, node, 0);
	sim_power(server->sim, node, false);
	for (struct client *client = TAILQ_FIRST(&server->clients), *next; client; client = next) {
		next = TAILQ_NEXT(client, link);
		if (client->role != CLIENT_ASKING &&
		    fabric_port(sim_fabric(server->sim), client->port)->node == node)
			client_destroy(client);
	}
}

/* The text is words, each with its NUL. Without any, it is still a string. */
static bool control(struct server *server, const char *text, size_t length, FILE *out,
		    struct error *error)
{
	SCRATCH VEC(const char *) words = { 0 };
	bool removing = !strcmp(text, "remove-device");
	uint32_t node;

	for (const char *word = text; word < text + length; word += strlen(word) + 1)
		VEC_PUSH(&words, word);
	if (!strcmp(text, "heal"))
		map_free(&server->removed_nodes);
	if (!removing && strcmp(text, "restore-device") != 0)
		return sim_command(server->sim, words.count, words.items, out, error);
	if (words.count != 2)
		return FAIL(error, "usage: %s NODE", text);
	if (!resolve_node(sim_fabric(server->sim), words.items[1], &node, error))
		return false;
	if (removing) {
		remove_device(server, node);
	} else {
		map_remove(&server->removed_nodes, node);
		sim_power(server->sim, node, true);
	}
	return true;
}

/* The requests that are answered with text. On -EINVAL, that says why. */
static void answer_question(struct client *client, const struct message_header *question,
			    char *text)
{
	struct server *server = client->server;
	struct error error;
	SCRATCH char *answer = NULL;
	size_t length;
	FILE *out = allocated(open_memstream(&answer, &length));
	int value = 0;

	if (question->kind == MESSAGE_SYSFS)
		value = sysfs_read(server->sim, node_with_device(server, question->node_guid), text,
				   out);
	else if (!(question->kind == MESSAGE_RESOLVE
			   ? print_node_guid(sim_fabric(server->sim), text, out, &error)
			   : control(server, text, question->length, out, &error)))
		value = -EINVAL;
	if (value == -EINVAL)
		fputs(error.text, out);
	fclose(out);
	channel_queue(&client->channel, (struct message_header){ 0, MESSAGE_REPLY, value, length },
		      "", 0, answer);
	flush_soon(client);
}

static struct client *find_client(const struct server *server, uint32_t port, enum client_role role)
{
	struct client *client;

	TAILQ_FOREACH (client, &server->clients, link)
		if (client->role == role && client->port == port)
			return client;
	return NULL;
}

static bool grant_issm(struct client *client)
{
	client->role = CLIENT_ISSM;
	mad_port_set_is_sm(mad_port_of(client->server, client->port), true);
	return reply(client->channel.socket, 0);
}

static bool open_issm(struct client *client, bool nonblocking)
{
	if (!find_client(client->server, client->port, CLIENT_ISSM))
		return grant_issm(client);
	if (nonblocking)
		return reply(client->channel.socket, -EAGAIN);
	client->role = CLIENT_AWAITING_ISSM;
	return true;
}

static void deliver(void *context, const struct ib_user_mad_hdr *header, const uint8_t *mad,
		    size_t length)
{
	struct client *client = context;

	channel_queue(&client->channel,
		      (struct message_header){ 0, MESSAGE_MAD, 0, sizeof(*header) + length },
		      header, sizeof(*header), mad);
	flush_soon(client);
}

static bool open_umad(struct client *client)
{
	const struct fabric *fabric = sim_fabric(client->server->sim);
	const struct port *port = fabric_port(fabric, client->port);
	struct open_reply egresses = { port->number, port->number };
	int pair[2];

	if (!port->number)
		egresses = (struct open_reply){ 1, port_node(fabric, port)->port_count };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return reply(client->channel.socket, -ENFILE);
	client->role = CLIENT_UMAD;
	client->replies = pair[0];
	client->file = mad_file_open(mad_port_of(client->server, client->port), deliver, client);

	bool sent =
		channel_reply_now(client->channel.socket, 0, &egresses, sizeof(egresses), pair[1]);
	close(pair[1]);
	return sent;
}

static bool open_device(struct client *client, const struct message_header *header,
			const struct open_request *request)
{
	const struct sim *sim = client->server->sim;
	uint32_t node = node_with_device(client->server, header->node_guid);

	if (header->length != sizeof(*request))
		return false;

	/* Devices are numbered from 0, one for each end port. */
	const struct sma_node *sma = node == NO_INDEX ? NULL : sim_node(sim, node);
	if (!sma || (uint64_t)sma_first_end(sma) + request->index > sma_last_end(sma))
		return reply(client->channel.socket, -ENOENT);
	client->port = fabric_node(sim_fabric(sim), node)->first_port + sma_first_end(sma) +
		       request->index;
	return header->kind == MESSAGE_OPEN_UMAD ? open_umad(client)
						 : open_issm(client, request->nonblocking);
}

static bool use_device(struct client *client, const struct message_header *header, void *bytes)
{
	const struct kernel_user_mad *packet = bytes;
	int result;

	switch (header->kind) {
	case MESSAGE_REGISTER:
		return header->length == sizeof(struct ib_user_mad_reg_req2) &&
		       reply(client->replies, mad_file_register(client->file, bytes));
	case MESSAGE_UNREGISTER:
		return reply(client->replies, mad_file_unregister(client->file, header->value));
	case MESSAGE_MAD:
		if (header->length < sizeof(*packet))
			return false;
		result = mad_file_write(client->file, &packet->hdr, (const uint8_t *)packet->data,
					header->length - sizeof(*packet));
		return !header->value || reply(client->replies, result);
	default:
		return false;
	}
}

bool requests_handle(void *context, const struct message_header *header, uint8_t *bytes)
{
	struct client *client = context;

	if (client->role != CLIENT_ASKING)
		return client->role == CLIENT_UMAD && use_device(client, header, bytes);
	switch (header->kind) {
	case MESSAGE_RESOLVE:
	case MESSAGE_CONTROL:
	case MESSAGE_SYSFS:
		answer_question(client, header, (char *)bytes);
		return true;
	case MESSAGE_OPEN_ISSM:
	case MESSAGE_OPEN_UMAD:
		return open_device(client, header, (const struct open_request *)bytes);
	default:
		return false;
	}
}

void requests_release(struct client *client)
{
	struct server *server = client->server;

	if (client->role == CLIENT_UMAD) {
		mad_file_close(client->file);
		close(client->replies);
	} else if (client->role == CLIENT_ISSM) {
		struct client *next = find_client(server, client->port, CLIENT_AWAITING_ISSM);

		mad_port_set_is_sm(mad_port_of(server, client->port), false);
		if (next)
			grant_issm(next);
	}
}
