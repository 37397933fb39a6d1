/* Replacing a switch or an adapter. The new node stands in for the old one in every plan, so that
 * whatever names the old GUID, in the configuration or in the records, now means the new one. That
 * ends if the old node ever returns. */
#include "fabric/names.h"
#include "manager/maintenance/maintenance.h"

/* By the old node's GUID: {"new_guid", "ports": {old port GUID: new port GUID}, "name",
 * "instead_of", "user", "reason", "since"}. The name holds while the new node calls itself
 * "instead_of". */
#define SECTION "replacements"

static uint64_t guid_in(const char *key)
{
	struct spot spot;

	return spot_parse(key, &spot) ? spot.guid : 0;
}

static struct spot_key guid_key(uint64_t guid)
{
	return spot_key((struct spot){ guid });
}

static void pass_on_name(struct fabric *fabric, struct node *node, const json_t *record)
{
	const char *name = json_get_text(record, "name");
	json_t *own = json_text(node->description);

	if (*name && json_equal(own, json_object_get(record, "instead_of")))
		node->mapped_name = intern_add(&fabric->blobs, name, strlen(name));
	json_decref(own);
}

/* The old port's LID is forgotten once the new port has it, so this happens once. */
static void pass_on_lid(struct plan_input *input, const struct succession *succession)
{
	uint32_t lid = map_get(&input->lids, succession->former);
	uint32_t port = fabric_find_end_port(input->fabric, succession->current);

	if (lid != NO_INDEX && port != NO_INDEX)
		fabric_port(input->fabric, port)->lid = lid;
}

void replacements_apply(const struct maintenance *maintenance, struct plan_input *input)
{
	json_t *records = maintenance_records(maintenance, SECTION), *record, *current;
	struct fabric *fabric = input->fabric;
	const char *key, *former;

	json_object_foreach (records, key, record) {
		uint64_t new_guid = json_get_guid(record, "new_guid");
		uint32_t node = fabric_find_node(fabric, new_guid);

		if (fabric_find_node(fabric, guid_in(key)) != NO_INDEX)
			continue;
		json_object_foreach (json_object_get(record, "ports"), former, current)
			VEC_PUSH(&fabric->successions,
				 (struct succession){ guid_in(former),
						      guid_in(json_string_value(current)) });
		VEC_PUSH(&fabric->successions, (struct succession){ guid_in(key), new_guid });
		if (node != NO_INDEX)
			pass_on_name(fabric, fabric_node(fabric, node), record);
	}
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
	json_decref(records);
}

void replacements_review(struct maintenance *maintenance, const struct fabric *planned)
{
	json_t *records = maintenance_records(maintenance, SECTION), *record;
	const char *key;

	json_object_foreach (records, key, record) {
		uint32_t node = fabric_find_node(planned, guid_in(key));

		if (node == NO_INDEX)
			continue;
		event_emit(&maintenance->manager->events,
			   (struct event){ LOG_LEVEL_WARNING, "replacement-ended", guid_in(key) },
			   "%s is back, so %s no longer stands in for it",
			   node_label(planned, fabric_node(planned, node)).text,
			   json_get_text(record, "new_guid"));
		records_delete(maintenance->manager->records, SECTION, key);
	}
	json_decref(records);
}

json_t *replacements_list(const struct maintenance *maintenance)
{
	json_t *records = maintenance_records(maintenance, SECTION), *list = json_array(), *record;
	const char *key;

	json_object_foreach (records, key, record) {
		json_object_set_new(record, "old_guid", json_string(key));
		json_object_del(record, "ports");
		json_object_del(record, "instead_of");
		json_array_append(list, record);
	}
	json_decref(records);
	return list;
}

/* The old and the new node often share a name, so each is looked for among its own kind. Returns
 * how many there are, and the last of them. */
static size_t match(const struct sm *sm, const char *text, bool present, const struct node **found)
{
	index_vec matches = { 0 };
	size_t count = 0;

	fabric_match_nodes(sm_fabric(sm), text, &matches);
	VEC_FOREACH (node, &matches)
		if (sm_node_present(sm, *node) == present) {
			*found = fabric_node(sm_fabric(sm), *node);
			count++;
		}
	VEC_FREE(&matches);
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

	if (count > 1)
		return FAIL(error, "\"%s\" names %zu nodes that are gone; give the GUID of one",
			    text, count);
	if (!count && match(sm, text, true, &present))
		return FAIL(
			error,
			"%s is in the fabric; remove it first, or give the GUID of the old node",
			node_label(sm_fabric(sm), present).text);
	exchange->old_guid = count ? exchange->old->guid : guid_in(text);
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
static json_t *name_to_pass_on(const struct maintenance *maintenance,
			       const struct exchange *exchange)
{
	json_t *records = maintenance_records(maintenance, SECTION), *record;
	const char *name = exchange->old ? exchange->old->description : "", *key;

	json_object_foreach (records, key, record)
		if (json_get_guid(record, "new_guid") == exchange->old_guid &&
		    *json_get_text(record, "name"))
			name = json_get_text(record, "name");

	json_t *text = json_text(strcmp(name, exchange->new->description) != 0 ? name : "");
	json_decref(records);
	return text;
}

static json_t *make_record(const struct maintenance *maintenance, const struct exchange *exchange)
{
	const struct fabric *live = sm_fabric(maintenance->manager->sm);
	json_t *ports = json_object();

	for (unsigned number = 0; number <= exchange->new->port_count; number++) {
		const struct port *port = node_port(live, exchange->new, number);

		if (port_is_end(live, port))
			json_object_set_new(ports,
					    guid_key(old_port_guid(live, exchange, port)).text,
					    json_guid(port->guid));
	}
	return json_pack("{so so so so}", "new_guid", json_guid(exchange->new->guid), "ports",
			 ports, "name", name_to_pass_on(maintenance, exchange), "instead_of",
			 json_text(exchange->new->description));
}

void replace_command(void *state, struct command_call *call)
{
	struct maintenance *maintenance = state;
	struct manager *manager = maintenance->manager;
	struct exchange exchange = { 0 };
	struct error error;

	if (!maintenance_is_master(maintenance, call))
		return;
	if (!find_both(manager, call->arguments, &exchange, &error) ||
	    (!json_get_flag(call->arguments, "force") &&
	     !is_newcomer(manager->sm, &exchange, &error))) {
		command_fail(call, COMMAND_REFUSED, "%s", error.text);
		return;
	}

	struct name label = node_label(sm_fabric(manager->sm), exchange.new);
	struct spot_key old = guid_key(exchange.old_guid);
	struct operation *operation = operation_begin(
		maintenance, call,
		json_pack("{ss so so}", "old_guid", old.text, "new_guid",
			  json_guid(exchange.new->guid), "new", json_text(label.text)));

	maintenance_record(maintenance, call, SECTION, old.text,
			   make_record(maintenance, &exchange));
	drains_carry_over(maintenance, exchange.old_guid, exchange.new->guid);
	event_emit(&manager->events,
		   (struct event){ LOG_LEVEL_INFO, "replaced", exchange.new->guid,
				   .peer_guid = exchange.old_guid, .user = call->user },
		   "%s takes the place of %s", label.text, old.text);
	if (!exchange.old)
		operation_warn(
			operation,
			"%s left before the manager started, so only a name that was bound or "
			"mapped to it carries over",
			old.text);
	operation_await_plan(operation, operation_succeed);
}
