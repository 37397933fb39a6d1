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
