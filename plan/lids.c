/* LIDs. A port gets the one that the policy pins, or keeps the one that it holds, or else gets back
 * the one that it had. Where two want the same, the one that carries traffic wins. New LIDs go out
 * in order of name, and spare those of absent ports for as long as there are others.
 *
 * A virtual port that asks for a LID of its own gets one in the same way, while that leaves enough
 * for the physical ports. Any other shares one. */
#include "fabric/names.h"
#include "plan/steps.h"

#include <string.h>

enum lid_use { LID_FREE, LID_SPARED, LID_TAKEN };

struct lid_request {
	struct port *port;
	const struct node *node;
	const char *description;
	uint16_t held, remembered;
};

struct allocator {
	VEC(struct lid_request) requests;
	uint8_t use[LID_UNICAST_MAX + 1];
	unsigned highest;
	unsigned lmc;			    /* of hosts */
	const struct node *limiting_switch; /* whose table sets `highest`, or NULL */
};

static bool range_within(const struct allocator *allocator, unsigned lid, unsigned count,
			 enum lid_use most)
{
	if (!lid || lid % count || lid + count - 1 > allocator->highest)
		return false;
	for (unsigned i = 0; i < count; i++)
		if (allocator->use[lid + i] > most)
			return false;
	return true;
}

static bool grant(struct allocator *allocator, struct port *port, unsigned lid, enum lid_use most)
{
	unsigned count = 1u << port->lmc;

	if (!range_within(allocator, lid, count, most))
		return false;
	memset(&allocator->use[lid], LID_TAKEN, count);
	port->lid = lid;
	return true;
}

enum { STRONGEST_CLAIM = 7 };

/* A port that cannot be written to comes first, since it cannot be given another LID. */
static unsigned claim_strength(const struct lid_request *request)
{
	if (request->port->vport && request->held != request->remembered)
		return 0;
	return request->node->silent * 4 + (request->port->state == PORT_ACTIVE) * 2 +
	       (request->held == request->remembered);
}

static void grant_old_lids(struct allocator *allocator)
{
	for (unsigned strength = STRONGEST_CLAIM + 1; strength-- > 0;)
		VEC_FOREACH (request, &allocator->requests)
			if (!request->port->lid && claim_strength(request) == strength)
				grant(allocator, request->port, request->held, LID_SPARED);
	VEC_FOREACH (request, &allocator->requests)
		if (!request->port->lid)
			grant(allocator, request->port, request->remembered, LID_FREE);
}

static void spare_remembered_lids(struct allocator *allocator, const struct map *lids)
{
	MAP_FOREACH (entry, lids)
		if (entry->value <= LID_UNICAST_MAX && allocator->use[entry->value] == LID_FREE)
			allocator->use[entry->value] = LID_SPARED;
}

/* Ranges go first, so that single LIDs fill the gaps that alignment leaves. */
static int in_order_of_turn(const void *left, const void *right)
{
	const struct lid_request *a = left, *b = right;
	int order = COMPARE(b->port->lmc, a->port->lmc);

	if (!order)
		order = COMPARE(!!a->port->vport, !!b->port->vport);
	if (!order)
		order = COMPARE(a->node->type, b->node->type);
	if (!order)
		order = strverscmp(a->description, b->description);
	return order ? order : COMPARE(a->port->guid, b->port->guid);
}

static void keep_only_unserved(struct allocator *allocator)
{
	size_t count = 0;

	VEC_FOREACH (request, &allocator->requests)
		if (!request->port->lid)
			allocator->requests.items[count++] = *request;
	allocator->requests.count = count;
}

static void grant_new_lids(struct allocator *allocator, enum lid_use most)
{
	unsigned lid = 1, lmc = 0;

	VEC_FOREACH (request, &allocator->requests) {
		if (request->port->lmc != lmc)
			lid = 1;
		lmc = request->port->lmc;
		while (lid <= allocator->highest && !grant(allocator, request->port, lid, most))
			lid++;
	}
	keep_only_unserved(allocator);
}

static void find_highest_lid(struct allocator *allocator, const struct fabric *fabric)
{
	allocator->highest = LID_UNICAST_MAX;
	VEC_FOREACH (each, &fabric->switches)
		if (each->lft_cap <= allocator->highest) {
			allocator->highest = MAX(each->lft_cap, 1) - 1;
			allocator->limiting_switch = fabric_node(fabric, each->node);
		}
}

/* The policy's; where that is silent, the one that most running hosts have. */
static unsigned choose_lmc(const struct plan_input *input)
{
	unsigned hosts[LMC_MAX + 1] = { 0 }, lmc = 0;

	if (input->policy->lmc || input->policy->given_lmc != LMC_UNSET)
		return input->policy->lmc;
	VEC_FOREACH (port, &input->fabric->ports)
		if (port_is_host(input->fabric, port) && port->state == PORT_ACTIVE && port->lid)
			hosts[port->lmc & LMC_MAX]++;
	for (unsigned other = 1; other <= LMC_MAX; other++)
		if (hosts[other] > hosts[lmc])
			lmc = other;
	return lmc;
}

