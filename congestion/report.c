#include "congestion/report.h"

#include <math.h>

static const char *const support_names[] = { "unknown", "supported", "refuses", "silent",
					     "garbled" };
static const char *const state_names[] = { "pending", "in_step",   "out_of_step",
					   "failed",  "unmanaged", "skipped" };

const char *cc_mode_name(const struct congestion_policy *policy)
{
	return !policy->enabled.given ? "untouched" : policy->enabled.value ? "on" : "off";
}

json_t *cc_counts_report(const unsigned counts[CC_STATES])
{
	json_t *object = json_object();

	for (unsigned state = 0; state < CC_STATES; state++)
		json_object_set_new(object, state_names[state], json_integer(counts[state]));
	return object;
}

static json_t *port_report(const struct fabric *fabric, const struct port *port,
			   const struct cc_port_status *status)
{
	const struct node *node = port_node(fabric, port);

	return json_pack("{so so si si ss ss ss si ss si ss?}", "node",
			 json_text(node_unique_description(fabric, node).text), "guid",
			 json_guid(node->guid), "port", port->number, "lid", port->lid, "type",
			 node->type == NODE_SWITCH ? "switch" : "host", "support",
			 support_names[status->support], "log", support_names[status->log_support],
			 "table_entries", status->table_blocks * CCT_BLOCK, "state",
			 state_names[status->state], "mended", status->mended, "problem",
			 status->problem);
}

struct listed_port {
	const char *description;
	const struct port *port;
	const struct cc_port_status *status;
};

static int compare_listed(const void *a, const void *b)
{
	const struct listed_port *x = a, *y = b;
	int order = strverscmp(x->description, y->description);

	return order ? order : COMPARE(x->status->guid, y->status->guid);
}

json_t *cc_status_report(const struct fabric *fabric, const struct congestion_policy *policy,
			 const cc_status_vec *ports)
{
	unsigned counts[CC_STATES] = { 0 };
	SCRATCH VEC(struct listed_port) listed = { 0 };
	json_t *nodes = json_array();

	VEC_FOREACH (status, ports) {
		uint32_t index = fabric_find_end_port(fabric, status->guid);

		if (index == NO_INDEX)
			continue;

		const struct port *port = fabric_port(fabric, index);
		const char *description = node_description(fabric, port_node(fabric, port));

		counts[status->state]++;
		VEC_PUSH(&listed, (struct listed_port){ description, port, status });
	}
	VEC_SORT(&listed, compare_listed);
	VEC_FOREACH (each, &listed)
		json_array_append_new(nodes, port_report(fabric, each->port, each->status));
	return json_pack("{ss so so}", "mode", cc_mode_name(policy), "counts",
			 cc_counts_report(counts), "nodes", nodes);
}

const struct port *cc_choose_sender(const struct cc_plan *plan, const char *name,
				    struct error *error)
{
	const struct fabric *fabric = plan->fabric;
	uint32_t named;

	if (*name) {
		if (!fabric_resolve_end_port(fabric, name, &named, error))
			return NULL;
		if (port_node(fabric, fabric_port(fabric, named))->type == NODE_CA)
			return port_physical(fabric, fabric_port(fabric, named));
		error_set(error, "%.80s is not a host, and only those have a table", name);
		return NULL;
	}
	VEC_FOREACH (port, &fabric->ports)
		if (port_is_host(fabric, port) && !node_is_aggregation(port_node(fabric, port)) &&
		    cc_takes_part(plan, port))
			return port;
	error_set(error, "no host takes part in congestion control");
	return NULL;
}

static json_t *levels_report(const uint8_t *setting)
{
	json_t *levels = json_array();

	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++) {
		const uint8_t *entry = setting + cc_entry_offset(sl);
		int ticks = get_be16(entry + CC_ENTRY_TIMER);

		if (get_be16(setting + CC_SENDER_LEVELS) >> sl & 1)
			json_array_append_new(levels,
					      json_pack("{si si sf si si si}", "sl", sl,
							"timer_ticks", ticks, "timer_us",
							ticks * CC_TIMER_NANOSECONDS / 1e3,
							"increase", entry[CC_ENTRY_INCREASE],
							"log_threshold", entry[CC_ENTRY_TRIGGER],
							"minimum_index", entry[CC_ENTRY_MINIMUM]));
	}
	return levels;
}

/* NULL if the host is not cabled to one. */
static json_t *switch_report(const struct cc_plan *plan, const struct port *host)
{
	uint32_t index = port_peer_switch(plan->fabric, host);
	uint8_t setting[CC_SWITCH_BYTES];

	if (index == NO_INDEX)
		return NULL;

	const struct node *node = switch_node(plan->fabric, index);
	json_t *victims = json_array();

	cc_plan_switch(plan, node, setting);
	for (unsigned port = 0; port <= node->port_count; port++)
		if (cc_mask_has(setting + CC_SWITCH_VICTIM_MASK, port))
			json_array_append_new(victims, json_integer(port));
	return json_pack("{so si si si so}", "node",
			 json_text(node_unique_description(plan->fabric, node).text), "threshold",
			 setting[CC_SWITCH_THRESHOLD] >> 4, "marking_rate",
			 get_be16(setting + CC_SWITCH_MARKING_RATE), "packet_size",
			 setting[CC_SWITCH_PACKET_SIZE], "victim_ports", victims);
}

json_t *cc_table_report(const struct cc_plan *plan, const struct port *port, unsigned table_blocks,
			struct error *error)
{
	struct cc_sender sender;

	if (!cc_plan_sender(plan, port, table_blocks, &sender, error))
		return NULL;

	double gbps = cc_port_mbps(port) / 1e3;
	json_t *table = json_array();

	for (unsigned i = 0; i < sender.entries; i++) {
		uint16_t entry = sender.table[i];

		json_array_append_new(
			table, json_pack("{si si si sf sf}", "index", i, "shift", cct_shift(entry),
					 "multiplier", entry & CCT_MULTIPLIER_MAX, "delay",
					 cct_delay(entry), "rate_gbps",
					 round(gbps / (1 + cct_delay(entry)) * 1e4) / 1e4));
	}
	return json_pack("{so ss sb sf si sb so so? so}", "host",
			 json_text(port_label(plan->fabric, port).text), "mode",
			 cc_mode_name(plan->policy), "takes_part", cc_takes_part(plan, port),
			 "link_gbps", gbps, "fan_in", plan->scale.fan_in, "per_sl",
			 get_be16(sender.setting + CC_SENDER_PORT_CONTROL) & 1, "service_levels",
			 levels_report(sender.setting), "switch", switch_report(plan, port),
			 "table", table);
}
