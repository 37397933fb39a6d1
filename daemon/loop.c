#include "daemon/loop.h"

#include "base/log.h"

#include <string.h>

static void enqueue(struct job_queue *queue, struct job *job)
{
	job->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = job;
	queue->last = job;
}

static void *work(void *context)
{
	struct thread_pool *pool = context;

	pthread_mutex_lock(&pool->lock);
	while (!pool->stopping) {
		struct job *job = pool->waiting.first;

		if (!job) {
			pthread_cond_wait(&pool->job_waits, &pool->lock);
			continue;
		}
		pool->waiting.first = job->next;
		pool->waiting_count--;
		pool->idle_threads--;
		pthread_mutex_unlock(&pool->lock);
		job->run(job);
		pthread_mutex_lock(&pool->lock);
		pool->idle_threads++;
		enqueue(&pool->ran, job);
		pthread_cond_signal(&pool->job_ran);
		ev_async_send(pool->ev, &pool->finished_signal);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

static void add_thread(struct thread_pool *pool)
{
	int failure = pthread_create(&pool->threads[pool->thread_count], NULL, work, pool);

	if (!failure) {
		pool->thread_count++;
		pool->idle_threads++;
	} else if (!pool->thread_count) {
		log_error("cannot start a thread: %s", strerror(failure));
		abort();
	}
}

static void submit(struct workers *workers, struct job *job)
{
	struct thread_pool *pool = CONTAINER_OF(workers, struct thread_pool, workers);

	pool->unfinished++;
	pthread_mutex_lock(&pool->lock);
	enqueue(&pool->waiting, job);
	if (++pool->waiting_count > pool->idle_threads && pool->thread_count < POOL_MAX_THREADS)
		add_thread(pool);
	pthread_cond_signal(&pool->job_waits);
	pthread_mutex_unlock(&pool->lock);
}

static void finish_jobs(struct thread_pool *pool, bool wait_for_one)
{
	pthread_mutex_lock(&pool->lock);
	while (wait_for_one && !pool->ran.first)
		pthread_cond_wait(&pool->job_ran, &pool->lock);

	struct job *job = pool->ran.first;
	pool->ran.first = NULL;
	pthread_mutex_unlock(&pool->lock);
	for (struct job *next; job; job = next) {
		next = job->next;
		pool->unfinished--;
		job->finish(job);
	}
}

static void on_jobs_ran(UNUSED struct ev_loop *ev, ev_async *watcher, UNUSED int events)
{
	finish_jobs(CONTAINER_OF(watcher, struct thread_pool, finished_signal), false);
}

static void on_deadline(UNUSED struct ev_loop *ev, ev_timer *watcher, UNUSED int events)
{
	clock_run_due(&CONTAINER_OF(watcher, struct loop, next_deadline)->clock);
}

static void on_after_sleep(UNUSED struct ev_loop *ev, ev_check *watcher, UNUSED int events)
{
	struct loop *loop = CONTAINER_OF(watcher, struct loop, after_sleep);

	loop->woke_at = clock_now(&loop->clock);
}

static void on_before_sleep(struct ev_loop *ev, ev_prepare *watcher, UNUSED int events)
{
	struct loop *loop = CONTAINER_OF(watcher, struct loop, before_sleep);
	usec_t deadline = clock_next_deadline(&loop->clock);

	if (loop->woke_at)
		loop->longest_turn =
			MAX(loop->longest_turn, clock_now(&loop->clock) - loop->woke_at);
	ev_timer_stop(ev, &loop->next_deadline);
	if (deadline == NEVER)
		return;
	ev_now_update(ev);
	ev_timer_set(&loop->next_deadline, (double)(deadline - clock_now(&loop->clock)) / SECONDS,
		     0);
	ev_timer_start(ev, &loop->next_deadline);
}

void loop_init(struct loop *loop, struct ev_loop *ev)
{
	*loop = (struct loop){ .ev = ev,
			       .pool = { .workers.submit = submit,
					 .ev = ev,
					 .lock = PTHREAD_MUTEX_INITIALIZER,
					 .job_waits = PTHREAD_COND_INITIALIZER,
					 .job_ran = PTHREAD_COND_INITIALIZER } };
	clock_init_real(&loop->clock);
	ev_async_init(&loop->pool.finished_signal, on_jobs_ran);
	ev_async_start(ev, &loop->pool.finished_signal);
	ev_prepare_init(&loop->before_sleep, on_before_sleep);
	ev_prepare_start(ev, &loop->before_sleep);
	ev_check_init(&loop->after_sleep, on_after_sleep);
	ev_set_priority(&loop->after_sleep, EV_MAXPRI);
	ev_check_start(ev, &loop->after_sleep);
	ev_init(&loop->next_deadline, on_deadline);
	/* After a stall, answers that have arrived are read before their deadlines are judged. */
	ev_set_priority(&loop->next_deadline, EV_MINPRI);
}

void loop_drain(struct loop *loop)
{
	while (loop->pool.unfinished)
		finish_jobs(&loop->pool, true);
}

void loop_free(struct loop *loop)
{
	struct thread_pool *pool = &loop->pool;

	loop_drain(loop);
	pthread_mutex_lock(&pool->lock);
	pool->stopping = true;
	pthread_cond_broadcast(&pool->job_waits);
	pthread_mutex_unlock(&pool->lock);
	for (unsigned i = 0; i < pool->thread_count; i++)
		pthread_join(pool->threads[i], NULL);
	ev_async_stop(loop->ev, &pool->finished_signal);
	ev_prepare_stop(loop->ev, &loop->before_sleep);
	ev_check_stop(loop->ev, &loop->after_sleep);
	ev_timer_stop(loop->ev, &loop->next_deadline);
	clock_free(&loop->clock);
}
