#include "conf/last_good.h"

#include "conf/conf.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define FILE_NAME "last-good-config"
#define FIRST_LINE "# ibfm: last good configuration, format 1\n"

static bool write_sources(int fd, const struct policy *policy)
{
	FILE *out = allocated(fdopen(fd, "w"));

	fputs(FIRST_LINE, out);
	VEC_FOREACH (source, &policy->sources) {
		fprintf(out, "%zu %s\n", source->length, source->path);
		fwrite(source->bytes, 1, source->length, out);
		fputc('\n', out);
	}

	bool written = !fflush(out) && !ferror(out) && !fsync(fd);
	return !fclose(out) && written;
}

bool conf_save_last_good(const struct policy *policy, const char *state_dir, struct error *error)
{
	int folder = open(state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int fd = folder < 0 ? -1
			    : openat(folder, FILE_NAME ".new",
				     O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	bool saved = fd >= 0 && write_sources(fd, policy) &&
		     !renameat(folder, FILE_NAME ".new", folder, FILE_NAME) && !fsync(folder);

	if (!saved)
		error_set(error, "cannot keep a copy of the configuration in %s: %s", state_dir,
			  strerror(errno));
	if (folder >= 0)
		close(folder);
	return saved;
}

static bool split_sources(const char *at, const char *end, struct arena *arena,
			  source_list *sources)
{
	while (at < end) {
		char *path;
		size_t length = strtoull(at, &path, 10);
		const char *newline = strchr(path, '\n');

		if (*path != ' ' || !newline || length >= (size_t)(end - newline - 1))
			return false;

		char *bytes = arena_memdup(arena, newline + 1, length + 1);
		bytes[length] = '\0';
		POLICY_LIST_PUSH(
			sources, arena,
			(struct policy_source){
				arena_printf(arena, "%.*s", (int)(newline - path - 1), path + 1),
				bytes, length });
		at = newline + length + 2;
	}
	return sources->count;
}

bool last_good_read(const char *state_dir, struct arena *arena, source_list *sources,
		    struct error *error)
{
	struct conf_files files = { .arena = arena };
	struct policy_source copy;

	if (!conf_files_read(&files, arena_printf(arena, "%s/" FILE_NAME, state_dir), FILE_COPY,
			     &copy, error))
		return false;
	if (strncmp(copy.bytes, FIRST_LINE, strlen(FIRST_LINE)) != 0 ||
	    !split_sources(copy.bytes + strlen(FIRST_LINE), copy.bytes + copy.length, arena,
			   sources))
		return FAIL(error, "%s is damaged", copy.path);
	return true;
}
