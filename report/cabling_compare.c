/* A plan against a fabric. The cables that are as planned are ticked off first. Each planned cable
 * that is left is then explained by a cable that is left in one of its ports, or else is missing;
 * what remains after that is extra. */
#include "base/text.h"
#include "perf/survey.h"
#include "report/cabling.h"
#include "report/describe.h"

#include <ctype.h>
#include <inttypes.h>

/* What the plan's ticks say of a port. */
enum { ACCOUNTED_FOR = 1, AS_PLANNED = 2, WANTED_ELSEWHERE = 4 };

struct namesake {
	uint32_t node, next;
};

struct comparison {
	const struct fabric *fabric;
	struct map first_namesake; /* by the hash of a name */
	VEC(struct namesake) namesakes;
	uint8_t *marks; /* by port */
	json_t *differences;
};

/* Whatever the case and spacing, and whether or not odd bytes were written as escapes. */
static uint64_t hash_name(const char *name)
{
	char text[PRINTABLE_SIZE(sizeof(struct name))];
	size_t used = 0;

	for (const char *at = text_printable(text, sizeof(text), name); *at; at++)
		if (*at != ' ' || (used && at[1] != ' ' && at[1]))
			text[used++] = *at == '"' ? '\'' : tolower((unsigned char)*at);
	return hash_bytes(text, used);
}

static void index_names(struct comparison *comparison)
{
	const struct fabric *fabric = comparison->fabric;

	for (uint32_t i = fabric->nodes.count; i--;) {
		const struct node *node = fabric_node(fabric, i);
		uint64_t keys[] = { hash_name(node_name(fabric, node).text),
				    hash_name(node_description(fabric, node)) };

		for (int k = 0; k < (keys[0] == keys[1] ? 1 : 2); k++) {
			struct namesake entry = { i,
						  map_get(&comparison->first_namesake, keys[k]) };

			map_put(&comparison->first_namesake, keys[k], comparison->namesakes.count);
			VEC_PUSH(&comparison->namesakes, entry);
		}
	}
}

/* The node that the end names by GUID, in a column for that or in place of a name; or NO_INDEX. */
static uint32_t node_by_guid(const struct fabric *fabric, const struct planned_end *end)
{
	uint64_t guid = end->guid;

	if (!guid && (strncasecmp(end->name, "0x", 2) != 0 || !text_to_u64(end->name, &guid)))
		return NO_INDEX;
	return fabric_find_owner(fabric, guid);
}

static void add_ports(const struct fabric *fabric, uint32_t index, const struct planned_end *end,
		      index_vec *ports)
{
	const struct node *node = fabric_node(fabric, index);
	unsigned number = end->port ? end->port : panel_find(fabric, node, end->label.text);

	FOR_EACH_PORT (port, fabric, node)
		if (port->number == number || (!number && !*end->label.text))
			VEC_PUSH(ports, port_index(fabric, port));
}

/* A plan may call an adapter by another name than its host does, such as ibp3s0 for mlx5_0. That
 * leaves no doubt only if the host has no other. */
static uint32_t first_namesake(const struct comparison *comparison, const struct planned_end *end)
{
	uint32_t first = map_get(&comparison->first_namesake, hash_name(end->name));

	if (!end->adapter)
		return first;

	uint32_t exact = map_get(&comparison->first_namesake, hash_name(end->adapter));
	return exact == NO_INDEX && first < comparison->namesakes.count &&
			       comparison->namesakes.items[first].next == NO_INDEX
		       ? first
		       : exact;
}

/* The ports that an end could mean: a host's name fits each of its adapters. A GUID that is gone
 * gives way to the name, so that a spare part is no difference. Returns whether a node fits. */
static bool find_ports(const struct comparison *comparison, const struct planned_end *end,
		       index_vec *ports)
{
	uint32_t node = node_by_guid(comparison->fabric, end);

	if (node != NO_INDEX) {
		add_ports(comparison->fabric, node, end, ports);
		return true;
	}

	uint32_t first = first_namesake(comparison, end);
	for (uint32_t at = first; at < comparison->namesakes.count;
	     at = comparison->namesakes.items[at].next)
		add_ports(comparison->fabric, comparison->namesakes.items[at].node, end, ports);
	return first != NO_INDEX;
}

static const char *end_name(const struct planned_end *end)
{
	return end->adapter ? end->adapter : end->name;
}

static json_t *planned_end_json(const struct planned_end *end)
{
	return json_pack("{so so* so* ss*}", "name", json_text(end_name(end)), "location",
			 end->location ? json_text(end->location) : NULL, "port",
			 end->port ? json_integer(end->port) : NULL, "label",
			 *end->label.text ? end->label.text : NULL);
}

/* `guid` is 0 where the name is enough. */
static struct name end_label(const char *name, uint64_t guid, unsigned port, const char *on_panel)
{
	struct name label, identity = { "" };

	if (guid)
		snprintf(identity.text, sizeof(identity.text), " (0x%016" PRIx64 ")", guid);
	snprintf(label.text, sizeof(label.text), "\"%.78s\"%.21s%s%.20s", name, identity.text,
		 port || *on_panel ? " port " : "",
		 port ? port_number_text(port, on_panel).text : on_panel);
	return label;
}

