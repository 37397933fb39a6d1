/* The node name map. Each line is GUID "name", as infiniband-diags and OpenSM read it. */
#include "conf/files.h"
#include "conf/lines.h"
#include "conf/sections.h"
#include "policy/pattern.h"

#include <ctype.h>

static bool parse_mapped_name(char *line, struct arena *arena, struct mapped_name *entry)
{
	const char *guid = strsep(&line, " \t");

	if (!line || !guid_parse(guid, &entry->guid))
		return false;
	line += strspn(line, " \t");

	bool quoted = *line == '"';
	size_t length = strcspn(line + quoted, quoted ? "\"" : "#");
	if (quoted && line[1 + length] != '"')
		return false;
	line += quoted;
	while (length && isblank((unsigned char)line[length - 1]))
		length--;
	entry->name = arena_printf(arena, "%.*s", (int)length, line);
	return length && length <= PATTERN_MAX_TEXT;
}

static bool read_name_map(struct conf_reader *reader, const struct conf_field *field,
			  const struct conf_node *node, void *value)
{
	struct name_map *map = value;
	struct policy_source source;
	VEC(struct mapped_name) names = { 0 };
	struct mapped_name entry;
	char *line;

	if (!conf_path.read(reader, field, node, &map->path))
		return false;
	if (!conf_files_read(reader->files, map->path, FILE_PLAIN, &source, reader->error))
		return CONF_FAIL(reader, node, "%s", reader->error->text);

	struct line_reader lines = line_reader_start(&source);
	while ((line = line_reader_next(&lines)) && parse_mapped_name(line, reader->arena, &entry))
		VEC_PUSH(&names, entry);
	POLICY_LIST_SET(&map->names, reader->arena, &names);
	VEC_FREE(&names);
	line_reader_free(&lines);
	if (!line && !map->names.count)
		return CONF_FAIL(reader, node, "%s holds no names; restore it, or remove this key",
				 map->path);
	return !line || FAIL(reader->error,
			     "%scannot read this line; write a GUID and a name of up to %d bytes, "
			     "as in 0x0002c90300000010 \"leaf1\"",
			     place_prefix(lines.place).text, PATTERN_MAX_TEXT);
}

static struct conf_node *write_name_map(struct conf_writer *writer, const struct conf_field *field,
					const void *value)
{
	return conf_path.write(writer, field, &((const struct name_map *)value)->path);
}

const struct conf_type conf_name_map = { "FILE", read_name_map, write_name_map };
