/* Nodes and cables are rows of values, in the order that report/web/model.js reads them. What is
 * missing is among them, and what was not measured is null. */
#include "policy/host_names.h"
#include "report/describe.h"
#include "report/page.h"
#include "report/tiers.h"

#include <math.h>

struct mapping {
	const struct survey *survey;
	const struct census *census;
	const struct fabric *fabric; /* the census's */
	struct tiers tiers;
	struct map hosts; /* numbers them, by host_key() */
	uint32_t *rows;	  /* by node */
};

/* The adapters of one host have the same. */
static int host_number(struct mapping *mapping, const struct node *node)
{
	struct name host = adapter_host(mapping->fabric, node);

	return *host.text ? (int)map_number(&mapping->hosts, host_key(host.text)) : -1;
}

static bool is_unanswered(const struct survey *survey, uint32_t node)
{
	return survey->counters[node] && survey->counters[node]->unanswered;
}

static json_t *node_row(struct mapping *mapping, uint32_t index)
{
	const struct fabric *fabric = mapping->fabric;
	const struct survey *survey = mapping->survey;
	const struct node *node = fabric_node(fabric, index);
	bool is_missing = census_misses_node(mapping->census, node),
	     is_switch = node->type == NODE_SWITCH;
	const char *model = device_model(node->vendor_id, node->device_id);
	struct firmware firmware = { 0 };

	if (!is_missing)
		firmware = survey_hardware(survey, fabric_node(survey->fabric, index))->firmware;
	return json_pack(
		"[o o o s i i i I b s o]", json_guid(node->guid),
		json_text(node_unique_title(fabric, node).text),
		json_text(is_switch ? node_description(fabric, node) : ""),
		node_is_aggregation(node) ? "aggregation node"
		: node->type == NODE_CA	  ? "adapter"
					  : node_type_name(node),
		is_switch ? (int)mapping->tiers.tier[node->switch_index] : -1,
		is_switch ? (int)mapping->tiers.group[node->switch_index]
			  : host_number(mapping, node),
		node_lid(fabric, node),
		(json_int_t)(is_missing ? absence_of(mapping->census, node).since / SECONDS : 0),
		!is_missing && (node->silent || is_unanswered(survey, index)), model ? model : "",
		json_text(firmware_version(&firmware).text));
}

static json_t *thousandths(double share, bool is_known)
{
	return is_known ? json_integer(lrint(1000 * share)) : json_null();
}

/* An end's load, waiting and errors. `port` is the survey's, or NULL for one that is missing. */
static void add_figures(json_t *row, const struct survey *survey, const struct port *port)
{
	const struct port_counters *counters = port ? survey_port(survey, port) : NULL;

	if (!port || !counters->read_at) {
		for (int i = 0; i < 3; i++)
			json_array_append_new(row, json_null());
		return;
	}

	bool answers = !is_unanswered(survey, port->node);
	uint64_t errors = port_counters_sum(counters, ERROR_COUNTERS);
	json_array_append_new(row, thousandths(survey_load(survey, port),
					       answers && sample_tells_load(counters->history)));
	json_array_append_new(row, thousandths(survey_wait(survey, port),
					       answers && sample_tells_wait(counters->history)));
	json_array_append_new(row, json_integer(MIN(errors, INT64_MAX)));
}

static const char *cable_state(const struct port *port, const struct port *peer)
{
	if (port->avoid & (AVOID_DRAINED | AVOID_DAMPED | AVOID_POLICY))
		return port->avoid & AVOID_DRAINED  ? "drained"
		       : port->avoid & AVOID_DAMPED ? "damped"
						    : "avoided";
	return link_state_name(MIN(port->state, peer->state));
}

static json_t *cable_row(const struct mapping *mapping, const struct port *port)
{
	const struct fabric *fabric = mapping->fabric;
	const struct survey *survey = mapping->survey;
	const struct port *peer = port_peer(fabric, port);
	uint32_t since = census_missing_since(mapping->census, port);
	const struct port *live =
		since ? NULL : fabric_port(survey->fabric, port_index(fabric, port));
	struct link_health health =
		live ? survey_link(survey, live) : (struct link_health){ 0, LOG_LEVEL_INFO };
	struct panel_label near = port_panel(fabric, port), far = port_panel(fabric, peer);
	json_t *row =
		json_pack("[i i i i s s i i I]", mapping->rows[port->node], port->number,
			  mapping->rows[peer->node], peer->number,
			  live ? link_rate_text(port->rate).text : "",
			  live ? cable_state(port, peer) : "missing",
			  health.severity - LOG_LEVEL_INFO, health.troubles, (json_int_t)since);

	add_figures(row, survey, live);
	add_figures(row, survey, live ? port_peer(survey->fabric, live) : NULL);
	if (*near.text || *far.text) {
		json_array_append_new(row, json_string(near.text));
		json_array_append_new(row, json_string(far.text));
	}
	return row;
}

json_t *report_map(const struct survey *survey, const struct census *census,
		   UNUSED const json_t *arguments)
{
	const struct fabric *fabric = census->fabric;
	SCRATCH uint32_t *order = nodes_in_order(fabric),
			 *rows = NEW_ARRAY(uint32_t, fabric->nodes.count);
	struct mapping mapping = { survey, census, fabric, tiers_find(fabric), .rows = rows };
	json_t *nodes = json_array(), *cables = json_array(), *troubles = json_array();

	for (size_t i = 0; i < fabric->nodes.count; i++) {
		rows[order[i]] = i;
		json_array_append_new(nodes, node_row(&mapping, order[i]));
	}
	for (size_t i = 0; i < fabric->nodes.count; i++)
		FOR_EACH_PORT (port, fabric, fabric_node(fabric, order[i]))
			if (port_leads_cable(fabric, port))
				json_array_append_new(cables, cable_row(&mapping, port));
	for (enum trouble trouble = 0; trouble < TROUBLES; trouble++)
		json_array_append_new(troubles, json_string(trouble_kind(trouble)));

	json_t *map =
		json_pack("{so so so so sb}", "population",
			  population_json(fabric_population(survey->fabric)), "nodes", nodes,
			  "cables", cables, "troubles", troubles, "is_tree", mapping.tiers.is_tree);
	tiers_free(&mapping.tiers);
	map_free(&mapping.hosts);
	return map;
}
