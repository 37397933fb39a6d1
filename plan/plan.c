#include "mad/wire/port_info.h"
#include "plan/steps.h"
#include "routing/verify/verify.h"

/* A new prefix changes every GID, so one that is in use stays unless the policy gives another. */
static bool keep_prefix(struct plan_input *input, struct plan *plan, UNUSED struct error *error)
{
	const struct fabric *fabric = input->fabric;
	uint64_t prefix = input->previous ? input->previous->settings.prefix : 0;

	if (input->policy->given_prefix || fabric->manager_port == NO_INDEX)
		return true;

	const struct port *own = fabric_port(fabric, fabric->manager_port);
	if (own->state == PORT_ACTIVE)
		prefix = port_info_get(own->info, FIELD_PREFIX);
	if (prefix)
		plan->settings.prefix = prefix;
	return true;
}

static bool prove_service_levels(struct plan_input *input, UNUSED struct plan *plan,
				 struct error *error)
{
	return verify_service_levels(input->fabric, error);
}

static bool plan_settings(struct plan_input *input, struct plan *plan, struct error *error)
{
	static plan_step_fn *const steps[] = {
		keep_prefix, plan_names,	   plan_lids, plan_links, plan_partitions,
		plan_qos,    prove_service_levels,
	};

	plan->settings = input->policy->subnet;
	for (size_t i = 0; i < ARRAY_LENGTH(steps); i++)
		if (!steps[i](input, plan, error))
			return false;
	return true;
}

struct plan *plan_compute(struct plan_input *input, struct error *error)
{
	struct plan *plan = NEW(struct plan);

	plan->references = 1;
	plan->arena_users = 1;

	bool planned = (input->settled ? plan_inherit : plan_settings)(input, plan, error);
	plan->setting_warnings = plan->warnings.count;
	planned = planned && plan_routes(input, plan, error);
	if (planned) {
		plan->subnet =
			subnet_create(input->fabric, tables_retain(plan->reroute.routing.tables),
				      &plan->settings);
	} else {
		fabric_destroy(input->fabric);
		plan_destroy(plan);
		plan = NULL;
	}
	input->fabric = NULL;
	return plan;
}

struct plan *plan_retain(struct plan *plan)
{
	plan->references++;
	return plan;
}

void plan_destroy(struct plan *plan)
{
	if (!plan || --plan->references)
		return;
	subnet_release(plan->subnet);
	reroute_free(&plan->reroute);
	ledger_destroy(plan->ledger);
	VEC_FREE(&plan->warnings);
	while (plan && !--plan->arena_users) {
		struct plan *settled = plan->settled;

		arena_free(&plan->arena);
		free(plan);
		plan = settled;
	}
}

void plan_input_free(struct plan_input *input)
{
	fabric_destroy(input->fabric);
	policy_release(input->policy);
	subnet_release(input->previous);
	map_free(&input->lids);
	ledger_destroy(input->inherited);
	arena_free(&input->arena);
	*input = (struct plan_input){ 0 };
}

void plan_warn(struct plan *plan, const char *format, ...)
{
	char text[1024];

	FORMAT_ARGUMENTS(text, format);
	VEC_PUSH(&plan->warnings, arena_strdup(&plan->arena, text));
}
