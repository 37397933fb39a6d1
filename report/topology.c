#include "report/topology.h"

#include "fabric/topology/topology.h"
#include "report/describe.h"
#include "report/exports.h"
#include "report/host_places.h"

/* JSON has neither function. */
struct topology_format {
	const char *name;
	void (*write)(const struct fabric *fabric, FILE *out);
	void (*place_hosts)(const struct fabric *fabric, const char *rail, FILE *out);
};

static const struct topology_format formats[] = {
	{ "ibnetdiscover", topology_write },
	{ "json", NULL },
	{ "csv", export_csv },
	{ "dot", export_dot },
	{ "slurm", .place_hosts = export_slurm },
	{ "slurm-yaml", .place_hosts = export_slurm_yaml },
	{ "kubernetes", .place_hosts = export_kubernetes },
};

const struct topology_format *topology_format_find(const char *name, struct error *error)
{
	error_set(error, "unknown format \"%s\"; there are", name);
	for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
		if (!*name || !strcasecmp(name, formats[i].name))
			return &formats[i];
		error_set(error, "%s%s %s", error->text, i ? "," : "", formats[i].name);
	}
	return NULL;
}

static json_t *end_ports_json(const struct fabric *fabric, const struct node *node)
{
	json_t *ports = json_array();

	for (unsigned number = 0; number <= node->port_count; number++) {
		const struct port *port = node_port(fabric, node, number);

		if (port_is_end(fabric, port))
			json_array_append_new(ports, json_pack("{si so si si}", "port", number,
							       "guid", json_guid(port->guid), "lid",
							       port->lid, "lmc", port->lmc));
	}
	return ports;
}

static json_t *node_json(const struct fabric *fabric, const struct node *node)
{
	return json_pack("{so ss so so so si si si so}", "guid", json_guid(node->guid), "type",
			 node_type_name(node), "name", node_name_json(fabric, node), "description",
			 json_text(node_description(fabric, node)), "system_guid",
			 json_guid(node->system_guid), "vendor_id", node->vendor_id, "device_id",
			 node->device_id, "port_count", node->port_count, "end_ports",
			 end_ports_json(fabric, node));
}

static json_t *link_end_json(const struct fabric *fabric, const struct port *port)
{
	const struct node *node = port_node(fabric, port);

	return with_panel_label(json_pack("{so so si}", "guid", json_guid(node->guid), "name",
					  node_name_json(fabric, node), "port", port->number),
				fabric, port);
}

static json_t *link_json(const struct fabric *fabric, const struct port *a, const struct port *b)
{
	return json_pack("{so so ss ss}", "a", link_end_json(fabric, a), "b",
			 link_end_json(fabric, b), "rate", link_rate_text(a->rate).text, "state",
			 link_state_name(MIN(a->state, b->state)));
}

static json_t *fabric_json(const struct fabric *fabric)
{
	json_t *nodes = json_array(), *links = json_array();

	VEC_FOREACH (node, &fabric->nodes)
		json_array_append_new(nodes, node_json(fabric, node));
	VEC_FOREACH (port, &fabric->ports)
		if (port->peer != NO_INDEX && port->peer > port_index(fabric, port))
			json_array_append_new(links,
					      link_json(fabric, port, port_peer(fabric, port)));
	return json_pack("{si si so so}", "hosts", fabric_count_hosts(fabric), "switches",
			 (int)fabric->switches.count, "nodes", nodes, "links", links);
}

json_t *topology_report(const struct fabric *fabric, const struct topology_format *format,
			const char *wanted_rail, struct error *error)
{
	SCRATCH char *text = NULL;
	struct name rail;
	size_t length;

	if (*wanted_rail && !format->place_hosts) {
		error_set(error, "--rail goes with the formats slurm, slurm-yaml and kubernetes");
		return NULL;
	}
	if (format->place_hosts && !host_rail_choose(fabric, wanted_rail, &rail, error))
		return NULL;
	if (!format->write && !format->place_hosts)
		return fabric_json(fabric);

	FILE *out = allocated(open_memstream(&text, &length));
	if (format->write)
		format->write(fabric, out);
	else
		format->place_hosts(fabric, rail.text, out);
	fclose(out);
	return json_pack("{ss%}", "text", text, length);
}
