#include "sa/query.h"

#include "base/log.h"
#include "fabric/names.h"
#include "sa/queue.h"
#include "sa/routes.h"

#include <infiniband/umad_sa.h>

enum {
	SLICE_WORK = 256,
	RECORD_ALIGNMENT = 8,
	RMPP_TYPE_DATA = 1,
	RMPP_FIRST_AND_LAST = 0x6,
	SA_OWN_HEADER_BYTES = 20,
};

static const struct record_type *const record_types[] = {
	&path_type,	  &member_type,	       &class_port_info_type,
	&node_type,	  &port_info_type,     &switch_info_type,
	&link_type,	  &sm_info_type,       &guid_info_type,
	&pkey_table_type, &sl2vl_type,	       &vlarb_type,
	&lft_type,	  &mft_type,	       &multipath_type,
	&service_type,	  &inform_record_type, &inform_info_type,
};

struct query *query_create(struct sa *sa, const struct mad_message *message)
{
	size_t kept = MAX(message->length, MAD_BYTES);
	struct query *query = xmalloc(sizeof(*query) + kept);

	*query = (struct query){
		.sa = sa,
		.address = message->address,
		.header = mad_header_read(message->bytes),
		.length = message->length,
	};
	memcpy(query->request, message->bytes, kept);
	return query;
}

void query_destroy(struct query *query)
{
	if (query->waits)
		mad_cancel(query->sa->host.engine, query);
	route_map_release(query->routes);
	VEC_FREE(&query->reply);
	free(query->state);
	free(query);
}

bool query_fail(struct query *query, uint16_t status)
{
	query->status = status;
	return false;
}

bool query_refuse(struct query *query, uint16_t status, const char *format, ...)
{
	char reason[512];

	query->sa->counters.refused++;
	if (!queue_may_log(query->sa->queue, query->requester->lid))
		return query_fail(query, status);
	FORMAT_ARGUMENTS(reason, format);
	log_warning("SA request from %s refused: %s",
		    port_label(query->fabric, query->requester).text, reason);
	return query_fail(query, status);
}

static const struct layout *reply_layout(const struct record_type *type)
{
	return type->reply_layout ? type->reply_layout : type->layout;
}

static size_t stride_of(const struct query *query)
{
	return roundup(reply_layout(query->type)->bytes, RECORD_ALIGNMENT);
}

static bool wants_table(const struct query *query)
{
	return query->header.method == UMAD_SA_METHOD_GET_TABLE ||
	       query->header.method == UMAD_SA_METHOD_GET_MULTI;
}

uint8_t *query_add(struct query *query, const void *record)
{
	size_t stride = stride_of(query), used = MAX(query->reply.count, SA_HEADER_BYTES);

	if (query->count && !wants_table(query))
		query_fail(query, SA_TOO_MANY_RECORDS);
	if (!query->status && used + stride > SA_TABLE_MAX_BYTES)
		query_refuse(query, SA_NO_RESOURCES, "a table of %ss would be larger than %d MiB",
			     reply_layout(query->type)->name, SA_TABLE_MAX_BYTES >> 20);
	if (query->status)
		return NULL;
	VEC_RESERVE(&query->reply, MAX(used + stride, MAD_BYTES));
	query->reply.count = used + stride;
	query->count++;
	memset(query->reply.items + used, 0, stride);
	return memcpy(query->reply.items + used, record, reply_layout(query->type)->bytes);
}

void query_offer(struct query *query, const void *record)
{
	query->work++;
	if (layout_mismatch(query->type->layout, &query->pattern, record))
		return;

	uint8_t *copy = query_add(query, record);
	if (copy && !query->trusted && query->type->censor)
		query->type->censor(copy);
}

bool query_sees(const struct query *query, const struct port *port)
{
	const struct port *end = port->vport ? port : port_end(query->fabric, port);

	return query->trusted || end == query->requester ||
	       pkeys_shared_partition(effective_pkeys(query->fabric, query->requester),
				      effective_pkeys(query->fabric, end));
}

bool query_sees_partition(const struct query *query, uint16_t pkey)
{
	return query->trusted || pkey_entry(effective_pkeys(query->fabric, query->requester), pkey);
}

void query_each_port(struct query *query)
{
	bool names_lid = query->pattern.mask & 1;
	const struct port *port = port_with_lid(query->subnet, get_be16(query_record(query)));

	if (!names_lid) {
		query->end = query->fabric->ports.count;
	} else if (port) {
		query->next = port_index(query->fabric, port);
		query->end = query->next + 1;
		if (!port->number)
			query->end += port_node(query->fabric, port)->port_count;
	}
}

const struct port *query_port(const struct query *query, uint64_t item)
{
	const struct port *port = fabric_port(query->fabric, item);
	const struct port *end = port_end(query->fabric, port);

	return !port->vport && end->lid && port_is_end(query->fabric, end) &&
			       query_sees(query, port)
		       ? port
		       : NULL;
}

void query_each_registrant(struct query *query)
{
	query->end = query->sa->registrants.count;
}

typedef void handler_fn(struct query *query);

static handler_fn *handler_for(const struct record_type *type, uint8_t method)
{
	if (method == UMAD_METHOD_SET)
		return type->set;
	if (method == UMAD_SA_METHOD_DELETE)
		return type->delete;
	if (type->only_method ? method == type->only_method : method != UMAD_SA_METHOD_GET_MULTI)
		return type->visit_port ? query_each_port : type->begin;
	return NULL;
}

static bool is_sa_method(uint8_t method)
{
	return method == UMAD_METHOD_GET || method == UMAD_METHOD_SET ||
	       method == UMAD_SA_METHOD_GET_TABLE || method == UMAD_SA_METHOD_GET_MULTI ||
	       method == UMAD_SA_METHOD_DELETE;
}

