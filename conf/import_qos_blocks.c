#include "conf/import_qos_blocks.h"

#include "base/text.h"

enum { MAX_LINES = 100000 };

/* By enum qos_block_kind. Each ends with the same word after "end-". */
static const struct syntax {
	const char *section, *block;
	const char *const *keys; /* NULL for any */
} syntaxes[] = {
	{ "port-groups", "port-group",
	  (const char *const[]){ "name", "use", "port-guid", "port-name", "partition", "pkey",
				 "node-type", NULL } },
	{ "qos-levels", "qos-level",
	  (const char *const[]){ "name", "use", "sl", "mtu-limit", "rate-limit", "packet-life",
				 "pkey", "path-bits", NULL } },
	{ "qos-match-rules", "qos-match-rule",
	  (const char *const[]){ "use", "qos-level-name", "source", "destination", "qos-class",
				 "service-id", "pkey", NULL } },
	{ "qos-ulps" },
	{ "qos-setup" },
};

#define ULPS (&syntaxes[BLOCK_ULPS])
#define SETUP (&syntaxes[BLOCK_ULPS + 1])

struct parser {
	struct import *import;
	qos_block_list *blocks;
	struct place place, section_place;
	const struct syntax *section; /* NULL between sections */
	bool in_block;
	struct qos_block block; /* that is being read */
};

static const char *trimmed(struct arena *arena, const char *text, size_t length)
{
	return text_trim(arena_printf(arena, "%.*s", (int)length, text));
}

static const char *unquoted(struct arena *arena, const char *text)
{
	size_t length = strlen(text);

	return length > 1 && *text == '"' && text[length - 1] == '"'
		       ? trimmed(arena, text + 1, length - 2)
		       : text;
}

/* Up to the first `stop` outside quotes. */
static size_t span_until(const char *text, char stop)
{
	size_t length = 0;

	for (bool quoted = false; text[length] && (quoted || text[length] != stop); length++)
		quoted ^= text[length] == '"';
	return length;
}

const char *qos_next_item(struct arena *arena, const char **rest)
{
	const char *start = *rest;
	size_t length = span_until(start, ',');

	if (!*start)
		return NULL;
	*rest = start + length + (start[length] != '\0');
	return unquoted(arena, trimmed(arena, start, length));
}

const char *qos_block_value(struct arena *arena, const struct qos_block *block, const char *key)
{
	const char *value = NULL;

	VEC_FOREACH (line, &block->lines)
		if (!strcmp(line->key, key))
			value = line->value;
	return value ? unquoted(arena, value) : NULL;
}

static bool is_end_of(const char *line, const char *word)
{
	return !strncasecmp(line, "end-", 4) && !strcasecmp(line + 4, word);
}

static bool unexpected(const struct parser *parser, const char *line, const char *advice)
{
	return FAIL_AT(parser->import->error, parser->place, "\"%.80s\" does not belong here; %s",
		       line, advice);
}

static bool open_section(struct parser *parser, const char *line)
{
	const char *names[ARRAY_LENGTH(syntaxes) + 1] = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(syntaxes); i++) {
		names[i] = syntaxes[i].section;
		if (!strcasecmp(line, names[i]))
			parser->section = &syntaxes[i];
	}
	parser->section_place = parser->block.place = parser->place;
	parser->in_block = parser->section == ULPS;
	if (parser->section == SETUP)
		import_note(parser->import, IMPORT_NOTE, parser->place,
			    "qos-setup: left out, since OpenSM ignores it too");
	return parser->section || unexpected(parser, line, conf_suggest(line, names).text);
}

static void close_block(struct parser *parser)
{
	parser->block.kind = parser->section - syntaxes;
	parser->block.name = qos_block_value(parser->import->arena, &parser->block, "name");
	POLICY_LIST_PUSH(parser->blocks, parser->import->arena, parser->block);
	parser->block = (struct qos_block){ 0 };
	parser->in_block = false;
}

static bool add_line(struct parser *parser, const char *text)
{
	struct arena *arena = parser->import->arena;
	const char *colon = strchr(text, ':');
	const char *const *known = parser->section->keys;

	if (!colon)
		return unexpected(
			parser, text,
			arena_printf(arena, "write KEY: VALUE, or end-%s",
				     known ? parser->section->block : parser->section->section));

	const char *key = trimmed(arena, text, colon - text);

	while (known && *known && strcasecmp(*known, key) != 0)
		known++;
	if (known && !*known)
		return unexpected(parser, key, conf_suggest(key, parser->section->keys).text);
	POLICY_LIST_PUSH(&parser->block.lines, arena,
			 (struct qos_line){ known ? *known : key,
					    trimmed(arena, colon + 1, strlen(colon + 1)),
					    parser->place });
	return true;
}

static bool parse_line(struct parser *parser, const char *line)
{
	const struct syntax *section = parser->section;

	if (!section)
		return open_section(parser, line);
	if (is_end_of(line, section->section) && (!parser->in_block || section == ULPS)) {
		if (section == ULPS)
			close_block(parser);
		parser->section = NULL;
	} else if (section == SETUP) {
		return true;
	} else if (parser->in_block) {
		if (!section->block || !is_end_of(line, section->block))
			return add_line(parser, line);
		close_block(parser);
	} else if (!strcasecmp(line, section->block)) {
		parser->in_block = true;
		parser->block.place = parser->place;
	} else {
		return unexpected(parser, line,
				  arena_printf(parser->import->arena, "write %s, or end-%s",
					       section->block, section->section));
	}
	return true;
}

bool import_read_qos_blocks(struct import *import, const struct policy_source *source,
			    qos_block_list *blocks)
{
	struct parser parser = { import, blocks };

	FOR_EACH_LINE (line, source) {
		parser.place = line.place;
		if (line.place.line > MAX_LINES)
			return FAIL(import->error, "%s has more than %d lines", source->path,
				    MAX_LINES);
		if (!parse_line(&parser,
				trimmed(import->arena, line.text, span_until(line.text, '#'))))
			return false;
	}
	return !parser.section ||
	       FAIL_AT(import->error, parser.section_place, "this section has no end; add end-%s",
		       parser.section->section);
}
