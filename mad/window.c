#include "mad/window.h"

enum {
	FIRST_SIZE = 8,
	LEAST_SIZE = 4, /* what OpenSM always uses, so every fabric is known to bear it */
	ANSWERS_TO_GROW = 16,
	/* Each overshoot costs an SMP or two. This keeps that under one in a thousand. */
	ANSWERS_TO_GROW_CAUTIOUSLY = 2048,
	OVERDUE_ROUND_TRIPS = 4,
};

#define OVERDUE_MARGIN (2 * MILLISECONDS)

void window_set_limit(struct window *window, unsigned limit)
{
	window->limit = limit;
	window->size = MIN(window->size ? window->size : FIRST_SIZE, limit);
}

usec_t window_overdue_after(const struct window *window)
{
	return OVERDUE_MARGIN + OVERDUE_ROUND_TRIPS * window->round_trip;
}

void window_answered(struct window *window, usec_t round_trip)
{
	window->round_trip += (round_trip - window->round_trip) / 8;
	if (++window->answers < (window->cautious ? ANSWERS_TO_GROW_CAUTIOUSLY : ANSWERS_TO_GROW))
		return;
	window->answers = 0;
	window->size = MIN(window->size + 1, window->limit);
}

bool window_overdue(struct window *window, usec_t sent_at, usec_t now)
{
	/* It left under a window that has been given up already. */
	if (sent_at < window->shrunk_at)
		return false;
	window->size_before = window->size;
	window->cautious_before = window->cautious;
	window->size = MIN(MAX(window->size * 3 / 4, LEAST_SIZE), window->limit);
	window->cautious = true;
	window->answers = 0;
	window->shrunk_at = now;
	return true;
}

void window_restore(struct window *window, usec_t shrunk_at)
{
	if (shrunk_at != window->shrunk_at)
		return;
	window->size = MIN(MAX(window->size, window->size_before), window->limit);
	window->cautious = window->cautious_before;
}
