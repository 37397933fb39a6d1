/* Disabling, enabling and resetting ports. A port is drained before it is taken down, so that no
 * packet is lost on the way. Its record is on disk before any Set leaves, and stays until the port
 * has answered an enable, so that a port is never down without a record of it. */
#include "manager/commands/dispatch.h"
#include "manager/maintenance/damping.h"
#include "manager/maintenance/maintenance.h"
#include "manager/maintenance/place.h"

/* For the switch to be read again after a Set, while other readings may never end. */
#define LONGEST_READING (1 * SECONDS)
#define RETRY_PERIOD (5 * SECONDS)

struct ports {
	struct manager *manager;
	VEC(struct port_change *) changes; /* committed, and not ended */
	unsigned repeating;		   /* Sets on their way that no change waits for */
	usec_t answered_at;
	struct timer retry;
};

struct port_change {
	struct target place;
	struct ports *ports;
	bool drains; /* while it lasts, and with no record */
	bool forgets;
	enum { UNSENT, SENT, ANSWERED } set;
	struct spot end; /* that it went to */
	struct mad_result result;
};

static bool is_switch(const struct fabric *fabric, struct spot spot)
{
	uint32_t node = fabric_find_node(fabric, spot.guid);

	return node != NO_INDEX && fabric_node(fabric, node)->type == NODE_SWITCH;
}

/* Whether the manager would still get to this end of a cable without that cable. What is being
 * disabled is still in the published fabric, so the records count too. */
static bool stays_in_reach(const struct manager *manager, struct spot spot)
{
	const struct fabric *published = manager->published->fabric;
	uint32_t port = fabric_find_port(published, spot.guid, spot.port);

	if (port == NO_INDEX || !is_switch(published, spot))
		return false;

	struct fabric *fabric = fabric_clone(published);
	VEC_FOREACH (each, &fabric->ports)
		each->avoid = 0;
	drain_mark_recorded(manager->records, &disabled_section, fabric);
	spot_avoid(fabric, spot, AVOID_DRAINED);

	bool in_reach = reached_without_drains(fabric, fabric->manager_port, port);
	fabric_destroy(fabric);
	return in_reach;
}

static bool can_be_commanded(const struct manager *manager, struct spot spot)
{
	const struct fabric *live = sm_fabric(manager->sm);

	return is_switch(live, spot) && fabric_find_port(live, spot.guid, spot.port) != NO_INDEX &&
	       sm_node_present(manager->sm, fabric_find_node(live, spot.guid));
}

static bool is_up(const struct manager *manager, struct spot spot)
{
	return spot_peer(sm_fabric(manager->sm), spot).guid;
}

static bool may_go_down(const struct manager *manager, const struct drain *drain)
{
	return drain->forced || !drain_routes_over(manager, drain->spot);
}

static struct drain *record_of(struct change *change)
{
	return drain_find(change->manager->records, &disabled_section,
			  ((struct target *)change->own)->spot, &change->arena);
}

/* A command for a cable goes to an end that is a switch's and, if possible, that stays in reach:
 * nothing could enable any other again. */
static bool read_port(struct change *change)
{
	const struct manager *manager = change->manager;
	const struct target *place = change->own;

	if (!place_read(change))
		return false;
	change->misused = !place->spot.port;
	if (change->misused)
		return REFUSE(change, "give a port, as in %s:1",
			      json_get_text(change->arguments, "place"));

	const struct drain *disabled = record_of(change);
	struct spot peer = spot_peer(sm_fabric(manager->sm), place->spot);

	if (disabled)
		place_move(change, disabled->spot);
	else if (peer.guid && !stays_in_reach(manager, place->spot) &&
		 (!is_switch(sm_fabric(manager->sm), place->spot) || stays_in_reach(manager, peer)))
		place_move(change, peer);
	return true;
}

static bool is_in_reach(struct change *change)
{
	const struct target *place = change->own;

	return can_be_commanded(change->manager, place->spot) ||
	       REFUSE(change, "%s is not at a switch that can be reached", place->label);
}

/* Of a trial plan, or else of the switches: another link may have failed while the routes were
 * moving, and left them no other way. */
static bool is_free_of_routes(struct change *change, const struct plan *plan)
{
	const char *hindrance;

	return !place_count_routes(change, plan, &hindrance) ||
	       json_get_flag(change->arguments, "force") ||
	       REFUSE(change,
		      "some routes cannot be moved off %s, since %s, so it stays up; see `ibfm "
		      "status`, or add --force",
		      ((struct target *)change->own)->label, hindrance);
}

