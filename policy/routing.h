/* What the operator asks of routing. plan/routes.c resolves it against a fabric. */
#pragma once

#include "policy/hosts.h"

/* NODE or NODE:PORT, as fabric_resolve_place reads it. */
struct named_place {
	const char *text;
	struct place place;
};

struct pinned_lid {
	struct host_selector port;
	uint16_t lid;
};

struct fixed_table {
	uint64_t switch_guid;
	POLICY_LIST(uint8_t) ports; /* by LID; NO_ROUTE where the file has none */
};

struct fixed_tables {
	const char *path; /* NULL if routes are computed */
	POLICY_LIST(struct fixed_table) switches;
	POLICY_LIST(uint64_t) guid_by_lid; /* who had each LID, where the file says; else 0 */
};

struct routing_policy {
	text_list engines; /* to try in turn */
	struct host_set roots, order, storage, compute;
	POLICY_LIST(struct named_place) avoid;
	POLICY_LIST(struct pinned_lid) lids;
	struct fixed_tables tables;
	bool allow_credit_loops;
};
