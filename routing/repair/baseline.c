#include "routing/repair/baseline.h"

#include <string.h>

struct baseline {
	atomic_uint references;
	uint64_t *loads, *turns;
};

struct baseline *baseline_create(const struct survey *survey)
{
	size_t bytes = survey->turns.graph->channel_count * sizeof(uint64_t);

	if (survey->has_credit_loop)
		return NULL;

	struct baseline *baseline = NEW(struct baseline);
	baseline->references = 1;
	baseline->loads = xmemdup(survey->loads, bytes);
	baseline->turns = xmemdup(survey->turns.used, bytes * survey->turns.words);
	return baseline;
}

struct baseline *baseline_of(const struct graph *graph, const struct tables *tables)
{
	struct survey survey;

	survey_tables(&survey, graph, tables, (struct survey_scope){ .skips_health = true });

	struct baseline *baseline = baseline_create(&survey);
	survey_free(&survey);
	return baseline;
}

struct baseline *baseline_retain(struct baseline *baseline)
{
	if (baseline)
		baseline->references++;
	return baseline;
}

void baseline_release(struct baseline *baseline)
{
	if (!baseline || --baseline->references)
		return;
	free(baseline->loads);
	free(baseline->turns);
	free(baseline);
}

void baseline_survey(const struct baseline *baseline, const struct change *change,
		     struct survey *survey)
{
	const struct graph *graph = &change->now;

	survey_init(survey, graph);
	survey->loaded_on = &change->before;

	size_t words = survey->turns.words;
	for (uint32_t channel = 0; channel < graph->channel_count; channel++) {
		if (graph->channels[channel].to == NO_INDEX)
			continue;
		survey->loads[channel] = baseline->loads[channel];
		memcpy(survey->turns.used + channel * words, baseline->turns + channel * words,
		       words * sizeof(*baseline->turns));
	}
	for (unsigned lid = 1; lid <= graph->top_lid; lid++)
		if (change->suspect[lid] && graph->destinations[lid].kind != TO_NOBODY)
			survey->health[lid] = LID_DAMAGED;
	survey->has_credit_loop = !turns_sort(&survey->turns);
}
