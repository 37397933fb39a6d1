/* Sorts a fabric's nodes into kinds, and records what one sample of each answers. It sends only
 * Gets, one at a time to a sample and to few samples at once, so that the times are the devices'
 * own and not those of a queue. */
#pragma once

#include "fabric/hardware.h"
#include "probe/recording/recording.h"
#include "sm/sm.h"

/* All of it outlives the probe. */
struct probe_input {
	struct sm *sm;
	struct mad_engine *engine;
	struct clock *clock;
	const struct fabric *fabric;	 /* a snapshot */
	const struct hardware *hardware; /* by its nodes */
	uint64_t cc_key;
	void (*done)(void *context); /* never within probe_start */
	void *context;
};

struct probe *probe_start(const struct probe_input *input);
/* Destroys a probe that is done. Returns what it has recorded, and how many nodes are of no kind in
 * that, since they are silent or there are too many. */
recording probe_finish(struct probe *probe, size_t *left_out);
