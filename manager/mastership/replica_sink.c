#include "manager/mastership/replica_sink.h"

#define POLL_PERIOD (250 * MILLISECONDS)
#define SYNC_RETRY_PERIOD (5 * SECONDS)

enum { WINDOW = 16 };

/* Outlives its sink. */
struct sync {
	struct replica_sink *sink; /* NULL once it is of no interest */
	uint64_t applied;
};

static void on_head(void *context, const struct mad_result *result);
static void on_chunk(void *context, const struct mad_result *result);

/* NULL unless it answers: a silent master is sent nothing but the election's polls. */
static const struct peer *reachable_master(const struct replica_sink *sink)
{
	const struct election *election = mastership_election(sink->manager);
	const struct peer *master = peers_find(&election->peers, sink->master);

	return master && election_trusts(election, master) && peer_lid(master) ? master : NULL;
}

static void request(struct replica_sink *sink, const struct peer *master, uint32_t at,
		    mad_done_fn *done)
{
	struct manager_info own = election_own_info(mastership_election(sink->manager));
	uint8_t mad[READ_END];

	put_be64(mad + READ_AT_READER, own.guid);
	put_be64(mad + READ_AT_SESSION, sink->session);
	put_be64(mad + READ_AT_OFFSET, sink->applied + at);
	put_be64(mad + READ_AT_APPLIED, sink->applied);
	put_be64(mad + READ_AT_STORED, sink->stored);
	sink->in_flight++;
	mad_submit(sink->manager->engine, &(struct mad_request){
						  .class = MAD_CLASS_IBFM,
						  .class_version = REPLICATION_VERSION,
						  .method = UMAD_METHOD_GET,
						  .attribute = REPLICATION_READ,
						  .key = own.key,
						  .data = mad + READ_AT_READER,
						  .data_offset = READ_AT_READER,
						  .data_length = READ_END - READ_AT_READER,
						  .peer = master->node_guid,
						  .lid = peer_lid(master),
						  .done = done,
						  .context = sink,
						  .tag = at,
					  });
}

static void end_round(struct replica_sink *sink)
{
	mad_cancel(sink->manager->engine, sink);
	VEC_FREE(&sink->round);
	VEC_FREE(&sink->lost);
	sink->requested = sink->in_flight = 0;
}

static void end_session(struct replica_sink *sink)
{
	end_round(sink);
	if (sink->sync)
		sink->sync->sink = NULL;
	sink->sync = NULL;
}

static void start_over(struct replica_sink *sink)
{
	end_session(sink);
	sink->own_versions = sink->manager->versions.issued;
	sink->session = random_next(&sink->manager->random) ^ clock_wall(sink->manager->clock);
	sink->applied = sink->stored = 0;
	sink->has_snapshot = false;
	timer_start(&sink->wake, POLL_PERIOD);
}

static bool apply_changes(struct replica_sink *sink, struct records *records)
{
	return stream_apply(sink->round.items, sink->round.count, records, false);
}

/* The first round holds all records, so those that it lacks are deleted. */
static bool apply_snapshot(struct replica_sink *sink)
{
	struct records *own = sink->manager->records, *snapshot = records_create();
	bool takes =
		apply_changes(sink, snapshot) && (!(sink->flags & CHUNK_HAS_VERSIONS) ||
						  versions_lacking(snapshot, own) == NOTHING_NEW);

	if (takes)
		records_mirror(own, snapshot, NULL);
	records_destroy(snapshot);
	return takes;
}

static bool apply_round(struct replica_sink *sink)
{
	struct versions *versions = &sink->manager->versions;

	if (versions->issued != sink->own_versions)
		return false;
	versions->paused = true;

	bool applied = sink->has_snapshot ? apply_changes(sink, sink->manager->records)
					  : apply_snapshot(sink);
	versions->paused = false;
	return applied;
}

static void ask_soon(struct replica_sink *sink)
{
	sink->woken = true;
	if (!sink->in_flight && sink->has_snapshot)
		timer_start(&sink->wake, 0);
}

static void synced(void *context, bool durable)
{
	SCRATCH struct sync *sync = context;
	struct replica_sink *sink = sync->sink;

	if (!sink)
		return;
	sink->sync = NULL;
	if (durable) {
		sink->stored = sync->applied;
		ask_soon(sink);
	} else {
		sink->next_sync_at = clock_now(sink->manager->clock) + SYNC_RETRY_PERIOD;
	}
}

