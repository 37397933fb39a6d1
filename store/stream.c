#include "store/stream.h"

#include <string.h>

enum { ENTRY_PUT = '+', ENTRY_DELETE = '-' };

static void append_text(byte_vec *stream, const char *text)
{
	size_t size = strlen(text) + 1;

	VEC_RESERVE(stream, stream->count + size);
	memcpy(stream->items + stream->count, text, size);
	stream->count += size;
}

void stream_append(void *bytes, const char *section, const char *key, const char *value)
{
	byte_vec *stream = bytes;

	VEC_PUSH(stream, value ? ENTRY_PUT : ENTRY_DELETE);
	append_text(stream, section);
	append_text(stream, key);
	if (value)
		append_text(stream, value);
}

static bool walk(const uint8_t *at, size_t length, struct records *records, bool own,
		 bool only_check)
{
	while (length) {
		const char *texts[3] = { 0 };
		unsigned count = *at == ENTRY_PUT ? 3 : *at == ENTRY_DELETE ? 2 : 0;

		at++;
		length--;
		for (unsigned i = 0; i < count; i++) {
			size_t size = strnlen((const char *)at, length) + 1;

			if (size > length)
				return false;
			texts[i] = (const char *)at;
			at += size;
			length -= size;
		}
		if (!count || !(own || records_replicates(records, texts[0], texts[1])))
			return false;
		if (!only_check)
			records_change(records, texts[0], texts[1], texts[2]);
	}
	return true;
}

bool stream_apply(const uint8_t *stream, size_t length, struct records *records, bool own)
{
	return walk(stream, length, records, own, true) &&
	       walk(stream, length, records, own, false);
}

struct mirror {
	struct records *records, *source;
};

static void delete_if_absent(void *context, const char *section, const char *key,
			     UNUSED const char *value)
{
	const struct mirror *mirror = context;

	if (records_replicates(mirror->records, section, key) &&
	    !records_get(mirror->source, section, key))
		records_delete(mirror->records, section, key);
}

void records_mirror(struct records *records, struct records *source, const char *section)
{
	records_each(records, section, delete_if_absent, &(struct mirror){ records, source });
	records_each(source, section, records_change, records);
}
