#include "report/exports.h"

#include "base/text.h"
#include "perf/survey.h"
#include "report/describe.h"
#include "report/tiers.h"

#include <csv.h>
#include <inttypes.h>

struct printable_title {
	char text[PRINTABLE_SIZE(sizeof(struct name))];
};

static struct printable_title printable_title(struct name name)
{
	struct printable_title title;

	text_printable(title.text, sizeof(title.text), name.text);
	return title;
}

/* Spreadsheets run a cell that starts with one of these, quoted or not. An apostrophe
 * stops that. */
void csv_write_text(FILE *out, const char *text)
{
	char first = text[strspn(text, " ")];
	SCRATCH char *cell = xasprintf("%s%s", first && strchr("=+-@'", first) ? "'" : "", text);

	csv_fwrite(out, cell, strlen(cell));
}

static void write_csv_end(const struct fabric *fabric, const struct port *port, FILE *out)
{
	csv_write_text(out, printable_title(node_title(fabric, port_node(fabric, port))).text);
	fprintf(out, ",%u,", port->number);
}

void export_csv(const struct fabric *fabric, FILE *out)
{
	SCRATCH uint32_t *order = nodes_in_order(fabric);

	fputs("node_a,port_a,node_b,port_b,rate,guid_a,guid_b\n", out);
	for (size_t i = 0; i < fabric->nodes.count; i++) {
		const struct node *node = fabric_node(fabric, order[i]);

		FOR_EACH_PORT (port, fabric, node) {
			if (!port_leads_cable(fabric, port))
				continue;

			const struct port *peer = port_peer(fabric, port);
			write_csv_end(fabric, port, out);
			write_csv_end(fabric, peer, out);
			fprintf(out, "%s,0x%016" PRIx64 ",0x%016" PRIx64 "\n",
				link_data_mbps(port->rate) ? link_rate_text(port->rate).text : "",
				node->guid, port_node(fabric, peer)->guid);
		}
	}
}

/* Graphviz expands both backslashes and entities in a label. */
static void write_dot_node(const struct fabric *fabric, const struct node *node, FILE *out)
{
	struct printable_title title = printable_title(node_unique_title(fabric, node));

	fprintf(out, "\tn%016" PRIx64 " [label=\"", node->guid);
	for (const char *at = title.text; *at; at++) {
		if (*at == '"' || *at == '\\')
			fputc('\\', out);
		if (*at == '&')
			fputs("&amp;", out);
		else
			fputc(*at, out);
	}
	fprintf(out, "\"%s];\n", node->type == NODE_SWITCH ? ", shape=box" : "");
}

static void write_dot_ranks(const struct fabric *fabric, const struct tiers *tiers, FILE *out)
{
	for (unsigned tier = 0; tier < tiers->count; tier++) {
		fputs("\t{ rank=same;", out);
		for (uint32_t i = 0; i < fabric->switches.count; i++)
			if (tiers->tier[i] == tier)
				fprintf(out, " n%016" PRIx64 ";", switch_node(fabric, i)->guid);
		fputs(" }\n", out);
	}
}

static int height_of(const struct fabric *fabric, const struct tiers *tiers,
		     const struct port *port)
{
	uint32_t index = port_node(fabric, port)->switch_index;

	return index == NO_INDEX ? -1 : (int)tiers->tier[index];
}

void export_dot(const struct fabric *fabric, FILE *out)
{
	struct tiers tiers = tiers_find(fabric);

	fputs("graph fabric {\n\tranksep=2;\n", out);
	VEC_FOREACH (node, &fabric->nodes)
		write_dot_node(fabric, node, out);
	if (tiers.is_tree)
		write_dot_ranks(fabric, &tiers, out);
	VEC_FOREACH (port, &fabric->ports) {
		if (!port_leads_cable(fabric, port))
			continue;

		/* The first of the two is drawn above the second. */
		const struct port *peer = port_peer(fabric, port);
		bool is_upper = height_of(fabric, &tiers, port) >= height_of(fabric, &tiers, peer);
		const struct port *upper = is_upper ? port : peer, *lower = is_upper ? peer : port;

		fprintf(out, "\tn%016" PRIx64 " -- n%016" PRIx64 " [tooltip=\"%u - %u %s\"];\n",
			port_node(fabric, upper)->guid, port_node(fabric, lower)->guid,
			upper->number, lower->number, link_rate_text(port->rate).text);
	}
	fputs("}\n", out);
	tiers_free(&tiers);
}
