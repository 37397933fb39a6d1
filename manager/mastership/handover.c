/* `ibfm managers` and `ibfm handover`. */
#include "manager/mastership/mastership.h"

static json_t *manager_json(const struct fabric *fabric, const struct port *port,
			    const struct manager_info *info, const char *role)
{
	return json_pack("{so so si si ss si ss}", "name",
			 json_text(node_name(fabric, port_node(fabric, port)).text), "guid",
			 json_guid(port->guid), "port", port->number, "lid", port->lid, "role",
			 role, "priority", info->priority, "software",
			 info->is_ibfm ? "ibfm" : "other");
}

static json_t *peer_json(const struct manager *manager, const struct peer *peer)
{
	const struct election *election = mastership_election(manager);
	const char *role = peer->info.in_reserve ? "reserve" : sm_state_name(peer->info.state);
	json_t *entry = manager_json(sm_fabric(manager->sm), peer_port(peer), &peer->info,
				     peer->heard ? role : "unknown");

	json_object_set_new(entry, "self", json_false());
	json_object_set_new(entry, "answers", json_boolean(peer_answers(peer)));
	json_object_set_new(entry, "same_key", json_boolean(!election_key_differs(election, peer)));
	if (manager->role == ROLE_MASTER && peer->info.is_ibfm)
		json_object_set_new(entry, "up_to_date",
				    json_boolean(election_trusts(election, peer) &&
						 replication_caught_up(manager, peer)));
	return entry;
}

void serve_managers(void *state, struct command_call *call)
{
	const struct manager *manager = state;
	const struct election *election = mastership_election(manager);
	const struct fabric *fabric = sm_fabric(manager->sm);
	struct manager_info own = election_own_info(election);
	json_t *list = json_array();

	if (own.guid) {
		json_t *entry =
			manager_json(fabric, fabric_port(fabric, fabric->manager_port), &own,
				     own.in_reserve ? "reserve" : manager_role_name(manager->role));

		json_object_update_new(entry, json_pack("{sb sb sb}", "self", true, "answers", true,
							"same_key", true));
		json_array_append_new(list, entry);
	}
	VEC_FOREACH (each, &election->peers.all)
		json_array_append_new(list, peer_json(manager, *each));
	command_reply(call, json_pack("{so}", "managers", list));
}

static bool is_among(const index_vec *nodes, uint32_t node)
{
	VEC_FOREACH (each, nodes)
		if (*each == node)
			return true;
	return false;
}

static bool is_preferable(const struct peer *a, const struct peer *b)
{
	return a->info.in_reserve != b->info.in_reserve ? b->info.in_reserve
							: manager_outranks(&a->info, &b->info);
}

static const struct peer *choose_successor(const struct manager *manager, const char *name)
{
	const struct election *election = mastership_election(manager);
	const struct peer *best = NULL;
	SCRATCH index_vec named = { 0 };

	if (*name)
		fabric_match_nodes(sm_fabric(manager->sm), name, &named);
	VEC_FOREACH (each, &election->peers.all)
		if (election_can_succeed(election, *each) &&
		    (*name ? is_among(&named, peer_port(*each)->node)
			   : !election_bars(election, *each)) &&
		    (!best || is_preferable(*each, best)))
			best = *each;
	return best;
}

/* A handover's own state is its successor, up to `enact`, or NULL for --end. */
static bool check(struct change *change)
{
	const struct manager *manager = change->manager;
	const struct election *election = mastership_election(manager);
	const char *name = json_get_text(change->arguments, "node");
	const struct peer *successor = choose_successor(manager, name);

	if (json_get_flag(change->arguments, "end"))
		return true;
	if (election->successor_was_named)
		return REFUSE(change, "a handover is under way already");
	if (manager->role != ROLE_MASTER)
		return REFUSE(
			change,
			"this manager is %s; run this on the master, which `ibfm managers` names",
			manager_role_name(manager->role));
	if (!successor && !*name && manager->isolates_tenants)
		return REFUSE(
			change,
			"no standby answers that would keep the tenants apart; `ibfm managers` "
			"lists all, and `ibfm handover NODE` gives the role to any of them");
	if (!successor)
		return REFUSE(
			change,
			"no standby%s%s answers and has this SM_Key; `ibfm managers` lists them",
			*name ? " at " : "", name);
	*(const struct peer **)change->own = successor;
	change_report(change, json_pack("{so}", "successor", peer_json(manager, successor)));
	change_announce(change, (struct event){ LOG_LEVEL_INFO, "handover", successor->node_guid },
			"asked to hand over to %s", peer_label(successor).text);
	return true;
}

static void enact(struct change *change)
{
	const struct peer *successor = *(const struct peer **)change->own;

	if (successor)
		election_hand_over(mastership_election(change->manager), successor,
				   *json_get_text(change->arguments, "node"));
	else
		election_leave_reserve(mastership_election(change->manager));
}

static enum change_verdict confirm(struct change *change)
{
	const struct election *election = mastership_election(change->manager);
	const struct peer *master = election_master(election);

	if (json_get_flag(change->arguments, "end"))
		return CHANGE_CONFIRMED;
	/* The successor is only assumed to be master until it has been asked again. */
	if (election->state == ELECTION_STANDBY && master && peer_answers(master) &&
	    master->asked_at > election->entered_at && !master->asking) {
		change_report(change,
			      json_pack("{so}", "master", peer_json(change->manager, master)));
		return CHANGE_CONFIRMED;
	}
	if (election->state == ELECTION_MASTER && !election->successor_was_named)
		return FAILED(
			change,
			"the standby did not take over; `ibfm managers` shows how things stand");
	return PENDING(change, "the standby did not take over");
}

const struct change_type handover_change = { sizeof(struct peer *),  .urgent = true,
					     .stores_nothing = true, .check = check,
					     .enact = enact,	     .confirm = confirm };
