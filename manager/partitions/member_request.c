#include "manager/partitions/member_request.h"

#include "base/text.h"
#include "manager/partitions/partitions.h"
#include "policy/pattern.h"

#include <inttypes.h>

bool member_request_read(struct change *change, const struct policy *policy, struct host_set *hosts)
{
	const json_t *words = json_object_get(change->arguments, "host");
	struct partition_policy listed = { .name = "",
					   .full.items =
						   ARENA_NEW(&change->arena, struct host_selector,
							     json_array_size(words)) };

	for (; listed.full.count < json_array_size(words); listed.full.count++) {
		const char *word = json_string_value(json_array_get(words, listed.full.count));
		struct host_selector *selector = &listed.full.items[listed.full.count];

		change->misused =
			!host_selector_parse(&change->arena, word, selector, &change->error);
		if (change->misused)
			return false;
		selector->group = policy_group(policy, selector->text);
		if (selector->group)
			selector->kind = SELECT_GROUP;
	}
	*hosts = partition_copy(&listed, &change->arena).full;
	return true;
}

const struct port *planned_port(const struct manager *manager, uint64_t guid)
{
	const struct fabric *fabric = manager->plan->subnet->fabric;
	uint32_t index = fabric_find_end_port(fabric, guid);

	return index == NO_INDEX ? NULL : fabric_port(fabric, index);
}

static const struct name_binding *binding_of(struct change *change, uint64_t guid)
{
	return records_read(change->draft, &names_section, &(struct name_binding){ guid },
			    &change->arena);
}

const char *known_description(struct change *change, uint64_t guid)
{
	const struct plan *plan = change->manager->plan;
	const struct port *port = planned_port(change->manager, guid);
	const char *trusted =
		port ? plan->partitions->names.trusted[port_index(plan->subnet->fabric, port)]
		     : NULL;
	const struct name_binding *binding = trusted ? NULL : binding_of(change, guid);

	return binding ? binding->description : trusted;
}

struct name member_label(struct change *change, uint64_t guid)
{
	const struct port *port = planned_port(change->manager, guid);
	struct name label;

	if (port)
		return port_label(change->manager->plan->subnet->fabric, port);
	snprintf(label.text, sizeof(label.text), "the absent port 0x%016" PRIx64, guid);
	return label;
}

struct search {
	struct change *change;
	struct member_request *request;
	const struct fabric *planned, *live;
	struct name_verdict names; /* judged when first needed */
	struct map taken;	   /* GUIDs, to their places in the request */
	struct map granting;	   /* hashes of the names by which ports were let in */
	size_t found;
};

/* The plan's verdict, unless the operator has spoken since or names were not in use then. */
static void judge_if_needed(struct search *search)
{
	struct change *change = search->change;
	struct partitions *partitions = change->state;

	if (search->names.judged)
		return;
	search->names = change->manager->plan->partitions->names;
	if (search->names.judged &&
	    manager_progress(change->manager)->applied >= partitions->names_changed)
		return;

	struct partition_rules rules = policy_partition_rules(rules_policy(&partitions->rules));
	struct partition_state state = { 0 };
	partitions_load(partitions, &state, change->draft, &rules.partitions, &change->arena);
	search->names = plan_judge_names(search->planned, &rules, &state, &change->arena);
}

static void take_port(struct search *search, uint64_t guid, bool on_its_word)
{
	struct member_request *request = search->request;
	uint32_t place = map_number(&search->taken, guid);

	search->found++;
	if (place == request->ports.count)
		VEC_PUSH(&request->ports, (struct named_port){ guid, true });
	request->ports.items[place].on_its_word &= on_its_word;
}

/* A node that has left is still in the live model, which knows its ports. */
static void take_absent(struct search *search, uint64_t guid)
{
	uint32_t node = fabric_find_end_port(search->live, guid) == NO_INDEX
				? fabric_find_node(search->live, guid)
				: NO_INDEX;
	size_t before = search->found;

	if (node != NO_INDEX && !search->request->grants)
		FOR_EACH_PORT (port, search->live, fabric_node(search->live, node))
			if (fabric_find_end_port(search->live, port->guid) ==
			    port_index(search->live, port))
				take_port(search, port->guid, false);
	if (search->found == before)
		take_port(search, guid, false);
}

static void take_by_guid(struct search *search, const struct host_selector *selector)
{
	uint64_t guid = fabric_current_guid(search->planned, selector->guid);
	SCRATCH index_vec ports = { 0 };

	host_select_guid(search->planned, selector, &ports);
	VEC_FOREACH (port, &ports)
		take_port(search, fabric_port(search->planned, *port)->guid, false);
	if (!ports.count)
		take_absent(search, guid);
}

static bool has_number(const struct search *search, uint64_t guid, unsigned number)
{
	uint32_t port = fabric_find_end_port(search->live, guid);

	return port != NO_INDEX && fabric_port(search->live, port)->number == number;
}

