#include "manager/configuration/configuration.h"

#include "conf/conf.h"
#include "manager/partitions/partitions.h"

/* What a rollback needs. It stays after the rollback, so that a restart does not bring that file
 * back. */
struct way_back {
	uint64_t digest;   /* of the policy on probation */
	bool no_file;	   /* that was the first */
	const char *rules; /* the partitions before it; NULL if no fabric was up */
	uint64_t prefix;
	uint8_t lmc;
};

/* A policy's digest covers its keys, so these count as secret. */
static const struct section last_good_section = { "local-secret-policy", SECTION_SECRET,
						  sizeof(uint64_t), .only_key = "last-good",
						  .words = NUMBER_FIELD(field_hex) };
static const struct section way_back_section = {
	"local-secret-policy",
	SECTION_SECRET,
	sizeof(struct way_back),
	.only_key = "unconfirmed",
	.members = FIELDS(
		FIELD(struct way_back, digest, field_hex),
		FIELD(struct way_back, lmc, field_decimal, .optional = true, .most = LMC_MAX),
		FIELD(struct way_back, no_file, field_flag, .optional = true),
		FIELD(struct way_back, prefix, field_hex, .optional = true),
		FIELD(struct way_back, rules, field_text, .optional = true)),
};

const char *configuration_path(const struct manager_options *options)
{
	return conf_file_exists(options->preferred_config_path) ? options->preferred_config_path
								: options->config_path;
}

void policy_try(struct manager *manager, struct policy *policy, struct plan_input *input)
{
	policy_release(input->policy);
	input->policy = policy_retain(policy);
	input->from_scratch |= !policies_route_alike(manager, policy, manager->policy);
	partitions_prepare(manager_partitions(manager), manager->records, input, true);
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
	if (configuration->manager->policy_proven)
		records_write(manager->records, &last_good_section, &manager->policy->digest);
	if (!manager->options.state_dir || !manager->policy->sources.count)
		return;
	policy_release(configuration->to_save);
	configuration->to_save = policy_retain(manager->policy);
	if (!configuration->being_saved)
		save_next(&configuration->saving);
}

/* A silent policy keeps whatever is installed, so to go back to one, what it had must be named. */
void policy_record(struct configuration *configuration, struct records *draft,
		   const struct policy *policy, bool on_probation)
{
	if (!on_probation) {
		records_erase(draft, &way_back_section, NULL);
		return;
	}

	struct manager *manager = configuration->manager;
	SCRATCH_ARENA(arena);
	const struct way_back *earlier =
		configuration->before
			? records_read(manager->records, &way_back_section, NULL, &arena)
			: NULL;
	struct way_back way = earlier ? *earlier : (struct way_back){ 0 };

	if (!configuration->before && manager->plan) {
		way.rules = rules_save(&manager_partitions(manager)->rules, &arena);
		way.prefix = manager->plan->settings.prefix;
		VEC_FOREACH (port, &manager->plan->subnet->fabric->ports)
			way.lmc = MAX(way.lmc, port->lmc);
	}
	way.no_file |= !configuration->before && !manager->policy->sources.count;
	way.digest = policy->digest;
	records_write(draft, &way_back_section, &way);
}

static void go_back(struct configuration *configuration, struct policy *earlier)
{
	struct manager *manager = configuration->manager;
	SCRATCH_ARENA(arena);
	const struct way_back *way =
		records_read(manager->records, &way_back_section, NULL, &arena);
	struct policy *policy = policy_derive(earlier);

	policy->fallback_reason =
		"the file was not confirmed after its reload, and was rolled back";
	if (way && way->rules) {
		policy->given_prefix = policy->subnet.prefix = way->prefix;
		policy->given_lmc = policy->lmc = way->lmc;
		if (manager->role != ROLE_STANDBY)
			rules_restore(manager->records, way->rules);
	}
	configuration->manager->policy_proven = true;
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
	if (configuration->manager->policy_proven)
		keep_as_last_good(configuration);
}

