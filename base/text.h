/* Text from nodes and users may hold any byte. These keep it from being anything but text. */
#pragma once

#include "base/util.h"

/* Room for the printable form of `length` bytes. */
#define PRINTABLE_SIZE(length) ((length)*4 + 1)

/* Copies valid, visible UTF-8 and writes every other byte as \xNN. Cuts short between characters
 * if `out` is too small. Applying it twice changes nothing. Returns `out`. */
char *text_printable(char *out, size_t size, const char *text);
/* The same, whole, for the caller to free. */
char *text_printable_copy(const char *text);

/* Reads all of `text` as an unsigned number: decimal, or hexadecimal after 0x. */
bool text_to_u64(const char *text, uint64_t *value);

/* Cuts the white space off its end, and returns its first character that is none. */
char *text_trim(char *text);
/* The length of the byte order mark that it starts with, or 0. */
size_t text_byte_order_mark(const char *text);
