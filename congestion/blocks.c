/* A port's congestion control as a kind of table. Each attribute is a block, and they go one at a
 * time, in the order of enum block. */
#include "congestion/target.h"
#include "mad/wire/port_info.h"

enum {
	PROBE_ATTEMPTS = 3,
	KEY_PROTECTED = 0x80,
	KEY_LEASE_SECONDS = 60, /* after which a lost key can be read again */
	MOST_TABLE_BLOCKS = CCT_MAX_ENTRIES / CCT_BLOCK,
};

/* A sender has its table before it reacts, and the key is the last thing to be given up. */
enum block {
	INFO, /* this, the next and LOG are only read */
	CLASS,
	KEY_ON,
	SETTING_OFF, /* zeros take effect only under a full control map, */
	MAP_OFF,     /* which a second Set then clears */
	TABLE,
	SETTING_ON = TABLE + MOST_TABLE_BLOCKS,
	KEY_OFF,
	LOG,
	BLOCKS,
};

/* What a port should hold. The arrays are zero for GOAL_OFF, but for the control map. */
struct wish {
	uint64_t key;
	struct cc_sender sender;
	uint8_t switch_setting[CC_SWITCH_BYTES];
};

static bool is_switch(const struct target *target)
{
	return node_of(target)->type == NODE_SWITCH;
}

static const struct wish *wish_of(const struct target *target)
{
	return intern_bytes(&target->manager->wishes, target->wish);
}

void target_make_wish(struct target *target)
{
	struct cc_manager *manager = target->manager;
	struct wish wish;
	struct error error;
	bool fits = true;

	memset(&wish, 0, sizeof(wish));
	wish.key = target->goal == GOAL_ON ? manager->orders.policy->keys.cc_key.value : 0;
	if (target->goal != GOAL_ON) {
		put_be32(wish.switch_setting + CC_SWITCH_CONTROL, CC_SETS_ALL);
		put_be16(wish.sender.setting + CC_SENDER_LEVELS, UINT16_MAX);
		wish.sender.entries = 1;
	} else if (is_switch(target)) {
		cc_plan_switch(&manager->plan, node_of(target), wish.switch_setting);
	} else {
		fits = cc_plan_sender(&manager->plan, port_of(target), target->status.table_blocks,
				      &wish.sender, &error);
	}
	target->wish = fits ? intern_add(&manager->wishes, &wish, sizeof(wish)) : 0;
}

static unsigned table_end(const struct target *target)
{
	if (is_switch(target))
		return TABLE;
	return TABLE + (target->goal == GOAL_ON
				? howmany(wish_of(target)->sender.entries, CCT_BLOCK)
				: MIN(target->status.table_blocks, MOST_TABLE_BLOCKS));
}

/* 0 for a block that the port's goal has no use for. */
static uint16_t attribute_of(const struct target *target, unsigned block)
{
	if (block == INFO || block == CLASS || block == LOG)
		return block == INFO ? CC_INFO : block == CLASS ? CC_CLASS_PORT_INFO : CC_LOG;
	if (target->goal == GOAL_LOOK || !target->wish)
		return 0;
	if (block >= TABLE && block < SETTING_ON)
		return block < table_end(target) ? CC_TABLE : 0;
	if ((block == KEY_ON || block == SETTING_ON) != (target->goal == GOAL_ON))
		return 0;
	if (block == KEY_ON || block == KEY_OFF)
		return CC_KEY_INFO;
	return is_switch(target) ? CC_SWITCH_SETTING : CC_SENDER_SETTING;
}

static void blank_control_map(const struct target *target, uint8_t *data)
{
	if (is_switch(target))
		put_be32(data + CC_SWITCH_CONTROL, 0);
	else
		put_be16(data + CC_SENDER_LEVELS, 0);
}

static unsigned encode(void *target, unsigned block, struct mad_request *request, uint8_t *data)
{
	const struct wish *wish = wish_of(target);

	request->attribute = attribute_of(target, block);
	if (request->attribute == CC_KEY_INFO && wish->key) {
		put_be64(data + CC_KEY_AT, wish->key);
		data[CC_KEY_PROTECT] = KEY_PROTECTED;
		put_be16(data + CC_KEY_LEASE, KEY_LEASE_SECONDS);
	} else if (request->attribute == CC_TABLE) {
		unsigned first = (block - TABLE) * CCT_BLOCK;

		request->modifier = block - TABLE;
		/* A block carries the last index so far, so that the table is whole after each. */
		put_be16(data + CC_TABLE_LIMIT, MIN(wish->sender.entries, first + CCT_BLOCK) - 1);
		for (unsigned i = 0; i < CCT_BLOCK; i++)
			put_be16(data + CC_TABLE_ENTRIES + 2 * i, wish->sender.table[first + i]);
	} else if (request->attribute == CC_SWITCH_SETTING) {
		memcpy(data, wish->switch_setting, CC_SWITCH_BYTES);
	} else if (request->attribute == CC_SENDER_SETTING) {
		memcpy(data, wish->sender.setting, CC_SENDER_BYTES);
	}
	if (block == MAP_OFF)
		blank_control_map(target, data);
	return request->attribute ? CC_TABLE_BYTES : 0;
}

