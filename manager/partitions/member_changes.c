/* `partitions add`, `remove` and `move`. They look only at the ports that they name, and make no
 * trial plan, so they cost the same however many members there are. */
#include "manager/partitions/edit.h"
#include "manager/partitions/member_request.h"
#include "plan/changes.h"

/* A port's place in one partition. */
struct seat {
	const struct partition_policy *partition;
	unsigned commanded, ruled; /* memberships */
};

/* One port of the request. */
struct subject {
	struct change *change;
	struct named_port named;
	const struct port *port; /* in the plan, or NULL */
	member_vec records;	 /* under any GUID that has stood for it */
	VEC(struct seat) seats;
};

static struct member_index *index_of(const struct change *change)
{
	return ((struct partitions *)change->state)->members;
}

static const struct fabric *planned_fabric(const struct change *change)
{
	return change->manager->plan->subnet->fabric;
}

static struct seat *seat_in(struct subject *subject, const struct partition_policy *partition)
{
	VEC_FOREACH (seat, &subject->seats)
		if (seat->partition->pkey == partition->pkey)
			return seat;
	VEC_PUSH(&subject->seats, (struct seat){ partition });
	return &subject->seats.items[subject->seats.count - 1];
}

static void read_records_of(struct subject *subject, uint64_t guid)
{
	struct change *change = subject->change;

	members_of_port(index_of(change), change->draft, guid, &change->arena, &subject->records);
	VEC_FOREACH (succession, &planned_fabric(change)->successions)
		if (succession->current == guid && succession->former != guid)
			members_of_port(index_of(change), change->draft, succession->former,
					&change->arena, &subject->records);
}

static void find_commanded_seats(struct subject *subject)
{
	const struct edit *edit = subject->change->own;
	const struct fabric *live = sm_fabric(subject->change->manager->sm);
	uint32_t seen = fabric_find_end_port(live, subject->named.guid);

	read_records_of(subject, subject->named.guid);
	/* It may have been added by its node's GUID while it was absent. */
	if (seen != NO_INDEX) {
		uint64_t node_guid = port_node(live, fabric_port(live, seen))->guid;

		if (fabric_find_end_port(live, node_guid) == NO_INDEX)
			read_records_of(subject, node_guid);
	}
	VEC_FOREACH (member, &subject->records) {
		const struct partition_policy *partition =
			partition_by_pkey(&edit->known, member->pkey);

		if (partition && !strcasecmp(partition->name, member->partition)) {
			struct seat *seat = seat_in(subject, partition);

			seat->commanded = MAX(seat->commanded, member->membership);
		}
	}
}

static void find_ruled_seats(struct subject *subject)
{
	struct change *change = subject->change;
	const struct edit *edit = change->own;
	const pkey_list *ruled = change->manager->plan->partitions->ruled;

	if (!subject->port) {
		const char *description = known_description(change, subject->named.guid);

		VEC_FOREACH (partition, &edit->known) {
			unsigned membership = partition_membership_of_absent(
				partition, subject->named.guid, description);

			if (membership && partition->pkey != PKEY_DEFAULT)
				seat_in(subject, partition)->ruled = membership;
		}
		return;
	}
	if (!ruled)
		return;
	VEC_FOREACH (key, &ruled[port_index(planned_fabric(change), subject->port)]) {
		const struct partition_policy *partition = partition_by_pkey(&edit->known, *key);

		if (partition)
			seat_in(subject, partition)->ruled |=
				*key & PKEY_FULL_MEMBER ? MEMBER_FULL : MEMBER_LIMITED;
	}
}

/* Returns whether that changed anything. */
static bool erase_records(struct subject *subject, uint16_t pkey)
{
	/* Even if there is none: the deletion is remembered, and another manager may have one. */
	bool changed = records_erase(subject->change->draft, &members_section,
				     &(struct stored_member){ pkey, subject->named.guid });

	VEC_FOREACH (member, &subject->records)
		if (member->pkey == pkey)
			changed |= records_erase(subject->change->draft, &members_section, member);
	return changed;
}

static bool refuse_ruled(struct subject *subject, const struct partition_policy *partition)
{
	const char *label = arena_strdup(&subject->change->arena,
					 member_label(subject->change, subject->named.guid).text);

	if (partition->origin == PARTITION_ADOPTED)
		return REFUSE(subject->change,
			      "%s was found on the fabric as a member of \"%s\"; delete that "
			      "partition, or list it in the configuration",
			      label, partition->name);
	return REFUSE(subject->change,
		      "the configuration makes %s a member of \"%s\"; change the file and reload",
		      label, partition->name);
}

