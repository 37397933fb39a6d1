/* Reading what the cables should be. In a spreadsheet, columns are found by their headings: the
 * first node goes with the first port, the second with the second, and other columns
 * are ignored. */
#include "fabric/topology/topology.h"
#include "perf/survey.h"
#include "report/cabling_cells.h"
#include "report/describe.h"
#include "report/sheet.h"

#include <ctype.h>
#include <fnmatch.h>

enum { HEADING_SEARCH_BYTES = 16 << 10, PLAN_MAX_BYTES = 64 << 20 };

enum role { NODE, PORT, GUID, RATE, LOCATION, LINK_TYPE, STATE, ROLES, IGNORED = ROLES };

#define NO_COLUMN SIZE_MAX

struct columns {
	size_t of[ROLES][2]; /* by side; NO_COLUMN if there is none */
	unsigned counts[ROLES];
};

struct plan_reader {
	struct cabling_plan *plan;
	const char *path;
	struct sheet sheet;
	struct columns columns;
	struct error *error;
};

/* `words` is a list with a space after each. */
static bool mentions(const char *heading, const char *words, bool whole)
{
	for (size_t length; (length = strcspn(words, " ")); words += length + 1)
		if (whole ? strlen(heading) == length && !strncmp(heading, words, length)
			  : memmem(heading, strlen(heading), words, length) != NULL)
			return true;
	return false;
}

static enum role role_of(const char *cell)
{
	static const char sides[] =
		"a b from to source destination src dst dest target local remote peer start end "
		"aend bend enda endb aside bside sidea sideb leaf spine core server ";
	char heading[32];
	size_t used = 0;

	for (; *cell && used + 1 < sizeof(heading); cell++)
		if (isalpha((unsigned char)*cell))
			heading[used++] = tolower((unsigned char)*cell);
	heading[used] = '\0';
	if (mentions(heading, "linktype ", true))
		return LINK_TYPE;
	if (mentions(heading, "state domain ", true))
		return STATE;
	if (mentions(heading, "location rack ", false) && !mentions(heading, "racku ", false))
		return LOCATION;
	if (mentions(heading, "type model rack slot serial label cable note comment unit role ",
		     false))
		return IGNORED;
	if (strstr(heading, "guid"))
		return GUID;
	if (mentions(heading, "rate speed ", false))
		return RATE;
	if (mentions(heading, "port interface ", false))
		return PORT;
	return mentions(heading, "node device switch host name ", false) ||
			       mentions(heading, sides, true)
		       ? NODE
		       : IGNORED;
}

static struct columns no_columns(void)
{
	struct columns columns = { 0 };

	memset(columns.of, 0xff, sizeof(columns.of));
	return columns;
}

static struct columns read_headings(const struct sheet *sheet, const struct sheet_row *row)
{
	struct columns columns = no_columns();

	for (size_t i = 0; i < row->count; i++) {
		enum role role = role_of(sheet_cell(sheet, row, i));

		if (role != IGNORED && columns.counts[role]++ < 2)
			columns.of[role][columns.counts[role] - 1] = i;
	}
	return columns;
}

static bool is_heading(const struct sheet *sheet, const struct sheet_row *row)
{
	struct columns columns = read_headings(sheet, row);

	for (int side = 0; side < 2; side++)
		if (isdigit((unsigned char)sheet_cell(sheet, row, columns.of[PORT][side])[0]))
			return false;
	return columns.counts[PORT] >= 2 &&
	       (columns.counts[NODE] >= 2 || columns.counts[GUID] >= 2);
}

/* Without headings, a plan is: node, port, node, port, and perhaps rate. A run of numbers is
 * rather a directed route, from the progress lines of a dump. */
static bool is_bare_cable(const struct sheet *sheet, const struct sheet_row *row)
{
	return *sheet_cell(sheet, row, 0) && cell_is_port(sheet_cell(sheet, row, 1)) &&
	       sheet_cell(sheet, row, 2)[strspn(sheet_cell(sheet, row, 2), "0123456789")] &&
	       cell_is_port(sheet_cell(sheet, row, 3));
}

static struct columns bare_columns(void)
{
	struct columns columns = no_columns();

