/* GUIDInfoRecords, by which a port gets further GUIDs, as for its virtual functions. */
#include "mad/wire/ib.h"
#include "sa/groups.h"
#include "sa/query.h"
#include "sa/registrations.h"
#include "sa/stored.h"

/* The OpenFabrics OUI, under which subnet managers make up GUIDs. */
#define ASSIGNED_GUID_PREFIX UINT64_C(0x0014050000000000)
#define ASSIGNED_GUID_MASK UINT64_C(0x000000ffffffffff)

enum { FIRST_GUID_COMPONENT = 4 };

bool guid_is_taken(const struct sa *sa, uint64_t guid)
{
	return fabric_find_end_port(sa->subnet->fabric, guid) != NO_INDEX ||
	       map_has(&sa->registrant_by_alias, guid);
}

static struct alias *find_alias(const struct registrant *registrant, unsigned index)
{
	if (registrant)
		VEC_FOREACH (alias, &registrant->aliases)
			if (alias->index == index)
				return alias;
	return NULL;
}

void alias_put(struct registrant *registrant, unsigned index, uint64_t guid)
{
	struct sa *sa = registrant->sa;
	const struct alias *before = find_alias(registrant, index);
	const struct port *port = port_with_guid(sa->subnet, registrant->guid);

	if (before) {
		map_remove(&sa->registrant_by_alias, before->guid);
		VEC_REMOVE(&registrant->aliases, before - registrant->aliases.items);
	}
	if (guid) {
		map_put(&sa->registrant_by_alias, guid,
			map_get(&sa->registrant_by_guid, registrant->guid));
		VEC_PUSH(&registrant->aliases, (struct alias){ guid, index });
	}
	sa->counters.aliases = sa->registrant_by_alias.count;
	store_alias(sa->records, registrant->guid, index, guid);
	if (port)
		sa->host.alias_changed(sa->host.context, sa->subnet->fabric, port, index, guid);
}

static ib_guidinfo_record_t block_of(const struct sa *sa, const struct port *port, unsigned block)
{
	const struct registrant *registrant = registrant_find(sa, port->guid);
	ib_guidinfo_record_t record = { .lid = htobe16(port->lid), .block_num = block };

	if (!block)
		record.guid_info.guid[0] = htobe64(port->guid);
	if (registrant)
		VEC_FOREACH (alias, &registrant->aliases)
			if (alias->index / GUIDS_IN_BLOCK == block)
				record.guid_info.guid[alias->index % GUIDS_IN_BLOCK] =
					htobe64(alias->guid);
	return record;
}

static void visit_port(struct query *query, const struct port *port)
{
	for (unsigned block = 0; block * GUIDS_IN_BLOCK < MAX(port->guid_cap, 1u); block++) {
		ib_guidinfo_record_t record = block_of(query->sa, port, block);

		query_offer(query, &record);
	}
}

/* A bit for each entry of the block that the request names. */
static unsigned named_entries(const struct query *query)
{
	return query->pattern.mask >> FIRST_GUID_COMPONENT;
}

/* The port whose entries the request may change, or NULL. */
static const struct port *check_change(struct query *query)
{
	const ib_guidinfo_record_t *asked = query_record(query);
	const struct port *port = port_with_lid(query->subnet, be16toh(asked->lid));
	unsigned entries = named_entries(query);
	unsigned last =
		asked->block_num * GUIDS_IN_BLOCK + (entries ? 31 - __builtin_clz(entries) : 0);

	if (!query_has(query, IB_GIR_COMPMASK_LID | IB_GIR_COMPMASK_BLOCKNUM))
		query_refuse(query, SA_TOO_FEW_COMPONENTS, "alias GUIDs need LID and BlockNum");
	else if (!port || !query_sees(query, port))
		query_fail(query, SA_NO_RECORDS);
	else if (port != query->requester && !query->trusted)
		query_refuse(query, SA_DENIED, "the alias GUIDs of LID %u are not its to change",
			     port->lid);
	else if (!asked->block_num && entries & 1)
		query_refuse(query, SA_INVALID, "a port's first GUID cannot be changed");
	else if (last >= port->guid_cap)
		query_refuse(query, SA_NO_RESOURCES,
			     "the port holds %u GUIDs, so there is no entry %u", port->guid_cap,
			     last);
	return query->status ? NULL : port;
}

/* The same entry gets the same GUID each time, so a virtual function keeps its address. */
static uint64_t make_up_guid(const struct sa *sa, const struct port *port, unsigned index)
{
	for (uint64_t seed = hash_mix(port->guid) + index;; seed = hash_mix(seed + 1)) {
		uint64_t guid = ASSIGNED_GUID_PREFIX | (hash_mix(seed) & ASSIGNED_GUID_MASK);

		if (!guid_is_taken(sa, guid))
			return guid;
	}
}

/* Ends whatever was registered under an alias that the port has lost. */
static void review_port(struct registrant *registrant)
{
	SCRATCH_MAP(ports);

	map_put(&ports, registrant->guid, true);
	groups_review(registrant->sa, &ports);
	services_review(registrant);
}

/* What an entry should hold once it is asked to hold `asked`, where 0 leaves that to the SA. One
 * that is taken leaves the entry as it was, which the reply shows. */
static uint64_t grant(struct query *query, const struct port *port, unsigned index, uint64_t held,
		      uint64_t asked)
{
	if (!asked)
		return held ? held : make_up_guid(query->sa, port, index);
	if (asked == held || !guid_is_taken(query->sa, asked))
		return asked;
	query_refuse(query, 0, "alias GUID 0x%016jx is in use already", (uintmax_t)asked);
	return held;
}

static void change_aliases(struct query *query)
{
	const ib_guidinfo_record_t *asked = query_record(query);
	const struct port *port = check_change(query);
	bool lost_any = false;

	if (!port)
		return;
	struct registrant *registrant = registrant_get(query->sa, port->guid);
	for (unsigned entries = named_entries(query); entries; entries &= entries - 1) {
		unsigned entry = __builtin_ctz(entries),
			 index = asked->block_num * GUIDS_IN_BLOCK + entry;
		const struct alias *alias = find_alias(registrant, index);
		uint64_t held = alias ? alias->guid : 0, guid = 0;

		if (query->header.method == UMAD_METHOD_SET)
			guid = grant(query, port, index, held,
				     be64toh(asked->guid_info.guid[entry]));
		lost_any |= held && guid != held;
		alias_put(registrant, index, guid);
	}
	if (lost_any)
		review_port(registrant);

	ib_guidinfo_record_t record = block_of(query->sa, port, asked->block_num);
	query_add(query, &record);
}

const struct record_type guid_info_type = { UMAD_SA_ATTR_GUID_INFO_REC, &guid_info_layout,
					    .visit_port = visit_port,	OF_END_PORTS,
					    .set = change_aliases,	.delete = change_aliases };
