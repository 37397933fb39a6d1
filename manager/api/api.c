#include "manager/api/api.h"

#include "manager/api/tokens.h"
#include "manager/commands/dispatch.h"
#include "manager/mastership/relay.h"

#include <sys/queue.h>

/* How long a request waits for a master, or for a P_Key to be free. Some clients give up at 10 s.
 */
#define PATIENCE (7 * SECONDS)
#define FIRST_PAUSE (5 * MILLISECONDS)
#define LONGEST_PAUSE (500 * MILLISECONDS)

#define LOGIN_DELAY (500 * MILLISECONDS)
#define LONGEST_LOGIN_DELAY (5 * SECONDS)

enum { REQUESTS_A_SECOND = 5000, REQUESTS_AT_ONCE = 10000, CALLER_BUCKETS = 256 };

struct api {
	struct manager *manager;
	struct relay *relay;
	LIST_HEAD(, exchange) pausing;
	struct rate_limit requests[CALLER_BUCKETS]; /* by the hash of the caller's name */
	struct rate_limit failure_events;
	usec_t failures_end; /* when the failed logins so far would have been answered, in turn */
};

struct exchange {
	LIST_ENTRY(exchange) link;
	struct api *api;
	byte_vec packed;
	struct api_request request;
	bool is_relayed; /* to us */
	usec_t began;
	struct identity identity;
	struct api_call wanted;
	struct command_call call;
	struct job job;
	struct timer pause;
	json_t *result;
	struct api_answer answer;
	api_done_fn *done;
	void *context;
};

static usec_t now(const struct exchange *exchange)
{
	return clock_now(exchange->api->manager->clock);
}

static void finish(struct job *job)
{
	struct exchange *exchange = CONTAINER_OF(job, struct exchange, job);

	exchange->done(exchange->context, exchange->answer);
	api_call_free(&exchange->wanted);
	VEC_FREE(&exchange->packed);
	free(exchange);
}

static void write_body(struct job *job)
{
	struct exchange *exchange = CONTAINER_OF(job, struct exchange, job);
	const char *body = json_string_value(json_object_get(exchange->result, "body"));

	if (exchange->wanted.is_ufms && exchange->answer.code == HTTP_OK)
		exchange->answer.body = xstrdup(body ? body : "{}");
	else
		exchange->answer.body = allocated(
			json_dumps(exchange->result, JSON_COMPACT | JSON_REAL_PRECISION(15)));
	json_decref(exchange->result);
}

static void work(struct exchange *exchange, struct job job)
{
	struct manager *manager = exchange->api->manager;

	exchange->job = job;
	if (!manager->stopped) {
		workers_submit(manager->workers, &exchange->job);
		return;
	}
	job.run(&exchange->job);
	job.finish(&exchange->job);
}

/* Takes over the result. */
static void answer(struct exchange *exchange, enum http_code code, json_t *result)
{
	exchange->answer.code = code;
	exchange->result = result;
	work(exchange, (struct job){ write_body, finish });
}

PRINTF_LIKE(3, 4)
static void refuse(struct exchange *exchange, enum http_code code, const char *format, ...)
{
	struct error error;

	FORMAT_ARGUMENTS(error.text, format);
	answer(exchange, code, json_pack("{so}", "error", json_text(error.text)));
}

/* Returns false if it is too late for another try. */
static bool try_again(struct exchange *exchange)
{
	usec_t waited = now(exchange) - exchange->began;

	if (waited >= PATIENCE || exchange->api->manager->stopped)
		return false;
	LIST_INSERT_HEAD(&exchange->api->pausing, exchange, link);
	timer_start(&exchange->pause, MIN(MAX(waited / 2, FIRST_PAUSE), LONGEST_PAUSE));
	return true;
}

static bool may_be_repeated(const struct exchange *exchange)
{
	return exchange->wanted.is_ufms || !exchange->wanted.command->change;
}

static enum http_code code_of_refusal(const struct exchange *exchange, const json_t *result)
{
	const struct manager *manager = exchange->api->manager;
	const struct command *command = exchange->wanted.command;
	const char *refusal = json_get_text(result, "refusal");

