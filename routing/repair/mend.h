/* Gives broken routes a new way, and leaves every intact one where it is. */
#pragma once

#include "routing/repair/survey.h"

struct mending {
	struct tables *tables;		/* as surveyed; mended in place */
	const struct tables *installed; /* to break ties; NULL if `tables` start as those */
	/* By LID: it is new here. The routes to a new host converge, as an engine's do, since flows
	 * to one host never compete. Routes that a fault displaces are spread out instead. */
	const bool *is_new;
	/* By switch, or NULL for none: its missing entries are filled only if a route needs them.
	 * Other managers leave many out that no host uses, and a fault is no time to
	 * write those. */
	const bool *keeps_gaps;
	/* If not NULL, no route is broken but those into these channels. */
	const index_vec *lost;
	index_vec urgent_lids; /* get the first pick of turns, starting with the last */

	uint64_t routes_placed; /* from a sender to a host LID */
	uint16_t stuck_lid;	/* on failure: a route that cannot be had without a credit loop */
	uint32_t stuck_sender;
};

/* Mends every LID that the survey did not find sound, and brings its findings up to date.
 * If the survey found a credit loop, turns are not checked. */
bool mend_tables(struct survey *survey, struct mending *mending);
