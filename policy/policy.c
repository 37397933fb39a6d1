#include "policy/policy.h"

struct policy *policy_create(void)
{
	struct policy *policy = NEW(struct policy);

	policy->references = 1;
	policy->subnet = (struct subnet_settings){
		.prefix = 0xfe80000000000000,
		.subnet_timeout = 18,
		.switch_lifetime = 18,
		.hoq_lifetime = 18,
		.host_hoq_lifetime = 16,
		.vl_stall_count = 7,
	};
	policy->sweep = (struct sweep_policy){
		.period = 5 * SECONDS,
		.backoff_max = 10 * SECONDS,
		.audit_period = 3600 * SECONDS,
		.timeout = 200 * MILLISECONDS,
		.attempts = 4,
		.window = 64,
		.window_per_node = 2,
	};
	return policy;
}

struct policy *policy_retain(struct policy *policy)
{
	policy->references++;
	return policy;
}

void policy_release(struct policy *policy)
{
	if (!policy || --policy->references)
		return;
	arena_free(&policy->arena);
	free(policy);
}