static bool take_out(struct subject *subject, bool *changed)
{
	const struct edit *edit = subject->change->own;
	const struct partition_policy *partition = &edit->partition;

	if (seat_in(subject, partition)->ruled ||
	    (partition->pkey == PKEY_DEFAULT && edit_finds_default_open(subject->change)))
		return refuse_ruled(subject, partition);
	*changed |= erase_records(subject, partition->pkey);
	return true;
}

static bool is_a_tenants(const struct partition_policy *partition)
{
	return partition->pkey != PKEY_DEFAULT && !partition->shared;
}

static bool take_out_of_others(struct subject *subject, bool *changed)
{
	struct change *change = subject->change;
	const struct edit *edit = change->own;

	VEC_FOREACH (seat, &subject->seats) {
		if (seat->partition->pkey == edit->partition.pkey || !is_a_tenants(seat->partition))
			continue;
		if (seat->ruled)
			return refuse_ruled(subject, seat->partition);
		if (!edit_is_allowed(change, seat->partition))
			return false;
		*changed |= erase_records(subject, seat->partition->pkey);
		seat->commanded = 0;
	}
	records_write(change->draft, &moved_section, &subject->named.guid);
	return true;
}

static bool is_kept_apart(struct subject *subject)
{
	struct change *change = subject->change;
	const struct edit *edit = change->own;

	VEC_FOREACH (seat, &subject->seats)
		if (edit->partition.exclusive && seat->partition->exclusive &&
		    seat->partition->pkey != edit->partition.pkey &&
		    memberships_exclude(edit->membership, seat->commanded | seat->ruled))
			return REFUSE(
				change,
				"%s is a member of \"%s\", and both partitions are exclusive; "
				"`ibfm partitions move` takes it from one to the other",
				member_label(change, subject->named.guid).text,
				seat->partition->name);
	return true;
}

static unsigned count_keys(const struct subject *subject)
{
	unsigned keys = 1;

	VEC_FOREACH (seat, &subject->seats) {
		unsigned membership = MAX(seat->commanded, seat->ruled);

		keys += (membership && seat->partition->pkey != PKEY_DEFAULT) +
			(membership == MEMBER_BOTH);
	}
	return keys;
}

/* A port that has too many already may still trade one for another. */
static bool has_room(struct subject *subject, unsigned keys_before)
{
	struct change *change = subject->change;
	const struct fabric *fabric = planned_fabric(change);

	if (!subject->port || !port_is_host(fabric, port_physical(fabric, subject->port)))
		return true;

	struct partition_policy partition = { ((struct edit *)change->own)->partition.name };
	unsigned room = plan_pkey_room(fabric, subject->port,
				       deciding_policy(change)->partitioning.enforce);
	if (count_keys(subject) <= MAX(room, keys_before))
		return true;
	plan_explain_no_room(fabric, subject->port, room, &partition, &change->error);
	return false;
}

/* Ports without a name cannot be told apart, so those of one command count as one host. */
static uint64_t host_of(struct subject *subject)
{
	static const struct node host = { .type = NODE_CA };
	const char *description = known_description(subject->change, subject->named.guid);

	return description ? hash_of_name(name_in_description(&host, description).text)
			   : ((struct edit *)subject->change->own)->guids.items[0];
}

/* The record that manager/partitions/moves.c waits on. A dry run shows the outcome instead. */
static void hold_back(struct subject *subject, unsigned keeps)
{
	struct change *change = subject->change;
	struct moving_port moving = { ((struct edit *)change->own)->partition.pkey,
				      subject->named.guid, host_of(subject),
				      manager_progress(change->manager)->stored + 1, keeps };
	const struct moving_port *earlier =
		records_read(change->draft, &moves_section, &moving, &change->arena);

	if (earlier)
		moving.keeps = MIN(moving.keeps, earlier->keeps);
	if (!change->dry_run)
		records_write(change->draft, &moves_section, &moving);
}

/* A full member of the default partition talks to all the limited ones. */
static void warn_of_reach(struct subject *subject)
{
	struct change *change = subject->change;
	struct edit *edit = change->own;

	if (edit->told_of_reach || edit->membership == MEMBER_LIMITED ||
	    !is_a_tenants(&edit->partition) || edit_finds_default_open(change))
		return;
	VEC_FOREACH (seat, &subject->seats)
		edit->told_of_reach |= seat->partition->pkey == PKEY_DEFAULT &&
				       (seat->commanded | seat->ruled) & MEMBER_FULL;
	if (edit->told_of_reach)
		change_warn(change,
			    "%s is a full member of the default partition, so it still reaches "
			    "every tenant's hosts; `ibfm partitions show default` lists all such",
			    member_label(change, subject->named.guid).text);
}

