/* The port state machine, and the rate at which a link trains. */
#include "sma/agent.h"

/* In order of width, each with its bit in PortInfo's masks. */
static const struct {
	uint8_t lanes, bit;
} widths[] = { { 1, 1 }, { 2, 16 }, { 4, 2 }, { 8, 4 }, { 12, 8 } };

uint8_t sma_width_bit(struct link_rate rate)
{
	for (size_t i = 0; i < ARRAY_LENGTH(widths); i++)
		if (widths[i].lanes == rate.lanes)
			return widths[i].bit;
	return 0;
}

uint8_t sma_widths_up_to(struct link_rate rate)
{
	uint8_t mask = sma_width_bit(rate);

	for (size_t i = 0; i < ARRAY_LENGTH(widths) && widths[i].lanes < rate.lanes; i++)
		if (widths[i].lanes != 2 || rate.speed >= SPEED_HDR) /* 2x came with HDR */
			mask |= widths[i].bit;
	return mask;
}

uint8_t sma_speeds_up_to(struct link_rate rate)
{
	return (1 << MIN(rate.speed, SPEED_QDR)) - 1;
}

uint8_t sma_extended_speeds_up_to(struct link_rate rate)
{
	return rate.speed < SPEED_FDR ? 0 : (2 << (MIN(rate.speed, SPEED_NDR) - SPEED_FDR)) - 1;
}

/* FDR10 goes with QDR, and XDR with NDR: neither has a bit of its own in these masks. */
static bool speed_enabled(const struct sma_port *port, unsigned speed)
{
	if (speed > port->best_rate.speed ||
	    (speed == SPEED_FDR10 && port->best_rate.speed > SPEED_EDR))
		return false;
	if (speed >= SPEED_FDR)
		return port->extended_speeds_enabled >> (MIN(speed, SPEED_NDR) - SPEED_FDR) & 1;
	return port->speeds_enabled >> (MIN(speed, SPEED_QDR) - SPEED_SDR) & 1;
}

struct link_rate sma_negotiate(const struct sma_port *a, const struct sma_port *b,
			       struct link_rate limit)
{
	struct link_rate rate = { 0, limit.speed };

	while (rate.speed && !(speed_enabled(a, rate.speed) && speed_enabled(b, rate.speed)))
		rate.speed--;
	for (size_t i = 0; rate.speed && i < ARRAY_LENGTH(widths); i++)
		if (widths[i].lanes <= limit.lanes &&
		    (a->widths_enabled & b->widths_enabled & widths[i].bit))
			rate.lanes = widths[i].lanes;
	return rate;
}

void sma_tell_driver(struct sma_node *node, unsigned port, unsigned events)
{
	if (events && sma_is_end_port(node, port))
		node->hooks->port_event(node, port, events);
}

static void enter_state(struct sma_node *node, unsigned port, enum sma_state state)
{
	if (state <= SMA_INIT)
		sma_lose_qos(node, port);
	if (state == SMA_DOWN)
		sma_virtual_link_lost(node, port);
	node->ports[port].state = state;
	sma_tell_driver(node, port, SMA_EVENT_STATE);
}

/* A switch flags and reports what its links do by themselves, not what a Set made them do. */
static void report_link_change(struct sma_node *node, unsigned port)
{
	if (node->type != SMA_SWITCH)
		return;
	node->forwarding.port_state_change = true;
	sma_raise_trap(node, port, SMA_TRAP_LINK_CHANGE);
}

void sma_link_up(struct sma_node *node, unsigned port, struct link_rate rate)
{
	node->ports[port].physical = SMA_LINK_UP;
	node->ports[port].rate = rate;
	enter_state(node, port, SMA_INIT);
	report_link_change(node, port);
}

void sma_link_down(struct sma_node *node, unsigned number)
{
	struct sma_port *port = &node->ports[number];

	if (port->physical != SMA_LINK_UP)
		return;
	port->physical = port->down_default;
	sma_count(port, SMA_LINK_DOWNED, 1);
	enter_state(node, number, SMA_DOWN);
	report_link_change(node, number);
}

static void take_down(struct sma_node *node, unsigned number, unsigned physical)
{
	struct sma_port *port = &node->ports[number];

	if (number == 0) { /* it has no cable to lose */
		enter_state(node, 0, SMA_INIT);
		return;
	}
	if (physical && port->physical == SMA_LINK_UP)
		sma_count(port, SMA_LINK_DOWNED, 1);
	if (physical)
		port->physical = physical;
	if (port->state != SMA_DOWN)
		enter_state(node, number, SMA_DOWN);
	node->hooks->link_reset(node, number);
}

bool sma_change_state(struct sma_node *node, unsigned port, unsigned state, unsigned physical)
{
	if (!state && !physical)
		return true;
	if (sma_is_base_port0(node, port) || physical > SMA_DISABLED)
		return false;
	if (state <= SMA_DOWN) {
		take_down(node, port, physical);
		return true;
	}
	if (physical || (state != SMA_ARMED && state != SMA_ACTIVE) ||
	    node->ports[port].state != state - 1)
		return false;
	if (state == SMA_ACTIVE && port && node->hooks->peer_state(node, port) < SMA_ARMED)
		return false;
	enter_state(node, port, state);
	return true;
}
