/* The reconciler keeps tables in nodes at what is wanted, a block at a time. It alone knows whether
 * each block holds that, sends the Gets and Sets, backs off, and audits. A kind of table says how a
 * block is encoded and addressed, and asks for blocks in the order that is safe for it.
 *
 * - Contents are not copied. A block's state is relative to what its kind encodes for it, so a
 *   kind that changes its mind about a block must request or mark it.
 * - A block is unknown from when a Set leaves until that is acknowledged.
 * - A block has at most one task on its way, and a table's lower blocks go first.
 * - Nobody waits for a table that has backed off, nor for a block that is postponed. */
#pragma once

#include "base/map.h"
#include "mad/engine.h"

#include <sys/queue.h>

enum block_state {
	BLOCK_UNKNOWN,
	BLOCK_STALE,	 /* holds something else than is wanted */
	BLOCK_INSTALLED, /* only these are audited */
	BLOCK_IGNORED,	 /* the node does not take it */
};

/* Carried out in this order. A read that finds what is wanted ends them all. */
enum block_task {
	TASK_READ = 1 << 2,
	TASK_WRITE = 1 << 3,
	/* Reads back. What the node keeps in place of what it acknowledged then counts as right. */
	TASK_CONFIRM = 1 << 4,
	TASK_MEND = TASK_READ | TASK_WRITE,
};

/* In place of a pause: the other blocks go on, and this one is written again after pauses that
 * double up to half a minute. It is postponed until it is installed or ignored. */
#define POSTPONE ((usec_t)-1)

enum { BLOCK_BYTES_MAX = MAD_BYTES - MAD_DATA_OFFSET };

/* One node's table: the first member of its kind's own record. Others only read it. */
struct table {
	struct reconciler *reconciler;
	uint64_t key; /* by which its kind knows it */
	uint8_t *blocks;
	uint32_t index; /* in `tables` */
	uint32_t count, due, first_due, postponed;
	uint16_t serial;	     /* rises when what is on its way is to be disregarded */
	uint8_t in_flight, failures; /* the latter in a row */
	uint8_t resumptions;	     /* of postponed blocks, in a row */
	bool working, queued, auditing;
	bool unawaited; /* set by its kind: it never counts as working */
	struct timer retry, resume;
	struct map unkept; /* by block: a hash of what TASK_CONFIRM found in place of the wanted */
	TAILQ_ENTRY(table) in_queue;
};

/* The callbacks get the record that begins with the table, and may call any function here but
 * table_free. Those from `mask` on may be NULL. */
struct table_kind {
	unsigned window, total_window; /* MADs on their way for one table, and for all */
	usec_t longest_pause;
	/* Fills in attribute, modifier and, at the zeroed `data`, what the block should hold.
	 * Returns its length, or 0 if the node has no such block. */
	unsigned (*encode)(void *record, unsigned block, struct mad_request *request,
			   uint8_t *data);
	/* Addresses the request and submits it. */
	void (*submit)(void *record, struct mad_request *request);
	/* A task has failed. Returns the first pause before it is tried again, which doubles from
	 * then on; or 0 for no pause; or POSTPONE; or NEVER to ignore the block. */
	usec_t (*failed)(void *record, unsigned block, const struct mad_result *result);
	/* Blanks what does not matter when contents are compared. */
	void (*mask)(void *record, unsigned block, uint8_t *data);
	/* A task has shown that the block holds `data`. */
	void (*holds)(void *record, unsigned block, const uint8_t *data,
		      const struct mad_result *result);
	/* The audit found other `data` in an installed block, or with NULL could not read it. */
	void (*drifted)(void *record, unsigned block, const uint8_t *data);
	/* The table's last task has ended. */
	void (*finished)(void *record);
};

/* The tables of one kind. */
struct reconciler {
	/* Set by its owner, before reconciler_init. */
	const struct table_kind *kind;
	struct mad_engine *engine;
	struct clock *clock;
	const usec_t
		*audit_period; /* in which each installed block is read back; NULL or 0: never */
	timer_fn *idle;	       /* may be NULL; called with `context` once no table works */
	void *context;

	VEC(void *) tables; /* the records, in order of creation until one is freed */
	struct map by_key;
	TAILQ_HEAD(, table) queue; /* for the total window */
	size_t blocks, in_flight, working, next_to_audit;
	struct timer went_idle, audit;
	double audit_credit; /* in blocks */
};

void reconciler_init(struct reconciler *reconciler);
/* Calls table_withdraw for every table. */
void reconciler_withdraw(struct reconciler *reconciler);
/* Aborts every table, and ends the audit until one is resized. */
void reconciler_stop(struct reconciler *reconciler);
void reconciler_free(struct reconciler *reconciler);
/* Calls `idle` soon, unless a table works by then. */
void reconciler_check_idle(struct reconciler *reconciler);
/* False from when a table starts to work until `idle` is called. */
bool reconciler_is_idle(const struct reconciler *reconciler);

/* The record with this key, or NULL. */
void *table_find(const struct reconciler *reconciler, uint64_t key);
/* The same, or else a new and zeroed one of `size` bytes, whose table has no blocks yet. */
void *table_get(struct reconciler *reconciler, uint64_t key, size_t size);
/* The first record, given NULL; NULL after the last. */
void *table_after(const struct reconciler *reconciler, const void *record);
void table_free(struct table *table);
/* New blocks get `state`. Those that go must have no task. */
void table_resize(struct table *table, unsigned count, enum block_state state);
enum block_state table_state(const struct table *table, unsigned block);
/* The first block from this one on that is not installed, or the count of blocks. */
unsigned table_next_uninstalled(const struct table *table, unsigned block);
bool table_is_postponed(const struct table *table, unsigned block);
void table_mark(struct table *table, unsigned block, enum block_state state);

/* Gives a block these tasks in place of its present ones. They wait for table_start. */
void table_request(struct table *table, unsigned block, unsigned tasks);
void table_start(struct table *table);
/* As after a failure, for a reason that only the kind can see. */
void table_back_off(struct table *table, usec_t first_pause);
/* Drops every task. What is on its way is still heard. */
void table_withdraw(struct table *table);
/* Also cancels what is on its way, and the pause. */
void table_abort(struct table *table);
/* Also leaves no blocks, and no memory of failures. */
void table_forget(struct table *table);

/* `each` points at every record in turn. None may be freed meanwhile. */
#define FOR_EACH_TABLE(type, each, reconciler)                           \
	for (typeof(type) *(each) = table_after(reconciler, NULL); each; \
	     (each) = table_after(reconciler, each))

static inline bool table_is_busy(const struct table *table)
{
	return table->due || table->in_flight;
}
