/* One visit to one end port: a conversation of Gets and Sets, one at a time. */
#pragma once

#include "congestion/manager.h"

enum cc_goal { GOAL_LOOK, GOAL_ON, GOAL_OFF };
enum cc_part { PART_KEY, PART_TABLE, PART_SETTING, PART_COUNT };

/* What a port should hold. The arrays are zero for GOAL_OFF, but for the control map. */
struct cc_wish {
	uint64_t key;
	struct cc_sender sender;
	uint8_t switch_setting[CC_SWITCH_BYTES];
};

struct cc_visit {
	/* Set by the owner. */
	struct mad_engine *engine;
	uint64_t node_guid;
	uint16_t lid;
	bool is_switch, may_write, reads_log;
	enum cc_goal goal;
	uint64_t keys[2]; /* that the port may hold */
	/* By part: a hash of what the port was found to hold in place of what it had acknowledged.
	 * That counts as being in step. The visit updates it. */
	uint64_t tolerated[PART_COUNT];
	/* Fills in `wish`, once the size of the table is known. False if that is too small. */
	bool (*make_wish)(struct cc_visit *visit);
	void (*done)(struct cc_visit *visit);

	/* The outcome. */
	enum cc_support support;
	uint8_t table_blocks;
	const char *problem; /* NULL unless it failed */
	bool differed, wrote, has_log;
	uint8_t log[CC_LOG_BYTES];
	struct cc_wish wish;

	/* Where the conversation stands. */
	uint64_t key; /* that goes into each MAD */
	const enum cc_part *part;
	bool confirming;
	unsigned block, first_difference;
	uint64_t held; /* a hash of the part's blocks so far */
};

/* `done` is called later, unless the visit is given to mad_cancel. */
void cc_visit_start(struct cc_visit *visit);
