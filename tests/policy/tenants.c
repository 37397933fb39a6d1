/* The accidents that would join two tenants. */
#include "tests/mastership/managers.h"
#include "tests/policy/cluster.h"

#include <stdio.h>

enum { RED = 0x10, BLUE = 0x20 };

static json_t *run(struct rig *rig, const char *command, const char *arguments)
{
	return rig_command(rig_master(rig), command, arguments);
}

static const char *refusal(struct rig *rig, const char *command, const char *arguments)
{
	return json_get_text(
		rig_command_expecting(rig_master(rig), COMMAND_REFUSED, command, arguments),
		"error");
}

static json_t *edit(struct rig *rig, const char *verb, const char *name, const char *host)
{
	char command[32], arguments[128];

	snprintf(command, sizeof(command), "partitions %s", verb);
	snprintf(arguments, sizeof(arguments), "{'%s': '%s', 'host': ['%s'], 'wait': true}",
		 strcmp(verb, "move") ? "name" : "to", name, host);
	return run(rig, command, arguments);
}

static void describe(struct rig *rig, const char *host, const char *description)
{
	sma_set_description(sim_node(rig->sim, rig_node(rig, host)), description);
}

static void fault(struct rig *rig, const char *command)
{
	rig_fault(rig, "%s", command);
	rig_settle(rig);
}

static bool port_holds(struct rig *rig, uint32_t index, uint16_t pkey)
{
	const struct port *port = fabric_port(rig->fabric, index);
	const struct sma_node *node = sim_node(rig->sim, port->node);

	for (unsigned i = 0; i < sma_pkey_capacity(node, port->number); i++)
		if (same_partition(sma_pkey(node, port->number, i), pkey))
			return true;
	return false;
}

static bool holds(struct rig *rig, const char *host, uint16_t pkey)
{
	return port_holds(rig, rig_port(rig, host), pkey);
}

static bool has_error(struct rig *rig, const char *kind)
{
	const struct manager *master = rig_master(rig)->manager;
	json_auto_t *status = manager_status((struct manager *)master);

	FOR_EACH_JSON (problem, json_object_get(status, "problems"))
		if (!strcmp(json_get_text(problem, "kind"), kind))
			return !strcmp(json_get_text(problem, "severity"), "error");
	return false;
}

/* No configuration. h2 and h3, and h4 on another leaf, are the adapters of the host "gpu". */
static struct rig *bare_cluster(void)
{
	struct rig *rig = cluster_create("version: 1", 0);

	describe(rig, "h2", "gpu mlx5_0");
	describe(rig, "h3", "gpu mlx5_1");
	describe(rig, "h4", "gpu mlx5_2");
	rig->first->options.priority = 9;
	return rig;
}

static struct rig *started(struct rig *rig)
{
	rig_start(rig->first);
	rig_settle(rig);
	return rig;
}

static struct rig *with_tenants(struct rig *rig)
{
	run(rig, "partitions isolate", "{'wait': true}");
	run(rig, "partitions create", "{'name': 'red', 'pkey': 16}");
	run(rig, "partitions create", "{'name': 'blue', 'pkey': 32}");
	return rig;
}

static struct rig *red_and_blue(void)
{
	return with_tenants(started(bare_cluster()));
}

