/* What only a switch has: SwitchInfo and the two forwarding tables. */
#include "mad/wire/ib.h"
#include "sma/agent.h"

enum {
	LIDS_PER_BLOCK = 64,
	MLIDS_PER_BLOCK = 32,
	PORTS_PER_MASK = 16,
	MFT_BLOCK_MASK = 0x1ff,
	MFT_POSITION_SHIFT = 28,
	PORT_STATE_CHANGE = 0x04,
	CAN_ENFORCE = 0xf0, /* partitions and raw packets, in and out */
	ENHANCED_PORT0 = 0x08,
};

static bool multicast_top_fits(const struct sma_node *node, unsigned top)
{
	unsigned end = LID_MULTICAST_FIRST + roundup(node->abilities.mft_cap, MLIDS_PER_BLOCK);

	return !top || (top >= LID_UNICAST_MAX && top < end);
}

static bool set_switch_info(struct sma_node *node, const ib_switch_info_t *info)
{
	struct sma_switch *held = &node->forwarding;
	unsigned lft_top = be16toh(info->lin_top), mft_top = be16toh(info->mcast_top);
	bool valid = lft_top < node->abilities.lft_cap;

	if (valid)
		held->lft_top = lft_top;
	if (node->abilities.capabilities & CAP_MULTICAST_FDB_TOP) {
		if (multicast_top_fits(node, mft_top))
			held->mft_top = mft_top;
		else
			valid = false;
	}
	held->default_port = info->def_port;
	held->default_multicast[0] = info->def_mcast_pri_port;
	held->default_multicast[1] = info->def_mcast_not_port;
	held->lifetime = info->life_state >> 3;
	if (info->life_state & PORT_STATE_CHANGE)
		held->port_state_change = false;
	return valid;
}

uint16_t sma_switch_info(struct request *request)
{
	const struct sma_abilities *abilities = &request->node->abilities;
	const struct sma_switch *held = &request->node->forwarding;
	ib_switch_info_t info;

	memcpy(&info, request->data, sizeof(info));

	bool valid = !request->is_set || set_switch_info(request->node, &info);
	info = (ib_switch_info_t){
		.lin_cap = htobe16(abilities->lft_cap),
		.mcast_cap = htobe16(abilities->mft_cap),
		.lin_top = htobe16(held->lft_top),
		.def_port = held->default_port,
		.def_mcast_pri_port = held->default_multicast[0],
		.def_mcast_not_port = held->default_multicast[1],
		.life_state = held->lifetime << 3 | abilities->optimized_sl_to_vl |
			      (held->port_state_change ? PORT_STATE_CHANGE : 0),
		.enforce_cap = htobe16(abilities->enforcement_cap),
		.flags = (abilities->enforcement_cap ? CAN_ENFORCE : 0) |
			 (abilities->enhanced_port0 ? ENHANCED_PORT0 : 0),
		.mcast_top = htobe16(held->mft_top),
	};
	memset(request->data, 0, SMP_DATA_BYTES);
	memcpy(request->data, &info, sizeof(info));
	return valid ? STATUS_OK : STATUS_INVALID;
}

uint16_t sma_linear_table(struct request *request)
{
	struct sma_node *node = request->node;
	size_t block = request->header.modifier;

	if (block * LIDS_PER_BLOCK >= node->abilities.lft_cap)
		return STATUS_INVALID;
	sma_table_access(request, &node->forwarding.lft, block, SMP_DATA_BYTES, SMA_NO_ROUTE);
	return STATUS_OK;
}

void sma_plant_route(struct sma_node *node, unsigned lid, uint8_t port)
{
	sma_table_write(&node->forwarding.lft, lid, &port, 1, SMA_NO_ROUTE);
}

static size_t mask_positions(const struct sma_node *node)
{
	return node->port_count / PORTS_PER_MASK + 1;
}

uint16_t sma_multicast_table(struct request *request)
{
	struct sma_node *node = request->node;
	size_t block = request->header.modifier & MFT_BLOCK_MASK;
	size_t position = request->header.modifier >> MFT_POSITION_SHIFT;

	if (block * MLIDS_PER_BLOCK >= node->abilities.mft_cap || position >= mask_positions(node))
		return STATUS_INVALID;
	sma_table_access(request, &node->forwarding.mft, block * mask_positions(node) + position,
			 SMP_DATA_BYTES, 0);
	return STATUS_OK;
}

bool sma_multicasts_to(const struct sma_node *node, unsigned mlid, unsigned port)
{
	const struct sma_switch *held = &node->forwarding;
	unsigned entry = mlid - LID_MULTICAST_FIRST;
	size_t block = entry / MLIDS_PER_BLOCK * mask_positions(node) + port / PORTS_PER_MASK;
	uint8_t mask[2];

	/* A top of 0 was never set, and limits nothing. */
	if (entry >= node->abilities.mft_cap || (held->mft_top && mlid > held->mft_top))
		return false;
	sma_table_read(&held->mft, block * SMP_DATA_BYTES + entry % MLIDS_PER_BLOCK * sizeof(mask),
		       mask, sizeof(mask), 0);
	return get_be16(mask) >> port % PORTS_PER_MASK & 1;
}
