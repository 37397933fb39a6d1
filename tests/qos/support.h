/* For tests that want a planned subnet, with no manager. */
#pragma once

#include "fabric/topology/topology.h"
#include "plan/plan.h"
#include "tests/conf/support.h"

/* A recipe, or the text of a file if it has several lines. */
static inline struct fabric *must_make_fabric(const char *topology)
{
	struct error error;
	struct fabric *fabric = strchr(topology, '\n')
					? topology_read_text(topology, "test", &error)
					: topology_generate(topology, &error);

	REQUIRE(fabric, "%s", error.text);
	return fabric;
}

/* Takes over the fabric. NULL, and why, if there is no plan. */
static inline struct plan *try_plan(struct fabric *fabric, struct policy *policy,
				    struct error *error)
{
	struct plan_input input = { .fabric = fabric, .policy = policy_retain(policy) };
	struct plan *plan = plan_compute(&input, error);

	plan_input_free(&input);
	return plan;
}

static inline struct plan *must_plan(struct fabric *fabric, struct policy *policy)
{
	struct error error;
	struct plan *plan = try_plan(fabric, policy, &error);

	REQUIRE(plan, "%s", error.text);
	return plan;
}

static inline struct port *must_find_port(const struct fabric *fabric, const char *name)
{
	struct error error;
	uint32_t port;

	REQUIRE(fabric_resolve_end_port(fabric, name, &port, &error), "%s", error.text);
	return fabric_port(fabric, port);
}

/* Fails the test unless the text is accepted with a warning that contains `part`. */
static inline void must_warn(const char *text, const char *part)
{
	struct policy *policy = must_load(text);

	REQUIRE(policy->warnings.count, "no warning for: %s", text);
	REQUIRE_CONTAINS(policy->warnings.items[0], part);
	policy_release(policy);
}
