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

/* A reader passes over members that it does not know. In a file, one is a slip of the hand. */
static bool knows_members(const struct section *section, const char *value, struct error *error)
{
	json_auto_t *object = section->members ? json_loads(value, 0, NULL) : NULL;

	for (const struct record_field *field = section->members; field && field->name; field++)
		json_object_del(object, field->name);

	const char *unknown = json_object_iter_key(json_object_iter(object));
	return !unknown ||
	       FAIL(error, "section \"%s\" has no member \"%.100s\"", section->name, unknown);
}

/* The key is put in the form in which its owner looks it up. */
static bool import_record(struct records *records, const char *name, const char *key,
			  const char *value, struct error *error)
{
	const struct section *section = records_section(records, name, key);
	SCRATCH_ARENA(arena);

	if (!value)
		return FAIL(error, "\"%.200s\" in section \"%.200s\" is not a text", key, name);
	if (!section)
		return FAIL(error,
			    "\"%.200s\" in section \"%.200s\" is nothing that this ibfm stores",
			    key, name);

	void *record = section_decode(section, key, value, &arena, error);
	bool sound = record && knows_members(section, value, error) &&
		     (!records_have(records, section, record) ||
		      FAIL(error, "\"%s\" is in section \"%s\" twice", key, name));
	if (sound)
		records_put(records, name, section_key(section, record, &arena), value);
	return sound;
}

bool records_import(struct records *records, const json_t *document, struct error *error)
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
			if (!import_record(records, name, key, json_string_value(value), error))
				return false;
	}
	return true;
}
