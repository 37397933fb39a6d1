/* The performance agent: PortCounters, whose fields stop at their highest value, and the 64-bit
 * PortCountersExtended. A Set clears the counters that it selects. PortExtendedSpeedsCounters can
 * only be read. */
#include "mad/wire/ib.h"
#include "sma/agent.h"

enum {
	CAN_SELECT_ALL_PORTS = 1 << 8,
	HAS_EXTENDED_TOTALS = 1 << 10, /* without the split into unicast and multicast */
	HAS_XMIT_WAIT = 1 << 12,
	ALL_PORTS = 0xff,
	SELECTION_BYTES = 4,
	EXTENDED_FIRST_OFFSET = 8,
	EXTENDED_COUNT = 4,
};

static const struct {
	enum MAD_FIELDS field;
	unsigned bits;
} fields[SMA_COUNTERS] = {
	{ IB_PC_ERR_SYM_F, 16 },
	{ IB_PC_LINK_RECOVERS_F, 8 },
	{ IB_PC_LINK_DOWNED_F, 8 },
	{ IB_PC_ERR_RCV_F, 16 },
	{ IB_PC_ERR_PHYSRCV_F, 16 },
	{ IB_PC_ERR_SWITCH_REL_F, 16 },
	{ IB_PC_XMT_DISCARDS_F, 16 },
	{ IB_PC_ERR_XMTCONSTR_F, 8 },
	{ IB_PC_ERR_RCVCONSTR_F, 8 },
	{ IB_PC_ERR_LOCALINTEG_F, 4 },
	{ IB_PC_ERR_EXCESS_OVR_F, 4 },
	{ IB_PC_VL15_DROPPED_F, 16 },
	{ IB_PC_XMT_BYTES_F, 32 },
	{ IB_PC_RCV_BYTES_F, 32 },
	{ IB_PC_XMT_PKTS_F, 32 },
	{ IB_PC_RCV_PKTS_F, 32 },
	{ IB_PC_XMT_WAIT_F, 32 },
	{ IB_PESC_PORT_FEC_UNCORR_BLOCK_CTR_F, 32 },
	{ IB_PESC_PORT_FEC_CORR_SYMBOL_CTR_F, 32 },
};

const char *sma_counter_name(enum sma_counter counter)
{
	return mad_field_name(fields[counter].field);
}

void sma_count(struct sma_port *port, enum sma_counter counter, uint64_t amount)
{
	if (!port->counters)
		port->counters = NEW_ARRAY(uint64_t, SMA_COUNTERS);
	port->counters[counter] += MIN(amount, UINT64_MAX - port->counters[counter]);
}

/* Clears the counters of a Set's mask and adds up the rest, over the ports that are selected. */
static bool gather(struct request *request, uint32_t clear, uint64_t *sums)
{
	struct sma_node *node = request->node;
	unsigned first = request->data[1], last = first;

	if (node->type == SMA_SWITCH && first == ALL_PORTS) {
		first = 1;
		last = node->port_count;
	} else if (first > node->port_count || (!first && node->type != SMA_SWITCH)) {
		return false;
	}
	for (unsigned port = first; port <= last; port++) {
		uint64_t *counters = node->ports[port].counters;

		for (unsigned i = 0; counters && i < SMA_COUNTERS; i++) {
			if (request->is_set && (clear >> i & 1))
				counters[i] = 0;
			sums[i] += counters[i];
		}
	}
	memset(request->data + SELECTION_BYTES, 0, MAD_BYTES - MAD_DATA_OFFSET - SELECTION_BYTES);
	return true;
}

static uint16_t port_counters(struct request *request)
{
	uint32_t clear = get_be16(request->data + 2) |
			 (mad_get_field(request->data, 0, IB_PC_COUNTER_SELECT2_F) & 1)
				 << SMA_XMIT_WAIT;
	uint64_t sums[SMA_COUNTERS] = { 0 };

	if (!gather(request, clear, sums))
		return STATUS_INVALID;
	for (unsigned i = 0; i <= SMA_XMIT_WAIT; i++)
		mad_set_field(request->data, 0, fields[i].field,
			      MIN(sums[i], (UINT64_C(1) << fields[i].bits) - 1));
	return STATUS_OK;
}

static uint16_t extended_counters(struct request *request)
{
	uint32_t selected = get_be16(request->data + 2) & ((1 << EXTENDED_COUNT) - 1);
	uint64_t sums[SMA_COUNTERS] = { 0 };

	if (!gather(request, selected << SMA_XMIT_DATA, sums))
		return STATUS_INVALID;
	for (unsigned i = 0; i < EXTENDED_COUNT; i++)
		put_be64(request->data + EXTENDED_FIRST_OFFSET + i * sizeof(uint64_t),
			 sums[SMA_XMIT_DATA + i]);
	return STATUS_OK;
}

/* From EDR on with Reed-Solomon coding, whose layout differs. All is counted on the first lane. */
static uint16_t fec_counters(struct request *request)
{
	uint64_t sums[SMA_COUNTERS] = { 0 };
	unsigned number = request->data[1];

	if (number == ALL_PORTS || !gather(request, 0, sums))
		return STATUS_INVALID;

	uint32_t corrected = MIN(sums[SMA_FEC_CORRECTED], UINT32_MAX),
		 lost = MIN(sums[SMA_FEC_UNCORRECTABLE], UINT32_MAX);
	if (request->node->ports[number].rate.speed >= SPEED_EDR) {
		mad_set_field(request->data, 0, IB_PESC_RSFEC_FEC_CORR_SYMBOL_CTR_LANE0_F,
			      corrected);
		mad_set_field(request->data, 0, IB_PESC_PORT_FEC_CORR_SYMBOL_CTR_F, corrected);
		mad_set_field(request->data, 0, IB_PESC_PORT_FEC_UNCORR_BLOCK_CTR_F, lost);
	} else {
		mad_set_field(request->data, 0, IB_PESC_FEC_CORR_BLOCK_CTR_LANE0_F, corrected);
		mad_set_field(request->data, 0, IB_PESC_FEC_UNCORR_BLOCK_CTR_LANE0_F, lost);
	}
	return STATUS_OK;
}

enum sma_verdict sma_performance_agent(struct request *request)
{
	const struct sma_node *node = request->node;
	uint16_t attribute = request->header.attribute, status = sma_check_header(request, 1);
	bool extended = node->abilities.extended_counters;

	if (status != STATUS_OK)
		return sma_answer(request, status);
	if (attribute == IB_GSI_PORT_COUNTERS)
		status = port_counters(request);
	else if (attribute == IB_GSI_PORT_COUNTERS_EXT && extended)
		status = extended_counters(request);
	else if (attribute == IB_GSI_PORT_EXT_SPEEDS_COUNTERS && extended && !request->is_set)
		status = fec_counters(request);
	else if (attribute == UMAD_ATTR_CLASS_PORT_INFO && !request->is_set)
		sma_write_class_port_info(
			request, HAS_XMIT_WAIT | (extended ? HAS_EXTENDED_TOTALS : 0) |
					 (node->type == SMA_SWITCH ? CAN_SELECT_ALL_PORTS : 0));
	else
		status = STATUS_UNSUPPORTED;
	return sma_answer(request, status);
}
