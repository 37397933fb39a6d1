#include "sa/joins.h"

#include "fabric/names.h"
#include "mad/wire/ib.h"
#include "sa/groups.h"
#include "sa/recent.h"

#include <stdio.h>

#define JOIN_COMPONENTS \
	(IB_MCR_COMPMASK_MGID | IB_MCR_COMPMASK_PORT_GID | IB_MCR_COMPMASK_JOIN_STATE)
#define CREATE_COMPONENTS                                                                          \
	(IB_MCR_COMPMASK_QKEY | IB_MCR_COMPMASK_PKEY | IB_MCR_COMPMASK_SL | IB_MCR_COMPMASK_FLOW | \
	 IB_MCR_COMPMASK_TCLASS)
#define MTU_COMPONENTS (IB_MCR_COMPMASK_MTU_SEL | IB_MCR_COMPMASK_MTU)
#define RATE_COMPONENTS (IB_MCR_COMPMASK_RATE_SEL | IB_MCR_COMPMASK_RATE)
#define LIFETIME_COMPONENTS (IB_MCR_COMPMASK_LIFE_SEL | IB_MCR_COMPMASK_LIFE)

enum { MGID_TRANSIENT = 1, SCOPE_SHIFT = 4, MAX_REFUSALS = 256 };

/* A request to join or leave. */
struct join_request {
	struct query *query;
	const ib_member_rec_t *asked;
	struct gid mgid;
	const struct port *port; /* that is to join or leave */
	uint64_t guid;		 /* by which it is named */
	uint8_t state;
};

static struct refusal *find_refusal(const struct join_request *request)
{
	VEC_FOREACH (refusal, &request->query->sa->refusals)
		if (refusal->port_guid == request->port->guid &&
		    !gid_compare(refusal->mgid, request->mgid))
			return refusal;
	return NULL;
}

/* Takes the place of the oldest, if there is no room. */
static struct refusal *add_refusal(struct sa *sa, uint64_t port_guid, struct gid mgid)
{
	if (sa->refusals.count < MAX_REFUSALS)
		VEC_PUSH(&sa->refusals, (struct refusal){ 0 });

	struct refusal *oldest = sa->refusals.items;
	VEC_FOREACH (refusal, &sa->refusals)
		if (refusal->last < oldest->last)
			oldest = refusal;
	*oldest = (struct refusal){ port_guid, mgid };
	return oldest;
}

PRINTF_LIKE(3, 4)
static bool refuse_join(const struct join_request *request, uint16_t status, const char *format,
			...)
{
	struct query *query = request->query;
	struct refusal *refusal = find_refusal(request);

	if (!refusal)
		refusal = add_refusal(query->sa, request->port->guid, request->mgid);
	refusal->last = clock_wall(query->sa->host.clock);
	refusal->count++;
	FORMAT_ARGUMENTS(refusal->reason, format);
	return query_refuse(query, status, "cannot join %s: %s", gid_text(request->mgid).text,
			    refusal->reason);
}

static double gbps(uint32_t mbps)
{
	return mbps / 1000.0;
}

static bool read_request(struct query *query, struct join_request *request)
{
	const ib_member_rec_t *asked = query_record(query);
	struct gid port_gid = gid_read(&asked->port_gid);

	*request = (struct join_request){
		.query = query,
		.asked = asked,
		.mgid = gid_read(&asked->mgid),
		.port = port_with_gid(query->sa, query->subnet, port_gid),
		.guid = port_gid.guid,
		.state = asked->scope_state & JOIN_ANY,
	};
	if (!query_has(query, JOIN_COMPONENTS))
		return query_refuse(query, SA_TOO_FEW_COMPONENTS,
				    "joining and leaving need MGID, PortGID and JoinState");
	if (!request->port || !query_sees(query, request->port))
		return query_refuse(
			query, gid_is_local(query->subnet, port_gid) ? SA_INVALID : SA_INVALID_GID,
			"PortGID %s is no port that it can reach", gid_text(port_gid).text);
	if (!request->state)
		return query_refuse(query, SA_INVALID, "its JoinState for %s is 0",
				    gid_text(request->mgid).text);
	return true;
}

/* A membership belongs to its port, and to the proxy that made it. `member` may be NULL. */
static bool may_change(const struct join_request *request, const struct member *member)
{
	const struct query *query = request->query;

	return query->trusted || request->port == query->requester ||
	       (member && member->owner == query->requester->guid);
}

