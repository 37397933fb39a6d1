/* What the daemon adds to any manager: --once, systemd's status line, and its own part of the
 * status. */
#include "config.h"

#include "daemon/daemon.h"
#include "manager/mastership/outlook.h"
#include "store/store.h"

struct basics {
	struct manager *manager;
	struct daemon *daemon;
	usec_t started;
};

static void init(void *state, struct manager *manager)
{
	struct basics *basics = state;

	basics->started = clock_now(manager->clock);
}

static void role_changed(void *state, UNUSED enum manager_role before)
{
	const struct basics *basics = state;

	service_notify("STATUS=%s", manager_role_name(basics->manager->role));
}

static void planned(void *state, const struct plan *plan, UNUSED const struct error *error)
{
	const struct basics *basics = state;

	if (!plan && basics->daemon->options.once)
		daemon_quit(basics->daemon, DAEMON_BAD);
}

static void subnet_up(void *state)
{
	const struct basics *basics = state;
	struct daemon *daemon = basics->daemon;
	unsigned left_out = daemon->manager->unresponsive_nodes;

	service_notify("STATUS=master, subnet up, %u nodes left out", left_out);
	if (daemon->options.once)
		daemon_quit(daemon, left_out ? DAEMON_BAD : DAEMON_OK);
}

static void add_status(void *state, json_t *status)
{
	const struct basics *basics = state;
	const struct daemon *daemon = basics->daemon;
	const struct local_port *port = &daemon->home.port;
	usec_t uptime = clock_now(&daemon->loop.clock) - basics->started;

	json_object_set_new(status, "daemon",
			    json_pack("{ss so si sI so}", "version", PACKAGE_VERSION, "device",
				      json_text(port->name.device), "port", port->name.number,
				      "uptime_seconds", (json_int_t)(uptime / SECONDS), "state_dir",
				      json_text(daemon->home.state_dir)));
	json_object_set_new(status, "longest_stall_ms",
			    json_integer(daemon->loop.longest_turn / MILLISECONDS));
	if (store_failure(daemon->store))
		status_add_problem(status, LOG_LEVEL_ERROR, "state-not-stored", "%s",
				   store_failure(daemon->store));
	if (store_damage(daemon->store))
		status_add_problem(status, LOG_LEVEL_WARNING, "state-damaged", "%s",
				   store_damage(daemon->store));
}

void daemon_attach_basics(struct daemon *daemon)
{
	static const struct feature feature = { .size = sizeof(struct basics),
						.init = init,
						.role_changed = role_changed,
						.planned = planned,
						.subnet_up = subnet_up,
						.status = add_status };
	struct basics *basics = manager_add_feature(daemon->manager, &feature);

	basics->daemon = daemon;
	manager_add_feature(daemon->manager, &outlook_feature);
	role_changed(basics, daemon->manager->role);
}
