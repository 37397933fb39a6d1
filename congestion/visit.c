#include "congestion/visit.h"

#include "base/map.h"

enum {
	PROBE_ATTEMPTS = 3,
	KEY_PROTECTED = 0x80,
	KEY_LEASE_SECONDS = 60, /* after which a lost key can be read again */
	LARGEST_ATTRIBUTE = CC_TABLE_BYTES,
};

/* A sender has its table before it reacts, and the key is the last thing to be given up. */
static const enum cc_part switching_on[] = { PART_KEY, PART_TABLE, PART_SETTING, PART_COUNT };
static const enum cc_part switching_off[] = { PART_SETTING, PART_TABLE, PART_KEY, PART_COUNT };

static void start_part(struct cc_visit *visit);
static void part_read(void *context, const struct mad_result *result);
static void part_written(void *context, const struct mad_result *result);

/* A Get, unless there is `data`. */
static void ask(struct cc_visit *visit, uint16_t attribute, const uint8_t *data, mad_done_fn *done)
{
	mad_submit(visit->engine, &(struct mad_request){
					  .class = CC_CLASS,
					  .class_version = CC_CLASS_VERSION,
					  .method = data ? UMAD_METHOD_SET : UMAD_METHOD_GET,
					  .attribute = attribute,
					  .modifier = attribute == CC_TABLE ? visit->block : 0,
					  .key = visit->key,
					  .data = data,
					  .data_length = data ? LARGEST_ATTRIBUTE : 0,
					  .peer = visit->node_guid,
					  .lid = visit->lid,
					  .priority = MAD_PRIORITY_BACKGROUND,
					  .attempts = attribute == CC_INFO ? PROBE_ATTEMPTS : 0,
					  .done = done,
					  .context = visit,
				  });
}

static void give_up(struct cc_visit *visit, const char *problem)
{
	visit->problem = problem;
	visit->done(visit);
}

static void log_read(void *context, const struct mad_result *result)
{
	struct cc_visit *visit = context;

	visit->has_log = result->outcome == MAD_ANSWERED;
	if (visit->has_log)
		memcpy(visit->log, result->mad + CC_LOG_OFFSET, CC_LOG_BYTES);
	visit->done(visit);
}

static void finish(struct cc_visit *visit)
{
	if (visit->reads_log)
		ask(visit, CC_LOG, NULL, log_read);
	else
		visit->done(visit);
}

static uint16_t part_attribute(const struct cc_visit *visit)
{
	if (*visit->part == PART_SETTING)
		return visit->is_switch ? CC_SWITCH_SETTING : CC_SENDER_SETTING;
	return *visit->part == PART_KEY ? CC_KEY_INFO : CC_TABLE;
}

static unsigned part_blocks(const struct cc_visit *visit)
{
	if (*visit->part != PART_TABLE)
		return 1;
	if (visit->is_switch)
		return 0;
	if (visit->goal == GOAL_OFF)
		return MIN(visit->table_blocks, CCT_MAX_ENTRIES / CCT_BLOCK);
	return howmany(visit->wish.sender.entries, CCT_BLOCK);
}

static void encode(const struct cc_visit *visit, uint8_t data[LARGEST_ATTRIBUTE])
{
	const struct cc_wish *wish = &visit->wish;

	memset(data, 0, LARGEST_ATTRIBUTE);
	switch (part_attribute(visit)) {
	case CC_KEY_INFO:
		put_be64(data + CC_KEY_AT, wish->key);
		data[CC_KEY_PROTECT] = wish->key ? KEY_PROTECTED : 0;
		put_be16(data + CC_KEY_LEASE, wish->key ? KEY_LEASE_SECONDS : 0);
		break;
	case CC_TABLE:
		cc_table_block(&wish->sender, visit->block, data);
		break;
	case CC_SWITCH_SETTING:
		memcpy(data, wish->switch_setting, CC_SWITCH_BYTES);
		break;
	default:
		memcpy(data, wish->sender.setting, CC_SENDER_BYTES);
	}
}

/* Each of these two blanks the fields that the control map of `wanted` leaves to the node. */

