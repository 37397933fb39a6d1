/* The changes that clouds' tools make. Those know a partition by its P_Key alone, expect it to come
 * with its first member and go with its last, and repeat themselves. Each request is one change, so
 * it applies whole or not at all. */
#include "manager/partitions/by_key.h"

#include "base/text.h"
#include "manager/partitions/member_request.h"

#include <inttypes.h>

struct request {
	struct change *change;
	struct edit *edit;
	const char *action;
	struct map guids; /* to their membership */
	bool changed;
};

struct name name_by_key(uint16_t pkey)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "api_pkey_0x%x", pkey);
	return name;
}

static bool asks_to(const struct request *request, const char *action)
{
	return !strcasecmp(request->action, action);
}

static bool read_guids(struct request *request)
{
	struct change *change = request->change;
	static const char *const lists[] = { [MEMBER_LIMITED] = "limited", [MEMBER_FULL] = "full" };

	for (unsigned membership = MEMBER_LIMITED; membership <= MEMBER_FULL; membership++) {
		FOR_EACH_JSON (text, json_object_get(change->arguments, lists[membership])) {
			uint64_t guid;

			change->misused = !guid_parse(json_string_value(text), &guid) || !guid;
			if (change->misused)
				return REFUSE(change, "\"%.80s\" is no GUID",
					      json_string_value(text));
			map_put(&request->guids, guid, membership);
		}
	}
	return true;
}

/* A port that is away gets its keys before it is made Active, and so holds nothing up. */
static bool key_is_free(struct request *request, uint16_t pkey)
{
	struct change *change = request->change;
	const struct sm *sm = change->manager->sm;
	const struct fabric *live = sm_fabric(sm);

	FOR_EACH_ENDPOINT (port, live)
		if (port->state == PORT_ACTIVE && port_membership(live, port, pkey) &&
		    sm_node_present(sm, port->node) && !map_has(&request->guids, port->guid))
			return REFUSE_AS(
				change, "busy",
				"%s still holds P_Key 0x%04x from an earlier partition; see "
				"`ibfm status`",
				port_label(live, port).text, pkey);
	return !partitions_may_write(change->state, pkey) ||
	       REFUSE_AS(change, "busy",
			 "P_Key 0x%04x is still being taken from an earlier partition", pkey);
}

static bool begin_partition(struct request *request, uint16_t pkey)
{
	struct change *change = request->change;
	struct partition_policy partition = partition_policy_defaults();
	struct name name = name_by_key(pkey);

	if (partition_by_name(&request->edit->known, name.text))
		return REFUSE(change, "the partition \"%s\" has another P_Key; delete it first",
			      name.text);
	if (request->edit->known.count >= MAX_PARTITIONS)
		return REFUSE(change, "there are %d partitions, which is the limit",
			      MAX_PARTITIONS);
	partition.name = name.text;
	partition.pkey = pkey;
	partition.origin = PARTITION_BY_COMMAND;
	partition.isolates = partition.ipoib.enabled = partition.ipoib.fits = true;
	edit_take(change, &partition, true);
	edit_drop_members(change, pkey);
	return true;
}

static void keep_holder(struct change *change, uint64_t guid, struct pkey_table table)
{
	const struct partition_policy *partition = &((struct edit *)change->own)->partition;
	uint16_t key = pkey_entry(table, partition->pkey);

	if (key)
		record_member(((struct partitions *)change->state)->members, change->draft,
			      &(struct stored_member){ partition->pkey, guid,
						       key & PKEY_FULL_MEMBER ? MEMBER_FULL
									      : MEMBER_LIMITED,
						       partition->name, table.keys[0] == key });
}

/* One that another manager has left on the fabric becomes a command's, with all its members. */
static bool take_over(struct request *request, uint16_t pkey)
{
	struct change *change = request->change;
	const struct fabric *planned = change->manager->plan->subnet->fabric;

	if (!begin_partition(request, pkey))
		return false;
	FOR_EACH_RECORD (struct remembered_pkeys, port, change->draft, &tables_section,
			 &change->arena)
		if (!planned_port(change->manager, port->guid))
			keep_holder(change, port->guid, port->table);
	FOR_EACH_ENDPOINT (port, planned)
		keep_holder(change, port->guid, port_pkeys(planned, port));
	return true;
}

