#include "plan/fixed_tables.h"

#include <stdio.h>

/* The file's LIDs may be those of another day. Where it says whose each was, routes follow the
 * port. Returns the present LID for each of the file's, or 0. */
static uint16_t *translate_lids(const struct fabric *fabric, const struct fixed_tables *fixed)
{
	uint16_t *present = NEW_ARRAY(uint16_t, fixed->guid_by_lid.count);
	const uint64_t *guids = fixed->guid_by_lid.items;
	unsigned offset = 0;

	for (size_t lid = 1; lid < fixed->guid_by_lid.count; lid++) {
		uint32_t port =
			fabric_find_end_port(fabric, fabric_current_guid(fabric, guids[lid]));

		offset = guids[lid] == guids[lid - 1] ? offset + 1 : 0;
		if (!guids[lid])
			present[lid] = lid;
		else if (port != NO_INDEX && !fabric_port(fabric, port)->vport &&
			 offset < 1u << fabric_port(fabric, port)->lmc)
			present[lid] = fabric_port(fabric, port)->lid + offset;
	}
	return present;
}

static struct tables *fit_tables(const struct fabric *fabric, const struct fixed_tables *fixed)
{
	struct tables *tables = tables_create(fabric->switches.count, fabric_top_lid(fabric));
	SCRATCH uint16_t *present = translate_lids(fabric, fixed);

	VEC_FOREACH (table, &fixed->switches) {
		uint32_t sw =
			fabric_find_switch(fabric, fabric_current_guid(fabric, table->switch_guid));

		if (sw == NO_INDEX)
			continue;

		uint8_t *row = tables_row(tables, sw);
		for (size_t lid = 1; lid < table->ports.count; lid++)
			if (present[lid] && present[lid] <= tables->top_lid &&
			    table->ports.items[lid] != NO_ROUTE)
				row[present[lid]] = table->ports.items[lid];
	}
	tables_route_virtual_ports(tables, fabric);
	return tables;
}

bool route_from_file(const struct fabric *fabric, const struct routing_policy *policy,
		     struct routing *routing, struct error *error)
{
	if (!policy->tables.path)
		return FAIL(error,
			    "the engine \"file\" needs routing.tables-file in the configuration");

	*routing = (struct routing){ fit_tables(fabric, &policy->tables), "file" };
	snprintf(routing->reason, sizeof(routing->reason), "the policy takes them from %s",
		 policy->tables.path);
	if (routing_prove(fabric, policy->allow_credit_loops, routing, error))
		return true;
	tables_release(routing->tables);
	return FAIL(error, "the tables in %s fail verification: %s; %s", policy->tables.path,
		    error->text,
		    routing->has_credit_loop
			    ? "to risk a deadlock, set routing.allow-credit-loops"
			    : "make them anew, or fall back with engine: [file, auto]");
}
