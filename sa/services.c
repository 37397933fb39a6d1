/* ServiceRecords: what ports offer, under an ID and a name, for as long as their lease lasts. */
#include "mad/wire/ib.h"
#include "sa/recent.h"
#include "sa/registrations.h"
#include "sa/stored.h"

#define ENDLESS_LEASE UINT32_MAX

enum {
	GID_AT = offsetof(ib_service_record_t, service_gid),
	PKEY_AT = offsetof(ib_service_record_t, service_pkey),
	LEASE_AT = offsetof(ib_service_record_t, service_lease),
	KEY_AT = offsetof(ib_service_record_t, service_key),
	KEY_BYTES = 16,
};

static struct service *find_same(const struct registrant *registrant, const uint8_t *record)
{
	if (registrant)
		VEC_FOREACH (service, &registrant->services)
			if (!memcmp(service->record, record, PKEY_AT + sizeof(uint16_t)))
				return service;
	return NULL;
}

/* Searches skip a service whose lease has run out, so clearing them away can take its time. */
static void watch_lease(struct sa *sa, const struct service *service)
{
	if (service->expires != NEVER)
		timer_start_within(&sa->lease_timer, MAX(service->expires - sa_now(sa), SECONDS));
}

void service_put(struct registrant *registrant, const uint8_t *record)
{
	struct sa *sa = registrant->sa;
	uint32_t lease = get_be32(record + LEASE_AT);
	struct service service = {
		.expires = lease == ENDLESS_LEASE ? NEVER : sa_now(sa) + lease * SECONDS,
	};
	struct service *same = find_same(registrant, record);

	memcpy(service.record, record, sizeof(service.record));
	if (same)
		*same = service;
	else
		VEC_PUSH(&registrant->services, service);
	sa->counters.services += !same;
	store_service(sa->records, record, true);
	watch_lease(sa, &service);
}

static void remove_service(struct registrant *registrant, size_t index)
{
	store_service(registrant->sa->records, registrant->services.items[index].record, false);
	registrant->sa->counters.services--;
	VEC_REMOVE(&registrant->services, index);
}

static bool in_partition(const struct fabric *fabric, const struct port *port, uint16_t pkey)
{
	return same_partition(pkey, 0) || pkey_entry(effective_pkeys(fabric, port), pkey);
}

void services_review(struct registrant *registrant)
{
	const struct sa *sa = registrant->sa;

	for (size_t i = registrant->services.count; i--;) {
		const uint8_t *record = registrant->services.items[i].record;
		const struct port *port =
			port_known_as(sa, sa->subnet, gid_read(record + GID_AT).guid);

		if (!port || port->guid != registrant->guid ||
		    !in_partition(sa->subnet->fabric, port, get_be16(record + PKEY_AT)))
			remove_service(registrant, i);
	}
}

void services_expire(void *context)
{
	struct sa *sa = context;

	VEC_FOREACH (each, &sa->registrants)
		for (size_t i = *each ? (*each)->services.count : 0; i--;)
			if ((*each)->services.items[i].expires <= sa_now(sa))
				remove_service(*each, i);
			else
				watch_lease(sa, &(*each)->services.items[i]);
}

static void hide_key(uint8_t *record)
{
	memset(record + KEY_AT, 0, KEY_BYTES);
}

/* The port that the request's ServiceGID names, if the requester may act for it. The prefix is
 * left to the provider: osmtest sends it in the wrong byte order. */
static const struct port *provider(struct query *query)
{
	struct gid gid = gid_read((const uint8_t *)query_record(query) + GID_AT);
	const struct port *port = port_known_as(query->sa, query->subnet, gid.guid);

	if (!port || !query_sees(query, port))
		query_refuse(query, SA_INVALID_GID, "ServiceGID %s is no port that it can reach",
			     gid_text(gid).text);
	else if (port != query->requester && !query->trusted)
		query_refuse(query, SA_DENIED, "the services of %s are not its to change",
			     gid_text(gid).text);
	return query->status ? NULL : port;
}

