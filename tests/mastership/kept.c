/* What was acknowledged stays, case by case. tests/storm/tenants.c does the same at random. */
#include "tests/mastership/managers.h"
#include "tests/support/disk.h"

#include <inttypes.h>

#define ISOLATED "partitions: [{name: default, limited: all}"

/* The first manager is the better. h8, h9 and h10 are in the partition "old". */
struct pair {
	struct rig *rig;
	struct disk first, second;
};

static void add_manager(struct pair *pair, struct disk *disk, const char *host, int priority)
{
	struct rig_manager *manager = rig_add_manager(pair->rig, host);

	manager->options.priority = priority;
	rig_write_config(manager, ISOLATED "]");
	disk_init(disk, manager);
	disk_boot(disk);
	rig_run(pair->rig, 10 * SECONDS);
}

static json_t *create(struct disk *disk, const char *name, unsigned pkey)
{
	SCRATCH char *arguments = xasprintf("{'name': '%s', 'pkey': %u}", name, pkey);

	return rig_command(disk->manager, "partitions create", arguments);
}

/* By GUID, since the host may be out of that manager's sight. */
static json_t *edit(struct disk *disk, const char *command, const char *name, const char *host)
{
	struct rig *rig = disk->manager->rig;
	SCRATCH char *arguments = xasprintf("{'name': '%s', 'host': ['0x%016" PRIx64 "']}", name,
					    sim_end_port(rig->sim, rig_port(rig, host))->guid);

	return rig_command(disk->manager, command, arguments);
}

#define ADD(disk, name, host) edit(disk, "partitions add", name, host)
#define REMOVE(disk, name, host) edit(disk, "partitions remove", name, host)

static void set_up(struct pair *pair)
{
	pair->rig = rig_create("fattree2 8", 0);
	add_manager(pair, &pair->first, "h0", 9);
	add_manager(pair, &pair->second, "h31", 1);
	create(&pair->first, "old", 0x10);
	rig_command(pair->first.manager, "partitions add",
		    "{'name': 'old', 'host': ['h8', 'h9', 'h10'], 'wait': true}");
}

static void tear_down(struct pair *pair)
{
	disk_free(&pair->first);
	disk_free(&pair->second);
	rig_destroy(pair->rig);
}

static bool holds(const struct pair *pair, const char *host, uint16_t pkey)
{
	const struct sma_node *node = sim_node(pair->rig->sim, rig_node(pair->rig, host));

	for (unsigned i = 0; i < sma_pkey_capacity(node, 1); i++)
		if (sma_pkey(node, 1, i) == (pkey | PKEY_FULL_MEMBER))
			return true;
	return false;
}

static void remove_h9(struct disk *disk)
{
	rig_command(disk->manager, "partitions remove",
		    "{'name': 'old', 'host': ['h9'], 'wait': true}");
}

/* Fails if h9 has the key at any moment. */
static void run_without_h9(struct pair *pair)
{
	for (usec_t end = clock_now(&pair->rig->clock) + 60 * SECONDS;
	     clock_step(&pair->rig->clock, end);)
		REQUIRE(!holds(pair, "h9", 0x10), "h9 has the key again");
	ck_assert(holds(pair, "h8", 0x10));
	ck_assert_ptr_nonnull(rig_master(pair->rig));
}

static void cut_off_first(struct pair *pair)
{
	for (unsigned port = 5; port <= 8; port++)
		rig_fault(pair->rig, "unlink leaf0 %u", port);
	rig_run(pair->rig, 20 * SECONDS);
	ck_assert(has_role(pair->first.manager, ROLE_MASTER));
	ck_assert(has_role(pair->second.manager, ROLE_MASTER));
}

static void mend_cables(struct pair *pair)
{
	for (unsigned port = 5; port <= 8; port++)
		rig_fault(pair->rig, "relink leaf0 %u", port);
}

static void join(struct pair *pair)
{
	mend_cables(pair);
	rig_run(pair->rig, 30 * SECONDS);
	ck_assert_ptr_eq(rig_master(pair->rig), pair->first.manager);
}

static const char *conflicts(struct pair *pair)
{
	return rig_text(pair->rig, rig_command(rig_master(pair->rig), "conflicts", NULL));
}

TEST(a_revocation_outlasts_a_master_that_is_killed_at_once)
{
	struct pair pair;

	set_up(&pair);
	remove_h9(&pair.first);
	disk_crash(&pair.first, false);
	disk_crash(&pair.second, false);
	disk_boot(&pair.second);
	run_without_h9(&pair);
	tear_down(&pair);
}

