#include "conf/conf.h"

#include "base/log.h"
#include "conf/last_good.h"
#include "conf/sections.h"

#include <errno.h>
#include <unistd.h>

enum { MAX_DROP_INS = 4096, MAX_TOTAL_BYTES = 2 * CONF_MAX_FILE_BYTES };

enum load_mode { LOAD_ALL, LOAD_MAYBE_EMPTY, LOAD_KEYS };

struct loader {
	struct conf_reader reader;
	struct conf_files files;
	struct arena nodes;
	size_t bytes;
};

static struct conf_node *parse_source(struct loader *loader, const struct policy_source *source)
{
	loader->bytes += source->length;
	if (loader->bytes > MAX_TOTAL_BYTES) {
		error_set(loader->reader.error,
			  "with %s, the configuration is larger than the limit of %d MiB",
			  source->path, MAX_TOTAL_BYTES >> 20);
		return NULL;
	}
	return conf_parse_yaml(&loader->nodes, source->path, source->bytes, source->length,
			       loader->reader.error);
}

static struct conf_node *member_among_first(struct conf_node *map, size_t count, const char *key)
{
	for (struct conf_node *member = map->first; key && count--; member = member->next)
		if (!strcmp(member->key, key))
			return member;
	return NULL;
}

/* What cannot be merged is left in twice, and the schema then reports the duplicate. */
static void merge(struct conf_node *into, struct conf_node *from)
{
	/* Only maps of pinned LIDs are longer, and those have nothing to merge. */
	size_t earlier = MIN(into->count, (size_t)MAX_HOST_GROUPS);

	for (struct conf_node *child = from->first, *next; child; child = next) {
		struct conf_node *same = member_among_first(into, earlier, child->key);

		next = child->next;
		if (same && same->key_place.file == child->key_place.file)
			same = NULL;
		if (same && same->is_null && child->kind != CONF_SCALAR) {
			same->is_null = false;
			same->kind = child->kind;
		}
		if (same && same->kind == child->kind && same->kind != CONF_SCALAR) {
			merge(same, child);
			same->key_place = child->key_place;
		} else if (!same || !(child->is_null || conf_equal(same, child))) {
			conf_append(into, child->key, child);
		}
	}
}

static bool merge_drop_in(struct loader *loader, struct conf_node *root,
			  const struct conf_node *entry, const char *path)
{
	struct conf_reader *reader = &loader->reader;
	struct policy_source source;

	VEC_FOREACH (earlier, &loader->files.read)
		if (!strcmp(path, earlier->path))
			return true; /* the main file, or one that two patterns match */
	if (!conf_files_read(&loader->files, path, FILE_YAML, &source, reader->error))
		return CONF_FAIL(reader, entry, "%s", reader->error->text);

	struct conf_node *drop_in = parse_source(loader, &source);
	if (!drop_in)
		return false;
	if (drop_in->kind != CONF_MAP)
		return CONF_FAIL(
			reader, drop_in,
			"this drop-in file holds no settings; remove it, or write {} in it");
	if (conf_member(drop_in, "include"))
		return CONF_FAIL(
			reader, conf_at(drop_in, "include"),
			"a drop-in file cannot include others; list them in the main file");
	merge(root, drop_in);
	return true;
}

static bool include(struct loader *loader, struct conf_node *root, const struct conf_node *entry)
{
	struct conf_reader *reader = &loader->reader;
	const char *pattern;
	text_list paths = { 0 };

	if (!conf_path.read(reader, NULL, entry, &pattern))
		return false;
	if (!conf_files_glob(&loader->files, pattern, &paths, reader->error))
		return CONF_FAIL(reader, entry, "%s", reader->error->text);
	if (loader->files.read.count + paths.count > MAX_DROP_INS)
		return CONF_FAIL(reader, entry, "there are more than %d drop-in files; merge some",
				 MAX_DROP_INS);
	VEC_FOREACH (path, &paths)
		if (!merge_drop_in(loader, root, entry, *path))
			return false;
	return true;
}

static bool read_policy(struct loader *loader, const struct policy_source *source,
			enum load_mode mode)
{
	struct conf_node *root = parse_source(loader, source);

