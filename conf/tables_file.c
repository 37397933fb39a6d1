/* Forwarding tables as dump_fts, ibroute and OpenSM print them:
 *
 *	Unicast lids [0x0-0x9] of switch Lid 2 guid 0x0002c90200000001 (leaf1):
 *	0x0001 003 : (Channel Adapter portguid 0x0002c90300000011: 'gpu001')
 */
#include "conf/lines.h"
#include "conf/sections.h"

/* Each table is as long as its highest LID. This is over 5,000 switches with every LID. */
enum { MAX_ENTRIES = 1 << 28 };

typedef VEC(uint8_t) port_vec;

struct tables_reader {
	struct arena *arena;
	struct fixed_tables *fixed;
	port_vec *ports; /* of the last switch, until its length is known */
	size_t entries;
};

static uint64_t guid_after(const char *line, const char *word)
{
	const char *found = strcasestr(line, word);

	return found ? strtoull(found + strlen(word), NULL, 16) : 0;
}

static void end_switch(struct tables_reader *tables)
{
	if (tables->fixed->switches.count)
		POLICY_LIST_SET(
			&tables->fixed->switches.items[tables->fixed->switches.count - 1].ports,
			tables->arena, tables->ports);
	tables->ports->count = 0;
}

static bool read_entry(struct tables_reader *tables, const char *line)
{
	char *after_lid, *after_port;
	unsigned long lid = strtoul(line, &after_lid, 16),
		      port = strtoul(after_lid, &after_port, 10);

	if (!tables->fixed->switches.count || after_port == after_lid || lid > LID_UNICAST_MAX ||
	    port > NO_ROUTE)
		return false;
	if (tables->ports->count <= lid) {
		size_t added = lid + 1 - tables->ports->count;

		VEC_RESERVE(tables->ports, lid + 1);
		memset(tables->ports->items + tables->ports->count, NO_ROUTE, added);
		tables->ports->count += added;
		tables->entries += added;
	}
	while (tables->fixed->guid_by_lid.count <= lid)
		POLICY_LIST_PUSH(&tables->fixed->guid_by_lid, tables->arena, 0);
	tables->ports->items[lid] = port;
	if (!tables->fixed->guid_by_lid.items[lid])
		tables->fixed->guid_by_lid.items[lid] = guid_after(after_port, "portguid ");
	return true;
}

static bool read_line(struct tables_reader *tables, const char *line)
{
	if (!strncasecmp(line, "0x", 2))
		return read_entry(tables, line);
	if (strncasecmp(line, "Unicast", strlen("Unicast")) != 0)
		return true; /* column titles and totals */

	uint64_t guid = guid_after(line, " guid ");
	end_switch(tables);
	POLICY_LIST_PUSH(&tables->fixed->switches, tables->arena,
			 (struct fixed_table){ .switch_guid = guid });
	return guid != 0;
}

static bool read_tables(struct conf_reader *reader, UNUSED const struct conf_field *field,
			const struct conf_node *node, void *value)
{
	struct fixed_tables *fixed = value;
	SCRATCH port_vec ports = { 0 };
	struct tables_reader tables = { reader->arena, fixed, &ports };
	struct policy_source source;

	if (!conf_read_file(reader, node, FILE_TABLES, &fixed->path, &source))
		return false;
	FOR_EACH_LINE (line, &source) {
		if (!read_line(&tables, line.text))
			return FAIL_AT(reader->error, line.place,
				       "cannot read this line; a table starts with \"Unicast lids "
				       "... guid 0x...\", and each entry is a LID and a port, as "
				       "in 0x0001 003");
		if (tables.entries > MAX_ENTRIES)
			return FAIL_AT(reader->error, line.place,
				       "the tables have more than %d entries in all", MAX_ENTRIES);
	}
	end_switch(&tables);
	return fixed->switches.count ||
	       CONF_FAIL(
		       reader, node,
		       "%s holds no forwarding table; write it with dump_fts or ibfm plan --tables",
		       fixed->path);
}

const struct conf_type conf_tables = { "FILE", read_tables, conf_write_text };
