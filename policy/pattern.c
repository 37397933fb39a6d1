#include "policy/pattern.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DIGITS = 18 };

/* Bit n is set if the pattern so far can match the first n characters. Following all of these at
 * once takes time in proportion to the pattern, where backtracking could take for ever. */
typedef unsigned __int128 positions;

static size_t count_digits(const char *text)
{
	return strspn(text, "0123456789");
}

static bool read_bound(const char **cursor, uint64_t *value)
{
	size_t digits = count_digits(*cursor);

	*value = strtoull(*cursor, NULL, 10);
	*cursor += digits;
	return digits && digits <= MAX_DIGITS;
}

bool pattern_next_range(const char **cursor, struct number_range *range)
{
	const char *at = *cursor;

	if (*at != '[' && *at != ',')
		return false;
	at += 1 + strspn(at + 1, " ");
	range->width = *at == '0' ? (int)count_digits(at) : 1;
	if (!read_bound(&at, &range->low))
		return false;
	range->high = range->low;
	if (*at == '-') {
		at++;
		if (!read_bound(&at, &range->high))
			return false;
	}
	*cursor = at;
	return true;
}

bool pattern_check(const char *pattern, struct error *error)
{
	struct number_range range;

	if (!*pattern || strlen(pattern) > PATTERN_MAX_BYTES)
		return FAIL(error, "a name or pattern has 1 to %d characters", PATTERN_MAX_BYTES);
	for (const char *at = pattern; (at = strpbrk(at, "[],")); at++) {
		if (*at == ',')
			return FAIL(error,
				    "\"%.80s\" holds a comma; write several hosts as a list, as in "
				    "[a, b]",
				    pattern);
		const char *start = at;

		while (pattern_next_range(&at, &range))
			if (range.low > range.high)
				return FAIL(error,
					    "the range in \"%.80s\" runs backwards; put the lower "
					    "number first",
					    pattern);
		if (*at != ']' || at == start)
			return FAIL(
				error,
				"\"%.80s\" has a broken range; write it as in \"gpu[001-128,200]\"",
				pattern);
	}
	return true;
}

size_t pattern_literal_length(const char *pattern)
{
	return strcspn(pattern, "*?[");
}

/* The lengths of the numbers at the start of `text` that lie in one of the ranges. */
static positions match_ranges(const char *ranges, const char *text)
{
	size_t available = MIN(count_digits(text), (size_t)MAX_DIGITS);
	struct number_range range;
	positions lengths = 0;

	while (available && pattern_next_range(&ranges, &range)) {
		uint64_t value = 0;

		for (int digits = 1; digits <= (int)available; digits++) {
			value = value * 10 + (text[digits - 1] - '0');
			if (value >= range.low && value <= range.high &&
			    (digits == range.width || (digits > range.width && *text != '0')))
				lengths |= (positions)1 << digits;
		}
	}
	return lengths;
}

static positions advance(positions reached, const char *pattern, const char *text, size_t length)
{
	positions next = 0;

	if (*pattern == '*')
		return reached | -reached;
	for (size_t at = 0; at < length && reached >> at; at++) {
		if (!(reached >> at & 1))
			continue;
		if (*pattern == '[')
			next |= match_ranges(pattern, text + at) << at;
		else if (*pattern == '?' ||
			 tolower((unsigned char)*pattern) == tolower((unsigned char)text[at]))
			next |= (positions)2 << at;
	}
	return next;
}

bool pattern_matches(const char *pattern, const char *text)
{
	size_t literal = pattern_literal_length(pattern);
	positions reached = 1;

	if (strncasecmp(pattern, text, literal) != 0)
		return false;
	text += literal;

	size_t length = strnlen(text, PATTERN_MAX_TEXT);
	for (pattern += literal; *pattern && reached; pattern++) {
		reached = advance(reached, pattern, text, length);
		if (*pattern == '[')
			pattern = strchr(pattern, ']');
	}
	return reached >> length & 1;
}
