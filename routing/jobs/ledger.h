/* Whose routes lead to each LID. A forwarding entry belongs to a destination, and a host to one
 * job, so jobs' routes lie over the ordinary ones without touching each other. The ordinary ones
 * stay in the home (routing/repair/home.h), from where they come back.
 *
 * Each plan makes its own ledger from the last, and does not change it afterwards. */
#pragma once

#include "routing/repair/repair.h"

/* Stored by number. */
enum job_outcome {
	JOB_WAITS,
	JOB_ROUTED,
	JOB_RINGS_ONLY, /* it is too large for more */
	JOB_PARTLY,	/* some of its routes could not move without a risk */
	JOB_UNSAFE,	/* none could */
	JOB_NO_GAIN,
	JOB_SHARED, /* earlier jobs have all its hosts */
	JOB_BARRED, /* the tables are a file's, or have a credit loop */
	JOB_OUTCOMES,
};

/* Owners other than a job's identity. A former job's routes are still to be taken back. */
enum { OWNER_NONE, OWNER_FORMER, FIRST_JOB_IDENTITY };

enum claim_flag {
	CLAIM_DETOURED = 1,  /* round a missing cable, so it starts afresh when one returns */
	CLAIM_DISTURBED = 2, /* a repair has changed its routes since they were tuned */
	CLAIM_WRITTEN = 4,   /* by this plan, which may yet be cut short */
	CLAIM_STUCK = 8,     /* the ordinary routes could not come back; other changes may help */
};

enum { LEDGER_LIDS = 0xc000 };

struct ledger {
	uint32_t lid_count;	      /* none beyond has a claim */
	uint64_t owners[LEDGER_LIDS]; /* by LID, like the next two */
	uint8_t flags[LEDGER_LIDS];
	bool held[LEDGER_LIDS]; /* balance must leave it alone */
	struct map outcomes;	/* by identity; none for a job that waits */
	struct tables *tables;	/* the plan's */
	uint64_t edition;	/* changes with the owners and outcomes */
	bool inherited;		/* the home was adopted, with jobs' routes in it */
	bool defers;		/* to a repair: the next plan is to look after the jobs */
};

/* Without any claim. */
struct ledger *ledger_create(void);
void ledger_destroy(struct ledger *ledger);
/* For the ledger that a new master starts from. */
void ledger_inherit(struct ledger *ledger, uint64_t owner, uint16_t lid);

/* The ledger after an update of the ordinary routes. `past` may be NULL. */
struct ledger *ledger_follow(const struct ledger *past, const struct reroute_input *input,
			     const struct reroute *reroute);
/* Ends the changes. Returns NULL in its place if there are no jobs, and none has left a trace. */
struct ledger *ledger_close(struct ledger *ledger, struct tables *tables, bool has_jobs);

static inline enum job_outcome ledger_outcome(const struct ledger *ledger, uint64_t identity)
{
	uint32_t outcome = ledger ? map_get(&ledger->outcomes, identity) : NO_INDEX;

	return outcome == NO_INDEX ? JOB_WAITS : outcome;
}
