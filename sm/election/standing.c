/* How this manager shows itself to managers of another kind.
 *
 * They rank by priority and then by GUID, and OpenSM stops managing as soon as it has offered the
 * role to a better one, whatever the answer. Where our rules differ from theirs, the way to keep
 * exactly one master is to show them a rank from which they conclude what we have. */
#include "sm/election/internal.h"

bool election_wins_only_by_guid(const struct election *election, const struct manager_info *other)
{
	struct manager_info own = election_own_info(election);

	return !other->is_ibfm && other->priority == own.priority && manager_outranks(&own, other);
}

static bool might_be_offered_the_role(const struct election *election)
{
	const struct port *port = election_own_port(election);
	const struct peer *master = election_master(election);
	uint16_t named = election_named_lid(election);

	/* The master's priority is not known yet. */
	if (master && !master->heard)
		return true;
	if (election->state == ELECTION_DISCOVERING && !election->own->has_had_role && named &&
	    named != port->lid)
		return true;
	VEC_FOREACH (each, &election->peers.all)
		if ((*each)->heard && (*each)->info.state != SM_DISCOVERING &&
		    election_wins_only_by_guid(election, &(*each)->info))
			return true;
	return false;
}

/* A question does not say who asks. A stranger may find us before we find it, and once it has read
 * a lower priority, it waits for the role without looking again. */
static bool may_show_true_priority(const struct election *election)
{
	bool one_is_allowed = false;

	VEC_FOREACH (each, &election->peers.all) {
		bool barred = election_bars(election, *each);

		if (barred && (*each)->info.state == SM_MASTER)
			return false;
		one_is_allowed |= !barred && !(*each)->info.is_ibfm;
	}
	return one_is_allowed;
}

struct manager_info election_info_for_others(const struct election *election)
{
	struct manager_info own = election_own_info(election);

	if (!election->own->holds_role) {
		if (might_be_offered_the_role(election))
			own.state = SM_NOT_ACTIVE;
	} else if (own.isolates) {
		/* Also while looking again: a rival that saw no master would write. */
		own.state = SM_MASTER;
		if (!may_show_true_priority(election))
			own.priority = SM_PRIORITY_HIGHEST;
	}
	return own;
}