/* Clients send these two unless they are told otherwise, whatever the fabric's speed. */
static bool is_a_default_rate(uint32_t mbps)
{
	return mbps == 2500 || mbps == 200000;
}

static void take_settings(struct request *request)
{
	const json_t *arguments = request->change->arguments,
		     *ipoib = json_object_get(arguments, "ipoib");
	struct partition_policy *partition = &request->edit->partition;
	uint32_t mbps = json_get_integer(arguments, "rate_mbps");

	if (ipoib)
		partition->ipoib.enabled = json_is_true(ipoib);
	if (json_object_get(arguments, "sl"))
		partition->sl = json_get_integer(arguments, "sl");
	if (mtu_from_bytes((double)json_get_integer(arguments, "mtu"))) {
		partition->ipoib.broadcast.mtu =
			mtu_from_bytes((double)json_get_integer(arguments, "mtu"));
		partition->ipoib.fits = true;
	}
	if (mbps) {
		partition->asked_mbps = mbps;
		partition->rate_mbps = is_a_default_rate(mbps) ? 0 : mbps;
	}
	request->changed |= record_partition(request->change->draft, partition);
}

static bool edit_one(struct request *request, uint64_t guid, unsigned membership)
{
	struct change *change = request->change;
	uint64_t current = fabric_current_guid(change->manager->plan->subnet->fabric, guid);

	request->edit->membership = membership;
	if (current != guid)
		edit_concern(request->edit, current);
	return edit_member(change, guid, &request->changed);
}

static member_vec stored_members(const struct request *request)
{
	struct change *change = request->change;
	member_vec members = { 0 };

	members_of_partition(((struct partitions *)change->state)->members, change->draft,
			     request->edit->partition.pkey, &change->arena, &members);
	return members;
}

static bool edit_members(struct request *request)
{
	SCRATCH member_vec members = { 0 };

	if (asks_to(request, "replace"))
		members = stored_members(request);
	VEC_FOREACH (member, &members)
		if (!map_has(&request->guids, member->guid) && !edit_one(request, member->guid, 0))
			return false;
	MAP_FOREACH (port, &request->guids)
		if (!edit_one(request, port->key, asks_to(request, "remove") ? 0 : port->value))
			return false;
	return true;
}

/* A partition that an operator has named is the operator's to delete. */
static bool has_lost_its_last_member(const struct request *request)
{
	const struct partition_policy *partition = &request->edit->partition;

	if (!asks_to(request, "remove") || !request->changed ||
	    strcmp(partition->name, name_by_key(partition->pkey).text) != 0)
		return false;

	SCRATCH member_vec members = stored_members(request);
	return !members.count;
}

/* Says once where a member is not as fast as the settings, or is faster. */
static bool warn_of_limits(struct change *change, const struct port *port)
{
	const struct partition_policy *partition = &((struct edit *)change->own)->partition;
	const struct fabric *fabric = change->manager->plan->subnet->fabric;
	struct error text = { "" };

	port = port_physical(fabric, port);
	if (partition->rate_mbps && link_nominal_mbps(port->rate) > partition->rate_mbps)
		error_set(&text, "partition %s limits paths to %g Gb/s, and %s runs at %g",
			  partition->name, partition->rate_mbps / 1e3,
			  port_label(fabric, port).text, link_nominal_mbps(port->rate) / 1e3);
	else if (partition->ipoib.enabled && partition->ipoib.fits && port->mtu &&
		 port->mtu < partition->ipoib.broadcast.mtu)
		error_set(&text, "IPoIB in partition %s gets an MTU of %u, since %s takes no more",
			  partition->name, mtu_bytes(port->mtu), port_label(fabric, port).text);
	else
		return false;
	change_warn(change, "%s", text.text);
	change_announce(change, (struct event){ LOG_LEVEL_WARNING, "partition-limit" }, "%s",
			text.text);
	return true;
}

