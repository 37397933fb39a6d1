/* The view of a fabric that both halves of a score work on. */
#pragma once

#include "routing/score/score.h"

/* An exit is a port of a switch. */
struct exit {
	uint32_t leads_to; /* a switch, or NO_INDEX */
	float rate;
};

struct end {
	uint32_t sw, exit;
	uint16_t lid;
};

struct scorer {
	const struct fabric *fabric;
	const struct tables *tables;
	uint32_t switch_count, exit_count, host_count;
	uint32_t *first_exit; /* by switch, and one past the last */
	uint32_t *senders;    /* by switch */
	struct exit *exits;
	struct end *hosts; /* in order of rank */
};

/* Port 0, which leads nowhere, stands for a missing route. */
static inline uint32_t exit_towards(const struct scorer *scorer, uint32_t sw, unsigned lid)
{
	uint32_t exit = scorer->first_exit[sw] + tables_port(scorer->tables, sw, lid);

	return exit < scorer->first_exit[sw + 1] ? exit : scorer->first_exit[sw];
}

/* Each fills in its part of the score. They need two hosts or more. */
void measure_throughput(const struct scorer *scorer, struct score *score);
void measure_loads(const struct scorer *scorer, struct score *score);
