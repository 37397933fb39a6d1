/* What no public source tells, as far as Gets can. Each guess is tried against something that is
 * known, and a question is settled only if the answers could have shown the guess wrong. */
#include "fabric/tables.h"
#include "mad/wire/ib.h"
#include "mad/wire/port_info.h"
#include "probe/findings.h"
#include "probe/questions.h"

enum { LIDS_IN_BLOCK = 64, PROBED_LIDS = PROBED_AR_BLOCKS * AR_LIDS_IN_BLOCK };
enum { HIERARCHY_LEVELS_AT = 12, HIERARCHY_LEVELS = 13, SELECTS_PORT = 1, SELECTS_CAGE = 2 };
enum { PORTS_IN_CONGESTION_BLOCK = 32 };

#define TELL(findings, name, settled, ...) \
	finding_add(findings, name, "settled", json_boolean(settled), __VA_ARGS__)

static void tell_of_port0(json_t *findings, const struct recorded_kind *kind)
{
	const uint8_t *info = recorded_smp(kind, UMAD_SM_ATTR_PORT_INFO, 0);

	if (info && kind->type == NODE_SWITCH)
		TELL(findings, "port-0", true,
		     "port 0 shows PortState %u, MTUCap %u, NeighborMTU %u and VLCap %u",
		     (unsigned)port_info_get(info, FIELD_STATE),
		     (unsigned)port_info_get(info, FIELD_MTU_CAP),
		     (unsigned)port_info_get(info, FIELD_MTU),
		     (unsigned)port_info_get(info, FIELD_VL_CAP));
}

static void tell_of_speeds(json_t *findings, const struct recorded_kind *kind)
{
	const uint8_t *plain = recorded_link_info(kind, 0),
		      *asked = recorded_link_info(kind, PORT_INFO_EXTENDED_SPEEDS);

	if (plain && asked && port_info_get(asked, FIELD_EXTENDED_SPEED_SUPPORTED))
		TELL(findings, "extended-speeds", true, "they show %s bit 31 of the modifier",
		     port_info_get(plain, FIELD_EXTENDED_SPEED_SUPPORTED) ? "even without"
									  : "only with");
}

/* NULL if its block was not given. */
static const uint8_t *ar_entry(const struct recorded_kind *kind, unsigned lid)
{
	const uint8_t *block = recorded_smp(kind, VENDOR_AR_LINEAR_TABLE, lid / AR_LIDS_IN_BLOCK);

	return block ? block + lid % AR_LIDS_IN_BLOCK * AR_ENTRY_BYTES : NULL;
}

/* Block 0 is the same wherever its number goes, so only the LIDs after it tell. */
static void tell_of_ar_table(json_t *findings, const struct recorded_kind *kind)
{
	const uint8_t *info = recorded_smp(kind, UMAD_SM_ATTR_SWITCH_INFO, 0);
	unsigned top = info ? get_be16(info + offsetof(ib_switch_info_t, lin_top)) : 0;
	unsigned telling = 0, differing = 0;

	if (!recorded(kind, CLASS_SMP, VENDOR_AR_LINEAR_TABLE, 0))
		return;
	for (unsigned lid = 1; lid < PROBED_LIDS && lid <= top; lid++) {
		const uint8_t *plain =
			recorded_smp(kind, UMAD_SM_ATTR_LINEAR_FT, lid / LIDS_IN_BLOCK);
		const uint8_t *entry = ar_entry(kind, lid);
		uint8_t port = plain ? plain[lid % LIDS_IN_BLOCK] : NO_ROUTE;

		if (!entry || !port || port == NO_ROUTE)
			continue;
		telling += lid >= AR_LIDS_IN_BLOCK;
		differing += entry[AR_ENTRY_PORT] != port;
	}
	if (differing)
		TELL(findings, "ar-table", false,
		     "with the block as the modifier, %u static ports differ from the linear table",
		     differing);
	else if (telling)
		TELL(findings, "ar-table", true,
		     "the modifier is the block: %u LIDs past the first have the linear table's "
		     "ports",
		     telling);
	else
		TELL(findings, "ar-table", false,
		     "no route of a LID from %d to %d came in both tables", AR_LIDS_IN_BLOCK,
		     PROBED_LIDS - 1);
}

/* A LID's static port should be in the first mask of its group. */
static bool stride_fits(const struct recorded_kind *kind, unsigned stride)
{
	unsigned tried = 0;

	for (unsigned lid = 1; stride && lid < PROBED_LIDS; lid++) {
		const uint8_t *entry = ar_entry(kind, lid);

		if (!entry || entry[0] >> AR_STATE_SHIFT == AR_STATE_STATIC)
			continue;

		unsigned mask = get_be16(entry + AR_ENTRY_GROUP) * stride,
			 port = entry[AR_ENTRY_PORT];
		const uint8_t *block =
			recorded_smp(kind, VENDOR_AR_GROUP_TABLE, mask / AR_MASKS_IN_BLOCK);
		if (!mask || !block || port == NO_ROUTE)
			continue;
		if (!(block[mask % AR_MASKS_IN_BLOCK * AR_MASK_BYTES + ar_mask_byte(port)] >>
			      port % 8 &
		      1))
			return false;
		tried++;
	}
	return tried;
}

