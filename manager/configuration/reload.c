/* `ibfm reload`: the file is read and planned with, its M_Key is stored, and only then is it put in
 * force. */
#include "conf/conf.h"
#include "manager/commands/behind.h"
#include "manager/configuration/configuration.h"
#include "manager/configuration/keys.h"
#include "manager/partitions/partitions.h"

struct reload {
	const char *path; /* NULL until it has been read */
	struct policy *policy;
	bool proven;
};

static void read_file(struct change *change)
{
	struct reload *reload = change->own;

	reload->path = configuration_path(&change->manager->options);
	reload->policy = conf_load(reload->path, &change->error);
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

static bool check(struct change *change)
{
	const struct policy *was = change->manager->policy,
			    *is = ((struct reload *)change->own)->policy;

	if (!is)
		return false;
	VEC_FOREACH (warning, &is->warnings)
		change_warn(change, "%s", *warning);
	change->needs_plan = sees_a_fabric(change->manager);
	if (!change->needs_plan)
		change_warn(change, "no fabric is in reach, so the file was not tried against one");
	change_report(change,
		      json_pack("{sb so}", "m_key_changes",
				was->subnet.m_key.secret != is->subnet.m_key.secret ||
					was->subnet.m_key.per_port != is->subnet.m_key.per_port,
				"traffic_changes", conf_traffic_changes(was, is)));
	return true;
}

static void adjust(struct change *change, struct plan_input *input)
{
	policy_try(change->manager, ((struct reload *)change->own)->policy, input);
}

static bool judge(struct change *change, const struct plan *plan)
{
	struct manager *manager = change->manager;
	struct reload *reload = change->own;

	VEC_FOREACH (warning, &plan->warnings)
		change_warn(change, "%s", *warning);
	if (manager->plan && manager->plan->settings.prefix != plan->settings.prefix)
		change_warn(change, "the subnet prefix changes, and with it every GID");
	if (!reload->policy->partitions.items &&
	    rules_policy(&manager_partitions(manager)->rules)->partitions.count)
		change_warn(change, "the file has no partitions, so those in force stay; to remove "
				    "them, write `partitions: []`");
	reload->proven = true;
	return true;
}

static void record(struct change *change)
{
	const struct reload *reload = change->own;

	keys_record(change->draft, reload->policy);
	policy_record(change->state, change->draft, reload->policy,
		      json_object_get(change->arguments, "confirm"));
	if (change->manager->role == ROLE_MASTER && reload->proven)
		rules_impose(change->draft, reload->policy);
}

static void enact(struct change *change)
{
	struct configuration *configuration = change->state;
	struct reload *reload = change->own;
	json_int_t seconds = json_get_integer(change->arguments, "confirm");

	configuration->refusal.text[0] = '\0';
	VEC_FOREACH (warning, &reload->policy->warnings)
		log_warning("%s", *warning);
	change_announce(change, (struct event){ LOG_LEVEL_INFO, "reload" }, "reloaded %s",
			reload->path);
	policy_install(configuration, reload->policy, reload->proven, seconds * SECONDS);
	change->needs_plan &= change->manager->role == ROLE_MASTER;
	if (!seconds)
		return;
	change_report(change, json_pack("{sI}", "confirm_seconds", seconds));
	/* The operator needs the other half, to look and to confirm. */
	if (!json_object_get(change->arguments, "timeout"))
		change->timeout = MIN(change->timeout, seconds * SECONDS / 2);
}

static enum change_verdict confirm(struct change *change)
{
	if (change->manager->policy->fallback_reason)
		return FAILED(change, "%s", change->manager->policy->fallback_reason);
	if (change->needs_plan)
		return confirm_fabric(change);
	change_report(change, json_pack("{sb}", "applied", false));
	return CHANGE_CONFIRMED;
}

static void end(struct change *change)
{
	struct configuration *configuration = change->state;
	struct reload *reload = change->own;

	if (reload->path && !change->number && !change->dry_run) {
		configuration->refusal = change->error;
		event_emit(
			&change->manager->events,
			(struct event){ LOG_LEVEL_ERROR, "reload-refused", .user = change->user },
			"reload refused, and nothing changed: %s", change->error.text);
	}
	policy_release(reload->policy);
}

const struct change_type reload_change = {
	sizeof(struct reload), .shows_effects = true, .load = read_file, .revokes = true,
	.check = check,	       .adjust = adjust,      .judge = judge,	 .record = record,
	.enact = enact,	       .confirm = confirm,    .end = end,
};
