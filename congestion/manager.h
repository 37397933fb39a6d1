/* The congestion control manager: it brings each end port to its settings, and keeps it there.
 *
 * It works in passes, in the background. A pass checks the senders and then the switches, so that
 * no packet is marked before anyone would react; switching off goes the other way round. A check
 * reads before it writes, writes only what differs, and reads that back. Ports that are in step
 * are passed over until their settings change, they restart, or the audit finds a change. */
#pragma once

#include "base/event.h"
#include "congestion/settings.h"
#include "mad/engine.h"
#include "policy/policy.h"

enum cc_support {
	CC_SUPPORT_UNKNOWN,
	CC_SUPPORTED,
	CC_REFUSES,
	CC_SILENT,
	CC_GARBLED, /* it answers with something that is no congestion attribute */
};

enum cc_state {
	CC_PENDING,
	CC_IN_STEP,
	CC_OUT_OF_STEP, /* seen by a manager that may not write */
	CC_FAILED,
	CC_UNMANAGED, /* the policy does not speak of it */
	CC_SKIPPED,   /* it has no congestion control */
	CC_STATES,
};

struct cc_port_status {
	uint64_t guid;
	uint8_t support, state; /* enum cc_support, enum cc_state */
	uint8_t log_support;	/* likewise: some switches have the log and nothing else */
	uint8_t table_blocks;
	uint32_t mended;     /* how often it was found changed */
	const char *problem; /* static text, if it has failed or does not keep a setting */
};

typedef VEC(struct cc_port_status) cc_status_vec;

enum { CC_LOG_OFFSET = 32, CC_LOG_BYTES = MAD_BYTES - CC_LOG_OFFSET };

struct cc_listener {
	/* Whether a manager has switched the port on. If so, it is switched off when it no longer
	 * takes part; other such ports are left alone. */
	bool (*was_set_up)(void *context, uint64_t guid);
	void (*set_up)(void *context, uint64_t guid, bool on);
	void (*log_read)(void *context, uint64_t guid, const uint8_t *log);
	/* A pass has ended. `purposes` are those that it ran from start to end. */
	void (*passed)(void *context, unsigned purposes);
	void *context;
};

struct cc_orders {
	struct subnet *subnet;
	struct policy *policy;
	bool may_write;
	uint64_t former_key; /* that ports may still hold */
};

enum cc_purpose {
	CC_SURVEY = 1,	/* find each port's support and state, where that is not known */
	CC_RECHECK = 2, /* read every port again */
	CC_READ_LOGS = 4,
};

struct cc_manager *cc_manager_create(struct mad_engine *engine, struct clock *clock,
				     const struct event_sink *events,
				     const struct cc_listener *listener);
void cc_manager_destroy(struct cc_manager *manager);
/* Retains subnet and policy. Sends nothing unless it may write and the policy speaks. */
void cc_manager_update(struct cc_manager *manager, const struct cc_orders *orders);
/* Drops the pass under way, and starts none until the next update or request. */
void cc_manager_halt(struct cc_manager *manager);
/* Asks for a pass with these purposes. There must have been an update. */
void cc_manager_request(struct cc_manager *manager, unsigned purposes);

/* Of the ports in the subnet of the last update. The caller frees the list. */
cc_status_vec cc_manager_status(const struct cc_manager *manager);
void cc_manager_count(const struct cc_manager *manager, unsigned counts[CC_STATES]);
/* What a port was found to hold, or 0. */
unsigned cc_manager_table_blocks(const struct cc_manager *manager, uint64_t guid);
