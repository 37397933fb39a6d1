/* A scheduler's list of hosts, whose order is that of the ranks: "gpu[001-016,020],login1" or
 * "rack[1-2]-node[1-8]". Commas or blanks separate the names. */
#pragma once

#include "base/error.h"

enum { HOSTLIST_MAX_NAMES = 65536, HOSTLIST_MAX_NAME = 127 };

/* Counts the names without making them. Fails for a broken list, an empty one, or too many. */
bool hostlist_check(const char *list, size_t *count, struct error *error);
/* Only for a list that passes the check. */
void hostlist_each(const char *list, void (*visit)(void *context, const char *name), void *context);