static bool put_in(struct subject *subject, bool moves, bool *changed)
{
	struct change *change = subject->change;
	const struct edit *edit = change->own;
	const struct partition_policy *partition = &edit->partition;
	unsigned keys_before = count_keys(subject), had = seat_in(subject, partition)->commanded;

	if ((moves && !take_out_of_others(subject, changed)) || !is_kept_apart(subject))
		return false;
	seat_in(subject, partition)->commanded = edit->membership;
	if (!has_room(subject, keys_before))
		return false;
	VEC_FOREACH (member, &subject->records)
		if (member->pkey == partition->pkey && member->guid != subject->named.guid &&
		    fabric_current_guid(planned_fabric(change), member->guid) ==
			    subject->named.guid)
			*changed |= records_erase(change->draft, &members_section, member);
	*changed |= record_member(index_of(change), change->draft,
				  &(struct stored_member){ partition->pkey, subject->named.guid,
							   edit->membership, partition->name,
							   edit->index0 });
	warn_of_reach(subject);
	/* A key that was removed a moment ago may still be on the port. */
	if (moves || partition->exclusive)
		hold_back(subject, had);
	return true;
}

static bool edit_port(struct change *change, struct named_port named, bool moves, bool *changed)
{
	struct edit *edit = change->own;
	struct subject subject = { change, named, planned_port(change->manager, named.guid) };

	find_commanded_seats(&subject);
	find_ruled_seats(&subject);
	/* No port can keep a host in a partition by taking its name. */
	bool skipped = named.on_its_word && seat_in(&subject, &edit->partition)->ruled;
	if (!skipped)
		edit_concern(edit, named.guid);

	bool done = skipped || (edit->membership ? put_in(&subject, moves, changed)
				: moves		 ? take_out_of_others(&subject, changed)
						 : take_out(&subject, changed));
	VEC_FREE(&subject.records);
	VEC_FREE(&subject.seats);
	return done;
}

bool edit_member(struct change *change, uint64_t guid, bool *changed)
{
	return edit_port(change, (struct named_port){ guid }, false, changed);
}

/* Words such as `all` also mean the members that have never been seen. */
static void add_unseen_members(struct change *change, struct member_request *request)
{
	const struct edit *edit = change->own;
	const struct fabric *live = sm_fabric(change->manager->sm);
	SCRATCH member_vec members = { 0 };
	SCRATCH_MAP(named);

	VEC_FOREACH (port, &request->ports)
		map_put(&named, port->guid, 0);
	VEC_FOREACH (selector, &request->hosts) {
		if (selector->kind == SELECT_PATTERN || selector->kind == SELECT_GUID)
			continue;
		members.count = 0;
		members_of_partition(index_of(change), change->draft, edit->partition.pkey,
				     &change->arena, &members);
		VEC_FOREACH (member, &members) {
			uint32_t node = fabric_find_owner(live, member->guid);

			if ((node == NO_INDEX || fabric_node(live, node)->type == NODE_CA) &&
			    selector_picks_absent(selector, member->guid, NULL) &&
			    !planned_port(change->manager, member->guid) &&
			    !map_count(&named, member->guid))
				VEC_PUSH(&request->ports, (struct named_port){ member->guid });
		}
	}
}

static bool find_partition(struct change *change, const char *name)
{
	const struct edit *edit = change->own;
	const struct partition_policy *found = partition_find(&edit->known, name);

	if (!found)
		return REFUSE_AS(change, "missing",
				 "there is no partition \"%s\"; `ibfm partitions create` makes one",
				 name);
	if (!edit_is_allowed(change, found))
		return false;
	if (found->origin != PARTITION_BY_COMMAND && !deciding_policy(change)->partitions.items &&
	    !(found->pkey == PKEY_DEFAULT && edit->isolated))
		return REFUSE(change,
			      "partition \"%s\" is kept as it was found on the fabric; to change "
			      "its members, list it in the configuration",
			      found->name);
	VEC_FOREACH (other, &edit->known)
		if (edit->membership && other->pkey == found->pkey &&
		    other->origin != PARTITION_ADOPTED && other->origin != PARTITION_IMPLIED &&
		    strcasecmp(other->name, found->name) != 0)
			return REFUSE(
				change,
				"\"%s\" and \"%s\" both have P_Key 0x%04x; delete the one that "
				"was made by command, or change the file",
				found->name, other->name, found->pkey);
	edit_take(change, found, true);
	return true;
}

