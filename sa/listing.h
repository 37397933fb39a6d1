/* Groups, members and refused joins, for the operator. A listing is a copy, quickly taken, that a
 * worker can turn into JSON. */
#pragma once

#include "base/json.h"
#include "sa/sa.h"

/* `subject` is an MGID, an MLID or a node to keep to, or else empty. NULL if it is none of them. */
struct group_listing *group_listing_create(struct sa *sa, const char *subject, struct error *error);
json_t *group_listing_json(const struct group_listing *listing);
void group_listing_destroy(struct group_listing *listing);

/* How many pairs of port and group were refused within the last five minutes, and still are out. */
unsigned sa_recently_refused_joins(const struct sa *sa);
void sa_each_recent_refusal(const struct sa *sa,
			    void (*visit)(void *context, uint64_t port_guid, const char *kind,
					  const char *text),
			    void *context);
