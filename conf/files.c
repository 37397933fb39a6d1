#include "conf/files.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

const char *conf_files_locate(struct conf_files *files, const char *from, const char *name)
{
	char working[PATH_MAX];

	if (*name == '/')
		return arena_strdup(files->arena, name);

	const char *slash = from ? strrchr(from, '/') : NULL;
	const char *joined =
		arena_printf(files->arena, "%.*s%s", slash ? (int)(slash + 1 - from) : 0,
			     slash ? from : "", name);
	if (*joined == '/' || !getcwd(working, sizeof(working)))
		return joined;
	return arena_printf(files->arena, "%s/%s", working, joined);
}

static bool refuse_size(const struct policy_source *source, size_t limit, struct error *error)
{
	return FAIL(error, "%s is larger than the limit of %zu MiB", source->path, limit >> 20);
}

static bool read_stream(FILE *in, size_t limit, struct arena *arena, struct policy_source *source,
			struct error *error)
{
	SCRATCH VEC(char) bytes = { 0 };
	size_t got;

	do {
		VEC_RESERVE(&bytes, bytes.count + BUFSIZ + 1);
		got = fread(bytes.items + bytes.count, 1, BUFSIZ, in);
		bytes.count += got;
	} while (got && bytes.count <= limit);

	if (ferror(in))
		return FAIL(error, "cannot read %s: %s", source->path, strerror(errno));
	if (bytes.count > limit)
		return refuse_size(source, limit, error);
	bytes.items[bytes.count] = '\0';
	source->bytes = arena_memdup(arena, bytes.items, bytes.count + 1);
	source->length = bytes.count;
	return true;
}

static bool read_from_disk(struct arena *arena, enum file_kind kind, struct policy_source *source,
			   struct error *error)
{
	/* Opening a named pipe would otherwise wait for a writer that may never come. */
	int fd = open(source->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	size_t limit = kind == FILE_TABLES || kind == FILE_COPY ? CONF_MAX_TABLE_BYTES
								: CONF_MAX_FILE_BYTES;
	struct stat status = { 0 };

	if (fd < 0)
		return FAIL(error, "cannot read %s: %s", source->path, strerror(errno));
	fcntl(fd, F_SETFL, 0);
	fstat(fd, &status);

	FILE *in = allocated(fdopen(fd, "r"));
	bool done;
	if (kind == FILE_SECRET && (status.st_mode & (S_IRWXG | S_IRWXO)))
		done = FAIL(error,
			    "%s holds a key, and others than its owner have access to it; run "
			    "chmod 600 on it",
			    source->path);
	else if ((size_t)status.st_size > limit)
		done = refuse_size(source, limit, error);
	else
		done = read_stream(in, limit, arena, source, error);
	fclose(in);
	return done;
}

static bool read_from_store(struct conf_files *files, struct policy_source *source,
			    struct error *error)
{
	VEC_FOREACH (stored, files->stored)
		if (!strcmp(stored->path, source->path)) {
			source->bytes =
				arena_memdup(files->arena, stored->bytes, stored->length + 1);
			source->length = stored->length;
			return true;
		}
	return FAIL(error, "the stored copy lacks %s", source->path);
}

bool conf_files_read(struct conf_files *files, const char *path, enum file_kind kind,
		     struct policy_source *source, struct error *error)
{
	source->path = path;
	if (files->stored ? !read_from_store(files, source, error)
			  : !read_from_disk(files->arena, kind, source, error))
		return false;
	if (kind != FILE_YAML && kind != FILE_COPY && strlen(source->bytes) != source->length)
		return FAIL(error,
			    "%s has a NUL byte at offset %zu, as in UTF-16; save it as plain text "
			    "in UTF-8",
			    path, strlen(source->bytes));
	POLICY_LIST_PUSH(&files->read, files->arena, *source);
	return true;
}

static int stop_unless_absent(UNUSED const char *path, int code)
{
	return code != ENOENT;
}

bool conf_files_glob(struct conf_files *files, const char *pattern, text_list *paths,
		     struct error *error)
{
	glob_t found;

	if (files->stored) {
		VEC_FOREACH (stored, files->stored)
			if (!fnmatch(pattern, stored->path, FNM_PATHNAME | FNM_PERIOD))
				POLICY_LIST_PUSH(paths, files->arena,
						 arena_strdup(files->arena, stored->path));
		return true;
	}

	/* A plain name is kept though nothing has it, so that reading it fails. */
	int outcome = glob(pattern, GLOB_NOMAGIC, stop_unless_absent, &found);
	for (size_t i = 0; !outcome && i < found.gl_pathc; i++)
		POLICY_LIST_PUSH(paths, files->arena,
				 arena_strdup(files->arena, found.gl_pathv[i]));
	globfree(&found);
	return !outcome || outcome == GLOB_NOMATCH ||
	       FAIL(error, "cannot list %s; check the permissions of its folder", pattern);
}
