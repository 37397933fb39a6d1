#include "routing/repair/survey.h"

#include "base/parallel.h"
#include "routing/repair/column.h"

/* What one thread has found. */
struct tally {
	struct column column;
	struct turns turns;
	uint64_t *loads;
	uint32_t *flow; /* by switch: the hosts that send through it */
	uint8_t *tile;
};

struct pass {
	struct survey *survey;
	const struct layout *layout;
	const struct tables *tables;
	uint32_t manager_lid;
	struct tally tallies[PARALLEL_MAX_THREADS];
};

/* Adds the routes that the column has followed so far. */
static void count_routes(struct tally *tally)
{
	const struct column *column = &tally->column;
	const struct channel *channels = column->layout->channels;

	for (uint32_t i = column->intact_count; --i;) {
		uint32_t at = column->intact[i], exit = column->exit[at], next = channels[exit].to;

		tally->loads[exit] += tally->flow[at];
		tally->flow[next] += tally->flow[at];
		tally->flow[at] = 0;
		if (next != column->intact[0])
			turns_mark(&tally->turns, exit, column->entries[next * LFT_BLOCK]);
	}
	tally->flow[column->intact[0]] = 0;
}

static enum lid_health check_senders(const struct pass *pass, struct tally *tally, uint16_t lid)
{
	const struct layout *layout = pass->layout;
	const struct destination *destination = &layout->destinations[lid];
	uint32_t intact = 0;

	for (uint32_t i = 0; i < layout->sender_count; i++) {
		uint32_t sender = layout->senders[i];

		if (!survey_counts(pass->survey, sender, lid) ||
		    !column_follow(&tally->column, sender))
			continue;
		intact++;
		if (destination->runs_jobs)
			tally->flow[sender] = layout->job_hosts[sender];
	}
	if (destination->kind == TO_HOST)
		count_routes(tally);
	if (intact == layout->sender_count)
		return LID_SOUND;
	for (uint32_t i = 0; i < layout->sender_count; i++)
		if (layout->senders[i] != destination->last_switch &&
		    column_follow(&tally->column, layout->senders[i]))
			return LID_DAMAGED;
	return destination->kind == TO_HOST ? LID_STRANDED : LID_DAMAGED;
}

/* A switch without hosts may lack a route, except to the manager, but must not have a bad one. */
static bool other_switches_are_sound(const struct pass *pass, struct column *column, uint16_t lid)
{
	const bool *suspect = pass->survey->scope.suspect_lids;
	bool to_manager = lid == pass->manager_lid;

	if (suspect && !suspect[lid] && !to_manager)
		return true;
	for (uint32_t at = 0; at < pass->layout->switch_count; at++)
		if ((to_manager || column->entries[at * LFT_BLOCK] != NO_ROUTE) &&
		    !column_follow(column, at))
			return false;
	return true;
}

static enum lid_health check_lid(const struct pass *pass, struct tally *tally, uint16_t lid)
{
	const struct destination *destination = &pass->layout->destinations[lid];
	const uint8_t *entries = tally->tile + lid % LFT_BLOCK;

	column_start(&tally->column, lid, entries, LFT_BLOCK);

	enum lid_health health = check_senders(pass, tally, lid);
	if (health != LID_SOUND)
		return health;
	if (entries[destination->last_switch * LFT_BLOCK] != destination->last_port)
		return destination->kind == TO_HOST && pass->layout->sender_count == 1
			       ? LID_STRANDED
			       : LID_DAMAGED;
	return other_switches_are_sound(pass, &tally->column, lid) ? LID_SOUND : LID_DAMAGED;
}

static void survey_block(void *context, uint32_t block, unsigned thread)
{
	struct pass *pass = context;
	const struct layout *layout = pass->layout;
	struct tally *tally = &pass->tallies[thread];

	if (!tally->tile) {
		column_init(&tally->column, layout);
		turns_init(&tally->turns, layout);
		tally->loads = NEW_ARRAY(uint64_t, layout->channel_count);
		tally->flow = NEW_ARRAY(uint32_t, layout->switch_count);
		tally->tile = NEW_ARRAY(uint8_t, layout->switch_count * LFT_BLOCK);
	}
	tile_load(tally->tile, pass->tables, block);
	for (unsigned lid = block * LFT_BLOCK; lid < (block + 1) * LFT_BLOCK; lid++)
		if (lid <= layout->top_lid && layout->destinations[lid].kind != TO_NOBODY)
			pass->survey->health[lid] = check_lid(pass, tally, lid);
}

static void collect(struct survey *survey, struct tally *tally)
{
	turns_merge(&survey->turns, &tally->turns);
	for (uint32_t channel = 0; channel < survey->turns.layout->channel_count; channel++)
		survey->loads[channel] += tally->loads[channel];
	column_free(&tally->column);
	turns_free(&tally->turns);
	free(tally->loads);
	free(tally->flow);
	free(tally->tile);
}

void survey_tables(struct survey *survey, const struct layout *layout, const struct tables *tables,
		   struct survey_scope scope)
{
	const struct fabric *fabric = layout->fabric;
	struct pass pass = { .survey = survey, .layout = layout, .tables = tables };

	if (fabric->manager_port != NO_INDEX)
		pass.manager_lid = fabric_port(fabric, fabric->manager_port)->lid;
	survey->scope = scope;
	survey->health = NEW_ARRAY(uint8_t, layout->top_lid + 1u);
	survey->loads = NEW_ARRAY(uint64_t, layout->channel_count);
	turns_init(&survey->turns, layout);
	parallel_for(tables->stride / LFT_BLOCK, survey_block, &pass);
	for (unsigned thread = 0; thread < PARALLEL_MAX_THREADS; thread++)
		if (pass.tallies[thread].tile)
			collect(survey, &pass.tallies[thread]);
	survey->has_credit_loop = !turns_sort(&survey->turns);
}

void survey_free(struct survey *survey)
{
	free(survey->health);
	free(survey->loads);
	turns_free(&survey->turns);
}

double survey_peak_use(const struct survey *survey)
{
	const struct layout *layout = survey->turns.layout;
	double peak = 0;

	for (uint32_t channel = 0; channel < layout->channel_count; channel++)
		if (survey->loads[channel])
			peak = MAX(peak, (double)survey->loads[channel] / layout->mbps[channel]);
	return peak;
}
