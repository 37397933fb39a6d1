/* Frames: three bytes for each port, at a slot that it keeps for good. They are stored in chunks,
 * so that one port's history is read without the others'. */
#include "past/internal.h"

#include <math.h>

/* What is older than `after` is merged into periods of `span`. */
static const struct {
	usec_t after, span;
} levels[] = { { 6 * HOUR, HOUR / 6 }, { 72 * HOUR, HOUR } };

enum { MERGES_IN_A_WRITE = 8, MOST_SLOTS = SLOTS_IN_A_CHUNK * CHUNKS_IN_A_FRAME };

struct frame {
	int64_t id;
	usec_t since, until;
};

typedef VEC(struct frame) frame_vec;

void frames_load_slots(struct archive *archive)
{
	STATEMENT(slots, archive, "SELECT slot, guid, port FROM slots ORDER BY slot");

	while (sql_row(archive, slots))
		if (map_number(&archive->slots, port_key(sqlite3_column_int64(slots, 1),
							 sqlite3_column_int(slots, 2))) !=
		    sqlite3_column_int64(slots, 0))
			archive_note_corruption(archive, "the list of ports");
}

static uint8_t stored_share(double share)
{
	return 1 + lrint(100 * share);
}

/* A mean over time, of the samples that tell the figure. */
struct mean {
	float sum, time;
};

static void mean_add(struct mean *mean, double value, double time)
{
	mean->sum += (float)(time * value);
	mean->time += (float)time;
}

/* From the samples that ended after `second` of the survey's clock. */
static struct port_sample sample_since(const struct survey *survey, const struct port *port,
				       int64_t second)
{
	const struct sample *history = survey_port(survey, port)->history;
	struct mean load = { 0 }, wait = { 0 };
	double peak = 0;

	for (int i = 0; i < HISTORY_SAMPLES && history[i].second > MAX(second, 0); i++) {
		int64_t began =
			i + 1 < HISTORY_SAMPLES ? MAX(history[i + 1].second, second) : second;
		double length = MAX(history[i].second - began, 1);

		if (sample_tells_load(&history[i]))
			mean_add(&load, sample_load(port, &history[i]), length);
		if (sample_tells_wait(&history[i]))
			mean_add(&wait, sample_wait(port, &history[i]), length);
		peak = MAX(peak, sample_wait(port, &history[i]));
	}
	return (struct port_sample){ load.time ? stored_share(load.sum / load.time) : 0,
				     wait.time ? stored_share(wait.sum / wait.time) : 0,
				     wait.time ? stored_share(peak) : 0 };
}

static void put_frame(struct archive *archive, int level, struct frame frame,
		      const struct port_sample *samples)
{
	STATEMENT(insert, archive, "INSERT INTO samples VALUES (?, ?)");

	sql_run(archive, "INSERT INTO frames (level, since, until) VALUES (?, ?, ?)",
		NUMBERS(level, frame.since, frame.until));
	frame.id = sqlite3_last_insert_rowid(archive->database);
	for (uint32_t first = 0; first < archive->slots.count; first += SLOTS_IN_A_CHUNK) {
		sql_bind(insert, NUMBERS(frame.id * CHUNKS_IN_A_FRAME + first / SLOTS_IN_A_CHUNK));
		sql_put(archive, insert, samples + first,
			MIN(archive->slots.count - first, SLOTS_IN_A_CHUNK) * sizeof(*samples));
	}
}

void frames_write(struct archive *archive, const struct survey *survey, usec_t since, usec_t until)
{
	const struct fabric *fabric = survey->fabric;
	SCRATCH struct port_sample *samples =
		NEW_ARRAY(struct port_sample, archive->slots.count + fabric->ports.count);
	int64_t second = howmany(since - (survey->wall - survey->now), SECONDS);
	STATEMENT(insert, archive, "INSERT INTO slots VALUES (?, ?, ?)");

	VEC_FOREACH (port, &fabric->ports) {
		uint64_t guid = port_node(fabric, port)->guid;
		uint32_t slot = map_get(&archive->slots, port_key(guid, port->number));

		if (port->peer == NO_INDEX ||
		    (slot == NO_INDEX && archive->slots.count == MOST_SLOTS))
			continue;
		if (slot == NO_INDEX) {
			slot = map_number(&archive->slots, port_key(guid, port->number));
			sql_bind(insert, NUMBERS(slot, guid, port->number));
			sql_row(archive, insert);
		}
		samples[slot] = sample_since(survey, port, second);
	}
	put_frame(archive, 0, (struct frame){ 0, since, until }, samples);
}

