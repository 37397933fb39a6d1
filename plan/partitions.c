/* P_Key tables. A policy with partitions decides every key. One that is silent leaves each port the
 * keys that it has, whoever wrote them, and changes only those of partitions made by command. */
#include "plan/members.h"
#include "plan/steps.h"

static void arrange_tables(struct members *members)
{
	struct fabric *fabric = members->input->fabric;
	SCRATCH pkey_vec table = { 0 };
	struct pkey_homes homes = members_choose_indices(members);

	FOR_EACH_ENDPOINT (port, fabric) {
		struct pkey_wishes *wishes = &members->wishes[port_index(fabric, port)];
		unsigned capacity = MAX(port_pkey_capacity(fabric, port), 1);

		wishes->homes = &homes;
		pkey_table_arrange(wishes, table_before(members, port), capacity, &table);
		/* A port that carries nothing yet can have its empty index 0 filled. */
		if (!table.items[0] && is_blank(fabric, port)) {
			VEC_FOREACH (key, &wishes->keys)
				if ((*key & PKEY_DEFAULT) == PKEY_DEFAULT)
					wishes->first = MAX(wishes->first, *key);
			pkey_table_arrange(wishes, table_before(members, port), capacity, &table);
		}
		port_set_pkeys(fabric, port, table.items, table.count);
		wishes->homes = NULL;
	}
	pkey_homes_free(&homes);
}

static void recall_tables(struct members *members)
{
	const struct fabric *fabric = members->input->fabric;

	VEC_FOREACH (remembered, &members->state->tables) {
		uint32_t port = fabric_find_end_port(fabric, remembered->guid);

		if (port != NO_INDEX)
			members->remembered[port] = remembered->table;
	}
	VEC_FOREACH (succession, &fabric->successions) {
		uint32_t port = fabric_find_end_port(fabric, succession->current);

		VEC_FOREACH (remembered, &members->state->tables)
			if (remembered->guid == succession->former && port != NO_INDEX &&
			    !members->remembered[port].count)
				members->remembered[port] = remembered->table;
	}
}

/* A fabric without partitions has nothing to remember. */
static void note_changed_tables(struct members *members)
{
	const struct fabric *fabric = members->input->fabric;
	struct arena *arena = &members->plan->arena;
	bool partitioned = false;

	VEC_FOREACH (port, &fabric->ports)
		partitioned |= port_is_endpoint(fabric, port) &&
			       !is_factory_table(port_pkeys(fabric, port));
	VEC_FOREACH (port, &fabric->ports) {
		struct pkey_table was = members->remembered[port_index(fabric, port)];
		struct pkey_table is = partitioned && port_is_endpoint(fabric, port)
					       ? port_pkeys(fabric, port)
					       : (struct pkey_table){ 0 };
		size_t bytes = is.count * sizeof(*is.keys);

		if (!pkeys_equal(was, is))
			POLICY_LIST_PUSH(
				&members->result->changed_tables, arena,
				(struct remembered_pkeys){
					port->guid,
					{ arena_memdup(arena, is.keys, bytes), is.count } });
	}
}

/* `listed` is by P_Key. */
static void list_partition(struct members *members, bool *listed, struct partition_policy partition,
			   enum partition_origin origin)
{
	struct arena *arena = &members->plan->arena;

	if (!partition.name || listed[partition.pkey])
		return;
	listed[partition.pkey] = true;
	partition.full = partition.limited = partition.both = (struct host_set){ 0 };
	partition.origin = origin;
	POLICY_LIST_PUSH(&members->result->in_force, arena, partition_copy(&partition, arena));
}

static void list_in_force(struct members *members)
{
	SCRATCH bool *listed = NEW_ARRAY(bool, PKEY_DEFAULT + 1);

	VEC_FOREACH (partition, &members->rules->partitions)
		list_partition(members, listed, *partition, PARTITION_FROM_FILE);
	list_partition(members, listed, default_partition(), PARTITION_IMPLIED);
	VEC_FOREACH (partition, &members->state->commanded)
		list_partition(members, listed, *partition, PARTITION_BY_COMMAND);
	for (size_t port = 0; port < members->input->fabric->ports.count; port++)
		VEC_FOREACH (key, &members->wishes[port].keys)
			if (!listed[*key & PKEY_DEFAULT])
				list_partition(members, listed,
					       adopted_partition(*key & PKEY_DEFAULT,
								 &members->plan->arena),
					       PARTITION_ADOPTED);
}

static bool check_commanded(struct members *members, struct error *error)
{
	const partition_list *listed = &members->rules->partitions;

	VEC_FOREACH (made, &members->state->commanded) {
		if (!made->name)
			continue;

		const struct partition_policy *by_pkey = partition_by_pkey(listed, made->pkey);
		const struct partition_policy *by_name = partition_by_name(listed, made->name);
		if (by_pkey == by_name)
			continue;
		error_set_at(error, (by_pkey ? by_pkey : by_name)->place,
			     "this clashes with partition \"%s\" (P_Key 0x%04x), which was made by "
			     "command; give it the same name and P_Key, or another of both",
			     made->name, made->pkey);
		if (!members_complain(members, "partitions-clash", NULL, error))
			return false;
	}
	return true;
}

bool plan_partitions(struct plan_input *input, struct plan *plan, struct error *error)
{
	SCRATCH_ARENA(scratch);
	static const struct partition_state no_state;
	const struct partition_state *state = input->partitions ? input->partitions : &no_state;
	struct partition_rules own = policy_partition_rules(input->policy);
	size_t ports = input->fabric->ports.count;
	struct members members = {
		.input = input,
		.plan = plan,
		.state = state,
		.rules = state->held ? state->held : &own,
		.result = ARENA_NEW(&plan->arena, struct partition_result, 1),
		.wishes = ARENA_NEW(&scratch, struct pkey_wishes, ports),
		.remembered = ARENA_NEW(&scratch, struct pkey_table, ports),
		.overflow = ARENA_NEW(&scratch, uint16_t, ports),
	};

	recall_tables(&members);
	members_find(&members);
	members_doubt(&members);
	members_await_former(&members);
	members_choose_guards(&members);

	bool planned = check_commanded(&members, error) && members_keep_apart(&members, error) &&
		       members_fit(&members, error) && members_fit_virtual(&members, error);
	if (planned) {
		arrange_tables(&members);
		note_changed_tables(&members);
		list_in_force(&members);
		members_enforce(&members);
		POLICY_LIST_SET(&members.result->moving, &plan->arena, &state->moving);
		plan->partitions = members.result;
	}
	for (size_t port = 0; port < ports; port++)
		VEC_FREE(&members.wishes[port].keys);
	return planned;
}
