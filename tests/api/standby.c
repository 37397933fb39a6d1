/* A client that knows only a standby's address. */
#include "tests/api/cloud.h"
#include "tests/mastership/managers.h"

#define ADD "{'pkey': '0xa', 'guids': ['<h1>', '<h2>', '<h3>', '<h4>', '<h5>', '0200000000000001']}"

/* With later seeds, MADs get lost or come twice. */
TEST_SEEDS(a_standby_gives_the_masters_answers, 3)
{
	struct cloud *cloud = cloud_up("");

	EXPECT(cloud, "GET", "/ufmRest/resources/ports", NULL, 200, "Switch");
	cloud->address = cloud_add_standby(cloud, KEYS);
	rig_fault(cloud->rig, seed == 1 ? "loss h6 3" : seed ? "duplicate h0 50" : "loss h6 0");
	CHANGE(cloud, "POST", PKEYS, ADD);
	REQUIRE_CONTAINS(pkeys_of(cloud->rig, "h5"), "800a");
	EXPECT(cloud, "GET", "/api/v1/status", NULL, 200, "'role':'master'");
	EXPECT(cloud, "DELETE", PKEYS "/0x7fff", NULL, 403, "`tenants`");
	EXPECT(cloud, "GET", "/ufmRest/resources/ports", NULL, 200, "Switch");

	SCRATCH char *relayed = xstrdup(cloud->answer.body);
	cloud_be(cloud, CALLER_ADMIN);
	EXPECT(cloud, "POST", "/api/v1/api/tokens/create", "{'name': 'once', 'role': 'read'}", 200,
	       "ibfm_");
	ck_assert_uint_eq(test_log_count("the-admin ran: api tokens create"), 1);
	cloud->address = cloud->rig->first;
	ck_assert_uint_eq(cloud_ask(cloud, "GET", "/ufmRest/resources/ports", NULL), 200);
	ck_assert_str_eq(relayed, cloud->answer.body);
	cloud_destroy(cloud);
}

TEST_SEEDS(a_request_outlasts_the_master_whenever_that_dies, 12)
{
	struct cloud *cloud = cloud_up("");

	cloud->address = cloud_add_standby(cloud, KEYS);
	CHANGE(cloud, "POST", PKEYS, ADD);

	usec_t began = clock_now(&cloud->rig->clock);
	cloud_send(cloud, "POST", REMOVE, "{'pkey': '0xa', 'guids': ['<h1>']}");
	rig_run(cloud->rig, seed ? (usec_t)4 << seed : 0);
	rig_kill(cloud->rig->first);
	RIG_UNTIL(cloud->rig, !cloud->waits);
	REQUIRE(cloud->answer.code == 200, "%s", cloud->answer.body);
	ck_assert_int_lt(clock_now(&cloud->rig->clock) - began, 10 * SECONDS);
	REQUIRE_PKEYS(cloud->rig, "h1", "7fff");
	EXPECT(cloud, "GET", PKEYS "/0xa?guids_data=true", NULL, 200, "'guids':[{'guid':'<h2>'");
	cloud_destroy(cloud);
}

TEST(a_revoked_token_is_worthless_on_a_standby_too)
{
	struct cloud *cloud = cloud_up("");

	cloud->address = cloud_add_standby(cloud, KEYS);
	rig_command(cloud->rig->first, "api tokens revoke", "{'name': 'the-tenants'}");
	rig_kill(cloud->rig->first);
	EXPECT(cloud, "GET", PKEYS, NULL, 401, "revoked");
	cloud_destroy(cloud);
}

TEST(anybody_could_be_a_standby_under_the_well_known_key_so_its_word_counts_for_nothing)
{
	static const char yaml[] =
		"api: {client-ca-file: ca.pem, clients: [{name: boss, role: admin}]}";
	struct cloud *cloud = cloud_create(yaml);

	cloud->address = cloud_add_standby(cloud, yaml);
	EXPECT(cloud, "GET", "/api/v1/status", NULL, 200, "'role':'master'");
	cloud->authorization[0] = '\0';
	cloud->certificate = "boss";
	EXPECT(cloud, "POST", "/api/v1/freeze", NULL, 401, "credentials");
	cloud_destroy(cloud);
}

TEST(a_manager_that_stops_answers_what_it_has_begun)
{
	struct cloud *cloud = cloud_up("");

	cloud->address = cloud_add_standby(cloud, KEYS);
	rig_fault(cloud->rig, "drop-sets h1 on");
	cloud_send(cloud, "POST", PKEYS, ADD);
	rig_run(cloud->rig, 1 * SECONDS);
	rig_kill(cloud->address);
	REQUIRE(!cloud->waits, "there is no answer");
	ck_assert_uint_eq(cloud->answer.code, 503);
	cloud_destroy(cloud);
}
