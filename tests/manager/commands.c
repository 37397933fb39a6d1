/* Walks the table of commands, and holds each to what its row declares. */
#include "commands/commands.h"

#include "manager/administration/administration.h"
#include "manager/health/past.h"
#include "manager/health/reports.h"
#include "manager/mastership/outlook.h"
#include "tests/mastership/managers.h"
#include "tests/policy/cluster.h"

/* Arguments with which each change succeeds on busy_cluster(). */
static const char *const examples[][2] = {
	{ "reload", "" },
	{ "confirm", "" },
	{ "partitions create", "'name': 'd'" },
	{ "partitions add", "'name': 'c', 'host': ['h2']" },
	{ "partitions remove", "'name': 'c', 'host': ['h1']" },
	{ "partitions move", "'to': 'c', 'host': ['h0']" },
	{ "partitions isolate", "" },
	{ "partitions delete", "'name': 'c'" },
	{ "hosts accept", "'host': ['h5']" },
	{ "hosts forget", "'host': ['h5']" },
	{ "drain", "'place': 'spine0:3'" },
	{ "undrain", "'place': 'spine1:2'" },
	{ "port disable", "'place': 'spine0:3'" },
	{ "port enable", "'place': 'spine1:4'" },
	{ "port reset", "'place': 'spine0:3'" },
	{ "rebalance", "" },
	{ "replace", "'old': 'h5', 'new': 'h5'" },
	{ "freeze", "'reason': 'again'" },
	{ "unfreeze", "" },
	{ "handover", "" },
	{ "conflicts settle", "" },
	{ "partitions set", "'name': 'c', 'sl': 1" },
	{ "api tokens create", "'name': 'new', 'role': 'read'" },
	{ "api tokens revoke", "'name': 'old'" },
	{ "ufm grant", "'action': 'add', 'pkey': 99, 'full': ['0x0200000000000001']" },
	{ "ufm revoke", "'action': 'delete', 'pkey': 1" },
	{ "ack", "'ids': ['PROBLEM_'], 'reason': 'known'" },
	{ "unack", "'ids': ['PROBLEM_']" },
	{ "retire", "'missing': true" },
	{ "cables test", "'place': 'spine0:3', 'seconds': 1" },
	{ "jobs add", "'id': '2', 'hosts': ['h[0-3]']" },
	{ "jobs remove", "'id': '1'" },
	{ "jobs sync", "'job': ['2 h[0-3]']" },
};

/* The ID that PROBLEM_ stands for. */
static const char *known_problem;

static const struct command *nth_change(unsigned n)
{
	FOR_EACH_COMMAND (command, all_commands)
		if (command->change && !n--)
			return command;
	return NULL;
}

static const char *example(const struct command *command, const char *more)
{
	static char text[256];

	for (size_t i = 0; i < ARRAY_LENGTH(examples); i++)
		if (!strcmp(examples[i][0], command->name)) {
			snprintf(text, sizeof(text), "{%s%s%s}", examples[i][1],
				 *examples[i][1] && *more ? ", " : "", more);
			if (strstr(text, "PROBLEM_"))
				memcpy(strstr(text, "PROBLEM_"), known_problem, strlen("PROBLEM_"));
			return text;
		}
	ck_abort_msg("%s has no example", command->name);
	return NULL;
}

/* It has a standby, and something for each change to undo or to finish. */
static struct rig *busy_cluster(void)
{
	struct rig *rig = cluster_create(TWO_TENANTS, 0);
	struct rig_manager *master = rig->first;

	master->options.priority = 9;
	rig_start(master);
	rig_settle(rig);
	start_standby(rig, "h1", 1);
	rig_command(master, "partitions create", "{'name': 'c'}");
	rig_command(master, "partitions add", "{'name': 'c', 'host': ['h1']}");
	rig_command(master, "jobs add", "{'id': '1', 'hosts': ['h4', 'h6']}");
	rig_command(master, "api tokens create", "{'name': 'old', 'role': 'read'}");
	rig_command(master, "drain", "{'place': 'spine1:2'}");
	rig_command(master, "port disable", "{'place': 'spine1:4'}");
	rig_fault(rig, "power h5 off");
	rig_settle(rig);
	sim_change_guid(rig->sim, rig_node(rig, "h5"), 0x5000);
	cluster_reload(rig, TWO_TENANTS "subnet: {timeout: 4s}\n", "{'confirm': 86400}");
	rig_write_config(master, TWO_TENANTS "- {name: e, pkey: 0x30, full: h2}\n");
	rig_settle(rig);
	known_problem = json_get_text(
		json_array_get(json_object_get(rig_command(master, "status", NULL), "problems"), 0),
		"id");
	rig_command(master, "ack", example(command_find(all_commands, "ack"), ""));
	return rig;
}

