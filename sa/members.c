/* MCMemberRecords, as searches find them. */
#include "mad/wire/ib.h"
#include "sa/groups.h"
#include "sa/joins.h"

/* The items are MLIDs. */
static void begin_listing(struct query *query)
{
	const struct group *group = group_find(query->sa, gid_read(query_record(query)));

	if (!query_has(query, IB_MCR_COMPMASK_MGID)) {
		query->next = LID_MULTICAST_FIRST;
		query->end = sa_mlid_end(query->sa);
	} else if (group) {
		query->next = group->mlid;
		query->end = group->mlid + 1;
	}
}

static void offer(struct query *query, const struct group *group, const struct member *member)
{
	uint8_t record[MEMBER_RECORD_BYTES];

	group_write_record(group, member, query->subnet->settings.prefix, record);
	query_offer(query, record);
}

/* Only the trusted get a record for each member. Others may ask about a port that they can see. */
static void list_group(struct query *query, const struct group *group)
{
	const ib_member_rec_t *asked = query_record(query);

	if (query_has(query, IB_MCR_COMPMASK_PORT_GID)) {
		const struct member *member = member_find(group, gid_read(&asked->port_gid).guid);
		const struct port *port =
			member ? port_with_guid(query->subnet, member->port_guid) : NULL;

		if (port && query_sees(query, port))
			offer(query, group, member);
	} else if (query->trusted && group->members.count) {
		VEC_FOREACH (member, &group->members)
			offer(query, group, member);
	} else {
		offer(query, group, NULL);
	}
}

static void visit_mlid(struct query *query, uint64_t mlid)
{
	VEC_FOREACH (group, groups_with_mlid(query->sa, mlid))
		if (query_sees_partition(query, (*group)->settings.pkey))
			list_group(query, *group);
}

static void hide_member(uint8_t *record)
{
	memset(record + offsetof(ib_member_rec_t, port_gid), 0, GID_BYTES);
	record[offsetof(ib_member_rec_t, scope_state)] &= ~JOIN_ANY;
	record[MEMBER_PROXY_BYTE] = 0;
}

const struct record_type member_type = {
	UMAD_SA_ATTR_MCMEMBER_REC, &member_layout,     .begin = begin_listing, .visit = visit_mlid,
	.censor = hide_member,	   .set = member_join, .delete = member_leave,
};
