/* Withdraws routes until no traffic, seen or unseen, can form a credit loop by the rest.
 *
 * Proved tables need this only where the proof does not reach: beside the old entries of a silent
 * switch, and beside unseen traffic. A loop would last as long as its cause, and stop traffic that
 * could flow. So routes are admitted in order of worth, and one that would close a cycle is
 * withdrawn at its first switch that takes writes. */
#pragma once

#include "routing/repair/unseen.h"

struct fencing {
	uint64_t withdrawn; /* entries */
	uint64_t cut;	    /* routes that were in use */
};

struct fencing fence_tables(const struct unseen *unseen, struct tables *tables);
