/* InformInfo, by which a port subscribes to notices, and InformInfoRecord, which lists that. */
#include "mad/wire/ib.h"
#include "sa/recent.h"
#include "sa/registrations.h"
#include "sa/reports.h"
#include "sa/stored.h"

enum {
	SUBSCRIBE_AT = offsetof(ib_inform_info_t, subscribe),
	QPN_AT = offsetof(ib_inform_info_t, g_or_v.generic.qpn_resp_time_val),
	QPN_BYTES = 3,
	QPN_SHIFT = 8,
	AFTER_RESPONSE_TIME = QPN_AT + sizeof(uint32_t),
};

/* The time that the subscriber takes to answer is no part of what it subscribes to. */
static uint32_t find_same(const struct registrant *registrant, const uint8_t *info)
{
	for (size_t i = 0; registrant && i < registrant->subscriptions.count; i++) {
		const uint8_t *known = registrant->subscriptions.items[i].inform_info;

		if (!memcmp(known, info, QPN_AT + QPN_BYTES) &&
		    !memcmp(known + AFTER_RESPONSE_TIME, info + AFTER_RESPONSE_TIME,
			    INFORM_INFO_BYTES - AFTER_RESPONSE_TIME))
			return i;
	}
	return NO_INDEX;
}

void subscription_put(struct registrant *registrant, const struct subscription *subscription)
{
	uint32_t same = find_same(registrant, subscription->inform_info);

	if (same != NO_INDEX)
		subscription_remove(registrant, same);
	else if (!registrant->subscriptions.count)
		reports_begin(registrant);
	VEC_PUSH(&registrant->subscriptions, *subscription);
	registrant->sa->counters.subscriptions++;
	store_subscription(registrant, subscription, true);
}

void subscription_remove(struct registrant *registrant, size_t index)
{
	store_subscription(registrant, &registrant->subscriptions.items[index], false);
	registrant->sa->counters.subscriptions--;
	VEC_REMOVE(&registrant->subscriptions, index);
}

static uint16_t arrival_pkey(const struct query *query)
{
	const struct fabric *fabric = query->fabric;
	struct pkey_table table =
		effective_pkeys(fabric, fabric_port(fabric, fabric->manager_port));

	return query->address.pkey_index < table.count ? table.keys[query->address.pkey_index]
						       : PKEY_DEFAULT;
}

/* Reports go to the queue pair that the request came from, whatever its QPN field says. Only a
 * request to unsubscribe can name another. */
static struct subscription read_subscription(const struct query *query, bool subscribing)
{
	struct subscription subscription = {
		.qpn = query->address.qpn,
		.pkey = arrival_pkey(query),
		.sl = query->address.sl,
		.has_grh = query->address.has_grh,
		.trusted = query->trusted,
		.by_well_known_key =
			query->trusted && key_is_well_known(query->sa->policy->keys.sa_key.value),
	};
	uint8_t *info = memcpy(subscription.inform_info, query_record(query), INFORM_INFO_BYTES);

	info[SUBSCRIBE_AT] = true;
	if (subscribing || !(get_be32(info + QPN_AT) >> QPN_SHIFT))
		put_be32(info + QPN_AT, subscription.qpn << QPN_SHIFT | info[QPN_AT + QPN_BYTES]);
	return subscription;
}

static bool may_subscribe(struct query *query, const struct subscription *subscription)
{
	const ib_inform_info_t *asked = query_record(query);
	const struct registrant *registrant = registrant_find(query->sa, query->requester->guid);
	uint32_t limit = query->sa->policy->sa.max_subscriptions;
	uint16_t trap = be16toh(asked->g_or_v.generic.trap_num);

	if (asked->is_generic && trap_reveals_keys(trap) && !query->trusted)
		return query_refuse(query, SA_INVALID, "trap %u is reported only for the SA key",
				    trap);
	if (find_same(registrant, subscription->inform_info) == NO_INDEX &&
	    (registrant ? registrant->subscriptions.count : 0) >= limit)
		return query_refuse(query, SA_NO_RESOURCES,
				    "the port has reached sa.max-subscriptions, which is %u",
				    limit);
	return true;
}

static void set_inform_info(struct query *query)
{
	const ib_inform_info_t *asked = query_record(query);
	struct subscription subscription = read_subscription(query, asked->subscribe);
	struct registrant *registrant = registrant_find(query->sa, query->requester->guid);
	uint32_t same = find_same(registrant, subscription.inform_info);

	if (asked->subscribe > 1 || asked->is_generic > 1) {
		query_refuse(query, SA_INVALID, "Subscribe and IsGeneric must be 0 or 1");
	} else if (asked->subscribe) {
		if (!may_subscribe(query, &subscription))
			return;
		subscription_put(registrant_get(query->sa, query->requester->guid), &subscription);
		query_add(query, asked);
	} else if (same != NO_INDEX) {
		subscription_remove(registrant, same);
		recent_reply(query, asked);
	} else if (!recent_repeat(query)) {
		query_fail(query, SA_INVALID);
	}
}

static void visit_registrant(struct query *query, uint64_t place)
{
	const struct registrant *registrant = query->sa->registrants.items[place];
	const struct port *port = registrant && registrant->subscriptions.count
					  ? port_with_guid(query->subnet, registrant->guid)
					  : NULL;

	if (!port || !query_sees(query, port))
		return;
	for (size_t i = 0; i < registrant->subscriptions.count; i++) {
		ib_inform_info_record_t record = { .subscriber_enum = htobe16(i) };

		gid_write(&record.subscriber_gid,
			  (struct gid){ query->subnet->settings.prefix, port->guid });
		memcpy(&record.inform_info, registrant->subscriptions.items[i].inform_info,
		       INFORM_INFO_BYTES);
		query_offer(query, &record);
	}
}

static void hide_qpn(uint8_t *record)
{
	memset(record + offsetof(ib_inform_info_record_t, inform_info) + QPN_AT, 0, QPN_BYTES);
}

const struct record_type inform_info_type = { UMAD_ATTR_INFORM_INFO, &inform_info_layout,
					      .set = set_inform_info };
const struct record_type inform_record_type = {
	UMAD_SA_ATTR_INFORM_INFO_REC, &inform_record_layout, .begin = query_each_registrant,
	.visit = visit_registrant,    .censor = hide_qpn,
};
