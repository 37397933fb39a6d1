/* No setting depends on the cables between switches, nor on a switch that has no hosts. A plan for
 * the loss of those finds the settings in its fabric, and takes over what was said of them. */
#include "plan/steps.h"

#include <string.h>

/* By port of the settled plan: its index now, or NO_INDEX. */
static uint32_t *follow_ports(const struct fabric *before, const struct fabric *now)
{
	uint32_t *moved = NEW_ARRAY(uint32_t, before->ports.count), index = 0;

	VEC_FOREACH (node, &before->nodes) {
		const struct node *same = index < now->nodes.count ? fabric_node(now, index) : NULL;
		bool stays = same && same->guid == node->guid;

		for (unsigned number = 0; number <= node->port_count; number++)
			moved[node->first_port + number] =
				stays ? same->first_port + number : NO_INDEX;
		index += stays;
	}
	VEC_FOREACH (own, &before->virtuals)
		moved[own->port] = fabric_find_end_port(now, fabric_port(before, own->port)->guid);
	return moved;
}

struct move {
	uint32_t *index; /* as from follow_ports */
	size_t count_before, count;
	struct arena *arena;
};

static void *move_by_port(const struct move *move, const void *items, size_t size)
{
	char *moved = items ? arena_alloc(move->arena, move->count, size) : NULL;

	for (size_t port = 0; items && port < move->count_before; port++)
		if (move->index[port] != NO_INDEX)
			memcpy(moved + move->index[port] * size, (const char *)items + port * size,
			       size);
	return moved;
}

static port_index_list move_ports(const struct move *move, const port_index_list *ports)
{
	port_index_list moved = { 0 };

	VEC_FOREACH (port, ports)
		if (move->index[*port] != NO_INDEX)
			POLICY_LIST_PUSH(&moved, move->arena, move->index[*port]);
	return moved;
}

/* A switch can claim a name too, and may be what was lost. */
static void move_names(const struct move *move, struct name_verdict *names)
{
	const struct name_verdict before = *names;

	names->trusted = move_by_port(move, before.trusted, sizeof(*before.trusted));
	names->waiting = move_ports(move, &before.waiting);
	names->unheeded = move_ports(move, &before.unheeded);
}

bool plan_inherit(struct plan_input *input, struct plan *plan, UNUSED struct error *error)
{
	struct plan *settled = plan->settled = input->settled;
	const struct fabric *before = settled->subnet->fabric;
	struct partition_result *result =
		arena_memdup(&plan->arena, settled->partitions, sizeof(*result));

	settled->arena_users++;
	plan->settings = settled->settings;
	plan->partitions = result;
	for (size_t i = 0; i < settled->setting_warnings; i++)
		VEC_PUSH(&plan->warnings, settled->warnings.items[i]);
	result->names.changes = (binding_list){ 0 };
	result->changed_tables = (remembered_pkeys_list){ 0 };
	if (before->ports.count == input->fabric->ports.count)
		return true;

	struct move move = { follow_ports(before, input->fabric), before->ports.count,
			     input->fabric->ports.count, &plan->arena };
	result->ruled = move_by_port(&move, result->ruled, sizeof(*result->ruled));
	move_names(&move, &result->names);
	free(move.index);
	return true;
}
