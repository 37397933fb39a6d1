/* One pass over a set of tables: which LIDs need mending, and what the intact routes occupy. */
#pragma once

#include "routing/repair/change.h"
#include "routing/repair/turns.h"

enum lid_health {
	LID_SOUND,
	LID_DAMAGED,
	LID_STRANDED, /* a host that no other switch with hosts can reach */
};

/* Any of these may be NULL, for all. */
struct survey_scope {
	/* Routes from these switches to these LIDs are counted as they are. Any other has yet to be
	 * admitted, and leaves its LID damaged. */
	const bool *trusted_senders, *trusted_lids;
	/* For these LIDs, the entries of switches without hosts are checked too. */
	const bool *suspect_lids;
	bool skips_health; /* which is half the work; every LID then seems sound */
};

struct survey {
	struct survey_scope scope;
	uint8_t *health; /* by LID: enum lid_health */
	uint64_t *loads; /* by channel: pairs of hosts that run jobs */
	/* If not NULL, the loads still include the broken routes, as they ran before this. */
	const struct change *loaded_before;
	struct turns turns;
	bool has_credit_loop; /* and then `turns` admits nothing */
};

/* Finds nothing yet: no load, no turn, and every LID sound. */
void survey_init(struct survey *survey, const struct graph *graph);
void survey_tables(struct survey *survey, const struct graph *graph, const struct tables *tables,
		   struct survey_scope scope);
void survey_free(struct survey *survey);

/* A survey counts a route over an avoided cable as broken if there is a way with fewer such cables.
 * Tables may keep one all the same, where the other way would close a credit loop. This adds the
 * turns of such routes to those that a survey found. False if they close a cycle. */
bool admit_routes_over_avoided(const struct graph *graph, const struct tables *tables,
			       struct turns *turns);

/* Adds the loads of a host's LID or, with -1, takes them away. */
void survey_load_lid(struct survey *survey, const struct tables *tables, uint16_t lid, int sign);

/* Host pairs for each Mb/s, on the channel that has the most. */
double survey_peak_use(const struct survey *survey);

static inline bool survey_counts(const struct survey *survey, uint32_t sender, uint16_t lid)
{
	const struct survey_scope *scope = &survey->scope;

	return (!scope->trusted_senders || scope->trusted_senders[sender]) &&
	       (!scope->trusted_lids || scope->trusted_lids[lid]);
}
