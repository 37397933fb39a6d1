#include "manager/configuration/configuration.h"

#include "conf/conf.h"
#include "manager/partitions/partitions.h"

#include <inttypes.h>
#include <stdio.h>

/* A policy's digest covers its keys, so these records count as secret. */
#define SECTION "local-secret-policy"
#define LAST_GOOD "last-good" /* its digest */
/* What a rollback needs: {"digest" of the policy on trial, "rules", "prefix", "lmc", and
 * "no_file" if it was the first}. It stays after the rollback, so that a restart does not bring
 * that file back. */
#define UNCONFIRMED "unconfirmed"

bool policy_is_proven(const struct manager *manager)
{
	return ((struct configuration *)manager_feature_state(manager, &policy_feature))->proven;
}

void policy_try(struct manager *manager, struct policy *policy, struct plan_input *input)
{
	policy_release(input->policy);
	input->policy = policy_retain(policy);
	input->from_scratch |= !policies_route_alike(manager, policy, manager->policy);
	partitions_prepare(manager_partitions(manager), input, true);
}

static void write_copy(struct job *job)
{
	struct configuration *configuration = CONTAINER_OF(job, struct configuration, saving);

	configuration->save_error.text[0] = '\0';
	conf_save_last_good(configuration->being_saved, configuration->manager->options.state_dir,
			    &configuration->save_error);
}

static void save_next(struct job *job)
{
	struct configuration *configuration = CONTAINER_OF(job, struct configuration, saving);

	if (configuration->being_saved && configuration->save_error.text[0])
		log_error("%s", configuration->save_error.text);
	policy_release(configuration->being_saved);
	configuration->being_saved = NULL;
	if (!configuration->to_save || configuration->manager->stopped)
		return;
	configuration->being_saved = configuration->to_save;
	configuration->to_save = NULL;
	*job = (struct job){ write_copy, save_next };
	workers_submit(configuration->manager->workers, job);
}

static void keep_as_last_good(struct configuration *configuration)
{
	struct manager *manager = configuration->manager;

	if (configuration->before || manager->policy->fallback_reason)
		return;
	if (configuration->proven) {
		char digest[24];

		snprintf(digest, sizeof(digest), "0x%016" PRIx64, manager->policy->digest);
		records_put(manager->records, SECTION, LAST_GOOD, digest);
	}
	if (!manager->options.state_dir || !manager->policy->sources.count)
		return;
	policy_release(configuration->to_save);
	configuration->to_save = policy_retain(manager->policy);
	if (!configuration->being_saved)
		save_next(&configuration->saving);
}

/* A silent policy keeps whatever is installed, so to go back to one, what it had must be named. */
static void note_way_back(struct configuration *configuration, const struct policy *on_trial)
{
	struct manager *manager = configuration->manager;
	json_t *earlier = configuration->before
				  ? records_get_json(manager->records, SECTION, UNCONFIRMED)
				  : NULL;
	json_t *record = earlier ? earlier : json_object();

	if (!configuration->before && manager->plan) {
		const struct fabric *fabric = manager->plan->subnet->fabric;
		char *rules = rules_save(&manager_partitions(manager)->rules);
		unsigned lmc = 0;

		VEC_FOREACH (port, &fabric->ports)
			lmc = MAX(lmc, port->lmc);
		json_object_update_new(record, json_pack("{ss so si}", "rules", rules, "prefix",
							 json_guid(manager->plan->settings.prefix),
							 "lmc", lmc));
		free(rules);
	}
	if (!configuration->before && !manager->policy->sources.count)
		json_object_set_new(record, "no_file", json_true());
	json_object_set_new(record, "digest", json_guid(on_trial->digest));
	records_put_json(manager->records, SECTION, UNCONFIRMED, record);
}

