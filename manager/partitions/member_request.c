#include "manager/partitions/member_request.h"

#include "plan/changes.h"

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

void member_request_try(const struct member_request *request, struct partition_state *state,
			struct plan_input *input)
{
	partition_list *list = &state->commanded;
	struct partition_policy *partition =
		(struct partition_policy *)partition_by_pkey(list, request->pkey);

	if (!partition) {
		struct partition_policy *longer =
			ARENA_NEW(&input->arena, struct partition_policy, list->count + 1);

		list->items = memcpy(longer, list->items, list->count * sizeof(*longer));
		partition = &longer[list->count++];
		partition->pkey = request->pkey;
	}
	/* For a removal, the trial shows who would be left as a member by the configuration. */
	if (!request->membership) {
		partition->full.count = partition->limited.count = partition->both.count = 0;
		return;
	}

	struct host_set *set = partition_members(partition, request->membership);
	struct host_selector *joined =
		ARENA_NEW(&input->arena, struct host_selector, set->count + request->hosts.count);
	for (size_t i = 0; i < set->count + request->hosts.count; i++)
		joined[i] = i < set->count ? set->items[i] : request->hosts.items[i - set->count];
	*set = (struct host_set){ joined, set->count + request->hosts.count };
}

static void take_port(struct member_request *request, const struct fabric *fabric,
		      const struct port *port)
{
	unsigned standing = port_membership_type(fabric, port, request->pkey);

	VEC_PUSH(&request->guids, port->guid);
	/* It may have been added by its node's GUID while it was absent. */
	if (!request->membership &&
	    fabric_find_end_port(fabric, port_node(fabric, port)->guid) == NO_INDEX)
		VEC_PUSH(&request->former_guids, port_node(fabric, port)->guid);
	VEC_FOREACH (succession, &fabric->successions)
		if (succession->current == port->guid)
			VEC_PUSH(&request->former_guids, succession->former);
	if (!request->membership && standing > (request->pkey == PKEY_DEFAULT ? MEMBER_LIMITED : 0))
		error_set(&request->obstacle,
			  "the configuration makes %s a member; change the file and reload",
			  port_label(fabric, port).text);
}

static void take_absent_by_name(struct member_request *request,
				const struct host_selector *selector, const struct fabric *fabric,
				const binding_list *bindings)
{
	static const struct node host = { .type = NODE_CA };

	VEC_FOREACH (binding, bindings)
		if (binding->bound && !selector->port &&
		    fabric_find_end_port(fabric, fabric_current_guid(fabric, binding->guid)) ==
			    NO_INDEX &&
		    pattern_picks(selector->pattern, &host, binding->description))
			VEC_PUSH(&request->guids, binding->guid);
}

void member_request_resolve(struct member_request *request, const struct plan_input *input,
			    const struct plan *plan)
{
	const struct fabric *fabric = plan->subnet->fabric;
	const char **descriptions = xmemdup(plan->partitions->names.trusted,
					    fabric->ports.count * sizeof(*descriptions));
	SCRATCH index_vec ports = { 0 };

	/* Only a name that can be believed gets a port in, but its own word is enough to get it
	 * out. */
	for (uint32_t port = 0; !request->membership && port < fabric->ports.count; port++)
		if (!descriptions[port])
			descriptions[port] = node_description(
				fabric, port_node(fabric, fabric_port(fabric, port)));

	struct host_index *index = host_index_create_described(fabric, descriptions);
	VEC_FOREACH (selector, &request->hosts) {
		size_t before = request->guids.count;

		ports.count = 0;
		host_index_select(index, selector, &ports);
		VEC_FOREACH (port, &ports)
			take_port(request, fabric, fabric_port(fabric, *port));
		if (selector->kind == SELECT_GUID && !ports.count)
			VEC_PUSH(&request->guids, selector->guid);
		if (selector->kind == SELECT_PATTERN)
			take_absent_by_name(request, selector, fabric,
					    &input->partitions->bindings);
		if (request->guids.count == before)
			error_set(&request->obstacle,
				  "\"%.200s\" names no port, or only ports that wait in `ibfm "
				  "hosts`; give an absent host by its GUID",
				  selector->text);
	}
	host_index_destroy(index);
	free(descriptions);
}

void member_request_free(struct member_request *request)
{
	VEC_FREE(&request->guids);
	VEC_FREE(&request->former_guids);
}
