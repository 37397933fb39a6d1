/* The reports on all nodes and on one, made from a survey alone. */
#include "fabric/port_tables.h"
#include "policy/pattern.h"
#include "report/describe.h"
#include "report/hardware.h"
#include "report/health.h"

#include <math.h>

unsigned node_lid(const struct fabric *fabric, const struct node *node)
{
	FOR_EACH_PORT (port, fabric, node)
		if (port->peer != NO_INDEX && port_end(fabric, port)->lid)
			return port_end(fabric, port)->lid;
	return 0;
}

static json_t *summary_json(const struct survey *survey, const struct node *node)
{
	const struct fabric *fabric = survey->fabric;
	json_t *summary = node_reference_json(fabric, node);
	enum log_level severity = LOG_LEVEL_INFO;
	unsigned cabled = 0;

	FOR_EACH_PORT (port, fabric, node) {
		if (port->peer == NO_INDEX)
			continue;

		enum log_level of_link = survey_link(survey, port).severity;
		severity = MAX(severity, of_link);
		cabled++;
	}
	json_object_update_new(summary,
			       json_pack("{ss si si si ss}", "type", node_type_name(node), "lid",
					 node_lid(fabric, node), "port_count", node->port_count,
					 "links", cabled, "severity", log_level_name(severity)));
	json_object_update_new(summary, hardware_json(node, survey_hardware(survey, node)));
	return summary;
}

json_t *report_nodes(const struct survey *survey, const json_t *arguments, struct error *error)
{
	const struct fabric *fabric = survey->fabric;
	const char *pattern = json_get_text(arguments, "pattern");

	if (*pattern && !pattern_check(pattern, error))
		return NULL;

	SCRATCH uint32_t *order = nodes_in_order(fabric);
	json_t *nodes = json_array();

	for (size_t i = 0; i < fabric->nodes.count; i++) {
		const struct node *node = fabric_node(fabric, order[i]);

		if (!*pattern || pattern_matches(pattern, node_name(fabric, node).text))
			json_array_append_new(nodes, summary_json(survey, node));
	}
	return json_pack("{so so}", "nodes", nodes, "mixed_firmware",
			 survey->hardware ? mixed_firmware_json(fabric, survey->hardware)
					  : json_array());
}

static json_t *rate_json(float rate)
{
	return isnan(rate) ? json_null() : json_integer(llrintf(rate));
}

static json_t *history_json(const struct survey *survey, const struct port_counters *counters)
{
	json_t *history = json_array();

	for (int i = 0; i < HISTORY_SAMPLES && counters->history[i].second; i++) {
		const struct sample *sample = &counters->history[i];
		usec_t wall = survey->wall - survey->now + sample->second * SECONDS;

		json_array_append_new(
			history, json_pack("{so so so so sI}", "time", time_json(wall),
					   "transmit_bytes_per_second", rate_json(sample->transmit),
					   "receive_bytes_per_second", rate_json(sample->receive),
					   "wait_ticks_per_second", rate_json(sample->wait),
					   "errors", (json_int_t)sample->errors));
	}
	return history;
}

static json_t *virtual_port_json(const struct fabric *fabric, const struct port *port)
{
	const struct virtual_port *own = port_virtual(fabric, port);
	const char *name = endpoint_description(fabric, port);
	struct pkey_table table = port_pkeys(fabric, port);
	json_t *keys = json_array();

	for (unsigned i = 0; i < table.count; i++)
		if (table.keys[i] & PKEY_DEFAULT)
			json_array_append_new(keys, json_sprintf("0x%04x", table.keys[i]));
	return json_pack("{si so so so? so ss si sb so}", "vport", port->vport, "guid",
			 json_guid(port->guid), "node_guid", json_guid(own->node_guid), "name",
			 name ? json_text(name) : NULL, "description", json_text(own->description),
			 "state", link_state_name(port->state), "lid", port->lid, "own_lid",
			 own->own_lid, "pkeys", keys);
}

/* In order of index. */
static void add_virtual_ports(json_t *object, const struct fabric *fabric, const struct port *port)
{
	json_auto_t *list = json_array();

	FOR_EACH_VIRTUAL_PORT_OF (each, fabric, port) {
		size_t at = 0;

		while (at < json_array_size(list) &&
		       json_get_integer(json_array_get(list, at), "vport") < each->vport)
			at++;
		json_array_insert_new(list, at, virtual_port_json(fabric, each));
	}
	if (json_array_size(list))
		json_object_set(object, "virtual_ports", list);
}

