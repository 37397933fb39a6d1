#include "mad/reconciler.h"

/* A block's byte holds its state, its tasks, and three flags. */
enum {
	STATE = 3,
	TASKS = TASK_MEND | TASK_CONFIRM,
	IN_FLIGHT = 1 << 5,
	AUDITED = 1 << 6, /* and not touched since, so that the audit's answer counts */
	POSTPONED = 1 << 7,
};

enum { TAG_TASK = 32, TAG_SERIAL = 40 }; /* shifts; the block is below them */

/* A small fabric is audited sooner than its period asks, as long as that stays cheap. */
#define AUDIT_TICK (1 * SECONDS)
#define AUDIT_LEAST_PERIOD (60 * SECONDS)
enum { AUDIT_BLOCKS_PER_TICK = 8, MOST_DOUBLINGS = 7 };

#define FIRST_POSTPONEMENT (1 * SECONDS)
#define LONGEST_POSTPONEMENT (30 * SECONDS)

enum block_state table_state(const struct table *table, unsigned block)
{
	return table->blocks[block] & STATE;
}

unsigned table_next_uninstalled(const struct table *table, unsigned block)
{
	const uint64_t each_byte = UINT64_MAX / UINT8_MAX;

	for (uint64_t eight; block + sizeof(eight) <= table->count; block += sizeof(eight)) {
		memcpy(&eight, table->blocks + block, sizeof(eight));
		if ((eight & STATE * each_byte) != BLOCK_INSTALLED * each_byte)
			break;
	}
	while (block < table->count && table_state(table, block) == BLOCK_INSTALLED)
		block++;
	return block;
}

bool table_is_postponed(const struct table *table, unsigned block)
{
	return table->blocks[block] & POSTPONED;
}

static void set_postponed(struct table *table, unsigned block, bool postponed)
{
	table->postponed += postponed - table_is_postponed(table, block);
	table->blocks[block] = (table->blocks[block] & ~POSTPONED) | (postponed ? POSTPONED : 0);
	if (!table->postponed)
		table->resumptions = 0;
	else if (!timer_running(&table->resume))
		timer_start(&table->resume,
			    MIN(FIRST_POSTPONEMENT << table->resumptions, LONGEST_POSTPONEMENT));
}

void table_mark(struct table *table, unsigned block, enum block_state state)
{
	if (state >= BLOCK_INSTALLED && table_is_postponed(table, block))
		set_postponed(table, block, false);
	table->blocks[block] = (table->blocks[block] & ~(STATE | AUDITED)) | state;
}

void table_request(struct table *table, unsigned block, unsigned tasks)
{
	if (tasks & TASK_WRITE && table_state(table, block) == BLOCK_INSTALLED)
		table_mark(table, block, BLOCK_STALE);
	table->first_due = table->due ? MIN(table->first_due, block) : block;
	table->due += !!tasks - !!(table->blocks[block] & TASKS);
	table->blocks[block] = (table->blocks[block] & ~TASKS) | tasks;
}

/* Without a task, for the audit. Returns false if there is no such block. */
static bool submit(struct table *table, unsigned block, unsigned task, mad_done_fn *done)
{
	uint8_t data[BLOCK_BYTES_MAX] = { 0 };
	struct mad_request request = {
		.method = task == TASK_WRITE ? UMAD_METHOD_SET : UMAD_METHOD_GET,
		.data = task == TASK_WRITE ? data : NULL,
		.priority = task ? MAD_PRIORITY_NORMAL : MAD_PRIORITY_BACKGROUND,
		.done = done,
		.context = table,
		.tag = (uint64_t)table->serial << TAG_SERIAL | (uint64_t)task << TAG_TASK | block,
	};
	unsigned length = table->reconciler->kind->encode(table, block, &request, data);

	request.data_length = request.data ? MAX(length, SMP_DATA_BYTES) : 0;
	if (length)
		table->reconciler->kind->submit(table, &request);
	return length;
}