static void enlist(struct change *change)
{
	struct port_change *own = change->own;

	own->ports = change->state;
	VEC_PUSH(&own->ports->changes, own);
}

static void end(struct change *change)
{
	struct port_change *own = change->own;
	struct ports *ports = change->state;

	for (size_t i = 0; i < ports->changes.count; i++)
		if (ports->changes.items[i] == own)
			VEC_REMOVE(&ports->changes, i);
	mad_cancel(change->manager->engine, own);
	if (own->drains && change->number)
		manager_replan(change->manager);
	else if (change->number && !change->manager->stopped)
		timer_start_within(&ports->retry, RETRY_PERIOD);
}

static bool is_reading_again(const struct ports *ports)
{
	return sm_observing(ports->manager->sm) &&
	       clock_now(ports->manager->clock) < ports->answered_at + LONGEST_READING;
}

/* Links change one at a time, since the Set for one may have to cross another, and since what is
 * sent depends on the state that the last Set has left. */
static bool has_its_turn(struct change *change)
{
	const struct ports *ports = change->state;
	bool waits = ports->repeating || is_reading_again(ports);

	VEC_FOREACH (other, &ports->changes)
		waits |= (*other)->set == SENT;
	return !waits || REFUSE(change, "other ports are still being changed");
}

static void note_answer(void *context, const struct mad_result *result)
{
	struct port_change *own = context;

	own->set = ANSWERED;
	own->result = *result;
	own->ports->answered_at = clock_now(own->ports->manager->clock);
	sm_recheck_port(own->ports->manager->sm, own->end.guid, own->end.port);
}

static void send_set(struct change *change, struct spot end, enum port_command command)
{
	struct port_change *own = change->own;

	own->set = SENT;
	own->end = end;
	sm_command_port(change->manager->sm, end.guid, end.port, command, note_answer, own);
}

static enum change_verdict await_answer(struct change *change)
{
	const struct port_change *own = change->own;

	if (own->set == SENT)
		return PENDING(change, "%s has not answered", own->place.label);
	if (own->result.outcome == MAD_REFUSED)
		return FAILED(change, "%s refuses, with status 0x%x", own->place.label,
			      own->result.status);
	return own->result.outcome == MAD_ANSWERED
		       ? CHANGE_CONFIRMED
		       : FAILED(change, "%s does not answer; `ibfm links` shows its state",
				own->place.label);
}

static bool could_be_enabled_again(struct change *change, bool in_reach)
{
	return in_reach || REFUSE(change,
				  "nothing could enable %s again: it is the manager's own link, or "
				  "lies behind a disabled one",
				  ((struct target *)change->own)->label);
}

static bool check_disable(struct change *change)
{
	if (!read_port(change) || !is_in_reach(change) ||
	    !could_be_enabled_again(change, stays_in_reach(change->manager,
							   ((struct target *)change->own)->spot)) ||
	    !place_spares_hosts(change))
		return false;
	place_record(change, &disabled_section);
	return true;
}

/* The end on record may by now have no other way to the manager. Then the record moves to the other
 * end. False if that has none either. */
static bool keep_in_reach(struct manager *manager, struct drain *drain)
{
	struct spot peer = spot_peer(manager->published->fabric, drain->spot);

	if (stays_in_reach(manager, drain->spot))
		return true;
	if (!stays_in_reach(manager, peer))
		return false;
	records_erase(manager->records, &disabled_section, drain);
	drain->peer = drain->spot;
	drain->spot = peer;
	records_write(manager->records, &disabled_section, drain);
	return true;
}

static bool begin_to_disable(struct change *change, struct drain *drain)
{
	if (!could_be_enabled_again(change, keep_in_reach(change->manager, drain)))
		return false;
	place_move(change, drain->spot);
	if (!is_in_reach(change) || !is_free_of_routes(change, NULL))
		return false;
	place_announce(change, "port-disabled", "is disabled");
	send_set(change, drain->spot, PORT_COMMAND_DISABLE);
	return true;
}

static enum change_verdict confirm_disable(struct change *change)
{
	const struct port_change *own = change->own;
	struct drain *drain = record_of(change);