static void go_back(struct configuration *configuration, struct policy *earlier)
{
	struct manager *manager = configuration->manager;
	json_t *record = records_get_json(manager->records, SECTION, UNCONFIRMED);
	struct policy *policy = policy_derive(earlier);

	policy->fallback_reason =
		"the file was not confirmed after its reload, and was rolled back";
	if (json_object_get(record, "rules")) {
		policy->given_prefix = policy->subnet.prefix = json_get_guid(record, "prefix");
		policy->given_lmc = policy->lmc = json_get_integer(record, "lmc") & LMC_MAX;
		if (manager->role != ROLE_STANDBY)
			rules_restore(manager->records, json_get_text(record, "rules"));
	}
	json_decref(record);
	configuration->proven = true;
	event_emit(&manager->events, (struct event){ LOG_LEVEL_WARNING, "rollback" },
		   "the reload was not confirmed: rolling back to the configuration before it");
	manager_set_policy(manager, policy);
	policy_release(policy);
}

static void end_probation(struct configuration *configuration)
{
	timer_stop(&configuration->deadline);
	policy_release(configuration->before);
	configuration->before = NULL;
}

static void roll_back(void *state)
{
	struct configuration *configuration = state;

	go_back(configuration, configuration->before);
	end_probation(configuration);
}

static void make_final(struct configuration *configuration)
{
	end_probation(configuration);
	records_delete(configuration->manager->records, SECTION, UNCONFIRMED);
	if (configuration->proven)
		keep_as_last_good(configuration);
}

void policy_install(struct configuration *configuration, struct policy *policy, bool proven,
		    usec_t confirm_within)
{
	struct manager *manager = configuration->manager;

	if (confirm_within) {
		note_way_back(configuration, policy);
		if (!configuration->before)
			configuration->before = policy_retain(manager->policy);
		timer_start(&configuration->deadline, confirm_within);
	}
	configuration->proven = configuration->planned_once = proven;
	configuration->fallback_tried = false;
	manager_set_policy(manager, policy);
	if (manager->role == ROLE_MASTER && proven)
		rules_overrule(&manager_partitions(manager)->rules);
	if (!confirm_within)
		make_final(configuration);
}

static void command_confirm(void *state, struct command_call *call)
{
	struct configuration *configuration = state;

	if (!configuration->before) {
		command_fail(
			call, COMMAND_REFUSED,
			"no reload waits for confirmation; if one did, it has been rolled back");
		return;
	}
	make_final(configuration);
	event_emit(&configuration->manager->events,
		   (struct event){ LOG_LEVEL_INFO, "reload", .user = call->user },
		   "the reload is confirmed");
	command_reply(call, json_pack("{sb}", "confirmed", true));
}

/* A file can read well at start and still not fit the fabric. If the last good one does fit, the
 * fault is the file's. */
struct fallback {
	struct job job;
	struct trial trial;
	struct configuration *configuration;
	struct policy *policy;
	struct error reason, error;
};

static void adjust_fallback(struct trial *trial, struct plan_input *input)
{
	struct fallback *fallback = CONTAINER_OF(trial, struct fallback, trial);

	policy_try(fallback->configuration->manager, fallback->policy, input);
}

static void fallback_tried(struct trial *trial, const struct plan *plan,
			   UNUSED const struct error *error)
{
	struct fallback *fallback = CONTAINER_OF(trial, struct fallback, trial);
	struct configuration *configuration = fallback->configuration;

	if (plan && !configuration->proven && !configuration->manager->stopped) {
		fallback->policy->fallback_reason =
			arena_strdup(&fallback->policy->arena, fallback->reason.text);
		log_warning("running on the last good configuration; mend the file and reload");
		configuration->proven = true;
		manager_set_policy(configuration->manager, fallback->policy);
	}
	policy_release(fallback->policy);
	free(fallback);
}

static void load_fallback(struct job *job)
{
	struct fallback *fallback = CONTAINER_OF(job, struct fallback, job);

	fallback->policy = conf_load_last_good(fallback->configuration->manager->options.state_dir,
					       &fallback->error);
}

static void fallback_loaded(struct job *job)
{
	struct fallback *fallback = CONTAINER_OF(job, struct fallback, job);
	struct manager *manager = fallback->configuration->manager;

	if (fallback->policy && !manager->stopped)
		manager_try_plan(manager, &fallback->trial);
	else
		fallback_tried(&fallback->trial, NULL, NULL);
}

