/* What the one path promises of every change: stored before the answer, guarded at the commit, and
 * confirmed by the ports. */
#include "tests/policy/cluster.h"

/* A command that the test does not wait for. */
struct asked {
	struct command_call call;
	enum command_status status;
	json_t *result;
};

static void keep(struct command_call *call, enum command_status status, json_t *result)
{
	struct asked *asked = CONTAINER_OF(call, struct asked, call);

	asked->status = status;
	asked->result = result;
}

static void ask(struct rig *rig, struct asked *asked, const char *name, json_t *arguments)
{
	*asked = (struct asked){ { arguments, "tester", keep } };
	VEC_PUSH(&rig->results, arguments);
	manager_command(rig->manager, name, &asked->call);
}

static const char *outcome(struct rig *rig, struct asked *asked)
{
	RIG_UNTIL(rig, asked->result);
	VEC_PUSH(&rig->results, asked->result);
	return asked->status ? json_get_text(asked->result, "error") : "done";
}

static json_t *place(const char *name)
{
	return json_pack("{ss}", "place", name);
}

/* A disk that takes as long as the test likes. */
struct disk {
	records_synced_fn *done;
	void *context;
};

static void flush(void *keeper, UNUSED struct records *records, records_synced_fn *done,
		  void *context)
{
	*(struct disk *)keeper = (struct disk){ done, context };
}

TEST_SEEDS(a_change_is_answered_only_when_it_is_on_disk, 4)
{
	struct rig *rig = rig_up("fattree2 8");
	bool freezes = seed & 1, durable = seed & 2;
	struct disk disk = { 0 };
	struct asked asked;

	records_set_keeper(rig->manager->records, flush, &disk);
	ask(rig, &asked, freezes ? "freeze" : "drain", freezes ? json_object() : place("spine2"));
	rig_run(rig, 10 * SECONDS);
	ck_assert_ptr_null(asked.result);
	records_set_keeper(rig->manager->records, NULL, NULL);
	disk.done(disk.context, durable);
	REQUIRE_CONTAINS(outcome(rig, &asked), durable ? "done" : "cannot be stored");
	ck_assert_int_eq(
		freezes ? !!rig->manager->frozen
			: json_get_integer(rig_command(rig->first, "status", NULL), "drains"),
		durable);
	rig_destroy(rig);
}

TEST(a_disk_that_hangs_holds_up_no_repair)
{
	struct rig *rig = rig_up("fattree2 8");
	struct disk disk = { 0 };
	struct asked asked;
	struct error error;

	records_set_keeper(rig->manager->records, flush, &disk);
	ask(rig, &asked, "drain", place("spine2"));
	RIG_UNTIL(rig, disk.done);
	rig_fault(rig, "unlink leaf4 5");
	ck_assert(!rig_sound(rig, &error));
	rig_run(rig, 1 * SECONDS);
	REQUIRE_SOUND(rig);
	disk.done(disk.context, true);
	ck_assert_str_eq(outcome(rig, &asked), "done");
	rig_destroy(rig);
}

/* The freeze comes while the rebalance is tried, stored, planned or written. */
TEST_SEEDS(no_route_moves_after_the_answer_to_a_freeze, 6)
{
	struct rig *rig = rig_up("random 40 4 2");
	struct asked rebalance;

	sim_unlink(rig->sim, rig_trunk(rig, 3));
	rig_settle(rig);
	rig->first->workers.duration = 100 * MILLISECONDS;
	sim_clear_counters(rig->sim);
	ask(rig, &rebalance, "rebalance", json_object());
	rig_run(rig, (50 + 40 * seed) * MILLISECONDS);
	rig_command(rig->first, "freeze", NULL);

	uint64_t sets = rig_counters(rig)->lft_sets;
	REQUIRE_CONTAINS(outcome(rig, &rebalance), seed < 2 ? "frozen by tester" : "done");
	rig_settle(rig);
	ck_assert_uint_eq(rig_counters(rig)->lft_sets, sets);
	ck_assert_int_eq(sets > 0, seed >= 2);
	rig_destroy(rig);
}

TEST_SEEDS(a_change_that_was_undone_while_it_waited_does_not_succeed, 2)
{
	struct rig *rig = rig_up("fattree2 8");
	struct asked first;

	rig_fault(rig, "delay leaf2 100");
	ask(rig, &first, "drain", place("spine1"));
	RIG_UNTIL(rig, manager_progress(rig->manager)->planned);
	rig_command(rig->first, seed ? "undrain" : "drain",
		    seed ? "{'place': 'spine1', 'no_wait': true}"
			 : "{'place': 'spine1', 'reason': 'again'}");
	REQUIRE_CONTAINS(outcome(rig, &first), seed ? "a later change has undone" : "done");
	rig_destroy(rig);
}

TEST_SEEDS(a_port_command_that_a_switch_did_not_take_is_carried_out_later, 2)
{
	struct rig *rig = rig_up("fattree2 8");
	const struct sma_port *port = sim_port(rig->sim, rig_port(rig, "leaf4:2"));
	const char *arguments = "{'place': 'leaf4:2', 'force': true}";

	if (seed)
		rig_command(rig->first, "port disable", arguments);
	rig_settle(rig);
	rig_fault(rig, "drop-sets leaf4 on 0x15");
	rig_command_expecting(rig->first, COMMAND_REFUSED, seed ? "port enable" : "port disable",
			      arguments);
	rig_run(rig, 30 * SECONDS);
	rig_fault(rig, "heal");
	RIG_WITHIN(rig, 40 * SECONDS, (port->physical == SMA_DISABLED) == !seed);
	rig_destroy(rig);
}

