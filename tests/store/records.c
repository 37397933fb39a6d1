#include "store/records.h"
#include "base/random.h"
#include "tests/support/test.h"

#include <stdio.h>

static void count_record(void *count, UNUSED const char *section, UNUSED const char *key,
			 UNUSED const char *value)
{
	++*(unsigned *)count;
}

TEST_SEEDS(records_agree_with_an_array_and_tell_only_of_changes, 3)
{
	static const char *const sections[] = { "a", "b" }, *const values[] = { NULL, "x", "y" };
	struct records *records = records_create();
	struct random random = { seed };
	unsigned held[2][20] = { 0 }, changes = 0, told = 0, in_a = 0, visited = 0;
	char key[8];

	records_watch(records, count_record, &told);
	for (int step = 0; step < 1000; step++) {
		unsigned section = random_below(&random, 2), number = random_below(&random, 20),
			 value = random_below(&random, 3);

		snprintf(key, sizeof(key), "%u", number);
		ck_assert_pstr_eq(records_get(records, sections[section], key),
				  values[held[section][number]]);
		changes += held[section][number] != value;
		held[section][number] = value;
		if (value)
			records_put(records, sections[section], key, values[value]);
		else
			records_delete(records, sections[section], key);
	}
	for (int number = 0; number < 20; number++)
		in_a += held[0][number] != 0;
	records_each(records, "a", count_record, &visited);
	ck_assert_uint_eq(visited, in_a);
	ck_assert_uint_eq(told, changes);
	records_destroy(records);
}
