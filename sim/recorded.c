/* Profiles from what `ibfm probe` has recorded. What a Get cannot show is left as the sample's IDs
 * have it, and conduct under Sets is the harsher one, as in every profile. */
#include "base/log.h"
#include "mad/wire/ib.h"
#include "mad/wire/port_info.h"
#include "sim/internal.h"

enum { MOST_VLARB_ENTRIES = 64, CONGESTION_TABLE_BLOCKS = 2 };

static unsigned within(uint64_t value, unsigned least, unsigned most)
{
	return MIN(MAX(value, least), most);
}

static void take_end_port(struct sma_abilities *abilities, const uint8_t *info)
{
	abilities->capabilities = port_info_get(info, FIELD_CAPABILITIES) & ~(uint32_t)CAP_IS_SM;
	abilities->capabilities2 = get_be16(info + offsetof(ib_port_info_t, capability_mask2));
	abilities->guid_cap = within(port_info_get(info, FIELD_GUID_CAP), 1, UINT8_MAX);
	abilities->response_time = port_info_get(info, FIELD_RESPONSE_TIME);
}

static void take_link(struct sma_abilities *abilities, const struct recorded_kind *kind)
{
	const uint8_t *info = recorded_link_info(kind, 0),
		      *extended = recorded_link_info(kind, PORT_INFO_EXTENDED_SPEEDS);

	if (!info)
		return;
	abilities->mtu_cap = within(port_info_get(info, FIELD_MTU_CAP), MTU_256, MTU_4096);
	abilities->vl_cap = within(port_info_get(info, FIELD_VL_CAP), VLS_1, VLS_15);
	abilities->vlarb_high_cap =
		MIN(port_info_get(info, FIELD_VLARB_HIGH_CAP), MOST_VLARB_ENTRIES);
	abilities->vlarb_low_cap =
		MIN(port_info_get(info, FIELD_VLARB_LOW_CAP), MOST_VLARB_ENTRIES);
	abilities->hides_extended_speeds =
		extended && !port_info_get(info, FIELD_EXTENDED_SPEED_SUPPORTED);
}

static void take_switch(struct sma_abilities *abilities, const uint8_t *data, const uint8_t *port0)
{
	ib_switch_info_t info;

	memcpy(&info, data, sizeof(info));
	abilities->lft_cap = within(be16toh(info.lin_cap), 1, LID_UNICAST_MAX + 1);
	abilities->mft_cap = MIN(be16toh(info.mcast_cap), LID_PERMISSIVE - LID_MULTICAST_FIRST);
	abilities->enforcement_cap = be16toh(info.enforce_cap);
	abilities->enhanced_port0 = ib_switch_info_is_enhanced_port0(&info);
	abilities->optimized_sl_to_vl = ib_switch_info_get_opt_sl2vlmapping(&info);
	abilities->bare_port0 = abilities->enhanced_port0
					? port_info_get(port0, FIELD_VL_CAP) <= VLS_1
					: !port_info_get(port0, FIELD_MTU_CAP);
}

static void take_other_classes(struct sma_abilities *abilities, const struct recorded_kind *kind)
{
	static const uint8_t conduct[] = { [RECORDED_CC_WHOLE] = SMA_CC_SUPPORTED,
					   [RECORDED_CC_REFUSED] = SMA_CC_REFUSED,
					   [RECORDED_CC_PART] = SMA_CC_LOG_ONLY,
					   [RECORDED_CC_SILENT] = SMA_CC_SILENT };
	const uint8_t *info =
		recorded_data(kind, UMAD_CLASS_CONG_MGMT, ATTRIBUTE_CONGESTION_INFO, 0);

	if (recorded_congestion(kind) != RECORDED_CC_UNASKED)
		abilities->congestion = conduct[recorded_congestion(kind)];
	if (info)
		abilities->congestion_blocks = info[CONGESTION_TABLE_BLOCKS];
	if (recorded_data(kind, UMAD_CLASS_PERF_MGMT, ATTRIBUTE_PORT_COUNTERS, 0))
		abilities->extended_counters = recorded_data(kind, UMAD_CLASS_PERF_MGMT,
							     ATTRIBUTE_PORT_COUNTERS_EXTENDED, 0);
}

/* Silence to a standard Get is more likely a mishap of that minute than the device's way. */
static struct sma_vendor vendor_of(struct sim *sim, const struct recorded_kind *kind)
{
	const uint8_t *firmware = recorded_smp(kind, VENDOR_GENERAL_INFO, GENERAL_FIRMWARE),
		      *mask = recorded_smp(kind, VENDOR_GENERAL_INFO, GENERAL_CAPABILITIES);
	struct sma_answer *answers = ARENA_NEW(&sim->arena, struct sma_answer, kind->answers.count);
	struct sma_vendor vendor = { .answers = answers };