/* Nobody can draw the traffic of a group in use to another port. Only a new group whose MGID the
 * SA makes up may start with another port as its member, as osmtest requires. */
static bool check_authority(const struct join_request *request, const struct group *group)
{
	if (gid_is_zero(request->mgid) ||
	    may_change(request, group ? member_find(group, request->guid) : NULL))
		return true;
	return query_refuse(request->query, SA_DENIED, "joining %s for %s needs the SA key",
			    gid_text(request->mgid).text,
			    port_label(request->query->fabric, request->port).text);
}

static bool check_partition(const struct join_request *request, uint16_t pkey)
{
	const struct query *query = request->query;
	struct pkey_table table = effective_pkeys(query->fabric, request->port);
	char others[96] = "";
	size_t used = 0;

	if (pkey_entry(table, pkey) && query_sees_partition(query, pkey))
		return true;
	for (unsigned i = 0; i < table.count && used < sizeof(others); i++)
		if (!same_partition(table.keys[i], 0))
			used += snprintf(others + used, sizeof(others) - used, "%s0x%04x",
					 used ? ", " : "", table.keys[i] & ~PKEY_FULL_MEMBER);
	return refuse_join(request, SA_INVALID,
			   "the group is in partition 0x%04x, the port in %s%s",
			   pkey & ~PKEY_FULL_MEMBER, used ? others : "none",
			   pkey_entry(table, pkey) ? ", but its proxy is not" : "");
}

static bool check_capacity(const struct join_request *request,
			   const struct group_settings *settings)
{
	struct capacity capacity = port_capacity(request->query->fabric, request->port);

	if (capacity.mtu < settings->mtu)
		return refuse_join(request, SA_INVALID, "the port's MTU is %u, the group's %u",
				   mtu_bytes(capacity.mtu), mtu_bytes(settings->mtu));
	if (capacity.mbps < rate_code_mbps(settings->rate))
		return refuse_join(request, SA_INVALID,
				   "the port runs at %g Gb/s, the group at %g Gb/s",
				   gbps(capacity.mbps), gbps(rate_code_mbps(settings->rate)));
	return true;
}

static bool check_limits(const struct join_request *request)
{
	const struct sa *sa = request->query->sa;
	const struct registrant *owner = registrant_find(sa, request->query->requester->guid);

	if ((owner ? owner->memberships : 0) >= sa->policy->sa.max_groups)
		return refuse_join(request, SA_NO_RESOURCES,
				   "the port has reached sa.max-groups, which is %u",
				   sa->policy->sa.max_groups);
	if (sa->counters.memberships >= MAX_MEMBERSHIPS)
		return refuse_join(request, SA_NO_RESOURCES,
				   "the subnet has reached its limit of %d memberships",
				   MAX_MEMBERSHIPS);
	return true;
}

/* Whether the policy gives the SL in place of the host. IPoIB asks for that of its broadcast
 * group, which has the partition's unless it was given one of its own. */
static bool policy_gives_sl(const struct qos_choice *choice, struct gid mgid)
{
	return choice->rule || (choice->by_partition && !mgid_is_ipoib(mgid));
}

static bool check_agreement(const struct join_request *request, const struct group *group)
{
	const struct query *query = request->query;
	struct qos_choice choice = group_classify(query->sa, &group->settings);
	uint64_t ignored = JOIN_COMPONENTS | IB_MCR_COMPMASK_PROXY | IB_MCR_COMPMASK_MLID |
			   (policy_gives_sl(&choice, request->mgid) ? IB_MCR_COMPMASK_SL : 0);
	struct pattern pattern = query->pattern;
	uint8_t record[MEMBER_RECORD_BYTES];

	pattern.mask &= ~be64toh(ignored);
	group_write_record(group, NULL, 0, record);

	const struct field *field = layout_mismatch(&member_layout, &pattern, record);
	if (!field)
		return true;
	return refuse_join(
		request, SA_INVALID,
		"it asks for another %s than the group has (MTU %u, %g Gb/s, SL %u, Q_Key "
		"0x%x, P_Key 0x%04x)",
		field->name, mtu_bytes(group->settings.mtu),
		gbps(rate_code_mbps(group->settings.rate)), group->settings.sl,
		group->settings.qkey, group->settings.pkey);
}

