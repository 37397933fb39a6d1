#include "manager/maintenance/freeze.h"

#include "manager/commands/behind.h"
#include "manager/maintenance/signature.h"

struct stored_freeze {
	struct signature by;
};

static const struct section freeze_section = {
	"freeze", SECTION_VERSIONED, sizeof(struct stored_freeze), .only_key = "freeze",
	.members = FIELDS(SIGNATURE_FIELDS(struct stored_freeze))
};
/* There if something has returned during the freeze. The routes to go back to are in no record, so
 * a later master can only route anew. */
static const struct section imbalance_section = { "freeze", SECTION_REPLICATED,
						  .only_key = "imbalance", .only_value = "true" };

struct freeze {
	struct manager *manager;
	struct error reason;	  /* what manager->frozen points to */
	bool inherited_imbalance; /* from a master that was frozen when a cable returned */
};

json_t *freeze_json(struct manager *manager)
{
	SCRATCH_ARENA(arena);
	const struct stored_freeze *stored =
		records_read(manager->records, &freeze_section, NULL, &arena);
	return stored ? signed_json(json_object(), &stored->by) : NULL;
}

/* A record that cannot be read still freezes. */
static void follow_record(struct freeze *freeze)
{
	struct manager *manager = freeze->manager;
	json_auto_t *stored = freeze_json(manager);
	const char *reason = json_get_text(stored, "reason");

	error_set(
		&freeze->reason,
		"the fabric was frozen by %s%s%.300s; only repairs are made until `ibfm unfreeze`",
		stored ? json_get_text(stored, "user") : "someone", *reason ? ": " : "", reason);
	manager->frozen =
		records_have(manager->records, &freeze_section, NULL) ? freeze->reason.text : NULL;
}

static void record_changed(void *state, const char *section, UNUSED const char *key,
			   UNUSED const char *value)
{
	if (!strcmp(section, freeze_section.name))
		follow_record(state);
}

static bool check_freeze(struct change *change)
{
	records_write(change->draft, &freeze_section,
		      &(struct stored_freeze){ change_signature(change) });
	change_report(change, json_pack("{sb}", "frozen", true));
	return true;
}

static void announce_freeze(struct change *change)
{
	change_announce(change, (struct event){ LOG_LEVEL_INFO, "frozen" }, "%s",
			change->manager->frozen);
}

/* "Frozen" promises that nothing moves from then on, so the changes before it must be through. */
static enum change_verdict confirm_freeze(struct change *change)
{
	if (manager_obstacle(change->manager, change->number))
		return CHANGE_CONFIRMED;
	if (manager_progress(change->manager)->applied < change->number ||
	    change_follows_late_one(change))
		return PENDING(
			change,
			"the fabric is frozen, but what began before that is still being written");
	if (confirm_fabric(change) != CHANGE_CONFIRMED)
		change_warn(change, "%s; earlier changes go on there once writes are taken",
			    change->error.text);
	return CHANGE_CONFIRMED;
}

const struct change_type freeze_change = { .urgent = true,
					   .revokes = true,
					   .check = check_freeze,
					   .enact = announce_freeze,
					   .confirm = confirm_freeze };

static bool check_unfreeze(struct change *change)
{
	change->needs_plan = records_erase(change->draft, &freeze_section, NULL);
	records_erase(change->draft, &imbalance_section, NULL);
	if (change->needs_plan)
		change_announce(change, (struct event){ LOG_LEVEL_INFO, "unfrozen" },
				"the fabric is no longer frozen");
	change_report(change, json_pack("{sb}", "frozen", false));
	return true;
}

static void adjust_unfreeze(struct change *change, struct plan_input *input)
{
	input->from_scratch |= ((struct freeze *)change->state)->inherited_imbalance;
}

static void catch_up(struct change *change)
{
	struct freeze *freeze = change->state;

	if (!freeze->inherited_imbalance)
		return;
	log_info("routing from scratch: a cable returned during the freeze, before this manager "
		 "became the master");
	freeze->inherited_imbalance = false;
	manager_rebalance(change->manager);
}

const struct change_type unfreeze_change = { .revokes = true,
					     .check = check_unfreeze,
					     .adjust = adjust_unfreeze,
					     .enact = catch_up,
					     .confirm = confirm_routes };

static void prepare_plan(UNUSED void *state, struct records *records, struct plan_input *input)
{
	input->repair_only = records_have(records, &freeze_section, NULL);
}

static void planned(void *state, const struct plan *plan, UNUSED const struct error *error)
{
	struct manager *manager = ((struct freeze *)state)->manager;

	if (plan && manager->frozen && reroute_owes_balance(&plan->reroute))
		records_write(manager->records, &imbalance_section, NULL);
}

static void role_changed(void *state, UNUSED enum manager_role before)
{
	struct freeze *freeze = state;

	freeze->inherited_imbalance =
		records_have(freeze->manager->records, &imbalance_section, NULL);
}

static void add_status(void *state, json_t *status)
{
	const char *frozen = ((struct freeze *)state)->manager->frozen;

	json_object_set_new(status, "frozen", json_boolean(frozen));
	if (frozen)
		status_add_problem(status, LOG_LEVEL_INFO, "frozen", "%s", frozen);
}

static void init(void *state, struct manager *manager)
{
	struct freeze *freeze = state;

	follow_record(freeze);
	records_watch(manager->records, record_changed, freeze);
}

const struct feature freeze_feature = {
	.size = sizeof(struct freeze),
	.init = init,
	.role_changed = role_changed,
	.prepare_plan = prepare_plan,
	.planned = planned,
	.status = add_status,
	.sections = SECTIONS(&freeze_section, &imbalance_section),
};
