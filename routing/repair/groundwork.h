/* What a repair would spend most of its time on, done before the fault: the graph of the installed
 * subnet, a copy of its tables to revise, and the record of their proof. Making it proves the
 * tables in full, so a proof that took a shortcut is not the last word for long. */
#pragma once

#include "fabric/subnet.h"
#include "routing/graph/lids.h"
#include "routing/verify/verify.h"

/* For one thread at a time. */
struct groundwork {
	struct subnet *subnet;
	struct graph graph;
	struct tables *revision;     /* of the subnet's tables; NULL once an update has taken it */
	struct proof_record *record; /* NULL if they were refused */
	struct error refusal;
};

/* Takes over `former`, which may be NULL, and uses what still holds of it. */
struct groundwork *groundwork_create(struct subnet *subnet, struct groundwork *former);
/* A revision of these tables without edits: the groundwork's, if it has one. That may be NULL. */
struct tables *groundwork_revise(struct groundwork *groundwork, const struct tables *tables);
void groundwork_destroy(struct groundwork *groundwork);