	if (!root)
		return false;
	if (root->is_null && mode != LOAD_MAYBE_EMPTY)
		return CONF_FAIL(
			&loader->reader, root,
			"the file is empty; to ask for the defaults, write \"version: 1\" in it");

	const struct conf_node *includes = conf_member(root, "include");
	if (includes && !includes->is_null)
		FOR_EACH_ITEM (entry, includes)
			if (!include(loader, root, entry))
				return false;
	if (mode == LOAD_KEYS && root->kind == CONF_MAP)
		return !conf_member(root, "keys") ||
		       conf_read_section(&loader->reader, &keys_section, conf_member(root, "keys"),
					 loader->reader.policy);
	return conf_read_section(&loader->reader, &policy_section, root, loader->reader.policy);
}

static void summarise(struct policy *policy)
{
	VEC_FOREACH (source, &policy->sources)
		policy->digest =
			hash_mix(policy->digest ^ hash_bytes(source->bytes, source->length));
	if (!policy->partitions.items)
		return;

	struct policy *part = policy_create();
	part->groups = policy->groups;
	part->partitions = policy->partitions;
	part->partitioning = policy->partitioning;

	SCRATCH char *yaml = conf_print(part, false);
	policy->partitions_yaml = arena_strdup(&policy->arena, yaml);
	policy_release(part);
}

/* Reads `text` if it is given, and else the file at `path`: from `stored` if that is given. */
static struct policy *load(const char *path, const char *text, const source_list *stored,
			   enum load_mode mode, struct error *error)
{
	struct policy *policy = policy_create();
	struct loader loader = {
		.reader = { policy, &policy->arena, error, &loader.files },
		.files = { &policy->arena, stored },
	};
	struct policy_source source = { path, text, text ? strlen(text) : 0 };
	bool done =
		text || conf_files_read(&loader.files, conf_files_locate(&loader.files, NULL, path),
					FILE_YAML, &source, error);

	/* So that a pattern of drop-ins passes over the file that the text stands for. */
	if (text && mode == LOAD_ALL)
		POLICY_LIST_PUSH(&loader.files.read, &policy->arena, source);
	done = done && read_policy(&loader, &source, mode);
	policy->sources = loader.files.read;
	policy->warnings = loader.reader.warnings;
	map_free(&loader.reader.groups);
	arena_free(&loader.nodes);
	if (!done) {
		policy_release(policy);
		return NULL;
	}
	summarise(policy);
	return policy;
}

struct policy *conf_load(const char *path, struct error *error)
{
	return load(path, NULL, NULL, LOAD_ALL, error);
}

struct policy *conf_load_keys(const char *path, struct error *error)
{
	return load(path, NULL, NULL, LOAD_KEYS, error);
}

struct policy *conf_load_edited(const char *path, const char *text, struct error *error)
{
	return load(path, text, NULL, LOAD_ALL, error);
}

struct policy *conf_load_text(const char *text, struct error *error)
{
	return load("text", text, NULL, LOAD_MAYBE_EMPTY, error);
}

struct policy *conf_load_last_good(const char *state_dir, struct error *error)
{
	SCRATCH_ARENA(scratch);
	source_list stored = { 0 };

	if (!last_good_read(state_dir, &scratch, &stored, error))
		return NULL;
	return load(stored.items[0].path, NULL, &stored, LOAD_ALL, error);
}

bool conf_file_exists(const char *path)
{
	return path && (!access(path, F_OK) || errno != ENOENT);
}

struct policy *conf_load_at_start(const char *path, const char *state_dir, struct error *error)
{
	struct policy *policy = path ? conf_load(path, error) : policy_create();
	struct error no_copy;

	if (!policy && state_dir) {
		policy = conf_load_last_good(state_dir, &no_copy);
		if (!policy) {
			error_set(error,
				  "%s (and there is no last good configuration to run on: %s)",
				  error->text, no_copy.text);
			return NULL;
		}
		policy->fallback_reason = arena_strdup(&policy->arena, error->text);
		log_error("%s", error->text);
		log_warning("running on the last good configuration, kept in %s; mend the file and "
			    "reload",
			    state_dir);
	}
	if (policy)
		VEC_FOREACH (warning, &policy->warnings)
			log_warning("%s", *warning);
	return policy;
}