/* Whether `held` is what is wanted now, or what the node is known to make of that. */
static bool is_right(struct table *table, unsigned block, const uint8_t *held, bool tolerate)
{
	const struct table_kind *kind = table->reconciler->kind;
	uint8_t wanted[BLOCK_BYTES_MAX] = { 0 }, found[BLOCK_BYTES_MAX];
	unsigned length = kind->encode(table, block, &(struct mad_request){ 0 }, wanted);

	memcpy(found, held, length);
	if (kind->mask) {
		kind->mask(table, block, wanted);
		kind->mask(table, block, found);
	}
	if (!memcmp(wanted, found, length)) {
		map_remove(&table->unkept, block);
		return true;
	}
	if (!tolerate && !table->unkept.count)
		return false;

	uint32_t hash = (hash_bytes(found, length) ^ hash_bytes(wanted, length) << 1) % NO_INDEX;
	if (tolerate)
		map_put(&table->unkept, block, hash);
	return hash == map_get(&table->unkept, block);
}

/* Even a Set is judged by its contents, since what is wanted may have changed under it. */
static void take_answer(struct table *table, unsigned block, unsigned task,
			const struct mad_result *result)
{
	const uint8_t *data = task == TASK_WRITE ? result->sent : result->data;
	unsigned tasks = table->blocks[block] & TASKS;
	bool right = is_right(table, block, data, task == TASK_CONFIRM && tasks == TASK_CONFIRM);

	table_mark(table, block, right ? BLOCK_INSTALLED : BLOCK_STALE);
	if (right)
		tasks &= task == TASK_WRITE ? TASK_CONFIRM : 0;
	table_request(table, block, tasks & ~TASK_READ);
	if (table->reconciler->kind->holds)
		table->reconciler->kind->holds(table, block, data, result);
}

static void take_failure(struct table *table, unsigned block, const struct mad_result *result)
{
	usec_t pause = table->reconciler->kind->failed(table, block, result);

	if (pause == NEVER) {
		table_mark(table, block, BLOCK_IGNORED);
		table_request(table, block, 0);
	} else if (pause == POSTPONE) {
		table_request(table, block, 0);
		set_postponed(table, block, true);
	} else if (pause) {
		table_back_off(table, pause);
	}
}

static void serve_queue(struct reconciler *reconciler)
{
	for (struct table *table; reconciler->in_flight < reconciler->kind->total_window &&
				  (table = TAILQ_FIRST(&reconciler->queue));) {
		TAILQ_REMOVE(&reconciler->queue, table, in_queue);
		table->queued = false;
		table_start(table);
	}
}

static void task_done(void *context, const struct mad_result *result)
{
	struct table *table = context;
	unsigned block = (uint32_t)result->tag, serial = result->tag >> TAG_SERIAL;

	if (serial != table->serial)
		return;
	table->blocks[block] &= ~IN_FLIGHT;
	table->first_due = MIN(table->first_due, block);
	table->in_flight--;
	table->reconciler->in_flight--;
	if (result->outcome == MAD_ANSWERED)
		take_answer(table, block, result->tag >> TAG_TASK & TASKS, result);
	else
		take_failure(table, block, result);
	table_start(table);
	if (serial == table->serial && !table_is_busy(table)) {
		timer_stop(&table->retry);
		if (table->reconciler->kind->finished)
			table->reconciler->kind->finished(table);
		if (!timer_running(&table->retry))
			table->failures = 0;
	}
	serve_queue(table->reconciler);
}

static void start_task(struct table *table, unsigned block)
{
	unsigned tasks = table->blocks[block] & TASKS, task = tasks & -tasks;

	if (!submit(table, block, task, task_done)) {
		table_request(table, block, 0);
		return;
	}
	if (task == TASK_WRITE)
		table_mark(table, block, BLOCK_UNKNOWN);
	table->blocks[block] |= IN_FLIGHT;
	table->in_flight++;
	table->reconciler->in_flight++;
}

static void count_as_working(struct table *table)
{
	bool working = table_is_busy(table) && !table->failures && !table->unawaited;

	table->reconciler->working += working - table->working;
	if (table->working && !table->reconciler->working)
		reconciler_check_idle(table->reconciler);
	table->working = working;
}

