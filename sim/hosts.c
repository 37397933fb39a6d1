/* The software that is attached to end ports, and what sends from them. */
#include "sim/internal.h"

static void tell_events(void *context)
{
	struct sim_host *host = context;
	unsigned events = host->events;

	host->events = 0;
	host->ops->port_event(host->context, events);
}

void sim_port_event(struct sma_node *sma, unsigned number, unsigned events)
{
	struct sim_node *node = CONTAINER_OF(sma, struct sim_node, sma);

	for (struct sim_host *host = node->hosts; host; host = host->next)
		if (host->port == number && host->ops && host->ops->port_event) {
			host->events |= events;
			timer_start_within(&host->event_timer, 0);
		}
}

struct sim_host *sim_attach(struct sim *sim, uint32_t end_port, const struct sim_host_ops *ops,
			    void *context)
{
	struct sim_host *host = NEW(struct sim_host);
	struct sim_node *node = node_of_port(sim, end_port);

	*host = (struct sim_host){ .node = node,
				   .port = sma_end_number(&node->sma,
							  number_of_port(sim, end_port)),
				   .ops = ops,
				   .context = context,
				   .next = node->hosts };
	timer_init(&host->event_timer, sim->clock, tell_events, host);
	node->hosts = host;
	return host;
}

void sim_move_to_function(struct sim_host *host, unsigned vport)
{
	host->vport = vport;
}

static void free_detached_hosts(struct sim_node *node)
{
	for (struct sim_host **link = &node->hosts, *host; (host = *link);)
		if (host->ops) {
			link = &host->next;
		} else {
			*link = host->next;
			free(host);
		}
}

void sim_detach(struct sim_host *host)
{
	sim_set_is_sm(host, false);
	timer_stop(&host->event_timer);
	host->ops = NULL;
	if (host->node->sim->receiving != host->node)
		free_detached_hosts(host->node);
}

bool sim_has_raw_host(const struct sim_node *node, unsigned port)
{
	for (const struct sim_host *host = node->hosts; host; host = host->next)
		if (host->port == port && !host->vport && host->ops && host->ops->raw)
			return true;
	return false;
}

bool sim_set_is_sm(struct sim_host *host, bool is_sm)
{
	struct sma_node *sma = &host->node->sma;

	if (host->is_sm == is_sm)
		return true;
	if (is_sm && (sma_capabilities(sma, host->port) & CAP_IS_SM))
		return false;
	host->is_sm = is_sm;
	sma_set_capabilities(sma, host->port, is_sm ? CAP_IS_SM : 0, is_sm ? 0 : CAP_IS_SM);
	return true;
}

int sim_send(struct sim_host *host, const struct sim_packet *packet)
{
	struct transit transit = {
		.node = host->node, .port = host->port, .vport = host->vport, .packet = *packet
	};

	return sim_forward(&transit, host->ops->raw);
}

void sim_send_trap(struct sma_node *sma, unsigned number, const uint8_t *mad)
{
	struct sim_node *node = CONTAINER_OF(sma, struct sim_node, sma);
	const struct sma_end_port *end = sma_end_port(sma, number);
	struct transit transit = {
		.node = node,
		.port = number,
		/* An adapter hands its own manager a trap without a source. */
		.packet = { .slid = sma_owns_lid(end, end->sm_lid) ? 0 : end->lid,
			    .dlid = end->sm_lid,
			    .pkey = PKEY_FULL_MEMBER | PKEY_DEFAULT,
			    .payload = mad,
			    .length = MAD_BYTES },
	};

	if (node->faults.drops_traps || node->faults.silent)
		return;
	COUNT(node, traps);
	sim_forward(&transit, false);
}

bool sim_offer_to_hosts(struct sim_node *node, unsigned port, unsigned vport,
			const struct sim_packet *packet)
{
	bool taken = false;

	node->sim->receiving = node;
	for (struct sim_host *host = node->hosts; host; host = host->next)
		if (host->port == port && host->vport == vport && host->ops)
			taken |= host->ops->receive(host->context, packet);
	node->sim->receiving = NULL;
	free_detached_hosts(node);
	return taken;
}
