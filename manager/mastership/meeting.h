/* When a master meets another ibfm, it first reads what that one knows and it does not, merges it,
 * and only then plans. So it does not matter which of two managers wins the election.
 *
 * The reading goes by Gets of SMInfo over a directed route, since that is all which reaches a
 * manager before any link is Active: two subnets must not be joined until it is settled who holds
 * which P_Key. The first reading is of the other's writers, and the second of its changes. */
#pragma once

#include "manager/mastership/mastership.h"

extern const struct feature meeting_feature;
extern const struct change_type settle_change;

serve_fn serve_conflicts; /* of the manager */

/* That manager may have something new, as when it has restarted. */
void meeting_repeat(struct manager *manager, uint64_t guid);
/* For the election's listener: see news_answer. */
bool meeting_answer(struct manager *manager, uint32_t modifier, uint8_t *data);
