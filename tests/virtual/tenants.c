/* Virtual ports as the SA, commands and reports see them. */
#include "manager/health/reports.h"
#include "tests/api/cloud.h"
#include "tests/perf/on_call.h"
#include "tests/virtual/functions.h"

#define GROUP "ff12:401b:8010::1"

/* VF(1) and VF(3) share h5. */
static struct rig *three_functions(const char *yaml)
{
	struct rig *rig = virtual_up(yaml);

	give(rig, "h5", 1, VF(1));
	give(rig, "h12", 1, VF(2));
	give(rig, "h5", 2, VF(3));
	rig_settle(rig);
	return rig;
}

TEST(the_sa_knows_a_requester_by_its_gid)
{
	struct rig *rig = three_functions(TENANTS);
	struct guest *a = guest_start(rig, "h5", 1), *b = guest_start(rig, "h5", 2);
	const ib_path_rec_t *path = record_at(guest_ask_path(a, VF(1), VF(2)), 0);

	ck_assert_uint_eq(be16toh(path->slid), rig_lid(rig, "h5"));
	ck_assert_uint_eq(be16toh(path->dlid), rig_lid(rig, "h12"));
	ck_assert_uint_eq(be16toh(path->pkey), 0x8010);
	ck_assert_uint_eq(ib_path_rec_hop_limit(path), 2);
	REQUIRE(a->last.has_grh && gid_read(a->last.grh.dgid).guid == VF(1), "no GRH leads to it");
	REQUIRE_STATUS(guest_ask_path(b, VF(3), VF(2)), NO_RECORDS);
	REQUIRE_STATUS(guest_ask_path(b, VF(1), VF(2)), NO_RECORDS);
	REQUIRE_STATUS(guest_ask_path(a, VF(1), VF(3)), NO_RECORDS);

	/* Its paths lead to itself, VF(2), h9 and the manager. */
	ib_path_rec_t all = { 0 };
	gid_write(&all.sgid, (struct gid){ LINK_LOCAL_PREFIX, VF(1) });
	ck_assert_uint_eq(
		guest_ask(a, (struct request){ UMAD_SA_METHOD_GET_TABLE, UMAD_SA_ATTR_PATH_REC,
					       be64toh(IB_PR_COMPMASK_SGID), RECORD(all) })
			.count,
		4);

	ib_path_rec_t between_hosts = path_request(rig, "h5", "h0", 0xffff);
	path = record_at(ask_path(rig, "h5", &between_hosts, MASK_IPOIB_PATH), 0);
	ck_assert_uint_eq(ib_path_rec_hop_limit(path), 0);

	/* A GID that lives elsewhere, or nowhere, is not taken for the host's. */
	json_int_t dropped = sa_count(rig, "dropped");
	b->guid = VF(2);
	REQUIRE_STATUS(guest_ask_path(b, VF(2), VF(1)), RIG_SILENCE);
	b->guid = VF(9);
	REQUIRE_STATUS(guest_ask_path(b, guid_of(rig, "h5"), guid_of(rig, "h0")), RIG_SILENCE);
	ck_assert_int_eq(sa_count(rig, "dropped"), dropped + 2);
	guest_stop(a);
	guest_stop(b);
	rig_destroy(rig);
}

TEST(groups_and_limits_count_for_each_virtual_port)
{
	struct rig *rig = three_functions(TENANTS "sa: {max-groups: 1, rate-limit: 20}\n");
	struct guest *a = guest_start(rig, "h5", 1), *far = guest_start(rig, "h12", 1),
		     *b = guest_start(rig, "h5", 2);
	uint16_t mlid = be16toh(
		((const ib_member_rec_t *)record_at(guest_join(a, GROUP, 0x8010), 0))->mlid);

	REQUIRE_STATUS(guest_join(far, GROUP, 0x8010), 0);
	REQUIRE_STATUS(guest_join(b, GROUP, 0x8010), INVALID);
	REQUIRE_STATUS(guest_join(a, "ff12:401b:8010::2", 0x8010), NO_RESOURCES);
	REQUIRE_STATUS(guest_join(b, "ff12:401b:8020::2", 0x8020), 0);
	rig_run(rig, 1 * SECONDS);
	REQUIRE(guest_reaches(far, a, 0x8010, mlid), "the tree lacks h5");
	ck_assert_uint_eq(b->datagrams, 0);

	for (unsigned i = 0; i < 100; i++)
		guest_send_request(a,
				   (struct request){ UMAD_METHOD_GET, UMAD_ATTR_CLASS_PORT_INFO });
	rig_run(rig, 5 * MILLISECONDS);
	REQUIRE_STATUS(guest_ask_path(a, VF(1), VF(1)), RIG_SILENCE);
	REQUIRE_STATUS(guest_ask_path(b, VF(3), VF(3)), 0);

	give(rig, "h5", 1, VF(8));
	rig_settle(rig);
	ck_assert_int_eq(sa_count(rig, "memberships"), 2);
	guest_stop(a);
	guest_stop(b);
	guest_stop(far);
	rig_destroy(rig);
}

