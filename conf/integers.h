/* Settings that are stored in an integer of whatever size their row says. */
#pragma once

#include "base/bytes.h"
#include "conf/schema.h"

static inline bool field_store(const struct conf_field *field, void *value, uint64_t number)
{
	put_sized(value, field->size, number);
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
