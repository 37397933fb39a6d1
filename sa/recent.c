#include "sa/recent.h"

enum { RECENT_CHANGES = 16384 };

#define REMEMBERED_FOR (30 * SECONDS)

struct recent_change {
	uint64_t fingerprint;
	usec_t when;
	uint8_t record[SERVICE_RECORD_BYTES]; /* the largest kind */
};

/* Covers the transaction ID, too. */
static uint64_t fingerprint_of(const struct query *query)
{
	return hash_bytes(query->request, SA_HEADER_BYTES + query->type->layout->bytes) ^
	       hash_mix(query->requester->guid);
}

void recent_reply(struct query *query, const void *record)
{
	struct recent_changes *recent = &query->sa->recent;
	struct recent_change change = { fingerprint_of(query), sa_now(query->sa) };
	uint32_t place = recent->next;

	memcpy(change.record, record, query->type->layout->bytes);
	if (place == recent->ring.count)
		VEC_PUSH(&recent->ring, change);
	else if (map_get(&recent->by_fingerprint, recent->ring.items[place].fingerprint) == place)
		map_remove(&recent->by_fingerprint, recent->ring.items[place].fingerprint);
	recent->ring.items[place] = change;
	map_put(&recent->by_fingerprint, change.fingerprint, place);
	recent->next = (place + 1) % RECENT_CHANGES;
	query_add(query, record);
}

const void *recent_find(const struct query *query)
{
	const struct recent_changes *recent = &query->sa->recent;
	uint32_t place = map_get(&recent->by_fingerprint, fingerprint_of(query));

	if (place == NO_INDEX ||
	    sa_now(query->sa) - recent->ring.items[place].when > REMEMBERED_FOR)
		return NULL;
	return recent->ring.items[place].record;
}

bool recent_repeat(struct query *query)
{
	const void *record = recent_find(query);

	return record && query_add(query, record);
}
