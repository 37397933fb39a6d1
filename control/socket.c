#include "control/socket.h"

#include "base/directory.h"
#include "base/vec.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SYSTEM_DIRECTORY RUNSTATEDIR "/ibfm"

typedef int attach_fn(int fd, const struct sockaddr *address, socklen_t length);

static void close_keeping_errno(int fd)
{
	int cause = errno;

	close(fd);
	errno = cause;
}

static int attach_short(const char *path, attach_fn *attach)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (strlen(path) >= sizeof(address.sun_path)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	memcpy(address.sun_path, path, strlen(path));

	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd >= 0 && attach(fd, (struct sockaddr *)&address, sizeof(address))) {
		close_keeping_errno(fd);
		return -1;
	}
	return fd;
}

/* A path of over 107 bytes is reached through a descriptor of its directory. */
static int attach_path(const char *path, attach_fn *attach)
{
	int fd = attach_short(path, attach);

	if (fd >= 0 || errno != ENAMETOOLONG || !strchr(path, '/'))
		return fd;

	SCRATCH char *copy = xstrdup(path);
	int directory = openat(AT_FDCWD, dirname(copy), O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (directory >= 0) {
		char *short_path = xasprintf("/proc/self/fd/%d%s", directory, strrchr(path, '/'));

		fd = attach_short(short_path, attach);
		free(short_path);
		close_keeping_errno(directory);
	}
	return fd;
}

int control_connect(const char *path)
{
	return attach_path(path, connect);
}

int control_bind(const char *path)
{
	return attach_path(path, bind);
}

static char *user_directory(void)
{
	const char *runtime = getenv("XDG_RUNTIME_DIR");

	return runtime && *runtime ? xasprintf("%s/ibfm", runtime)
				   : xasprintf("/tmp/ibfm-%u", geteuid());
}

/* Anybody could have made a directory in /tmp. */
static bool is_own_directory(const char *path)
{
	struct stat status;

	return !lstat(path, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

char *control_default_socket(uint64_t port_guid, struct error *error)
{
	char *own = user_directory(), *path = NULL;

	if (make_directories(SYSTEM_DIRECTORY, 0755))
		path = xasprintf(SYSTEM_DIRECTORY "/0x%016" PRIx64 ".sock", port_guid);
	else if (make_directories(own, 0700) && is_own_directory(own))
		path = xasprintf("%s/0x%016" PRIx64 ".sock", own, port_guid);
	else
		error_set(error, "cannot make a control socket in %s or %s; give --socket PATH",
			  SYSTEM_DIRECTORY, own);
	free(own);
	return path;
}

/* A daemon that was killed leaves its socket behind. One that we may not use still counts. */
static bool may_be_served(const char *path)
{
	int fd = control_connect(path);

	return fd >= 0 ? !close(fd) : errno != ECONNREFUSED;
}

char *control_find_socket(struct error *error)
{
	const char *chosen = getenv("IBFM_SOCKET");

	if (chosen && *chosen)
		return xstrdup(chosen);

	char *own = user_directory(), *pattern = xasprintf("%s/*.sock", own), *path = NULL;
	SCRATCH VEC(const char *) served = { 0 };
	glob_t found = { 0 };

	glob(SYSTEM_DIRECTORY "/*.sock", 0, NULL, &found);
	if (is_own_directory(own) && strcmp(own, SYSTEM_DIRECTORY) != 0)
		glob(pattern, GLOB_APPEND, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (may_be_served(found.gl_pathv[i]))
			VEC_PUSH(&served, found.gl_pathv[i]);
	if (served.count == 1) {
		path = xstrdup(served.items[0]);
	} else if (!served.count) {
		error_set(error,
			  "ibfmd is not running (no socket in %s); start it, or give --socket",
			  SYSTEM_DIRECTORY);
	} else {
		error_set(error, "several daemons are running; give --socket with one of");
		VEC_FOREACH (each, &served)
			error_set(error, "%s %s", error->text, *each);
	}
	globfree(&found);
	free(pattern);
	free(own);
	return path;
}
