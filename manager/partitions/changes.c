/* `partitions create`, `set`, `delete` and `isolate`. */
#include "conf/sections.h"
#include "manager/commands/behind.h"
#include "manager/partitions/edit.h"
#include "manager/partitions/member_request.h"

bool edit_read_settings(const json_t *arguments, struct partition_policy *partition,
			struct error *error)
{
	const json_t *ipoib = json_object_get(arguments, "ipoib");
	double mbps = 1e3 * json_get_number(arguments, "rate");

	if (json_object_get(arguments, "sl"))
		partition->sl = json_get_integer(arguments, "sl");
	if (json_object_get(arguments, "rate")) {
		if (!(mbps >= 0 && mbps < UINT32_MAX) ||
		    (mbps > 0 &&
		     rate_code_mbps(rate_code_at_most((uint32_t)mbps, RATE_CODE_HIGHEST)) != mbps))
			return FAIL(error, "give a rate that links have, such as 100 or 200, or 0 "
					   "for no limit");
		partition->rate_mbps = (uint32_t)mbps;
		partition->asked_mbps = 0;
	}
	if (ipoib)
		partition->ipoib.enabled = json_is_true(ipoib);
	if (!json_object_get(arguments, "mtu"))
		return true;
	partition->ipoib.enabled = true;
	partition->ipoib.fits = false;
	partition->ipoib.broadcast.mtu = mtu_from_bytes((double)json_get_integer(arguments, "mtu"));
	return partition->ipoib.broadcast.mtu ||
	       FAIL(error, "give an MTU of 256, 512, 1024, 2048 or 4096");
}

static bool read_new_partition(const json_t *arguments, struct partition_policy *partition,
			       struct error *error)
{
	json_int_t pkey = json_get_integer(arguments, "pkey");

	*partition = partition_policy_defaults();
	partition->name = json_get_text(arguments, "name");
	partition->pkey = pkey & PKEY_DEFAULT;
	partition->index0 = json_get_flag(arguments, "index0");
	partition->shared = json_get_flag(arguments, "shared");
	partition->exclusive = json_get_flag(arguments, "exclusive");
	partition->isolates = !partition->shared;
	if (partition->shared && partition->exclusive)
		return FAIL(error, "give --shared or --exclusive, not both");
	if (json_object_get(arguments, "pkey") && (pkey > UINT16_MAX || !partition->pkey))
		return FAIL(error, "give a P_Key from 0x1 to 0x7ffe");
	return edit_read_settings(arguments, partition, error) &&
	       conf_check_name(partition->name, error);
}

static bool same_settings(const struct partition_policy *a, const struct partition_policy *b)
{
	return (!b->pkey || a->pkey == b->pkey) && a->index0 == b->index0 &&
	       a->shared == b->shared && a->exclusive == b->exclusive && a->sl == b->sl &&
	       a->rate_mbps == b->rate_mbps && a->ipoib.enabled == b->ipoib.enabled &&
	       a->ipoib.broadcast.mtu == b->ipoib.broadcast.mtu;
}

void edit_drop_members(struct change *change, uint16_t pkey)
{
	SCRATCH member_vec members = { 0 };

	members_of_partition(((struct partitions *)change->state)->members, change->draft, pkey,
			     &change->arena, &members);
	VEC_FOREACH (member, &members)
		records_erase(change->draft, &members_section, member);
}

/* `holders` is by P_Key. */
static void note_holder(uint64_t *holders, uint64_t guid, struct pkey_table table)
{
	for (unsigned i = 0; i < table.count; i++)
		holders[table.keys[i] & PKEY_DEFAULT] = guid;
}

