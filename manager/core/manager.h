/* The manager: the loop of observe, plan, verify, apply and publish, over the interfaces of
 * transport, clock and workers. Everything else that a manager does is a feature (feature.h).
 * The daemon runs it on real time and libibumad, the tests on the virtual fabric. */
#pragma once

#include "base/random.h"
#include "base/rate_limit.h"
#include "base/workers.h"
#include "control/command.h"
#include "plan/plan.h"
#include "sm/sm.h"
#include "store/merge.h"

enum manager_role { ROLE_DISCOVERING, ROLE_STANDBY, ROLE_MASTER, ROLE_OBSERVER };

struct manager_options {
	struct transport *transport; /* these four outlive the manager */
	struct clock *clock;
	struct workers *workers;
	struct records *records;
	struct policy *policy;		   /* retained */
	const char *config_path;	   /* what a reload reads; it need not exist yet */
	const char *preferred_config_path; /* read in its place if it exists; may be NULL */
	const char *state_dir;		   /* NULL if nothing is stored */
	const char *engine;		   /* overrides the policy's, unless NULL */
	int priority;			   /* overrides the policy's, unless negative */
	bool observe;
	uint64_t seed;
	const struct feature *const *features; /* in the order of their hooks; ends with NULL */
	command_table commands;
};

/* Features read these members, and change them only through the functions below. */
struct manager {
	struct manager_options options;
	struct clock *clock;
	struct workers *workers;
	struct records *records;
	struct versions versions; /* of those */
	struct mad_engine *engine;
	struct sm *sm;
	struct event_sink events; /* the history sets its listener */
	struct random random;

	struct policy *policy;
	enum manager_role role;
	/* A master's is its last applied plan. Any other role's is the fabric as observed, with the
	 * tables as last read, if they were. NULL at first. Retain it to keep it past
	 * a callback. */
	struct subnet *published;
	const struct plan *plan;     /* behind `published`; NULL unless master */
	uint64_t times_up;	     /* how often SUBNET UP was logged */
	unsigned unresponsive_nodes; /* left out then */

	const char *frozen; /* why only repairs are allowed, or NULL; the freeze sets it */
	bool policy_proven; /* a plan has been made with it; the configuration sets it */
	/* Another manager, which is not in contact, may know of later changes; replication sets it.
	 */
	bool may_be_behind;
	bool tables_read; /* `published` has tables, though this is not the master */
	bool stopped;
	/* See manager/partitions/isolation.h, whose feature sets it. */
	bool isolates_tenants;
	struct rate_limit link_log_limit;

	struct cycle *cycle;
	VEC(struct running_feature) features;
};

/* Claims IsSM unless observing, and starts to discover. Returns NULL if the port refuses. */
struct manager *manager_create(const struct manager_options *options, struct error *error);
/* No job may be left with the workers: see manager_stop. */
void manager_destroy(struct manager *manager);
/* Stops sending and starting jobs. The owner then lets the workers finish, and destroys it. */
void manager_stop(struct manager *manager);

const char *manager_role_name(enum manager_role role);
/* For the mastership feature. A new master first adopts what the switches hold. */
void manager_set_role(struct manager *manager, enum manager_role role);
/* Puts a policy in force and plans with it. Retains it. */
void manager_set_policy(struct manager *manager, struct policy *policy);

/* Asks for a new plan because an input changed. Requests are merged; only a master plans. */
void manager_replan(struct manager *manager);
/* The same for a command, without the pause that a burst of changes calls for. */
void manager_replan_promptly(struct manager *manager);
/* The same for what bears on routes alone, so that the plan may keep the last one's settings. */
void manager_reroute(struct manager *manager);
/* A plan that gives up the installed routes for freshly balanced ones. */
void manager_rebalance(struct manager *manager);
/* Whether the fabric holds the latest plan and nothing waits. */
bool manager_settled(const struct manager *manager);
/* A feature whose `busy` has just turned false calls this. */
void manager_feature_idle(struct manager *manager);
/* For a role other than master: reads the switches' tables and publishes them. */
void manager_read_tables(struct manager *manager);

/* Changes are numbered, and each stage of the loop tells the highest that it has dealt with. A plan
 * takes in every change before it, so "is mine in force" is one comparison. */
struct progress {
	uint64_t stored;
	uint64_t replicated; /* on the disk of every standby that keeps up */
	uint64_t planned;
	uint64_t applied; /* written, but to nodes that take no writes; multicast has followed */
};

const struct progress *manager_progress(const struct manager *manager);
/* The changes up to this number are in the policy and the records. */
void manager_note_change(struct manager *manager, uint64_t number);
void manager_note_replicated(struct manager *manager, uint64_t number);
/* Has the features mend a merge. */
void manager_mend_merge(struct manager *manager, struct merge *merge);
/* Why no plan could be made with that change, or NULL if one was or may yet be. */
const char *manager_obstacle(const struct manager *manager, uint64_t number);

/* The LID that a port last had, present or not, or 0. */
uint16_t manager_remembered_lid(const struct manager *manager, uint64_t port_guid);

struct trial {
	/* Optional: changes what is planned, on the loop. To replace input->policy, release it. */
	void (*adjust)(struct trial *trial, struct plan_input *input);
	/* Optional: looks at a successful plan on the worker, as to compare or score it. */
	void (*examine)(struct trial *trial, const struct plan_input *input,
			const struct plan *plan);
	/* On the loop, always later. `plan` is NULL if there is none, and is
	 * destroyed afterwards. */
	void (*done)(struct trial *trial, const struct plan *plan, const struct error *error);
	/* Optional: looks at the fabric on the worker, before the plan takes it over. */
	void (*survey)(struct trial *trial, const struct fabric *fabric);
	struct records *draft; /* optional: to plan with in place of the manager's records */
};

/* An `adjust` that gives up the installed routes, frozen or not. */
void trial_route_anew(struct trial *trial, struct plan_input *input);
/* Computes a plan as the next real one would be, in any role, and writes nothing. */
void manager_try_plan(struct manager *manager, struct trial *trial);

/* The result of `ibfm status`. */
json_t *manager_status(struct manager *manager);
/* The same before it is concluded: with every problem, unsorted, and without a verdict. */
json_t *manager_raw_status(struct manager *manager);
