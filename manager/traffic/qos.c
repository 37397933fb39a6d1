/* Traffic classes need no state of their own: the plan has their tables, and the subnet
 * administrator applies their rules. This only answers questions about them. */
#include "manager/commands/report_job.h"
#include "manager/core/feature.h"
#include "manager/traffic/qos_report.h"

static json_t *build_report(const struct subnet *subnet, const struct policy *policy,
			    UNUSED void *detail)
{
	return qos_report(subnet->fabric, policy);
}

static void show(void *manager, struct command_call *call)
{
	if (report_has_subnet(manager, call))
		report_later(manager, call, build_report, NULL);
}

static void explain(void *state, struct command_call *call)
{
	const struct manager *manager = state;
	struct error error;

	if (!report_has_subnet(manager, call))
		return;

	json_t *result = qos_explain(manager->published, manager->policy, call->arguments, &error);

	if (result)
		command_reply(call, result);
	else
		command_fail(call, COMMAND_MISUSED, "%s", error.text);
}

static const struct command commands[] = {
	{ "qos", show },
	{ "qos explain", explain },
	{ 0 },
};

const struct feature qos_feature = { .commands = commands };
