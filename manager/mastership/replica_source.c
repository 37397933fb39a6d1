#include "manager/mastership/replica_source.h"

#include "manager/mastership/replica_protocol.h"

#define SESSION_LIFETIME (60 * SECONDS) /* after its last request */
#define STALE_AFTER (2 * SECONDS)

/* A change that a standby has to store. */
struct debt {
	uint64_t number, end; /* the latter is an offset in the stream */
	usec_t since;
};

struct session {
	uint64_t reader, id;
	bool streams;	  /* it has begun to read, and has not fallen too far behind */
	uint64_t applied; /* the offset of `stream` */
	byte_vec stream;
	struct mad_address address;
	usec_t used_at;
	VEC(struct debt) debts; /* oldest first */
	bool stale, woken;
};

struct replica_source {
	struct manager *manager;
	void (*began)(void *context, uint64_t reader);
	void *context;
	uint64_t digest;
	VEC(struct session) sessions;
	struct timer review;
};

static struct session *session_of(const struct replica_source *source, uint64_t reader)
{
	VEC_FOREACH (session, &source->sessions)
		if (session->reader == reader)
			return session;
	return NULL;
}

static struct session *get_session(struct replica_source *source, uint64_t reader)
{
	if (!session_of(source, reader))
		VEC_PUSH(&source->sessions, (struct session){ reader });
	return session_of(source, reader);
}

static uint64_t end_of(const struct session *session)
{
	return session->streams ? session->applied + session->stream.count : UINT64_MAX;
}

static void on_change(void *context, const char *section, const char *key, const char *value)
{
	struct replica_source *source = context;

	if (!records_replicates(source->manager->records, section, key))
		return;
	VEC_FOREACH (session, &source->sessions) {
		session->streams &=
			clock_now(source->manager->clock) - session->used_at <= SESSION_LIFETIME &&
			session->stream.count <= STREAM_MAX_BYTES;
		if (session->streams)
			stream_append(&session->stream, section, key, value);
		else
			VEC_FREE(&session->stream);
	}
}

struct snapshot {
	const struct records *records;
	byte_vec *stream;
};

static void add_to_snapshot(void *context, const char *section, const char *key, const char *value)
{
	const struct snapshot *snapshot = context;

	if (records_replicates(snapshot->records, section, key))
		stream_append(snapshot->stream, section, key, value);
}

static void begin_stream(struct replica_source *source, struct session *session, uint64_t id)
{
	struct records *records = source->manager->records;

	session->id = id;
	session->streams = true;
	session->applied = session->stream.count = 0;
	records_each(records, NULL, add_to_snapshot,
		     &(struct snapshot){ records, &session->stream });
	VEC_FOREACH (debt, &session->debts)
		debt->end = end_of(session);
	source->began(source->context, session->reader);
}

static const struct peer *peer_in_contact(const struct replica_source *source, uint64_t reader)
{
	const struct election *election = mastership_election(source->manager);
	const struct peer *peer = peers_find(&election->peers, reader);

	return peer && election_trusts(election, peer) ? peer : NULL;
}

static void wake(const struct replica_source *source, struct session *session)
{
	uint8_t mad[MAD_BYTES] = { 0 };

	mad_header_write(mad,
			 &(struct mad_header){ MAD_CLASS_IBFM, REPLICATION_VERSION, UMAD_METHOD_GET,
					       .attribute = REPLICATION_WAKE });
	mad_send_unanswered(source->manager->engine,
			    &(struct mad_message){ session->address, mad, sizeof(mad) });
	session->woken = true;
}

static void review(void *context)
{
	struct replica_source *source = context;
	struct manager *manager = source->manager;
	uint64_t replicated = manager_progress(manager)->stored;

	VEC_FOREACH (session, &source->sessions) {
		const struct peer *peer = peer_in_contact(source, session->reader);

		if (!session->debts.count || session->stale)
			continue;

		usec_t left =
			session->debts.items[0].since + STALE_AFTER - clock_now(manager->clock);
		session->stale = !peer || left <= 0;
		if (peer && session->stale)
			event_emit(&manager->events,
				   (struct event){ LOG_LEVEL_WARNING, "standby-stale",
						   peer->node_guid, peer->port },
				   "the standby at %s is stale: changes do not wait for it until "
				   "it has caught up",
				   peer_label(peer).text);
		if (session->stale)
			continue;
		replicated = MIN(replicated, session->debts.items[0].number - 1);
		timer_start_within(&source->review, left);
		if (session->streams && !session->woken)
			wake(source, session);
	}
	manager_note_replicated(manager, replicated);
}

void replica_source_offer(struct replica_source *source)
{
	struct manager *manager = source->manager;

	VEC_FOREACH (each, &mastership_election(manager)->peers.all) {
		if (!peer_in_contact(source, (*each)->info.guid))
			continue;

		struct session *session = get_session(source, (*each)->info.guid);
		/* A stale one has caught up once it has stored a recent change. */
		if (session->stale && session->debts.count &&
		    clock_now(manager->clock) - session->debts.items[0].since < STALE_AFTER / 2)
			continue;
		if (session->stale)
			session->debts.count = 0;
		VEC_PUSH(&session->debts,
			 (struct debt){ manager_progress(manager)->stored, end_of(session),
					clock_now(manager->clock) });
	}
	timer_start(&source->review, 0);
}

