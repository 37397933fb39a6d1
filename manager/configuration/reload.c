/* A reload reads the file, plans with it, stores its M_Key, and only then puts it in force. A
 * failure at any step leaves everything as it was. Reloads take turns. */
#include "conf/conf.h"
#include "manager/configuration/configuration.h"
#include "manager/configuration/keys.h"
#include "manager/partitions/partitions.h"
#include "plan/changes.h"

/* The answer waits for the fabric, but not for ever. */
#define LONGEST_WAIT (20 * SECONDS)
enum { MAX_CONFIRM_SECONDS = 86400 };

enum reload_phase { QUEUED, CHECKING, APPLYING };

struct reload {
	TAILQ_ENTRY(reload) link;
	struct configuration *configuration;
	struct manager *manager;
	struct command_call *call;
	enum reload_phase phase;
	struct timer timer;
	struct job job;
	struct trial trial;

	const char *path;
	struct policy *policy;
	struct error error;
	bool proven;
	struct fabric *installed;
	struct plan *plan_before; /* for the names of its partitions; may be NULL */
	json_t *result, *warnings;
};

static void end(struct reload *reload)
{
	struct configuration *configuration = reload->configuration;

	TAILQ_REMOVE(&configuration->reloads, reload, link);
	timer_stop(&reload->timer);
	policy_release(reload->policy);
	fabric_destroy(reload->installed);
	plan_destroy(reload->plan_before);
	json_decref(reload->result);
	json_decref(reload->warnings);
	free(reload);

	struct reload *next = TAILQ_FIRST(&configuration->reloads);
	if (next && next->phase == QUEUED && !configuration->manager->stopped)
		timer_start(&next->timer, 0);
}

static bool is_dry_run(const struct reload *reload)
{
	return json_get_flag(reload->call->arguments, "dry_run");
}

static void refuse(struct reload *reload, const char *reason)
{
	if (!is_dry_run(reload)) {
		error_set(&reload->configuration->refusal, "%s", reason);
		event_emit(&reload->manager->events,
			   (struct event){ LOG_LEVEL_ERROR, "reload-refused",
					   .user = reload->call->user },
			   "reload refused, and nothing changed: %s", reason);
	}
	command_fail(reload->call, COMMAND_REFUSED, "%s", reason);
	end(reload);
}

static void answer(struct reload *reload, bool applied)
{
	json_object_update_new(reload->result,
			       json_pack("{sb sb sO}", "dry_run", is_dry_run(reload), "applied",
					 applied, "warnings", reload->warnings));
	command_reply(reload->call, json_incref(reload->result));
	end(reload);
}

static void key_stored(void *context, bool durable)
{
	struct reload *reload = context;
	struct manager *manager = reload->manager;
	json_int_t seconds = json_get_integer(reload->call->arguments, "confirm");

	if (!durable || manager->stopped) {
		refuse(reload, durable ? "the daemon is stopping"
				       : "the new M_Key cannot be stored, and a crash would then "
					 "lock ports out; check the state directory");
		return;
	}
	reload->configuration->refusal.text[0] = '\0';
	VEC_FOREACH (warning, &reload->policy->warnings)
		log_warning("%s", *warning);
	event_emit(&manager->events,
		   (struct event){ LOG_LEVEL_INFO, "reload", .user = reload->call->user },
		   "reloaded %s", reload->path);
	policy_install(reload->configuration, reload->policy, reload->proven, seconds * SECONDS);
	if (seconds)
		json_object_set_new(reload->result, "confirm_seconds", json_integer(seconds));
	if (manager->role != ROLE_MASTER || !reload->proven) {
		answer(reload, false);
		return;
	}
	reload->phase = APPLYING;
	timer_start(&reload->timer,
		    seconds ? MIN(LONGEST_WAIT, seconds * SECONDS / 2) : LONGEST_WAIT);
}

