#include "manager/mastership/replica_protocol.h"
#include "tests/mastership/managers.h"
#include "tests/sa/client.h"

static void require_held(void *records, const char *section, const char *key, const char *value)
{
	const char *held = records_get(records, section, key);

	REQUIRE((held && !strcmp(held, value)) || !strncmp(section, "local-", strlen("local-")),
		"record %s of %s differs", key, section);
}

static void require_equal_records(const struct rig_manager *a, const struct rig_manager *b)
{
	records_each(a->options.records, NULL, require_held, b->options.records);
	records_each(b->options.records, NULL, require_held, a->options.records);
}

static void change_at_random(struct records *records, struct random *random)
{
	char key[16], value[700] = { 0 };

	snprintf(key, sizeof(key), "key %u", random_below(random, 200));
	memset(value, 'a' + (int)random_below(random, 26), random_below(random, sizeof(value)));
	records_change(records, "test", key, random_below(random, 4) ? value : NULL);
}

static void require_small(UNUSED void *context, const struct mad_message *message, UNUSED bool out)
{
	if (mad_header_read(message->bytes).class != MAD_CLASS_IBFM)
		return;
	for (size_t i = 224; i < message->length; i++)
		REQUIRE(!message->bytes[i], "byte %zu of a MAD is in use", i);
}

TEST_SEEDS(a_standby_follows_every_change_through_loss, 6)
{
	struct rig *rig = rig_with_master(5);
	struct records *records = rig->first->options.records;
	struct random random = { seed };

	for (int i = 0; i < 300; i++)
		change_at_random(records, &random);

	struct rig_manager *standby = rig_add_manager(rig, "h7");
	records_put(standby->options.records, "test", "stale", "from an earlier term");
	rig_start(standby);
	mad_engine_tap(standby->manager->engine, require_small, NULL);
	sim_faults(rig->sim, rig_node(rig, "leaf3"))->loss = 0.02 * seed;
	for (int i = 0; i < 500; i++) {
		change_at_random(records, &random);
		rig_run(rig, random_below(&random, 40 * MILLISECONDS));
	}
	sim_heal(rig->sim);
	rig_run(rig, 15 * SECONDS);
	require_equal_records(rig->first, standby);
	rig_destroy(rig);
}

TEST(a_standby_never_holds_half_a_change)
{
	struct rig *rig = rig_with_master(5);
	struct records *copy = start_standby(rig, "h7", 1)->options.records;
	char key[16];

	for (int i = 0; i < 1000; i++) {
		snprintf(key, sizeof(key), "%d", i);
		records_put(rig->first->options.records, "test", key, "value");
	}
	RIG_WITHIN(rig, SECONDS, records_get(copy, "test", "0"));
	ck_assert_ptr_nonnull(records_get(copy, "test", "999"));
	rig_destroy(rig);
}

TEST(local_records_stay_where_they_are)
{
	struct rig *rig = rig_with_master(5);
	struct rig_manager *standby = rig_add_manager(rig, "h7");

	records_put(rig->first->options.records, "local-secret", "master's", "1");
	records_put(standby->options.records, "local-secret", "standby's", "2");
	rig_start(standby);
	rig_run(rig, 5 * SECONDS);
	REQUIRE_CONTAINS(status_text(standby), "\"replica\": \"current\"");
	ck_assert_ptr_null(records_get(standby->options.records, "local-secret", "master's"));
	ck_assert_ptr_nonnull(records_get(standby->options.records, "local-secret", "standby's"));
	rig_destroy(rig);
}

TEST(a_malformed_stream_changes_nothing)
{
	static const char stream[] = "+a\0b\0c\0-a\0d\0+a\0e\0f";
	static const char into_local[] = "+local-secret\0b\0c";
	struct records *records = records_create();

	ck_assert(!stream_apply((const uint8_t *)stream, sizeof(stream) - 1, records, false));
	ck_assert(!stream_apply((const uint8_t *)stream + 1, sizeof(stream) - 1, records, false));
	ck_assert(!stream_apply((const uint8_t *)into_local, sizeof(into_local), records, false));
	ck_assert_ptr_null(records_get(records, "a", "b"));
	ck_assert(stream_apply((const uint8_t *)stream, sizeof(stream), records, false));
	ck_assert_str_eq(records_get(records, "a", "e"), "f");
	records_destroy(records);
}

