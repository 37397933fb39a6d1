#include "manager/commands/report_job.h"

#include <sys/queue.h>

enum { REPORTS_AT_ONCE = 2 };

struct report_job {
	struct job job;
	STAILQ_ENTRY(report_job) link;
	struct reports *reports;
	struct report report;
	json_t *result;
};

struct reports {
	struct manager *manager;
	STAILQ_HEAD(, report_job) waiting;
	unsigned running;
};

static void build(struct job *job)
{
	struct report_job *work = CONTAINER_OF(job, struct report_job, job);

	work->result = work->report.build(&work->report);
}

static void answer(struct report_job *work)
{
	struct report *report = &work->report;

	report->call->answer(report->call,
			     !json_object_get(work->result, "error") ? COMMAND_OK
			     : report->misused			     ? COMMAND_MISUSED
								     : COMMAND_REFUSED,
			     work->result);
	subnet_release(report->subnet);
	policy_release(report->policy);
	free(work);
}

/* A manager that has stopped takes no more jobs. */
static void start_next(void *state)
{
	struct reports *reports = state;
	struct manager *manager = reports->manager;

	for (struct report_job *work; (work = STAILQ_FIRST(&reports->waiting)) &&
				      (manager->stopped || reports->running < REPORTS_AT_ONCE);) {
		struct report *report = &work->report;

		STAILQ_REMOVE_HEAD(&reports->waiting, link);
		report->subnet = manager->published ? subnet_retain(manager->published) : NULL;
		if (manager->stopped) {
			report->misused = true;
			work->result = report->gather
					       ? json_pack("{ss}", "error", "ibfmd is stopping")
					       : report->build(report);
			answer(work);
			continue;
		}
		if (report->gather)
			report->detail = report->gather(manager, report->call->arguments);
		reports->running++;
		workers_submit(manager->workers, &work->job);
	}
}

static void built(struct job *job)
{
	struct report_job *work = CONTAINER_OF(job, struct report_job, job);
	struct reports *reports = work->reports;

	answer(work);
	reports->running--;
	start_next(reports);
}

void report_later(struct manager *manager, struct report report)
{
	struct reports *reports = manager_feature_state(manager, &reports_feature);
	struct report_job *work = NEW(struct report_job);

	if (!report.policy)
		report.policy = policy_retain(manager->policy);
	*work = (struct report_job){ { build, built }, .reports = reports, report };
	STAILQ_INSERT_TAIL(&reports->waiting, work, link);
	start_next(reports);
}

static void init(void *state, UNUSED struct manager *manager)
{
	struct reports *reports = state;

	STAILQ_INIT(&reports->waiting);
}

const struct feature reports_feature = { .size = sizeof(struct reports),
					 .init = init,
					 .stop = start_next };
