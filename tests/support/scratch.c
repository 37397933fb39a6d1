#include "base/arena.h"
#include "base/vec.h"
#include "tests/support/test.h"

#include <err.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>

static char *root, *directory;
static struct arena memory;
static VEC(const char *) paths;

void scratch_begin(void)
{
	const char *temporary = getenv("TMPDIR");

	root = arena_printf(&memory, "%s/ibfm-unit.XXXXXX", temporary ? temporary : "/tmp");
	if (!mkdtemp(root))
		err(EXIT_FAILURE, "cannot create %s", root);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
			UNUSED struct FTW *where)
{
	return remove(path);
}

void scratch_end(void)
{
	nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *test_path(const char *name)
{
	if (!directory) {
		directory = arena_printf(&memory, "%s/XXXXXX", root);
		REQUIRE(mkdtemp(directory), "cannot create %s", directory);
	}
	/* A fuzzer or a soak asks for the same few without end. */
	VEC_FOREACH (path, &paths)
		if (!strcmp(*path + strlen(directory) + 1, name))
			return *path;
	VEC_PUSH(&paths, arena_printf(&memory, "%s/%s", directory, name));
	return paths.items[paths.count - 1];
}

const char *test_binary_file(const char *name, const void *contents, size_t length)
{
	const char *path = test_path(name);
	FILE *file = fopen(path, "w");

	REQUIRE(file && fwrite(contents, 1, length, file) == length && !fclose(file),
		"cannot write %s", path);
	return path;
}

const char *test_file(const char *name, const char *contents)
{
	return test_binary_file(name, contents, strlen(contents));
}
