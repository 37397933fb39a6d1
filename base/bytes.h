/* Numbers at any alignment: big-endian ones, and those whose size a table gives. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define DEFINE_BIG_ENDIAN(bits)                                         \
	static inline uint##bits##_t get_be##bits(const void *at)       \
	{                                                               \
		uint##bits##_t value;                                   \
		memcpy(&value, at, sizeof(value));                      \
		return be##bits##toh(value);                            \
	}                                                               \
	static inline void put_be##bits(void *at, uint##bits##_t value) \
	{                                                               \
		value = htobe##bits(value);                             \
		memcpy(at, &value, sizeof(value));                      \
	}

DEFINE_BIG_ENDIAN(16)
DEFINE_BIG_ENDIAN(32)
DEFINE_BIG_ENDIAN(64)

/* In host order, into an integer of 1, 2, 4 or 8 bytes. */
static inline void put_sized(void *at, size_t size, uint64_t value)
{
	memcpy(at, (const char *)&value + (BYTE_ORDER == BIG_ENDIAN ? sizeof(value) - size : 0),
	       size);
}

static inline uint64_t get_sized(const void *at, size_t size)
{
	uint64_t value = 0;

	memcpy((char *)&value + (BYTE_ORDER == BIG_ENDIAN ? sizeof(value) - size : 0), at, size);
	return value;
}