/* Two adapters never describe themselves alike, unless their hosts give no more than a name. */
static bool is_unambiguous(struct search *search, const struct known_name *known,
			   struct map *described)
{
	struct change *change = search->change;
	const struct port *port = planned_port(change->manager, known->guid);
	uint64_t hash = hash_of_name(known->description);

	if (!port || !strcmp(known->name, known->description) ||
	    search->names.trusted[port_index(search->planned, port)])
		return true;
	if (!map_has(described, hash))
		map_put(described, hash, port->node);
	return map_get(described, hash) == port->node ||
	       REFUSE(change,
		      "several adapters have called themselves \"%.100s\" from the start; give the "
		      "right ones by GUID, or name them in node-name-map",
		      known->description);
}

static bool heed_claim(struct search *search, const struct known_name *claim)
{
	struct change *change = search->change;

	if (!search->request->grants && claim->standing != NAME_CLAIMED)
		take_port(search, claim->guid, true);
	else if (claim->standing == NAME_PENDING)
		return REFUSE(
			change,
			"%s claims that name too, and may be one more adapter of the host; if "
			"it is, run `ibfm hosts accept 0x%016" PRIx64
			"`, and if not, give the host's ports by GUID",
			member_label(change, claim->guid).text, claim->guid);
	else
		change_warn(change, "%s only claims that name, and is left out; see `ibfm hosts`",
			    member_label(change, claim->guid).text);
	return true;
}

static bool take_by_name(struct search *search, const struct host_selector *selector)
{
	const char *pattern = selector->pattern;
	bool whole = pattern_is_for_descriptions(pattern),
	     literal = !whole && !pattern[pattern_literal_length(pattern)];
	uint64_t hash = hash_of_name(pattern);
	SCRATCH_MAP(described);

	judge_if_needed(search);
	VEC_FOREACH (known, &search->names.directory) {
		if ((literal && known->hash != hash) ||
		    !pattern_matches(pattern, whole ? known->description : known->name) ||
		    (selector->port && !has_number(search, known->guid, selector->port)))
			continue;
		if (known->standing > NAME_MAPPED) {
			if (!heed_claim(search, known))
				return false;
			continue;
		}
		if (search->request->grants && !is_unambiguous(search, known, &described))
			return false;
		if (known->standing == NAME_MAPPED)
			take_absent(search, known->guid);
		else
			take_port(search, known->guid, false);
		if (search->request->grants)
			map_put(&search->granting, known->hash, 0);
	}
	return true;
}

static void take_by_kind(struct search *search, const struct host_selector *selector)
{
	FOR_EACH_ENDPOINT (port, search->planned)
		if (selector_picks(selector, search->planned, port))
			take_port(search, port->guid, false);
	judge_if_needed(search);
	VEC_FOREACH (known, &search->names.directory)
		if (known->standing == NAME_OWNED &&
		    !planned_port(search->change->manager, known->guid) &&
		    selector_picks_absent(selector, known->guid, NULL))
			take_port(search, known->guid, false);
}

/* To every adapter of those hosts, also those that the command did not pick. */
static void bind_names(struct search *search)
{
	char text[PRINTABLE_SIZE(DESCRIPTION_BYTES)];

	/* No plan has seen to it that these are remembered. */
	if (search->names.changes.items !=
	    search->change->manager->plan->partitions->names.changes.items)
		VEC_FOREACH (binding, &search->names.changes)
			records_write(search->change->draft, &names_section, binding);
	VEC_FOREACH (known, &search->names.directory) {
		if (known->standing != NAME_OWNED || !map_has(&search->granting, known->hash))
			continue;

		const struct name_binding *binding = binding_of(search->change, known->guid);
		if (!binding || !binding->bound)
			records_write(search->change->draft, &names_section,
				      &(struct name_binding){ known->guid,
							      text_printable(text, sizeof(text),
									     known->description),
							      true });
	}
}

static bool take_selected(struct search *search, const struct host_selector *selector)
{
	size_t before = search->found;

	if (selector->kind == SELECT_GUID)
		take_by_guid(search, selector);
	else if (selector->kind != SELECT_PATTERN)
		take_by_kind(search, selector);
	else if (!take_by_name(search, selector))
		return false;
	return search->found > before ||
	       REFUSE(search->change,
		      "\"%.200s\" names no port, or only ports that wait in `ibfm hosts`; give a "
		      "host that was never seen by its GUID",
		      selector->text);
}

bool member_request_resolve(struct change *change, struct member_request *request)
{
	struct search search = { change, request, change->manager->plan->subnet->fabric,
				 sm_fabric(change->manager->sm) };
	bool resolved = true;

	VEC_FOREACH (selector, &request->hosts)
		resolved = resolved && take_selected(&search, selector);
	if (resolved && search.granting.count)
		bind_names(&search);
	map_free(&search.taken);
	map_free(&search.granting);
	return resolved;
}
