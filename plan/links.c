/* The MTU and the VLs of each link: the most that both of its ends can do and the policy allows.
 * And the policy's limits to its speed and width. */
#include "mad/wire/port_info.h"
#include "plan/steps.h"

static uint8_t within(uint8_t code, uint8_t highest)
{
	return MAX(1, MIN(code, highest));
}

static void plan_link(const struct policy *policy, struct port *a, struct port *b)
{
	uint8_t mtu = within(MIN(a->mtu_cap, b->mtu_cap), policy->max_mtu);
	uint8_t vls = within(MIN(a->vl_cap, b->vl_cap), policy->max_vls);

	/* Changing either takes a link down, so a link in use keeps what its ends agree on. */
	if (a->state == PORT_ACTIVE && b->state == PORT_ACTIVE) {
		if (a->mtu && b->mtu)
			mtu = within(MIN(a->mtu, b->mtu), mtu);
		if (a->vls && b->vls)
			vls = within(MIN(a->vls, b->vls), vls);
	}
	a->mtu = b->mtu = mtu;
	a->vls = b->vls = vls;
}

static void limit_port(struct fabric *fabric, struct port *port, const struct link_limit *limit)
{
	struct port *peer = port_peer(fabric, port);
	struct link_rate best = link_rate_within(port->best_rate, (peer ? peer : port)->best_rate);

	if (!port->number || (limit->only_below_fdr && best.speed >= SPEED_FDR))
		return;
	port->limit = link_rate_within(port->limit, limit->rate);
	if (peer)
		peer->limit = port->limit;
}

static void take_limit(struct fabric *fabric, const struct link_limit *limit, struct plan *plan)
{
	if (!limit->links.count)
		VEC_FOREACH (port, &fabric->ports)
			limit_port(fabric, port, limit);
	VEC_FOREACH (link, &limit->links) {
		uint32_t node, port;
		struct error error;

		if (!fabric_resolve_place(fabric, link->text, &node, &port, &error))
			plan_warn(plan, "%snothing to limit: %s", place_prefix(link->place).text,
				  error.text);
		else if (port != NO_INDEX)
			limit_port(fabric, fabric_port(fabric, port), limit);
		else
			FOR_EACH_PORT (each, fabric, fabric_node(fabric, node))
				limit_port(fabric, each, limit);
	}
}

/* Without a width in common, the link would never come up again. */
static bool can_be_narrowed(const struct port *a, const struct port *b)
{
	return !a->limit.lanes ||
	       (port_info_get(a->info, FIELD_WIDTH_SUPPORTED) &
		port_info_get(b->info, FIELD_WIDTH_SUPPORTED) & widths_up_to(a->limit.lanes));
}

struct tally {
	const struct port *first;
	unsigned count;
};

static void tally(struct tally *tally, const struct port *port)
{
	if (!tally->count++)
		tally->first = port;
}

static void plan_limits(const struct policy *policy, struct fabric *fabric, struct plan *plan)
{
	struct tally too_wide = { 0 }, too_fast = { 0 };

	VEC_FOREACH (limit, &policy->link_limits)
		take_limit(fabric, limit, plan);
	VEC_FOREACH (port, &fabric->ports) {
		struct port *peer = port_peer(fabric, port);

		if (!peer || peer < port)
			continue;
		if (!port_info_get(port->info, FIELD_STATE)) { /* from a file */
			port->rate = peer->rate = link_rate_within(port->rate, port->limit);
		} else if (!can_be_narrowed(port, peer)) {
			port->limit.lanes = peer->limit.lanes = 0;
			tally(&too_wide, port);
		}
		if (port->state == PORT_ACTIVE && link_rate_exceeds(port->rate, port->limit))
			tally(&too_fast, port);
	}
	if (too_wide.count)
		plan_warn(plan,
			  "links whose ends share no width within subnet.link-limits, and that "
			  "keep theirs: %u, such as %s",
			  too_wide.count, port_label(fabric, too_wide.first).text);
	if (too_fast.count)
		plan_warn(plan,
			  "links that run above subnet.link-limits until they next come up: %u, "
			  "such as %s; `ibfm port reset` restarts one",
			  too_fast.count, port_label(fabric, too_fast.first).text);
}

bool plan_links(struct plan_input *input, struct plan *plan, UNUSED struct error *error)
{
	struct fabric *fabric = input->fabric;

	VEC_FOREACH (port, &fabric->ports) {
		port->limit = (struct link_rate){ 0 };
		if (port->peer != NO_INDEX && port->peer >= port_index(fabric, port)) {
			plan_link(input->policy, port, port_peer(fabric, port));
		} else if (!port->number) {
			port->mtu = within(port->mtu_cap, MTU_4096);
			port->vls = within(port->vls ? port->vls : port->vl_cap, port->vl_cap);
		}
	}
	if (input->policy->link_limits.count)
		plan_limits(input->policy, fabric, plan);
	return true;
}
