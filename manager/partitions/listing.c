/* Who is in which partition, and who can reach whom, by the tables that were last published. */
#include "manager/commands/report_job.h"
#include "manager/partitions/partitions.h"
#include "manager/partitions/records.h"
#include "plan/changes.h"

struct listing {
	struct arena arena;
	VEC(struct partition_policy) partitions;
	struct partition_state stored;
};

static void list_partition(struct listing *listing, struct partition_policy partition)
{
	partition.name = arena_strdup(&listing->arena, partition.name);
	VEC_PUSH(&listing->partitions, partition);
}

static json_t *partition_as_json(const struct partition_policy *partition)
{
	static const char *const origins[] = { "configuration", "default", "command", "fabric" };

	return json_pack(
		"{ss so ss sb so sb sb sb so? so? s[] s[]}", "name", partition->name, "pkey",
		json_sprintf("0x%04x", partition->pkey), "origin", origins[partition->origin],
		"ipoib", partition->ipoib.enabled, "mtu",
		partition->ipoib.enabled ? json_integer(mtu_bytes(partition->ipoib.broadcast.mtu))
					 : json_null(),
		"index0", partition->index0, "shared", partition->shared, "exclusive",
		partition->exclusive, "sl",
		partition->sl == SL_UNSET ? NULL : json_integer(partition->sl), "rate_gbps",
		partition->rate_mbps ? json_real(partition->rate_mbps / 1e3) : NULL, "members",
		"absent");
}

static void list_port(json_t *const *by_pkey, const struct fabric *fabric, const struct port *port)
{
	struct pkey_table table = port_pkeys(fabric, port);

	for (unsigned i = 0; i < table.count; i++) {
		json_t *partition = by_pkey[table.keys[i] & PKEY_DEFAULT];
		unsigned standing =
			partition ? port_membership_type(fabric, port, table.keys[i]) : 0;

		if (!standing || (standing == MEMBER_BOTH && !(table.keys[i] & PKEY_FULL_MEMBER)))
			continue;

		json_t *member = port_as_json(fabric, port);
		json_object_update_new(member, json_pack("{ss si}", "membership",
							 membership_name(standing), "index", i));
		json_array_append_new(json_object_get(partition, "members"), member);
	}
}

/* The index that most members have the key at, and those that have it elsewhere. */
static void compare_indices(json_t *partition)
{
	json_t *members = json_object_get(partition, "members"), *exceptions = json_array();
	json_int_t usual = 0;
	uint32_t most = 0;
	SCRATCH_MAP(counts);

	FOR_EACH_JSON (member, members) {
		uint32_t count = map_count(&counts, json_get_integer(member, "index")) + 1;

		if (count > most) {
			most = count;
			usual = json_get_integer(member, "index");
		}
	}
	FOR_EACH_JSON (member, members)
		if (json_get_integer(member, "index") != usual)
			json_array_append(exceptions, member);
	json_object_update_new(partition, json_pack("{so so}", "index",
						    most ? json_integer(usual) : json_null(),
						    "index_exceptions", exceptions));
}

/* Members that were added by command, and get the key when they come. */
static void list_absent(json_t *absent, const struct fabric *fabric,
			struct partition_policy *commanded)
{
	for (unsigned membership = MEMBER_LIMITED; membership <= MEMBER_BOTH; membership++)
		VEC_FOREACH (member, partition_members(commanded, membership))
			if (fabric_find_end_port(fabric, member->guid) == NO_INDEX &&
			    fabric_find_node(fabric, member->guid) == NO_INDEX)
				json_array_append_new(
					absent,
					json_pack("{so ss}", "guid", json_guid(member->guid),
						  "membership", membership_name(membership)));
}

/* A manager that is not the master has no plan to list the partitions for it. */
static void list_unnamed(struct listing *listing, const struct fabric *fabric)
{
	SCRATCH bool *listed = NEW_ARRAY(bool, PKEY_DEFAULT + 1);

	listed[0] = true;
	VEC_FOREACH (partition, &listing->partitions)
		listed[partition->pkey] = true;
	VEC_FOREACH (port, &fabric->ports) {
		struct pkey_table table = port_pkeys(fabric, port);

		for (unsigned i = 0; port_is_endpoint(fabric, port) && i < table.count; i++) {
			uint16_t pkey = table.keys[i] & PKEY_DEFAULT;

			if (!listed[pkey])
				list_partition(listing, adopted_partition(pkey, &listing->arena));
			listed[pkey] = true;
		}
	}
}

