#include "manager/mastership/strangers.h"

static bool only_claims_its_name(const struct plan *plan, uint64_t guid)
{
	VEC_FOREACH (port, &plan->partitions->names.waiting)
		if (fabric_port(plan->subnet->fabric, *port)->guid == guid)
			return true;
	return false;
}

bool stranger_is_allowed(const struct manager *manager, const struct peer *peer)
{
	/* That one has the names of the name map. */
	const struct fabric *fabric = manager->published ? manager->published->fabric : NULL;
	uint32_t index = fabric ? fabric_find_end_port(fabric, peer->info.guid) : NO_INDEX;
	const struct port *port = index == NO_INDEX ? peer_port(peer) : fabric_port(fabric, index);

	if (index == NO_INDEX)
		fabric = sm_fabric(manager->sm);
	FOR_EACH_SELECTOR (selector, &manager->policy->mastership.allow)
		if (selector_picks(selector, fabric, port) &&
		    !(selector->kind == SELECT_PATTERN && manager->plan &&
		      only_claims_its_name(manager->plan, peer->info.guid)))
			return true;
	return false;
}

static void report_stranger(const struct manager *manager, const struct peer *peer, json_t *status)
{
	const char *outlook = manager->policy->subnet.m_key.secret
				      ? "the M_Key keeps it out unless it has that too"
				      : "only an M_Key would keep it out if ibfmd died";

	if (peer->info.state != SM_MASTER)
		status_add_problem(status, LOG_LEVEL_WARNING, "stranger",
				   "the manager at %s does not hold the tenants' partitions, so it "
				   "is not given the role; %s. Stop it, or list it in "
				   "mastership.allow",
				   peer_label(peer).text, outlook);
	else if (manager->role == ROLE_MASTER)
		status_add_problem(status, LOG_LEVEL_ERROR, "stranger",
				   "the manager at %s acts as a master too, and does not hold the "
				   "tenants' partitions; %s. Stop it",
				   peer_label(peer).text, outlook);
	else
		status_add_problem(
			status, LOG_LEVEL_WARNING, "stranger",
			"the master at %s goes by its own partitions, and may not keep "
			"the tenants apart. Give this manager a higher priority, or list "
			"that one in mastership.allow",
			peer_label(peer).text);
}

void strangers_add_status(const struct manager *manager, json_t *status)
{
	const struct election *election = mastership_election(manager);

	if (manager->role == ROLE_OBSERVER)
		return;
	VEC_FOREACH (each, &election->peers.all)
		if ((*each)->heard && election_bars(election, *each))
			report_stranger(manager, *each, status);
		else if (election_withholds_role(election, *each))
			status_add_problem(status, LOG_LEVEL_WARNING, "role-withheld",
					   "the manager at %s has a higher priority, but is not "
					   "given the role until it has copied the state",
					   peer_label(*each).text);
}
