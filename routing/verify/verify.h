/* The proof that gates every write. It trusts nothing that an engine says and shares no code with
 * one: it reads only the fabric and the tables, in time that grows with the tables.
 *
 * Within each connected component of the fabric it shows that
 *  - every host port, and the manager, reaches every LID of every host port and switch;
 *  - every switch reaches the manager;
 *  - the routes between hosts form no credit loop even if all share one VL, and so form none
 *    however SLs are spread over VLs. */
#pragma once

#include "base/error.h"
#include "fabric/tables.h"

/* Everything that was found, for callers that tell one fault from another. */
struct proof {
	bool bad_lids;		/* missing, out of range or held twice; nothing else was examined */
	uint64_t broken_routes; /* pairs of a sending switch and a LID that do not arrive */
	bool credit_loop;	/* among the routes that do */
	struct error broken;	/* names the bad LID, or the first pair and where it ends */
	struct error loop;	/* names the ports of one cycle */
};

/* Returns whether the tables are proved. `proof` may be NULL. */
bool verify_routes(const struct fabric *fabric, const struct tables *tables, struct proof *proof,
		   struct error *error);

/* What a proof has rested on, for proving a revision of its tables. Immutable. */
struct proof_record;

/* As verify_routes, with NULL for a refusal. */
struct proof_record *verify_and_record(const struct fabric *fabric, const struct tables *tables,
				       struct error *error);
void proof_record_free(struct proof_record *record);
/* Proves a revision of the recorded tables, on a fabric that has gained nothing, in time that grows
 * with the ports and with what has changed. False only means that verify_routes must decide. */
bool verify_revision(const struct proof_record *record, const struct fabric *fabric,
		     const struct tables *tables);

/* Whether every packet arrives, leaving credit loops aside. */
static inline bool proof_all_arrive(const struct proof *proof)
{
	return !proof->bad_lids && !proof->broken_routes;
}

/* Fails if a cabled port's QoS table drops SL 0, or uses a VL that is not operational. */
bool verify_service_levels(const struct fabric *fabric, struct error *error);
