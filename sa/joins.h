/* Set and Delete of an MCMemberRecord: joining a group, which may create it, and leaving. */
#pragma once

#include "sa/query.h"

/* A join that was refused lately, with the reason, for the operator. */
struct refusal {
	uint64_t port_guid;
	struct gid mgid;
	usec_t last; /* since 1970 */
	uint64_t count;
	char reason[256];
};

void member_join(struct query *query);
void member_leave(struct query *query);
