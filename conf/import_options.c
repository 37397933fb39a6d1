/* The options of an opensm.conf, for the parts of the import to take. */
#include "base/text.h"
#include "conf/conf.h"
#include "conf/import.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum { MAX_OPTIONS = 10000 };

void import_note(struct import *import, enum import_weight weight, struct place place,
		 const char *format, ...)
{
	struct error note;

	FORMAT_ARGUMENTS(note.text, format);
	POLICY_LIST_PUSH(
		&import->notes, import->arena,
		(struct import_note){ weight, arena_printf(import->arena, "%s%s",
							   place_prefix(place).text, note.text) });
}

const struct opensm_option *import_take(struct import *import, const char *name)
{
	const struct opensm_option *last = NULL;

	VEC_FOREACH (option, &import->options)
		if (!strcmp(option->name, name)) {
			option->taken = true;
			last = option;
		}
	return last && *last->value && strcasecmp(last->value, "(null)") != 0 ? last : NULL;
}

void import_leave(struct import *import, const char *name)
{
	VEC_FOREACH (option, &import->options)
		option->taken &= strcmp(option->name, name) != 0;
}

uint64_t import_take_number(struct import *import, const char *name, uint64_t fallback)
{
	const struct opensm_option *option = import_take(import, name);
	char *end;

	if (!option)
		return fallback;

	/* As OpenSM reads it: a leading zero means octal, and -1 is all ones. */
	errno = 0;
	uint64_t number = strtoull(option->value, &end, 0);
	if (!errno && !*end)
		return number;
	import_note(import, IMPORT_WARNING, option->place,
		    "%s: not translated, since its value is not a number", name);
	return fallback;
}

bool import_take_flag(struct import *import, const char *name, bool fallback)
{
	const struct opensm_option *option = import_take(import, name);

	if (!option)
		return fallback;
	if (!strcasecmp(option->value, "TRUE") || !strcasecmp(option->value, "FALSE"))
		return !strcasecmp(option->value, "TRUE");
	import_note(import, IMPORT_WARNING, option->place,
		    "%s: not translated, since its value is neither TRUE nor FALSE", name);
	return fallback;
}

/* Files are often copied off the old server into one folder, so that is the second place
 * to look. */
static const char *find_side_file(struct import *import, const struct opensm_option *option)
{
	const char *path = conf_files_locate(&import->files, option->place.file, option->value);
	const char *beside = conf_files_locate(&import->files, option->place.file, basename(path));

	if (!access(path, F_OK) || access(beside, F_OK))
		return path;
	import_note(import, IMPORT_NOTE, option->place, "%s: %s is missing, so %s was read",
		    option->name, path, beside);
	return beside;
}

/* To go on would pass off a part of the site's settings as the whole. */
static bool refuse_file(struct import *import, const struct error *error)
{
	*import->error = *error;
	import->unreadable = true;
	return false;
}

bool import_take_file(struct import *import, const char *name, const char *given,
		      enum import_weight if_missing, struct policy_source *source)
{
	const struct opensm_option *option = import_take(import, name);
	struct error error;

	if (!given && !option)
		return false;

	const char *path = given ? conf_files_locate(&import->files, NULL, given)
				 : find_side_file(import, option);
	if (conf_files_read(&import->files, path, FILE_TABLES, source, &error)) {
		if (source_is_blank(source))
			import_note(import, if_missing, (struct place){ 0 },
				    "%s: %s is empty; check that this is meant", name, path);
		return true;
	}
	if (conf_file_exists(path))
		return refuse_file(import, &error);
	import_note(import, if_missing, given ? (struct place){ 0 } : option->place,
		    "%s: %s; what it holds is not translated", name, error.text);
	return false;
}

struct place import_place_of(struct import *import, const char *name)
{
	const struct opensm_option *option = import_take(import, name);

	return option ? option->place : (struct place){ 0 };
}

uint64_t import_take_within(struct import *import, const char *name, uint64_t fallback,
			    uint64_t min, uint64_t max)
{
	uint64_t number = import_take_number(import, name, fallback);

	if (number >= min && number <= max)
		return number;
	import_note(import, IMPORT_WARNING, import_place_of(import, name),
		    "%s: not translated, since ibfm takes only %" PRIu64 " to %" PRIu64, name, min,
		    max);
	return fallback;
}

bool import_read_cache(struct import *import, const char *name, struct policy_source *source)
{
	const struct import_request *request = &import->request;
	const char *path =
		request->conf ? conf_files_locate(&import->files, request->conf, name) : NULL;
	struct error error;

	if (request->cache_dir && (!path || access(path, F_OK)))
		path = arena_printf(import->arena, "%s/%s", request->cache_dir, name);
	if (!path || (access(path, F_OK) && errno == ENOENT))
		return false;
	if (conf_files_read(&import->files, path, FILE_PLAIN, source, &error))
		return true;
	/* The cache is often root's alone, and a translation can do without it. */
	if (!access(path, R_OK))
		return refuse_file(import, &error);
	import_note(import, IMPORT_WARNING, (struct place){ 0 },
		    "%s; what it holds is not translated", error.text);
	return false;
}

static bool add_option(struct import *import, char *line, struct place place)
{
	char *name = strsep(&line, " \t"), *value = line ? text_trim(strsep(&line, "#")) : "";
	size_t length = strlen(value);

	for (char *at = name; *at; at++) {
		if (!isalnum((unsigned char)*at) && *at != '_')
			return FAIL_AT(
				import->error, place,
				"this is no line of an opensm.conf, which has an option and "
				"its value; for other files use --partitions or --qos-policy");
		*at = (char)tolower((unsigned char)*at);
	}
	if (length >= 2 && (*value == '"' || *value == '\'') && value[length - 1] == *value) {
		value++;
		length -= 2;
	}
	if (import->options.count == MAX_OPTIONS)
		return FAIL_AT(import->error, place, "there are more than %d options", MAX_OPTIONS);
	POLICY_LIST_PUSH(&import->options, import->arena,
			 (struct opensm_option){
				 arena_strdup(import->arena, name),
				 arena_printf(import->arena, "%.*s", (int)length, value), place });
	return true;
}

bool import_read_options(struct import *import)
{
	const struct import_request *request = &import->request;
	const char *const others[] = { request->partitions, request->qos_policy };
	struct policy_source source;

	for (size_t i = 0; i < ARRAY_LENGTH(others); i++)
		if (others[i] && access(others[i], R_OK))
			return FAIL(import->error, "cannot read %s: %s", others[i],
				    strerror(errno));
	if (!request->conf)
		return true;
	if (!conf_files_read(&import->files, request->conf, FILE_PLAIN, &source, import->error))
		return false;
	FOR_EACH_LINE (line, &source)
		if (!add_option(import, line.text, line.place))
			return false;
	return true;
}
