/* Cuts a file into lines, and hands each to the parser of its format. */
#include "base/text.h"
#include "fabric/topology/port_list.h"
#include "fabric/topology/records.h"
#include "fabric/topology/scan.h"

enum { MAX_INCLUDES = 1000, MAX_INCLUDE_DEPTH = 8, HEADING_BYTES = 2048 };

struct reader {
	struct draft draft;
	struct record_parser records;
	struct port_list ports;
	unsigned includes, depth;
	bool from_archive; /* which somebody else has made */
};

static bool parse_text(struct reader *reader, char *text, const char *name);

/* ibsim's `include "FILE"`. A relative path starts beside the including file. */
static bool include(struct reader *reader, struct place place, const char *path)
{
	struct draft *draft = &reader->draft;
	const char *slash = strrchr(place.file, '/');

	if (reader->from_archive)
		return FAIL_AT(draft->error, place,
			       "a topology in an archive may not include files");
	if (++reader->includes > MAX_INCLUDES || reader->depth == MAX_INCLUDE_DEPTH)
		return FAIL_AT(draft->error, place, "more than %d includes, or more than %d deep",
			       MAX_INCLUDES, MAX_INCLUDE_DEPTH);
	path = arena_printf(&draft->arena, "%.*s%s",
			    slash && *path != '/' ? (int)(slash + 1 - place.file) : 0, place.file,
			    path);

	SCRATCH char *text = topology_load_text(path, draft->error);
	if (!text)
		return FAIL_AT(draft->error, place, "%s", draft->error->text);
	reader->depth++;

	bool parsed = parse_text(reader, text, path);
	reader->depth--;
	return parsed;
}

static bool parse_line(struct reader *reader, struct place place, char *line)
{
	const char *path;

	if (scan_word(&line, "include"))
		return !(path = scan_quoted(&line)) || include(reader, place, path);

	const struct port_format *format = port_format_of(line);
	if (format)
		return port_list_parse_line(&reader->ports, format, place, line);
	return records_parse_line(&reader->records, place, line);
}

/* A carriage return ends a line as well: terminal logs use it on its own. */
static bool parse_text(struct reader *reader, char *text, const char *name)
{
	struct place place = { name, 1 };
	char counted_end = strchr(text, '\n') ? '\n' : '\r';

	for (char ending = 1; ending; place.line += ending == counted_end) {
		char *end = text + strcspn(text, "\r\n");

		ending = *end;
		*end = '\0';
		if (*text && !parse_line(reader, place, text))
			return false;
		text = end + 1;
	}
	return true;
}

/* ibdiagnet writes some twenty files, and heads most of them with its name. */
static bool is_from_ibdiagnet(const char *text, const char *name)
{
	SCRATCH char *start = allocated(strndup(text, HEADING_BYTES));
	const char *slash = strrchr(name, '/');

	return strstr(slash ? slash : name, "ibdiagnet") || strcasestr(start, "ibdiag") ||
	       strstr(start, "START_");
}

static bool parse_all(struct reader *reader, char *text, const char *name)
{
	struct draft *draft = &reader->draft;
	bool from_ibdiagnet = is_from_ibdiagnet(text, name);

	if (!parse_text(reader, text, name) || !records_finish(&reader->records) ||
	    !port_list_finish(&reader->ports))
		return false;
	if (!draft->nodes.count && from_ibdiagnet)
		return FAIL(draft->error,
			    "%s: ibfm does not read this file of ibdiagnet's; use "
			    "ibdiagnet2.ibnetdiscover or ibdiagnet2.lst, from the same directory",
			    name);
	return draft->nodes.count ||
	       FAIL(draft->error,
		    "%s: no nodes found; expected the output of ibnetdiscover or iblinkinfo, or a "
		    "link list (.lst)",
		    name);
}

/* Frees the text, and does so before the fabric is built, which keeps the peak of memory low. */
static struct fabric *read_and_free(char *text, const char *name, bool from_archive,
				    struct error *error)
{
	struct reader reader = { .draft.error = error,
				 .records.draft = &reader.draft,
				 .ports.draft = &reader.draft,
				 .from_archive = from_archive };
	bool parsed = parse_all(&reader, text + text_byte_order_mark(text), name);

	free(text);
	VEC_FREE(&reader.ports.lines);

	struct fabric *fabric = parsed ? draft_assemble(&reader.draft) : NULL;
	draft_free(&reader.draft);
	return fabric;
}

struct fabric *topology_read_text(const char *text, const char *name, struct error *error)
{
	return read_and_free(xstrdup(text), name, false, error);
}

struct fabric *topology_read_with_devices(const char *path, char **devices, struct error *error)
{
	struct topology_files files;

	if (devices)
		*devices = NULL;
	if (!topology_load(path, &files, error))
		return NULL;

	struct fabric *fabric = read_and_free(
		files.text, strcmp(path, "-") ? path : "standard input", files.from_archive, error);
	if (fabric && devices)
		*devices = files.devices;
	else
		free(files.devices);
	return fabric;
}

struct fabric *topology_read_file(const char *path, struct error *error)
{
	return topology_read_with_devices(path, NULL, error);
}
