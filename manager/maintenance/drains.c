#include "manager/maintenance/drains.h"

#include "fabric/names.h"
#include "manager/maintenance/maintenance.h"

static const struct record_field key[] = { FIELD(struct drain, spot, field_spot), { 0 } };
static const struct record_field members[] = {
	/* Its GUID alone says whether there is a peer. */
	{ "peer", offsetof(struct drain, peer), sizeof(uint64_t), &field_spot, .optional = true },
	FIELD(struct drain, given_as, field_text),
	FIELD(struct drain, forced, field_flag),
	FIELD(struct drain, enabling, field_flag, .optional = true),
	SIGNATURE_FIELDS(struct drain),
	{ 0 },
};

const struct section drains_section = { "drains", SECTION_VERSIONED, sizeof(struct drain), key,
					.members = members };
const struct section disabled_section = { "disabled-ports", SECTION_VERSIONED, sizeof(struct drain),
					  key, .members = members };
static const struct section *const sections[] = { &drains_section, &disabled_section, NULL };

void drain_mark_recorded(struct records *records, const struct section *section,
			 struct fabric *fabric)
{
	SCRATCH_ARENA(arena);

	FOR_EACH_RECORD (struct drain, drain, records, section, &arena)
		spot_avoid(fabric, drain->spot, AVOID_DRAINED);
}

struct drain *drain_find(struct records *records, const struct section *section, struct spot spot,
			 struct arena *arena)
{
	struct drain *found = records_read(records, section, &(struct drain){ spot }, arena);

	FOR_EACH_RECORD (struct drain, drain, records, section, arena)
		if (!found && spot_equals(drain->peer, spot))
			found = drain;
	return found;
}

void drains_carry_over(struct records *records, uint64_t old_guid, uint64_t new_guid)
{
	SCRATCH_ARENA(arena);

	for (const struct section *const *section = sections; *section; section++) {
		FOR_EACH_RECORD (struct drain, drain, records, *section, &arena) {
			if (drain->spot.guid != old_guid && drain->peer.guid != old_guid)
				continue;
			if (drain->spot.guid == old_guid) {
				records_erase(records, *section, drain);
				drain->spot.guid = new_guid;
			}
			if (drain->peer.guid == old_guid)
				drain->peer.guid = new_guid;
			records_write(records, *section, drain);
		}
	}
}

unsigned drain_routes_over(const struct manager *manager, struct spot spot)
{
	struct subnet *installed = sm_installed(manager->sm);
	const struct subnet *subnet = installed ? installed : manager->published;
	unsigned routes = subnet ? spot_routes(subnet, spot) : 0;

	subnet_release(installed);
	return routes;
}

const char *drain_label(const struct manager *manager, struct spot spot, struct arena *arena)
{
	const struct fabric *fabrics[] = { manager->published ? manager->published->fabric : NULL,
					   sm_fabric(manager->sm) };

	for (size_t i = 0; i < ARRAY_LENGTH(fabrics); i++) {
		const struct fabric *fabric = fabrics[i];
		uint32_t index = fabric ? fabric_find_port(fabric, spot.guid, spot.port) : NO_INDEX;

		if (index == NO_INDEX)
			continue;

		const struct port *port = fabric_port(fabric, index);
		return arena_strdup(arena,
				    spot.port ? port_label(fabric, port).text
					      : node_label(fabric, port_node(fabric, port)).text);
	}
	return arena_strdup(arena, spot_key(spot).text);
}

json_t *drain_place_json(const char *label, struct spot spot)
{
	return json_pack("{so so si}", "place", json_text(label), "node_guid", json_guid(spot.guid),
			 "port", spot.port);
}

json_t *drains_list(struct manager *manager)
{
	SCRATCH_ARENA(arena);
	json_t *list = json_array();

	for (const struct section *const *section = sections; *section; section++) {
		FOR_EACH_RECORD (struct drain, drain, manager->records, *section, &arena) {
			json_t *row = drain_place_json(drain_label(manager, drain->spot, &arena),
						       drain->spot);

			json_object_update_new(
				row, json_pack("{ss si sb}", "state",
					       *section == &drains_section ? "drained" : "disabled",
					       "routes", drain_routes_over(manager, drain->spot),
					       "forced", drain->forced));
			json_array_append_new(list, signed_json(row, &drain->by));
		}
	}
	return list;
}

static void add_status(void *manager, json_t *status)
{
	json_t *drains = drains_list(manager);

	json_object_set_new(status, "drains", json_integer((json_int_t)json_array_size(drains)));
	FOR_EACH_JSON (drain, drains) {
		bool in_use = json_get_integer(drain, "routes");
		json_t *problem = status_add_problem(
			status, in_use ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO,
			json_get_text(drain, "state"), "%s was %s by %s%s",
			json_get_text(drain, "place"), json_get_text(drain, "state"),
			json_get_text(drain, "user"),
			in_use ? ", but still carries routes that cannot be moved" : "");

		problem_place(problem, strtoull(json_get_text(drain, "node_guid"), NULL, 16),
			      json_get_integer(drain, "port"));
	}
	json_decref(drains);
}

static void prepare_plan(UNUSED void *manager, struct records *records, struct plan_input *input)
{
	drain_mark_recorded(records, &drains_section, input->fabric);
	drain_mark_recorded(records, &disabled_section, input->fabric);
}

const struct feature drains_feature = { .prepare_plan = prepare_plan,
					.status = add_status,
					.sections = sections };
