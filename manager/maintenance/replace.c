/* Replacing a switch or an adapter. The new node stands in for the old one in every plan, so that
 * whatever names the old GUID, in the configuration or in the records, now means the new one. That
 * ends if the old node ever returns. */
#include "fabric/names.h"
#include "manager/commands/behind.h"
#include "manager/maintenance/drains.h"
#include "manager/maintenance/maintenance.h"

struct replacement {
	uint64_t old_guid, new_guid;
	struct {
		struct succession *items;
		size_t count;
	} ports;
	const char *name,
		*instead_of; /* the name holds while the new node calls itself the latter */
	struct signature by;
};

static const struct section section = {
	"replacements",
	SECTION_VERSIONED,
	sizeof(struct replacement),
	.key = FIELDS(FIELD(struct replacement, old_guid, field_hex, .least = 1)),
	.members = FIELDS(FIELD(struct replacement, new_guid, field_hex, .least = 1),
			  FIELD(struct replacement, ports, field_map,
				.pair = FIELDS(FIELD(struct succession, former, field_hex),
					       FIELD(struct succession, current, field_hex)),
				.pair_size = sizeof(struct succession)),
			  FIELD(struct replacement, name, field_text),
			  FIELD(struct replacement, instead_of, field_text),
			  SIGNATURE_FIELDS(struct replacement)),
	.access = grants_access,
};

static struct spot_key guid_key(uint64_t guid)
{
	return spot_key((struct spot){ guid });
}

/* A description is stored as ibfm shows it. */
static const char *as_shown(const char *description, struct arena *arena)
{
	json_auto_t *text = json_text(description);

	return arena_strdup(arena, json_string_value(text));
}

/* The old port's LID is forgotten once the new port has it, so this happens once. */
static void pass_on_lid(struct plan_input *input, const struct succession *succession)
{
	uint32_t lid = map_get(&input->lids, succession->former);
	uint32_t port = fabric_find_end_port(input->fabric, succession->current);

	if (lid != NO_INDEX && port != NO_INDEX)
		fabric_port(input->fabric, port)->lid = lid;
}

static void stand_in(struct plan_input *input, const struct replacement *replacement)
{
	struct fabric *fabric = input->fabric;
	uint32_t index = fabric_find_node(fabric, replacement->new_guid);
	struct node *node = index == NO_INDEX ? NULL : fabric_node(fabric, index);

	VEC_FOREACH (port, &replacement->ports)
		VEC_PUSH(&fabric->successions, *port);
	VEC_PUSH(&fabric->successions,
		 (struct succession){ replacement->old_guid, replacement->new_guid });
	if (node && *replacement->name &&
	    !strcmp(as_shown(node->description, &input->arena), replacement->instead_of))
		node->mapped_name =
			intern_add(&fabric->blobs, replacement->name, strlen(replacement->name));
}

static void prepare_plan(UNUSED void *manager, struct records *records, struct plan_input *input)
{
	struct fabric *fabric = input->fabric;

	FOR_EACH_RECORD (struct replacement, replacement, records, &section, &input->arena)
		if (fabric_find_node(fabric, replacement->old_guid) == NO_INDEX)
			stand_in(input, replacement);
	/* A replacement may have been replaced in its turn. */
	VEC_FOREACH (succession, &fabric->successions) {
		for (size_t step = 0; step < fabric->successions.count; step++) {
			uint64_t next = fabric_current_guid(fabric, succession->current);

			if (next == succession->current)
				break;
			succession->current = next;
		}
		pass_on_lid(input, succession);
	}
}

/* Whether one node stands in for another depends on which are there. */
static bool unsettles_plan(void *state)
{
	SCRATCH_ARENA(arena);

	FOR_EACH_RECORD (struct replacement, replacement, ((struct manager *)state)->records,
			 &section, &arena)
		return true;
	return false;
}

