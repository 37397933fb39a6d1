#include "tests/conf/support.h"

#include <sys/stat.h>

static const char *refusal_of(const char *path)
{
	static struct error error;

	REQUIRE(!conf_load(path, &error), "%s was accepted", path);
	return error.text;
}

TEST(drop_ins_merge_maps_and_append_lists)
{
	const char *main_file = test_file(
		"main.yaml", "version: 1\ninclude: [\"d/*.yaml\", "
			     "\"none/*.yaml\", d/1.yaml]\ngroups: {g: [h1]}\npartitions:\n");
	struct error error;

	mkdir(test_path("d"), 0700);
	test_file("d/1.yaml", "version: 1\ngroups: {g: [h2]}\npartitions: [{name: a, pkey: 1, "
			      "full: g}]\nrouting: {lmc: 1}");
	test_file("d/2.yaml", "partitions: [{name: b, pkey: 2}]");
	test_file("d/2.yaml.bak", "broken: [");

	struct policy *policy = conf_load(main_file, &error);
	REQUIRE(policy, "%s", error.text);
	ck_assert_uint_eq(policy->groups.items[0].hosts.count, 2);
	ck_assert_str_eq(policy->partitions.items[1].name, "b");
	must_print_faithfully(policy);
	policy_release(policy);

	test_file("d/2.yaml", "routing:\n  lmc: 2");
	REQUIRE_CONTAINS(refusal_of(main_file), "d/2.yaml:2:3: duplicate key \"lmc\"");
	test_file("d/2.yaml", "groups: {g: [h3], g: [h4]}");
	REQUIRE_CONTAINS(refusal_of(main_file), "duplicate group");
	test_file("d/2.yaml", "partitions: [{name: b, pkey: 0x8001}]");
	REQUIRE_CONTAINS(refusal_of(main_file), "d/1.yaml:3");
	test_file("d/2.yaml", "");
	REQUIRE_CONTAINS(refusal_of(main_file), "holds no settings");
	REQUIRE_CONTAINS(refusal_of(test_file("other.yaml", "include: gone.yaml")),
			 "other.yaml:1:10: cannot read");
}

TEST(what_is_no_configuration_is_refused)
{
	REQUIRE_CONTAINS(refusal_of(test_path("")), "Is a directory");
	REQUIRE_CONTAINS(refusal_of("/dev/zero"), "larger than the limit of 16 MiB");
	mkfifo(test_path("pipe"), 0600);
	REQUIRE_CONTAINS(refusal_of(test_path("pipe")), "the file is empty");
	test_file("names", "# lost\n");
	REQUIRE_CONTAINS(refusal_of(test_file("c.yaml", "node-name-map: names")), "holds no names");
	test_file("names", "0x1 \"a\"\nleaf1 0x2\n");
	REQUIRE_CONTAINS(refusal_of(test_file("c.yaml", "node-name-map: names")),
			 "names:2: cannot read this line");
}