static void submit(void *record, struct mad_request *request)
{
	const struct target *target = record;

	request->class = CC_CLASS;
	request->class_version = CC_CLASS_VERSION;
	request->key = target->key;
	request->peer = node_of(target)->guid;
	request->lid = target->lid;
	request->response_time = port_info_response_time(port_of(target)->info);
	request->priority = MAD_PRIORITY_BACKGROUND;
	request->attempts = request->attribute == CC_INFO ? PROBE_ATTEMPTS : 0;
	mad_submit(target->manager->reconciler.engine, request);
}

/* Each of these two blanks the fields that the control map of `wanted` leaves to the node. */

static void mask_switch_setting(const uint8_t *wanted, uint8_t *data)
{
	static const uint8_t bounds[] = { CC_SWITCH_VICTIM_MASK,  CC_SWITCH_CREDIT_MASK,
					  CC_SWITCH_THRESHOLD,	  CC_SWITCH_STARVATION_THRESHOLD,
					  CC_SWITCH_MARKING_RATE, CC_TABLE_BYTES };

	memset(data + CC_SWITCH_BYTES, 0, CC_TABLE_BYTES - CC_SWITCH_BYTES);
	for (unsigned bit = 0; bit + 1 < sizeof(bounds); bit++)
		if (!(get_be32(wanted + CC_SWITCH_CONTROL) >> bit & 1))
			memset(data + bounds[bit], 0, bounds[bit + 1] - bounds[bit]);
}

static void mask_sender_setting(const uint8_t *wanted, uint8_t *data)
{
	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++) {
		unsigned kept =
			get_be16(wanted + CC_SENDER_LEVELS) >> sl & 1 ? CC_ENTRY_USED_BYTES : 0;

		memset(data + cc_entry_offset(sl) + kept, 0, CC_ENTRY_BYTES - kept);
	}
}

static void mask(void *record, unsigned block, uint8_t *data)
{
	const struct target *target = record;
	uint16_t attribute = attribute_of(target, block);

	if (attribute == CC_KEY_INFO) {
		data[CC_KEY_PROTECT] &= wish_of(target)->key ? KEY_PROTECTED : 0;
		memset(data + CC_KEY_PROTECT + 1, 0, CC_TABLE_BYTES - CC_KEY_PROTECT - 1);
	} else if (attribute == CC_TABLE) {
		/* Adapters differ in the limit that they show before the last block. */
		put_be32(data, block + 1 == table_end(target) ? get_be16(data) : 0);
	} else if (attribute == CC_SWITCH_SETTING) {
		mask_switch_setting(wish_of(target)->switch_setting, data);
	} else if (attribute == CC_SENDER_SETTING) {
		mask_sender_setting(wish_of(target)->sender.setting, data);
	}
	if (block == SETTING_OFF || block == MAP_OFF)
		blank_control_map(target, data);
}

void target_check(struct target *target)
{
	table_withdraw(&target->table);
	table_resize(&target->table, BLOCKS, BLOCK_UNKNOWN);
	for (unsigned block = 0; block < BLOCKS; block++)
		table_mark(&target->table, block, BLOCK_UNKNOWN);
	target->key = target->manager->orders.policy->keys.cc_key.value;
	target->problem = NULL;
	target->wrote = false;
	table_request(&target->table, INFO, TASK_READ);
	table_start(&target->table);
}

static void request_log(struct target *target)
{
	if (target->reads_log && target->support != CC_GARBLED &&
	    target->status.log_support != CC_REFUSES)
		table_request(&target->table, LOG, TASK_READ);
}

static void give_up(struct target *target, enum cc_support support, const char *problem)
{
	target->support = support;
	target->problem = problem;
	table_withdraw(&target->table);
	if (is_switch(target))
		request_log(target);
}

