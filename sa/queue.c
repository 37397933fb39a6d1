#include "sa/queue.h"

#include "base/log.h"
#include "base/rate_limit.h"
#include "fabric/names.h"

enum {
	TURN_WORK = 2048, /* before the loop has a turn: some milliseconds at most */

	/* Waiting requests, counted in MADs. */
	PORT_BACKLOG = 4096,
	TOTAL_BACKLOG = 65536,
	ASSURED_BACKLOG = 4, /* which a port gets however many others wait */

	LONGEST_REQUEST = 16 << 10,
	UNFINISHED_BYTES = 4 * SA_TABLE_MAX_BYTES, /* of all replies that are being built */

	PORT_LOG_BURST = 5,
	TOTAL_LOG_BURST = 30,
};

#define PORT_LOG_INTERVAL (60 * SECONDS)
#define TOTAL_LOG_INTERVAL SECONDS

struct client {
	STAILQ_HEAD(, query) queries;
	STAILQ_ENTRY(client) turn; /* while the first can go on */
	unsigned backlog;
	size_t unfinished_bytes;
	struct rate_limit requests, log_lines;
	uint64_t guid; /* of a virtual port */
};

struct request_queue {
	struct sa *sa;
	struct client clients[LID_UNICAST_MAX + 1]; /* by base LID; zeroed ones are ready */
	VEC(struct client *) virtual_clients;	    /* which share their LIDs */
	struct map virtual_by_guid;
	STAILQ_HEAD(, client) turns;
	unsigned backlog;
	size_t unfinished_bytes;
	struct rate_limit log_lines;
	struct timer timer;
};

/* NULL if no port has the LID. */
static struct client *client_at(struct request_queue *queue, unsigned lid)
{
	const struct subnet *subnet = queue->sa->subnet;
	uint32_t port = subnet_port_by_lid(subnet, lid);

	if (port == NO_INDEX)
		return NULL;
	/* The port itself is not needed before the request's turn, and is seldom in the cache. */
	__builtin_prefetch(fabric_port(subnet->fabric, port));
	while (subnet->port_by_lid[lid - 1] == port)
		lid--;
	return &queue->clients[lid];
}

static void forget_departed_clients(struct request_queue *queue)
{
	size_t kept = 0;

	map_free(&queue->virtual_by_guid);
	VEC_FOREACH (each, &queue->virtual_clients) {
		struct client *client = *each;

		if (STAILQ_EMPTY(&client->queries) &&
		    !port_with_guid(queue->sa->subnet, client->guid)) {
			free(client);
			continue;
		}
		map_put(&queue->virtual_by_guid, client->guid, kept);
		queue->virtual_clients.items[kept++] = client;
	}
	queue->virtual_clients.count = kept;
}

/* NULL if no port has the address. */
static struct client *client_of(struct request_queue *queue, const struct mad_address *address)
{
	if (!address->has_grh)
		return client_at(queue, address->lid);

	const struct port *port = port_at_address(queue->sa, address);
	if (!port || !port->vport)
		return port ? client_at(queue, address->lid) : NULL;
	if (!map_has(&queue->virtual_by_guid, port->guid)) {
		struct client *client = NEW(struct client);

		if (queue->virtual_clients.count > 2 * queue->sa->subnet->fabric->virtuals.count)
			forget_departed_clients(queue);
		client->guid = port->guid;
		map_put(&queue->virtual_by_guid, port->guid, queue->virtual_clients.count);
		VEC_PUSH(&queue->virtual_clients, client);
	}
	return queue->virtual_clients.items[map_get(&queue->virtual_by_guid, port->guid)];
}

bool queue_may_log(struct request_queue *queue, uint16_t lid)
{
	usec_t now = sa_now(queue->sa);

	return rate_limit_allows(&queue->clients[lid].log_lines, now, PORT_LOG_INTERVAL,
				 PORT_LOG_BURST) &&
	       rate_limit_allows(&queue->log_lines, now, TOTAL_LOG_INTERVAL, TOTAL_LOG_BURST);
}

static unsigned size_in_mads(size_t length)
{
	return howmany(MAX(length, 1), MAD_BYTES);
}

static void remove_first(struct request_queue *queue, struct client *client)
{
	struct query *query = STAILQ_FIRST(&client->queries);

	STAILQ_REMOVE_HEAD(&client->queries, queued);
	client->backlog -= size_in_mads(query->length);
	queue->backlog -= size_in_mads(query->length);
	query_destroy(query);
}

