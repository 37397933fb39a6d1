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
	bool unread;  /* it was to be adopted, and did not answer */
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
	bool halted, doubt_logged;
};

struct lft *lft_of(const struct sm *sm, uint32_t end_port);
/* For a switch of a snapshot or a plan. */
struct lft *lft_like(const struct sm *sm, const struct fabric *fabric, uint32_t switch_index);
/* LinearFDBTop, or 0 if that makes no sense. */
unsigned linear_top(const struct switch_node *model);
void stop_reading(struct sm *sm);
