#include "plan/members.h"

/* A port's claim to membership in one partition. Of the selectors that pick it the most specific
 * counts, and of equally specific ones the most generous, so the greatest number wins. */
enum { MEMBERSHIP = MEMBER_BOTH, SPECIFICITY_SHIFT = 2 };

struct assignment {
	struct members *members;
	const struct fabric *fabric;
	struct host_index *by_claim, *by_trust; /* made when first needed */
	uint8_t *claim;				/* by port index */
	bool *first;				/* likewise: it wants the key at index 0 */
	index_vec assigned, found;
};

void members_grant(struct members *members, uint32_t index, uint16_t key)
{
	const struct fabric *fabric = members->input->fabric;
	const struct port *port = fabric_port(fabric, index);
	pkey_vec *keys = &members->wishes[index].keys;

	VEC_FOREACH (held, keys)
		if (*held == key)
			return;
	if (keys->count < MAX(port_pkey_capacity(fabric, port), 1) ||
	    same_partition(key, PKEY_DEFAULT) || pkey_entry(table_before(members, port), key))
		VEC_PUSH(keys, key);
	else if (!members->overflow[index])
		members->overflow[index] = key;
}

void members_note_ruled(struct members *members, uint32_t port, uint16_t key)
{
	const struct fabric *fabric = members->input->fabric;
	struct partition_result *result = members->result;

	if (!result->ruled)
		result->ruled = ARENA_NEW(&members->plan->arena, pkey_list, fabric->ports.count);
	if (result->ruled[port].count <= port_pkey_capacity(fabric, fabric_port(fabric, port)))
		POLICY_LIST_PUSH(&result->ruled[port], &members->plan->arena, key);
}

const struct partition_policy *members_partition(const struct members *members, uint16_t pkey)
{
	const struct partition_policy *listed =
		partition_by_pkey(&members->rules->partitions, pkey);

	return listed ? listed : partition_by_pkey(&members->state->commanded, pkey);
}

bool members_decide_default(const struct members *members)
{
	return members->rules->partitions.items || members->state->isolated ||
	       members->state->reopened;
}

static const struct host_index *index_for(struct assignment *job,
					  const struct partition_policy *partition,
					  const struct host_selector *selector)
{
	if (selector->kind == SELECT_PATTERN && partition->names == NAMES_TRUST) {
		if (!job->by_claim)
			job->by_claim = host_index_create(job->fabric);
		return job->by_claim;
	}
	if (!job->by_trust)
		job->by_trust = host_index_create_described(job->fabric,
							    job->members->result->names.trusted);
	return job->by_trust;
}

static void assign(struct assignment *job, uint32_t port, uint8_t claim)
{
	if (!job->claim[port])
		VEC_PUSH(&job->assigned, port);
	job->claim[port] = MAX(job->claim[port], claim);
}

static bool is_eligible(const struct assignment *job, const struct partition_policy *partition,
			const struct host_selector *selector, const struct port *port)
{
	const struct node *node = port_node(job->fabric, port);

	if (selector->kind == SELECT_GUID)
		return port->guid == fabric_current_guid(job->fabric, selector->guid) ||
		       job->members->rules->settings.match_node_guids;
	return selector->kind != SELECT_PATTERN || partition->names == NAMES_BIND || port->vport ||
	       node->mapped_name || description_names_a_host(node, node->description);
}

static void assign_set(struct assignment *job, const struct partition_policy *partition,
		       const struct host_set *set, enum membership membership)
{
	FOR_EACH_SELECTOR (selector, set) {
		bool is_closed = partition->pkey == PKEY_DEFAULT && job->members->state->isolated &&
				 selector_picks_every_host(selector);
		unsigned claim = selector_specificity(selector->kind) << SPECIFICITY_SHIFT |
				 (is_closed ? MEMBER_LIMITED : membership);

		job->found.count = 0;
		if (selector->kind == SELECT_GUID)
			host_select_guid(job->fabric, selector, &job->found);
		else
			host_index_select(index_for(job, partition, selector), selector,
					  &job->found);
		VEC_FOREACH (port, &job->found)
			if (is_eligible(job, partition, selector,
					fabric_port(job->fabric, *port))) {
				assign(job, *port, claim);
				job->first[*port] |= selector->index0;
			}
	}
}

static void assign_listed(struct assignment *job, const struct partition_policy *partition)
{
	if (!partition)
		return;
	assign_set(job, partition, &partition->limited, MEMBER_LIMITED);
	assign_set(job, partition, &partition->full, MEMBER_FULL);
	assign_set(job, partition, &partition->both, MEMBER_BOTH);
}

static void grant_assigned(struct assignment *job, const struct partition_policy *partition)
{
	struct members *members = job->members;

	VEC_FOREACH (port, &job->assigned) {
		unsigned membership = job->claim[*port] & MEMBERSHIP;
		uint16_t key = partition->pkey | (membership & MEMBER_FULL ? PKEY_FULL_MEMBER : 0);

		job->claim[*port] = 0;
		members_grant(members, *port, key);

		struct pkey_wishes *wishes = &members->wishes[*port];
		if ((partition->index0 || job->first[*port]) && !wishes->first &&
		    pkey_entry(wished_keys(wishes), key))
			wishes->first = key;
		job->first[*port] = false;
		if (membership == MEMBER_BOTH)
			members_grant(members, *port, partition->pkey);
	}
	job->assigned.count = 0;
}

