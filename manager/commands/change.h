/* The one path for every change that a command makes:
 *
 *	checked, tried as a plan, guarded, stored, replicated, planned, applied, confirmed
 *
 * A type of change says only what is particular to it. It writes into a draft of the records, which
 * the trial plan sees and the manager does not. A dry run ends after the trial. Otherwise the
 *guards are asked once more and the draft is written to the disk. Only then does it become real,
 *and the change gets its number. So whatever is refused has changed nothing, nothing slips past a
 *freeze, and nothing is in force that a restart would forget.
 *
 * Changes take turns up to the disk, so each sees what the one before it did. They wait for the
 * fabric side by side. A change that the fabric does not hold in time stays stored. */
#pragma once

#include "manager/core/feature.h"

struct change {
	struct manager *manager;
	void *state; /* of the command's feature */
	void *own;   /* the type's, zeroed at first */
	const json_t *arguments;
	const char *user;
	enum caller caller;
	bool dry_run;
	struct arena arena;

	struct records *draft;
	json_t *result;
	/* A type may clear this for a change that no plan depends on. If that is done in `check`,
	 * it is not tried either. */
	bool needs_plan;
	usec_t timeout;

	uint64_t number;    /* 0 until it is committed */
	struct error error; /* why it was refused, has failed, or is not confirmed yet */
	bool misused;	    /* the refusal is for wrong usage */
	/* Optional, for programs: "forbidden", "missing", or "busy" if it may pass in a moment. */
	const char *refusal;
};

enum change_verdict { CHANGE_CONFIRMED, CHANGE_PENDING, CHANGE_FAILED };

/* Every hook is optional, and they are called in this order. Those before `enact` must touch
 * nothing but the change. One that returns false, or anything but CHANGE_CONFIRMED, sets its error.
 */
struct change_type {
	size_t own_size;
	bool urgent; /* it needs no trial, and does not wait for its turn */
	/* Its `check` is enough, so only its dry run is tried. That reads records through the draft
	 * alone, since several such changes share one write to the disk. */
	bool untried;
	bool revokes;	    /* it takes something away, or lets that be done, and may use the disk's
			       reserve */
	bool shows_effects; /* its result says what plan_changes finds, as that of any dry run does
			     */
	bool routes_only;   /* no port's settings depend on it */
	bool stores_nothing; /* so it does not wait for the disk, nor outlast a restart */
	bool acts_late;	     /* in `confirm`, which therefore runs even if nobody waits */

	void (*load)(struct change *change); /* on a worker */
	bool (*check)(struct change *change);

	/* The trial; see struct trial. A change without a `judge` goes ahead with no plan if the
	 * manager has none either, since it may be the way out. */
	void (*adjust)(struct change *change, struct plan_input *input);
	void (*examine)(struct change *change, const struct plan_input *input,
			const struct plan *plan);
	bool (*judge)(struct change *change, const struct plan *plan);

	/* Adds to the draft, at the last moment. */
	void (*record)(struct change *change);
	/* Makes the part of the change that is not in the records. */
	void (*enact)(struct change *change);
	/* Asked again and again, once the change has been applied or, if it needs no plan, stored.
	 */
	enum change_verdict (*confirm)(struct change *change);
	/* Always called, however far it came. */
	void (*end)(struct change *change);
};

extern const struct feature changes_feature;

/* The guards: whether the manager's role and the freeze allow a command now. */
bool manager_allows(const struct manager *manager, const struct command *command, bool dry_run,
		    struct error *error);
/* Whether an earlier change has still to act. */
bool change_follows_late_one(const struct change *change);
/* Takes a call whose arguments have been checked, and answers it in the end. */
void change_begin(struct manager *manager, const struct command *command, void *state,
		  struct command_call *call);

/* For the hooks. */
#define REFUSE(change, ...) FAIL(&(change)->error, __VA_ARGS__)
#define REFUSE_AS(change, kind, ...) ((change)->refusal = (kind), REFUSE(change, __VA_ARGS__))
#define PENDING(change, ...) (error_set(&(change)->error, __VA_ARGS__), CHANGE_PENDING)
#define FAILED(change, ...) (error_set(&(change)->error, __VA_ARGS__), CHANGE_FAILED)
/* Adds members to the result, and takes them over. */
void change_report(struct change *change, json_t *members);
void change_warn(struct change *change, const char *format, ...) PRINTF_LIKE(2, 3);
/* An event in the caller's name. It is held back until the change is committed. */
void change_announce(struct change *change, struct event event, const char *format, ...)
	PRINTF_LIKE(3, 4);