static json_t *port_json(const struct survey *survey, const struct port *port)
{
	const struct port *end = port_end(survey->fabric, port);
	const struct port_counters *counters = survey_port(survey, port);
	json_t *object = port_health_json(survey, port);

	json_object_del(object, "name");
	json_object_del(object, "description");
	json_object_set_new(object, "guid", json_guid(port->guid));
	/* An adapter's port can be asked only over its own cable, which may be on another subnet.
	 */
	bool is_seen =
		port->peer != NO_INDEX || port_node(survey->fabric, port)->type == NODE_SWITCH;
	json_object_set_new(object, "state",
			    json_string(link_state_name(is_seen ? port->state : 0)));
	if (port->peer != NO_INDEX) {
		json_object_update_new(
			object,
			json_pack("{si si si si so}", "lid", end->lid, "lmc", end->lmc, "mtu",
				  mtu_bytes(port->mtu), "vls", vl_count(port->vls), "peer",
				  port_health_json(survey, port_peer(survey->fabric, port))));
		add_link_health(object, survey, port);
		add_virtual_ports(object, survey->fabric, port);
	}
	if (counters->read_at)
		json_object_update_new(
			object,
			json_pack("{so so so}", "read_at",
				  time_json(survey->wall - survey->now + counters->read_at),
				  "counters",
				  totals_json(counters,
					      PORT_COUNTERS |
						      (counters->fec_read_at ? FEC_COUNTERS : 0)),
				  "history", history_json(survey, counters)));
	return object;
}

static json_t *detail_json(const struct survey *survey, uint32_t index)
{
	const struct node *node = fabric_node(survey->fabric, index);
	json_t *detail = summary_json(survey, node), *ports = json_array();

	FOR_EACH_PORT (port, survey->fabric, node)
		json_array_append_new(ports, port_json(survey, port));
	json_object_update_new(
		detail, json_pack("{so si si sb so}", "system_guid", json_guid(node->system_guid),
				  "vendor_id", node->vendor_id, "device_id", node->device_id,
				  "counters_unanswered",
				  survey->counters[index] && survey->counters[index]->unanswered,
				  "ports", ports));
	return detail;
}

/* A host's name stands for all its adapters. */
json_t *report_node(const struct survey *survey, const json_t *arguments, struct error *error)
{
	const char *name = json_get_text(arguments, "name");
	SCRATCH index_vec found = { 0 };

	fabric_match_nodes(survey->fabric, name, &found);
	if (!found.count) {
		error_set(error, "the fabric has no node \"%s\"; `ibfm nodes` lists them", name);
		return NULL;
	}

	json_t *nodes = json_array();
	VEC_FOREACH (index, &found)
		json_array_append_new(nodes, detail_json(survey, *index));
	return json_pack("{so}", "nodes", nodes);
}

json_t *report_missing_node(struct absence absence)
{
	const struct fabric *fabric = absence.fabric;
	const struct node *node = port_node(fabric, absence.port);
	const struct port *peer = port_peer(fabric, absence.port);
	json_t *since = time_json(absence.since), *missing = node_reference_json(fabric, node);
	struct error error;

	error_set(&error, "%s has been missing since %s; it was last seen on %s",
		  node_label(fabric, node).text, json_string_value(since),
		  port_label(fabric, peer).text);
	json_object_update_new(missing, json_pack("{so so si}", "since", since, "peer_guid",
						  json_guid(port_node(fabric, peer)->guid),
						  "peer_port", peer->number));
	return json_pack("{so so}", "error", json_text(error.text), "missing", missing);
}

static json_t *missing_cable_json(const struct census *census, const struct port *port)
{
	return json_pack("{so so so}", "a", port_reference_json(census->fabric, port), "b",
			 port_reference_json(census->fabric, port_peer(census->fabric, port)),
			 "since", time_json(census_missing_since(census, port) * SECONDS));
}

json_t *report_missing(const struct census *census)
{
	const struct fabric *fabric = census->fabric;
	SCRATCH uint32_t *order = nodes_in_order(fabric);
	json_t *nodes = json_array(), *cables = json_array();

	for (size_t i = 0; i < fabric->nodes.count; i++) {
		const struct node *node = fabric_node(fabric, order[i]);

		FOR_EACH_PORT (port, fabric, node)
			if (census_missing_since(census, port) && port_leads_cable(fabric, port))
				json_array_append_new(cables, missing_cable_json(census, port));
		if (!census_misses_node(census, node))
			continue;

		struct absence absence = absence_of(census, node);
		json_t *missing = node_reference_json(fabric, node);
		json_object_update_new(
			missing,
			json_pack("{ss so so}", "type", node_type_name(node), "since",
				  time_json(absence.since), "was_on",
				  port_reference_json(fabric, port_peer(fabric, absence.port))));
		json_array_append_new(nodes, missing);
	}
	return json_pack("{so so}", "nodes", nodes, "cables", cables);
}
