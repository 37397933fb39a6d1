#include "manager/maintenance/capacity.h"

#include "fabric/names.h"

#include <math.h>

struct capacity {
	struct manager *manager;
	struct map lost_mbps; /* by switch port that led to another switch */
};

/* In Mb/s. */
struct uplinks {
	uint64_t whole, usable, drained;
};

static uint64_t key_of(const struct fabric *fabric, const struct port *port)
{
	return hash_mix(port_node(fabric, port)->guid) + port->number;
}

static void link_changed(void *state, const struct port *a, const struct port *b, bool up)
{
	struct capacity *self = state;
	const struct fabric *live = sm_fabric(self->manager->sm);
	const struct fabric *known =
		self->manager->published ? self->manager->published->fabric : NULL;
	const struct port *ends[] = { a, b };

	for (size_t i = 0; i < ARRAY_LENGTH(ends); i++) {
		/* A port that is Down no longer tells its rate. */
		uint32_t was = known && !up
				       ? fabric_find_port(known, port_node(live, ends[i])->guid,
							  ends[i]->number)
				       : NO_INDEX;

		if (up)
			map_remove(&self->lost_mbps, key_of(live, ends[i]));
		else if (was != NO_INDEX && port_node(live, ends[i])->type == NODE_SWITCH &&
			 port_peer_switch(known, fabric_port(known, was)) != NO_INDEX)
			map_put(&self->lost_mbps, key_of(live, ends[i]),
				link_data_mbps(fabric_port(known, was)->rate));
	}
}

/* All zero unless the switch has hosts. */
static struct uplinks uplinks_of(const struct capacity *self, const struct fabric *fabric,
				 uint32_t at)
{
	struct uplinks uplinks = { 0 };
	bool has_hosts = false;

	FOR_EACH_PORT (port, fabric, switch_node(fabric, at)) {
		uint32_t lost = map_get(&self->lost_mbps, key_of(fabric, port));

		if (port_peer_switch(fabric, port) != NO_INDEX) {
			uplinks.whole += link_data_mbps(port->rate);
			uplinks.usable += port->avoid ? 0 : link_data_mbps(port->rate);
			uplinks.drained +=
				port->avoid & AVOID_DRAINED ? link_data_mbps(port->rate) : 0;
		} else if (port->peer != NO_INDEX) {
			has_hosts |=
				!node_is_aggregation(port_node(fabric, port_peer(fabric, port)));
		} else if (lost != NO_INDEX) {
			uplinks.whole += lost;
		}
	}
	return has_hosts ? uplinks : (struct uplinks){ 0 };
}

static double share_left(struct uplinks uplinks)
{
	return uplinks.whole ? (double)uplinks.usable / (double)uplinks.whole : 1;
}

static bool is_under_half(struct uplinks uplinks)
{
	return 2 * uplinks.usable < uplinks.whole;
}

bool capacity_allows(struct change *change, const struct fabric *before, const struct fabric *after,
		     const char *place)
{
	const struct capacity *self = manager_feature_state(change->manager, &capacity_feature);
	struct uplinks worst = { 0 };
	const struct node *leaf = NULL;
	uint64_t cost = 0;
	struct error cause;

	for (uint32_t at = 0; at < after->switches.count; at++) {
		struct uplinks left = uplinks_of(self, after, at);
		uint64_t taken = uplinks_of(self, before, at).usable - left.usable;

		cost += taken;
		if (taken && (!leaf || share_left(left) < share_left(worst))) {
			worst = left;
			leaf = switch_node(after, at);
		}
	}
	change_report(change, json_pack("{sf}", "uplink_gbps_taken", (double)cost / 1000));
	if (!leaf)
		return true;
	change_report(change, json_pack("{s{so so sf}}", "tightest_leaf", "name",
					json_text(node_label(after, leaf).text), "node_guid",
					json_guid(leaf->guid), "share_left", share_left(worst)));
	if (!is_under_half(worst))
		return true;
	error_set(&cause, "without %s, %s has %.0f%% of its uplink capacity left", place,
		  node_label(after, leaf).text, floor(100 * share_left(worst)));
	if (!json_get_flag(change->arguments, "force"))
		return REFUSE(change, "%s; nothing was changed. Add --force to go under half",
			      cause.text);
	return true;
}

static void add_status(void *state, json_t *status)
{
	const struct capacity *self = state;
	const struct fabric *fabric =
		self->manager->plan ? self->manager->plan->subnet->fabric : NULL;
	const struct node *first = NULL;
	unsigned count = 0;

	if (!fabric || !json_get_integer(status, "drains"))
		return;
	for (uint32_t at = 0; at < fabric->switches.count; at++) {
		struct uplinks uplinks = uplinks_of(self, fabric, at);

		if (uplinks.drained && is_under_half(uplinks) && !count++)
			first = switch_node(fabric, at);
	}
	if (count)
		status_add_problem(status, LOG_LEVEL_WARNING, "capacity-drained",
				   "drains leave %s%s under half of the uplink capacity; `ibfm "
				   "maintenance` lists them",
				   node_label(fabric, first).text,
				   count > 1 ? " and other leaves" : "");
}

static void destroy(void *state)
{
	map_free(&((struct capacity *)state)->lost_mbps);
}

const struct feature capacity_feature = { sizeof(struct capacity), .destroy = destroy,
					  .link_changed = link_changed, .status = add_status };