static bool check_request(struct query *query, const struct umad_sa_packet *packet)
{
	const struct mad_header *header = &query->header;

	if (packet->mad_hdr.base_version != UMAD_BASE_VERSION ||
	    header->class_version != UMAD_SA_CLASS_VERSION)
		return query_refuse(query, UMAD_STATUS_BAD_VERSION,
				    "base version %u and class version %u are not 1 and 2",
				    packet->mad_hdr.base_version, header->class_version);
	if (!is_sa_method(header->method))
		return query_refuse(query, UMAD_STATUS_METHOD_NOT_SUPPORTED,
				    "method 0x%02x is not supported", header->method);
	if (!query->type || !handler_for(query->type, header->method))
		return query_refuse(query, UMAD_STATUS_ATTR_NOT_SUPPORTED,
				    "method 0x%02x is not supported for attribute 0x%04x",
				    header->method, header->attribute);

	const struct layout *layout = query->type->layout;
	if (layout->field_count && query->pattern.mask >> layout->field_count)
		return query_refuse(query, SA_INVALID,
				    "component mask 0x%jx names fields that a %s does not have",
				    (uintmax_t)query->pattern.mask, layout->name);

	/* Only RMPP gives a request a length of its own. */
	bool segmented = packet->rmpp_hdr.rmpp_rtime_flags & UMAD_RMPP_FLAG_ACTIVE;
	size_t needed = SA_HEADER_BYTES + (segmented && query->mask ? layout->bytes : 0);
	if (query->length < needed)
		return query_refuse(query, SA_INVALID, "%zu bytes are too few for a %s",
				    query->length, layout->name);
	if (query->type->trusted_only && !query->trusted)
		return query_refuse(query, SA_INVALID, "%ss are given only for the SA key",
				    layout->name);
	return true;
}

/* Returns false for a request that gets no answer. */
static bool start(struct query *query)
{
	const struct umad_sa_packet *packet = (const struct umad_sa_packet *)query->request;
	struct sa *sa = query->sa;
	uint64_t key = get_be64(packet->sm_key);

	query->routes = route_map_retain(sa->routes);
	query->subnet = sa->subnet;
	query->fabric = query->subnet->fabric;
	query->requester = port_at_address(sa, &query->address);
	if (!query->requester)
		return false;
	if (key && key != sa->policy->keys.sa_key.value)
		return query_refuse(query, SA_DENIED, "its SA key is wrong, so it gets no answer");
	query->trusted = key && !(key_is_well_known(key) && *sa->host.isolates_tenants);
	query->mask = packet->comp_mask;
	query->pattern = (struct pattern){ query_record(query), be64toh(query->mask),
					   query->header.modifier, query->subnet };
	for (size_t i = 0; i < ARRAY_LENGTH(record_types) && !query->type; i++)
		if (record_types[i]->attribute == query->header.attribute)
			query->type = record_types[i];
	if (check_request(query, packet))
		handler_for(query->type, query->header.method)(query);
	return true;
}

/* A table goes out by RMPP, even if it is empty. Everything else is one plain MAD. */
static void respond(struct query *query)
{
	bool table = wants_table(query) && !query->status;

	if (!query->status && !query->count && !table)
		query->status = SA_NO_RECORDS;

	size_t used = query->status ? SA_HEADER_BYTES : MAX(query->reply.count, SA_HEADER_BYTES);
	VEC_RESERVE(&query->reply, MAD_BYTES);
	if (used < MAD_BYTES)
		memset(query->reply.items + used, 0, MAD_BYTES - used);

	struct umad_sa_packet *packet = memset(query->reply.items, 0, SA_HEADER_BYTES);
	memcpy(packet, query->request, MAD_HEADER_BYTES);
	mad_make_response(query->reply.items, query->status);
	memcpy(&packet->comp_mask, query->request + offsetof(struct umad_sa_packet, comp_mask),
	       sizeof(packet->comp_mask));
	if (!query->status)
		packet->attr_offset = htobe16(stride_of(query) / RECORD_ALIGNMENT);
	if (query->header.method == UMAD_SA_METHOD_GET_MULTI)
		packet->mad_hdr.attr_id = htobe16(UMAD_SA_ATTR_PATH_REC);
	if (table)
		packet->rmpp_hdr = (struct umad_rmpp_hdr){
			.rmpp_version = UMAD_RMPP_VERSION,
			.rmpp_type = RMPP_TYPE_DATA,
			.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE |
					    (used <= MAD_BYTES ? RMPP_FIRST_AND_LAST : 0),
			.seg_num = htobe32(1),
			.paylen_newwin = htobe32(used - SA_HEADER_BYTES + SA_OWN_HEADER_BYTES),
		};
	mad_send_unanswered(query->sa->host.engine,
			    &(struct mad_message){ query->address, query->reply.items,
						   table ? used : MAD_BYTES });
}

static void visit_port(struct query *query, const struct port *port)
{
	const struct record_type *type = query->type;

	if (port && (type->ports != OF_END_PORTS || port_is_end(query->fabric, port)) &&
	    (type->ports != OF_SWITCHES || !port->number))
		type->visit_port(query, port);
}

bool query_advance(struct query *query)
{
	query->work = 1;
	if (!query->subnet && !start(query)) {
		query->sa->counters.dropped++;
		return true;
	}
	while (query->next < query->end && !query->status) {
		if (query->work++ >= SLICE_WORK)
			return false;
		if (query->type->visit_port)
			visit_port(query, query_port(query, query->next++));
		else
			query->type->visit(query, query->next++);
		if (query->waits)
			return false;
	}
	respond(query);
	return true;
}
