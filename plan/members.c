#include "plan/members.h"

enum { MAX_OVERFLOW_WARNINGS = 10 };

/* A port's claim to membership in one partition. Of the selectors that pick it the most specific
 * counts, and of equally specific ones the most generous, so the greatest number wins. */
enum { MEMBERSHIP = MEMBER_BOTH, SPECIFICITY_SHIFT = 2 };

struct assignment {
	struct members *members;
	const struct fabric *fabric;
	struct host_index *by_claim, *by_trust; /* made when first needed */
	const struct partition_policy *partition;
	uint8_t membership; /* that the selectors being visited grant */
	uint8_t *claim;	    /* by port index */
	index_vec assigned, found;
	VEC(struct host_selector) rules;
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
					  const struct host_selector *selector)
{
	if (selector->kind == SELECT_PATTERN && job->partition->names == NAMES_TRUST) {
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

static bool is_eligible(const struct assignment *job, const struct host_selector *selector,
			const struct port *port)
{
	const struct node *node = port_node(job->fabric, port);

	if (selector->kind == SELECT_GUID)
		return port->guid == fabric_current_guid(job->fabric, selector->guid) ||
		       job->members->rules->settings.match_node_guids;
	return selector->kind != SELECT_PATTERN || job->partition->names == NAMES_BIND ||
	       node->mapped_name || description_names_a_host(node, node->description);
}

static void assign_selected(void *context, const struct host_selector *selector)
{
	struct assignment *job = context;

	job->found.count = 0;
	host_index_select(index_for(job, selector), selector, &job->found);
	VEC_FOREACH (port, &job->found)
		if (is_eligible(job, selector, fabric_port(job->fabric, *port)))
			assign(job, *port,
			       specificity(selector->kind) << SPECIFICITY_SHIFT | job->membership);
}

static void assign_listed(struct assignment *job, const struct partition_policy *partition)
{
	if (!partition)
		return;
	job->partition = partition;
	job->membership = MEMBER_LIMITED;
	host_set_each(&partition->limited, assign_selected, job);
	job->membership = MEMBER_FULL;
	host_set_each(&partition->full, assign_selected, job);
	job->membership = MEMBER_BOTH;
	host_set_each(&partition->both, assign_selected, job);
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

	VEC_FOREACH (port, &fabric->ports)
		if (port_is_end(fabric, port))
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

static void collect_rule(void *context, const struct host_selector *selector)
{
	struct assignment *job = context;

	if (selector->kind == SELECT_PATTERN)
		VEC_PUSH(&job->rules, *selector);
}

static void collect_rules(struct assignment *job, const partition_list *partitions)
{
	VEC_FOREACH (partition, partitions) {
		if (partition->names != NAMES_BIND)
			continue;
		host_set_each(&partition->full, collect_rule, job);
		host_set_each(&partition->limited, collect_rule, job);
		host_set_each(&partition->both, collect_rule, job);
	}
}

static void judge(struct assignment *job)
{
	struct members *members = job->members;
	struct arena *arena = &members->plan->arena;

	collect_rules(job, &members->rules->partitions);
	collect_rules(job, &members->state->commanded);
	if (job->rules.count || members->state->bindings.count)
		members->result->names = judge_names(
			job->fabric, &(struct host_set){ job->rules.items, job->rules.count },
			&members->state->bindings, &members->rules->name_map, arena);
	else
		members->result->names.trusted =
			ARENA_NEW(arena, const char *, job->fabric->ports.count);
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

	judge(&job);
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
	VEC_FREE(&job.rules);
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
