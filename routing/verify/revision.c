/* The proof for a revision of proved tables, on what is left of their fabric.
 *
 * If the fabric has gained no switch, cable, sender or LID, every route to prove was proved before.
 * It is still the same unless it meets an edited entry, or one that leads into a lost cable. The
 * routes that do are found by going upstream from those entries, and are followed again.
 *
 * The recorded waits all stay, though some may have ended, so a cycle among them need not be a
 * credit loop. But they had none, so a credit loop has to pass through a new one. */
#include "routing/verify/verify.h"
#include "routing/verify/wiring.h"

#include <string.h>

/* Where the routes to a LID end. */
struct delivery {
	uint32_t sw; /* NO_INDEX if no switch has to deliver it */
	uint8_t port;
	bool to_manager;
};

struct proof_record {
	struct wiring wiring; /* without its fabric */
	uint64_t edition;
	struct map switch_by_guid;
	bool *is_sender;	     /* by switch */
	struct delivery *deliveries; /* by LID */
	uint16_t top_lid;
	struct arena arena;
};

/* An entry at which routes may have changed. Those for one LID form a list. */
struct touch {
	uint32_t sw, next;
};

struct recheck {
	const struct proof_record *record;
	const struct tables *tables;
	struct wiring wiring;
	uint32_t *former; /* by switch: its number in the record */
	bool *is_sender;
	uint32_t *first_touch; /* by LID; 0 ends a list */
	VEC(struct touch) touches;
	index_vec new_waiters; /* egress ports */

	/* For the LID in hand. */
	unsigned lid;
	index_vec upstream;
	uint16_t *listed_for; /* by switch: the LID for which it was last put in `upstream` */
	uint32_t *walked_by;  /* by switch: the last walk that passed it */
	uint32_t first_walk, walk;
};

static struct delivery delivery_of(const struct wiring *wiring, unsigned lid)
{
	const struct fabric *fabric = wiring->fabric;
	uint32_t owner = wiring->owner[lid];
	const struct port *egress = owner == NO_INDEX ? NULL : wiring_last_egress(fabric, owner);

	return egress ? (struct delivery){ port_node(fabric, egress)->switch_index, egress->number,
					   owner == fabric->manager_port }
		      : (struct delivery){ NO_INDEX };
}

static bool *mark_senders(const struct wiring *wiring, struct arena *arena)
{
	bool *is_sender = ARENA_NEW(arena, bool, wiring->switch_count);

	for (uint32_t i = 0; i < wiring->sender_count; i++)
		is_sender[wiring->senders[i]] = true;
	return is_sender;
}

struct proof_record *proof_record_create(const struct wiring *wiring, struct arena *arena,
					 const struct tables *tables)
{
	struct proof_record *record = NEW(struct proof_record);

	*record = (struct proof_record){ *wiring, tables->edition, .top_lid = tables->top_lid,
					 .arena = *arena };
	*arena = (struct arena){ 0 };
	record->wiring.fabric = NULL;
	record->is_sender = mark_senders(wiring, &record->arena);
	record->deliveries = ARENA_NEW(&record->arena, struct delivery, LID_UNICAST_MAX + 1);
	for (unsigned lid = 0; lid <= LID_UNICAST_MAX; lid++)
		record->deliveries[lid] = delivery_of(wiring, lid);
	for (uint32_t sw = 0; sw < wiring->switch_count; sw++)
		map_put(&record->switch_by_guid, switch_node(wiring->fabric, sw)->guid, sw);
	return record;
}

void proof_record_free(struct proof_record *record)
{
	if (!record)
		return;
	map_free(&record->switch_by_guid);
	arena_free(&record->arena);
	free(record);
}

static unsigned egresses_of(const struct wiring *wiring, uint32_t sw)
{
	return wiring->first_egress[sw + 1] - wiring->first_egress[sw];
}

static uint32_t former_of(const struct recheck *self, uint32_t sw)
{
	return sw == NO_INDEX ? NO_INDEX : self->former[sw];
}

static bool switches_were_there(struct recheck *self)
{
	const struct proof_record *record = self->record;
	const struct wiring *wiring = &self->wiring;

	for (uint32_t sw = 0; sw < wiring->switch_count; sw++) {
		uint32_t former =
			map_get(&record->switch_by_guid, switch_node(wiring->fabric, sw)->guid);

		/* Rows stay in their order when others go. */
		if (former == NO_INDEX || (sw && former < self->former[sw - 1]) ||
		    egresses_of(wiring, sw) != egresses_of(&record->wiring, former) ||
		    (self->is_sender[sw] && !record->is_sender[former]))
			return false;
		self->former[sw] = former;
	}
	return former_of(self, wiring->manager_switch) == record->wiring.manager_switch;
}

static bool lids_were_there(const struct recheck *self)
{
	for (unsigned lid = 0; lid <= LID_UNICAST_MAX; lid++) {
		struct delivery now = delivery_of(&self->wiring, lid);
		const struct delivery *then = &self->record->deliveries[lid];

		if (now.sw != NO_INDEX &&
		    (self->former[now.sw] != then->sw || now.port != then->port ||
		     now.to_manager != then->to_manager))
			return false;
	}
	return true;
}

static void touch(struct recheck *self, uint32_t sw, unsigned lid)
{
	VEC_PUSH(&self->touches, (struct touch){ sw, self->first_touch[lid] });
	self->first_touch[lid] = self->touches.count;
}