static bool is_served(struct rig *rig, const char *from, const char *claimed, uint64_t key)
{
	uint8_t mad[MAD_BYTES] = { 0 };

	mad_header_write(mad, &(struct mad_header){ .class = MAD_CLASS_IBFM,
						    .class_version = REPLICATION_VERSION,
						    .method = UMAD_METHOD_GET,
						    .tid = 0x7777,
						    .attribute = REPLICATION_READ });
	put_be64(mad + MAD_KEY_OFFSET, key);
	put_be64(mad + READ_AT_READER, guid_of(rig, claimed));

	struct rig_answer *answer = rig_ask(rig, rig_port(rig, from), NULL, mad, sizeof(mad));
	bool served = answer && !answer->header.status;
	free(answer);
	return served;
}

TEST(only_a_standby_with_the_key_is_served)
{
	struct rig *rig = rig_with_master(5);

	start_standby(rig, "h7", 1);
	ck_assert(!is_served(rig, "h3", "h3", 1));
	ck_assert(!is_served(rig, "h3", "h7", 1));
	ck_assert(!is_served(rig, "h7", "h7", 2));
	ck_assert(is_served(rig, "h7", "h7", 1));
	rig_destroy(rig);
}

TEST(a_different_configuration_is_warned_of)
{
	struct rig *rig = rig_with_master(5);
	struct rig_manager *standby = rig_add_manager(rig, "h7");

	rig_write_config(standby,
			 "mastership: {priority: 2}\nhttp: {port: 9316}\napi: {port: 9317}");
	rig_start(standby);
	rig_run(rig, 5 * SECONDS);
	ck_assert_uint_eq(test_log_count("differs"), 0);
	rig_write_config(standby, "sweep: {period: 3s}");
	rig_command(standby, "reload", NULL);
	rig_run(rig, 5 * SECONDS);
	ck_assert_uint_eq(test_log_count("the configuration differs from the master's"), 1);
	REQUIRE_CONTAINS(status_text(standby), "configuration-differs");
	rig_destroy(rig);
}

#define GROUP_A "ff12:401b:ffff::a"
#define GROUP_B "ff12:401b:ffff::b"
#define GROUP_C "ff12:401b:ffff::c"

static void register_service(struct rig *rig, const char *host)
{
	ib_service_record_t service = { .service_id = htobe64(7),
					.service_gid = gid_of(rig, host),
					.service_pkey = htobe16(0xffff),
					.service_lease = UINT32_MAX };
	uint64_t mask = be64toh(IB_SR_COMPMASK_SID | IB_SR_COMPMASK_SGID | IB_SR_COMPMASK_SPKEY |
				IB_SR_COMPMASK_SLEASE);

	REQUIRE_STATUS(ask(rig, host,
			   (struct request){ UMAD_METHOD_SET, UMAD_SA_ATTR_SERVICE_REC, mask,
					     RECORD(service) }),
		       0);
}

/* The members of a group, by a trusted query; it must have this MLID. */
static unsigned members_of(struct rig *rig, const char *mgid, uint16_t mlid)
{
	struct reply all = ask_all(rig, "h1", UMAD_SA_ATTR_MCMEMBER_REC, 1);
	ib_gid_t wanted = gid_from(mgid);
	unsigned count = 0;

	REQUIRE_STATUS(all, 0);
	for (size_t i = 0; i < all.count; i++) {
		const ib_member_rec_t *record = record_at(all, i);

		if (memcmp(record->mgid.raw, wanted.raw, sizeof(wanted.raw)) != 0)
			continue;
		ck_assert_uint_eq(be16toh(record->mlid), mlid);
		count++;
	}
	return count;
}

TEST_SEEDS(registrations_survive_a_kill_a_handover_and_a_restart, 3)
{
	struct rig *rig = rig_with_master(5);
	struct rig_manager *next = seed == 2 ? rig->first : start_standby(rig, "h7", 1);

	/* A gap among the MLIDs, which giving them out anew would close. */
	join(rig, "h2", GROUP_A, FULL);

	uint16_t mlid = join(rig, "h2", GROUP_B, FULL);
	leave(rig, "h2", GROUP_A, FULL);
	join(rig, "h5", GROUP_B, FULL);
	register_service(rig, "h4");
	sim_clear_counters(rig->sim);
	if (seed == 0) {
		rig_run(rig, 2 * SECONDS);
		rig_kill(rig->first);
	} else if (seed == 1) {
		rig_command(rig->first, "handover", NULL);
	} else {
		rig_restart(rig->first);
	}
	rig_wait_up(next);
	ck_assert_uint_eq(members_of(rig, GROUP_B, mlid), 2);
	ck_assert_uint_eq(members_of(rig, GROUP_A, 0), 0);
	ck_assert_uint_eq(ask_all(rig, "h1", UMAD_SA_ATTR_SERVICE_REC, 1).count, 1);
	ck_assert_uint_eq(rig_counters(rig)->lft_sets, 0);
	rig_destroy(rig);
}

