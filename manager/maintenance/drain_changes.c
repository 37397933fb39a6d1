/* `ibfm drain` and `ibfm undrain`. */
#include "manager/commands/behind.h"
#include "manager/maintenance/comparison.h"
#include "manager/maintenance/damping.h"
#include "manager/maintenance/maintenance.h"
#include "manager/maintenance/place.h"

struct draining {
	struct target place;
	struct comparison comparison;
};

static struct comparison *comparison_of(const struct change *change)
{
	return &((struct draining *)change->own)->comparison;
}

/* A cable has one record, whichever end is named. Returns it, or NULL. */
static struct drain *move_to_record(struct change *change)
{
	struct drain *drain = drain_find(change->draft, &drains_section,
					 ((struct target *)change->own)->spot, &change->arena);

	if (drain)
		place_move(change, drain->spot);
	return drain;
}

static bool check_drain(struct change *change)
{
	const struct target *place = change->own;

	if (!place_read(change))
		return false;
	move_to_record(change);
	if (fabric_find_node(sm_fabric(change->manager->sm), place->spot.guid) == NO_INDEX)
		return REFUSE(change, "no node has the GUID of %s", place->label);
	if (!place_spares_hosts(change))
		return false;
	place_record(change, &drains_section);
	place_announce(change, "drained", "is drained");
	return true;
}

static void adjust_drain(struct change *change, UNUSED struct plan_input *input)
{
	comparison_begin(comparison_of(change), change);
}

static void examine_drain(struct change *change, UNUSED const struct plan_input *input,
			  const struct plan *plan)
{
	comparison_score(comparison_of(change), plan);
}

/* Routes that cannot move now do so as soon as they can, so they are no reason to refuse. */
static bool judge_drain(struct change *change, const struct plan *plan)
{
	const char *hindrance;

	comparison_report(comparison_of(change), change);
	if (place_count_routes(change, plan, &hindrance) && change->dry_run)
		change_warn(change, "routes would still use it, since %s", hindrance);
	return true;
}

/* Success tells the operator that the cable may be pulled. */
static enum change_verdict confirm_drain(struct change *change)
{
	const char *hindrance;

	if (!place_count_routes(change, NULL, &hindrance))
		return CHANGE_CONFIRMED;
	if (!json_get_flag(change->arguments, "force"))
		return FAILED(change,
			      "%s still carries routes, since %s; see `ibfm status`. They move as "
			      "soon as they can, unless you undrain it",
			      ((struct target *)change->own)->label, hindrance);
	if (!json_get_integer(change->result, "hosts_cut_off"))
		change_warn(change, "routes still use it, since %s", hindrance);
	return CHANGE_CONFIRMED;
}

static void end_drain(struct change *change)
{
	comparison_end(comparison_of(change));
}

const struct change_type drain_change = { sizeof(struct draining),  .revokes = true,
					  .check = check_drain,	    .adjust = adjust_drain,
					  .examine = examine_drain, .judge = judge_drain,
					  .confirm = confirm_drain, .end = end_drain };

static bool check_undrain(struct change *change)
{
	const struct target *place = change->own;

	if (!place_read(change))
		return false;

	/* By its key, so that a record which cannot be read goes too. */
	move_to_record(change);
	bool was_drained =
		records_erase(change->draft, &drains_section, &(struct drain){ place->spot });

	if (drain_find(change->draft, &disabled_section, place->spot, &change->arena))
		change_warn(change, "%s is disabled; `ibfm port enable` lets it come up",
			    place->label);
	else if (was_drained || damping_holds(change->manager, place->spot))
		place_announce(change, "undrained", "may carry routes again");
	else
		change_warn(change, "%s was not drained; `ibfm maintenance` lists what is",
			    place->label);
	return true;
}

static void forgive(struct change *change)
{
	damping_forgive(change->manager, ((struct target *)change->own)->spot);
}

static enum change_verdict confirm_undrain(struct change *change)
{
	place_count_routes(change, NULL, &(const char *){ NULL });
	return confirm_routes(change);
}

const struct change_type undrain_change = { sizeof(struct target), .check = check_undrain,
					    .adjust = place_try_undamped, .enact = forgive,
					    .confirm = confirm_undrain };