	if (firmware)
		vendor.firmware = firmware_read(firmware);
	for (size_t i = 0; mask && i < GENERAL_CAPABILITY_WORDS; i++)
		vendor.capabilities[i] = get_be32(mask + i * sizeof(uint32_t));
	VEC_FOREACH (answer, &kind->answers) {
		if (answer->class != CLASS_SMP ||
		    (!answer->time_count && recorded_is_standard(answer)))
			continue;
		answers[vendor.answer_count] =
			(struct sma_answer){ answer->attribute, answer->status, answer->modifier,
					     !answer->time_count, recorded_time(answer) };
		memcpy(answers[vendor.answer_count++].data, answer->data, SMP_DATA_BYTES);
	}
	return vendor;
}

/* NULL if the sample did not give the attributes that every node has. */
static struct sma_profile *make_profile(struct sim *sim, const struct recorded_kind *kind)
{
	const uint8_t *node_info = recorded_smp(kind, UMAD_SM_ATTR_NODE_INFO, 0),
		      *port_info = recorded_smp(kind, UMAD_SM_ATTR_PORT_INFO, 0),
		      *switch_info = recorded_smp(kind, UMAD_SM_ATTR_SWITCH_INFO, 0);
	struct sma_node like;

	if (!node_info || !port_info || (kind->type == SMA_SWITCH && !switch_info))
		return NULL;
	sma_init(&like, kind->type, 1, sim->clock, NULL);
	like.vendor_id = kind->vendor_id;
	like.device_id = kind->device_id;

	struct sma_profile *profile = ARENA_NEW(&sim->arena, struct sma_profile, 1);
	struct sma_abilities *abilities = &profile->abilities;
	*profile = (struct sma_profile){
		NULL,
		kind->type,
		kind->vendor_id,
		kind->device_id,
		sma_profile_of(&like) ? sma_profile_of(&like)->abilities : like.abilities,
		vendor_of(sim, kind),
	};
	sma_free(&like);
	abilities->strict_links = true;
	abilities->partition_cap =
		MAX(get_be16(node_info + offsetof(ib_node_info_t, partition_cap)), 1);
	take_end_port(abilities, port_info);
	take_link(abilities, kind);
	if (kind->type == SMA_SWITCH)
		take_switch(abilities, switch_info, port_info);
	take_other_classes(abilities, kind);
	return profile;
}

static void become(struct sim *sim, uint32_t node, const struct sma_profile *profile,
		   const struct recorded_kind *kind)
{
	const uint8_t *ar_info = recorded_smp(kind, VENDOR_AR_INFO, 0);

	sim_change_profile(sim, node, profile);
	sim_node(sim, node)->revision = get_be32(recorded_smp(kind, UMAD_SM_ATTR_NODE_INFO, 0) +
						 offsetof(ib_node_info_t, revision));
	sim_node(sim, node)->forwarding.adaptive = ar_info && (ar_info[AR_INFO_FLAGS] & AR_IS_ON);
}

static bool has_ids_of(const struct node *node, const struct recorded_kind *kind)
{
	return node->type == kind->type && node->vendor_id == kind->vendor_id &&
	       node->device_id == kind->device_id;
}

void sim_take_recording(struct sim *sim, const recording *kinds)
{
	const struct sma_profile *profiles[RECORDING_MAX_KINDS];
	SCRATCH_MAP(kind_of_node);

	for (size_t i = 0; i < kinds->count; i++) {
		struct sma_profile *profile = make_profile(sim, &kinds->items[i]);

		profiles[i] = profile;
		if (!profile) {
			log_warning("the sample of " RECORDED_PROFILE
				    " answered too little to be a profile",
				    i + 1);
			continue;
		}
		profile->name = arena_printf(&sim->arena, RECORDED_PROFILE, i + 1);
		VEC_PUSH(&sim->profiles, profile);
		VEC_FOREACH (guid, &kinds->items[i].nodes)
			map_put(&kind_of_node, *guid, i);
	}
	for (uint32_t index = 0; index < sim->fabric->nodes.count; index++) {
		const struct node *node = fabric_node(sim->fabric, index);
		size_t chosen = map_get(&kind_of_node, node->guid);

		if (chosen >= kinds->count || !has_ids_of(node, &kinds->items[chosen]))
			for (chosen = 0; chosen < kinds->count; chosen++)
				if (profiles[chosen] && has_ids_of(node, &kinds->items[chosen]))
					break;
		if (chosen < kinds->count)
			become(sim, index, profiles[chosen], &kinds->items[chosen]);
	}
}
