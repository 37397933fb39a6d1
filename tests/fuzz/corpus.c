/* Replays the fuzzers' corpus, which has every input that once found a fault. */
#include "tests/fuzz/fuzz.h"

#include <glob.h>
#include <sys/stat.h>

/* The build names it, so that the tests run from anywhere. */

static void replay(const struct fuzz_target *target, const char *path)
{
	FILE *file = fopen(path, "r");
	struct stat status;

	REQUIRE(file && !fstat(fileno(file), &status), "cannot read %s", path);

	uint8_t *bytes = xmalloc(status.st_size);
	size_t length = fread(bytes, 1, status.st_size, file);
	fclose(file);
	mark_point();
	target->run((struct fuzz_input){ bytes, length });
	free(bytes);
}

TEST_SEEDS(no_input_of_the_corpus_does_harm, FUZZ_TARGETS)
{
	const struct fuzz_target *target = &fuzz_targets[seed];
	char *pattern = xasprintf(SOURCE_DIR "/tests/fuzz/corpus/%s/*", target->name);
	glob_t inputs;

	REQUIRE(!glob(pattern, 0, NULL, &inputs), "nothing matches %s", pattern);
	for (size_t i = 0; i < inputs.gl_pathc; i++)
		replay(target, inputs.gl_pathv[i]);
	globfree(&inputs);
	free(pattern);
}