/* An IPoIB MGID names its partition. A stranger who took one would keep that partition's hosts out
 * of their group. */
static bool is_foreign_mgid(const struct query *query, struct gid mgid)
{
	const struct group *broadcast =
		group_find(query->sa, mgid_broadcast(mgid_scope(mgid), mgid_pkey(mgid)));

	return mgid_is_ipoib(mgid) && broadcast &&
	       !query_sees_partition(query, broadcast->settings.pkey);
}

static bool check_new_mgid(const struct join_request *request)
{
	struct gid mgid = request->mgid;

	if (gid_is_zero(mgid))
		return true;
	if (!gid_is_multicast(mgid) || mgid_flags(mgid) & ~MGID_TRANSIENT)
		return refuse_join(request, SA_INVALID, "that is not a valid multicast GID");
	if (mgid_signature(mgid) == SIGNATURE_SA && mgid_scope(mgid) == SCOPE_LINK_LOCAL)
		return refuse_join(request, SA_INVALID, "only the SA makes up such a GID");
	if (is_foreign_mgid(request->query, mgid))
		return refuse_join(request, SA_INVALID,
				   "that GID belongs to partition 0x%04x, which the port is not in",
				   mgid_pkey(mgid) & ~PKEY_FULL_MEMBER);
	return true;
}

/* What every host could join, unless the request rules that out; then what this port can do. */
static bool choose_code(enum quantity quantity, uint8_t asked, uint8_t for_all, uint8_t for_port,
			uint8_t *code)
{
	*code = for_all;
	if (!selector_is_valid(quantity, asked))
		return false;
	if (selector_settle(quantity, asked, code))
		return true;
	*code = for_port;
	return selector_settle(quantity, asked, code);
}

static bool choose_settings(const struct join_request *request, struct group_settings *settings)
{
	const struct query *query = request->query;
	const ib_member_rec_t *asked = request->asked;
	const struct sa_policy *policy = &query->sa->policy->sa;
	struct qos_choice choice = group_classify(query->sa, settings);
	struct capacity own =
		capacity_of_choice(port_capacity(query->fabric, request->port), &choice);
	uint8_t lifetime = lifetime_of_class(choice.class, query->subnet);

	if (choice.refused)
		return refuse_join(request, SA_INVALID, "class %s keeps out of partition 0x%04x",
				   choice.class->name, settings->pkey & ~PKEY_FULL_MEMBER);
	if (policy_gives_sl(&choice, request->mgid))
		settings->sl = choice.sl;
	if (!query_has(query, IB_MCR_COMPMASK_HOP))
		settings->hop_limit = 0;
	if (!choose_code(QUANTITY_MTU, mask_selection(query->mask, MTU_COMPONENTS, asked->mtu),
			 MIN(query->sa->lowest.mtu, own.mtu), own.mtu, &settings->mtu))
		return refuse_join(request, SA_INVALID,
				   "the port's MTU is %u, and the request is for MTU byte 0x%02x",
				   mtu_bytes(own.mtu), asked->mtu);
	if (!choose_code(QUANTITY_RATE, mask_selection(query->mask, RATE_COMPONENTS, asked->rate),
			 rate_to_give(policy, MIN(query->sa->lowest.mbps, own.mbps)),
			 rate_to_give(policy, own.mbps), &settings->rate))
		return refuse_join(
			request, SA_INVALID,
			"the port runs at %g Gb/s, and the request is for rate byte 0x%02x",
			gbps(own.mbps), asked->rate);
	if (!choose_code(QUANTITY_LIFETIME,
			 mask_selection(query->mask, LIFETIME_COMPONENTS, asked->pkt_life),
			 lifetime, selector_code(SELECT_ANY), &settings->lifetime))
		return refuse_join(request, SA_INVALID, "no packet lifetime is as it asks");
	return true;
}

/* Older kernels join as full members merely to send, and then leave out what creates a group. */
static bool only_sends(const struct join_request *request)
{
	return !(request->state & JOIN_FULL) ||
	       (mgid_is_ipoib(request->mgid) && !mgid_is_broadcast(request->mgid));
}

