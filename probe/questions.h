/* What the probe asks of a sample, in order. A question is put only to a device that claims to have
 * the attribute, in its NodeInfo, its PortInfo or an earlier answer. None has an answer that holds
 * a key, but for PortInfo, and none is for a log that reading would clear. */
#pragma once

#include "fabric/fabric.h"
#include "mad/wire/virtual.h"
#include "probe/recording/recording.h"

enum {
	PROBED_HIERARCHY_PORTS = 8, /* four cages */
	PROBED_LFT_BLOCKS = 2,
	PROBED_AR_BLOCKS = 8, /* the same LIDs */
	PROBED_GROUP_BLOCKS = 16,
};

struct question_cursor {
	unsigned row, repeat;
};

/* Fills in the name, class, attribute and modifier of the next one, or returns false at the end.
 * `end` is the sample's end port. The cursor starts as zero. */
bool next_question(struct question_cursor *cursor, const struct fabric *fabric,
		   const struct port *end, const struct recorded_kind *kind,
		   struct recorded_answer *question);
