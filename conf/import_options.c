/* The options of an opensm.conf, for the parts of the import to take. */
#include "conf/import.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void import_note(struct import *import, enum import_weight weight, struct place place,
		 const char *format, ...)
{
	struct error note;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(note.text, sizeof(note.text), format, arguments);
	va_end(arguments);
	VEC_PUSH(&import->notes,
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

/* Files are often copied off the old server into one folder, so that is the second place to look.
 */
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

bool import_take_file(struct import *import, const char *name, const char *given,
		      enum import_weight if_missing, struct policy_source *source)
{
	const struct opensm_option *option = import_take(import, name);
	struct error error;

	if (!given && !option)
		return false;

	const char *path = given ? conf_files_locate(&import->files, NULL, given)
				 : find_side_file(import, option);
	if (conf_files_read(&import->files, path, FILE_TABLES, source, &error))
		return true;
	import_note(import, if_missing, given ? (struct place){ 0 } : option->place,
		    "%s: %s; what it holds is not translated", name, error.text);
	return false;
}
