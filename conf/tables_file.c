/* Forwarding tables as dump_fts, ibroute and OpenSM print them:
 *
 *	Unicast lids [0x0-0x9] of switch Lid 2 guid 0x0002c90200000001 (leaf1):
 *	0x0001 003 : (Channel Adapter portguid 0x0002c90300000011: 'gpu001')
 */
#include "conf/files.h"
#include "conf/lines.h"
#include "conf/sections.h"

/* Each table is as long as its highest LID. This is over 5,000 switches with every LID. */
enum { MAX_ENTRIES = 1 << 28 };

struct tables_reader {
	struct arena *arena;
	VEC(struct fixed_table) switches;
	VEC(uint8_t) ports; /* of the last switch */
	VEC(uint64_t) guid_by_lid;
	size_t entries;
};

static uint64_t guid_after(const char *line, const char *word)
{
	const char *found = strcasestr(line, word);

	return found ? strtoull(found + strlen(word), NULL, 16) : 0;
}

static void end_switch(struct tables_reader *tables)
{
	if (tables->switches.count)
		POLICY_LIST_SET(&tables->switches.items[tables->switches.count - 1].ports,
				tables->arena, &tables->ports);
	tables->ports.count = 0;
}

static bool read_entry(struct tables_reader *tables, const char *line)
{
	char *after_lid, *after_port;
	unsigned long lid = strtoul(line, &after_lid, 16),
		      port = strtoul(after_lid, &after_port, 10);

	if (!tables->switches.count || after_port == after_lid || lid > LID_UNICAST_MAX ||
	    port > NO_ROUTE)
		return false;
	if (tables->ports.count <= lid) {
		size_t added = lid + 1 - tables->ports.count;

		VEC_RESERVE(&tables->ports, lid + 1);
		memset(tables->ports.items + tables->ports.count, NO_ROUTE, added);
		tables->ports.count += added;
		tables->entries += added;
	}
	while (tables->guid_by_lid.count <= lid)
		VEC_PUSH(&tables->guid_by_lid, 0);
	tables->ports.items[lid] = port;
	if (!tables->guid_by_lid.items[lid])
		tables->guid_by_lid.items[lid] = guid_after(after_port, "portguid ");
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
	VEC_PUSH(&tables->switches, (struct fixed_table){ .switch_guid = guid });
	return guid != 0;
}

static bool read_tables(struct conf_reader *reader, const struct conf_field *field,
			const struct conf_node *node, void *value)
{
	struct fixed_tables *fixed = value;
	struct tables_reader tables = { .arena = reader->arena };
	struct policy_source source;
	const char *line;

	if (!conf_path.read(reader, field, node, &fixed->path))
		return false;
	if (!conf_files_read(reader->files, fixed->path, FILE_TABLES, &source, reader->error))
		return CONF_FAIL(reader, node, "%s", reader->error->text);

	struct line_reader lines = line_reader_start(&source);
	while ((line = line_reader_next(&lines)) && read_line(&tables, line) &&
	       tables.entries <= MAX_ENTRIES)
		continue;
	end_switch(&tables);
	POLICY_LIST_SET(&fixed->switches, reader->arena, &tables.switches);
	POLICY_LIST_SET(&fixed->guid_by_lid, reader->arena, &tables.guid_by_lid);
	VEC_FREE(&tables.switches);
	VEC_FREE(&tables.ports);
	VEC_FREE(&tables.guid_by_lid);
	line_reader_free(&lines);
	if (tables.entries > MAX_ENTRIES)
		return FAIL(reader->error, "%sthe tables have more than %d entries in all",
			    place_prefix(lines.place).text, MAX_ENTRIES);
	if (line)
		return FAIL(reader->error,
			    "%scannot read this line; a table starts with \"Unicast lids ... guid "
			    "0x...\", and each entry is a LID and a port, as in 0x0001 003",
			    place_prefix(lines.place).text);
	return fixed->switches.count ||
	       CONF_FAIL(
		       reader, node,
		       "%s holds no forwarding table; write it with dump_fts or ibfm plan --tables",
		       fixed->path);
}

static struct conf_node *write_tables(struct conf_writer *writer, const struct conf_field *field,
				      const void *value)
{
	return conf_path.write(writer, field, &((const struct fixed_tables *)value)->path);
}

const struct conf_type conf_tables = { "FILE", read_tables, write_tables };
