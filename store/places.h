/* Where state is kept by default: a directory for each port, below one root. */
#pragma once

#include "base/error.h"

/* The directory below which this user's daemons keep their state unless told otherwise: the
 * system's if it can be written to, or else the user's own. The caller frees either result. */
char *store_default_root(struct error *error);
char *store_port_directory(const char *root, uint64_t port_guid);

/* The port that a daemon chose for itself among several, or 0. */
uint64_t store_recall_port(const char *root);
bool store_remember_port(const char *root, uint64_t guid, struct error *error);
