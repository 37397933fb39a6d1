/* Whether the packets for an unseen host may pass through other unseen nodes, and close a cycle.
 *
 * Where its LID leaves by several exits, those may all lead to its switch, or some may only lead on
 * to another exit. Where it enters an unseen switch, it may go on to a second one, and wait there
 * behind packets that come back. No table tells. The routes as we found them had no credit loop
 * either way, and jobs depend on them. So they are given up only when a turn that we add would lie
 * on a cycle through the unknown. */
#pragma once

#include "routing/repair/unseen.h"

/* Returns whether so, on the way to these tables, and then sets `may_pass` and `may_return`. */
bool passage_is_feared(struct unseen *unseen, const struct tables *wanted);
