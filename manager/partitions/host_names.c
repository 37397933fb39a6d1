/* `ibfm hosts`: which names are bound to which ports, and the operator's word on those
 * that wait. */
#include "base/text.h"
#include "manager/commands/behind.h"
#include "manager/partitions/edit.h"
#include "manager/partitions/member_request.h"
#include "plan/changes.h"

static const struct node any_host = { .type = NODE_CA };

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

static size_t count_claimants(const struct plan *plan)
{
	return plan ? plan->partitions->names.waiting.count + plan->partitions->names.unheeded.count
		    : 0;
}

/* Its port index. */
static uint32_t nth_claimant(const struct plan *plan, size_t n)
{
	const struct name_verdict *names = &plan->partitions->names;

	return n < names->waiting.count ? names->waiting.items[n]
					: names->unheeded.items[n - names->waiting.count];
}

void serve_hosts(void *state, struct command_call *call)
{
	struct partitions *partitions = state;
	const struct plan *plan = partitions->manager->plan;
	json_t *waiting = json_array(),
	       *bound = json_get_flag(call->arguments, "all") ? json_array() : NULL;
	int count = 0;
	SCRATCH_ARENA(arena);

	for (size_t n = 0; n < count_claimants(plan); n++)
		json_array_append_new(waiting, claimant_as_json(plan, nth_claimant(plan, n)));
	FOR_EACH_RECORD (struct name_binding, binding, partitions->manager->records, &names_section,
			 &arena) {
		count += binding->bound;
		if (binding->bound && bound)
			json_array_append_new(bound, binding_as_json(binding));
	}
	command_reply(call, json_pack("{so si so*}", "waiting", waiting, "bound_count", count,
				      "bound", bound));
}

static void report_decision(struct change *change, const char *verb, json_t *ports)
{
	FOR_EACH_JSON (port, ports)
		change_announce(change, (struct event){ LOG_LEVEL_INFO, "name-binding" },
				"%s the name \"%s\" of port %s", verb,
				json_get_text(port, "description"), json_get_text(port, "guid"));
	change_report(change, json_pack("{so}", verb, ports));
}

static bool check_accept(struct change *change)
{
	const struct plan *plan = change->manager->plan;
	const struct fabric *fabric = plan->subnet->fabric;
	char description[PRINTABLE_SIZE(DESCRIPTION_BYTES)];
	struct host_set hosts;

	if (!member_request_read(change, change->manager->policy, &hosts))
		return false;

	json_t *accepted = json_array();
	for (size_t n = 0; n < count_claimants(plan); n++) {
		const struct port *port = fabric_port(fabric, nth_claimant(plan, n));

		if (!host_set_contains(&hosts, fabric, port))
			continue;
		text_printable(description, sizeof(description),
			       port_node(fabric, port)->description);
		records_write(change->draft, &names_section,
			      &(struct name_binding){ port->guid, description, true });
		json_array_append_new(accepted, claimant_as_json(plan, nth_claimant(plan, n)));
		VEC_PUSH(&((struct edit *)change->own)->guids, port->guid);
	}
	report_decision(change, "accepted", accepted);
	return json_array_size(accepted) ||
	       REFUSE(change, "no such port waits; `ibfm hosts` lists those that do");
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

/* That frees the P_Keys of deleted partitions that it left with. */
static void forget_keys_if_absent(struct change *change, uint64_t guid)
{
	if (!planned_port(change->manager, guid))
		records_erase(change->draft, &tables_section, &(struct remembered_pkeys){ guid });
}

static bool check_forget(struct change *change)
{
	struct host_set hosts;

	if (!member_request_read(change, change->manager->policy, &hosts))
		return false;

	json_t *forgotten = json_array();
	FOR_EACH_RECORD (struct name_binding, binding, change->draft, &names_section,
			 &change->arena)
		if (names_binding(&hosts, binding)) {
			records_erase(change->draft, &names_section, binding);
			json_array_append_new(forgotten, binding_as_json(binding));
			forget_keys_if_absent(change, binding->guid);
		}
	VEC_FOREACH (selector, &hosts)
		if (selector->kind == SELECT_GUID)
			forget_keys_if_absent(change, selector->guid);
	report_decision(change, "forgot", forgotten);
	return true;
}

static void enact(struct change *change)
{
	((struct partitions *)change->state)->names_changed = change->number;
}

/* A binding decides for every port that bears its name, so all are looked at. */
static enum change_verdict confirm(struct change *change)
{
	VEC_FOREACH (guid, &((struct edit *)change->own)->guids)
		if (change->manager->plan && confirm_all_keys(change, *guid) == CHANGE_FAILED)
			return CHANGE_FAILED;
	return confirm_fabric(change);
}

const struct change_type accept_hosts_change = { sizeof(struct edit), .check = check_accept,
						 .enact = enact, .confirm = confirm,
						 .end = edit_end };
const struct change_type forget_hosts_change = { sizeof(struct edit), .revokes = true,
						 .check = check_forget, .enact = enact,
						 .confirm = confirm };
