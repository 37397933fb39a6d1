#include "base/text.h"

#include "base/alloc.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static locale_t utf8;

static void open_utf8(void)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* These are printable to libc, yet rearrange the text around them on a terminal. */
static bool steers_direction(wchar_t character)
{
	return (character >= 0x202a && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

/* The bytes in the visible character at `text`, or 0 if there is none. */
static size_t visible_length(const char *text)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	wchar_t character;

	if ((unsigned char)*text < 0x80)
		return *text >= ' ' && *text != 0x7f;
	pthread_once(&once, open_utf8);

	locale_t before = uselocale(utf8);
	size_t length = mbrtowc(&character, text, strnlen(text, 4), &(mbstate_t){ 0 });
	bool visible = length <= 4 && iswprint(character) && !steers_direction(character);
	uselocale(before);
	return visible ? length : 0;
}

char *text_printable(char *out, size_t size, const char *text)
{
	size_t used = 0;

	while (*text) {
		size_t length = visible_length(text), written = length ? length : 4;

		if (used + written >= size)
			break;
		if (length)
			memcpy(out + used, text, length);
		else
			snprintf(out + used, size - used, "\\x%02x", (unsigned char)*text);
		used += written;
		text += MAX(length, 1);
	}
	out[used] = '\0';
	return out;
}

char *text_printable_copy(const char *text)
{
	size_t size = PRINTABLE_SIZE(strlen(text));

	return text_printable(xmalloc(size), size, text);
}

bool text_to_u64(const char *text, uint64_t *value)
{
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return !errno && !*end;
}

char *text_trim(char *text)
{
	static const char spaces[] = " \t\r\n\v\f";

	for (size_t length = strlen(text); length && strchr(spaces, text[length - 1]);)
		text[--length] = '\0';
	return text + strspn(text, spaces);
}

size_t text_byte_order_mark(const char *text)
{
	static const char mark[] = "\xef\xbb\xbf";

	return strncmp(text, mark, strlen(mark)) ? 0 : strlen(mark);
}
