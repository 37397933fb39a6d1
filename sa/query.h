/* One request, from its arrival to its reply.
 *
 * A search is a range of numbered items, each of which offers a few records. It is worked off in
 * slices, between which the loop and other hosts have their turn. Set and Delete take one slice. */
#pragma once

#include "sa/layout.h"
#include "sa/ports.h"
#include "sa/selector.h"

enum {
	SA_HEADER_BYTES = 56, /* of the MAD, of RMPP and of the SA */
	SA_TABLE_MAX_BYTES = 32 << 20,
};

enum sa_status {
	SA_NO_RESOURCES = 0x100,
	SA_INVALID = 0x200,
	SA_NO_RECORDS = 0x300,
	SA_TOO_MANY_RECORDS = 0x400,
	SA_INVALID_GID = 0x500,
	SA_TOO_FEW_COMPONENTS = 0x600,
	SA_DENIED = 0x700,
};

struct query {
	struct sa *sa;
	struct client *client;
	STAILQ_ENTRY(query) queued;
	struct mad_address address;
	struct mad_header header;

	/* These are set when its turn comes. */
	const struct record_type *type;
	struct route_map *routes; /* holds `subnet`: a search ends on the one that it began on */
	const struct subnet *subnet;
	const struct fabric *fabric;
	const struct port *requester;
	bool trusted;
	uint64_t mask; /* as on the wire, for the IB_*_COMPMASK_* constants */
	struct pattern pattern;

	uint64_t next, end; /* the items that are left */
	void *state;	    /* the record type's; freed with the query */
	unsigned work;	    /* in this slice: items and records */
	bool waits;	    /* for an SMP whose context it is; see queue_resume */
	uint16_t status;
	uint32_t count;
	VEC(uint8_t) reply;

	size_t length;
	_Alignas(uint64_t) uint8_t request[]; /* at least MAD_BYTES */
};

/* How one attribute is served. Methods without a function are refused. */
struct record_type {
	uint16_t attribute;
	const struct layout *layout;
	const struct layout *reply_layout; /* NULL for the same */
	uint8_t only_method;		   /* if Get and GetTable are not the way to search */
	bool trusted_only;
	void (*begin)(struct query *query); /* sets the range of items, or refuses */
	void (*visit)(struct query *query, uint64_t item);
	/* In place of those two, for records that start with a LID: offers those of one port, which
	 * the requester may see. */
	void (*visit_port)(struct query *query, const struct port *port);
	enum { OF_ANY_PORT, OF_END_PORTS, OF_SWITCHES } ports;
	void (*censor)(uint8_t *record); /* hides what only trusted callers may see; optional */
	void (*set)(struct query *query);
	void (*delete)(struct query *query);
};

extern const struct record_type class_port_info_type, node_type, port_info_type, switch_info_type,
	link_type, sm_info_type, guid_info_type, pkey_table_type, sl2vl_type, vlarb_type, lft_type,
	mft_type, path_type, multipath_type, member_type, service_type, inform_info_type,
	inform_record_type;

struct query *query_create(struct sa *sa, const struct mad_message *message);
void query_destroy(struct query *query);
/* Does one slice of work. Returns true once the query has been answered or dropped. */
bool query_advance(struct query *query);

/* Whether a component mask names all of these components. */
static inline bool mask_has(uint64_t mask, uint64_t components)
{
	return (mask & components) == components;
}

static inline bool query_has(const struct query *query, uint64_t components)
{
	return mask_has(query->mask, components);
}

/* The request's record, aligned for the structures of ib_types.h. */
static inline const void *query_record(const struct query *query)
{
	return query->request + SA_HEADER_BYTES;
}

/* The LID that speaks for a port, as a record has it. */
static inline uint16_t query_lid(const struct query *query, const struct port *port)
{
	return htobe16(port_end(query->fabric, port)->lid);
}

/* The byte for an MTU, rate or lifetime if the mask names both components, else SELECT_ANY. */
static inline uint8_t mask_selection(uint64_t mask, uint64_t components, uint8_t byte)
{
	return mask_has(mask, components) ? byte : SELECT_ANY;
}

/* Adds a record to the reply. Returns the copy, or NULL if the query has failed. */
uint8_t *query_add(struct query *query, const void *record);
/* Adds a record if it matches the request, without what the requester may not see. */
void query_offer(struct query *query, const void *record);
/* Whether the requester may know of a port. */
bool query_sees(const struct query *query, const struct port *port);
bool query_sees_partition(const struct query *query, uint16_t pkey);
/* A `begin` for records that start with a LID: the items are the indices of ports, of all or of
 * those behind the LID that was asked for. */
void query_each_port(struct query *query);
/* The port of such an item, or NULL if it is virtual, has no LID, or is not the requester's to see.
 */
const struct port *query_port(const struct query *query, uint64_t item);

/* A `begin` whose items are the places of registrants. */
void query_each_registrant(struct query *query);

/* Fails the query and logs why, at a limited rate. The text follows the requester's name. Returns
 * false, for use in a `return`. */
bool query_refuse(struct query *query, uint16_t status, const char *format, ...) PRINTF_LIKE(3, 4);
/* The same without a log line, for what is normal. */
bool query_fail(struct query *query, uint16_t status);
