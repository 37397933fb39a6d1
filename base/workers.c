#include "base/workers.h"

static void run_first(void *context)
{
	struct inline_workers *pool = context;
	struct job *job = pool->first;

	pool->first = job->next;
	if (pool->first)
		timer_start(&pool->timer, pool->duration);
	else
		timer_stop(&pool->timer);
	job->run(job);
	job->finish(job);
}

static void submit(struct workers *workers, struct job *job)
{
	struct inline_workers *pool = CONTAINER_OF(workers, struct inline_workers, workers);

	job->next = NULL;
	*(pool->first ? &pool->last->next : &pool->first) = job;
	pool->last = job;
	timer_start_within(&pool->timer, pool->duration);
}

void inline_workers_init(struct inline_workers *pool, struct clock *clock, usec_t duration)
{
	*pool = (struct inline_workers){ .workers.submit = submit, .duration = duration };
	timer_init(&pool->timer, clock, run_first, pool);
}

void inline_workers_drain(struct inline_workers *pool)
{
	while (pool->first)
		run_first(pool);
}
