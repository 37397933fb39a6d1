#include "conf/sections.h"
#include "tests/conf/support.h"

static void require_documented(const struct conf_section *section, unsigned depth)
{
	for (const struct conf_field *field = section->fields; field->key; field++) {
		REQUIRE(field->doc && field->doc[strlen(field->doc) - 1] == '.',
			"%s needs a sentence", field->key);
		REQUIRE(!field->key[strspn(field->key, "abcdefghijklmnopqrstuvwxyz0123456789-")],
			"%s is not kebab-case", field->key);
		if (field->section && depth < CONF_MAX_DEPTH)
			require_documented(field->section, depth + 1);
	}
}

TEST(every_key_is_documented)
{
	require_documented(&policy_section, 0);
}

TEST(the_defaults_read_back)
{
	struct policy *policy = policy_create();

	must_print_faithfully(policy);
	policy_release(policy);
}

static void require_json(const json_t *settings, const char *key, const char *expected)
{
	char *text = json_dumps(json_object_get(settings, key), JSON_COMPACT);

	ck_assert_str_eq(text, expected);
	free(text);
}

TEST(types_come_from_the_schema_and_not_from_the_spelling)
{
	struct policy *policy =
		must_load("groups: {7: [12, no]}\n"
			  "routing: {order: [7, 1.5], avoid: [3], lids: {42: 16}}\n"
			  "partitions:\n"
			  "  - {name: 2024, pkey: 1, full: [false], sl: 2}\n"
			  "  - {name: true, pkey: 2, ipoib: true}\n"
			  "qos:\n"
			  "  classes: [{name: 1, mtu: 2048, only-in: [2024, true]}]\n"
			  "  rules: [{class: 1, tcp-port: 80}]\n"
			  "health: {enabled: false, hook: {command: /bin/true, events: [404]}}\n");
	json_t *settings = conf_print_json(policy, false);
	char *yaml = conf_print(policy, false);

	require_json(settings, "groups", "{\"7\":[\"12\",\"no\"]}");
	require_json(settings, "routing",
		     "{\"order\":[\"7\",\"1.5\"],\"avoid\":[\"3\"],\"lids\":{\"42\":16}}");
	require_json(settings, "partitions",
		     "[{\"name\":\"2024\",\"pkey\":\"0x1\",\"full\":[\"false\"],\"sl\":2},"
		     "{\"name\":\"true\",\"pkey\":\"0x2\",\"ipoib\":true}]");
	require_json(settings, "qos",
		     "{\"classes\":[{\"name\":\"1\",\"mtu\":2048,\"only-in\":[\"2024\",\"true\"]}],"
		     "\"rules\":[{\"class\":\"1\",\"tcp-port\":80}]}");
	require_json(
		settings, "health",
		"{\"enabled\":false,\"hook\":{\"command\":\"/bin/true\",\"events\":[\"404\"]}}");
	REQUIRE_CONTAINS(yaml, "\"7\": [\"12\", \"no\"]");
	REQUIRE_CONTAINS(yaml, "name: \"2024\"");
	REQUIRE_CONTAINS(yaml, "name: \"true\"");
	REQUIRE_CONTAINS(yaml, "ipoib: true");
	REQUIRE_CONTAINS(yaml, "\"42\": 16");
	must_print_faithfully(policy);
	free(yaml);
	json_decref(settings);
	policy_release(policy);
}
