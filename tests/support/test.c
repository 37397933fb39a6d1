#include "tests/support/test.h"

#include "base/arena.h"
#include "base/log.h"
#include "base/vec.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* Only there to end a test that hangs: no test passes or fails by its speed. */
enum { TIMEOUT_SECONDS = 600 };

struct registered_test {
	const TTest *test;
	int runs;
};

static VEC(struct registered_test) tests;
static VEC(char *) log_lines;
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena memory;

void test_register(const TTest *test, int runs)
{
	VEC_PUSH(&tests, (struct registered_test){ test, runs });
}

void test_fail(const char *file, int line, const char *format, ...)
{
	char message[2048];

	FORMAT_ARGUMENTS(message, format);
	_ck_assert_failed(file, line, "Failed", "%s", message);
	abort();
}

void test_require_contains(const char *file, int line, const char *text, const char *part)
{
	if (!strstr(text, part))
		test_fail(file, line, "\"%s\" is not in: %s", part, text);
}

static void keep_line(UNUSED void *context, enum log_level level, const char *line)
{
	pthread_mutex_lock(&log_lock);
	if (getenv("TEST_LOG"))
		fprintf(stderr, "%s: %s\n", log_level_name(level), line);
	if (level != LOG_LEVEL_DEBUG)
		VEC_PUSH(&log_lines, xstrdup(line));
	pthread_mutex_unlock(&log_lock);
}

unsigned test_log_count(const char *part)
{
	unsigned count = 0;

	VEC_FOREACH (line, &log_lines)
		count += strstr(*line, part) != NULL;
	return count;
}

void test_log_clear(void)
{
	VEC_FOREACH (line, &log_lines)
		free(*line);
	VEC_FREE(&log_lines);
}

/* "base/map" from ".../tests/base/map.c". */
static const char *suite_name(const char *file)
{
	for (const char *found; (found = strstr(file, "tests/"));)
		file = found + strlen("tests/");
	return arena_printf(&memory, "%.*s", (int)strcspn(file, "."), file);
}

static bool selected(const char *suite, char **prefixes)
{
	for (char **prefix = prefixes; *prefix; prefix++)
		if (!strncmp(suite, *prefix, strlen(*prefix)))
			return true;
	return !*prefixes;
}

/* TEST_HALF=0 and TEST_HALF=1 share the tests between two processes. */
static bool in_this_half(size_t index)
{
	const char *half = getenv("TEST_HALF");

	return !half || index % 2 == (*half == '1');
}

static SRunner *gather(char **prefixes)
{
	SRunner *runner = srunner_create(NULL);
	const char *file = "";
	Suite *suite = NULL;

	VEC_FOREACH (entry, &tests) {
		const char *name = suite_name(entry->test->file);

		if (!selected(name, prefixes) || !in_this_half(entry - tests.items))
			continue;
		if (strcmp(file, entry->test->file) != 0) {
			file = entry->test->file;
			suite = suite_create(name);
			srunner_add_suite(runner, suite);
		}

		TCase *test_case = tcase_create(entry->test->name);
		tcase_set_timeout(test_case, TIMEOUT_SECONDS);
		tcase_add_loop_test(test_case, entry->test, 0, entry->runs);
		suite_add_tcase(suite, test_case);
	}
	return runner;
}

int main(UNUSED int argc, char **argv)
{
	const char *verbosity = getenv("TEST_LOG");

	scratch_begin();
	log_set_sink(keep_line, NULL);
	if (verbosity && !strcmp(verbosity, "2"))
		log_set_threshold(LOG_LEVEL_DEBUG);

	SRunner *runner = gather(argv + 1);
	srunner_run_all(runner, CK_SILENT);
	srunner_print(runner, CK_NORMAL);

	int run = srunner_ntests_run(runner), failed = srunner_ntests_failed(runner);
	printf("unit: %d passed, %d failed\n", run - failed, failed);
	srunner_free(runner);
	scratch_end();
	return failed || !run ? EXIT_FAILURE : EXIT_SUCCESS;
}
