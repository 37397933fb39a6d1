/* The virtual fabric's own state. Not for use outside the files that implement sim.h. */
#pragma once

#include "base/arena.h"
#include "base/random.h"
#include "sim/sim.h"

#include <sys/queue.h>

struct sim_host {
	struct sim_node *node;
	unsigned port, vport;
	const struct sim_host_ops *ops; /* NULL once it is detached */
	void *context;
	bool is_sm;
	unsigned events; /* that it has not been told of yet */
	struct timer event_timer;
	struct sim_host *next;
};

struct sim_node {
	struct sma_node sma;
	struct sim *sim;
	uint32_t first_port;
	uint32_t power_cycles; /* so that a packet does not outlive a restart */
	uint64_t last_multicast;
	bool off;
	usec_t busy_until; /* its agent, with the SMPs that wait */
	struct sim_host *hosts;
	struct sim_faults faults;
	struct sim_counters counters;
};

/* What is wrong with a cable. Both ends hold the same. */
struct cable {
	bool pulled;
	struct link_rate limit; /* without lanes if there is none */
};

/* Something that happens to a port later, perhaps repeatedly. */
struct port_task {
	struct sim *sim;
	void (*run)(struct port_task *task);
	uint32_t port;
	unsigned remaining, argument;
	usec_t interval;
	struct timer timer;
	LIST_ENTRY(port_task) link;
};

struct sim {
	struct fabric *fabric;
	struct clock *clock;
	struct random random;
	struct sim_timing timing;
	struct sim_node *nodes;
	struct cable *cables; /* by port */
	struct sim_counters counters;
	VEC(const struct sma_profile *) profiles; /* the built-in ones, then the recorded */
	struct arena arena;			  /* of the latter */
	sim_set_fn *set_hook;
	void *set_context;
	uint64_t multicasts;
	uint32_t transports;
	struct sim_node *receiving; /* whose list of hosts is being walked */
	LIST_HEAD(, delivery) deliveries;
	LIST_HEAD(, port_task) port_tasks;
};

#define COUNT(node, counter) ((node)->counters.counter++, (node)->sim->counters.counter++)

static inline struct sim_node *node_of_port(const struct sim *sim, uint32_t port)
{
	return &sim->nodes[fabric_port(sim->fabric, port)->node];
}

static inline unsigned number_of_port(const struct sim *sim, uint32_t port)
{
	return fabric_port(sim->fabric, port)->number;
}

static inline bool is_afflicted(const struct sim_node *node, const struct mad_header *header)
{
	return !node->faults.attribute || node->faults.attribute == header->attribute;
}

static inline bool sim_chance(struct sim *sim, double share)
{
	return share > 0 && random_fraction(&sim->random) < share;
}

/* links.c */

/* Brings a cable's link up at once, if both ends and the cable allow it. */
void sim_train(struct sim *sim, uint32_t port);
void sim_link_reset(struct sma_node *sma, unsigned number);
enum sma_state sim_peer_state(struct sma_node *sma, unsigned number);
void sim_end_port_tasks(struct sim *sim);

/* forward.c */

/* A packet on its way. */
struct transit {
	struct sim_node *node; /* where it is */
	unsigned port;	       /* by which it came in, or the end port that sends it */
	unsigned vport;	       /* that sends it, and at its end the one that takes it */
	usec_t elapsed;
	struct sim_packet packet;
};

/* Carries a packet from its sender to wherever it ends. Returns 0 or EINVAL. */
int sim_forward(struct transit *transit, bool from_raw_host);
void sim_report_violation(const struct transit *transit, unsigned port, enum sma_trap trap);

/* delivery.c */

/* Hands the packet to the agents or hosts of the node that it has reached, in due time. */
void sim_deliver(const struct transit *transit);
void sim_drop_deliveries(struct sim *sim);

/* agents.c */

enum sma_verdict sim_ask_agents(struct sim_node *node, unsigned port, uint16_t source_lid,
				uint8_t *mad);

/* hosts.c */

/* Shows the packet to every host on the port. Returns whether any took it. */
bool sim_offer_to_hosts(struct sim_node *node, unsigned port, unsigned vport,
			const struct sim_packet *packet);
bool sim_has_raw_host(const struct sim_node *node, unsigned port);
void sim_port_event(struct sma_node *sma, unsigned number, unsigned events);
void sim_send_trap(struct sma_node *sma, unsigned number, const uint8_t *mad);
