/* Where MADs carry secrets. A capture gets passed around, and must not give the fabric away. */
#include "mad/capture.h"
#include "mad/wire/ib.h"

enum {
	KEY_BYTES = 8,
	CC_KEY_INFO = 0x12,
	TRAP_BAD_M_KEY = 256,
	SA_DATA = offsetof(ib_sa_mad_t, data)
};

static void blank_notice(uint8_t *notice)
{
	if (get_be16(notice + offsetof(ib_mad_notice_attr_t, g_or_v.generic.trap_num)) ==
	    TRAP_BAD_M_KEY)
		memset(notice + offsetof(ib_mad_notice_attr_t, data_details.ntc_256.mkey), 0,
		       KEY_BYTES);
}

static void blank_smp(uint8_t *data, uint16_t attribute)
{
	if (attribute == UMAD_SM_ATTR_PORT_INFO)
		memset(data + offsetof(ib_port_info_t, m_key), 0, KEY_BYTES);
	else if (attribute == UMAD_SM_ATTR_SM_INFO)
		memset(data + offsetof(ib_sm_info_t, sm_key), 0, KEY_BYTES);
	else if (attribute == UMAD_ATTR_NOTICE)
		blank_notice(data);
}

static void blank_sa(uint8_t *mad, size_t length, uint16_t attribute)
{
	static const struct {
		uint16_t attribute;
		size_t offset, bytes;
	} keys[] = {
		{ UMAD_SA_ATTR_PORT_INFO_REC, offsetof(ib_portinfo_record_t, port_info.m_key),
		  KEY_BYTES },
		{ UMAD_SA_ATTR_SM_INFO_REC, offsetof(ib_sminfo_record_t, sm_info.sm_key),
		  KEY_BYTES },
		{ UMAD_SA_ATTR_SERVICE_REC, offsetof(ib_service_record_t, service_key),
		  2 * KEY_BYTES },
	};
	size_t stride = 8 * get_be16(mad + offsetof(ib_sa_mad_t, attr_offset));

	memset(mad + offsetof(ib_sa_mad_t, sm_key), 0, KEY_BYTES);
	if (attribute == UMAD_ATTR_NOTICE)
		blank_notice(mad + SA_DATA);
	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
		for (size_t at = SA_DATA + keys[i].offset;
		     keys[i].attribute == attribute && at + keys[i].bytes <= length;
		     at += stride ? stride : length)
			memset(mad + at, 0, keys[i].bytes);
}

void mad_blank_keys(uint8_t *mad, size_t length)
{
	struct mad_header header = mad_header_read(mad);

	if (header.class == UMAD_CLASS_SUBN_ADM) {
		blank_sa(mad, length, header.attribute);
		return;
	}
	memset(mad + MAD_KEY_OFFSET, 0, KEY_BYTES);
	if (mad_class_is_smp(header.class))
		blank_smp(mad + MAD_DATA_OFFSET, header.attribute);
	else if (header.class == UMAD_CLASS_CONG_MGMT && header.attribute == CC_KEY_INFO)
		memset(mad + MAD_DATA_OFFSET, 0, KEY_BYTES);
	else if (header.class == MAD_CLASS_IBFM) /* stored state, with its keys anywhere */
		memset(mad + MAD_HEADER_BYTES, 0, length - MAD_HEADER_BYTES);
}
