/* Services, subscriptions and alias GUIDs, and what becomes of all registrations at a restart. */
#include "sa/sa.h"
#include "tests/sa/client.h"

enum { MASK_SERVICE = 0x77, MASK_NAME = 0x40, MASK_ALIAS_1 = 0x23, OWN_QP = 0x1234, KEY = 1 };

#define ALIAS UINT64_C(0x0200000000abcdef)

static ib_service_record_t service(struct rig *rig, const char *host, uint64_t id, uint32_t lease)
{
	return (ib_service_record_t){
		.service_id = htobe64(id),
		.service_gid = gid_of(rig, host),
		.service_pkey = 0xffff,
		.service_lease = htobe32(lease),
		.service_key = { 7 },
		.service_name = "storage",
	};
}

static struct reply ask_service(struct rig *rig, const char *host, uint8_t method,
				ib_service_record_t record, uint64_t mask)
{
	return ask(rig, host,
		   (struct request){ method, UMAD_SA_ATTR_SERVICE_REC, mask, RECORD(record) });
}

static const ib_service_record_t *first_service(struct rig *rig, uint64_t key)
{
	return record_at(ask_all(rig, "h7", UMAD_SA_ATTR_SERVICE_REC, key), 0);
}

TEST(a_lease_runs_out_unless_it_is_renewed)
{
	struct rig *rig = rig_up("fattree2 4");

	REQUIRE_STATUS(
		ask_service(rig, "h1", UMAD_METHOD_SET, service(rig, "h1", 1, 10), MASK_SERVICE),
		0);
	rig_run(rig, 7 * SECONDS);
	ck_assert_int_eq(be32toh(first_service(rig, 0)->service_lease), 3);
	ck_assert_int_eq(first_service(rig, 0)->service_key[0], 0);
	ck_assert_int_eq(first_service(rig, KEY)->service_key[0], 7);
	REQUIRE_STATUS(
		ask_service(rig, "h1", UMAD_METHOD_SET, service(rig, "h1", 1, 10), MASK_SERVICE),
		0);
	rig_run(rig, 9 * SECONDS);
	ck_assert_int_eq(sa_count(rig, "services"), 1);
	rig_run(rig, SECONDS);
	ck_assert_int_eq(ask_all(rig, "h7", UMAD_SA_ATTR_SERVICE_REC, 0).count, 0);
	rig_run(rig, SECONDS);
	ck_assert_int_eq(sa_count(rig, "services"), 0);
	rig_destroy(rig);
}

TEST(services_are_their_port_s_own_and_limited_in_number)
{
	struct rig *rig = rig_up_with("fattree2 4", "sa: {max-services: 2}\n");
	ib_service_record_t first = service(rig, "h1", 1, UINT32_MAX);

	REQUIRE_STATUS(ask_service(rig, "h2", UMAD_METHOD_SET, first, MASK_SERVICE), DENIED);
	REQUIRE_STATUS(ask_service(rig, "h1", UMAD_METHOD_SET, first, MASK_NAME),
		       TOO_FEW_COMPONENTS);
	for (unsigned id = 1; id <= 3; id++)
		ck_assert_int_eq(ask_service(rig, "h1", UMAD_METHOD_SET,
					     service(rig, "h1", id, UINT32_MAX), MASK_SERVICE)
					 .status,
				 id == 3 ? NO_RESOURCES : 0);
	REQUIRE_STATUS(ask_service(rig, "h2", UMAD_SA_METHOD_DELETE, first, MASK_SERVICE), DENIED);
	REQUIRE_STATUS(ask_service(rig, "h2", UMAD_SA_METHOD_DELETE, first, MASK_NAME), NO_RECORDS);
	REQUIRE_STATUS(ask_service(rig, "h1", UMAD_SA_METHOD_DELETE, first, MASK_NAME), TOO_MANY);
	REQUIRE_STATUS(ask_service(rig, "h1", UMAD_SA_METHOD_DELETE, first, MASK_SERVICE), 0);
	ck_assert(be64toh(first_service(rig, 0)->service_id) == 2);
	rig_fault(rig, "power h1 off");
	rig_settle(rig);
	ck_assert_int_eq(sa_count(rig, "services"), 0);
	rig_destroy(rig);
}

