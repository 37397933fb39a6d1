/* Writing key files, and naming them in a configuration. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* Makes a private file that holds `key`. A file that is there already is left as it is, and sets
 * *existed: a fabric may depend on it. */
bool conf_write_key(const char *path, uint64_t key, bool *existed, struct error *error);

/* Gives the configuration at `path`, which need not exist, an M_Key, an SM_Key and an SA key.
 * Returns {"config", "config_changed", "keys": [{"setting", "file", "created"}]}, or NULL. */
json_t *conf_init_keys(const char *path, struct error *error);
