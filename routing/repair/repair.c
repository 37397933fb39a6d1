#include "routing/repair/repair.h"

#include "routing/verify/verify.h"

#include <stdio.h>
#include <string.h>

static struct tables *carry_over(const struct fabric *fabric, const struct subnet *previous)
{
	uint16_t top_lid = MAX(fabric_top_lid(fabric), previous->tables->top_lid);
	struct tables *tables = tables_create(fabric->switches.count, top_lid);

	for (uint32_t at = 0; at < tables->switch_count; at++) {
		const struct node *node = switch_node(fabric, at);
		uint32_t index = fabric_find_node(previous->fabric, node->guid);
		const struct node *old =
			index == NO_INDEX ? NULL : fabric_node(previous->fabric, index);

		if (old && old->type == NODE_SWITCH && old->epoch == node->epoch)
			memcpy(tables_row(tables, at),
			       tables_row(previous->tables, old->switch_index),
			       previous->tables->stride);
	}
	return tables;
}

bool routing_update(const struct reroute_input *input, struct reroute *reroute, struct error *error)
{
	struct routing *routing = &reroute->routing;

	*reroute = (struct reroute){ 0 };
	if (input->fixed) {
		*routing = (struct routing){ tables_retain(input->fixed), "file" };
		return true;
	}
	if (input->previous && !input->from_scratch) {
		*routing =
			(struct routing){ carry_over(input->fabric, input->previous), "adopted" };
		if (verify_routes(input->fabric, routing->tables, NULL, error))
			return true;
		tables_release(routing->tables);
	}
	return routing_compute(input->fabric, input->options, routing, error);
}

void reroute_free(struct reroute *reroute)
{
	tables_release(reroute->routing.tables);
	VEC_FREE(&reroute->writes);
}