static usec_t failed(void *record, unsigned block, const struct mad_result *result)
{
	struct target *target = record;
	uint64_t former_key = target->manager->orders.former_key;
	bool refused = mad_is_unsupported(result);

	if (block == LOG)
		target->status.log_support = refused ? CC_REFUSES : CC_SILENT;
	if (block == LOG ||
	    (refused && result->attribute == CC_KEY_INFO && !result->sent && !wish_of(target)->key))
		return NEVER;
	if (block == INFO && result->outcome == MAD_TIMED_OUT && former_key &&
	    target->key != former_key)
		target->key = former_key;
	else if (block <= CLASS)
		give_up(target, refused ? CC_REFUSES : CC_SILENT, NULL);
	else if (result->method == UMAD_METHOD_SET)
		give_up(target, CC_SUPPORTED,
			result->mad ? "it refuses a setting" : "it does not answer a Set");
	else if (!refused)
		give_up(target, CC_SUPPORTED,
			result->mad ? "it refuses to show a setting" : "it has stopped answering");
	else if (result->attribute != CC_KEY_INFO)
		give_up(target, CC_REFUSES, NULL);
	else
		give_up(target, CC_SUPPORTED, "it cannot hold a key");
	return 0;
}

static void request_settings(struct target *target)
{
	unsigned tasks = target->manager->orders.may_write ? TASK_MEND | TASK_CONFIRM : TASK_READ;

	target->support = CC_SUPPORTED;
	target_make_wish(target);
	for (unsigned block = KEY_ON; block < LOG; block++)
		table_request(&target->table, block, block == MAP_OFF ? 0 : tasks);
	request_log(target);
	if (!target->wish)
		give_up(target, CC_SUPPORTED,
			"the literal table is larger than the one that it holds");
}

/* Success alone proves nothing: ibsim answers every Get of this class with zeros, and lets Sets
 * overwrite its P_Key tables. A sender shows that it understands by naming the size of its table.
 * A switch may rightly answer with zeros, so it has to describe its class as well. */
static void take_probe(struct target *target, unsigned block, const uint8_t *data)
{
	if (block == INFO)
		target->status.table_blocks = is_switch(target) ? 0 : data[CC_INFO_TABLE_BLOCKS];
	if (block == INFO ? get_be64(data + CC_INFO_RESERVED) : data[0] != UMAD_BASE_VERSION)
		give_up(target, CC_GARBLED, NULL);
	else if (block == INFO ? target->status.table_blocks : is_switch(target))
		request_settings(target);
	else if (block == INFO)
		table_request(&target->table, CLASS, TASK_READ);
	else
		give_up(target, CC_REFUSES, NULL);
}

/* A port that does not protect its key shows it. One that is not ours is not used. */
static void take_key(struct target *target, uint64_t shown)
{
	const struct cc_orders *orders = &target->manager->orders;

	if (shown == orders->policy->keys.cc_key.value || shown == orders->former_key)
		target->key = shown;
	else
		give_up(target, CC_SUPPORTED, "it holds a key that this manager was not given");
}

static void holds(void *record, unsigned block, const uint8_t *data,
		  const struct mad_result *result)
{
	struct target *target = record;
	const struct cc_listener *listener = &target->manager->listener;
	bool written = result->method == UMAD_METHOD_SET;

	target->wrote |= written;
	if (block == LOG)
		target->status.log_support = CC_SUPPORTED;
	if (block <= CLASS || block == MAP_OFF || block == LOG)
		table_mark(&target->table, block, BLOCK_IGNORED); /* by the audit */
	if (block <= CLASS)
		take_probe(target, block, data);
	else if (block == LOG)
		listener->log_read(listener->context, target->status.guid,
				   result->mad + CC_LOG_OFFSET);
	else if (result->attribute == CC_KEY_INFO && get_be64(data + CC_KEY_AT))
		take_key(target, get_be64(data + CC_KEY_AT));
	else if (written && block == SETTING_OFF)
		table_request(&target->table, MAP_OFF, TASK_WRITE);
	/* Each block carries the table's limit, so all that follow a changed one are written. */
	else if (written && result->attribute == CC_TABLE && block + 1 < table_end(target))
		table_request(&target->table, block + 1, TASK_WRITE | TASK_CONFIRM);
}

/* During a pass, the port's goal may be about to change. */
static void drifted(void *record, UNUSED unsigned block, UNUSED const uint8_t *data)
{
	struct target *target = record;

	if (!table_is_busy(&target->table) && !target->manager->passing)
		target_check(target);
}

const struct table_kind congestion_kind = {
	.window = 1,
	.total_window = 64,
	.longest_pause = NEVER,
	.encode = encode,
	.submit = submit,
	.failed = failed,
	.mask = mask,
	.holds = holds,
	.drifted = drifted,
	.finished = target_record,
};
