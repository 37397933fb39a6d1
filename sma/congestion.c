/* The congestion control agent. It checks and keeps the settings; nothing here marks packets. */
#include "mad/wire/ib.h"
#include "sma/agent.h"

enum {
	CLASS_VERSION = 2,
	DATA_BYTES = MAD_BYTES - MAD_DATA_OFFSET,
	LOG_OFFSET = 32,
	LOG_PORT_MAP_END = 40,
	LOG_ENTRY_BYTES = 12,
	LOG_ENTRIES = 15,
	LOG_OF_SWITCH = 1,
	LOG_OF_ADAPTER = 2,
	KEY_PROTECTED = 0x80,
	SWITCH_SETTING_BYTES = 76,
	PORTS_PER_BLOCK = 32,
	PORT_ELEMENT_BYTES = 4,
	PORT_ELEMENT_VALID = 0x80,
	LIST_OFFSET = 4, /* of the entries, in the adapter's setting and in the table */
	SL_COUNT = 16,
	SL_ENTRY_BYTES = 8,
	TABLE_BLOCK_ENTRIES = 64,
	TABLE_BLOCK_BYTES = 2 * TABLE_BLOCK_ENTRIES,
};

struct sma_congestion_state {
	uint64_t key;
	usec_t lease_ends;
	bool protected;
	uint16_t lease, violations, table_limit;
	uint8_t switch_setting[SWITCH_SETTING_BYTES];
	uint8_t adapter_setting[LIST_OFFSET + SL_COUNT * SL_ENTRY_BYTES];
	struct sma_table port_settings, table, log;
};

void sma_congestion_free(struct sma_congestion_state *state)
{
	if (!state)
		return;
	sma_table_free(&state->port_settings);
	sma_table_free(&state->table);
	sma_table_free(&state->log);
	free(state);
}

static bool key_admits(struct request *request, struct sma_congestion_state *state)
{
	if (sma_lease_expired(request->node, state->lease_ends)) {
		state->lease_ends = 0;
		state->protected = false;
	}
	if (!state->key || state->key == get_be64(request->mad + MAD_KEY_OFFSET)) {
		state->lease_ends = 0;
		return true;
	}
	if (!request->is_set && !state->protected)
		return true;
	sma_count_violation(&state->violations);
	if (state->lease && !state->lease_ends)
		state->lease_ends = clock_now(request->node->clock) + state->lease * SECONDS;
	return false;
}

/* Makes the answer's attribute out of these bytes. */
static uint16_t reply(struct request *request, const void *bytes, size_t length)
{
	memcpy(request->data, bytes, length);
	memset(request->data + length, 0, DATA_BYTES - length);
	return STATUS_OK;
}

static uint16_t key_info(struct request *request, struct sma_congestion_state *state)
{
	ib_cong_key_info_t info;

	memcpy(&info, request->data, sizeof(info));
	if (request->is_set) {
		state->key = be64toh(info.cc_key);
		state->protected = be16toh(info.protect_bit) >> 8 & KEY_PROTECTED;
		state->lease = be16toh(info.lease_period);
		if (!info.violations)
			state->violations = 0;
	}
	info = (ib_cong_key_info_t){ .cc_key = htobe64(state->key),
				     .protect_bit =
					     htobe16(state->protected ? KEY_PROTECTED << 8 : 0),
				     .lease_period = htobe16(state->lease),
				     .violations = htobe16(state->violations) };
	return reply(request, &info, sizeof(info));
}

static uint16_t switch_setting(struct request *request, struct sma_congestion_state *state)
{
	/* Where the fields under each bit of the control map begin, and where the last ends. */
	static const uint8_t bounds[] = { 4, 36, 68, 70, 74, SWITCH_SETTING_BYTES };

	if (request->is_set) {
		uint32_t control = get_be32(request->data);

		put_be32(state->switch_setting, control);
		for (unsigned bit = 0; bit + 1 < sizeof(bounds); bit++)
			if (control >> bit & 1)
				memcpy(state->switch_setting + bounds[bit],
				       request->data + bounds[bit], bounds[bit + 1] - bounds[bit]);
	}
	return reply(request, state->switch_setting, sizeof(state->switch_setting));
}

