/* Inside the congestion control manager: what it knows of each end port. */
#pragma once

#include "congestion/visit.h"

enum { VISITS = 64 }; /* at a time */

/* First waits, which double. Silence may only have been a route that was changing. */
#define RETRY_FAILED (2 * SECONDS)
#define RETRY_SILENT (60 * SECONDS)

struct target {
	struct cc_port_status status;
	uint32_t port; /* in the current subnet, or NO_INDEX */
	uint32_t epoch;
	uint64_t wish; /* a hash of what the last visit was for */
	uint64_t tolerated[PART_COUNT];
	usec_t retry_at;
	uint8_t failures;
};

struct slot {
	struct cc_visit visit;
	struct cc_manager *manager;
	uint32_t target; /* NO_INDEX while it is free */
};

struct cc_manager {
	struct mad_engine *engine;
	struct clock *clock;
	const struct event_sink *events;
	struct cc_listener listener;

	struct cc_orders orders;
	struct cc_plan plan;
	VEC(struct target) targets;
	struct map target_by_guid;

	struct timer turn, audit, retry;
	bool passing, pass_is_due;
	unsigned errands, errands_due; /* enum cc_errand, and AUDIT */
	bool second_half;
	uint32_t cursor;
	struct slot slots[VISITS];
	unsigned visiting, written;
	unsigned reported[CC_STATES];
};

/* Like CC_RECHECK, but leaves ports without support, and failing ones, to their own times. */
enum { AUDIT = 1 << 8 };

static inline const struct port *port_of(const struct cc_manager *manager,
					 const struct target *target)
{
	return fabric_port(manager->plan.fabric, target->port);
}

static inline const struct node *node_of(const struct cc_manager *manager,
					 const struct target *target)
{
	return port_node(manager->plan.fabric, port_of(manager, target));
}

enum cc_goal target_goal(const struct cc_manager *manager, const struct target *target);
/* False if the port's table is too small for the policy's. */
bool target_wish(const struct cc_manager *manager, const struct target *target, enum cc_goal goal,
		 unsigned table_blocks, struct cc_wish *wish);
/* In the present pass. Also brings the port's state up to date with its goal. */
bool target_needs_visit(struct cc_manager *manager, struct target *target, enum cc_goal goal);
void target_record(struct cc_manager *manager, struct target *target, const struct cc_visit *visit);
/* Forgets what the port was found to hold. */
void target_start_afresh(struct target *target);
