/* The node name map. Each line is GUID "name", as infiniband-diags and OpenSM read it. */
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

static bool read_name_map(struct conf_reader *reader, UNUSED const struct conf_field *field,
			  const struct conf_node *node, void *value)
{
	struct name_map *map = value;
	struct policy_source source;
	struct mapped_name entry;

	if (!conf_read_file(reader, node, FILE_PLAIN, &map->path, &source))
		return false;
	FOR_EACH_LINE (line, &source) {
		if (!parse_mapped_name(line.text, reader->arena, &entry))
			return FAIL_AT(reader->error, line.place,
				       "cannot read this line; write a GUID and a name of up to %d "
				       "bytes, as in 0x0002c90300000010 \"leaf1\"",
				       PATTERN_MAX_TEXT);
		POLICY_LIST_PUSH(&map->names, reader->arena, entry);
	}
	return map->names.count ||
	       CONF_FAIL(reader, node, "%s holds no names; restore it, or remove this key",
			 map->path);
}

const struct conf_type conf_name_map = { "FILE", read_name_map, conf_write_text };