static uint16_t port_setting(struct request *request, struct sma_congestion_state *state)
{
	size_t first = (size_t)request->header.modifier * PORTS_PER_BLOCK;
	uint8_t block[PORTS_PER_BLOCK * PORT_ELEMENT_BYTES];

	if (first > request->node->port_count)
		return STATUS_INVALID;
	for (size_t i = 0; request->is_set && i < PORTS_PER_BLOCK; i++) {
		const uint8_t *element = request->data + i * PORT_ELEMENT_BYTES;

		if ((*element & PORT_ELEMENT_VALID) && first + i <= request->node->port_count)
			sma_table_write(&state->port_settings, (first + i) * PORT_ELEMENT_BYTES,
					element, PORT_ELEMENT_BYTES, 0);
	}
	sma_table_read(&state->port_settings, first * PORT_ELEMENT_BYTES, block, sizeof(block), 0);
	return reply(request, block, sizeof(block));
}

static uint16_t adapter_setting(struct request *request, struct sma_congestion_state *state)
{
	if (request->is_set) {
		uint16_t control = get_be16(request->data + 2);

		memcpy(state->adapter_setting, request->data, LIST_OFFSET);
		for (unsigned sl = 0; sl < SL_COUNT; sl++) {
			size_t offset = LIST_OFFSET + sl * SL_ENTRY_BYTES;

			if (control >> sl & 1)
				memcpy(state->adapter_setting + offset, request->data + offset,
				       SL_ENTRY_BYTES);
		}
	}
	return reply(request, state->adapter_setting, sizeof(state->adapter_setting));
}

static uint16_t control_table(struct request *request, struct sma_congestion_state *state)
{
	unsigned blocks = request->node->abilities.congestion_blocks;
	size_t offset = (size_t)request->header.modifier * TABLE_BLOCK_BYTES;
	uint8_t block[LIST_OFFSET + TABLE_BLOCK_BYTES] = { 0 };

	if (request->header.modifier >= blocks)
		return STATUS_INVALID;
	if (request->is_set) {
		if (get_be16(request->data) >= blocks * TABLE_BLOCK_ENTRIES)
			return STATUS_INVALID;
		state->table_limit = get_be16(request->data);
		sma_table_write(&state->table, offset, request->data + LIST_OFFSET,
				TABLE_BLOCK_BYTES, 0);
	}
	put_be16(block, state->table_limit);
	sma_table_read(&state->table, offset, block + LIST_OFFSET, TABLE_BLOCK_BYTES, 0);
	return reply(request, block, sizeof(block));
}

/* In units of 1.024 us. */
static uint32_t timestamp(const struct sma_node *node)
{
	return clock_now(node->clock) * 1000 / 1024;
}

/* A switch's log starts afresh each time that it is read. An adapter's is always empty. */
static uint16_t read_log(struct request *request, struct sma_congestion_state *state)
{
	bool is_switch = request->node->type == SMA_SWITCH;
	uint8_t *log = request->mad + LOG_OFFSET;

	sma_table_read(&state->log, 0, log, MAD_BYTES - LOG_OFFSET, 0);
	sma_table_free(&state->log);
	log[0] = is_switch ? LOG_OF_SWITCH : LOG_OF_ADAPTER;
	put_be32(log + (is_switch ? 4 : 8), timestamp(request->node));
	return STATUS_OK;
}

static struct sma_congestion_state *state_of(struct sma_node *node, unsigned port)
{
	struct sma_end_port *end = sma_end_port(node, port);

	if (!end->congestion)
		end->congestion = NEW(struct sma_congestion_state);
	return end->congestion;
}

