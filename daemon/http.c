/* Keeps the HTTP server as the policy has it. A port that is taken does not stop the manager: it is
 * reported, and tried again. */
#include "daemon/http_server.h"

#define RETRY_TIME (10 * SECONDS)

struct http {
	struct manager *manager;
	struct daemon *daemon;
	struct http_bridge *bridge; /* with `server` */
	struct MHD_Daemon *server;
	struct job retiring;
	bool is_retiring, stopped;
	struct timer retry;
	struct error failure; /* empty if there is none */
};

static void start(void *context)
{
	struct http *http = context;
	const struct http_policy *policy = &http->manager->policy->http;
	bool had_failed = http->failure.text[0];

	http->failure.text[0] = '\0';
	if (!policy->port || http->stopped || http->server)
		return;
	http->bridge = http_bridge_open(http->daemon);
	http->server = http_server_start(policy, http->bridge, &http->failure);
	if (http->server) {
		log_info("serving HTTP on %s port %u", policy->address, policy->port);
		return;
	}
	http_bridge_close(http->bridge);
	http_bridge_destroy(http->bridge);
	error_set(&http->failure, "cannot serve HTTP on %s port %u: %s", policy->address,
		  policy->port, http->failure.text);
	if (!had_failed)
		log_warning("%s", http->failure.text);
	timer_start(&http->retry, RETRY_TIME);
}

static void wait_for_threads(struct job *job)
{
	http_server_stop(CONTAINER_OF(job, struct http, retiring)->server);
}

static void on_retired(struct job *job)
{
	struct http *http = CONTAINER_OF(job, struct http, retiring);

	http_bridge_destroy(http->bridge);
	http->server = NULL;
	http->is_retiring = false;
	start(http);
}

static void restart(struct http *http)
{
	timer_stop(&http->retry);
	if (!http->server) {
		start(http);
	} else if (!http->is_retiring) {
		http->is_retiring = true;
		http->retiring = (struct job){ wait_for_threads, on_retired };
		http_bridge_close(http->bridge);
		workers_submit(http->manager->workers, &http->retiring);
	}
}

static void policy_changed(void *state, const struct policy *before)
{
	struct http *http = state;
	const struct http_policy *policy = &http->manager->policy->http;

	if (policy->port != before->http.port || strcmp(policy->address, before->http.address) != 0)
		restart(http);
}

static void add_status(void *state, json_t *status)
{
	const struct http *http = state;

	if (http->failure.text[0])
		status_add_problem(status, LOG_LEVEL_WARNING, "http", "%s", http->failure.text);
}

static void init(void *state, struct manager *manager)
{
	struct http *http = state;

	timer_init(&http->retry, manager->clock, start, http);
}

static void stop(void *state)
{
	struct http *http = state;

	http->stopped = true;
	restart(http);
}

void daemon_attach_http(struct daemon *daemon)
{
	static const struct feature feature = { .size = sizeof(struct http),
						.init = init,
						.stop = stop,
						.policy_changed = policy_changed,
						.status = add_status };
	struct http *http = manager_add_feature(daemon->manager, &feature);

	http->daemon = daemon;
	start(http);
}
