#include "sa/groups.h"
#include "sa/ports.h"
#include "sa/queue.h"
#include "sa/recent.h"
#include "sa/registrations.h"
#include "sa/reports.h"
#include "sa/routes.h"

/* The next endpoint after *place, or NULL. */
static const struct port *next_port(const struct subnet *subnet, unsigned *place)
{
	for (unsigned end = endpoint_places(subnet); ++*place < end;) {
		const struct port *port = endpoint_at(subnet, *place);

		if (port)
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
	for (unsigned place = 0; (port = next_port(sa->subnet, &place));)
		if (port->number && !port->vport)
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

	for (unsigned place = 0; (port = next_port(before, &place));) {
		const struct port *now = counterpart(after, port);

		if (!now)
			report_port(sa, NOTICE_PORT_GONE, before->fabric, port);
		if (!now || !pkeys_equal(effective_pkeys(before->fabric, port),
					 effective_pkeys(after->fabric, now)))
			map_put(changed, port->guid, true);
	}
	for (unsigned place = 0; sa->counters.subscriptions && (port = next_port(after, &place));)
		if (!counterpart(before, port))
			report_port(sa, NOTICE_PORT_UP, after->fabric, port);
}

void sa_publish(struct sa *sa, struct subnet *subnet)
{
	struct subnet *before = sa->subnet;
	SCRATCH_MAP(changed);

	if (subnet == before)
		return;
	sa->subnet = subnet_retain(subnet);
	route_map_release(sa->routes);
	sa->routes = route_map_create(subnet);
	find_limits(sa);
	compare_ports(sa, before, &changed);
	groups_review(sa, &changed);
	MAP_FOREACH (entry, &changed)
		registrant_review(sa, entry->key);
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

struct sa *sa_create(const struct sa_host *host, struct policy *policy, struct subnet *subnet)
{
	struct sa *sa = NEW(struct sa);

	sa->host = *host;
	sa->policy = policy_retain(policy);
	sa->subnet = subnet_retain(subnet);
	sa->routes = route_map_create(subnet);
	timer_init(&sa->lease_timer, host->clock, services_expire, sa);
	sa->groups = groups_create();
	sa->reports = reports_create(sa);
	find_limits(sa);
	restoration_begin(sa);
	return sa;
}

void sa_destroy(struct sa *sa)
{
	if (!sa)
		return;
	if (sa->queue)
		queue_destroy(sa->queue);
	restoration_end(sa);
	registrants_free(sa);
	reports_destroy(sa->reports);
	VEC_FREE(&sa->refusals);
	groups_destroy(sa->groups);
	VEC_FREE(&sa->recent.ring);
	map_free(&sa->recent.by_fingerprint);
	timer_stop(&sa->lease_timer);
	path_terms_gather(&sa->partitions, &(partition_list){ 0 });
	route_map_release(sa->routes);
	subnet_release(sa->subnet);
	policy_release(sa->policy);
	free(sa);
}
