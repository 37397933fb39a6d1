/* The MTU and the VLs of each link: the most that both of its ends can do and the policy allows. */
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

bool plan_links(struct plan_input *input, UNUSED struct plan *plan, UNUSED struct error *error)
{
	struct fabric *fabric = input->fabric;

	VEC_FOREACH (port, &fabric->ports) {
		if (port->peer != NO_INDEX && port->peer >= port_index(fabric, port)) {
			plan_link(input->policy, port, port_peer(fabric, port));
		} else if (!port->number) {
			port->mtu = within(port->mtu_cap, MTU_4096);
			port->vls = within(port->vls ? port->vls : port->vl_cap, port->vl_cap);
		}
	}
	return true;
}