TEST(what_a_standby_did_while_the_master_was_cut_off_stays)
{
	struct pair pair;

	set_up(&pair);
	cut_off_first(&pair);
	remove_h9(&pair.second);
	ADD(&pair.second, "old", "h11");
	rig_command(pair.second.manager, "drain", "{'place': 'spine2'}");
	ADD(&pair.first, "old", "h1");
	mend_cables(&pair);
	run_without_h9(&pair);
	ck_assert_ptr_eq(rig_master(pair.rig), pair.first.manager);
	ck_assert(holds(&pair, "h11", 0x10) && holds(&pair, "h1", 0x10));
	REQUIRE_CONTAINS(status_text(pair.first.manager), "\"drains\": 1");
	REQUIRE_CONTAINS(conflicts(&pair), "\"conflicts\": []");
	tear_down(&pair);
}

static void change_behind_the_firsts_back(struct pair *pair)
{
	set_up(pair);
	rig_run(pair->rig, 5 * SECONDS);
	disk_crash(&pair->first, true);
	rig_run(pair->rig, 20 * SECONDS);
	remove_h9(&pair->second);
	ADD(&pair->second, "old", "h11");
	disk_crash(&pair->second, false);
}

/* The seed is how long the better manager is alone: up to 26 s. */
TEST_SEEDS(the_newer_records_win_when_both_start_again, 6)
{
	struct pair pair;

	change_behind_the_firsts_back(&pair);
	disk_boot(&pair.first);
	for (usec_t end = clock_now(&pair.rig->clock) + (seed ? 25 * MILLISECONDS << 2 * seed : 0);
	     clock_step(&pair.rig->clock, end);)
		REQUIRE(!holds(&pair, "h9", 0x10), "h9 has the key again");
	disk_boot(&pair.second);
	run_without_h9(&pair);
	ck_assert(holds(&pair, "h11", 0x10));
	ck_assert_ptr_null(strstr(status_text(rig_master(pair.rig)), "keys-withheld"));
	tear_down(&pair);
}

TEST(a_manager_that_may_be_behind_withholds_a_key_until_it_is_told)
{
	struct pair pair;

	change_behind_the_firsts_back(&pair);
	disk_boot(&pair.first);
	run_without_h9(&pair);
	REQUIRE_CONTAINS(status_text(pair.first.manager), "keys-withheld");
	REQUIRE_CONTAINS(rig_text(pair.rig, ADD(&pair.first, "old", "h9")), "does not get the key");
	REQUIRE_CONTAINS(
		json_get_text(
			rig_command_expecting(pair.first.manager, COMMAND_REFUSED, "partitions add",
					      "{'name': 'old', 'host': ['h9'], 'wait': true}"),
			"error"),
		"does not get the key");
	rig_command(pair.first.manager, "conflicts settle", "{'forget_managers': true}");
	rig_settle(pair.rig);
	ck_assert(holds(&pair, "h9", 0x10));
	tear_down(&pair);
}

TEST(a_full_disk_takes_a_revocation_and_refuses_a_grant)
{
	struct pair pair;

	set_up(&pair);
	disk_crash(&pair.second, false);
	pair.first.full = true;
	REQUIRE_CONTAINS(
		rig_text(pair.rig, rig_command_expecting(pair.first.manager, COMMAND_REFUSED,
							 "partitions add",
							 "{'name': 'old', 'host': ['h11']}")),
		"nothing was changed");
	remove_h9(&pair.first);
	disk_crash(&pair.first, false);
	pair.first.full = false;
	disk_boot(&pair.first);
	run_without_h9(&pair);
	ck_assert(!holds(&pair, "h11", 0x10));
	ck_assert_ptr_null(strstr(status_text(pair.first.manager), "keys-withheld"));
	tear_down(&pair);
}

TEST(a_standby_that_cannot_store_is_named_and_delays_one_change)
{
	struct pair pair;

	set_up(&pair);
	pair.second.full = true;

	usec_t began = clock_now(&pair.rig->clock);
	ADD(&pair.first, "old", "h11");
	ck_assert_uint_ge(clock_now(&pair.rig->clock) - began, 2 * SECONDS);
	ADD(&pair.first, "old", "h12");
	ck_assert_uint_lt(clock_now(&pair.rig->clock) - began, 2200 * MILLISECONDS);
	REQUIRE_CONTAINS(status_text(pair.first.manager), "the standby at \\\"h31");
	pair.second.full = false;
	rig_run(pair.rig, 15 * SECONDS);
	ck_assert_ptr_null(strstr(status_text(pair.first.manager), "standby-stale"));
	tear_down(&pair);
}

