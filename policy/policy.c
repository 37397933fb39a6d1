#include "policy/policy.h"

struct policy *policy_create(void)
{
	static const char *automatic[] = { "auto" };
	struct policy *policy = NEW(struct policy);

	policy->references = 1;
	policy->given_lmc = LMC_UNSET;
	policy->max_mtu = MTU_4096;
	policy->max_vls = VLS_15;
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
	policy->routing.engines = (text_list){ automatic, ARRAY_LENGTH(automatic) };
	policy->partitioning =
		(struct partitioning_policy){ .enforce = true, .match_node_guids = true };
	policy->keys.sm_key.value = policy->keys.sa_key.value = 1;
	policy->sa = (struct sa_policy){ .max_groups = 2048,
					 .max_services = 128,
					 .max_subscriptions = 32 };
	policy->mastership.grace = 40 * SECONDS;
	policy->damping = (struct damping_policy){
		.enabled = true,
		.hold = 10 * SECONDS,
		.hold_max = 1800 * SECONDS,
		.forget_after = 600 * SECONDS,
	};
	policy->health = health_policy_defaults();
	policy->http.address = policy->api.listener.address = "127.0.0.1";
	return policy;
}

struct policy *policy_derive(struct policy *origin)
{
	struct policy *policy = NEW(struct policy);
	size_t start = offsetof(struct policy, origin);

	memcpy((char *)policy + start, (char *)origin + start, sizeof(*policy) - start);
	policy->references = 1;
	policy->origin = policy_retain(origin);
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
	policy_release(policy->origin);
	arena_free(&policy->arena);
	free(policy);
}

const struct host_group *policy_group(const struct policy *policy, const char *name)
{
	VEC_FOREACH (group, &policy->groups)
		if (!strcasecmp(group->name, name))
			return group;
	return NULL;
}

struct partition_rules policy_partition_rules(const struct policy *policy)
{
	return (struct partition_rules){ policy->partitions, policy->partitioning,
					 policy->name_map };
}
