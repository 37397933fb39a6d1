/* Fuzz targets, one for each kind of input that we parse. Each takes any bytes, and must neither
 * crash, leak nor hang. scripts/fuzz runs them under libFuzzer; the unit tests replay the inputs in
 * tests/fuzz/corpus/NAME. */
#pragma once

#include "tests/support/rig.h"

struct fuzz_input {
	const uint8_t *at;
	size_t left;
};

struct fuzz_target {
	const char *name;
	void (*run)(struct fuzz_input input);
};

enum { FUZZ_TARGETS = 10 };

extern const struct fuzz_target fuzz_targets[FUZZ_TARGETS];

void fuzz_smps(struct fuzz_input input);
void fuzz_gmp_answers(struct fuzz_input input);
void fuzz_sa(struct fuzz_input input);
void fuzz_control(struct fuzz_input input);
void fuzz_api(struct fuzz_input input);
void fuzz_topology(struct fuzz_input input);
void fuzz_yaml(struct fuzz_input input);
void fuzz_opensm(struct fuzz_input input);
void fuzz_captures(struct fuzz_input input);
void fuzz_recording(struct fuzz_input input);

/* These take from the front of the input. A byte past its end is 0. */
uint8_t fuzz_byte(struct fuzz_input *input);
struct fuzz_input fuzz_bytes(struct fuzz_input *input, size_t most);
struct fuzz_input fuzz_until(struct fuzz_input *input, char separator);

/* A small fabric whose manager has this configuration and all commands, and has just started. */
struct rig *fuzz_rig(const char *yaml);
/* Runs a command until it is answered or has had its time, whatever comes of it. */
void fuzz_command(struct rig *rig, const char *name, const json_t *arguments);
/* Runs the commands that show what the manager has taken in, and destroys the rig. */
void fuzz_finish(struct rig *rig);
