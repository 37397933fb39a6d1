#include "base/directory.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool make_directories(const char *path, unsigned mode)
{
	SCRATCH char *partial = xstrdup(path);

	for (char *slash = strchr(partial, '/'); slash && slash[1];
	     slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(partial, 0755); /* if this fails, so does the last step */
		*slash = '/';
	}
	if (mkdir(path, mode) && errno != EEXIST)
		return false;

	SCRATCH char *inside = xasprintf("%s/.", path);
	return !access(inside, W_OK | X_OK);
}

const char *folder_of(const char *path, struct arena *arena)
{
	const char *slash = strrchr(path, '/');

	return slash ? arena_printf(arena, "%.*s", (int)MAX(slash - path, 1), path) : ".";
}

bool sync_folder_of(const char *path)
{
	SCRATCH_ARENA(arena);
	int folder = open(folder_of(path, &arena), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool synced = folder >= 0 && !fsync(folder);

	if (folder >= 0)
		close(folder);
	return synced;
}

char *write_beside(const char *path, const char *text, struct arena *arena)
{
	const char *slash = strrchr(path, '/');
	/* Hidden, so that no pattern of drop-ins matches it. */
	char *name =
		arena_printf(arena, "%.*s.ibfm-XXXXXX", slash ? (int)(slash + 1 - path) : 0, path);
	int fd = mkostemp(name, O_CLOEXEC);

	if (fd < 0)
		return NULL;

	bool written = dprintf(fd, "%s", text) == (int)strlen(text) && !fsync(fd);
	int cause = errno;
	close(fd);
	if (!written)
		unlink(name);
	errno = cause;
	return written ? name : NULL;
}
