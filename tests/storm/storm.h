/* Fault storms. A seed picks a small fabric and a few dozen things that go wrong with it, in bursts
 * and with lulls, mixed with joins, reloads, maintenance and restarts of the manager. Every Set is
 * watched (safety.h), and every shortcut of a plan (shortcuts.h). When the faults stop, the fabric
 * must become sound and quiet by a deadline.
 *
 * Nothing but the seed decides a run. To see one, with each fault and the manager's log:
 *
 *	TEST_LOG=1 scripts/storms 1 SEED
 *
 * TEST_LOG=2 adds every Set and, with STORM_LID=N, where each switch then sends that LID.
 */
#pragma once

#include "tests/storm/safety.h"
#include "tests/storm/shortcuts.h"

struct storm;

struct storm_options {
	unsigned managers;    /* 0 stands for 1 */
	bool spares_managers; /* none is ever killed */
	/* Each is optional. */
	void (*started)(struct rig_manager *manager); /* after every start of one */
	void (*extra_fault)(struct storm *storm);     /* takes the place of one fault in eight */
	void (*after_fault)(struct storm *storm);
	bool (*invariant)(struct rig *rig,
			  struct error *error); /* between faults, and at the end */
};

/* Returns whether the fabric came through. The error names the seed. */
bool storm_run(uint64_t seed, const struct storm_options *options, struct error *error);

/* The same storm in steps, each of which passes or fails as a whole one does. */
struct storm *storm_begin(uint64_t seed, const struct storm_options *options);
bool storm_round(struct storm *storm, struct error *error);
void storm_end(struct storm *storm);

/* For TEST_SEEDS: STORM_SEEDS and STORM_FIRST in the environment choose another range. */
int storm_seed_count(int usual);
uint64_t storm_seed(int run);

/* For faults. */

struct storm {
	struct rig *rig;
	struct safety *safety;
	struct shortcuts shortcuts;
	struct random random;
	const struct storm_options *options;
	index_vec hosts, switches, trunks; /* ports, nodes and ports */
	VEC(struct remedy *) remedies;
};

/* Logs what the storm does, with the time. */
void storm_say(const struct storm *storm, const char *format, ...) PRINTF_LIKE(2, 3);
/* Does one thing, chosen at random. */
void storm_strike(struct storm *storm);
/* An extra fault: a node, or its forwarding table, hangs for long while it goes on forwarding, and
 * as a rule a manager restarts. */
void storm_blind_manager(struct storm *storm);
/* Undoes at once whatever still lasts. */
void storm_abate(struct storm *storm);
void storm_start_manager(struct storm *storm, struct rig_manager *manager);
/* The nth of the configurations that reloads choose from. */
void storm_configure(struct storm *storm, unsigned nth);
/* Sends a command to the master, if there is one, and does not wait for the answer. */
void storm_call(struct storm *storm, const char *name, json_t *arguments);
void storm_command(struct storm *storm, const char *name, const char *place);
/* A request to join or leave the nth multicast group. */
void storm_write_membership(const struct storm *storm, uint8_t *mad, uint32_t host, unsigned nth,
			    bool join);

static inline uint32_t storm_pick(struct storm *storm, const index_vec *among)
{
	return among->items[random_below(&storm->random, among->count)];
}
