#include "manager/commands/report_job.h"

struct report_job {
	struct job job;
	struct command_call *call;
	struct subnet *subnet;
	struct policy *policy;
	report_fn *build;
	void *detail;
	json_t *result;
};

static void run(struct job *job)
{
	struct report_job *report = CONTAINER_OF(job, struct report_job, job);

	report->result = report->build(report->subnet, report->policy, report->detail);
}

static void finish(struct job *job)
{
	struct report_job *report = CONTAINER_OF(job, struct report_job, job);

	command_reply(report->call, report->result);
	subnet_release(report->subnet);
	policy_release(report->policy);
	free(report);
}

void report_later(struct manager *manager, struct command_call *call, report_fn *build,
		  void *detail)
{
	struct report_job *report = NEW(struct report_job);

	*report = (struct report_job){
		.job = { run, finish },
		.call = call,
		.subnet = subnet_retain(manager->published),
		.policy = policy_retain(manager->policy),
		.build = build,
		.detail = detail,
	};
	workers_submit(manager->workers, &report->job);
}

bool report_has_subnet(const struct manager *manager, struct command_call *call)
{
	if (!manager->published)
		command_fail(call, COMMAND_REFUSED, "the fabric is still being discovered");
	return manager->published;
}
