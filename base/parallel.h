/* Spreads independent tasks of one computation over the machine's cores.
 *
 * Every thread runs the same function, which takes tasks until none is left and keeps its working
 * memory in its own variables. Which thread gets which task varies, so a result must not depend on
 * it. */
#pragma once

#include "base/util.h"

struct tasks;

typedef void parallel_fn(void *context, struct tasks *tasks);

/* Returns when the tasks from 0 to count - 1 are done. It starts threads, which takes some tens of
 * microseconds: make the tasks worth that. */
void parallel_run(uint32_t count, parallel_fn *work, void *context);

bool tasks_take(struct tasks *tasks, uint32_t *task);
#define FOR_EACH_TASK(task, tasks) for (uint32_t(task); tasks_take(tasks, &(task));)

/* From this call until their function returns, threads run one at a time: for adding up results. */
void tasks_serialize(struct tasks *tasks);

/* Overrides the number of threads; 0 restores the default of one for each usable core. */
void parallel_set_threads(unsigned count);
