/* Settings that are stored in an integer of whatever size their row says. */
#pragma once

#include "conf/schema.h"

static inline uint64_t field_load(const struct conf_field *field, const void *value)
{
	switch (field->size) {
	case sizeof(uint8_t):
		return *(const uint8_t *)value;
	case sizeof(uint16_t):
		return *(const uint16_t *)value;
	case sizeof(uint32_t):
		return *(const uint32_t *)value;
	default:
		return *(const uint64_t *)value;
	}
}

static inline bool field_store(const struct conf_field *field, void *value, uint64_t number)
{
	if (field->size == sizeof(uint8_t))
		*(uint8_t *)value = number;
	else if (field->size == sizeof(uint16_t))
		*(uint16_t *)value = number;
	else if (field->size == sizeof(uint32_t))
		*(uint32_t *)value = number;
	else
		*(uint64_t *)value = number;
	return true;
}

static inline uint64_t field_highest(const struct conf_field *field)
{
	return field->max ? field->max : UINT64_MAX >> (64 - 8 * field->size);
}

static inline bool field_allows(const struct conf_field *field, uint64_t number)
{
	return number >= field->min && number <= field_highest(field);
}
