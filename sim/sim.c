/* Building the virtual fabric from a topology, and looking into it. */
#include "sim/internal.h"

#include <assert.h>

static const struct sma_hooks hooks = {
	.port_event = sim_port_event,
	.link_reset = sim_link_reset,
	.peer_state = sim_peer_state,
	.send_trap = sim_send_trap,
};

/* For a topology that names no rate. */
static const struct link_rate usual_rate = { 4, SPEED_QDR };

static struct link_rate wider(struct link_rate a, struct link_rate b)
{
	return (struct link_rate){ MAX(a.lanes, b.lanes), MAX(a.speed, b.speed) };
}

static struct link_rate or_else(struct link_rate rate, struct link_rate other)
{
	return (struct link_rate){ rate.lanes ? rate.lanes : other.lanes,
				   rate.speed ? rate.speed : other.speed };
}

/* A port supports at least the rate that it was recorded at. Spare ports match the node's best. */
static void take_rates(struct sma_node *sma, const struct fabric *fabric, const struct node *node)
{
	struct link_rate best = { 0 };

	FOR_EACH_PORT (port, fabric, node)
		best = wider(best, wider(port->rate, port->best_rate));
	best = or_else(best, usual_rate);
	sma->ports[0].best_rate = best;
	FOR_EACH_PORT (port, fabric, node)
		sma->ports[port->number].best_rate =
			or_else(wider(port->rate, port->best_rate), best);
}

static void take_abilities(struct sma_abilities *abilities, const struct fabric *fabric,
			   const struct node *node)
{
	const struct port *first = node_port(fabric, node, node->type != NODE_SWITCH);

	abilities->partition_cap = node->partition_cap;
	abilities->capabilities |= first->capabilities & ~(uint32_t)CAP_IS_SM;
	abilities->guid_cap = MAX(abilities->guid_cap, first->guid_cap);
	abilities->mtu_cap = first->mtu_cap;
	abilities->vl_cap = first->vl_cap;
	abilities->vlarb_high_cap = first->vlarb_high_cap;
	abilities->vlarb_low_cap = first->vlarb_low_cap;
	FOR_EACH_PORT (port, fabric, node) {
		abilities->mtu_cap = MIN(abilities->mtu_cap, port->mtu_cap);
		abilities->vl_cap = MIN(abilities->vl_cap, port->vl_cap);
	}
	if (node->type == NODE_SWITCH) {
		const struct switch_node *recorded = &fabric->switches.items[node->switch_index];

		abilities->lft_cap = recorded->lft_cap;
		abilities->mft_cap = recorded->mft_cap;
		abilities->enforcement_cap = recorded->partition_cap;
		abilities->enhanced_port0 = recorded->enhanced_port0;
	}
}

static void build_node(struct sim *sim, struct sim_node *built, const struct node *node)
{
	struct sma_node *sma = &built->sma;

	built->sim = sim;
	built->first_port = node->first_port;
	sma_init(sma, node->type, node->port_count, sim->clock, &hooks);
	sma->guid = node->guid;
	sma->system_guid = node->system_guid;
	sma->vendor_id = node->vendor_id;
	sma->device_id = node->device_id;
	sma->revision = node->revision;
	sma_set_description(sma, node->description);
	for (unsigned number = sma_first_end(sma); number <= sma_last_end(sma); number++) {
		uint64_t guid = node_port(sim->fabric, node, number)->guid;

		sma_end_port(sma, number)->guid = guid ? guid : node->guid + number;
	}
	take_rates(sma, sim->fabric, node);
	take_abilities(&sma->abilities, sim->fabric, node);
	if (sma_profile_of(sma))
		sma_take_profile(sma, sma_profile_of(sma));
	else if (device_has_general_info(sma->vendor_id, sma->device_id))
		sma->vendor = (struct sma_vendor){
			{ { 1, 0, 0 }, "VIRTUAL" },
			{ node->type == NODE_SWITCH ? 1 << VENDOR_CAP_AR_REVISION_1 : 0 }
		};
	sma_power_on(sma);
}