TEST_SEEDS(a_tenant_needs_a_limited_default_partition, 4)
{
	static const char *const files[] = { "version: 1", "partitions: []",
					     "partitions: [{name: default, full: all}]",
					     "partitions: [{name: default, full: ['*']}]" };
	struct rig *rig = cluster_create(files[seed], 0);

	rig->first->options.priority = 9;
	started(rig);
	start_standby(rig, "h7", 1);
	REQUIRE_CONTAINS(refusal(rig, "partitions create", "{'name': 'red'}"),
			 "`ibfm partitions isolate`");
	run(rig, "partitions create", "{'name': 'nfs', 'shared': true, 'wait': true}");
	edit(rig, "add", "nfs", "h6");
	REQUIRE_CONTAINS(rig_text(rig, run(rig, "partitions isolate", "{'dry_run': true}")),
			 "\"after\": \"limited\"");
	ck_assert(can_send(rig, "h1", "h5", 0xffff));

	ck_assert(json_get_flag(run(rig, "partitions isolate", "{'wait': true}"), "changed"));
	ck_assert(!can_send(rig, "h1", "h5", 0xffff) && !can_send(rig, "h1", "h5", 0x7fff));
	ck_assert(!rig->manager->isolates_tenants);
	ck_assert(!json_get_flag(run(rig, "partitions isolate", NULL), "changed"));

	rig_kill(rig->first);
	fault(rig, "restart h1");
	run(rig, "partitions create", "{'name': 'red', 'wait': true}");
	ck_assert(rig_master(rig)->manager->isolates_tenants);
	REQUIRE_PKEYS(rig, "h1", "7fff");
	edit(rig, "add", "default", "h5");
	ck_assert(can_send(rig, "h1", "h5", 0x7fff));

	REQUIRE_CONTAINS(refusal(rig, "partitions isolate", "{'undo': true}"), "\"red\"");
	run(rig, "partitions delete", "{'name': 'red'}");
	run(rig, "partitions isolate", "{'undo': true, 'wait': true}");
	ck_assert(can_send(rig, "h1", "h2", 0xffff));
	rig_destroy(rig);
}

TEST(no_file_opens_the_default_partition_under_a_tenant)
{
	struct rig *rig = cluster_up("partitions: [{name: default, limited: all}]");

	run(rig, "partitions create", "{'name': 'red'}");
	cluster_reload(rig, "partitions: [{name: default, full: [all, h7]}]", NULL);
	REQUIRE_PKEYS(rig, "h1", "7fff");
	REQUIRE_PKEYS(rig, "h7", "ffff");
	REQUIRE_CONTAINS(cluster_status(rig), "stay limited");
	rig_destroy(rig);
}

TEST_SEEDS(a_name_never_resolves_to_a_port_that_only_claims_it, 12)
{
	struct rig *rig = red_and_blue();

	if (seed % 3)
		edit(rig, "add", "red", seed % 3 == 1 ? "h1" : "0x0002c90300000031");
	if (seed / 3 == 1)
		fault(rig, "power h5 off");
	if (seed / 3 == 2)
		fault(rig, "describe h1 stepping-stone");
	describe(rig, "h1", seed / 3 == 3 ? "h5 mlx5_1" : "h5 mlx5_0");
	rig_settle(rig);
	rig_restart(rig->first);
	rig_settle(rig);
	REQUIRE_CONTAINS(rig_text(rig, edit(rig, "add", "blue", "h5")), "only claims that name");
	fault(rig, "power h5 on");
	ck_assert(holds(rig, "h5", BLUE) && !holds(rig, "h1", BLUE));
	REQUIRE_CONTAINS(cluster_status(rig), "name-claimed");
	edit(rig, "remove", "red", "h5");
	ck_assert(holds(rig, "h1", RED) == !!(seed % 3));
	rig_destroy(rig);
}

TEST(a_tenant_cannot_reserve_a_free_name_either)
{
	struct rig *rig = red_and_blue();

	edit(rig, "add", "red", "0x0002c90300000031");
	fault(rig, "describe h1 h99");
	REQUIRE_CONTAINS(refusal(rig, "partitions add", "{'name': 'blue', 'host': ['h99']}"),
			 "names no port");
	run(rig, "hosts accept", "{'host': ['h99']}");
	edit(rig, "move", "blue", "h99");
	ck_assert(holds(rig, "h1", BLUE) && !holds(rig, "h1", RED));
	rig_destroy(rig);
}

TEST(a_name_that_two_adapters_had_from_the_start_is_refused)
{
	struct rig *rig = bare_cluster();

	describe(rig, "h1", "h5 mlx5_0");
	with_tenants(started(rig));
	REQUIRE_CONTAINS(refusal(rig, "partitions add", "{'name': 'blue', 'host': ['h5']}"),
			 "several adapters");
	rig_destroy(rig);
}

