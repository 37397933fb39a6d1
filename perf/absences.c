/* What is missing, grouped by cause. Missing nodes that were cabled to each other are one finding,
 * so a dead leaf stands for its hosts. So are the adapters of one host. */
#include "base/text.h"
#include "fabric/components.h"
#include "mad/wire/port_info.h"
#include "perf/assessment.h"
#include "policy/host_names.h"

#include <time.h>

enum { HOSTLIST_SHOWN = 400 };

struct cause {
	const struct node *lead;
	unsigned switches, adapters;
	bool has_switch_in_use;
	text_list hosts;
};

struct name minute_text(usec_t wall)
{
	time_t seconds = wall / SECONDS;
	struct name when;

	strftime(when.text, sizeof(when.text), "%F %H:%M UTC",
		 gmtime_r(&seconds, &(struct tm){ 0 }));
	return when;
}

static bool leads_to_present(const struct census *census, const struct port *port)
{
	return !census_misses_node(census,
				   port_node(census->fabric, port_peer(census->fabric, port)));
}

struct absence absence_of(const struct census *census, const struct node *node)
{
	struct absence absence = { census->fabric, node_port(census->fabric, node, 0) };

	FOR_EACH_PORT (port, census->fabric, node) {
		if (port->peer == NO_INDEX)
			continue;
		if (!absence.since || !leads_to_present(census, absence.port))
			absence.port = port;
		absence.since = MAX(absence.since, census_missing_since(census, port) * SECONDS);
	}
	return absence;
}

bool absence_find(const struct census *census, const char *text, struct absence *absence)
{
	const struct fabric *fabric = census->fabric;
	SCRATCH index_vec named = { 0 };

	if (fabric->nodes.count > census->subnet->fabric->nodes.count)
		fabric_match_nodes(fabric, text, &named);
	VEC_FOREACH (index, &named) {
		const struct node *node = fabric_node(fabric, *index);

		if (census_misses_node(census, node)) {
			*absence = absence_of(census, node);
			return true;
		}
	}
	return false;
}

static const char *disabled_remark(const struct port *port)
{
	return port_info_get(port->info, FIELD_PHYSICAL_STATE) == PHYSICAL_DISABLED
		       ? ", which is disabled"
		       : "";
}

struct error absence_text(struct absence absence)
{
	const struct fabric *fabric = absence.fabric;
	const struct port *peer = fabric_port(fabric, absence.port->peer);
	struct error text;

	error_set(&text, "%s has been missing since %s; it was on %s%s",
		  node_label(fabric, port_node(fabric, absence.port)).text,
		  minute_text(absence.since).text, port_label(fabric, peer).text,
		  disabled_remark(peer));
	return text;
}

struct error missing_cable_text(const struct census *census, const struct port *port)
{
	const struct port *peer = fabric_port(census->fabric, port->peer);
	struct error text;

	error_set(&text, "%s%s%s has had no link since %s; it led to %s%s",
		  port_label(census->fabric, port).text, disabled_remark(port),
		  *disabled_remark(port) ? "," : "",
		  minute_text(census_missing_since(census, port) * SECONDS).text,
		  port_label(census->fabric, peer).text, disabled_remark(peer));
	return text;
}

static bool is_switch_in_use(const struct fabric *fabric, const struct node *node)
{
	FOR_EACH_PORT (port, fabric, node)
		if (node->type == NODE_SWITCH && port->peer != NO_INDEX &&
		    !(port->avoid & AVOID_DRAINED))
			return true;
	return false;
}

/* By node. A host on several rails must not tie two dead leaves together. */
static uint32_t *find_causes(const struct census *census)
{
	const struct fabric *fabric = census->fabric;
	uint32_t *forest = index_sequence(fabric->nodes.count);
	SCRATCH_MAP(first_of_host);

	for (uint32_t i = census->subnet->fabric->nodes.count; i < fabric->nodes.count; i++) {
		const struct node *node = fabric_node(fabric, i);
		struct name host = adapter_host(fabric, node);
		bool is_tied = false;

		FOR_EACH_PORT (port, fabric, node)
			if (port_peer_switch(fabric, port) != NO_INDEX &&
			    !leads_to_present(census, port) &&
			    (node->type == NODE_SWITCH || !is_tied)) {
				components_join(forest, i, port_peer(fabric, port)->node);
				is_tied = true;
			}
		if (is_tied || !*host.text)
			continue;
		if (!map_has(&first_of_host, host_key(host.text)))
			map_put(&first_of_host, host_key(host.text), i);
		components_join(forest, i, map_get(&first_of_host, host_key(host.text)));
	}
	return forest;
}

