/* Keeps each server as the policy has it. A port that is taken does not stop the manager: it is
 * reported, and tried again. */
#include "daemon/http_server.h"

#define RETRY_TIME (10 * SECONDS)

struct server_kind {
	const char *title, *problem;
	size_t policy; /* the offset of its struct http_policy */
	unsigned questions_at_once;
	server_start_fn *start;
};

struct http {
	struct manager *manager;
	const struct server_kind *kind;
	struct daemon *daemon;
	struct http_bridge *bridge; /* with `server` */
	struct MHD_Daemon *server;
	struct job retiring;
	bool is_retiring, stopped;
	struct timer retry;
	struct error failure; /* empty if there is none */
};

static const struct http_policy *policy_of(const struct http *http, const struct policy *policy)
{
	return (const void *)((const char *)policy + http->kind->policy);
}

static void start(void *context)
{
	struct http *http = context;
	const struct http_policy *policy = policy_of(http, http->manager->policy);
	bool had_failed = http->failure.text[0];

	http->failure.text[0] = '\0';
	if (!policy->port || http->stopped || http->server)
		return;
	http->bridge = http_bridge_open(http->daemon, http->kind->questions_at_once);
	http->server = http->kind->start(http->daemon, http->bridge, &http->failure);
	if (http->server) {
		log_info("serving %s on %s port %u", http->kind->title, policy->address,
			 policy->port);
		return;
	}
	http_bridge_close(http->bridge);
	http_bridge_destroy(http->bridge);
	error_set(&http->failure, "cannot serve %s on %s port %u: %s", http->kind->title,
		  policy->address, policy->port, http->failure.text);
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
	const struct http_policy *policy = policy_of(http, http->manager->policy);

	if (!http->server || policy->port != policy_of(http, before)->port ||
	    strcmp(policy->address, policy_of(http, before)->address) != 0)
		restart(http);
}

static void add_status(void *state, json_t *status)
{
	const struct http *http = state;

	if (http->failure.text[0])
		status_add_problem(status, LOG_LEVEL_WARNING, http->kind->problem, "%s",
				   http->failure.text);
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
	static const struct server_kind kinds[] = {
		{ "HTTP", "http", offsetof(struct policy, http), 2, http_server_start },
		{ "the API", "api", offsetof(struct policy, api.listener), API_MAX_CONNECTIONS,
		  api_server_start },
	};

	daemon_attach_tls(daemon);
	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
		struct http *http = manager_add_feature(daemon->manager, &feature);

		http->kind = &kinds[i];
		http->daemon = daemon;
		start(http);
	}
}
