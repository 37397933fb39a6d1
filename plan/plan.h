/* The plan: what the fabric should hold. A pure function of its input, with no I/O, so that the
 * daemon runs it on a worker and `ibfm plan` runs it on a file. */
#pragma once

#include "plan/roster.h"
#include "policy/policy.h"
#include "routing/jobs/ledger.h"

struct plan_input {
	struct fabric *fabric; /* as observed; the plan takes it over and writes its settings in */
	struct policy *policy;
	const char *engine;		     /* overrides the policy's, unless NULL */
	struct subnet *previous;	     /* what is installed, or NULL */
	const struct routing_memory *memory; /* from the plan that made `previous`, or NULL */
	bool from_scratch;		     /* route anew, though the previous routes are sound */
	bool repair_only;		     /* move no route that still works, even for balance */
	bool looks_ahead; /* take in what the plan after an adoption would move, for a preview */

	/* If not NULL, `fabric` is what is left of this plan's, with its settings, and nothing else
	 * has changed. Only the routes are planned then. */
	struct plan *settled;
	struct groundwork *groundwork; /* for this and the next, see struct reroute_input */
	bool thorough;

	/* Remembered state. */
	struct map lids; /* by port GUID: the base LID that it last had, present or not */
	const struct partition_state *partitions; /* name bindings and the like, or NULL */

	wanted_job_list jobs;	     /* in order of their start */
	const struct ledger *ledger; /* from the plan that made `previous`, or else `inherited` */
	struct ledger *inherited;    /* from the master before, or NULL */

	/* For `ibfm plan`; see struct routing_options. */
	void (*progress)(void *context, const char *phase, double fraction);
	void *progress_context;

	struct arena arena; /* for what the above points to */
};

struct plan {
	unsigned references; /* counted on one thread */
	struct subnet *subnet;
	struct subnet_settings settings; /* the policy's, as the steps have completed them */
	struct reroute reroute;
	struct ledger *ledger;			   /* NULL without jobs */
	const struct partition_result *partitions; /* in `arena`, or NULL */
	VEC(const char *) warnings;
	size_t setting_warnings; /* those that come before the routes' */
	struct arena arena;

	/* A plan that takes over another's settings points into its arena. */
	struct plan *settled;
	atomic_uint arena_users;
};

/* Returns a verified plan, or NULL. Either way it has taken input->fabric. */
struct plan *plan_compute(struct plan_input *input, struct error *error);
/* Each plan_retain takes one more plan_destroy. */
struct plan *plan_retain(struct plan *plan);
void plan_destroy(struct plan *plan);
/* Releases the fabric, policy, previous subnet, LIDs, inherited ledger and arena. */
void plan_input_free(struct plan_input *input);

/* What a plan would make of the names in a fabric. It reads the state's bindings and tables. */
struct name_verdict plan_judge_names(const struct fabric *fabric,
				     const struct partition_rules *rules,
				     const struct partition_state *state, struct arena *arena);
/* How many P_Keys an end port can be given, if the switch port before it is to enforce them. */
unsigned plan_pkey_room(const struct fabric *fabric, const struct port *port, bool enforced);
/* Says that a port has no room for one more partition. */
void plan_explain_no_room(const struct fabric *fabric, const struct port *port, unsigned room,
			  const struct partition_policy *partition, struct error *error);

void plan_warn(struct plan *plan, const char *format, ...) PRINTF_LIKE(2, 3);
