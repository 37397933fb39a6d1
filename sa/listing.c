#include "sa/listing.h"

#include "base/text.h"
#include "fabric/names.h"
#include "sa/groups.h"
#include "sa/joins.h"

#include <time.h>

#define RECENTLY (300 * SECONDS)

struct listed_group {
	struct group_settings settings;
	uint16_t mlid;
	bool permanent;
	size_t member_count; /* of all, be they listed or not */
	VEC(struct member) members;
};

struct group_listing {
	struct subnet *subnet;
	struct gid mgid; /* these three keep to something, unless zero or empty */
	uint16_t mlid;
	struct map ports; /* by GUID */
	VEC(struct listed_group) groups;
	VEC(struct refusal) refusals;
	uint32_t mlids_used, mlids;
};

static bool read_subject(struct group_listing *listing, const char *subject, struct error *error)
{
	const struct fabric *fabric = listing->subnet->fabric;
	SCRATCH index_vec nodes = { 0 };
	uint64_t number;

	if (!*subject || (gid_parse(subject, &listing->mgid) && gid_is_multicast(listing->mgid)))
		return true;
	if (text_to_u64(subject, &number) && number >= LID_MULTICAST_FIRST &&
	    number < LID_PERMISSIVE) {
		listing->mlid = number;
		return true;
	}
	fabric_match_nodes(fabric, subject, &nodes);
	VEC_FOREACH (node, &nodes)
		FOR_EACH_PORT (port, fabric, fabric_node(fabric, *node))
			map_put(&listing->ports, port->guid, true);
	return listing->ports.count ||
	       FAIL(error, "\"%s\" is no multicast GID, multicast LID or node of the fabric",
		    subject);
}

static bool wants_port(const struct group_listing *listing, uint64_t guid)
{
	return !listing->ports.count || map_has(&listing->ports, guid);
}

static bool wants_group(const struct group_listing *listing, struct gid mgid, uint16_t mlid)
{
	return (gid_is_zero(listing->mgid) || !gid_compare(listing->mgid, mgid)) &&
	       (!listing->mlid || listing->mlid == mlid);
}

static void copy_group(UNUSED struct sa *sa, struct group *group, void *context)
{
	struct group_listing *listing = context;
	struct listed_group listed = { group->settings, group->mlid, group->permanent,
				       group->members.count };

	if (!wants_group(listing, group->settings.mgid, group->mlid))
		return;
	VEC_FOREACH (member, &group->members)
		if (wants_port(listing, member->port_guid))
			VEC_PUSH(&listed.members, *member);
	if (listed.members.count || !listing->ports.count)
		VEC_PUSH(&listing->groups, listed);
}

static int latest_first(const void *a, const void *b)
{
	return COMPARE(((const struct refusal *)b)->last, ((const struct refusal *)a)->last);
}

struct group_listing *group_listing_create(struct sa *sa, const char *subject, struct error *error)
{
	struct group_listing *listing = NEW(struct group_listing);

	listing->subnet = subnet_retain(sa->subnet);
	listing->mlids_used = sa->counters.mlids_used;
	listing->mlids = sa->counters.mlids;
	if (!read_subject(listing, subject, error)) {
		group_listing_destroy(listing);
		return NULL;
	}
	groups_each(sa, copy_group, listing);
	VEC_FOREACH (refusal, &sa->refusals) {
		const struct group *group = group_find(sa, refusal->mgid);

		if (wants_port(listing, refusal->port_guid) &&
		    wants_group(listing, refusal->mgid, group ? group->mlid : 0))
			VEC_PUSH(&listing->refusals, *refusal);
	}
	VEC_SORT(&listing->refusals, latest_first);
	return listing;
}

void group_listing_destroy(struct group_listing *listing)
{
	VEC_FOREACH (group, &listing->groups)
		VEC_FREE(&group->members);
	VEC_FREE(&listing->groups);
	VEC_FREE(&listing->refusals);
	map_free(&listing->ports);
	subnet_release(listing->subnet);
	free(listing);
}

/* Name, port and LID are null for a port that has gone. */
static json_t *port_json(const struct subnet *subnet, uint64_t guid)
{
	const struct port *port = port_with_guid(subnet, guid);

	if (!port)
		return json_pack("{sn sn sn so}", "node", "port", "lid", "guid", json_guid(guid));
	return json_pack(
		"{so si si so}", "node",
		json_text(node_unique_description(subnet->fabric, port_node(subnet->fabric, port))
				  .text),
		"port", port->number, "lid", port->lid, "guid", json_guid(guid));
}

