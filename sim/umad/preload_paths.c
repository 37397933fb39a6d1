/* Calls that take a path. A sysfs file is fetched from the server each time that it is opened. */
#include "sim/umad/preload.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* What open becomes in programs built with _FORTIFY_SOURCE. */
int __open_2(const char *path, int flags);

enum { NOT_OURS = INT32_MIN };

char attached_socket[PATH_MAX];
uint64_t attached_node;

/* Kept from the start, since a program may change its environment. */
__attribute__((constructor)) static void read_environment(void)
{
	const char *path = getenv(SOCKET_VARIABLE), *node = getenv(NODE_VARIABLE);

	if (!path || !node)
		return;
	snprintf(attached_socket, sizeof(attached_socket), "%s", path);
	attached_node = strtoull(node, NULL, 16);
}

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

const char *sysfs_path(const char *path)
{
	return *attached_socket && after(path, "/sys/class/infiniband") ? after(path, "/sys/class/")
									: NULL;
}

int sysfs_fetch(const char *path, struct reply *reply)
{
	struct message_header header = { attached_node, MESSAGE_SYSFS, 0, strlen(path) };
	int result = protocol_ask(attached_socket, header, path, reply);

	return result == -ECONNREFUSED || result == -EIO ? -ENOENT : result;
}

static int file_holding(const struct reply *reply, int flags)
{
	int descriptor = memfd_create("sysfs", flags & O_CLOEXEC ? MFD_CLOEXEC : 0);

	if (descriptor < 0)
		return -errno;
	if (pwrite(descriptor, reply->bytes, reply->length, 0) == (ssize_t)reply->length)
		return descriptor;
	close(descriptor);
	return -ENOMEM;
}

static int open_sysfs(const char *path, int flags)
{
	struct reply reply;
	int result = sysfs_fetch(path, &reply);

	if (result == SYSFS_DIRECTORY)
		result = -EISDIR;
	else if (!result)
		result = (flags & O_ACCMODE) == O_RDONLY ? file_holding(&reply, flags) : -EACCES;
	free(reply.bytes);
	return result;
}

/* A descriptor, a negative errno, or NOT_OURS. */
static int open_ours(const char *path, int flags)
{
	const char *name = *attached_socket ? after(path, "/dev/infiniband/") : NULL, *index;

	if (sysfs_path(path))
		return open_sysfs(sysfs_path(path), flags);
	if (!name)
		return NOT_OURS;
	if ((index = after(name, "umad")))
		return device_open(MESSAGE_OPEN_UMAD, strtoul(index, NULL, 10), flags);
	if ((index = after(name, "issm")))
		return device_open(MESSAGE_OPEN_ISSM, strtoul(index, NULL, 10), flags);
	return -ENOENT; /* the machine's real adapters stay out of reach */
}

static int open_at(int directory, const char *path, int flags, mode_t mode)
{
	int result = open_ours(path, flags);

	return result == NOT_OURS ? REAL(openat)(directory, path, flags, mode)
				  : libc_result(result);
}

/* The third argument exists only where a file may be created. */
#define MODE_AFTER(flags)                                                           \
	({                                                                          \
		va_list arguments;                                                  \
		va_start(arguments, flags);                                         \
		mode_t mode = ((flags)&O_CREAT) || ((flags)&O_TMPFILE) == O_TMPFILE \
				      ? va_arg(arguments, mode_t)                   \
				      : 0;                                          \
		va_end(arguments);                                                  \
		mode;                                                               \
	})

INTERPOSED int open(const char *path, int flags, ...)
{
	return open_at(AT_FDCWD, path, flags, MODE_AFTER(flags));
}

INTERPOSED int openat(int directory, const char *path, int flags, ...)
{
	return open_at(directory, path, flags, MODE_AFTER(flags));
}

INTERPOSED int __open_2(const char *path, int flags)
{
	return open_at(AT_FDCWD, path, flags, 0);
}

INTERPOSED FILE *fopen(const char *path, const char *mode)
{
	if (!sysfs_path(path))
		return REAL(fopen)(path, mode);

	int descriptor =
		libc_result(open_sysfs(sysfs_path(path), *mode == 'r' ? O_RDONLY : O_WRONLY));
	return descriptor < 0 ? NULL : fdopen(descriptor, "r");
}

/* On a 64-bit system, these are other names for the same functions in libc, too. */
INTERPOSED int open64(const char *path, int flags, ...) __attribute__((alias("open")));
INTERPOSED int __open64_2(const char *path, int flags) __attribute__((alias("__open_2")));
INTERPOSED FILE *fopen64(const char *path, const char *mode) __attribute__((alias("fopen")));

static int describe(const char *path, struct stat *status)
{
	struct reply reply;
	int result = sysfs_fetch(sysfs_path(path), &reply);

	free(reply.bytes);
	*status = (struct stat){
		.st_mode = result == SYSFS_DIRECTORY ? S_IFDIR | 0555 : S_IFREG | 0444,
		.st_nlink = 1,
	};
	return libc_result(MIN(result, 0));
}

INTERPOSED int stat(const char *path, struct stat *status)
{
	return sysfs_path(path) ? describe(path, status) : REAL(stat)(path, status);
}

INTERPOSED int access(const char *path, int mode)
{
	return sysfs_path(path) ? describe(path, &(struct stat){ 0 }) : REAL(access)(path, mode);
}
