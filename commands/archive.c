#include "commands/archive.h"

#include "base/alloc.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

bool new_archive_open(struct new_archive *out, const char *path, struct error *error)
{
	*out = (struct new_archive){ path,
				     open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) };
	if (out->descriptor < 0)
		return FAIL(error, "cannot create %s: %s", path, strerror(errno));
	out->archive = allocated(archive_write_new());
	archive_write_set_format_pax_restricted(out->archive);
	archive_write_add_filter_gzip(out->archive);
	out->written = archive_write_open_fd(out->archive, out->descriptor) == ARCHIVE_OK;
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

static void release(struct new_archive *out)
{
	archive_write_free(out->archive);
	close(out->descriptor);
}

void new_archive_discard(struct new_archive *out)
{
	release(out);
	unlink(out->path);
}

bool new_archive_close(struct new_archive *out, struct error *error)
{
	if (out->written && archive_write_close(out->archive) == ARCHIVE_OK) {
		release(out);
		return true;
	}
	error_set(error, "cannot write %s: %s", out->path, strerror(archive_errno(out->archive)));
	new_archive_discard(out);
	return false;
}