static bool may_register(struct query *query, const struct port *port, const uint8_t *record)
{
	const struct registrant *registrant = registrant_find(query->sa, port->guid);
	uint32_t limit = query->sa->policy->sa.max_services;

	if (!in_partition(query->fabric, port, get_be16(record + PKEY_AT)))
		return query_refuse(query, SA_INVALID,
				    "the service's port is not in partition 0x%04x",
				    get_be16(record + PKEY_AT) & ~PKEY_FULL_MEMBER);
	if (!find_same(registrant, record) &&
	    (registrant ? registrant->services.count : 0) >= limit)
		return query_refuse(query, SA_NO_RESOURCES,
				    "the port has reached sa.max-services, which is %u", limit);
	return true;
}

static void register_service(struct query *query)
{
	uint8_t record[SERVICE_RECORD_BYTES];

	if (!query_has(query, IB_SR_COMPMASK_SID | IB_SR_COMPMASK_SGID)) {
		query_refuse(query, SA_TOO_FEW_COMPONENTS,
			     "a service needs ServiceID and ServiceGID");
		return;
	}
	memcpy(record, query_record(query), sizeof(record));
	if (!query_has(query, IB_SR_COMPMASK_SPKEY))
		put_be16(record + PKEY_AT, 0);
	if (!query_has(query, IB_SR_COMPMASK_SLEASE))
		put_be32(record + LEASE_AT, ENDLESS_LEASE);

	const struct port *port = provider(query);
	if (!port || !may_register(query, port, record))
		return;
	service_put(registrant_get(query->sa, port->guid), record);
	if (!query->trusted)
		hide_key(record);
	query_add(query, record);
}

struct matches {
	struct registrant *registrant; /* this and the index are those of the last */
	size_t index, count;
};

static void find_matches(const struct query *query, struct registrant *registrant,
			 struct matches *matches)
{
	for (size_t i = 0; registrant && i < registrant->services.count; i++)
		if (registrant->services.items[i].expires > sa_now(query->sa) &&
		    !layout_mismatch(&service_layout, &query->pattern,
				     registrant->services.items[i].record))
			*matches = (struct matches){ registrant, i, matches->count + 1 };
}

static void delete_service(struct query *query)
{
	bool names_port = query_has(query, IB_SR_COMPMASK_SGID);
	const struct port *port = names_port ? provider(query) : query->requester;
	struct matches matches = { 0 };
	uint8_t record[SERVICE_RECORD_BYTES];

	if (!port)
		return;
	if (names_port || !query->trusted)
		find_matches(query, registrant_find(query->sa, port->guid), &matches);
	else
		VEC_FOREACH (each, &query->sa->registrants)
			find_matches(query, *each, &matches);
	if (matches.count != 1) {
		if (!recent_repeat(query))
			query_fail(query, matches.count ? SA_TOO_MANY_RECORDS : SA_NO_RECORDS);
		return;
	}
	memcpy(record, matches.registrant->services.items[matches.index].record, sizeof(record));
	remove_service(matches.registrant, matches.index);
	if (!query->trusted)
		hide_key(record);
	recent_reply(query, record);
}

static bool sees_service(const struct query *query, const struct port *port, uint16_t pkey)
{
	if (query->trusted || port == query->requester || same_partition(pkey, 0))
		return query_sees(query, port);
	return pkeys_talk_in(effective_pkeys(query->fabric, query->requester),
			     effective_pkeys(query->fabric, port), pkey);
}

static void visit_registrant(struct query *query, uint64_t place)
{
	const struct registrant *registrant = query->sa->registrants.items[place];
	const struct port *port = registrant && registrant->services.count
					  ? port_with_guid(query->subnet, registrant->guid)
					  : NULL;
	usec_t now = port ? sa_now(query->sa) : 0;

	for (size_t i = 0; port && i < registrant->services.count; i++) {
		struct service service = registrant->services.items[i];

		if (service.expires <= now ||
		    !sees_service(query, port, get_be16(service.record + PKEY_AT)))
			continue;
		if (service.expires != NEVER)
			put_be32(service.record + LEASE_AT,
				 howmany(service.expires - now, SECONDS));
		query_offer(query, service.record);
	}
}

const struct record_type service_type = {
	UMAD_SA_ATTR_SERVICE_REC,  &service_layout,    .begin = query_each_registrant,
	.visit = visit_registrant, .censor = hide_key, .set = register_service,
	.delete = delete_service,
};