TEST_SEEDS(a_host_means_its_absent_adapters_too, 3)
{
	struct rig *rig = started(bare_cluster());

	if (seed == 0)
		fault(rig, "unlink h3 1");
	with_tenants(rig);
	fault(rig, "unlink h3 1");
	if (seed == 2) {
		rig_restart(rig->first);
		rig_settle(rig);
	}
	ck_assert_int_eq(json_get_integer(edit(rig, "add", "red", "gpu"), "ports"), 3);
	fault(rig, "heal");
	ck_assert(holds(rig, "h2", RED) && holds(rig, "h3", RED) && holds(rig, "h4", RED));

	fault(rig, "unlink h4 1");
	edit(rig, "remove", "red", "gpu");
	fault(rig, "heal");
	ck_assert(!holds(rig, "h2", RED) && !holds(rig, "h3", RED) && !holds(rig, "h4", RED));
	rig_destroy(rig);
}

TEST(an_adapter_that_was_never_seen_is_not_passed_over_in_silence)
{
	struct rig *rig = bare_cluster();

	rig_fault(rig, "unlink h3 1");
	with_tenants(started(rig));
	edit(rig, "add", "red", "gpu");
	fault(rig, "heal");
	REQUIRE_CONTAINS(refusal(rig, "partitions add", "{'name': 'red', 'host': ['gpu']}"),
			 "`ibfm hosts accept 0x");
	run(rig, "hosts accept", "{'host': ['gpu']}");
	edit(rig, "add", "red", "gpu");
	ck_assert(holds(rig, "h3", RED));
	rig_destroy(rig);
}

TEST(a_rule_binds_absent_adapters_too)
{
	struct rig *rig = started(bare_cluster());

	fault(rig, "unlink h3 1");
	cluster_reload(rig, "partitions: [{name: red, pkey: 0x10, full: gpu}]", NULL);
	REQUIRE_CONTAINS(
		refusal(rig, "partitions remove", "{'name': 'red', 'host': ['gpu mlx5_1']}"),
		"the configuration makes the absent port");
	fault(rig, "heal");
	ck_assert(holds(rig, "h3", RED));
	rig_destroy(rig);
}

TEST(a_small_switch_port_stays_enforced)
{
	static const char add[] = "{'name': 'red', 'host': ['h1'], 'wait': true}";
	struct rig *rig = red_and_blue();

	edit(rig, "add", "red", "h[1,5]");
	edit(rig, "add", "blue", "h[1,6]");
	fault(rig, "ability leaf0 enforcement-pkeys 2");
	ck_assert(can_send(rig, "h1", "h5", 0x8010) && can_send(rig, "h1", "h0", 0x7fff));
	ck_assert(!can_send(rig, "h1", "h6", 0x8020) && !can_send(rig, "h1", "h7", 0xffff));
	ck_assert(has_error(rig, "too-many-keys"));
	REQUIRE_CONTAINS(refusal(rig, "partitions add", add), "its switch can enforce only 2");

	edit(rig, "remove", "red", "h1");
	ck_assert(can_send(rig, "h1", "h6", 0x8020) && !has_error(rig, "too-many-keys"));
	REQUIRE_CONTAINS(refusal(rig, "partitions add", add), "nothing was changed");
	edit(rig, "move", "red", "h1");
	ck_assert(can_send(rig, "h1", "h5", 0x8010));
	rig_destroy(rig);
}

static json_t *shown(struct rig *rig, const char *arguments)
{
	return json_array_get(json_object_get(run(rig, "partitions show", arguments), "partitions"),
			      0);
}