TEST(subscribers_hear_of_their_own_tenant_only)
{
	struct rig *rig = three_functions(TENANTS);
	struct guest *guests[] = { guest_start(rig, "h5", 1), guest_start(rig, "h5", 2) };
	ib_inform_info_t all = { .lid_range_begin = 0xffff,
				 .is_generic = true,
				 .subscribe = true,
				 .trap_type = 0xffff,
				 .g_or_v.generic = { 0xffff, .node_type_msb = 0xff, 0xffff } };

	for (size_t i = 0; i < 2; i++)
		REQUIRE_STATUS(guest_ask(guests[i],
					 (struct request){ UMAD_METHOD_SET, UMAD_ATTR_INFORM_INFO,
							   RECORD(all) }),
			       0);
	rig_fault(rig, "vport h12 1 none");
	rig_settle(rig);
	give(rig, "h13", 1, VF(2));
	rig_settle(rig);
	ck_assert_uint_eq(guests[0]->reports, 2);
	ck_assert_uint_eq(guests[1]->reports, 0);
	guest_stop(guests[0]);
	guest_stop(guests[1]);
	rig_destroy(rig);
}

TEST(a_change_is_answered_when_the_function_holds_it)
{
	struct rig *rig = virtual_up(ENABLED);
	const char *member = "{'name': 'c', 'host': ['0x0200000000000105'], 'index0': true}";

	rig_fault(rig, "vport-variant h5 own-table-0 1");
	rig_command(rig->first, "partitions isolate", NULL);
	rig_command(rig->first, "partitions create", "{'name': 'c', 'pkey': 48}");
	rig_command(rig->first, "partitions create", "{'name': 'd', 'pkey': 64}");
	rig_command(rig->first, "partitions add", member);
	give(rig, "h5", 1, VF(5));
	give(rig, "h5", 2, VF(6));
	rig_settle(rig);
	REQUIRE_STANDING(rig, "h5", 1, "Active 8030 7fff");

	/* The host's name means the host alone, and a move waits for no other function's keys. */
	rig_command(rig->first, "partitions move", "{'to': 'd', 'host': ['h5'], 'wait': true}");
	REQUIRE_STANDING(rig, "h5", 0, "Active 7fff 8040");
	REQUIRE_STANDING(rig, "h5", 2, "Active 7fff");
	rig_command(rig->first, "partitions move",
		    "{'to': 'd', 'host': ['0x0200000000000106'], 'wait': true}");
	REQUIRE_STANDING(rig, "h5", 2, "Active 7fff 8040");

	member = "{'name': 'c', 'host': ['0x0200000000000105'], 'wait': true}";
	rig_fault(rig, "drop-sets h5 on 0xffb6");
	REQUIRE_CONTAINS(rig_text(rig, rig_command_expecting(rig->first, COMMAND_REFUSED,
							     "partitions remove", member)),
			 "vport 1 (0x0200000000000105) is still behind");
	REQUIRE(!strstr(guard_of(rig, "h5"), "8030"), "the switch port still lets it pass");
	sim_heal(rig->sim);
	rig_run(rig, 40 * SECONDS);
	rig_command(rig->first, "partitions remove", member);
	REQUIRE_STANDING(rig, "h5", 1, "Active 7fff");
	rig_destroy(rig);
}

TEST(a_function_never_passes_for_its_host_nor_stays_behind_unnamed)
{
	struct rig *rig = virtual_up(ENABLED);
	const char *function = "{'name': 'c', 'host': ['0x0200000000000105'], 'wait': true}",
		   *stays = "vport 1 (0x0200000000000105) in ";

	rig_command(rig->first, "partitions isolate", NULL);
	rig_command(rig->first, "partitions create", "{'name': 'c'}");
	rig_command(rig->first, "partitions create", "{'name': 'd'}");
	give(rig, "h5", 1, VF(5));
	rig_settle(rig);
	rig_command(rig->first, "partitions add", function);
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "partitions", "{'name': 'c'}")),
			 "\"h5 vport 1\"");
	REQUIRE_CONTAINS(
		rig_text(rig, rig_command(rig->first, "partitions reach",
					  "{'source': '0x0200000000000105', 'destination': 'h0'}")),
		"\"h5 mlx5_0 vport 1\"");

	static const struct {
		const char *command, *arguments;
		bool warns;
	} cases[] = {
		{ "partitions remove", "{'name': 'c', 'host': ['h5']}", true },
		{ "partitions remove", "{'name': 'd', 'host': ['h5']}", false },
		{ "partitions move", "{'to': 'c', 'host': ['h5']}", false },
		{ "partitions move", "{'to': 'default', 'host': ['h5']}", true },
		{ "partitions move", "{'to': 'd', 'host': ['h5']}", true },
		{ "partitions move", "{'to': 'd', 'host': ['h5', '0x0200000000000105']}", false },
	};
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		const char *said = rig_text(
			rig, rig_command(rig->first, cases[i].command, cases[i].arguments));

		REQUIRE(!!strstr(said, stays) == cases[i].warns, "%s: %s", cases[i].arguments,
			said);
	}
	rig_destroy(rig);
}

