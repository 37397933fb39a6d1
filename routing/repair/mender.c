#include "routing/repair/mender.h"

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

/* Ties must not go by what else is on offer, since that depends on how many switches are loaded. */
static bool comes_first(const struct offer *a, const struct offer *b)
{
	return a->cost != b->cost ? a->cost < b->cost : a->channel < b->channel;
}

void mender_offer(struct mender *mender, struct offer offer)
{
	size_t at = mender->offers.count;

	VEC_PUSH(&mender->offers, offer);
	struct offer *heap = mender->offers.items;
	for (; at && comes_first(&offer, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = offer;
}

struct offer mender_take_cheapest(struct mender *mender)
{
	size_t count = --mender->offers.count, at = 0;
	struct offer *heap = mender->offers.items, cheapest = heap[0], last = heap[count];

	for (size_t child = 1; child < count; at = child, child = 2 * child + 1) {
		child += child + 1 < count && comes_first(&heap[child + 1], &heap[child]);
		if (!comes_first(&heap[child], &last))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return cheapest;
}