/* As srp_daemon does. Returns the status. */
static int subscribe(struct listener *listener, uint16_t trap, bool on)
{
	ib_inform_info_t info = {
		.lid_range_begin = 0xffff,
		.is_generic = 1,
		.subscribe = on,
		.trap_type = 0xffff,
		.g_or_v.generic = { .trap_num = htobe16(trap),
				    .qpn_resp_time_val = htobe32(on ? 18 : listener->qpn << 8),
				    .node_type_msb = 0xff,
				    .node_type_lsb = 0xffff },
	};

	listener->heard.count = 0;
	listener_ask(listener,
		     (struct request){ UMAD_METHOD_SET, UMAD_ATTR_INFORM_INFO, 0, RECORD(info) });
	RIG_UNTIL(listener->rig, listener->heard.count);
	listener->heard.count = 0;
	return mad_header_read(listener->heard.items[0].mad).status;
}

/* The Reports so far with this number, whose details have this GID unless it is NULL. */
static unsigned reports(const struct listener *listener, uint16_t trap, const ib_gid_t *gid)
{
	unsigned count = 0;

	VEC_FOREACH (heard, &listener->heard) {
		const uint8_t *notice = heard->mad + SA_HEADER;

		count += mad_header_read(heard->mad).method == UMAD_METHOD_REPORT &&
			 get_be16(notice + 4) == trap &&
			 (!gid || !memcmp(notice + 16, gid, GID_BYTES));
	}
	return count;
}

TEST(srp_daemon_hears_of_ports_on_its_own_queue_pair)
{
	struct rig *rig = rig_up("fattree2 4");
	struct listener *daemon = listen_on(rig, "h1", OWN_QP);
	ib_gid_t target = gid_of(rig, "h6"), manager = gid_of(rig, "h0");

	ck_assert_int_eq(subscribe(daemon, 64, true), 0);
	ck_assert_int_eq(subscribe(daemon, 144, true), 0);
	ck_assert_int_eq(subscribe(daemon, 144, true), 0);
	sma_set_capabilities(sim_node(rig->sim, rig_node(rig, "h6")), 1, 1 << 19, 0);
	rig_run(rig, SECONDS);
	ck_assert_int_eq(reports(daemon, 144, NULL), 1);
	ck_assert_mem_eq(daemon->heard.items[0].mad + SA_HEADER + 64, &target, GID_BYTES);

	ck_assert_int_eq(subscribe(daemon, 144, false), 0);
	ck_assert_int_eq(subscribe(daemon, 144, false), INVALID);
	rig_fault(rig, "power h6 off");
	rig_settle(rig);
	rig_fault(rig, "power h6 on");
	rig_settle(rig);
	ck_assert_int_eq(daemon->heard.count, 1);
	ck_assert_int_eq(reports(daemon, 64, &target), 1);
	ck_assert_mem_eq(daemon->heard.items[0].mad + SA_HEADER, "\x83\0\0\x04", 4);
	ck_assert_mem_eq(daemon->heard.items[0].mad + SA_HEADER + 64, &manager, GID_BYTES);
	listener_close(daemon);
	rig_destroy(rig);
}

TEST(a_report_is_repeated_and_a_deaf_subscriber_holds_up_no_other)
{
	struct rig *rig = rig_up("fattree2 4");
	struct listener *deaf = listen_on(rig, "h1", OWN_QP), *keen = listen_on(rig, "h2", OWN_QP);
	ib_gid_t group = gid_from("ff12::1");

	subscribe(deaf, 0xffff, true);
	subscribe(keen, 0xffff, true);
	deaf->ignores_reports = true;
	for (unsigned i = 0; i < 50; i++) {
		join(rig, "h3", "ff12::1", FULL);
		leave(rig, "h3", "ff12::1", FULL);
	}
	rig_run(rig, 100 * MILLISECONDS);
	ck_assert_int_eq(reports(keen, 66, &group), 50);
	ck_assert_int_eq(reports(keen, 67, &group), 50);
	rig_run(rig, 60 * SECONDS);
	ck_assert_int_eq(reports(deaf, 66, &group), 4);
	ck_assert_int_eq(sa_count(rig, "reports_lost"), 2);
	listener_close(deaf);
	listener_close(keen);
	rig_destroy(rig);
}

