/* The manager and its ports, as UFM's clients read them. */
#include "config.h"

#include "manager/api/ufm.h"
#include "manager/commands/report_job.h"
#include "report/describe.h"
#include "report/tiers.h"

#include <inttypes.h>

json_t *ufm_result(json_t *body)
{
	SCRATCH char *text = allocated(json_dumps(body, JSON_COMPACT));

	json_decref(body);
	return json_pack("{ss}", "body", text);
}

void serve_ufm_version(UNUSED void *manager, struct command_call *call)
{
	command_reply(call, ufm_result(json_pack("{ss}", "ufm_release_version",
						 "ibfm-" PACKAGE_VERSION)));
}

/* Clients only ask whether a key is the well-known one. Any other is given as a number that it is
 * not. */
static json_t *stand_in(uint64_t key, bool is_well_known, uint64_t well_known)
{
	uint64_t other = key == UINT32_MAX ? UINT16_MAX : UINT32_MAX;

	return json_sprintf("0x%" PRIx64, is_well_known ? well_known : other);
}

void serve_ufm_keys(void *state, struct command_call *call)
{
	const struct manager *manager = state;
	const struct key_policy *keys = &manager->policy->keys;

	command_reply(
		call,
		ufm_result(json_pack(
			"{so so so so sb}", "subnet_prefix",
			json_guid(manager->published->settings.prefix), "m_key",
			stand_in(keys->m_key.value, !keys->m_key.value, 0), "sm_key",
			stand_in(keys->sm_key.value, key_is_well_known(keys->sm_key.value), 1),
			"sa_key",
			stand_in(keys->sa_key.value, key_is_well_known(keys->sa_key.value), 1),
			"m_key_per_port", manager->policy->subnet.m_key.per_port)));
}

struct listing {
	const struct fabric *fabric;
	struct tiers tiers;
	struct map names; /* of switches, counted by their hash */
};

static uint64_t hash_name(const struct fabric *fabric, const struct node *node)
{
	struct name name = node_name(fabric, node);

	return hash_bytes(name.text, strlen(name.text));
}

/* Clients tell leaves apart by name. */
static json_t *system_name(const struct listing *listing, const struct node *node)
{
	struct name name = node_name(listing->fabric, node);
	char unique[sizeof(name.text) + 32];

	if (node->type != NODE_SWITCH ||
	    map_get(&listing->names, hash_name(listing->fabric, node)) < 2)
		return json_text(name.text);
	snprintf(unique, sizeof(unique), "%s-%016" PRIx64, name.text, node->guid);
	return json_text(unique);
}

/* On the front panel if it has one, or else its number. */
static json_t *port_name(const struct fabric *fabric, const struct port *port)
{
	json_auto_t *labelled = with_panel_label(json_object(), fabric, port);
	json_t *label = json_object_get(labelled, "label");

	return label ? json_incref(label) : json_sprintf("%u", port->number);
}

/* Counts the ends of cables from the hosts' up: 2 faces them, and 3 is a leaf's uplink. */
static int tier_of(const struct listing *listing, const struct port *port)
{
	const struct node *node = port_node(listing->fabric, port);
	uint32_t peer = port_peer_switch(listing->fabric, port);
	const uint32_t *tier = listing->tiers.tier;

	if (node->type != NODE_SWITCH)
		return 1;
	return (int)(2 + 2 * tier[node->switch_index]) +
	       (peer != NO_INDEX && tier[peer] > tier[node->switch_index]);
}

/* One null or missing member makes a client drop the whole list. */
static json_t *describe_port(const struct listing *listing, const struct port *port)
{
	static const char *const states[] = {
		[PORT_INIT] = "Initialize", [PORT_ARMED] = "Armed", [PORT_ACTIVE] = "Active"
	};
	const struct fabric *fabric = listing->fabric;
	const struct node *node = port_node(fabric, port);
	const struct port *end = node->type == NODE_SWITCH ? node_port(fabric, node, 0) : port,
			  *peer = port_peer(fabric, port_physical(fabric, port));
	const struct node *far = peer ? port_node(fabric, peer) : NULL;
	bool is_up = port->state >= PORT_INIT && port->state <= PORT_ACTIVE;

	return json_pack(
		"{so so so si si so so ss so so ss ss si so so so}", "guid",
		json_sprintf("%016" PRIx64, end->guid), "name",
		json_sprintf("%016" PRIx64 "_%u", end->guid, port->number), "systemID",
		json_sprintf("%016" PRIx64, node->guid), "lid", end->lid, "number", port->number,
		"dname", port_name(fabric, port), "label", port_name(fabric, port), "description",
		port->vport		    ? "Virtual IB Port"
		: node->type == NODE_SWITCH ? "Switch IB Port"
					    : "Computer IB Port",
		"system_name", system_name(listing, node), "node_description",
		json_text(node_description(fabric, node)), "physical_state",
		is_up ? "Link Up" : "Polling", "logical_state",
		is_up ? states[port->state] : "Down", "tier", tier_of(listing, port),
		"peer_node_name", far ? system_name(listing, far) : json_string(""),
		"peer_port_dname", far ? port_name(fabric, peer) : json_string(""),
		"peer_node_description", json_text(far ? node_description(fabric, far) : ""));
}

static bool is_listed(const struct fabric *fabric, const struct port *port, const char *kind)
{
	const struct node *node = port_node(fabric, port);

	/* Clients take each port of a computer for an adapter, and count them. */
	if (port->vport)
		return !*kind || !strcasecmp(kind, "Virtual");
	if (node->type == NODE_SWITCH)
		return port->number && (!*kind || !strcasecmp(kind, "Switch"));
	return node->type == NODE_CA && port_is_end(fabric, port) && !node_is_aggregation(node) &&
	       (!*kind || !strcasecmp(kind, "Computer"));
}

static json_t *list_ports(struct report *report)
{
	const struct fabric *fabric = report->subnet->fabric;
	const char *kind = json_get_text(report->call->arguments, "sys_type"), *comma = "";
	struct listing listing = { fabric, tiers_find(fabric) };
	SCRATCH char *text = NULL;
	size_t length;
	FILE *out = allocated(open_memstream(&text, &length));

	for (uint32_t at = 0; at < fabric->switches.count; at++)
		map_count(&listing.names, hash_name(fabric, switch_node(fabric, at)));
	fputc('[', out);
	VEC_FOREACH (port, &fabric->ports) {
		if (!is_listed(fabric, port, kind))
			continue;

		json_auto_t *described = describe_port(&listing, port);
		SCRATCH char *one = allocated(json_dumps(described, JSON_COMPACT));
		fprintf(out, "%s%s", comma, one);
		comma = ",";
	}
	fputc(']', out);
	fclose(out);
	map_free(&listing.names);
	tiers_free(&listing.tiers);
	return json_pack("{so}", "body", json_stringn_nocheck(text, length));
}

void serve_ufm_ports(void *manager, struct command_call *call)
{
	report_later(manager, (struct report){ call, list_ports });
}
