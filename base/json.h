/* The project's conventions for JSON values, over Jansson. */
#pragma once

#include "base/util.h"

#include <jansson.h>

/* A string from untrusted bytes, made printable; json_string would refuse invalid UTF-8. */
json_t *json_text(const char *text);
/* "0x0002c90300000010": JSON numbers cannot hold 64 bits. */
json_t *json_guid(uint64_t guid);

/* Members of an object. An absent or mistyped one gives "", 0 or false. */
const char *json_get_text(const json_t *object, const char *key);
json_int_t json_get_integer(const json_t *object, const char *key);
double json_get_number(const json_t *object, const char *key);
bool json_get_flag(const json_t *object, const char *key);

/* Walks an array. Anything else, NULL too, counts as empty. */
#define FOR_EACH_JSON(item, array)                                                             \
	for (json_t *array_##item = (json_t *)(array), *(item) = NULL; array_##item;           \
	     array_##item = NULL)                                                              \
		for (size_t at_##item = 0; ((item) = json_array_get(array_##item, at_##item)); \
		     at_##item++)
