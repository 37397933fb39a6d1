#include "hardware/ask.h"

#define SHORTEST_WAIT (250 * MILLISECONDS)

const struct port *ask_port(const struct fabric *fabric, const struct node *node)
{
	if (node->type == NODE_SWITCH)
		return node_port(fabric, node, 0);
	FOR_EACH_PORT (port, fabric, node)
		if (port->peer != NO_INDEX)
			return port;
	return NULL;
}

struct mad_request ask_once(uint16_t attribute, uint32_t modifier, mad_done_fn *done, void *context)
{
	return (struct mad_request){
		.method = UMAD_METHOD_GET,
		.attribute = attribute,
		.modifier = modifier,
		.priority = MAD_PRIORITY_BACKGROUND,
		.timeout = SHORTEST_WAIT,
		.attempts = 1,
		.done = done,
		.context = context,
	};
}