	for (size_t side = 0; side < 2; side++) {
		columns.of[NODE][side] = 2 * side;
		columns.of[PORT][side] = 2 * side + 1;
	}
	columns.of[RATE][0] = 4;
	return columns;
}

static const struct sheet_row *find_first_row(const struct sheet *sheet)
{
	VEC_FOREACH (row, &sheet->rows)
		if (is_heading(sheet, row))
			return row;
	VEC_FOREACH (row, &sheet->rows)
		if (is_bare_cable(sheet, row))
			return row;
	return NULL;
}

/* The separator that makes a plan of the text's beginning, or 0. */
static char find_separator(const char *text)
{
	SCRATCH char *start = allocated(strndup(text, HEADING_SEARCH_BYTES));
	char found = 0;

	for (const char *separator = ",;\t|"; *separator && !found; separator++) {
		struct sheet sheet = sheet_parse(start, *separator);

		found = find_first_row(&sheet) ? *separator : 0;
		sheet_free(&sheet);
	}
	return found;
}

static const char *cell_of(const struct plan_reader *reader, const struct sheet_row *row,
			   enum role role, int side)
{
	const char *cell = sheet_cell(&reader->sheet, row, reader->columns.of[role][side]);

	return cell + (*cell == '\''); /* which marks a cell as text */
}

static bool is_blank(const char *cell)
{
	return !*cell || !strcmp(cell, "-") || !strcasecmp(cell, "n/a");
}

static bool read_end(struct plan_reader *reader, const struct sheet_row *row, int side,
		     struct planned_end *end)
{
	const char *name = cell_of(reader, row, NODE, side),
		   *port = cell_of(reader, row, PORT, side);
	const char *guid = cell_of(reader, row, GUID, side);
	const char *location = cell_of(reader, row, LOCATION, side);
	char *guid_end;

	end->name = arena_strdup(&reader->plan->arena, is_blank(name) ? guid : name);
	end->guid = strtoull(guid, &guid_end, 16);
	if (reader->columns.counts[LOCATION] == 2 && !is_blank(location))
		end->location = arena_strdup(&reader->plan->arena, location);
	if (!is_blank(port) && !cell_read_port(port, end, &reader->plan->arena))
		return FAIL(reader->error,
			    "%s:%u: \"%s\" is no port number; write it as `ibfm links` does, from "
			    "1 to %d, as a label such as 1/7/2, or as an adapter such as mlx5_0",
			    reader->path, row->line, port, MAX_PORTS);
	if (*guid_end && !is_blank(guid))
		return FAIL(reader->error,
			    "%s:%u: \"%s\" is no GUID; write it with 0x, or leave it out",
			    reader->path, row->line, guid);
	return true;
}

static bool has_node(const struct plan_reader *reader, const struct sheet_row *row, int side)
{
	return !is_blank(cell_of(reader, row, NODE, side)) ||
	       !is_blank(cell_of(reader, row, GUID, side));
}

static bool matches(const char *cell, const char *pattern)
{
	return !fnmatch(pattern, cell, FNM_EXTMATCH | FNM_CASEFOLD);
}

/* A plan of the whole room also has cables that are not InfiniBand's. */
static bool is_no_cable(const struct plan_reader *reader, const struct sheet_row *row)
{
	return matches(sheet_cell(&reader->sheet, row, 0),
		       "@(#*|@(total|totals|sum|subtotal|grand total)?(:))") ||
	       is_heading(&reader->sheet, row) ||
	       matches(cell_of(reader, row, LINK_TYPE, 0),
		       "*@(mgmt|management|serial|console|power|ethernet)*");
}

/* A row with only one end is a note or a spare port. */
static bool read_row(struct plan_reader *reader, const struct sheet_row *row)
{
	struct planned_cable cable = { .file = reader->path, .line = row->line };
	const char *rate = cell_of(reader, row, RATE, 0);

	if (is_no_cable(reader, row))
		return true;
	for (int side = 0; side < 2; side++)
		if (!has_node(reader, row, side))
			return !has_node(reader, row, !side) ||
			       is_blank(cell_of(reader, row, PORT, side)) ||
			       FAIL(reader->error,
				    "%s:%u: port %s has no node; if cells are merged, repeat its "
				    "name",
				    reader->path, row->line, cell_of(reader, row, PORT, side));
	if (!read_end(reader, row, 0, &cable.ends[0]) || !read_end(reader, row, 1, &cable.ends[1]))
		return false;
	for (int column = 0; column < 2; column++)
		cable.unused |=
			matches(cell_of(reader, row, STATE, column), "@(disabled|disconnected)");
	cable.rate = arena_strdup(&reader->plan->arena, rate);
	cable.mbps = cell_rate_mbps(rate);
	if (!cable.mbps && !is_blank(rate))
		return FAIL(reader->error,
			    "%s:%u: \"%s\" is no rate; write one such as 4xHDR or 200G",
			    reader->path, row->line, rate);
	VEC_PUSH(&reader->plan->cables, cable);
	return true;
}