/* A switch before an adapter, and one at the edge of the hole before one within. */
static bool leads_better(const struct census *census, const struct node *a, const struct node *b)
{
	bool a_at_edge = leads_to_present(census, absence_of(census, a).port),
	     b_at_edge = leads_to_present(census, absence_of(census, b).port);

	if ((a->type == NODE_SWITCH) != (b->type == NODE_SWITCH))
		return a->type == NODE_SWITCH;
	return a_at_edge != b_at_edge ? a_at_edge : a->guid < b->guid;
}

static void add_to_cause(struct assessment *assessment, struct cause *cause,
			 const struct node *node)
{
	const struct fabric *fabric = assessment->census->fabric;
	struct name host = adapter_host(fabric, node);

	if (!cause->lead || leads_better(assessment->census, node, cause->lead))
		cause->lead = node;
	cause->switches += node->type == NODE_SWITCH;
	cause->adapters += node->type != NODE_SWITCH;
	cause->has_switch_in_use |= is_switch_in_use(fabric, node);
	if (*host.text)
		POLICY_LIST_PUSH(&cause->hosts, &assessment->arena,
				 arena_strdup(&assessment->arena, host.text));
}

static const char *cause_text(struct arena *arena, struct absence absence,
			      const struct cause *cause, const char *hosts)
{
	struct error text = absence_text(absence);
	unsigned switches = cause->switches - (cause->switches > 0),
		 adapters = cause->adapters - !cause->switches;

	if (switches || adapters)
		error_set(&text, "%s; gone with it:", text.text);
	if (switches)
		error_set(&text, "%s %u more switch%s%s", text.text, switches,
			  switches > 1 ? "es" : "", adapters ? " and" : "");
	if (adapters)
		error_set(&text, "%s %u %sadapter%s%s%.*s%s", text.text, adapters,
			  cause->switches ? "" : "more ", adapters > 1 ? "s" : "",
			  *hosts ? ", of " : "", HOSTLIST_SHOWN, hosts,
			  strlen(hosts) > HOSTLIST_SHOWN ? "..." : "");
	return arena_strdup(arena, text.text);
}

static void find_node(struct assessment *assessment, const struct node *node, struct cause *cause)
{
	const struct fabric *fabric = assessment->census->fabric;
	struct absence absence = absence_of(assessment->census, node);
	bool leads = node == cause->lead;
	struct finding finding = {
		.trouble = TROUBLE_NODE_MISSING,
		.severity = (leads ? cause->has_switch_in_use : is_switch_in_use(fabric, node))
				    ? LOG_LEVEL_ERROR
				    : LOG_LEVEL_WARNING,
		.node_guid = node->guid,
		.peer_guid = port_node(fabric, port_peer(fabric, absence.port))->guid,
		.is_part = !leads,
		.weight = absence.since,
		.index = port_index(fabric, absence.port),
	};

	if (leads) {
		finding.extent = cause->switches + cause->adapters;
		finding.hosts = hostlist_text(&cause->hosts, &assessment->arena);
		finding.text = cause_text(&assessment->arena, absence, cause, finding.hosts);
	}
	VEC_PUSH(&assessment->findings, finding);
}

static void find_cable(struct assessment *assessment, const struct port *port)
{
	const struct fabric *fabric = assessment->census->fabric;
	const struct port *peer = port_peer(fabric, port);

	VEC_PUSH(&assessment->findings,
		 (struct finding){ TROUBLE_LINK_MISSING, LOG_LEVEL_WARNING,
				   port_node(fabric, port)->guid, port_node(fabric, peer)->guid,
				   port->number, peer->number,
				   .weight = census_missing_since(assessment->census, port),
				   .index = port_index(fabric, port) });
}

void assess_absences(struct assessment *assessment)
{
	const struct census *census = assessment->census;
	const struct fabric *fabric = census->fabric, *present = census->subnet->fabric;

	if (!census->oldest)
		return;

	size_t first = present->nodes.count;
	SCRATCH uint32_t *forest = find_causes(census);
	SCRATCH struct cause *causes = NEW_ARRAY(struct cause, fabric->nodes.count - first);

	for (uint32_t i = first; i < fabric->nodes.count; i++)
		add_to_cause(assessment, &causes[component_of(forest, i) - first],
			     fabric_node(fabric, i));
	for (uint32_t i = first; i < fabric->nodes.count; i++)
		find_node(assessment, fabric_node(fabric, i),
			  &causes[component_of(forest, i) - first]);
	for (uint32_t i = 0; i < present->ports.count; i++) {
		const struct port *port = fabric_port(fabric, i);

		if (census->missing_since[i] && port_leads_cable(fabric, port) &&
		    leads_to_present(census, port))
			find_cable(assessment, port);
	}
}
