#include "routing/multicast/multicast.h"

#include <assert.h>

/* The work on one tree. */
struct job {
	struct multicast_planner *planner;
	const struct graph *graph;
	const struct fabric *fabric;
	const struct multicast_tree *installed;
	unsigned turn;		     /* differs between MLIDs, to spread their choices */
	struct multicast_tree hosts; /* the ports of those that receive */
	index_vec terminals;	     /* switches that have members */
	struct map is_terminal;
};

static uint64_t guid_of(const struct job *job, uint32_t at)
{
	return switch_node(job->fabric, at)->guid;
}

static uint8_t peer_port(const struct job *job, const struct channel *link)
{
	return job->graph->channels[link->reverse].port;
}

static void add_link(const struct job *job, struct multicast_tree *tree, const struct channel *link)
{
	multicast_tree_add(tree, guid_of(job, link->from), link->port);
	multicast_tree_add(tree, guid_of(job, link->to), peer_port(job, link));
}

static void place_members(struct job *job, const multicast_member_vec *members)
{
	const struct fabric *fabric = job->fabric;

	VEC_FOREACH (member, members) {
		uint32_t index = fabric_find_end_port(fabric, member->port_guid);
		const struct port *port = index == NO_INDEX ? NULL : fabric_port(fabric, index);

		if (port && port_node(fabric, port)->type != NODE_SWITCH)
			port = port_peer(fabric, port_physical(fabric, port));
		if (!port || port_node(fabric, port)->type != NODE_SWITCH)
			continue;

		const struct node *node = port_node(fabric, port);
		if (member->receives)
			multicast_tree_add(&job->hosts, node->guid, port->number);
		if (!map_count(&job->is_terminal, node->switch_index))
			VEC_PUSH(&job->terminals, node->switch_index);
	}
}

/* How far each switch is from the members: by those out of its reach, then by the farthest. */
static uint32_t *rate_roots(const struct job *job)
{
	const struct graph *graph = job->graph;
	uint32_t *ratings = NEW_ARRAY(uint32_t, graph->switch_count);

	VEC_FOREACH (terminal, &job->terminals) {
		const uint8_t *distances = multicast_distances(job->planner, *terminal);

		for (uint32_t i = 0; i < graph->switch_count; i++) {
			uint8_t farthest = ratings[i];

			if (distances[i] == FAR_AWAY || job->planner->unwritable[i])
				ratings[i] += FAR_AWAY + 1;
			else if (distances[i] > farthest)
				ratings[i] += distances[i] - farthest;
		}
	}
	return ratings;
}

/* Keeps the candidates whose cost is least, and returns that cost. */
static uint32_t keep_cheapest(index_vec *candidates, const uint32_t *costs)
{
	uint32_t least = UINT32_MAX, kept = 0;

	VEC_FOREACH (candidate, candidates)
		least = MIN(least, costs[*candidate]);
	VEC_FOREACH (candidate, candidates)
		if (costs[*candidate] == least)
			candidates->items[kept++] = *candidate;
	candidates->count = kept;
	return least;
}

/* Of the best roots, one of those nearest to the installed tree, so that little of it moves. */
static uint32_t choose_root(const struct job *job, index_vec *candidates)
{
	SCRATCH uint32_t *costs = NEW_ARRAY(uint32_t, job->graph->switch_count);

	VEC_FOREACH (branch, &job->installed->branches) {
		uint32_t at = fabric_find_switch(job->fabric, branch->guid);

		if (at == NO_INDEX)
			continue;

		const uint8_t *distances = multicast_distances(job->planner, at);
		VEC_FOREACH (candidate, candidates)
			costs[*candidate] += distances[*candidate];
	}
	keep_cheapest(candidates, costs);

	/* A tree that grows by stages chooses at each level: vary the choice between levels too. */
	size_t count = candidates->count;
	assert(count);
	return candidates->items[(job->turn + job->turn / count) % count];
}

/* A walk along the installed tree. */
struct survey {
	struct map visited;
	struct multicast_tree needed; /* the cables that lead to members */
	unsigned terminals, diameter;
	bool last_resort; /* some member can be reached only through a unwritable switch */
};

/* A switch that takes no writes is of use only if it forwards both ways, and as a way to others
 * only if that is certain. */