static void planned(void *state, const struct plan *plan, const struct error *error)
{
	struct configuration *configuration = state;
	struct manager *manager = configuration->manager;

	if (plan && !configuration->planned_once) {
		configuration->proven = configuration->planned_once = true;
		keep_as_last_good(configuration);
	} else if (!plan && !configuration->proven && !configuration->fallback_tried &&
		   manager->options.state_dir && manager->policy->sources.count) {
		struct fallback *fallback = NEW(struct fallback);

		configuration->fallback_tried = true;
		*fallback = (struct fallback){ { load_fallback, fallback_loaded },
					       { adjust_fallback, NULL, fallback_tried },
					       configuration,
					       .reason = *error };
		workers_submit(manager->workers, &fallback->job);
	}
}

static void role_changed(void *state, enum manager_role before)
{
	struct manager *manager = ((struct configuration *)state)->manager;

	/* A standby plans nothing, so for it a file that reads well is as good as it gets. */
	if (before == ROLE_DISCOVERING && manager->role == ROLE_STANDBY)
		keep_as_last_good(state);
	routing_origin_role_changed(&((struct configuration *)state)->routes);
}

static void policy_changed(void *state, const struct policy *before)
{
	routing_origin_policy_changed(&((struct configuration *)state)->routes, before);
}

static void subnet_up(void *state)
{
	routing_origin_subnet_up(&((struct configuration *)state)->routes);
	reloads_subnet_up(state);
}

static void status(void *state, json_t *status)
{
	struct configuration *configuration = state;
	const struct manager *manager = configuration->manager;

	routing_origin_status(&configuration->routes, status);
	if (manager->policy->fallback_reason)
		status_add_problem(status, LOG_LEVEL_WARNING, "last-good-config",
				   "running on the last good configuration: %s",
				   manager->policy->fallback_reason);
	if (configuration->refusal.text[0])
		status_add_problem(status, LOG_LEVEL_WARNING, "reload-refused",
				   "the last reload was refused: %s", configuration->refusal.text);
	if (configuration->before)
		status_add_problem(
			status, LOG_LEVEL_WARNING, "unconfirmed",
			"the configuration is rolled back in %d s, unless `ibfm confirm` is run",
			(int)howmany(configuration->deadline.deadline - clock_now(manager->clock),
				     SECONDS));
}

/* A daemon that died before the confirmation has had none. */
static void refuse_unconfirmed(struct configuration *configuration)
{
	struct manager *manager = configuration->manager;
	json_t *record = records_get_json(manager->records, SECTION, UNCONFIRMED);
	struct policy *last_good = NULL;
	struct error error;

	if (record && manager->options.state_dir &&
	    (manager->policy->fallback_reason ||
	     json_get_guid(record, "digest") == manager->policy->digest))
		last_good = json_get_flag(record, "no_file")
				    ? policy_create()
				    : conf_load_last_good(manager->options.state_dir, &error);
	json_decref(record);
	if (last_good)
		go_back(configuration, last_good);
	else
		records_delete(manager->records, SECTION, UNCONFIRMED);
	policy_release(last_good);
}

static void *create(struct manager *manager)
{
	struct configuration *configuration = NEW(struct configuration);
	const char *last_good = records_get(manager->records, SECTION, LAST_GOOD);

	configuration->manager = configuration->routes.manager = manager;
	configuration->proven =
		last_good && strtoull(last_good, NULL, 16) == manager->policy->digest;
	TAILQ_INIT(&configuration->reloads);
	timer_init(&configuration->deadline, manager->clock, roll_back, configuration);
	refuse_unconfirmed(configuration);

	if (manager->role == ROLE_OBSERVER)
		keep_as_last_good(configuration);
	return configuration;
}

static void stop(void *state)
{
	timer_stop(&((struct configuration *)state)->deadline);
	reloads_stop(state);
}

static void destroy(void *state)
{
	struct configuration *configuration = state;

	policy_release(configuration->before);
	policy_release(configuration->to_save);
	free(configuration);
}

static const struct command commands[] = {
	{ "reload", command_reload, .changes = true },
	{ "confirm", command_confirm },
	{ "config", command_config },
	{ 0 },
};

const struct feature policy_feature = {
	.create = create,
	.stop = stop,
	.destroy = destroy,
	.role_changed = role_changed,
	.policy_changed = policy_changed,
	.planned = planned,
	.subnet_up = subnet_up,
	.status = status,
	.commands = commands,
};