static void finish_round(struct replica_sink *sink)
{
	size_t length = sink->round.count;

	if (!apply_round(sink)) {
		start_over(sink);
		return;
	}
	if (!sink->current_at)
		log_info("the master's state is copied, and is kept current");
	sink->current_at = clock_now(sink->manager->clock);
	sink->has_snapshot = true;
	sink->applied += length;
	end_round(sink);
	/* The next request acknowledges this round, which a handover may be waiting for. */
	timer_start(&sink->wake, sink->woken ? 0 : length ? POLL_PERIOD / 10 : POLL_PERIOD);
	if (sink->flags & CHUNK_IS_AWAITED && sink->stored < sink->applied && !sink->sync &&
	    sink->current_at >= sink->next_sync_at) {
		sink->sync = xmemdup(&(struct sync){ sink, sink->applied }, sizeof(struct sync));
		records_sync(sink->manager->records, synced, sink->sync);
	}
}

static void advance(void *context)
{
	struct replica_sink *sink = context;
	const struct peer *master = reachable_master(sink);

	if (!master) {
		timer_start(&sink->wake, POLL_PERIOD);
		return;
	}
	if (!sink->requested) {
		sink->woken = false;
		request(sink, master, 0, on_head);
		return;
	}
	while (sink->in_flight < WINDOW && sink->lost.count)
		request(sink, master, sink->lost.items[--sink->lost.count], on_chunk);
	for (; sink->in_flight < WINDOW && sink->requested < sink->round.count;
	     sink->requested += CHUNK_BYTES)
		request(sink, master, sink->requested, on_chunk);
	if (!sink->in_flight)
		finish_round(sink);
}

static bool is_chunk(const struct replica_sink *sink, const struct mad_result *result)
{
	return result->outcome == MAD_ANSWERED &&
	       get_be64(result->mad + CHUNK_AT_OFFSET) == sink->applied + result->tag;
}

static void on_chunk(void *context, const struct mad_result *result)
{
	struct replica_sink *sink = context;

	sink->in_flight--;
	if (!result->mad) {
		VEC_PUSH(&sink->lost, result->tag);
		timer_start_within(&sink->wake, POLL_PERIOD);
	} else if (!is_chunk(sink, result)) {
		start_over(sink);
	} else {
		if (sink->round.count)
			memcpy(sink->round.items + result->tag, result->mad + CHUNK_AT_DATA,
			       MIN(sink->round.count - result->tag, CHUNK_BYTES));
		timer_stop(&sink->wake);
		advance(sink);
	}
}

/* The first chunk of a round tells where the stream ends now. */
static void on_head(void *context, const struct mad_result *result)
{
	struct replica_sink *sink = context;

	if (!result->mad) {
		sink->in_flight--;
		timer_start(&sink->wake, POLL_PERIOD);
		return;
	}

	uint64_t length = get_be64(result->mad + CHUNK_AT_STREAM_END) - sink->applied;
	if (!is_chunk(sink, result) || length > STREAM_MAX_BYTES) {
		start_over(sink);
		return;
	}
	sink->flags = mad_header_read(result->mad).modifier;
	sink->master_digest = get_be64(result->mad + CHUNK_AT_CONFIGURATION);
	VEC_RESERVE(&sink->round, length + 1);
	sink->round.count = length;
	sink->requested = CHUNK_BYTES;
	on_chunk(sink, result);
}

static void on_wake(void *sink, UNUSED const struct mad_message *request)
{
	ask_soon(sink);
}

struct replica_sink *replica_sink_create(struct manager *manager, uint64_t master)
{
	struct replica_sink *sink = NEW(struct replica_sink);

	sink->manager = manager;
	sink->master = master;
	timer_init(&sink->wake, manager->clock, advance, sink);
	mad_engine_handle(manager->engine, MAD_CLASS_IBFM, REPLICATION_WAKE, on_wake, sink);
	start_over(sink);
	timer_start(&sink->wake, 0);
	return sink;
}

void replica_sink_destroy(struct replica_sink *sink)
{
	if (!sink)
		return;
	end_session(sink);
	mad_engine_handle(sink->manager->engine, MAD_CLASS_IBFM, REPLICATION_WAKE, NULL, NULL);
	timer_stop(&sink->wake);
	free(sink);
}
