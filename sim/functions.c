/* The text commands that play a hypervisor. */
#include "fabric/names.h"
#include "sim/verbs.h"

#include <inttypes.h>

#define VARIANT(name, member, most)                                     \
	{                                                               \
		name, offsetof(struct sma_variants, member), 1, 0, most \
	}

const struct field sim_variant_fields[] = {
	VARIANT("needs-armed", needs_armed, 1),
	VARIANT("own-lids", own_lids, 1),
	VARIANT("fixed-lids", fixed_lids, 1),
	VARIANT("stays-on", stays_on, 1),
	VARIANT("stays-active", stays_active, 1),
	VARIANT("resets-pkeys", resets_pkeys, 1),
	VARIANT("own-table-0", own_table_0, 1),
	VARIANT("hidden-while-off", hidden_while_off, 1),
	VARIANT("ignores-index", ignores_index, 1),
	VARIANT("wrong-states", wrong_states, 1),
	VARIANT("refuses-vport-0", refuses_vport_0, 1),
	VARIANT("revision", revision, UINT8_MAX),
	{ NULL },
};

static struct name label(const struct call *call)
{
	return node_label(call->sim->fabric, fabric_node(call->sim->fabric, call->node));
}

/* The port that the command names last, or else the first with a cable. */
static unsigned port_of(const struct call *call, int position)
{
	const struct fabric *fabric = call->sim->fabric;

	if (call->count > position)
		return number_of_port(call->sim, call->arguments[position].port);
	FOR_EACH_PORT (port, fabric, fabric_node(fabric, call->node))
		if (port->peer != NO_INDEX)
			return port->number;
	return 1;
}

static bool has_function(struct call *call, unsigned port, unsigned index)
{
	return sma_vport(sim_node(call->sim, call->node), port, index) ||
	       FAIL(call->error, "%s has no function with index %u", label(call).text, index);
}

static void become_connectx_7(struct call *call)
{
	const struct sma_profile *profile;

	for (size_t i = 0; (profile = sma_profile_at(i)); i++)
		if (profile->device_id == DEVICE_CONNECTX_7)
			sim_change_profile(call->sim, call->node, profile);
}

bool sim_set_function(struct call *call, const union argument *arguments)
{
	struct sma_node *node = sim_node(call->sim, call->node);
	unsigned port = port_of(call, 3), index = arguments[1].number;

	if (node->type != SMA_CA)
		return FAIL(call->error, "%s is not an adapter", label(call).text);
	if (index >= SMA_VPORTS)
		return FAIL(call->error, "an adapter has the indices 1 to %d", SMA_VPORTS - 1);
	if (call->says_none) {
		if (!has_function(call, port, index))
			return false;
		sma_take_function(node, port, index);
		return true;
	}
	if (!sma_can_virtualize(node))
		become_connectx_7(call);
	sma_give_function(node, port, index, arguments[2].number);
	return true;
}

/* Functions that exist stay as they are, so a second call only counts. */
bool sim_give_functions_to_all(struct call *call, const union argument *arguments)
{
	const struct fabric *fabric = call->sim->fabric;
	unsigned total = 0, active = 0;

	if (arguments[0].number >= SMA_VPORTS)
		return FAIL(call->error, "an adapter has at most %d functions", SMA_VPORTS - 1);
	FOR_EACH_END_PORT (port, fabric) {
		struct sma_node *node = sim_node(call->sim, call->node = port->node);

		if (node->type != SMA_CA || node_is_aggregation(port_node(fabric, port)))
			continue;
		if (!sma_can_virtualize(node))
			become_connectx_7(call);
		for (uint64_t index = 1; index <= arguments[0].number; index++, total++) {
			if (!sma_vport(node, port->number, index))
				sma_give_function(node, port->number, index,
						  UINT64_C(2) << 56 | index << 32 |
							  port_index(fabric, port));
			active += sma_vport_is_up(node, port->number, index);
		}
	}
	fprintf(call->out, "{\"functions\": %u, \"active\": %u}\n", total, active);
	return true;
}

bool sim_describe_function(struct call *call, const union argument *arguments)
{
	if (!has_function(call, port_of(call, 3), arguments[1].number))
		return false;
	sma_describe_function(sim_node(call->sim, call->node), port_of(call, 3),
			      arguments[1].number, arguments[2].text);
	return true;
}

bool sim_list_functions(struct call *call, UNUSED const union argument *arguments)
{
	static const char *const states[] = { "", "Down", "Init", "Armed", "Active" };
	const struct sma_node *node = sim_node(call->sim, call->node);
	unsigned port = port_of(call, 1);

	for (unsigned index = 0; index < SMA_VPORTS; index++) {
		const struct sma_vport *vport = sma_vport(node, port, index);

		if (!vport)
			continue;
		fprintf(call->out, "%u 0x%016" PRIx64 " %s lid %u pkeys", index, vport->guid,
			states[vport->state], sma_vport_lid(node, port, index));
		for (unsigned entry = 0; entry < node->abilities.partition_cap; entry++)
			if (sma_vport_pkey(node, port, index, entry))
				fprintf(call->out, " 0x%04x",
					sma_vport_pkey(node, port, index, entry));
		fputc('\n', call->out);
	}
	return true;
}
