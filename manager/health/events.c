/* Keeps the manager's events in the history, and serves `ibfm events`. */
#include "manager/health/reports.h"
#include "manager/health/since.h"
#include "policy/pattern.h"
#include "report/describe.h"
#include "store/history.h"

enum { DEFAULT_LIMIT = 1000, FOLLOW_BACKLOG = 10, MAX_FOLLOWERS = 1024 };

enum { MOST_IN_ONE_PIECE = 10000 };

struct query {
	struct history_search search;
	struct events *events;
	struct command_call *call;
	const char *host, *kind; /* empty for any */
	bool follows;
	json_t *found; /* the pages so far, for a caller that takes them all at once */
	json_t *held;  /* while a follower's search runs: the events since it asked */
};

struct events {
	struct manager *manager;
	struct history *history;
	VEC(struct query *) followers; /* oldest first */
	bool stopped;
	void (*listen)(void *context, const json_t *event);
	void *context;
};

static bool names_host(const json_t *node, const char *pattern)
{
	return node && (pattern_matches(pattern, json_get_text(node, "name")) ||
			!strcasecmp(pattern, json_get_text(node, "description")) ||
			!strcasecmp(pattern, json_get_text(node, "guid")));
}

static bool wants(const struct history_search *search, const json_t *event)
{
	const struct query *query = CONTAINER_OF(search, struct query, search);

	return (!*query->kind || !strcmp(query->kind, json_get_text(event, "kind"))) &&
	       (!*query->host || names_host(json_object_get(event, "node"), query->host) ||
		names_host(json_object_get(event, "peer"), query->host));
}

static void end_follower(struct events *events, size_t index)
{
	struct query *query = events->followers.items[index];

	memmove(events->followers.items + index, events->followers.items + index + 1,
		(--events->followers.count - index) * sizeof(query));
	command_fail(query->call, COMMAND_MISUSED, "%s",
		     events->stopped ? "ibfmd is stopping" : "too many clients follow the events");
	free(query);
}

static void tell_followers(struct events *events, const json_t *event)
{
	for (size_t i = events->followers.count; i--;) {
		struct query *query = events->followers.items[i];

		if (!wants(&query->search, event))
			continue;
		if (query->held)
			json_array_append_new(query->held, json_deep_copy(event));
		else if (!query->call->stream(query->call, json_deep_copy(event)))
			end_follower(events, i);
	}
}

/* The plan has the operator's names for nodes; the live model has those that are gone. */
static json_t *node_json(const struct manager *manager, uint64_t guid)
{
	const struct fabric *fabric = manager->published ? manager->published->fabric : NULL;

	if (!guid)
		return NULL;
	if (!fabric || fabric_find_node(fabric, guid) == NO_INDEX)
		fabric = sm_fabric(manager->sm);
	if (fabric_find_node(fabric, guid) == NO_INDEX)
		return json_pack("{so}", "guid", json_guid(guid));

	const struct node *node = fabric_node(fabric, fabric_find_node(fabric, guid));
	json_t *reference = node_reference_json(fabric, node);

	json_object_set_new(reference, "type", json_string(node_type_name(node)));
	return reference;
}

static void on_event(void *context, const struct event *event)
{
	struct events *events = context;
	const struct manager *manager = events->manager;
	usec_t time = clock_wall(manager->clock);
	json_auto_t *object =
		json_pack("{so ss ss so so* so* so* so*}", "time", time_json(time), "severity",
			  log_level_name(event->level), "kind", event->kind, "text",
			  json_text(event->text), "node", node_json(manager, event->node_guid),
			  "port", event->port ? json_integer(event->port) : NULL, "peer",
			  node_json(manager, event->peer_guid), "user",
			  event->user ? json_text(event->user) : NULL);

	history_add(events->history, time, event->level >= LOG_LEVEL_WARNING && !event->user,
		    object);
	tell_followers(events, object);
	if (events->listen)
		events->listen(events->context, object);
}

/* An event that came while the search waited is both found and held, and is sent once. */
static void catch_up(struct query *query, json_t *found)
{
	const json_t *first_held = json_array_get(query->held, 0);

	FOR_EACH_JSON (event, found) {
		if (json_equal(event, first_held) ||
		    !query->call->stream(query->call, json_incref(event))) {
			query->search.next = 0;
			break;
		}
	}
	json_decref(found);
	if (found && query->search.next) {
		history_search(query->events->history, &query->search);
		return;
	}
	FOR_EACH_JSON (event, query->held)
		query->call->stream(query->call, json_incref(event));
	json_decref(query->held);
	query->held = NULL;
}

