#include "commands/archive.h"

#include "base/alloc.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

static FILE *create(const char *path, struct error *error)
{
	int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (descriptor >= 0)
		return allocated(fdopen(descriptor, "w"));
	error_set(error, "cannot create %s: %s", path, strerror(errno));
	return NULL;
}

bool new_archive_open(struct new_archive *out, const char *path, struct error *error)
{
	FILE *trial = create(path, error);

	if (!trial)
		return false;
	fclose(trial);
	unlink(path);
	*out = (struct new_archive){ path, allocated(archive_write_new()) };
	out->stream = allocated(open_memstream(&out->bytes, &out->length));
	archive_write_set_format_pax_restricted(out->archive);
	archive_write_add_filter_gzip(out->archive);
	archive_write_set_bytes_in_last_block(out->archive, 1);
	out->written = archive_write_open_FILE(out->archive, out->stream) == ARCHIVE_OK;
	return true;
}

void new_archive_add(struct new_archive *out, const char *name, const char *text)
{
	struct archive_entry *entry = allocated(archive_entry_new());
	ssize_t length = strlen(text);

	archive_entry_set_pathname(entry, name);
	archive_entry_set_mode(entry, AE_IFREG | 0644);
	archive_entry_set_size(entry, length);
	archive_entry_set_mtime(entry, time(NULL), 0);
	out->written = out->written && archive_write_header(out->archive, entry) == ARCHIVE_OK &&
		       archive_write_data(out->archive, text, length) == length;
	archive_entry_free(entry);
}

void new_archive_discard(struct new_archive *out)
{
	archive_write_free(out->archive);
	fclose(out->stream);
	free(out->bytes);
}

static bool save(const struct new_archive *out, struct error *error)
{
	FILE *file = create(out->path, error);

	if (!file)
		return false;

	bool written = fwrite(out->bytes, 1, out->length, file) == out->length;
	if (!fclose(file) && written)
		return true;
	error_set(error, "cannot write %s: %s", out->path, strerror(errno));
	unlink(out->path);
	return false;
}

bool new_archive_close(struct new_archive *out, struct error *error)
{
	bool packed = out->written && archive_write_close(out->archive) == ARCHIVE_OK &&
		      !fflush(out->stream);
	bool saved = packed ? save(out, error) : FAIL(error, "cannot pack %s", out->path);

	new_archive_discard(out);
	return saved;
}