static bool can_follow(const struct job *job, const struct survey *survey,
		       const struct channel *link)
{
	if (!job->planner->unwritable[link->to])
		return true;
	if (job->planner->uncertain[link->to] && !survey->last_resort &&
	    !map_has(&job->is_terminal, link->to))
		return false;
	return port_set_has(multicast_tree_ports(job->installed, guid_of(job, link->to)),
			    peer_port(job, link));
}

/* Returns the distance to the farthest member beyond `at`, or -1 if there is none. */
static int survey_from(const struct job *job, struct survey *survey, uint32_t at, unsigned depth)
{
	const struct port_set *ports = multicast_tree_ports(job->installed, guid_of(job, at));
	bool terminal = map_has(&job->is_terminal, at);
	int height = terminal ? 0 : -1;

	map_put(&survey->visited, at, true);
	survey->terminals += terminal;
	FOR_EACH_LINK (link, job->graph, at) {
		if (!port_set_has(ports, link->port) || depth == FAR_AWAY ||
		    map_has(&survey->visited, link->to) || !can_follow(job, survey, link))
			continue;

		int beyond = survey_from(job, survey, link->to, depth + 1) + 1;
		if (!beyond)
			continue;
		add_link(job, &survey->needed, link);
		survey->diameter = MAX(survey->diameter, (unsigned)(MAX(height, 0) + beyond));
		height = MAX(height, beyond);
	}
	return height;
}

/* The installed tree without what no member needs, if it joins them all and is as short as a root
 * with this rating would make it. */
static bool prune(const struct job *job, uint32_t rating, struct multicast_tree *tree)
{
	struct survey survey = { .last_resort = rating > FAR_AWAY };

	survey_from(job, &survey, job->terminals.items[0], 0);
	map_free(&survey.visited);
	if (survey.terminals < job->terminals.count || survey.diameter > 2 * rating) {
		multicast_tree_free(&survey.needed);
		return false;
	}
	*tree = survey.needed;
	return true;
}

/* The cable by which `at` hangs from the tree: one in use already, else one to a switch that is. */
static const struct channel *choose_uplink(const struct job *job, uint32_t at,
					   const uint8_t *depths, const struct map *joined)
{
	const bool *unwritable = job->planner->unwritable;
	const struct port_set *ports = multicast_tree_ports(job->installed, guid_of(job, at));
	const struct channel *best = NULL;
	uint64_t best_merit = 0;

	FOR_EACH_LINK (link, job->graph, at) {
		bool installed = port_set_has(ports, link->port);
		bool forced = installed && unwritable[at] && depths[link->to] != FAR_AWAY;

		if (unwritable[link->to] || (depths[link->to] >= depths[at] && !forced))
			continue;

		uint64_t rank = installed << 1 | (map_has(joined, link->to));
		uint64_t merit = rank << 32 | (uint32_t)hash_mix(job->turn << 8 | link->port);
		if (!best || merit > best_merit) {
			best = link;
			best_merit = merit;
		}
	}
	return best;
}

static void grow(const struct job *job, uint32_t root, struct multicast_tree *tree)
{
	const uint8_t *depths = multicast_distances(job->planner, root);
	SCRATCH_MAP(joined);

	map_put(&joined, root, true);
	VEC_FOREACH (terminal, &job->terminals)
		for (uint32_t at = *terminal; !map_has(&joined, at);) {
			const struct channel *link = choose_uplink(job, at, depths, &joined);

			if (!link)
				break;
			map_put(&joined, at, true);
			add_link(job, tree, link);
			at = link->to;
		}
}

static void connect_terminals(const struct job *job, struct multicast_tree *tree)
{
	SCRATCH uint32_t *ratings = rate_roots(job);
	uint32_t count = job->graph->switch_count;
	SCRATCH index_vec candidates = { index_sequence(count), count };

	if (!prune(job, keep_cheapest(&candidates, ratings), tree))
		grow(job, choose_root(job, &candidates), tree);
}

/* What one tree has that another lacks, apart from ports that end at a host or at port 0. */
struct surplus {
	bool any;
	bool lasting; /* on a unwritable switch, leading from the other tree back into it */
};