static void warn_of_members(struct request *request)
{
	struct change *change = request->change;
	SCRATCH member_vec members = { 0 };

	if (!request->guids.count)
		members = stored_members(request);
	MAP_FOREACH (port, &request->guids)
		VEC_PUSH(&members, (struct stored_member){ .guid = port->key });
	VEC_FOREACH (member, &members)
		if (planned_port(change->manager, member->guid) &&
		    warn_of_limits(change, planned_port(change->manager, member->guid)))
			return;
}

static bool find_or_make(struct request *request, const struct partition_policy *found,
			 uint16_t pkey)
{
	struct change *change = request->change;

	if (!found && asks_to(request, "set"))
		return REFUSE_AS(change, "missing", "there is no partition with P_Key 0x%x", pkey);
	if (!found)
		return key_is_free(request, pkey) && begin_partition(request, pkey);
	if (found->origin == PARTITION_ADOPTED && pkey != PKEY_DEFAULT)
		return take_over(request, pkey);
	if (found->origin != PARTITION_BY_COMMAND && !asks_to(request, "add") &&
	    !asks_to(request, "remove"))
		return REFUSE_AS(
			change, "forbidden",
			"partition \"%s\" is the configuration's; change the file and reload",
			found->name);
	edit_take(change, found, true);
	return true;
}

static bool carry_out(struct request *request)
{
	struct change *change = request->change;
	struct edit *edit = request->edit;
	uint16_t pkey = json_get_integer(change->arguments, "pkey");
	const struct partition_policy *found = partition_by_pkey(&edit->known, pkey);
	bool takes_away = asks_to(request, "remove") || asks_to(request, "delete");

	if (!pkey)
		return REFUSE(change, "give a P_Key");
	if (!read_guids(request) || !edit_is_allowed(change, found))
		return false;
	if (!found && takes_away) {
		edit_take(change, &(struct partition_policy){ name_by_key(pkey).text, pkey },
			  false);
		MAP_FOREACH (port, &request->guids)
			edit_concern(edit, port->key);
		return true;
	}
	if (!find_or_make(request, found, pkey))
		return false;
	if (edit->partition.origin == PARTITION_BY_COMMAND) {
		take_settings(request);
		if (!found || found->origin == PARTITION_ADOPTED)
			POLICY_LIST_PUSH(&edit->known, &change->arena, edit->partition);
	}
	if (!edit_members(request))
		return false;
	if (asks_to(request, "delete") || has_lost_its_last_member(request)) {
		edit_delete(change);
		request->changed = true;
	}
	if (request->changed && !takes_away)
		warn_of_members(request);
	return true;
}

static bool check(struct change *change)
{
	struct request request = { change, edit_begin(change),
				   json_get_text(change->arguments, "action") };

	request.edit->by_key = true;
	request.edit->index0 = json_get_flag(change->arguments, "index0");

	bool done = carry_out(&request);
	if (done) {
		edit_describe(change, request.changed,
			      !request.edit->exists
				      ? "deleted"
				      : arena_printf(&change->arena, "%s, with %u ports",
						     request.action, request.guids.count));
		/* Only a plan that has seen the records which hold the ports back can end them. */
		change->needs_plan |= request.edit->partition.exclusive;
	}
	map_free(&request.guids);
	return done;
}

static enum change_verdict confirm(struct change *change)
{
	return (strcasecmp(json_get_text(change->arguments, "action"), "delete")
			? edit_confirm
			: edit_confirm_deletion)(change);
}

const struct change_type grant_by_key_change = { sizeof(struct edit), .untried = true,
						 .check = check, .confirm = confirm,
						 .end = edit_end };
const struct change_type revoke_by_key_change = { sizeof(struct edit), .untried = true,
						  .revokes = true,     .check = check,
						  .confirm = confirm,  .end = edit_end };
