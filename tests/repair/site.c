#include "tests/repair/site.h"

#include "routing/repair/groundwork.h"
#include "tests/routing/fabrics.h"
#include "tests/storm/shortcuts.h"

#include <string.h>

struct site *site_of(struct fabric *fabric)
{
	struct site *site = NEW(struct site);

	site->whole = fabric;
	site->node_down = NEW_ARRAY(bool, fabric->nodes.count);
	site->cable_down = NEW_ARRAY(bool, fabric->ports.count);
	return site;
}

struct site *site_create(const char *recipe)
{
	return site_of(generated(recipe));
}

void site_destroy(struct site *site)
{
	fabric_destroy(site->whole);
	free(site->node_down);
	free(site->cable_down);
	subnet_release(site->subnet);
	reroute_free(&site->last);
	free(site);
}

static struct fabric *visible_part(const struct site *site)
{
	struct fabric *cut = fabric_clone(site->whole);
	bool *seen = NEW_ARRAY(bool, cut->nodes.count);
	index_vec queue = { 0 };

	for (uint32_t port = 0; port < cut->ports.count; port++)
		if (site->cable_down[port] || site->node_down[fabric_port(cut, port)->node])
			fabric_disconnect(cut, port);
	VEC_PUSH(&queue, fabric_port(cut, cut->manager_port)->node);
	seen[queue.items[0]] = true;
	for (size_t done = 0; done < queue.count; done++) {
		FOR_EACH_PORT (port, cut, fabric_node(cut, queue.items[done])) {
			const struct port *peer = port_peer(cut, port);

			if (peer && !seen[peer->node]) {
				seen[peer->node] = true;
				VEC_PUSH(&queue, peer->node);
			}
		}
	}

	struct fabric *part = fabric_subset(cut, seen, NULL);
	fabric_destroy(cut);
	free(seen);
	VEC_FREE(&queue);
	return part;
}

/* What the switches of the new subnet hold before the first write. */
static struct tables *held_tables(const struct subnet *old, const struct subnet *new)
{
	struct tables *tables = tables_create(new->tables->switch_count, new->tables->top_lid);

	for (uint32_t at = 0; at < tables->switch_count; at++) {
		const struct node *node = switch_node(new->fabric, at);
		uint32_t was = fabric_find_node(old->fabric, node->guid);

		if (was != NO_INDEX && fabric_node(old->fabric, was)->epoch == node->epoch)
			memcpy(tables_row(tables, at),
			       tables_row(old->tables, fabric_node(old->fabric, was)->switch_index),
			       MIN(old->tables->top_lid, tables->top_lid) + 1u);
	}
	return tables;
}

static uint32_t port_zero(const struct fabric *fabric, uint32_t at)
{
	return switch_node(fabric, at)->first_port;
}

static bool has_hosts(const struct fabric *fabric, uint32_t at)
{
	FOR_EACH_PORT (port, fabric, switch_node(fabric, at))
		if (port->peer != NO_INDEX && port_peer_switch(fabric, port) == NO_INDEX)
			return true;
	return false;
}

static uint64_t count_moved(const struct subnet *new, const struct tables *held)
{
	const struct fabric *fabric = new->fabric;
	struct path before, after;
	uint64_t moved = 0;

	for (uint32_t at = 0; at < held->switch_count; at++) {
		if (!has_hosts(fabric, at))
			continue;
		for (unsigned lid = 1; lid <= held->top_lid; lid++) {
			uint32_t owner = subnet_port_by_lid(new, lid);

			if (owner == NO_INDEX ||
			    !port_is_host(fabric, fabric_port(fabric, owner)) ||
			    !tables_walk(fabric, held, port_zero(fabric, at), lid, &before))
				continue;
			tables_walk(fabric, new->tables, port_zero(fabric, at), lid, &after);
			moved += before.count != after.count ||
				 memcmp(before.egress, after.egress,
					after.count * sizeof(uint32_t)) != 0;
		}
	}
	return moved;
}

/* A write changes only the routes through its own switch, so it is enough to walk from there. */
static void check_write(const struct subnet *new, struct tables *held,
			const struct table_write *write, const struct write_order *order)
{
	uint32_t from = port_zero(new->fabric, write->switch_index);
	struct path before, after, final;

	for (unsigned i = 0, lid = write->block * LFT_BLOCK; i < LFT_BLOCK; i++, lid++) {
		uint8_t *entry = &tables_row(held, write->switch_index)[lid];

		if (*entry == write->ports[i])
			continue;
		tables_walk(new->fabric, held, from, lid, &before);
		*entry = write->ports[i];
		tables_walk(new->fabric, held, from, lid, &after);
		REQUIRE(after.end != PATH_LOOPS || before.end == PATH_LOOPS,
			"step %u makes a loop for LID %u", write->step, lid);
		REQUIRE(after.end == PATH_ARRIVED || before.end != PATH_ARRIVED || write->in_gap ||
				order->cut ||
				!tables_walk(new->fabric, new->tables, from, lid, &final),
			"step %u makes a black hole for LID %u", write->step, lid);
	}
}

static bool has_credit_loop(const struct fabric *fabric, const struct tables *tables)
{
	struct proof proof;
	struct error error;

	verify_routes(fabric, tables, &proof, &error);
	return proof.credit_loop;
}

