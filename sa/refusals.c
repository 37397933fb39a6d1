#include "sa/refusals.h"

#include <stdio.h>

static struct refusal *find(const struct refusals *refusals, uint64_t port_guid, struct gid mgid)
{
	VEC_FOREACH (refusal, &refusals->list)
		if (refusal->port_guid == port_guid && !gid_compare(refusal->mgid, mgid))
			return refusal;
	return NULL;
}

static struct refusal *make_room(struct refusals *refusals)
{
	if (refusals->list.count < MAX_REFUSALS)
		VEC_PUSH(&refusals->list, (struct refusal){ 0 });

	struct refusal *oldest = refusals->list.items;
	VEC_FOREACH (refusal, &refusals->list)
		if (refusal->last < oldest->last)
			oldest = refusal;
	return oldest;
}

void refusals_add(struct sa *sa, uint64_t port_guid, struct gid mgid, const char *reason)
{
	struct refusal *refusal = find(sa->refusals, port_guid, mgid);

	if (!refusal) {
		refusal = make_room(sa->refusals);
		*refusal = (struct refusal){ port_guid, mgid };
	}
	refusal->last = clock_wall(sa->host.clock);
	refusal->count++;
	snprintf(refusal->reason, sizeof(refusal->reason), "%s", reason);
}

void refusals_resolve(struct sa *sa, uint64_t port_guid, struct gid mgid)
{
	const struct refusal *refusal = find(sa->refusals, port_guid, mgid);

	if (refusal)
		VEC_REMOVE(&sa->refusals->list, refusal - sa->refusals->list.items);
}
