/* Unit tests, on Check. A test registers itself, and its file is its suite:
 *
 *	tests/unit                                every test
 *	tests/unit routing base/map               suites whose name starts so
 *	CK_FORK=no CK_RUN_CASE=name tests/unit    one test, for a debugger
 */
#pragma once

#include "base/util.h"
#include "tests/support/scratch.h"

#include <check.h>

void test_register(const TTest *test, int runs);

/* Runs its body with `seed` from 0 to runs - 1. A failure names the seed. */
#define TEST_SEEDS(name, runs)                                                 \
	static void name(int seed);                                            \
	__attribute__((constructor)) static void register_##name(void)         \
	{                                                                      \
		static const TTest test = { #name, name, __FILE__, __LINE__ }; \
		test_register(&test, runs);                                    \
	}                                                                      \
	static void name(UNUSED int seed)

#define TEST(name) TEST_SEEDS(name, 1)

/* Like ck_assert_msg, but free when it holds: Check's own write to a file each time. */
#define REQUIRE(condition, ...)                                     \
	do {                                                        \
		if (!(condition))                                   \
			test_fail(__FILE__, __LINE__, __VA_ARGS__); \
	} while (0)

_Noreturn void test_fail(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);

#define REQUIRE_CONTAINS(text, part) test_require_contains(__FILE__, __LINE__, text, part)
void test_require_contains(const char *file, int line, const char *text, const char *part);

/* The log is kept, and shown only with TEST_LOG=1 (or 2, with debug lines) in the environment. */
unsigned test_log_count(const char *part);
void test_log_clear(void);

/* The build sets it for the files that read test data. */
#ifndef SOURCE_DIR
#define SOURCE_DIR "."
#endif