static json_t *member_json(const struct subnet *subnet, const struct member *member)
{
	static const char *const names[] = { "full", "non-member", "send-only", "send-only-full" };
	json_t *object = port_json(subnet, member->port_guid), *states = json_array();

	for (unsigned bit = 0; bit < ARRAY_LENGTH(names); bit++)
		if (member->state >> bit & 1)
			json_array_append_new(states, json_string(names[bit]));
	json_object_set_new(object, "join_states", states);
	if (member->guid != member->port_guid)
		json_object_set_new(object, "alias", json_guid(member->guid));
	if (member->owner != member->port_guid)
		json_object_set_new(object, "proxy", json_guid(member->owner));
	return object;
}

static const char *kind_of(struct gid mgid)
{
	if (mgid_is_broadcast(mgid))
		return "broadcast";
	if (mgid_is_solicited_node(mgid))
		return "solicited-node";
	if (mgid_is_ipoib(mgid))
		return mgid_signature(mgid) == SIGNATURE_IPV4 ? "ipv4" : "ipv6";
	return "other";
}

static int by_guid(const void *a, const void *b)
{
	return COMPARE(((const struct member *)a)->guid, ((const struct member *)b)->guid);
}

static json_t *group_json(const struct subnet *subnet, const struct listed_group *group)
{
	const struct group_settings *settings = &group->settings;
	json_t *members = json_array();

	VEC_SORT(&group->members, by_guid);
	VEC_FOREACH (member, &group->members)
		json_array_append_new(members, member_json(subnet, member));
	return json_pack("{ss so ss so so si sf si si sb sI so}", "mgid",
			 gid_text(settings->mgid).text, "mlid", json_sprintf("0x%04x", group->mlid),
			 "kind", kind_of(settings->mgid), "pkey",
			 json_sprintf("0x%04x", settings->pkey & ~PKEY_FULL_MEMBER), "qkey",
			 json_sprintf("0x%08x", settings->qkey), "mtu", mtu_bytes(settings->mtu),
			 "rate_gbps", rate_code_mbps(settings->rate) / 1000.0, "sl", settings->sl,
			 "traffic_class", settings->traffic_class, "permanent", group->permanent,
			 "member_count", (json_int_t)group->member_count, "members", members);
}

static json_t *refusal_json(const struct subnet *subnet, const struct refusal *refusal)
{
	json_t *object = port_json(subnet, refusal->port_guid);
	time_t seconds = refusal->last / SECONDS;
	char when[sizeof("2000-01-01T00:00:00Z")];
	struct tm parts;

	strftime(when, sizeof(when), "%FT%TZ", gmtime_r(&seconds, &parts));
	json_object_update_new(object,
			       json_pack("{ss so sI ss}", "mgid", gid_text(refusal->mgid).text,
					 "reason", json_text(refusal->reason), "count",
					 (json_int_t)refusal->count, "time", when));
	return object;
}

json_t *group_listing_json(const struct group_listing *listing)
{
	json_t *groups = json_array(), *refused = json_array();

	VEC_FOREACH (group, &listing->groups)
		json_array_append_new(groups, group_json(listing->subnet, group));
	VEC_FOREACH (refusal, &listing->refusals)
		json_array_append_new(refused, refusal_json(listing->subnet, refusal));
	return json_pack("{so so si si}", "groups", groups, "refused", refused, "mlids_used",
			 listing->mlids_used, "mlids", listing->mlids);
}

unsigned sa_recently_refused_joins(const struct sa *sa)
{
	unsigned count = 0;

	VEC_FOREACH (refusal, &sa->refusals)
		count += clock_wall(sa->host.clock) - refusal->last < RECENTLY;
	return count;
}

void sa_each_recent_refusal(const struct sa *sa,
			    void (*visit)(void *context, uint64_t port_guid, const char *kind,
					  const char *text),
			    void *context)
{
	struct error text;

	VEC_FOREACH (refusal, &sa->refusals) {
		if (clock_wall(sa->host.clock) - refusal->last >= RECENTLY)
			continue;
		error_set(&text, "it could not join %s: %s", gid_text(refusal->mgid).text,
			  refusal->reason);
		visit(context, refusal->port_guid, "join-refused", text.text);
	}
}
