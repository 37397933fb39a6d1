/* The rig's managers. */
#include "commands/commands.h"
#include "conf/conf.h"
#include "fabric/topology/topology.h"
#include "manager/features.h"
#include "tests/support/rig.h"

#define JOB_DURATION (1 * MILLISECONDS)

static void remove_managers(struct rig *rig)
{
	VEC_FOREACH (each, &rig->managers) {
		rig_kill(*each);
		records_destroy((*each)->options.records);
		policy_release((*each)->options.policy);
		free(*each);
	}
	VEC_FREE(&rig->managers);
}

struct rig_manager *rig_add_manager(struct rig *rig, const char *place)
{
	struct rig_manager *added = NEW(struct rig_manager);

	added->rig = rig;
	added->port = place ? rig_port(rig, place) : topology_first_host(rig->fabric);
	inline_workers_init(&added->workers, &rig->clock, JOB_DURATION);
	added->options = (struct manager_options){
		.clock = &rig->clock,
		.workers = &added->workers.workers,
		.records = records_create(),
		.policy = policy_create(),
		.priority = -1,
		.features = manager_features,
		.commands = all_commands,
		.seed = hash_mix(rig->seed) + rig->managers.count,
	};
	VEC_PUSH(&rig->managers, added);
	rig->first = rig->managers.items[0];
	rig->remove_managers = remove_managers;
	return added;
}

void rig_set_policy(struct rig_manager *manager, struct policy *policy)
{
	policy_release(manager->options.policy);
	manager->options.policy = policy;
}

void rig_write_config(struct rig_manager *manager, const char *yaml)
{
	char name[32];

	snprintf(name, sizeof(name), "ibfm-%u.yaml", manager->port);
	manager->options.config_path = test_file(name, yaml);
}

void rig_start(struct rig_manager *manager)
{
	struct manager_options *options = &manager->options;
	struct rig *rig = manager->rig;
	struct error error;

	REQUIRE(!manager->manager, "the manager runs already");
	if (options->config_path) {
		struct policy *policy =
			conf_load_at_start(options->config_path, options->state_dir, &error);

		REQUIRE(policy, "%s", error.text);
		rig_set_policy(manager, policy);
	}
	options->transport = sim_transport_open(rig->sim, manager->port);
	options->seed = hash_mix(options->seed);
	manager->manager = manager_create(options, &error);
	REQUIRE(manager->manager, "%s", error.text);
	manager->times_up = 0;
	rig->manager = rig->first->manager;
}

void rig_kill(struct rig_manager *manager)
{
	struct transport *transport = manager->options.transport;

	if (!manager->manager)
		return;
	sim_transport_set_present(transport, false);
	manager_stop(manager->manager);
	inline_workers_drain(&manager->workers);
	manager_destroy(manager->manager);
	transport->ops->close(transport);
	manager->manager = NULL;
	manager->options.transport = NULL;
	if (manager == manager->rig->first)
		manager->rig->manager = NULL;
}

void rig_restart(struct rig_manager *manager)
{
	rig_kill(manager);
	rig_start(manager);
}

void rig_wait_up(struct rig_manager *manager)
{
	const struct manager *running = manager->manager;

	RIG_UNTIL(manager->rig, running->times_up > manager->times_up && manager_settled(running));
	manager->times_up = running->times_up;
}

struct rig *rig_up(const char *topology)
{
	struct rig *rig = rig_create(topology, 0);

	rig_start(rig_add_manager(rig, NULL));
	rig_wait_up(rig->first);
	return rig;
}

void rig_settle(struct rig *rig)
{
	usec_t deadline = clock_now(&rig->clock) + 5 * RIG_PATIENCE;
	struct rig_manager *master;
	uint64_t sets;

	do {
		REQUIRE(clock_now(&rig->clock) < deadline, "the fabric never stops getting Sets");
		RIG_UNTIL(rig, (master = rig_master(rig)) && manager_settled(master->manager));

		const struct sweep_policy *sweep = &master->manager->policy->sweep;
		sets = rig_counters(rig)->sets;
		rig_run(rig, MAX(sweep->period, sweep->backoff_max) + 2 * SECONDS);
	} while (rig_counters(rig)->sets != sets || rig_master(rig) != master ||
		 !manager_settled(master->manager));
	master->times_up = master->manager->times_up;
}

struct waiting_call {
	struct command_call call;
	enum command_status status;
	json_t *result;
};

static void keep_result(struct command_call *call, enum command_status status, json_t *result)
{
	struct waiting_call *waiting = CONTAINER_OF(call, struct waiting_call, call);

	REQUIRE(!waiting->result, "a command was answered twice");
	waiting->status = status;
	waiting->result = result;
}

static json_t *parse_arguments(const char *text)
{
	char *quoted = xstrdup(text ? text : "{}");
	json_error_t error;

	for (char *at = quoted; (at = strchr(at, '\''));)
		*at = '"';

	json_t *arguments = json_loads(quoted, 0, &error);
	REQUIRE(arguments, "%s: %s", quoted, error.text);
	free(quoted);
	return arguments;
}

json_t *rig_command_expecting(struct rig_manager *manager, enum command_status expected,
			      const char *name, const char *arguments)
{
	struct rig *rig = manager->rig;
	json_t *parsed = parse_arguments(arguments);
	struct waiting_call waiting = {
		.call = { .arguments = parsed, .user = "tester", .answer = keep_result }
	};

	manager_command(manager->manager, name, &waiting.call);
	RIG_UNTIL(rig, waiting.result);
	json_decref(parsed);
	VEC_PUSH(&rig->results, waiting.result);
	REQUIRE(waiting.status == expected, "%s ended with status %d: %s", name, waiting.status,
		rig_text(rig, waiting.result));
	return waiting.result;
}

json_t *rig_command(struct rig_manager *manager, const char *name, const char *arguments)
{
	return rig_command_expecting(manager, COMMAND_OK, name, arguments);
}
