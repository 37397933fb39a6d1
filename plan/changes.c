#include "plan/changes.h"

const char *membership_name(unsigned membership)
{
	static const char *const names[] = { "none", "limited", "full", "both" };

	return names[membership];
}

unsigned port_membership_type(const struct fabric *fabric, const struct port *port, uint16_t pkey)
{
	struct pkey_table table = port_pkeys(fabric, port);
	unsigned membership = 0;

	for (unsigned i = 0; i < table.count; i++)
		if (same_partition(table.keys[i], pkey))
			membership |=
				table.keys[i] & PKEY_FULL_MEMBER ? MEMBER_FULL : MEMBER_LIMITED;
	return membership;
}

json_t *port_as_json(const struct fabric *fabric, const struct port *port)
{
	const struct node *node = port_node(fabric, port);
	json_t *object = json_pack("{so so so si}", "name", json_text(node_name(fabric, node).text),
				   "description", json_text(node_description(fabric, node)), "guid",
				   json_guid(port->guid), "port", port->number);

	if (!port->vport)
		return object;
	/* It has partitions that its host lacks, so it must never pass for that host. */
	for (const char *const *key = (const char *const[]){ "name", "description", NULL }; *key;
	     key++)
		json_object_set_new(
			object, *key,
			json_sprintf("%s vport %u", json_get_text(object, *key), port->vport));
	json_object_set_new(object, "vport", json_integer(port->vport));
	return object;
}

struct comparison {
	const struct fabric *installed, *wanted;
	const partition_list *named, *in_force;
	json_t *result;
};

/* Counts a change, and returns its entry to be completed, or NULL if the list is full. */
static json_t *note(struct comparison *comparison, const char *kind, const struct port *port)
{
	json_t *count = json_object_get(json_object_get(comparison->result, "counts"), kind);

	json_integer_set(count, json_integer_value(count) + 1);
	if (json_integer_value(count) > MAX_CHANGES_LISTED)
		return NULL;

	json_t *entry = port_as_json(comparison->wanted, port);
	json_array_append_new(json_object_get(comparison->result, kind), entry);
	return entry;
}

static json_t *note_for_partition(struct comparison *comparison, const char *kind,
				  const struct port *port, uint16_t pkey)
{
	json_t *entry = note(comparison, kind, port);

	if (!entry)
		return NULL;

	const struct partition_policy *partition = partition_by_pkey(comparison->in_force, pkey);
	if (!partition && comparison->named)
		partition = partition_by_pkey(comparison->named, pkey);
	json_object_set_new(entry, "pkey", json_sprintf("0x%04x", pkey));
	json_object_set_new(entry, "partition",
			    partition ? json_string(partition->name)
				      : json_sprintf("pkey-0x%04x", pkey));
	return entry;
}

static unsigned first_index(struct pkey_table table, uint16_t pkey)
{
	unsigned index = 0;

	while (index < table.count && (table.keys[index] & PKEY_DEFAULT) != pkey)
		index++;
	return index;
}

static void compare_partition(struct comparison *comparison, const struct port *before,
			      const struct port *after, uint16_t pkey)
{
	unsigned was = port_membership_type(comparison->installed, before, pkey),
		 is = port_membership_type(comparison->wanted, after, pkey);
	unsigned from = first_index(port_pkeys(comparison->installed, before), pkey),
		 to = first_index(port_pkeys(comparison->wanted, after), pkey);
	json_t *entry;

	if (was != is && (entry = note_for_partition(comparison, "memberships", after, pkey)))
		json_object_update_new(entry, json_pack("{ss ss}", "before", membership_name(was),
							"after", membership_name(is)));
	if (was && is && from != to &&
	    (entry = note_for_partition(comparison, "index_moves", after, pkey)))
		json_object_update_new(entry, json_pack("{si si}", "before", from, "after", to));
}

static void compare_end_port(struct comparison *comparison, const struct port *before,
			     const struct port *after)
{
	struct pkey_table was = port_pkeys(comparison->installed, before),
			  is = port_pkeys(comparison->wanted, after);
	json_t *entry;

	for (unsigned i = 0; i < is.count; i++) {
		uint16_t pkey = is.keys[i] & PKEY_DEFAULT;

		if (pkey && first_index(is, pkey) == i)
			compare_partition(comparison, before, after, pkey);
	}
	for (unsigned i = 0; i < was.count; i++) {
		uint16_t pkey = was.keys[i] & PKEY_DEFAULT;

		if (pkey && first_index(was, pkey) == i && first_index(is, pkey) == is.count)
			compare_partition(comparison, before, after, pkey);
	}
	if (before->lid && before->lid != after->lid &&
	    (entry = note(comparison, "lid_changes", after)))
		json_object_update_new(
			entry, json_pack("{si si}", "before", before->lid, "after", after->lid));
}

static void compare_link(struct comparison *comparison, const struct port *before,
			 const struct port *after)
{
	bool mtu = before->mtu && before->mtu != after->mtu,
	     vls = before->vls && before->vls != after->vls;
	json_t *entry;

	if (before->state != PORT_ACTIVE || !(mtu || vls) ||
	    !(entry = note(comparison, "link_restarts", after)))
		return;
	json_object_set_new(entry, "reason",
			    mtu ? json_sprintf("MTU from %u to %u", mtu_bytes(before->mtu),
					       mtu_bytes(after->mtu))
				: json_sprintf("VLs from %u to %u", vl_count(before->vls),
					       vl_count(after->vls)));
}

json_t *plan_changes(const struct fabric *installed, const partition_list *named,
		     const struct plan *plan)
{
	static const char *const kinds[] = { "memberships", "index_moves", "lid_changes",
					     "link_restarts" };
	struct comparison comparison = {
		installed,
		plan->subnet->fabric,
		named,
		&plan->partitions->in_force,
		json_pack("{ss sI s{}}", "engine", plan->reroute.routing.engine, "routes_moved",
			  (json_int_t)plan->reroute.order.entries_moved, "counts"),
	};

	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
		json_object_set_new(comparison.result, kinds[i], json_array());
		json_object_set_new(json_object_get(comparison.result, "counts"), kinds[i],
				    json_integer(0));
	}
	for (uint32_t index = 0; index < installed->ports.count; index++) {
		const struct port *before = fabric_port(installed, index),
				  *after = fabric_port(comparison.wanted, index);

		if (port_is_endpoint(installed, before))
			compare_end_port(&comparison, before, after);
		if (before->peer != NO_INDEX && before->peer > index)
			compare_link(&comparison, before, after);
	}
	return comparison.result;
}