	if (!drain || drain->enabling)
		return FAILED(change, "%s was enabled meanwhile", own->place.label);
	if (own->set == UNSENT && !has_its_turn(change))
		return CHANGE_PENDING;

	enum change_verdict verdict = own->set != UNSENT || begin_to_disable(change, drain)
					      ? await_answer(change)
					      : CHANGE_FAILED;
	if (verdict == CHANGE_FAILED)
		error_set(&change->error,
			  "%s. It is disabled as soon as it can be, unless you enable it",
			  change->error.text);
	return verdict;
}

const struct change_type disable_port_change = { sizeof(struct port_change),
						 .acts_late = true,
						 .revokes = true,
						 .check = check_disable,
						 .judge = is_free_of_routes,
						 .enact = enlist,
						 .confirm = confirm_disable,
						 .end = end };

/* For a disabled port that no command gets to. */
static bool may_forget(struct change *change)
{
	const struct fabric *live = sm_fabric(change->manager->sm);
	const struct target *place = change->own;
	struct spot spot = place->spot;

	/* As when a switch returns with fewer ports. */
	if (fabric_find_node(live, spot.guid) != NO_INDEX &&
	    (!is_switch(live, spot) || fabric_find_port(live, spot.guid, spot.port) == NO_INDEX))
		change_warn(change, "%s is no port of a switch any more, and is forgotten",
			    place->label);
	else if (json_get_flag(change->arguments, "force"))
		change_warn(change,
			    "%s is only forgotten: it stays down until its switch restarts, or it "
			    "is enabled once that is in reach",
			    place->label);
	else
		return REFUSE(change,
			      "%s is not at a switch that can be reached; enable the link that "
			      "leads there first, or add --force to forget this port",
			      place->label);
	return true;
}

/* A port that is down needs no plan to come up, and may be what a valid plan lacks. */
static bool check_enable(struct change *change)
{
	struct port_change *own = change->own;

	if (!read_port(change))
		return false;

	struct drain *drain = record_of(change);
	change->needs_plan = is_up(change->manager, own->place.spot);
	own->forgets = drain && !can_be_commanded(change->manager, own->place.spot);
	if (own->forgets) {
		records_erase(change->draft, &disabled_section, drain);
		return may_forget(change);
	}
	if (drain) {
		drain->enabling = true;
		records_write(change->draft, &disabled_section, drain);
	}
	return is_in_reach(change);
}

static void enlist_and_forgive(struct change *change)
{
	enlist(change);
	damping_forgive(change->manager, ((struct target *)change->own)->spot);
}

static enum change_verdict confirm_enable(struct change *change)
{
	const struct port_change *own = change->own;
	struct drain *drain = record_of(change);

	if (own->forgets)
		return CHANGE_CONFIRMED;
	if (drain && !drain->enabling)
		return FAILED(change, "%s was disabled meanwhile", own->place.label);
	if (own->set == UNSENT && !has_its_turn(change))
		return CHANGE_PENDING;
	/* To a link that is up, the Set would be a reset. But one may only look up, if the answer
	 * to its disabling was lost. */
	if (own->set == UNSENT && (!is_up(change->manager, own->place.spot) ||
				   (drain && may_go_down(change->manager, drain))))
		send_set(change, own->place.spot, PORT_COMMAND_ENABLE);

	enum change_verdict verdict = own->set == UNSENT ? CHANGE_CONFIRMED : await_answer(change);
	if (verdict != CHANGE_CONFIRMED)
		return verdict;
	if (drain && records_erase(change->manager->records, &disabled_section, drain))
		manager_replan(change->manager);
	place_announce(change, "port-enabled", "is enabled");
	return verdict;
}

const struct change_type enable_port_change = { sizeof(struct port_change),
						.acts_late = true,
						.check = check_enable,
						.adjust = place_try_undamped,
						.enact = enlist_and_forgive,
						.confirm = confirm_enable,
						.end = end };

static bool is_not_disabled(struct change *change)
{
	return !record_of(change) ||
	       REFUSE(change, "%s is disabled; `ibfm port enable` lets it come up",
		      ((struct target *)change->own)->label);
}

static bool check_reset(struct change *change)
{
	((struct port_change *)change->own)->drains = true;
	return read_port(change) && is_not_disabled(change) && is_in_reach(change) &&
	       place_spares_hosts(change);
}

static void try_drained(struct change *change, struct plan_input *input)
{
	spot_avoid(input->fabric, ((struct target *)change->own)->spot, AVOID_DRAINED);
}

