/* How many SMPs may be on their way at once.
 *
 * A full VL15 buffer drops without a word, and a timeout comes thousands of round trips too late
 * to steer by. So an SMP that is much later than usual counts as lost at once, and the window
 * shrinks. If it was only slow, or its node is dead, the window gets back what it gave up. */
#pragma once

#include "base/clock.h"

struct window {
	unsigned size, limit;
	unsigned answers;  /* since it last changed */
	bool cautious;	   /* it has met loss, and now grows slowly */
	usec_t round_trip; /* smoothed */
	usec_t shrunk_at;
	unsigned size_before; /* these two, to take the last shrinking back */
	bool cautious_before;
};

void window_set_limit(struct window *window, unsigned limit);
/* After how long an SMP is overdue. */
usec_t window_overdue_after(const struct window *window);
void window_answered(struct window *window, usec_t round_trip);
/* An SMP that left at `sent_at` is overdue. Returns whether the window shrank for it. */
bool window_overdue(struct window *window, usec_t sent_at, usec_t now);
/* The SMP for which it shrank at `shrunk_at` was not lost to a full buffer after all. */
void window_restore(struct window *window, usec_t shrunk_at);
