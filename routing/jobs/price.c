/* What it costs to put flows on a channel. The unit is one flow met in one shift, by a small job.
 *
 * Rings outweigh all else. The other weights were fitted, by the flow model, to the best all-to-all
 * that leaves random traffic over nine tenths of its throughput. */
#include "routing/jobs/tuner.h"

#define RING 1000.f
/* For each flow that is met, beside the frailty of those who meet. */
#define OWN_FLOW 0.22f
#define OTHER_FLOW 0.21f
#define OTHER_FRAILTY 1.7f
/* For each two that are met at once, which slow even a large job. */
#define OWN_PAIR 0.67f
#define MIXED_PAIR 5.8f
#define OTHER_PAIR 2.8f
#define HOP 0.084f
/* A job that keeps to few channels leaves the rest to later ones. */
#define FRESH_CHANNEL 0.16f
/* For traffic that is no job's, by how much of it is there, and by the square of that. */
#define ORDINARY_USE 0.012f
#define ORDINARY_USE_SQUARED 0.011f

static float slowness(const struct tuner *tuner, uint32_t channel)
{
	return tuner->line / tuner->graph->channels[channel].rate;
}

/* To slow another job is worse than to slow one that collides with itself anyway. */
float tuner_ring_harm(const struct tuner *tuner, enum ring ring, uint32_t channel, uint32_t more)
{
	uint32_t others = tuner->tuning.traffic->crowds[channel].rings[ring],
		 flows = others + tuner->shares[channel].rings[ring] + more;
	float over = (float)flows * slowness(tuner, channel) - 1;

	return over < OVERLOAD ? 0 : over * (others ? 2.f : 1);
}

static float price_of_meeting(const struct tuner *tuner, uint32_t channel, float slow)
{
	const struct crowd *others = &tuner->tuning.traffic->crowds[channel];
	const uint16_t *shifts = tuner->shares[channel].shifts;
	float flows = (float)tuner->shift_count;
	uint32_t met = 0, pairs = 0;

	for (uint32_t i = 0; shifts && i < tuner->shift_count; i++) {
		uint32_t own = shifts[tuner->shifts[i]];

		met += own;
		pairs += own * (own - 1) / 2;
	}

	float singly = (float)met * (OWN_FLOW + tuner->frailty) +
		       flows * (others->flows * (OTHER_FLOW + OTHER_FRAILTY * tuner->frailty) +
				OTHER_FRAILTY * others->frail);
	float in_pairs = OWN_PAIR * (float)pairs + MIXED_PAIR * (float)met * others->flows +
			 OTHER_PAIR * flows * others->pairs;
	return slow * (singly + slow * in_pairs);
}

static float price_of_use(const struct tuner *tuner, float use)
{
	return tuner->ordinary_weight * use * (ORDINARY_USE + ORDINARY_USE_SQUARED * use);
}

float tuner_least_price(const struct tuner *tuner)
{
	return (float)tuner->shift_count * HOP +
	       price_of_use(tuner, tuner->line * tuner->least_use);
}

float tuner_price(void *context, uint32_t channel)
{
	const struct tuner *tuner = context;
	const struct share *share = &tuner->shares[channel];
	float slow = slowness(tuner, channel), flows = (float)tuner->shift_count;
	float use =
		slow * (float)tuner->tuning.survey->loads[channel] / (float)tuner->graph->host_lids;
	float cost = price_of_meeting(tuner, channel, slow) +
		     flows * (HOP + MAX(slow - 1, 0) + (share->flows ? 0 : FRESH_CHANNEL)) +
		     price_of_use(tuner, use);

	if (tuner->noise > 0)
		cost += flows * tuner->noise * (float)(hash_mix(tuner->salt + channel) >> 40) *
			0x1p-24f;
	for (unsigned ring = 0; ring < RINGS; ring++)
		if (tuner->in_ring[ring])
			cost += RING * (share->grudge + tuner_ring_harm(tuner, ring, channel, 1));
	return cost;
}
