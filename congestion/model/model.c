/* The model's clock: it takes the earliest of all deadlines and arrivals, until time is up. */
#include "congestion/model/internal.h"

enum { ARRIVALS_KEPT = 4096 }; /* past ones, before the rest is moved to the front */

void model_schedule(struct model *model, struct deadline deadline)
{
	size_t at = model->deadlines.count;

	VEC_PUSH(&model->deadlines, deadline);

	struct deadline *heap = model->deadlines.items;

	for (; at && heap[(at - 1) / 2].at > deadline.at; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = deadline;
}

static struct deadline take_deadline(struct model *model)
{
	struct deadline *heap = model->deadlines.items;
	size_t count = --model->deadlines.count, at = 0;
	struct deadline first = heap[0], last = heap[count];

	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		child += heap[child + 1].at < heap[child].at; /* `last` still stands at the end */
		if (heap[child].at >= last.at)
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return first;
}

static struct arrival take_arrival(struct model *model)
{
	struct arrival *items = model->arrivals.items, arrival = items[model->next_arrival++];
	size_t left = model->arrivals.count - model->next_arrival;

	if (model->next_arrival > MAX(left, ARRIVALS_KEPT)) {
		memmove(items, items + model->next_arrival, left * sizeof(*items));
		model->arrivals.count = left;
		model->next_arrival = 0;
	}
	return arrival;
}

static void meet_deadline(struct model *model, struct deadline deadline)
{
	if (!deadline.is_wake) {
		link_finish(model, deadline.link);
	} else if (deadline.link->host->wake_at == deadline.at) {
		deadline.link->host->wake_at = NOT_DUE;
		link_kick(model, deadline.link);
	}
}

static void run_until(struct model *model, picos_t end)
{
	for (;;) {
		picos_t deadline = model->deadlines.count ? model->deadlines.items[0].at : NOT_DUE;
		picos_t arrival = model->next_arrival < model->arrivals.count
					  ? model->arrivals.items[model->next_arrival].at
					  : NOT_DUE;

		if (MIN(deadline, arrival) >= end)
			return;
		model->now = MIN(deadline, arrival);
		if (arrival <= deadline) {
			struct arrival next = take_arrival(model);

			link_arrive(model, &next);
		} else {
			meet_deadline(model, take_deadline(model));
		}
	}
}

static double gbps(double bytes, picos_t time)
{
	return bytes * 8 * NANOSECONDS / (double)time;
}

static void sum_up(struct model *model, size_t flow_count)
{
	struct model_result *result = model->result;
	picos_t duration = model->options->duration;

	result->flow_gbps = NEW_ARRAY(double, flow_count);
	for (size_t i = 0; i < flow_count; i++)
		result->flow_gbps[i] = gbps((double)model->streams[i].settled_bytes, duration / 2);
	for (unsigned role = 0; role < FLOW_ROLES; role++)
		for (unsigned i = 0; i < MODEL_SAMPLES; i++)
			result->role_gbps[role][i] =
				gbps(result->role_gbps[role][i], duration / MODEL_SAMPLES);

	for (size_t i = 0; i < model->subnet->fabric->ports.count; i++)
		if (model->links[i])
			result->under_way += link_count_packets(model, model->links[i]);
	for (size_t i = model->next_arrival; i < model->arrivals.count; i++) {
		const struct packet *packet = model->arrivals.items[i].packet;

		result->under_way += packet && !packet->is_notice;
	}
}

static void run(struct model *model)
{
	const struct model_options *options = model->options;

	VEC_FOREACH (host, &model->hosts)
		link_kick(model, (*host)->link);
	for (unsigned sample = 1; sample <= MODEL_SAMPLES; sample++) {
		run_until(model, options->duration * sample / MODEL_SAMPLES);
		if (options->progress)
			options->progress(options->progress_context,
					  (double)sample / MODEL_SAMPLES);
	}
}

bool model_run(const struct subnet *subnet, const struct cc_plan *plan, const flow_vec *flows,
	       const struct model_options *options, struct model_result *result,
	       struct error *error)
{
	struct model model = {
		.subnet = subnet,
		.plan = plan,
		.options = options,
		.result = result,
		.random = { options->seed },
	};
	bool opened = true;

	memset(result, 0, sizeof(*result));
	model.links = ARENA_NEW(&model.arena, struct link *, subnet->fabric->ports.count);
	model.streams = ARENA_NEW(&model.arena, struct stream, flows->count);
	for (size_t i = 0; opened && i < flows->count; i++)
		opened = stream_open(&model, &flows->items[i], &model.streams[i], error);
	if (opened) {
		run(&model);
		sum_up(&model, flows->count);
	}

	VEC_FOREACH (host, &model.hosts)
		VEC_FREE(&(*host)->streams);
	VEC_FREE(&model.hosts);
	VEC_FREE(&model.deadlines);
	VEC_FREE(&model.arrivals);
	arena_free(&model.arena);
	return opened;
}
