/* The joins that were refused lately, with the reason, for the operator. */
#pragma once

#include "sa/state.h"

enum { MAX_REFUSALS = 256 };

struct refusal {
	uint64_t port_guid;
	struct gid mgid;
	usec_t last; /* since 1970 */
	uint64_t count;
	char reason[256];
};

void refusals_add(struct sa *sa, uint64_t port_guid, struct gid mgid, const char *reason);
/* The port has got into the group after all. */
void refusals_resolve(struct sa *sa, uint64_t port_guid, struct gid mgid);