static void end_those_that_are_back(void *state)
{
	struct manager *manager = state;
	const struct fabric *planned = manager->published->fabric;
	SCRATCH_ARENA(arena);

	/* While changes keep coming, that plan may be from before the old node left. */
	if (!manager_settled(manager))
		return;
	FOR_EACH_RECORD (struct replacement, replacement, manager->records, &section, &arena) {
		uint32_t node = fabric_find_node(planned, replacement->old_guid);

		if (node == NO_INDEX)
			continue;
		event_emit(&manager->events,
			   (struct event){ LOG_LEVEL_WARNING, "replacement-ended",
					   replacement->old_guid },
			   "%s is back, so %s no longer stands in for it",
			   node_label(planned, fabric_node(planned, node)).text,
			   guid_key(replacement->new_guid).text);
		records_erase(manager->records, &section, replacement);
	}
}

const struct feature replacements_feature = { .unsettles_plan = unsettles_plan,
					      .prepare_plan = prepare_plan,
					      .subnet_up = end_those_that_are_back,
					      .sections = SECTIONS(&section) };

json_t *replacements_list(struct manager *manager)
{
	SCRATCH_ARENA(arena);
	json_t *list = json_array();

	FOR_EACH_RECORD (struct replacement, each, manager->records, &section, &arena)
		json_array_append_new(
			list,
			signed_json(json_pack("{so so so}", "old_guid", json_guid(each->old_guid),
					      "new_guid", json_guid(each->new_guid), "name",
					      json_text(each->name)),
				    &each->by));
	return list;
}

/* The old and the new node often share a name, so each is looked for among its own kind. Returns
 * how many there are, and the last of them. */
static size_t match(const struct sm *sm, const char *text, bool present, const struct node **found)
{
	SCRATCH index_vec matches = { 0 };
	size_t count = 0;

	fabric_match_nodes(sm_fabric(sm), text, &matches);
	VEC_FOREACH (node, &matches)
		if (sm_node_present(sm, *node) == present) {
			*found = fabric_node(sm_fabric(sm), *node);
			count++;
		}
	return count;
}

struct exchange {
	uint64_t old_guid;
	const struct node *old; /* NULL if it left before this manager started */
	const struct node *new;
};

static bool find_old(const struct sm *sm, const char *text, struct exchange *exchange,
		     struct error *error)
{
	size_t count = match(sm, text, false, &exchange->old);
	const struct node *present;
	struct spot spot;

	if (count > 1)
		return FAIL(error, "\"%s\" names %zu nodes that are gone; give the GUID of one",
			    text, count);
	if (!count && match(sm, text, true, &present))
		return FAIL(
			error,
			"%s is in the fabric; remove it first, or give the GUID of the old node",
			node_label(sm_fabric(sm), present).text);
	exchange->old_guid = count ? exchange->old->guid : spot_parse(text, &spot) ? spot.guid : 0;
	return exchange->old_guid ||
	       FAIL(error,
		    "no node called \"%s\" has left since the manager started; give its GUID",
		    text);
}

/* Of a port that was never seen, the GUID is taken to lie as far from the node's as the new one. */
static uint64_t old_port_guid(const struct fabric *live, const struct exchange *exchange,
			      const struct port *new_port)
{
	const struct node *old = exchange->old;

	if (old && new_port->number <= old->port_count &&
	    node_port(live, old, new_port->number)->guid)
		return node_port(live, old, new_port->number)->guid;
	return exchange->old_guid + (new_port->guid - exchange->new->guid);
}

static bool find_both(const struct manager *manager, const json_t *arguments,
		      struct exchange *exchange, struct error *error)
{
	const struct fabric *live = sm_fabric(manager->sm);
	const char *text = json_get_text(arguments, "new");
	size_t count = match(manager->sm, text, true, &exchange->new);

	if (!count)
		return FAIL(error,
			    "no node in the fabric is called \"%s\"; `ibfm nodes` lists them",
			    text);
	if (count > 1)
		return FAIL(error, "\"%s\" names %zu nodes in the fabric; give the new node's GUID",
			    text, count);
	if (!find_old(manager->sm, json_get_text(arguments, "old"), exchange, error))
		return false;
	if (exchange->old && exchange->old->type != exchange->new->type)
		return FAIL(error, "%s and %s are different kinds of node",
			    node_label(live, exchange->old).text,
			    node_label(live, exchange->new).text);

