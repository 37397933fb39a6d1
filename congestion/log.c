/* Making sense of congestion logs. A switch lists the ports that marked packets, and its last few
 * marked packets, but not which went where: the forwarding tables tell that. A sender lists the
 * flows that it slowed down as far as its log threshold. */
#include "congestion/report.h"

enum { LOG_OF_SWITCH = 1, LOG_OF_SENDER = 2, LOG_COUNTER = 2 };
enum { SWITCH_PORT_MAP = 8, SWITCH_EVENTS = 40, SWITCH_EVENT_BYTES = 12, SWITCH_EVENT_COUNT = 15 };
enum { EVENT_SLID = 0, EVENT_DLID = 2, EVENT_SL = 4 };
enum { SENDER_EVENTS = 12, SENDER_EVENT_BYTES = 16, SENDER_EVENT_COUNT = 13 };
enum { SENDER_EVENT_SL = 3, SENDER_EVENT_REMOTE_LID = 10 };

struct hot_port {
	const struct port *port;
	unsigned marks; /* among the logged ones */
	json_t *flows;
};

typedef VEC(struct hot_port) hot_port_vec;

static json_t *lid_name(const struct subnet *subnet, uint16_t lid)
{
	const struct fabric *fabric = subnet->fabric;
	uint32_t port = subnet_port_by_lid(subnet, lid);

	if (port == NO_INDEX)
		return json_sprintf("LID %u", lid);
	return json_text(node_description(fabric, port_node(fabric, fabric_port(fabric, port))));
}

static void count_flow(const struct subnet *subnet, json_t *flows, uint16_t from, uint16_t to,
		       uint8_t sl)
{
	json_t *flow;
	size_t i;

	json_array_foreach (flows, i, flow) {
		if (json_get_integer(flow, "source_lid") == from &&
		    json_get_integer(flow, "destination_lid") == to &&
		    json_get_integer(flow, "sl") == sl) {
			json_integer_set(json_object_get(flow, "events"),
					 json_get_integer(flow, "events") + 1);
			return;
		}
	}
	json_array_append_new(flows,
			      json_pack("{so si so si si si}", "source", lid_name(subnet, from),
					"source_lid", from, "destination", lid_name(subnet, to),
					"destination_lid", to, "sl", sl, "events", 1));
}

static void read_switch_log(const struct subnet *subnet, const struct node *node,
			    const uint8_t *log, hot_port_vec *hot_ports)
{
	FOR_EACH_PORT (port, subnet->fabric, node) {
		if (!cc_mask_has(log + SWITCH_PORT_MAP, port->number))
			continue;

		struct hot_port hot = { port, 0, json_array() };

		for (unsigned i = 0; i < SWITCH_EVENT_COUNT; i++) {
			const uint8_t *event = log + SWITCH_EVENTS + i * SWITCH_EVENT_BYTES;
			uint16_t to = get_be16(event + EVENT_DLID);

			if (tables_port(subnet->tables, node->switch_index, to) != port->number)
				continue;
			hot.marks++;
			count_flow(subnet, hot.flows, get_be16(event + EVENT_SLID), to,
				   event[EVENT_SL] >> 4);
		}
		VEC_PUSH(hot_ports, hot);
	}
}

static void read_sender_log(const struct subnet *subnet, const struct port *port,
			    const uint8_t *log, json_t *slowed)
{
	json_auto_t *flows = json_array();

	for (unsigned i = 0; get_be16(log + LOG_COUNTER) && i < SENDER_EVENT_COUNT; i++) {
		const uint8_t *event = log + SENDER_EVENTS + i * SENDER_EVENT_BYTES;
		uint16_t to = get_be16(event + SENDER_EVENT_REMOTE_LID);

		if (to)
			count_flow(subnet, flows, port->lid, to, event[SENDER_EVENT_SL] >> 4);
	}
	json_array_extend(slowed, flows);
}

static int compare_hot_ports(const void *a, const void *b)
{
	const struct hot_port *x = a, *y = b;

	return COMPARE(y->marks, x->marks) * 2 + COMPARE(x->port, y->port);
}

static json_t *hot_port_report(const struct fabric *fabric, const struct hot_port *hot)
{
	const struct node *node = port_node(fabric, hot->port);
	const struct port *peer = port_peer(fabric, hot->port);
	struct panel_label label = port_panel(fabric, hot->port);

	return json_pack(
		"{so so si ss* so? si so}", "node",
		json_text(node_unique_description(fabric, node).text), "guid",
		json_guid(node->guid), "port", hot->port->number, "label",
		*label.text ? label.text : NULL, "leads_to",
		peer ? json_text(node_unique_description(fabric, port_node(fabric, peer)).text)
		     : NULL,
		"events", hot->marks, "flows", hot->flows);
}

json_t *cc_log_report(const struct subnet *subnet, const cc_log_vec *logs)
{
	const struct fabric *fabric = subnet->fabric;
	json_t *hot = json_array(), *slowed = json_array();
	SCRATCH hot_port_vec hot_ports = { 0 };

	VEC_FOREACH (log, logs) {
		uint32_t index = fabric_find_end_port(fabric, log->guid);

		if (index == NO_INDEX)
			continue;

		const struct port *port = fabric_port(fabric, index);
		const struct node *node = port_node(fabric, port);

		if (log->bytes[0] == LOG_OF_SWITCH && node->type == NODE_SWITCH)
			read_switch_log(subnet, node, log->bytes, &hot_ports);
		else if (log->bytes[0] == LOG_OF_SENDER)
			read_sender_log(subnet, port, log->bytes, slowed);
	}
	VEC_SORT(&hot_ports, compare_hot_ports);
	VEC_FOREACH (each, &hot_ports)
		json_array_append_new(hot, hot_port_report(fabric, each));
	return json_pack("{sI so so}", "logs_read", (json_int_t)logs->count, "hot_ports", hot,
			 "slowed_flows", slowed);
}
