#include "manager/partitions/partitions.h"

#include "base/text.h"
#include "manager/partitions/records.h"

enum { MAX_CLAIMANTS_NAMED = 20, MAX_FAULTS_NAMED = 10 };

/* At 40,000 hosts the first plan has more records than one turn of the loop should write. */
enum { RECORDS_IN_A_TURN = 1024 };

struct partitions *manager_partitions(const struct manager *manager)
{
	return manager_feature_state(manager, &partitions_feature);
}

static void note_changes(struct partitions *partitions, size_t most)
{
	if (!partitions->noting)
		return;

	struct records *records = partitions->manager->records;
	const binding_list *names = &partitions->noting->partitions->names.changes;
	for (; partitions->noted < names->count; partitions->noted++) {
		if (!most--)
			return;

		/* A command may have bound it while the plan was being made. */
		SCRATCH_ARENA(arena);
		const struct name_binding *name = &names->items[partitions->noted],
					  *stored = records_read(records, &names_section, name,
								 &arena);
		if (!stored || !stored->bound)
			records_write(records, &names_section, name);
	}
	timer_stop(&partitions->next_turn);
	plan_destroy(partitions->noting);
	partitions->noting = NULL;
	partitions->noted = 0;
}

static void note_some(void *state)
{
	struct partitions *partitions = state;

	note_changes(partitions, RECORDS_IN_A_TURN);
	if (partitions->noting)
		timer_start(&partitions->next_turn, 0);
}

static const struct partition_rules *copy_rules(const struct policy *policy, struct arena *arena)
{
	struct partition_rules *rules = ARENA_NEW(arena, struct partition_rules, 1);

	rules->settings = policy->partitioning;
	rules->partitions = partition_list_copy(&policy->partitions, arena);
	POLICY_LIST_SET(&rules->name_map.names, arena, &policy->name_map.names);
	VEC_FOREACH (entry, &rules->name_map.names)
		entry->name = arena_strdup(arena, entry->name);
	return rules;
}

/* A host means all its known adapters, and these are known to the live model alone. */
static void recall_departed(const struct sm *sm, binding_list *bindings, struct arena *arena)
{
	const struct fabric *live = sm_fabric(sm);
	char text[PRINTABLE_SIZE(DESCRIPTION_BYTES)];

	VEC_FOREACH (port, &live->ports) {
		const struct node *node = port_node(live, port);

		if (node->type == NODE_CA && port->guid && !port->vport &&
		    fabric_find_end_port(live, port->guid) == port_index(live, port) &&
		    (port->peer == NO_INDEX || !sm_node_present(sm, port->node)) &&
		    description_names_a_host(node, node->description))
			POLICY_LIST_PUSH(
				bindings, arena,
				(struct name_binding){
					port->guid,
					arena_strdup(arena, text_printable(text, sizeof(text),
									   node->description)) });
	}
}

void partitions_load(struct partitions *partitions, struct partition_state *state,
		     struct records *records, const partition_list *listed, struct arena *arena)
{
	note_changes(partitions, SIZE_MAX);
	partition_state_load(state, records, listed, arena);
	if (!state->bindings.count && partitions_use_names(listed, state))
		recall_departed(partitions->manager->sm, &state->departed, arena);
}

static void note_planned(struct partitions *partitions, const partition_list *list)
{
	if (list->count && !partitions->planned_until)
		partitions->planned_until = NEW_ARRAY(uint64_t, PKEY_DEFAULT + 1);
	VEC_FOREACH (partition, list)
		partitions->planned_until[partition->pkey] =
			manager_progress(partitions->manager)->stored + 1;
}

bool partitions_may_write(const struct partitions *partitions, uint16_t pkey)
{
	return partitions->planned_until &&
	       partitions->planned_until[pkey] > manager_progress(partitions->manager)->applied;
}

struct partition_state *partitions_prepare(struct partitions *partitions, struct records *records,
					   struct plan_input *input, bool own_rules)
{
	struct partition_state *state = ARENA_NEW(&input->arena, struct partition_state, 1);
	const struct policy *deciding = own_rules && input->policy->partitions.items
						? input->policy
						: rules_policy(&partitions->rules);
	struct policy *rival = rules_rival(records);

	if (deciding != input->policy &&
	    (deciding->partitions.items || input->policy->partitions.items))
		state->held = copy_rules(deciding, &input->arena);
	partitions_load(partitions, state, records, &deciding->partitions, &input->arena);
	state->is_real = !own_rules && records == partitions->manager->records;
	if (state->is_real) {
		note_planned(partitions, &deciding->partitions);
		note_planned(partitions, &state->commanded);
	}
	state->lenient = !own_rules && partitions->manager->policy_proven;
	state->may_be_behind = partitions->manager->may_be_behind;
	if (rival && !own_rules)
		state->rival = copy_rules(rival, &input->arena);
	policy_release(rival);
	input->partitions = state;
	return state;
}

static void prepare_plan(void *state, struct records *records, struct plan_input *input)
{
	if (!input->settled)
		partitions_prepare(state, records, input, false);
}

static void announce_claimants(struct partitions *partitions, const struct plan *plan)
{
	const struct fabric *fabric = plan->subnet->fabric;
	struct map announced = { 0 };
	unsigned named = 0;

	VEC_FOREACH (index, &plan->partitions->names.waiting) {
		const struct port *port = fabric_port(fabric, *index);

		map_put(&announced, port->guid, 0);
		if (map_get(&partitions->announced, port->guid) == NO_INDEX &&
		    named++ < MAX_CLAIMANTS_NAMED)
			event_emit(&partitions->manager->events,
				   (struct event){ LOG_LEVEL_WARNING, "name-claimed",
						   port_node(fabric, port)->guid, port->number },
				   "%s claims a name that is not bound to it, and gains nothing by "
				   "it; see `ibfm hosts`",
				   port_label(fabric, port).text);
	}
	map_free(&partitions->announced);
	partitions->announced = announced;
}

