#include "policy/qos.h"

#include "policy/policy.h"

/* In PortInfo's CapabilityMask. SRP targets set it, and initiators find them by it. */
enum { CAP_DEVICE_MANAGEMENT = 1 << 19 };

static const struct qos_class unconfigured = { .name = "default", .share = 100 };

bool qos_ranges_hold(struct qos_ranges ranges, uint64_t value)
{
	for (unsigned i = 0; i < ranges.count; i++)
		if (value >= ranges.items[i].first && value <= ranges.items[i].last)
			return true;
	return !ranges.count;
}

const struct qos_class *qos_class_named(const struct qos_policy *qos, const char *name)
{
	for (unsigned i = 0; i < qos->class_count; i++)
		if (!strcasecmp(qos->classes[i].name, name))
			return &qos->classes[i];
	return NULL;
}

static bool field_holds(struct qos_ranges ranges, bool named, uint64_t value)
{
	return !ranges.count || (named && qos_ranges_hold(ranges, value));
}

/* The first of a port's partitions that lies in `ranges` and in which it can reach `other`, if
 * given; or 0. */
static uint16_t partition_among(const struct fabric *fabric, const struct port *port,
				const struct port *other, struct qos_ranges ranges)
{
	struct pkey_table table = port_pkeys(fabric, port);

	for (unsigned i = 0; i < table.count; i++) {
		uint16_t pkey = table.keys[i] & ~PKEY_FULL_MEMBER;

		if (pkey && qos_ranges_hold(ranges, pkey) &&
		    (!other || ports_can_talk_in(fabric, port, other, pkey)))
			return pkey;
	}
	return 0;
}

static bool end_holds(const struct qos_end *end, const struct fabric *fabric,
		      const struct port *port)
{
	if (!port)
		return !end->hosts.count && !end->member_of.count;
	if (end->member_of.count && !partition_among(fabric, port, NULL, end->member_of))
		return false;
	/* A function's traffic leaves by its host's link, and so has that host's classes too. */
	return !end->hosts.count || host_set_contains(&end->hosts, fabric, port) ||
	       (port->vport && host_set_contains(&end->hosts, fabric, port_physical(fabric, port)));
}

/* IPoIB asks by partition, and for no service. */
static bool looks_like_ipoib(const struct qos_query *query)
{
	return query->names_pkey && !(query->has_service_id && query->service_id);
}

/* Each SRP target picks its own service ID, so the target gives the protocol away: it is one that
 * the rule names, or that advertises itself, or whose ID is its GUID, as Linux's is. */
static bool looks_like_srp(const struct qos_rule *rule, const struct qos_query *query)
{
	const struct port *target = query->destination;

	if (query->known_srp)
		return true;
	if (!target || !query->has_service_id || service_has_port(query->service_id))
		return false;
	return rule->destination.hosts.count || (target->capabilities & CAP_DEVICE_MANAGEMENT) ||
	       query->service_id == port_node(query->fabric, target)->guid;
}

static bool rule_holds(const struct qos_rule *rule, const struct qos_query *query, bool use_pkey)
{
	if (rule->ipoib && !looks_like_ipoib(query))
		return false;
	if (rule->srp && !looks_like_srp(rule, query))
		return false;
	return field_holds(rule->service_ids, query->has_service_id, query->service_id) &&
	       field_holds(rule->partitions, use_pkey, query->pkey & ~PKEY_FULL_MEMBER) &&
	       field_holds(rule->qos_classes, query->has_qos_class, query->qos_class) &&
	       (field_holds(rule->traffic_classes, query->has_qos_class, query->qos_class) ||
		field_holds(rule->traffic_classes, query->has_traffic_class,
			    query->traffic_class)) &&
	       end_holds(&rule->source, query->fabric, query->source) &&
	       end_holds(&rule->destination, query->fabric, query->destination);
}

static const struct qos_rule *first_match(const struct qos_policy *qos,
					  const struct qos_query *query, bool use_pkey)
{
	for (unsigned i = 0; i < qos->rule_count; i++)
		if (rule_holds(&qos->rules[i], query, use_pkey))
			return &qos->rules[i];
	return NULL;
}

static void keep_to_partitions(const struct qos_query *query, struct qos_choice *choice)
{
	struct qos_ranges allowed = choice->class->partitions;

	if (!query->source || !query->destination ||
	    qos_ranges_hold(allowed, query->pkey & ~PKEY_FULL_MEMBER))
		return;
	choice->pkey = query->names_pkey ? 0
					 : partition_among(query->fabric, query->source,
							   query->destination, allowed);
	choice->refused = !choice->pkey;
}

/* IPoIB's paths follow its broadcast group, if that has an SL of its own. */
static uint8_t partition_sl(const struct policy *policy, const struct qos_query *query,
			    uint16_t pkey)
{
	const struct partition_policy *partition = partition_by_pkey(&policy->partitions, pkey);

	if (!partition)
		return query->partitions
			       ? MIN(map_get(&query->partitions->sl, pkey & PKEY_DEFAULT), SL_UNSET)
			       : SL_UNSET;
	if (looks_like_ipoib(query) && partition->ipoib.enabled &&
	    partition->ipoib.broadcast.sl != SL_UNSET)
		return partition->ipoib.broadcast.sl;
	return partition->sl;
}

struct qos_choice qos_classify(const struct policy *policy, const struct qos_query *query)
{
	const struct qos_policy *qos = &policy->qos;
	struct qos_choice choice = {
		.class = qos->class_count ? qos->classes : &unconfigured,
		.rule = first_match(qos, query, query->names_pkey),
		.pkey = query->pkey,
	};

	if (!choice.rule && !query->names_pkey && query->pkey)
		choice.rule = first_match(qos, query, true);
	if (choice.rule)
		choice.class = choice.rule->class;
	choice.sl = choice.class->sl;
	keep_to_partitions(query, &choice);

	uint8_t own = choice.rule ? SL_UNSET : partition_sl(policy, query, choice.pkey);

	choice.by_partition = own != SL_UNSET;
	if (choice.by_partition)
		choice.sl = own;

	uint32_t rate = query->partitions
				? map_get(&query->partitions->rate_mbps, choice.pkey & PKEY_DEFAULT)
				: NO_INDEX;
	choice.rate_mbps = rate == NO_INDEX ? 0 : rate;
	return choice;
}

bool qos_path_carries(const struct fabric *fabric, const struct path *path, uint8_t sl)
{
	for (unsigned i = 0; i < path->count; i++) {
		const struct qos_table *table =
			port_qos(fabric, fabric_port(fabric, path->egress[i]));

		if (table && table->sl_to_vl[sl] == VL_DROP)
			return false;
	}
	return true;
}
