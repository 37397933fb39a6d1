/* Nodes and cables are rows of values, in the order that report/web/model.js reads them. */
#include "report/describe.h"
#include "report/page.h"
#include "report/tiers.h"

#include <math.h>

static int percent(double share)
{
	return lrint(100 * share);
}

static json_t *node_row(const struct fabric *fabric, const struct tiers *tiers,
			const struct node *node)
{
	uint32_t index = node->switch_index;

	return json_pack("[o o i i]", json_guid(node->guid),
			 json_text(node_title(fabric, node).text),
			 index == NO_INDEX ? -1 : (int)tiers->tier[index],
			 index == NO_INDEX ? 0 : (int)tiers->group[index]);
}

static json_t *cable_row(const struct survey *survey, const struct port *port, const uint32_t *rows)
{
	const struct port *peer = port_peer(survey->fabric, port);
	struct link_health health = survey_link(survey, port);
	double load = MAX(survey_load(survey, port), survey_load(survey, peer));
	struct panel_label near = port_panel(survey->fabric, port),
			   far = port_panel(survey->fabric, peer);
	json_t *row = json_pack("[i i i i s i i i]", rows[port->node], port->number,
				rows[peer->node], peer->number, link_rate_text(port->rate).text,
				health.severity - LOG_LEVEL_INFO, health.troubles, percent(load));

	if (*near.text || *far.text) {
		json_array_append_new(row, json_string(near.text));
		json_array_append_new(row, json_string(far.text));
	}
	return row;
}

json_t *report_map(const struct survey *survey, UNUSED const json_t *arguments,
		   UNUSED struct error *error)
{
	const struct fabric *fabric = survey->fabric;
	struct tiers tiers = tiers_find(fabric);
	SCRATCH uint32_t *order = nodes_in_order(fabric),
			 *rows = NEW_ARRAY(uint32_t, fabric->nodes.count);
	json_t *nodes = json_array(), *cables = json_array(), *troubles = json_array();

	for (size_t i = 0; i < fabric->nodes.count; i++) {
		const struct node *node = fabric_node(fabric, order[i]);

		rows[order[i]] = node_is_aggregation(node) ? NO_INDEX : json_array_size(nodes);
		if (!node_is_aggregation(node))
			json_array_append_new(nodes, node_row(fabric, &tiers, node));
	}
	VEC_FOREACH (port, &fabric->ports)
		if (port_leads_cable(fabric, port) && rows[port->node] != NO_INDEX &&
		    rows[port_peer(fabric, port)->node] != NO_INDEX)
			json_array_append_new(cables, cable_row(survey, port, rows));
	for (enum trouble trouble = 0; trouble < TROUBLES; trouble++)
		json_array_append_new(troubles, json_string(trouble_kind(trouble)));
	tiers_free(&tiers);
	return json_pack("{so so so}", "nodes", nodes, "cables", cables, "troubles", troubles);
}
