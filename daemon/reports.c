/* The daemon's reports for operators. */
#include "daemon/daemon.h"
#include "report/topology.h"

struct topology_job {
	struct job job;
	struct command_call *call;
	struct fabric *fabric;
	const struct topology_format *format;
	json_t *result;
};

static void render_topology(struct job *job)
{
	struct topology_job *work = CONTAINER_OF(job, struct topology_job, job);

	work->result = topology_report(work->fabric, work->format);
	fabric_destroy(work->fabric);
}

static void send_topology(struct job *job)
{
	struct topology_job *work = CONTAINER_OF(job, struct topology_job, job);

	command_reply(work->call, work->result);
	free(work);
}

static void run_topology(void *state, struct command_call *call)
{
	struct manager *manager = state;
	struct error error;
	const struct topology_format *format =
		topology_format_find(json_get_text(call->arguments, "format"), &error);

	if (!format) {
		command_fail(call, COMMAND_MISUSED, "%s", error.text);
	} else if (!manager->published && sm_observing(manager->sm)) {
		command_fail(call, COMMAND_REFUSED, "ibfmd is still discovering the fabric");
	} else {
		struct topology_job *work = NEW(struct topology_job);

		*work = (struct topology_job){
			{ render_topology, send_topology }, call, sm_snapshot(manager->sm), format
		};
		workers_submit(manager->workers, &work->job);
	}
}

bool daemon_attach_reports(struct daemon *daemon, UNUSED struct error *error)
{
	static const struct command commands[] = { { "topology", run_topology }, { 0 } };
	static const struct feature feature = { .commands = commands };

	manager_add_feature(daemon->manager, &feature);
	return true;
}
