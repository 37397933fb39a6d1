/* What writing and reading forwarding tables share. */
#pragma once

#include "mad/reconciler.h"
#include "sm/tables/forwarding.h"

/* One switch's linear forwarding table. It has no blocks while nothing is known of it. */
struct lft {
	struct table table;
	struct sm *sm;
	uint32_t port;
	uint8_t *row; /* what the states refer to: in the running plan, or else in `installed` */
	table_doubt_vec doubts; /* until the block has been read or written */
	uint8_t failed_readings;

	/* While an apply runs. */
	uint32_t index;	       /* among the plan's switches */
	const uint8_t *former; /* its row in `installed` */
	unsigned former_blocks;
	bool unused; /* no traffic depends on what it holds */
};

struct forwarding {
	struct reconciler reconciler; /* by end port in the live model */
	struct subnet *installed;
	struct reading *reading;

	/* While an apply runs. The maps go by switch and block, and lead into `writes`. */
	struct subnet *wanted;
	const table_write_vec *writes;
	size_t next_write;
	struct map landed;  /* for each ordered block, its last write that did */
	struct map sending; /* the present step's writes, until they land */
	bool revises;	    /* the wanted tables are a revision of the installed ones */
	bool halted;
	usec_t gap_began; /* while working routes are withdrawn; else 0 */
};

struct lft *lft_of(const struct sm *sm, uint32_t end_port);
/* For a switch of a snapshot or a plan. */
struct lft *lft_like(const struct sm *sm, const struct fabric *fabric, uint32_t switch_index);
/* LinearFDBTop, or 0 if that makes no sense. */
unsigned linear_top(const struct switch_node *model);
/* A block's doubt, which is added, as unread, if there is none. */
struct table_doubt *doubt_block(struct lft *lft, unsigned block);
/* Makes a subnet, with the present doubts, what the next plan starts from. Takes it over. */
void set_installed(struct sm *sm, struct subnet *subnet);
void stop_reading(struct sm *sm);
