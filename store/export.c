#include "store/export.h"

#include <string.h>

#define FORMAT "ibfm-state"

enum { FORMAT_VERSION = 1 };

static void add_record(void *sections, const char *section, const char *key, const char *value)
{
	if (!json_object_get(sections, section))
		json_object_set_new(sections, section, json_object());
	json_object_set_new(json_object_get(sections, section), key, json_string(value));
}

json_t *records_export(struct records *records)
{
	json_t *sections = json_object();

	records_each(records, NULL, add_record, sections);
	return json_pack("{ss si so}", "format", FORMAT, "version", FORMAT_VERSION, "sections",
			 sections);
}

bool export_check(const json_t *document, struct error *error)
{
	json_t *sections = json_object_get(document, "sections"), *section, *value;
	json_int_t version = json_get_integer(document, "version");
	const char *name, *key;

	if (strcmp(json_get_text(document, "format"), FORMAT) != 0)
		return FAIL(error, "this was not written by `ibfm state export`");
	if (version < 1)
		return FAIL(error, "\"version\" is not a whole number, such as %d", FORMAT_VERSION);
	if (version > FORMAT_VERSION)
		return FAIL(error,
			    "it has version %lld, from a newer ibfm; this one reads version %d",
			    (long long)version, FORMAT_VERSION);
	if (!json_is_object(sections))
		return FAIL(error, "\"sections\" is missing");
	json_object_foreach (sections, name, section) {
		if (!json_is_object(section))
			return FAIL(error, "section \"%s\" is not an object", name);
		json_object_foreach (section, key, value)
			if (!json_is_string(value))
				return FAIL(error, "\"%s\" in section \"%s\" is not a text", key,
					    name);
	}
	return true;
}

static void delete_record(void *records, const char *section, const char *key,
			  UNUSED const char *value)
{
	records_delete(records, section, key);
}

size_t records_import(struct records *records, const json_t *document)
{
	json_t *section, *value;
	const char *name, *key;
	size_t count = 0;

	records_each(records, NULL, delete_record, records);
	json_object_foreach (json_object_get(document, "sections"), name, section) {
		json_object_foreach (section, key, value)
			records_put(records, name, key, json_string_value(value));
		count += json_object_size(section);
	}
	return count;
}
