/* Makes a umad descriptor's readiness show on an epoll descriptor.
 *
 * The kernel's descriptors are watched directly. A preloaded library may hand out numbers that
 * only its own poll() understands; for those a thread waits in umad_poll and rings an eventfd. It
 * reads nothing, and sleeps until the loop has emptied the queue, so a burst costs one wake-up. */
#pragma once

#include "base/error.h"

/* NULL if the system refuses. */
struct umad_watch *umad_watch_start(int epoll_fd, int umad_fd, struct error *error);
/* Whether the kernel knows the descriptor. */
bool umad_watch_is_direct(const struct umad_watch *watch);
/* Call this when a stream of answers pauses. True if it has waited a moment for more, which costs
 * less than a round through the thread; the caller then reads again. */
bool umad_watch_linger(const struct umad_watch *watch, unsigned awaited);
/* Call this when a read has found nothing more. */
void umad_watch_rearm(struct umad_watch *watch);
/* Call this first, and then cause a MAD to arrive, if umad_watch_stop is to be quick. */
void umad_watch_cancel(struct umad_watch *watch);
void umad_watch_stop(struct umad_watch *watch);
