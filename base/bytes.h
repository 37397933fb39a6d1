/* Big-endian numbers at any alignment. */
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