static void note_events(void *all, unsigned events)
{
	*(unsigned *)all |= events;
}

static bool take_nothing(UNUSED void *context, UNUSED const struct sim_packet *packet)
{
	return false;
}

TEST(a_join_too_late_to_be_copied_comes_back_by_reregistration)
{
	static const struct sim_host_ops ops = { take_nothing, note_events };
	struct rig *rig = rig_with_master(5);
	struct rig_manager *standby = start_standby(rig, "h7", 1);
	unsigned events = 0;
	struct sim_host *host = sim_attach(rig->sim, rig_port(rig, "h2"), &ops, &events);

	join(rig, "h2", GROUP_A, FULL);
	rig_kill(rig->first);
	RIG_WITHIN(rig, 4 * SECONDS, events & SMA_EVENT_REREGISTER);

	uint16_t mlid = join(rig, "h2", GROUP_A, FULL);
	rig_wait_up(standby);
	ck_assert_uint_eq(members_of(rig, GROUP_A, mlid), 1);
	sim_detach(host);
	rig_destroy(rig);
}

TEST(master_standby_master_leaves_no_stale_registration)
{
	struct rig *rig = rig_with_master(5);
	struct rig_manager *other = start_standby(rig, "h7", 1);

	join(rig, "h2", GROUP_A, FULL);
	rig_run(rig, 2 * SECONDS);
	rig_kill(rig->first);
	rig_wait_up(other);
	leave(rig, "h2", GROUP_A, FULL);

	uint16_t mlid = join(rig, "h3", GROUP_C, FULL);
	rig_start(rig->first);
	rig_wait_up(rig->first);
	ck_assert_ptr_eq(rig_master(rig), rig->first);
	ck_assert_uint_eq(members_of(rig, GROUP_A, 0), 0);
	ck_assert_uint_eq(members_of(rig, GROUP_C, mlid), 1);
	ck_assert_uint_eq(ask_all(rig, "h1", UMAD_SA_ATTR_SM_INFO_REC, 1).count, 2);
	rig_destroy(rig);
}

TEST(a_standby_with_an_older_file_restores_no_access)
{
	static const char before[] = "partitions: [{name: a, pkey: 0x10, full: [h2, h3, h4]}]";
	struct rig *rig = rig_create(SMALL_TREE, 0);
	struct rig_manager *master = rig_add_manager(rig, "h0"),
			   *standby = rig_add_manager(rig, "h7");
	uint32_t h2 = rig_port(rig, "h2");

	rig_write_config(master, before);
	rig_write_config(standby, before);
	rig_start(master);
	rig_wait_up(master);
	rig_start(standby);
	ck_assert(rig_can_send(rig, h2, rig_port(rig, "h4"), 0x8010, 0));
	rig_write_config(master, "partitions: [{name: a, pkey: 0x10, full: [h2, h3]}]");
	rig_command(master, "reload", NULL);
	rig_run(rig, 2 * SECONDS);
	rig_kill(master);
	rig_settle(rig);
	ck_assert(rig_can_send(rig, h2, rig_port(rig, "h3"), 0x8010, 0));
	ck_assert(!rig_can_send(rig, h2, rig_port(rig, "h4"), 0x8010, 0));
	rig_destroy(rig);
}

TEST(a_standby_gives_a_returning_host_its_old_lid)
{
	struct rig *rig = rig_with_master(5);
	uint16_t lid = rig_lid(rig, "h4");

	sim_power(rig->sim, rig_node(rig, "h2"), false);
	sim_power(rig->sim, rig_node(rig, "h4"), false);
	rig_settle(rig);

	struct rig_manager *standby = start_standby(rig, "h7", 1);
	rig_kill(rig->first);
	rig_wait_up(standby);
	sim_power(rig->sim, rig_node(rig, "h4"), true);
	rig_settle(rig);
	ck_assert_uint_eq(rig_lid(rig, "h4"), lid);
	rig_destroy(rig);
}
