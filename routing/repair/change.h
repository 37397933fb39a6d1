/* How a fabric differs from the one that its tables were installed on. */
#pragma once

#include "fabric/subnet.h"
#include "routing/graph/lids.h"

struct change {
	struct graph before, now; /* with one top LID, which is also that of `installed` */
	bool matters;		  /* to routing; if not, nothing below is set */

	/* By the present switch indices; may be the previous tables. An entry in doubt is blank
	 * here, so that routes are led round it. */
	struct tables *installed;
	bool renewed;		      /* a switch is blank, or answers again */
	bool gained;		      /* such a switch is not drained, or a cable came into use */
	bool only_lost;		      /* nothing but cables and hosts, from tables that may stay */
	bool *was_sender, *has_table; /* by switch */
	bool *stayed;		      /* by LID: it lives where it did */
	bool *suspect; /* by LID: it has not stayed, or is sent into a cable that is lost */
	/* NULL, or by switch and block: see change_doubt. */
	const struct table_doubt **doubts;
	struct arena arena;
};

/* Unless the previous tables `may_stay` on an equal fabric, the change always matters. */
void change_init(struct change *change, const struct fabric *fabric, const struct subnet *previous,
		 bool may_stay);
void change_free(struct change *change);

/* What is known of a block whose contents are in doubt; else NULL. */
static inline const struct table_doubt *change_doubt(const struct change *change, uint32_t at,
						     unsigned block)
{
	return change->doubts
		       ? change->doubts[(size_t)at * (change->installed->stride / LFT_BLOCK) +
					block]
		       : NULL;
}
