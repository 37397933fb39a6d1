/* Watches this host's other ports. One that is on another subnet needs a manager of its own, and a
 * prefix of its own. sysfs can take its time over them, so a worker reads it. */
#include "daemon/daemon.h"

#include <inttypes.h>

#define LOOK_EVERY (5 * SECONDS)

struct other_ports {
	struct manager *manager;
	local_port_vec ports, read;
	struct timer timer;
	struct job job;
	bool is_reading;
};

static void read_ports(struct job *job)
{
	CONTAINER_OF(job, struct other_ports, job)->read = local_ports_list();
}

static void take_ports(struct job *job)
{
	struct other_ports *others = CONTAINER_OF(job, struct other_ports, job);

	VEC_FREE(&others->ports);
	others->ports = others->read;
	others->is_reading = false;
	/* A host with one port has nothing to watch, unless an adapter is added. */
	if (!others->manager->stopped)
		timer_start(&others->timer, others->ports.count > 1 ? LOOK_EVERY : 12 * LOOK_EVERY);
}

static void look(void *state)
{
	struct other_ports *others = state;

	if (others->is_reading || others->manager->stopped)
		return;
	others->is_reading = true;
	others->job = (struct job){ read_ports, take_ports };
	workers_submit(others->manager->workers, &others->job);
}

static void add_port(json_t *status, const struct local_port *port, const struct local_port *own)
{
	if (local_port_awaits_manager(port))
		status_add_problem(
			status, LOG_LEVEL_WARNING, "port-unmanaged",
			"this host's %s port %u is in Init, on another subnet that has no "
			"manager; start one with ibfmd -g 0x%016" PRIx64
			", or systemctl enable --now ibfmd@0x%016" PRIx64,
			port->name.device, port->name.number, port->guid, port->guid);
	else if (port->state == PORT_ACTIVE && own->state == PORT_ACTIVE &&
		 port->prefix == own->prefix)
		status_add_problem(
			status, LOG_LEVEL_WARNING, "same-prefix",
			"this host's %s port %u is on another subnet with the same prefix, "
			"0x%016" PRIx64 ", so MPI cannot tell the two apart; give one of "
			"them another `prefix` under `subnet` in its configuration",
			port->name.device, port->name.number, port->prefix);
}

/* A port that discovery has ever met is on this subnet, though it may be out of reach for now. */
static void add_status(void *state, json_t *status)
{
	const struct other_ports *others = state;
	const struct fabric *live = sm_fabric(others->manager->sm);
	const struct local_port *own = NULL;

	if (!others->manager->published || live->manager_port == NO_INDEX)
		return;
	VEC_FOREACH (port, &others->ports)
		if (port->guid == fabric_port(live, live->manager_port)->guid)
			own = port;
	VEC_FOREACH (port, &others->ports)
		if (own && !port->unusable && fabric_find_end_port(live, port->guid) == NO_INDEX)
			add_port(status, port, own);
}

static void init(void *state, struct manager *manager)
{
	struct other_ports *others = state;

	timer_init(&others->timer, manager->clock, look, others);
}

static void stop(void *state)
{
	timer_stop(&((struct other_ports *)state)->timer);
}

static void destroy(void *state)
{
	VEC_FREE(&((struct other_ports *)state)->ports);
}

static void subnet_up(void *state)
{
	if (((struct other_ports *)state)->manager->times_up == 1)
		look(state);
}

static void published(void *state, UNUSED const struct subnet *before)
{
	struct other_ports *others = state;

	if (!timer_running(&others->timer) && !others->manager->stopped)
		timer_start(&others->timer, LOOK_EVERY);
}

const struct feature other_ports_feature = { .size = sizeof(struct other_ports),
					     .init = init,
					     .stop = stop,
					     .destroy = destroy,
					     .published = published,
					     .subnet_up = subnet_up,
					     .status = add_status };
