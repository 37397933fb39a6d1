/* Memory for the next copy of the live model, made ready a little at a time.
 *
 * A copy must be taken in one turn of the loop, or it would mix two moments. Among 40,000 hosts it
 * is 40 MB, and the kernel takes several times longer to hand out that much than we to fill it. */
#include "sm/state.h"

enum { PORTS_IN_A_TURN = 16384 };

void spare_prepare(void *context)
{
	struct sm *sm = context;
	struct fabric *spare = sm->spare;
	size_t wanted = sm->live->ports.count;
	size_t ready = MIN(spare->ports.count + PORTS_IN_A_TURN, wanted);

	VEC_RESERVE(&spare->ports, wanted);
	while (spare->ports.count < ready)
		spare->ports.items[spare->ports.count++].peer = NO_INDEX;
	if (ready < wanted)
		timer_start(&sm->spare_timer, 0);
}

struct fabric *spare_take(struct sm *sm)
{
	struct fabric *taken = sm->spare;

	sm->spare = fabric_create();
	taken->ports.count = 0;
	timer_start(&sm->spare_timer, 0);
	return taken;
}
