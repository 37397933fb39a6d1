/* What the files of virtual ports share. */
#pragma once

#include "base/rate_limit.h"
#include "mad/reconciler.h"
#include "mad/wire/virtual.h"
#include "sm/virtual/virtual.h"

/* Far above any adapter's. They bound what a port that lies can cost. */
enum { MOST_VPORTS = 2048, MOST_VPORT_PKEYS = 4096 };

/* In a row, before a failure is named. */
enum { FAILURES_UNTIL_NAMED = 4 };

typedef VEC(uint16_t) key_vec;

/* Why a function is not in the model, or does not get what is planned. */
enum function_trouble {
	FUNCTION_FINE,
	FUNCTION_NO_GUID,
	FUNCTION_GUID_TAKEN, /* by a physical port or node */
	FUNCTION_WAITS,	     /* for another function to let go of the GUID */
	FUNCTION_NO_TABLE,
	FUNCTION_REFUSES,
};

/* What is yet to be read of a function, in this order. */
enum detail { DETAIL_NODE = 1 << 0, DETAIL_PKEYS = 1 << 1, DETAIL_DESCRIPTION = 1 << 2 };

struct function {
	struct table table; /* the blocks of its P_Key table, and then its VPortInfo */
	struct carrier *carrier;
	uint32_t port; /* in the live model, or NO_INDEX */
	uint16_t index;

	/* As read or acknowledged. */
	uint8_t info[SMP_DATA_BYTES];
	uint64_t node_guid;
	uint16_t partition_cap;
	char description[DESCRIPTION_BYTES];
	key_vec held;	 /* true of the blocks that are not unknown */
	uint8_t unread;	 /* enum detail */
	uint8_t trouble; /* enum function_trouble */

	/* What it is being brought to. */
	key_vec wish;
	bool has_wish, wants_active;
	bool wiping; /* the wish is an empty table, and outlasts any plan that does not know it */
	uint16_t wanted_lid;

	bool checked; /* its GUID has been read since the last write */
	bool suspect; /* it is not what was read, so it waits for the next reading */
	uint8_t failures;
	usec_t retry_at;
};

enum carrier_trouble {
	CARRIER_FINE,
	CARRIER_LEFT_ON,
	CARRIER_REVISION,
	CARRIER_UNREADABLE,
	CARRIER_CONTRADICTS,
	CARRIER_PUT_BACK,
};

/* One function that is not Down, within a reading. */
struct sighting {
	uint16_t index;
	uint8_t state; /* by VPortState */
	uint8_t info[SMP_DATA_BYTES];
};

struct carrier {
	struct sm *sm;
	uint32_t port, guard;		  /* the latter faced it when it was last read */
	VEC(struct function *) functions; /* in order of index */

	enum { UNASKED, INCAPABLE, CAPABLE } ability;
	uint8_t info[SMP_DATA_BYTES]; /* VirtualizationInfo */
	bool is_read;		      /* to the end, at least once */
	bool trusted;		      /* the last reading has passed every check */
	bool needs_armed;	      /* its functions go Active only from there */
	bool opening;	  /* we have switched virtualization on, and function 0 is not Active yet */
	bool closing;	  /* it is to be switched off again */
	bool given_up;	  /* until its link restarts, or the settings are given anew */
	key_vec own_keys; /* the physical port's, by the last plan; empty before the first */

	/* What is asked for. */
	bool due, poll_due, reregister;
	usec_t polled_at;

	/* The reading, or the write, that is under way. */
	enum { IDLE, QUEUED, READING, WRITING } activity;
	bool thorough;	  /* the reading is no mere poll */
	bool writes_next; /* so that no flood of traps starves them */
	unsigned cursor;
	VEC(struct sighting) sightings;
	TAILQ_ENTRY(carrier) in_queue;

	bool late, counted, blind, awaited;
	uint8_t failures; /* of readings, in a row */
	struct timer retry;
	usec_t read_again_at;
	uint8_t trouble; /* enum carrier_trouble */
	char cause[96];
};

/* The GUID of a function that was running when its host went out of sight. */
struct claim {
	const struct carrier *carrier;
	uint32_t guard;
	usec_t ends_at;
};

struct virtual_ports {
	void (*turn)(struct sm *sm, uint32_t end_port);
	struct reconciler reconciler; /* of functions, by physical port and index */
	VEC(struct carrier *) carriers;
	struct map carrier_by_port;
	struct map port_by_guid; /* the functions that are in the model */
	VEC(struct claim) claims;
	struct map claim_by_guid;
	struct map silent_models, answering_models; /* by device ID: how often, to GeneralInfo */
	TAILQ_HEAD(, carrier) queue;
	unsigned reading, blind;
	uint32_t next_to_poll;
	bool any_waits;
	struct timer tick, serve, readmit;
	struct rate_limit log_limit;
};

static inline bool virtual_is_enabled(const struct sm *sm)
{
	return sm->settings.virtual_ports == VIRTUAL_PORTS_ON;
}

static inline uint64_t function_key(uint32_t physical, unsigned index)
{
	return (uint64_t)physical << VPORT_INDEX_SHIFT | index;
}

static inline bool function_is_active(const struct function *function)
{
	return vport_state(function->info) == PORT_ACTIVE;
}

static inline bool function_owns_lid(const struct function *function)
{
	return function->index && function->info[VPORT_FLAGS] & VPORT_LID_REQUIRED;
}

static inline unsigned function_key_blocks(const struct function *function)
{
	return howmany(function->partition_cap, PKEYS_PER_BLOCK);
}

static inline struct pkey_table table_of_keys(const key_vec *keys)
{
	return (struct pkey_table){ keys->items, keys->count };
}

/* carriers.c: whose turn it is. */
struct carrier *carrier_find(const struct sm *sm, uint32_t end_port);
/* NULL for a device that cannot have virtual ports. */
struct carrier *carrier_get(struct sm *sm, uint32_t end_port);
void carrier_pump(struct carrier *carrier);
void carrier_submit(struct carrier *carrier, struct mad_request request);
void carrier_is_late(struct carrier *carrier);
/* Ends a reading or a write, and begins the next. */
void carrier_rest(struct carrier *carrier);
usec_t pause_after(unsigned failures);

/* read.c */
void reading_begin(struct carrier *carrier);

/* functions.c: the way into the model, and out of it. */
/* Takes in the sightings of a reading that has passed its checks. */
void functions_follow(struct carrier *carrier);
/* Before those of a host that has gone are dropped. */
void functions_claim_guids(struct carrier *carrier);
void functions_drop_all(struct carrier *carrier);
/* Once it has been read in full. */
void function_admit(struct function *function);
void function_show(struct function *function, bool expected);
void function_take_keys(struct function *function, unsigned block, const uint8_t *data);
/* Takes out the function that has the GUID of a physical port or node. */
void functions_yield(struct sm *sm, uint64_t guid);
timer_fn functions_readmit;

/* write.c */
extern const struct table_kind function_kind;
void keys_copy(key_vec *to, struct pkey_table table);
void function_wish(struct function *function, struct pkey_table table);
void function_wipe(struct function *function);
/* Sets the state of each block whose contents are known. */
void function_compare(struct function *function);
/* The first that has something to write and need not wait, or NULL. */
struct function *next_to_write(struct carrier *carrier);
void writing_begin(struct function *function);

/* troubles.c */
void function_blame(struct function *function, enum function_trouble trouble);
void carrier_blame(struct carrier *carrier, enum carrier_trouble trouble);
/* Switches virtualization off again, and leaves the port alone from then on. */
void carrier_put_back(struct carrier *carrier);