TEST(an_undrain_fails_and_a_freeze_warns_while_a_switch_takes_no_writes)
{
	struct rig *rig = rig_up("fattree2 8");

	rig_command(rig->first, "drain", "{'place': 'spine2'}");
	rig_fault(rig, "drop-sets leaf1 on");
	REQUIRE_CONTAINS(rig_text(rig, rig_command_expecting(rig->first, COMMAND_REFUSED, "undrain",
							     "{'place': 'spine2', 'timeout': 20}")),
			 "leaf1");
	REQUIRE_CONTAINS(
		rig_text(rig, json_object_get(rig_command(rig->first, "freeze", NULL), "warnings")),
		"leaf1");
	rig_destroy(rig);
}

static json_int_t reached(struct rig *rig, const char *stage)
{
	return json_get_integer(json_object_get(rig_command(rig->first, "status", NULL), "changes"),
				stage);
}

TEST(a_reload_names_the_ports_that_are_behind_and_stays_stored)
{
	struct rig *rig = rig_create("fattree2 8", 0);

	rig_write_config(rig_add_manager(rig, NULL),
			 "partitions: [{name: a, pkey: 0x10, full: [h6, h7]}]\n");
	rig_start(rig->first);
	rig_settle(rig);
	rig_fault(rig, "drop-sets h7 on");
	rig_fault(rig, "drop-sets leaf1 on");

	const char *error =
		cluster_refuse_reload(rig, "partitions: [{name: a, pkey: 0x10, full: h6}]\n");
	REQUIRE_CONTAINS(error, "\"h7 mlx5_0\" (0x");
	REQUIRE_CONTAINS(error, "\"leaf1\" (0x");
	REQUIRE_CONTAINS(error, "the change stays stored");
	ck_assert(can_send(rig, "h7", "h6", 0x8010));
	ck_assert_int_eq(reached(rig, "stored"), 1);
	ck_assert_int_eq(reached(rig, "confirmed"), 0);

	rig_fault(rig, "heal");
	rig_settle(rig);
	REQUIRE_PKEYS(rig, "h7", "7fff");
	ck_assert_int_eq(reached(rig, "confirmed"), 1);
	rig_destroy(rig);
}

TEST(each_stage_tells_the_number_that_it_has_reached_and_numbers_outlast_a_restart)
{
	struct rig *rig = rig_up("fattree2 8");

	rig_command(rig->first, "drain", "{'place': 'spine1'}");
	rig->first->workers.duration = 100 * MILLISECONDS;

	json_t *result = rig_command(rig->first, "drain", "{'place': 'spine2', 'no_wait': true}");
	ck_assert_int_eq(json_get_integer(result, "change"), 2);
	ck_assert(!json_get_flag(result, "applied"));
	ck_assert_int_eq(reached(rig, "stored"), 2);
	ck_assert_int_eq(reached(rig, "planned"), 1);
	RIG_UNTIL(rig, manager_progress(rig->manager)->planned == 2);
	ck_assert_int_eq(reached(rig, "applied"), 1);
	rig_settle(rig);
	ck_assert_int_eq(reached(rig, "confirmed"), 2);

	rig_restart(rig->first);
	rig_settle(rig);
	ck_assert_int_eq(json_get_integer(rig_command(rig->first, "freeze", NULL), "change"), 3);
	rig_destroy(rig);
}

/* At whatever moment the second follows the first, or the manager dies during the second. */
TEST_SEEDS(a_port_ends_up_as_the_last_command_left_it, 40)
{
	struct rig *rig = rig_up("fattree2 4");
	const struct sma_port *port = sim_port(rig->sim, rig_port(rig, "spine1:3"));
	bool ends_disabled = seed & 1, dies = seed & 2;
	usec_t pause = seed / 4 * seed / 4 * 100;
	struct asked first, second;

	if (ends_disabled)
		rig_command(rig->first, "port disable", "{'place': 'spine1:3'}");
	rig_settle(rig);
	ask(rig, &first, ends_disabled ? "port enable" : "port disable", place("spine1:3"));
	rig_run(rig, dies ? 10 * SECONDS : pause);
	ask(rig, &second, ends_disabled ? "port disable" : "port enable", place("spine1:3"));
	if (dies) {
		RIG_UNTIL(rig, manager_progress(rig->manager)->stored == 2U + ends_disabled);
		rig_run(rig, pause);
		rig_restart(rig->first);
	}
	outcome(rig, &first);
	REQUIRE(!strcmp(outcome(rig, &second), "done") || dies, "%s", rig_text(rig, second.result));
	rig_settle(rig);
	ck_assert_int_eq(port->physical == SMA_DISABLED, ends_disabled);
	ck_assert_int_eq(json_get_integer(rig_command(rig->first, "status", NULL), "drains"),
			 ends_disabled);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}