/* Takes over the waits of a switch's cables, and notes the entries that lead into lost ones. */
static bool cables_were_there(struct recheck *self, uint32_t sw)
{
	const struct wiring *now = &self->wiring, *then = &self->record->wiring;
	const uint8_t *row = tables_row(self->tables, sw);

	for (unsigned port = 1; port < egresses_of(now, sw); port++) {
		size_t egress = now->first_egress[sw] + port;
		size_t former = then->first_egress[self->former[sw]] + port;

		if (former_of(self, now->leads_to[egress]) == then->leads_to[former]) {
			for (unsigned word = 0; word < now->wait_words; word++)
				atomic_init(&now->waits[egress * now->wait_words + word],
					    then->waits[former * then->wait_words + word]);
			continue;
		}
		if (now->leads_to[egress] != NO_INDEX)
			return false;
		for (unsigned lid = 0; lid <= self->tables->top_lid; lid++)
			if (row[lid] == port)
				touch(self, sw, lid);
	}
	return true;
}

/* A missing entry counts as port 0, which has no cable. */
static uint32_t egress_at(const struct recheck *self, uint32_t sw)
{
	uint8_t port = tables_row(self->tables, sw)[self->lid];

	return self->wiring.first_egress[sw] + (port < egresses_of(&self->wiring, sw) ? port : 0);
}

static void list_upstream(struct recheck *self, uint32_t sw)
{
	if (self->listed_for[sw] != self->lid)
		VEC_PUSH(&self->upstream, sw);
	self->listed_for[sw] = self->lid;
}

static void find_upstream(struct recheck *self)
{
	const struct wiring *wiring = &self->wiring;

	self->upstream.count = 0;
	for (uint32_t at = self->first_touch[self->lid]; at; at = self->touches.items[at - 1].next)
		list_upstream(self, self->touches.items[at - 1].sw);
	for (size_t done = 0; done < self->upstream.count; done++) {
		uint32_t sw = self->upstream.items[done];

		for (uint32_t egress = wiring->first_egress[sw];
		     egress < wiring->first_egress[sw + 1]; egress++) {
			uint32_t neighbour = wiring->leads_to[egress];

			if (neighbour != NO_INDEX &&
			    wiring->leads_to[egress_at(self, neighbour)] == sw)
				list_upstream(self, neighbour);
		}
	}
}

/* The first walk that fails ends the proof, so whatever an earlier one has passed arrives. */
static bool arrives(struct recheck *self, uint32_t sw, bool notes_waits)
{
	const struct wiring *wiring = &self->wiring;

	for (self->walk++; self->walked_by[sw] < self->first_walk;) {
		uint32_t egress = egress_at(self, sw);

		self->walked_by[sw] = self->walk;
		sw = wiring->leads_to[egress];
		if (sw == NO_INDEX)
			return false;
		if (notes_waits &&
		    wiring_add_wait(wiring, egress, egress_at(self, sw) - wiring->first_egress[sw]))
			VEC_PUSH(&self->new_waiters, egress);
	}
	return self->walked_by[sw] != self->walk;
}

/* Management comes last, since a host's route that joined one of its would be taken for noted. */
static bool recheck_lid(struct recheck *self, struct delivery delivery)
{
	const struct wiring *wiring = &self->wiring;
	uint32_t component = wiring->component[delivery.sw];

	if (tables_row(self->tables, delivery.sw)[self->lid] != delivery.port)
		return false;
	find_upstream(self);
	self->walked_by[delivery.sw] = self->first_walk = ++self->walk;
	VEC_FOREACH (sw, &self->upstream)
		if (self->is_sender[*sw] && wiring->component[*sw] == component &&
		    !arrives(self, *sw, delivery.port != 0))
			return false;
	VEC_FOREACH (sw, &self->upstream)
		if ((delivery.to_manager || *sw == wiring->manager_switch) &&
		    wiring->component[*sw] == component && !arrives(self, *sw, false))
			return false;
	return true;
}

static bool recheck(struct recheck *self)
{
	if (!wiring_index_lids(&self->wiring, &(struct error){ 0 }) || !switches_were_there(self) ||
	    !lids_were_there(self))
		return false;
	for (uint32_t sw = 0; sw < self->wiring.switch_count; sw++)
		if (!cables_were_there(self, sw))
			return false;
	VEC_FOREACH (edit, &self->tables->edits)
		touch(self, edit->switch_index, edit->lid);
	for (self->lid = 1; self->lid <= MIN(self->tables->top_lid, LID_UNICAST_MAX); self->lid++) {
		if (!self->first_touch[self->lid])
			continue;

		struct delivery delivery = delivery_of(&self->wiring, self->lid);
		if (delivery.sw != NO_INDEX && !recheck_lid(self, delivery))
			return false;
	}
	return !wiring_leads_to_credit_loop(&self->wiring, &self->new_waiters);
}

bool verify_revision(const struct proof_record *record, const struct fabric *fabric,
		     const struct tables *tables)
{
	uint32_t switches = fabric->switches.count;

	if (tables->origin != record->edition || tables->top_lid != record->top_lid ||
	    tables->switch_count != switches)
		return false;

	SCRATCH_ARENA(arena);
	struct recheck self = {
		.record = record,
		.tables = tables,
		.wiring = wiring_create(&arena, fabric),
		.former = ARENA_NEW(&arena, uint32_t, switches),
		.first_touch = ARENA_NEW(&arena, uint32_t, tables->stride),
		.listed_for = ARENA_NEW(&arena, uint16_t, switches),
		.walked_by = ARENA_NEW(&arena, uint32_t, switches),
	};

	self.is_sender = mark_senders(&self.wiring, &arena);

	bool proved = recheck(&self);
	VEC_FREE(&self.touches);
	VEC_FREE(&self.new_waiters);
	VEC_FREE(&self.upstream);
	return proved;
}