static json_t *list_partitions(struct listing *listing, const struct fabric *fabric,
			       const char *name)
{
	static struct host_selector all = { SELECT_ALL };

	list_unnamed(listing, fabric);

	const struct partition_policy *only = partition_find(
		&(partition_list){ listing->partitions.items, listing->partitions.count }, name);
	if (*name && !only)
		return json_pack("{so}", "error",
				 json_text(arena_printf(&listing->arena,
							"there is no partition \"%s\"", name)));

	json_t **by_pkey = NEW_ARRAY(json_t *, PKEY_DEFAULT + 1), *partitions = json_array();
	struct host_index *index = host_index_create(fabric);
	SCRATCH index_vec ports = { 0 };
	VEC_FOREACH (partition, &listing->partitions)
		if (!only || partition == only)
			json_array_append_new(partitions, by_pkey[partition->pkey] =
								  partition_as_json(partition));
	host_set_resolve(&(struct host_set){ &all, 1 }, index, &ports);
	VEC_FOREACH (port, &ports)
		list_port(by_pkey, fabric, fabric_port(fabric, *port));
	VEC_FOREACH (commanded, &listing->stored.commanded)
		if (by_pkey[commanded->pkey])
			list_absent(json_object_get(by_pkey[commanded->pkey], "absent"), fabric,
				    commanded);
	FOR_EACH_JSON (partition, partitions)
		compare_indices(partition);
	host_index_destroy(index);
	free(by_pkey);
	return json_pack("{so}", "partitions", partitions);
}

static json_t *make_listing(struct report *report)
{
	struct listing *listing = report->detail;
	json_t *result = list_partitions(listing, report->subnet->fabric,
					 json_get_text(report->call->arguments, "name"));

	VEC_FREE(&listing->partitions);
	arena_free(&listing->arena);
	free(listing);
	return result;
}

static const partition_list *named_partitions(struct partitions *partitions)
{
	const struct plan *plan = partitions->manager->plan;

	return plan ? &plan->partitions->in_force : &rules_policy(&partitions->rules)->partitions;
}

void serve_partitions(void *state, struct command_call *call)
{
	struct partitions *partitions = state;
	struct listing *listing = NEW(struct listing);

	VEC_FOREACH (partition, named_partitions(partitions))
		list_partition(listing, *partition);
	partition_state_load_commands(&listing->stored, partitions->manager->records,
				      &rules_policy(&partitions->rules)->partitions,
				      &listing->arena);
	report_later(partitions->manager, (struct report){ call, make_listing, listing });
}

/* The partitions that both are in, with whether they can talk there. */
static json_t *shared_partitions(const struct fabric *fabric, const struct port *a,
				 const struct port *b, const partition_list *named)
{
	struct pkey_table table = port_pkeys(fabric, a);
	json_t *shared = json_array();
	SCRATCH_ARENA(arena);

	for (unsigned i = 0; i < table.count; i++) {
		uint16_t pkey = table.keys[i] & PKEY_DEFAULT;
		const struct partition_policy *partition = partition_by_pkey(named, pkey);

		if (port_membership(fabric, b, pkey) &&
		    port_membership(fabric, a, pkey) == table.keys[i])
			json_array_append_new(
				shared,
				json_pack("{ss so ss ss sb}", "name",
					  partition ? partition->name
						    : adopted_partition(pkey, &arena).name,
					  "pkey", json_sprintf("0x%04x", pkey), "source",
					  membership_name(port_membership_type(fabric, a, pkey)),
					  "destination",
					  membership_name(port_membership_type(fabric, b, pkey)),
					  "can_talk", ports_can_talk_in(fabric, a, b, pkey)));
	}
	return shared;
}

void serve_reach(void *state, struct command_call *call)
{
	struct partitions *partitions = state;
	uint32_t source, destination;
	struct error error;

	const struct fabric *fabric = partitions->manager->published->fabric;
	if (!fabric_resolve_end_port(fabric, json_get_text(call->arguments, "source"), &source,
				     &error) ||
	    !fabric_resolve_end_port(fabric, json_get_text(call->arguments, "destination"),
				     &destination, &error)) {
		command_fail(call, COMMAND_MISUSED, "%s", error.text);
		return;
	}

	const struct port *a = fabric_port(fabric, source), *b = fabric_port(fabric, destination);
	bool reachable = ports_shared_partition(fabric, a, b);
	json_t *result =
		json_pack("{so so sb so}", "source", port_as_json(fabric, a), "destination",
			  port_as_json(fabric, b), "reachable", reachable, "shared",
			  shared_partitions(fabric, a, b, named_partitions(partitions)));
	if (!reachable)
		json_object_set_new(
			result, "error",
			json_string(
				"they share no partition in which one of them is a full member"));
	call->answer(call, reachable ? COMMAND_OK : COMMAND_REFUSED, result);
}
