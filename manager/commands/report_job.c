#include "manager/commands/report_job.h"

struct report_job {
	struct job job;
	struct command_call *call;
	report_fn *build;
	struct report report;
	json_t *result;
};

static void run(struct job *job)
{
	struct report_job *work = CONTAINER_OF(job, struct report_job, job);

	work->result = work->build(&work->report);
}

static void finish(struct job *job)
{
	struct report_job *work = CONTAINER_OF(job, struct report_job, job);

	work->call->answer(work->call,
			   json_object_get(work->result, "error") ? COMMAND_REFUSED : COMMAND_OK,
			   work->result);
	subnet_release(work->report.subnet);
	policy_release(work->report.policy);
	free(work);
}

void report_later(struct manager *manager, struct command_call *call, report_fn *build,
		  struct policy *policy, void *detail)
{
	struct report_job *work = NEW(struct report_job);

	*work = (struct report_job){
		{ run, finish },
		call,
		build,
		{ call->arguments, manager->published ? subnet_retain(manager->published) : NULL,
		  policy ? policy : policy_retain(manager->policy), detail },
	};
	workers_submit(manager->workers, &work->job);
}
