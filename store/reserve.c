#include "store/reserve.h"

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/map.h"

#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
	RESERVE_BYTES = 8 << 20,
	MOST_OF_FREE_SPACE = 8, /* it takes one part in so many, and leaves the database its room */
	AT_HASH = 4,
	HEADER_BYTES = 12,
};

static uint64_t chained(uint64_t before, const uint8_t *bytes, size_t length)
{
	return hash_mix(before) ^ hash_bytes(bytes, length);
}

static void replay(struct reserve *reserve, struct records *records)
{
	uint8_t header[HEADER_BYTES];

	while (pread(reserve->fd, header, sizeof(header), reserve->end) == sizeof(header)) {
		size_t length = MIN(get_be32(header), RESERVE_BYTES);
		SCRATCH uint8_t *stream = xmalloc(length + 1);

		if (!length ||
		    pread(reserve->fd, stream, length, reserve->end + HEADER_BYTES) !=
			    (ssize_t)length ||
		    get_be64(header + AT_HASH) != chained(reserve->hash, stream, length) ||
		    !stream_apply(stream, length, records, true))
			return;
		reserve->hash = get_be64(header + AT_HASH);
		reserve->end += HEADER_BYTES + (off_t)length;
	}
}

static void take_space(const struct reserve *reserve)
{
	off_t size = lseek(reserve->fd, 0, SEEK_END);
	struct statvfs disk;

	if (size < 0 || size >= RESERVE_BYTES || fstatvfs(reserve->fd, &disk))
		return;

	off_t wanted = MIN(((uint64_t)disk.f_bavail * disk.f_frsize + size) / MOST_OF_FREE_SPACE,
			   RESERVE_BYTES);
	if (wanted > size)
		posix_fallocate(reserve->fd, 0, wanted);
}

void reserve_open(struct reserve *reserve, const char *directory, struct records *records,
		  bool to_read)
{
	SCRATCH char *path = xasprintf("%s/state.reserve", directory);

	*reserve = (struct reserve){ open(path, O_CLOEXEC | (to_read ? O_RDONLY : O_RDWR | O_CREAT),
					  0600) };
	replay(reserve, records);
	if (!to_read)
		take_space(reserve);
}

void reserve_close(struct reserve *reserve)
{
	if (reserve->fd >= 0)
		close(reserve->fd);
}

static bool write_at(const struct reserve *reserve, off_t offset, const uint8_t *bytes,
		     size_t length)
{
	return pwrite(reserve->fd, bytes, length, offset) == (ssize_t)length &&
	       !fdatasync(reserve->fd);
}

bool reserve_append(struct reserve *reserve, const byte_vec *stream)
{
	size_t length = HEADER_BYTES + stream->count;
	uint64_t hash = chained(reserve->hash, stream->items, stream->count);
	SCRATCH uint8_t *entry = xmalloc(length);

	put_be32(entry, stream->count);
	put_be64(entry + AT_HASH, hash);
	memcpy(entry + HEADER_BYTES, stream->items, stream->count);
	if (reserve->end + length > RESERVE_BYTES ||
	    !write_at(reserve, reserve->end, entry, length))
		return false;
	reserve->end += (off_t)length;
	reserve->hash = hash;
	return true;
}

bool reserve_empty(struct reserve *reserve)
{
	if (reserve->end && !write_at(reserve, 0, (uint8_t[HEADER_BYTES]){ 0 }, HEADER_BYTES))
		return false;
	reserve->end = 0;
	reserve->hash = 0;
	take_space(reserve);
	return true;
}