	bool known = exchange->old;
	for (unsigned number = 0; number <= exchange->new->port_count; number++) {
		const struct port *port = node_port(live, exchange->new, number);

		known |= port_is_end(live, port) &&
			 manager_remembered_lid(manager, old_port_guid(live, exchange, port));
	}
	return known || FAIL(error, "the manager has never seen a node with the GUID %s",
			     guid_key(exchange->old_guid).text);
}

/* A slip of the finger must not take its LID and name from a node that is at work. */
static bool is_newcomer(const struct sm *sm, const struct exchange *exchange, struct error *error)
{
	const struct fabric *live = sm_fabric(sm);

	if (!exchange->old ||
	    !sm_nodes_met(sm, exchange->old - live->nodes.items, exchange->new - live->nodes.items))
		return true;
	return FAIL(error,
		    "%s was in the fabric before %s left, and would lose its own LID and name; "
		    "add --force if it is the spare",
		    node_label(live, exchange->new).text, node_label(live, exchange->old).text);
}

/* What the old node went by, if that is known and the new one calls itself otherwise. */
static const char *name_to_pass_on(struct change *change, const struct exchange *exchange)
{
	const char *name = exchange->old ? exchange->old->description : "";

	FOR_EACH_RECORD (struct replacement, earlier, change->draft, &section, &change->arena)
		if (earlier->new_guid == exchange->old_guid && *earlier->name)
			name = earlier->name;
	return strcmp(name, exchange->new->description) != 0 ? as_shown(name, &change->arena) : "";
}

static void record(struct change *change, const struct exchange *exchange)
{
	const struct fabric *live = sm_fabric(change->manager->sm);
	struct replacement *replacement = change->own;

	*replacement = (struct replacement){
		exchange->old_guid,
		exchange->new->guid,
		{ ARENA_NEW(&change->arena, struct succession, exchange->new->port_count + 1) },
		name_to_pass_on(change, exchange),
		as_shown(exchange->new->description, &change->arena),
		change_signature(change),
	};
	for (unsigned number = 0; number <= exchange->new->port_count; number++) {
		const struct port *port = node_port(live, exchange->new, number);

		if (port_is_end(live, port))
			replacement->ports.items[replacement->ports.count++] =
				(struct succession){ old_port_guid(live, exchange, port),
						     port->guid };
	}
	records_write(change->draft, &section, replacement);
	drains_carry_over(change->draft, replacement->old_guid, replacement->new_guid);
}

static bool check(struct change *change)
{
	const struct manager *manager = change->manager;
	struct exchange exchange = { 0 };

	if (!find_both(manager, change->arguments, &exchange, &change->error) ||
	    (!json_get_flag(change->arguments, "force") &&
	     !is_newcomer(manager->sm, &exchange, &change->error)))
		return false;

	struct name label = node_label(sm_fabric(manager->sm), exchange.new);
	struct spot_key old = guid_key(exchange.old_guid);

	record(change, &exchange);
	change_report(change,
		      json_pack("{ss so so}", "old_guid", old.text, "new_guid",
				json_guid(exchange.new->guid), "new", json_text(label.text)));
	change_announce(change,
			(struct event){ LOG_LEVEL_INFO, "replaced", exchange.new->guid,
					.peer_guid = exchange.old_guid },
			"%s takes the place of %s", label.text, old.text);
	if (!exchange.old)
		change_warn(change,
			    "%s left before the manager started, so only a name that was bound or "
			    "mapped to it carries over",
			    old.text);
	return true;
}

static enum change_verdict confirm(struct change *change)
{
	const struct replacement *replacement = change->own;
	uint64_t guids[MAX_PORTS + 1];

	for (size_t i = 0; i < replacement->ports.count; i++)
		guids[i] = replacement->ports.items[i].current;
	return confirm_ports(change, guids, replacement->ports.count);
}

const struct change_type replace_change = { sizeof(struct replacement), .check = check,
					    .confirm = confirm };
