#include "routing/repair/baseline.h"

struct baseline {
	atomic_uint references;
	uint64_t *loads, *turns;
	uint32_t *order; /* of the channels, in which the turns ascend */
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
	baseline->order = xmemdup(survey->turns.at_position,
				  survey->turns.graph->channel_count * sizeof(*baseline->order));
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
	free(baseline->order);
	free(baseline);
}

void baseline_recall(const struct baseline *baseline, const struct graph *graph,
		     struct survey *survey)
{
	size_t bytes = graph->channel_count * sizeof(uint64_t);

	survey_init(survey, graph);
	memcpy(survey->loads, baseline->loads, bytes);
	memcpy(survey->turns.used, baseline->turns, bytes * survey->turns.words);
	turns_take_order(&survey->turns, baseline->order);
}

void baseline_survey(const struct baseline *baseline, const struct change *change,
		     struct survey *survey)
{
	const struct graph *graph = &change->now;

	survey_init(survey, graph);
	survey->loaded_before = change;

	size_t words = survey->turns.words,
	       former_words = howmany(change->before.most_ports + 1, 64);
	SCRATCH uint32_t *order = NEW_ARRAY(uint32_t, graph->channel_count);
	for (uint32_t position = 0, count = 0; position < change->before.channel_count;
	     position++) {
		uint32_t former = baseline->order[position],
			 channel = change_channel(change, former);

		if (channel == NO_INDEX)
			continue;
		order[count++] = channel;
		/* An avoided cable may lead elsewhere now, and is no gain. */
		if (graph->channels[channel].to == NO_INDEX ||
		    change->former[graph->channels[channel].to] !=
			    change->before.channels[former].to)
			continue;
		survey->loads[channel] = baseline->loads[former];
		for (size_t word = 0; word < words; word++)
			survey->turns.used[channel * words + word] =
				baseline->turns[former * former_words + word];
	}
	turns_take_order(&survey->turns, order);
	for (unsigned lid = 1; lid <= graph->top_lid; lid++)
		if (change->suspect[lid] && graph->destinations[lid].kind != TO_NOBODY)
			survey->health[lid] = LID_DAMAGED;
}