void sma_log_congestion(struct sma_node *node, unsigned port, uint16_t source_lid,
			uint16_t destination_lid, uint8_t sl)
{
	struct sma_table *held = &state_of(node, port)->log;
	uint8_t log[MAD_BYTES - LOG_OFFSET];

	sma_table_read(held, 0, log, sizeof(log), 0);

	uint16_t events = get_be16(log + 2);
	uint8_t *entry = log + LOG_PORT_MAP_END + events % LOG_ENTRIES * LOG_ENTRY_BYTES;

	put_be16(log + 2, events + 1);
	log[LOG_PORT_MAP_END - 1 - port / 8] |= 1 << port % 8;
	put_be16(entry, source_lid);
	put_be16(entry + 2, destination_lid);
	entry[4] = sl << 4;
	put_be32(entry + 8, timestamp(node));
	sma_table_write(held, 0, log, sizeof(log), 0);
}

/* An enhanced port 0 sends traffic of its own, and so has an adapter's attributes as well. */
static bool is_source(const struct sma_node *node)
{
	return node->type != SMA_SWITCH || node->abilities.enhanced_port0;
}

static uint16_t read_only_attribute(struct request *request)
{
	const struct sma_node *node = request->node;
	uint8_t value[sizeof(uint32_t)] = { 0 };

	switch (request->header.attribute) {
	case UMAD_ATTR_CLASS_PORT_INFO:
		sma_write_class_port_info(request, 0);
		return STATUS_OK;
	case IB_CC_ATTR_CONGESTION_INFO:
		value[2] = is_source(node) ? node->abilities.congestion_blocks : 0;
		return reply(request, value, sizeof(value));
	case IB_CC_ATTR_TIMESTAMP:
		put_be32(value, timestamp(node));
		return reply(request, value, sizeof(value));
	default:
		return STATUS_UNSUPPORTED;
	}
}

static uint16_t attribute(struct request *request, struct sma_congestion_state *state)
{
	bool is_switch = request->node->type == SMA_SWITCH, source = is_source(request->node);

	switch (request->header.attribute) {
	case IB_CC_ATTR_CONGESTION_KEY_INFO:
		return key_info(request, state);
	case IB_CC_ATTR_CONGESTION_LOG:
		return request->is_set ? STATUS_UNSUPPORTED : read_log(request, state);
	case IB_CC_ATTR_SWITCH_CONGESTION_SETTING:
		return is_switch ? switch_setting(request, state) : STATUS_UNSUPPORTED;
	case IB_CC_ATTR_SWITCH_PORT_CONGESTION_SETTING:
		return is_switch ? port_setting(request, state) : STATUS_UNSUPPORTED;
	case IB_CC_ATTR_CA_CONGESTION_SETTING:
		return source ? adapter_setting(request, state) : STATUS_UNSUPPORTED;
	case IB_CC_ATTR_CONGESTION_CONTROL_TABLE:
		return source ? control_table(request, state) : STATUS_UNSUPPORTED;
	default:
		return request->is_set ? STATUS_UNSUPPORTED : read_only_attribute(request);
	}
}

enum sma_verdict sma_congestion_agent(struct request *request)
{
	uint16_t status = sma_check_header(request, CLASS_VERSION);

	if (request->node->abilities.congestion == SMA_CC_SILENT)
		return SMA_CONSUMED;
	if (request->node->abilities.congestion == SMA_CC_REFUSED ||
	    (request->node->abilities.congestion == SMA_CC_LOG_ONLY &&
	     request->header.attribute != IB_CC_ATTR_CONGESTION_LOG &&
	     request->header.attribute != UMAD_ATTR_CLASS_PORT_INFO))
		status = STATUS_UNSUPPORTED;
	if (status != STATUS_OK)
		return sma_answer(request, status);

	struct sma_congestion_state *state = state_of(request->node, request->port);
	if (!key_admits(request, state))
		return SMA_CONSUMED;
	return sma_answer(request, attribute(request, state));
}