TEST(a_partition_has_one_index)
{
	struct rig *rig = red_and_blue();

	edit(rig, "add", "red", "h1");
	edit(rig, "add", "blue", "h5");
	edit(rig, "add", "blue", "h1");
	edit(rig, "remove", "red", "h1");
	REQUIRE_PKEYS(rig, "h1", "7fff 0 8020");
	REQUIRE_PKEYS(rig, "h5", "7fff 0 8020");
	ck_assert(!json_array_size(
		json_object_get(shown(rig, "{'name': 'blue'}"), "index_exceptions")));

	fault(rig, "ability h6 pkeys 2");
	edit(rig, "add", "blue", "h6");

	json_t *blue = shown(rig, "{'name': 'blue'}"),
	       *exceptions = json_object_get(blue, "index_exceptions");
	ck_assert_int_eq(json_get_integer(blue, "index"), 2);
	ck_assert_uint_eq(json_array_size(exceptions), 1);
	ck_assert_str_eq(json_get_text(json_array_get(exceptions, 0), "name"), "h6");
	rig_destroy(rig);
}

TEST(more_partitions_than_indices_share_them)
{
	struct rig *rig = cluster_create("partitions:\n"
					 "- {name: a, pkey: 1, full: [h1, h2]}\n"
					 "- {name: b, pkey: 2, full: [h3, h4]}\n"
					 "- {name: c, pkey: 3, full: [h1, h5]}\n"
					 "- {name: d, pkey: 4, full: [h4, h5]}\n",
					 0);

	for (int host = 1; host <= 5; host++)
		rig_fault(rig, "ability h%d pkeys 3", host);
	started(rig);
	REQUIRE_PKEYS(rig, "h1", "7fff 8001 8003");
	REQUIRE_PKEYS(rig, "h4", "7fff 8004 8002");
	REQUIRE_PKEYS(rig, "h5", "7fff 8004 8003");
	rig_destroy(rig);
}

static bool gpu_holds(struct rig *rig, uint16_t pkey)
{
	static const char *const adapters[] = { "h2", "h3", "h4" };

	for (size_t i = 0; i < ARRAY_LENGTH(adapters); i++) {
		uint32_t port = rig_port(rig, adapters[i]);

		if (port_holds(rig, port, pkey) ||
		    port_holds(rig, fabric_port(rig->fabric, port)->peer, pkey))
			return true;
	}
	return false;
}

static void require_gpu_in_one(void *rig, UNUSED const struct sim_set *set)
{
	REQUIRE(!gpu_holds(rig, RED) || !gpu_holds(rig, BLUE), "it is in both partitions");
}

static void require_gpu_is_blue(struct rig *rig)
{
	ck_assert(!gpu_holds(rig, RED));
	ck_assert(can_send(rig, "h2", "h4", 0x8020) && can_send(rig, "h3", "h4", 0x8020));
}

TEST_SEEDS(a_move_revokes_before_it_grants, 3)
{
	struct rig *rig = red_and_blue();

	run(rig, "partitions create", "{'name': 'nfs', 'pkey': 48, 'shared': true}");
	edit(rig, "add", "nfs", "gpu");
	run(rig, "partitions add",
	    seed ? "{'name': 'red', 'host': ['gpu']}"
		 : "{'name': 'red', 'host': ['gpu'], 'wait': true}");
	if (seed == 2)
		sim_faults(rig->sim, rig_node(rig, "h4"))->delay = 60 * MILLISECONDS;
	sim_on_set(rig->sim, require_gpu_in_one, rig);
	rig_run(rig, seed * MILLISECONDS);
	edit(rig, "move", "blue", "gpu");
	require_gpu_is_blue(rig);
	ck_assert(holds(rig, "h2", 0x30));

	uint64_t sets = rig_counters(rig)->sets;
	ck_assert(!json_get_flag(edit(rig, "move", "blue", "gpu"), "changed"));
	ck_assert_uint_eq(rig_counters(rig)->sets, sets);
	rig_destroy(rig);
}

TEST(a_host_that_is_moved_back_to_the_default_partition_reaches_no_tenant)
{
	struct rig *rig = red_and_blue();

	edit(rig, "add", "red", "h1");
	edit(rig, "add", "red", "h5");
	edit(rig, "move", "default", "h1");
	REQUIRE_PKEYS(rig, "h1", "7fff");
	ck_assert_ptr_null(strstr(rig_text(rig, edit(rig, "move", "blue", "h1")), "still reaches"));
	ck_assert(!can_send(rig, "h1", "h5", 0xffff) && !can_send(rig, "h1", "h5", 0x7fff));

	run(rig, "partitions move", "{'to': 'default', 'host': ['h1'], 'membership': 'full'}");
	REQUIRE_CONTAINS(rig_text(rig, edit(rig, "move", "blue", "h1")), "still reaches");
	ck_assert(can_send(rig, "h1", "h5", 0xffff));
	rig_destroy(rig);
}