void table_start(struct table *table)
{
	struct reconciler *reconciler = table->reconciler;

	while (table->due && table->first_due < table->count && !table->queued &&
	       table->in_flight < reconciler->kind->window && !timer_running(&table->retry)) {
		uint8_t byte = table->blocks[table->first_due];

		if (!(byte & TASKS) || byte & IN_FLIGHT) {
			table->first_due++;
		} else if (reconciler->in_flight < reconciler->kind->total_window) {
			start_task(table, table->first_due);
		} else {
			table->queued = true;
			TAILQ_INSERT_TAIL(&reconciler->queue, table, in_queue);
		}
	}
	count_as_working(table);
}

void table_back_off(struct table *table, usec_t first_pause)
{
	timer_start(&table->retry,
		    MIN(first_pause << table->failures, table->reconciler->kind->longest_pause));
	table->failures = MIN(table->failures + 1, MOST_DOUBLINGS);
	count_as_working(table);
}

void table_withdraw(struct table *table)
{
	for (unsigned block = 0; table->due; block++)
		table_request(table, block, 0);
	count_as_working(table);
}

void table_abort(struct table *table)
{
	struct reconciler *reconciler = table->reconciler;

	if (table->in_flight || table->auditing)
		mad_cancel(reconciler->engine, table);
	if (table->queued)
		TAILQ_REMOVE(&reconciler->queue, table, in_queue);
	for (unsigned block = 0; (table->in_flight || table->postponed) && block < table->count;
	     block++)
		table->blocks[block] &= ~(IN_FLIGHT | POSTPONED);
	reconciler->in_flight -= table->in_flight;
	table->in_flight = table->postponed = table->resumptions = 0;
	table->queued = table->auditing = false;
	table->serial++;
	timer_stop(&table->retry);
	timer_stop(&table->resume);
	table_withdraw(table);
	serve_queue(reconciler);
}

void table_resize(struct table *table, unsigned count, enum block_state state)
{
	if (count > table->count) {
		uint8_t *blocks = memset(xmalloc(count), state, count);

		if (table->count)
			memcpy(blocks, table->blocks, table->count);
		free(table->blocks);
		table->blocks = blocks;
	}
	table->reconciler->blocks += (size_t)count - table->count;
	table->count = count;
	if (count && table->reconciler->audit_period)
		timer_start_within(&table->reconciler->audit, AUDIT_TICK);
}

void table_forget(struct table *table)
{
	table_abort(table);
	table_resize(table, 0, BLOCK_UNKNOWN);
	table->failures = 0;
	map_free(&table->unkept);
}

static void retry(void *table)
{
	table_start(table);
}

/* A node that refuses to take a block may as well refuse to show it, so this does not ask. */
static void resume(void *context)
{
	struct table *table = context;

	table->resumptions = MIN(table->resumptions + !!table->postponed, MOST_DOUBLINGS);
	for (unsigned block = 0; block < table->count; block++)
		if (table_is_postponed(table, block)) {
			table_request(table, block, TASK_WRITE);
			set_postponed(table, block, true);
		}
	table_start(table);
}

void *table_find(const struct reconciler *reconciler, uint64_t key)
{
	uint32_t index = map_get(&reconciler->by_key, key);

	return index == NO_INDEX ? NULL : reconciler->tables.items[index];
}

void *table_get(struct reconciler *reconciler, uint64_t key, size_t size)
{
	uint32_t index = map_number(&reconciler->by_key, key);

	if (index == reconciler->tables.count) {
		struct table *table = xcalloc(1, size);

		*table = (struct table){ reconciler, key, .index = index };
		timer_init(&table->retry, reconciler->clock, retry, table);
		timer_init(&table->resume, reconciler->clock, resume, table);
		VEC_PUSH(&reconciler->tables, table);
	}
	return reconciler->tables.items[index];
}

void *table_after(const struct reconciler *reconciler, const void *record)
{
	size_t next = record ? ((const struct table *)record)->index + 1 : 0;

	return next < reconciler->tables.count ? reconciler->tables.items[next] : NULL;
}

