/* Who may do what. */
#include "commands/commands.h"
#include "manager/api/tokens.h"
#include "tests/api/cloud.h"

#include <nettle/base64.h>

#define ADD "{'pkey': '0xa', 'guids': ['<h1>']}"

static bool is_among(const char *name, const char *const *names)
{
	for (; *names; names++)
		if (!strcmp(name, *names))
			return true;
	return false;
}

/* Written out, so that a new command's rights are decided here too. */
static bool is_meant_for(const struct command *command, enum caller role)
{
	if (role == CALLER_ADMIN)
		return true;
	if (!command->change)
		return !is_among(command->name, CHOICES("config", "preview", "api tokens list"));
	if (role == CALLER_JOBS)
		return is_among(command->name, CHOICES("jobs add", "jobs remove", "jobs sync"));
	return role == CALLER_TENANTS &&
	       is_among(command->name,
			CHOICES("partitions create", "partitions set", "partitions add",
				"partitions remove", "partitions move", "partitions delete"));
}

static const char *const ufm_routes[][2] = {
	{ "GET", "app/ufm_version" },
	{ "GET", "resources/pkeys" },
	{ "GET", "resources/pkeys/0xa" },
	{ "POST", "resources/pkeys" },
	{ "PUT", "resources/pkeys/qos_conf" },
	{ "POST", "actions/remove_guids_from_pkey" },
	{ "GET", "resources/ports" },
	{ "GET", "app/smconf" },
	{ "POST", "resources/pkeys/add" },
	{ "PUT", "resources/pkeys" },
	{ "DELETE", "resources/pkeys/0xa/guids/<h1>" },
	{ "DELETE", "resources/pkeys/0xa" },
};

static void require_no_key(const struct cloud *cloud)
{
	REQUIRE(!strcasestr(cloud->answer.body, "5ec2e7") && !strstr(cloud->answer.body, "993644"),
		"a key is in %s", cloud->answer.body);
}

/* The last seed has no credentials. */
TEST_SEEDS(every_route_with_every_role, 5)
{
	struct cloud *cloud = cloud_up("");
	enum caller role = CALLER_READ + seed;
	bool is_stranger = role > CALLER_ADMIN;
	unsigned walked = 0;

	cloud_be(cloud, CALLER_READ);
	EXPECT(cloud, "GET", "/api/v1/openapi.json", NULL, 200, "'openapi':'3.0.3'");

	json_auto_t *document = json_loads(cloud->answer.body, 0, NULL);
	if (is_stranger)
		cloud->authorization[0] = '\0';
	else
		cloud_be(cloud, role);
	FOR_EACH_COMMAND (command, all_commands) {
		const char *method = command->change ? "POST" : "GET";
		struct error route = api_route(command);
		const json_t *operation = json_object_get(
			json_object_get(json_object_get(document, "paths"), route.text),
			command->change ? "post" : "get");
		unsigned code = cloud_ask(cloud, method, route.text, "{'dry_run': true}");

		require_no_key(cloud);
		walked += operation != NULL;
		if (is_stranger || !operation) {
			REQUIRE(code == (is_stranger ? 401 : 404), "%s gives %u", route.text, code);
			continue;
		}
		REQUIRE((code != 403) == is_meant_for(command, role) && code != 401, "%s gives %u",
			route.text, code);
		ck_assert_int_eq(
			!!strstr(rig_text(cloud->rig, json_object_get(operation, "x-roles")),
				 role_name(role)),
			is_meant_for(command, role));
	}
	ck_assert_uint_eq(walked, json_object_size(json_object_get(document, "paths")));
	for (size_t i = 0; i < 2 * ARRAY_LENGTH(ufm_routes); i++) {
		const char *const *route = ufm_routes[i % ARRAY_LENGTH(ufm_routes)];
		SCRATCH char *path = xasprintf("/ufmRest%s/%s",
					       i < ARRAY_LENGTH(ufm_routes) ? "" : "V3", route[1]);
		unsigned code = cloud_ask(cloud, route[0], path, ADD);

		require_no_key(cloud);
		REQUIRE(code == (is_stranger					      ? 401
				 : !strcmp(route[0], "GET") || role >= CALLER_TENANTS ? 200
										      : 403),
			"%s %s gives %u", route[0], path, code);
	}
	cloud_destroy(cloud);
}