/* Seeds swap the sides, so that priority is seen not to matter. */
#define SIDES(pair, one, other)                                     \
	struct disk *(one) = seed ? &(pair).second : &(pair).first, \
		    *(other) = seed ? &(pair).first : &(pair).second

TEST_SEEDS(a_removal_wins_over_a_grant_and_is_an_error_until_it_is_settled, 2)
{
	struct pair pair;
	SIDES(pair, one, other);

	set_up(&pair);
	cut_off_first(&pair);
	REMOVE(one, "old", "h9");
	REMOVE(other, "old", "h9");
	ADD(other, "old", "h9");
	join(&pair);
	ck_assert(!holds(&pair, "h9", 0x10));
	disk_crash(&pair.first, false);
	rig_settle(pair.rig);
	REQUIRE_CONTAINS(status_text(pair.second.manager), "\"kind\": \"conflict\"");
	rig_command(pair.second.manager, "conflicts settle", NULL);
	ck_assert_ptr_null(strstr(status_text(pair.second.manager), "\"kind\": \"conflict\""));
	tear_down(&pair);
}

TEST_SEEDS(one_p_key_for_two_tenants_does_not_join_them, 2)
{
	struct pair pair;
	SIDES(pair, one, other);

	set_up(&pair);
	cut_off_first(&pair);
	create(one, "blue", 0x20);
	create(other, "red", 0x20);
	ADD(&pair.first, seed ? "red" : "blue", "h1");
	ADD(&pair.first, seed ? "red" : "blue", "h2");
	ADD(&pair.second, seed ? "blue" : "red", "h20");
	ADD(&pair.second, seed ? "blue" : "red", "h21");
	rig_run(pair.rig, 5 * SECONDS);
	mend_cables(&pair);
	for (usec_t end = clock_now(&pair.rig->clock) + 30 * SECONDS;
	     clock_step(&pair.rig->clock, end);)
		REQUIRE(!rig_can_send(pair.rig, rig_port(pair.rig, "h1"), rig_port(pair.rig, "h20"),
				      0x8020, 0),
			"the tenants can talk");
	ck_assert(holds(&pair, seed ? "h21" : "h2", 0x20));
	ck_assert(holds(&pair, seed ? "h2" : "h21", 0x7ffe));
	REQUIRE_CONTAINS(conflicts(&pair), "now has 0x7ffe");
	tear_down(&pair);
}

TEST(one_name_on_both_sides_keeps_only_the_members_that_both_have)
{
	struct pair pair;

	set_up(&pair);
	cut_off_first(&pair);
	create(&pair.first, "new", 0x20);
	create(&pair.second, "new", 0x21);
	ADD(&pair.first, "new", "h1");
	ADD(&pair.first, "new", "h2");
	ADD(&pair.second, "new", "h2");
	ADD(&pair.second, "new", "h20");
	join(&pair);
	ck_assert(holds(&pair, "h2", 0x20));
	ck_assert(!holds(&pair, "h1", 0x20) && !holds(&pair, "h20", 0x20) &&
		  !holds(&pair, "h20", 0x21));
	REQUIRE_CONTAINS(conflicts(&pair), "it is no member");
	tear_down(&pair);
}

TEST(a_port_that_each_side_gave_to_another_tenant_is_in_neither)
{
	struct pair pair;

	set_up(&pair);
	create(&pair.first, "new", 0x20);
	cut_off_first(&pair);
	ADD(&pair.first, "new", "h20");
	ADD(&pair.second, "old", "h20");
	join(&pair);
	ck_assert(!holds(&pair, "h20", 0x10) && !holds(&pair, "h20", 0x20));
	REQUIRE_CONTAINS(conflicts(&pair), "it is in neither");
	tear_down(&pair);
}

TEST_SEEDS(of_two_files_a_port_gets_what_both_allow, 2)
{
	struct pair pair;
	SIDES(pair, one, other);

	set_up(&pair);
	cut_off_first(&pair);
	rig_write_config(one->manager, ISOLATED ", {name: f, pkey: 0x30, full: [h1, h2, h20]}]");
	rig_write_config(other->manager, ISOLATED ", {name: f, pkey: 0x30, full: [h1, h20, h21]}]");
	rig_command(one->manager, "reload", NULL);
	rig_command(other->manager, "reload", NULL);
	join(&pair);
	ck_assert(holds(&pair, "h1", 0x30) && holds(&pair, "h20", 0x30));
	ck_assert(!holds(&pair, "h2", 0x30) && !holds(&pair, "h21", 0x30));
	REQUIRE_CONTAINS(status_text(pair.first.manager), "\"kind\": \"conflict\"");
	tear_down(&pair);
}
