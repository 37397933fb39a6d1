/* The library that `ibfm-sim exec` preloads. It stands in for the kernel below libibumad: it takes
 * over the paths /dev/infiniband/{umad,issm}N and /sys/class/infiniband{,_mad}, and the descriptors
 * opened there. Those are real sockets to the server, so poll and epoll work on them, and the
 * server learns from the kernel when a program has died. Every other call passes through. */
#pragma once

/* Fortified headers would define some of the functions that are replaced here. */
#undef _FORTIFY_SOURCE

#include "sim/umad/protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

#define INTERPOSED __attribute__((visibility("default")))

/* libc's own function. It is looked up on first use, which may precede every constructor. */
#define REAL(function)                                               \
	({                                                           \
		static void *_Atomic real_function;                  \
		if (!real_function)                                  \
			real_function = dlsym(RTLD_NEXT, #function); \
		(__typeof__(&(function)))real_function;              \
	})

/* Where the server listens and the node that the program runs on. Empty and 0 outside `exec`. */
extern char attached_socket[PATH_MAX];
extern uint64_t attached_node;

/* Opens umadN or issmN, as `kind` says. Returns a descriptor, or a negative errno. */
int device_open(enum message_kind kind, unsigned index, int flags);

/* The part of `path` below /sys/class if it is the simulator's to answer, or NULL. */
const char *sysfs_path(const char *path);
/* Returns 0 for a file, SYSFS_DIRECTORY, or a negative errno. */
int sysfs_fetch(const char *path, struct reply *reply);

/* Turns a negative errno into libc's way of failing. */
static inline ssize_t libc_result(ssize_t result)
{
	if (result >= 0)
		return result;
	errno = (int)-result;
	return -1;
}
