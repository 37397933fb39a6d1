#include "base/clock.h"

#include <assert.h>
#include <time.h>

/* Virtual time starts on 1 January 2026, so that its time stamps look like real ones. */
#define VIRTUAL_EPOCH (1767225600 * SECONDS)

static usec_t system_time(clockid_t which)
{
	struct timespec now;

	clock_gettime(which, &now);
	return now.tv_sec * SECONDS + now.tv_nsec / 1000;
}

double stopwatch_seconds(void)
{
	return (double)system_time(CLOCK_MONOTONIC) / SECONDS;
}

void clock_init_real(struct clock *clock)
{
	*clock = (struct clock){ 0 };
}

void clock_init_virtual(struct clock *clock)
{
	*clock = (struct clock){ .is_virtual = true, .virtual_now = 1 * SECONDS };
}

void clock_free(struct clock *clock)
{
	VEC_FREE(&clock->heap);
}

usec_t clock_now(const struct clock *clock)
{
	return clock->is_virtual ? clock->virtual_now : system_time(CLOCK_MONOTONIC);
}

usec_t clock_wall(const struct clock *clock)
{
	return clock->is_virtual ? VIRTUAL_EPOCH + clock->virtual_now : system_time(CLOCK_REALTIME);
}

static bool fires_before(const struct timer *a, const struct timer *b)
{
	return a->deadline != b->deadline ? a->deadline < b->deadline : a->sequence < b->sequence;
}

static struct timer *at(const struct clock *clock, size_t position)
{
	return clock->heap.items[position - 1];
}

static void place(struct clock *clock, struct timer *timer, size_t position)
{
	clock->heap.items[position - 1] = timer;
	timer->position = position;
}

/* Puts `timer` into the heap's gap at `position`, and moves it up or down to where it belongs. */
static void settle(struct clock *clock, struct timer *timer, size_t position)
{
	for (; position > 1 && fires_before(timer, at(clock, position / 2)); position /= 2)
		place(clock, at(clock, position / 2), position);
	for (size_t child; (child = position * 2) <= clock->heap.count; position = child) {
		if (child < clock->heap.count &&
		    fires_before(at(clock, child + 1), at(clock, child)))
			child++;
		if (!fires_before(at(clock, child), timer))
			break;
		place(clock, at(clock, child), position);
	}
	place(clock, timer, position);
}

void timer_init(struct timer *timer, struct clock *clock, timer_fn *fire, void *context)
{
	*timer = (struct timer){ .clock = clock, .fire = fire, .context = context };
}

void timer_start(struct timer *timer, usec_t delay)
{
	struct clock *clock = timer->clock;

	timer->deadline = clock_now(clock) + MAX(delay, 0);
	timer->sequence = clock->started++;
	if (!timer_running(timer)) {
		VEC_PUSH(&clock->heap, timer);
		timer->position = clock->heap.count;
	}
	settle(clock, timer, timer->position);
}

void timer_start_within(struct timer *timer, usec_t delay)
{
	if (!timer_running(timer) || timer->deadline > clock_now(timer->clock) + delay)
		timer_start(timer, delay);
}

void timer_stop(struct timer *timer)
{
	if (!timer_running(timer))
		return;

	struct clock *clock = timer->clock;
	struct timer *last = clock->heap.items[--clock->heap.count];

	if (last != timer)
		settle(clock, last, timer->position);
	timer->position = 0;
}

usec_t clock_next_deadline(const struct clock *clock)
{
	return clock->heap.count ? at(clock, 1)->deadline : NEVER;
}

static void fire_first(struct clock *clock)
{
	struct timer *timer = at(clock, 1);

	timer_stop(timer);
	timer->fire(timer->context);
}

void clock_run_due(struct clock *clock)
{
	usec_t now = clock_now(clock);
	uint64_t started = clock->started;

	while (clock_next_deadline(clock) <= now && at(clock, 1)->sequence < started)
		fire_first(clock);
}

bool clock_step(struct clock *clock, usec_t limit)
{
	usec_t next = clock_next_deadline(clock);

	assert(clock->is_virtual && limit != NEVER);
	clock->virtual_now = MAX(clock->virtual_now, MIN(next, limit));
	if (next > limit)
		return false;
	fire_first(clock);
	return true;
}

void clock_advance(struct clock *clock, usec_t duration)
{
	usec_t limit = clock_now(clock) + duration;

	while (clock_step(clock, limit))
		continue;
}
