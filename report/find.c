/* `ibfm find`, which is also the web page's search. */
#include "report/describe.h"
#include "report/health.h"

enum fit { NO_FIT, FITS_PART, FITS_EXACTLY };

/* What other commands would take the text for. Returns the port, if it names one. */
static uint32_t match_exactly(const struct fabric *fabric, const char *text, index_vec *nodes)
{
	uint32_t node, port = NO_INDEX;
	struct error error;

	fabric_match_nodes(fabric, text, nodes);
	if (nodes->count)
		return NO_INDEX;
	if (!fabric_resolve_place(fabric, text, &node, &port, &error) &&
	    !fabric_resolve_end_port(fabric, text, &port, &error))
		return NO_INDEX;
	VEC_PUSH(nodes, fabric_port(fabric, port)->node);
	return port;
}

static json_t *match_json(const struct census *census, const struct node *node, uint32_t port,
			  enum fit fit)
{
	const struct fabric *fabric = census->fabric;
	json_t *match = port != NO_INDEX && fit == FITS_EXACTLY
				? port_reference_json(fabric, fabric_port(fabric, port))
				: node_reference_json(fabric, node);
	unsigned lid = node_lid(fabric, node);

	json_object_update_new(match, json_pack("{ss so? sb sb}", "type", node_type_name(node),
						"lid", lid ? json_integer(lid) : NULL, "exact",
						fit == FITS_EXACTLY, "missing",
						census_misses_node(census, node)));
	return match;
}

json_t *report_find(UNUSED const struct survey *survey, const struct census *census,
		    const json_t *arguments)
{
	const struct fabric *fabric = census->fabric;
	const char *text = json_get_text(arguments, "text");
	json_int_t limit = json_get_integer(arguments, "limit"), count = 0;
	SCRATCH uint8_t *fits = NEW_ARRAY(uint8_t, fabric->nodes.count);
	SCRATCH uint32_t *order = nodes_in_order(fabric);
	SCRATCH index_vec exact = { 0 }, partial = { 0 };
	uint32_t port = match_exactly(fabric, text, &exact);
	json_t *nodes = json_array();

	fabric_search_nodes(fabric, text, &partial);
	VEC_FOREACH (node, &partial)
		fits[*node] = FITS_PART;
	VEC_FOREACH (node, &exact)
		fits[*node] = FITS_EXACTLY;
	for (enum fit fit = FITS_EXACTLY; fit != NO_FIT; fit--)
		for (size_t i = 0; i < fabric->nodes.count; i++)
			if (fits[order[i]] == fit && (++count <= limit || !limit))
				json_array_append_new(
					nodes, match_json(census, fabric_node(fabric, order[i]),
							  port, fit));
	return json_pack("{so sI}", "nodes", nodes, "count", count);
}
