/* Getting a file's text: from the file itself, or from within a support archive. */
#include "base/text.h"
#include "fabric/topology/topology.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 16 };

static bool find_in_archive(struct archive *archive, struct archive_entry **entry, const char *path,
			    struct error *error)
{
	while (strcmp(archive_entry_pathname(*entry) ? archive_entry_pathname(*entry) : "",
		      TOPOLOGY_IN_ARCHIVE) != 0)
		if (archive_read_next_header(archive, entry) != ARCHIVE_OK)
			return FAIL(error, "%s: the archive has no " TOPOLOGY_IN_ARCHIVE, path);
	return true;
}

static char *read_text(struct archive *archive, const char *path, struct error *error)
{
	VEC(char) text = { 0 };

	for (;;) {
		VEC_RESERVE(&text, text.count + READ_BYTES + 1);

		ssize_t length = archive_read_data(archive, text.items + text.count, READ_BYTES);
		if (length < 0) {
			error_set(error, "%s: %s", path, archive_error_string(archive));
		} else if (memchr(text.items + text.count, '\0', length)) {
			error_set(error, "%s: not plain text; save it as text or CSV, in UTF-8",
				  path);
		} else if (text.count + length > TOPOLOGY_MAX_BYTES) {
			error_set(error, "%s: larger than %d MiB", path, TOPOLOGY_MAX_BYTES >> 20);
		} else if (length) {
			text.count += length;
			continue;
		} else {
			text.items[text.count] = '\0';
			return text.items;
		}
		VEC_FREE(&text);
		return NULL;
	}
}

/* Given a name, libarchive would read a pipe to its end on closing it, though it may have none. */
static char *load(struct archive *archive, int descriptor, const char *name, struct error *error)
{
	struct archive_entry *entry;
	int status = archive_read_open_fd(archive, descriptor, READ_BYTES);

	if (status == ARCHIVE_OK)
		status = archive_read_next_header(archive, &entry);
	if (status == ARCHIVE_EOF)
		return xstrdup("");
	if (status != ARCHIVE_OK) {
		int cause = archive_errno(archive);

		error_set(error, "%s: %s", name,
			  cause > 0 && cause != EILSEQ ? strerror(cause)
						       : archive_error_string(archive));
		return NULL;
	}
	if (archive_format(archive) != ARCHIVE_FORMAT_RAW &&
	    !find_in_archive(archive, &entry, name, error))
		return NULL;
	return read_text(archive, name, error);
}

char *topology_load_text(const char *path, struct error *error)
{
	bool is_input = !strcmp(path, "-");
	const char *name = is_input ? "standard input" : path;
	int descriptor = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);

	if (descriptor < 0) {
		error_set(error, "%s: %s", name, strerror(errno));
		return NULL;
	}

	struct archive *archive = allocated(archive_read_new());
	archive_read_support_filter_gzip(archive);
	archive_read_support_format_tar(archive);
	archive_read_support_format_raw(archive);
	archive_read_support_format_empty(archive);

	char *text = load(archive, descriptor, name, error);
	archive_read_free(archive);
	close(descriptor);

	size_t mark = text ? text_byte_order_mark(text) : 0;
	if (mark)
		memmove(text, text + mark, strlen(text + mark) + 1);
	return text;
}