struct sim *sim_create(const struct fabric *topology, struct clock *clock, uint64_t seed)
{
	struct sim *sim = NEW(struct sim);

	sim->fabric = fabric_clone(topology);
	sim->clock = clock;
	sim->random.state = seed;
	sim->timing = (struct sim_timing){
		.link_latency = clock->is_virtual ? 1 : 0,
		.agent_time = clock->is_virtual ? 20 : 0,
		.vl15_queue = 4,
		.training_time = clock->is_virtual ? 1 * MILLISECONDS : 0,
	};
	for (size_t i = 0; sma_profile_at(i); i++)
		VEC_PUSH(&sim->profiles, sma_profile_at(i));
	sim->nodes = NEW_ARRAY(struct sim_node, topology->nodes.count);
	sim->cables = NEW_ARRAY(struct cable, topology->ports.count);
	for (uint32_t node = 0; node < topology->nodes.count; node++)
		build_node(sim, &sim->nodes[node], fabric_node(topology, node));
	for (uint32_t port = 0; port < topology->ports.count; port++)
		sim_train(sim, port);
	return sim;
}

void sim_destroy(struct sim *sim)
{
	if (!sim)
		return;
	sim_drop_deliveries(sim);
	sim_end_port_tasks(sim);
	for (uint32_t node = 0; node < sim->fabric->nodes.count; node++) {
		assert(!sim->nodes[node].hosts);
		sma_free(&sim->nodes[node].sma);
	}
	fabric_destroy(sim->fabric);
	free(sim->nodes);
	free(sim->cables);
	VEC_FREE(&sim->profiles);
	arena_free(&sim->arena);
	free(sim);
}

void sim_preset_lids(struct sim *sim)
{
	FOR_EACH_END_PORT (port, sim->fabric) {
		struct sma_end_port *end = sim_end_port(sim, port_index(sim->fabric, port));

		end->lid = port->lid;
		end->lmc = port->lmc;
	}
}

const struct fabric *sim_fabric(const struct sim *sim)
{
	return sim->fabric;
}

struct clock *sim_clock(const struct sim *sim)
{
	return sim->clock;
}

struct sma_node *sim_node(const struct sim *sim, uint32_t node)
{
	return &sim->nodes[node].sma;
}

struct sma_port *sim_port(const struct sim *sim, uint32_t port)
{
	return &node_of_port(sim, port)->sma.ports[number_of_port(sim, port)];
}

struct sma_end_port *sim_end_port(const struct sim *sim, uint32_t port)
{
	return sma_end_port(&node_of_port(sim, port)->sma, number_of_port(sim, port));
}

struct sim_timing *sim_timing(struct sim *sim)
{
	return &sim->timing;
}

struct sim_faults *sim_faults(struct sim *sim, uint32_t node)
{
	return &sim->nodes[node].faults;
}

const struct sim_counters *sim_counters(const struct sim *sim, uint32_t node)
{
	return node == NO_INDEX ? &sim->counters : &sim->nodes[node].counters;
}

void sim_clear_counters(struct sim *sim)
{
	sim->counters = (struct sim_counters){ 0 };
	for (uint32_t node = 0; node < sim->fabric->nodes.count; node++)
		sim->nodes[node].counters = sim->counters;
}

void sim_on_set(struct sim *sim, sim_set_fn *hook, void *context)
{
	sim->set_hook = hook;
	sim->set_context = context;
}

void sim_change_profile(struct sim *sim, uint32_t node, const struct sma_profile *profile)
{
	sma_take_profile(sim_node(sim, node), profile);
	sim_restart(sim, node);
}

void sim_set_m_key(struct sim *sim, uint32_t port, uint64_t key, uint8_t protection, uint16_t lease)
{
	struct sma_end_port *end = sim_end_port(sim, port);

	end->m_key = key;
	end->m_key_protection = protection;
	end->m_key_lease = lease;
	end->lease_ends = 0;
}