/* Whether some LID's group lies within what was read, under both readings. */
static bool groups_can_tell(const struct recorded_kind *kind, unsigned larger_stride)
{
	for (unsigned lid = 1; lid < PROBED_LIDS; lid++) {
		const uint8_t *entry = ar_entry(kind, lid);
		unsigned mask = entry ? get_be16(entry + AR_ENTRY_GROUP) * larger_stride : 0;

		if (mask && entry[0] >> AR_STATE_SHIFT != AR_STATE_STATIC &&
		    recorded_smp(kind, VENDOR_AR_GROUP_TABLE, mask / AR_MASKS_IN_BLOCK))
			return true;
	}
	return false;
}

static void tell_of_ar_groups(json_t *findings, const struct recorded_kind *kind)
{
	const uint8_t *info = recorded_smp(kind, VENDOR_AR_INFO, 0);

	if (!info)
		return;
	if (!(info[AR_INFO_FLAGS] & AR_IS_ON)) {
		TELL(findings, "ar-groups", false, "only a switch that routes adaptively can tell");
		return;
	}

	unsigned field = info[AR_INFO_SUBGROUPS] & 0xf;
	bool as_count = stride_fits(kind, field), as_less = stride_fits(kind, field + 1);
	if (as_count != as_less && groups_can_tell(kind, field + 1))
		TELL(findings, "ar-groups", true,
		     "ARInfo's subgroups, %u, are a count%s: masks lie %u apart", field,
		     as_less ? " less one" : "", field + as_less);
	else
		TELL(findings, "ar-groups", false,
		     "the groups that were read do not show whether masks lie %u or %u apart",
		     field, field + 1);
	TELL(findings, "ar-transports", true, "the mask of excluded transports is 0x%02x",
	     info[AR_INFO_EXCLUDED_TRANSPORTS]);
}

struct packing {
	unsigned selector_at, value_at; /* the lowest bit of four, and of eight */
};

static bool has_level(const uint8_t *info, struct packing packing, unsigned selector,
		      unsigned value)
{
	for (unsigned i = 0; i < HIERARCHY_LEVELS; i++) {
		uint32_t level = get_be32(info + HIERARCHY_LEVELS_AT + i * sizeof(level));

		if ((level >> packing.selector_at & 0xf) == selector &&
		    (level >> packing.value_at & 0xff) == value)
			return true;
	}
	return false;
}

/* The labels of an unsplit Quantum-2 are known: two ports to a cage. */
static bool packing_fits(const struct recorded_kind *kind, struct packing packing)
{
	for (unsigned port = 1; port <= PROBED_HIERARCHY_PORTS; port++) {
		const uint8_t *info = recorded_smp(kind, ATTRIBUTE_HIERARCHY_INFO, port);

		if (!info || !has_level(info, packing, SELECTS_CAGE, (port + 1) / 2) ||
		    !has_level(info, packing, SELECTS_PORT, (port - 1) % 2 + 1))
			return false;
	}
	return true;
}

static void tell_of_hierarchy(json_t *findings, const struct recorded_kind *kind)
{
	const struct recorded_answer *answer =
		recorded(kind, CLASS_SMP, ATTRIBUTE_HIERARCHY_INFO, 1);
	struct packing found = { 0 };
	unsigned fitting = 0;

	if (!answer)
		return;
	for (unsigned selector_at = 0; selector_at <= 28; selector_at += 4)
		for (unsigned value_at = 0; value_at <= 24; value_at += 4)
			if (packing_fits(kind, (struct packing){ selector_at, value_at }) &&
			    !fitting++)
				found = (struct packing){ selector_at, value_at };
	if (fitting == 1)
		TELL(findings, "hierarchy", true,
		     "a level has its selector from bit %u, and its value from bit %u",
		     found.selector_at, found.value_at);
	else
		TELL(findings, "hierarchy", false, "%s",
		     answer->time_count && !answer->status
			     ? "HierarchyInfo is recorded, but no one packing gives two ports to a "
			       "cage"
			     : "it advertises HierarchyInfo, but does not give it");
}