void policy_install(struct configuration *configuration, struct policy *policy, bool proven,
		    usec_t confirm_within)
{
	struct manager *manager = configuration->manager;

	if (confirm_within) {
		if (!configuration->before)
			configuration->before = policy_retain(manager->policy);
		timer_start(&configuration->deadline, confirm_within);
	}
	configuration->manager->policy_proven = configuration->planned_once = proven;
	configuration->fallback_tried = false;
	manager_set_policy(manager, policy);
	if (!confirm_within)
		make_final(configuration);
}

static bool check_confirm(struct change *change)
{
	records_erase(change->draft, &way_back_section, NULL);
	change_report(change, json_pack("{sb}", "confirmed", !change->dry_run));
	change_announce(change, (struct event){ LOG_LEVEL_INFO, "reload" },
			"the reload is confirmed");
	return ((struct configuration *)change->state)->before ||
	       REFUSE(change,
		      "no reload waits for confirmation; if one did, it has been rolled back");
}

static void enact_confirm(struct change *change)
{
	make_final(change->state);
}

/* Its time may have run out while the disk was written. */
static enum change_verdict was_in_time(struct change *change)
{
	const char *reason = change->manager->policy->fallback_reason;

	return reason ? FAILED(change, "%s", reason) : CHANGE_CONFIRMED;
}

const struct change_type confirm_change = { .urgent = true,
					    .revokes = true,
					    .check = check_confirm,
					    .enact = enact_confirm,
					    .confirm = was_in_time };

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

	if (plan && !configuration->manager->policy_proven && !configuration->manager->stopped) {
		fallback->policy->fallback_reason =
			arena_strdup(&fallback->policy->arena, fallback->reason.text);
		log_warning("running on the last good configuration; mend the file and reload");
		configuration->manager->policy_proven = true;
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
		configuration->manager->policy_proven = configuration->planned_once = true;
		keep_as_last_good(configuration);
	} else if (!plan && !configuration->manager->policy_proven &&
		   !configuration->fallback_tried && manager->options.state_dir &&
		   manager->policy->sources.count) {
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
	SCRATCH_ARENA(arena);
	const struct way_back *way =
		records_read(manager->records, &way_back_section, NULL, &arena);
	struct policy *last_good = NULL;
	struct error error;

	if (way && manager->options.state_dir &&
	    (manager->policy->fallback_reason || way->digest == manager->policy->digest))
		last_good = way->no_file ? policy_create()
					 : conf_load_last_good(manager->options.state_dir, &error);
	if (last_good)
		go_back(configuration, last_good);
	else
		records_erase(manager->records, &way_back_section, NULL);
	policy_release(last_good);
}

static void init(void *state, struct manager *manager)
{
	struct configuration *configuration = state;
	uint64_t last_good = records_number(manager->records, &last_good_section);

	configuration->routes.manager = manager;
	configuration->manager->policy_proven = last_good && last_good == manager->policy->digest;
	timer_init(&configuration->deadline, manager->clock, roll_back, configuration);
	refuse_unconfirmed(configuration);

	if (manager->role == ROLE_OBSERVER)
		keep_as_last_good(configuration);
}

static void stop(void *state)
{
	timer_stop(&((struct configuration *)state)->deadline);
}

static void destroy(void *state)
{
	struct configuration *configuration = state;

	policy_release(configuration->before);
	policy_release(configuration->to_save);
}

const struct feature configuration_feature = {
	.size = sizeof(struct configuration),
	.init = init,
	.stop = stop,
	.destroy = destroy,
	.role_changed = role_changed,
	.policy_changed = policy_changed,
	.planned = planned,
	.subnet_up = subnet_up,
	.status = status,
	.sections = SECTIONS(&last_good_section, &way_back_section, &routes_in_force_section,
			     &own_routing_section),
};