struct name quoted_title(const struct fabric *fabric, const struct node *node)
{
	return end_label(node_title(fabric, node).text, node->has_namesake ? node->guid : 0, 0, "");
}

static struct name found_label(const struct fabric *fabric, const struct port *port)
{
	const struct node *node = port_node(fabric, port);

	return end_label(node_title(fabric, node).text, node->has_namesake ? node->guid : 0,
			 port->number, port_panel(fabric, port).text);
}

static struct name planned_label(const struct planned_cable *cable, int side)
{
	const struct planned_end *end = &cable->ends[side];
	struct name label = end_label(end_name(end), end->has_namesake ? end->guid : 0, end->port,
				      end->label.text);
	size_t used = strlen(label.text);

	if (end->location)
		snprintf(label.text + used, sizeof(label.text) - used, " in %s", end->location);
	return label;
}

/* Either cable may be NULL. Frees the text. */
static void report(struct comparison *comparison, const char *kind,
		   const struct planned_cable *cable, const struct port *found, char *text)
{
	const struct fabric *fabric = comparison->fabric;
	json_t *difference = json_pack("{ss so}", "kind", kind, "text", json_text(text));

	free(text);
	if (cable)
		json_object_set_new(difference, "expected",
				    json_pack("{so so so* so* so*}", "a",
					      planned_end_json(&cable->ends[0]), "b",
					      planned_end_json(&cable->ends[1]), "rate",
					      cable->mbps ? json_text(cable->rate) : NULL, "file",
					      cable->line ? json_text(cable->file) : NULL, "line",
					      cable->line ? json_integer(cable->line) : NULL));
	if (found)
		json_object_set_new(difference, "found",
				    json_pack("{so so ss}", "a", port_reference_json(fabric, found),
					      "b",
					      port_reference_json(fabric, port_peer(fabric, found)),
					      "rate", link_rate_text(found->rate).text));
	json_array_append_new(comparison->differences, difference);
}

static void mark_cable(struct comparison *comparison, const struct port *port, uint8_t marks)
{
	comparison->marks[port_index(comparison->fabric, port)] |= marks;
	comparison->marks[port->peer] |= marks;
}

/* A cable from one set of ports to the other, for choice one that no other row has claimed: plans
 * often list each cable from both ends. */
static const struct port *find_cable(struct comparison *comparison, const index_vec *ends)
{
	enum { CANDIDATE = 0x80 };
	const struct port *found = NULL;

	VEC_FOREACH (far, &ends[1])
		comparison->marks[*far] |= CANDIDATE;
	VEC_FOREACH (near, &ends[0]) {
		const struct port *port = fabric_port(comparison->fabric, *near);

		if (port->peer != NO_INDEX && (comparison->marks[port->peer] & CANDIDATE) &&
		    (!found || !(comparison->marks[*near] & AS_PLANNED)))
			found = port;
	}
	VEC_FOREACH (far, &ends[1])
		comparison->marks[*far] &= ~CANDIDATE;
	return found;
}

/* Returns whether the cable is there. */
static bool tick_off(struct comparison *comparison, const struct planned_cable *cable)
{
	index_vec ends[2] = { 0 };

	find_ports(comparison, &cable->ends[0], &ends[0]);
	find_ports(comparison, &cable->ends[1], &ends[1]);

	const struct port *port = find_cable(comparison, ends);
	for (int side = 0; side < 2; side++) {
		VEC_FOREACH (index, &ends[side])
			comparison->marks[*index] |= port ? 0 : WANTED_ELSEWHERE;
		VEC_FREE(&ends[side]);
	}
	if (!port || (comparison->marks[port->peer] & AS_PLANNED))
		return port;
	mark_cable(comparison, port, ACCOUNTED_FOR | AS_PLANNED);
	if (link_nominal_mbps(port->rate) && link_nominal_mbps(port->rate) < cable->mbps)
		report(comparison, "slow", cable, port,
		       xasprintf("%s to %s runs at %s, not %s", planned_label(cable, 0).text,
				 planned_label(cable, 1).text, link_rate_text(port->rate).text,
				 cable->rate));
	return true;
}

/* A cable that is not accounted for, in a port that the end could mean. */
static const struct port *stray_at(const struct comparison *comparison,
				   const struct planned_end *end, bool *has_node)
{
	SCRATCH index_vec ports = { 0 };

	*has_node = find_ports(comparison, end, &ports);
	VEC_FOREACH (index, &ports)
		if (fabric_port(comparison->fabric, *index)->peer != NO_INDEX &&
		    !(comparison->marks[*index] & ACCOUNTED_FOR))
			return fabric_port(comparison->fabric, *index);
	return NULL;
}

