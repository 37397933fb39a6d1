/* For tests that want a policy from a few lines of YAML. */
#pragma once

#include "conf/conf.h"
#include "tests/support/test.h"

/* Fails the test if the text is refused. The caller releases the policy. */
static inline struct policy *must_load(const char *text)
{
	struct error error;
	struct policy *policy = conf_load_text(text, &error);

	REQUIRE(policy, "%s", error.text);
	return policy;
}

/* Fails the test unless the text is refused with a message that contains `part`. */
static inline void must_refuse(const char *text, const char *part)
{
	struct error error;

	REQUIRE(!conf_load_text(text, &error), "accepted: %.200s", text);
	REQUIRE_CONTAINS(error.text, part);
}

/* Fails the test unless the policy, printed with or without defaults, reads back as the same. */
static inline void must_print_faithfully(const struct policy *policy)
{
	char *whole = conf_print(policy, true);

	for (int with_defaults = 0; with_defaults < 2; with_defaults++) {
		char *text = conf_print(policy, with_defaults);
		struct policy *again = must_load(text);
		char *whole_again = conf_print(again, true);

		ck_assert_str_eq(whole_again, whole);
		free(whole_again);
		policy_release(again);
		free(text);
	}
	free(whole);
}
