#include "fabric/m_key.h"
#include "fabric/names.h"
#include "mad/wire/ib.h"
#include "mad/wire/port_info.h"
#include "tests/support/test.h"

TEST(port_info_fields_lie_where_libibmad_has_them)
{
	static const struct {
		enum port_field ours;
		enum MAD_FIELDS theirs;
	} pairs[] = {
		{ FIELD_LID, IB_PORT_LID_F },
		{ FIELD_SM_LID, IB_PORT_SMLID_F },
		{ FIELD_CAPABILITIES, IB_PORT_CAPMASK_F },
		{ FIELD_M_KEY_LEASE, IB_PORT_MKEY_LEASE_F },
		{ FIELD_WIDTH_ENABLED, IB_PORT_LINK_WIDTH_ENABLED_F },
		{ FIELD_STATE, IB_PORT_STATE_F },
		{ FIELD_PHYSICAL_STATE, IB_PORT_PHYS_STATE_F },
		{ FIELD_LINK_DOWN_DEFAULT, IB_PORT_LINK_DOWN_DEF_F },
		{ FIELD_M_KEY_PROTECTION, IB_PORT_MKEY_PROT_BITS_F },
		{ FIELD_LMC, IB_PORT_LMC_F },
		{ FIELD_SPEED_ENABLED, IB_PORT_LINK_SPEED_ENABLED_F },
		{ FIELD_MTU, IB_PORT_NEIGHBOR_MTU_F },
		{ FIELD_VL_CAP, IB_PORT_VL_CAP_F },
		{ FIELD_VL_HIGH_LIMIT, IB_PORT_VL_HIGH_LIMIT_F },
		{ FIELD_VLARB_HIGH_CAP, IB_PORT_VL_ARBITRATION_HIGH_CAP_F },
		{ FIELD_VLARB_LOW_CAP, IB_PORT_VL_ARBITRATION_LOW_CAP_F },
		{ FIELD_MTU_CAP, IB_PORT_MTU_CAP_F },
		{ FIELD_VL_STALL_COUNT, IB_PORT_VL_STALL_COUNT_F },
		{ FIELD_HOQ_LIFETIME, IB_PORT_HOQ_LIFE_F },
		{ FIELD_VLS, IB_PORT_OPER_VLS_F },
		{ FIELD_GUID_CAP, IB_PORT_GUID_CAP_F },
		{ FIELD_CLIENT_REREGISTER, IB_PORT_CLIENT_REREG_F },
		{ FIELD_SUBNET_TIMEOUT, IB_PORT_SUBN_TIMEOUT_F },
		{ FIELD_EXTENDED_SPEED_SUPPORTED, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F },
		{ FIELD_EXTENDED_SPEED_ENABLED, IB_PORT_LINK_SPEED_EXT_ENABLED_F },
	};

	for (unsigned bit = 0; bit < 8 * SMP_DATA_BYTES; bit++) {
		uint8_t info[SMP_DATA_BYTES] = { 0 };

		info[bit / 8] = 1 << bit % 8;
		for (size_t i = 0; i < ARRAY_LENGTH(pairs); i++)
			REQUIRE(port_info_get(info, pairs[i].ours) ==
					mad_get_field(info, 0, pairs[i].theirs),
				"%s, bit %u", port_fields[pairs[i].ours].name, bit);
	}
}

TEST(rate_codes_are_compared_by_what_they_mean)
{
	ck_assert_uint_eq(rate_code_at_most(link_nominal_mbps((struct link_rate){ 4, SPEED_XDR }),
					    RATE_CODE_HIGHEST),
			  23);
	ck_assert_uint_eq(rate_code_at_most(400000, 18), 18);
	ck_assert_uint_eq(rate_code_at_most(50000, 18), 7);
}

/* Ports hold these, so they can never change. The value is from `openssl dgst -sha256
 * -mac HMAC`. */
TEST(derived_m_keys_stay_the_same)
{
	ck_assert_uint_eq(m_key_for_port((struct m_key_scheme){ 1, true }, 2), 0xc6082264c0f6a09f);
	ck_assert_uint_eq(m_key_for_port((struct m_key_scheme){ 7, false }, 2), 7);
}

