/* One panel for the senders and one for the victims, each with a line for off and one for on. No
 * text in the picture comes from nodes or users. */
#include "commands/congestion_simulate.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { WIDTH = 760, LEFT = 70, RIGHT = 730, HEADER = 50, PANEL = 260, PLOT = 190, TIME_TICKS = 5 };

static const struct line {
	const char *run, *style;
} lines[] = {
	{ "off", "stroke='#c2410c' stroke-dasharray='6 3'" },
	{ "on", "stroke='#1d4ed8'" },
};

static const json_t *series_of(const json_t *result, const struct line *line, const char *member)
{
	return json_object_get(json_object_get(result, line->run), member);
}

static double highest_rate(const json_t *result, const char *member)
{
	double highest = 1;
	json_t *value;
	size_t i;

	for (const struct line *line = lines; line < lines + ARRAY_LENGTH(lines); line++)
		json_array_foreach (series_of(result, line, member), i, value)
			highest = fmax(highest, json_number_value(value));
	return highest;
}

/* 1, 2 or 5 times a power of ten, so that a handful of steps reach `highest`. */
static double grid_step(double highest)
{
	double power = pow(10, floor(log10(highest / 2))), steps = highest / power;

	return power * (steps > 12 ? 5 : steps > 6 ? 2 : 1);
}

static void draw_panel(FILE *out, const json_t *result, const char *title, const char *member,
		       int top)
{
	double highest = highest_rate(result, member), step = grid_step(highest);
	int steps = (int)ceil(highest / step), bottom = top + PLOT;
	json_t *value;
	size_t i;

	fprintf(out, "<text x='%d' y='%d' font-weight='bold'>%s, Gb/s</text>\n", LEFT, top - 10,
		title);
	for (int tick = 0; tick <= steps; tick++) {
		int y = bottom - PLOT * tick / steps;

		fprintf(out, "<path d='M%d %dH%d' stroke='#ddd'/>", LEFT, y, RIGHT);
		fprintf(out, "<text x='%d' y='%d' text-anchor='end'>%g</text>\n", LEFT - 8, y + 4,
			tick * step);
	}
	for (int tick = 0; tick <= TIME_TICKS; tick++)
		fprintf(out, "<text x='%d' y='%d' text-anchor='middle'>%g ms</text>\n",
			LEFT + (RIGHT - LEFT) * tick / TIME_TICKS, bottom + 20,
			json_get_number(result, "duration_ms") * tick / TIME_TICKS);
	for (const struct line *line = lines; line < lines + ARRAY_LENGTH(lines); line++) {
		const json_t *series = series_of(result, line, member);

		fprintf(out, "<polyline fill='none' stroke-width='2' %s points='", line->style);
		json_array_foreach (series, i, value)
			fprintf(out, "%.1f,%.1f ",
				LEFT + (RIGHT - LEFT) * ((double)i + 0.5) /
						(double)json_array_size(series),
				bottom - PLOT * json_number_value(value) / (steps * step));
		fputs("'/>\n", out);
	}
}

static void draw(FILE *out, const json_t *result)
{
	bool has_victims = json_get_integer(result, "victims");
	int height = HEADER + PANEL * (1 + has_victims), x = RIGHT - 150;

	fprintf(out,
		"<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d "
		"%d' "
		"font-family='sans-serif' font-size='13'>\n"
		"<rect width='100%%' height='100%%' fill='white'/>\n"
		"<text x='%d' y='26' font-size='16'>Congestion control, modelled: %s with %d "
		"senders</text>\n",
		WIDTH, height, WIDTH, height, LEFT, json_get_text(result, "pattern"),
		(int)json_get_integer(result, "senders"));
	for (const struct line *line = lines; line < lines + ARRAY_LENGTH(lines); line++, x += 80)
		fprintf(out,
			"<path d='M%d 51h30' stroke-width='2' %s/><text x='%d' y='55'>%s</text>\n",
			x, line->style, x + 36, line->run);
	draw_panel(out, result, "All senders", "senders_gbps_over_time", HEADER + 15);
	if (has_victims)
		draw_panel(out, result, "All victims", "victims_gbps_over_time",
			   HEADER + 15 + PANEL);
	fputs("</svg>\n", out);
}

bool plot_simulation(const json_t *result, const char *path, struct error *error)
{
	FILE *out = fopen(path, "we");

	if (out) {
		draw(out, result);

		bool written = !ferror(out);

		if (!fclose(out) && written)
			return true;
	}
	return FAIL(error, "cannot write %s: %s", path, strerror(errno));
}
