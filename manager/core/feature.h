/* A feature is a part of the manager beside its loop: the SA, mastership, congestion control.
 * It ties a folder that knows nothing of the manager to the loop's events. Every hook is optional
 * and runs on the loop; `state` is the feature's own, or the manager if it has no `size`. */
#pragma once

#include "manager/core/manager.h"

/* `guid` is the adapter's or its port's. */
typedef void host_fault_fn(void *context, uint64_t guid, const char *kind, const char *text);

struct feature {
	size_t size; /* of its state, whose first member is the manager; the rest starts as zero */
	void (*init)(void *state, struct manager *manager);
	/* Stop timers and cancel requests; submit no more jobs. Running jobs still finish. */
	void (*stop)(void *state);
	void (*destroy)(void *state); /* what it holds; its watch of the records ends by itself */

	/* On becoming master, take up what manager->records holds: another master may have
	 * sent it. */
	void (*role_changed)(void *state, enum manager_role before);
	void (*policy_changed)(void *state, const struct policy *before);
	/* Discovery has nothing left to read for now; see sm_fabric(). In every role. */
	void (*observed)(void *state);
	void (*trap)(void *state, const uint8_t *notice, uint16_t source_lid);
	void (*link_changed)(void *state, const struct port *a, const struct port *b, bool up);
	/* See struct sm_listener. */
	bool (*recall_name)(void *state, const struct node *node, struct name *description);

	/* True holds back the next plan until manager_feature_idle(). */
	bool (*holds_plan)(void *state);
	/* True keeps the next plan from taking over the settings of the last, as it otherwise does
	 * when only switches and their cables were lost and nobody has called manager_replan(). */
	bool (*unsettles_plan)(void *state);
	/* Adds remembered state to the input of a plan, be it real or a trial. The records of
	 * a trial may be a draft. */
	void (*prepare_plan)(void *state, struct records *records, struct plan_input *input);
	/* A real plan was verified, and is about to be applied; or there is none, and why. */
	void (*planned)(void *state, const struct plan *plan, const struct error *error);
	/* True keeps that plan's links between switches from going Active. It is asked again. */
	bool (*holds_links)(void *state);
	/* manager->published has replaced `before`, which may be NULL. In every role. A master
	 * publishes before it activates ports, and again when it has applied everything. */
	void (*published)(void *state, const struct subnet *before);
	/* True holds back SUBNET UP until manager_feature_idle(). */
	bool (*busy)(void *state);
	/* More changes have been stored; or else replicated or applied. See manager_progress(). */
	void (*stored)(void *state);
	void (*progressed)(void *state);
	/* Mends in merge->result whatever spans records, where both managers have changed some. */
	void (*merged)(void *state, struct merge *merge);
	/* SUBNET UP was logged. */
	void (*subnet_up)(void *state);

	/* Adds members to `ibfm status`, and problems with status_add_problem(). */
	void (*status)(void *state, json_t *status);
	/* Works on the status once every feature has added to it. */
	void (*conclude)(void *state, json_t *status);
	/* Names the hosts' ports that should take no job, for `ibfm nodes --unfit`. */
	void (*host_faults)(void *state, host_fault_fn *visit, void *context);
	const struct section *const *sections; /* that it owns */
};

#define SECTIONS(...) ((const struct section *const[]){ __VA_ARGS__, NULL })

struct running_feature {
	const struct feature *feature;
	void *state;
};

void feature_declare_sections(const struct feature *feature, struct records *records);
/* For features that not every manager has, such as the daemon's. Returns the feature's state. */
void *manager_add_feature(struct manager *manager, const struct feature *feature);
/* The state of a feature that is running, or NULL. */
void *manager_feature_state(const struct manager *manager, const struct feature *feature);

/* Appends to status["problems"], and returns the problem: {"severity", "kind", "text"}. The status
 * sorts them worst first. manager/health/problems.h has the members that may be added. */
json_t *status_add_problem(json_t *status, enum log_level severity, const char *kind,
			   const char *format, ...) PRINTF_LIKE(4, 5);
/* Says which node or port a problem is about, and so gives it an identity that outlasts its text.
 */
void problem_place(json_t *problem, uint64_t node_guid, unsigned port);
/* Something that the verdict rests on is missing or stale. */
void status_add_doubt(json_t *status, const char *format, ...) PRINTF_LIKE(2, 3);

/* Remembers each port's LID. */
extern const struct feature lids_feature;
