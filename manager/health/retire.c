/* `ibfm retire`. */
#include "manager/health/health.h"
#include "manager/health/inventory.h"
#include "manager/maintenance/drains.h"
#include "policy/hostlist.h"

const struct section retired_section = { "retired", SECTION_VERSIONED, sizeof(struct retirement),
					 .key = FIELDS(FIELD(struct retirement, spot, field_spot)),
					 .members = FIELDS(SIGNATURE_FIELDS(struct retirement)) };

struct retiring {
	struct change *change;
	const struct census *census;
	bool failed;
	uint64_t assessments; /* after which the status shows it */
};

static void retire(struct retiring *retiring, const struct port *port)
{
	struct change *change = retiring->change;
	const struct fabric *fabric = retiring->census->fabric;
	struct spot spot = spot_of(fabric, port);
	struct name label =
		spot.port ? port_label(fabric, port) : node_label(fabric, port_node(fabric, port));

	if (records_hides(change->draft, retired_section.name, spot_key(spot).text))
		return;
	records_write(change->draft, &retired_section,
		      &(struct retirement){ spot, change_signature(change) });
	json_array_append_new(json_object_get(change->result, "retired"),
			      drain_place_json(label.text, spot));
	change_announce(change, (struct event){ LOG_LEVEL_INFO, "retired", spot.guid, spot.port },
			"%s%s is retired", spot.port ? "the cable in " : "", label.text);
}

static bool retire_named(struct retiring *retiring, const char *text)
{
	const struct census *census = retiring->census;
	const struct fabric *fabric = census->fabric;
	SCRATCH index_vec nodes = { 0 };
	uint32_t node, port;
	bool found = false;

	fabric_match_nodes(fabric, text, &nodes);
	VEC_FOREACH (each, &nodes)
		if (census_misses_node(census, fabric_node(fabric, *each))) {
			retire(retiring, node_port(fabric, fabric_node(fabric, *each), 0));
			found = true;
		}
	if (!nodes.count) {
		if (!fabric_resolve_place(fabric, text, &node, &port, &retiring->change->error))
			return false;
		found = port != NO_INDEX && census->missing_since[port];
		if (found)
			retire(retiring, fabric_port(fabric, port));
	}
	return found || REFUSE(retiring->change,
			       "%s is not missing, so nothing was changed; unplug it first", text);
}

static void retire_listed(void *context, const char *name)
{
	struct retiring *retiring = context;

	retiring->failed = retiring->failed || !retire_named(retiring, name);
}

static void retire_all_missing(struct retiring *retiring)
{
	const struct census *census = retiring->census;
	const struct fabric *fabric = census->fabric;

	VEC_FOREACH (port, &fabric->ports)
		if (census_misses_node(census, port_node(fabric, port))
			    ? !port->number
			    : census_missing_since(census, port) &&
				      port->peer < port_index(fabric, port))
			retire(retiring, port);
}

static bool check_retire(struct change *change)
{
	const struct assessment *assessment = health_assessment(change->manager);
	const json_t *places = json_object_get(change->arguments, "places");
	struct retiring *retiring = change->own;
	struct error error;

	change->needs_plan = false;
	change->misused = json_get_flag(change->arguments, "missing") == !!json_array_size(places);
	if (change->misused)
		return REFUSE(change, "name what is to be retired, or else give --missing");
	if (!health_is_judged_here(change->manager, &change->error))
		return false;
	*retiring = (struct retiring){ change, assessment->census };
	change_report(change, json_pack("{s[]}", "retired"));
	if (!json_array_size(places))
		retire_all_missing(retiring);
	FOR_EACH_JSON (place, places) {
		const char *text = json_string_value(place);

		if (!strchr(text, ' ') && hostlist_check(text, &(size_t){ 0 }, &error))
			hostlist_each(text, retire_listed, retiring);
		else
			retire_listed(retiring, text);
	}
	return !retiring->failed;
}

static void enact_retire(struct change *change)
{
	((struct retiring *)change->own)->assessments = health_assess_soon(change->manager);
}

static enum change_verdict confirm_retire(struct change *change)
{
	if (health_assessments(change->manager) < ((struct retiring *)change->own)->assessments)
		return PENDING(change, "the status does not show it yet");
	return CHANGE_CONFIRMED;
}

const struct change_type retire_change = { sizeof(struct retiring), .check = check_retire,
					   .enact = enact_retire, .confirm = confirm_retire };
