/* Cables and power: what makes links go down and train again, by a Set or by a fault. */
#include "sim/internal.h"

static void end_port_task(struct port_task *task)
{
	timer_stop(&task->timer);
	LIST_REMOVE(task, link);
	free(task);
}

static void run_port_task(void *context)
{
	struct port_task *task = context;

	task->remaining--;
	task->run(task);
	if (task->remaining)
		timer_start(&task->timer, task->interval);
	else
		end_port_task(task);
}

/* Ends the tasks of one kind (or all, given NULL) on one port (or all, given NO_INDEX). */
static void end_port_tasks(struct sim *sim, void (*run)(struct port_task *), uint32_t port)
{
	for (struct port_task *task = LIST_FIRST(&sim->port_tasks), *next; task; task = next) {
		next = LIST_NEXT(task, link);
		if ((!run || task->run == run) && (port == NO_INDEX || task->port == port))
			end_port_task(task);
	}
}

void sim_end_port_tasks(struct sim *sim)
{
	end_port_tasks(sim, NULL, NO_INDEX);
}

static void start_port_task(struct sim *sim, struct port_task wanted, usec_t delay)
{
	if (!wanted.remaining)
		return;

	struct port_task *task = xmemdup(&wanted, sizeof(wanted));
	task->sim = sim;
	LIST_INSERT_HEAD(&sim->port_tasks, task, link);
	timer_init(&task->timer, sim->clock, run_port_task, task);
	timer_start(&task->timer, delay);
}

static uint32_t peer_of(const struct sim *sim, uint32_t port)
{
	return fabric_port(sim->fabric, port)->peer;
}

static struct link_rate cable_limit(const struct sim *sim, uint32_t port)
{
	struct link_rate limit = sim->cables[port].limit;

	if (!limit.lanes)
		limit = fabric_port(sim->fabric, port)->rate;
	return (struct link_rate){ limit.lanes ? limit.lanes : UINT8_MAX,
				   limit.speed ? limit.speed : SPEED_XDR };
}

static void raise_link(struct sim *sim, uint32_t port, struct link_rate rate)
{
	sma_link_up(&node_of_port(sim, port)->sma, number_of_port(sim, port), rate);
}

void sim_train(struct sim *sim, uint32_t port)
{
	uint32_t peer = peer_of(sim, port);

	if (peer == NO_INDEX || sim->cables[port].pulled || node_of_port(sim, port)->off ||
	    node_of_port(sim, peer)->off)
		return;

	const struct sma_port *a = sim_port(sim, port), *b = sim_port(sim, peer);
	/* A sleeping port wakes when the other end polls. */
	if (MAX(a->physical, b->physical) != SMA_POLLING)
		return;

	struct link_rate rate = sma_negotiate(a, b, cable_limit(sim, port));
	if (rate.lanes) {
		raise_link(sim, port, rate);
		raise_link(sim, peer, rate);
	}
}

static void train_now(struct port_task *task)
{
	sim_train(task->sim, task->port);
}

static void train_later(struct sim *sim, uint32_t port)
{
	if (peer_of(sim, port) != NO_INDEX)
		start_port_task(
			sim, (struct port_task){ .run = train_now, .port = port, .remaining = 1 },
			sim->timing.training_time);
}

static void drop_link(struct sim *sim, uint32_t port)
{
	uint32_t peer = peer_of(sim, port);

	if (peer == NO_INDEX)
		return;
	sma_link_down(&node_of_port(sim, port)->sma, number_of_port(sim, port));
	sma_link_down(&node_of_port(sim, peer)->sma, number_of_port(sim, peer));
}

void sim_link_reset(struct sma_node *sma, unsigned number)
{
	struct sim_node *node = CONTAINER_OF(sma, struct sim_node, sma);
	struct sim *sim = node->sim;
	uint32_t port = node->first_port + number;

	if (sma->ports[number].physical == SMA_LINK_UP) {
		/* Only the logical link was reset, and both ends are back in Init at once. */
		raise_link(sim, port, sma->ports[number].rate);
		raise_link(sim, peer_of(sim, port), sma->ports[number].rate);
	} else {
		drop_link(sim, port);
		train_later(sim, port);
	}
}

enum sma_state sim_peer_state(struct sma_node *sma, unsigned number)
{
	struct sim_node *node = CONTAINER_OF(sma, struct sim_node, sma);
	uint32_t peer = peer_of(node->sim, node->first_port + number);

	return peer == NO_INDEX ? SMA_DOWN : sim_port(node->sim, peer)->state;
}