static bool read_sheet(struct plan_reader *reader)
{
	const struct sheet *sheet = &reader->sheet;
	const struct sheet_row *first = find_first_row(sheet);
	size_t before = reader->plan->cables.count;

	if (sheet->unfinished_line)
		return FAIL(reader->error, "%s:%u: a quote is never closed; is the file truncated?",
			    reader->path, sheet->unfinished_line);
	if (!first)
		return FAIL(reader->error, "%s: it lists no cables", reader->path);
	reader->columns = is_heading(sheet, first) ? read_headings(sheet, first) : bare_columns();

	const unsigned *counts = reader->columns.counts;
	if (counts[NODE] > 2 || counts[PORT] > 2 || counts[GUID] > 2 || counts[NODE] == 1 ||
	    counts[GUID] == 1)
		return FAIL(
			reader->error,
			"%s:%u: %u columns name a node, %u a port and %u a GUID; there must be two "
			"of each that is used, so rename the others",
			reader->path, first->line, counts[NODE], counts[PORT], counts[GUID]);
	for (const struct sheet_row *row = first; row < sheet->rows.items + sheet->rows.count;
	     row++)
		if (!read_row(reader, row))
			return false;
	return reader->plan->cables.count > before ||
	       FAIL(reader->error, "%s: it lists no cables", reader->path);
}

static struct planned_end end_in_dump(struct cabling_plan *plan, const struct fabric *dump,
				      const struct port *port)
{
	const struct node *node = port_node(dump, port);

	return (struct planned_end){ .name = arena_strdup(&plan->arena,
							  node_title(dump, node).text),
				     .guid = node->guid,
				     .has_namesake = node->has_namesake,
				     .port = port->number,
				     .label = port_panel(dump, port) };
}

static bool read_dump(struct cabling_plan *plan, const char *text, const char *path,
		      struct error *error)
{
	struct fabric *dump = topology_read_text(text, path, error);

	if (!dump)
		return strstr(error->text, "no nodes found")
			       ? FAIL(error,
				      "%s, or CSV with headings such as node_a, port_a, node_b, "
				      "port_b",
				      error->text)
			       : false;
	VEC_FOREACH (port, &dump->ports) {
		if (!port_leads_cable(dump, port))
			continue;

		struct planned_cable cable = {
			{ end_in_dump(plan, dump, port),
			  end_in_dump(plan, dump, port_peer(dump, port)) },
			link_nominal_mbps(port->rate),
			arena_strdup(&plan->arena, link_rate_text(port->rate).text),
		};
		VEC_PUSH(&plan->cables, cable);
	}
	fabric_destroy(dump);
	return true;
}

bool cabling_plan_load(struct cabling_plan *plan, const char *path, struct error *error)
{
	SCRATCH char *text = topology_load_text(path, error);

	if (!text)
		return false;

	/* The dump comes first, since a description in it can look like a row of cells. */
	bool loaded = read_dump(plan, text, path, error);
	char separator = find_separator(loaded ? "" : text);

	if (separator && strlen(text) > PLAN_MAX_BYTES) {
		error_set(error, "%s: larger than %d MiB", path, PLAN_MAX_BYTES >> 20);
	} else if (separator) {
		struct plan_reader reader = { plan, arena_strdup(&plan->arena, path),
					      sheet_parse(text, separator), .error = error };

		loaded = read_sheet(&reader);
		sheet_free(&reader.sheet);
	}
	return loaded;
}

void cabling_plan_free(struct cabling_plan *plan)
{
	VEC_FREE(&plan->cables);
	arena_free(&plan->arena);
}
