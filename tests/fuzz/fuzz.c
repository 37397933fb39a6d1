#include "tests/fuzz/fuzz.h"

#include "control/protocol.h"
#include "manager/health/past.h"
#include "manager/health/reports.h"

#define COMMAND_PATIENCE (3 * SECONDS)

const struct fuzz_target fuzz_targets[FUZZ_TARGETS] = {
	{ "smps", fuzz_smps },
	{ "gmp-answers", fuzz_gmp_answers },
	{ "sa", fuzz_sa },
	{ "control", fuzz_control },
	{ "api", fuzz_api },
	{ "topology", fuzz_topology },
	{ "yaml", fuzz_yaml },
	{ "opensm", fuzz_opensm },
	{ "captures", fuzz_captures },
	{ "recording", fuzz_recording },
};

struct fuzz_input fuzz_bytes(struct fuzz_input *input, size_t most)
{
	struct fuzz_input taken = { input->at, MIN(most, input->left) };

	input->at += taken.left;
	input->left -= taken.left;
	return taken;
}

uint8_t fuzz_byte(struct fuzz_input *input)
{
	return input->left ? *fuzz_bytes(input, 1).at : 0;
}

struct fuzz_input fuzz_until(struct fuzz_input *input, char separator)
{
	const uint8_t *end = memchr(input->at, separator, input->left);
	struct fuzz_input taken = fuzz_bytes(input, end ? (size_t)(end - input->at) : input->left);

	fuzz_byte(input);
	return taken;
}

struct rig *fuzz_rig(const char *yaml)
{
	struct rig *rig = rig_create("ring 3 1", 0);

	rig_write_config(rig_add_manager(rig, NULL), yaml);
	rig_start(rig->first);
	manager_add_feature(rig->manager, &trace_feature);
	manager_add_feature(rig->manager, &events_feature);
	manager_add_feature(rig->manager, &past_feature);
	return rig;
}

static unsigned calls_open;

static void take_answer(struct command_call *call, enum command_status status, json_t *result)
{
	char *line = control_answer_line(status, result);

	REQUIRE(status == COMMAND_OK || json_object_get(result, "error"), "no reason in %s", line);
	free(line);
	json_decref(result);
	json_decref((json_t *)call->arguments);
	free(call);
	calls_open--;
}

void fuzz_command(struct rig *rig, const char *name, const json_t *arguments)
{
	struct command_call *call = NEW(struct command_call);
	usec_t deadline = clock_now(&rig->clock) + COMMAND_PATIENCE;

	*call = (struct command_call){ arguments ? json_deep_copy(arguments) : json_object(),
				       "fuzzer", take_answer };
	calls_open++;
	manager_command(rig->manager, name, call);
	while (calls_open && clock_step(&rig->clock, deadline))
		continue;
}

void fuzz_finish(struct rig *rig)
{
	static const char *const commands[] = { "status", "topology", "links",	    "nodes",
						"top",	  "groups",   "congestion", "managers" };

	for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
		fuzz_command(rig, commands[i], NULL);
	rig_destroy(rig);
}
