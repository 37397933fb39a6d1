/* Taking up the stored registrations. */
#include "base/log.h"
#include "mad/wire/ib.h"
#include "sa/queue.h"
#include "sa/registrations.h"
#include "sa/selector.h"
#include "sa/stored.h"

enum { RECORDS_IN_A_TURN = 2048 };

static bool restore_alias(struct sa *sa, const void *record)
{
	const struct stored_alias *alias = record;
	const struct port *port = port_with_guid(sa->subnet, alias->port_guid);

	if (!port || alias->index >= port->guid_cap || guid_is_taken(sa, alias->guid))
		return false;
	alias_put(registrant_get(sa, port->guid), alias->index, alias->guid);
	return true;
}

static bool restore_group(struct sa *sa, const void *record)
{
	const struct stored_group *stored = record;
	struct group_settings settings = group_read_settings(stored->record);
	unsigned mlid = get_be16(stored->record + offsetof(ib_member_rec_t, mlid));

	if (mlid < LID_MULTICAST_FIRST || mlid - LID_MULTICAST_FIRST >= sa->counters.mlids ||
	    !gid_is_multicast(settings.mgid) || gid_compare(stored->mgid, settings.mgid) != 0 ||
	    group_find(sa, settings.mgid) || !selector_is_valid(QUANTITY_MTU, settings.mtu) ||
	    !selector_is_valid(QUANTITY_RATE, settings.rate))
		return false;

	const group_vec *sharers = groups_with_mlid(sa, mlid);
	if (sharers->count && !(mgid_is_solicited_node(settings.mgid) &&
				mgid_is_solicited_node(sharers->items[0]->settings.mgid)))
		return false;
	group_create(sa, &settings, mlid);
	return true;
}

static bool restore_member(struct sa *sa, const void *record)
{
	const struct stored_member *member = record;
	const struct port *port = port_known_as(sa, sa->subnet, member->guid);
	struct group *group = group_find(sa, member->mgid);

	if (!port || !group ||
	    !pkey_entry(effective_pkeys(sa->subnet->fabric, port), group->settings.pkey))
		return false;

	uint64_t owner = port_with_guid(sa->subnet, member->proxy) ? member->proxy : port->guid;
	group_put_member(sa, group,
			 (struct member){ member->guid, port->guid, owner, member->state });
	return true;
}

static bool restore_service(struct sa *sa, const void *record)
{
	const uint8_t *service = ((const struct stored_service *)record)->record;
	const struct port *port =
		port_known_as(sa, sa->subnet,
			      gid_read(service + offsetof(ib_service_record_t, service_gid)).guid);

	if (port)
		service_put(registrant_get(sa, port->guid), service);
	return port != NULL;
}

static bool restore_subscription(struct sa *sa, const void *record)
{
	const struct stored_subscription *stored = record;
	const struct port *port = port_with_guid(sa->subnet, stored->port_guid);

	if (!port || !stored->subscription.qpn)
		return false;
	subscription_put(registrant_get(sa, port->guid), &stored->subscription);
	return true;
}

/* Still as text: decoding is part of what is spread over turns. */
struct stored_record {
	enum sa_section section;
	const char *key, *value;
};

struct restoration {
	VEC(struct stored_record) records;
	enum sa_section copying;
	size_t next, deleted;
	struct arena arena;
	struct timer timer;
};

static void copy_record(void *context, UNUSED const char *section, const char *key,
			const char *value)
{
	struct restoration *restoration = context;

	VEC_PUSH(&restoration->records,
		 (struct stored_record){ restoration->copying,
					 arena_strdup(&restoration->arena, key),
					 arena_strdup(&restoration->arena, value) });
}

static void restore_some(void *context)
{
	static bool (*const restorers[])(struct sa *, const void *) = {
		[ALIASES] = restore_alias,
		[GROUPS] = restore_group,
		[MEMBERS] = restore_member,
		[SERVICES] = restore_service,
		[SUBSCRIPTIONS] = restore_subscription,
	};
	struct sa *sa = context;
	struct restoration *restoration = sa->restoration;
	size_t count = restoration->records.count;
	SCRATCH_ARENA(arena);
	struct error error;

	for (size_t end = MIN(restoration->next + RECORDS_IN_A_TURN, count);
	     restoration->next < end;) {
		const struct stored_record *stored =
			&restoration->records.items[restoration->next++];
		const struct section *section = sa_sections[stored->section];
		void *record = section_decode(section, stored->key, stored->value, &arena, &error);

		if (record && restorers[stored->section](sa, record))
			continue;
		records_delete(sa->host.records, section->name, stored->key);
		restoration->deleted++;
	}
	if (restoration->next < count) {
		timer_start(&restoration->timer, 0);
		return;
	}
	if (count)
		log_info("took up %zu stored SA registrations, and dropped %zu that no longer fit",
			 count - restoration->deleted, restoration->deleted);
	restoration_end(sa);
	sa->records = sa->host.records;
	VEC_FOREACH (each, &sa->registrants)
		services_review(*each);
	sa->queue = queue_create(sa);
	sa->host.ready(sa->host.context);
}

void restoration_begin(struct sa *sa)
{
	struct restoration *restoration = sa->restoration = NEW(struct restoration);

	for (; restoration->copying < SECTION_COUNT; restoration->copying++)
		records_each(sa->host.records, sa_sections[restoration->copying]->name, copy_record,
			     restoration);
	timer_init(&restoration->timer, sa->host.clock, restore_some, sa);
	timer_start(&restoration->timer, 0);
}

void restoration_end(struct sa *sa)
{
	if (!sa->restoration)
		return;
	timer_stop(&sa->restoration->timer);
	VEC_FREE(&sa->restoration->records);
	arena_free(&sa->restoration->arena);
	free(sa->restoration);
	sa->restoration = NULL;
}