	if (*refusal)
		return !strcmp(refusal, "forbidden") ? HTTP_FORBIDDEN
		       : !strcmp(refusal, "missing") ? HTTP_NOT_FOUND
						     : HTTP_CONFLICT;
	if (manager->stopped || !manager_allows(manager, command, true, &(struct error){ 0 }))
		return HTTP_UNAVAILABLE;
	if (command->change)
		return json_object_get(result, "change") ? HTTP_NOT_IN_TIME : HTTP_CONFLICT;
	/* A refusal that comes with a result, as a path that stops does, is an answer. */
	return json_object_size(result) > 1 ? HTTP_OK
	       : exchange->wanted.is_ufms   ? HTTP_UNAVAILABLE
					    : HTTP_NOT_FOUND;
}

static void on_result(struct command_call *call, enum command_status status, json_t *result)
{
	struct exchange *exchange = CONTAINER_OF(call, struct exchange, call);
	enum http_code code = status == COMMAND_OK	  ? HTTP_OK
			      : status == COMMAND_MISUSED ? HTTP_BAD_REQUEST
							  : code_of_refusal(exchange, result);
	bool may_pass = !strcmp(json_get_text(result, "refusal"), "busy") ||
			(code == HTTP_UNAVAILABLE && may_be_repeated(exchange) &&
			 !exchange->is_relayed && relay_has_master(exchange->api->relay));

	if (may_pass && try_again(exchange))
		json_decref(result);
	else
		answer(exchange, code, result);
}

/* Between managers, an answer is its body and then its code. */
static void on_relayed(void *context, byte_vec bytes, bool delivered)
{
	struct exchange *exchange = context;
	enum http_code code = bytes.count > 2 ? get_be16(bytes.items + bytes.count - 2) : 0;

	if ((!code || code == HTTP_UNAVAILABLE) && (!delivered || may_be_repeated(exchange)) &&
	    try_again(exchange)) {
		VEC_FREE(&bytes);
	} else if (code < HTTP_OK || code > HTTP_NOT_IN_TIME) {
		VEC_FREE(&bytes);
		refuse(exchange, HTTP_UNAVAILABLE, "the master does not answer, and %s",
		       delivered ? "may or may not have carried this out" : "has not got this");
	} else {
		bytes.items[bytes.count - 2] = '\0';
		exchange->answer = (struct api_answer){ code, (char *)bytes.items };
		finish(&exchange->job);
	}
}

/* Whether an election or a first plan is all that is missing. */
static bool master_is_coming(const struct manager *manager)
{
	const struct peer *master = election_master(mastership_election(manager));

	if (manager->role == ROLE_MASTER)
		return !manager->plan && !manager_obstacle(manager, 0);
	return manager->role != ROLE_OBSERVER &&
	       (!master || master->info.is_ibfm || !peer_answers(master));
}

static void route(struct exchange *exchange)
{
	struct manager *manager = exchange->api->manager;
	const struct command *command = exchange->wanted.command;
	bool may_relay = !exchange->is_relayed && !manager->stopped;

	if (may_relay && relay_has_master(exchange->api->relay)) {
		relay_call(exchange->api->relay, &exchange->packed, on_relayed, exchange);
		return;
	}
	if ((may_relay || manager->role == ROLE_MASTER) && command->needs > NEEDS_NOTHING &&
	    master_is_coming(manager) && try_again(exchange))
		return;
	exchange->call = (struct command_call){ exchange->wanted.arguments, exchange->identity.name,
						on_result, .caller = exchange->identity.role };
	if (manager->stopped)
		refuse(exchange, HTTP_UNAVAILABLE, "ibfmd is stopping");
	else
		manager_command(manager, command->name, &exchange->call);
}

static void end_pause(void *context)
{
	struct exchange *exchange = context;

	LIST_REMOVE(exchange, link);
	timer_stop(&exchange->pause);
	route(exchange);
}

static void translate(struct job *job)
{
	struct exchange *exchange = CONTAINER_OF(job, struct exchange, job);

	exchange->wanted =
		api_translate(&exchange->request, exchange->api->manager->options.commands);
}

