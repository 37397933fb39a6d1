/* Time and timers, real or virtual. Nothing reads the system's clock to decide anything, so tests
 * run the same code on virtual time, which jumps from one timer to the next. Loop thread only. */
#pragma once

#include "base/vec.h"

typedef int64_t usec_t;

#define MILLISECONDS ((usec_t)1000)
#define SECONDS ((usec_t)1000000)
#define NEVER INT64_MAX

typedef void timer_fn(void *context);

/* Embedded in its owner, which stops it before freeing it. */
struct timer {
	struct clock *clock;
	timer_fn *fire;
	void *context;
	usec_t deadline;
	uint64_t sequence; /* timers with one deadline fire in the order that they were started */
	size_t position;   /* in the heap, counting from 1; 0 while stopped */
};

struct clock {
	bool is_virtual;
	usec_t virtual_now;
	uint64_t started;
	VEC(struct timer *) heap;
};

void clock_init_real(struct clock *clock);
void clock_init_virtual(struct clock *clock);
void clock_free(struct clock *clock);

/* Monotonic, and always above 0. */
usec_t clock_now(const struct clock *clock);
/* Since 1970, for time stamps that people read. */
usec_t clock_wall(const struct clock *clock);
/* When the next timer is due, or NEVER. */
usec_t clock_next_deadline(const struct clock *clock);
/* Fires the timers that are due. Those started meanwhile wait, so that I/O gets its turn. */
void clock_run_due(struct clock *clock);
/* Virtual time: jumps to the next timer and fires it. If none is due by `limit`, jumps there
 * instead and returns false. */
bool clock_step(struct clock *clock, usec_t limit);
/* Virtual time: lets `duration` pass. */
void clock_advance(struct clock *clock, usec_t duration);

void timer_init(struct timer *timer, struct clock *clock, timer_fn *fire, void *context);
/* Fires once after `delay`, in place of any earlier deadline. Never fires within this call. */
void timer_start(struct timer *timer, usec_t delay);
/* The same, but a timer that is due sooner is left alone. Merges a burst into one firing. */
void timer_start_within(struct timer *timer, usec_t delay);
void timer_stop(struct timer *timer);

static inline bool timer_running(const struct timer *timer)
{
	return timer->position != 0;
}

/* The system's monotonic time in seconds, on any thread: for reporting how long work took. */
double stopwatch_seconds(void);
