/* The operator's names for nodes, and a warning for each name in the policy that picks nothing. */
#include "plan/steps.h"

enum { MAX_UNMATCHED_WARNINGS = 20 };

struct survey {
	const struct fabric *fabric;
	struct plan *plan;
	struct host_index *index; /* made when first needed */
	unsigned unmatched;
};

static void warn_of_unmatched(struct survey *survey, const struct host_set *set)
{
	SCRATCH index_vec ports = { 0 };

	VEC_FOREACH (selector, set) {
		if (selector->kind != SELECT_PATTERN && selector->kind != SELECT_GUID)
			continue;
		if (!survey->index)
			survey->index = host_index_create(survey->fabric);
		ports.count = 0;
		host_index_select(survey->index, selector, &ports);
		if (!ports.count && survey->unmatched++ < MAX_UNMATCHED_WARNINGS)
			plan_warn(survey->plan,
				  "%s\"%.200s\" matches nothing in the fabric; check it against "
				  "`ibfm nodes`",
				  place_prefix(selector->place).text, selector->text);
	}
}

static void survey_policy(struct survey *survey, const struct policy *policy)
{
	VEC_FOREACH (group, &policy->groups)
		warn_of_unmatched(survey, &group->hosts);
	VEC_FOREACH (partition, &policy->partitions) {
		warn_of_unmatched(survey, &partition->full);
		warn_of_unmatched(survey, &partition->limited);
		warn_of_unmatched(survey, &partition->both);
	}
	warn_of_unmatched(survey, &policy->routing.roots);
	warn_of_unmatched(survey, &policy->routing.order);
	warn_of_unmatched(survey, &policy->routing.storage);
	warn_of_unmatched(survey, &policy->routing.compute);
	VEC_FOREACH (pin, &policy->routing.lids)
		warn_of_unmatched(survey, &(struct host_set){ &pin->port, 1 });
	for (unsigned i = 0; i < policy->qos.rule_count; i++) {
		warn_of_unmatched(survey, &policy->qos.rules[i].source.hosts);
		warn_of_unmatched(survey, &policy->qos.rules[i].destination.hosts);
	}
	warn_of_unmatched(survey, &policy->congestion.hosts);
	VEC_FOREACH (override, &policy->congestion.overrides)
		warn_of_unmatched(survey, &override->hosts);
	if (survey->unmatched > MAX_UNMATCHED_WARNINGS)
		plan_warn(survey->plan,
			  "%u more names, patterns or GUIDs match nothing in the fabric",
			  survey->unmatched - MAX_UNMATCHED_WARNINGS);
}

bool plan_names(struct plan_input *input, struct plan *plan, UNUSED struct error *error)
{
	const struct partition_rules *held = input->partitions ? input->partitions->held : NULL;
	struct survey survey = { input->fabric, plan };

	name_map_apply(held ? &held->name_map : &input->policy->name_map, input->fabric);
	survey_policy(&survey, input->policy);
	host_index_destroy(survey.index);
	return true;
}