TEST(nodes_are_found_by_what_people_call_them)
{
	struct fabric *fabric = fabric_create();
	uint32_t leaf = fabric_add_node(fabric, NODE_SWITCH, 0x10, 4, "MF0;leaf1:MQM8700/U1"), node,
		 port;
	uint32_t second = fabric_add_node(fabric, NODE_CA, 0x20, 1, "gpu001 mlx5_10");
	uint32_t first = fabric_add_node(fabric, NODE_CA, 0x30, 1, "gpu001 mlx5_2");
	struct error error;

	fabric_connect(fabric, fabric_node(fabric, leaf)->first_port + 1,
		       fabric_node(fabric, first)->first_port + 1);
	ck_assert(fabric_resolve_place(fabric, "leaf1:3", &node, &port, &error));
	ck_assert(node == leaf && fabric_port(fabric, port)->number == 3);
	ck_assert(fabric_resolve_node(fabric, "H-0000000000000020", &node, &error) &&
		  node == second);
	ck_assert(fabric_resolve_end_port(fabric, "GPU001", &port, &error));
	ck_assert_uint_eq(fabric_port(fabric, port)->node, first);
	ck_assert(!fabric_resolve_node(fabric, "gpu001", &node, &error));
	REQUIRE_CONTAINS(error.text, "names 2 nodes");
	ck_assert(!fabric_resolve_place(fabric, "leaf1:5", &node, &port, &error));
	REQUIRE_CONTAINS(error.text, "has ports 1 to 4, not 5");
	fabric_destroy(fabric);
}

/* The index of the end port that a text stands for, or NO_INDEX. */
static uint32_t end_port_of(const struct fabric *fabric, const char *text)
{
	struct error error;
	uint32_t port;

	return fabric_resolve_end_port(fabric, text, &port, &error) ? port : NO_INDEX;
}

TEST(a_port_is_found_by_its_lid_and_by_every_form_of_its_guid)
{
	struct fabric *fabric = fabric_create();
	uint32_t leaf = fabric_add_node(fabric, NODE_SWITCH, 0x10, 4, "24");
	uint32_t host = fabric_add_node(fabric, NODE_CA, 0x20, 2, " Gpu001   HCA-1");
	uint32_t own = fabric_node(fabric, leaf)->first_port,
		 second = fabric_node(fabric, host)->first_port + 2;

	fabric_connect(fabric, own + 1, second - 1);
	fabric_connect(fabric, own + 2, second);
	fabric_set_port_guid(fabric, second, 0xe09d730300859080);
	fabric_port(fabric, second)->lid = 24;
	fabric_port(fabric, second)->lmc = 1;
	for (const char *const *text =
		     (const char *const[]){ "e09d:7303:0085:9080", "E0:9D:73:03:00:85:90:80",
					    "e09d730300859080", "0xe09d730300859080",
					    "any (0xe09d730300859080)", "lid 24", "25", "0x19",
					    NULL };
	     *text; text++)
		REQUIRE(end_port_of(fabric, *text) == second, "%s", *text);
	ck_assert_uint_eq(end_port_of(fabric, "24"), own);
	ck_assert_uint_eq(end_port_of(fabric, "gpu001 hca-1"), second - 1);
	for (const char *const *text = (const char *const[]){ "26", "0", "", " ", "e09d:7303:0085",
							      "e09d:7303:0085:908g", NULL };
	     *text; text++)
		REQUIRE(end_port_of(fabric, *text) == NO_INDEX, "%s", *text);
	fabric_destroy(fabric);
}

TEST(one_of_several_adapters_with_the_factorys_name_is_never_picked)
{
	struct fabric *fabric = fabric_create();
	uint32_t leaf = fabric_add_node(fabric, NODE_SWITCH, 0x10, 4, "leaf"), port;
	struct error error;

	for (unsigned i = 1; i <= 2; i++) {
		uint32_t host = fabric_add_node(fabric, NODE_CA, 0x20 * i, 1, "MT4129 ConnectX7");

		fabric_connect(fabric, fabric_node(fabric, leaf)->first_port + i,
			       fabric_node(fabric, host)->first_port + 1);
	}
	ck_assert(!fabric_resolve_end_port(fabric, "MT4129", &port, &error));
	REQUIRE_CONTAINS(error.text, "names 2 nodes");
	fabric_destroy(fabric);
}