/* Also takes that surplus out of `trimmed`, if given. */
static struct surplus find_surplus(const struct job *job, const struct multicast_tree *tree,
				   const struct multicast_tree *other,
				   struct multicast_tree *trimmed)
{
	const struct fabric *fabric = job->fabric;
	const bool *unwritable = job->planner->unwritable;
	struct surplus surplus = { 0 };

	VEC_FOREACH (branch, &tree->branches) {
		uint32_t at = fabric_find_switch(fabric, branch->guid);

		if (at == NO_INDEX)
			continue;

		const struct port_set *others = multicast_tree_ports(other, branch->guid);
		struct port_set kept = branch->ports;
		FOR_EACH_PORT (port, fabric, switch_node(fabric, at)) {
			if (!port_set_has(&kept, port->number) ||
			    port_set_has(others, port->number))
				continue;

			uint32_t peer = port_peer_switch(fabric, port);
			if (peer == NO_INDEX && port->peer != NO_INDEX)
				continue;
			port_set_remove(&kept, port->number);
			surplus.any = true;
			surplus.lasting |=
				unwritable[at] && peer != NO_INDEX &&
				map_has(&other->by_guid, branch->guid) &&
				(unwritable[peer] || map_has(&other->by_guid, guid_of(job, peer)));
		}
		if (trimmed)
			multicast_tree_put(trimmed, branch->guid, kept);
	}
	return surplus;
}

static void add_hosts(const struct job *job, struct multicast_tree *tree)
{
	VEC_FOREACH (branch, &job->hosts.branches)
		FOR_EACH_IN_PORT_SET (number, &branch->ports)
			multicast_tree_add(tree, branch->guid, number);
}

/* Any mixture of two trees is free of loops if one has all the cables of the other. Where neither
 * does, the cables that go are cut before the new ones are joined. */
static void order_writes(const struct job *job, struct multicast_change *change)
{
	struct surplus going = find_surplus(job, job->installed, &change->last, &change->first);
	struct surplus coming = find_surplus(job, &change->last, job->installed, NULL);

	if (!going.any || !coming.any) {
		multicast_tree_free(&change->first);
		change->first = multicast_tree_clone(&change->last);
	} else if (going.lasting) {
		/* The cut cannot be made, so the tree keeps its shape until that switch is back. */
		multicast_tree_free(&change->first);
		multicast_tree_free(&change->last);
		change->first = multicast_tree_clone(job->installed);
		add_hosts(job, &change->first);
		change->last = multicast_tree_clone(&change->first);
	}
}

void multicast_plan(struct multicast_planner *planner, const struct multicast_tree *installed,
		    const multicast_member_vec *members, struct multicast_change *change)
{
	struct job job = {
		.planner = planner,
		.graph = &planner->graph,
		.fabric = planner->graph.fabric,
		.installed = installed,
		.turn = change->mlid - LID_MULTICAST_FIRST,
	};

	change->first = change->last = (struct multicast_tree){ 0 };
	place_members(&job, members);
	if (job.terminals.count > 1)
		connect_terminals(&job, &change->last);
	add_hosts(&job, &change->last);
	order_writes(&job, change);
	multicast_tree_free(&job.hosts);
	VEC_FREE(&job.terminals);
	map_free(&job.is_terminal);
}

void multicast_infer_members(const struct fabric *fabric, const struct multicast_tree *tree,
			     multicast_member_vec *members)
{
	VEC_FOREACH (branch, &tree->branches) {
		uint32_t at = fabric_find_switch(fabric, branch->guid), cables = 0;

		if (at == NO_INDEX)
			continue;

		const struct node *node = switch_node(fabric, at);
		FOR_EACH_PORT (port, fabric, node) {
			const struct port *peer = port_peer(fabric, port);

			if (!peer || !port_set_has(&branch->ports, port->number))
				continue;
			if (port_is_host(fabric, peer))
				VEC_PUSH(members, (struct multicast_member){ peer->guid, true });
			else
				cables++;
		}

		/* A tree that ends at a switch without receivers does so for a sender there. */
		bool receives = port_set_has(&branch->ports, 0);
		if (receives || cables == 1)
			VEC_PUSH(members, (struct multicast_member){
						  node_port(fabric, node, 0)->guid, receives });
	}
}
