/* A function's P_Key table and VPortInfo, as one table of the reconciler.
 *
 * SMPs name a function by its index, and a hypervisor may hand that to another GUID at any time. So
 * the GUID is read just before keys go to a running function, and just before one goes Active. */
#include "sm/virtual/internal.h"

#include <limits.h>

static bool is_info_block(const struct function *function, unsigned block)
{
	return block == function_key_blocks(function);
}

static struct pkey_table wanted_keys(const struct function *function)
{
	return function->wiping
		       ? (struct pkey_table){ 0 }
		       : table_of_keys(function->has_wish ? &function->wish : &function->held);
}

static uint16_t key_at(struct pkey_table table, unsigned index)
{
	return index < table.count ? table.keys[index] : 0;
}

static bool lacks_state(const struct function *function)
{
	return function->wants_active &&
	       (!function_is_active(function) ||
		(function_owns_lid(function) &&
		 get_be16(function->info + VPORT_LID) != function->wanted_lid));
}

static bool lacks_keys(const struct function *function)
{
	return table_next_uninstalled(&function->table, 0) < function_key_blocks(function);
}

void function_compare(struct function *function)
{
	struct pkey_table wanted = wanted_keys(function), held = table_of_keys(&function->held);

	for (unsigned block = 0; block < function_key_blocks(function); block++) {
		unsigned at = block * PKEYS_PER_BLOCK,
			 end = MIN(at + PKEYS_PER_BLOCK, MAX(wanted.count, held.count));

		while (at < end && key_at(wanted, at) == key_at(held, at))
			at++;
		if (table_state(&function->table, block) != BLOCK_UNKNOWN)
			table_mark(&function->table, block,
				   at >= end ? BLOCK_INSTALLED : BLOCK_STALE);
	}
	if (function->table.count)
		table_mark(&function->table, function_key_blocks(function),
			   function_is_active(function) ? BLOCK_INSTALLED : BLOCK_STALE);
}

void keys_copy(key_vec *to, struct pkey_table table)
{
	to->count = 0;
	for (unsigned i = 0; i < table.count; i++)
		VEC_PUSH(to, table.keys[i]);
}

void function_wish(struct function *function, struct pkey_table table)
{
	table.count = MIN(table.count, function->partition_cap);
	keys_copy(&function->wish, table);
	function->has_wish = true;
	function->wiping = function->checked = false;
	function_compare(function);
}

void function_wipe(struct function *function)
{
	function->wiping = true;
	function_compare(function);
}

/* 0 leaves the state as it is. */
static uint8_t next_state(const struct function *function)
{
	if (function_is_active(function))
		return 0;
	return function->carrier->needs_armed && vport_state(function->info) == PORT_INIT
		       ? PORT_ARMED
		       : PORT_ACTIVE;
}

static unsigned encode(void *record, unsigned block, struct mad_request *request, uint8_t *data)
{
	const struct function *function = record;
	unsigned first = block * PKEYS_PER_BLOCK,
		 end = MIN(first + PKEYS_PER_BLOCK, function->partition_cap);

	request->modifier = (uint32_t)function->index << VPORT_INDEX_SHIFT;
	if (!is_info_block(function, block)) {
		request->attribute = VENDOR_VPORT_PKEY_TABLE;
		request->modifier |= block;
		for (unsigned at = first; at < MIN(end, wanted_keys(function).count); at++)
			put_be16(data + (at - first) * sizeof(uint16_t),
				 wanted_keys(function).keys[at]);
		return (end - first) * sizeof(uint16_t);
	}
	request->attribute = VENDOR_VPORT_INFO;
	memcpy(data, function->info, SMP_DATA_BYTES);
	data[VPORT_FLAGS] &= ~VPORT_REREGISTER;
	if (request->data)
		vport_set_state(data, next_state(function));
	if (request->data && function_owns_lid(function))
		put_be16(data + VPORT_LID, function->wanted_lid);
	return SMP_DATA_BYTES;
}

/* Counters and capabilities are the function's own. */
static void mask(void *record, unsigned block, uint8_t *data)
{
	if (!is_info_block(record, block))
		return;
	data[VPORT_FLAGS] &= ~VPORT_REREGISTER;
	memset(data + VPORT_GUID_CAP, 0, VPORT_LID - VPORT_GUID_CAP);
	memset(data + VPORT_GUID + sizeof(uint64_t), 0,
	       SMP_DATA_BYTES - VPORT_GUID - sizeof(uint64_t));
}

static void note_late(void *record, UNUSED uint64_t tag)
{
	carrier_is_late(((struct function *)record)->carrier);
}

static void submit(void *record, struct mad_request *request)
{
	if (request->priority != MAD_PRIORITY_BACKGROUND)
		request->late = note_late;
	carrier_submit(((struct function *)record)->carrier, *request);
}

static void doubt(struct function *function)
{
	function->suspect = function->carrier->due = true;
	function->checked = false;
}

