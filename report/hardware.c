#include "report/hardware.h"

#include "report/describe.h"

/* A host chooses what it answers, so there can be as many versions as nodes. */
enum { NODES_NAMED = 5, VERSIONS_LISTED = 8, BOARDS_LISTED = 20 };

json_t *hardware_json(const struct node *node, const struct hardware *hardware)
{
	static const char *const states[] = { NULL, "absent", "off", "on" };
	struct firmware_text version = firmware_version(&hardware->firmware);

	return json_pack("{ss? ss? so? ss?}", "model",
			 device_model(node->vendor_id, node->device_id), "firmware",
			 *version.text ? version.text : NULL, "psid",
			 *hardware->firmware.psid ? json_text(hardware->firmware.psid) : NULL,
			 "adaptive_routing", states[hardware->adaptive]);
}

/* Appends "a, b and 7 more". */
static void name_nodes(struct error *text, const struct fabric *fabric, const uint32_t *nodes,
		       size_t count)
{
	for (size_t i = 0; i < MIN(count, NODES_NAMED); i++)
		error_set(text, "%s%s%s", text->text, i ? ", " : "",
			  node_unique_title(fabric, fabric_node(fabric, nodes[i])).text);
	if (count > NODES_NAMED)
		error_set(text, "%s and %zu more", text->text, count - NODES_NAMED);
}

static json_t *references_json(const struct fabric *fabric, const uint32_t *nodes, size_t count)
{
	json_t *references = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(references,
				      node_reference_json(fabric, fabric_node(fabric, nodes[i])));
	return references;
}

/* The nodes of one board that run one version. */
struct release {
	const struct firmware *firmware;
	uint32_t board; /* boards are numbered as they are met */
	uint32_t count, nodes[NODES_NAMED];
};

typedef VEC(struct release) release_vec;

static int by_board_and_count(const void *a_, const void *b_)
{
	const struct release *a = a_, *b = b_;

	return a->board != b->board   ? COMPARE(a->board, b->board)
	       : a->count != b->count ? COMPARE(b->count, a->count)
				      : COMPARE(a->nodes[0], b->nodes[0]);
}

/* Makers of servers number their own builds, so versions compare only within one PSID. */
static release_vec find_releases(const struct fabric *fabric, const struct hardware *hardware)
{
	release_vec releases = { 0 };
	SCRATCH_MAP(boards);
	SCRATCH_MAP(numbers);

	for (uint32_t i = 0; i < fabric->nodes.count; i++) {
		const struct firmware *firmware = &hardware[i].firmware;

		if (!firmware_is_known(firmware))
			continue;

		uint64_t board = hash_mix(hash_bytes(firmware->psid, PSID_BYTES)) +
				 fabric_node(fabric, i)->device_id;
		uint32_t number = map_number(
			&numbers,
			hash_mix(board) + hash_bytes(firmware->version, sizeof(firmware->version)));
		if (number >= releases.count)
			VEC_PUSH(&releases,
				 (struct release){ firmware, map_number(&boards, board) });

		struct release *release = &releases.items[MIN(number, releases.count - 1)];
		if (release->count < NODES_NAMED)
			release->nodes[release->count] = i;
		release->count++;
	}
	VEC_SORT(&releases, by_board_and_count);
	return releases;
}

static json_t *board_json(const struct fabric *fabric, const struct release *releases, size_t count)
{
	const struct node *node = fabric_node(fabric, releases->nodes[0]);
	const char *model = device_model(node->vendor_id, node->device_id);
	json_t *versions = json_array();
	struct error text;

	error_set(&text, "%s (PSID %s) runs %zu firmware versions", model ? model : "a device",
		  *releases->firmware->psid ? releases->firmware->psid : "unknown", count);
	for (size_t i = 0; i < MIN(count, VERSIONS_LISTED); i++) {
		const struct release *release = &releases[i];
		struct firmware_text version = firmware_version(release->firmware);

		error_set(&text, "%s%s %s on ", text.text, i ? ";" : ":", version.text);
		if (!i && release->count > NODES_NAMED)
			error_set(&text, "%s%u nodes", text.text, release->count);
		else
			name_nodes(&text, fabric, release->nodes, release->count);
		json_array_append_new(versions,
				      json_pack("{ss si so}", "firmware", version.text, "count",
						release->count, "nodes",
						references_json(fabric, release->nodes,
								MIN(release->count, NODES_NAMED))));
	}
	return json_pack("{ss? so so so}", "model", model, "psid",
			 json_text(releases->firmware->psid), "versions", versions, "text",
			 json_text(text.text));
}

json_t *mixed_firmware_json(const struct fabric *fabric, const struct hardware *hardware)
{
	SCRATCH release_vec releases = find_releases(fabric, hardware);
	json_t *boards = json_array();

	for (size_t first = 0, end = 0; first < releases.count; first = end) {
		while (end < releases.count &&
		       releases.items[end].board == releases.items[first].board)
			end++;
		if (end - first > 1 && json_array_size(boards) < BOARDS_LISTED)
			json_array_append_new(
				boards, board_json(fabric, &releases.items[first], end - first));
	}
	return boards;
}

json_t *adaptive_routing_json(const struct fabric *fabric, const struct hardware *hardware)
{
	SCRATCH index_vec on = { 0 };
	unsigned off = 0, unknown = 0;

	VEC_FOREACH (sw, &fabric->switches) {
		enum adaptive_routing state = hardware[sw->node].adaptive;

		if (state == ADAPTIVE_ON)
			VEC_PUSH(&on, sw->node);
		off += state == ADAPTIVE_OFF;
		unknown += state == ADAPTIVE_UNKNOWN &&
			   chip_may_route_adaptively(fabric_node(fabric, sw->node));
	}

	json_t *result = json_pack("{so si si}", "on", references_json(fabric, on.items, on.count),
				   "off", off, "unknown", unknown);
	if (on.count) {
		struct error text;

		error_set(&text, "adaptive routing is on in %zu of %zu switches: ", on.count,
			  fabric->switches.count);
		name_nodes(&text, fabric, on.items, on.count);
		error_set(&text, "%s; only their static tables are verified", text.text);
		json_object_set_new(result, "text", json_text(text.text));
	}
	return result;
}
