/* Commands that describe the fabric. The loop only takes a snapshot; a worker makes the report.
 * Only a few run at once, so that no crowd of clients takes the workers that a repair needs. */
#include "manager/health/reports.h"

#include "fabric/names.h"
#include "manager/health/health.h"
#include "report/page.h"
#include "report/topology.h"

#include <sys/queue.h>

enum { MAX_LIVE_NODES = 64, REPORTS_AT_ONCE = 2 };

struct report_job {
	struct job job;
	STAILQ_ENTRY(report_job) link;
	struct reports *reports;
	struct command_call *call;
	survey_report_fn *report; /* with `survey` */
	struct survey *survey;
	const struct topology_format *format; /* or with `fabric` */
	struct fabric *fabric;
	unsigned nodes_to_read;
	json_t *result, *warnings; /* the latter may be NULL */
	struct error error;
};

struct reports {
	struct manager *manager;
	STAILQ_HEAD(, report_job) waiting;
	unsigned running;
	bool stopped;
};

/* What was observed, which is there even if no plan could be made of it. */
static struct fabric *named_snapshot(const struct manager *manager)
{
	struct fabric *fabric = sm_snapshot(manager->sm);

	if (!manager->published)
		return fabric;

	const struct fabric *planned = manager->published->fabric;
	VEC_FOREACH (named, &planned->nodes) {
		uint32_t index =
			named->mapped_name ? fabric_find_node(fabric, named->guid) : NO_INDEX;
		const char *name = node_description(planned, named);

		if (index != NO_INDEX)
			fabric_node(fabric, index)->mapped_name =
				intern_add(&fabric->blobs, name, strlen(name));
	}
	return fabric;
}

static void start_next(struct reports *reports)
{
	struct report_job *work = STAILQ_FIRST(&reports->waiting);

	if (!work || reports->running == REPORTS_AT_ONCE)
		return;
	STAILQ_REMOVE_HEAD(&reports->waiting, link);
	reports->running++;
	if (work->report)
		work->survey = health_survey(reports->manager);
	else
		work->fabric = named_snapshot(reports->manager);
	workers_submit(reports->manager->workers, &work->job);
}

static void make_report(struct job *job)
{
	struct report_job *work = CONTAINER_OF(job, struct report_job, job);

	work->result = work->report
			       ? work->report(work->survey, work->call->arguments, &work->error)
			       : topology_report(work->fabric, work->format);
	survey_destroy(work->survey);
	fabric_destroy(work->fabric);
}

static void send_report(struct job *job)
{
	struct report_job *work = CONTAINER_OF(job, struct report_job, job);
	struct reports *reports = work->reports;

	if (work->result && work->warnings)
		json_object_set(work->result, "warnings", work->warnings);
	json_decref(work->warnings);
	if (work->result)
		command_reply(work->call, work->result);
	else
		command_fail(work->call, COMMAND_MISUSED, "%s", work->error.text);
	free(work);
	reports->running--;
	start_next(reports);
}

static struct report_job *new_job(struct reports *reports, struct command_call *call,
				  survey_report_fn *report)
{
	struct report_job *work = NEW(struct report_job);

	*work = (struct report_job){
		{ make_report, send_report }, .reports = reports, call, report
	};
	return work;
}

static void abandon(struct report_job *work)
{
	command_fail(work->call, COMMAND_MISUSED, "ibfmd is stopping");
	json_decref(work->warnings);
	free(work);
}

static void submit(struct report_job *work)
{
	if (work->reports->stopped) {
		abandon(work);
		return;
	}
	STAILQ_INSERT_TAIL(&work->reports->waiting, work, link);
	start_next(work->reports);
}

void serve_links(void *reports, struct command_call *call)
{
	submit(new_job(reports, call, report_links));
}

void serve_top(void *reports, struct command_call *call)
{
	submit(new_job(reports, call, report_top));
}

void serve_nodes(void *reports, struct command_call *call)
{
	submit(new_job(reports, call, report_nodes));
}

void serve_map(void *reports, struct command_call *call)
{
	submit(new_job(reports, call, report_map));
}

static void on_node_read(void *context)
{
	struct report_job *work = context;

	if (!--work->nodes_to_read)
		submit(work);
}

/* What report_missing_node says of a node that had this name, or NULL. */
static json_t *missing_node(struct manager *manager, const char *name)
{
	const struct assessment *assessment = health_assessment(manager);
	const struct absence *absence =
		assessment ? assessment_find_missing(assessment, name) : NULL;

	return absence ? report_missing_node(absence) : NULL;
}

void serve_node(void *state, struct command_call *call)
{
	struct reports *reports = state;
	struct manager *manager = reports->manager;
	const char *name = json_get_text(call->arguments, "name");
	index_vec nodes = { 0 };
	const struct fabric *fabric = manager->published->fabric;
	json_t *missing = missing_node(manager, name);

	fabric_match_nodes(fabric, name, &nodes);
	if (missing && !nodes.count) {
		call->answer(call, COMMAND_REFUSED, missing); /* no mistake of the caller's */
		return;
	}

	struct report_job *work = new_job(reports, call, report_node);
	if (missing) /* another adapter of the same host */
		work->warnings = json_pack("[O]", json_object_get(missing, "error"));
	json_decref(missing);
	if (json_get_flag(call->arguments, "live"))
		work->nodes_to_read = MIN(nodes.count, MAX_LIVE_NODES);
	for (size_t i = 0; i < work->nodes_to_read; i++)
		poller_read_node(health_poller(manager), fabric_node(fabric, nodes.items[i])->guid,
				 on_node_read, work);
	if (!work->nodes_to_read)
		submit(work);
	VEC_FREE(&nodes);
}

void serve_topology(void *state, struct command_call *call)
{
	struct reports *reports = state;
	struct manager *manager = reports->manager;
	struct error error;
	const char *name = json_get_text(call->arguments, "format");
	const struct topology_format *format = topology_format_find(
		!*name && call->caller == CALLER_ANYBODY ? "json" : name, &error);

	if (!format) {
		command_fail(call, COMMAND_MISUSED, "%s", error.text);
	} else if (!manager->published && sm_observing(manager->sm)) {
		command_fail(call, COMMAND_REFUSED, "ibfmd is still discovering the fabric");
	} else {
		struct report_job *work = new_job(reports, call, NULL);

		work->format = format;
		submit(work);
	}
}

static void *create(struct manager *manager)
{
	struct reports *reports = NEW(struct reports);

	reports->manager = manager;
	STAILQ_INIT(&reports->waiting);
	return reports;
}

static void stop(void *state)
{
	struct reports *reports = state;

	reports->stopped = true;
	for (struct report_job *work; (work = STAILQ_FIRST(&reports->waiting));) {
		STAILQ_REMOVE_HEAD(&reports->waiting, link);
		abandon(work);
	}
}

const struct feature reports_feature = { .create = create, .stop = stop, .destroy = free };
