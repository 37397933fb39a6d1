/* What the files of the tuner share. A place is an index into the LIDs of the job in hand. */
#pragma once

#include "base/random.h"
#include "routing/jobs/tune.h"

#define OVERLOAD 1e-3f /* anything less is rounding */

/* The ranks of one rail that are on one switch. */
struct sender {
	uint32_t at;
	const uint32_t *ranks;
	uint32_t count;
};

/* What the job has on a channel. */
struct share {
	uint16_t *shifts; /* flows, by shift; NULL until there is one */
	uint32_t flows;	  /* in all shifts */
	uint32_t rings[RINGS];
	float grudge; /* for the passes in which rings collided here */
};

struct tuner {
	struct tuning tuning;
	const struct graph *graph;
	struct wayfinder finder;
	struct share *shares; /* by channel */
	index_vec touched;    /* the channels whose share may not be zero */
	float least_use;      /* of any channel by ordinary traffic, for each Gb/s of line rate */

	/* Of the job in hand. */
	const struct job_layout *job;
	const uint8_t *freedom;
	struct arena arena;
	VEC(struct sender) senders;
	uint32_t *first_sender; /* by rail, and one past the last */
	uint32_t *sender_of;	/* by place */
	bool all_to_all;	/* is counted, and not only the rings */
	float noise, frailty;
	struct random random;

	/* Of the flows in hand, from one sender to one place. */
	uint32_t shifts[MAX_PORTS], shift_count;
	bool in_ring[RINGS];
	float line, ordinary_weight;
	uint64_t salt;
};

void tuner_find_senders(struct tuner *tuner);
uint32_t tuner_ring_sender(const struct tuner *tuner, uint32_t place, enum ring ring);
/* Those that count for a place: the rings' first, and the rest in a random order. */
void tuner_list_senders(struct tuner *tuner, uint32_t place, index_vec *list);
/* Takes in hand the flows from the sender with this index to a place. Returns their switch. */
uint32_t tuner_take_flows(struct tuner *tuner, uint32_t index, uint32_t place);

/* These add to the shares or, with -1, take away. The first counts the flows in hand. */
void tuner_count_flows(struct tuner *tuner, uint32_t from, uint16_t lid, int sign);
void tuner_count_place(struct tuner *tuner, uint32_t place, const index_vec *senders, int sign);
void tuner_count_job(struct tuner *tuner, int sign);
/* Takes a place out of all counts, and puts its entries back as they were. */
void tuner_take_out(struct tuner *tuner, uint32_t place, const index_vec *senders);

/* How far rings overload a channel, with so many flows more. */
float tuner_ring_harm(const struct tuner *tuner, enum ring ring, uint32_t channel, uint32_t more);
/* Of a channel, for the flows in hand. */
float tuner_price(void *tuner, uint32_t channel);
/* Nearly: the loads have changed a little since `least_use` was found. */
float tuner_least_price(const struct tuner *tuner);