static void announce_fault(struct partitions *partitions, const struct key_fault *fault)
{
	event_emit(&partitions->manager->events, (struct event){ LOG_LEVEL_ERROR, fault->kind },
		   "%s", fault->text);
}

static void add_faults(json_t *status, const struct partition_result *result)
{
	size_t count = result->faults.count;

	for (size_t i = 0; i < MIN(count, MAX_FAULTS_NAMED); i++)
		status_add_problem(status, LOG_LEVEL_ERROR, result->faults.items[i].kind, "%s",
				   result->faults.items[i].text);
	if (count > MAX_FAULTS_NAMED)
		status_add_problem(
			status, LOG_LEVEL_ERROR, result->faults.items[MAX_FAULTS_NAMED].kind,
			"%zu more ports lack keys that they should have", count - MAX_FAULTS_NAMED);
}

/* Why the partitions in force are not those of the file, or NULL if they are. */
static const char *why_held(struct partitions *partitions)
{
	const struct policy *own = partitions->manager->policy,
			    *deciding = rules_policy(&partitions->rules);

	if (deciding == own)
		return NULL;
	if (own->partitions.items)
		return "the partitions in force came from another manager and differ from this "
		       "one's configuration; bring the file up to date, or reload on the master to "
		       "impose it";
	return deciding->partitions.count
		       ? "the configuration has no partitions, so those in force stay; to remove "
			 "them, write `partitions: []` and reload"
		       : NULL;
}

static void planned(void *state, const struct plan *plan, UNUSED const struct error *error)
{
	struct partitions *partitions = state;

	if (!plan)
		return;
	note_changes(partitions, SIZE_MAX);
	partitions->noting = plan_retain((struct plan *)plan);
	note_some(partitions);
	announce_claimants(partitions, plan);
	if (plan->partitions->faults.count > partitions->faults_announced)
		announce_fault(partitions, plan->partitions->faults.items);
	partitions->faults_announced = plan->partitions->faults.count;
	rules_publish(&partitions->rules);

	const char *reason = why_held(partitions);
	if (reason && !partitions->held_announced)
		event_emit(&partitions->manager->events,
			   (struct event){ LOG_LEVEL_WARNING, "partitions-held" }, "%s", reason);
	partitions->held_announced = reason;
}

static void policy_changed(void *state, UNUSED const struct policy *before)
{
	rules_policy_changed(&((struct partitions *)state)->rules);
}

static void status(void *state, json_t *status)
{
	struct partitions *partitions = state;
	const struct plan *plan = partitions->manager->plan;
	const char *reason = why_held(partitions);

	if (reason)
		status_add_problem(status, LOG_LEVEL_WARNING, "partitions-held", "%s", reason);
	if (records_have(partitions->manager->records, &rival_rules_section, NULL))
		status_add_problem(status, LOG_LEVEL_ERROR, "conflict",
				   "two managers were reloaded with different partitions while "
				   "they were apart, so only what both files grant is in force; "
				   "reload the master with the right file");
	if (plan)
		add_faults(status, plan->partitions);
	if (!plan || !plan->partitions->names.waiting.count)
		return;

	const struct fabric *fabric = plan->subnet->fabric;
	const struct name_verdict *names = &plan->partitions->names;
	status_add_problem(status, LOG_LEVEL_WARNING, "name-claimed",
			   "ports that wait for `ibfm hosts accept`: %zu, such as %s",
			   names->waiting.count,
			   port_label(fabric, fabric_port(fabric, names->waiting.items[0])).text);
}

static void host_faults(void *state, host_fault_fn *visit, void *context)
{
	const struct plan *plan = ((struct partitions *)state)->manager->plan;

	if (!plan)
		return;
	VEC_FOREACH (fault, &plan->partitions->faults)
		visit(context, fault->guid, fault->kind, fault->text);
	VEC_FOREACH (port, &plan->partitions->names.waiting)
		visit(context, fabric_port(plan->subnet->fabric, *port)->guid, "name-claimed",
		      "it lacks the partitions of the name that it claims; see `ibfm hosts`");
}

static void init(void *state, struct manager *manager)
{
	struct partitions *partitions = state;

	timer_init(&partitions->next_turn, manager->clock, note_some, partitions);
	rules_init(&partitions->rules, manager);
	partitions->members = member_index_create(manager->records);
}

static void stop(void *state)
{
	note_changes(state, SIZE_MAX);
}

static void destroy(void *state)
{
	struct partitions *partitions = state;

	rules_free(&partitions->rules);
	map_free(&partitions->announced);
	member_index_destroy(partitions->members);
	free(partitions->planned_until);
}

const struct feature partitions_feature = {
	.size = sizeof(struct partitions),
	.init = init,
	.stop = stop,
	.destroy = destroy,
	.policy_changed = policy_changed,
	.prepare_plan = prepare_plan,
	.planned = planned,
	.merged = partitions_mend_merge,
	.status = status,
	.host_faults = host_faults,
	.sections =
		SECTIONS(&partitions_section, &members_section, &isolation_section, &names_section,
			 &rival_rules_section, &rules_section, &agreed_rules_section),
};