/* Function 0 gets no pause, since its host is out of service meanwhile. */
static void count_failure(struct function *function)
{
	struct carrier *carrier = function->carrier;
	bool is_vital = !function->index && !function_is_active(function);

	table_withdraw(&function->table);
	doubt(function);
	function->failures = MIN(function->failures + 1, UINT8_MAX);
	function->retry_at =
		is_vital || function->failures == 1
			? 0
			: clock_now(carrier->sm->clock) + pause_after(function->failures);
	if (function->failures < FAILURES_UNTIL_NAMED)
		return;
	if (is_vital) {
		snprintf(carrier->cause, sizeof(carrier->cause), "vport 0 cannot be made Active");
		carrier_put_back(carrier);
	} else if (!function->trouble) {
		function_blame(function, FUNCTION_REFUSES);
	}
}

/* No source says whether Armed must come first, so a refusal of one way leads to the other. */
static void note_refused_state(struct function *function)
{
	if (vport_state(function->info) == PORT_INIT)
		function->carrier->needs_armed = !function->carrier->needs_armed;
}

static usec_t failed(void *record, unsigned block, const struct mad_result *result)
{
	struct function *function = record;

	function->carrier->late = result->late;
	if (result->outcome == MAD_REFUSED && result->method == UMAD_METHOD_SET &&
	    is_info_block(function, block))
		note_refused_state(function);
	count_failure(function);
	return 0;
}

static void take_info(struct function *function, const struct mad_result *result)
{
	const uint8_t *answer = result->data;
	uint8_t before = vport_state(function->info);

	if (vport_guid(answer) != vport_guid(function->info) || vport_state(answer) < before ||
	    vport_state(answer) > PORT_ACTIVE ||
	    (answer[VPORT_FLAGS] ^ function->info[VPORT_FLAGS]) & VPORT_LID_REQUIRED) {
		count_failure(function);
		return;
	}
	memcpy(function->info, answer, SMP_DATA_BYTES);
	function->checked = true;
	function->carrier->opening &= function->index || !function_is_active(function);
	if (result->method == UMAD_METHOD_SET && vport_state(answer) == before &&
	    lacks_state(function)) {
		note_refused_state(function);
		count_failure(function);
	}
	/* It has lost its GUID to another while the Set was on its way. */
	if (function->index && function->port == NO_INDEX)
		function_wipe(function);
}

static void holds(void *record, unsigned block, const uint8_t *data,
		  const struct mad_result *result)
{
	struct function *function = record;
	size_t length = MIN(function->partition_cap - block * PKEYS_PER_BLOCK, PKEYS_PER_BLOCK) *
			sizeof(uint16_t);

	/* Whether it is written again is for writing_begin to say. */
	table_request(&function->table, block, 0);
	function->carrier->late = result->late;
	if (is_info_block(function, block)) {
		take_info(function, result);
		function_compare(function);
		return;
	}
	function->checked = false;
	function_take_keys(function, block, result->data);
	if (memcmp(result->data, data, length) != 0)
		count_failure(function);
}

static void finished(void *record)
{
	struct function *function = record;

	if (!function->suspect && !lacks_keys(function) && !lacks_state(function)) {
		function->failures = 0;
		if (function->trouble == FUNCTION_REFUSES)
			function_blame(function, FUNCTION_FINE);
	}
	function_show(function, true);
	carrier_rest(function->carrier);
}

/* The keys of whoever has changed it are not to be adopted, so the model keeps ours. */
static void drifted(void *record, unsigned block, const uint8_t *data)
{
	struct function *function = record;

	if (!data)
		return;
	if (!is_info_block(function, block) && function->carrier->sm->master) {
		table_mark(&function->table, block, BLOCK_UNKNOWN);
		discovery_announce(function->carrier->sm, true);
	} else if (!is_info_block(function, block)) {
		function_take_keys(function, block, data);
	}
	virtual_prompt(function->carrier->sm, function->carrier->port, false);
}

const struct table_kind function_kind = {
	.window = 1,
	.total_window = UINT_MAX, /* each carrier sends one SMP at a time */
	.encode = encode,
	.submit = submit,
	.failed = failed,
	.mask = mask,
	.holds = holds,
	.drifted = drifted,
	.finished = finished,
};

static bool has_work(const struct function *function)
{
	if (function->suspect || function->unread & DETAIL_PKEYS || !function->table.count)
		return false;
	return lacks_keys(function) ? function->has_wish || function->wiping
				    : function->has_wish && lacks_state(function);
}

struct function *next_to_write(struct carrier *carrier)
{
	usec_t now = clock_now(carrier->sm->clock);

	if (!carrier->trusted || carrier->closing || !carrier->sm->master)
		return NULL;
	VEC_FOREACH (each, &carrier->functions) {
		if (!has_work(*each))
			continue;
		if ((*each)->retry_at <= now)
			return *each;
		timer_start_within(&carrier->retry, (*each)->retry_at - now);
	}
	return NULL;
}

void writing_begin(struct function *function)
{
	unsigned info_block = function_key_blocks(function);
	bool takes_effect = !lacks_keys(function) || vport_state(function->info) > PORT_INIT;

	if (takes_effect && function->index && !function->wiping && !function->checked) {
		table_request(&function->table, info_block, TASK_READ);
	} else if (!lacks_keys(function)) {
		table_request(&function->table, info_block, TASK_WRITE);
	} else {
		for (unsigned block = 0; block < info_block; block++)
			if (table_state(&function->table, block) != BLOCK_INSTALLED)
				table_request(&function->table, block, TASK_WRITE);
	}
	table_start(&function->table);
}