static void translated(struct job *job)
{
	struct exchange *exchange = CONTAINER_OF(job, struct exchange, job);
	struct api_call *wanted = &exchange->wanted;
	json_t *ready = wanted->answer;

	wanted->answer = NULL;
	if (!wanted->command)
		answer(exchange, wanted->code, ready);
	else if (!command_admits(wanted->command, exchange->identity.role))
		refuse(exchange, HTTP_FORBIDDEN, "%s has the role `%s`, which may not do this",
		       exchange->identity.name, role_name(exchange->identity.role));
	else
		route(exchange);
}

/* Each failure waits behind the earlier ones. Good credentials never do, so nobody is locked out.
 */
static void refuse_stranger(struct exchange *exchange)
{
	struct api *api = exchange->api;
	const struct api_request *request = &exchange->request;

	if (!*request->authorization && !*request->certificate) {
		refuse(exchange, HTTP_UNAUTHORIZED,
		       "this needs credentials; `ibfm api tokens create` makes some");
		return;
	}
	api->failures_end = MIN(MAX(api->failures_end, now(exchange)) + LOGIN_DELAY,
				now(exchange) + LONGEST_LOGIN_DELAY);
	exchange->answer.delay = api->failures_end - now(exchange);
	if (rate_limit_allows(&api->failure_events, now(exchange), 60 * SECONDS, 10))
		event_emit(&api->manager->events,
			   (struct event){ LOG_LEVEL_WARNING, "login-failed" },
			   "a client at %.64s has come to the API with wrong credentials",
			   request->address);
	refuse(exchange, HTTP_UNAUTHORIZED, "the credentials are wrong, or have been revoked");
}

static void begin(struct api *api, struct exchange given)
{
	struct exchange *exchange = xmemdup(&given, sizeof(given));
	struct manager *manager = api->manager;
	const char *name = exchange->identity.name;

	exchange->api = api;
	exchange->began = now(exchange);
	timer_init(&exchange->pause, manager->clock, end_pause, exchange);
	if (!api_request_unpack(&exchange->packed, &exchange->request)) {
		refuse(exchange, HTTP_BAD_REQUEST, "the request is damaged");
		return;
	}
	/* A token speaks for itself. Of a certificate there is only the standby's word. */
	if (exchange->is_relayed && key_is_well_known(manager->policy->keys.sm_key.value))
		exchange->request.certificate = "";
	if (!api_identify(manager, &exchange->request, &exchange->identity))
		refuse_stranger(exchange);
	else if (!rate_limit_allows(&api->requests[hash_bytes(name, strlen(name)) % CALLER_BUCKETS],
				    now(exchange), SECONDS / REQUESTS_A_SECOND, REQUESTS_AT_ONCE))
		refuse(exchange, HTTP_TOO_MANY, "a client may send %d requests a second",
		       REQUESTS_A_SECOND);
	else if (!*exchange->request.method)
		answer(exchange, HTTP_OK, json_object());
	else
		work(exchange, (struct job){ translate, translated });
}

void api_serve(struct manager *manager, byte_vec request, api_done_fn *done, void *context)
{
	begin(manager_feature_state(manager, &api_feature),
	      (struct exchange){ .packed = request, .done = done, .context = context });
}

static void answer_guest(void *guest, struct api_answer given)
{
	size_t length = strlen(given.body) + 2;
	byte_vec bytes = { allocated(realloc(given.body, length)), length, length };

	put_be16(bytes.items + length - 2, given.code);
	relay_answer(guest, bytes);
}

static void serve_guest(void *api, struct relay_guest *guest, byte_vec request)
{
	begin(api, (struct exchange){ .packed = request,
				      .is_relayed = true,
				      .done = answer_guest,
				      .context = guest });
}

static void init(void *state, struct manager *manager)
{
	((struct api *)state)->relay = relay_create(manager, serve_guest, state);
}

static void stop(void *state)
{
	struct api *api = state;

	relay_stop(api->relay);
	for (struct exchange *exchange = LIST_FIRST(&api->pausing), *next; exchange;
	     exchange = next) {
		next = LIST_NEXT(exchange, link);
		end_pause(exchange);
	}
}

static void destroy(void *state)
{
	relay_destroy(((struct api *)state)->relay);
}

const struct feature api_feature = {
	.size = sizeof(struct api), .init = init, .stop = stop, .destroy = destroy
};
