#include "mad/umad/watch.h"

#include "base/alloc.h"

#include <errno.h>
#include <infiniband/umad.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { POLL_MILLISECONDS = 500 };

/* Long enough for some of the awaited answers to gather, and far too short for all of them. */
enum { LINGER_MICROSECONDS_EACH = 2, MOST_AWAITED = 64 };

struct umad_watch {
	int epoll_fd, umad_fd;
	int bell; /* -1 if watched directly */
	pthread_t thread;
	sem_t armed;
	atomic_bool cancelled;
};

static void *wait_for_mads(void *context)
{
	struct umad_watch *watch = context;

	while (!watch->cancelled) {
		if (umad_poll(watch->umad_fd, POLL_MILLISECONDS) == -ETIMEDOUT)
			continue;
		eventfd_write(watch->bell, 1);
		TEMP_FAILURE_RETRY(sem_wait(&watch->armed));
	}
	return NULL;
}

static bool add_to_epoll(int epoll_fd, int fd)
{
	return !epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
}

struct umad_watch *umad_watch_start(int epoll_fd, int umad_fd, struct error *error)
{
	struct umad_watch *watch = NEW(struct umad_watch);

	*watch = (struct umad_watch){ .epoll_fd = epoll_fd, .umad_fd = umad_fd, .bell = -1 };
	if (add_to_epoll(epoll_fd, umad_fd))
		return watch;
	sem_init(&watch->armed, 0, 0);
	watch->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (watch->bell >= 0 && add_to_epoll(epoll_fd, watch->bell)) {
		errno = pthread_create(&watch->thread, NULL, wait_for_mads, watch);
		if (!errno)
			return watch;
	}
	error_set(error, "cannot wait for MADs: %s", strerror(errno));
	if (watch->bell >= 0)
		close(watch->bell);
	free(watch);
	return NULL;
}

bool umad_watch_is_direct(const struct umad_watch *watch)
{
	return watch->bell < 0;
}

bool umad_watch_linger(const struct umad_watch *watch, unsigned awaited)
{
	if (umad_watch_is_direct(watch) || !awaited)
		return false;
	usleep(MIN(awaited, MOST_AWAITED) * LINGER_MICROSECONDS_EACH);
	return true;
}

void umad_watch_rearm(struct umad_watch *watch)
{
	eventfd_t rung;

	if (!umad_watch_is_direct(watch) && !eventfd_read(watch->bell, &rung))
		sem_post(&watch->armed);
}

void umad_watch_cancel(struct umad_watch *watch)
{
	watch->cancelled = true;
}

void umad_watch_stop(struct umad_watch *watch)
{
	if (umad_watch_is_direct(watch)) {
		epoll_ctl(watch->epoll_fd, EPOLL_CTL_DEL, watch->umad_fd, NULL);
	} else {
		umad_watch_cancel(watch);
		sem_post(&watch->armed);
		pthread_join(watch->thread, NULL);
		sem_destroy(&watch->armed);
		close(watch->bell);
	}
	free(watch);
}