/* By P_Key: a port that has it or may come back with it, or 0. The caller frees the array. */
static uint64_t *find_holders(struct change *change)
{
	const struct sm *sm = change->manager->sm;
	const struct fabric *live = sm_fabric(sm);
	uint64_t *holders = NEW_ARRAY(uint64_t, PKEY_DEFAULT + 1);
	SCRATCH_ARENA(arena);

	FOR_EACH_RECORD (struct remembered_pkeys, port, change->draft, &tables_section, &arena) {
		uint32_t seen = fabric_find_end_port(live, port->guid);

		note_holder(holders, port->guid, port->table);
		if (seen != NO_INDEX)
			note_holder(holders, port->guid, port_pkeys(live, fabric_port(live, seen)));
	}
	FOR_EACH_ENDPOINT (port, live) {
		const struct port *guard = port_peer(live, port);

		if (!sm_node_present(sm, port->node))
			continue;
		note_holder(holders, port->guid, port_pkeys(live, port));
		if (guard && guard->enforce_partitions)
			note_holder(holders, port->guid, port_pkeys(live, guard));
	}
	return holders;
}

static bool choose_pkey(struct change *change, struct partition_policy *wanted)
{
	const struct edit *edit = change->own;
	const struct partition_policy *keyed = partition_by_pkey(&edit->known, wanted->pkey);
	SCRATCH uint64_t *holders = find_holders(change);

	if (keyed)
		return REFUSE(
			change,
			"P_Key 0x%04x belongs to partition \"%s\"; choose another, or give none",
			keyed->pkey, keyed->name);
	if (wanted->pkey && holders[wanted->pkey])
		return REFUSE(change,
			      "%s still holds P_Key 0x%04x from an earlier partition; choose "
			      "another, or give none; `ibfm hosts forget` gives up a port that has "
			      "left for good",
			      member_label(change, holders[wanted->pkey]).text, wanted->pkey);
	if (wanted->pkey)
		return !partitions_may_write(change->state, wanted->pkey) ||
		       REFUSE(change,
			      "P_Key 0x%04x is still being taken from an earlier partition; try "
			      "again, or give none",
			      wanted->pkey);
	VEC_FOREACH (partition, &edit->known)
		holders[partition->pkey] = UINT64_MAX;
	while (++wanted->pkey < PKEY_DEFAULT)
		if (!holders[wanted->pkey] && !partitions_may_write(change->state, wanted->pkey))
			return true;
	return REFUSE(change,
		      "no P_Key is free; `ibfm hosts forget` gives up ports that have left");
}

static bool check_create(struct change *change)
{
	struct edit *edit = edit_begin(change);
	struct partition_policy wanted;

	change->misused = !read_new_partition(change->arguments, &wanted, &change->error);
	if (change->misused)
		return false;

	const struct partition_policy *named = partition_by_name(&edit->known, wanted.name);
	if (!edit_is_allowed(change, named))
		return false;
	if (named && !same_settings(named, &wanted))
		return REFUSE(change,
			      "partition \"%s\" exists with P_Key 0x%04x and other settings; "
			      "repeat those, or delete it first",
			      named->name, named->pkey);
	if (!wanted.shared && edit_finds_default_open(change))
		return REFUSE(
			change,
			"hosts can reach each other in the default partition, so \"%s\" would "
			"isolate nobody; run `ibfm partitions isolate` first, or give --shared "
			"if it is not meant to isolate",
			wanted.name);
	if (!named && edit->known.count >= MAX_PARTITIONS)
		return REFUSE(change, "there are %d partitions, which is the limit",
			      MAX_PARTITIONS);
	if (!named && !choose_pkey(change, &wanted))
		return false;
	edit_take(change, named ? named : &wanted, true);
	if (!named) {
		edit_drop_members(change, wanted.pkey);
		record_partition(change->draft, &wanted);
	}
	edit_describe(change, !named, "created");
	return true;
}

static bool check_set(struct change *change)
{
	struct edit *edit = edit_begin(change);
	const char *name = json_get_text(change->arguments, "name");
	const struct partition_policy *found = partition_find(&edit->known, name);

	if (!found)
		return REFUSE_AS(change, "missing", "there is no partition \"%s\"", name);
	if (!edit_is_allowed(change, found))
		return false;
	if (found->origin != PARTITION_BY_COMMAND)
		return REFUSE(
			change,
			"partition \"%s\" was not made by command; change the file and reload",
			found->name);
	edit_take(change, found, true);
	change->misused = !edit_read_settings(change->arguments, &edit->partition, &change->error);
	if (!change->misused)
		edit_describe(change, record_partition(change->draft, &edit->partition),
			      "settings changed");
	return !change->misused;
}

