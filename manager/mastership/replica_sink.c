#include "manager/mastership/replica_sink.h"

#define POLL_PERIOD (250 * MILLISECONDS)

enum { WINDOW = 16 };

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

static void start_over(struct replica_sink *sink)
{
	end_round(sink);
	sink->session = random_next(&sink->manager->random) ^ clock_wall(sink->manager->clock);
	sink->applied = 0;
	sink->has_snapshot = false;
	timer_start(&sink->wake, POLL_PERIOD);
}

/* The first round holds all records, so those that it lacks are deleted. */
static bool apply_round(struct replica_sink *sink)
{
	struct records *own = sink->manager->records;
	struct records *target = sink->has_snapshot ? own : records_create();
	bool sound = stream_apply(sink->round.items, sink->round.count, target);

	if (target != own) {
		if (sound)
			records_mirror(own, target, NULL);
		records_destroy(target);
	}
	return sound;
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
	timer_start(&sink->wake, length ? POLL_PERIOD / 10 : POLL_PERIOD);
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
	sink->master_digest = get_be64(result->mad + CHUNK_AT_CONFIGURATION);
	VEC_RESERVE(&sink->round, length + 1);
	sink->round.count = length;
	sink->requested = CHUNK_BYTES;
	on_chunk(sink, result);
}

struct replica_sink *replica_sink_create(struct manager *manager, uint64_t master)
{
	struct replica_sink *sink = NEW(struct replica_sink);

	sink->manager = manager;
	sink->master = master;
	timer_init(&sink->wake, manager->clock, advance, sink);
	start_over(sink);
	timer_start(&sink->wake, 0);
	return sink;
}

void replica_sink_destroy(struct replica_sink *sink)
{
	if (!sink)
		return;
	end_round(sink);
	timer_stop(&sink->wake);
	free(sink);
}