TEST(subscribers_hear_nothing_of_other_partitions_or_of_keys)
{
	struct rig *rig =
		rig_up_with("fattree2 4", "sa: {max-subscriptions: 1}\n"
					  "partitions:\n"
					  "  - {name: default, pkey: 0x7fff, limited: [all]}\n"
					  "  - {name: a, pkey: 0x10, full: [h1, h2]}\n");
	struct listener *tenant = listen_on(rig, "h1", OWN_QP);
	ib_gid_t neighbour = gid_of(rig, "h2");

	ck_assert_int_eq(subscribe(tenant, 257, true), INVALID);
	ck_assert_int_eq(subscribe(tenant, 0xffff, true), 0);
	ck_assert_int_eq(subscribe(tenant, 64, true), NO_RESOURCES);
	sma_report_violation(sim_node(rig->sim, rig_node(rig, "h2")), 1, SMA_TRAP_BAD_P_KEY,
			     &(struct sma_violation){ .key = 0x20 });
	rig_run(rig, SECONDS);
	rig_fault(rig, "power h2 off");
	rig_fault(rig, "power h3 off");
	rig_settle(rig);
	ck_assert_int_eq(tenant->heard.count, 1);
	ck_assert_int_eq(reports(tenant, 65, &neighbour), 1);
	listener_close(tenant);
	rig_destroy(rig);
}

TEST(a_subscription_by_the_well_known_key_loses_its_trust_among_tenants)
{
	struct rig *rig = rig_up("fattree2 4");
	struct listener *tenant = listen_on(rig, "h1", OWN_QP);
	ib_gid_t first = gid_of(rig, "h4"), second = gid_of(rig, "h5");
	ib_inform_info_t info = { .lid_range_begin = 0xffff,
				  .is_generic = 1,
				  .subscribe = 1,
				  .trap_type = 0xffff,
				  .g_or_v.generic = { .trap_num = 0xffff,
						      .node_type_msb = 0xff,
						      .node_type_lsb = 0xffff } };

	listener_ask(tenant, (struct request){ UMAD_METHOD_SET, UMAD_ATTR_INFORM_INFO, RECORD(info),
					       .key = 1 });
	rig_fault(rig, "power h4 off");
	rig_settle(rig);
	ck_assert_int_eq(reports(tenant, 65, &first), 1);

	/* Nor does a secret key, set later, give it back. */
	reconfigure(rig, "partitions: [{name: a, pkey: 0x10, full: [h1, h2]}]");
	rig_set_policy(rig->first, policy_derive(rig->manager->policy));
	rig->first->options.policy->keys.sa_key.value = 77;
	rig_restart(rig->first);
	rig_settle(rig);
	ck_assert_int_eq(sa_count(rig, "subscriptions"), 1);
	rig_fault(rig, "power h5 off");
	rig_settle(rig);
	ck_assert_int_eq(reports(tenant, 65, &second), 0);
	listener_close(tenant);
	rig_destroy(rig);
}

static struct reply ask_alias(struct rig *rig, const char *host, uint8_t method, const char *port,
			      uint64_t guid)
{
	ib_guidinfo_record_t record = { htobe16(rig_lid(rig, port)),
					.guid_info.guid[1] = htobe64(guid) };

	return ask(rig, host,
		   (struct request){ method, UMAD_SA_ATTR_GUID_INFO_REC, MASK_ALIAS_1,
				     RECORD(record) });
}

static uint64_t granted(struct reply reply)
{
	return be64toh(((const ib_guidinfo_record_t *)record_at(reply, 0))->guid_info.guid[1]);
}

static uint64_t installed_alias(struct rig *rig, const char *host, unsigned index)
{
	rig_run(rig, SECONDS);
	return sma_guid(sim_node(rig->sim, rig_node(rig, host)), 1, index);
}