static void refuse_record(UNUSED void *context, const char *section, const char *key,
			  UNUSED const char *value)
{
	/* These follow what the manager sees, whatever is asked of it. */
	if (strcmp(section, "problems") != 0 && strcmp(section, "verdict") != 0 &&
	    strncmp(section, "counters", strlen("counters")) != 0)
		ck_abort_msg("\"%s\" in %s was stored", key, section);
}

/* Returns the result, once it is plain that the command has had no effect. */
static const char *run_idly(struct rig *rig, enum command_status expected,
			    const struct command *command, const char *more)
{
	const struct policy *policy = rig->manager->policy;
	uint64_t sets = rig_counters(rig)->sets;

	records_watch(rig->manager->records, refuse_record, rig);

	json_t *result =
		rig_command_expecting(rig->first, expected, command->name, example(command, more));
	rig_run(rig, 10 * SECONDS);
	records_unwatch(rig->manager->records, rig);
	ck_assert_uint_eq(rig_counters(rig)->sets, sets);
	ck_assert_ptr_eq(rig->manager->policy, policy);
	ck_assert_ptr_eq(rig_master(rig), rig->first);
	return rig_text(rig, result);
}

TEST_SEEDS(a_change_obeys_its_row_and_its_dry_run_does_nothing, ARRAY_LENGTH(examples))
{
	const struct command *command = nth_change(seed);
	struct rig *rig = busy_cluster();

	ck_assert_ptr_null(nth_change(ARRAY_LENGTH(examples)));
	ck_assert_ptr_null(command->route);
	if (command->needs >= NEEDS_MASTER)
		REQUIRE_CONTAINS(
			rig_text(rig, rig_command_expecting(rig->managers.items[1], COMMAND_REFUSED,
							    command->name, example(command, ""))),
			"only the master");
	REQUIRE_CONTAINS(run_idly(rig, COMMAND_OK, command, "'dry_run': true"),
			 "\"dry_run\": true");

	rig_command(rig->first, "freeze", NULL);
	run_idly(rig, COMMAND_OK, command, "'dry_run': true, 'wait': true");
	REQUIRE_CONTAINS(run_idly(rig, COMMAND_MISUSED, command, "'dry_run': 'true'"),
			 "takes true or false");
	if (!command->while_frozen) {
		REQUIRE_CONTAINS(run_idly(rig, COMMAND_REFUSED, command, ""), "frozen by tester");
		rig_command(rig->first, "unfreeze", NULL);
	}

	json_int_t last = (json_int_t)manager_progress(rig->manager)->stored;
	json_t *result = rig_command(rig->first, command->name,
				     example(command, "'wait': true, 'timeout': 60"));
	ck_assert_int_eq(json_get_integer(result, "change"), last + 1);
	ck_assert(json_get_flag(result, "applied"));
	rig_destroy(rig);
}

static json_t *with_operands(const struct command *command)
{
	json_t *arguments = json_object();

	FOR_EACH_ARGUMENT (argument, command)
		if (argument->operand && !argument->local)
			json_object_set_new(
				arguments, argument->name,
				json_pack(argument->repeats ? "[s]" : "s",
					  argument->choices ? argument->choices[0] : "h1"));
	return arguments;
}

static void add_daemon_features(struct rig *rig)
{
	manager_add_feature(rig->manager, &trace_feature);
	manager_add_feature(rig->manager, &events_feature);
	manager_add_feature(rig->manager, &past_feature);
	manager_add_feature(rig->manager, &outlook_feature);
}

