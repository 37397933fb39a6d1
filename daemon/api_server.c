/* HTTPS for the API: it reads a request, leaves it to manager/api, and sends the answer. */
#include "daemon/http_server.h"
#include "daemon/http_wire.h"
#include "daemon/tls.h"

#include <netdb.h>
#include <poll.h>
#include <sys/queue.h>
#include <sys/resource.h>

enum {
	/* Beyond this, the connection that has waited longest for its client is dropped. So slow
	 * clients never take the room of others. */
	CROWDED = API_MAX_CONNECTIONS - 128,
	IDLE_SECONDS = 60,
	HEADER_BYTES = 256 << 10,    /* half of it holds the address, with 7,000 GUIDs */
	SMALL_BODY_BYTES = 64 << 10, /* a larger one is read only from a client that is known */
	NICENESS = 5,
};

struct link {
	TAILQ_ENTRY(link) next;
	bool is_listed;
	int socket;
	gnutls_session_t session;
	struct credentials *credentials;
	byte_vec body; /* of the request in hand */
	bool overflows;
};

static TAILQ_HEAD(, link) waiting = TAILQ_HEAD_INITIALIZER(waiting); /* for their clients */
static unsigned open_links;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* With the lock. */
static void unlist(struct link *link)
{
	if (link->is_listed)
		TAILQ_REMOVE(&waiting, link, next);
	link->is_listed = false;
}

static void set_waiting(struct link *link, bool waits)
{
	pthread_mutex_lock(&lock);
	unlist(link);
	if (waits)
		TAILQ_INSERT_TAIL(&waiting, link, next);
	link->is_listed = waits;
	pthread_mutex_unlock(&lock);
}

static void count_link(int change)
{
	pthread_mutex_lock(&lock);
	open_links += change;

	struct link *oldest = TAILQ_FIRST(&waiting);
	if (change > 0 && open_links > CROWDED && oldest) {
		shutdown(oldest->socket, SHUT_RDWR);
		unlist(oldest);
	}
	pthread_mutex_unlock(&lock);
}

/* On the thread that accepts, whose priority those of the connections inherit. */
static void on_connection(UNUSED void *context, struct MHD_Connection *connection, void **state,
			  enum MHD_ConnectionNotificationCode code)
{
	struct link *link = *state;

	if (code == MHD_CONNECTION_NOTIFY_STARTED) {
		setpriority(PRIO_PROCESS, 0, NICENESS);
		*state = link = NEW(struct link);
		link->socket =
			MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
				->connect_fd;
		link->session =
			MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)
				->tls_session;
		link->credentials = tls_equip(link->session);
		count_link(1);
		set_waiting(link, true);
	} else if (link) {
		set_waiting(link, false);
		count_link(-1);
		tls_release(link->credentials);
		VEC_FREE(&link->body);
		free(link);
		*state = NULL;
	}
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	const char *value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);

	return value ? value : "";
}

static mhd_result add_parameter(void *query, UNUSED enum MHD_ValueKind kind, const char *name,
				const char *text)
{
	json_array_append_new(query,
			      json_pack("[oo]", json_text(name), json_text(text ? text : "")));
	return MHD_YES;
}

static struct api_answer ask(struct http_bridge *bridge, struct MHD_Connection *connection,
			     struct link *link, const char *method, const char *path)
{
	json_auto_t *parameters = json_array();
	char address[NI_MAXHOST] = "";

	MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, parameters);
	getnameinfo(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
			    ->client_addr,
		    sizeof(struct sockaddr_storage), address, sizeof(address), NULL, 0,
		    NI_NUMERICHOST);

	SCRATCH char *query = allocated(json_dumps(parameters, JSON_COMPACT));
	SCRATCH char *names = tls_client_names(link->session);
	set_waiting(link, false);

	struct api_answer answer = http_bridge_api(
		bridge, &(struct api_request){ method, path, query,
					       header(connection, "Authorization"), names, address,
					       link->body.items ? (char *)link->body.items : "",
					       link->body.count });
	set_waiting(link, true);
	return answer;
}

static mhd_result send_answer(struct MHD_Connection *connection, struct link *link,
			      struct api_answer answer)
{
	VEC_FREE(&link->body);
	if (answer.delay)
		poll(&(struct pollfd){ link->socket }, 1, (int)(answer.delay / MILLISECONDS));
	return respond_text(connection, answer.code, "application/json", answer.body);
}

static struct api_answer too_large(void)
{
	return (struct api_answer){ HTTP_TOO_LARGE,
				    xasprintf("{\"error\":\"a body has at most %d MiB\"}",
					      API_MAX_BODY_BYTES >> 20) };
}

static mhd_result begin_request(struct http_bridge *bridge, struct MHD_Connection *connection,
				struct link *link)
{
	uint64_t length = strtoull(header(connection, "Content-Length"), NULL, 10);

	link->overflows = false;
	if (length <= SMALL_BODY_BYTES && !*header(connection, "Transfer-Encoding"))
		return MHD_YES;

	struct api_answer answer = ask(bridge, connection, link, "", "");
	if (answer.code != HTTP_OK)
		return send_answer(connection, link, answer);
	free(answer.body);
	return length > API_MAX_BODY_BYTES ? send_answer(connection, link, too_large()) : MHD_YES;
}

static mhd_result on_request(void *bridge, struct MHD_Connection *connection, const char *path,
			     const char *method, UNUSED const char *version, const char *body,
			     size_t *body_size, void **begun)
{
	struct link *link = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
				    ->socket_context;

	if (!*begun) {
		*begun = link;
		return begin_request(bridge, connection, link);
	}
	if (!*body_size)
		return send_answer(connection, link,
				   link->overflows ? too_large()
						   : ask(bridge, connection, link, method, path));
	link->overflows |= link->body.count + *body_size > API_MAX_BODY_BYTES;
	if (!link->overflows) {
		VEC_RESERVE(&link->body, link->body.count + *body_size);
		memcpy(link->body.items + link->body.count, body, *body_size);
		link->body.count += *body_size;
	}
	*body_size = 0;
	return MHD_YES;
}

/* The library wants a source of certificates, though each connection gets its own. */
static int no_certificate(void)
{
	return -1;
}

struct MHD_Daemon *api_server_start(struct daemon *daemon, struct http_bridge *bridge,
				    struct error *error)
{
	int listener = tls_prepare(daemon, error)
			       ? http_listen(&daemon->manager->policy->api.listener, error)
			       : -1;

	if (listener < 0)
		return NULL;

	struct MHD_Daemon *server = MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC |
			MHD_USE_TLS,
		0, NULL, NULL, on_request, bridge, MHD_OPTION_LISTEN_SOCKET, listener,
		MHD_OPTION_CONNECTION_LIMIT, API_MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
		IDLE_SECONDS, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEADER_BYTES,
		MHD_OPTION_NOTIFY_CONNECTION, on_connection, NULL, MHD_OPTION_HTTPS_CERT_CALLBACK,
		no_certificate, MHD_OPTION_HTTPS_PRIORITIES, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1",
		MHD_OPTION_END);
	if (!server)
		error_set(error, "libmicrohttpd did not start; it may lack TLS");
	return server;
}
