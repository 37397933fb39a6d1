/* The clock and the workers on real time and real threads, driven by libev. */
#pragma once

#include "base/workers.h"

#include <ev.h>
#include <pthread.h>

enum { POOL_MAX_THREADS = 12 };

struct job_queue {
	struct job *first, *last;
};

/* Threads start as they are needed, so that a short job never waits behind a long one. */
struct thread_pool {
	struct workers workers;
	struct ev_loop *ev;
	ev_async finished_signal;
	unsigned unfinished; /* loop thread only */

	pthread_mutex_t lock; /* over the rest */
	pthread_cond_t job_waits, job_ran;
	struct job_queue waiting, ran;
	unsigned waiting_count, idle_threads, thread_count;
	pthread_t threads[POOL_MAX_THREADS];
	bool stopping;
};

struct loop {
	struct ev_loop *ev;
	struct clock clock;
	struct thread_pool pool;
	ev_prepare before_sleep;
	ev_check after_sleep;
	ev_timer next_deadline;
	usec_t woke_at, longest_turn;
};

void loop_init(struct loop *loop, struct ev_loop *ev);
/* Waits for every job, and finishes it. No timer fires meanwhile. */
void loop_drain(struct loop *loop);
void loop_free(struct loop *loop);
