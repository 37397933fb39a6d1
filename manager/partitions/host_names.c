/* `ibfm hosts`: which names are bound to which ports, and the operator's word on those
 * that wait. */
#include "base/text.h"
#include "manager/partitions/member_request.h"
#include "manager/partitions/partitions.h"
#include "manager/partitions/records.h"
#include "plan/changes.h"

static const struct node any_host = { .type = NODE_CA };

static binding_list load_bindings(struct partitions *partitions, struct arena *arena)
{
	struct partition_state state;

	partition_state_load(&state, partitions->manager->records, &(partition_list){ 0 }, arena);
	return state.bindings;
}

static json_t *binding_as_json(const struct name_binding *binding)
{
	return json_pack("{so so so}", "name",
			 json_text(name_in_description(&any_host, binding->description).text),
			 "description", json_text(binding->description), "guid",
			 json_guid(binding->guid));
}

/* With where it is plugged in, which it cannot lie about. */
static json_t *claimant_as_json(const struct plan *plan, uint32_t index)
{
	const struct fabric *fabric = plan->subnet->fabric;
	const struct port *port = fabric_port(fabric, index), *peer = port_peer(fabric, port);
	const char *bound = plan->partitions->names.trusted[index];
	json_t *claimant = port_as_json(fabric, port);

	json_object_set_new(claimant, "bound_as", bound ? json_text(bound) : json_null());
	json_object_set_new(claimant, "cabled_to",
			    peer ? json_text(port_label(fabric, peer).text) : json_null());
	return claimant;
}

void command_list_hosts(void *state, struct command_call *call)
{
	struct partitions *partitions = state;
	const struct plan *plan = partitions->manager->plan;
	json_t *waiting = json_array(),
	       *bound = json_get_flag(call->arguments, "all") ? json_array() : NULL;
	int count = 0;
	struct arena arena = { 0 };
	binding_list bindings = load_bindings(partitions, &arena);

	if (plan)
		VEC_FOREACH (port, &plan->partitions->names.waiting)
			json_array_append_new(waiting, claimant_as_json(plan, *port));
	VEC_FOREACH (binding, &bindings) {
		count += binding->bound;
		if (binding->bound && bound)
			json_array_append_new(bound, binding_as_json(binding));
	}
	arena_free(&arena);
	command_reply(call, json_pack("{so si so*}", "waiting", waiting, "bound_count", count,
				      "bound", bound));
}

struct decision {
	struct command_call *call;
	json_t *result;
};

static void decision_stored(void *context, bool durable)
{
	struct decision *decision = context;

	if (durable) {
		command_reply(decision->call, decision->result);
	} else {
		json_decref(decision->result);
		command_fail(decision->call, COMMAND_REFUSED,
			     "the change is in force, but could not be stored; check the state "
			     "directory");
	}
	free(decision);
}

static void decide(struct manager *manager, struct command_call *call, const char *verb,
		   json_t *ports)
{
	struct decision *decision = NEW(struct decision);
	const json_t *port;
	size_t index;

	json_array_foreach (ports, index, port)
		event_emit(&manager->events,
			   (struct event){ LOG_LEVEL_INFO, "name-binding", .user = call->user },
			   "%s the name \"%s\" of port %s", verb,
			   json_get_text(port, "description"), json_get_text(port, "guid"));
	*decision = (struct decision){ call, json_pack("{so}", verb, ports) };
	manager_replan(manager);
	records_sync(manager->records, decision_stored, decision);
}

static bool read_hosts(struct partitions *partitions, struct command_call *call,
		       struct arena *arena, struct host_set *hosts)
{
	struct member_request request = { 0 };
	struct error error;

	if (!partitions_can_change(partitions, call))
		return false;
	if (!member_request_read(&request, json_object_get(call->arguments, "host"),
				 partitions->manager->policy, arena, &error)) {
		command_fail(call, COMMAND_MISUSED, "%s", error.text);
		return false;
	}
	*hosts = request.hosts;
	return true;
}

static json_t *accept_waiting(struct manager *manager, const struct host_set *hosts)
{
	const struct fabric *fabric = manager->plan->subnet->fabric;
	char description[PRINTABLE_SIZE(DESCRIPTION_BYTES)];
	json_t *accepted = json_array();

	VEC_FOREACH (index, &manager->plan->partitions->names.waiting) {
		const struct port *port = fabric_port(fabric, *index);

		if (!host_set_contains(hosts, fabric, port))
			continue;
		text_printable(description, sizeof(description),
			       port_node(fabric, port)->description);
		record_binding(manager->records,
			       &(struct name_binding){ port->guid, description, true });
		json_array_append_new(accepted, claimant_as_json(manager->plan, *index));
	}
	return accepted;
}

void command_accept_hosts(void *state, struct command_call *call)
{
	struct partitions *partitions = state;
	struct arena arena = { 0 };
	struct host_set hosts;

	if (read_hosts(partitions, call, &arena, &hosts)) {
		json_t *accepted = accept_waiting(partitions->manager, &hosts);

		if (json_array_size(accepted)) {
			decide(partitions->manager, call, "accepted", accepted);
		} else {
			json_decref(accepted);
			command_fail(call, COMMAND_REFUSED,
				     "no such port waits; `ibfm hosts` lists those that do");
		}
	}
	arena_free(&arena);
}

static bool names_binding(const struct host_set *hosts, const struct name_binding *binding)
{
	VEC_FOREACH (selector, hosts)
		if (selector->kind == SELECT_PATTERN
			    ? pattern_picks(selector->pattern, &any_host, binding->description)
			    : selector->kind == SELECT_ALL || selector->guid == binding->guid)
			return true;
	return false;
}

void command_forget_hosts(void *state, struct command_call *call)
{
	struct partitions *partitions = state;
	struct arena arena = { 0 };
	struct host_set hosts;

	if (read_hosts(partitions, call, &arena, &hosts)) {
		binding_list bindings = load_bindings(partitions, &arena);
		json_t *forgotten = json_array();

		VEC_FOREACH (binding, &bindings)
			if (names_binding(&hosts, binding)) {
				record_binding_forgotten(partitions->manager->records,
							 binding->guid);
				json_array_append_new(forgotten, binding_as_json(binding));
			}
		decide(partitions->manager, call, "forgot", forgotten);
	}
	arena_free(&arena);
}
