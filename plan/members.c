#include "plan/members.h"

enum { MAX_OVERFLOW_WARNINGS = 10 };

/* A port's claim to membership in one partition. Of the selectors that pick it the most specific
 * counts, and of equally specific ones the most generous, so the greatest number wins. */
enum { MEMBERSHIP = MEMBER_BOTH, SPECIFICITY_SHIFT = 2 };

struct assignment {
	struct members *members;
	const struct fabric *fabric;
	struct host_index *by_claim, *by_trust; /* made when first needed */
	uint8_t *claim;				/* by port index */
	index_vec assigned, found;
};

bool members_grant(struct members *members, uint32_t port, uint16_t key)
{
	const struct fabric *fabric = members->input->fabric;
	pkey_vec *keys = &members->wishes[port].keys;

	VEC_FOREACH (held, keys)
		if (*held == key)
			return true;
	if (keys->count >= MAX(port_pkey_capacity(fabric, fabric_port(fabric, port)), 1))
		return false;
	VEC_PUSH(keys, key);
	return true;
}

static unsigned specificity(enum selector_kind kind)
{
	if (kind == SELECT_ALL)
		return 1;
	return kind == SELECT_HOSTS || kind == SELECT_SWITCHES || kind == SELECT_ROUTERS ? 2 : 3;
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
	return selector->kind != SELECT_PATTERN || partition->names == NAMES_BIND ||
	       node->mapped_name || description_names_a_host(node, node->description);
}

static void assign_set(struct assignment *job, const struct partition_policy *partition,
		       const struct host_set *set, enum membership membership)
{
	FOR_EACH_SELECTOR (selector, set) {
		unsigned claim = specificity(selector->kind) << SPECIFICITY_SHIFT | membership;

		job->found.count = 0;
		host_index_select(index_for(job, partition, selector), selector, &job->found);
		VEC_FOREACH (port, &job->found)
			if (is_eligible(job, partition, selector, fabric_port(job->fabric, *port)))
				assign(job, *port, claim);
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
		if (members->overflow[*port])
			continue;

		bool fits = members_grant(members, *port, key);
		if (fits && partition->index0 && !members->wishes[*port].first)
			members->wishes[*port].first = key;
		if (!fits ||
		    (membership == MEMBER_BOTH && !members_grant(members, *port, partition->pkey)))
			members->overflow[*port] = partition;
	}
	job->assigned.count = 0;
}

/* Every port needs the default partition to reach the SA, and the SA needs to be a full member. */
static void assign_in_default(struct assignment *job, const struct partition_policy *partition)
{
	const struct fabric *fabric = job->fabric;
	const partition_list *listed = &job->members->rules->partitions;
	bool alone = listed->count == (partition_by_pkey(listed, PKEY_DEFAULT) != NULL);
	bool open = alone && !partition->full.count && !partition->limited.count &&
		    !partition->both.count;

	FOR_EACH_END_PORT (port, fabric)
		assign(job, port_index(fabric, port), open ? MEMBER_FULL : MEMBER_LIMITED);
	if (fabric->manager_port != NO_INDEX && !(job->claim[fabric->manager_port] & MEMBER_FULL))
		assign(job, fabric->manager_port, (uint8_t)~MEMBERSHIP | MEMBER_FULL);
}

static void grant_partition(struct assignment *job, const struct partition_policy *partition)
{
	const struct partition_policy *commanded =
		partition_by_pkey(&job->members->state->commanded, partition->pkey);

	assign_listed(job, partition);
	assign_listed(job, commanded == partition ? NULL : commanded);
	if (partition->pkey == PKEY_DEFAULT)
		assign_in_default(job, partition);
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

static struct name_verdict judge(const struct members *members)
{
	const struct fabric *fabric = members->input->fabric;
	struct arena *arena = &members->plan->arena;
	struct host_set rules = { 0 };
	SCRATCH_ARENA(scratch);

	collect_rules(&members->rules->partitions, &scratch, &rules);
	collect_rules(&members->state->commanded, &scratch, &rules);
	if (!rules.count && !members->state->bindings.count)
		return (struct name_verdict){ ARENA_NEW(arena, const char *, fabric->ports.count) };
	return judge_names(fabric, &rules, &members->state->bindings, &members->rules->name_map,
			   arena);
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
	};

	members->result->names = judge(members);
	if (listed->items)
		grant_partition(&job, given_default ? given_default : &implied_default);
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
}

bool members_complain(struct members *members, bool fatal, struct error *error)
{
	if (fatal && !members->state->lenient)
		return false;
	if (members->result->too_small++ < MAX_OVERFLOW_WARNINGS)
		plan_warn(members->plan, "%s", error->text);
	return true;
}
