/* What the tests of the verdict and of the three questions share. */
#pragma once

#include "perf/counters.h"
#include "tests/mastership/managers.h"

/* Longer than the rest between two passes. */
#define PASS (20 * SECONDS)

/* With one manager on the first host, once it has read every counter. `config` may be NULL; if it
 * speaks of the history, that is kept on disk. */
struct rig *rig_watched(const char *topology, const char *config);
/* Kills it, and runs until its successor has read every counter. */
void restart_watched(struct rig_manager *manager);

const char *verdict_of(struct rig_manager *manager);
/* Every open one, and the first of a kind or NULL. */
json_t *problems_of(struct rig_manager *manager);
json_t *problem_of(struct rig_manager *manager, const char *kind);
/* Runs a command with arguments that are made like printf's. */
json_t *order(struct rig_manager *manager, enum command_status expected, const char *name,
	      const char *format, ...) PRINTF_LIKE(4, 5);

#define REQUIRE_VERDICT(manager, expected)                                      \
	REQUIRE(!strcmp(verdict_of(manager), expected), "not %s: %s", expected, \
		rig_text((manager)->rig, rig_command(manager, "problems", NULL)))