TEST(an_alias_is_written_to_its_port_and_serves_for_paths_and_groups)
{
	struct rig *rig = rig_up("fattree2 4");
	ib_path_rec_t path = path_request(rig, "h2", "h1", 0xffff);
	ib_member_rec_t member = member_request(rig, "h1", BROADCAST, FULL);

	path.dgid.unicast.interface_id = member.port_gid.unicast.interface_id = htobe64(ALIAS);
	REQUIRE_STATUS(ask_alias(rig, "h2", UMAD_METHOD_SET, "h1", ALIAS), DENIED);
	ck_assert(granted(ask_alias(rig, "h1", UMAD_METHOD_SET, "h1", ALIAS)) == ALIAS);
	ck_assert(installed_alias(rig, "h1", 1) == ALIAS);
	ck_assert(!granted(ask_alias(rig, "h2", UMAD_METHOD_SET, "h2", ALIAS)));
	ck_assert(!granted(ask_alias(rig, "h2", UMAD_METHOD_SET, "h2", guid_of(rig, "h3"))));

	uint64_t assigned = granted(ask_alias(rig, "h2", UMAD_METHOD_SET, "h2", 0));
	ck_assert(assigned && granted(ask_alias(rig, "h2", UMAD_METHOD_SET, "h2", 0)) == assigned);

	const ib_path_rec_t *got = record_at(ask_path(rig, "h2", &path, MASK_IPOIB_PATH), 0);
	ck_assert(be16toh(got->dlid) == rig_lid(rig, "h1") &&
		  got->dgid.unicast.interface_id == htobe64(ALIAS));
	REQUIRE_STATUS(ask_member(rig, "h1", UMAD_METHOD_SET, &member, MASK_JOIN), 0);
	join(rig, "h1", BROADCAST, FULL);
	ck_assert_int_eq(sa_count(rig, "memberships"), 2);

	ck_assert(!granted(ask_alias(rig, "h1", UMAD_SA_METHOD_DELETE, "h1", 0)));
	ck_assert(!installed_alias(rig, "h1", 1));
	ck_assert_int_eq(sa_count(rig, "memberships"), 1);
	REQUIRE_STATUS(ask_path(rig, "h2", &path, MASK_IPOIB_PATH), NO_RECORDS);
	rig_destroy(rig);
}

TEST(the_audit_mends_an_alias_that_was_wiped)
{
	struct rig *rig = rig_up("fattree2 4");
	struct rig_smp wipe = { NULL, rig_lid(rig, "h1"), UMAD_METHOD_SET, UMAD_SM_ATTR_GUID_INFO };

	ck_assert(granted(ask_alias(rig, "h1", UMAD_METHOD_SET, "h1", ALIAS)) == ALIAS);
	ck_assert(installed_alias(rig, "h1", 1) == ALIAS);
	ck_assert(!rig_smp(rig, rig_port(rig, "h2"), wipe, (uint8_t[SMP_DATA_BYTES]){ 0 }));
	ck_assert(!installed_alias(rig, "h1", 1));
	rig_run(rig, 70 * SECONDS);
	ck_assert(installed_alias(rig, "h1", 1) == ALIAS);
	rig_destroy(rig);
}

TEST(an_alias_leaves_those_of_another_manager_in_place)
{
	struct rig *rig = rig_up("fattree2 4");
	uint8_t block[SMP_DATA_BYTES] = { [23] = 0x77 };

	ck_assert(!rig_smp(rig, rig_port(rig, "h1"),
			   (struct rig_smp){ "", .method = UMAD_METHOD_SET,
					     .attribute = UMAD_SM_ATTR_GUID_INFO },
			   block));
	ask_alias(rig, "h1", UMAD_METHOD_SET, "h1", ALIAS);
	ck_assert(installed_alias(rig, "h1", 1) == ALIAS && installed_alias(rig, "h1", 2) == 0x77);
	rig_destroy(rig);
}

static void count_table_sets(void *count, const struct sim_set *set)
{
	*(unsigned *)count += set->header.attribute == UMAD_SM_ATTR_MCAST_FT ||
			      set->header.attribute == UMAD_SM_ATTR_GUID_INFO;
}

