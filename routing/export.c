#include "routing/export.h"

#include "fabric/names.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* These formats have no way to quote, so whatever could end a field or a line is replaced. */
static struct name plain_description(const struct fabric *fabric, const struct node *node)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "%s", node_description(fabric, node));
	for (char *at = name.text; *at; at++)
		if (!isascii(*at) || !isprint((unsigned char)*at) || strchr("{}'", *at))
			*at = '_';
	return name;
}

static void write_lfts(const struct subnet *subnet, FILE *out)
{
	const struct fabric *fabric = subnet->fabric;

	for (uint32_t sw = 0; sw < fabric->switches.count; sw++) {
		const struct node *node = switch_node(fabric, sw);

		fprintf(out, "Unicast lids [0-%u] of switch Lid %u guid 0x%016" PRIx64 " ('%s'):\n",
			subnet->tables->top_lid, node_port(fabric, node, 0)->lid, node->guid,
			plain_description(fabric, node).text);
		for (unsigned lid = 1; lid <= subnet->tables->top_lid; lid++) {
			uint32_t owner = subnet_port_by_lid(subnet, lid);
			uint8_t port = tables_port(subnet->tables, sw, lid);

			/* The GUID lets a reader follow a port whose LID has changed. */
			if (owner != NO_INDEX && port != NO_ROUTE)
				fprintf(out, "0x%04x %03u # portguid 0x%016" PRIx64 "\n", lid, port,
					fabric_port(fabric, owner)->guid);
		}
	}
}

static void write_fdbs(const struct subnet *subnet, FILE *out)
{
	const struct fabric *fabric = subnet->fabric;

	for (uint32_t sw = 0; sw < fabric->switches.count; sw++) {
		fprintf(out, "dump_ucast_routes: Switch 0x%016" PRIx64 "\nLID    : Port\n",
			switch_node(fabric, sw)->guid);
		for (unsigned lid = 1; lid <= subnet->tables->top_lid; lid++)
			if (tables_port(subnet->tables, sw, lid) != NO_ROUTE)
				fprintf(out, "0x%04X : %03u\n", lid,
					tables_port(subnet->tables, sw, lid));
	}
}

/* By node. ibdmchk skips a node whose description is blank, and takes two adapters called
 * "localhost HCA-1" for one, so the GUID stands in for a blank or repeated description. */
static struct name *distinct_names(const struct fabric *fabric)
{
	struct name *names = NEW_ARRAY(struct name, fabric->nodes.count);
	SCRATCH_MAP(seen);

	for (uint32_t index = 0; index < fabric->nodes.count; index++) {
		const struct node *node = fabric_node(fabric, index);
		char *text = names[index].text;

		names[index] = plain_description(fabric, node);
		if (map_count(&seen, hash_bytes(text, strlen(text))) || !text[strspn(text, " ")])
			snprintf(text, sizeof(names->text), "0x%016" PRIx64, node->guid);
	}
	return names;
}

static void write_cable_end(const struct fabric *fabric, const struct name *names,
			    const struct port *port, FILE *out)
{
	const struct node *node = port_node(fabric, port);

	fprintf(out,
		"{ %s Ports:%02X SystemGUID:%016" PRIx64 " NodeGUID:%016" PRIx64
		" PortGUID:%016" PRIx64 " VenID:%06X DevID:%04X Rev:%08X {%s} LID:%04X PN:%02X } ",
		node->type == NODE_SWITCH ? "SW" : "CA", node->port_count, node->system_guid,
		node->guid, port->guid, node->vendor_id, node->device_id, node->revision,
		names[port->node].text, port_end(fabric, port)->lid, port->number);
}

static void write_cables(const struct subnet *subnet, FILE *out)
{
	const struct fabric *fabric = subnet->fabric;
	SCRATCH struct name *names = distinct_names(fabric);

	VEC_FOREACH (port, &fabric->ports) {
		if (port->peer == NO_INDEX)
			continue;
		write_cable_end(fabric, names, port, out);
		write_cable_end(fabric, names, port_peer(fabric, port), out);
		/* ibdmchk knows no lane faster than QDR's, and does not use the speed. */
		fprintf(out, "PHY=%ux LOG=ACT SPD=%s\n", port->rate.lanes,
			port->rate.speed == SPEED_SDR	? "2.5"
			: port->rate.speed == SPEED_DDR ? "5"
							: "10");
	}
}

static bool write_file(const struct subnet *subnet, const char *path,
		       void (*write)(const struct subnet *, FILE *), struct error *error)
{
	FILE *out = fopen(path, "we");
	bool written = out;

	if (out) {
		if (write)
			write(subnet, out);
		written = !ferror(out);
		written &= !fclose(out);
	}
	return written || FAIL(error, "cannot write %s: %s", path, strerror(errno));
}

bool export_tables(const struct subnet *subnet, const char *directory, struct error *error)
{
	static const struct {
		const char *name;
		void (*write)(const struct subnet *, FILE *);
	} files[] = {
		{ "lfts", write_lfts },
		{ "subnet.lst", write_cables },
		{ "fdbs", write_fdbs },
		{ "mcfdbs", NULL },
	};

	if (mkdir(directory, ACCESSPERMS) && errno != EEXIST)
		return FAIL(error, "cannot create %s: %s", directory, strerror(errno));
	for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
		SCRATCH char *path = xasprintf("%s/%s", directory, files[i].name);

		if (!write_file(subnet, path, files[i].write, error))
			return false;
	}
	return true;
}
