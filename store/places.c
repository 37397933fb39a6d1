#include "store/places.h"

#include "base/alloc.h"
#include "base/directory.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define SYSTEM_ROOT LOCALSTATEDIR "/lib/ibfm"

char *store_default_root(struct error *error)
{
	const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
	char *own = NULL;

	if (make_directories(SYSTEM_ROOT, 0700))
		return xstrdup(SYSTEM_ROOT);
	if (state && *state)
		own = xasprintf("%s/ibfm", state);
	else if (home && *home)
		own = xasprintf("%s/.local/state/ibfm", home);
	if (own && make_directories(own, 0700))
		return own;
	error_set(error, "cannot write to %s or %s; give --state-dir DIR", SYSTEM_ROOT,
		  own ? own : "a home directory");
	free(own);
	return NULL;
}

char *store_port_directory(const char *root, uint64_t port_guid)
{
	return xasprintf("%s/0x%016" PRIx64, root, port_guid);
}

static FILE *open_port_file(const char *root, const char *mode)
{
	SCRATCH char *path = xasprintf("%s/port", root);
	FILE *file = fopen(path, mode);

	return file;
}

uint64_t store_recall_port(const char *root)
{
	FILE *file = open_port_file(root, "re");
	char text[32];
	uint64_t guid = 0;

	if (!file)
		return 0;
	if (fscanf(file, "%31s", text) != 1 || !text_to_u64(text, &guid))
		guid = 0;
	fclose(file);
	return guid;
}

bool store_remember_port(const char *root, uint64_t guid, struct error *error)
{
	FILE *file = make_directories(root, 0700) ? open_port_file(root, "we") : NULL;

	if (file)
		fprintf(file, "0x%016" PRIx64 "\n", guid);
	return (file && !fclose(file)) ||
	       FAIL(error, "cannot remember the port in %s: %s", root, strerror(errno));
}
