/* Work that must not hold up the loop: planning, large reports, disk writes. */
#pragma once

#include "base/clock.h"

/* Embedded in its owner, which lives until `finish` has been called. */
struct job {
	void (*run)(struct job *job);	 /* on a worker; touches only immutable or private data */
	void (*finish)(struct job *job); /* on the loop afterwards, never within workers_submit */
	struct job *next;		 /* for the pool's use */
};

/* A pool may run several jobs at once, and finish them in any order. */
struct workers {
	void (*submit)(struct workers *workers, struct job *job);
};

static inline void workers_submit(struct workers *workers, struct job *job)
{
	workers->submit(workers, job);
}

/* A pool without threads, for virtual time and for short-lived commands: each job runs on the
 * clock's own thread, `duration` after the one before it. */
struct inline_workers {
	struct workers workers;
	usec_t duration;
	struct timer timer;
	struct job *first, *last;
};

void inline_workers_init(struct inline_workers *pool, struct clock *clock, usec_t duration);
/* Runs and finishes every job that waits. Do this before freeing their owners. */
void inline_workers_drain(struct inline_workers *pool);