/* The Set goes to an end whose answer need not cross the cable. The manager's own has none. */
static enum change_verdict confirm_reset(struct change *change)
{
	struct manager *manager = change->manager;
	const struct port_change *own = change->own;
	struct spot spot = own->place.spot, peer = spot_peer(sm_fabric(manager->sm), spot);

	/* While the link still looks up, the end of the drain would send routes back onto it. */
	if (own->set == ANSWERED && is_reading_again(own->ports))
		return PENDING(change, "%s has not been read again", own->place.label);
	if (own->set != UNSENT)
		return await_answer(change);
	if (!has_its_turn(change))
		return CHANGE_PENDING;
	if (!is_not_disabled(change) || !is_free_of_routes(change, NULL))
		return CHANGE_FAILED;
	damping_forgive(manager, spot);
	place_announce(change, "port-reset", "is reset");

	bool crosses = sm_is_reached_through(manager->sm, spot.guid, spot.port);
	if (crosses && !can_be_commanded(manager, peer)) {
		sm_command_port(manager->sm, spot.guid, spot.port, PORT_COMMAND_RESET, NULL, NULL);
		change_warn(change, "that is the manager's own link, so no answer confirms it");
		return CHANGE_CONFIRMED;
	}
	send_set(change, crosses ? peer : spot, PORT_COMMAND_RESET);
	return await_answer(change);
}

const struct change_type reset_port_change = { sizeof(struct port_change),
					       .stores_nothing = true,
					       .acts_late = true,
					       .check = check_reset,
					       .adjust = try_drained,
					       .judge = is_free_of_routes,
					       .enact = enlist,
					       .confirm = confirm_reset,
					       .end = end };

static bool is_being_changed(const struct ports *ports, const struct drain *drain)
{
	VEC_FOREACH (change, &ports->changes)
		if (spot_equals((*change)->place.spot, drain->spot) ||
		    spot_equals((*change)->place.spot, drain->peer))
			return true;
	return false;
}

static void repeated(void *context, UNUSED const struct mad_result *result)
{
	struct ports *ports = context;

	ports->repeating--;
	ports->answered_at = clock_now(ports->manager->clock);
}

/* Finishes what a change could not, and disables again what a restart of a switch has enabled. */
static void enforce(struct ports *ports, struct drain *drain)
{
	struct manager *manager = ports->manager;

	if (drain->enabling) {
		if (!manager->frozen && can_be_commanded(manager, drain->spot))
			manager_order(manager, "port enable",
				      json_pack("{ss}", "place", spot_key(drain->spot).text),
				      "ibfmd", "a port is still not enabled");
	} else if (is_up(manager, drain->spot) &&
		   spot_peer(manager->published->fabric, drain->spot).guid &&
		   may_go_down(manager, drain) && keep_in_reach(manager, drain)) {
		ports->repeating++;
		sm_command_port(manager->sm, drain->spot.guid, drain->spot.port,
				PORT_COMMAND_DISABLE, repeated, ports);
	}
}

static void enforce_all(void *state)
{
	struct ports *ports = state;
	SCRATCH_ARENA(arena);

	if (ports->manager->stopped || !ports->manager->plan)
		return;
	FOR_EACH_RECORD (struct drain, drain, ports->manager->records, &disabled_section, &arena) {
		if (!is_being_changed(ports, drain))
			enforce(ports, drain);
		if (drain->enabling || is_up(ports->manager, drain->spot))
			timer_start(&ports->retry, RETRY_PERIOD);
	}
}

static void prepare_plan(void *state, UNUSED struct records *records, struct plan_input *input)
{
	VEC_FOREACH (change, &((struct ports *)state)->changes)
		if ((*change)->drains)
			spot_avoid(input->fabric, (*change)->place.spot, AVOID_DRAINED);
}

static void init(void *state, struct manager *manager)
{
	struct ports *ports = state;

	timer_init(&ports->retry, manager->clock, enforce_all, ports);
}

static void stop(void *state)
{
	timer_stop(&((struct ports *)state)->retry);
}

static void destroy(void *state)
{
	VEC_FREE(&((struct ports *)state)->changes);
}

const struct feature ports_feature = { .size = sizeof(struct ports),
				       .init = init,
				       .destroy = destroy,
				       .prepare_plan = prepare_plan,
				       .stop = stop,
				       .subnet_up = enforce_all };