/* Such a cable may well be in place, so the one at its other end is not called extra. */
static bool has_unknown_label(struct comparison *comparison, const struct planned_cable *cable,
			      int side)
{
	const struct planned_end *end = &cable->ends[side];
	SCRATCH index_vec ports = { 0 };

	if (end->port || !find_ports(comparison, end, &ports) || ports.count)
		return false;

	const struct port *stray = stray_at(comparison, &cable->ends[!side], &(bool){ false });
	if (stray)
		mark_cable(comparison, stray, ACCOUNTED_FOR);
	report(comparison, "unknown-label", cable, stray,
	       xasprintf("no port of \"%s\" is known by the label %s; give its number", end->name,
			 end->label.text));
	return true;
}

static void explain(struct comparison *comparison, const struct planned_cable *cable)
{
	const struct fabric *fabric = comparison->fabric;
	bool has_node[2];

	if (has_unknown_label(comparison, cable, 0) || has_unknown_label(comparison, cable, 1))
		return;
	for (int side = 0; side < 2; side++) {
		const struct port *stray =
			stray_at(comparison, &cable->ends[side], &has_node[side]);

		if (!stray)
			continue;
		mark_cable(comparison, stray, ACCOUNTED_FOR);
		report(comparison,
		       comparison->marks[stray->peer] & WANTED_ELSEWHERE ? "swapped" : "moved",
		       cable, stray,
		       xasprintf("%s leads to %s, not to %s", found_label(fabric, stray).text,
				 found_label(fabric, port_peer(fabric, stray)).text,
				 planned_label(cable, !side).text));
		return;
	}

	const char *unknown = !has_node[0]   ? end_name(&cable->ends[0])
			      : !has_node[1] ? end_name(&cable->ends[1])
					     : NULL;
	report(comparison, "missing", cable, NULL,
	       xasprintf("%s to %s%s%s%s", planned_label(cable, 0).text,
			 planned_label(cable, 1).text, unknown ? "; the fabric has no \"" : "",
			 unknown ? unknown : "", unknown ? "\"" : ""));
}

/* Equal for a cable that is listed from both ends. */
static uint64_t identity_of(const struct planned_cable *cable)
{
	uint64_t sum = 0;

	for (int side = 0; side < 2; side++)
		sum += hash_mix(hash_name(end_name(&cable->ends[side])) +
				hash_mix(cable->ends[side].guid) + cable->ends[side].port +
				hash_name(cable->ends[side].label.text));
	return sum;
}

/* No plan lists the link to a switch's aggregation node, or those between a director's chips. */
static bool is_inside_a_box(const struct fabric *fabric, const struct port *port)
{
	const struct node *near = port_node(fabric, port),
			  *far = port_node(fabric, port_peer(fabric, port));
	struct name a = node_name(fabric, near), b = node_name(fabric, far);
	size_t chassis = strcspn(a.text, "/");

	return node_is_aggregation(near) ||
	       (near->type == NODE_SWITCH && far->type == NODE_SWITCH &&
		!strncmp(node_description(fabric, near), "MF", 2) && a.text[chassis] &&
		!strncmp(a.text, b.text, chassis + 1) &&
		a.text[chassis + 1] != b.text[chassis + 1]);
}

json_t *cabling_compare(const struct fabric *fabric, const struct cabling_plan *plan)
{
	struct comparison comparison = { .fabric = fabric,
					 .marks = NEW_ARRAY(uint8_t, fabric->ports.count),
					 .differences = json_array() };
	SCRATCH VEC(const struct planned_cable *) unmatched = { 0 };
	SCRATCH_MAP(seen);
	json_int_t in_place = 0;

	index_names(&comparison);
	VEC_FOREACH (cable, &plan->cables)
		if (tick_off(&comparison, cable) || cable->unused)
			in_place++;
		else if (!map_count(&seen, identity_of(cable)))
			VEC_PUSH(&unmatched, cable);
	VEC_FOREACH (cable, &unmatched)
		explain(&comparison, *cable);
	VEC_FOREACH (port, &fabric->ports)
		if (port_leads_cable(fabric, port) &&
		    !(comparison.marks[port->peer] & ACCOUNTED_FOR) &&
		    !is_inside_a_box(fabric, port))
			report(&comparison, "extra", NULL, port,
			       xasprintf("%s to %s", found_label(fabric, port).text,
					 found_label(fabric, port_peer(fabric, port)).text));
	VEC_FREE(&comparison.namesakes);
	map_free(&comparison.first_namesake);
	free(comparison.marks);
	return json_pack("{sI sI so}", "cables_expected", (json_int_t)plan->cables.count,
			 "cables_in_place", in_place, "differences", comparison.differences);
}

const char **cabling_locations(const struct fabric *fabric, const struct cabling_plan *plan)
{
	struct comparison comparison = { .fabric = fabric };
	const char **locations = NEW_ARRAY(const char *, fabric->nodes.count);

	index_names(&comparison);
	VEC_FOREACH (cable, &plan->cables) {
		for (const struct planned_end *end = cable->ends; end < cable->ends + 2; end++) {
			SCRATCH index_vec ports = { 0 };

			if (end->location)
				find_ports(&comparison, end, &ports);
			VEC_FOREACH (port, &ports)
				locations[fabric_port(fabric, *port)->node] = end->location;
		}
	}
	VEC_FREE(&comparison.namesakes);
	map_free(&comparison.first_namesake);
	return locations;
}
