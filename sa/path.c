#include "sa/path.h"

#include "mad/wire/ib.h"
#include "sa/routes.h"

enum { REVERSIBLE = 0x80, FLOW_LABEL_SHIFT = 8, QOS_CLASS_SHIFT = 4 };

struct endpoint endpoint_of(const struct port *port, uint64_t guid)
{
	return (struct endpoint){ port, guid, port->lid, 1u << port->lmc };
}

bool endpoint_from_gid(struct query *query, struct gid gid, struct endpoint *end)
{
	bool own = gid.guid == query->requester->guid && gid_is_local(query->subnet, gid);
	const struct port *port =
		own ? query->requester : port_with_gid(query->sa, query->subnet, gid);

	/* Hosts go on asking for a peer that is down, which is no error: it just has no path. */
	if (!port && gid_is_local(query->subnet, gid))
		return false;
	if (!port)
		return query_refuse(query, SA_INVALID_GID, "%s is no GID of a port in this subnet",
				    gid_text(gid).text);
	*end = endpoint_of(port, gid.guid);
	return true;
}

bool path_terms_check(struct query *query, const struct path_terms *terms)
{
	if (!selector_is_valid(QUANTITY_MTU, terms->mtu))
		return query_refuse(query, SA_INVALID, "MTU code %u does not exist",
				    selector_code(terms->mtu));
	if (!selector_is_valid(QUANTITY_RATE, terms->rate))
		return query_refuse(query, SA_INVALID, "rate code %u does not exist",
				    selector_code(terms->rate));
	return true;
}

/* Operators ask for tenants' paths from the manager's port, which is in no tenant's partition. */
static bool sees_paths_in(const struct query *query, uint16_t pkey)
{
	return query_sees_partition(query, pkey) ||
	       port_index(query->fabric, query->requester) == query->fabric->manager_port;
}

/* The source's entry for the first partition that will do, or 0. Any port talks to itself. */
static uint16_t choose_partition(const struct query *query, const struct qos_query *asked)
{
	struct pkey_table from = effective_pkeys(query->fabric, asked->source);
	struct pkey_table to = effective_pkeys(query->fabric, asked->destination);

	for (unsigned i = 0; i < from.count; i++) {
		uint16_t pkey = from.keys[i];

		if (same_partition(pkey, 0) ||
		    (asked->names_pkey && !same_partition(pkey, asked->pkey)))
			continue;
		if ((asked->source == asked->destination || pkeys_talk_in(from, to, pkey)) &&
		    sees_paths_in(query, pkey))
			return pkey_entry(from, pkey);
	}
	return 0;
}

/* Settles partition, SL and class. Returns false if the two have no path on these terms. */
static bool classify(const struct query *query, const struct path_terms *terms,
		     const struct port *source, const struct port *destination,
		     struct qos_choice *choice)
{
	struct qos_query asked = terms->qos;

	asked.fabric = query->fabric;
	asked.partitions = &query->sa->partitions;
	asked.source = source;
	asked.destination = destination;
	asked.pkey = choose_partition(query, &asked);
	if (!asked.pkey || (source != query->requester &&
			    !(query_sees(query, source) && query_sees(query, destination))))
		return false;
	*choice = qos_classify(query->sa->policy, &asked);
	if (choice->refused || !sees_paths_in(query, choice->pkey))
		return false;
	choice->pkey = terms->qos.names_pkey
			       ? terms->qos.pkey
			       : pkey_entry(effective_pkeys(query->fabric, source), choice->pkey);
	if (terms->has_sl && terms->sl != choice->sl) {
		if (choice->rule)
			return false;
		choice->sl = terms->sl;
	}
	return true;
}

static bool carries(const struct one_way *way, uint8_t sl)
{
	return way->arrives && !(way->dropped_sls >> sl & 1);
}

/* What the ends and the ways between them all take. */
static struct capacity bottleneck(const struct fabric *fabric, const struct one_way ways[2],
				  bool reversible)
{
	struct capacity there = ways[0].capacity, back = reversible ? ways[1].capacity : NO_LIMIT;
	struct capacity capacity = { MIN(there.mtu, back.mtu), MIN(there.mbps, back.mbps) };

	capacity_limit(&capacity, fabric, ways[0].from);
	capacity_limit(&capacity, fabric, ways[0].to);
	return capacity.mbps == UINT32_MAX ? port_capacity(fabric, ways[0].from) : capacity;
}

/* Fills in MTU, rate and lifetime. Returns false if they cannot be as was asked. */
static bool settle(const struct query *query, const struct path_terms *terms,
		   const struct qos_class *class, struct capacity capacity, ib_path_rec_t *record)
{
	bool loopback = record->sgid.unicast.interface_id == record->dgid.unicast.interface_id;
	uint8_t mtu = capacity.mtu;
	uint8_t rate = rate_to_give(&query->sa->policy->sa, capacity.mbps);
	uint8_t lifetime = lifetime_of_class(class, query->subnet);

	if (!selector_settle(QUANTITY_MTU, terms->mtu, &mtu) ||
	    !selector_settle(QUANTITY_RATE, terms->rate, &rate) ||
	    (!loopback && !selector_settle(QUANTITY_LIFETIME, terms->lifetime, &lifetime)))
		return false;
	record->mtu = selector_exactly(mtu);
	record->rate = selector_exactly(rate);
	record->pkt_life = selector_exactly(loopback ? 0 : lifetime);
	return true;
}

bool path_add(struct query *query, const struct path_terms *terms, const struct endpoint *source,
	      const struct endpoint *destination, unsigned number)
{
	unsigned most = MAX(source->lid_count, destination->lid_count), round = number / most;
	bool source_leads = source->lid_count == most;
	uint16_t slid = source->lid + (number + (source_leads ? 0 : round)) % source->lid_count;
	uint16_t dlid =
		destination->lid + (number + (source_leads ? round : 0)) % destination->lid_count;
	const struct port *from = port_physical(query->fabric, source->port),
			  *to = port_physical(query->fabric, destination->port);
	struct one_way ways[2] = { { from, to, dlid }, { to, from, slid } };
	struct qos_choice choice;

	query->work++;
	if (!classify(query, terms, source->port, destination->port, &choice))
		return false;
	route_map_walk(query->routes, ways);

	bool reversible = carries(&ways[1], choice.sl);
	if (!carries(&ways[0], choice.sl) || (terms->reversible && !reversible))
		return false;

	uint8_t hop_limit = source->port->vport || destination->port->vport ? VIRTUAL_HOP_LIMIT : 0;
	ib_path_rec_t record = {
		.service_id = htobe64(terms->qos.service_id),
		.dlid = htobe16(dlid),
		.slid = htobe16(slid),
		.hop_flow_raw = htobe32(terms->flow_label << FLOW_LABEL_SHIFT | hop_limit),
		.tclass = terms->qos.traffic_class,
		.num_path = reversible ? REVERSIBLE : 0,
		.pkey = htobe16(choice.pkey),
		.qos_class_sl = htobe16(terms->qos.qos_class << QOS_CLASS_SHIFT | choice.sl),
		.preference = round,
	};
	gid_write(&record.sgid, (struct gid){ query->subnet->settings.prefix, source->guid });
	gid_write(&record.dgid, (struct gid){ query->subnet->settings.prefix, destination->guid });
	return settle(query, terms, choice.class,
		      capacity_of_choice(bottleneck(query->fabric, ways, reversible), &choice),
		      &record) &&
	       query_add(query, &record);
}
