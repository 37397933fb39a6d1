/* The types of field that any section may use. */
#include "base/text.h"
#include "store/section.h"

#include <inttypes.h>
#include <nettle/base16.h>
#include <string.h>

static const char hex_digits[] = "0123456789abcdefABCDEF";

static uint64_t get_number(const struct record_field *field, const void *member)
{
	return field->size == sizeof(uint8_t)	 ? *(const uint8_t *)member
	       : field->size == sizeof(uint16_t) ? *(const uint16_t *)member
	       : field->size == sizeof(uint32_t) ? *(const uint32_t *)member
						 : *(const uint64_t *)member;
}

static bool put_number(const struct record_field *field, uint64_t number, void *member)
{
	if (field->size == sizeof(uint8_t))
		*(uint8_t *)member = number;
	else if (field->size == sizeof(uint16_t))
		*(uint16_t *)member = number;
	else if (field->size == sizeof(uint32_t))
		*(uint32_t *)member = number;
	else
		*(uint64_t *)member = number;
	return get_number(field, member) == number && number >= field->least &&
	       (!field->most || number <= field->most);
}

static const char *write_decimal(const struct record_field *field, const void *member,
				 struct arena *arena)
{
	return arena_printf(arena, "%" PRIu64, get_number(field, member));
}

static bool read_number(const struct record_field *field, const char *text, void *member,
			UNUSED struct arena *arena)
{
	uint64_t number;

	return text_to_u64(text, &number) && put_number(field, number, member);
}

static json_t *number_to_json(const struct record_field *field, const void *member,
			      UNUSED struct arena *arena)
{
	return json_integer((json_int_t)get_number(field, member));
}

static bool number_from_json(const struct record_field *field, const json_t *value, void *member,
			     UNUSED struct arena *arena)
{
	return json_is_integer(value) && json_integer_value(value) >= 0 &&
	       put_number(field, json_integer_value(value), member);
}

const struct field_type field_decimal = { "a number in its range", write_decimal, read_number,
					  number_to_json, number_from_json };

/* Without printf, which would be most of what a multicast join costs. */
static const char *write_hex(const struct record_field *field, const void *member,
			     struct arena *arena)
{
	uint64_t number = htobe64(get_number(field, member));
	char *text = ARENA_NEW(arena, char, sizeof("0x") + field->size * 2);

	base16_encode_update(stpcpy(text, "0x"), field->size,
			     (uint8_t *)(&number + 1) - field->size);
	return text;
}

const struct field_type field_hex = { "a number in its range, such as 0x10", write_hex,
				      read_number };

static const char *write_digest(const struct record_field *field, const void *member,
				struct arena *arena)
{
	return write_hex(field, member, arena) + strlen("0x");
}

static bool is_hex(const char *text, size_t bytes)
{
	return strlen(text) == bytes * 2 && strspn(text, hex_digits) == bytes * 2;
}

static bool read_digest(const struct record_field *field, const char *text, void *member,
			UNUSED struct arena *arena)
{
	return is_hex(text, field->size) && put_number(field, strtoull(text, NULL, 16), member);
}

const struct field_type field_digest = { "16 hexadecimal digits", write_digest, read_digest };

static const char *write_word(const struct record_field *field, const void *member,
			      UNUSED struct arena *arena)
{
	return field->words[get_number(field, member) - field->least];
}

static bool read_word(const struct record_field *field, const char *text, void *member,
		      UNUSED struct arena *arena)
{
	for (uint64_t number = field->least; number <= field->most; number++)
		if (!strcmp(text, field->words[number - field->least]))
			return put_number(field, number, member);
	return false;
}

const struct field_type field_word = { "a known word", write_word, read_word };

static bool read_flag(UNUSED const struct record_field *field, const char *text, void *member,
		      UNUSED struct arena *arena)
{
	*(bool *)member = !strcmp(text, "1");
	return *(bool *)member || !strcmp(text, "0");
}

static json_t *flag_to_json(UNUSED const struct record_field *field, const void *member,
			    UNUSED struct arena *arena)
{
	return json_boolean(*(const bool *)member);
}

static bool flag_from_json(UNUSED const struct record_field *field, const json_t *value,
			   void *member, UNUSED struct arena *arena)
{
	*(bool *)member = json_is_true(value);
	return json_is_boolean(value);
}

const struct field_type field_flag = { "a flag", write_decimal, read_flag, flag_to_json,
				       flag_from_json };

static const char *write_text(UNUSED const struct record_field *field, const void *member,
			      UNUSED struct arena *arena)
{
	return *(const char *const *)member;
}

static bool read_text(UNUSED const struct record_field *field, const char *text, void *member,
		      struct arena *arena)
{
	*(const char **)member = arena_strdup(arena, text);
	return true;
}

const struct field_type field_text = { "a text", write_text, read_text };

static const char *write_bytes(const struct record_field *field, const void *member,
			       struct arena *arena)
{
	char *text = ARENA_NEW(arena, char, BASE16_ENCODE_LENGTH(field->size) + 1);

	base16_encode_update(text, field->size, member);
	return text;
}

static bool read_bytes(const struct record_field *field, const char *text, void *member,
		       UNUSED struct arena *arena)
{
	struct base16_decode_ctx decoder;

	base16_decode_init(&decoder);
	return is_hex(text, field->size) &&
	       base16_decode_update(&decoder, &(size_t){ field->size }, member, strlen(text), text);
}

const struct field_type field_bytes = { "a whole record in hexadecimal", write_bytes, read_bytes };

struct pairs {
	char *items;
	size_t count;
};

/* Of items with the same key, the first counts. */
static json_t *map_to_json(const struct record_field *field, const void *member,
			   struct arena *arena)
{
	const struct record_field *key = field->pair, *value = key + 1;
	json_t *object = json_object();
	struct pairs pairs;

	memcpy(&pairs, member, sizeof(pairs));
	for (size_t i = 0; i < pairs.count; i++) {
		const char *item = pairs.items + i * field->pair_size;
		const char *name = key->type->write(key, item + key->offset, arena);

		if (!json_object_get(object, name))
			json_object_set_new(
				object, name,
				json_text(value->type->write(value, item + value->offset, arena)));
	}
	return object;
}

static bool map_from_json(const struct record_field *field, const json_t *object, void *member,
			  struct arena *arena)
{
	const struct record_field *key = field->pair, *value = key + 1;
	struct pairs pairs = { arena_alloc(arena, json_object_size(object), field->pair_size) };
	const char *name;
	json_t *text;

	json_object_foreach ((json_t *)object, name, text) {
		char *item = pairs.items + pairs.count++ * field->pair_size;

		if (!json_is_string(text) ||
		    !key->type->read(key, name, item + key->offset, arena) ||
		    !value->type->read(value, json_string_value(text), item + value->offset, arena))
			return false;
	}
	memcpy(member, &pairs, sizeof(pairs));
	return json_is_object(object);
}

const struct field_type field_map = { "an object of texts by GUID", .to_json = map_to_json,
				      .from_json = map_from_json };
