#include "base/directory.h"

#include "base/alloc.h"

#include <errno.h>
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
