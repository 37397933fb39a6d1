/* A virtual fabric from files. */
#pragma once

#include "sim/sim.h"

/* From a topology file or an archive. The devices of a probe's archive become profiles: those of
 * `profiles_path` or, if that is NULL, of the file itself. NULL and why. */
struct sim *sim_load(const char *path, const char *profiles_path, struct clock *clock,
		     uint64_t seed, struct error *error);
