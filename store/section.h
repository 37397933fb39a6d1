/* Typed records. A section describes one kind of record once: the struct that its owner works
 * with, the text that this is stored as, and how far it may travel. Reading, writing and the check
 * of an import all follow from that description:
 *
 *	struct remembered_lid { uint64_t guid; uint16_t lid; };
 *
 *	static const struct section lids_section = {
 *		"lids", SECTION_REPLICATED, sizeof(struct remembered_lid),
 *		.key = FIELDS(FIELD(struct remembered_lid, guid, field_hex)),
 *		.words = FIELDS(FIELD(struct remembered_lid, lid, field_decimal, .least = 1)),
 *	};
 *
 * A section is a stored format. A field may be added to a JSON value if it is optional; any other
 * change needs a migration. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/json.h"
#include "base/vec.h"
#include "store/records.h"

struct record_field {
	const char *name;
	size_t offset, size;
	const struct field_type *type;
	bool optional;			 /* left out while it is zero */
	uint64_t least, most;		 /* of a number; `most` is 0 for whatever fits */
	const char *const *words;	 /* for field_word: the words for `least` to `most` */
	const struct record_field *pair; /* for field_map: an item's key and value */
	size_t pair_size;
};

#define FIELD(record, member, field_type, ...)                                                   \
	{                                                                                        \
#member, offsetof(record, member), sizeof(((record *)0)->member), &(field_type), \
			__VA_ARGS__                                                              \
	}
#define FIELDS(...) ((const struct record_field[]){ __VA_ARGS__, { 0 } })
/* The fields of a record that is nothing but a uint64_t. */
#define NUMBER_FIELD(field_type) FIELDS({ "number", 0, sizeof(uint64_t), &(field_type) })

/* How a member becomes text, and back. In JSON it is a string, unless the last two are given. */
struct field_type {
	const char *expected; /* for messages: "a number" */
	const char *(*write)(const struct record_field *field, const void *member,
			     struct arena *arena);
	bool (*read)(const struct record_field *field, const char *text, void *member,
		     struct arena *arena);
	json_t *(*to_json)(const struct record_field *field, const void *member,
			   struct arena *arena);
	bool (*from_json)(const struct record_field *field, const json_t *value, void *member,
			  struct arena *arena);
};

extern const struct field_type field_decimal, /* an unsigned integer of any width */
	field_hex,			      /* the same, as 0x and all its digits */
	field_digest,			      /* the same, without the 0x */
	field_word,			      /* the same, as one of the field's words */
	field_flag,			      /* bool */
	field_text,  /* const char *; among words, only the last may have blanks */
	field_bytes, /* an array, in hexadecimal */
	field_map;   /* `items` and a size_t `count`; only in JSON */

enum section_reach {
	SECTION_REPLICATED, /* standbys get it */
	SECTION_VERSIONED, /* likewise, and it is merged when managers meet: see store/versions.h */
	SECTION_LOCAL,	   /* it concerns one server alone; its name starts with "local-" */
	SECTION_SECRET,	   /* local too, and no message quotes it */
};

struct section {
	const char *name;
	enum section_reach reach;
	size_t size; /* of the struct */

	/* The key is words, or else always the same. Sections of the latter kind may share a name.
	 */
	const struct record_field *key;
	const char *only_key;
	/* The value is words, or a JSON object, or else always the same. */
	const struct record_field *words, *members;
	const char *only_value;
	/* Optional: what the fields cannot say. */
	bool (*check)(const void *record, struct error *error);
	/* For a versioned one: how much a record grants, where its absence grants 0. Without this a
	 * record is a restriction, and its absence grants more. */
	unsigned (*access)(const void *record);
};

/* Both give text that lives in the arena. */
const char *section_key(const struct section *section, const void *record, struct arena *arena);
const char *section_value(const struct section *section, const void *record, struct arena *arena);
/* Returns a record that lives in the arena, or NULL and why. Without `value` it has only a key. */
void *section_decode(const struct section *section, const char *key, const char *value,
		     struct arena *arena, struct error *error);

/* Both return whether that changed anything. Of the record, the second needs only the key. */
bool records_write(struct records *records, const struct section *section, const void *record);
bool records_erase(struct records *records, const struct section *section, const void *record);
/* The record with the key that `like` has, in the arena, or NULL. `like` may be NULL where there is
 * only one key. A record that cannot be decoded is logged, and counts as absent. */
void *records_read(struct records *records, const struct section *section, const void *like,
		   struct arena *arena);
/* The same for the only record of a section, if that is a uint64_t. 0 if it is absent. */
uint64_t records_number(struct records *records, const struct section *section);
/* Whether there is one with that key, whatever it holds. */
bool records_have(const struct records *records, const struct section *section, const void *like);

/* Walks copies of a section's records, in the arena, so the body may change the records. */
#define FOR_EACH_RECORD(type, item, records, section, arena)                        \
	for (typeof(type) *(item) = records_first(records, section, arena); (item); \
	     (item) = records_next(item))

void *records_first(struct records *records, const struct section *section, struct arena *arena);
void *records_next(const void *record);

/* An `access` for a section whose records all grant alike. */
unsigned grants_access(const void *record);