static void checked(struct reload *reload)
{
	const struct subnet_settings *was = &reload->manager->policy->subnet,
				     *is = &reload->policy->subnet;

	json_object_set_new(reload->result, "m_key_changes",
			    json_boolean(was->m_key.secret != is->m_key.secret ||
					 was->m_key.per_port != is->m_key.per_port));
	json_object_set_new(reload->result, "traffic_changes",
			    conf_traffic_changes(reload->manager->policy, reload->policy));
	if (is_dry_run(reload))
		answer(reload, false);
	else
		keys_prepare(reload->manager, reload->policy, key_stored, reload);
}

static void adjust(struct trial *trial, struct plan_input *input)
{
	struct reload *reload = CONTAINER_OF(trial, struct reload, trial);
	struct manager *manager = reload->manager;

	policy_try(manager, reload->policy, input);
	if (manager->plan)
		reload->plan_before = plan_retain((struct plan *)manager->plan);
}

static void survey(struct trial *trial, const struct fabric *fabric)
{
	CONTAINER_OF(trial, struct reload, trial)->installed = fabric_clone(fabric);
}

static void examine(struct trial *trial, UNUSED const struct plan_input *input,
		    const struct plan *plan)
{
	struct reload *reload = CONTAINER_OF(trial, struct reload, trial);

	reload->result = plan_changes(
		reload->installed,
		reload->plan_before ? &reload->plan_before->partitions->in_force : NULL, plan);
}

static void tried(struct trial *trial, const struct plan *plan, const struct error *error)
{
	struct reload *reload = CONTAINER_OF(trial, struct reload, trial);
	const struct plan *before = reload->plan_before;

	if (!plan || reload->manager->stopped) {
		refuse(reload, plan ? "the daemon is stopping" : error->text);
		return;
	}
	VEC_FOREACH (warning, &plan->warnings)
		json_array_append_new(reload->warnings, json_text(*warning));
	if (before && before->settings.prefix != plan->settings.prefix)
		json_array_append_new(
			reload->warnings,
			json_string("the subnet prefix changes, and with it every GID"));
	if (!reload->policy->partitions.items &&
	    rules_policy(&manager_partitions(reload->manager)->rules)->partitions.count)
		json_array_append_new(reload->warnings,
				      json_string("the file has no partitions, so those in force "
						  "stay; to remove them, write `partitions: []`"));
	reload->proven = true;
	checked(reload);
}

/* The file that a restart would read, though it may not have been there at the start. */
static void read_file(struct job *job)
{
	struct reload *reload = CONTAINER_OF(job, struct reload, job);
	const struct manager_options *options = &reload->manager->options;

	reload->path = conf_file_exists(options->preferred_config_path)
			       ? options->preferred_config_path
			       : options->config_path;
	reload->policy = conf_load(reload->path, &reload->error);
}

/* If not, the file is taken untried: it may hold the very key that discovery lacks. */
static bool sees_a_fabric(const struct manager *manager)
{
	if (manager_settled(manager) && manager->plan)
		return true;

	struct fabric *fabric = sm_snapshot(manager->sm);
	bool sees = fabric->manager_port != NO_INDEX &&
		    port_is_end(fabric, fabric_port(fabric, fabric->manager_port));
	fabric_destroy(fabric);
	return sees;
}

static void file_read(struct job *job)
{
	struct reload *reload = CONTAINER_OF(job, struct reload, job);

	if (!reload->policy || reload->manager->stopped) {
		refuse(reload, reload->policy ? "the daemon is stopping" : reload->error.text);
		return;
	}
	VEC_FOREACH (warning, &reload->policy->warnings)
		json_array_append_new(reload->warnings, json_text(*warning));

	if (!sees_a_fabric(reload->manager)) {
		json_array_append_new(
			reload->warnings,
			json_string(
				"no fabric is in reach, so the file was not tried against one"));
		reload->result = json_object();
		checked(reload);
		return;
	}
	reload->trial = (struct trial){ adjust, examine, tried, survey };
	manager_try_plan(reload->manager, &reload->trial);
}

