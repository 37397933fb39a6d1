#include "past/evidence.h"

/* The last pass is always a little while ago, and that is no gap. */
#define LATEST_PASS (60 * SECONDS)

enum { HUNDREDTHS = 100 };

static uint64_t place_key(unsigned what, uint32_t port)
{
	return (uint64_t)port << 8 | what;
}

const struct clue *evidence_find(const struct evidence *evidence, unsigned what, uint32_t port)
{
	uint32_t index = map_get(&evidence->by_place, place_key(what, port));

	return index == NO_INDEX ? NULL : &evidence->clues.items[index];
}

static struct clue *note(struct evidence *evidence, struct clue clue)
{
	uint32_t index = map_number(&evidence->by_place, place_key(clue.what, clue.port));

	if (index == evidence->clues.count)
		VEC_PUSH(&evidence->clues, clue);

	struct clue *known = &evidence->clues.items[index];
	known->first = MIN(known->first, clue.first);
	known->last = MAX(known->last, clue.last);
	return known;
}

static void gather_spells(struct evidence *evidence)
{
	const struct replay *replay = &evidence->replay;

	for (uint32_t port = 0; port < replay->last_spell.count; port++) {
		for (uint32_t index = replay->last_spell.items[port]; index != NO_INDEX;
		     index = replay->spells.items[index].earlier) {
			const struct spell *spell = &replay->spells.items[index];
			bool is_slow = link_nominal_mbps(spell->rate) &&
				       link_nominal_mbps(spell->rate) <
					       link_nominal_mbps(spell->possible_rate);
			uint32_t first = is_slow ? MIN(port, spell->peer) : port;

			if (is_slow || spell->is_missing)
				note(evidence,
				     (struct clue){ is_slow ? CLUE_SLOW : CLUE_MISSING, first,
						    port + spell->peer - first, spell, spell->since,
						    MIN(spell->until, replay->until) });
		}
	}
}

/* A cable's errors hurt both ways, since acknowledgements and credits come back over it. What a
 * port discards was only on its way out. */
static void take_incident(struct evidence *evidence, const struct incident *incident)
{
	const struct replay *replay = &evidence->replay;
	uint32_t port = fabric_find_port(replay->fabric, incident->guid, incident->port);
	/* What a former master handed down may be older than any known path. */
	usec_t since = MAX(incident->since, replay->since),
	       until = MIN(MAX(incident->until, replay->known_since), replay->until);
	const struct spell *spell = replay_spell(replay, port, since, until);
	uint32_t peer = spell		   ? spell->peer
			: port == NO_INDEX ? NO_INDEX
					   : fabric_port(replay->fabric, port)->peer;

	if (!spell && incident->what != TRANSMIT_DISCARDS)
		spell = replay_spell(replay, peer, since, until);
	if (spell)
		note(evidence, (struct clue){ incident->what, port, peer, spell, incident->since,
					      incident->until })
			->amount += incident->amount;
}

static void gather_incidents(struct evidence *evidence)
{
	struct archive *archive = evidence->replay.archive;
	STATEMENT(rows, archive,
		  "SELECT since, until, guid, amount, port, what FROM incidents"
		  " WHERE level IN (0, 1, 2) AND until >= ? AND since <= ?");

	FOR_EACH_ROW (archive, rows, evidence->query->since, evidence->query->until) {
		struct incident incident = {
			sqlite3_column_int64(rows, 0), sqlite3_column_int64(rows, 1),
			sqlite3_column_int64(rows, 2), sqlite3_column_int64(rows, 3),
			sqlite3_column_int(rows, 4),   sqlite3_column_int(rows, 5)
		};

		if (incident.what == INCIDENT_DOWN ||
		    (incident.what & ~INCIDENT_INHERITED) < COUNTERS)
			take_incident(evidence, &incident);
	}
}

struct watched {
	uint32_t port, slot;
};

static void take_sample(struct evidence *evidence, uint32_t port, struct port_sample sample,
			int64_t frame, struct gap time)
{
	unsigned percent = MAX(sample.peak_wait, 1) - 1;
	bool waits = percent * HUNDREDTHS >= evidence->query->limits.congestion;
	bool is_unread = !sample_is_whole(sample);
	const struct spell *spell =
		waits || is_unread ? replay_spell(&evidence->replay, port, time.since, time.until)
				   : NULL;

	if (!spell || spell->is_missing)
		return;

	struct clue clue = { CLUE_UNREAD, port, spell->peer, spell, time.since, time.until };
	if (is_unread && spell->since <= MAX(time.since, evidence->query->since) &&
	    spell->until >= time.until)
		note(evidence, clue);
	clue.what = CLUE_CONGESTED;

	struct clue *jam = waits ? note(evidence, clue) : NULL;
	if (jam && percent > jam->amount) {
		jam->amount = percent;
		jam->frame = frame;
		jam->worst_since = time.since;
		jam->worst_at = time.until;
	}
}

static void gather_frames(struct evidence *evidence)
{
	const struct replay *replay = &evidence->replay;
	struct archive *archive = replay->archive;
	SCRATCH struct port_sample *samples = NEW_ARRAY(struct port_sample, archive->slots.count);
	SCRATCH VEC(struct watched) ports = { 0 };
	STATEMENT(
		frames, archive,
		"SELECT id, since, until FROM frames WHERE until > ? AND since < ? ORDER BY since");
	usec_t covered = replay->since;

	VEC_FOREACH (port, &replay->fabric->ports)
		if (replay->last_spell.items[port_index(replay->fabric, port)] != NO_INDEX)
			VEC_PUSH(&ports,
				 (struct watched){
					 port_index(replay->fabric, port),
					 map_get(&archive->slots,
						 port_key(port_node(replay->fabric, port)->guid,
							  port->number)) });
	FOR_EACH_ROW (archive, frames, replay->since, replay->until) {
		int64_t frame = sqlite3_column_int64(frames, 0);
		struct gap time = { sqlite3_column_int64(frames, 1),
				    sqlite3_column_int64(frames, 2) };

		if (time.since > covered + SECONDS)
			VEC_PUSH(&evidence->gaps, (struct gap){ covered, time.since });
		evidence->read_until = covered = MAX(covered, time.until);
		frame_read(archive, frame, 0, archive->slots.count, samples);
		VEC_FOREACH (each, &ports)
			take_sample(evidence, each->port,
				    each->slot == NO_INDEX ? (struct port_sample){ 0 }
							   : samples[each->slot],
				    frame, time);
	}
	if (!evidence->read_until || replay->until - covered > LATEST_PASS)
		VEC_PUSH(&evidence->gaps, (struct gap){ covered, replay->until });
}

void evidence_gather(struct evidence *evidence)
{
	replay_run(&evidence->replay);
	gather_spells(evidence);
	gather_incidents(evidence);
	gather_frames(evidence);
}

void evidence_free(struct evidence *evidence)
{
	replay_free(&evidence->replay);
	VEC_FREE(&evidence->clues);
	VEC_FREE(&evidence->gaps);
	map_free(&evidence->by_place);
}
