/* Getting a file's text: from the file itself, or from within an archive of ours. */
#include "base/text.h"
#include "fabric/topology/topology.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 16, MAX_MEMBERS = 64, DEVICES_MAX_BYTES = 16 << 20 };

static const char *cause_of(struct archive *archive)
{
	return archive_error_string(archive) ? archive_error_string(archive)
					     : "it cannot be unpacked";
}

static char *read_text(struct archive *archive, const char *path, struct error *error)
{
	VEC(char) text = { 0 };

	for (;;) {
		VEC_RESERVE(&text, text.count + READ_BYTES + 1);

		ssize_t length = archive_read_data(archive, text.items + text.count, READ_BYTES);
		if (length < 0) {
			error_set(error, "%s: %s", path, cause_of(archive));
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

static bool read_member(struct archive *archive, struct archive_entry *entry, const char *path,
			struct topology_files *files, bool *is_probe, struct error *error)
{
	const char *name = archive_entry_pathname(entry) ? archive_entry_pathname(entry) : "";
	bool is_devices = !strcmp(name, DEVICES_IN_PROBE);
	int most = is_devices ? DEVICES_MAX_BYTES : TOPOLOGY_MAX_BYTES;
	char **text = is_devices ? &files->devices : &files->text;

	if (archive_entry_size(entry) > most)
		return FAIL(error, "%s: %.100s is larger than %d MiB", path, name, most >> 20);
	if (!is_devices && strcmp(name, TOPOLOGY_IN_PROBE) != 0 &&
	    strcmp(name, TOPOLOGY_IN_ARCHIVE) != 0)
		return true;
	if (*text)
		return FAIL(error, "%s: the archive has %s twice", path, name);
	*is_probe |= strcmp(name, TOPOLOGY_IN_ARCHIVE) != 0;
	return (*text = read_text(archive, path, error));
}

/* Nothing is unpacked to the disk, so the names of other members do not matter. */
static bool read_members(struct archive *archive, struct archive_entry *entry, const char *path,
			 struct topology_files *files, struct error *error)
{
	bool is_probe = false;

	files->from_archive = true;
	for (unsigned count = 1; read_member(archive, entry, path, files, &is_probe, error);
	     count++) {
		if (files->text && (files->devices || !is_probe))
			return true;
		if (count == MAX_MEMBERS)
			return FAIL(error, "%s: the archive has more than %d members", path,
				    MAX_MEMBERS);

		int status = archive_read_next_header(archive, &entry);
		if (status == ARCHIVE_EOF)
			return FAIL(error, "%s: the archive has no %s", path,
				    files->text ? DEVICES_IN_PROBE
				    : is_probe	? TOPOLOGY_IN_PROBE
						: TOPOLOGY_IN_ARCHIVE " and no " TOPOLOGY_IN_PROBE);
		if (status != ARCHIVE_OK)
			return FAIL(error, "%s: the archive is damaged: %s", path,
				    cause_of(archive));
	}
	return false;
}

/* Given a name, libarchive would read a pipe to its end on closing it, though it may have none. */
static bool load(struct archive *archive, int descriptor, const char *name,
		 struct topology_files *files, struct error *error)
{
	struct archive_entry *entry;
	int status = archive_read_open_fd(archive, descriptor, READ_BYTES);

	if (status == ARCHIVE_OK)
		status = archive_read_next_header(archive, &entry);
	if (status == ARCHIVE_EOF)
		return (files->text = xstrdup(""));
	if (status != ARCHIVE_OK) {
		int cause = archive_errno(archive);

		error_set(error, "%s: %s", name,
			  cause > 0 && cause != EILSEQ ? strerror(cause) : cause_of(archive));
		return false;
	}
	if (archive_format(archive) != ARCHIVE_FORMAT_RAW)
		return read_members(archive, entry, name, files, error);
	return (files->text = read_text(archive, name, error));
}

bool topology_load(const char *path, struct topology_files *files, struct error *error)
{
	bool is_input = !strcmp(path, "-");
	const char *name = is_input ? "standard input" : path;
	int descriptor = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);

	*files = (struct topology_files){ 0 };
	if (descriptor < 0)
		return FAIL(error, "%s: %s", name, strerror(errno));

	struct archive *archive = allocated(archive_read_new());
	archive_read_support_filter_gzip(archive);
	archive_read_support_format_tar(archive);
	archive_read_support_format_raw(archive);
	archive_read_support_format_empty(archive);

	bool loaded = load(archive, descriptor, name, files, error);
	archive_read_free(archive);
	close(descriptor);
	if (!loaded) {
		free(files->text);
		free(files->devices);
		return false;
	}

	size_t mark = text_byte_order_mark(files->text);
	if (mark)
		memmove(files->text, files->text + mark, strlen(files->text + mark) + 1);
	return true;
}

char *topology_load_text(const char *path, struct error *error)
{
	struct topology_files files;

	if (!topology_load(path, &files, error))
		return NULL;
	free(files.devices);
	return files.text;
}