TEST(a_function_that_keeps_a_revoked_key_makes_its_host_unfit)
{
	struct rig *rig = rig_watched("fattree2 6", ENABLED);
	const char *function = "{'name': 'c', 'host': ['0x0200000000000105'], 'wait': true}";

	rig_command(rig->first, "partitions isolate", NULL);
	rig_command(rig->first, "partitions create", "{'name': 'c'}");
	give(rig, "h5", 1, VF(5));
	rig_run(rig, PASS);
	rig_command(rig->first, "partitions add", function);
	rig_fault(rig, "drop-sets h5 on 0xffb6");
	rig_command_expecting(rig->first, COMMAND_REFUSED, "partitions remove", function);
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "nodes", "{'unfit': true}")),
			 "vport 1 (0x0200000000000105) does not hold");
	rig_destroy(rig);
}

TEST(kubernetes_grants_a_guid_before_its_pod_has_it)
{
	struct cloud *cloud = cloud_up(ENABLED);
	struct rig *rig = cloud->rig;
	const char *member = "{'pkey': '0xa', 'guids': ['0200000000000101'], 'index0': true}";

	CHANGE(cloud, "POST", PKEYS, member);
	give(rig, "h5", 1, VF(1));
	rig_settle(rig);
	REQUIRE_STANDING(rig, "h5", 1, "Active 800a 7fff");
	EXPECT(cloud, "GET", "/ufmRest/resources/ports", NULL, 200, "'guid':'0200000000000101'");
	EXPECT(cloud, "GET", "/ufmRest/resources/ports?sys_type=Computer", NULL, 200, "<h5>");
	REQUIRE(!strstr(cloud->answer.body, "0200000000000101"), "it passes for an adapter");

	rig_fault(rig, "drop-sets h5 on 0xffb6");
	ck_assert_uint_eq(cloud_ask(cloud, "POST", REMOVE, member), 504);
	EXPECT(cloud, "GET", PKEYS "/0xa?guids_data=true", NULL, 200, "0200000000000101");
	sim_heal(rig->sim);
	rig_run(rig, 40 * SECONDS);
	CHANGE(cloud, "POST", REMOVE, member);
	REQUIRE_STANDING(rig, "h5", 1, "Active 7fff");
	EXPECT_ALL(cloud, "GET", PKEYS "/0xa", NULL, "{}");
	cloud_destroy(cloud);
}

TEST(reports_show_virtual_ports_and_count_no_more_hosts)
{
	struct rig *rig = virtual_up(TENANTS);
	const char *topology = rig_text(rig, rig_command(rig->first, "topology", NULL));

	manager_add_feature(rig->manager, &trace_feature);
	give(rig, "h5", 1, VF(1));
	rig_settle(rig);
	rig_fault(rig, "vport-describe h5 1 h9");
	rig_settle(rig);

	const char *node = rig_text(rig, rig_command(rig->first, "node", "{'name': 'h5'}"));
	REQUIRE_CONTAINS(node, "virtual_ports");
	REQUIRE_CONTAINS(node, "0x8010");
	REQUIRE_CONTAINS(node, "h9");
	REQUIRE_CONTAINS(rig_text(rig, rig_command(rig->first, "partitions show", "{'name': 'a'}")),
			 "vport");
	REQUIRE_CONTAINS(
		rig_text(rig, rig_command(rig->first, "trace",
					  "{'source': 'h9', 'destination': '0x0200000000000101'}")),
		"vport_guid");
	ck_assert_str_eq(rig_text(rig, rig_command(rig->first, "topology", NULL)), topology);
	rig_destroy(rig);
}

TEST(a_function_is_named_by_the_operator_and_never_by_its_tenant)
{
	struct rig *rig = virtual_rig("fattree2 6", ENABLED, 0);
	char yaml[1024];

	snprintf(yaml, sizeof(yaml),
		 ENABLED "node-name-map: %s\n"
			 "partitions: [{name: a, pkey: 0x10, names: trust, full: [vm1, h9]},\n"
			 "             {name: b, pkey: 0x20, full: [vm1, h6]}]\n",
		 test_file("names", "0x0200000000000101 \"vm1\"\n"));
	rig_write_config(rig->first, yaml);
	give(rig, "h5", 1, VF(1));
	give(rig, "h6", 1, VF(2));
	rig_fault(rig, "vport-describe h6 1 h9");
	rig_start(rig->first);
	rig_settle(rig);
	REQUIRE_STANDING(rig, "h5", 1, "Active 7fff 8010 8020");
	REQUIRE_STANDING(rig, "h6", 1, "Active 7fff");
	REQUIRE_PKEYS(rig, "h5", "7fff");
	rig_destroy(rig);
}

TEST(a_job_takes_no_function_for_a_rail)
{
	struct rig *rig = three_functions(TENANTS);
	struct roster *roster = roster_create(rig->manager->published->fabric);
	SCRATCH_ARENA(arena);

	ck_assert_uint_eq(
		roster_place(roster, &(struct wanted_job){ .hosts = "h5,h12" }, &arena, NULL).rails,
		1);
	roster_destroy(roster);
	rig_destroy(rig);
}
