/* From a configuration file to a policy, and back. A policy is read whole or not at all. Loading
 * and saving block, and nothing here touches shared state, so the daemon does those on a worker. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "policy/policy.h"

#define CONF_DIRECTORY SYSCONFDIR "/ibfm"

/* Returns NULL, with file, line, column and remedy in `error`. What deserves only a warning is in
 * policy->warnings. An empty file is an error: it is more often an accident than a wish. */
struct policy *conf_load(const char *path, struct error *error);
/* The same, but only the keys section is read. */
struct policy *conf_load_keys(const char *path, struct error *error);
/* As if the file at the absolute `path` held `text`. Both must outlive the policy. */
struct policy *conf_load_edited(const char *path, const char *text, struct error *error);
/* The same from text, in which files are named from the working directory. It may be empty. */
struct policy *conf_load_text(const char *text, struct error *error);

/* YAML that reads back as the same policy. Keys appear only as the names of their files. The caller
 * frees the text. */
char *conf_print(const struct policy *policy, bool with_defaults);
json_t *conf_print_json(const struct policy *policy, bool with_defaults);
/* The settings of QoS and congestion control that differ, as [{"setting", "before", "after"}]. A
 * setting is a path such as qos.classes[storage].share, and a value null where it is not set. */
json_t *conf_traffic_changes(const struct policy *before, const struct policy *after);

/* A file that cannot be read counts: it is still the configuration, and reading it says why not. */
bool conf_file_exists(const char *path);
/* The policy that a daemon starts with, its warnings logged: that of the file at `path`, or the
 * defaults if that is NULL. If the file is broken, it is the last good copy in `state_dir` (which
 * may be NULL), with fallback_reason set. Returns NULL if there is none. */
struct policy *conf_load_at_start(const char *path, const char *state_dir, struct error *error);
struct policy *conf_load_last_good(const char *state_dir, struct error *error);
/* Makes the policy's files the last good copy, durably and all at once. */
bool conf_save_last_good(const struct policy *policy, const char *state_dir, struct error *error);
