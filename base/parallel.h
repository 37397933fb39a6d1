/* Spreads independent tasks of one computation over the machine's cores. */
#pragma once

#include "base/util.h"

enum { PARALLEL_MAX_THREADS = 16 };

/* `thread` is below PARALLEL_MAX_THREADS and selects scratch memory. Which thread gets which task
 * varies, so a result must not depend on it. */
typedef void parallel_fn(void *context, uint32_t task, unsigned thread);

/* Calls `work` for each task from 0 to count - 1, and returns when all are done. It starts
 * threads, which takes some tens of microseconds: make the tasks worth that. */
void parallel_for(uint32_t count, parallel_fn *work, void *context);

/* Overrides the number of threads; 0 restores the default of one for each usable core. */
void parallel_set_threads(unsigned count);
