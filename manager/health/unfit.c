/* `ibfm nodes --unfit`. Every host of a cluster may ask about itself, so all are judged at once,
 * and that serves whoever asks in the next moments. */
#include "manager/commands/behind.h"
#include "manager/health/health.h"
#include "manager/health/reports.h"
#include "report/fitness.h"

#define FRESH_FOR (2 * SECONDS)

struct unfit {
	struct manager *manager;
	struct fitness *fitness;
	usec_t judged_at;
	uint64_t assessments; /* that there had been by then */
	VEC(struct command_call *) waiting;

	struct job job; /* it runs while any call waits */
	struct health_view view;
	host_fault_vec faults;
	struct arena arena;
};

static void add_fault(void *context, uint64_t guid, const char *kind, const char *text)
{
	struct unfit *unfit = context;

	VEC_PUSH(&unfit->faults,
		 (struct host_fault){ guid, kind, arena_strdup(&unfit->arena, text) });
}

static void add_sm_problem(void *context, const struct sm_problem *problem)
{
	add_fault(context, problem->node_guid, problem->kind, problem->text);
}

static void add_port_behind(void *context, const struct fabric *fabric, const struct port *port)
{
	const struct port *host = port_is_endpoint(fabric, port) ? port_physical(fabric, port)
								 : port_peer(fabric, port);
	struct error text;

	error_set(&text, "%s does not hold the partitions or settings that it should",
		  port_label(fabric, port).text);
	if (host)
		add_fault(context, host->guid, "port-behind", text.text);
}

static void answer(const struct unfit *unfit, struct command_call *call)
{
	struct error error;
	json_t *result = fitness_report(unfit->fitness, call->arguments, &error);

	if (result)
		command_reply(call, result);
	else
		command_fail(call, COMMAND_MISUSED, "%s", error.text);
}

static void judge(struct job *job)
{
	struct unfit *unfit = CONTAINER_OF(job, struct unfit, job);

	health_view_complete(&unfit->view);
	fitness_destroy(unfit->fitness);
	unfit->fitness = fitness_create(unfit->view.survey, unfit->view.census, &unfit->faults);
	health_view_free(&unfit->view);
	VEC_FREE(&unfit->faults);
	arena_free(&unfit->arena);
}

static void judged(struct job *job)
{
	struct unfit *unfit = CONTAINER_OF(job, struct unfit, job);

	VEC_FOREACH (call, &unfit->waiting)
		answer(unfit, *call);
	VEC_FREE(&unfit->waiting);
}

static void start_judging(struct unfit *unfit)
{
	struct manager *manager = unfit->manager;

	unfit->judged_at = clock_now(manager->clock);
	unfit->assessments = health_assessments(manager);
	unfit->view = health_view_take(manager);
	sm_each_problem(manager->sm, add_sm_problem, unfit);
	/* While a plan is being applied, to be behind is no fault. */
	if (manager_settled(manager))
		each_port_behind(manager, add_port_behind, unfit);
	VEC_FOREACH (running, &manager->features)
		if (running->feature->host_faults)
			running->feature->host_faults(running->state, add_fault, unfit);
	unfit->job = (struct job){ judge, judged };
	workers_submit(manager->workers, &unfit->job);
}

void serve_unfit(void *state, struct command_call *call)
{
	struct manager *manager = state;
	struct unfit *unfit = manager_feature_state(manager, &unfit_feature);
	struct error error = { "ibfmd is stopping" };

	if (manager->stopped || !health_is_judged_here(manager, &error)) {
		command_fail(call, COMMAND_REFUSED, "%s", error.text);
	} else if (!unfit->waiting.count && unfit->fitness &&
		   unfit->assessments == health_assessments(manager) &&
		   clock_now(manager->clock) - unfit->judged_at < FRESH_FOR) {
		answer(unfit, call);
	} else {
		VEC_PUSH(&unfit->waiting, call);
		if (unfit->waiting.count == 1)
			start_judging(unfit);
	}
}

static void destroy(void *state)
{
	fitness_destroy(((struct unfit *)state)->fitness);
}

const struct feature unfit_feature = { .size = sizeof(struct unfit), .destroy = destroy };
