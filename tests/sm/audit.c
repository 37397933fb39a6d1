/* The ports' tables are mended when somebody else has changed them. */
#include "conf/conf.h"
#include "tests/conf/support.h"
#include "tests/support/rig.h"

static const struct {
	const char *node;
	uint16_t attribute;
	uint32_t modifier;
} blocks[] = {
	{ "h3", UMAD_SM_ATTR_PKEY_TABLE, 0 },
	{ "leaf1", UMAD_SM_ATTR_PKEY_TABLE, 1 << 16 },
	{ "leaf1", UMAD_SM_ATTR_VL_ARB_TABLE, 1 << 16 | 1 },
	{ "leaf1", UMAD_SM_ATTR_SLVL_TABLE, 1 },
	{ "h3", UMAD_SM_ATTR_SLVL_TABLE, 0 },
};

static void exchange(struct rig *rig, int which, uint8_t method, uint8_t *data)
{
	struct rig_smp smp = { NULL, rig_lid(rig, blocks[which].node), method,
			       blocks[which].attribute, blocks[which].modifier };

	ck_assert_int_eq(rig_smp(rig, rig_port(rig, "h1"), smp, data), 0);
}

static struct rig *start_manager(void)
{
	struct rig *rig = rig_create("fattree2 4", 0);

	rig_set_policy(rig_add_manager(rig, NULL),
		       must_load("partitions: [{name: default, pkey: 0x7fff, full: [all]},"
				 " {name: a, pkey: 0x10, full: [all-hosts]}]\n"
				 "qos: {classes: [{name: mpi, sl: 2, priority: true}]}\n"));
	rig_start(rig->first);
	return rig;
}

/* As if every port showed one SL on another VL than it was given. */
static void bend_maps(UNUSED void *context, const struct mad_message *message, bool outgoing)
{
	if (!outgoing && mad_header_read(message->bytes).attribute == UMAD_SM_ATTR_SLVL_TABLE)
		((uint8_t *)message->bytes)[MAD_DATA_OFFSET + 7] |= 0xf;
}

TEST(what_ports_make_of_their_qos_tables_is_no_drift)
{
	struct rig *rig = start_manager();

	mad_engine_tap(rig->manager->engine, bend_maps, NULL);
	rig_wait_up(rig->first);
	rig_run(rig, 1 * SECONDS);
	sim_clear_counters(rig->sim);
	rig_run(rig, 400 * SECONDS);
	ck_assert_uint_eq(rig_counters(rig)->sets, 0);
	ck_assert_uint_eq(rig->manager->times_up, 1);
	rig_destroy(rig);
}

TEST_SEEDS(a_changed_block_is_written_once, ARRAY_LENGTH(blocks))
{
	struct rig *rig = start_manager();
	uint8_t wanted[SMP_DATA_BYTES] = { 0 }, held[SMP_DATA_BYTES];

	rig_settle(rig);
	exchange(rig, seed, UMAD_METHOD_GET, wanted);
	memcpy(held, wanted, sizeof(held));
	if (blocks[seed].attribute == UMAD_SM_ATTR_PKEY_TABLE)
		held[2] ^= PKEY_FULL_MEMBER >> 8;
	else
		held[3] ^= 1;
	exchange(rig, seed, UMAD_METHOD_SET, held);
	ck_assert_mem_ne(held, wanted, sizeof(held));

	sim_clear_counters(rig->sim);
	rig_run(rig, 400 * SECONDS);
	exchange(rig, seed, UMAD_METHOD_GET, held);
	ck_assert_mem_eq(held, wanted, sizeof(held));
	ck_assert_uint_eq(rig_counters(rig)->sets, 1);
	if (seed) /* discovery may be the first to read a host's P_Keys */
		ck_assert_uint_eq(test_log_count("is not as it was written"), 1);
	rig_destroy(rig);
}