TEST_SEEDS(registrations_outlive_a_restart_and_a_takeover_without_a_write, 2)
{
	struct rig *rig = rig_up("fattree3 4");
	struct listener *daemon = listen_on(rig, "h2", OWN_QP);
	unsigned sets = 0;

	if (seed)
		rig_start(rig_add_manager(rig, "h15"));
	join(rig, "h1", "ff12::1", FULL);

	uint16_t mlid = join(rig, "h1", "ff12::2", FULL);
	join(rig, "h9", "ff12::2", SEND_ONLY);
	leave(rig, "h1", "ff12::1", FULL);
	ask_service(rig, "h1", UMAD_METHOD_SET, service(rig, "h1", 1, UINT32_MAX), MASK_SERVICE);
	ask_alias(rig, "h1", UMAD_METHOD_SET, "h1", ALIAS);
	subscribe(daemon, 66, true);
	rig_settle(rig);

	sim_on_set(rig->sim, count_table_sets, &sets);
	rig_kill(rig->first);
	if (!seed)
		rig_start(rig->first);
	rig_settle(rig);
	rig_run(rig, 30 * SECONDS);
	ck_assert_int_eq(sets, 0);
	ck_assert_int_eq(sa_count(rig, "memberships"), 2);
	ck_assert_int_eq(first_service(rig, KEY)->service_key[0], 7);
	ck_assert(granted(ask_alias(rig, "h1", UMAD_METHOD_SET, "h1", 0)) == ALIAS);
	ck_assert_int_eq(join(rig, "h4", "ff12::2", NON_MEMBER), mlid);
	ck_assert_int_eq(daemon->heard.count, 0);
	join(rig, "h4", "ff12::3", FULL);
	rig_run(rig, SECONDS);
	ck_assert_int_eq(reports(daemon, 66, NULL), 1);
	listener_close(daemon);
	rig_destroy(rig);
}

static void count_record(void *count, UNUSED const char *section, UNUSED const char *key,
			 UNUSED const char *value)
{
	++*(unsigned *)count;
}

TEST(stored_records_that_are_damaged_or_stale_are_dropped)
{
	struct rig *rig = rig_up("fattree2 4");
	struct records *records = rig->first->options.records;
	unsigned count = 0;

	join(rig, "h1", "ff12::1", FULL);
	join(rig, "h2", BROADCAST, FULL);
	ck_assert_str_eq(records_get(records, "sa-members", BROADCAST " 0x0002c90300000071"), "1");
	rig_kill(rig->first);
	rig_fault(rig, "power h1 off");
	for (const struct section *const *section = sa_sections; *section; section++) {
		records_put(records, (*section)->name, "", "");
		records_put(records, (*section)->name, "ff12::9 0x0002c90300000071",
			    "99 x y z 1 2 3 4 5");
	}
	rig_start(rig->first);
	rig_wait_up(rig->first);
	for (const struct section *const *section = sa_sections; *section; section++)
		records_each(records, (*section)->name, count_record, &count);
	ck_assert_int_eq(count, 2);
	ck_assert_int_eq(sa_count(rig, "memberships"), 1);
	rig_destroy(rig);
}

TEST(many_stored_registrations_are_taken_up_in_turns_and_ahead_of_subnet_up)
{
	struct rig *rig = rig_up("fattree2 4");
	char mgid[48];

	for (unsigned i = 0; i < 3000; i++) {
		snprintf(mgid, sizeof(mgid), "ff12:601b:ffff::1:ff00:%x", i);
		join(rig, host_name(i % 8), mgid, FULL);
	}

	uint16_t mlid = join(rig, "h1", mgid, FULL);
	rig_settle(rig);
	rig_restart(rig->first);
	sim_clear_counters(rig->sim);
	RIG_UNTIL(rig, rig->manager->times_up);
	ck_assert_int_eq(sa_count(rig, "memberships"), 3001);
	ck_assert_int_eq(join(rig, "h1", mgid, FULL), mlid);
	rig_run(rig, 30 * SECONDS);
	ck_assert_int_eq(rig_counters(rig)->mft_sets, 0);
	rig_destroy(rig);
}
