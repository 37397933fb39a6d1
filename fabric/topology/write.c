/* Writes a fabric as ibnetdiscover does, so that ibsim and our own reader both take it. */
#include "base/text.h"
#include "fabric/names.h"
#include "fabric/topology/draft.h"

#include <inttypes.h>
#include <string.h>

/* A description that can stand between quotes. Like ibnetdiscover, this blanks what is not
 * printable; escapes could outgrow the 255 bytes that ibsim reads of a line. */
static struct name quotable(const struct fabric *fabric, const struct node *node)
{
	char printable[PRINTABLE_SIZE(sizeof(struct name))];
	struct name name;

	snprintf(name.text, sizeof(name.text), "%s", node_description(fabric, node));

	bool clean = !strcmp(text_printable(printable, sizeof(printable), name.text), name.text);
	for (char *at = name.text; *at; at++)
		if (*at == '"')
			*at = '\'';
		else if (!clean && ((unsigned char)*at < ' ' || (unsigned char)*at > '~'))
			*at = ' ';
	return name;
}

/* ibsim takes any = on a cable's line for an option, and refuses the file. */
static struct name quotable_on_cable(const struct fabric *fabric, const struct node *node)
{
	struct name name = quotable(fabric, node);

	for (char *at = name.text; (at = strchr(at, '=')); at++)
		*at = ':';
	return name;
}

static void write_cable(const struct fabric *fabric, const struct port *port, FILE *out)
{
	const struct port *peer = port_peer(fabric, port);
	const struct node *far = port_node(fabric, peer);
	bool on_switch = port_node(fabric, port)->type == NODE_SWITCH;

	fprintf(out, "[%u]", port->number);
	if (!on_switch)
		fprintf(out, "(%" PRIx64 ") ", port->guid);
	fprintf(out, "\t\"%c-%016" PRIx64 "\"[%u]", node_type_letter(far->type), far->guid,
		peer->number);
	if (far->type != NODE_SWITCH)
		fprintf(out, "%s(%" PRIx64 ") ", on_switch ? "" : " ", peer->guid);
	fputs("\t\t# ", out);
	if (!on_switch)
		fprintf(out, "lid %u lmc %u ", port->lid, port->lmc);
	fprintf(out, "\"%s\" lid %u", quotable_on_cable(fabric, far).text,
		port_end(fabric, peer)->lid);
	if (link_data_mbps(port->rate))
		fprintf(out, " %s", link_rate_text(port->rate).text);
	fputc('\n', out);
}

static void write_node(const struct fabric *fabric, const struct node *node, FILE *out)
{
	const struct port *port0 = node_port(fabric, node, 0);

	fprintf(out, "\nvendid=0x%x\ndevid=0x%x\n", node->vendor_id, node->device_id);
	if (node->system_guid)
		fprintf(out, "sysimgguid=0x%" PRIx64 "\n", node->system_guid);
	if (node->type == NODE_SWITCH)
		fprintf(out, "switchguid=0x%" PRIx64 "(%" PRIx64 ")\nSwitch", node->guid,
			port0->guid);
	else if (node->type == NODE_ROUTER)
		fprintf(out, "rtguid=0x%" PRIx64 "\nRt", node->guid);
	else
		fprintf(out, "caguid=0x%" PRIx64 "\nCa", node->guid);
	fprintf(out, "\t%u \"%c-%016" PRIx64 "\"\t\t# \"%s\"", node->port_count,
		node_type_letter(node->type), node->guid, quotable(fabric, node).text);
	if (node->type == NODE_SWITCH)
		fprintf(out, " %s port 0 lid %u lmc %u",
			fabric->switches.items[node->switch_index].enhanced_port0 ? "enhanced"
										  : "base",
			port0->lid, port0->lmc);
	fputc('\n', out);
	FOR_EACH_PORT (port, fabric, node)
		if (port->peer != NO_INDEX)
			write_cable(fabric, port, out);
}

void topology_write(const struct fabric *fabric, FILE *out)
{
	fprintf(out, "#\n# Topology file: %u adapter ports, %zu switches\n#\n",
		fabric_count_hosts(fabric), fabric->switches.count);
	if (fabric->manager_port != NO_INDEX) {
		const struct port *origin = fabric_port(fabric, fabric->manager_port);

		fprintf(out, "# Initiated from node %016" PRIx64 " port %016" PRIx64 "\n",
			port_node(fabric, origin)->guid, origin->guid);
	}
	VEC_FOREACH (node, &fabric->nodes)
		write_node(fabric, node, out);
}