static void keep_error(struct command_call *call, enum command_status status, json_t *result)
{
	ck_assert_int_ne(status, COMMAND_OK);
	error_set((struct error *)call->user, "%d %s", status, json_get_text(result, "error"));
	json_decref(result);
}

/* Of a call with its operands, and this argument on top. It must be refused at once. */
static const char *refusal(struct rig *rig, const struct command *command, enum caller caller,
			   const char *name, json_t *value)
{
	static struct error error;
	json_t *arguments = with_operands(command);

	json_object_set_new(arguments, name, value);
	error.text[0] = '\0';
	manager_command(
		rig->manager, command->name,
		&(struct command_call){ arguments, error.text, keep_error, .caller = caller });
	json_decref(arguments);
	return error.text;
}

TEST(every_command_refuses_wrong_arguments_by_name_and_strangers_without_a_route)
{
	struct rig *rig = rig_up("fattree2 4");
	struct error expected;

	add_daemon_features(rig);
	FOR_EACH_COMMAND (command, all_commands) {
		const char *unknown = refusal(rig, command, CALLER_OPERATOR, "colour", json_true());

		if (!command->serve && !command->change) {
			REQUIRE_CONTAINS(unknown, "2 the daemon has no command");
			continue;
		}
		error_set(&expected, "2 %s has no argument \"colour\"", command->name);
		ck_assert_str_eq(unknown, expected.text);
		REQUIRE_CONTAINS(refusal(rig, command, CALLER_ANYBODY, "colour", json_true()),
				 command->route ? expected.text
						: "only for the daemon's operators");
		REQUIRE_CONTAINS(refusal(rig, command, CALLER_SCHEDULER, "colour", json_true()),
				 !strncmp(command->name, "jobs", strlen("jobs"))
					 ? expected.text
					 : "only for the daemon's operators");
		FOR_EACH_ARGUMENT (argument, command) {
			error_set(&expected, "2 \"%s\" %s", argument->name,
				  argument->local ? "is only" : "takes");
			REQUIRE_CONTAINS(refusal(rig, command, CALLER_OPERATOR, argument->name,
						 json_object()),
					 expected.text);
			REQUIRE_CONTAINS(
				refusal(rig, command, CALLER_OPERATOR, argument->name, json_null()),
				expected.text);
		}
	}
	rig_destroy(rig);
}

static unsigned unanswered;

static void count_answer(struct command_call *call, UNUSED enum command_status status,
			 json_t *result)
{
	unanswered--;
	json_decref(result);
	json_decref((json_t *)call->arguments);
	free(call);
}

static void send_every_command(struct rig *rig)
{
	FOR_EACH_COMMAND (command, all_commands) {
		struct command_call call = { with_operands(command), "tester", count_answer };

		if (command->change)
			json_object_set_new((json_t *)call.arguments, "dry_run", json_true());
		unanswered++;
		manager_command(rig->manager, command->name, xmemdup(&call, sizeof(call)));
	}
}

/* From before discovery, through a start with groups to restore, to a stop. */
TEST_SEEDS(every_command_is_answered_whenever_it_comes, 2)
{
	struct rig *rig = cluster_up(TWO_TENANTS);

	rig_restart(rig->first);
	add_daemon_features(rig);
	rig->first->workers.duration = 1;
	for (unsigned step = 0; !rig->manager->times_up; step++) {
		if (step % 50 == 0 || (rig->manager->plan && !manager_sa(rig->manager)))
			send_every_command(rig);
		ck_assert(clock_step(&rig->clock, clock_now(&rig->clock) + SECONDS));
	}
	send_every_command(rig);
	if (seed)
		rig_kill(rig->first);
	RIG_UNTIL(rig, !unanswered);
	rig_destroy(rig);
}

TEST_SEEDS(a_membership_that_is_not_understood_grants_nothing, 4)
{
	static const char *const wrong[] = { "'membershp': 'limited'", "'membership': ['limited']",
					     "'membership': ''", "'membership': 'limted'" };
	struct rig *rig = busy_cluster();

	REQUIRE_CONTAINS(run_idly(rig, COMMAND_MISUSED,
				  command_find(all_commands, "partitions add"), wrong[seed]),
			 "\\\"membersh");
	rig_destroy(rig);
}
