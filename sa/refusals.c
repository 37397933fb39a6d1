#include "sa/refusals.h"

#include <stdio.h>

static struct refusal *find(const struct sa *sa, uint64_t port_guid, struct gid mgid)
{
	VEC_FOREACH (refusal, &sa->refusals)
		if (refusal->port_guid == port_guid && !gid_compare(refusal->mgid, mgid))
			return refusal;
	return NULL;
}

static struct refusal *make_room(struct sa *sa)
{
	if (sa->refusals.count < MAX_REFUSALS)
		VEC_PUSH(&sa->refusals, (struct refusal){ 0 });

	struct refusal *oldest = sa->refusals.items;
	VEC_FOREACH (refusal, &sa->refusals)
		if (refusal->last < oldest->last)
			oldest = refusal;
	return oldest;
}

void refusals_add(struct sa *sa, uint64_t port_guid, struct gid mgid, const char *reason)
{
	struct refusal *refusal = find(sa, port_guid, mgid);

	if (!refusal) {
		refusal = make_room(sa);
		*refusal = (struct refusal){ port_guid, mgid };
	}
	refusal->last = clock_wall(sa->host.clock);
	refusal->count++;
	snprintf(refusal->reason, sizeof(refusal->reason), "%s", reason);
}

void refusals_resolve(struct sa *sa, uint64_t port_guid, struct gid mgid)
{
	const struct refusal *refusal = find(sa, port_guid, mgid);

	if (refusal)
		VEC_REMOVE(&sa->refusals, refusal - sa->refusals.items);
}
