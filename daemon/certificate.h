/* A certificate for a site that has none. */
#pragma once

#include "base/error.h"

/* Writes a new key and a certificate that it signs itself, for this host's name, the loopback, and
 * `address`. */
bool certificate_make(const char *key_path, const char *certificate_path, const char *address,
		      struct error *error);
