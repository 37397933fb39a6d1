/* Inside the congestion control manager: what it knows of each end port. */
#pragma once

#include "congestion/manager.h"
#include "mad/reconciler.h"

enum cc_goal { GOAL_LOOK, GOAL_ON, GOAL_OFF };

struct target {
	struct table table;
	struct cc_manager *manager;
	struct cc_port_status status;
	uint32_t port; /* in the current subnet, or NO_INDEX */
	uint32_t epoch;
	uint16_t lid;
	enum cc_goal goal;
	uint32_t wish; /* in `wishes`; 0 if the policy's table is too large for the port */
	uint64_t key;  /* that goes into each MAD */

	/* Of the check that is under way. */
	enum cc_support support;
	const char *problem;
	bool reads_log, wrote;
};

struct cc_manager {
	struct reconciler reconciler; /* of targets, by port GUID */
	const struct event_sink *events;
	struct cc_listener listener;

	struct cc_orders orders;
	struct cc_plan plan;
	struct intern_pool wishes; /* most ports share one */
	usec_t audit_period;	   /* 0 unless it may write and the policy speaks */

	struct timer turn, summary;
	bool passing, pass_is_due, second_half;
	unsigned purposes, purposes_due; /* enum cc_purpose */
	uint32_t cursor;
	unsigned written; /* ports, since the last summary */
	unsigned reported[CC_STATES];
};

static inline const struct port *port_of(const struct target *target)
{
	return fabric_port(target->manager->plan.fabric, target->port);
}

static inline const struct node *node_of(const struct target *target)
{
	return port_node(target->manager->plan.fabric, port_of(target));
}

extern const struct table_kind congestion_kind;

/* Brings `wish` up to date with the goal, the policy and the size of the port's table. */
void target_make_wish(struct target *target);
/* Asks the port what it supports, then reads its settings and writes those that differ. */
void target_check(struct target *target);
/* The kind's `finished`: turns the outcome of a check into the port's status. */
void target_record(void *target);
