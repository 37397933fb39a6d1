/* PathRecord and MultiPathRecord requests: which pairs they are about, and on what terms. */
#include "mad/wire/ib.h"
#include "sa/groups.h"
#include "sa/path.h"
#include "sa/selector.h"

enum { MAX_PAIRS = 1 << 22, PATH_COUNT_MASK = 0x7f, REVERSIBLE = 0x80 };

/* An end that the request leaves open has no port, and ranges over all endpoints. */
struct path_search {
	struct path_terms terms;
	struct endpoint source, destination;
	unsigned paths_wanted; /* for each pair */
};

#define IF_NAMED(mask, components, value) (mask_has(mask, components) ? (value) : 0)

static struct path_terms read_terms(const ib_path_rec_t *asked, uint64_t mask)
{
	return (struct path_terms){
		.qos = {
			.has_service_id = mask_has(mask, IB_PR_COMPMASK_SERVICEID),
			.has_traffic_class = mask_has(mask, IB_PR_COMPMASK_TCLASS),
			.has_qos_class = mask_has(mask, IB_PR_COMPMASK_QOS_CLASS),
			.names_pkey = mask_has(mask, IB_PR_COMPMASK_PKEY),
			.service_id = IF_NAMED(mask, IB_PR_COMPMASK_SERVICEID, be64toh(asked->service_id)),
			.traffic_class = IF_NAMED(mask, IB_PR_COMPMASK_TCLASS, asked->tclass),
			.qos_class = IF_NAMED(mask, IB_PR_COMPMASK_QOS_CLASS, ib_path_rec_qos_class(asked)),
			.pkey = be16toh(asked->pkey),
		},
		.flow_label = IF_NAMED(mask, IB_PR_COMPMASK_FLOWLABEL, ib_path_rec_flow_lbl(asked)),
		.reversible = IF_NAMED(mask, IB_PR_COMPMASK_REVERSIBLE, asked->num_path & REVERSIBLE),
		.has_sl = mask_has(mask, IB_PR_COMPMASK_SL),
		.sl = ib_path_rec_sl(asked),
		.mtu = mask_selection(mask, IB_PR_COMPMASK_MTUSELEC | IB_PR_COMPMASK_MTU, asked->mtu),
		.rate = mask_selection(mask, IB_PR_COMPMASK_RATESELEC | IB_PR_COMPMASK_RATE, asked->rate),
		.lifetime = mask_selection(mask, IB_PR_COMPMASK_PKTLIFETIMESELEC | IB_PR_COMPMASK_PKTLIFETIME, asked->pkt_life),
	};
}

/* `gid` and `lid` are NULL where the request does not name them. False if no port fits. */
static bool read_endpoint(struct query *query, const void *gid, const ib_net16_t *lid,
			  struct endpoint *end)
{
	if (gid && !endpoint_from_gid(query, gid_read(gid), end))
		return false;
	if (!lid)
		return true;

	const struct port *port = port_with_lid(query->subnet, be16toh(*lid));
	const struct port *sharer = gid ? end->port : query->requester;

	if (sharer->vport && sharer->lid == be16toh(*lid))
		port = sharer;
	if (!port || (gid && port != end->port))
		return false;
	*end = (struct endpoint){ port, gid ? end->guid : port->guid, be16toh(*lid), 1 };
	return true;
}

static void give_path_to_group(struct query *query, struct gid mgid, struct endpoint source)
{
	const struct group *group = group_find(query->sa, mgid);

	if (!group || !query_sees_partition(query, group->settings.pkey))
		return;
	if (!source.port)
		source = endpoint_of(query->requester, query->requester->guid);
	else if (!query_sees(query, source.port) || !member_find(group, source.guid))
		return;

	const struct group_settings *settings = &group->settings;
	ib_path_rec_t record = {
		.dlid = htobe16(group->mlid),
		.slid = htobe16(source.lid),
		.hop_flow_raw = htobe32(settings->flow_label << 8 | settings->hop_limit),
		.tclass = settings->traffic_class,
		.pkey = htobe16(settings->pkey),
		.qos_class_sl = htobe16(settings->sl),
		.mtu = selector_exactly(settings->mtu),
		.rate = selector_exactly(settings->rate),
		.pkt_life = selector_exactly(settings->lifetime),
	};

	gid_write(&record.dgid, settings->mgid);
	gid_write(&record.sgid, (struct gid){ query->subnet->settings.prefix, source.guid });
	query_offer(query, &record);
}

static unsigned choices(const struct query *query, const struct endpoint *end)
{
	return end->port ? 1 : endpoint_places(query->subnet);
}

static void begin_paths(struct query *query)
{
	const ib_path_rec_t *asked = query_record(query);
	struct path_search *search = query->state = NEW(struct path_search);
	const void *dgid = IF_NAMED(query->mask, IB_PR_COMPMASK_DGID, &asked->dgid);
	unsigned wanted =
		IF_NAMED(query->mask, IB_PR_COMPMASK_NUMBPATH, asked->num_path & PATH_COUNT_MASK);

	search->terms = read_terms(asked, query->mask);
	search->paths_wanted = query->header.method == UMAD_METHOD_GET ? 1
			       : wanted				       ? wanted
								       : MAX_PATHS_OF_A_PAIR;
	if (!path_terms_check(query, &search->terms) ||
	    !read_endpoint(query, IF_NAMED(query->mask, IB_PR_COMPMASK_SGID, &asked->sgid),
			   IF_NAMED(query->mask, IB_PR_COMPMASK_SLID, &asked->slid),
			   &search->source))
		return;
	if (dgid && gid_is_multicast(gid_read(dgid))) {
		give_path_to_group(query, gid_read(dgid), search->source);
		return;
	}
	if (!read_endpoint(query, dgid, IF_NAMED(query->mask, IB_PR_COMPMASK_DLID, &asked->dlid),
			   &search->destination))
		return;

	uint64_t ports = query->fabric->port_by_guid.count;
	if (!search->source.port && !search->destination.port && ports * ports > MAX_PAIRS)
		query_refuse(query, SA_NO_RESOURCES,
			     "the paths between all %ju ports are too many; name a source",
			     (uintmax_t)ports);
	query->end =
		(uint64_t)choices(query, &search->source) * choices(query, &search->destination);
}