/* The writes of a step land in random order. Of many, a sample is checked for credit loops. */
static void replay(const struct subnet *new, struct tables *held, const struct reroute *reroute)
{
	enum { LOOP_CHECKS = 64 };
	const struct table_write *writes = reroute->order.writes.items;
	uint32_t count = reroute->order.writes.count, *order = NEW_ARRAY(uint32_t, count);
	struct random random = { count };
	bool complete = true;
	bool promised = !has_credit_loop(new->fabric, held);

	for (uint32_t first = 0, end = 0; first < count; first = end) {
		REQUIRE(!first || writes[first].step > writes[first - 1].step,
			"steps out of order");
		for (; end < count && writes[end].step == writes[first].step; end++)
			order[end] = end;
		random_shuffle(&random, order + first, end - first);
	}
	for (uint32_t i = 0; i < count; i++) {
		complete &= !writes[order[i]].withheld;
		if (!writes[order[i]].withheld)
			check_write(new, held, &writes[order[i]], &reroute->order);
		if (promised && random_below(&random, count) < LOOP_CHECKS)
			REQUIRE(!has_credit_loop(new->fabric, held), "credit loop in step %u",
				writes[order[i]].step);
	}
	REQUIRE(!complete || !memcmp(held->ports, new->tables->ports,
				     (size_t)held->switch_count * held->stride),
		"the writes do not lead to the new tables");
	free(order);
}

/* Routes with every shortcut, and requires the same result without. */
static void route_both_ways(struct reroute_input input, struct subnet *previous,
			    struct reroute *reroute)
{
	struct reroute thorough;
	struct error error;

	input.groundwork = previous ? groundwork_create(previous, NULL) : NULL;
	REQUIRE(routing_update(&input, reroute, &error), "%s", error.text);
	groundwork_destroy(input.groundwork);
	if (!previous || !tables_are_revision_of(reroute->routing.tables, previous->tables))
		return;
	input.groundwork = NULL;
	input.thorough = true;
	REQUIRE(routing_update(&input, &thorough, &error), "%s", error.text);
	REQUIRE(shortcuts_compare_routes(reroute, &thorough, &error), "%s", error.text);
	reroute_free(&thorough);
}

void site_update(struct site *site)
{
	struct fabric *fabric = visible_part(site);
	struct reroute_input input = {
		.fabric = fabric,
		.options = &site->options,
		.previous = site->subnet,
		.memory = site->last.memory,
		.from_scratch = site->from_scratch,
		.repair_only = site->repair_only,
	};
	struct reroute reroute;
	struct error error;

	route_both_ways(input, site->subnet, &reroute);
	REQUIRE(verify_routes(fabric, reroute.routing.tables, NULL, &error), "%s", error.text);
	REQUIRE(!strstr(reroute.note, "were refused"), "%s", reroute.note);

	struct subnet *subnet = subnet_create(fabric, tables_retain(reroute.routing.tables),
					      &(struct subnet_settings){ 0 });
	if (site->subnet) {
		struct tables *held = held_tables(site->subnet, subnet);

		site->intact_routes_moved = count_moved(subnet, held);
		replay(subnet, held, &reroute);
		tables_release(held);
	}
	subnet_release(site->subnet);
	reroute_free(&site->last);
	site->subnet = subnet;
	site->last = reroute;
}

void site_restart(struct site *site)
{
	reroute_free(&site->last);
	site_update(site);
}

uint32_t site_pick_isl(const struct site *site, struct random *random)
{
	for (;;) {
		uint32_t index = random_below(random, site->whole->ports.count);
		const struct port *port = fabric_port(site->whole, index);

		if (port_node(site->whole, port)->type == NODE_SWITCH &&
		    port_peer_switch(site->whole, port) != NO_INDEX && !site->cable_down[index] &&
		    !site->cable_down[port->peer])
			return index;
	}
}

uint32_t site_pick_node(const struct site *site, enum node_type type, struct random *random)
{
	const struct port *manager = fabric_port(site->whole, site->whole->manager_port);

	for (;;) {
		uint32_t node = random_below(random, site->whole->nodes.count);

		if (fabric_node(site->whole, node)->type == type && node != manager->node &&
		    node != port_peer(site->whole, manager)->node)
			return node;
	}
}

void site_avoid(struct site *site, uint32_t index, uint8_t reasons)
{
	struct port *port = fabric_port(site->whole, index);

	port->avoid = port_peer(site->whole, port)->avoid = reasons;
}

struct score site_score(const struct site *site)
{
	return score_tables(site->subnet->fabric, site->subnet->tables, &site->options);
}

struct score site_fresh_score(const struct site *site)
{
	struct routing fresh;
	struct error error;

	REQUIRE(routing_compute(site->subnet->fabric, &site->options, &fresh, &error), "%s",
		error.text);

	struct score score = score_tables(site->subnet->fabric, fresh.tables, &site->options);
	tables_release(fresh.tables);
	return score;
}

unsigned site_routes_through(const struct site *site, uint32_t index)
{
	const struct fabric *fabric = site->subnet->fabric;
	const struct port *port = fabric_port(site->whole, index);
	uint32_t egress =
		fabric_find_port(fabric, port_node(site->whole, port)->guid, port->number);
	unsigned count = 0;
	struct path path;

	VEC_FOREACH (source, &fabric->ports) {
		VEC_FOREACH (target, &fabric->ports) {
			if (!port_is_host(fabric, source) || !port_is_host(fabric, target))
				continue;
			tables_walk(fabric, site->subnet->tables, port_index(fabric, source),
				    target->lid, &path);
			for (unsigned i = 0; i < path.count; i++)
				count += path.egress[i] == egress;
		}
	}
	return count;
}

unsigned site_steps(const struct site *site)
{
	const table_write_vec *writes = &site->last.order.writes;

	return writes->count ? writes->items[writes->count - 1].step + 1 : 0;
}