/* Every port needs the default partition to reach the SA, and the SA needs to be a full member. */
static void assign_in_default(struct assignment *job)
{
	const struct fabric *fabric = job->fabric;
	bool open = !job->members->state->isolated &&
		    partitions_are_bare(&job->members->rules->partitions);

	FOR_EACH_ENDPOINT (port, fabric)
		assign(job, port_index(fabric, port), open ? MEMBER_FULL : MEMBER_LIMITED);
	if (fabric->manager_port != NO_INDEX && !(job->claim[fabric->manager_port] & MEMBER_FULL))
		assign(job, fabric->manager_port, (uint8_t)~MEMBERSHIP | MEMBER_FULL);
}

static void note_assigned_as_ruled(struct assignment *job, uint16_t pkey)
{
	VEC_FOREACH (port, &job->assigned) {
		if (job->claim[*port] & MEMBER_FULL)
			members_note_ruled(job->members, *port, pkey | PKEY_FULL_MEMBER);
		if (job->claim[*port] & MEMBER_LIMITED && pkey != PKEY_DEFAULT)
			members_note_ruled(job->members, *port, pkey);
	}
}

static void grant_partition(struct assignment *job, const struct partition_policy *partition)
{
	const struct partition_policy *commanded =
		partition_by_pkey(&job->members->state->commanded, partition->pkey);

	if (commanded != partition) {
		assign_listed(job, partition);
		note_assigned_as_ruled(job, partition->pkey);
	}
	/* One of another name has lost its P_Key to the rules, and its members are strangers. */
	if (commanded && (!commanded->name || !strcasecmp(commanded->name, partition->name)))
		assign_listed(job, commanded);
	if (partition->pkey == PKEY_DEFAULT)
		assign_in_default(job);
	grant_assigned(job, partition);
}

/* Appends the patterns by which a name grants membership once it is bound. */
static void collect_rules(const partition_list *partitions, struct arena *arena,
			  struct host_set *rules)
{
	VEC_FOREACH (partition, partitions) {
		const struct host_set *sets[] = { &partition->full, &partition->limited,
						  &partition->both };

		for (size_t i = 0; partition->names == NAMES_BIND && i < ARRAY_LENGTH(sets); i++)
			FOR_EACH_SELECTOR (selector, sets[i])
				if (selector->kind == SELECT_PATTERN)
					POLICY_LIST_PUSH(rules, arena, *selector);
	}
}

static bool has_tenant_key(struct pkey_table table)
{
	for (unsigned i = 0; i < table.count; i++)
		if (table.keys[i] & PKEY_DEFAULT && !same_partition(table.keys[i], PKEY_DEFAULT))
			return true;
	return false;
}

struct name_verdict plan_judge_names(const struct fabric *fabric,
				     const struct partition_rules *rules,
				     const struct partition_state *state, struct arena *arena)
{
	SCRATCH_ARENA(scratch);
	struct host_set patterns = { 0 };
	bool *is_tenant = ARENA_NEW(&scratch, bool, fabric->ports.count);

	collect_rules(&rules->partitions, &scratch, &patterns);
	FOR_EACH_ENDPOINT (port, fabric)
		is_tenant[port_index(fabric, port)] = has_tenant_key(port_pkeys(fabric, port));
	VEC_FOREACH (remembered, &state->tables) {
		uint32_t port = fabric_find_end_port(fabric, remembered->guid);

		if (port != NO_INDEX)
			is_tenant[port] |= has_tenant_key(remembered->table);
	}
	return judge_names(&(struct name_evidence){ fabric, &patterns, &state->bindings,
						    &state->departed, &rules->name_map, is_tenant },
			   arena);
}

static struct name_verdict judge(const struct members *members)
{
	const struct fabric *fabric = members->input->fabric;
	struct arena *arena = &members->plan->arena;

	if (!partitions_use_names(&members->rules->partitions, members->state))
		return (struct name_verdict){ ARENA_NEW(arena, const char *, fabric->ports.count) };
	return plan_judge_names(fabric, members->rules, members->state, arena);
}

void members_find(struct members *members)
{
	const partition_list *listed = &members->rules->partitions;
	const struct partition_policy *given_default = partition_by_pkey(listed, PKEY_DEFAULT);
	struct partition_policy implied_default = default_partition();
	struct assignment job = {
		.members = members,
		.fabric = members->input->fabric,
		.claim = NEW_ARRAY(uint8_t, members->input->fabric->ports.count),
		.first = NEW_ARRAY(bool, members->input->fabric->ports.count),
	};

	members->result->names = judge(members);
	if (members_decide_default(members))
		grant_partition(&job, given_default ? given_default : &implied_default);
	if (!listed->items)
		members_keep_installed(members);
	if (members->state->isolated && !partitions_are_bare(listed) &&
	    partitions_leave_default_open(listed))
		plan_warn(
			members->plan,
			"%sall hosts are listed as full members of the default partition, but stay "
			"limited while tenants are isolated; name those that should be full",
			place_prefix(given_default->place).text);
	VEC_FOREACH (partition, listed)
		if (partition != given_default)
			grant_partition(&job, partition);
	VEC_FOREACH (partition, &members->state->commanded)
		if (partition->name && !partition_by_pkey(listed, partition->pkey))
			grant_partition(&job, partition);
	host_index_destroy(job.by_claim);
	host_index_destroy(job.by_trust);
	VEC_FREE(&job.assigned);
	VEC_FREE(&job.found);
	free(job.claim);
	free(job.first);
}

bool members_complain(struct members *members, const char *kind, const struct port *port,
		      const struct error *error)
{
	struct arena *arena = &members->plan->arena;

	POLICY_LIST_PUSH(&members->result->faults, arena,
			 (struct key_fault){ kind, port ? port->guid : 0,
					     arena_strdup(arena, error->text) });
	return members->state->lenient;
}
