#include "conf/key_files.h"

#include "base/directory.h"
#include "conf/conf.h"
#include "conf/files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct key_file {
	const char *setting, *name;
	size_t offset; /* in struct key_policy */
} key_files[] = {
	{ "m-key-file", "m.key", offsetof(struct key_policy, m_key) },
	{ "sm-key-file", "sm.key", offsetof(struct key_policy, sm_key) },
	{ "sa-key-file", "sa.key", offsetof(struct key_policy, sa_key) },
};

struct setup {
	struct conf_files files;
	struct policy_source config; /* empty if there is no file yet */
	VEC(const struct key_file *) unnamed;
	struct error *error;
};

/* By a link, so that the file appears whole or not at all, and replaces nothing. */
bool conf_write_key(const char *path, uint64_t key, bool *existed, struct error *error)
{
	SCRATCH_ARENA(arena);

	*existed = !access(path, F_OK);
	if (*existed)
		return true;

	const char *draft =
		write_beside(path, arena_printf(&arena, "0x%016" PRIx64 "\n", key), &arena);
	bool written = (draft && !link(draft, path) && sync_folder_of(path)) ||
		       FAIL(error, "cannot write %s: %s", path, strerror(errno));
	if (draft)
		unlink(draft);
	return written;
}

static const char *named_file(const struct policy *policy, const struct key_file *key)
{
	return ((const struct secret *)((const char *)&policy->keys + key->offset))->path;
}

static bool make_key(struct setup *setup, const char *path, bool *existed)
{
	struct policy_source source;
	uint64_t key = 0;

	while (!key || key_is_well_known(key))
		if (getentropy(&key, sizeof(key)))
			return FAIL(setup->error, "cannot get random bytes: %s", strerror(errno));
	return conf_write_key(path, key, existed, setup->error) &&
	       conf_files_read(&setup->files, path, FILE_SECRET, &source, setup->error);
}

static bool provide_key(struct setup *setup, const struct policy *policy,
			const struct key_file *key, json_t *list)
{
	const char *path = named_file(policy, key);
	bool existed = true;

	if (!path) {
		path = conf_files_locate(&setup->files, setup->config.path, key->name);
		VEC_PUSH(&setup->unnamed, key);
		if (!make_key(setup, path, &existed))
			return false;
	}
	json_array_append_new(list, json_pack("{ss so sb}", "setting", key->setting, "file",
					      json_text(path), "created", !existed));
	return true;
}

static const char *settings_text(const struct setup *setup, const char *separator)
{
	const char *text = "";

	VEC_FOREACH (key, &setup->unnamed)
		text = arena_printf(setup->files.arena, "%s%s%s: %s", text, *text ? separator : "",
				    (*key)->setting, (*key)->name);
	return text;
}

/* The configuration with `text` ahead of a map's first member. */
static const char *insert(const struct setup *setup, const struct conf_node *map, const char *text)
{
	const char *start = setup->config.bytes, *at = start;

	for (unsigned line = 1; line < map->first->key_place.line && strchr(at, '\n'); line++)
		at = strchr(at, '\n') + 1;
	at += strnlen(at, map->first->key_place.column - 1);
	return arena_printf(setup->files.arena, "%.*s%s%s", (int)(at - start), start, text, at);
}

/* Edits that keep the operator's comments and layout. Which of them fits depends on the style that
 * the file is written in, and reading the result tells. */