TEST(the_role_tenants_touches_neither_the_default_partition_nor_the_files)
{
	static const char *const requests[][3] = {
		{ "POST", PKEYS, "{'pkey': '0x7FFF', 'guids': ['<h1>']}" },
		{ "POST", PKEYS, "{'pkey': '0xffff', 'guids': ['<h1>']}" },
		{ "POST", PKEYS, "{'pkey': '0x50', 'guids': ['<h1>']}" },
		{ "PUT", PKEYS, "{'pkey': '0x50', 'guids': []}" },
		{ "POST", REMOVE, "{'pkey': '0x50', 'guids': ['<h7>']}" },
		{ "PUT", PKEYS "/qos_conf", "{'pkey': '0x7fff', 'service_level': 1}" },
		{ "DELETE", PKEYS "/0x50" },
		{ "DELETE", PKEYS "/0x7fff" },
		{ "POST", "/api/v1/partitions/add", "{'name': 'default', 'host': ['h1']}" },
		{ "POST", "/api/v1/partitions/add", "{'name': 'storage', 'host': ['h1']}" },
		{ "POST", "/api/v1/partitions/remove", "{'name': 'storage', 'host': ['h5']}" },
		{ "POST", "/api/v1/partitions/move",
		  "{'to': 'default', 'host': ['h1'], 'membership': 'full'}" },
		{ "POST", "/api/v1/partitions/move", "{'to': 'own', 'host': ['h5']}" },
		{ "POST", "/api/v1/partitions/set", "{'name': 'storage', 'sl': 1}" },
		{ "POST", "/api/v1/partitions/delete", "{'name': 'storage'}" },
		{ "POST", "/api/v1/partitions/isolate", "{'undo': true}" },
	};
	struct cloud *cloud = cloud_up(STORAGE);

	rig_command(cloud->address, "partitions add", "{'name': 'storage', 'host': ['h5']}");
	EXPECT(cloud, "POST", "/api/v1/partitions/create", "{'name': 'own'}", 200,
	       "'applied':true");
	sim_clear_counters(cloud->rig->sim);
	for (size_t i = 0; i < ARRAY_LENGTH(requests); i++)
		EXPECT(cloud, requests[i][0], requests[i][1], requests[i][2], 403, "`tenants`");
	rig_settle(cloud->rig);
	ck_assert_uint_eq(rig_counters(cloud->rig)->sets, 0);
	cloud_be(cloud, CALLER_ADMIN);
	EXPECT(cloud, "POST", REMOVE, "{'pkey': '0x50', 'guids': ['<h7>']}", 409,
	       "change the file");
	EXPECT(cloud, "DELETE", PKEYS "/0x50", NULL, 403, "change the file");
	cloud_destroy(cloud);
}

TEST(no_tenant_changes_until_they_would_be_kept_apart)
{
	struct cloud *cloud = cloud_create("keys: {m-key-file: m.key, sm-key-file: sm.key}");

	cloud_be(cloud, CALLER_ADMIN);
	EXPECT(cloud, "POST", PKEYS, ADD, 409, "`ibfm partitions isolate`, and has set the M_Key");
	EXPECT(cloud, "POST", "/api/v1/partitions/create", "{'name': 'a', 'shared': true}", 409,
	       "ibfm keys init");
	EXPECT(cloud, "POST", "/api/v1/partitions/isolate", NULL, 200, "'changed':true");
	EXPECT(cloud, "POST", PKEYS, ADD, 409, "an operator has set the M_Key");
	cluster_reload(cloud->rig, KEYS, NULL);
	CHANGE(cloud, "POST", PKEYS, ADD);
	ck_assert_uint_eq(test_log_count("the-admin ran: ufm grant"), 3);
	ck_assert_uint_eq(test_log_count("the-admin's ufm grant failed: tenants would not"), 2);
	cloud_destroy(cloud);
}

static void refuse_secret(void *secret, const char *section, UNUSED const char *key,
			  const char *value)
{
	REQUIRE(!strstr(value, (const char *)secret + strlen("ibfm_")), "%s has the token",
		section);
}

