/* The history of one port. */
#include "past/internal.h"
#include "past/queries.h"
#include "report/describe.h"

enum { MOST_ERRORS = 5000 };

static struct port_sample sample_in(struct archive *archive, int64_t frame, uint64_t guid,
				    unsigned port)
{
	uint32_t slot = map_get(&archive->slots, port_key(guid, port));
	struct port_sample chunk[SLOTS_IN_A_CHUNK];

	if (slot == NO_INDEX)
		return (struct port_sample){ 0 };
	frame_read(archive, frame, slot - slot % SLOTS_IN_A_CHUNK, SLOTS_IN_A_CHUNK, chunk);
	return chunk[slot % SLOTS_IN_A_CHUNK];
}

static json_t *share_json(uint8_t stored)
{
	return stored ? figure_json(sample_share(stored)) : json_null();
}

static json_t *samples_json(struct archive *archive, const struct port_query *query)
{
	STATEMENT(
		frames, archive,
		"SELECT id, since, until FROM frames WHERE until > ? AND since < ? ORDER BY since");
	json_t *samples = json_array();

	FOR_EACH_ROW (archive, frames, query->since, query->until) {
		int64_t frame = sqlite3_column_int64(frames, 0);
		struct port_sample own = sample_in(archive, frame, query->guid, query->port),
				   peer = sample_in(archive, frame, query->peer_guid,
						    query->peer_port);

		json_array_append_new(samples,
				      json_pack("{so so so so so so}", "since",
						time_json(sqlite3_column_int64(frames, 1)), "until",
						time_json(sqlite3_column_int64(frames, 2)), "load",
						share_json(own.load), "peer_load",
						share_json(peer.load), "wait", share_json(own.wait),
						"peak_wait", share_json(own.peak_wait)));
	}
	return samples;
}

static json_t *errors_json(struct archive *archive, const struct port_query *query)
{
	STATEMENT(rows, archive,
		  "SELECT * FROM (SELECT since, until, what, amount FROM incidents"
		  " WHERE level IN (0, 1, 2) AND until >= ?1 AND since <= ?2 AND ((guid = ?3 AND "
		  "port = ?4)"
		  " OR (guid = ?5 AND port = ?6 AND what = ?7)) ORDER BY until DESC LIMIT ?8)"
		  " ORDER BY until");
	json_t *errors = json_array();

	FOR_EACH_ROW (archive, rows, query->since, query->until, query->guid, query->port,
		      query->peer_guid, query->peer_port, INCIDENT_DOWN, MOST_ERRORS) {
		unsigned what = sqlite3_column_int(rows, 2), counter = what & ~INCIDENT_INHERITED;

		json_array_append_new(
			errors, json_pack("{so so ss sI sb}", "since",
					  time_json(sqlite3_column_int64(rows, 0)), "until",
					  time_json(sqlite3_column_int64(rows, 1)), "counter",
					  counter < COUNTERS ? counter_key(counter) : "downs_seen",
					  "amount", (json_int_t)sqlite3_column_int64(rows, 3),
					  "age_unknown", what != counter));
	}
	return errors;
}

json_t *archive_port(struct archive *archive, const struct port_query *query, struct error *error)
{
	if (!archive_open(archive, error))
		return NULL;

	json_auto_t *result = json_pack("{so so}", "samples", samples_json(archive, query),
					"errors", errors_json(archive, query));
	return archive_is_well(archive, error) ? json_incref(result) : NULL;
}
