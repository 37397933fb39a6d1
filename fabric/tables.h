/* The unicast forwarding tables of all switches, and walking a path through them. */
#pragma once

#include "fabric/fabric.h"

#include <stdatomic.h>

enum { LFT_BLOCK = 64, NO_ROUTE = 0xff };

struct table_edit {
	uint32_t switch_index;
	uint16_t lid;
};

/* One row for each switch of a fabric, by switch index. Immutable once shared.
 *
 * A revision is a copy that lists every entry in which it differs from its origin, so that nobody
 * has to search for those. It may lack the rows of switches that have gone. */
struct tables {
	atomic_uint references;
	uint32_t switch_count;
	uint32_t stride; /* bytes in a row: whole blocks, NO_ROUTE after top_lid */
	uint16_t top_lid;
	uint8_t **rows;
	uint8_t *ports;	       /* the rows, one after the other; NULL in a view */
	struct tables *viewed; /* whose rows a view has */
	uint64_t edition;      /* the same only for tables that give each switch the same row */
	uint64_t origin;       /* the edition that they are a revision of, or 0 */
	VEC(struct table_edit) edits;
};

/* Every entry is NO_ROUTE. The caller holds the one reference. */
struct tables *tables_create(uint32_t switch_count, uint16_t top_lid);
/* A copy for the caller to change, with that top LID. */
struct tables *tables_resized(const struct tables *tables, uint16_t top_lid);
/* A revision without edits so far. It must be changed only by tables_set. */
struct tables *tables_revise(const struct tables *origin);
/* Some rows of other tables, which it retains, without a copy. */
struct tables *tables_view(struct tables *viewed, const uint32_t *rows, uint32_t count);
/* Removes all rows but these, which are given in ascending order. */
void tables_keep_rows(struct tables *tables, const uint32_t *rows, uint32_t count);
void tables_set(struct tables *tables, uint32_t switch_index, uint16_t lid, uint8_t port);
/* Makes tables of the same size, however they were changed, a revision of `origin`. */
void tables_trace(struct tables *tables, const struct tables *origin);
/* As many entries as both have. */
void tables_copy_row(struct tables *to, uint32_t to_row, const struct tables *from,
		     uint32_t from_row);
/* Sets `differs` for each of so many entries in which two rows do. */
void tables_compare_row(const uint8_t *a, const uint8_t *b, size_t count, bool *differs);
/* Sends each virtual port's own LID wherever its physical port's goes. */
void tables_route_virtual_ports(struct tables *tables, const struct fabric *fabric);
struct tables *tables_retain(struct tables *tables);
void tables_release(struct tables *tables);

static inline uint8_t *tables_row(const struct tables *tables, uint32_t switch_index)
{
	return tables->rows[switch_index];
}

static inline uint8_t tables_port(const struct tables *tables, uint32_t switch_index, unsigned lid)
{
	return lid <= tables->top_lid ? tables_row(tables, switch_index)[lid] : NO_ROUTE;
}

static inline bool tables_are_revision_of(const struct tables *tables, const struct tables *origin)
{
	return tables->origin == origin->edition;
}

enum path_end { PATH_ARRIVED, PATH_NO_ROUTE, PATH_NO_CABLE, PATH_WRONG_PORT, PATH_LOOPS };

enum { PATH_MAX_CABLES = 128 };

struct path {
	enum path_end end;
	uint32_t last_port; /* by which the last node was entered; the source if none was */
	unsigned count;
	uint32_t egress[PATH_MAX_CABLES]; /* the port by which it leaves each node */
};

/* Follows a packet for `lid` from an end port. Returns whether it reaches that LID's owner. */
bool tables_walk(const struct fabric *fabric, const struct tables *tables, uint32_t source,
		 uint16_t lid, struct path *path);

/* One Set of one block. */
struct table_write {
	uint32_t switch_index;
	uint32_t step; /* sent only when every write of an earlier step has been acknowledged */
	uint16_t block;
	bool opens;    /* of the first step, and to be sent before any link between switches is made
			  Active */
	bool withheld; /* not to be sent, and the block must stay as earlier writes left it */
	bool in_gap;   /* its step withdraws working routes, or gives them back */
	uint8_t ports[LFT_BLOCK];
};

/* A safe way from the previous tables to new ones, in order of step. A block may be written
 * several times. Blocks that it does not mention can be written at any time. */
typedef VEC(struct table_write) table_write_vec;

/* A block of a switch's table whose contents are not known. */
struct table_doubt {
	uint64_t guid;
	uint16_t block;
	bool unread;		     /* it may hold anything */
	uint8_t ports[2][LFT_BLOCK]; /* or else: before and after a write that was not confirmed */
};

typedef VEC(struct table_doubt) table_doubt_vec;
