/* Writes layouts. A whole one starts each run of the daemon, and follows once the changes since the
 * last have outgrown it, so that no query replays much more than it needs. */
#include "base/bytes.h"
#include "fabric/names.h"
#include "past/internal.h"

/* What the oldest layout kept may be beyond the history's age. */
#define WHOLE_AT_LEAST_EVERY (168 * HOUR)

enum { CHANGES_TO_A_WHOLE = 2, ROW_BYTES = 32 /* that SQLite adds, or about */ };

struct node_bytes {
	size_t length;
	uint8_t bytes[NODE_HEAD_BYTES + sizeof(struct name) + MAX_PORTS * CABLE_BYTES];
};

struct writing {
	struct archive *archive;
	const struct census *before, *after; /* the first is NULL for a whole layout */
	int64_t id;
	uint64_t bytes;
};

static void encode_cable(const struct census *census, const struct port *port, uint8_t *at)
{
	const struct fabric *fabric = census->fabric;
	const struct port *peer = port_peer(fabric, port);
	struct link_rate possible = cable_possible_rate(fabric, port);

	memset(at, 0, CABLE_BYTES);
	at[CABLE_AT_PORT] = port->number;
	at[CABLE_AT_PEER_PORT] = peer->number;
	put_be64(at + CABLE_AT_PEER, port_node(fabric, peer)->guid);
	if (census_missing_since(census, port))
		return;
	put_be16(at + CABLE_AT_LID, port->lid);
	at[CABLE_AT_LMC] = port->lmc;
	at[CABLE_AT_IS_UP] = true;
	at[CABLE_AT_RATE] = port->rate.lanes;
	at[CABLE_AT_RATE + 1] = port->rate.speed;
	at[CABLE_AT_POSSIBLE_RATE] = possible.lanes;
	at[CABLE_AT_POSSIBLE_RATE + 1] = possible.speed;
}

static void encode_node(const struct census *census, const struct node *node,
			struct node_bytes *out)
{
	const char *description = node_description(census->fabric, node);
	uint8_t *at = mempcpy(out->bytes + NODE_HEAD_BYTES, description,
			      strnlen(description, sizeof(struct name) - 1));

	*at++ = '\0';
	out->bytes[NODE_AT_TYPE] = node->type;
	out->bytes[NODE_AT_PORTS] = node->port_count;
	put_be32(out->bytes + NODE_AT_VENDOR, node->vendor_id);
	put_be16(out->bytes + NODE_AT_DEVICE, node->device_id);
	FOR_EACH_PORT (port, census->fabric, node)
		if (port->peer != NO_INDEX) {
			encode_cable(census, port, at);
			at += CABLE_BYTES;
		}
	out->length = at - out->bytes;
}

static void put_row(struct writing *writing, sqlite3_stmt *insert, uint64_t guid, const void *bytes,
		    size_t length)
{
	sql_bind(insert, NUMBERS(writing->id, guid));
	sql_put(writing->archive, insert, bytes, length);
	writing->bytes += length + ROW_BYTES;
}

static void write_nodes(struct writing *writing)
{
	const struct census *before = writing->before, *after = writing->after;
	STATEMENT(insert, writing->archive, "INSERT INTO nodes VALUES (?, ?, ?)");
	struct node_bytes was, is;

	VEC_FOREACH (node, &after->fabric->nodes) {
		uint32_t index = before ? fabric_find_node(before->fabric, node->guid) : NO_INDEX;

		encode_node(after, node, &is);
		if (index != NO_INDEX)
			encode_node(before, fabric_node(before->fabric, index), &was);
		if (index == NO_INDEX || was.length != is.length ||
		    memcmp(was.bytes, is.bytes, is.length) != 0)
			put_row(writing, insert, node->guid, is.bytes, is.length);
	}
	if (before)
		VEC_FOREACH (node, &before->fabric->nodes)
			if (fabric_find_node(after->fabric, node->guid) == NO_INDEX)
				put_row(writing, insert, node->guid, NULL, 0);
}

/* Entries from `known` on count as changed. Returns the bytes written: at most twice the row's. */
static size_t encode_runs(const uint8_t *was, size_t known, const uint8_t *row, size_t length,
			  uint8_t *out)
{
	uint8_t *at = out;

	if (known >= length && !memcmp(was, row, length))
		return 0;
	for (size_t start = 0; start < length; start++) {
		size_t end = start;

		if (start < known && was[start] == row[start])
			continue;
		for (size_t next = start; next < length && next <= end + RUN_HEAD_BYTES; next++)
			if (next >= known || was[next] != row[next])
				end = next + 1;
		put_be16(at, start);
		put_be16(at + 2, end - start);
		at = mempcpy(at + RUN_HEAD_BYTES, row + start, end - start);
		start = end;
	}
	return at - out;
}

static void write_routes(struct writing *writing)
{
	const struct subnet *before = writing->before ? writing->before->subnet : NULL,
			    *after = writing->after->subnet;
	size_t length = after->tables->top_lid + 1;
	SCRATCH uint8_t *runs = xmalloc(2 * length + RUN_HEAD_BYTES);
	STATEMENT(insert, writing->archive, "INSERT INTO routes VALUES (?, ?, ?)");

	for (uint32_t i = 0; i < after->tables->switch_count; i++) {
		uint64_t guid = switch_node(after->fabric, i)->guid;
		uint32_t was = before ? fabric_find_switch(before->fabric, guid) : NO_INDEX;
		const uint8_t *row = tables_row(after->tables, i);
		size_t bytes = was == NO_INDEX ? encode_runs(row, 0, row, length, runs)
					       : encode_runs(tables_row(before->tables, was),
							     before->tables->top_lid + 1, row,
							     length, runs);

		if (bytes)
			put_row(writing, insert, guid, runs, bytes);
	}
}

void layout_write(struct archive *archive, const struct layout *layout)
{
	bool is_whole = !archive->last_layout ||
			archive->changed_bytes > CHANGES_TO_A_WHOLE * archive->whole_bytes ||
			layout->since - archive->whole_at > WHOLE_AT_LEAST_EVERY;
	struct writing writing = { archive, is_whole ? NULL : archive->last_layout, layout->census,
				   1 + sql_run(archive, "SELECT max(id) FROM layouts", NULL, 0) };

	write_nodes(&writing);
	write_routes(&writing);
	if (writing.bytes)
		sql_run(archive, "INSERT INTO layouts VALUES (?, ?, ?)",
			NUMBERS(writing.id, layout->since, is_whole));
	archive->changed_bytes = is_whole ? 0 : archive->changed_bytes + writing.bytes;
	if (is_whole) {
		archive->whole_bytes = writing.bytes;
		archive->whole_at = layout->since;
	}
	census_release(archive->last_layout);
	archive->last_layout = census_retain(layout->census);
}
