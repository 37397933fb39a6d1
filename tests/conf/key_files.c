#include "conf/key_files.h"
#include "conf/conf.h"
#include "tests/support/test.h"

#include <sys/stat.h>

static struct key_policy keys_after_init(const char *path)
{
	struct error error;
	json_auto_t *result = conf_init_keys(path, &error);

	REQUIRE(result, "%s", error.text);

	struct policy *policy = conf_load(path, &error);
	REQUIRE(policy, "%s", error.text);

	struct key_policy keys = policy->keys;
	policy_release(policy);
	return keys;
}

TEST_SEEDS(keys_are_named_in_a_file_of_any_style_and_never_replaced, 9)
{
	static const char *const files[] = {
		NULL,
		"# ours\nversion: 1",
		"version: 1\r\nsweep:\r\n  period: 7s\r\n",
		"{version: 1}\n",
		"keys: {m-key-protection: 2}\n",
		"keys:\n    # ours\n    m-key-protection: 2\nversion: 1\n",
		"keys: {sa-key-file: own.key}\n",
		"include: [\"*.yaml\"]\n",
		"{\n  \"keys\": {\n    \"m-key-protection\": 2\n  }\n}\n",
	};
	const char *path = seed ? test_file("ibfm.yaml", files[seed]) : test_path("new/ibfm.yaml");

	chmod(test_file("own.key", "0x77\n"), 0600);
	test_file("drop-in.yaml", "keys: {sa-key-file: own.key}\n");

	struct key_policy first = keys_after_init(path), again = keys_after_init(path);
	ck_assert(first.m_key.value > 1 && first.sm_key.value > 1 && first.sa_key.value > 1);
	ck_assert(first.m_key.value != first.sm_key.value);
	ck_assert_int_eq(first.sa_key.value == 0x77, seed == 6 || seed == 7);
	ck_assert(again.m_key.value == first.m_key.value &&
		  again.sm_key.value == first.sm_key.value &&
		  again.sa_key.value == first.sa_key.value);
}

TEST(a_copied_key_is_kept_and_a_bad_one_is_not_named)
{
	const char *path = test_file("ibfm.yaml", "version: 1\n");
	struct error error;

	chmod(test_file("m.key", "0x1234\n"), 0644);
	ck_assert(!conf_init_keys(path, &error));
	REQUIRE_CONTAINS(error.text, "chmod 600");
	chmod(test_file("m.key", "oops\n"), 0600);
	ck_assert(!conf_init_keys(path, &error));
	REQUIRE_CONTAINS(error.text, "does not hold a key");
	test_file("m.key", "0x1234\n");
	ck_assert_uint_eq(keys_after_init(path).m_key.value, 0x1234);
}