static bool may_create(const struct join_request *request)
{
	struct query *query = request->query;

	/* Senders try groups that nobody listens to all the time. */
	if (!(request->state & JOIN_SUSTAINS))
		return query_fail(query, SA_INVALID);
	if (!query_has(query, CREATE_COMPONENTS) && only_sends(request))
		return query_fail(query, SA_TOO_FEW_COMPONENTS);
	if (!query_has(query, CREATE_COMPONENTS))
		return refuse_join(request, SA_TOO_FEW_COMPONENTS, "%s",
				   mgid_is_broadcast(request->mgid)
					   ? "its partition has no IPoIB broadcast group"
					   : "no such group exists, and creating one needs Q_Key, "
					     "P_Key, SL, FlowLabel and TClass");
	if (query->sa->counters.groups >= MAX_GROUPS)
		return refuse_join(request, SA_NO_RESOURCES,
				   "the subnet has reached its limit of %d groups", MAX_GROUPS);
	return check_new_mgid(request) && check_partition(request, be16toh(request->asked->pkey)) &&
	       check_limits(request);
}

static struct group *create(const struct join_request *request)
{
	struct sa *sa = request->query->sa;
	struct group_settings settings = group_read_settings(request->asked);

	if (!may_create(request) || !choose_settings(request, &settings))
		return NULL;
	if (gid_is_zero(settings.mgid))
		settings.mgid =
			groups_choose_mgid(sa, query_has(request->query, IB_MCR_COMPMASK_SCOPE)
						       ? request->asked->scope_state >> SCOPE_SHIFT
						       : SCOPE_LINK_LOCAL);

	uint16_t mlid = groups_choose_mlid(sa, &settings);
	if (!mlid) {
		refuse_join(request, SA_NO_RESOURCES,
			    "all %u multicast LIDs that the smallest switch holds are in use",
			    sa->counters.mlids);
		return NULL;
	}
	return group_create(sa, &settings, mlid);
}

static bool admit(const struct join_request *request, const struct group *group)
{
	const struct member *member = member_find(group, request->guid);

	return check_partition(request, group->settings.pkey) && check_agreement(request, group) &&
	       check_capacity(request, &group->settings) && (member || check_limits(request));
}

void member_join(struct query *query)
{
	struct join_request request;
	uint8_t record[MEMBER_RECORD_BYTES];

	if (!read_request(query, &request))
		return;

	/* If the SA is to make up the MGID, a repeated request means the one that it made up. */
	bool nameless = gid_is_zero(request.mgid);
	const void *earlier = nameless ? recent_find(query) : NULL;
	struct group *group = group_find(query->sa, earlier ? gid_read(earlier) : request.mgid);

	if (!check_authority(&request, group))
		return;
	if (group ? !admit(&request, group) : !(group = create(&request)))
		return;

	const struct member *before = member_find(group, request.guid);
	const struct refusal *refusal = find_refusal(&request);
	bool own = request.port == query->requester;
	struct member member = {
		.guid = request.guid,
		.port_guid = request.port->guid,
		.owner = before && !own ? before->owner : query->requester->guid,
		.state = request.state | (before ? before->state : 0),
	};

	group_put_member(query->sa, group, member);
	if (refusal) /* the port has got in after all */
		VEC_REMOVE(&query->sa->refusals, refusal - query->sa->refusals.items);
	group_write_record(group, &member, gid_read(&request.asked->port_gid).prefix, record);
	if (nameless)
		recent_reply(query, record);
	else
		query_add(query, record);
}

void member_leave(struct query *query)
{
	struct join_request request;
	uint8_t record[MEMBER_RECORD_BYTES];

	if (!read_request(query, &request))
		return;

	struct group *group = group_find(query->sa, request.mgid);
	const struct member *before = group ? member_find(group, request.guid) : NULL;

	/* Hosts leave groups that have died under them, or that an earlier manager knew. */
	if (!before || request.state & ~before->state) {
		if (!recent_repeat(query))
			query_fail(query, SA_INVALID);
		return;
	}
	if (!may_change(&request, before)) {
		query_refuse(query, SA_DENIED, "another port's membership of %s is not its to end",
			     gid_text(request.mgid).text);
		return;
	}

	struct member member = *before;
	member.state &= ~request.state;
	group_put_member(query->sa, group, member);
	group_write_record(group, &member, gid_read(&request.asked->port_gid).prefix, record);
	recent_reply(query, record);
	group_reap(query->sa, group);
}