void frame_read(struct archive *archive, int64_t frame, uint32_t first, size_t count,
		struct port_sample *samples)
{
	STATEMENT(chunks, archive,
		  "SELECT chunk, data FROM samples WHERE chunk >= ? AND chunk < ?");
	int64_t start = frame * CHUNKS_IN_A_FRAME + first / SLOTS_IN_A_CHUNK;

	memset(samples, 0, count * sizeof(*samples));
	FOR_EACH_ROW (archive, chunks, start, start + howmany(count, SLOTS_IN_A_CHUNK)) {
		size_t at = (sqlite3_column_int64(chunks, 0) - start) * SLOTS_IN_A_CHUNK;
		const void *data = sqlite3_column_blob(chunks, 1);

		if (data)
			memcpy(samples + at, data,
			       MIN((size_t)sqlite3_column_bytes(chunks, 1),
				   (count - at) * sizeof(*samples)));
	}
}

struct sum {
	struct mean load, wait;
	uint8_t peak_wait, partly;
};

static void add_frame(struct sum *sums, const struct port_sample *samples, size_t count, float time)
{
	for (size_t i = 0; i < count; i++) {
		sums[i].partly |= sample_is_whole(samples[i]) ? 0 : PARTLY_READ;
		if (samples[i].load)
			mean_add(&sums[i].load, samples[i].load & ~PARTLY_READ, time);
		if (samples[i].wait)
			mean_add(&sums[i].wait, samples[i].wait, time);
		sums[i].peak_wait = MAX(sums[i].peak_wait, samples[i].peak_wait);
	}
}

static struct port_sample merged(const struct sum *sum)
{
	return (struct port_sample){
		sum->load.time ? lrintf(sum->load.sum / sum->load.time) | sum->partly : 0,
		sum->wait.time ? lrintf(sum->wait.sum / sum->wait.time) : 0, sum->peak_wait
	};
}

static void merge(struct archive *archive, int level, const frame_vec *frames)
{
	size_t count = archive->slots.count;
	SCRATCH struct port_sample *samples = NEW_ARRAY(struct port_sample, count);
	SCRATCH struct sum *sums = NEW_ARRAY(struct sum, count);

	VEC_FOREACH (frame, frames) {
		frame_read(archive, frame->id, 0, count, samples);
		add_frame(sums, samples, count,
			  (float)MAX(frame->until - frame->since, 1) / SECONDS);
		sql_run(archive,
			"DELETE FROM samples WHERE chunk >= ?1 * ?2 AND chunk < (?1 + 1) * ?2",
			NUMBERS(frame->id, CHUNKS_IN_A_FRAME));
		sql_run(archive, "DELETE FROM frames WHERE id = ?", NUMBERS(frame->id));
	}
	for (size_t i = 0; i < count; i++)
		samples[i] = merged(&sums[i]);
	put_frame(
		archive, level + 1,
		(struct frame){ 0, frames->items[0].since, frames->items[frames->count - 1].until },
		samples);
}

/* The oldest that end in one period. A gap between two is kept, since it says that nobody read. */
static bool merge_oldest(struct archive *archive, int level, usec_t before)
{
	STATEMENT(
		old, archive,
		"SELECT id, since, until FROM frames WHERE level = ? AND until < ? ORDER BY until");
	SCRATCH frame_vec frames = { 0 };

	FOR_EACH_ROW (archive, old, level, before) {
		struct frame frame = { sqlite3_column_int64(old, 0), sqlite3_column_int64(old, 1),
				       sqlite3_column_int64(old, 2) };
		const struct frame *last = frames.count ? &frames.items[frames.count - 1] : NULL;

		if (last && (frame.since > last->until + SECONDS ||
			     frame.until / levels[level].span != last->until / levels[level].span))
			break;
		VEC_PUSH(&frames, frame);
	}
	sqlite3_reset(old);
	if (frames.count)
		merge(archive, level, &frames);
	return frames.count;
}

void frames_thin(struct archive *archive, usec_t now)
{
	for (int level = 0; level < (int)ARRAY_LENGTH(levels); level++) {
		usec_t span = levels[level].span,
		       before = (now - levels[level].after) / span * span;

		for (int i = 0; i < MERGES_IN_A_WRITE && merge_oldest(archive, level, before); i++)
			continue;
		sql_run(archive,
			"INSERT INTO incidents SELECT ?1 + 1, min(since), max(until), guid, port, "
			"what,"
			" sum(amount) FROM incidents WHERE level = ?1 AND until < ?2"
			" GROUP BY until / ?3, guid, port, what",
			NUMBERS(level, before, span));
		sql_run(archive, "DELETE FROM incidents WHERE level = ? AND until < ?",
			NUMBERS(level, before));
	}
}
