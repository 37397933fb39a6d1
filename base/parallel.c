#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { MAX_THREADS = 16 };

struct shared_work {
	parallel_fn *work;
	void *context;
	uint32_t count;
	atomic_uint next_task;
	pthread_mutex_t lock;
};

/* One thread's view of the work. */
struct tasks {
	struct shared_work *shared;
	bool holds_lock;
};

static atomic_uint chosen_threads;

void parallel_set_threads(unsigned count)
{
	chosen_threads = count;
}

static unsigned wanted_threads(void)
{
	cpu_set_t cores;

	if (chosen_threads)
		return chosen_threads;
	return sched_getaffinity(0, sizeof(cores), &cores) ? 1 : CPU_COUNT(&cores);
}

bool tasks_take(struct tasks *tasks, uint32_t *task)
{
	return (*task = tasks->shared->next_task++) < tasks->shared->count;
}

void tasks_serialize(struct tasks *tasks)
{
	pthread_mutex_lock(&tasks->shared->lock);
	tasks->holds_lock = true;
}

static void *take_tasks(void *shared)
{
	struct tasks tasks = { shared };

	tasks.shared->work(tasks.shared->context, &tasks);
	if (tasks.holds_lock)
		pthread_mutex_unlock(&tasks.shared->lock);
	return NULL;
}

void parallel_run(uint32_t count, parallel_fn *work, void *context)
{
	struct shared_work shared = { work, context, count, .lock = PTHREAD_MUTEX_INITIALIZER };
	unsigned wanted = count > 1 ? wanted_threads() : 1, started = 0;
	pthread_t others[MAX_THREADS - 1];

	while (started + 1 < MIN(wanted, count) && started < ARRAY_LENGTH(others) &&
	       !pthread_create(&others[started], NULL, take_tasks, &shared))
		started++;
	take_tasks(&shared);
	while (started)
		pthread_join(others[--started], NULL);
}