void edit_delete(struct change *change)
{
	struct edit *edit = change->own;

	edit_drop_members(change, edit->partition.pkey);
	records_write(change->draft, &partitions_section,
		      &(struct stored_partition){ edit->partition.pkey });
	edit->exists = false;
}

static bool check_delete(struct change *change)
{
	struct edit *edit = edit_begin(change);
	const struct fabric *live = sm_fabric(change->manager->sm);
	const char *name = json_get_text(change->arguments, "name");
	const struct partition_policy
		*found = partition_find(&edit->known, name),
		*going = found ? found
			       : partition_find(&change->manager->plan->partitions->in_force, name);

	if (!edit_is_allowed(change, found))
		return false;
	if (found && (found->origin == PARTITION_FROM_FILE || found->origin == PARTITION_IMPLIED))
		return REFUSE(change,
			      "partition \"%s\" is the configuration's; change the file and reload",
			      found->name);
	edit_take(change, going ? going : &(struct partition_policy){ .name = name }, false);
	if (found)
		edit_delete(change);
	FOR_EACH_ENDPOINT (port, live)
		if (port_membership(live, port, edit->partition.pkey))
			edit_concern(edit, port->guid);
	edit_describe(change, found, "deleted");
	return true;
}

/* Earlier changes may have given the key to ports that the check did not see with it. */
enum change_verdict edit_confirm_deletion(struct change *change)
{
	struct edit *edit = change->own;
	const struct fabric *live = sm_fabric(change->manager->sm);
	SCRATCH_MAP(listed);

	VEC_FOREACH (guid, &edit->guids)
		map_put(&listed, *guid, 0);
	FOR_EACH_ENDPOINT (port, live)
		if (port_membership(live, port, edit->partition.pkey) &&
		    !map_has(&listed, port->guid))
			edit_concern(edit, port->guid);
	return edit_confirm(change);
}

static bool check_isolate(struct change *change)
{
	const struct edit *edit = edit_begin(change);
	struct stored_isolation wanted = { json_get_flag(change->arguments, "undo") };

	VEC_FOREACH (partition, &edit->known)
		if (wanted.open && edit->isolated && partition->origin == PARTITION_BY_COMMAND &&
		    !partition->shared)
			return REFUSE(change,
				      "partition \"%s\" is meant to isolate its members; delete it "
				      "first",
				      partition->name);
	change->needs_plan = (edit->isolated || !wanted.open) &&
			     records_write(change->draft, &isolation_section, &wanted);
	change_report(change, json_pack("{ss ss sb}", "name", "default", "pkey", "0x7fff",
					"changed", change->needs_plan));
	if (change->needs_plan)
		change_announce(change, (struct event){ LOG_LEVEL_INFO, "partition" },
				"the default partition is %s",
				wanted.open ? "no longer kept limited" : "now kept limited");
	return true;
}

static enum change_verdict confirm_isolate(struct change *change)
{
	if (manager_progress(change->manager)->applied < change->number)
		return PENDING(change, "the fabric is still being brought to the change");
	return confirm_fabric(change);
}

const struct change_type create_partition_change = { sizeof(struct edit), .untried = true,
						     .check = check_create,
						     .confirm = edit_confirm };
const struct change_type set_partition_change = { sizeof(struct edit), .untried = true,
						  .check = check_set, .confirm = edit_confirm };
const struct change_type delete_partition_change = { sizeof(struct edit),
						     .untried = true,
						     .revokes = true,
						     .check = check_delete,
						     .confirm = edit_confirm_deletion,
						     .end = edit_end };
const struct change_type isolate_change = { sizeof(struct edit), .untried = true, .revokes = true,
					    .check = check_isolate, .confirm = confirm_isolate };
