#include "sa/groups.h"
#include "sa/ports.h"
#include "sa/queue.h"
#include "sa/recent.h"
#include "sa/refusals.h"
#include "sa/registrations.h"
#include "sa/reports.h"
#include "sa/restore.h"
#include "sa/routes.h"

struct registrant *registrant_find(const struct sa *sa, uint64_t port_guid)
{
	uint32_t place = map_get(&sa->registrant_by_guid, port_guid);

	return place == NO_INDEX ? NULL : sa->registrants.items[place];
}

struct registrant *registrant_get(struct sa *sa, uint64_t port_guid)
{
	struct registrant *registrant = registrant_find(sa, port_guid);

	if (registrant)
		return registrant;
	if (!sa->free_places.count) {
		VEC_PUSH(&sa->free_places, sa->registrants.count);
		VEC_PUSH(&sa->registrants, NULL);
	}

	uint32_t place = sa->free_places.items[--sa->free_places.count];
	registrant = sa->registrants.items[place] = NEW(struct registrant);
	registrant->sa = sa;
	registrant->guid = port_guid;
	map_put(&sa->registrant_by_guid, port_guid, place);
	return registrant;
}

static void free_registrant(struct registrant *registrant)
{
	reports_forget(registrant);
	VEC_FREE(&registrant->services);
	VEC_FREE(&registrant->subscriptions);
	VEC_FREE(&registrant->aliases);
	free(registrant);
}

static void review_registrant(struct sa *sa, uint64_t port_guid)
{
	uint32_t place = map_get(&sa->registrant_by_guid, port_guid);

	if (place == NO_INDEX)
		return;

	struct registrant *registrant = sa->registrants.items[place];
	services_review(registrant);
	if (port_with_guid(sa->subnet, port_guid))
		return;
	while (registrant->subscriptions.count)
		subscription_remove(registrant, 0);
	while (registrant->aliases.count)
		alias_put(registrant, registrant->aliases.items[0].index, 0);
	free_registrant(registrant);
	sa->registrants.items[place] = NULL;
	VEC_PUSH(&sa->free_places, place);
	map_remove(&sa->registrant_by_guid, port_guid);
}

/* The next end port in order of LID, after *lid, or NULL. */
static const struct port *next_port(const struct subnet *subnet, unsigned *lid)
{
	while (++*lid <= subnet->tables->top_lid) {
		const struct port *port = port_with_lid(subnet, *lid);

		if (port && port->lid == *lid)
			return port;
	}
	return NULL;
}

/* Finds what the least able host and switch can do. */
static void find_limits(struct sa *sa)
{
	const struct fabric *fabric = sa->subnet->fabric;
	const struct port *port;

	sa->lowest = NO_LIMIT;
	for (unsigned lid = 0; (port = next_port(sa->subnet, &lid));)
		if (port->number)
			capacity_limit(&sa->lowest, fabric, port);
	sa->counters.mlids = MLID_COUNT;
	VEC_FOREACH (abilities, &fabric->switches)
		if (abilities->mft_cap)
			sa->counters.mlids = MIN(sa->counters.mlids, abilities->mft_cap);
}

/* The same port in another subnet, or NULL. Nearly every port keeps its LID, and the table of LIDs
 * is read in order, where each look at the hash of GUIDs misses the cache. */
static const struct port *counterpart(const struct subnet *other, const struct port *port)
{
	const struct port *same_lid = port_with_lid(other, port->lid);

	return same_lid && same_lid->guid == port->guid ? same_lid
							: port_with_guid(other, port->guid);
}

/* Reports ports that came or went, and collects those that went or have other partitions. */
static void compare_ports(struct sa *sa, const struct subnet *before, struct map *changed)
{
	const struct subnet *after = sa->subnet;
	const struct port *port;

	for (unsigned lid = 0; (port = next_port(before, &lid));) {
		const struct port *now = counterpart(after, port);

		if (!now)
			report_port(sa, NOTICE_PORT_GONE, before->fabric, port);
		if (!now || !pkeys_equal(effective_pkeys(before->fabric, port),
					 effective_pkeys(after->fabric, now)))
			map_put(changed, port->guid, true);
	}
	for (unsigned lid = 0; sa->counters.subscriptions && (port = next_port(after, &lid));)
		if (!counterpart(before, port))
			report_port(sa, NOTICE_PORT_UP, after->fabric, port);
}

void sa_publish(struct sa *sa, struct subnet *subnet)
{
	struct subnet *before = sa->subnet;
	struct map changed = { 0 };

	if (subnet == before)
		return;
	sa->subnet = subnet_retain(subnet);
	route_map_release(sa->routes);
	sa->routes = route_map_create(subnet);
	find_limits(sa);
	compare_ports(sa, before, &changed);
	groups_review(sa, &changed);
	MAP_FOREACH (entry, &changed)
		review_registrant(sa, entry->key);
	map_free(&changed);
	subnet_release(before);
}

void sa_set_policy(struct sa *sa, struct policy *policy)
{
	struct policy *before = sa->policy;

	sa->policy = policy_retain(policy);
	policy_release(before);
}

void sa_set_tree_builder(struct sa *sa, const struct sa_tree_builder *builder)
{
	sa->builder = *builder;
}

const struct sa_counters *sa_counters(const struct sa *sa)
{
	return &sa->counters;
}

static void restore_some(void *context)
{
	struct sa *sa = context;

	if (!restoration_advance(sa)) {
		timer_start(&sa->restore_timer, 0);
		return;
	}
	restoration_end(sa);
	VEC_FOREACH (each, &sa->registrants)
		services_review(*each);
	sa->queue = queue_create(sa);
	sa->host.ready(sa->host.context);
}

struct sa *sa_create(const struct sa_host *host, struct policy *policy, struct subnet *subnet)
{
	struct sa *sa = NEW(struct sa);

	sa->host = *host;
	sa->policy = policy_retain(policy);
	sa->subnet = subnet_retain(subnet);
	sa->routes = route_map_create(subnet);
	timer_init(&sa->lease_timer, host->clock, services_expire, sa);
	sa->recent = recent_create();
	sa->groups = groups_create();
	sa->refusals = NEW(struct refusals);
	sa->reports = reports_create(sa);
	find_limits(sa);
	restoration_begin(sa);
	timer_init(&sa->restore_timer, host->clock, restore_some, sa);
	timer_start(&sa->restore_timer, 0);
	return sa;
}

void sa_destroy(struct sa *sa)
{
	if (!sa)
		return;
	if (sa->queue)
		queue_destroy(sa->queue);
	restoration_end(sa);
	timer_stop(&sa->restore_timer);
	VEC_FOREACH (each, &sa->registrants)
		if (*each)
			free_registrant(*each);
	reports_destroy(sa->reports);
	VEC_FREE(&sa->refusals->list);
	free(sa->refusals);
	groups_destroy(sa->groups);
	recent_destroy(sa->recent);
	timer_stop(&sa->lease_timer);
	VEC_FREE(&sa->registrants);
	VEC_FREE(&sa->free_places);
	map_free(&sa->registrant_by_guid);
	map_free(&sa->registrant_by_alias);
	route_map_release(sa->routes);
	subnet_release(sa->subnet);
	policy_release(sa->policy);
	free(sa);
}