TEST(a_move_to_an_open_default_partition_changes_no_membership_of_it)
{
	struct rig *rig = cluster_create("partitions: []", 0);

	started(rig);
	edit(rig, "move", "default", "h1");
	REQUIRE_PKEYS(rig, "h1", "ffff");
	run(rig, "partitions isolate", "{'wait': true}");
	REQUIRE_PKEYS(rig, "h1", "7fff");
	rig_destroy(rig);
}

TEST_SEEDS(a_move_waits_for_every_port_through_a_takeover, 4)
{
	struct rig *rig = red_and_blue();

	start_standby(rig, "h7", 1);
	edit(rig, "add", "red", "gpu");
	edit(rig, "add", "red", "h1");
	sim_on_set(rig->sim, require_gpu_in_one, rig);
	rig_fault(rig, "drop-sets %s on", seed % 2 ? "leaf2" : "h4");
	REQUIRE_CONTAINS(refusal(rig, "partitions move",
				 "{'to': 'blue', 'host': ['gpu', 'h1'], 'wait': true}"),
			 "behind");
	ck_assert(holds(rig, "h1", BLUE) && !gpu_holds(rig, BLUE));
	REQUIRE_CONTAINS(cluster_status(rig), "grant-waits");
	if (seed / 2) {
		rig_kill(rig->first);
		rig_run(rig, 30 * SECONDS);
	}
	fault(rig, "heal");
	rig_run(rig, 60 * SECONDS);
	require_gpu_is_blue(rig);
	rig_destroy(rig);
}

TEST(exclusive_partitions_refuse_each_others_members)
{
	static const char file[] = "partitions:\n- {name: a, pkey: 1, exclusive: true, full: h1}\n";
	struct rig *rig = bare_cluster();

	rig_write_config(rig->first, file);
	started(rig);
	run(rig, "partitions create", "{'name': 'red', 'pkey': 16, 'exclusive': true}");
	run(rig, "partitions create", "{'name': 'blue', 'pkey': 32, 'exclusive': true}");
	edit(rig, "add", "red", "gpu");
	REQUIRE_CONTAINS(refusal(rig, "partitions add", "{'name': 'blue', 'host': ['gpu']}"),
			 "member of \"red\", and both partitions are exclusive");
	REQUIRE_CONTAINS(refusal(rig, "partitions add", "{'name': 'blue', 'host': ['h1']}"),
			 "member of \"a\"");
	REQUIRE_CONTAINS(refusal(rig, "partitions move", "{'to': 'blue', 'host': ['h1']}"),
			 "change the file");
	run(rig, "partitions add", "{'name': 'red', 'host': ['h7'], 'membership': 'limited'}");
	run(rig, "partitions add", "{'name': 'blue', 'host': ['h7'], 'membership': 'limited'}");
	REQUIRE_CONTAINS(
		cluster_refuse_reload(
			rig, "partitions: [{name: a, pkey: 1, exclusive: true, full: gpu}]"),
		"both are exclusive");

	sim_on_set(rig->sim, require_gpu_in_one, rig);
	run(rig, "partitions remove", "{'name': 'red', 'host': ['gpu']}");
	edit(rig, "add", "blue", "gpu");
	require_gpu_is_blue(rig);
	rig_destroy(rig);
}

TEST(a_port_that_comes_into_two_exclusive_partitions_gets_one)
{
	struct rig *rig = cluster_create("partitions:\n"
					 "- {name: a, pkey: 0x10, exclusive: true, full: h1}\n"
					 "- {name: b, pkey: 0x20, exclusive: true, full: h1}\n",
					 0);

	rig_fault(rig, "power h1 off");
	fault(started(rig), "power h1 on");
	REQUIRE_PKEYS(rig, "h1", "7fff 8010");
	ck_assert(has_error(rig, "not-exclusive"));
	rig_destroy(rig);
}