void table_free(struct table *table)
{
	struct reconciler *reconciler = table->reconciler;
	struct table *last = reconciler->tables.items[reconciler->tables.count - 1];

	table_forget(table);
	VEC_REMOVE(&reconciler->tables, table->index);
	map_put(&reconciler->by_key, last->key, last->index = table->index);
	map_remove(&reconciler->by_key, table->key);
	free(table->blocks);
	free(table);
}

static mad_done_fn audit_done;

/* Each table goes at its own pace, so a slow node holds up the audit of no other. */
static void audit_from(struct table *table, unsigned block)
{
	for (; !table->auditing && block < table->count; block++)
		if ((table->blocks[block] & ~AUDITED) == BLOCK_INSTALLED) {
			table->blocks[block] |= AUDITED;
			table->auditing = submit(table, block, 0, audit_done);
		}
}

static void audit_done(void *context, const struct mad_result *result)
{
	struct table *table = context;
	unsigned block = (uint32_t)result->tag;
	const uint8_t *data = result->outcome == MAD_ANSWERED ? result->data : NULL;

	if (result->tag >> TAG_SERIAL != table->serial)
		return;
	table->auditing = false;
	if (block < table->count && table->blocks[block] == (BLOCK_INSTALLED | AUDITED) &&
	    (!data || !is_right(table, block, data, false)))
		table->reconciler->kind->drifted(table, block, data);
	if (result->mad)
		audit_from(table, block + 1);
}

static void audit(void *context)
{
	struct reconciler *reconciler = context;
	usec_t cheap = (usec_t)reconciler->blocks / AUDIT_BLOCKS_PER_TICK * AUDIT_TICK;
	usec_t period = MIN(*reconciler->audit_period, MAX(AUDIT_LEAST_PERIOD, cheap));

	timer_start(&reconciler->audit, AUDIT_TICK);
	if (!period || !reconciler->blocks)
		return;
	reconciler->audit_credit +=
		(double)reconciler->blocks * AUDIT_TICK / MAX(period, AUDIT_TICK);
	for (size_t turn = 0; turn < reconciler->tables.count;
	     turn++, reconciler->next_to_audit++) {
		struct table *table =
			reconciler->tables
				.items[reconciler->next_to_audit %= reconciler->tables.count];

		if (table->count > reconciler->audit_credit)
			return;
		reconciler->audit_credit -= table->count;
		audit_from(table, 0);
	}
}

static void went_idle(void *context)
{
	struct reconciler *reconciler = context;

	if (!reconciler->working && reconciler->idle)
		reconciler->idle(reconciler->context);
}

void reconciler_check_idle(struct reconciler *reconciler)
{
	timer_start(&reconciler->went_idle, 0);
}

bool reconciler_is_idle(const struct reconciler *reconciler)
{
	return !reconciler->working && !timer_running(&reconciler->went_idle);
}

void reconciler_init(struct reconciler *reconciler)
{
	TAILQ_INIT(&reconciler->queue);
	timer_init(&reconciler->went_idle, reconciler->clock, went_idle, reconciler);
	timer_init(&reconciler->audit, reconciler->clock, audit, reconciler);
}

void reconciler_withdraw(struct reconciler *reconciler)
{
	VEC_FOREACH (table, &reconciler->tables)
		table_withdraw(*table);
}

void reconciler_stop(struct reconciler *reconciler)
{
	/* Aborting one makes room for others, which must then have nothing to send. */
	reconciler_withdraw(reconciler);
	VEC_FOREACH (table, &reconciler->tables)
		table_abort(*table);
	timer_stop(&reconciler->audit);
	timer_stop(&reconciler->went_idle);
}

void reconciler_free(struct reconciler *reconciler)
{
	reconciler_stop(reconciler);
	for (size_t i = reconciler->tables.count; i--;)
		table_free(reconciler->tables.items[i]);
	VEC_FREE(&reconciler->tables);
	map_free(&reconciler->by_key);
}