static void advance(void *context)
{
	struct reload *reload = context;

	if (reload->phase == APPLYING) {
		json_array_append_new(
			reload->warnings,
			json_string("the configuration is in force, but the fabric is still being "
				    "brought to it; see `ibfm status`"));
		answer(reload, false);
		return;
	}
	reload->phase = CHECKING;
	reload->job = (struct job){ read_file, file_read };
	workers_submit(reload->manager->workers, &reload->job);
}

void command_reload(void *state, struct command_call *call)
{
	struct configuration *configuration = state;
	struct manager *manager = configuration->manager;
	json_int_t seconds = json_get_integer(call->arguments, "confirm");

	if (json_object_get(call->arguments, "confirm") &&
	    (seconds < 1 || seconds > MAX_CONFIRM_SECONDS)) {
		command_fail(call, COMMAND_MISUSED, "--confirm takes 1 to %d seconds",
			     MAX_CONFIRM_SECONDS);
		return;
	}

	struct reload *reload = NEW(struct reload);
	*reload = (struct reload){ .configuration = configuration,
				   .manager = manager,
				   .call = call,
				   .warnings = json_array() };
	timer_init(&reload->timer, manager->clock, advance, reload);
	if (TAILQ_EMPTY(&configuration->reloads))
		timer_start(&reload->timer, 0);
	TAILQ_INSERT_TAIL(&configuration->reloads, reload, link);
}

void reloads_subnet_up(struct configuration *configuration)
{
	struct reload *reload = TAILQ_FIRST(&configuration->reloads);

	if (reload && reload->phase == APPLYING)
		answer(reload, true);
}

void reloads_stop(struct configuration *configuration)
{
	for (struct reload *reload = TAILQ_FIRST(&configuration->reloads), *next; reload;
	     reload = next) {
		next = TAILQ_NEXT(reload, link);
		if (reload->phase == APPLYING)
			answer(reload, false);
		else if (reload->phase == QUEUED)
			refuse(reload, "the daemon is stopping");
	}
}

struct printing {
	struct job job;
	struct command_call *call;
	struct policy *policy;
	json_t *result;
};

static void print_policy(struct job *job)
{
	struct printing *printing = CONTAINER_OF(job, struct printing, job);
	const struct policy *policy = printing->policy;
	bool with_defaults = json_get_flag(printing->call->arguments, "defaults");
	char *yaml = conf_print(policy, with_defaults);

	printing->result = json_pack("{ss so s[]}", "yaml", yaml, "config",
				     conf_print_json(policy, with_defaults), "warnings");
	if (policy->fallback_reason)
		json_array_append_new(json_object_get(printing->result, "warnings"),
				      json_string("this is the last good configuration, not the "
						  "file's; see `ibfm status`"));
	free(yaml);
}

static void policy_printed(struct job *job)
{
	struct printing *printing = CONTAINER_OF(job, struct printing, job);

	command_reply(printing->call, printing->result);
	policy_release(printing->policy);
	free(printing);
}

void command_config(void *state, struct command_call *call)
{
	struct manager *manager = ((struct configuration *)state)->manager;
	const struct policy *deciding = rules_policy(&manager_partitions(manager)->rules);
	struct policy *policy = policy_derive(manager->policy);
	struct printing *printing = NEW(struct printing);

	if (deciding != manager->policy && deciding->partitions.items) {
		policy->partitioning = deciding->partitioning;
		policy->partitions = partition_list_copy(&deciding->partitions, &policy->arena);
	}
	if (manager->options.priority >= 0)
		policy->mastership.priority = manager->options.priority;
	if (manager->options.engine) {
		policy->routing.engines = (text_list){
			arena_memdup(&policy->arena, &manager->options.engine, sizeof(char *)), 1
		};
		if (strcmp(manager->options.engine, "file") != 0)
			policy->routing.tables.path = NULL;
	}
	*printing = (struct printing){ { print_policy, policy_printed }, call, policy };
	workers_submit(manager->workers, &printing->job);
}
