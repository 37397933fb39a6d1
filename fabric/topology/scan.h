/* Takes tokens from the front of a line. Blanks before a token are optional, since terminals drop
 * tabs or turn them into spaces. On a mismatch the cursor stays where it was. */
#pragma once

#include "mad/wire/mad.h"

#include <ctype.h>
#include <stdlib.h>

static inline char *skip_blanks(char *at)
{
	while (*at == ' ' || *at == '\t')
		at++;
	return at;
}

static inline bool scan_word(char **cursor, const char *word)
{
	char *at = skip_blanks(*cursor);

	if (*at != *word || strncmp(at, word, strlen(word)) != 0)
		return false;
	*cursor = at + strlen(word);
	return true;
}

/* A number too large for 64 bits comes out as UINT64_MAX. */
static inline bool scan_number(char **cursor, int base, uint64_t *value)
{
	char *at = skip_blanks(*cursor);

	if (!(base == 16 ? isxdigit((unsigned char)*at) : isdigit((unsigned char)*at)))
		return false;
	*value = strtoull(at, cursor, base);
	return true;
}

/* A number between two words, such as [12] or (2c90300000011). */
static inline bool scan_enclosed(char **cursor, const char *open, int base, const char *close,
				 uint64_t *value)
{
	char *at = *cursor;

	if (!scan_word(&at, open) || !scan_number(&at, base, value) || !scan_word(&at, close))
		return false;
	*cursor = at;
	return true;
}

/* The text between double quotes, ended in place; or NULL. */
static inline char *scan_quoted(char **cursor)
{
	char *at = skip_blanks(*cursor), *end = *at == '"' ? strchr(at + 1, '"') : NULL;

	if (!end)
		return NULL;
	*end = '\0';
	*cursor = end + 1;
	return at + 1;
}

/* Ports that no manager has set up show 0 or 65535. */
static inline uint16_t lid_or_none(uint64_t lid)
{
	return lid <= LID_UNICAST_MAX ? lid : 0;
}
