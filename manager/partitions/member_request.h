/* The hosts of `partitions add` or `remove`. Members are stored by port GUID, so names are resolved
 * once, by a trial plan: it judges them as it would a rule's, and shows whether the keys
 * would fit. */
#pragma once

#include "manager/commands/change.h"

struct member_request {
	uint16_t pkey;
	unsigned membership; /* 0 to remove */
	struct host_set hosts;

	/* What member_request_resolve finds. */
	VEC(uint64_t) guids;
	VEC(uint64_t) former_guids; /* others that stood for those ports, whose records must go */
	struct error obstacle;	    /* empty if there is none */
};

/* Reads the argument "host": names, patterns, GUIDs and groups of the policy. */
bool member_request_read(struct change *change, const struct policy *policy,
			 struct host_set *hosts);
/* Changes the state of a trial as the request would. */
void member_request_try(const struct member_request *request, struct partition_state *state,
			struct plan_input *input);
/* On the worker. */
void member_request_resolve(struct member_request *request, const struct plan_input *input,
			    const struct plan *plan);
void member_request_free(struct member_request *request);
