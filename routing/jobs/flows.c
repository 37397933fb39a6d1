/* The flows of the job in hand, counted on each channel. */
#include "routing/jobs/tuner.h"

void tuner_find_senders(struct tuner *tuner)
{
	const struct job_layout *job = tuner->job;
	uint32_t *switches = ARENA_NEW(&tuner->arena, uint32_t, job->size);

	tuner->senders.count = 0;
	tuner->first_sender = ARENA_NEW(&tuner->arena, uint32_t, job->rails + 1);
	tuner->sender_of = ARENA_NEW(&tuner->arena, uint32_t, layout_ports(job));
	for (uint32_t rail = 0; rail < job->rails; rail++) {
		uint32_t *ranks = ARENA_NEW(&tuner->arena, uint32_t, job->size), count = 0;

		for (uint32_t rank = 0; rank < job->size; rank++) {
			uint16_t lid = job->lids[rail * job->size + rank];

			switches[rank] = tuner->graph->destinations[lid].last_switch;
			tuner->sender_of[rail * job->size + rank] = NO_INDEX;
			if (lid)
				ranks[count++] = rank;
		}
		index_sort(ranks, count, switches);
		for (uint32_t i = 0; i < count; i++) {
			if (!i || switches[ranks[i]] != switches[ranks[i - 1]])
				VEC_PUSH(&tuner->senders,
					 (struct sender){ switches[ranks[i]], ranks + i });
			tuner->senders.items[tuner->senders.count - 1].count++;
			tuner->sender_of[rail * job->size + ranks[i]] = tuner->senders.count - 1;
		}
		tuner->first_sender[rail + 1] = tuner->senders.count;
	}
}

uint32_t tuner_ring_sender(const struct tuner *tuner, uint32_t place, enum ring ring)
{
	return tuner->sender_of[shift_sender(tuner->job, place, ring_shift(tuner->job, ring))];
}

void tuner_list_senders(struct tuner *tuner, uint32_t place, index_vec *list)
{
	uint32_t forward = tuner_ring_sender(tuner, place, RING_FORWARD),
		 backward = tuner_ring_sender(tuner, place, RING_BACKWARD),
		 own = tuner->sender_of[place];
	const uint32_t *range = tuner->first_sender + place / tuner->job->size;

	list->count = 0;
	if (own == NO_INDEX)
		return;
	if (forward != NO_INDEX && forward != own)
		VEC_PUSH(list, forward);
	if (backward != NO_INDEX && backward != own && backward != forward)
		VEC_PUSH(list, backward);

	size_t in_rings = list->count;
	for (uint32_t each = range[0]; tuner->all_to_all && each < range[1]; each++)
		if (each != forward && each != backward && each != own)
			VEC_PUSH(list, each);
	if (list->count > in_rings)
		random_shuffle(&tuner->random, list->items + in_rings, list->count - in_rings);
}

uint32_t tuner_take_flows(struct tuner *tuner, uint32_t index, uint32_t place)
{
	const struct job_layout *job = tuner->job;
	const struct sender *sender = &tuner->senders.items[index];
	uint32_t rank = place % job->size;

	for (unsigned ring = 0; ring < RINGS; ring++)
		tuner->in_ring[ring] = tuner_ring_sender(tuner, place, ring) == index;
	tuner->shift_count = tuner->all_to_all ? MIN(sender->count, (uint32_t)MAX_PORTS) : 1;
	for (uint32_t i = 0; tuner->all_to_all && i < tuner->shift_count; i++)
		tuner->shifts[i] =
			rank - sender->ranks[i] + (rank < sender->ranks[i] ? job->size : 0);
	tuner->line = line_rate(tuner->graph, job->lids[place]);
	tuner->ordinary_weight = (float)tuner->graph->job_hosts[sender->at];
	return sender->at;
}

void tuner_count_flows(struct tuner *tuner, uint32_t from, uint16_t lid, int sign)
{
	FOR_EACH_HOP (hop, tuner->graph, tuner->tuning.tables, from, lid) {
		struct share *share = &tuner->shares[hop];

		if (!share->flows && !share->shifts)
			VEC_PUSH(&tuner->touched, hop);
		if (tuner->all_to_all && !share->shifts)
			share->shifts = ARENA_NEW(&tuner->arena, uint16_t, tuner->job->size);
		for (uint32_t i = 0; tuner->all_to_all && i < tuner->shift_count; i++)
			share->shifts[tuner->shifts[i]] += sign;
		share->flows += sign * tuner->shift_count;
		for (unsigned ring = 0; ring < RINGS; ring++)
			share->rings[ring] += sign * tuner->in_ring[ring];
	}
}

void tuner_count_place(struct tuner *tuner, uint32_t place, const index_vec *senders, int sign)
{
	VEC_FOREACH (sender, senders)
		tuner_count_flows(tuner, tuner_take_flows(tuner, *sender, place),
				  tuner->job->lids[place], sign);
}

void tuner_count_job(struct tuner *tuner, int sign)
{
	SCRATCH index_vec senders = { 0 };

	for (uint32_t place = 0; place < layout_ports(tuner->job); place++) {
		tuner_list_senders(tuner, place, &senders);
		tuner_count_place(tuner, place, &senders, sign);
	}
}

/* Every entry that was changed lies on the way of a sender. */
void tuner_take_out(struct tuner *tuner, uint32_t place, const index_vec *senders)
{
	uint16_t lid = tuner->job->lids[place];
	SCRATCH index_vec switches = { 0 };

	tuner_count_place(tuner, place, senders, -1);
	survey_load_lid(tuner->tuning.survey, tuner->tuning.tables, lid, -1);
	VEC_FOREACH (sender, senders)
		FOR_EACH_HOP (hop, tuner->graph, tuner->tuning.tables,
			      tuner->senders.items[*sender].at, lid)
			VEC_PUSH(&switches, tuner->graph->channels[hop].from);
	VEC_FOREACH (at, &switches)
		tables_row(tuner->tuning.tables, *at)[lid] =
			tables_row(tuner->tuning.before, *at)[lid];
}
