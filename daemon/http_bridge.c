#include "daemon/http_bridge.h"

#include "manager/commands/dispatch.h"
#include "manager/health/health.h"

#include <sys/queue.h>

/* Held by its thread and, once taken up, by the loop. Whichever lets go last frees it. */
struct question {
	TAILQ_ENTRY(question) link;
	struct http_bridge *bridge; /* NULL once its thread has given up */
	const char *command;	    /* NULL for metrics and for the API */
	byte_vec request;	    /* to the API */
	struct api_answer answer;
	bool with_ports;
	struct command_call call;
	struct page page;
	enum { WAITING, RUNNING, ANSWERED } state;
	enum command_status status;
	json_t *result;
	struct metrics *metrics;
};

struct http_bridge {
	struct daemon *daemon;
	ev_async wake;
	pthread_cond_t changed;
	TAILQ_HEAD(, question) waiting;
	unsigned running, at_once;
	bool closed;
};

/* One for all bridges, since a question can outlive its own. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void free_question(struct question *question)
{
	json_decref((json_t *)question->call.arguments);
	json_decref(question->result);
	if (question->metrics)
		metrics_destroy(question->metrics);
	VEC_FREE(&question->request);
	free(question->answer.body);
	free(question);
}

static void on_answer(struct command_call *call, enum command_status status, json_t *result)
{
	struct question *question = CONTAINER_OF(call, struct question, call);

	pthread_mutex_lock(&lock);

	struct http_bridge *bridge = question->bridge;
	question->state = ANSWERED;
	question->status = status;
	question->result = result;
	if (bridge) {
		bridge->running--;
		pthread_cond_broadcast(&bridge->changed);
		ev_async_send(bridge->daemon->loop.ev, &bridge->wake);
	} else {
		free_question(question);
	}
	pthread_mutex_unlock(&lock);
}

static void on_api_answer(void *context, struct api_answer answer)
{
	struct question *question = context;

	question->answer = answer;
	on_answer(&question->call, COMMAND_OK, NULL);
}

static struct metrics *gather_metrics(struct manager *manager, bool with_ports)
{
	static const unsigned none[TROUBLES];
	const struct assessment *assessment = health_assessment(manager);

	return metrics_create(manager_status(manager), assessment ? assessment->counts : none,
			      with_ports ? health_survey(manager) : NULL);
}

/* The status is answered at once, so that monitoring never waits behind long reports. */
static struct question *next_question(const struct http_bridge *bridge)
{
	struct question *question;

	TAILQ_FOREACH (question, &bridge->waiting, link)
		if (bridge->running < bridge->at_once ||
		    (question->command && !strcmp(question->command, "status")))
			break;
	return question;
}

/* One question in each turn of the loop, so that MADs are served in between. */
static void on_wake(UNUSED struct ev_loop *ev, ev_async *watcher, UNUSED int events)
{
	struct http_bridge *bridge = CONTAINER_OF(watcher, struct http_bridge, wake);
	struct manager *manager = bridge->daemon->manager;

	pthread_mutex_lock(&lock);

	struct question *question = next_question(bridge);
	if (question) {
		TAILQ_REMOVE(&bridge->waiting, question, link);
		question->state = RUNNING;
		bridge->running++;
		ev_async_send(bridge->daemon->loop.ev, &bridge->wake);
	}
	pthread_mutex_unlock(&lock);
	if (question && question->command) {
		manager_command(manager, question->command, &question->call);
	} else if (question && question->request.count) {
		byte_vec request = question->request;

		question->request = (byte_vec){ 0 };
		api_serve(manager, request, on_api_answer, question);
	} else if (question) {
		question->metrics = gather_metrics(manager, question->with_ports);
		on_answer(&question->call, COMMAND_OK, NULL);
	}
}

/* Returns whether it was answered. If not, the question is no longer the caller's. */
static bool ask(struct http_bridge *bridge, struct question *question)
{
	pthread_mutex_lock(&lock);
	question->bridge = bridge;
	TAILQ_INSERT_TAIL(&bridge->waiting, question, link);
	if (!bridge->closed)
		ev_async_send(bridge->daemon->loop.ev, &bridge->wake);
	while (question->state != ANSWERED && !bridge->closed)
		pthread_cond_wait(&bridge->changed, &lock);

	bool answered = question->state == ANSWERED;
	question->bridge = NULL;
	if (question->state == WAITING) {
		TAILQ_REMOVE(&bridge->waiting, question, link);
		free_question(question);
	}
	pthread_mutex_unlock(&lock);
	return answered;
}

json_t *http_bridge_command(struct http_bridge *bridge, const char *command, json_t *arguments,
			    struct page *page, enum command_status *status)
{
	struct question *question = NEW(struct question);

	question->command = command;
	question->call = (struct command_call){ arguments, "http", on_answer,
						.caller = CALLER_ANYBODY, .page = &question->page };
	question->page = *page;
	if (!ask(bridge, question))
		return NULL;

	json_t *result = json_incref(question->result);
	*status = question->status;
	*page = question->page;
	free_question(question);
	return result;
}

struct metrics *http_bridge_metrics(struct http_bridge *bridge, bool with_ports)
{
	struct question *question = NEW(struct question);

	question->with_ports = with_ports;
	if (!ask(bridge, question))
		return NULL;

	struct metrics *metrics = question->metrics;
	question->metrics = NULL;
	free_question(question);
	return metrics;
}

struct api_answer http_bridge_api(struct http_bridge *bridge, const struct api_request *request)
{
	struct question *question = NEW(struct question);

	question->request = api_request_pack(request);
	if (!ask(bridge, question))
		return (struct api_answer){ HTTP_UNAVAILABLE,
					    xstrdup("{\"error\":\"the server is stopping\"}") };

	struct api_answer answer = question->answer;
	question->answer.body = NULL;
	free_question(question);
	return answer;
}

struct http_bridge *http_bridge_open(struct daemon *daemon, unsigned at_once)
{
	struct http_bridge *bridge = NEW(struct http_bridge);

	bridge->daemon = daemon;
	bridge->at_once = at_once;
	pthread_cond_init(&bridge->changed, NULL);
	TAILQ_INIT(&bridge->waiting);
	ev_async_init(&bridge->wake, on_wake);
	ev_async_start(daemon->loop.ev, &bridge->wake);
	return bridge;
}

void http_bridge_close(struct http_bridge *bridge)
{
	pthread_mutex_lock(&lock);
	bridge->closed = true;
	ev_async_stop(bridge->daemon->loop.ev, &bridge->wake);
	pthread_cond_broadcast(&bridge->changed);
	pthread_mutex_unlock(&lock);
}

void http_bridge_destroy(struct http_bridge *bridge)
{
	pthread_cond_destroy(&bridge->changed);
	free(bridge);
}
