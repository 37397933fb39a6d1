#include "daemon/daemon.h"

#include "commands/commands.h"
#include "conf/conf.h"
#include "daemon/control_server.h"
#include "mad/umad/transport.h"
#include "manager/commands/dispatch.h"
#include "manager/features.h"
#include "manager/health/past.h"
#include "manager/health/reports.h"
#include "store/store.h"

#include <signal.h>
#include <sys/random.h>
#include <sys/time.h>
#include <unistd.h>

#define STOPPING_TIME_MAX (1500 * MILLISECONDS)

static volatile sig_atomic_t status_when_overdue;

void daemon_quit(struct daemon *daemon, int exit_status)
{
	daemon->exit_status = exit_status;
	ev_break(daemon->loop.ev, EVBREAK_ALL);
}

static void on_stop_signal(UNUSED struct ev_loop *ev, ev_signal *watcher, UNUSED int events)
{
	log_info("stopping; the fabric keeps running as it is");
	daemon_quit(watcher->data, DAEMON_OK);
}

static void on_hang_up(UNUSED struct ev_loop *ev, ev_signal *watcher, UNUSED int events)
{
	struct daemon *daemon = watcher->data;

	manager_order(daemon->manager, "reload", json_object(), "SIGHUP",
		      "the reload on SIGHUP failed");
}

static void watch_signal(struct daemon *daemon, ev_signal *watcher, int number,
			 void (*handle)(struct ev_loop *, ev_signal *, int))
{
	ev_signal_init(watcher, handle, number);
	watcher->data = daemon;
	ev_signal_start(daemon->loop.ev, watcher);
}

static void on_mads(UNUSED struct ev_loop *ev, ev_io *watcher, UNUSED int events)
{
	local_transport_receive(CONTAINER_OF(watcher, struct daemon, mads)->transport);
}

static void dispatch(void *context, const char *command, struct command_call *call)
{
	struct daemon *daemon = context;

	manager_command(daemon->manager, command, call);
}

static bool open_resources(struct daemon *daemon, struct error *error)
{
	struct loop *loop = &daemon->loop;

	if (!daemon_home_find(&daemon->home, &daemon->options, error))
		return false;
	daemon->transport = local_transport_open(&daemon->home.port, &loop->clock, error);
	if (!daemon->transport)
		return false;
	daemon->store = store_open(daemon->home.state_dir, daemon->records, &loop->clock,
				   &loop->pool.workers, error);
	if (!daemon->store)
		return false;
	daemon->control =
		control_server_open(daemon->home.socket, loop, dispatch, NULL, daemon, error);
	return daemon->control;
}

static bool create_manager(struct daemon *daemon, struct policy *policy, struct error *error)
{
	struct manager_options options = { .transport = daemon->transport,
					   .clock = &daemon->loop.clock,
					   .workers = &daemon->loop.pool.workers,
					   .records = daemon->records,
					   .policy = policy,
					   .config_path = daemon->home.config,
					   .preferred_config_path = daemon->home.port_config,
					   .state_dir = daemon->home.state_dir,
					   .engine = daemon->options.engine,
					   .priority = daemon->options.priority,
					   .observe = daemon->options.observe,
					   .features = manager_features,
					   .commands = all_commands };

	if (getrandom(&options.seed, sizeof(options.seed), GRND_NONBLOCK) < 0)
		options.seed = clock_wall(options.clock); /* early in boot */
	daemon->manager = manager_create(&options, error);
	if (!daemon->manager || !daemon_attach_capture(daemon, error))
		return false;
	daemon_attach_basics(daemon);
	manager_add_feature(daemon->manager, &other_ports_feature);
	manager_add_feature(daemon->manager, &trace_feature);
	manager_add_feature(daemon->manager, &events_feature);
	manager_add_feature(daemon->manager, &past_feature);
	daemon_attach_hooks(daemon);
	daemon_attach_http(daemon);
	daemon_attach_jobs_socket(daemon);
	return true;
}

static int start(struct daemon *daemon, struct error *error)
{
	struct ev_loop *ev = daemon->loop.ev;

	watch_signal(daemon, &daemon->hang_up, SIGHUP, on_hang_up);
	if (!open_resources(daemon, error))
		return DAEMON_UNUSABLE;
	watch_signal(daemon, &daemon->terminate, SIGTERM, on_stop_signal);
	watch_signal(daemon, &daemon->interrupt, SIGINT, on_stop_signal);

	struct policy *policy =
		conf_load_at_start(daemon->home.first_config, daemon->home.state_dir, error);
	if (!policy)
		return DAEMON_BAD;

	bool created = create_manager(daemon, policy, error);
	policy_release(policy);
	if (!created)
		return DAEMON_UNUSABLE;
	ev_io_init(&daemon->mads, on_mads, local_transport_descriptor(daemon->transport), EV_READ);
	ev_io_start(ev, &daemon->mads);
	watchdog_start(&daemon->watchdog, &daemon->loop.clock);
	service_notify("READY=1");
	return DAEMON_OK;
}

static void on_overdue(UNUSED int number)
{
	_exit(status_when_overdue);
}

/* A plan on a worker can take longer than a stop may. Leaving without it is safe: the stored state
 * survives a kill, and the kernel gives up the port. */
static void limit_stopping_time(int exit_status)
{
	struct itimerval limit = { .it_value = { STOPPING_TIME_MAX / SECONDS,
						 STOPPING_TIME_MAX % SECONDS } };

	status_when_overdue = exit_status;
	signal(SIGALRM, on_overdue);
	setitimer(ITIMER_REAL, &limit, NULL);
}

static void stop(struct daemon *daemon)
{
	service_notify("STOPPING=1");
	limit_stopping_time(daemon->exit_status);
	if (daemon->control)
		control_server_stop(daemon->control);
	if (daemon->manager)
		manager_stop(daemon->manager);
	if (daemon->store)
		store_flush(daemon->store);
	loop_drain(&daemon->loop);
	if (daemon->store)
		store_close(daemon->store);
	if (daemon->manager)
		manager_destroy(daemon->manager);
	loop_drain(&daemon->loop);
	if (daemon->control)
		control_server_destroy(daemon->control);
	if (daemon->for_jobs)
		control_server_destroy(daemon->for_jobs);
	ev_io_stop(daemon->loop.ev, &daemon->mads);
	if (daemon->transport)
		daemon->transport->ops->close(daemon->transport);
	watchdog_stop(&daemon->watchdog);
	records_destroy(daemon->records);
	daemon_home_free(&daemon->home);
	loop_free(&daemon->loop);
}

int daemon_run(const struct daemon_options *options)
{
	/* Static, since libev's signal handlers may look at their watchers until the very end. */
	static struct daemon daemon;
	struct error error;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	daemon = (struct daemon){ .options = *options, .records = records_create() };
	loop_init(&daemon.loop, allocated(ev_default_loop(EVFLAG_NOENV)));
	daemon.exit_status = start(&daemon, &error);
	if (daemon.exit_status == DAEMON_OK)
		ev_run(daemon.loop.ev, 0);
	else
		log_error("%s", error.text);
	stop(&daemon);
	return daemon.exit_status;
}
