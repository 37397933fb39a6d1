/* From a scheduler's list to LIDs. */
#include "base/random.h"
#include "fabric/topology/topology.h"
#include "plan/roster.h"
#include "policy/hostlist.h"
#include "tests/support/test.h"

static struct error error;

static void append_name(void *text, const char *name)
{
	sprintf(strchr(text, '\0'), "%s%s", *(char *)text ? " " : "", name);
}

TEST(a_hostlist_keeps_its_order_and_its_zeros)
{
	static const char *const lists[][2] = {
		{ "gpu[008-010,2],a", "gpu008 gpu009 gpu010 gpu2 a" },
		{ "r[1-2]-n[9-10]-ib", "r1-n9-ib r1-n10-ib r2-n9-ib r2-n10-ib" },
		{ " b,,a\r\nc\t", "b a c" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
		char text[128] = "";

		REQUIRE(hostlist_check(lists[i][0], &(size_t){ 0 }, &error), "%s", error.text);
		hostlist_each(lists[i][0], append_name, text);
		ck_assert_str_eq(text, lists[i][1]);
	}
}

static void count_name(void *count, const char *name)
{
	REQUIRE(strlen(name) <= HOSTLIST_MAX_NAME && !strpbrk(name, "[], "), "\"%s\"", name);
	++*(size_t *)count;
}

TEST(whatever_passes_the_check_has_as_many_names_as_it_counts)
{
	struct random random = { 1 };
	unsigned passed = 0;

	for (unsigned i = 0; i < 20000; i++) {
		static const char alphabet[] = "a0129[[]]-, ";
		char list[12] = "";
		size_t counted, made = 0;

		for (unsigned length = random_below(&random, sizeof(list)); length--;)
			list[length] = alphabet[random_below(&random, sizeof(alphabet) - 1)];
		if (!hostlist_check(list, &counted, &error))
			continue;
		hostlist_each(list, count_name, &made);
		REQUIRE(made == counted, "\"%s\" has %zu names, not %zu", list, made, counted);
		passed += strchr(list, '[') != NULL;
	}
	ck_assert_uint_gt(passed, 50);
}

TEST(a_host_stands_for_its_adapters_rail_by_rail)
{
	static const char *const names[] = { "a mlx5_10",     "a mlx5_2",      "a mlx5_0",
					     "B mlx5_0",      "B mlx5_10",     "c.site mlx5_0",
					     "c.site mlx5_2", "c.site mlx5_10" };
	static const uint16_t rails[] = { 6, 4, 3, 7, 0, 2, 8, 5, 1 };
	struct fabric *fabric = topology_generate("fattree2 4", &error);
	text_list unknown = { 0 };
	uint16_t lid = 0;
	SCRATCH_ARENA(arena);

	VEC_FOREACH (port, &fabric->ports) {
		if (!port_is_host(fabric, port))
			continue;
		snprintf(port_node(fabric, port)->description, DESCRIPTION_BYTES, "%s", names[lid]);
		port->lid = ++lid;
	}

	struct roster *roster = roster_create(fabric);
	struct job_layout job = roster_place(
		roster, &(struct wanted_job){ 2, "c,b.site,c.other,a,c" }, &arena, &unknown);
	ck_assert_uint_eq(job.size, 3);
	ck_assert_uint_eq(job.rails, 3);
	ck_assert_mem_eq(job.lids, rails, sizeof(rails));
	ck_assert_uint_eq(unknown.count, 1);
	ck_assert_str_eq(unknown.items[0], "c.other");
	roster_destroy(roster);
	fabric_destroy(fabric);
}
