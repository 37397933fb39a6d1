#include "commands/offline.h"

#include "fabric/topology/topology.h"

static struct plan *plan_file(const struct cli_call *call, const char *topology,
			      struct link_rate rate, struct policy *policy, struct error *error)
{
	struct fabric *fabric = topology_read_file(topology, error);

	if (!fabric)
		return NULL;
	VEC_FOREACH (port, &fabric->ports)
		if (rate.lanes)
			port->rate = port->best_rate = rate;

	struct plan *plan =
		planning_compute(fabric, policy, cli_text(call, "routing"), NULL, error);

	fabric_destroy(fabric);
	return plan;
}

int offline_run(struct cli_call *call, const char *topology, offline_fn *answer)
{
	const char *rate_text = cli_text(call, "rate");
	struct link_rate rate = { 0 };
	struct error error;

	if (rate_text && !link_rate_parse(rate_text, &rate))
		return cli_fail(call, CLI_USAGE,
				"\"%s\" is not a link rate; give one such as 4xHDR", rate_text);

	json_t *warnings = json_array();
	struct policy *policy = planning_policy(call, warnings, &error);
	struct plan *plan =
		policy && topology ? plan_file(call, topology, rate, policy, &error) : NULL;
	bool ready = plan || (policy && !topology);
	json_t *result = ready ? answer(call, plan ? plan->subnet : NULL, policy, &error) : NULL;

	for (size_t i = 0; plan && i < plan->warnings.count; i++)
		json_array_append_new(warnings, json_text(plan->warnings.items[i]));
	plan_destroy(plan);
	policy_release(policy);
	if (!result) {
		json_decref(warnings);
		return cli_fail(call, ready ? CLI_USAGE : CLI_BAD, "%s", error.text);
	}
	json_object_set_new(result, "warnings", warnings);
	cli_print(call, result);
	return CLI_OK;
}

int offline_or_forward(struct cli_call *call, offline_fn *answer)
{
	if (!offline_is_wanted(call))
		return cli_forward(call);
	if (!cli_text(call, "from"))
		return cli_fail(call, CLI_USAGE, "this depends on the fabric; add --from TOPOLOGY");
	return offline_run(call, cli_text(call, "from"), answer);
}
