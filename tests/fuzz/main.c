/* libFuzzer's entry points. FUZZ_TARGET names the target. */
#include "base/log.h"
#include "tests/fuzz/fuzz.h"

#include <err.h>
#include <stdarg.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct fuzz_target *target;

void test_fail(const char *file, int line, const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "%s:%d: ", file, line);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	abort();
}

static void drop_line(UNUSED void *context, UNUSED enum log_level level, UNUSED const char *line)
{
}

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
	const char *name = getenv("FUZZ_TARGET");

	for (size_t i = 0; name && i < FUZZ_TARGETS; i++)
		if (!strcmp(fuzz_targets[i].name, name))
			target = &fuzz_targets[i];
	if (!target)
		errx(EXIT_FAILURE, "set FUZZ_TARGET to the name of a folder in tests/fuzz/corpus");
	if (!getenv("TEST_LOG"))
		log_set_sink(drop_line, NULL);
	scratch_begin();
	atexit(scratch_end);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	target->run((struct fuzz_input){ data, size });
	return 0;
}