/* A partition that the command takes the host out of, and that this function of it is in. */
static const struct partition_policy *kept_by(const struct change *change,
					      const struct port *function, bool moves)
{
	const struct edit *edit = change->own;
	struct pkey_table table = port_pkeys(planned_fabric(change), function);

	for (unsigned i = 0; i < table.count; i++) {
		const struct partition_policy *partition =
			partition_by_pkey(&edit->known, table.keys[i] & PKEY_DEFAULT);

		if (partition && is_a_tenants(partition) &&
		    (partition->pkey == edit->partition.pkey) != moves)
			return partition;
	}
	return NULL;
}

/* A host's name does not mean its functions, yet whoever gets the host gets those too. */
static void warn_of_functions(struct change *change, const struct member_request *request,
			      bool moves)
{
	const struct fabric *fabric = planned_fabric(change);
	struct error first = { "" };
	size_t count = 0;
	SCRATCH_MAP(named);

	VEC_FOREACH (port, &request->ports)
		map_put(&named, port->guid, 0);
	VEC_FOREACH (each, &request->ports) {
		const struct port *port = planned_port(change->manager, each->guid);

		if (!port || port->vport)
			continue;
		FOR_EACH_VIRTUAL_PORT_OF (function, fabric, port) {
			const struct partition_policy *kept = kept_by(change, function, moves);

			if (kept && !map_has(&named, function->guid) && !count++)
				error_set(&first, "%s in \"%s\"", port_label(fabric, function).text,
					  kept->name);
		}
	}
	if (count)
		change_warn(change,
			    "virtual ports of these hosts that stay in their partitions: %zu, such "
			    "as %s; give their GUIDs too",
			    count, first.text);
}

static bool edit_members(struct change *change, const char *name, bool moves, const char *verb)
{
	struct edit *edit = change->own;
	struct member_request request = { .grants = edit->membership };
	bool changed = false,
	     done = find_partition(change, name) &&
		    member_request_read(change, deciding_policy(change), &request.hosts) &&
		    member_request_resolve(change, &request);

	if (done && !edit->membership)
		add_unseen_members(change, &request);
	VEC_FOREACH (port, &request.ports)
		done = done && edit_port(change, *port, moves, &changed);
	if (done && (moves || !edit->membership))
		warn_of_functions(change, &request, moves);
	VEC_FREE(&request.ports);
	if (!done)
		return change->misused
			       ? false
			       : REFUSE(change, "nothing was changed: %s", change->error.text);
	if (edit->membership && is_a_tenants(&edit->partition) && edit_finds_default_open(change))
		change_warn(change, "its members still reach all other hosts in the default "
				    "partition; `ibfm partitions isolate` ends that");
	edit_describe(change, changed,
		      arena_printf(&change->arena, "%zu ports %s", edit->guids.count, verb));
	/* Only a plan that has seen the records which hold the ports back can end them. */
	change->needs_plan |= edit->membership && (moves || edit->partition.exclusive);
	return true;
}

static void read_membership(struct change *change, unsigned usual)
{
	struct edit *edit = change->own;

	edit->membership = usual;
	for (unsigned membership = MEMBER_LIMITED; membership <= MEMBER_BOTH; membership++)
		if (!strcasecmp(json_get_text(change->arguments, "membership"),
				membership_name(membership)))
			edit->membership = membership;
}

static bool check_add(struct change *change)
{
	edit_begin(change)->index0 = json_get_flag(change->arguments, "index0");
	read_membership(change, MEMBER_FULL);
	return edit_members(change, json_get_text(change->arguments, "name"), false, "added");
}

static bool check_remove(struct change *change)
{
	edit_begin(change);
	return edit_members(change, json_get_text(change->arguments, "name"), false, "removed");
}

static bool check_move(struct change *change)
{
	change->misused = !*json_get_text(change->arguments, "to");
	if (change->misused)
		return REFUSE(change, "give the partition with --to");

	/* Every port is in the default partition. As a full member, it would reach all tenants. */
	const char *name = json_get_text(change->arguments, "to");
	const struct partition_policy *to = partition_find(&edit_begin(change)->known, name);
	((struct edit *)change->own)->index0 = json_get_flag(change->arguments, "index0");
	read_membership(change, to && to->pkey == PKEY_DEFAULT ? 0 : MEMBER_FULL);
	return edit_members(change, name, true, "moved in");
}

const struct change_type add_members_change = { sizeof(struct edit), .untried = true,
						.check = check_add, .confirm = edit_confirm,
						.end = edit_end };
const struct change_type remove_members_change = { sizeof(struct edit),	    .untried = true,
						   .revokes = true,	    .check = check_remove,
						   .confirm = edit_confirm, .end = edit_end };
const struct change_type move_members_change = { sizeof(struct edit),	  .untried = true,
						 .revokes = true,	  .check = check_move,
						 .confirm = edit_confirm, .end = edit_end };
