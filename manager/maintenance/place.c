#include "manager/maintenance/place.h"

#include "fabric/names.h"
#include "manager/maintenance/capacity.h"

static bool resolve_in(const struct fabric *fabric, const char *text, struct spot *spot,
		       struct error *error)
{
	uint32_t node, port;

	if (!fabric_resolve_place(fabric, text, &node, &port, error))
		return false;
	*spot = (struct spot){ fabric_node(fabric, node)->guid,
			       port == NO_INDEX ? 0 : fabric_port(fabric, port)->number };
	return true;
}

/* NODE or NODE:PORT, of a node that is there, was there, or goes by its GUID. */
static bool resolve(struct change *change, const char *text, struct spot *spot)
{
	const struct fabric *live = sm_fabric(change->manager->sm);
	bool is_key = spot_parse(text, spot);
	struct drain like = { *spot };
	struct error among_absent;

	/* A record can be ended by its key, even if that GUID now belongs to a node without such a
	 * port. */
	if (is_key && (records_have(change->draft, &drains_section, &like) ||
		       records_have(change->draft, &disabled_section, &like)))
		return true;
	if (resolve_in(change->manager->published->fabric, text, spot, &change->error) ||
	    resolve_in(live, text, spot, &among_absent) ||
	    (is_key && fabric_find_node(live, spot->guid) == NO_INDEX))
		return true;
	/* A manager that started after a port was disabled has never seen the node behind it. */
	FOR_EACH_RECORD (struct drain, drain, change->draft, &disabled_section, &change->arena)
		if (!strcmp(drain->given_as, text)) {
			*spot = drain->spot;
			return true;
		}
	return false;
}

bool place_read(struct change *change)
{
	struct spot spot = { 0 };

	if (!resolve(change, json_get_text(change->arguments, "place"), &spot))
		return false;
	place_move(change, spot);
	return true;
}

void place_move(struct change *change, struct spot spot)
{
	struct target *place = change->own;

	*place = (struct target){ spot, drain_label(change->manager, spot, &change->arena) };
	change_report(change, drain_place_json(place->label, spot));
}

void place_record(struct change *change, const struct section *section)
{
	struct spot spot = ((struct target *)change->own)->spot;

	records_write(change->draft, section,
		      &(struct drain){ spot, spot_peer(sm_fabric(change->manager->sm), spot),
				       json_get_text(change->arguments, "place"),
				       json_get_flag(change->arguments, "force"),
				       .by = change_signature(change) });
}

bool place_spares_hosts(struct change *change)
{
	const struct target *place = change->own;
	struct fabric *fabric = fabric_clone(change->manager->published->fabric);
	bool forced = json_get_flag(change->arguments, "force");
	index_vec hosts = { 0 };
	struct error cause;

	/* Some may not have been planned yet. */
	drain_mark_recorded(change->draft, &drains_section, fabric);
	drain_mark_recorded(change->draft, &disabled_section, fabric);

	struct fabric *before = fabric_clone(fabric);
	drain_and_find_cut_off(fabric, place->spot, &hosts);

	size_t count = hosts.count;
	if (count)
		error_set(&cause, "%s is the only way to %s", place->label,
			  port_label(fabric, fabric_port(fabric, hosts.items[0])).text);
	if (count > 1)
		error_set(&cause, "%s and %zu more", cause.text, count - 1);
	if (count && forced)
		change_warn(change, "%s", cause.text);
	change_report(change, json_pack("{sI}", "hosts_cut_off", (json_int_t)count));

	bool allowed =
		count && !forced
			? REFUSE(change, "%s; nothing was changed. Add --force to cut off %s",
				 cause.text, count > 1 ? "these hosts" : "this host")
			: capacity_allows(change, before, fabric, place->label);
	VEC_FREE(&hosts);
	fabric_destroy(before);
	fabric_destroy(fabric);
	return allowed;
}

unsigned place_count_routes(struct change *change, const struct plan *plan, const char **hindrance)
{
	struct spot spot = ((struct target *)change->own)->spot;
	unsigned planned = spot_routes(plan ? plan->subnet : change->manager->published, spot);
	unsigned routes = plan ? planned : drain_routes_over(change->manager, spot);

	*hindrance =
		planned ? "every other way is down, drained, damped, avoided or unwritable, or "
			  "would close a credit loop"
			: "a switch takes no writes";
	change_report(change, json_pack("{si}", "routes", routes));
	return routes;
}

void place_try_undamped(struct change *change, struct plan_input *input)
{
	spot_allow(input->fabric, ((struct target *)change->own)->spot, AVOID_DAMPED);
}

void place_announce(struct change *change, const char *kind, const char *what)
{
	const struct target *place = change->own;
	const char *reason = json_get_text(change->arguments, "reason");

	change_announce(change,
			(struct event){ LOG_LEVEL_INFO, kind, place->spot.guid, place->spot.port },
			"%s %s%s%s", place->label, what, *reason ? ": " : "", reason);
}
