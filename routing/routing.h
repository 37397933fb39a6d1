/* Unicast routing from scratch: recognise the fabric, run an engine, prove the result. */
#pragma once

#include "base/error.h"
#include "routing/graph/options.h"

enum { MAX_CANDIDATES = 3 };

struct candidate {
	const char *engine; /* a constant */
	double random_throughput, shift_throughput;
};

/* What `auto` compared, in the order of trying. It is empty if only one engine ran. */
struct contest {
	struct candidate candidates[MAX_CANDIDATES];
	unsigned count;
};

struct routing {
	struct tables *tables;
	char engine[16];
	char reason[512];     /* why this engine, for the operator */
	bool has_credit_loop; /* in proved tables, only ever under allow_credit_loops */
	double route_seconds, verify_seconds;
	struct contest contest; /* in the largest component */
};

/* Routes every LID of the fabric. It keeps off links with `avoid` set, except where that would cut
 * something off. Succeeds only with proved tables, which the caller then releases. */
bool routing_compute(const struct fabric *fabric, const struct routing_options *options,
		     struct routing *routing, struct error *error);

/* Proves routing->tables, and notes how long that took and whether their only fault is a credit
 * loop. */
bool routing_prove(const struct fabric *fabric, bool allow_credit_loops, struct routing *routing,
		   struct error *error);

/* Whether `name` is auto, tree, general or updown. The error lists them. */
bool routing_check_engine(const char *name, struct error *error);