static void note_stored(struct replica_source *source, struct session *session, uint64_t stored)
{
	size_t paid = 0;

	while (paid < session->debts.count && session->debts.items[paid].end <= stored)
		paid++;
	if (!paid)
		return;
	session->debts.count -= paid;
	memmove(session->debts.items, session->debts.items + paid,
		session->debts.count * sizeof(struct debt));
	session->stale &= session->debts.count > 0;
	timer_start(&source->review, 0);
}

static void forget_applied(struct replica_source *source, struct session *session, uint64_t applied)
{
	size_t done = applied - session->applied;

	session->stream.count -= done;
	if (session->stream.count) {
		memmove(session->stream.items, session->stream.items + done, session->stream.count);
	} else {
		VEC_FREE(&session->stream);
		election_review_soon(mastership_election(source->manager));
	}
	session->applied = applied;
}

/* Turns the request in `mad` into the chunk that it asks for. False if there is no such thing. */
static bool read_chunk(struct replica_source *source, struct session *session, uint8_t *mad)
{
	uint64_t id = get_be64(mad + READ_AT_SESSION), offset = get_be64(mad + READ_AT_OFFSET);
	uint64_t applied = get_be64(mad + READ_AT_APPLIED), stored = get_be64(mad + READ_AT_STORED);

	memset(mad + MAD_HEADER_BYTES, 0, MAD_BYTES - MAD_HEADER_BYTES);
	if ((!session->streams || session->id != id) && !offset)
		begin_stream(source, session, id);

	uint64_t end = end_of(session);
	if (!session->streams || session->id != id || offset < session->applied || offset > end ||
	    applied > offset || stored > applied)
		return false;
	session->used_at = clock_now(source->manager->clock);
	session->woken = false;
	note_stored(source, session, stored);

	struct mad_header header = mad_header_read(mad);
	header.modifier = CHUNK_HAS_VERSIONS | (session->debts.count ? CHUNK_IS_AWAITED : 0);
	mad_header_write(mad, &header);
	put_be64(mad + CHUNK_AT_OFFSET, offset);
	put_be64(mad + CHUNK_AT_STREAM_END, end);
	put_be64(mad + CHUNK_AT_CONFIGURATION, source->digest);
	if (offset < end)
		memcpy(mad + CHUNK_AT_DATA, session->stream.items + (offset - session->applied),
		       MIN(end - offset, CHUNK_BYTES));
	if (applied > session->applied)
		forget_applied(source, session, applied);
	return true;
}

bool replica_comes_from_standby(const struct manager *manager, const struct mad_message *request)
{
	const struct election *election = mastership_election(manager);
	const struct peer *peer =
		peers_find(&election->peers, get_be64(request->bytes + READ_AT_READER));

	return peer && election_trusts(election, peer) && peer_lid(peer) == request->address.lid &&
	       get_be64(request->bytes + MAD_KEY_OFFSET) == election->settings.sm_key;
}

static void on_request(void *context, const struct mad_message *request)
{
	struct replica_source *source = context;
	struct mad_header header = mad_header_read(request->bytes);
	uint16_t status = 0;
	uint8_t mad[MAD_BYTES];

	if (header.method != UMAD_METHOD_GET ||
	    !replica_comes_from_standby(source->manager, request))
		return;

	struct session *session = get_session(source, get_be64(request->bytes + READ_AT_READER));
	session->address = request->address;
	memcpy(mad, request->bytes, sizeof(mad));
	if (header.class_version != REPLICATION_VERSION)
		status = UMAD_STATUS_BAD_VERSION;
	else if (!read_chunk(source, session, mad))
		status = UMAD_STATUS_INVALID_ATTR_VALUE;
	mad_make_response(mad, status);
	mad_send_unanswered(source->manager->engine,
			    &(struct mad_message){ request->address, mad, sizeof(mad) });
}

struct replica_source *replica_source_create(struct manager *manager,
					     void (*began)(void *context, uint64_t reader),
					     void *context)
{
	struct replica_source *source = NEW(struct replica_source);

	*source = (struct replica_source){ manager, began, context };
	timer_init(&source->review, manager->clock, review, source);
	records_watch(manager->records, on_change, source);
	mad_engine_handle(manager->engine, MAD_CLASS_IBFM, REPLICATION_READ, on_request, source);
	return source;
}

void replica_source_destroy(struct replica_source *source)
{
	if (!source)
		return;
	mad_engine_handle(source->manager->engine, MAD_CLASS_IBFM, REPLICATION_READ, NULL, NULL);
	records_unwatch(source->manager->records, source);
	timer_stop(&source->review);
	VEC_FOREACH (session, &source->sessions) {
		VEC_FREE(&session->stream);
		VEC_FREE(&session->debts);
	}
	VEC_FREE(&source->sessions);
	free(source);
}

void replica_source_set_digest(struct replica_source *source, uint64_t configuration)
{
	source->digest = configuration;
}

bool replica_source_caught_up(const struct replica_source *source, uint64_t reader)
{
	const struct session *session = session_of(source, reader);

	return session && session->streams && !session->stream.count;
}

bool replica_source_is_stale(const struct replica_source *source, uint64_t reader)
{
	const struct session *session = session_of(source, reader);

	return session && session->stale;
}
