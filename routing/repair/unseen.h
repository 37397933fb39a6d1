/* Traffic that the graph does not show, and the worst that it can do.
 *
 * - An exit is a switch port that is Active while its far end is unknown. Packets for any host may
 *   come in there. A packet for a known host that leaves there may come back by any other exit. A
 *   LID that nobody owns and that leaves there is a host's, and ends there (but see passage.h).
 * - A silent switch may send a LID by either port of a write that it did not confirm. If its table
 *   could not be read, it may send it by any port from which it does not come back. */
#pragma once

#include "routing/repair/change.h"

struct unseen {
	const struct change *change;
	const struct graph *graph;
	bool hides_traffic;
	index_vec entrances; /* switches without known hosts that have an exit */
	bool *carries_data;  /* by LID: it is a host's, known or not */
	bool *may_pass;	     /* by LID: it need not end where it leaves */
	bool may_return;     /* and so close a cycle: the packets that leave by an exit */
};

void unseen_init(struct unseen *unseen, const struct change *change, const struct tables *wanted);
void unseen_free(struct unseen *unseen);

/* For a switch whose entry is blank: whether it may forward the LID all the same. */
static inline bool unseen_is_doubtful(const struct unseen *unseen, uint32_t at, unsigned lid)
{
	const struct table_doubt *doubt = change_doubt(unseen->change, at, lid / LFT_BLOCK);

	return doubt && unseen->graph->is_silent[at] &&
	       (doubt->unread ||
		doubt->ports[0][lid % LFT_BLOCK] != doubt->ports[1][lid % LFT_BLOCK]);
}

bool unseen_may_send(const struct unseen *unseen, const struct tables *tables,
		     const struct channel *channel, unsigned lid);
/* Lists the ports by which a doubtful entry may send, and returns how many. `from` is the switch
 * that the packet came from, or NO_INDEX. */
unsigned unseen_ports(const struct unseen *unseen, uint32_t at, unsigned lid, uint32_t from,
		      uint8_t ports[MAX_PORTS]);

/* Whether a packet that takes this entry goes where no table that we know leads it. */
static inline bool unseen_takes(const struct unseen *unseen, uint32_t at, unsigned lid,
				uint8_t port)
{
	return port == NO_ROUTE ? unseen_is_doubtful(unseen, at, lid)
				: graph_exits(unseen->graph, at, port) && unseen->may_pass[lid];
}