/* Those whose search still runs must live until it ends. */
static void end_followers_beyond(struct events *events, size_t kept)
{
	for (size_t i = 0; i < events->followers.count && events->followers.count > kept;)
		if (events->followers.items[i]->held)
			i++;
		else
			end_follower(events, i);
}

static void answer(struct query *query, json_t *found)
{
	struct page *page = query->call->page;

	json_array_extend(query->found, found);
	json_decref(found);
	if (found && query->search.next && !page) {
		history_search(query->events->history, &query->search);
		return;
	}
	if (page)
		*page = (struct page){ found ? query->search.next : 0, query->search.last };
	if (found) {
		bool may_be_cut = !page && json_array_size(query->found) == MOST_IN_ONE_PIECE;

		command_reply(query->call,
			      json_pack("{so so*}", "events", query->found, "may_have_earlier",
					may_be_cut ? json_true() : NULL));
	} else {
		command_fail(query->call, COMMAND_MISUSED, "ibfmd is stopping");
		json_decref(query->found);
	}
	free(query);
}

static void on_found(struct history_search *search, json_t *found)
{
	struct query *query = CONTAINER_OF(search, struct query, search);
	struct events *events = query->events;

	if (query->held) {
		catch_up(query, found);
		/* That a client has gone shows only when there is something to send it. */
		end_followers_beyond(events, events->stopped ? 0 : MAX_FOLLOWERS);
	} else {
		answer(query, found);
	}
}

static bool read_arguments(struct query *query, struct error *error)
{
	const json_t *arguments = query->call->arguments;
	json_int_t limit = json_get_integer(arguments, "limit");
	struct period period = { .until = NEVER };

	query->host = json_get_text(arguments, "host");
	query->kind = json_get_text(arguments, "kind");
	query->follows = json_get_flag(arguments, "follow") && query->call->stream;
	if (query->call->page && query->call->page->next) {
		query->search.next = query->call->page->next;
		query->search.last = query->call->page->last;
	} else if (!period_read(arguments, clock_wall(query->events->manager->clock), &period,
				error)) {
		return false;
	}
	query->search.since = period.since;
	query->search.until = period.until;
	query->search.wants = *query->host || *query->kind ? wants : NULL;
	query->search.limit = limit > 0	       ? (size_t)limit
			      : period.since   ? SIZE_MAX
			      : query->follows ? FOLLOW_BACKLOG
					       : DEFAULT_LIMIT;
	/* Such a caller gets its answer in one piece. */
	if (caller_is_remote(query->call->caller) && !query->call->page)
		query->search.limit = MIN(query->search.limit, MOST_IN_ONE_PIECE);
	if (query->follows && period.until != NEVER)
		return FAIL(error, "--follow has no end, so it takes no --until");
	return !*query->host || pattern_check(query->host, error);
}

void serve_events(void *state, struct command_call *call)
{
	struct events *events = state;
	struct query *query = NEW(struct query);
	struct error error;

	*query = (struct query){ { .done = on_found }, events, call };
	if (!read_arguments(query, &error)) {
		command_fail(call, COMMAND_MISUSED, "%s", error.text);
		free(query);
		return;
	}
	if (query->follows) {
		query->held = json_array();
		VEC_PUSH(&events->followers, query);
	} else {
		query->found = json_array();
	}
	history_search(events->history, &query->search);
}

void events_set_listener(struct manager *manager,
			 void (*listen)(void *context, const json_t *event), void *context)
{
	struct events *events = manager_feature_state(manager, &events_feature);

	events->listen = listen;
	events->context = context;
}

static void init(void *state, struct manager *manager)
{
	struct events *events = state;
	const char *directory = manager->options.state_dir;
	SCRATCH char *path = directory ? xasprintf("%s/events.db", directory) : NULL;

	events->history = history_open(path, manager->clock, manager->workers);
	manager->events = (struct event_sink){ on_event, events };
}

static void stop(void *state)
{
	struct events *events = state;

	events->stopped = true;
	events->listen = NULL;
	history_stop(events->history);
	end_followers_beyond(events, 0);
}

static void destroy(void *state)
{
	struct events *events = state;

	events->manager->events.listen = NULL;
	history_close(events->history);
	VEC_FREE(&events->followers);
}

static void add_status(void *state, json_t *status)
{
	const char *failure = history_failure(((struct events *)state)->history);

	if (failure)
		status_add_problem(status, LOG_LEVEL_WARNING, "history",
				   "the history of events: %s", failure);
}

const struct feature events_feature = { .size = sizeof(struct events),
					.init = init,
					.stop = stop,
					.destroy = destroy,
					.status = add_status };
