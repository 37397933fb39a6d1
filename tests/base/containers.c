#include "base/intern.h"
#include "base/random.h"
#include "tests/support/test.h"

TEST_SEEDS(map_agrees_with_an_array, 4)
{
	enum { KEYS = 300 };
	struct random random = { seed };
	struct map map = { 0 };
	uint32_t expected[KEYS];

	memset(expected, 0xff, sizeof(expected));
	for (uint32_t step = 0; step < 3000; step++) {
		uint32_t key = random_below(&random, KEYS);

		expected[key] = random_below(&random, 3) ? step : NO_INDEX;
		if (expected[key] == NO_INDEX)
			map_remove(&map, key);
		else
			map_put(&map, key, step);
		for (key = 0; key < KEYS; key++)
			REQUIRE(map_get(&map, key) == expected[key], "key %u at step %u", key,
				step);
	}
	map_free(&map);
}

TEST(equal_strings_share_a_handle)
{
	struct intern_pool pool = { 0 };
	uint32_t first = intern_add(&pool, "12345678", 8), other = intern_add(&pool, "1234567", 7);

	ck_assert_uint_eq(intern_add(&pool, "12345678", 8), first);
	ck_assert_uint_ne(other, first);
	ck_assert_str_eq(intern_bytes(&pool, first), "12345678");
	ck_assert_uint_eq(intern_length(&pool, other), 7);
	ck_assert_uint_eq(intern_add(&pool, "", 0), 0);
	intern_free(&pool);
}
