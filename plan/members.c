#include "plan/members.h"

enum { MAX_OVERFLOW_WARNINGS = 10 };

/* A port's standing in one partition. Of the selectors that pick it the most specific counts, and
 * of equally specific ones the most generous, so the greatest number wins. */
enum { MEMBERSHIP = MEMBER_BOTH, SPECIFICITY_SHIFT = 2 };

struct roll {
	struct members *members;
	const struct fabric *fabric;
	struct host_index *by_claim, *by_trust; /* made when first needed */
	const struct partition_policy *partition;
	uint8_t membership; /* that the selectors being visited grant */
	uint8_t *standing;  /* by port index */
	index_vec enrolled, found;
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

static const struct host_index *index_for(struct roll *roll, const struct host_selector *selector)
{
	if (selector->kind == SELECT_PATTERN && roll->partition->names == NAMES_TRUST) {
		if (!roll->by_claim)
			roll->by_claim = host_index_create(roll->fabric);
		return roll->by_claim;
	}
	if (!roll->by_trust)
		roll->by_trust = host_index_create_described(roll->fabric,
							     roll->members->result->names.trusted);
	return roll->by_trust;
}

static void enrol(struct roll *roll, uint32_t port, uint8_t standing)
{
	if (!roll->standing[port])
		VEC_PUSH(&roll->enrolled, port);
	roll->standing[port] = MAX(roll->standing[port], standing);
}

static bool is_eligible(const struct roll *roll, const struct host_selector *selector,
			const struct port *port)
{
	const struct node *node = port_node(roll->fabric, port);

	if (selector->kind == SELECT_GUID)
		return port->guid == fabric_current_guid(roll->fabric, selector->guid) ||
		       roll->members->rules->settings.match_node_guids;
	return selector->kind != SELECT_PATTERN || roll->partition->names == NAMES_BIND ||
	       node->mapped_name || description_names_a_host(node, node->description);
}

static void enrol_selected(void *context, const struct host_selector *selector)
{
	struct roll *roll = context;

	roll->found.count = 0;
	host_index_select(index_for(roll, selector), selector, &roll->found);
	VEC_FOREACH (port, &roll->found)
		if (is_eligible(roll, selector, fabric_port(roll->fabric, *port)))
			enrol(roll, *port,
			      specificity(selector->kind) << SPECIFICITY_SHIFT | roll->membership);
}

static void enrol_listed(struct roll *roll, const struct partition_policy *partition)
{
	if (!partition)
		return;
	roll->partition = partition;
	roll->membership = MEMBER_LIMITED;
	host_set_each(&partition->limited, enrol_selected, roll);
	roll->membership = MEMBER_FULL;
	host_set_each(&partition->full, enrol_selected, roll);
	roll->membership = MEMBER_BOTH;
	host_set_each(&partition->both, enrol_selected, roll);
}

static void grant_enrolled(struct roll *roll, const struct partition_policy *partition)
{
	struct members *members = roll->members;

	VEC_FOREACH (port, &roll->enrolled) {
		unsigned membership = roll->standing[*port] & MEMBERSHIP;
		uint16_t key = partition->pkey | (membership & MEMBER_FULL ? PKEY_FULL_MEMBER : 0);

		roll->standing[*port] = 0;
		if (members->overflow[*port])
			continue;

		bool fits = members_grant(members, *port, key);
		if (fits && partition->index0 && !members->wishes[*port].first)
			members->wishes[*port].first = key;
		if (!fits ||
		    (membership == MEMBER_BOTH && !members_grant(members, *port, partition->pkey)))
			members->overflow[*port] = partition;
	}
	roll->enrolled.count = 0;
}

/* Every port needs the default partition to reach the SA, and the SA needs to be a full member. */
static void enrol_in_default(struct roll *roll, const struct partition_policy *partition)
{
	const struct fabric *fabric = roll->fabric;
	const partition_list *listed = &roll->members->rules->partitions;
	bool alone = listed->count == (partition_by_pkey(listed, PKEY_DEFAULT) != NULL);
	bool open = alone && !partition->full.count && !partition->limited.count &&
		    !partition->both.count;

	VEC_FOREACH (port, &fabric->ports)
		if (port_is_end(fabric, port))
			enrol(roll, port_index(fabric, port), open ? MEMBER_FULL : MEMBER_LIMITED);
	if (fabric->manager_port != NO_INDEX &&
	    !(roll->standing[fabric->manager_port] & MEMBER_FULL))
		enrol(roll, fabric->manager_port, (uint8_t)~MEMBERSHIP | MEMBER_FULL);
}

static void grant_partition(struct roll *roll, const struct partition_policy *partition)
{
	const struct partition_policy *commanded =
		partition_by_pkey(&roll->members->state->commanded, partition->pkey);

	enrol_listed(roll, partition);
	enrol_listed(roll, commanded == partition ? NULL : commanded);
	if (partition->pkey == PKEY_DEFAULT)
		enrol_in_default(roll, partition);
	grant_enrolled(roll, partition);
}

static void collect_rule(void *context, const struct host_selector *selector)
{
	struct roll *roll = context;

	if (selector->kind == SELECT_PATTERN)
		VEC_PUSH(&roll->rules, *selector);
}

static void collect_rules(struct roll *roll, const partition_list *partitions)
{
	VEC_FOREACH (partition, partitions) {
		if (partition->names != NAMES_BIND)
			continue;
		host_set_each(&partition->full, collect_rule, roll);
		host_set_each(&partition->limited, collect_rule, roll);
		host_set_each(&partition->both, collect_rule, roll);
	}
}

static void judge(struct roll *roll)
{
	struct members *members = roll->members;
	struct arena *arena = &members->plan->arena;

	collect_rules(roll, &members->rules->partitions);
	collect_rules(roll, &members->state->commanded);
	if (roll->rules.count || members->state->bindings.count)
		members->result->names = judge_names(
			roll->fabric, &(struct host_set){ roll->rules.items, roll->rules.count },
			&members->state->bindings, &members->rules->name_map, arena);
	else
		members->result->names.trusted =
			ARENA_NEW(arena, const char *, roll->fabric->ports.count);
}

void members_find(struct members *members)
{
	const partition_list *listed = &members->rules->partitions;
	const struct partition_policy *given_default = partition_by_pkey(listed, PKEY_DEFAULT);
	struct partition_policy implied_default = default_partition();
	struct roll roll = {
		.members = members,
		.fabric = members->input->fabric,
		.standing = NEW_ARRAY(uint8_t, members->input->fabric->ports.count),
	};

	judge(&roll);
	if (listed->items)
		grant_partition(&roll, given_default ? given_default : &implied_default);
	VEC_FOREACH (partition, listed)
		if (partition != given_default)
			grant_partition(&roll, partition);
	VEC_FOREACH (partition, &members->state->commanded)
		if (partition->name && !partition_by_pkey(listed, partition->pkey))
			grant_partition(&roll, partition);
	host_index_destroy(roll.by_claim);
	host_index_destroy(roll.by_trust);
	VEC_FREE(&roll.enrolled);
	VEC_FREE(&roll.found);
	VEC_FREE(&roll.rules);
	free(roll.standing);
}

bool members_complain(struct members *members, bool fatal, struct error *error)
{
	if (fatal && !members->state->lenient)
		return false;
	if (members->result->too_small++ < MAX_OVERFLOW_WARNINGS)
		plan_warn(members->plan, "%s", error->text);
	return true;
}