static const char *create(struct rig *rig, const char *arguments)
{
	return json_get_text(run(rig, "partitions create", arguments), "pkey");
}

TEST_SEEDS(a_pkey_is_not_reused_while_a_port_holds_it, 3)
{
	static const char *const faults[] = { "drop-sets h1 on", "unlink h1 1", "unlink h1 1" };
	static const char again[] = "{'name': 'again', 'pkey': 1}";
	struct rig *rig = red_and_blue();

	ck_assert_str_eq(create(rig, "{'name': 'old'}"), "0x0001");
	edit(rig, "add", "old", "h1");
	fault(rig, faults[seed]);
	run(rig, "partitions delete", "{'name': 'old'}");
	rig_run(rig, 20 * SECONDS);
	if (seed == 2) {
		rig_restart(rig->first);
		rig_settle(rig);
	}
	ck_assert_str_eq(create(rig, "{'name': 'new'}"), "0x0002");
	REQUIRE_CONTAINS(refusal(rig, "partitions create", again), "still holds P_Key 0x0001");
	if (seed == 2)
		run(rig, "hosts forget", "{'host': ['h1']}");
	else
		fault(rig, "heal");
	rig_run(rig, 60 * SECONDS);
	ck_assert_str_eq(create(rig, again), "0x0001");
	rig_destroy(rig);
}

static void require_one_holder(void *rig, UNUSED const struct sim_set *set)
{
	REQUIRE(!holds(rig, "h5", RED) || !holds(rig, "h1", RED), "both have the key");
}

TEST_SEEDS(nor_does_the_file_reuse_it, 2)
{
	struct rig *rig = cluster_up("partitions: [{name: old, pkey: 0x10, full: h5}]");

	sim_on_set(rig->sim, require_one_holder, rig);
	rig_write_config(rig->first, "partitions: [{name: new, pkey: 0x10, full: h1}]");
	if (seed) {
		rig_fault(rig, "drop-sets h5 on");
		REQUIRE_CONTAINS(refusal(rig, "reload", NULL), "behind");
		rig_fault(rig, "heal");
		rig_run(rig, 60 * SECONDS);
	} else {
		run(rig, "reload", NULL);
	}
	ck_assert(holds(rig, "h1", RED));
	rig_destroy(rig);
}

/* A reload would be refused, but a file that was proven before is only planned with. */
TEST(members_do_not_follow_their_pkey_into_the_files_partition)
{
	struct rig *rig = cluster_up("partitions: [{name: theirs, pkey: 0x10, full: h1}]");

	records_put(rig->manager->records, "partitions", "0x0010",
		    "{\"mtu\":2048,\"name\":\"ours\"}");
	records_put(rig->manager->records, "partition-members", "0x0010 0x0002c903000000b1",
		    "full ours");
	manager_replan(rig->manager);
	rig_settle(rig);
	ck_assert_uint_eq(
		json_array_size(json_object_get(shown(rig, "{'name': 'theirs'}"), "members")), 1);
	ck_assert(has_error(rig, "partitions-clash"));
	REQUIRE_CONTAINS(refusal(rig, "partitions add", "{'name': 'ours', 'host': ['h2']}"),
			 "both have P_Key");
	run(rig, "partitions delete", "{'name': 'ours', 'wait': true}");
	ck_assert(holds(rig, "h1", RED) && !has_error(rig, "partitions-clash"));
	rig_destroy(rig);
}

TEST(commands_do_not_wait_out_the_pause_of_a_burst)
{
	struct rig *rig = red_and_blue();
	usec_t began = clock_now(&rig->clock);

	for (int round = 0; round < 20; round++)
		edit(rig, round % 2 ? "remove" : "add", "red", "h1");
	ck_assert_int_lt(clock_now(&rig->clock) - began, 1 * SECONDS);
	rig_destroy(rig);
}
