#include "fabric/tables.h"

#include <string.h>

static size_t bytes_of(const struct tables *tables)
{
	return (size_t)tables->switch_count * tables->stride;
}

static struct tables *allocate(uint32_t switch_count, uint16_t top_lid)
{
	static _Atomic uint64_t last_edition;
	struct tables *tables = NEW(struct tables);

	tables->references = 1;
	tables->edition = ++last_edition;
	tables->switch_count = switch_count;
	tables->top_lid = top_lid;
	tables->stride = roundup(top_lid + 1u, LFT_BLOCK);
	tables->ports = xmalloc(bytes_of(tables));
	tables->rows = NEW_ARRAY(uint8_t *, switch_count);
	for (uint32_t at = 0; at < switch_count; at++)
		tables->rows[at] = tables->ports + (size_t)at * tables->stride;
	return tables;
}

struct tables *tables_create(uint32_t switch_count, uint16_t top_lid)
{
	struct tables *tables = allocate(switch_count, top_lid);

	memset(tables->ports, NO_ROUTE, bytes_of(tables));
	return tables;
}

struct tables *tables_revise(const struct tables *origin)
{
	struct tables *tables = allocate(origin->switch_count, origin->top_lid);

	for (uint32_t at = 0; at < tables->switch_count; at++)
		memcpy(tables_row(tables, at), tables_row(origin, at), tables->stride);
	tables->origin = origin->edition;
	return tables;
}

struct tables *tables_view(struct tables *viewed, const uint32_t *rows, uint32_t count)
{
	struct tables *view = NEW(struct tables);

	*view = (struct tables){
		.references = 1,
		.switch_count = count,
		.stride = viewed->stride,
		.top_lid = viewed->top_lid,
		.rows = NEW_ARRAY(uint8_t *, count),
		.viewed = tables_retain(viewed),
		.edition = viewed->edition,
	};
	for (uint32_t at = 0; at < count; at++)
		view->rows[at] = tables_row(viewed, rows[at]);
	return view;
}

void tables_keep_rows(struct tables *tables, const uint32_t *rows, uint32_t count)
{
	for (uint32_t at = 0; at < count; at++)
		if (rows[at] != at)
			tables_copy_row(tables, at, tables, rows[at]);
	tables->switch_count = count;
}

void tables_set(struct tables *tables, uint32_t switch_index, uint16_t lid, uint8_t port)
{
	tables_row(tables, switch_index)[lid] = port;
	if (tables->origin)
		VEC_PUSH(&tables->edits, (struct table_edit){ switch_index, lid });
}

void tables_trace(struct tables *tables, const struct tables *origin)
{
	tables->origin = origin->edition;
	tables->edits.count = 0;
	for (uint32_t at = 0; at < tables->switch_count; at++) {
		const uint8_t *new = tables_row(tables, at), *old = tables_row(origin, at);

		if (!memcmp(new, old, tables->stride))
			continue;
		for (unsigned first = 0; first < tables->stride; first += LFT_BLOCK)
			if (memcmp(new + first, old + first, LFT_BLOCK) != 0)
				for (unsigned lid = first; lid < first + LFT_BLOCK; lid++)
					if (new[lid] != old[lid])
						VEC_PUSH(&tables->edits,
							 (struct table_edit){ at, lid });
	}
}

void tables_copy_row(struct tables *to, uint32_t to_row, const struct tables *from,
		     uint32_t from_row)
{
	memcpy(tables_row(to, to_row), tables_row(from, from_row),
	       MIN(to->top_lid, from->top_lid) + 1u);
}

struct tables *tables_resized(const struct tables *tables, uint16_t top_lid)
{
	struct tables *copy = tables_create(tables->switch_count, top_lid);

	for (uint32_t at = 0; at < tables->switch_count; at++)
		tables_copy_row(copy, at, tables, at);
	return copy;
}

void tables_compare_row(const uint8_t *a, const uint8_t *b, size_t count, bool *differs)
{
	for (size_t first = 0, end; first < count; first = end) {
		end = MIN(first + LFT_BLOCK, count);
		if (memcmp(a + first, b + first, end - first) != 0)
			for (size_t lid = first; lid < end; lid++)
				differs[lid] |= a[lid] != b[lid];
	}
}

void tables_route_virtual_ports(struct tables *tables, const struct fabric *fabric)
{
	FOR_EACH_VIRTUAL_PORT (port, fabric) {
		uint16_t physical = port_physical(fabric, port)->lid;

		if (port->lid && port_owns_lid(fabric, port))
			for (uint32_t at = 0; at < tables->switch_count; at++)
				tables_set(tables, at, port->lid,
					   tables_port(tables, at, physical));
	}
}

struct tables *tables_retain(struct tables *tables)
{
	tables->references++;
	return tables;
}

void tables_release(struct tables *tables)
{
	if (!tables || --tables->references)
		return;
	tables_release(tables->viewed);
	free(tables->ports);
	free(tables->rows);
	VEC_FREE(&tables->edits);
	free(tables);
}

static enum path_end deliver(const struct fabric *fabric, const struct port *port, uint16_t lid)
{
	bool owns = port->lid && lid >= port->lid && lid - port->lid < 1 << port->lmc;

	if (!owns && fabric->virtuals.count)
		FOR_EACH_VIRTUAL_PORT_OF (each, fabric, port)
			owns |= each->lid && each->lid == lid;
	return owns ? PATH_ARRIVED : PATH_WRONG_PORT;
}

static enum path_end follow(const struct fabric *fabric, const struct tables *tables, uint16_t lid,
			    struct path *path)
{
	for (;;) {
		const struct port *port = fabric_port(fabric, path->last_port);
		const struct node *node = port_node(fabric, port);

		if (node->type == NODE_SWITCH) {
			uint8_t number = tables_port(tables, node->switch_index, lid);

			if (number > node->port_count)
				return PATH_NO_ROUTE;
			port = node_port(fabric, node, number);
			if (!number)
				return deliver(fabric, port, lid);
		} else if (path->count || deliver(fabric, port, lid) == PATH_ARRIVED) {
			return deliver(fabric, port, lid);
		}
		if (port->peer == NO_INDEX)
			return PATH_NO_CABLE;
		if (path->count == PATH_MAX_CABLES)
			return PATH_LOOPS;
		path->egress[path->count++] = port_index(fabric, port);
		path->last_port = port->peer;
	}
}

bool tables_walk(const struct fabric *fabric, const struct tables *tables, uint32_t source,
		 uint16_t lid, struct path *path)
{
	path->count = 0;
	path->last_port = port_index(fabric, port_physical(fabric, fabric_port(fabric, source)));
	path->end = follow(fabric, tables, lid, path);
	return path->end == PATH_ARRIVED;
}