/* Returns how much work that was. */
static unsigned serve_client(struct request_queue *queue, struct client *client)
{
	struct query *query = STAILQ_FIRST(&client->queries);

	queue->unfinished_bytes -= client->unfinished_bytes;

	bool done = query_advance(query);
	unsigned work = query->work;
	if (!done && queue->unfinished_bytes + query->reply.count > UNFINISHED_BYTES) {
		queue->sa->counters.dropped++;
		done = true;
	}
	client->unfinished_bytes = done ? 0 : query->reply.count;
	queue->unfinished_bytes += client->unfinished_bytes;
	if (done)
		remove_first(queue, client);
	return work;
}

static void serve(void *context)
{
	struct request_queue *queue = context;

	for (unsigned work = 0; work < TURN_WORK && !STAILQ_EMPTY(&queue->turns);) {
		struct client *client = STAILQ_FIRST(&queue->turns);

		STAILQ_REMOVE_HEAD(&queue->turns, turn);
		work += serve_client(queue, client);
		if (!STAILQ_EMPTY(&client->queries) && !STAILQ_FIRST(&client->queries)->waits)
			STAILQ_INSERT_TAIL(&queue->turns, client, turn);
	}
	if (!STAILQ_EMPTY(&queue->turns))
		timer_start(&queue->timer, 0);
}

void queue_resume(struct request_queue *queue, struct query *query)
{
	query->waits = false;
	STAILQ_INSERT_TAIL(&queue->turns, query->client, turn);
	timer_start_within(&queue->timer, 0);
}

/* A client that tires of waiting for a long table asks again, and one answer does for both. */
static bool is_being_served(const struct client *client, const struct mad_message *message)
{
	const struct query *first = STAILQ_FIRST(&client->queries);

	return first && first->subnet && first->address.qpn == message->address.qpn &&
	       !memcmp(first->request, message->bytes, MAD_BYTES);
}

/* Why the request cannot be taken, or NULL. */
static const char *obstacle(struct request_queue *queue, struct client *client, size_t length)
{
	unsigned per_second = queue->sa->policy->sa.rate_limit;
	unsigned backlog = client->backlog + size_in_mads(length);

	if (backlog > PORT_BACKLOG || (backlog > ASSURED_BACKLOG && queue->backlog > TOTAL_BACKLOG))
		return "too many are waiting";
	if (per_second && !rate_limit_allows(&client->requests, sa_now(queue->sa),
					     MAX(SECONDS / per_second, 1), per_second))
		return "they exceed sa.rate-limit";
	return NULL;
}

static void receive(void *context, const struct mad_message *request)
{
	struct request_queue *queue = context;
	struct sa *sa = queue->sa;
	struct client *client = client_of(queue, &request->address);
	struct mad_message message = *request;

	sa->counters.requests++;
	if (!client || is_being_served(client, &message)) {
		sa->counters.dropped++;
		return;
	}
	message.length = MIN(message.length, LONGEST_REQUEST); /* the rest can only be padding */

	const char *reason = obstacle(queue, client, message.length);
	if (reason) {
		const struct port *port = port_at_address(sa, &request->address);

		sa->counters.dropped++;
		if (queue_may_log(queue, port->lid))
			log_warning("SA requests from %s are being dropped: %s",
				    port_label(sa->subnet->fabric, port).text, reason);
		return;
	}

	struct query *query = query_create(sa, &message);
	query->client = client;
	if (STAILQ_EMPTY(&client->queries)) {
		STAILQ_INIT(&client->queries);
		STAILQ_INSERT_TAIL(&queue->turns, client, turn);
	}
	STAILQ_INSERT_TAIL(&client->queries, query, queued);
	client->backlog += size_in_mads(message.length);
	queue->backlog += size_in_mads(message.length);
	timer_start_within(&queue->timer, 0);
}

struct request_queue *queue_create(struct sa *sa)
{
	struct request_queue *queue = NEW(struct request_queue);

	queue->sa = sa;
	STAILQ_INIT(&queue->turns);
	timer_init(&queue->timer, sa->host.clock, serve, queue);
	mad_engine_handle(sa->host.engine, UMAD_CLASS_SUBN_ADM, 0, receive, queue);
	return queue;
}

void queue_destroy(struct request_queue *queue)
{
	mad_engine_handle(queue->sa->host.engine, UMAD_CLASS_SUBN_ADM, 0, NULL, NULL);
	timer_stop(&queue->timer);
	for (size_t lid = 0; lid < ARRAY_LENGTH(queue->clients); lid++)
		while (!STAILQ_EMPTY(&queue->clients[lid].queries))
			remove_first(queue, &queue->clients[lid]);
	VEC_FOREACH (client, &queue->virtual_clients) {
		while (!STAILQ_EMPTY(&(*client)->queries))
			remove_first(queue, *client);
		free(*client);
	}
	VEC_FREE(&queue->virtual_clients);
	map_free(&queue->virtual_by_guid);
	free(queue);
}