/* Returns false, with the reason, if the pin cannot hold. */
static bool grant_pin(struct allocator *allocator, const struct fabric *fabric,
		      const struct pinned_lid *pin, const index_vec *ports, struct error *error)
{
	struct port *port = fabric_port(fabric, ports->items[0]);
	unsigned count = 1u << port->lmc;

	if (ports->count > 1)
		return FAIL(error,
			    "\"%s\" names %zu ports, and a LID belongs to one; give its GUID or "
			    "whole description",
			    pin->port.text, ports->count);
	if (!port_owns_lid(fabric, port))
		return FAIL(error, "%s shares a LID, so it cannot be given one",
			    port_label(fabric, port).text);
	if (port->lid)
		return FAIL(error, "%s is pinned twice; keep one of the two",
			    port_label(fabric, port).text);
	if (pin->lid % count)
		return FAIL(error, "LID %u does not suit an LMC of %u; give a multiple of %u",
			    pin->lid, port->lmc, count);
	if (pin->lid + count - 1 > allocator->highest)
		return FAIL(error, "LID %u is beyond the switches' tables; give one up to %u",
			    pin->lid, allocator->highest);
	return grant(allocator, port, pin->lid, LID_FREE) ||
	       FAIL(error, "LID %u overlaps the range of another pinned port; choose another",
		    pin->lid);
}

/* A pin that cannot hold refuses a new policy, but once that is in force it must not stop repairs.
 * The LID of a pinned port that is absent is kept free for it. */
static bool grant_pinned_lids(struct allocator *allocator, const struct plan_input *input,
			      struct plan *plan, struct error *error)
{
	const struct routing_policy *policy = &input->policy->routing;
	struct host_index *index = policy->lids.count ? host_index_create(input->fabric) : NULL;
	SCRATCH index_vec ports = { 0 }, absent = { 0 };
	bool granted = true;

	for (size_t i = 0; granted && i < policy->lids.count; i++) {
		const struct pinned_lid *pin = &policy->lids.items[i];

		ports.count = 0;
		host_index_select(index, &pin->port, &ports);
		if (!ports.count) {
			VEC_PUSH(&absent, pin->lid);
		} else if (!grant_pin(allocator, input->fabric, pin, &ports, error)) {
			error_set_at(error, pin->port.place, "%s", error->text);
			plan_warn(plan, "%s", error->text);
			granted = input->partitions && input->partitions->lenient;
		}
	}
	VEC_FOREACH (lid, &absent)
		allocator->use[*lid] = MAX(allocator->use[*lid], LID_SPARED);
	host_index_destroy(index);
	return granted;
}

/* Returns how many LIDs they need. Virtual ports come last in a snapshot. */
static unsigned gather(struct allocator *allocator, const struct plan_input *input)
{
	struct fabric *fabric = input->fabric;
	unsigned needed = 0;

	VEC_FOREACH (port, &fabric->ports) {
		const struct node *node = port_node(fabric, port);
		uint16_t held = port->lid;

		port->lid = 0;
		if (!port_owns_lid(fabric, port) || (port->vport && needed >= allocator->highest))
			continue;
		if (!node->silent && !port->vport)
			port->lmc = node->type == NODE_SWITCH ? 0 : allocator->lmc;
		needed += 1u << port->lmc;

		uint32_t remembered = map_get(&input->lids, port->guid);
		VEC_PUSH(&allocator->requests,
			 (struct lid_request){ port, node, node_description(fabric, node), held,
					       remembered == NO_INDEX ? 0 : remembered });
	}
	return needed;
}

static bool refuse(const struct allocator *allocator, const struct plan_input *input,
		   unsigned needed, struct error *error)
{
	const char *remedy = allocator->lmc ? "lower the LMC" : "split the fabric";

	if (needed <= allocator->highest)
		return FAIL(error,
			    "the fabric needs %u LIDs of %u, but those in use leave no aligned "
			    "range of %u; %s",
			    needed, allocator->highest, 1u << allocator->lmc, remedy);
	if (allocator->limiting_switch)
		return FAIL(
			error,
			"the fabric needs %u LIDs, but the forwarding table of %s holds only %u",
			needed, node_label(input->fabric, allocator->limiting_switch).text,
			allocator->highest);
	return FAIL(error, "the fabric needs %u LIDs, but a subnet has only %u; %s", needed,
		    allocator->highest, remedy);
}

static void share_lids(struct fabric *fabric, struct plan *plan)
{
	const struct port *first_unserved = NULL;
	unsigned unserved = 0;

	FOR_EACH_VIRTUAL_PORT (port, fabric) {
		const struct port *physical = port_physical(fabric, port);
		uint16_t lender = port_virtual(fabric, port)->lid_by_index;

		if (port_owns_lid(fabric, port)) {
			if (!port->lid && !unserved++)
				first_unserved = port;
			continue;
		}
		port->lid = physical->lid;
		if (lender)
			FOR_EACH_VIRTUAL_PORT_OF (other, fabric, physical)
				if (other->vport == lender && port_owns_lid(fabric, other))
					port->lid = other->lid;
	}
	if (unserved)
		plan_warn(plan,
			  "no LID is left for %u virtual ports, such as %s; they stay in Init",
			  unserved, port_label(fabric, first_unserved).text);
}

bool plan_lids(struct plan_input *input, struct plan *plan, struct error *error)
{
	SCRATCH struct allocator *allocator = NEW(struct allocator);

	allocator->lmc = choose_lmc(input);
	find_highest_lid(allocator, input->fabric);

	unsigned needed = gather(allocator, input);
	bool pinned = grant_pinned_lids(allocator, input, plan, error);
	grant_old_lids(allocator);
	keep_only_unserved(allocator);
	VEC_SORT(&allocator->requests, in_order_of_turn);
	spare_remembered_lids(allocator, &input->lids);
	grant_new_lids(allocator, LID_FREE);
	grant_new_lids(allocator, LID_SPARED);
	share_lids(input->fabric, plan);

	bool served =
		pinned && (!allocator->requests.count || refuse(allocator, input, needed, error));
	VEC_FREE(&allocator->requests);
	return served;
}
