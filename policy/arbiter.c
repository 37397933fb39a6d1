#include "policy/arbiter.h"

enum {
	HIGH_LIMIT_CREDITS = 4096 / CREDIT_BYTES,
	SAMPLED_PACKETS = 100000, /* so many rounds that a part of one hardly shows */
};

static struct arbiter_level level_of(const struct vlarb_entry *entries)
{
	struct arbiter_level level = { .entries = entries, .left = entries[0].weight };

	for (unsigned i = 0; i < VLARB_ENTRIES; i++) {
		if (entries[i].weight) {
			level.count = i + 1;
			level.lanes |= 1 << entries[i].vl;
		}
	}
	return level;
}

void arbiter_init(struct arbiter *arbiter, const struct qos_table *table)
{
	*arbiter = (struct arbiter){
		.high = level_of(table->high),
		.low = level_of(table->low),
		.high_limit = table->high_limit,
		.high_left = table->high_limit * HIGH_LIMIT_CREDITS,
	};
}

/* One of the level's lanes must be ready. */
static int take_turn(struct arbiter_level *level, unsigned ready, const uint8_t *credits)
{
	while (level->left <= 0 || !(ready >> level->entries[level->current].vl & 1)) {
		if (++level->current == level->count)
			level->current = 0;
		level->left = level->entries[level->current].weight;
	}

	int vl = level->entries[level->current].vl;

	level->left -= credits[vl];
	return vl;
}

int arbiter_grant(struct arbiter *arbiter, unsigned ready, const uint8_t *credits)
{
	bool high_ready = ready & arbiter->high.lanes, low_ready = ready & arbiter->low.lanes;

	if (low_ready && (!high_ready || arbiter->high_left < 0)) {
		arbiter->high_left = arbiter->high_limit * HIGH_LIMIT_CREDITS;
		return take_turn(&arbiter->low, ready, credits);
	}
	if (!high_ready)
		return -1;

	int vl = take_turn(&arbiter->high, ready, credits);

	if (arbiter->high_limit != HIGH_LIMIT_NONE && arbiter->high_left >= 0)
		arbiter->high_left -= credits[vl];
	return vl;
}

void arbiter_shares(const struct qos_table *table, unsigned busy, unsigned packet_credits,
		    double shares[DATA_VLS])
{
	struct arbiter arbiter;
	uint8_t credits[DATA_VLS];
	unsigned sent[DATA_VLS] = { 0 };

	memset(credits, (int)packet_credits, sizeof(credits));
	arbiter_init(&arbiter, table);
	for (unsigned i = 0; i < SAMPLED_PACKETS; i++) {
		int vl = arbiter_grant(&arbiter, busy, credits);

		if (vl < 0)
			break;
		sent[vl]++;
	}
	for (unsigned vl = 0; vl < DATA_VLS; vl++)
		shares[vl] = 100.0 * sent[vl] / SAMPLED_PACKETS;
}
