#include "manager/mastership/news.h"

#include "manager/mastership/replica_protocol.h"

#define TIMEOUT (300 * MILLISECONDS)
/* In the modifier, whose other bits are the offset. An ordinary Get has 0. */
#define ASKS_FOR_NEWS 0x80000000U

enum {
	/* In a request. */
	AT_KEY = 8, /* as in SMInfo */
	AT_SINCE = 24,
	AT_DIGEST = 32, /* of the reader's writers: nothing is sent to one that has the same */

	/* In an answer. */
	AT_LENGTH = 0,
	AT_HASH = 4, /* of the whole stream, which may change between two Gets */
	AT_DATA = 8,
	DATA_BYTES = SMP_DATA_BYTES - AT_DATA,
};

bool news_answer(struct news_offer *offer, struct manager *manager, uint32_t modifier,
		 uint8_t *data)
{
	uint64_t since = get_be64(data + AT_SINCE);
	size_t offset = modifier & ~ASKS_FOR_NEWS;

	if (!(modifier & ASKS_FOR_NEWS) ||
	    get_be64(data + AT_KEY) != mastership_election(manager)->settings.sm_key)
		return false;
	if (!offset || since != offer->since) {
		VEC_FREE(&offer->stream);
		if (get_be64(data + AT_DIGEST) != versions_digest(manager->records))
			versions_since(manager->records, since, stream_append, &offer->stream);
		offer->since = since;
		offer->hash = hash_bytes(offer->stream.items, offer->stream.count);
	}
	memset(data, 0, SMP_DATA_BYTES);
	put_be32(data + AT_LENGTH, offer->stream.count);
	put_be32(data + AT_HASH, offer->hash);
	if (offset < offer->stream.count)
		memcpy(data + AT_DATA, offer->stream.items + offset,
		       MIN(offer->stream.count - offset, DATA_BYTES));
	return true;
}

static mad_done_fn on_answer;

static void finish(struct news_reader *reader, struct records *news)
{
	VEC_FREE(&reader->stream);
	reader->done(reader, news);
}

static void ask(struct news_reader *reader)
{
	const struct election *election = mastership_election(reader->manager);
	const struct peer *peer = peers_find(&election->peers, reader->guid);
	uint8_t data[SMP_DATA_BYTES] = { 0 };

	if (!peer || !election_trusts(election, peer)) {
		finish(reader, NULL);
		return;
	}
	put_be64(data + AT_KEY, election->settings.sm_key);
	put_be64(data + AT_SINCE, reader->since);
	put_be64(data + AT_DIGEST, reader->digest);
	sm_submit(reader->manager->sm, peer->node_guid, peer->port,
		  (struct mad_request){ .method = UMAD_METHOD_GET,
					.attribute = UMAD_SM_ATTR_SM_INFO,
					.modifier = ASKS_FOR_NEWS | reader->stream.count,
					.data = data,
					.data_length = sizeof(data),
					.priority = MAD_PRIORITY_URGENT,
					.timeout = TIMEOUT,
					.attempts = 3,
					.done = on_answer,
					.context = reader });
}

/* The other may have changed between two readings, so each is judged by its own writers. */
static void take_stream(struct news_reader *reader)
{
	struct records *news = records_create();
	bool sound = stream_apply(reader->stream.items, reader->stream.count, news, false);
	uint64_t lacking = versions_lacking(reader->manager->records, news);

	if (sound && lacking >= reader->since) {
		finish(reader, news);
		return;
	}
	records_destroy(news);
	reader->since = lacking;
	reader->stream.count = 0;
	if (sound)
		ask(reader);
	else
		finish(reader, NULL);
}

static void on_answer(void *context, const struct mad_result *result)
{
	struct news_reader *reader = context;
	byte_vec *stream = &reader->stream;

	if (result->outcome != MAD_ANSWERED) {
		finish(reader, NULL);
		return;
	}
	/* Release 0.1.0 answers as to any Get, and has no versions to tell of. */
	if (manager_info_read(result->data, true).is_ibfm) {
		finish(reader, records_create());
		return;
	}

	size_t length = get_be32(result->data + AT_LENGTH);
	if (!stream->count)
		reader->hash = get_be32(result->data + AT_HASH);
	if (reader->hash != get_be32(result->data + AT_HASH) || length < stream->count ||
	    length > STREAM_MAX_BYTES) {
		finish(reader, NULL);
		return;
	}
	for (size_t at = AT_DATA; at < SMP_DATA_BYTES && stream->count < length; at++)
		VEC_PUSH(stream, result->data[at]);
	if (stream->count < length)
		ask(reader);
	else
		take_stream(reader);
}

void news_read(struct news_reader *reader)
{
	reader->since = NOTHING_NEW;
	reader->digest = versions_digest(reader->manager->records);
	ask(reader);
}

void news_cancel(struct news_reader *reader)
{
	mad_cancel(reader->manager->engine, reader);
	VEC_FREE(&reader->stream);
}
