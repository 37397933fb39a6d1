/* NVIDIA's attributes for firmware and adaptive routing, which can only be read here.
 *
 * A switch that says that it routes adaptively still forwards by its linear table. So each port is
 * a group of its own, with the port's number. */
#include "sma/agent.h"

static uint16_t general_info(struct request *request)
{
	const struct sma_node *node = request->node;
	struct firmware recorded = firmware_read(request->data);

	switch (request->header.modifier) {
	case GENERAL_HARDWARE:
		if (!node->vendor.answer_count)
			put_be16(request->data + GENERAL_DEVICE_ID, node->device_id);
		return STATUS_OK;
	case GENERAL_FIRMWARE:
		if (memcmp(recorded.version, node->vendor.firmware.version,
			   sizeof(recorded.version)) != 0 ||
		    strcmp(recorded.psid, node->vendor.firmware.psid) != 0)
			firmware_write(request->data, &node->vendor.firmware);
		return STATUS_OK;
	case GENERAL_SOFTWARE:
		return STATUS_OK;
	case GENERAL_CAPABILITIES:
		for (size_t i = 0; i < GENERAL_CAPABILITY_WORDS; i++)
			put_be32(request->data + i * sizeof(uint32_t),
				 node->vendor.capabilities[i]);
		return STATUS_OK;
	default:
		return STATUS_INVALID;
	}
}

static uint16_t ar_info(struct request *request, bool recorded)
{
	uint8_t *flags = &request->data[AR_INFO_FLAGS];

	if (request->header.modifier)
		return recorded ? STATUS_OK : STATUS_INVALID;
	if (!recorded)
		request->data[AR_INFO_SUBGROUPS] = 1;
	*flags = (*flags & ~AR_IS_ON) | (request->node->forwarding.adaptive ? AR_IS_ON : 0);
	return STATUS_OK;
}

static uint16_t ar_linear_table(struct request *request)
{
	const struct sma_node *node = request->node;

	if (request->header.modifier >=
	    (uint32_t)howmany(node->abilities.lft_cap, AR_LIDS_IN_BLOCK))
		return STATUS_INVALID;
	for (unsigned i = 0; i < AR_LIDS_IN_BLOCK; i++) {
		uint8_t *entry = request->data + i * AR_ENTRY_BYTES;
		uint8_t port = sma_route(node, request->header.modifier * AR_LIDS_IN_BLOCK + i);
		bool is_free = node->forwarding.adaptive && port && port != SMA_NO_ROUTE;

		entry[0] = (is_free ? AR_STATE_FREE : AR_STATE_STATIC) << AR_STATE_SHIFT;
		entry[AR_ENTRY_PORT] = port;
		put_be16(entry + AR_ENTRY_GROUP, is_free ? port : 0);
	}
	return STATUS_OK;
}

static uint16_t ar_group_table(struct request *request)
{
	if (request->header.modifier > UINT8_MAX / AR_MASKS_IN_BLOCK)
		return STATUS_INVALID;
	for (unsigned i = 0; i < AR_MASKS_IN_BLOCK && request->node->forwarding.adaptive; i++) {
		unsigned port = request->header.modifier * AR_MASKS_IN_BLOCK + i;

		if (port && port <= request->node->port_count)
			request->data[i * AR_MASK_BYTES + ar_mask_byte(port)] = 1 << port % 8;
	}
	return STATUS_OK;
}

bool sma_can_route_adaptively(const struct sma_node *node)
{
	uint8_t word[sizeof(uint32_t)];

	put_be32(word, node->vendor.capabilities[0]);
	return node->type == SMA_SWITCH && vendor_can_route_adaptively(word);
}

uint16_t sma_vendor_attribute(struct request *request, const struct sma_answer *recorded)
{
	const struct sma_node *node = request->node;
	uint16_t attribute = request->header.attribute;

	if (request->is_set)
		return STATUS_UNSUPPORTED;
	if (recorded)
		memcpy(request->data, recorded->data, SMP_DATA_BYTES);
	if (attribute == VENDOR_GENERAL_INFO &&
	    (firmware_is_known(&node->vendor.firmware) || node->vendor.capabilities[0]))
		return general_info(request);
	if (attribute == VENDOR_AR_INFO && sma_can_route_adaptively(node))
		return ar_info(request, recorded);
	if (recorded)
		return STATUS_OK;
	if (attribute == VENDOR_AR_LINEAR_TABLE && sma_can_route_adaptively(node))
		return ar_linear_table(request);
	if (attribute == VENDOR_AR_GROUP_TABLE && sma_can_route_adaptively(node))
		return ar_group_table(request);
	return STATUS_UNSUPPORTED;
}

const struct sma_answer *sma_recorded_answer(const struct sma_node *node,
					     const struct mad_header *header, bool any_modifier)
{
	for (size_t i = 0; i < node->vendor.answer_count; i++) {
		const struct sma_answer *answer = &node->vendor.answers[i];

		if (answer->attribute == header->attribute &&
		    (any_modifier || answer->modifier == header->modifier))
			return answer;
	}
	return NULL;
}
