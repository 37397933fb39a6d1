/* What was there and is no more. Something else in its place counts as a repair. */
#include "base/text.h"
#include "fabric/names.h"
#include "perf/assessment.h"

#include <strings.h>

static bool is_cabled(const struct fabric *fabric, uint64_t guid, unsigned number)
{
	uint32_t port = fabric_find_port(fabric, guid, number);

	return port != NO_INDEX && fabric_port(fabric, port)->peer != NO_INDEX;
}

static bool still_absent(const struct fabric *fabric, const struct absence *absence)
{
	bool present = fabric_find_node(fabric, absence->guid) != NO_INDEX;

	if (is_cabled(fabric, absence->peer_guid, absence->peer_port))
		return false;
	return absence->is_node ? !present : !is_cabled(fabric, absence->guid, absence->port);
}

/* A node's peer is one that remains, if there is one. */
static const struct port *telling_port(const struct fabric *before, const struct node *node,
				       const struct fabric *now)
{
	const struct port *chosen = NULL;

	FOR_EACH_PORT (port, before, node) {
		if (port->peer == NO_INDEX)
			continue;
		chosen = port;
		if (fabric_find_node(now, port_node(before, port_peer(before, port))->guid) !=
		    NO_INDEX)
			break;
	}
	return chosen;
}

static bool is_drained(const struct fabric *fabric, const struct node *node)
{
	FOR_EACH_PORT (port, fabric, node)
		if (port->peer != NO_INDEX && !(port->avoid & AVOID_DRAINED))
			return false;
	return true;
}

/* Keeps it, with copies of its texts, unless what it speaks of is back. */
static void keep(struct assessment *assessment, const struct survey *survey, struct absence absence)
{
	if (!still_absent(survey->fabric, &absence))
		return;
	absence.name = arena_strdup(&assessment->arena, absence.name);
	absence.description = arena_strdup(&assessment->arena, absence.description);
	absence.label = arena_strdup(&assessment->arena, absence.label);
	absence.peer_label = arena_strdup(&assessment->arena, absence.peer_label);
	VEC_PUSH(&assessment->absences, absence);
}

static void note(struct assessment *assessment, const struct survey *survey,
		 const struct fabric *before, const struct port *port, bool is_node)
{
	const struct port *peer = port_peer(before, port);
	const struct node *node = port_node(before, port);
	struct name name = node_name(before, node), peer_label = port_label(before, peer);
	struct name label = is_node ? node_label(before, node) : port_label(before, port);
	struct absence absence = {
		.is_node = is_node,
		.is_switch_in_use = node->type == NODE_SWITCH && !is_drained(before, node),
		.guid = node->guid,
		.peer_guid = port_node(before, peer)->guid,
		.port = port->number,
		.peer_port = peer->number,
		.since = survey->now,
		.since_wall = survey->wall,
		.name = name.text,
		.description = node_description(before, node),
		.label = label.text,
		.peer_label = peer_label.text,
	};

	keep(assessment, survey, absence);
}

static void note_node(struct assessment *assessment, const struct survey *survey,
		      const struct fabric *before, const struct node *node)
{
	const struct fabric *now = survey->fabric;
	uint32_t index = fabric_find_node(now, node->guid);

	if (index == NO_INDEX) {
		const struct port *port = telling_port(before, node, now);

		if (port && !node_is_aggregation(node))
			note(assessment, survey, before, port, true);
		return;
	}
	FOR_EACH_PORT (port, before, node)
		if (port_leads_cable(before, port) && !is_cabled(now, node->guid, port->number) &&
		    fabric_find_node(now, port_node(before, port_peer(before, port))->guid) !=
			    NO_INDEX)
			note(assessment, survey, before, port, false);
}

void assess_absences(struct assessment *assessment, const struct survey *survey,
		     const struct assessment *before, usec_t forget_after)
{
	if (!before || !forget_after)
		return;
	VEC_FOREACH (old, &before->absences)
		if (survey->now - old->since < forget_after)
			keep(assessment, survey, *old);
	if (before->subnet != survey->subnet)
		VEC_FOREACH (node, &before->subnet->fabric->nodes)
			note_node(assessment, survey, before->subnet->fabric, node);
}

const struct absence *assessment_find_missing(const struct assessment *assessment, const char *text)
{
	uint64_t guid;
	bool is_number = text_to_u64(text, &guid);

	VEC_FOREACH (absence, &assessment->absences)
		if (absence->is_node &&
		    (!strcasecmp(text, absence->name) || !strcmp(text, absence->description) ||
		     (is_number && guid == absence->guid)))
			return absence;
	return NULL;
}
