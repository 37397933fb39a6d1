/* The replies to recent changes that cannot be made twice, such as leaving a group. A client whose
 * reply was lost sends the very same request again, and must hear the same. */
#pragma once

#include "sa/query.h"

/* Replies with the record, and remembers that. */
void recent_reply(struct query *query, const void *record);
/* The record that this same request got a short while ago, or NULL. */
const void *recent_find(const struct query *query);
/* Replies with that record, if there is one. */
bool recent_repeat(struct query *query);
