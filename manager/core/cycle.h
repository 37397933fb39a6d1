/* The manager's loop, for the other files of its core. */
#pragma once

#include "manager/core/feature.h"

/* Calls one hook of every feature that has it, with the feature's state and these arguments. */
#define CALL_FEATURES(manager, hook, ...)                                                \
	for (size_t at = 0; at < (manager)->features.count; at++)                        \
		if ((manager)->features.items[at].feature->hook)                         \
	(manager)->features.items[at].feature->hook((manager)->features.items[at].state, \
						    ##__VA_ARGS__)

struct cycle *cycle_create(struct manager *manager);
void cycle_stop(struct cycle *cycle);
void cycle_destroy(struct cycle *cycle);

/* The listener for the sm; their context is the manager. */
void cycle_observed(void *context);
void cycle_activating(void *context);
void cycle_applied(void *context, bool whole);

void cycle_role_changed(struct cycle *cycle);
/* The model has changed, though reading may go on. */
void cycle_changed(struct cycle *cycle);

/* Why the fabric is not being managed, or NULL. */
const char *cycle_obstacle(const struct cycle *cycle);
/* "discovering", "planning", "up"... */
const char *cycle_state_name(const struct cycle *cycle);

/* In planning.c: a plan on a worker, for what the sm sees now. `done` takes over the plan. */
struct planning {
	struct job job;
	struct manager *manager;
	struct plan_input input;
	struct plan *plan;
	struct plan *memory_owner; /* kept until the worker is done with its routing memory */
	struct error error;
	struct trial *trial;
	void (*done)(struct planning *planning);
};

/* Completes an input that has its fabric, from the sm, the records and the features. */
struct planning *planning_prepare(struct manager *manager, struct plan_input given,
				  struct records *records, struct plan *last_applied);
/* Frees the planning after its `done`. */
void planning_start(struct planning *planning);
/* The plan that the fabric was last brought to, or NULL. */
struct plan *cycle_last_applied(const struct cycle *cycle);

/* In readiness.c: keeps groundwork for the plan in force, which is made on a worker when all is
 * calm. `refuted` is called with the manager if the proof of that plan's tables fails there. */
struct readiness *readiness_create(struct manager *manager,
				   void (*refuted)(struct manager *manager,
						   const struct error *why));
void readiness_destroy(struct readiness *readiness);
/* For a plan that has been applied whole; or, with NULL, for none. */
void readiness_follow(struct readiness *readiness, const struct plan *plan);
/* The groundwork that there is, or NULL, for the length of one plan. No other is begun until the
 * next readiness_follow. */
struct groundwork *readiness_lend(struct readiness *readiness);
void readiness_take_back(struct readiness *readiness, struct groundwork *groundwork);

/* In announce.c. `last` may be NULL. */
void announce_plan(const struct manager *manager, const struct plan *plan, const struct plan *last);
void announce_subnet_up(struct manager *manager);