static text_list possible_edits(struct setup *setup)
{
	struct arena *arena = setup->files.arena;
	const struct policy_source *config = &setup->config;
	const struct conf_node *root =
		conf_parse_yaml(arena, config->path, config->bytes, config->length, setup->error);
	const struct conf_node *keys = root ? conf_member(root, "keys") : NULL;
	const char *in_flow = settings_text(setup, ", ");
	text_list edits = { 0 };

	if (keys && keys->first) {
		const char *indent =
			arena_printf(arena, "\n%*s", (int)keys->first->key_place.column - 1, "");

		POLICY_LIST_PUSH(
			&edits, arena,
			insert(setup, keys,
			       arena_printf(arena, "%s%s", settings_text(setup, indent), indent)));
		POLICY_LIST_PUSH(&edits, arena,
				 insert(setup, keys, arena_printf(arena, "%s, ", in_flow)));
		return edits;
	}
	POLICY_LIST_PUSH(&edits, arena,
			 arena_printf(arena, "%s%skeys:\n  %s\n", config->bytes,
				      config->length ? "\n" : "", settings_text(setup, "\n  ")));
	if (root && root->first)
		POLICY_LIST_PUSH(&edits, arena,
				 insert(setup, root, arena_printf(arena, "keys: {%s}, ", in_flow)));
	return edits;
}

static bool names_every_key(const struct setup *setup, const char *text, struct error *error)
{
	struct policy *policy = conf_load_edited(setup->config.path, text, error);
	bool names = policy;

	for (size_t i = 0; names && i < ARRAY_LENGTH(key_files); i++)
		names = named_file(policy, &key_files[i]);
	policy_release(policy);
	return names;
}

static bool replace_config(struct setup *setup, const char *text)
{
	SCRATCH char *target = realpath(setup->config.path, NULL);
	const char *path = target ? target : setup->config.path;
	struct stat status = { .st_mode = 0644, .st_uid = -1, .st_gid = -1 };

	stat(path, &status);

	const char *draft = write_beside(path, text, setup->files.arena);
	if (draft && !chmod(draft, status.st_mode & ACCESSPERMS) &&
	    !chown(draft, status.st_uid, status.st_gid) && !rename(draft, path) &&
	    sync_folder_of(path))
		return true;
	error_set(setup->error, "cannot write %s: %s", path, strerror(errno));
	if (draft)
		unlink(draft);
	return false;
}

static bool name_keys(struct setup *setup)
{
	text_list edits = possible_edits(setup);
	/* YAML allows UTF-16, to which the edits cannot add. */
	bool is_utf8 = strlen(setup->config.bytes) == setup->config.length;
	struct error first = { "it is not in UTF-8" }, later;

	VEC_FOREACH (edit, &edits)
		if (is_utf8 && names_every_key(setup, *edit, edit == edits.items ? &first : &later))
			return replace_config(setup, *edit);
	return FAIL(setup->error,
		    "the key files are there, but %s is unchanged; add {%s} to its keys (the "
		    "attempt gave: %s)",
		    setup->config.path, settings_text(setup, ", "), first.text);
}

static struct policy *read_config(struct setup *setup)
{
	const char *path = setup->config.path, *folder = folder_of(path, setup->files.arena);

	if (conf_file_exists(path))
		return conf_files_read(&setup->files, path, FILE_YAML, &setup->config, setup->error)
			       ? conf_load(path, setup->error)
			       : NULL;
	if (make_directories(folder, 0755))
		return policy_create();
	error_set(setup->error, "cannot write to %s: %s", folder, strerror(errno));
	return NULL;
}

json_t *conf_init_keys(const char *path, struct error *error)
{
	SCRATCH_ARENA(arena);
	struct setup setup = { .files = { &arena }, .error = error };
	json_auto_t *list = json_array();

	setup.config = (struct policy_source){ conf_files_locate(&setup.files, NULL, path), "" };

	struct policy *policy = read_config(&setup);
	bool done = policy;
	for (size_t i = 0; done && i < ARRAY_LENGTH(key_files); i++)
		done = provide_key(&setup, policy, &key_files[i], list);

	bool changes = setup.unnamed.count;
	done = done && (!changes || name_keys(&setup));
	policy_release(policy);
	VEC_FREE(&setup.unnamed);
	return done ? json_pack("{so sb sO}", "config", json_text(setup.config.path),
				"config_changed", changes, "keys", list)
		    : NULL;
}
