#include "manager/mastership/handover.h"

#define HANDOVER_PATIENCE (40 * SECONDS)
#define HANDOVER_CHECK_PERIOD (50 * MILLISECONDS)

static json_t *manager_json(const struct fabric *fabric, const struct port *port,
			    const struct manager_info *info, const char *role)
{
	return json_pack("{so so si si ss si ss}", "name",
			 json_text(node_name(fabric, port_node(fabric, port)).text), "guid",
			 json_guid(port->guid), "port", port->number, "lid", port->lid, "role",
			 role, "priority", info->priority, "software",
			 info->is_ibfm ? "ibfm" : "other");
}

static json_t *peer_json(const struct mastership *mastership, const struct peer *peer)
{
	const struct manager *manager = mastership->manager;
	const char *role = peer->info.in_reserve ? "reserve" : sm_state_name(peer->info.state);
	json_t *entry = manager_json(sm_fabric(manager->sm), peer_port(peer), &peer->info,
				     peer->heard ? role : "unknown");

	json_object_set_new(entry, "self", json_false());
	json_object_set_new(entry, "answers", json_boolean(peer_answers(peer)));
	json_object_set_new(entry, "same_key",
			    json_boolean(!election_key_differs(mastership->election, peer)));
	if (manager->role == ROLE_MASTER && peer->info.is_ibfm)
		json_object_set_new(entry, "up_to_date",
				    json_boolean(election_trusts(mastership->election, peer) &&
						 replication_caught_up(manager, peer)));
	return entry;
}

void mastership_run_managers(void *state, struct command_call *call)
{
	const struct mastership *mastership = state;
	const struct manager *manager = mastership->manager;
	const struct fabric *fabric = sm_fabric(manager->sm);
	struct manager_info own = election_own_info(mastership->election);
	json_t *list = json_array();

	if (own.guid) {
		json_t *entry =
			manager_json(fabric, fabric_port(fabric, fabric->manager_port), &own,
				     own.in_reserve ? "reserve" : manager_role_name(manager->role));

		json_object_update_new(entry, json_pack("{sb sb sb}", "self", true, "answers", true,
							"same_key", true));
		json_array_append_new(list, entry);
	}
	VEC_FOREACH (each, &mastership->election->peers.all)
		json_array_append_new(list, peer_json(mastership, *each));
	command_reply(call, json_pack("{so}", "managers", list));
}

void mastership_check_handover(void *context)
{
	struct mastership *mastership = context;
	const struct election *election = mastership->election;
	const struct peer *master = election_master(election);
	struct command_call *call = mastership->handover;

	/* The successor is only assumed to be master until it has been asked again. */
	if (election->state == ELECTION_STANDBY && master && peer_answers(master) &&
	    master->asked_at > election->entered_at && !master->asking) {
		command_reply(call, json_pack("{so}", "master", peer_json(mastership, master)));
	} else if (clock_now(mastership->manager->clock) >= mastership->handover_deadline ||
		   (election->state == ELECTION_MASTER && !election->successor_was_named)) {
		command_fail(
			call, COMMAND_REFUSED,
			"the standby did not take over; `ibfm managers` shows how things stand");
	} else {
		timer_start(&mastership->handover_check, HANDOVER_CHECK_PERIOD);
		return;
	}
	mastership->handover = NULL;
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

static const struct peer *choose_successor(const struct mastership *mastership, const char *name)
{
	const struct peer *best = NULL;
	index_vec named = { 0 };

	if (*name)
		fabric_match_nodes(sm_fabric(mastership->manager->sm), name, &named);
	VEC_FOREACH (each, &mastership->election->peers.all)
		if (election_can_succeed(mastership->election, *each) &&
		    (!*name || is_among(&named, peer_port(*each)->node)) &&
		    (!best || is_preferable(*each, best)))
			best = *each;
	VEC_FREE(&named);
	return best;
}

void mastership_run_handover(void *state, struct command_call *call)
{
	struct mastership *mastership = state;
	const char *name = json_get_text(call->arguments, "node");
	const struct peer *successor = choose_successor(mastership, name);

	if (json_get_flag(call->arguments, "end")) {
		election_leave_reserve(mastership->election);
		command_reply(call, json_object());
	} else if (mastership->handover) {
		command_fail(call, COMMAND_REFUSED, "a handover is under way already");
	} else if (mastership->manager->role != ROLE_MASTER) {
		command_fail(
			call, COMMAND_REFUSED,
			"this manager is %s; run this on the master, which `ibfm managers` names",
			manager_role_name(mastership->manager->role));
	} else if (!successor) {
		command_fail(
			call, COMMAND_REFUSED,
			"no standby%s%s answers and has this SM_Key; `ibfm managers` lists them",
			*name ? " at " : "", name);
	} else {
		event_emit(&mastership->manager->events,
			   (struct event){ LOG_LEVEL_INFO, "handover", successor->node_guid,
					   .user = call->user },
			   "asked to hand over to %s", peer_label(successor).text);
		election_hand_over(mastership->election, successor);
		mastership->handover = call;
		mastership->handover_deadline =
			clock_now(mastership->manager->clock) + HANDOVER_PATIENCE;
		timer_start(&mastership->handover_check, HANDOVER_CHECK_PERIOD);
	}
}
