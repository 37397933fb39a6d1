/* A second control socket, for the scheduler's user, which takes the commands for jobs and no
 * other. The daemon may not give a file away, so it goes by who connects. */
#include "control/socket.h"
#include "daemon/control_server.h"
#include "daemon/daemon.h"
#include "manager/commands/dispatch.h"
#include "manager/core/feature.h"

#include <pwd.h>

#define RETRY_PERIOD (60 * SECONDS)

struct jobs_socket {
	struct manager *manager;
	struct daemon *daemon;
	index_vec users;
	struct error failure;
	struct timer retry;

	/* Looking a user up can mean asking a directory server, so a worker does. */
	struct job lookup;
	struct policy *looked_up; /* NULL unless it is at work */
	index_vec found;
	const char *unknown;
};

static bool admits(void *context, uid_t user)
{
	const struct jobs_socket *jobs = context;

	VEC_FOREACH (each, &jobs->users)
		if (*each == user)
			return true;
	return false;
}

static void dispatch(void *context, const char *command, struct command_call *call)
{
	call->caller = CALLER_SCHEDULER;
	manager_command(((struct jobs_socket *)context)->manager, command, call);
}

static void look_up(struct job *job)
{
	struct jobs_socket *jobs = CONTAINER_OF(job, struct jobs_socket, lookup);
	struct passwd entry, *found;
	char buffer[4096];

	jobs->found.count = 0;
	jobs->unknown = NULL;
	VEC_FOREACH (name, &jobs->looked_up->jobs.users)
		if (!getpwnam_r(*name, &entry, buffer, sizeof(buffer), &found) && found)
			VEC_PUSH(&jobs->found, found->pw_uid);
		else
			jobs->unknown = *name;
}

static void admit_found(struct jobs_socket *jobs)
{
	struct daemon *daemon = jobs->daemon;
	SCRATCH char *path = xasprintf("%s" JOBS_SOCKET_SUFFIX, daemon->home.socket);

	jobs->failure.text[0] = '\0';
	VEC_FOREACH (user, &jobs->found)
		VEC_PUSH(&jobs->users, *user);
	if (jobs->unknown)
		error_set(&jobs->failure, "jobs.users: this host knows no user \"%.80s\"",
			  jobs->unknown);
	if (jobs->users.count && !daemon->for_jobs)
		daemon->for_jobs = control_server_open(path, &daemon->loop, dispatch, admits, jobs,
						       &jobs->failure);
	if (jobs->failure.text[0])
		timer_start(&jobs->retry, RETRY_PERIOD);
}

static void refresh(void *state);

static void take_users(struct job *job)
{
	struct jobs_socket *jobs = CONTAINER_OF(job, struct jobs_socket, lookup);
	bool is_current = jobs->looked_up == jobs->manager->policy;

	jobs->users.count = 0;
	if (is_current && !jobs->manager->stopped)
		admit_found(jobs);
	policy_release(jobs->looked_up);
	jobs->looked_up = NULL;
	if (!is_current)
		refresh(jobs);
}

static void refresh(void *state)
{
	struct jobs_socket *jobs = state;

	if (jobs->looked_up || jobs->manager->stopped)
		return;
	jobs->looked_up = policy_retain(jobs->manager->policy);
	jobs->lookup = (struct job){ look_up, take_users };
	workers_submit(jobs->manager->workers, &jobs->lookup);
}

static void policy_changed(void *state, UNUSED const struct policy *before)
{
	refresh(state);
}

static void add_status(void *state, json_t *status)
{
	const struct jobs_socket *jobs = state;

	if (jobs->failure.text[0])
		status_add_problem(status, LOG_LEVEL_WARNING, "jobs-socket", "%s",
				   jobs->failure.text);
}

static void stop(void *state)
{
	struct jobs_socket *jobs = state;

	timer_stop(&jobs->retry);
	if (jobs->daemon->for_jobs)
		control_server_stop(jobs->daemon->for_jobs);
}

static void destroy(void *state)
{
	struct jobs_socket *jobs = state;

	VEC_FREE(&jobs->users);
	VEC_FREE(&jobs->found);
}

void daemon_attach_jobs_socket(struct daemon *daemon)
{
	static const struct feature feature = { .size = sizeof(struct jobs_socket),
						.stop = stop,
						.destroy = destroy,
						.policy_changed = policy_changed,
						.status = add_status };
	struct jobs_socket *jobs = manager_add_feature(daemon->manager, &feature);

	jobs->daemon = daemon;
	timer_init(&jobs->retry, daemon->manager->clock, refresh, jobs);
	refresh(jobs);
}
