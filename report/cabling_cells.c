#include "report/cabling_cells.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *after_port_word(const char *text)
{
	text += !strncasecmp(text, "port", 4) ? 4 : tolower((unsigned char)*text) == 'p';
	return text + strspn(text, " ");
}

/* 1/7/2 or Port 1/7/2. Empty for anything else. */
static struct panel_label port_as_label(const char *text)
{
	struct panel_label label = { "" };

	if (panel_is_label(after_port_word(text)))
		snprintf(label.text, sizeof(label.text), "%s", after_port_word(text));
	return label;
}

/* 7, P7, Port 7, and 7.0 or 7,00 from a cell with decimals. Returns 0 for anything else. */
static unsigned port_number(const char *text)
{
	char *end;
	double number = strtod(after_port_word(text), &end);

	if (*end == ',')
		end += 1 + strspn(end + 1, "0");
	return !*end && number >= 1 && number <= MAX_PORTS && number == floor(number) ? number : 0;
}

bool cell_is_port(const char *text)
{
	return port_number(text) || *port_as_label(text).text;
}

static bool scan_after(const char **cursor, const char *word, unsigned *number)
{
	const char *at = *cursor + strspn(*cursor, " _");
	char *end;

	if (strncasecmp(at, word, strlen(word)) != 0)
		return false;
	*number = MIN(strtoul(at + strlen(word), &end, 10), MAX_PORTS + 1);
	*cursor = end;
	return *number >= 1 && *number <= MAX_PORTS;
}

/* `Blade 3_Port 2/4` is port 4 of the chip L03/U2. A blade with one chip has `Blade 3_Port 4`. */
static bool read_blade(const char *text, struct planned_end *end, struct arena *arena)
{
	unsigned blade, chip, port;

	if (!scan_after(&text, "blade", &blade) || !scan_after(&text, "port", &chip))
		return false;
	if (!*text) {
		port = chip;
		chip = 1;
	} else if (!scan_after(&text, "/", &port) || *text) {
		return false;
	}
	end->name = arena_printf(arena, "%s/L%02u/U%u", end->name, blade, chip);
	end->port = port;
	return true;
}

/* `gpu01 ibp3s0`, which is an adapter's description, or only its second word. */
static bool read_adapter(const char *text, struct planned_end *end, struct arena *arena)
{
	size_t length = strlen(end->name);

	if (!strncasecmp(text, end->name, length) && text[length] == ' ')
		end->adapter = arena_strdup(arena, text);
	else if (!fnmatch("@(ib|mlx|mthca|hca|qib)*[0-9]*", text, FNM_EXTMATCH | FNM_CASEFOLD))
		end->adapter = arena_printf(arena, "%s %s", end->name, text);
	return end->adapter;
}

bool cell_read_port(const char *text, struct planned_end *end, struct arena *arena)
{
	end->port = port_number(text);
	end->label = port_as_label(text);
	return cell_is_port(text) || read_blade(text, end, arena) || read_adapter(text, end, arena);
}

uint32_t cell_rate_mbps(const char *text)
{
	enum { SLOWEST_MBPS = 2500 };
	char compact[32] = "4x", *end;
	size_t used = 2;
	struct link_rate rate;

	for (; *text && used + 1 < sizeof(compact); text++)
		if (*text != ' ')
			compact[used++] = *text;
	if (link_rate_parse(compact + 2, &rate) || link_rate_parse(compact, &rate))
		return link_nominal_mbps(rate);

	const char *number = compact + (strncasecmp(compact + 3, "DR", 2) ? 2 : 5);
	double gbps = strtod(number, &end);
	int unit = toupper((unsigned char)*end);

	if (unit == 'M' || (!unit && gbps >= SLOWEST_MBPS))
		gbps /= 1000;
	else if (unit && unit != 'G')
		return 0;
	return gbps >= 1 && gbps <= 1e5 ? lrint(gbps * 1000) : 0;
}
