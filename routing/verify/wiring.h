/* The verifier's own compact view of a fabric, and the waits that it finds in it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "fabric/tables.h"

/* Egress ports are numbered across all switches, port 0 included: first_egress[switch] + port
 * number. */
struct wiring {
	const struct fabric *fabric;
	uint32_t switch_count, egress_count;
	uint32_t *first_egress;		 /* by switch, and one past the last */
	uint32_t *leads_to;		 /* by egress port: a switch, or NO_INDEX */
	uint32_t *component;		 /* by switch: the lowest switch that cables join it to */
	uint32_t *senders, sender_count; /* the switches that have hosts */

	/* By egress port, a bit for each port of the next switch that its packets wait for. */
	_Atomic uint64_t *waits;
	unsigned wait_words;

	/* By wiring_index_lids. */
	uint32_t *owner; /* by LID: an end port, or NO_INDEX */
	uint32_t manager_switch;
};

struct wiring wiring_create(struct arena *arena, const struct fabric *fabric);
/* Fails unless every end port has unicast LIDs of its own. */
bool wiring_index_lids(struct wiring *wiring, struct error *error);
/* The switch port that delivers to an end port, or NULL between two hosts back to back. */
const struct port *wiring_last_egress(const struct fabric *fabric, uint32_t end_port);

/* Safe on any thread. Nearly every wait is known already, and then nothing is written. Returns
 * whether it was not. */
static inline bool wiring_add_wait(const struct wiring *wiring, uint32_t egress, unsigned next_port)
{
	_Atomic uint64_t *word =
		&wiring->waits[(size_t)egress * wiring->wait_words + next_port / 64];
	uint64_t bit = UINT64_C(1) << next_port % 64;

	if (atomic_load_explicit(word, memory_order_relaxed) & bit)
		return false;
	atomic_fetch_or_explicit(word, bit, memory_order_relaxed);
	return true;
}

/* Whether the waits form a cycle. If so, names its ports. */
bool wiring_find_credit_loop(const struct wiring *wiring, struct error *description);
/* Whether they lead from any of these egress ports into a cycle. */
bool wiring_leads_to_credit_loop(const struct wiring *wiring, const index_vec *starts);

/* Of a wiring in which the tables were proved. Takes over the arena that holds it. */
struct proof_record *proof_record_create(const struct wiring *wiring, struct arena *arena,
					 const struct tables *tables);
