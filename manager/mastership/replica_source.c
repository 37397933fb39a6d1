#include "manager/mastership/replica_source.h"

#include "manager/mastership/replica_protocol.h"

#define SESSION_LIFETIME (60 * SECONDS) /* after its last request */

struct session {
	uint64_t reader, id;
	uint64_t applied; /* the offset of `stream` */
	byte_vec stream;
	usec_t used_at;
};

struct replica_source {
	struct manager *manager;
	uint64_t digest;
	VEC(struct session) sessions;
};

static struct session *session_of(const struct replica_source *source, uint64_t reader)
{
	VEC_FOREACH (session, &source->sessions)
		if (session->reader == reader)
			return session;
	return NULL;
}

static void end_session(struct replica_source *source, struct session *session)
{
	VEC_FREE(&session->stream);
	VEC_REMOVE(&source->sessions, session - source->sessions.items);
}

static void on_change(void *context, const char *section, const char *key, const char *value)
{
	struct replica_source *source = context;
	usec_t now = clock_now(source->manager->clock);

	if (!records_replicates(source->manager->records, section, key))
		return;
	for (size_t i = source->sessions.count; i-- > 0;) {
		struct session *session = &source->sessions.items[i];

		stream_append(&session->stream, section, key, value);
		if (now - session->used_at > SESSION_LIFETIME ||
		    session->stream.count > STREAM_MAX_BYTES)
			end_session(source, session);
	}
}

static void add_to_newest(void *context, const char *section, const char *key, const char *value)
{
	struct replica_source *source = context;

	if (records_replicates(source->manager->records, section, key))
		stream_append(&source->sessions.items[source->sessions.count - 1].stream, section,
			      key, value);
}

static struct session *begin_session(struct replica_source *source, uint64_t reader, uint64_t id)
{
	struct session *old = session_of(source, reader), session = { .reader = reader, .id = id };

	if (old)
		end_session(source, old);
	VEC_PUSH(&source->sessions, session);
	records_each(source->manager->records, NULL, add_to_newest, source);
	return session_of(source, reader);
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
static bool read_chunk(struct replica_source *source, uint8_t *mad)
{
	uint64_t reader = get_be64(mad + READ_AT_READER), id = get_be64(mad + READ_AT_SESSION);
	uint64_t offset = get_be64(mad + READ_AT_OFFSET), applied = get_be64(mad + READ_AT_APPLIED);
	struct session *session = session_of(source, reader);

	memset(mad + MAD_HEADER_BYTES, 0, MAD_BYTES - MAD_HEADER_BYTES);
	if (!session || session->id != id)
		session = offset ? NULL : begin_session(source, reader, id);
	if (!session)
		return false;

	uint64_t end = session->applied + session->stream.count;
	if (offset < session->applied || offset > end || applied > offset)
		return false;
	session->used_at = clock_now(source->manager->clock);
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

static bool comes_from_standby(const struct replica_source *source,
			       const struct mad_message *request)
{
	const struct election *election = mastership_election(source->manager);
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

	if (header.method != UMAD_METHOD_GET || !comes_from_standby(source, request))
		return;
	memcpy(mad, request->bytes, sizeof(mad));
	if (header.class_version != REPLICATION_VERSION)
		status = UMAD_STATUS_BAD_VERSION;
	else if (!read_chunk(source, mad))
		status = UMAD_STATUS_INVALID_ATTR_VALUE;
	mad_make_response(mad, status);
	mad_send_unanswered(source->manager->engine,
			    &(struct mad_message){ request->address, mad, sizeof(mad) });
}

struct replica_source *replica_source_create(struct manager *manager)
{
	struct replica_source *source = NEW(struct replica_source);

	source->manager = manager;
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
	VEC_FOREACH (session, &source->sessions)
		VEC_FREE(&session->stream);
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

	return session && !session->stream.count;
}
