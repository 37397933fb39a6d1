#include "store/section.h"

#include "base/log.h"

#include <stdalign.h>
#include <string.h>

/* What section_decode returns is the `record` of one of these. */
struct decoded {
	void *next;
	alignas(max_align_t) char record[];
};

static bool is_left_out(const struct record_field *field, const char *record)
{
	for (size_t i = 0; field->optional && i < field->size; i++)
		if (record[field->offset + i])
			return false;
	return field->optional;
}

static const char *write_words(const struct record_field *field, const char *record,
			       struct arena *arena)
{
	const char *text = field->type->write(field, record + field->offset, arena);

	if (!field[1].name || is_left_out(field + 1, record))
		return text;

	const char *rest = write_words(field + 1, record, arena);
	char *joined = ARENA_NEW(arena, char, strlen(text) + strlen(rest) + 2);
	stpcpy(stpcpy(stpcpy(joined, text), " "), rest);
	return joined;
}

/* The last field takes all that is left, so it may hold spaces. */
static bool read_words(const struct record_field *field, const char *text, char *record,
		       struct arena *arena, struct error *error)
{
	for (char *rest = arena_strdup(arena, text); field->name; field++) {
		const char *word = field[1].name ? strsep(&rest, " ") : rest;

		if (word ? !field->type->read(field, word, record + field->offset, arena)
			 : !field->optional)
			return FAIL(error, "its %s is not %s", field->name, field->type->expected);
	}
	return true;
}

/* JSON carries only UTF-8, so other bytes are kept in the form in which ibfm shows them. */
static json_t *member_to_json(const struct record_field *field, const void *member,
			      struct arena *arena)
{
	if (field->type->to_json)
		return field->type->to_json(field, member, arena);

	const char *text = field->type->write(field, member, arena);
	json_t *value = json_string(text);
	return value ? value : json_text(text);
}

static const char *write_members(const struct record_field *field, const char *record,
				 struct arena *arena)
{
	json_auto_t *object = json_object();

	for (; field->name; field++)
		if (!is_left_out(field, record))
			json_object_set_new(object, field->name,
					    member_to_json(field, record + field->offset, arena));

	SCRATCH char *dumped = allocated(json_dumps(object, JSON_COMPACT));

	return arena_strdup(arena, dumped);
}

static bool member_from_json(const struct record_field *field, const json_t *value, void *member,
			     struct arena *arena)
{
	if (!value)
		return field->optional;
	if (field->type->from_json)
		return field->type->from_json(field, value, member, arena);
	return json_is_string(value) &&
	       field->type->read(field, json_string_value(value), member, arena);
}

/* Members that no field names are passed over: a newer master may have sent them. */
static bool read_members(const struct record_field *field, const char *text, char *record,
			 struct arena *arena, struct error *error)
{
	json_auto_t *object = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
	bool sound = json_is_object(object) || FAIL(error, "it is not a JSON object");

	for (; sound && field->name; field++)
		sound = member_from_json(field, json_object_get(object, field->name),
					 record + field->offset, arena) ||
			FAIL(error, "its %s is not %s", field->name, field->type->expected);
	return sound;
}

const char *section_key(const struct section *section, const void *record, struct arena *arena)
{
	return section->key && record ? write_words(section->key, record, arena)
				      : section->only_key;
}

const char *section_value(const struct section *section, const void *record, struct arena *arena)
{
	return section->words	  ? write_words(section->words, record, arena)
	       : section->members ? write_members(section->members, record, arena)
				  : section->only_value;
}

static bool read_value(const struct section *section, const char *value, char *record,
		       struct arena *arena, struct error *error)
{
	if (section->words)
		return read_words(section->words, value, record, arena, error);
	if (section->members)
		return read_members(section->members, value, record, arena, error);
	return !strcmp(value, section->only_value) ||
	       FAIL(error, "it is not \"%s\"", section->only_value);
}

void *section_decode(const struct section *section, const char *key, const char *value,
		     struct arena *arena, struct error *error)
{
	struct decoded *decoded = arena_alloc(arena, 1, sizeof(*decoded) + section->size);
	char *record = decoded->record;

	if ((!section->key || read_words(section->key, key, record, arena, error)) &&
	    (!value || (read_value(section, value, record, arena, error) &&
			(!section->check || section->check(record, error)))))
		return record;
	error_set(error, "\"%.200s\" in section \"%s\": %s", key, section->name, error->text);
	if (value && section->reach != SECTION_SECRET)
		error_set(error, "%s; it holds %.200s", error->text, value);
	return NULL;
}

bool records_write(struct records *records, const struct section *section, const void *record)
{
	SCRATCH_ARENA(arena);

	return records_put(records, section->name, section_key(section, record, &arena),
			   section_value(section, record, &arena));
}

bool records_erase(struct records *records, const struct section *section, const void *record)
{
	SCRATCH_ARENA(arena);

	return records_delete(records, section->name, section_key(section, record, &arena));
}

bool records_have(const struct records *records, const struct section *section, const void *like)
{
	SCRATCH_ARENA(arena);

	return records_get(records, section->name, section_key(section, like, &arena));
}

struct reading {
	struct records *records;
	const struct section *section;
	struct arena *arena;
	void **link; /* to the next record */
};

static void read_record(void *context, const char *name, const char *key, const char *value)
{
	struct reading *reading = context;
	struct error error;
	void *record = section_decode(reading->section, key, value, reading->arena, &error);

	if (record) {
		*reading->link = record;
		reading->link = &CONTAINER_OF(record, struct decoded, record)->next;
	} else if (records_note_damage(reading->records, name)) {
		log_warning("a stored record is damaged, and is passed over: %s", error.text);
	}
}

void *records_read(struct records *records, const struct section *section, const void *like,
		   struct arena *arena)
{
	const char *key = section_key(section, like, arena),
		   *value = records_get(records, section->name, key);
	void *record = NULL;

	if (value)
		read_record(&(struct reading){ records, section, arena, &record }, section->name,
			    key, value);
	return record;
}

uint64_t records_number(struct records *records, const struct section *section)
{
	SCRATCH_ARENA(arena);
	const uint64_t *record = records_read(records, section, NULL, &arena);
	return record ? *record : 0;
}

void *records_first(struct records *records, const struct section *section, struct arena *arena)
{
	void *first = NULL;

	records_each(records, section->name, read_record,
		     &(struct reading){ records, section, arena, &first });
	return first;
}

void *records_next(const void *record)
{
	return CONTAINER_OF(record, struct decoded, record)->next;
}

unsigned grants_access(UNUSED const void *record)
{
	return 1;
}
