#include "plan/steps.h"

bool plan_routes(struct plan_input *input, struct plan *plan, struct error *error)
{
	const char *engines[] = { input->engine, NULL };
	struct routing_options options = {
		.engines = input->engine ? engines : NULL,
		.progress = input->progress,
		.progress_context = input->progress_context,
	};
	struct reroute_input reroute = {
		.fabric = input->fabric,
		.options = &options,
		.previous = input->previous,
		.memory = input->memory,
		.from_scratch = input->from_scratch,
	};

	return routing_update(&reroute, &plan->reroute, error);
}