static void use_password(struct cloud *cloud, const char *name, const char *token)
{
	SCRATCH char *pair = xasprintf("%s:%s", name, token);

	memset(cloud->authorization, 0, sizeof(cloud->authorization));
	base64_encode_raw(stpcpy(cloud->authorization, "Basic "), strlen(pair), (uint8_t *)pair);
}

TEST(a_token_is_a_password_too_until_it_is_revoked)
{
	struct cloud *cloud = cloud_up("");
	const char *token = cloud->tokens[0];

	records_each(cloud->address->manager->records, NULL, refuse_secret, (void *)token);
	ck_assert_ptr_null(
		strstr(rig_text(cloud->rig, rig_command(cloud->address, "api tokens list", NULL)),
		       "ibfm_"));
	rig_command_expecting(cloud->address, COMMAND_REFUSED, "api tokens create",
			      "{'name': 'the-read', 'role': 'admin'}");
	snprintf(cloud->authorization, sizeof(cloud->authorization), "Bearer %s", token);
	EXPECT(cloud, "GET", "/api/v1/status", NULL, 200, "'role':'master'");
	use_password(cloud, "the-admin", token);
	EXPECT(cloud, "GET", "/api/status", NULL, 401, "wrong");
	use_password(cloud, "the-read", token);
	EXPECT(cloud, "GET", "/api/status", NULL, 200, "'role':'master'");
	rig_command(cloud->address, "api tokens revoke", "{'name': 'the-read'}");
	EXPECT(cloud, "GET", "/api/status", NULL, 401, "revoked");
	cloud_destroy(cloud);
}

TEST(failed_logins_wait_and_good_ones_do_not)
{
	struct cloud *cloud = cloud_up(
		"api: {client-ca-file: ca.pem, clients: [{name: nico.example, role: tenants}]}");
	usec_t last = 0;

	strcpy(cloud->authorization, "Basic guess");
	for (int i = 0; i < 4; i++, last = cloud->answer.delay) {
		EXPECT(cloud, "GET", PKEYS, NULL, 401, "wrong");
		ck_assert_int_gt(cloud->answer.delay, last);
	}
	cloud->authorization[0] = '\0';
	cloud->certificate = "nico.example.org nico";
	EXPECT(cloud, "GET", PKEYS, NULL, 401, "wrong");
	cloud->certificate = "other NICO.example";
	CHANGE(cloud, "POST", PKEYS, ADD);
	ck_assert_int_eq(cloud->answer.delay, 0);
	ck_assert_uint_eq(test_log_count("nico.example ran"), 1);
	cloud_destroy(cloud);
}

TEST(our_own_routes_hold_arguments_against_the_table)
{
	struct cloud *cloud = cloud_up("");

	cloud_be(cloud, CALLER_ADMIN);
	EXPECT(cloud, "POST", "/api/v1/partitions/create", "{'name': 'a', 'sl': 2, 'rate': 100}",
	       200, "0x0001");
	EXPECT(cloud, "POST", "/api/v1/partitions/add",
	       "{'name': 'a', 'host': ['h1'], 'index0': true}", 200, "");
	REQUIRE_PKEYS(cloud->rig, "h1", "8001 7fff");
	EXPECT(cloud, "POST", "/api/v1/partitions/set", "{'name': 'a', 'rate': 99}", 400,
	       "a rate that links have");
	EXPECT(cloud, "POST", "/api/v1/partitions/set", "{'name': 'a', 'rate': 0, 'mtu': 4096}",
	       200, "");
	EXPECT(cloud, "GET", "/api/v1/partitions/show?name=a", NULL, 200,
	       "'sl':2,'rate_gbps':null");
	EXPECT(cloud, "GET", "/api/v1/partitions/show?name=b", NULL, 404, "no partition");
	EXPECT(cloud, "GET", "/api/v1/partitions?colour=red", NULL, 400, "colour");
	EXPECT(cloud, "GET", "/api/v1/partitions/delete?name=a", NULL, 405, "POST");
	EXPECT(cloud, "POST", "/api/v1/partitions/delete?dry_run", "{'name': 'a'}", 400,
	       "in the body");
	EXPECT(cloud, "POST", "/api/v1/partitions/add", "{'name': 'b', 'host': ['h1']}", 404,
	       "no partition");
	cloud_destroy(cloud);
}