static void tell_of_vport_checks(json_t *findings, const struct recorded_kind *kind,
				 const uint8_t *info)
{
	const uint8_t *node = recorded_smp(kind, UMAD_SM_ATTR_NODE_INFO, 0),
		      *states = recorded_smp(kind, VENDOR_VPORT_STATE, 0),
		      *first = recorded_smp(kind, VENDOR_VPORT_INFO, 0),
		      *second = recorded_smp(kind, VENDOR_VPORT_INFO, 1 << VPORT_INDEX_SHIFT);
	const char *doubt = NULL;

	if (info[VIRTUALIZATION_REVISION])
		doubt = "the revision is not 0";
	else if (!node || !states || !first)
		doubt = "it does not show vport 0";
	else if (vport_guid(first) != mad_get_field64((void *)node, 0, IB_NODE_PORT_GUID_F))
		doubt = "vport 0 does not have the port's GUID";
	else if (second && vport_guid(second) == vport_guid(first))
		doubt = "index 1 shows vport 0";
	else if (vport_state(first) != vport_state_in_block(states, 0) ||
		 (second && vport_state(second) != vport_state_in_block(states, 1)))
		doubt = "VPortState and VPortInfo disagree";
	TELL(findings, "vport-checks", !doubt, "%s; virtualization is %s",
	     doubt ? doubt : "the checks pass",
	     info[VIRTUALIZATION_FLAGS] & VIRTUALIZATION_IS_ON ? "on" : "off");
}

static void tell_of_vport_pkeys(json_t *findings, const struct recorded_kind *kind)
{
	const uint8_t *own = recorded_smp(kind, UMAD_SM_ATTR_PKEY_TABLE, 0),
		      *first = recorded_smp(kind, VENDOR_VPORT_PKEY_TABLE, 0),
		      *second = recorded_smp(kind, VENDOR_VPORT_PKEY_TABLE, 1);

	if (!own || !first || !second || !memcmp(first, second, SMP_DATA_BYTES))
		TELL(findings, "vport-pkeys", false, "vport 0 shows no two different blocks");
	else
		TELL(findings, "vport-pkeys", true,
		     "the block is in the modifier's lower half, and vport 0 has %s keys",
		     memcmp(own, first, SMP_DATA_BYTES) ? "other than the port's" : "the port's");
}

static void tell_of_vports(json_t *findings, const struct recorded_kind *kind)
{
	const uint8_t *info = recorded_smp(kind, VENDOR_VIRTUALIZATION_INFO, 0);
	const uint8_t *first = recorded_smp(kind, VENDOR_VPORT_GUID_INFO, 0),
		      *second = recorded_smp(kind, VENDOR_VPORT_GUID_INFO, 1 << VPORT_INDEX_SHIFT);

	if (!info)
		return;
	if (first && second && get_be64(second) && get_be64(first) != get_be64(second))
		TELL(findings, "vport-index", true, "the index is in the modifier's upper half");
	else
		TELL(findings, "vport-index", false,
		     "no second GUID shows under index 1; the highest index is %u",
		     get_be16(info + VIRTUALIZATION_TOP));
	tell_of_vport_checks(findings, kind, info);
	tell_of_vport_pkeys(findings, kind);
}

static void tell_of_congestion_blocks(json_t *findings, const struct recorded_kind *kind)
{
	unsigned blocks = 0, expected = kind->port_count / PORTS_IN_CONGESTION_BLOCK + 1;

	while (recorded_data(kind, UMAD_CLASS_CONG_MGMT, ATTRIBUTE_SWITCH_PORT_CONGESTION, blocks))
		blocks++;
	if (blocks)
		TELL(findings, "congestion-ports", blocks == expected,
		     "SwitchPortCongestionSetting takes %u modifiers; blocks of 32 ports need %u",
		     blocks, expected);
}

static void tell_of_congestion(json_t *findings, const struct recorded_kind *kind)
{
	static const char *const conduct[] = {
		[RECORDED_CC_WHOLE] = "it has the standard congestion control",
		[RECORDED_CC_REFUSED] = "it refuses the class of congestion control",
		[RECORDED_CC_PART] =
			"it has the class of congestion control, but no CongestionInfo",
		[RECORDED_CC_SILENT] = "it is silent to congestion control, or has another CC_Key",
	};
	enum recorded_congestion found = recorded_congestion(kind);

	if (found != RECORDED_CC_UNASKED)
		TELL(findings, "congestion", found != RECORDED_CC_SILENT, "%s", conduct[found]);
	tell_of_congestion_blocks(findings, kind);
}

json_t *probe_open_questions(const struct recorded_kind *kind)
{
	json_t *findings = json_array();

	tell_of_port0(findings, kind);
	tell_of_speeds(findings, kind);
	tell_of_ar_table(findings, kind);
	tell_of_ar_groups(findings, kind);
	tell_of_hierarchy(findings, kind);
	tell_of_vports(findings, kind);
	tell_of_congestion(findings, kind);
	return findings;
}
