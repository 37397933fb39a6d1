#include "sm/election/sm_info.h"

#include "mad/wire/ib.h"

enum {
	AT_GUID = 0,
	AT_KEY = 8,
	AT_ACTIVITY = 16,
	AT_PRIORITY_AND_STATE = 20,
	AT_SIGNATURE = 48,
	AT_LID = 56,
	AT_FLAGS = 58,
	FLAG_IN_RESERVE = 1,
	FLAG_ISOLATES = 2,
};

#define REQUEST_SIGNATURE UINT64_C(0x6962666d3f000001)	/* "ibfm?", version 1 */
#define RESPONSE_SIGNATURE UINT64_C(0x6962666d21000001) /* "ibfm!" */

void manager_info_write(uint8_t *data, const struct manager_info *info, bool in_response)
{
	memset(data, 0, SMP_DATA_BYTES);
	put_be64(data + AT_GUID, info->guid);
	put_be64(data + AT_KEY, info->key);
	put_be32(data + AT_ACTIVITY, info->activity);
	data[AT_PRIORITY_AND_STATE] = info->priority << 4 | info->state;
	if (!info->is_ibfm)
		return;
	put_be64(data + AT_SIGNATURE, in_response ? RESPONSE_SIGNATURE : REQUEST_SIGNATURE);
	put_be16(data + AT_LID, info->lid);
	data[AT_FLAGS] =
		(info->in_reserve ? FLAG_IN_RESERVE : 0) | (info->isolates ? FLAG_ISOLATES : 0);
}

struct manager_info manager_info_read(const uint8_t *data, bool in_response)
{
	unsigned state = data[AT_PRIORITY_AND_STATE] & 0xf;
	struct manager_info info = {
		.guid = get_be64(data + AT_GUID),
		.key = get_be64(data + AT_KEY),
		.activity = get_be32(data + AT_ACTIVITY),
		.priority = data[AT_PRIORITY_AND_STATE] >> 4,
		.state = state <= SM_MASTER ? state : SM_NOT_ACTIVE,
		.is_ibfm = get_be64(data + AT_SIGNATURE) ==
			   (in_response ? RESPONSE_SIGNATURE : REQUEST_SIGNATURE),
	};

	if (info.is_ibfm) {
		info.lid = get_be16(data + AT_LID);
		info.in_reserve = data[AT_FLAGS] & FLAG_IN_RESERVE;
		info.isolates = data[AT_FLAGS] & FLAG_ISOLATES;
	}
	return info;
}

bool manager_outranks(const struct manager_info *a, const struct manager_info *b)
{
	return a->priority != b->priority ? a->priority > b->priority : a->guid < b->guid;
}

const char *sm_state_name(enum sm_state state)
{
	static const char *const names[] = { "not-active", "discovering", "standby", "master" };

	return names[state];
}

void priority_trap_write(uint8_t *mad, uint64_t tid, uint16_t lid, bool from_switch,
			 uint32_t capabilities)
{
	ib_mad_notice_attr_t notice = { .generic_type = 0x80 | IB_NOTICE_TYPE_INFO,
					.issuer_lid = htobe16(lid) };

	ib_notice_set_prod_type_ho(&notice, from_switch ? IB_NODE_TYPE_SWITCH : IB_NODE_TYPE_CA);
	notice.g_or_v.generic.trap_num = htobe16(UMAD_SM_LOCAL_CHANGES_TRAP);
	notice.data_details.ntc_144.lid = htobe16(lid);
	notice.data_details.ntc_144.local_changes = TRAP_144_MASK_OTHER_LOCAL_CHANGES;
	notice.data_details.ntc_144.new_cap_mask = htobe32(capabilities);
	notice.data_details.ntc_144.change_flgs = TRAP_144_MASK_SM_PRIORITY_CHANGE;
	memset(mad, 0, MAD_BYTES);
	mad_header_write(mad, &(struct mad_header){ .class = UMAD_CLASS_SUBN_LID_ROUTED,
						    .class_version = 1,
						    .method = UMAD_METHOD_TRAP,
						    .tid = tid,
						    .attribute = UMAD_ATTR_NOTICE });
	memcpy(mad + MAD_DATA_OFFSET, &notice, SMP_DATA_BYTES);
}
