/* How a fabric differs from the one that its tables were installed on. */
#pragma once

#include "routing/repair/groundwork.h"

struct change {
	struct graph before, now;      /* with one top LID, which is also that of `installed` */
	const struct tables *previous; /* by the switch indices of `before` */
	struct groundwork *groundwork; /* for those, or NULL */
	uint32_t *former;	       /* by switch: its index in `before`, or NO_INDEX */
	uint32_t *present;	       /* the reverse */
	bool matters;		       /* to routing; if not, nothing below is set */

	/* By the present switch indices; may be the previous tables or, unless there is an exit or
	 * a silent switch, a view of them. An entry in doubt is blank here, so that routes are led
	 * round it. */
	struct tables *installed;
	bool renewed;	/* a switch is blank, or answers again */
	bool gained;	/* such a switch is not drained, or a cable came into use */
	bool only_lost; /* cables, hosts or switches without jobs, from tables that may stay */
	bool *was_sender, *has_table; /* by switch */
	bool *stayed;		      /* by LID: it lives where it did */
	bool *suspect;	/* by LID: it has not stayed, or is sent into a cable that is lost */
	index_vec lost; /* channels that are, or are avoided */
	/* NULL, or by switch and block: see change_doubt. */
	const struct table_doubt **doubts;
	struct arena arena;
};

/* Unless the previous tables `may_stay` on an equal fabric, the change always matters.
 * `groundwork` may be NULL, or for another subnet. */
void change_init(struct change *change, const struct fabric *fabric, const struct subnet *previous,
		 struct groundwork *groundwork, bool may_stay);
void change_free(struct change *change);
/* A revision of the installed tables, after a change that `only_lost`. */
struct tables *change_revise(const struct change *change);

/* The present number of a channel of `before`, or NO_INDEX. Only if the change `only_lost`. */
static inline uint32_t change_channel(const struct change *change, uint32_t before)
{
	const struct channel *channel = &change->before.channels[before];
	uint32_t at = change->present[channel->from];

	return at == NO_INDEX ? NO_INDEX : change->now.first_channel[at] + channel->port;
}

/* What is known of a block whose contents are in doubt; else NULL. */
static inline const struct table_doubt *change_doubt(const struct change *change, uint32_t at,
						     unsigned block)
{
	return change->doubts
		       ? change->doubts[(size_t)at * (change->installed->stride / LFT_BLOCK) +
					block]
		       : NULL;
}
