#include "routing/repair/mender.h"

/* A channel's load adds between 0 and about 1 to its price. So a longer path wins only over one
 * that is crowded throughout, and what a switch holds already wins only a near tie. */
static const double hop_price = 3, change_price = 0.001, silent_change_price = 1000;

double mender_price(const struct mender *mender, uint32_t index)
{
	const struct graph *graph = mender->graph;
	const struct channel *channel = &graph->channels[index];
	bool pinned = mender->pinned[channel->from];
	double price = hop_price;

	if (pinned && mender->converges)
		return price;
	if (!pinned && mender->held[channel->from] != channel->port)
		price += graph->is_silent[channel->from] ? silent_change_price : change_price;

	/* One pair is added so that of two idle cables, the faster is cheaper. */
	double use = (mender->survey->loads[index] + 1.0) / graph->mbps[index] / mender->peak_use;
	return price + use * use;
}

bool mender_admit_path(struct mender *mender, struct turn *refused)
{
	struct turns *turns = &mender->survey->turns;

	for (size_t i = 1; mender->checks_turns && i < mender->path.count; i++) {
		*refused = (struct turn){ mender->path.items[i - 1], mender->path.items[i] };
		if (!turns_admit(turns, *refused)) {
			turns_roll_back(turns);
			return false;
		}
	}
	turns_commit(turns);
	return true;
}

void mender_offer(struct mender *mender, struct offer offer)
{
	size_t at = mender->offers.count;

	VEC_PUSH(&mender->offers, offer);
	struct offer *heap = mender->offers.items;
	for (; at && heap[(at - 1) / 2].cost > offer.cost; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = offer;
}

struct offer mender_take_cheapest(struct mender *mender)
{
	size_t count = --mender->offers.count, at = 0;
	struct offer *heap = mender->offers.items, cheapest = heap[0], last = heap[count];

	for (size_t child = 1; child < count; at = child, child = 2 * child + 1) {
		child += child + 1 < count && heap[child + 1].cost < heap[child].cost;
		if (heap[child].cost >= last.cost)
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return cheapest;
}
