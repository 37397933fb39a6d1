#include "tests/jobs/cluster.h"

#include "policy/hostlist.h"

PRINTF_LIKE(3, 4) static json_t *call(struct rig *rig, const char *name, const char *format, ...)
{
	char arguments[2048];

	FORMAT_ARGUMENTS(arguments, format);
	return rig_command(rig_master(rig), name, arguments);
}

json_t *add_job(struct rig *rig, const char *id, const char *hosts)
{
	return call(rig, "jobs add", "{'id': '%s', 'hosts': ['%s'], 'wait': true}", id, hosts);
}

void remove_job(struct rig *rig, const char *id)
{
	call(rig, "jobs remove", "{'id': '%s', 'wait': true}", id);
}

json_t *show_job(struct rig *rig, const char *id)
{
	return call(rig, "jobs show", "{'id': '%s'}", id);
}

struct ranks {
	const struct rig *rig;
	const struct fabric *fabric;
	index_vec ports;
};

static void add_rank(void *context, const char *name)
{
	struct ranks *ranks = context;

	VEC_FOREACH (port, &ranks->fabric->ports)
		if (port_is_host(ranks->fabric, port) && port->lid == rig_lid(ranks->rig, name))
			VEC_PUSH(&ranks->ports, port_index(ranks->fabric, port));
}

static index_vec ports_of(const struct rig *rig, const struct fabric *fabric, const char *hosts)
{
	struct ranks ranks = { rig, fabric };

	hostlist_each(hosts, add_rank, &ranks);
	return ranks.ports;
}

/* Returns the most that one of its cables then has. */
static unsigned add_flow(const struct subnet *subnet, uint32_t from, uint32_t to, unsigned *flows)
{
	const struct fabric *fabric = subnet->fabric;
	const struct port *port = fabric_port(fabric, from), *end = fabric_port(fabric, to);
	unsigned most = 0;

	while (port_peer(fabric, port) != end) {
		const struct node *node = port_node(fabric, port_peer(fabric, port));

		port = node_port(fabric, node,
				 tables_port(subnet->tables, node->switch_index, end->lid));
		flows[port_index(fabric, port)]++;
		most = MAX(most, flows[port_index(fabric, port)]);
	}
	return most;
}

unsigned ring_crowding(const struct rig *rig, const char *const *jobs)
{
	struct subnet *subnet = rig_snapshot(rig);
	SCRATCH unsigned *forward = NEW_ARRAY(unsigned, subnet->fabric->ports.count);
	SCRATCH unsigned *backward = NEW_ARRAY(unsigned, subnet->fabric->ports.count);
	unsigned most = 0;

	REQUIRE_SOUND(rig);
	for (; *jobs; jobs++) {
		SCRATCH index_vec ports = ports_of(rig, subnet->fabric, *jobs);

		for (size_t i = 0; i < ports.count; i++) {
			uint32_t rank = ports.items[i], next = ports.items[(i + 1) % ports.count];
			unsigned there = add_flow(subnet, rank, next, forward),
				 back = add_flow(subnet, next, rank, backward);

			most = MAX(most, MAX(there, back));
		}
	}
	subnet_release(subnet);
	return most;
}

struct moves moves_since(const struct rig *rig, const struct subnet *before, const char *hosts)
{
	struct subnet *now = rig_snapshot(rig);
	SCRATCH index_vec ports = ports_of(rig, now->fabric, hosts);
	SCRATCH bool *listed = NEW_ARRAY(bool, now->tables->stride);
	struct moves moves = { 0 };

	VEC_FOREACH (port, &ports)
		listed[fabric_port(now->fabric, *port)->lid] = true;
	for (uint32_t at = 0; at < now->fabric->switches.count; at++) {
		uint32_t row =
			fabric_find_switch(before->fabric, switch_node(now->fabric, at)->guid);

		for (unsigned lid = 1; lid <= fabric_top_lid(now->fabric); lid++)
			if (tables_port(now->tables, at, lid) !=
			    tables_port(before->tables, row, lid))
				++*(listed[lid] ? &moves.listed : &moves.others);
	}
	subnet_release(now);
	return moves;
}

void require_same_tables(const struct rig *rig, const struct subnet *before)
{
	ck_assert_uint_eq(moves_since(rig, before, "").others, 0);
}
