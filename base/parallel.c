#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct shared_work {
	parallel_fn *work;
	void *context;
	uint32_t count;
	atomic_uint next_task, next_thread;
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

static void *take_tasks(void *argument)
{
	struct shared_work *shared = argument;
	unsigned thread = shared->next_thread++;

	for (uint32_t task; (task = shared->next_task++) < shared->count;)
		shared->work(shared->context, task, thread);
	return NULL;
}

void parallel_for(uint32_t count, parallel_fn *work, void *context)
{
	struct shared_work shared = { .work = work, .context = context, .count = count };
	unsigned wanted = count > 1 ? wanted_threads() : 1, started = 0;
	pthread_t others[PARALLEL_MAX_THREADS - 1];

	while (started + 1 < MIN(wanted, count) && started < ARRAY_LENGTH(others) &&
	       !pthread_create(&others[started], NULL, take_tasks, &shared))
		started++;
	take_tasks(&shared);
	while (started)
		pthread_join(others[--started], NULL);
}