/* Fills in an open end with the port whose place this is. */
static bool choose_end(const struct query *query, struct endpoint *end, unsigned place)
{
	const struct port *port = end->port ? NULL : endpoint_at(query->subnet, place);

	if (port)
		*end = endpoint_of(port, port->guid);
	return end->port != NULL;
}

static void visit_pair(struct query *query, uint64_t item)
{
	const struct path_search *search = query->state;
	struct endpoint source = search->source, destination = search->destination;
	unsigned row = choices(query, &destination), found = 0;

	if (!choose_end(query, &source, item / row)) {
		query->next = item + row;
		return;
	}
	if (!choose_end(query, &destination, item % row))
		return;
	for (unsigned i = 0; i < path_count(&source, &destination) && found < search->paths_wanted;
	     i++)
		found += path_add(query, &search->terms, &source, &destination, i);
	if (found && query->header.method == UMAD_METHOD_GET)
		query->end = 0;
}

/* The items go through every pair before they come to the second path of any. */
struct multipath_search {
	struct path_terms terms;
	unsigned sources, destinations, paths_wanted;
	struct endpoint ends[];
};

/* A MultiPathRecord has the fields of a PathRecord from RawTraffic on, and its ServiceID split. */
static struct path_terms read_multipath_terms(const struct query *query,
					      const ib_multipath_rec_t *asked)
{
	enum { FIRST_SHARED = 6, SHARED_FIELDS = 16 };
	uint64_t shared = query->pattern.mask & ((1u << SHARED_FIELDS) - 1);
	ib_path_rec_t record = { .service_id = ib_multipath_rec_service_id(asked) };

	memcpy(&record.hop_flow_raw, asked, offsetof(ib_multipath_rec_t, service_id_8msb));
	return read_terms(&record, htobe64(shared << FIRST_SHARED) |
					   IF_NAMED(query->mask, IB_MPR_COMPMASK_SERVICEID,
						    IB_PR_COMPMASK_SERVICEID));
}

static void begin_multipath(struct query *query)
{
	const ib_multipath_rec_t *asked = query_record(query);
	const uint8_t *gids = (const uint8_t *)asked + multipath_layout.bytes;
	unsigned count = asked->sgid_count + asked->dgid_count, rounds = 1;

	if (!query_has(query, IB_MPR_COMPMASK_SGIDCOUNT | IB_MPR_COMPMASK_DGIDCOUNT)) {
		query_refuse(query, SA_TOO_FEW_COMPONENTS,
			     "a MultiPathRecord needs SGIDCount and DGIDCount");
		return;
	}
	if (!asked->sgid_count || !asked->dgid_count ||
	    gids + count * GID_BYTES > query->request + query->length) {
		query_refuse(
			query, SA_INVALID,
			"a MultiPathRecord of %zu bytes cannot name %u sources and %u destinations",
			query->length, asked->sgid_count, asked->dgid_count);
		return;
	}

	struct multipath_search *search = query->state =
		xcalloc(1, sizeof(*search) + count * sizeof(*search->ends));
	search->terms = read_multipath_terms(query, asked);
	search->sources = asked->sgid_count;
	search->destinations = asked->dgid_count;
	search->paths_wanted =
		IF_NAMED(query->mask, IB_MPR_COMPMASK_NUMBPATH, asked->num_path & PATH_COUNT_MASK);
	if (!search->paths_wanted)
		search->paths_wanted = MAX_PATHS_OF_A_PAIR;
	for (unsigned i = 0; i < count; i++) {
		if (!endpoint_from_gid(query, gid_read(gids + i * GID_BYTES), &search->ends[i])) {
			query_fail(query, SA_INVALID_GID);
			return;
		}
		rounds = MAX(rounds, path_count(&search->ends[i], &search->ends[i]));
	}
	if (path_terms_check(query, &search->terms))
		query->end = (uint64_t)search->sources * search->destinations * rounds;
}

/* Pairs that share no end come first, being the most likely to share no cable. */
static void visit_multipath(struct query *query, uint64_t item)
{
	const struct multipath_search *search = query->state;
	unsigned pairs = search->sources * search->destinations, pair = item % pairs;
	unsigned from = pair % search->sources;
	unsigned to = (from + pair / search->sources) % search->destinations;
	const struct endpoint *source = &search->ends[from];
	const struct endpoint *destination = &search->ends[search->sources + to];

	if (item / pairs < path_count(source, destination))
		path_add(query, &search->terms, source, destination, item / pairs);
	if (query->count == search->paths_wanted)
		query->end = 0;
}

const struct record_type path_type = { UMAD_SA_ATTR_PATH_REC, &path_layout, .begin = begin_paths,
				       .visit = visit_pair };
const struct record_type multipath_type = {
	UMAD_SA_ATTR_MULTI_PATH_REC,  &multipath_layout,
	.reply_layout = &path_layout, .only_method = UMAD_SA_METHOD_GET_MULTI,
	.begin = begin_multipath,     .visit = visit_multipath,
};
