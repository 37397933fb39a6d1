/* Weights in proportion to the shares are all that small packets need. A full-size packet is a
 * quarter of the largest weight, though, and overdraws its entry, so for such traffic only the
 * number of packets that each entry lets start counts. This tries rounds of every length that the
 * table can hold, each as it stands and nudged to whole packets, and keeps the first that is close
 * for packets of every size, even if each lane has its own. A short round keeps latency low. */
#include "policy/qos_weights.h"

#include <math.h>

enum {
	WEIGHT_MAX = 255,
	LEAST_MTU_BYTES = 256,
	ROUND_STEP = 4, /* credits */
	NUDGES = 8,	/* in half packets added to a round */
};

/* Points: not worth a longer round. */
#define CLOSE_ENOUGH 0.5
/* The worst mix of packet sizes is rarer than one size for all, so its error counts for less. */
#define MIXED_WEIGHT 0.25
/* More points than any error has. */
#define LAST_RESORT 100.0

/* The weight nearest to `weight` that lets exactly `packets` start, once it is cut into entries. */
static unsigned nudge(unsigned weight, unsigned packets, unsigned credits)
{
	unsigned per_entry = howmany(WEIGHT_MAX, credits);
	unsigned full = (packets - 1) / per_entry * WEIGHT_MAX;
	unsigned before_last = (packets - 1) % per_entry * credits;

	return MIN(MAX(weight, full + before_last + 1),
		   full + MIN(before_last + credits, WEIGHT_MAX));
}

/* Takes the lanes in turn, so that none waits long. False if the table is too small. */
static bool lay_out(const struct weight_request *request, unsigned *owed, struct vlarb_entry *table)
{
	unsigned used = 0;

	memset(table, 0, VLARB_ENTRIES * sizeof(*table));
	for (bool more = true; more;) {
		more = false;
		for (unsigned vl = 0; vl < DATA_VLS; vl++) {
			if (!owed[vl])
				continue;
			if (used == request->entries)
				return false;
			table[used] = (struct vlarb_entry){ vl, MIN(owed[vl], WEIGHT_MAX) };
			owed[vl] -= table[used++].weight;
			more |= owed[vl] != 0;
		}
	}
	return true;
}

/* Halves the heaviest entry until the table is full. False if the weights are too small for that.
 */
static bool fill(const struct weight_request *request, struct vlarb_entry *table)
{
	for (unsigned next = 0; next < request->entries; next++) {
		struct vlarb_entry *heaviest = table;

		if (table[next].weight)
			continue;
		for (unsigned i = 0; i < next; i++)
			if (table[i].weight > heaviest->weight)
				heaviest = &table[i];
		if (heaviest->weight < 2)
			return false;
		table[next] = (struct vlarb_entry){ heaviest->vl, heaviest->weight / 2 };
		heaviest->weight -= table[next].weight;
	}
	return true;
}

static bool make_round(const struct weight_request *request, unsigned length, unsigned nudges,
		       struct vlarb_entry *table)
{
	unsigned credits = packet_credits(request->mtu_bytes), weights[DATA_VLS] = { 0 };
	double packets = (double)length / credits + (nudges - 1.0) / 2;

	for (unsigned vl = 0; vl < DATA_VLS; vl++) {
		double part = request->shares[vl] / 100;

		if (!(request->lanes >> vl & 1))
			continue;
		weights[vl] = MAX(1, lround(part * length));
		if (nudges)
			weights[vl] = nudge(weights[vl], MAX(1, lround(part * packets)), credits);
	}
	return lay_out(request, weights, table) && (!request->fills || fill(request, table));
}

/* The furthest that any lane is from its share, in points, when all packets have one size. */
static double error_with(const struct weight_request *request, const struct vlarb_entry *table,
			 unsigned credits)
{
	unsigned packets[DATA_VLS] = { 0 }, total = 0;
	double worst = 0;

	for (unsigned i = 0; i < VLARB_ENTRIES && table[i].weight; i++) {
		packets[table[i].vl] += howmany(table[i].weight, credits);
		total += howmany(table[i].weight, credits);
	}
	for (unsigned vl = 0; total && vl < DATA_VLS; vl++)
		worst = fmax(worst, fabs(100.0 * packets[vl] / total - request->shares[vl]));
	return worst;
}

/* The same when the lanes' packets differ in size, as IPoIB's and storage's do. A lane fares worst
 * when it overdraws nothing and all others overdraw the most, and best the other way round. */
static double error_when_mixed(const struct weight_request *request,
			       const struct vlarb_entry *table)
{
	unsigned least[DATA_VLS] = { 0 }, most[DATA_VLS] = { 0 }, all_least = 0, all_most = 0;
	double worst = 0;

	for (unsigned i = 0; i < VLARB_ENTRIES && table[i].weight; i++) {
		unsigned weight = table[i].weight, drawn = weight;

		for (unsigned bytes = request->mtu_bytes; bytes >= LEAST_MTU_BYTES; bytes /= 2)
			drawn = MAX(drawn, roundup(weight, packet_credits(bytes)));
		least[table[i].vl] += weight;
		most[table[i].vl] += drawn;
		all_least += weight;
		all_most += drawn;
	}
	for (unsigned vl = 0; all_least && vl < DATA_VLS; vl++) {
		unsigned overdrawn = most[vl] - least[vl];
		double lowest = 100.0 * least[vl] / (all_most - overdrawn);
		double highest = 100.0 * most[vl] / (all_least + overdrawn);

		worst = fmax(worst,
			     fmax(request->shares[vl] - lowest, highest - request->shares[vl]));
	}
	return worst;
}

/* Where a table cannot suit every size of packet, it suits the largest, which carry bulk data.
 * Failing that too, its weights at least stay in proportion. */
static double badness(const struct weight_request *request, const struct vlarb_entry *table)
{
	double small = error_with(request, table, 1);
	double bulk = fmax(error_with(request, table, packet_credits(request->mtu_bytes)),
			   error_with(request, table, packet_credits(request->mtu_bytes / 2)));
	double worst = fmax(small, bulk);

	if (worst > QOS_SHARE_TOLERANCE)
		return 2 * LAST_RESORT + worst +
		       (small > 2 * CLOSE_ENOUGH ? LAST_RESORT * small : 0);
	for (unsigned bytes = request->mtu_bytes / 4; bytes >= LEAST_MTU_BYTES; bytes /= 2)
		worst = fmax(worst, error_with(request, table, packet_credits(bytes)));
	if (worst > QOS_SHARE_TOLERANCE)
		return LAST_RESORT + worst;
	return fmax(worst, MIXED_WEIGHT * error_when_mixed(request, table));
}

void qos_weigh(const struct weight_request *request, struct vlarb_entry table[VLARB_ENTRIES])
{
	struct vlarb_entry candidate[VLARB_ENTRIES];
	double least = INFINITY;

	for (unsigned length = ROUND_STEP;
	     length <= request->entries * WEIGHT_MAX && least > CLOSE_ENOUGH;
	     length += ROUND_STEP) {
		for (unsigned nudges = 0; nudges <= NUDGES; nudges++) {
			if (!make_round(request, length, nudges, candidate))
				continue;

			double error = badness(request, candidate);

			if (error < least) {
				least = error;
				memcpy(table, candidate, sizeof(candidate));
			}
		}
	}
}
