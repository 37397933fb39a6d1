/* What the operator asked for. A policy is a value: it is built whole, never changes afterwards,
 * and is shared between threads by counting references. Everything in it lives in its arena. */
#pragma once

#include "base/arena.h"
#include "base/clock.h"
#include "fabric/subnet.h"
#include "mad/wire/mad.h"

struct sweep_policy {
	usec_t period;	     /* of the light sweep */
	usec_t backoff_max;  /* the longest wait before a sick node is tried again */
	usec_t audit_period; /* in which every forwarding table is read back once; 0 for never */
	usec_t timeout;	     /* for each attempt at an SMP */
	unsigned attempts;
	unsigned window, window_per_node;
};

struct policy {
	atomic_uint references;
	struct arena arena;

	struct subnet_settings subnet;
	unsigned lmc;
	struct sweep_policy sweep;
};

/* The policy of a daemon without a configuration file. The caller holds the one reference. */
struct policy *policy_create(void);
struct policy *policy_retain(struct policy *policy);
void policy_release(struct policy *policy);