static void mask_switch_setting(const uint8_t *wanted, uint8_t *data)
{
	static const uint8_t bounds[] = { CC_SWITCH_VICTIM_MASK,  CC_SWITCH_CREDIT_MASK,
					  CC_SWITCH_THRESHOLD,	  CC_SWITCH_STARVATION_THRESHOLD,
					  CC_SWITCH_MARKING_RATE, LARGEST_ATTRIBUTE };

	memset(data + CC_SWITCH_BYTES, 0, LARGEST_ATTRIBUTE - CC_SWITCH_BYTES);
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

static void blank_control_map(const struct cc_visit *visit, uint8_t *data)
{
	if (visit->is_switch)
		put_be32(data + CC_SWITCH_CONTROL, 0);
	else
		put_be16(data + CC_SENDER_LEVELS, 0);
}

/* Leaves only what matters of an attribute, so that two can be compared. */
static void normalise(const struct cc_visit *visit, uint8_t data[LARGEST_ATTRIBUTE])
{
	switch (part_attribute(visit)) {
	case CC_KEY_INFO:
		data[CC_KEY_PROTECT] &= visit->wish.key ? KEY_PROTECTED : 0;
		memset(data + CC_KEY_PROTECT + 1, 0, LARGEST_ATTRIBUTE - CC_KEY_PROTECT - 1);
		return;
	case CC_TABLE: /* adapters differ in the limit that they show before the last block */
		put_be32(data, visit->block + 1 == part_blocks(visit) ? get_be16(data) : 0);
		return;
	case CC_SWITCH_SETTING:
		mask_switch_setting(visit->wish.switch_setting, data);
		break;
	default:
		mask_sender_setting(visit->wish.sender.setting, data);
	}
	if (visit->goal == GOAL_OFF)
		blank_control_map(visit, data);
}

static void next_part(struct cc_visit *visit)
{
	visit->part++;
	visit->confirming = false;
	start_part(visit);
}

static void start_part(struct cc_visit *visit)
{
	while (*visit->part != PART_COUNT && !part_blocks(visit))
		visit->part++;
	visit->block = 0;
	visit->first_difference = NO_INDEX;
	visit->held = 0;
	if (*visit->part == PART_COUNT)
		finish(visit);
	else
		ask(visit, part_attribute(visit), NULL, part_read);
}

static void write_block(struct cc_visit *visit)
{
	uint8_t data[LARGEST_ATTRIBUTE];

	encode(visit, data);
	if (visit->confirming)
		blank_control_map(visit, data);
	visit->wrote = true;
	ask(visit, part_attribute(visit), data, part_written);
}

static void part_written(void *context, const struct mad_result *result)
{
	struct cc_visit *visit = context;

	if (result->outcome != MAD_ANSWERED) {
		give_up(visit, result->outcome == MAD_REFUSED ? "it refuses a setting"
							      : "it does not answer a Set");
		return;
	}
	if (*visit->part == PART_KEY && visit->wish.key)
		visit->key = visit->wish.key;

	/* Zeros take effect only under a full control map, which a second Set then clears. */
	bool clears_map =
		*visit->part == PART_SETTING && visit->goal == GOAL_OFF && !visit->confirming;

	/* Each block carries the table's limit, so all that follow a changed one are written. */
	if (++visit->block < part_blocks(visit)) {
		write_block(visit);
		return;
	}
	visit->confirming = true;
	if (clears_map)
		write_block(visit);
	else
		start_part(visit);
}

static void judge_part(struct cc_visit *visit)
{
	uint64_t *tolerated = &visit->tolerated[*visit->part];

	if (visit->first_difference == NO_INDEX) {
		*tolerated = 0;
	} else if (visit->confirming) {
		*tolerated = visit->held;
	} else if (visit->held != *tolerated) {
		visit->differed = true;
		if (visit->may_write) {
			visit->block = visit->first_difference;
			write_block(visit);
			return;
		}
	}
	next_part(visit);
}

/* A port that does not protect its key shows it. One that is not ours is not used. */
static bool take_up_key(struct cc_visit *visit, uint64_t shown)
{
	if (shown && shown != visit->keys[0] && shown != visit->keys[1])
		return false;
	if (shown)
		visit->key = shown;
	return true;
}

static void read_failed(struct cc_visit *visit, const struct mad_result *result)
{
	if (result->outcome != MAD_REFUSED || result->status & UMAD_STATUS_BUSY) {
		give_up(visit, "it has stopped answering");
	} else if (*visit->part != PART_KEY) {
		visit->support = CC_REFUSES;
		visit->done(visit);
	} else if (visit->wish.key) {
		give_up(visit, "it cannot hold a key");
	} else {
		next_part(visit);
	}
}

static void part_read(void *context, const struct mad_result *result)
{
	struct cc_visit *visit = context;
	uint8_t held[LARGEST_ATTRIBUTE], wanted[LARGEST_ATTRIBUTE];

	if (result->outcome != MAD_ANSWERED) {
		read_failed(visit, result);
		return;
	}
	if (*visit->part == PART_KEY && !take_up_key(visit, get_be64(result->data + CC_KEY_AT))) {
		give_up(visit, "it holds a key that this manager was not given");
		return;
	}
	memcpy(held, result->data, sizeof(held));
	encode(visit, wanted);
	normalise(visit, held);
	normalise(visit, wanted);
	if (memcmp(held, wanted, sizeof(held)) != 0)
		visit->first_difference = MIN(visit->first_difference, visit->block);
	visit->held = hash_mix(visit->held + hash_bytes(held, sizeof(held))) | 1;
	if (++visit->block < part_blocks(visit))
		ask(visit, part_attribute(visit), NULL, part_read);
	else
		judge_part(visit);
}

/* Sets `support`, and ends the visit unless the question was answered. */
static bool is_answered(struct cc_visit *visit, const struct mad_result *result)
{
	if (result->outcome == MAD_ANSWERED)
		return true;
	visit->support = result->outcome == MAD_REFUSED && !(result->status & UMAD_STATUS_BUSY)
				 ? CC_REFUSES
				 : CC_SILENT;
	visit->done(visit);
	return false;
}

static void start_parts(struct cc_visit *visit)
{
	visit->support = CC_SUPPORTED;
	visit->part = visit->goal == GOAL_ON ? switching_on : switching_off;
	if (visit->goal == GOAL_LOOK)
		finish(visit);
	else if (visit->make_wish(visit))
		start_part(visit);
	else
		give_up(visit, "the literal table is larger than the one that it holds");
}

static void class_read(void *context, const struct mad_result *result)
{
	struct cc_visit *visit = context;

	if (!is_answered(visit, result))
		return;
	if (result->data[0] == UMAD_BASE_VERSION && visit->is_switch) {
		start_parts(visit);
		return;
	}
	visit->support = result->data[0] == UMAD_BASE_VERSION ? CC_REFUSES : CC_GARBLED;
	visit->done(visit);
}

/* Success alone proves nothing: ibsim answers every Get of this class with zeros, and lets Sets
 * overwrite its P_Key tables. A sender shows that it understands by naming the size of its table.
 * A switch may rightly answer with zeros, so it has to describe its class as well. */
static void info_read(void *context, const struct mad_result *result)
{
	struct cc_visit *visit = context;

	if (result->outcome == MAD_TIMED_OUT && visit->keys[1] && visit->key != visit->keys[1]) {
		visit->key = visit->keys[1];
		ask(visit, CC_INFO, NULL, info_read);
		return;
	}
	if (!is_answered(visit, result))
		return;
	visit->table_blocks = visit->is_switch ? 0 : result->data[CC_INFO_TABLE_BLOCKS];
	if (get_be64(result->data + CC_INFO_RESERVED)) {
		visit->support = CC_GARBLED;
		visit->done(visit);
	} else if (visit->table_blocks) {
		start_parts(visit);
	} else {
		ask(visit, CC_CLASS_PORT_INFO, NULL, class_read);
	}
}

void cc_visit_start(struct cc_visit *visit)
{
	visit->key = visit->keys[0];
	ask(visit, CC_INFO, NULL, info_read);
}