static void set_cable(struct sim *sim, uint32_t port, struct cable cable)
{
	if (peer_of(sim, port) != NO_INDEX)
		sim->cables[port] = sim->cables[peer_of(sim, port)] = cable;
}

void sim_unlink(struct sim *sim, uint32_t port)
{
	set_cable(sim, port, (struct cable){ true, sim->cables[port].limit });
	drop_link(sim, port);
}

void sim_relink(struct sim *sim, uint32_t port)
{
	set_cable(sim, port, (struct cable){ false, sim->cables[port].limit });
	train_later(sim, port);
}

void sim_degrade(struct sim *sim, uint32_t port, struct link_rate rate)
{
	set_cable(sim, port, (struct cable){ sim->cables[port].pulled, rate });
	drop_link(sim, port);
	train_later(sim, port);
}

void sim_connect(struct sim *sim, uint32_t a, uint32_t b)
{
	const uint32_t ends[] = { a, b };

	for (size_t i = 0; i < ARRAY_LENGTH(ends); i++) {
		drop_link(sim, ends[i]);
		set_cable(sim, ends[i], (struct cable){ 0 });
		fabric_disconnect(sim->fabric, ends[i]);
		fabric_port(sim->fabric, ends[i])->rate = (struct link_rate){ 0 };
	}
	fabric_connect(sim->fabric, a, b);
	train_later(sim, a);
}

static void flap_once(struct port_task *task)
{
	if (task->remaining % 2)
		sim_unlink(task->sim, task->port);
	else
		sim_relink(task->sim, task->port);
}

void sim_flap(struct sim *sim, uint32_t port, unsigned count, usec_t interval)
{
	struct port_task flap = {
		.run = flap_once,
		.port = MIN(port, peer_of(sim, port)),
		.remaining = 2 * count,
		.interval = interval,
	};

	end_port_tasks(sim, flap_once, flap.port);
	start_port_task(sim, flap, 0);
	if (!count)
		sim_relink(sim, port);
}

static void trap_once(struct port_task *task)
{
	sma_raise_trap(&node_of_port(task->sim, task->port)->sma,
		       number_of_port(task->sim, task->port), task->argument);
}

void sim_flood_traps(struct sim *sim, uint32_t port, enum sma_trap number, unsigned count,
		     usec_t interval)
{
	struct port_task flood = {
		.run = trap_once,
		.port = port,
		.remaining = count,
		.argument = number,
		.interval = interval,
	};

	end_port_tasks(sim, trap_once, port);
	start_port_task(sim, flood, 0);
}

void sim_power(struct sim *sim, uint32_t index, bool on)
{
	struct sim_node *node = &sim->nodes[index];

	if (node->off == !on)
		return;
	node->off = !on;
	node->power_cycles++;
	for (unsigned number = 1; number <= node->sma.port_count; number++)
		if (on)
			train_later(sim, node->first_port + number);
		else
			drop_link(sim, node->first_port + number);
	sma_power_on(&node->sma);
	for (struct sim_host *host = node->hosts; host; host = host->next)
		sim_port_event(&node->sma, host->port,
			       SMA_EVENT_STATE | SMA_EVENT_LID | SMA_EVENT_SM | SMA_EVENT_PKEY |
				       SMA_EVENT_GID);
}

bool sim_powered(const struct sim *sim, uint32_t node)
{
	return !sim->nodes[node].off;
}

void sim_restart(struct sim *sim, uint32_t node)
{
	sim_power(sim, node, false);
	sim_power(sim, node, true);
}

void sim_change_guid(struct sim *sim, uint32_t node, uint64_t guid)
{
	struct sma_node *sma = sim_node(sim, node);
	uint64_t shift = guid - sma->guid;

	if (sma->system_guid == sma->guid)
		sma->system_guid = guid;
	sma->guid = guid;
	for (unsigned number = sma_first_end(sma); number <= sma_last_end(sma); number++)
		sma_end_port(sma, number)->guid += shift;
	sim_restart(sim, node);
}

void sim_heal(struct sim *sim)
{
	end_port_tasks(sim, flap_once, NO_INDEX);
	end_port_tasks(sim, trap_once, NO_INDEX);
	for (uint32_t node = 0; node < sim->fabric->nodes.count; node++) {
		sim->nodes[node].faults = (struct sim_faults){ 0 };
		sim_power(sim, node, true);
	}
	for (uint32_t port = 0; port < sim->fabric->ports.count; port++) {
		if (sim->cables[port].limit.lanes)
			sim_degrade(sim, port, (struct link_rate){ 0 });
		if (sim->cables[port].pulled)
			sim_relink(sim, port);
	}
}
