/* Runs the operator's program for events: one run at a time, in order, at a limited rate. An event
 * reaches it as environment variables, so no shell ever sees a node's description as code. */
#include "base/rate_limit.h"
#include "daemon/daemon.h"
#include "manager/health/reports.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_WAITING = 1000 };

#define MINUTE (60 * SECONDS)

struct hooks {
	struct manager *manager;
	struct ev_loop *ev;
	json_t *waiting; /* events, oldest first */
	struct rate_limit starts, complaints;
	struct timer next, overdue;
	ev_child child;
};

typedef VEC(char *) environment;

static const struct hook_policy *policy_of(const struct hooks *hooks)
{
	return &hooks->manager->policy->health.hook;
}

static bool may_complain(struct hooks *hooks)
{
	return rate_limit_allows(&hooks->complaints, clock_now(hooks->manager->clock), MINUTE, 5);
}

static void add_variable(environment *variables, struct arena *arena, const char *name,
			 const char *value)
{
	VEC_PUSH(variables, arena_printf(arena, "IBFM_%s=%s", name, value));
}

static environment environment_for(const json_t *event, struct arena *arena)
{
	static const char *const own[][2] = {
		{ "EVENT", "kind" }, { "SEVERITY", "severity" }, { "TIME", "time" },
		{ "TEXT", "text" },  { "USER", "user" },
	};
	static const char *const ends[][2] = { { "NODE", "node" }, { "PEER", "peer" } };
	json_int_t port = json_get_integer(event, "port");
	const char *host = "";
	environment variables = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(own); i++)
		add_variable(&variables, arena, own[i][0], json_get_text(event, own[i][1]));
	for (size_t i = ARRAY_LENGTH(ends); i--;) {
		const json_t *node = json_object_get(event, ends[i][1]);

		add_variable(&variables, arena, ends[i][0], json_get_text(node, "name"));
		add_variable(&variables, arena, arena_printf(arena, "%s_GUID", ends[i][0]),
			     json_get_text(node, "guid"));
		if (!strcmp(json_get_text(node, "type"), "host"))
			host = json_get_text(node, "name");
	}
	add_variable(&variables, arena, "HOST", host);
	add_variable(&variables, arena, "PORT", port ? arena_printf(arena, "%d", (int)port) : "");
	/* The daemon's own settings, such as systemd's socket, are not the hook's business. */
	VEC_PUSH(&variables,
		 arena_printf(arena, "PATH=%s", getenv("PATH") ? getenv("PATH") : "/usr/bin:/bin"));
	VEC_PUSH(&variables, NULL);
	return variables;
}

/* In a process group of its own, so that a timeout ends its children too. Returns an errno. */
static int spawn(const char *command, char *const *variables, pid_t *pid)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t none, all;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
#if __GLIBC_PREREQ(2, 34)
	/* libibumad does not open its devices with O_CLOEXEC. */
	posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
#endif

	int failure = posix_spawn(pid, command, &files, &attributes,
				  (char *[]){ (char *)command, NULL }, variables);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return failure;
}

static void run_first(struct hooks *hooks)
{
	const struct hook_policy *policy = policy_of(hooks);
	SCRATCH_ARENA(arena);
	environment variables = environment_for(json_array_get(hooks->waiting, 0), &arena);
	pid_t pid;
	int failure = spawn(policy->command, variables.items, &pid);

	VEC_FREE(&variables);
	json_array_remove(hooks->waiting, 0);
	if (failure) {
		if (may_complain(hooks))
			log_warning("cannot run the hook %s: %s", policy->command,
				    strerror(failure));
		timer_start(&hooks->next, 0);
		return;
	}
	ev_child_set(&hooks->child, pid, 0);
	ev_child_start(hooks->ev, &hooks->child);
	timer_start(&hooks->overdue, policy->timeout);
}

static void on_next(void *context)
{
	struct hooks *hooks = context;
	const struct hook_policy *policy = policy_of(hooks);
	usec_t interval = MINUTE / policy->per_minute;

	if (!policy->command) {
		json_array_clear(hooks->waiting);
		return;
	}
	if (ev_is_active(&hooks->child) || !json_array_size(hooks->waiting))
		return;
	/* Ten seconds' worth may start at once. */
	if (rate_limit_allows(&hooks->starts, clock_now(hooks->manager->clock), interval,
			      howmany(policy->per_minute, 6)))
		run_first(hooks);
	else
		timer_start(&hooks->next, interval);
}

static void on_overdue(void *context)
{
	struct hooks *hooks = context;

	kill(-hooks->child.pid, SIGKILL);
}

static void on_exit_of_child(struct ev_loop *ev, ev_child *child, UNUSED int events)
{
	struct hooks *hooks = CONTAINER_OF(child, struct hooks, child);
	bool killed = !timer_running(&hooks->overdue);

	ev_child_stop(ev, child);
	timer_stop(&hooks->overdue);
	timer_start(&hooks->next, 0);
	if (!child->rstatus || !may_complain(hooks))
		return;
	if (killed)
		log_warning("the hook took too long, and was killed");
	else
		log_warning("the hook failed with %s %d",
			    WIFEXITED(child->rstatus) ? "status" : "signal",
			    WIFEXITED(child->rstatus) ? WEXITSTATUS(child->rstatus)
						      : WTERMSIG(child->rstatus));
}

static bool is_wanted(const struct hook_policy *policy, const json_t *event)
{
	VEC_FOREACH (kind, &policy->events)
		if (!strcmp(*kind, json_get_text(event, "kind")))
			return true;
	return !policy->events.count && strcmp(json_get_text(event, "severity"), "info") != 0;
}

/* A standby sees what its master sees, and should not act on it a second time. */
static void on_event(void *context, const json_t *event)
{
	struct hooks *hooks = context;
	const char *kind = json_get_text(event, "kind");
	bool is_of_fabric = !fnmatch("link-*", kind, 0) || !fnmatch("node-*", kind, 0);

	if (!policy_of(hooks)->command || !is_wanted(policy_of(hooks), event) ||
	    (is_of_fabric && hooks->manager->role == ROLE_STANDBY))
		return;
	if (json_array_size(hooks->waiting) < MAX_WAITING)
		json_array_append_new(hooks->waiting, json_deep_copy(event));
	else if (may_complain(hooks))
		log_warning("%d events wait for the hook, so it misses newer ones", MAX_WAITING);
	if (!timer_running(&hooks->next))
		timer_start(&hooks->next, 0);
}

static void init(void *state, struct manager *manager)
{
	struct hooks *hooks = state;

	hooks->waiting = json_array();
	timer_init(&hooks->next, manager->clock, on_next, hooks);
	timer_init(&hooks->overdue, manager->clock, on_overdue, hooks);
	ev_init(&hooks->child, on_exit_of_child);
	events_set_listener(manager, on_event, hooks);
}

/* One that is running is left to finish. */
static void stop(void *state)
{
	struct hooks *hooks = state;

	timer_stop(&hooks->next);
	timer_stop(&hooks->overdue);
	ev_child_stop(hooks->ev, &hooks->child);
}

static void destroy(void *state)
{
	json_decref(((struct hooks *)state)->waiting);
}

void daemon_attach_hooks(struct daemon *daemon)
{
	static const struct feature feature = {
		.size = sizeof(struct hooks), .init = init, .stop = stop, .destroy = destroy
	};
	struct hooks *hooks = manager_add_feature(daemon->manager, &feature);

	hooks->ev = daemon->loop.ev;
}
